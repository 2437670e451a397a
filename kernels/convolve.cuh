// One convolution of the readout, as a matrix product whose rows are gathered from the slot.
//
// The layers are small, so the inputs of a tile are split over neighboring lanes. That fills the
// GPU with a single frame, and those lanes read neighboring inputs and weights.
#pragma once
#include "common.cuh"
#include "readout_layout.cuh"

// Lanes `mask` apart add up their first COUNT sums, and each keeps one half of them.
template <int COUNT>
__forceinline__ void fold(float (&sums)[TILE * TILE], int mask) {
    const bool upper = threadIdx.x & mask;
#pragma unroll
    for (int i = 0; i < COUNT / 2; i++) {
        const float low = sums[i], high = sums[COUNT / 2 + i];
        sums[i] = (upper ? high : low) + warp_exchange(upper ? low : high, mask);
    }
}

// Folds until `lanes` is 1, and stores the sums that this lane keeps, from index `first` of the tile on.
// `cell(i)` is where the tile's channels of cell i go, or null past the last cell.
template <int COUNT, class Cell>
__forceinline__ void finish(float (&sums)[TILE * TILE], int lanes, unsigned first, float floor, Cell cell) {
    if constexpr (COUNT > 2) {
        if (lanes > 1) {
            fold<COUNT>(sums, lanes / 2);
            return finish<COUNT / 2>(sums, lanes / 2, first + (threadIdx.x & lanes / 2 ? COUNT / 2 : 0), floor, cell);
        }
    }
    const auto value = [&](int i) { return fmaxf(sums[i], floor); };
#pragma unroll
    for (int i = 0; i < COUNT; i += TILE) {
        float* out = cell(first / TILE + i / TILE);
        if (!out) continue;
        if (COUNT == 2) *reinterpret_cast<float2*>(out + first % TILE) = {value(0), value(1)};
#pragma unroll
        for (int c = 0; c + 4 <= (COUNT < TILE ? COUNT : TILE); c += 4)
            quad(out + first % TILE + c) = {value(i + c), value(i + c + 1), value(i + c + 2), value(i + c + 3)};
    }
}

__forceinline__ void convolve(const Frames& frames, const Launch& job) {
    const Tensor& out = job.out;
    const int lanes = 1 << job.split, tiles = WARP >> job.split, cells = out.width * out.height;
    const int block = quotient(blockIdx.x, out.channels / TILE), channel = TILE * blockIdx.x - block * out.channels;
    // The tiles of a warp interleave their cells.
    const int first = (block * READOUT_THREADS + threadIdx.x) / WARP * tiles * TILE + (lane_id() >> job.split);
    const auto locate = [&](int i) {
        const int cell = min(first + i * tiles, cells - 1), y = quotient(cell, out.width);
        return int2{cell - y * out.width, y};
    };
    int2 places[TILE];
#pragma unroll
    for (int i = 0; i < TILE; i++) places[i] = locate(i);

    const int4* runs = entry<int4>(frames.table, job.jobs);
    const float4* weights = entry<float4>(frames.table, job.weights) + channel * job.quads;
    float *slot = slot_now(frames), sums[TILE * TILE];
    int k = threadIdx.x & (lanes - 1);
#pragma unroll
    for (int c = 0; c < TILE; c++) {
        const float bias = __ldg(frames.table + job.bias + channel + c);
#pragma unroll
        for (int i = 0; i < TILE; i++) sums[i * TILE + c] = k == 0 ? bias : 0;
    }
    int4 next = __ldg(runs + k);
    await_inputs();
#pragma unroll 1
    for (; k < job.quads; k += lanes) {
        const auto [at, pitch, step, shift] = next;
        float4 values[TILE];
#pragma unroll
        for (int i = 0; i < TILE; i++)
            values[i] = quad(slot + (at + (places[i].y >> shift) * pitch + (places[i].x >> shift) * step));
        next = __ldg(runs + min(k + lanes, job.quads - 1));
#pragma unroll
        for (int c = 0; c < TILE; c++) {
            const float4 w = __ldg(weights + (c * job.quads + k));
#pragma unroll
            for (int i = 0; i < TILE; i++) {
                float& sum = sums[i * TILE + c];
                sum =
                    fmaf(values[i].w, w.w, fmaf(values[i].z, w.z, fmaf(values[i].y, w.y, fmaf(values[i].x, w.x, sum))));
            }
        }
    }
    finish<TILE * TILE>(sums, lanes, 0, job.floor, [&](int i) {
        const auto [x, y] = locate(i);
        return first + i * tiles < cells ? slot + (out.at + y * out.pitch + x * out.channels + channel) : nullptr;
    });
}
