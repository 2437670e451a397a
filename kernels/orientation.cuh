// Oriented energy of one tile of a luminance level. src/model/orientation.rs gives the math.
#pragma once
#include "common.cuh"

constexpr int RADIUS = 4, BLUR_RADIUS = 2;
constexpr int INNER = ORIENTATION_TILE + 2 * RADIUS, OUTER = INNER + 2 * BLUR_RADIUS;
// The level is read in aligned fours, which takes SPARE more columns on each side.
constexpr int SPARE = 2, WIDE = OUTER + 2 * SPARE;
// Rows for each thread.
constexpr int ROWS = ORIENTATION_TILE * ORIENTATION_TILE / DERIVE_THREADS;

// Nine samples folded around their center: sums for symmetric taps, differences for the others.
struct Folded {
    float even[RADIUS + 1], odd[RADIUS + 1];

    __forceinline__ Folded(const float* center) {
        even[0] = center[0];
#pragma unroll
        for (int k = 1; k <= RADIUS; k++) even[k] = center[k] + center[-k], odd[k] = center[k] - center[-k];
    }

    __forceinline__ float symmetric(const float* t) const {
        return even[0] * t[0] + even[1] * t[1] + even[2] * t[2] + even[3] * t[3] + even[4] * t[4];
    }

    __forceinline__ float2 axial(const Carriers& c) const {
        const float* t = c.axial;
        return {even[0] * t[0] + even[2] * t[2] + even[4] * t[4], odd[1] * t[1] + odd[3] * t[3]};
    }

    __forceinline__ float2 diagonal(const Carriers& c) const {
        const float* t = c.sine;
        return {symmetric(c.cosine), odd[1] * t[1] + odd[2] * t[2] + odd[3] * t[3] + odd[4] * t[4]};
    }
};

__forceinline__ float blur(const float* center, const float* t) {
    return center[0] * t[0] + (center[-1] + center[1]) * t[1] + (center[-2] + center[2]) * t[2];
}

__forceinline__ void orientation(const Frames& frames, const Derived& job, const Carriers& carriers) {
    __shared__ __align__(16) float level[OUTER][WIDE], laplacian[INNER][INNER];
    float* slot = slot_now(frames);
    const auto inside = [&](int x, int y) { return unsigned(x) < job.width && unsigned(y) < job.height; };
    // A level's padding is 0.
    const auto load = [&](int i) {
        const int margin = RADIUS + BLUR_RADIUS, x = job.left - margin - SPARE + i % (WIDE / 4) * 4,
                  y = job.top - margin + i / (WIDE / 4);
        return inside(x, y) ? quad(slot + (job.input + y * job.pitch + x)) : float4{};
    };
    // The gains of the Laplacian's columns and rows: for the blur, and for the energy.
    __shared__ float gains[2][2][INNER];
    float2 gain{};
    const int axis = threadIdx.x / INNER, place = (axis ? job.top : job.left) - RADIUS + threadIdx.x % INNER;
    if (axis < 2 && unsigned(place) < (axis ? job.height : job.width)) {
        gain = {__ldg(frames.table + (axis ? job.blur_gains[1] : job.blur_gains[0]) + place),
                __ldg(frames.table + (axis ? job.energy_gains[1] : job.energy_gains[0]) + place)};
    }
    await_inputs();
    for_each_loaded<5>(OUTER * WIDE / 4, load, [&](int i, float4 four) { quad(&level[0][0] + 4 * i) = four; });
    if (axis < 2) gains[0][axis][threadIdx.x % INNER] = gain.x, gains[1][axis][threadIdx.x % INNER] = gain.y;
    __syncthreads();

    // Each thread takes a strip of one column, so that neighboring rows share their blur along x.
    constexpr int STRIPS = DERIVE_THREADS / INNER, STRIP = (INNER + STRIPS - 1) / STRIPS;
    if (threadIdx.x < STRIPS * INNER) {
        // The last strip starts inside the one before.
        const int column = threadIdx.x % INNER, strip = threadIdx.x / INNER, first = min(strip * STRIP, INNER - STRIP);
        float across[STRIP + 2 * BLUR_RADIUS];
#pragma unroll
        for (int r = 0; r < STRIP + 2 * BLUR_RADIUS; r++)
            across[r] = blur(&level[first + r][column + BLUR_RADIUS + SPARE], carriers.blur);
#pragma unroll
        for (int r = 0; r < STRIP; r++) {
            // The gain is 0 outside the level, and so is the level.
            const float gain = gains[0][0][column] * gains[0][1][first + r];
            const float center = level[first + r + BLUR_RADIUS][column + BLUR_RADIUS + SPARE];
            const float value = center - gain * blur(across + r + BLUR_RADIUS, carriers.blur);
            if (first + r >= strip * STRIP) laplacian[first + r][column] = value;
        }
    }
    __syncthreads();

    const int column = threadIdx.x % ORIENTATION_TILE, first = threadIdx.x / ORIENTATION_TILE * ROWS,
              x = job.left + column;
    if (!inside(x, job.top + first)) return;
    const float column_gain = gains[1][0][column + RADIUS];
    float* out = settled(slot + (job.out + (job.top + first) * job.pitch + x));
    // The sums along x: plain, axial (2) and diagonal (2).
    float sums[5][ROWS + 2 * RADIUS];
#pragma unroll
    for (int r = 0; r < ROWS + 2 * RADIUS; r++) {
        const Folded folded(&laplacian[first + r][column + RADIUS]);
        const float2 axial = folded.axial(carriers), diagonal = folded.diagonal(carriers);
        sums[0][r] = folded.symmetric(carriers.plain);
        sums[1][r] = axial.x, sums[2][r] = axial.y, sums[3][r] = diagonal.x, sums[4][r] = diagonal.y;
        const int center = r - RADIUS, y = job.top + first + center - RADIUS;
        if (center < RADIUS || y >= job.height) continue;
        const auto [cc, cs] = Folded(&sums[3][center]).diagonal(carriers);
        const auto [sc, ss] = Folded(&sums[4][center]).diagonal(carriers);
        const float2 responses[4] = {
            Folded(&sums[0][center]).axial(carriers),
            {cc + ss, cs - sc},
            {Folded(&sums[1][center]).symmetric(carriers.plain), Folded(&sums[2][center]).symmetric(carriers.plain)},
            {cc - ss, cs + sc},
        };
        const float gain = column_gain * gains[1][1][first + center];
#pragma unroll
        for (int i = 0; i < 4; i++) {
            const auto [re, im] = responses[i];
            out[i * job.next_plane + (center - RADIUS) * job.pitch] = gain * fast_sqrt(re * re + im * im);
        }
    }
}
