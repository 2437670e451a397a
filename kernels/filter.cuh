// The routines behind every linear filter. Taps come in groups of four outputs.
//
// Rows are 16-byte aligned, and their padding to a multiple of four is finite. A buffer has room
// for whole groups of rows; what is computed from or for the spare ones is never used.
#pragma once
#include "common.cuh"

// Adds four columns of a group's four output rows to `sums`.
template <int UNROLL = 4>
__forceinline__ void sum_along_y(const float* bank, Taps taps, int group, const float* columns, int pitch, float4 (&sums)[4]) {
    const int2 window = entry<int2>(bank, taps.windows)[group];
    const float4* weights = entry<float4>(bank, window.y);
    columns += window.x * pitch;
#pragma unroll UNROLL
    for (int k = 0; k < taps.span; k++, columns += pitch) {
        const float4 w = weights[k], values = quad(columns);
#pragma unroll
        for (int r = 0; r < 4; r++) sums[r] = mul_add(element(w, r), values, sums[r]);
    }
}

// Adds a group's four output columns, for ROWS rows that lie `pitch` apart, to `sums`.
template <int ROWS>
__forceinline__ void sum_along_x(const float* bank, Taps taps, int group, const float* rows, int pitch, float4 (&sums)[ROWS]) {
    const int2 window = entry<int2>(bank, taps.windows)[group];
    const float4* weights = entry<float4>(bank, window.y);
    rows += window.x;
#pragma unroll 1
    for (const float4* end = weights + taps.span; weights < end; weights += 4, rows += 4) {
#pragma unroll
        for (int r = 0; r < ROWS; r++) {
            const float4 values = quad(rows + r * pitch);
#pragma unroll
            for (int i = 0; i < 4; i++) sums[r] = mul_add(element(values, i), weights[i], sums[r]);
        }
    }
}

// The block filters `width` columns along y.
__forceinline__ void filter_y(const float* bank, Taps taps, const float* in, int pitch, int width, float* out) {
    const int quads = (width + 3) / 4;
    for (int item = threadIdx.x; item < (taps.outputs + 3) / 4 * quads; item += blockDim.x) {
        const int group = quotient(item, quads), x = 4 * (item - group * quads);
        float4 sums[4] = {};
        sum_along_y(bank, taps, group, in + x, pitch, sums);
#pragma unroll
        for (int r = 0; r < 4; r++) quad(out + (4 * group + r) * pitch + x) = sums[r];
    }
}

// The block filters `height` rows along x, and `store(x, y, four)` gets the outputs (x..x+3, y).
// Where the filter decimates, 2^shift neighboring lanes take different rows: with a pitch of
// 4 modulo 32, they then read different banks of shared memory.
template <class Store>
__forceinline__ void filter_x(const float* bank, Taps taps, const float* in, int pitch, int height, int shift, Store store) {
    const int groups = (taps.outputs + 3) / 4, bands = (height + (4 << shift) - 1) >> (shift + 2);
    for (int item = threadIdx.x; item < bands * groups << shift; item += blockDim.x) {
        const int band = quotient(item >> shift, groups), group = (item >> shift) - band * groups;
        const int y = (4 * band << shift) + (item & ((1 << shift) - 1));
        float4 sums[4] = {};
        sum_along_x(bank, taps, group, in + y * pitch, pitch << shift, sums);
#pragma unroll
        for (int r = 0; r < 4; r++) {
            if (y + (r << shift) < height) store(4 * group, y + (r << shift), sums[r]);
        }
    }
}

// The same along either axis, for passes too small to occupy a block: a thread takes one line, and
// 2^split lanes share a long window. `store(line, first output, four)` gets a group's outputs.
template <class Store>
__forceinline__ void filter_lines(const float* bank, const Pass& pass, const float* in, int pitch, Store store) {
    const int along = pass.along_x ? 1 : pitch, across = pass.along_x ? pitch : 1, parts = 1 << pass.split;
    const int items = (pass.taps.outputs + 3) / 4 * pass.lines, part = threadIdx.x & (parts - 1);
    // Whole warps go around together, since they shuffle.
    for (int first = threadIdx.x - lane_id(); first < items * parts; first += blockDim.x) {
        const int wanted = (first + lane_id()) >> pass.split, item = min(wanted, items - 1);
        const int group = quotient(item, pass.lines), line = item - group * pass.lines;
        const int2 window = entry<int2>(bank, pass.taps.windows)[group];
        const float* value = in + line * across + (window.x + part) * along;
        float4 sum{};
#pragma unroll 4
        for (int k = part; k < pass.taps.span; k += parts, value += parts * along) {
            sum = mul_add(*value, entry<float4>(bank, window.y)[k], sum);
        }
        sum = warp_reduce(sum, [](float4 a, float4 b) { return a + b; }, parts);
        if (wanted < items && part == 0) store(line, 4 * group, sum);
    }
}

// The block runs a pass into a buffer with the same pitch or, along x, wherever `store` says.
template <class Store>
__forceinline__ void run_pass(const float* bank, const Pass& pass, const float* in, int pitch, float* out, Store store) {
    if (pass.split >= 0) {
        filter_lines(bank, pass, in, pitch, [&](int line, int first, float4 four) {
            if (pass.along_x) return store(first, line, four);
#pragma unroll
            for (int r = 0; r < 4; r++) out[(first + r) * pitch + line] = element(four, r);
        });
    } else if (pass.along_x) {
        filter_x(bank, pass.taps, in, pitch, pass.lines, pass.shift, store);
    } else {
        filter_y(bank, pass.taps, in, pitch, pass.lines, out);
    }
}
