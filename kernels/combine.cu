// One channel: its conspicuity maps pooled, smoothed onto the grid, and weighted.
#include "normalize.cuh"

// Whether a scene cut lies between this frame and the one before.
__forceinline__ bool is_cut(const Frames& frames, const CutTest& test) {
    const float *now = slot_now(frames) + test.at, *before = slot_before(frames) + test.at;
    const int cells = test.width * test.height;
    const auto total = [&](auto term) {
        float4 own{};
        for (int i = threadIdx.x; i < cells; i += blockDim.x) {
            const int y = quotient(i, test.width), at = y * test.pitch + i - y * test.width;
            own = own + term(now[at], before[at]);
        }
        return block_reduce(own, float4{}, [](float4 a, float4 b) { return a + b; });
    };
    const float4 means = (1.0f / cells) * total([](float a, float b) { return float4{a, b}; });
    const auto [changed, aa, bb, ab] = total([&](float a, float b) {
        const float da = a - means.x, db = b - means.y;
        return float4{float(fabsf(a - b) > test.change), da * da, db * db, da * db};
    });
    // One gray level squared of variance keeps rounding noise in a flat picture from correlating.
    return changed > test.share * cells && ab < test.correlation * sqrtf((aa + cells) * (bb + cells));
}

// One block for each channel, and one more for the cut test.
extern "C" __global__ void __launch_bounds__(MAP_THREADS, 2) combine(Frames frames, Maps maps, Combine job) {
    float* slot = slot_now(frames);
    if (blockIdx.x == CHANNELS) {
        const bool cut = is_cut(frames, job.cut_test);
        if (threadIdx.x == 0) slot[job.cut] = cut;
        return;
    }
    const Pooling& pooling = job.channels[blockIdx.x];
    // The map of a channel that is off stays 0.
    if (pooling.count == 0) return;
    const auto finish = [&](int x, int y, float4 four) {
        const int at = y * job.pitch + x;
        quad(slot + pooling.out + at) = job.prior ? pooling.gain * four * quad(job.prior + at) : pooling.gain * four;
    };
    with_workspace(frames, maps, [&](const Workspace& work) {
        const auto into = [&](float* out) { return [=](int x, int y, float4 four) { quad(out + y * work.pitch + x) = four; }; };
        const Statistics statistics = gather(maps, slot + pooling.input, pooling.count, work);
        if (pooling.floor > 0) {
            normalize_map(frames.table, maps, work, statistics, pooling.floor, into(work.map));
            __syncthreads();
        }
        if (!job.smooth) {
            return for_quads(maps.width, maps.height, [&](int x, int y) { finish(x, y, quad(work.map + y * work.pitch + x)); });
        }
        filter_y(frames.table, job.y, work.map, work.pitch, maps.width, into(work.between));
        __syncthreads();
        filter_x(frames.table, job.x, 0, (job.x.outputs + 3) / 4, work.between, work.pitch, job.y.outputs, finish);
    });
}
