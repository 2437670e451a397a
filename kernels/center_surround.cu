// One feature's contrast with both surrounds of a center level, shrunk to two feature maps.
#include "shrink.cuh"

// One column of an enlarged surround.
struct SurroundColumn {
    const float* left;
    int width, right, last_row, row;
    float toward_right, upper, lower;

    __forceinline__ SurroundColumn(const float* table, const Surround& s, int x) {
        const int2 window = __ldg(entry<int2>(table, s.x.windows) + x);
        left = dynamic_shared() + s.staged + window.x - s.left - s.top * s.width;
        width = s.width, right = s.x.span - 1, last_row = s.source.height - 1, row = -1;
        toward_right = __ldg(table + window.y + right);
    }

    __forceinline__ float at(int y) const {
        const float* sample = left + y * width;
        return fmaf(toward_right, sample[right] - sample[0], sample[0]);
    }

    // |d| + sign d, for d = center - surround.
    __forceinline__ float4 contrast(float4 center, int upper_row, float4 toward_lower, float sign) {
        if (upper_row != row) row = upper_row, upper = at(row), lower = at(min(row + 1, last_row));
        const float4 d = mul_add(upper - lower, toward_lower, center - splat(upper));
        return mul_add(sign, d, {fabsf(d.x), fabsf(d.y), fabsf(d.z), fabsf(d.w)});
    }
};

extern "C" __global__ void __launch_bounds__(SHRINK_THREADS, 2) center_surround(Frames frames, int jobs) {
    const CenterSurround& job = fetch_job<CenterSurround>(frames, jobs);
    const int near_cells = job.surrounds[0].width * job.surrounds[0].height;
    const int cells = near_cells + job.surrounds[1].width * job.surrounds[1].height;
    with_kind(job.surrounds[0].source, [&](auto sample) {
        for (int cell = threadIdx.x; cell < cells; cell += blockDim.x) {
            const Surround& s = job.surrounds[cell >= near_cells];
            const int i = cell < near_cells ? cell : cell - near_cells, y = quotient(i, s.width);
            sample.load(s.source, slot_now(frames), slot_before(frames), s.left + i - y * s.width, s.top + y);
            dynamic_shared()[s.staged + i] = sample.value(s.source);
        }
    });
    shrink<2, FEATURE_REACH>(frames, job.shrink, [&](int x) {
        return [near = SurroundColumn(frames.table, job.surrounds[0], x), far = SurroundColumn(frames.table, job.surrounds[1], x),
                sign = job.sign](const Chunk& chunk, float4 center, float4* values) mutable {
            values[0] = near.contrast(center, chunk.surround_rows[0], quad(chunk.toward_lower[0]), sign);
            values[1] = far.contrast(center, chunk.surround_rows[1], quad(chunk.toward_lower[1]), sign);
        };
    });
}
