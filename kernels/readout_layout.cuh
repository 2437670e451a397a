// Generated from src/backend/cuda/readout/layout.rs by `make ptx`.
#pragma once

constexpr int READOUT_THREADS = 128;
// A thread of a convolution sums this many cells times as many channels.
constexpr int TILE = 8;
// Rows of the grid in a block of the last two steps, as in `combine`.
constexpr int BAND = 4;
// The kinds of a Launch.
constexpr int FEED = 0;
constexpr int CONVOLVE = 1;
constexpr int MEAN = 2;
constexpr int EXPONENTIATE = 3;
constexpr int DISTRIBUTE = 4;

struct Tensor {
    int at;
    int width;
    int height;
    int channels;
    int pitch;
};

// A block's cells of a feed.
struct Feed {
    int first;
    int planes[3];
    int pitch;
    int temporal;
    // For one output at a time.
    Taps x;
    Taps y;
    float gain;
    float offsets[3];
    Tensor out;
};

struct Launch {
    int kind;
    Tensor input;
    Tensor out;
    // In the table: a Feed for each block, or (at, pitch, step, shift) for each quad of inputs.
    int jobs;
    int quads;
    // A row for each output.
    int weights;
    int bias;
    float floor;
    // 2^split lanes share the inputs of a tile.
    int split;
};

// What the steps from logits to saliency need.
struct Density {
    // Null for none.
    float *prior;
    Tensor logits;
    Tensor blocks;
    Taps x;
    Taps y;
    int bias;
    float depth;
    // Saliency and the channels.
    int maps;
    int pitch;
    // For each band: its sum, and the lowest and highest of its share of the blocks.
    int partial;
    int contrast;
};
