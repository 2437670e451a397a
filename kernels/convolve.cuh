// One convolution of the readout, as a matrix product whose rows are gathered from the slot.
//
// The layers are small, so the inputs of a tile are split over neighboring lanes. That fills the
// GPU with a single frame, and those lanes read neighboring inputs and weights.
#pragma once
#include "common.cuh"
#include "readout_layout.cuh"

// Lanes `mask` apart add up their first COUNT sums, and each keeps one half of them.
template <int COUNT> __forceinline__ void fold(float (&sums)[TILE * TILE], int mask) {
    const bool upper = threadIdx.x & mask;
#pragma unroll
    for (int i = 0; i < COUNT / 2; i++) {
        const float low = sums[i], high = sums[COUNT / 2 + i];
        sums[i] = (upper ? high : low) + warp_exchange(upper ? low : high, mask);
    }
}

// Folds until `lanes` is 1, and calls `store(index in the tile, two sums)` for those that this lane keeps.
template <int COUNT, class Store> __forceinline__ void finish(float (&sums)[TILE * TILE], int lanes, int first, Store store) {
    if constexpr (COUNT > 2) {
        if (lanes > 1) {
            fold<COUNT>(sums, lanes / 2);
            return finish<COUNT / 2>(sums, lanes / 2, first + (threadIdx.x & lanes / 2 ? COUNT / 2 : 0), store);
        }
    }
#pragma unroll
    for (int i = 0; i < COUNT; i += 2) store(first + i, float2{sums[i], sums[i + 1]});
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
    float *slot = slot_now(frames), sums[TILE * TILE] = {};
    int k = threadIdx.x & (lanes - 1);
    int4 next = __ldg(runs + k);
    await_inputs();
#pragma unroll 1
    for (; k < job.quads; k += lanes) {
        const auto [at, pitch, step, shift] = next;
        float4 values[TILE];
#pragma unroll
        for (int i = 0; i < TILE; i++) values[i] = quad(slot + (at + (places[i].y >> shift) * pitch + (places[i].x >> shift) * step));
        next = __ldg(runs + min(k + lanes, job.quads - 1));
#pragma unroll
        for (int c = 0; c < TILE; c++) {
            const float4 w = __ldg(weights + (c * job.quads + k));
#pragma unroll
            for (int i = 0; i < TILE; i++) {
                float& sum = sums[i * TILE + c];
                sum = fmaf(values[i].w, w.w, fmaf(values[i].z, w.z, fmaf(values[i].y, w.y, fmaf(values[i].x, w.x, sum))));
            }
        }
    }
    finish<TILE * TILE>(sums, lanes, 0, [&](unsigned index, float2 two) {
        const int i = index / TILE, c = channel + index % TILE;
        const auto [x, y] = locate(i);
        const float2 bias = __ldg(entry<float2>(frames.table, job.bias + c));
        if (first + i * tiles >= cells) return;
        *reinterpret_cast<float2*>(slot + out.at + y * out.pitch + x * out.channels + c) = {fmaxf(two.x + bias.x, job.floor), fmaxf(two.y + bias.y, job.floor)};
    });
}
