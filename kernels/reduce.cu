// From each stored frame to its working picture: luminance and the opponent planes.
#include "color.cuh"
#include "resample.cuh"

extern "C" __global__ void reduce(Frames frames, Reduce job) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= job.resampling.component[0].x.outputs || y >= job.resampling.component[0].y.outputs) return;
    const auto [r, g, b] = resample(job.resampling, job.stored[blockIdx.z], x, y);
    float* out = frames.first + blockIdx.z * frames.stride + (job.resampling.transpose ? x * job.pitch + y : y * job.pitch + x);
    out[job.planes[0]] = (r + g + b) * (1.0f / 3);
    if (job.opponents == 0) return;
    const float2 opponent = job.chromatic ? chromaticity(r, g, b, job.darkness) : float2{r - g, b - (r + g) * 0.5f};
    if (job.opponents == 1) {
        out[job.planes[1]] = (opponent.x + opponent.y) * 0.5f;
    } else {
        out[job.planes[1]] = opponent.x;
        out[job.planes[2]] = opponent.y;
    }
}
