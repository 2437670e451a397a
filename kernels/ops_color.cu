// Luminance, components, opponency and demosaicing. A thread takes four pixels of a row.
#include "color.cuh"
#include "ops_common.cuh"

namespace ops {
struct Colors {
    float4 r, g, b;
};

__forceinline__ Colors load_colors(const View& in, int x, int y) {
    const float4 a = load(in, 3 * x, y), b = load(in, 3 * x + 4, y), c = load(in, 3 * x + 8, y);
    return {{a.x, a.w, b.z, c.y}, {a.y, b.x, b.w, c.z}, {a.z, b.y, c.x, c.w}};
}

template <class Write>
__forceinline__ void for_colors(const View& in, Write write) {
    for_quads(in.width, in.height, [&](int x, int y) { return load_colors(in, x, y); }, write);
}

// Writes `colors(x, y)`. Each warp interleaves in shared memory, so that its stores are contiguous.
template <class Read>
__forceinline__ void write_colors(const View& out, Read colors) {
    __shared__ float4 staged[3 * THREADS];
    const int quads = (out.width + 3) / 4, first = thread_column() - lane_id();
    if (first >= quads) return;
    const int x = 4 * min(thread_column(), quads - 1);
    for_rows<QUAD_ROWS>(
        out.height, [&](int y) { return colors(x, y); },
        [&](int y, Colors c) {
            float4* own = staged + 3 * threadIdx.x;
            own[0] = {c.r.x, c.g.x, c.b.x, c.r.y}, own[1] = {c.g.y, c.b.y, c.r.z, c.g.z},
            own[2] = {c.b.z, c.r.w, c.g.w, c.b.w};
            warp_copy(row<float4>(out, y) + 3 * first, 3 * min(WARP, quads - first), own - 3 * lane_id());
        });
}

KERNEL luminance(View in, View out, Luminance job) {
    for_colors(in, [&](int x, int y, Colors c) {
        store(out, x, y, four([&](int i) {
                  const float r = element(c.r, i), g = element(c.g, i), b = element(c.b, i);
                  // Products are rounded on their own, so that halves fall as on the CPU.
                  return job.weighted ? roundf(__fmul_rn(job.weights[0], r) + __fmul_rn(job.weights[1], g) +
                                               __fmul_rn(job.weights[2], b))
                                      : (r + g + b) / 3;
              }));
    });
}

KERNEL split(View in, View red, View green, View blue) {
    for_colors(in,
               [&](int x, int y, Colors c) { store(red, x, y, c.r), store(green, x, y, c.g), store(blue, x, y, c.b); });
}

KERNEL merge(View red, View green, View blue, View out) {
    write_colors(out, [&](int x, int y) { return Colors{load(red, x, y), load(green, x, y), load(blue, x, y)}; });
}

KERNEL opponency(View in, View rg, View by, Opponency job) {
    for_colors(in, [&](int x, int y, Colors c) {
        const auto opponents = [&](int i) {
            const float r = element(c.r, i), g = element(c.g, i), b = element(c.b, i);
            return r + g + b < job.least_sum ? float2{job.low, job.low}
                                             : chromaticity(r, g, b, job.least_sum, job.low, job.high);
        };
        const float2 pairs[4] = {opponents(0), opponents(1), opponents(2), opponents(3)};
        store(rg, x, y, four([&](int i) { return pairs[i].x; }));
        store(by, x, y, four([&](int i) { return pairs[i].y; }));
    });
}

// Sample i of n, mirrored so that it keeps its color.
__forceinline__ int mirror(int i, int n) { return min(min(abs(i), abs(2 * (n - 1) - abs(i))), n - 1); }

KERNEL demosaic(View in, View out, Mosaic job) {
    write_colors(out, [&](int x, int y) {
        float s[5][8];
        const auto line = [&](int j) { return row(in, mirror(y + j - 2, in.height)); };
        if (x >= 4 && x + 6 <= in.width) {
#pragma unroll
            for (int j = 0; j < 5; j++) {
                const float* own = line(j) + x;
                const float2 left = *reinterpret_cast<const float2*>(own - 2),
                             right = *reinterpret_cast<const float2*>(own + 4);
                const float4 v = quad(own);
                s[j][0] = left.x, s[j][1] = left.y, s[j][6] = right.x, s[j][7] = right.y;
                s[j][2] = v.x, s[j][3] = v.y, s[j][4] = v.z, s[j][5] = v.w;
            }
        } else {
#pragma unroll
            for (int k = 0; k < 5 * 8; k++) s[k / 8][k % 8] = line(k / 8)[mirror(x + k % 8 - 2, in.width)];
        }
        const bool is_red = y % 2 == job.red[1];
        // The row's own color, green, and the third color.
        const auto estimate = [&](int i) {
            const auto at = [&](int dx, int dy) { return s[2 + dy][i + 2 + dx]; };
            const float f = at(0, 0), h1 = at(-1, 0) + at(1, 0), h2 = at(-2, 0) + at(2, 0);
            const float v1 = at(0, -1) + at(0, 1), v2 = at(0, -2) + at(0, 2),
                        diagonal = at(-1, -1) + at(1, -1) + at(-1, 1) + at(1, 1);
            const bool is_colored = (i % 2 == job.red[0]) == is_red;
            const auto pick = [&](float a, float b) { return confine(0.125f * (is_colored ? a : b), 0, 255); };
            return float3{pick(8 * f, 5 * f + 4 * h1 - h2 - diagonal + 0.5f * v2),
                          pick(4 * f + 2 * (h1 + v1) - h2 - v2, 8 * f),
                          pick(6 * f + 2 * diagonal - 1.5f * (h2 + v2), 5 * f + 4 * v1 - v2 - diagonal + 0.5f * h2)};
        };
        const float3 p[4] = {estimate(0), estimate(1), estimate(2), estimate(3)};
        return Colors{four([&](int i) { return is_red ? p[i].x : p[i].z; }), four([&](int i) { return p[i].y; }),
                      four([&](int i) { return is_red ? p[i].z : p[i].x; })};
    });
}
}  // namespace ops
