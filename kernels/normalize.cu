// The normalization operator N on a sum of maps, one for each block.
#include "filter.cuh"

// Sums `count` maps that follow each other, or masks one, into `map`, and
// returns this thread's share of the maximum and of the sum of squares.
// Padding is 0 and maps are not negative.
template <int DEPTH, int MAPS> __forceinline__ float2 gather(const Maps& maps, const float* in, int count, const float* mask, float* map) {
    const int size = maps.height * maps.pitch;
    struct Parts {
        float4 at[MAPS];
    };
    float2 own{};
    for (int first = 0; first < count; first += MAPS) {
        const auto load = [&](int i) {
            Parts parts;
#pragma unroll
            for (int m = 0; m < MAPS; m++) parts.at[m] = first + m < count ? quad(in + (first + m) * size + 4 * i) : float4{};
            return parts;
        };
        own = {};
        for_each_loaded<DEPTH>(size / 4, load, [&](int i, const Parts& parts) {
            float4 v = MAPS > 1 && first > 0 ? quad(map + 4 * i) + parts.at[0] : parts.at[0];
#pragma unroll
            for (int m = 1; m < MAPS; m++) v = v + parts.at[m];
            if (MAPS == 1 && mask) v = v * quad(mask + 4 * i);
            quad(map + 4 * i) = v;
            own = {fmaxf(own.x, highest(v)), own.y + v.x * v.x + v.y * v.y + v.z * v.z + v.w * v.w};
        });
    }
    return own;
}

// Calls `visit(x, y, cell)` for each cell of the map.
template <class Visit> __forceinline__ void for_cells(const Maps& maps, float* map, Visit visit) {
    for (int y = threadIdx.x / WARP; y < maps.height; y += blockDim.x / WARP) {
        for (int x = lane_id(); x < maps.width; x += WARP) visit(x, y, map + y * maps.pitch + x);
    }
}

// Subtracts the map's minimum, and returns it.
__forceinline__ float lower_to_zero(const Maps& maps, float* map) {
    float low = HIGHEST;
    for_cells(maps, map, [&](int, int, float* cell) { low = fminf(low, *cell); });
    low = block_reduce(low, HIGHEST, [](float a, float b) { return fminf(a, b); });
    for_cells(maps, map, [&](int, int, float* cell) { *cell -= low; });
    __syncthreads();
    return low;
}

// The 1998 factor on `scale` times the map: (10 - m)^2 for several local maxima of mean m, 100 for one.
__forceinline__ float uniqueness(const Maps& maps, float* map, float scale) {
    float2 own{};
    for_cells(maps, map, [&](int x, int y, const float* cell) {
        if (x == 0 || y == 0 || x == maps.width - 1 || y == maps.height - 1) return;
        const float around = fmaxf(fmaxf(cell[-1], cell[1]), fmaxf(cell[-maps.pitch], cell[maps.pitch]));
        if (scale * *cell >= maps.least_maximum && *cell >= around) own = {own.x + 1, own.y + scale * *cell};
    });
    const auto [count, total] = block_reduce(own, float2{}, [](float2 a, float2 b) { return float2{a.x + b.x, a.y + b.y}; });
    const float gap = count == 0 ? 1 : maps.full_scale - (count == 1 ? 0 : total / count);
    return gap * gap;
}

// out = scale [map + excitation - inhibition - global]+. The last pass of each filter adds to the same sums.
__forceinline__ void compete(const float* bank, const Maps& maps, float* map, float global, float scale, float* out) {
    const int pitch = maps.pitch, quads = (maps.width + 3) / 4;
#pragma unroll 1
    for (int i = 0; i < maps.passes; i++) {
        float* to = map + maps.buffers[i];
        // The first two passes both start from the map.
        run_pass(bank, maps.pass[i], i < 2 ? map : map + maps.buffers[i - 1], pitch, to,
                 [&](int x, int y, float4 four) { quad(to + y * pitch + x) = four; });
        if (i > 0) __syncthreads();
    }
    for (int item = threadIdx.x; item < (maps.height + 3) / 4 * quads; item += blockDim.x) {
        const int band = quotient(item, quads), group = item - band * quads, at = 4 * (band * pitch + group);
        float4 sums[4];
#pragma unroll
        for (int r = 0; r < 4; r++) sums[r] = quad(map + at + r * pitch) - splat(global);
        sum_along_x(bank, maps.excitation, group, map + maps.buffers[0] + 4 * band * pitch, pitch, sums);
        sum_along_y(bank, maps.inhibition, band, map + maps.buffers[maps.passes - 1] + 4 * group, pitch, sums);
#pragma unroll
        for (int r = 0; r < 4; r++) {
            if (4 * band + r < maps.height) quad(out + at + r * pitch) = scale * rectify(sums[r]);
        }
    }
}

