// Rectangles that are copied or filled. Here a view is the rectangle, its width counts units of the
// kernel's size, and nothing beyond it is touched.
#include "ops_common.cuh"

namespace ops {
template <class Unit, int ROWS> __forceinline__ void copy(const View& in, const View& out) {
    const int x = thread_column();
    if (x >= out.width) return;
    for_rows<ROWS>(out.height, [&](int y) { return row<Unit>(in, y)[x]; }, [&](int y, Unit v) { row<Unit>(out, y)[x] = v; });
}

KERNEL copy_bytes(View in, View out) { copy<unsigned char, SAMPLE_ROWS>(in, out); }
KERNEL copy_words(View in, View out) { copy<unsigned, SAMPLE_ROWS>(in, out); }
KERNEL copy_quads(View in, View out) { copy<uint4, QUAD_ROWS>(in, out); }

template <int CHANNELS> __forceinline__ void overlay(const View& in, const View& out) {
    const int x = thread_column(), channel = x % CHANNELS;
    if (x >= out.width) return;
    // Every sample is written back, since part of a sector costs more than all of it.
    const auto read = [&](int y) {
        const float* over = row(in, y) + x - channel;
        return float4{over[0], over[CHANNELS / 2], over[CHANNELS - 1], row(out, y)[x]};
    };
    for_rows<SAMPLE_ROWS>(out.height, read, [&](int y, float4 v) {
        row(out, y)[x] = (CHANNELS == 1 ? v.x : v.x + v.y + v.z) > 0 ? element(v, channel) : v.w;
    });
}

KERNEL overlay_gray(View in, View out) { overlay<1>(in, out); }
KERNEL overlay_rgb(View in, View out) { overlay<3>(in, out); }

// Word i of the endless pattern.
__forceinline__ unsigned word(const Pattern& job, int i) { return i % 3 == 0 ? job.words[0] : i % 3 == 1 ? job.words[1] : job.words[2]; }

template <int ROWS, class Unit> __forceinline__ void fill(const View& out, Unit value) {
    const int x = thread_column();
    if (x < out.width) for_rows<ROWS>(out.height, [](int) { return 0; }, [&](int y, int) { row<Unit>(out, y)[x] = value; });
}

KERNEL fill_bytes(View out, Pattern job) {
    fill<SAMPLE_ROWS, unsigned char>(out, word(job, thread_column() / 4) >> 8 * (thread_column() % 4));
}

KERNEL fill_words(View out, Pattern job) { fill<SAMPLE_ROWS>(out, word(job, thread_column())); }

KERNEL fill_quads(View out, Pattern job) {
    const int i = 4 * thread_column();
    fill<QUAD_ROWS>(out, uint4{word(job, i), word(job, i + 1), word(job, i + 2), word(job, i + 3)});
}
}
