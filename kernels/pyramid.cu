// The next two levels of some Gaussian pyramids, for one band.
#include "walk.cuh"

using First = Halving<5, 1>;
using Second = Halving<5, 2>;

// Adds chunk `number` of the band to one of the two levels, and writes the band's rows that it ends.
template <class Level>
__forceinline__ void advance(float* slot, const Walk& job, const Lane& lane, int number, const float4 (&rows)[4],
                             Level& level) {
    constexpr int INDEX = Level::STEP / 4, WEIGHTS = INDEX * First::SPAN;
    const Extent extent = job.outs[INDEX];
    const int x = lane.chunk * Level::OUTPUTS;
    level.add(entry<Chunk>(dynamic_shared(), 0)[PYRAMID_LEAD + number].weights + WEIGHTS, rows);
#pragma unroll
    for (int o = 0; o < Level::OUTPUTS; o++) {
        const int row = number * Level::OUTPUTS - Level::BEFORE + o, y = job.top * Level::OUTPUTS + row;
        if (row < 0 || row >= PYRAMID_BAND * Level::OUTPUTS) continue;
        const bool wanted = lane.owns_outputs && x < extent.width && y < extent.height;
        level.finish(o, lane.across.weights + WEIGHTS, wanted, slot + (lane.plane.outs[INDEX] + x + y * extent.pitch));
    }
}

extern "C" __global__ void __launch_bounds__(WARP, 12) pyramid(Frames frames, int jobs) {
    constexpr int CHUNKS = PYRAMID_LEAD + PYRAMID_BAND + 1;
    const Walk job = entry<Walk>(frames.table, jobs)[blockIdx.x];
    const Lane lane(frames.table, job);
    await_inputs();
    // The band is short, and all of it is loaded at once.
    Rows next(frames, job, lane);
    float4 band[CHUNKS][4];
    const auto load_band = [&](int kind) {
        next.kind = kind;
#pragma unroll
        for (auto& chunk : band) {
            next.load_next();
            memcpy(chunk, next.take(), sizeof(chunk));
        }
    };
    job.kind == PLAIN ? load_band(PLAIN) : job.kind == RECTIFIED ? load_band(RECTIFIED) : load_band(DIFFERENCE);
    First first;
    Second second;
#pragma unroll
    for (int c = 0; c < CHUNKS; c++) {
        advance(slot_now(frames), job, lane, c - PYRAMID_LEAD, band[c], first);
        advance(slot_now(frames), job, lane, c - PYRAMID_LEAD, band[c], second);
    }
}
