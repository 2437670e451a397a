// Convolution: short separable filters in registers, and any kernel on tiles in shared memory.
#include "ops_common.cuh"

namespace ops {
// The quad at (x, y), or the nearest one inside the image; 0 unless it is `wanted`.
__forceinline__ float4 load_nearest(bool wanted, View in, int x, int y) {
    in.first += 4 * (limit(x, in.width) & ~3);
    return load_if(wanted, row(in, limit(y, in.height)));
}

// Gives the samples of that quad that lie outside the row their value under the border rule.
__forceinline__ float4 extend(float4 v, int x, int width, bool replicate) {
    const float edge = replicate ? element(v, x < 0 ? 0 : (width - 1) % 4) : 0;
    return four([&](int i) { return unsigned(x + i) < width ? element(v, i) : edge; });
}

__forceinline__ float clean_gain(float total, float used) { return used == 0 ? 1 : __fdividef(total, used); }

// The clean rule's factor for the window around `center`.
__forceinline__ float clean_gain(const ShortTaps& taps, int center, int n) {
    const int start = center - SHORT_RADIUS;
    if (start + taps.first >= 0 && start + taps.last < n) return 1;
    float used = 0;
#pragma unroll
    for (int k = 0; k < SHORT_TAPS; k++) used += unsigned(start + k) < n ? taps.weights[k] : 0;
    return clean_gain(taps.total, used);
}

// Each lane filters a column of quads along y, and then along x with its neighbors' help.
// With a halo, the outer two lanes of a warp only help.
template <int STRIDE_Y>
__forceinline__ void short_filter(const View& in, const View& out, const ShortFilter& job) {
    constexpr int OUTPUTS = SHORT_ROWS / STRIDE_Y, REACH = (OUTPUTS - 1) * STRIDE_Y, INPUTS = REACH + SHORT_TAPS;
    const int x = 4 * (blockIdx.x * (WARP - 2 * job.halo) + lane_id() - job.halo);
    const int top = (blockIdx.y * (SHORT_THREADS / WARP) + threadIdx.x / WARP) * OUTPUTS;
    if (top >= out.height) return;
    const bool replicate = job.border == REPLICATE;
    float4 rows[INPUTS], sums[OUTPUTS] = {};
#pragma unroll
    for (int r = 0; r < INPUTS; r++) {
        const int y = top * STRIDE_Y - SHORT_RADIUS + r;
        const bool is_reached =
            r < SHORT_RADIUS ? r >= job.y.first : r <= SHORT_RADIUS + REACH || r <= job.y.last + REACH;
        rows[r] = load_nearest(is_reached & (replicate | unsigned(y) < in.height), in, x, y);
    }
#pragma unroll
    for (int k = 0; k < SHORT_TAPS; k++) {
        if (k < job.y.first || k > job.y.last) continue;
#pragma unroll
        for (int r = 0; r < OUTPUTS; r++) sums[r] = mul_add(job.y.weights[k], rows[r * STRIDE_Y + k], sums[r]);
    }
    float4 gains = splat(1);
    if (x < SHORT_RADIUS || x + 4 + SHORT_RADIUS > in.width) {
#pragma unroll
        for (float4& sum : sums) sum = extend(sum, x, in.width, replicate);
        if (job.border == CLEAN) gains = four([&](int i) { return clean_gain(job.x, x + i, in.width); });
    }
    // Lane r has the gain of row r.
    const float row_gain =
        job.border == CLEAN ? clean_gain(job.y, (top + lane_id() % OUTPUTS) * STRIDE_Y, in.height) : 1;
    const bool writes = lane_id() >= job.halo && lane_id() < WARP - job.halo && x < out.width * job.stride_x;
#pragma unroll
    for (int r = 0; r < OUTPUTS; r++) {
        float4 sum = job.x.weights[SHORT_RADIUS] * sums[r];
        if (job.halo) {
            const float4 window[3] = {warp_read(sums[r], lane_id() - 1), sums[r], warp_read(sums[r], lane_id() + 1)};
#pragma unroll
            for (int k = 0; k < SHORT_TAPS; k++) {
                if (k == SHORT_RADIUS || k < job.x.first || k > job.x.last) continue;
                sum = mul_add(job.x.weights[k], four([&](int i) { return element(window[(k + i) / 4], (k + i) % 4); }),
                              sum);
            }
        }
        sum = warp_read(row_gain, r) * gains * sum;
        if (!writes || top + r >= out.height) continue;
        if (job.stride_x == 1) {
            store(out, x, top + r, sum);
        } else {
            row<float2>(out, top + r)[x / 4] = {sum.x, sum.z};
        }
    }
}

extern "C" __global__ void __launch_bounds__(SHORT_THREADS, 4) filter_rows(View in, View out, ShortFilter job) {
    short_filter<1>(in, out, job);
}

extern "C" __global__ void __launch_bounds__(SHORT_THREADS, 4) filter_even_rows(View in, View out, ShortFilter job) {
    short_filter<2>(in, out, job);
}

constexpr int TILE_HEIGHT = THREADS / COLUMNS * TILE_ROWS;

// A thread's outputs, down one column of the block's tile.
struct Column {
    float at[TILE_ROWS];
};

// Adds a chunk of nx by ny `taps` times the samples from `corner` on, which slide down each column.
template <int NY>
__forceinline__ void sweep(const float* taps, int nx, int ny, const float* corner, Column& sums) {
    constexpr int N = TILE_ROWS;
    if (NY > 0) ny = NY;
#pragma unroll 1
    for (int i = 0; i < nx; i++) {
        const float *samples = corner + i, *weights = taps + i * ny;
        float window[N];
#pragma unroll
        for (int r = 0; r < N - 1; r++) window[r] = samples[r * TILE_PITCH];
#pragma unroll 1
        for (int j = 0; j < ny; j += N) {
#pragma unroll
            for (int k = 0; k < N; k++) {
                if (j + k >= ny) break;
                window[(k + N - 1) % N] = samples[(j + k + N - 1) * TILE_PITCH];
#pragma unroll
                for (int r = 0; r < N; r++) sums.at[r] = fmaf(weights[j + k], window[(k + r) % N], sums.at[r]);
            }
        }
    }
}

// The convolution, or the `ENERGY` under the kernel. A block takes one tile, and the kernel in chunks.
template <bool ENERGY>
__forceinline__ Column sum_window(const View& in, const View& kernel, const Convolution& job) {
    constexpr int WARPS = THREADS / WARP, LOADS = 5;
    float *taps = dynamic_shared(), *tile = taps + CHUNK * CHUNK;
    const bool replicate = job.border == REPLICATE;
    Column sums{};
#pragma unroll 1
    for (int chunk = 0; chunk < job.chunks[0] * job.chunks[1]; chunk++) {
        const int chunk_y = quotient(chunk & 0xffff, job.chunks[0]) * CHUNK,
                  chunk_x = chunk * CHUNK - chunk_y * job.chunks[0];
        const int nx = min(CHUNK, kernel.width - chunk_x), ny = min(CHUNK, kernel.height - chunk_y);
        const int left = blockIdx.x * COLUMNS + chunk_x - job.before[0],
                  up = blockIdx.y * TILE_HEIGHT + chunk_y - job.before[1];
        const int skip = left & 3, x = left - skip + 4 * lane_id(), rows = TILE_HEIGHT + ny - 1;
        // Flipped, and column by column.
        const auto tap = [&](int k) {
            const int i = quotient(k & 0xffff, ny);
            return ENERGY ? 1 : row(kernel, kernel.height - 1 - chunk_y - (k - i * ny))[kernel.width - 1 - chunk_x - i];
        };
        const float first_tap = tap(min(threadIdx.x, nx * ny - 1));
        if (chunk > 0 || ENERGY) __syncthreads();
#pragma unroll 1
        for (int first = threadIdx.x / WARP; first < rows && 4 * lane_id() < skip + COLUMNS + nx - 1;
             first += LOADS * WARPS) {
            float4 quads[LOADS];
#pragma unroll
            for (int k = 0; k < LOADS; k++) {
                const int r = first + k * WARPS;
                quads[k] = load_nearest(r < rows & (replicate | unsigned(up + r) < in.height), in, x, up + r);
            }
            if (x < 0 || x + 4 > in.width) {
#pragma unroll
                for (float4& v : quads) v = extend(v, x, in.width, replicate);
            }
#pragma unroll
            for (int k = 0; k < LOADS; k++) {
                const int r = first + k * WARPS;
                if (r < rows) quad(tile + r * TILE_PITCH + 4 * lane_id()) = ENERGY ? quads[k] * quads[k] : quads[k];
            }
        }
        taps[threadIdx.x] = first_tap;
#pragma unroll 1
        for (int k = threadIdx.x + THREADS; k < nx * ny; k += THREADS) taps[k] = tap(k);
        __syncthreads();
        const float* corner = tile + threadIdx.x / COLUMNS * TILE_ROWS * TILE_PITCH + skip + threadIdx.x % COLUMNS;
        // A height that is known when compiling saves the branches.
        switch (ny) {
            case 1:
                sweep<1>(taps, nx, ny, corner, sums);
                break;
            case 3:
                sweep<3>(taps, nx, ny, corner, sums);
                break;
            case 5:
                sweep<5>(taps, nx, ny, corner, sums);
                break;
            default:
                sweep<0>(taps, nx, ny, corner, sums);
        }
    }
    return sums;
}

// Writes `value(r)` down this thread's column.
template <class Value>
__forceinline__ void write_column(const View& out, Value value) {
    const int x = thread_column(), top = thread_band() * TILE_ROWS, rows = x < out.width ? out.height - top : 0;
    float* at = row(out, top) + x;
#pragma unroll
    for (int r = 0; r < TILE_ROWS; r++, at += out.pitch / 4) {
        if (r < rows) *at = value(r);
    }
}

extern "C" __global__ void __launch_bounds__(THREADS, 4) convolve(View in, View kernel, View out, Convolution job) {
    const Column sums = sum_window<false>(in, kernel, job);
    write_column(out, [&](int r) { return sums.at[r]; });
}

KERNEL convolve_normalized(View in, View kernel, View out, Convolution job) {
    const Column sums = sum_window<false>(in, kernel, job), energy = sum_window<true>(in, kernel, job);
    write_column(out, [&](int r) { return energy.at[r] == 0 ? 0 : fabsf(sums.at[r]) * rsqrtf(energy.at[r]); });
}

// Turns the zero rule into the clean or the mean rule. A thread takes one pixel whose window is not
// whole: first those above and below the whole windows, and then those beside them.
KERNEL mend_border(View in, View kernel, View out, Convolution job) {
    const int whole_x = max(in.width - kernel.width + 1, 0), whole_y = max(in.height - kernel.height + 1, 0);
    const int index = blockIdx.x * THREADS + threadIdx.x, beside = index - (in.height - whole_y) * in.width;
    if (index >= in.width * in.height - whole_x * whole_y) return;
    const auto around = [&](int axis, int i, int whole) { return i < job.before[axis] ? i : i + whole; };
    const int x = beside < 0 ? index % in.width : around(0, beside % (in.width - whole_x), whole_x);
    const int y = beside < 0 ? around(1, index / in.width, whole_y) : job.before[1] + beside / (in.width - whole_x);
    float total = 0, used = 0, sum = 0, count = 0;
#pragma unroll 8
    for (int k = 0, i = 0, j = 0; k < kernel.width * kernel.height; k++) {
        const int u = x - job.before[0] + i, v = y - job.before[1] + j;
        const float weight = __ldg(row(kernel, kernel.height - 1 - j) + kernel.width - 1 - i);
        const float value = job.border == CLEAN ? 0 : __ldg(row(in, limit(v, in.height)) + limit(u, in.width));
        total += weight;
        if (unsigned(u) < in.width && unsigned(v) < in.height) used += weight, sum += value, count++;
        if (++i == kernel.width) i = 0, j++;
    }
    float& result = row(out, y)[x];
    result = job.border == CLEAN ? result * clean_gain(total, used) : result + (total - used) * sum / count;
}
}  // namespace ops
