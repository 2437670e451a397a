// From a stored frame to R'G'B': each component is resampled, and then color is converted.
//
// A block takes a strip of four output rows. Each thread sums the stored rows of one 4-byte word along
// y, whatever it holds, into shared memory. Then each thread sums one column of the strip along x.
#pragma once
#include "common.cuh"

// The four rows of a stored sample. The gaps keep evenly spaced samples in different banks.
__forceinline__ float4& staged(float* sums, int sample) { return quad(sums + 4 * (sample + (sample >> 3))); }

// Sums one word for the four output rows, whose windows begin at the stored rows `tops`. It has TAPS
// rows of each in flight, and `load(row)` reads one.
template <int SAMPLES, int TAPS, class Load>
__forceinline__ void sum_word(const float4* weights, int span, int4 tops, float* sums, int item, Load load) {
    constexpr int BITS = 32 / SAMPLES;
    float own[SAMPLES][4] = {};
#pragma unroll 1
    for (int k = 0; k < span; k += TAPS) {
        unsigned words[TAPS][4] = {};
        float4 fours[TAPS] = {};
#pragma unroll
        for (int t = 0; t < TAPS && k + t < span; t++) {
            fours[t] = __ldg(weights + k + t);
            words[t][0] = load(tops.x++), words[t][1] = load(tops.y++), words[t][2] = load(tops.z++),
            words[t][3] = load(tops.w++);
        }
#pragma unroll
        for (int t = 0; t < TAPS && k + t < span; t++) {
#pragma unroll
            for (int n = 0; n < 4 * SAMPLES; n++) {
                const int i = n / 4, r = n % 4;
                own[i][r] = fmaf(element(fours[t], r), float(words[t][r] >> BITS * i & (1 << BITS) - 1), own[i][r]);
            }
        }
    }
#pragma unroll
    for (int i = 0; i < SAMPLES; i++) (&staged(sums, SAMPLES * item))[i] = {own[i][0], own[i][1], own[i][2], own[i][3]};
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

// A word of a stored plane's rows, and where the windows of the block's four rows begin.
struct Item {
    int plane, word;
    int4 tops;

    __forceinline__ Item(const Resampling& r, const Strip* strip, int item)
        : plane((item >= r.ends[0]) + (item >= r.ends[1])) {
        word = min(strip->parts[plane].shift + item, strip->parts[plane].last_word);
        tops = __ldg(entry<int4>(r.table, r.down[plane].starts) + blockIdx.y);
    }

    __forceinline__ void sum(const Resampling& r, const Stored& frame, int item, float* sums) const {
        const Windows taps = r.down[plane];
        const unsigned stride = frame.strides[plane];
        const unsigned char* column = settled(frame.planes[plane] + 4 * word);
        const float4* weights = settled(entry<float4>(r.table, taps.weights) + blockIdx.y * taps.span);
        const auto at = [&](unsigned row) { return column + size_t(row) * stride; };
        const auto whole = [&](int row) { return __ldg(reinterpret_cast<const unsigned*>(at(row))); };
        const auto bytes = [&](int row) {
            const int last = min(int(stride) - 4 * word, 4) - 1;
            return at(row)[0] | at(row)[min(1, last)] << 8 | at(row)[min(2, last)] << 16 |
                   unsigned(at(row)[last]) << 24;
        };
        if ((size_t(column) | stride) % 4 == 0) {
            r.wide ? sum_word<2, 4>(weights, taps.span, tops, sums, item, whole)
                   : sum_word<4, 4>(weights, taps.span, tops, sums, item, whole);
        } else {
            r.wide ? sum_word<2, 1>(weights, taps.span, tops, sums, item, bytes)
                   : sum_word<4, 1>(weights, taps.span, tops, sums, item, bytes);
        }
    }
};

// Calls `use(x, y, rgb)` for this block's pixels; x and y are upright.
template <class Use>
__forceinline__ void resample(const Resampling& r, const Stored& frame, Use use) {
    const int place = r.banks + blockIdx.x * r.bank_words;
    const Strip* strip = entry<Strip>(r.table, place);
    const float* bank = dynamic_shared();
    float* sums = dynamic_shared() + r.bank_words;
    Item next(r, strip, min(int(threadIdx.x), r.ends[2] - 1));
    stage_bank(r.table, {place, r.bank_words});
#pragma unroll 1
    for (int item = threadIdx.x; item < r.ends[2]; item += blockDim.x) {
        if (item >= blockDim.x) next = Item(r, strip, item);
        next.sum(r, frame, item, sums);
    }
    __syncthreads();
    const int x = blockIdx.x * r.strip_width + threadIdx.x;
    if (threadIdx.x >= r.strip_width || x >= r.width) return;
    float4 stored[3] = {};
#pragma unroll
    for (int c = 0; c < 3; c++) {
        if (c >= r.components) break;
        const Windows taps = r.across[c];
        // Starts count staged samples; weights are [span][strip width].
        const float* weight = bank + taps.weights + threadIdx.x;
        int sample = entry<int>(bank, taps.starts)[threadIdx.x];
#pragma unroll 2
        for (int k = 0; k < taps.span; k++, sample += r.steps[c], weight += r.strip_width)
            stored[c] = mul_add(*weight, staged(sums, sample), stored[c]);
    }
#pragma unroll
    for (int i = 0; i < 4; i++) {
        const int y = 4 * blockIdx.y + i;
        const float3 rgb = to_rgb(r, {element(stored[0], i), element(stored[1], i), element(stored[2], i)});
        if (y < r.height) use(r.transpose ? y : x, r.transpose ? x : y, rgb);
    }
}
