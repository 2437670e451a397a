// How the operators' kernels see an image, and how their threads cover it.
//
// Rows are 16-byte aligned, and may be read and written up to a multiple of four pixels.
#pragma once
#include "common.cuh"

namespace ops {
#include "ops_layout.cuh"

#define KERNEL extern "C" __global__ void __launch_bounds__(THREADS)

template <class T = float>
__forceinline__ T* row(const View& view, int y) {
    return reinterpret_cast<T*>(view.first + (long long)y * view.pitch);
}

__forceinline__ float4 load(const View& view, int x, int y) { return quad(row(view, y) + x); }
__forceinline__ void store(const View& view, int x, int y, float4 value) { quad(row(view, y) + x) = value; }

// The quad at `at` if it is `wanted`, and else `value`. It has no branch, which would hold up later loads.
__forceinline__ float4 load_if(bool wanted, const float* at, float4 value = {}) {
    asm("{ .reg .pred p; setp.ne.b32 p, %5, 0; @p ld.global.v4.f32 {%0, %1, %2, %3}, [%4]; }"
        : "+f"(value.x), "+f"(value.y), "+f"(value.z), "+f"(value.w)
        : "l"(__cvta_generic_to_global(at)), "r"(int(wanted)));
    return value;
}

__forceinline__ int limit(int i, int n) { return min(max(i, 0), n - 1); }

// {f(0), f(1), f(2), f(3)}.
template <class F>
__forceinline__ float4 four(F f) {
    return {f(0), f(1), f(2), f(3)};
}

// A block is COLUMNS threads wide. Each thread takes a few rows of one column, of samples or of quads.
__forceinline__ int thread_column() { return blockIdx.x * COLUMNS + threadIdx.x % COLUMNS; }
__forceinline__ int thread_band() { return blockIdx.y * (THREADS / COLUMNS) + threadIdx.x / COLUMNS; }

// Calls `write(y, read(y))` for this thread's rows, with all its reads in flight together.
template <int ROWS, class Read, class Write>
__forceinline__ void for_rows(int height, Read read, Write write) {
    const int top = thread_band() * ROWS;
    if (top >= height) return;
    decltype(read(0)) values[ROWS];
#pragma unroll
    for (int r = 0; r < ROWS; r++) values[r] = read(min(top + r, height - 1));
#pragma unroll
    for (int r = 0; r < ROWS; r++) {
        if (r == 0 || top + r < height) write(top + r, values[r]);
    }
}

// `write(x, y, read(x, y))` for every fourth x under `width`.
template <class Read, class Write>
__forceinline__ void for_quads(int width, int height, Read read, Write write) {
    const int x = 4 * thread_column();
    if (x >= width) return;
    for_rows<QUAD_ROWS>(height, [&](int y) { return read(x, y); }, [&](int y, auto value) { write(x, y, value); });
}

__forceinline__ float infinity() { return __int_as_float(0x7f800000); }

// Unlike `clamp`, it lets NaN through.
__forceinline__ float confine(float v, float low, float high) { return v < low ? low : v > high ? high : v; }
}  // namespace ops
