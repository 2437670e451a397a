// Four rows of the grid: each channel pooled, smoothed and weighted, and the sum of the channels.
#include "filter.cuh"

// The most conspicuity maps in a channel.
constexpr int MEMBERS = 4;

// Pools and smooths along y, into four rows for each channel. Neighboring lanes take one map each.
__forceinline__ void pool(const float* bank, const Combine& job, const float* slot, float* rows) {
    const int quads = (job.map_width + 3) / 4, items = CHANNELS * quads * MEMBERS;
    for (int first = threadIdx.x - lane_id(); first < items; first += blockDim.x) {
        const int item = first + lane_id(), member = item % MEMBERS;
        const int channel = min(quotient(item / MEMBERS, quads), CHANNELS - 1), x = 4 * (item / MEMBERS - channel * quads);
        float4 sums[4] = {};
        if (item < items && member < job.channels[channel].count) {
            const float* map = slot + job.channels[channel].input + member * job.next_map;
            sum_along_y<8>(bank, job.y, blockIdx.x, map + x, job.map_pitch, sums);
        }
#pragma unroll
        for (int r = 0; r < 4; r++) {
            const float4 pooled = warp_reduce(sums[r], [](float4 a, float4 b) { return a + b; }, MEMBERS);
            if (item < items && member == r) quad(rows + (4 * channel + r) * job.map_pitch + x) = pooled;
        }
    }
}

extern "C" __global__ void __launch_bounds__(COMBINE_THREADS) combine(Frames frames, Combine job) {
    float *slot = slot_now(frames), *report = job.reports + blockIdx.y * job.report.stride;
    with_workspace(frames, job.workspace, [&](const float* bank, float* rows) {
        const bool cut = slot[job.cut] != 0;
        pool(bank, job, slot, rows);
        __syncthreads();
        const int quads = (job.x.outputs + 3) / 4, size = job.y.outputs * job.pitch;
        float peak = 0;
        for (int item = threadIdx.x; item < min(4, job.y.outputs - 4 * int(blockIdx.x)) * quads; item += blockDim.x) {
            const int row = quotient(item, quads), group = item - row * quads, y = 4 * blockIdx.x + row, at = y * job.pitch + 4 * group;
            const float4 prior = job.prior ? quad(job.prior + at) : splat(1);
            float4 channels[CHANNELS] = {}, sum{}, most{};
            sum_along_x(bank, job.x, group, rows + row * job.map_pitch, 4 * job.map_pitch, channels);
            uchar4 leading{};
#pragma unroll
            for (int c = 0; c < CHANNELS; c++) {
                // Across a cut, flicker and motion are 0.
                const float4 v = (cut && c >= STILL_CHANNELS ? 0 : job.channels[c].gain) * channels[c] * prior;
                quad(slot + job.maps + (1 + c) * size + at) = v;
                sum = sum + v;
                if (v.x > most.x) most.x = v.x, leading.x = c;
                if (v.y > most.y) most.y = v.y, leading.y = c;
                if (v.z > most.z) most.z = v.z, leading.z = c;
                if (v.w > most.w) most.w = v.w, leading.w = c;
            }
            quad(slot + job.maps + at) = quad(report + job.report.saliency + at) = sum;
            reinterpret_cast<uchar4*>(report + job.report.leading)[y * job.report.leading_pitch / 4 + group] = leading;
            peak = fmaxf(peak, highest(sum));
        }
        peak = block_reduce(peak, 0.0f, [](float a, float b) { return fmaxf(a, b); });
        if (threadIdx.x == 0) slot[job.band_peaks + blockIdx.x] = peak;
    });
}
