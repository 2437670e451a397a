// The normalization operator N, on a map that one block holds.
#pragma once
#include "filter.cuh"

struct Statistics {
    float min, max, squares;
};

// Three buffers of a map's size: in shared memory where they fit, and in the frame's slot otherwise.
struct Workspace {
    float *map, *between, *inhibition;
    int pitch;
};

template <class Use> __forceinline__ void with_workspace(const Frames& frames, const Maps& maps, Use use) {
    // The filters' weights are on their way while the map is read.
    for (int at = maps.weights[0] + 32 * threadIdx.x; at < maps.weights[1]; at += 32 * blockDim.x) {
        asm volatile("prefetch.global.L1 [%0];" ::"l"(__cvta_generic_to_global(frames.table + at)));
    }
    const auto at = [&](float* first) { return Workspace{first, first + maps.buffer, first + 2 * maps.buffer, maps.buffer_pitch}; };
    if (maps.spill < 0) {
        use(at(dynamic_shared()));
    } else {
        use(at(slot_now(frames) + maps.spill + blockIdx.x * 3 * maps.buffer));
    }
}

// Calls `visit(x, y)` for every fourth cell of each row.
template <class Visit> __forceinline__ void for_quads(int width, int height, Visit visit) {
    const int quads = (width + 3) / 4;
#pragma unroll 2
    for (int i = threadIdx.x; i < quads * height; i += blockDim.x) {
        const int y = quotient(i, quads);
        visit(4 * (i - y * quads), y);
    }
}

// Sums `count` maps that follow each other from `in` on, into the workspace.
__forceinline__ Statistics gather(const Maps& maps, const float* in, int count, const Workspace& work) {
    const Statistics neutral{HIGHEST, 0, 0};
    Statistics own = neutral;
    for_quads(maps.width, maps.height, [&](int x, int y) {
        float4 sum{};
        for (int first = 0; first < count; first += 6) {
            float4 parts[6];
#pragma unroll
            for (int i = 0; i < 6; i++) {
                parts[i] = first + i < count ? quad(in + ((first + i) * maps.height + y) * maps.pitch + x) : float4{};
            }
#pragma unroll
            for (const float4& part : parts) sum = sum + part;
        }
        quad(work.map + y * work.pitch + x) = sum;
#pragma unroll
        for (int i = 0; i < 4; i++) {
            const float v = element(sum, i);
            if (x + i < maps.width) own = {fminf(own.min, v), fmaxf(own.max, v), fmaf(v, v, own.squares)};
        }
    });
    return block_reduce(own, neutral, [](Statistics a, Statistics b) {
        return Statistics{fminf(a.min, b.min), fmaxf(a.max, b.max), a.squares + b.squares};
    });
}

// The 1998 factor on `scale` times the map: (10 - m)^2 for several local maxima of mean m, 100 for one.
__forceinline__ float uniqueness(const Maps& maps, const Workspace& work, float scale) {
    float2 own{};
    for (int i = threadIdx.x; i < maps.width * maps.height; i += blockDim.x) {
        const int y = quotient(i, maps.width), x = i - y * maps.width;
        if (x == 0 || y == 0 || x == maps.width - 1 || y == maps.height - 1) continue;
        const float* cell = work.map + y * work.pitch + x;
        const float around = fmaxf(fmaxf(cell[-1], cell[1]), fmaxf(cell[-work.pitch], cell[work.pitch]));
        if (scale * *cell >= maps.least_maximum && *cell >= around) own = {own.x + 1, own.y + scale * *cell};
    }
    const auto [count, total] = block_reduce(own, float2{}, [](float2 a, float2 b) { return float2{a.x + b.x, a.y + b.y}; });
    const float gap = count == 0 ? 1 : maps.full_scale - (count == 1 ? 0 : total / count);
    return gap * gap;
}

// Hands N(map) to `store(x, y, four)`. A floor above 0 asks for the stretch.
template <class Store>
__forceinline__ void normalize_map(const float* table, const Maps& maps, const Workspace& work, Statistics s, float floor,
                                   Store store) {
    // N commutes with a positive factor, so the stretch's factor is applied last.
    float scale = 1;
    if (floor > 0 && maps.by_range) {
        scale = s.max - s.min < floor ? 0 : maps.full_scale / (s.max - s.min);
        for_quads(maps.width, maps.height, [&](int x, int y) {
            float4& four = quad(work.map + y * work.pitch + x);
            four = rectify(four - splat(s.min));
        });
        s.max -= s.min;
        __syncthreads();
    } else if (floor > 0) {
        scale = 1 / fmaxf(sqrtf(s.squares / (maps.width * maps.height)), floor);
    }
    if (maps.passes == 0) {
        scale *= uniqueness(maps, work, scale);
        return for_quads(maps.width, maps.height, [&](int x, int y) { store(x, y, scale * quad(work.map + y * work.pitch + x)); });
    }

    // Inhibition goes back and forth between two buffers; the last two passes are excitation.
    const float4 global = splat(maps.global * s.max);
    for (int i = 0; i < maps.passes; i++) {
        const Pass& pass = maps.pass[i];
        const bool last = i == maps.passes - 1;
        const float* in = i % 2 ? work.between : i == 0 || i == maps.passes - 2 ? work.map : work.inhibition;
        float* out = i % 2 ? work.inhibition : work.between;
        if (pass.along_x) {
            filter_x(table, pass.taps, 0, (pass.taps.outputs + 3) / 4, in, work.pitch, pass.lines, [&](int x, int y, float4 four) {
                const int at = y * work.pitch + x;
                if (last) {
                    store(x, y, scale * rectify(quad(work.map + at) + four - quad(work.inhibition + at) - global));
                } else {
                    quad(out + at) = four;
                }
            });
        } else {
            filter_y(table, pass.taps, in, work.pitch, pass.lines, [&](int x, int y, float4 four) { quad(out + y * work.pitch + x) = four; });
        }
        if (!last) __syncthreads();
    }
}
