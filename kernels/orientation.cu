// Oriented energy of one tile of a luminance level. src/model/orientation.rs gives the math.
#include "common.cuh"

constexpr int RADIUS = 4, BLUR_RADIUS = 2;
constexpr int INNER = ORIENTATION_TILE + 2 * RADIUS, OUTER = INNER + 2 * BLUR_RADIUS;
// Rows for each thread.
constexpr int ROWS = ORIENTATION_TILE * ORIENTATION_TILE / ORIENTATION_THREADS;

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

extern "C" __global__ void __launch_bounds__(ORIENTATION_THREADS) orientation(Frames frames, int jobs, Carriers carriers) {
    __shared__ float level[OUTER][OUTER], laplacian[INNER][INNER];
    const Orientation job = fetch_job<Orientation>(frames, jobs);
    float* slot = slot_now(frames);
    const auto inside = [&](int x, int y) { return unsigned(x) < job.width && unsigned(y) < job.height; };
#pragma unroll
    for (int first = 0; first < OUTER * OUTER; first += ORIENTATION_THREADS) {
        const int i = first + threadIdx.x, margin = RADIUS + BLUR_RADIUS;
        const int x = job.left - margin + i % OUTER, y = job.top - margin + i / OUTER;
        if (i < OUTER * OUTER) (&level[0][0])[i] = inside(x, y) ? __ldg(slot + job.input + y * job.pitch + x) : 0;
    }
    __syncthreads();

    // Each thread takes a strip of one column, so that neighboring rows share their blur along x.
    constexpr int STRIPS = ORIENTATION_THREADS / INNER, STRIP = (INNER + STRIPS - 1) / STRIPS;
    if (threadIdx.x < STRIPS * INNER) {
        const int column = threadIdx.x % INNER, first = threadIdx.x / INNER * STRIP, x = job.left - RADIUS + column;
        const float gain = __ldg(frames.table + job.blur_gains[0] + min(max(x, 0), job.width - 1));
        float across[STRIP + 2 * BLUR_RADIUS];
#pragma unroll
        for (int r = 0; r < STRIP + 2 * BLUR_RADIUS; r++) {
            across[r] = gain * blur(&level[min(first + r, OUTER - 1)][column + BLUR_RADIUS], carriers.blur);
        }
#pragma unroll
        for (int r = 0; r < STRIP; r++) {
            const int row = first + r, y = job.top - RADIUS + row;
            const float gain = __ldg(frames.table + job.blur_gains[1] + min(max(y, 0), job.height - 1));
            if (row >= INNER) break;
            const float value = level[row + BLUR_RADIUS][column + BLUR_RADIUS] - gain * blur(across + r + BLUR_RADIUS, carriers.blur);
            laplacian[row][column] = inside(x, y) ? value : 0;
        }
    }
    __syncthreads();

    const int column = threadIdx.x % ORIENTATION_TILE, first = threadIdx.x / ORIENTATION_TILE * ROWS, x = job.left + column;
    if (!inside(x, job.top + first)) return;
    const float column_gain = __ldg(frames.table + job.energy_gains[0] + x);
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
        const float gain = column_gain * __ldg(frames.table + job.energy_gains[1] + y);
#pragma unroll
        for (int i = 0; i < 4; i++) {
            const auto [re, im] = responses[i];
            slot[job.out + i * job.next_plane + y * job.pitch + x] = gain * fast_sqrt(re * re + im * im);
        }
    }
}
