// Reads a plane that is stored, or that follows from stored ones sample by sample.
#pragma once
#include "common.cuh"

// Loading is apart from arithmetic, so that the next rows can be in flight while these are used.
template <int KIND> struct Sample {
    float now, before, now_there, before_there;

    __forceinline__ void load(const Source& s, const float* slot, const float* slot_before, int x, int y) {
        const int at = s.at + y * s.pitch + x;
        now = __ldg(slot + at);
        if (KIND == DIFFERENCE || KIND == MOTION) before = __ldg(slot_before + at);
        if (KIND == MOTION) {
            // At the border a sample meets itself, which gives 0.
            const bool inside = unsigned(x - s.dx) < s.width && unsigned(y - s.dy) < s.height;
            const int there = inside ? at - s.dy * s.pitch - s.dx : at;
            now_there = __ldg(slot + there);
            before_there = __ldg(slot_before + there);
        }
    }

    __forceinline__ float value(const Source& s) const {
        if (KIND == PLAIN) return now;
        // Motion takes two rounded products, so that a repeated frame gives exactly 0.
        const float v = KIND == RECTIFIED    ? s.gain * now
                        : KIND == DIFFERENCE ? now - before
                                             : s.gain * (__fmul_rn(now, before_there) - __fmul_rn(before, now_there));
        return fmaxf(v, v * s.slope);
    }
};

// Calls `use` with a Sample of the source's kind.
template <class Use> __forceinline__ void with_kind(const Source& source, Use use) {
    switch (source.kind) {
        case PLAIN: return use(Sample<PLAIN>{});
        case RECTIFIED: return use(Sample<RECTIFIED>{});
        case DIFFERENCE: return use(Sample<DIFFERENCE>{});
        default: return use(Sample<MOTION>{});
    }
}
