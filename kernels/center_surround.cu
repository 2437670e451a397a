// A band of some features' contrast with both surrounds of a center, halved up to twice on its way
// to the feature maps. Later launches make any further halvings.
#include "walk.cuh"

// The four samples of a surround that lie around a chunk's rows and a lane's columns.
struct Corners {
    const float* column;
    int pitch;
    float upper[2], lower[2];

    __forceinline__ void load(int row) {
        const float* at = column + row * pitch;
        upper[0] = at[0], upper[1] = at[1], lower[0] = at[pitch], lower[1] = at[pitch + 1];
    }

    // center - surround, for one row.
    __forceinline__ float4 difference(float4 center, float4 toward_right, float toward_lower) const {
        const float left = fmaf(toward_lower, lower[0] - upper[0], upper[0]), fall = upper[0] - upper[1];
        return mul_add(fmaf(toward_lower, lower[0] - lower[1] - fall, fall), toward_right, center - splat(left));
    }
};

// Halves the PLANES planes whose rows `next(chunk, rows)` gives.
template <int HALVINGS, int PLANES, class Next>
__forceinline__ void shrink(float* slot, const Walk& job, const Lane& lane, Next next) {
    using Shrink = Halving<9, HALVINGS>;
    constexpr int OUTPUTS = Shrink::OUTPUTS;
    const Extent extent = job.outs[0];
    const int top = job.top * OUTPUTS, height = min(job.rows * OUTPUTS, extent.height - top);
    const bool wanted = lane.owns_outputs && lane.chunk * OUTPUTS < extent.width;
    Shrink planes[PLANES];
    const Chunk* chunk = entry<Chunk>(dynamic_shared(), 0);
#pragma unroll 1
    for (int row = -job.lead * OUTPUTS - Shrink::BEFORE; row < height; row += OUTPUTS, chunk++) {
        float4 rows[PLANES][4];
        next(chunk, rows);
#pragma unroll
        for (int p = 0; p < PLANES; p++) planes[p].add(chunk->weights, rows[p]);
        if (row < 0) continue;
#pragma unroll
        for (int n = 0; n < OUTPUTS * PLANES; n++) {
            const int o = n / PLANES, p = n % PLANES;
            float* out = slot + (lane.plane.outs[p] + lane.chunk * OUTPUTS + (top + row + o) * extent.pitch);
            planes[p].finish(o, lane.across.weights, wanted && (o == 0 || row + o < height), out);
        }
    }
}

template <int HALVINGS>
__forceinline__ void walk(const Frames& frames, const Walk& job, const Lane& lane) {
    float* slot = slot_now(frames);
    Rows center(frames, job, lane);
    await_inputs();
    center.load_next();
    if (job.contrast == NO_CONTRAST) {
        // These rows are used up faster than memory answers.
        for (int chunks = 0; chunks <= 6; chunks++) center.prefetch(chunks);
        return shrink<HALVINGS, 1>(slot, job, lane, [&](const Chunk*, float4(&rows)[1][4]) {
            memcpy(rows, center.now, sizeof(rows));
            center.load_next();
            center.prefetch(6);
        });
    }
    Corners ahead[2];
#pragma unroll
    for (int s = 0; s < 2; s++) {
        ahead[s] = {settled(slot + (lane.plane.surrounds[s] + lane.across.surrounds[s])), job.surround_pitches[s]};
        ahead[s].load(entry<Chunk>(dynamic_shared(), 0)->surrounds[s]);
    }
    shrink<HALVINGS, 2>(slot, job, lane, [&](const Chunk* chunk, float4(&rows)[2][4]) {
        const auto& centers = center.take();
#pragma unroll
        for (int n = 0; n < 8; n++) {
            const int s = n % 2, r = n / 2;
            rows[s][r] = ahead[s].difference(centers[r], quad(lane.across.toward_second[s]),
                                             element(quad(chunk->toward_second[s]), r));
        }
#pragma unroll
        for (int s = 0; s < 2; s++) ahead[s].load(chunk[1].surrounds[s]);
        center.load_next();
        center.prefetch(1);
        if (job.contrast == ONE_SIDED) {
#pragma unroll
            for (int n = 0; n < 8; n++) rows[n % 2][n / 2] = rectify(lane.plane.sign * rows[n % 2][n / 2]);
        }
#pragma unroll
        for (int n = 0; n < 8; n++) rows[n % 2][n / 2] = magnitude(rows[n % 2][n / 2]);
    });
}

extern "C" __global__ void __launch_bounds__(WARP) center_surround(Frames frames, int jobs) {
    const Walk job = entry<Walk>(frames.table, jobs)[blockIdx.x];
    const Lane lane(frames.table, job);
    if (job.halvings == 2) return walk<2>(frames, job, lane);
    if (job.halvings == 1) return walk<1>(frames, job, lane);
    walk<0>(frames, job, lane);
}
