// Reichardt motion in four directions, for one tile of a luminance level.
#pragma once
#include "common.cuh"

// A lane takes four columns of MOTION_ROWS rows.
__forceinline__ void motion(const Frames& frames, const Derived& job, const Reichardt& detector) {
    const int x = job.left + 4 * lane_id(), top = job.top + threadIdx.x / WARP * MOTION_ROWS;
    await_inputs();
    if (x >= job.width || top >= job.height) return;
    // The rows with those above and below, and the samples on both sides.
    struct Patch {
        float4 rows[MOTION_ROWS + 2];
        float left[MOTION_ROWS], right[MOTION_ROWS];

        __forceinline__ Patch(const float* first, int pitch) {
#pragma unroll
            for (int r = -1; r <= MOTION_ROWS; r++) {
                const float* at = first + r * pitch;
                rows[r + 1] = quad(at);
                if (r >= 0 && r < MOTION_ROWS) left[r] = at[-1], right[r] = at[4];
            }
        }

        // The neighbors at p - shift, for a direction.
        __forceinline__ float4 there(int r, int d) const {
            const float4 v = rows[r + 1];
            return d == 0   ? float4{left[r], v.x, v.y, v.z}
                   : d == 1 ? rows[r + 2]
                   : d == 2 ? float4{v.y, v.z, v.w, right[r]}
                            : rows[r];
        }
    };
    const int at = top * job.pitch + x;
    const Patch now(settled(slot_now(frames) + (job.input + at)), job.pitch),
        before(settled(slot_before(frames) + (job.input + at)), job.pitch);
    float* out = settled(slot_now(frames) + (job.out + at));
#pragma unroll
    for (int n = 0; n < 4 * MOTION_ROWS; n++) {
        const int r = n / 4, d = n % 4, y = top + r;
        const auto response = [&](int i) {
            const bool inside = d == 0   ? i > 0 || x > 0
                                : d == 1 ? y + 1 < job.height
                                : d == 2 ? x + i + 1 < job.width
                                         : y > 0;
            // Two rounded products, so that a repeated frame gives exactly 0.
            const float v =
                (inside ? detector.gain : 0) * (__fmul_rn(element(now.rows[r + 1], i), element(before.there(r, d), i)) -
                                                __fmul_rn(element(before.rows[r + 1], i), element(now.there(r, d), i)));
            return fmaxf(v, v * detector.slope);
        };
        if (y < job.height)
            quad(out + (d * job.next_plane + r * job.pitch)) = {response(0), response(1), response(2), response(3)};
    }
}
