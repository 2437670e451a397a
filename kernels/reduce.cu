// From each stored frame to its working picture: luminance and the opponent planes.
#include "color.cuh"
#include "resample.cuh"

extern "C" __global__ void __launch_bounds__(RESAMPLE_THREADS, 3) reduce(Frames frames, Reduce job) {
    float* slot = settled(frames.first + blockIdx.z * frames.stride);
    // Nothing here depends on the frame before, whose attention may still be running.
    start_next_kernel();
    resample(job.resampling, job.stored[blockIdx.z], [&](int x, int y, float3 rgb) {
        const auto [r, g, b] = rgb;
        float* out = settled(slot + (y * job.pitch + x));
        out[job.planes[0]] = (r + g + b) * (1.0f / 3);
        if (job.opponents == 0) return;
        const float2 opponent = job.chromatic ? chromaticity(r, g, b, job.darkness) : float2{r - g, b - (r + g) * 0.5f};
        if (job.opponents == 1) {
            out[job.planes[1]] = (opponent.x + opponent.y) * 0.5f;
        } else {
            out[job.planes[1]] = opponent.x;
            out[job.planes[2]] = opponent.y;
        }
    });
    await_last_kernel();
}
