// Decimation, pooling, bilinear interpolation and texture sampling.
#include "ops_common.cuh"

namespace ops {
KERNEL decimate(View in, View out, Decimation job) {
    const int x = thread_column();
    if (x >= out.width) return;
    for_rows<SAMPLE_ROWS>(
        out.height, [&](int y) { return row(in, y * job.step[1])[x * job.step[0]]; },
        [&](int y, float v) { row(out, y)[x] = v; });
}

// A warp takes `job.run` outputs of a row. It pools their columns into shared memory, and then those.
template <bool MAX>
__forceinline__ void pool(const View& in, const View& out, const Pooling& job) {
    __shared__ float4 memory[THREADS / WARP][POOL_SPAN / 4];
    const auto combine = [](float a, float b) { return MAX ? fmaxf(a, b) : a + b; };
    const auto end = [&](int axis, int i, int outputs, int n) {
        return job.to_end && i == outputs - 1 ? n : min(n, i * job.step[axis] + job.window[axis]);
    };
    const float neutral = MAX ? -infinity() : 0;
    const int y = blockIdx.y * (THREADS / WARP) + threadIdx.x / WARP, first = blockIdx.x * job.run,
              last = min(first + job.run, out.width) - 1;
    if (y >= out.height) return;
    const int top = y * job.step[1], bottom = end(1, y, out.height, in.height);
    const int left = first * job.step[0], right = end(0, last, out.width, in.width);
    float* columns = &memory[threadIdx.x / WARP][0].x;
    const auto finish = [&](float v, int width) { return MAX ? v : __fdividef(v, width * (bottom - top)); };
    float wide = neutral;
    for (int start = left & ~3; start < right; start += POOL_SPAN) {
        constexpr int QUADS = POOL_SPAN / 4 / WARP, LOADS = 2;
        float4 pooled[QUADS];
#pragma unroll
        for (float4& v : pooled) v = splat(neutral);
#pragma unroll 2
        for (int r = top; r < bottom; r += LOADS) {
            float4 values[LOADS * QUADS];
#pragma unroll
            for (int k = 0; k < LOADS * QUADS; k++) {
                const int x = start + 4 * (lane_id() + k % QUADS * WARP);
                values[k] = load_if(x < right && r + k / QUADS < bottom, row(in, r + k / QUADS) + x, splat(neutral));
            }
#pragma unroll
            for (int k = 0; k < LOADS * QUADS; k++) {
                pooled[k % QUADS] =
                    four([&](int i) { return combine(element(pooled[k % QUADS], i), element(values[k], i)); });
            }
        }
        __syncwarp();
#pragma unroll
        for (int k = 0; k < QUADS; k++) quad(columns + 4 * (lane_id() + k * WARP)) = pooled[k];
        if (job.run == 1) {
            const int from = max(left, start);
            wide = combine(wide,
                           warp_reduce(columns + from - start, min(right, start + POOL_SPAN) - from, neutral, combine));
            continue;
        }
        warp_generate(row(out, y) + first, last - first + 1, [&](int i) {
            const int from = left + i * job.step[0], width = end(0, first + i, out.width, in.width) - from;
            float v = columns[from - start];
#pragma unroll 1
            for (int k = 1; k < width; k++) v = combine(v, columns[from - start + k]);
            return finish(v, width);
        });
    }
    if (job.run == 1 && lane_id() == 0) row(out, y)[first] = finish(wide, right - left);
}

KERNEL pool_max(View in, View out, Pooling job) { pool<true>(in, out, job); }
KERNEL pool_mean(View in, View out, Pooling job) { pool<false>(in, out, job); }

// Two neighbors, the share of the second, and whether the position lies in the image.
struct Between {
    int first, second;
    float share;
    int is_inside;
};

__forceinline__ Between locate(const Grid& grid, int axis, int i, int n) {
    const long long position = grid.origin[axis] + i * grid.step[axis];
    const long long clamped = min(max(position, 0ll), (long long)(n - 1) << FRACTION_BITS);
    const int first = clamped >> FRACTION_BITS;
    const unsigned fraction = clamped;
    return {first, first + (fraction > 0), fraction * (1.0f / (1ll << FRACTION_BITS)),
            clamped == position || !grid.zero_outside};
}

__forceinline__ float lerp(float a, float b, float share) { return fmaf(share, b - a, a); }

KERNEL interpolate(View in, View out, Grid grid) {
    constexpr int ROWS = THREADS / COLUMNS * SAMPLE_ROWS;
    __shared__ __align__(16) Between rows[ROWS];
    const int top = blockIdx.y * ROWS, x = thread_column(), pixel = in.channels == 1 ? x : x / 3;
    if (threadIdx.x < ROWS) rows[threadIdx.x] = locate(grid, 1, top + threadIdx.x, in.height);
    __syncthreads();
    const int first = thread_band() * SAMPLE_ROWS;
    if (pixel >= out.width || first >= out.height) return;
    const Between across = locate(grid, 0, pixel, in.width);
    View left = in, right = in;
    left.first += 4 * (x + (across.first - pixel) * in.channels),
        right.first += 4 * (x + (across.second - pixel) * in.channels);
    const auto along_x = [&](int y) { return lerp(__ldg(row(left, y)), __ldg(row(right, y)), across.share); };
    float values[SAMPLE_ROWS];
#pragma unroll
    for (int r = 0; r < SAMPLE_ROWS; r++) {
        const Between down = rows[first - top + r];
        const float value = lerp(along_x(down.first), along_x(down.second), down.share);
        values[r] = across.is_inside & down.is_inside ? value : 0;
    }
#pragma unroll
    for (int r = 0; r < SAMPLE_ROWS; r++) {
        if (first + r < out.height) row(out, first + r)[x] = values[r];
    }
}

KERNEL sample(View xs, View ys, View out, Sampling job) {
    const int x = thread_column();
    if (x >= out.width) return;
    // Texels have their centers at halves.
    const auto center = [](float position, float last) { return clamp(position, 0, last) + 0.5f; };
    for_rows<SAMPLE_ROWS>(
        out.height, [&](int y) { return float2{row(xs, y)[x], row(ys, y)[x]}; },
        [&](int y, float2 at) {
            row(out, y)[x] = tex2D<float>(job.texture, center(at.x, job.last[0]), center(at.y, job.last[1]));
        });
}
}  // namespace ops
