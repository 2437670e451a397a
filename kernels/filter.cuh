// Linear filters on maps. Taps come in groups of four outputs.
//
// Rows are 16-byte aligned, and their padding to a multiple of four is finite. A buffer has room
// for whole groups of rows; what is computed from or for the spare ones is never used.
#pragma once
#include "common.cuh"

// Adds four columns of a group's four output rows to `sums`.
__forceinline__ void sum_along_y(const float* bank, Taps taps, int group, const float* columns, int pitch,
                                 float4 (&sums)[4]) {
    const int2 window = entry<int2>(bank, taps.windows)[group];
    const float4* weights = entry<float4>(bank, window.y);
    columns += window.x * pitch;
#pragma unroll 4
    for (int k = 0; k < taps.span; k++, columns += pitch) {
        const float4 w = weights[k], values = quad(columns);
#pragma unroll
        for (int r = 0; r < 4; r++) sums[r] = mul_add(element(w, r), values, sums[r]);
    }
}

// Adds a group's four output columns, in four rows, to `sums`.
__forceinline__ void sum_along_x(const float* bank, Taps taps, int group, const float* rows, int pitch,
                                 float4 (&sums)[4]) {
    const int2 window = entry<int2>(bank, taps.windows)[group];
    const float4* weights = entry<float4>(bank, window.y);
    rows += window.x;
#pragma unroll 1
    for (const float4* end = weights + taps.span; weights < end; weights += 4, rows += 4) {
#pragma unroll
        for (int r = 0; r < 4; r++) {
            const float4 values = quad(rows + r * pitch);
#pragma unroll
            for (int i = 0; i < 4; i++) sums[r] = mul_add(element(values, i), weights[i], sums[r]);
        }
    }
}
