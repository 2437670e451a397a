// Generated from src/backend/cuda/survey.rs by `make ptx`.
#pragma once

constexpr int SURVEY_THREADS = 64;

// Pairs are along x and y.
struct Survey {
    unsigned char *luma;
    // Three rows: a byte for each column, for each row, and for every second row of the part.
    unsigned char *answers;
    int answer_pitch;
    int stride;
    int sample_bytes;
    int sides[2];
    // The part.
    int start[2];
    int length[2];
    // Taken along a line, within the part.
    int samples;
    // The most that is black, and the most by which like samples differ.
    int black;
    int noise;
};
