// N on each feature map, and in a second launch on each feature's sum, which gives its conspicuity map.
#include "normalize.cuh"

extern "C" __global__ void __launch_bounds__(MAP_THREADS, 2) normalize(Frames frames, Maps maps, Normalize job) {
    float* slot = slot_now(frames);
    const int size = maps.height * maps.pitch;
    const float floor = __ldg(frames.table + job.floors + blockIdx.x);
    with_workspace(frames, maps, [&](const Workspace& work) {
        const Statistics statistics = gather(maps, slot + job.input + blockIdx.x * job.count * size, job.count, work);
        if (threadIdx.x == 0) slot[job.peaks + blockIdx.x] = statistics.max;
        float* out = slot + job.out + blockIdx.x * size;
        normalize_map(frames.table, maps, work, statistics, floor, [&](int x, int y, float4 four) { quad(out + y * maps.pitch + x) = four; });
    });
}
