// One pixel of R'G'B' from a stored frame: each component is resampled, and then color is converted.
#pragma once
#include "common.cuh"

// Sums the window in squares of N x N, whose loads are all in flight together.
template <class Sample, int N>
__forceinline__ float sum_window(const float* table, const Component& c, const unsigned char* plane, int stride, int x, int y) {
    const int2 across = __ldg(entry<int2>(table, c.x.windows) + x), down = __ldg(entry<int2>(table, c.y.windows) + y);
    const unsigned char* corner = plane + size_t(down.x) * stride + (c.offset + across.x * c.step) * sizeof(Sample);
    float sum = 0;
    for (int top = 0; top < c.y.span; top += N) {
        for (int left = 0; left < c.x.span; left += N) {
            float weights[N];
            int columns[N];
#pragma unroll
            for (int i = 0; i < N; i++) {
                weights[i] = left + i < c.x.span ? __ldg(table + across.y + left + i) : 0;
                columns[i] = min(left + i, c.x.span - 1) * c.step;
            }
#pragma unroll
            for (int j = 0; j < N; j++) {
                const Sample* row = reinterpret_cast<const Sample*>(corner + size_t(min(top + j, c.y.span - 1)) * stride);
                float line = 0;
#pragma unroll
                for (int i = 0; i < N; i++) line = fmaf(weights[i], unsigned(__ldg(row + columns[i])), line);
                sum = fmaf(top + j < c.y.span ? __ldg(table + down.y + top + j) : 0, line, sum);
            }
        }
    }
    return sum;
}

__forceinline__ float lookup(const float* curve, float at) {
    const int i = int(at);
    return curve[i] + (at - i) * (curve[i + 1] - curve[i]);
}

// x and y are along the stored axes.
__forceinline__ float3 resample(const Resampling& r, const Stored& frame, int x, int y) {
    float stored[3] = {};
#pragma unroll
    for (int i = 0; i < 3; i++) {
        if (i >= r.components) break;
        const Component& c = r.component[i];
        const int span = max(c.x.span, c.y.span);
        const auto sum = [&](auto sum_window) { return sum_window(r.table, c, frame.planes[i], frame.strides[i], x, y); };
        stored[i] = r.wide      ? sum(sum_window<unsigned short, 2>)
                    : span == 1 ? sum(sum_window<unsigned char, 1>)
                    : span == 2 ? sum(sum_window<unsigned char, 2>)
                                : sum(sum_window<unsigned char, 4>);
    }
    float rgb[3];
#pragma unroll
    for (int i = 0; i < 3; i++) {
        const float* row = r.matrix[i];
        rgb[i] = clamp(fmaf(stored[0], row[0], fmaf(stored[1], row[1], fmaf(stored[2], row[2], row[3]))), 0, 255);
    }
    if (r.toned) {
        const float* decode = r.table + r.decode;
        const float light[3] = {lookup(decode, rgb[0]), lookup(decode, rgb[1]), lookup(decode, rgb[2])};
#pragma unroll
        for (int i = 0; i < 3; i++) {
            const float mixed = r.gamut[i][0] * light[0] + r.gamut[i][1] * light[1] + r.gamut[i][2] * light[2];
            rgb[i] = lookup(r.table + r.encode, fminf(255 * fast_sqrt(__saturatef(mixed)), 255));
        }
    }
    return {rgb[0], rgb[1], rgb[2]};
}
