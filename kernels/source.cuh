// Reads a plane that is stored, or that follows from stored ones sample by sample.
#pragma once
#include "common.cuh"

template <int N> struct alignas(4 * N) Floats {
    float at[N];
};

template <int N> __forceinline__ Floats<N> load_floats(const float* at) {
    if constexpr (N == 4) {
        const float4 v = __ldg(reinterpret_cast<const float4*>(at));
        return {v.x, v.y, v.z, v.w};
    } else if constexpr (N == 2) {
        const float2 v = __ldg(reinterpret_cast<const float2*>(at));
        return {v.x, v.y};
    } else {
        return {__ldg(at)};
    }
}

// N neighboring samples. Loading is apart from arithmetic, so that the next rows can be in flight
// while these are used. A slot has finite values all around its planes, so loads need no bounds.
template <int KIND, int N> struct Samples {
    Floats<N> now, before, now_there, before_there;

    // The pointers are those of the first sample, in this frame's slot and the one before.
    __forceinline__ void load(const Source& s, const float* here, const float* earlier) {
        now = load_floats<N>(here);
        if (KIND == DIFFERENCE || KIND == MOTION) before = load_floats<N>(earlier);
        if (KIND != MOTION) return;
        const int back = s.dy * s.pitch + s.dx;
#pragma unroll
        for (int i = 0; i < N; i++) now_there.at[i] = __ldg(here - back + i), before_there.at[i] = __ldg(earlier - back + i);
    }

    // Sample i, which lies at (x + i, y).
    __forceinline__ float value(const Source& s, int i, int x, int y) const {
        if (KIND == PLAIN) return now.at[i];
        if (KIND == RECTIFIED) return fmaxf(s.gain * now.at[i], 0);
        float v = now.at[i] - before.at[i];
        if (KIND == MOTION) {
            // Two rounded products, so that a repeated frame gives exactly 0.
            v = __fmul_rn(now.at[i], before_there.at[i]) - __fmul_rn(before.at[i], now_there.at[i]);
            v *= unsigned(x + i - s.dx) < s.width && unsigned(y - s.dy) < s.height ? s.gain : 0;
        }
        return fmaxf(v, v * s.slope);
    }
};

// Calls `use` with Samples of the source's kind.
template <int N, bool WITH_MOTION = true, class Use> __forceinline__ void with_kind(const Source& source, Use use) {
    if (source.kind == PLAIN) return use(Samples<PLAIN, N>{});
    if (source.kind == RECTIFIED) return use(Samples<RECTIFIED, N>{});
    if (source.kind == DIFFERENCE) return use(Samples<DIFFERENCE, N>{});
    if constexpr (WITH_MOTION) use(Samples<MOTION, N>{});
}
