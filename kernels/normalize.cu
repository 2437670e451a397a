// The normalization operator N on a sum of maps. A block reads the whole sum, and writes one band of rows.
#include "cut.cuh"
#include "filter.cuh"

// Sums `count` maps that follow each other, or masks one, into `map`, and
// returns this thread's share of the maximum and of the sum of squares.
// Padding is 0 and maps are not negative.
template <int DEPTH, int MAPS>
__forceinline__ float2 gather(const Maps& maps, const float* in, int count, const float* mask, float* map) {
    const int size = maps.height * maps.pitch;
    struct Parts {
        float4 at[MAPS];
    };
    float2 own{};
    for (int first = 0; first < count; first += MAPS) {
        const auto load = [&](int i) {
            Parts parts;
#pragma unroll
            for (int m = 0; m < MAPS; m++)
                parts.at[m] = first + m < count ? quad(in + ((first + m) * size + 4 * i)) : float4{};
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

// Subtracts the map's minimum, and returns it.
__forceinline__ float lower_to_zero(const Maps& maps, float* map) {
    // Calls `visit(cells, inside)` for each four cells. `inside(a, b)` is a within the map, and b in its padding.
    const auto for_quads = [&](auto visit) {
        for (int i = threadIdx.x; i < maps.height * maps.pitch / 4; i += blockDim.x) {
            const int left = maps.width - 4 * i + quotient(i, maps.pitch / 4) * maps.pitch;
            visit(quad(map + 4 * i), [&](float4 a, float b) {
                return float4{left > 0 ? a.x : b, left > 1 ? a.y : b, left > 2 ? a.z : b, left > 3 ? a.w : b};
            });
        }
    };
    float low = HIGHEST;
    for_quads([&](float4 cells, auto inside) { low = fminf(low, -highest(inside(-1.0f * cells, -HIGHEST))); });
    low = block_reduce(low, HIGHEST, [](float a, float b) { return fminf(a, b); });
    for_quads([&](float4& cells, auto inside) { cells = inside(cells - splat(low), 0); });
    __syncthreads();
    return low;
}

// The 1998 factor on `scale` times the map: (10 - m)^2 for several local maxima of mean m, 100 for one.
__forceinline__ float uniqueness(const Maps& maps, float* map, float scale) {
    float2 own{};
    for (int y = 1 + threadIdx.x / WARP; y < maps.height - 1; y += blockDim.x / WARP) {
        for (int x = 1 + lane_id(); x < maps.width - 1; x += WARP) {
            const float* cell = map + y * maps.pitch + x;
            const float around = fmaxf(fmaxf(cell[-1], cell[1]), fmaxf(cell[-maps.pitch], cell[maps.pitch]));
            if (scale * *cell >= maps.least_maximum && *cell >= around) own = {own.x + 1, own.y + scale * *cell};
        }
    }
    const auto [count, total] =
        block_reduce(own, float2{}, [](float2 a, float2 b) { return float2{a.x + b.x, a.y + b.y}; });
    const float gap = count == 0 ? 1 : maps.full_scale - (count == 1 ? 0 : total / count);
    return gap * gap;
}

// A warp sums the segments of a row of modes, projects it onto the modes along x, and mixes those.
template <int MODES>
__forceinline__ void spread_along_x(const float* bank, const Maps& maps, float* row) {
    const Modes modes = maps.modes;
    float values[MODES] = {};
#pragma unroll 1
    for (int x = 4 * lane_id(); x < maps.width; x += 4 * WARP) {
        float4 sum = quad(row + x);
#pragma unroll
        for (int s = 1; s < SEGMENTS; s++) sum = sum + quad(row + s * modes.next_segment + x);
#pragma unroll
        for (int n = 0; n < MODES; n++) {
            const float4 w = quad(bank + modes.to + x * (MODES + 1) + 4 * n);
            values[n] = fmaf(w.x, sum.x, fmaf(w.y, sum.y, fmaf(w.z, sum.z, fmaf(w.w, sum.w, values[n]))));
        }
    }
#pragma unroll
    for (float& value : values) value = warp_reduce(value, [](float a, float b) { return a + b; });
#pragma unroll 1
    for (int x = 4 * lane_id(); x < maps.width; x += 4 * WARP) {
        float4 sum{};
#pragma unroll
        for (int n = 0; n < MODES; n++)
            sum = mul_add(values[n], quad(bank + modes.from + x * (MODES + 1) + 4 * n), sum);
        quad(row + x) = sum;
    }
}

// out = scale [map + excitation - inhibition - global]+, for `count` groups of four rows from `first` on.
__forceinline__ void compete(const float* bank, const Maps& maps, float* map, int first, int count, float global,
                             float scale, float* out) {
    const int pitch = maps.pitch, quads = (maps.width + 3) / 4, warps = blockDim.x / WARP;
    float *near = map + maps.near, *far = map + maps.far;
    // Calls `visit(group, x)` for each four columns of some groups of rows.
    const auto for_tiles = [&](int first, int count, auto visit) {
#pragma unroll 1
        for (int item = threadIdx.x; item < count * quads; item += blockDim.x) {
            const int line = quotient(item, quads);
            visit(first + line, 4 * (item - line * quads));
        }
    };
    const auto filter_y = [&](Taps taps, int first, int count, float* to) {
        for_tiles(first, count, [&](int group, int x) {
            float4 sums[4] = {};
            sum_along_y(bank, taps, group, map + x, pitch, sums);
#pragma unroll
            for (int r = 0; r < 4; r++) quad(to + (4 * group + r) * pitch + x) = sums[r];
        });
    };
    const bool by_modes = maps.modes.rows > 0;
    filter_y(maps.inhibition[0], by_modes ? 0 : first, by_modes ? maps.inhibition[0].outputs / 4 : count, far);
    if (by_modes) __syncthreads();
    // The last warps have the least else to do.
    for (int row = warp_read(warps - 1 - int(threadIdx.x) / WARP, 0); row < maps.modes.rows; row += warps) {
        if (maps.modes.columns == FEW_MODES) {
            spread_along_x<FEW_MODES>(bank, maps, far + row * pitch);
        } else {
            spread_along_x<MOST_MODES>(bank, maps, far + row * pitch);
        }
    }
    filter_y(maps.excitation[0], first, count, near);
    __syncthreads();
    for_tiles(first, count, [&](int group, int x) {
        const int rows = 4 * group * pitch;
        float4 sums[4];
#pragma unroll
        for (int r = 0; r < 4; r++) sums[r] = quad(map + rows + r * pitch + x) - splat(global);
        sum_along_x(bank, maps.excitation[1], x / 4, near + rows, pitch, sums);
        if (by_modes) {
            sum_along_y(bank, maps.inhibition[1], group, far + x, pitch, sums);
        } else {
            sum_along_x(bank, maps.inhibition[1], x / 4, far + rows, pitch, sums);
        }
#pragma unroll
        for (int r = 0; r < 4; r++) {
            if (4 * group + r < maps.height) quad(out + (rows + r * pitch + x)) = scale * rectify(sums[r]);
        }
    });
}

extern "C" __global__ void __launch_bounds__(MAP_THREADS, 2) normalize(Frames frames, Maps maps, Normalize job) {
    float* slot = slot_now(frames);
    const int band = quotient(blockIdx.x, job.maps), index = blockIdx.x - band * job.maps;
    // A spare block makes the cut test, which saves it a launch.
    if (band == job.bands) {
        await_inputs();
        const bool cut = is_cut(frames, job.cut_test);
        if (threadIdx.x == 0) slot[job.cut_test.out] = cut;
        return;
    }
    const int size = maps.height * maps.pitch, groups = (maps.height + 3) / 4;
    const int first = quotient(band * groups, job.bands), count = quotient((band + 1) * groups, job.bands) - first;
    const float floor = __ldg(frames.table + job.floors + index);
    with_workspace(frames, maps.workspace, [&](const float* bank, float* map) {
        const float* in = settled(slot + (job.input + index * job.count * size));
        const float* mask = job.masks < 0 ? nullptr : frames.table + job.masks + index * size;
        const float2 own =
            job.count == 1 ? gather<5, 1>(maps, in, 1, mask, map) : gather<1, 6>(maps, in, job.count, mask, map);
        auto [peak, squares] =
            block_reduce(own, float2{}, [](float2 a, float2 b) { return float2{fmaxf(a.x, b.x), a.y + b.y}; });
        if (threadIdx.x + band == 0) slot[job.peaks + index] = peak;
        // N commutes with a positive factor, so the stretch's factor is applied last.
        float scale = 1;
        if (floor > 0 && maps.by_range) {
            peak -= lower_to_zero(maps, map);
            scale = peak < floor ? 0 : maps.full_scale * fast_reciprocal(peak);
        } else if (floor > 0) {
            scale = fast_reciprocal(fmaxf(fast_sqrt(squares * fast_reciprocal(maps.width * maps.height)), floor));
        }
        float* out = settled(slot + (job.out + index * size));
        if (maps.competes) return compete(bank, maps, map, first, count, maps.global * peak, scale, out);
        scale *= uniqueness(maps, map, scale);
        const int end = min(4 * (first + count) * maps.pitch, size);
        for (int at = 4 * (first * maps.pitch + threadIdx.x); at < end; at += 4 * blockDim.x)
            quad(out + at) = scale * quad(map + at);
    });
}
