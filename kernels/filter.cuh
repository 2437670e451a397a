// The two routines behind every linear filter, for a whole block: one along y and one along x.
//
// Rows are 16-byte aligned and padded with zeros to a multiple of four. A thread sums 4x4 outputs.
// Where that leaves threads idle, neighboring lanes share a window. `store(x, y, four)` gets the
// outputs (x..x+3, y).
#pragma once
#include "common.cuh"

struct Sums {
    float4 rows[4];
};

// Calls `sum(item, part, parts)` for each item, and `done(item, sums)` with the parts added up.
template <class Sum, class Done> __forceinline__ void share_windows(int items, int steps, Sum sum, Done done) {
    int shift = 0;
    while (shift < 5 && items << (shift + 1) <= blockDim.x && 4 << shift <= steps) shift++;
    const int parts = 1 << shift, part = threadIdx.x & (parts - 1);
    // Whole warps go around together, since they shuffle.
    for (int first = threadIdx.x - lane_id(); first < items << shift; first += blockDim.x) {
        const int item = (first + lane_id()) >> shift;
        const auto add = [](Sums a, Sums b) {
            return Sums{{a.rows[0] + b.rows[0], a.rows[1] + b.rows[1], a.rows[2] + b.rows[2], a.rows[3] + b.rows[3]}};
        };
        const Sums sums = warp_reduce(sum(min(item, items - 1), part, parts), add, parts);
        if (item < items && part == 0) done(item, sums);
    }
}

template <class Store>
__forceinline__ void filter_y(const float* table, Taps taps, const float* in, int pitch, int width, Store store) {
    const int quads = (width + 3) / 4;
    const auto sum = [&](int item, int part, int parts) {
        const int group = quotient(item, quads);
        const int2 window = __ldg(entry<int2>(table, taps.windows) + group);
        const float* column = in + window.x * pitch + 4 * (item - group * quads);
        Sums sums{};
#pragma unroll 4
        for (int k = part; k < taps.span; k += parts) {
            const float4 weights = __ldg(entry<float4>(table, window.y) + k), values = quad(column + k * pitch);
#pragma unroll
            for (int r = 0; r < 4; r++) sums.rows[r] = mul_add(element(weights, r), values, sums.rows[r]);
        }
        return sums;
    };
    share_windows((taps.outputs + 3) / 4 * quads, taps.span, sum, [&](int item, const Sums& sums) {
        const int group = quotient(item, quads);
#pragma unroll
        for (int r = 0; r < 4; r++) {
            if (4 * group + r < taps.outputs) store(4 * (item - group * quads), 4 * group + r, sums.rows[r]);
        }
    });
}

// Computes the groups of four outputs from `first` to before `end`. An odd pitch / 4 keeps the
// lanes, which lie in different rows, in different banks.
template <class Store>
__forceinline__ void filter_x(const float* table, Taps taps, int first, int end, const float* in, int pitch, int height,
                              Store store) {
    const int band = (height + 3) / 4;
    const auto sum = [&](int item, int part, int parts) {
        const int group = quotient(item, band), y = item - group * band;
        const int2 window = __ldg(entry<int2>(table, taps.windows) + first + group);
        Sums sums{};
        for (int k = 4 * part; k < taps.span; k += 4 * parts) {
            float4 weights[4];
#pragma unroll
            for (int i = 0; i < 4; i++) weights[i] = __ldg(entry<float4>(table, window.y) + k + i);
#pragma unroll
            for (int r = 0; r < 4; r++) {
                const float4 values = quad(in + min(y + r * band, height - 1) * pitch + window.x + k);
#pragma unroll
                for (int i = 0; i < 4; i++) sums.rows[r] = mul_add(element(values, i), weights[i], sums.rows[r]);
            }
        }
        return sums;
    };
    share_windows((end - first) * band, taps.span / 2, sum, [&](int item, const Sums& sums) {
        const int group = quotient(item, band), y = item - group * band;
#pragma unroll
        for (int r = 0; r < 4; r++) {
            if (y + r * band < height) store(4 * (first + group), y + r * band, sums.rows[r]);
        }
    });
}
