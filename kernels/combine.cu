// Four rows of the grid: each channel pooled, smoothed and weighted, and the sum of the channels.
#include "filter.cuh"

// The most conspicuity maps in a channel.
constexpr int MEMBERS = 4;

// Sums each channel's maps, in the rows that smoothing reads.
__forceinline__ void pool(const Combine& job, const float* slot, int top, float* pooled) {
    struct Members {
        float4 at[MEMBERS];
    };
    const int quads = job.y.span * job.map_pitch / 4;
    const auto load = [&](int i) {
        const int channel = quotient(i, quads),
                  at = job.channels[channel].input + top * job.map_pitch + 4 * (i - channel * quads);
        Members members;
#pragma unroll
        for (int m = 0; m < MEMBERS; m++)
            members.at[m] = m < job.channels[channel].count ? quad(slot + (at + m * job.next_map)) : float4{};
        return members;
    };
    for_each_loaded<3>(CHANNELS * quads, load, [&](int i, const Members& m) {
        quad(pooled + 4 * i) = m.at[0] + m.at[1] + (m.at[2] + m.at[3]);
    });
}

extern "C" __global__ void __launch_bounds__(COMBINE_THREADS) combine(Frames frames, Combine job) {
    float* slot = slot_now(frames);
    with_workspace(frames, job.workspace, [&](const float* bank, float* pooled) {
        const int top = entry<int2>(bank, job.y.windows)[blockIdx.x].x,
                  rows = min(4, job.y.outputs - 4 * int(blockIdx.x));
        const int first = 4 * blockIdx.x * job.pitch, size = job.y.outputs * job.pitch;
        float *tall = pooled + CHANNELS * job.y.span * job.map_pitch, *weighted = tall + CHANNELS * 4 * job.map_pitch;
        // Across a cut, flicker and motion are 0.
        const int counted = slot[job.cut] != 0 ? STILL_CHANNELS : CHANNELS;
        pool(job, slot, top, pooled);
        __syncthreads();
        for (int item = threadIdx.x; item < CHANNELS * job.map_pitch / 4; item += blockDim.x) {
            const int channel = quotient(item, job.map_pitch / 4), x = 4 * item - channel * job.map_pitch;
            float4 sums[4] = {};
            sum_along_y(bank, job.y, blockIdx.x, pooled + (channel * job.y.span - top) * job.map_pitch + x,
                        job.map_pitch, sums);
#pragma unroll
            for (int r = 0; r < 4; r++) quad(tall + (4 * channel + r) * job.map_pitch + x) = sums[r];
        }
        __syncthreads();
        const int quads = (job.x.outputs + 3) / 4;
        for (int item = threadIdx.x; item < CHANNELS * quads; item += blockDim.x) {
            const int channel = quotient(item, quads), group = item - channel * quads;
            const float gain = channel < counted ? job.channels[channel].gain : 0;
            float4 sums[4] = {};
            sum_along_x(bank, job.x, group, tall + 4 * channel * job.map_pitch, job.map_pitch, sums);
#pragma unroll
            for (int r = 0; r < 4 && r < rows; r++) {
                const int at = r * job.pitch + 4 * group;
                const float4 v = gain * sums[r] * (job.prior ? quad(job.prior + first + at) : splat(1));
                quad(slot + (job.maps + (1 + channel) * size + first + at)) =
                    quad(weighted + 4 * channel * job.pitch + at) = v;
            }
        }
        __syncthreads();
        for (int at = threadIdx.x; at < rows * job.pitch; at += blockDim.x) {
            const int row = quotient(at, job.pitch), x = at - row * job.pitch;
            if (x >= job.x.outputs) continue;
            float sum = 0;
            Best leading{};
#pragma unroll
            for (int c = 0; c < CHANNELS; c++) {
                const float v = weighted[4 * c * job.pitch + at];
                sum += v, leading = leading.better({v, c});
            }
            slot[job.maps + first + at] = sum;
            reinterpret_cast<unsigned char*>(slot + job.leading)[(4 * blockIdx.x + row) * job.leading_pitch + x] =
                leading.index;
        }
    });
}
