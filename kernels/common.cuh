// Four-wide arithmetic, and how a block finds its frame, its job and its memory.
#pragma once
#include "layout.cuh"
#include "warp.cuh"

constexpr float HIGHEST = 3.402823466e38f;

__forceinline__ float4 splat(float v) { return {v, v, v, v}; }
__forceinline__ float4 operator+(float4 a, float4 b) { return {a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w}; }
__forceinline__ float4 operator-(float4 a, float4 b) { return {a.x - b.x, a.y - b.y, a.z - b.z, a.w - b.w}; }
__forceinline__ float4 operator*(float4 a, float4 b) { return {a.x * b.x, a.y * b.y, a.z * b.z, a.w * b.w}; }
__forceinline__ float4 operator*(float a, float4 b) { return splat(a) * b; }
__forceinline__ float4 most(float4 a, float4 b) {
    return {fmaxf(a.x, b.x), fmaxf(a.y, b.y), fmaxf(a.z, b.z), fmaxf(a.w, b.w)};
}
__forceinline__ float4 rectify(float4 a) { return most(a, float4{}); }
__forceinline__ float4 magnitude(float4 a) { return {fabsf(a.x), fabsf(a.y), fabsf(a.z), fabsf(a.w)}; }
__forceinline__ float mul_add(float a, float b, float c) { return fmaf(a, b, c); }
__forceinline__ float4 mul_add(float a, float4 b, float4 c) {
    return {fmaf(a, b.x, c.x), fmaf(a, b.y, c.y), fmaf(a, b.z, c.z), fmaf(a, b.w, c.w)};
}
// `i` must be known when compiling.
__forceinline__ float element(float4 v, int i) { return i == 0 ? v.x : i == 1 ? v.y : i == 2 ? v.z : v.w; }
__forceinline__ float highest(float4 v) { return fmaxf(fmaxf(v.x, v.y), fmaxf(v.z, v.w)); }

__forceinline__ float clamp(float v, float low, float high) { return fminf(fmaxf(v, low), high); }

// The lowest index wins a tie.
struct Best {
    float score;
    int index;

    __forceinline__ Best better(Best other) const {
        return other.score > score || (other.score == score && other.index < index) ? other : *this;
    }
};

// These three take one instruction each, and are within 2 ulp.
__forceinline__ float fast_sqrt(float v) {
    asm("sqrt.approx.ftz.f32 %0, %0;" : "+f"(v));
    return v;
}

__forceinline__ float fast_reciprocal(float v) {
    asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(v));
    return v;
}

__forceinline__ float fast_exp2(float v) {
    asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(v));
    return v;
}

__forceinline__ void prefetch_to_cache(const float* at) { asm volatile("prefetch.global.L2 [%0];" ::"l"(at)); }

// Exact for 0 <= a < MOST_QUADS, and far cheaper than an integer division.
__forceinline__ int quotient(int a, int b) { return int((a + 0.5f) * fast_reciprocal(b)); }

// The four floats from `at` on, which is 16-byte aligned.
__forceinline__ float4& quad(float* at) { return *reinterpret_cast<float4*>(at); }
__forceinline__ const float4& quad(const float* at) { return *reinterpret_cast<const float4*>(at); }

template <class T>
__forceinline__ const T* entry(const float* table, int at) {
    return reinterpret_cast<const T*>(table + at);
}

// The block runs `use(i, load(i))` for each i under `count`, with DEPTH loads in flight in each thread.
template <int DEPTH, class Load, class Use>
__forceinline__ void for_each_loaded(int count, Load load, Use use) {
    for (int first = threadIdx.x; first < count; first += DEPTH * blockDim.x) {
        decltype(load(0)) loaded[DEPTH];
#pragma unroll
        for (int k = 0; k < DEPTH; k++) loaded[k] = load(min(first + k * int(blockDim.x), count - 1));
#pragma unroll
        for (int k = 0; k < DEPTH; k++) {
            if (first + k * blockDim.x < count) use(first + k * blockDim.x, loaded[k]);
        }
    }
}

// From compute capability 9.0 on, the loader uncomments these. A kernel then starts while the last
// one runs, and reads only the table until it has awaited that one. Every block must await, and
// must read slots without __ldg, which could be moved ahead of the wait.
__forceinline__ void await_last_kernel() { asm volatile("// sm_90: griddepcontrol.wait;" ::: "memory"); }
__forceinline__ void start_next_kernel() { asm volatile("// sm_90: griddepcontrol.launch_dependents;" ::: "memory"); }

__forceinline__ void await_inputs() {
    await_last_kernel();
    start_next_kernel();
}

// The same pointer to global memory. The compiler would otherwise redo its 64-bit sum at every use.
template <class T>
__forceinline__ T* settled(T* at) {
    asm("" : "+l"(at));
    __builtin_assume(__isGlobal(at));
    return at;
}

// A batch's frames are along the grid's y, and a stage's jobs along its x.
__forceinline__ float* slot_now(const Frames& frames) { return settled(frames.first + blockIdx.y * frames.stride); }

__forceinline__ const float* slot_before(const Frames& frames) {
    return settled(blockIdx.y == 0 ? frames.before : frames.first + (blockIdx.y - 1) * frames.stride);
}

__forceinline__ float* dynamic_shared() {
    extern __shared__ float4 memory[];
    return reinterpret_cast<float*>(memory);
}

// Copies a bank to the start of shared memory. A barrier must follow.
__forceinline__ void stage_bank(const float* table, Bank bank) {
    for_each_loaded<3>(
        bank.words / 4, [&](int i) { return __ldg(entry<float4>(table, bank.at) + i); },
        [&](int i, float4 four) { quad(dynamic_shared() + 4 * i) = four; });
}

// Awaits the inputs and runs `use(bank, memory)`: in shared memory where both fit, and in the table
// and the frame's slot otherwise.
template <class Use>
__forceinline__ void with_workspace(const Frames& frames, const Workspace& space, Use use) {
    if (space.spill < 0) {
        stage_bank(frames.table, space.bank);
        __syncthreads();
        await_inputs();
        use(dynamic_shared(), dynamic_shared() + space.bank.words);
    } else {
        await_inputs();
        use(frames.table + space.bank.at, slot_now(frames) + space.spill + blockIdx.x * space.words);
    }
}
