// Reads a plane that is stored, or that follows from stored ones sample by sample.
#pragma once
#include "common.cuh"

// One, two or four neighboring samples. Loading is apart from arithmetic, so that the next rows can
// be in flight while these are used. A slot has finite values all around its planes, so loads need
// no bounds.
template <int KIND, class Vector> struct Samples {
    Vector now, before;

    // The pointers are those of the first sample, in this frame's slot and the one before.
    __forceinline__ void load(const float* here, const float* earlier) {
        now = *reinterpret_cast<const Vector*>(here);
        if (KIND == DIFFERENCE) before = *reinterpret_cast<const Vector*>(earlier);
    }

    __forceinline__ float value(const Source& s, int i) const {
        if (KIND == PLAIN) return element(now, i);
        if (KIND == RECTIFIED) return fmaxf(s.gain * element(now, i), 0);
        const float v = element(now, i) - element(before, i);
        return fmaxf(v, v * s.gain);
    }
};

// Calls `use` with Samples of the source's kind.
template <class Vector, class Use> __forceinline__ void with_kind(const Source& source, Use use) {
    if (source.kind == PLAIN) return use(Samples<PLAIN, Vector>{});
    if (source.kind == RECTIFIED) return use(Samples<RECTIFIED, Vector>{});
    use(Samples<DIFFERENCE, Vector>{});
}
