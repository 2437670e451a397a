// From a stored frame to R'G'B': each component is resampled, and then color is converted.
//
// A warp takes part of one output row. It sums the stored rows along y into shared memory, four
// bytes at a time whatever they hold, and then each lane sums its pixels along x.
#pragma once
#include "common.cuh"

// A lane has this many words of this many stored rows in flight.
constexpr int WORDS = 2, ROWS = 4;

// Sums `count` words of the rows in `window` into `out`. `load(at)` reads one word.
template <bool WIDE, class Load>
__forceinline__ void sum_words(const float* weights, int span, const unsigned char* row, int stride, int count, float* out, Load load) {
    for (int first = lane_id(); first < count; first += WORDS * WARP) {
        float4 sums[WORDS] = {};
        const unsigned char* at = row + 4 * first;
for (int k = 0; k < span; k += ROWS, at += ROWS * size_t(stride)) {
            unsigned words[ROWS][WORDS];
            float row_weights[ROWS];
#pragma unroll
            for (int r = 0; r < ROWS; r++) {
                row_weights[r] = k + r < span ? __ldg(weights + k + r) : 0;
#pragma unroll
                for (int i = 0; i < WORDS; i++) {
                    const bool inside = k + r < span && first + i * WARP < count;
                    words[r][i] = inside ? load(at + r * size_t(stride) + 4 * i * WARP, first + i * WARP) : 0;
                }
            }
#pragma unroll
            for (int r = 0; r < ROWS; r++) {
                if (k + r >= span) break;
#pragma unroll
                for (int i = 0; i < WORDS; i++) {
                    const unsigned w = words[r][i];
                    const float4 samples = WIDE ? float4{float(w & 0xffff), float(w >> 16)}
                                                : float4{float(w & 255), float(w >> 8 & 255), float(w >> 16 & 255), float(w >> 24)};
                    sums[i] = mul_add(row_weights[r], samples, sums[i]);
                }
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
    const int warp = threadIdx.x / WARP, wanted = blockIdx.y * (blockDim.x / WARP) + warp, y = min(wanted, r.height - 1);
    const int tops[3] = {__ldg(entry<int>(r.table, r.down[0].starts) + y), __ldg(entry<int>(r.table, r.down[1].starts) + y),
                         __ldg(entry<int>(r.table, r.down[2].starts) + y)};
    const float* bank = dynamic_shared();
    stage_bank(r.table, {r.banks + int(blockIdx.x) * r.bank_words, r.bank_words});
    __syncthreads();
    if (wanted >= r.height) return;
    float* sums = dynamic_shared() + r.bank_words + warp * r.warp_words;
    const Strip& strip = *entry<Strip>(bank, 0);
#pragma unroll 1
    for (int p = 0; p < r.planes; p++) {
        const Windows taps = r.down[p];
        const Part part = strip.parts[p];
        const int top = p == 0 ? tops[0] : p == 1 ? tops[1] : tops[2], stride = frame.strides[p];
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
    for (int i = lane_id(); i < strip.columns; i += WARP) {
        const int x = blockIdx.x * r.strip_width + i;
        float stored[3] = {};
#pragma unroll
        for (int c = 0; c < 3; c++) {
            if (c >= r.components) break;
            const Windows taps = r.across[c];
            // Starts are places in `sums`; weights are [span][strip width].
            const float *sample = sums + entry<int>(bank, taps.starts)[i], *weight = bank + taps.weights + i;
#pragma unroll 2
            for (int k = 0; k < taps.span; k++, sample += r.steps[c], weight += r.strip_width) stored[c] = fmaf(*weight, *sample, stored[c]);
        }
        use(r.transpose ? y : x, r.transpose ? x : y, to_rgb(r, stored));
    }
}
