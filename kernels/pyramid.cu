// Levels of the Gaussian pyramids. Several halvings are one filter, so a launch makes several levels.
#include "shrink.cuh"

extern "C" __global__ void __launch_bounds__(SHRINK_THREADS) pyramid(Frames frames, int jobs) {
    shrink<1, PYRAMID_REACH>(frames, fetch_job<Shrink>(frames, jobs), [](int) {
        return [](const Chunk&, float4 samples, float4* values) { values[0] = samples; };
    });
}
