// The test for a scene cut. src/model/plan.rs gives its thresholds.
#pragma once
#include "common.cuh"

// A warp finds the correlation of `now` with `before` moved by (dx, dy), where they overlap.
__forceinline__ float correlation(const CutTest& test, const float* now, const float* before, int dx, int dy) {
    const int width = test.width - abs(dx), cells = width * (test.height - abs(dy));
    const auto total = [&](auto term) {
        float4 own{};
        for (int i = lane_id(); i < cells; i += WARP) {
            const int at = (i / width + max(dy, 0)) * test.pitch + i % width + max(dx, 0);
            own = own + term(now[at], before[at - dy * test.pitch - dx]);
        }
        return warp_reduce(own, [](float4 a, float4 b) { return a + b; });
    };
    const float4 means = (1.0f / cells) * total([](float a, float b) { return float4{a, b}; });
    const float4 sums = total([&](float a, float b) {
        a -= means.x, b -= means.y;
        return float4{a * a, b * b, a * b};
    });
    // One gray level squared of variance keeps rounding noise in a flat picture from correlating.
    return sums.z / sqrtf((sums.x + cells) * (sums.y + cells));
}

// Whether a scene cut lies between this frame and the one before.
__forceinline__ bool is_cut(const Frames& frames, const CutTest& test) {
    const float *now = slot_now(frames) + test.at, *before = slot_before(frames) + test.at;
    int changed = 0;
    for (int i = threadIdx.x; i < test.width * test.height; i += blockDim.x) {
        const int at = i / test.width * test.pitch + i % test.width;
        changed += fabsf(now[at] - before[at]) > test.change;
    }
    if (block_reduce(changed, 0, [](int a, int b) { return a + b; }) <= test.share * (test.width * test.height))
        return false;
    // Most of the frames must still overlap.
    const int x = min(test.reach, test.width / 4), y = min(test.reach, test.height / 4);
    bool alike = false;
    for (int shift = threadIdx.x / WARP; shift < (2 * x + 1) * (2 * y + 1); shift += blockDim.x / WARP) {
        const int dx = shift % (2 * x + 1) - x, dy = shift / (2 * x + 1) - y;
        alike |= correlation(test, now, before, dx, dy) >=
                 (dx == 0 && dy == 0 ? test.correlation : test.shifted_correlation);
    }
    return !__syncthreads_or(alike);
}
