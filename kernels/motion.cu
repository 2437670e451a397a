// Reichardt motion in four directions, for one tile of a luminance level.
#include "common.cuh"

extern "C" __global__ void __launch_bounds__(TILE_THREADS) motion(Frames frames, int jobs, Reichardt detector) {
    const Derived job = fetch_job<Derived>(frames, jobs);
    const int x = job.left + 4 * lane_id(), y = job.top + threadIdx.x / WARP, at = y * job.pitch + x;
    // Orientation, where it runs before this, has awaited the pyramid.
    if (!detector.follows_orientation) await_last_kernel();
    start_next_kernel();
    if (x < job.width && y < job.height) {
        // The four samples, and their neighbors at p - shift for each direction.
        struct Around {
            float4 here, there[4];
        };
        const auto around = [&](const float* p) {
            const float4 v = quad(p);
            return Around{v, {{p[-1], v.x, v.y, v.z}, quad(p + job.pitch), {v.y, v.z, v.w, p[4]}, quad(p - job.pitch)}};
        };
        const Around now = around(slot_now(frames) + job.input + at), before = around(slot_before(frames) + job.input + at);
#pragma unroll
        for (int d = 0; d < 4; d++) {
            const auto response = [&](int i) {
                const bool inside = d == 0 ? x + i > 0 : d == 1 ? y + 1 < job.height : d == 2 ? x + i + 1 < job.width : y > 0;
                // Two rounded products, so that a repeated frame gives exactly 0.
                const float v = detector.gain * (__fmul_rn(element(now.here, i), element(before.there[d], i)) -
                                                 __fmul_rn(element(before.here, i), element(now.there[d], i)));
                return inside ? fmaxf(v, v * detector.slope) : 0;
            };
            quad(slot_now(frames) + job.out + d * job.next_plane + at) = {response(0), response(1), response(2), response(3)};
        }
    }
    await_last_kernel();
}