// A warp finds the correlation of `now` with `before` moved by (dx, dy), where they overlap.
__forceinline__ float correlation(const CutTest& test, const float* now, const float* before, int dx, int dy) {
    const int width = test.width - abs(dx), cells = width * (test.height - abs(dy));
    const auto total = [&](auto term) {
        float4 own{};
        for (int i = lane_id(); i < cells; i += WARP) {
            const int at = (i / width + max(dy, 0)) * test.pitch + i % width + max(dx, 0);
            own = own + term(now[at], before[at - dy * test.pitch - dx]);
        }
        return warp_reduce(own, [](float4 a, float4 b) { return a + b; });
    };
    const float4 means = (1.0f / cells) * total([](float a, float b) { return float4{a, b}; });
    const float4 sums = total([&](float a, float b) {
        a -= means.x, b -= means.y;
        return float4{a * a, b * b, a * b};
    });
    // One gray level squared of variance keeps rounding noise in a flat picture from correlating.
    return sums.z / sqrtf((sums.x + cells) * (sums.y + cells));
}

// Whether a scene cut lies between this frame and the one before.
__forceinline__ bool is_cut(const Frames& frames, const CutTest& test) {
    const float *now = slot_now(frames) + test.at, *before = slot_before(frames) + test.at;
    int changed = 0;
    for (int i = threadIdx.x; i < test.width * test.height; i += blockDim.x) {
        const int at = i / test.width * test.pitch + i % test.width;
        changed += fabsf(now[at] - before[at]) > test.change;
    }
    if (block_reduce(changed, 0, [](int a, int b) { return a + b; }) <= test.share * (test.width * test.height)) return false;
    // Most of the frames must still overlap.
    const int x = min(test.reach, test.width / 4), y = min(test.reach, test.height / 4);
    bool alike = false;
    for (int shift = threadIdx.x / WARP; shift < (2 * x + 1) * (2 * y + 1); shift += blockDim.x / WARP) {
        const int dx = shift % (2 * x + 1) - x, dy = shift / (2 * x + 1) - y;
        alike |= correlation(test, now, before, dx, dy) >= (dx == 0 && dy == 0 ? test.correlation : test.shifted_correlation);
    }
    return !__syncthreads_or(alike);
}

extern "C" __global__ void __launch_bounds__(MAP_THREADS, 2) normalize(Frames frames, Maps maps, Normalize job) {
    float* slot = slot_now(frames);
    // A spare block makes the cut test, which saves it a launch.
    if (blockIdx.x == job.maps) {
        await_inputs();
        const bool cut = is_cut(frames, job.cut_test);
        if (threadIdx.x == 0) slot[job.cut_test.out] = cut;
        return;
    }
    const int size = maps.height * maps.pitch;
    const float floor = __ldg(frames.table + job.floors + blockIdx.x);
    with_workspace(frames, maps.workspace, [&](const float* bank, float* map) {
        const float* in = slot + job.input + blockIdx.x * job.count * size;
        const float* mask = job.masks < 0 ? nullptr : frames.table + job.masks + blockIdx.x * size;
        const float2 own = job.count == 1 ? gather<5, 1>(maps, in, 1, mask, map) : gather<1, 6>(maps, in, job.count, mask, map);
        auto [peak, squares] = block_reduce(own, float2{}, [](float2 a, float2 b) { return float2{fmaxf(a.x, b.x), a.y + b.y}; });
        if (threadIdx.x == 0) slot[job.peaks + blockIdx.x] = peak;
        // N commutes with a positive factor, so the stretch's factor is applied last.
        float scale = 1;
        if (floor > 0 && maps.by_range) {
            peak -= lower_to_zero(maps, map);
            scale = peak < floor ? 0 : maps.full_scale * fast_reciprocal(peak);
        } else if (floor > 0) {
            scale = fast_reciprocal(fmaxf(fast_sqrt(squares * fast_reciprocal(maps.width * maps.height)), floor));
        }
        float* out = slot + job.out + blockIdx.x * size;
        if (maps.passes > 0) return compete(bank, maps, map, maps.global * peak, scale, out);
        scale *= uniqueness(maps, map, scale);
        for (int at = 4 * threadIdx.x; at < size; at += 4 * blockDim.x) quad(out + at) = scale * quad(map + at);
    });
}
