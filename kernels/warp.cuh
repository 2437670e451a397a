// Primitives across a warp and across a block. Every thread of the warp or block must take part.
#pragma once

constexpr int WARP = 32;
constexpr unsigned ALL_LANES = 0xffffffffu;

__forceinline__ int lane_id() { return threadIdx.x % WARP; }

// The value that lane `lane_id() ^ mask` holds, for any type made of 32-bit words.
template <class T> __forceinline__ T warp_exchange(T value, int mask) {
    int words[sizeof(T) / 4];
    memcpy(words, &value, sizeof(T));
#pragma unroll
    for (int& word : words) word = __shfl_xor_sync(ALL_LANES, word, mask);
    memcpy(&value, words, sizeof(T));
    return value;
}

// Combines each aligned run of `width` lanes (a power of two); all of them get the result.
template <class T, class Combine> __forceinline__ T warp_reduce(T value, Combine combine, int width = WARP) {
    for (int mask = 1; mask < width; mask *= 2) value = combine(value, warp_exchange(value, mask));
    return value;
}

// Combines the values of a one-dimensional block of whole warps; every thread gets the result.
// It is also a barrier. Two calls from one place need another barrier between them.
template <class T, class Combine> __forceinline__ T block_reduce(T value, T neutral, Combine combine) {
    __shared__ T partial[WARP];
    value = warp_reduce(value, combine);
    if (lane_id() == 0) partial[threadIdx.x / WARP] = value;
    __syncthreads();
    return warp_reduce(lane_id() < blockDim.x / WARP ? partial[lane_id()] : neutral, combine);
}
