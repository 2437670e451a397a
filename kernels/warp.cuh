// Primitives across a warp and across a block. Every thread of the warp or block must take part.
#pragma once

constexpr int WARP = 32;
constexpr unsigned ALL_LANES = 0xffffffffu;

__forceinline__ int lane_id() { return threadIdx.x % WARP; }

// Applies `shuffle` to each word, for any type made of 32-bit words.
template <class T, class Shuffle>
__forceinline__ T shuffle_words(T value, Shuffle shuffle) {
    int words[sizeof(T) / 4];
    memcpy(words, &value, sizeof(T));
#pragma unroll
    for (int& word : words) word = shuffle(word);
    memcpy(&value, words, sizeof(T));
    return value;
}

// The value that lane `lane_id() ^ mask` holds.
template <class T>
__forceinline__ T warp_exchange(T value, int mask) {
    return shuffle_words(value, [&](int word) { return __shfl_xor_sync(ALL_LANES, word, mask); });
}

// The value that lane `lane` holds, modulo 32.
template <class T>
__forceinline__ T warp_read(T value, int lane) {
    return shuffle_words(value, [&](int word) { return __shfl_sync(ALL_LANES, word, lane); });
}

// Combines each aligned run of `width` lanes (a power of two); all of them get the result.
template <class T, class Combine>
__forceinline__ T warp_reduce(T value, Combine combine, int width = WARP) {
    for (int mask = 1; mask < width; mask *= 2) value = combine(value, warp_exchange(value, mask));
    return value;
}

// The functions on ranges take `count` values in global or shared memory, with coalesced accesses.
// They see what any lane wrote before them, and every lane sees what they write.

// to[i] = value(i).
template <class T, class Value>
__forceinline__ void warp_generate(T* to, int count, Value value) {
    __syncwarp();
#pragma unroll 1
    for (int i = lane_id(); i < count; i += WARP) to[i] = value(i);
    __syncwarp();
}

template <class T>
__forceinline__ void warp_fill(T* to, int count, T value) {
    warp_generate(to, count, [&](int) { return value; });
}

// first, first + 1, and so on.
template <class T>
__forceinline__ void warp_iota(T* to, int count, T first) {
    warp_generate(to, count, [&](int i) { return first + i; });
}

template <class T>
__forceinline__ void warp_copy(T* to, int count, const T* from) {
    warp_generate(to, count, [&](int i) { return from[i]; });
}

// to[i] = f(a[i]). `to` may be `a`.
template <class T, class A, class F>
__forceinline__ void warp_transform(T* to, int count, const A* a, F f) {
    warp_generate(to, count, [&](int i) { return f(a[i]); });
}

// to[i] = f(a[i], b[i]). `to` may be `a` or `b`.
template <class T, class A, class B, class F>
__forceinline__ void warp_transform(T* to, int count, const A* a, const B* b, F f) {
    warp_generate(to, count, [&](int i) { return f(a[i], b[i]); });
}

// Combines a range in no fixed order; every lane gets the result.
template <class T, class Combine>
__forceinline__ T warp_reduce(const T* from, int count, T neutral, Combine combine) {
    __syncwarp();
#pragma unroll 1
    for (int i = lane_id(); i < count; i += WARP) neutral = combine(neutral, from[i]);
    return warp_reduce(neutral, combine);
}

// Combines the values of a one-dimensional block of whole warps; every thread gets the result.
// It is also a barrier. Two calls from one place need another barrier between them.
template <class T, class Combine>
__forceinline__ T block_reduce(T value, T neutral, Combine combine) {
    __shared__ T partial[WARP];
    value = warp_reduce(value, combine);
    if (lane_id() == 0) partial[threadIdx.x / WARP] = value;
    __syncthreads();
    return warp_reduce(lane_id() < blockDim.x / WARP ? partial[lane_id()] : neutral, combine);
}
