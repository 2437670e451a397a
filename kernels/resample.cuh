// From a stored frame to R'G'B': each component is resampled, and then color is converted.
//
// A warp takes part of one output row. It sums the stored rows along y into shared memory, four
// bytes at a time whatever they hold, and then each lane sums its pixels along x.
#pragma once
#include "common.cuh"

// Words that a lane has in flight for each stored row.
constexpr int WORDS = 4;

// Sums `count` words of the rows in `window` into `out`. `load(at)` reads one word.
template <bool WIDE, class Load>
__forceinline__ void sum_words(const float* weights, int span, const unsigned char* row, int stride, int count, float* out, Load load) {
    for (int first = lane_id(); first < count; first += WORDS * WARP) {
        float4 sums[WORDS] = {};
        const unsigned char* at = row + 4 * first;
#pragma unroll 2
        for (int k = 0; k < span; k++, at += stride) {
            const float weight = __ldg(weights + k);
#pragma unroll
            for (int i = 0; i < WORDS; i++) {
                const unsigned w = first + i * WARP < count ? load(at + 4 * i * WARP, first + i * WARP) : 0;
                const float4 samples = WIDE ? float4{float(w & 0xffff), float(w >> 16)}
                                            : float4{float(w & 255), float(w >> 8 & 255), float(w >> 16 & 255), float(w >> 24)};
                sums[i] = mul_add(weight, samples, sums[i]);
            }
        }
#pragma unroll
        for (int i = 0; i < WORDS; i++) {
            if (first + i * WARP >= count) break;
            if (WIDE) {
                reinterpret_cast<float2*>(out)[first + i * WARP] = {sums[i].x, sums[i].y};
            } else {
                quad(out + 4 * (first + i * WARP)) = sums[i];
            }
        }
    }
}

__forceinline__ float lookup(const float* curve, float at) {
    const int i = int(at);
    return curve[i] + (at - i) * (curve[i + 1] - curve[i]);
}

__forceinline__ float3 to_rgb(const Resampling& r, const float (&stored)[3]) {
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

// Calls `use(x, y, rgb)` for this warp's pixels; x and y are upright.
template <class Use> __forceinline__ void resample(const Resampling& r, const Stored& frame, Use use) {
    const int warp = threadIdx.x / WARP, y = blockIdx.y * (blockDim.x / WARP) + warp;
    if (y >= r.height) return;
    float* sums = dynamic_shared() + warp * r.warp_words;
    const Strip strip = entry<Strip>(r.table, r.strips)[blockIdx.x];
#pragma unroll 1
    for (int p = 0; p < r.planes; p++) {
        const Windows taps = r.down[p];
        const Part part = entry<Strip>(r.table, r.strips)[blockIdx.x].parts[p];
        const int top = __ldg(entry<int>(r.table, taps.starts) + y), stride = frame.strides[p];
        const unsigned char* row = frame.planes[p] + size_t(top) * stride + 4 * part.first_word;
        const auto sum = [&](auto load) {
            const float* weights = r.table + taps.weights + y * taps.span;
            if (r.wide) return sum_words<true>(weights, taps.span, row, stride, part.words, sums + part.at, load);
            sum_words<false>(weights, taps.span, row, stride, part.words, sums + part.at, load);
        };
        if ((size_t(row) | stride) % 4 == 0) {
            sum([](const unsigned char* at, int) { return __ldg(reinterpret_cast<const unsigned*>(at)); });
        } else {
            sum([&](const unsigned char* at, int word) {
                const int last = min(stride - 4 * (part.first_word + word), 4) - 1;
                return at[0] | at[min(1, last)] << 8 | at[min(2, last)] << 16 | unsigned(at[last]) << 24;
            });
        }
    }
    __syncwarp();
    for (int x = strip.first + lane_id(); x < strip.end; x += WARP) {
        float stored[3] = {};
#pragma unroll
        for (int c = 0; c < 3; c++) {
            if (c >= r.components) break;
            const Windows taps = r.across[c];
            // Starts are places in `sums`; weights are [span][width].
            const float *sample = sums + __ldg(entry<int>(r.table, taps.starts) + x), *weight = r.table + taps.weights + x;
#pragma unroll 2
            for (int k = 0; k < taps.span; k++) stored[c] = fmaf(__ldg(weight + k * r.width), sample[k * r.steps[c]], stored[c]);
        }
        use(r.transpose ? y : x, r.transpose ? x : y, to_rgb(r, stored));
    }
}
