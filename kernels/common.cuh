// Four-wide arithmetic, and how a block finds its frame and its job.
#pragma once
#include "layout.cuh"
#include "warp.cuh"

constexpr float HIGHEST = 3.402823466e38f;

__forceinline__ float4 splat(float v) { return {v, v, v, v}; }
__forceinline__ float4 operator+(float4 a, float4 b) { return {a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w}; }
__forceinline__ float4 operator-(float4 a, float4 b) { return {a.x - b.x, a.y - b.y, a.z - b.z, a.w - b.w}; }
__forceinline__ float4 operator*(float4 a, float4 b) { return {a.x * b.x, a.y * b.y, a.z * b.z, a.w * b.w}; }
__forceinline__ float4 operator*(float a, float4 b) { return splat(a) * b; }
__forceinline__ float4 rectify(float4 a) { return {fmaxf(a.x, 0), fmaxf(a.y, 0), fmaxf(a.z, 0), fmaxf(a.w, 0)}; }
__forceinline__ float4 mul_add(float a, float4 b, float4 c) {
    return {fmaf(a, b.x, c.x), fmaf(a, b.y, c.y), fmaf(a, b.z, c.z), fmaf(a, b.w, c.w)};
}
// `i` must be known when compiling.
__forceinline__ float element(float4 v, int i) { return i == 0 ? v.x : i == 1 ? v.y : i == 2 ? v.z : v.w; }

__forceinline__ float clamp(float v, float low, float high) { return fminf(fmaxf(v, low), high); }

// Within 2 ulp, in one instruction.
__forceinline__ float fast_sqrt(float v) {
    asm("sqrt.approx.ftz.f32 %0, %0;" : "+f"(v));
    return v;
}

// Exact for 0 <= a < 2^22, and far cheaper than an integer division.
__forceinline__ int quotient(int a, int b) {
    return a < 1 << 22 ? int(__fdividef(a + 0.5f, b)) : a / b;
}

// The four floats from `at` on, which is 16-byte aligned.
__forceinline__ float4& quad(float* at) { return *reinterpret_cast<float4*>(at); }
__forceinline__ const float4& quad(const float* at) { return *reinterpret_cast<const float4*>(at); }

template <class T> __forceinline__ const T* entry(const float* table, int at) {
    return reinterpret_cast<const T*>(table + at);
}

// A batch's frames are along the grid's y, and a stage's jobs along its x.
__forceinline__ float* slot_now(const Frames& frames) { return frames.first + blockIdx.y * frames.stride; }

__forceinline__ const float* slot_before(const Frames& frames) {
    return blockIdx.y == 0 ? frames.before : slot_now(frames) - frames.stride;
}

// Copies this block's job to shared memory in one round trip.
template <class Job> __forceinline__ const Job& fetch_job(const Frames& frames, int jobs) {
    __shared__ Job job;
    constexpr int WORDS = sizeof(Job) / 4;
    if (threadIdx.x < WORDS) {
        reinterpret_cast<float*>(&job)[threadIdx.x] = __ldg(frames.table + jobs + blockIdx.x * WORDS + threadIdx.x);
    }
    __syncthreads();
    return job;
}

__forceinline__ float* dynamic_shared() {
    extern __shared__ float4 memory[];
    return reinterpret_cast<float*>(memory);
}
