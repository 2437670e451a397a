// One thread for each line of a frame's luma: how many of its samples are lit, or whether it varies.
#include "survey_layout.cuh"

extern "C" __global__ void __launch_bounds__(SURVEY_THREADS) survey(Survey s) {
    const int line = blockIdx.x * SURVEY_THREADS + threadIdx.x, kind = blockIdx.y;
    const auto value = [&](int x, int y) -> int {
        const unsigned char* row = s.luma + (long long)y * s.stride;
        return s.sample_bytes == 1 ? row[x] : reinterpret_cast<const unsigned short*>(row)[x];
    };
    int answer = 0;
    if (kind < 2) {
        const bool is_row = kind == 1;
        if (line >= (is_row ? s.sides[1] : s.sides[0])) return;
        const int start = is_row ? s.start[0] : s.start[1], length = is_row ? s.length[0] : s.length[1];
#pragma unroll 16
        for (int sample = 0; sample < s.samples; sample++) {
            const int along = start + (2 * sample + 1) * length / (2 * s.samples);
            answer += value(is_row ? along : line, is_row ? line : along) > s.black;
        }
    } else {
        if (2 * line >= s.length[1]) return;
        const int middle = value(s.start[0] + s.length[0] / 2, s.start[1] + s.length[1] / 2);
#pragma unroll 16
        for (int x = 0; x < s.length[0]; x += 2) {
            answer |= abs(value(s.start[0] + x, s.start[1] + 2 * line) - middle) > s.noise;
        }
    }
    s.answers[kind * s.answer_pitch + line] = answer;
}
