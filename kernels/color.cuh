// Color opponency.
#pragma once
#include "common.cuh"

// RG = k(r - (g+b)/2) - k(g - (r+b)/2) and BY = k(beta) - k(-2(beta + |r-g|)), with
// beta = b - (r+g)/2, r + g + b scaled to high - low, and k the clamp to low..high. Both are 0
// where the sum is under `darkness`.
__forceinline__ float2 chromaticity(float r, float g, float b, float darkness, float low = 0, float high = 255) {
    const float sum = r + g + b, scale = sum < darkness ? 0 : __fdividef(high - low, sum);
    const auto k = [&](float part) { return clamp(part * scale, low, high); };
    const float beta = b - (r + g) * 0.5f;
    return {k(r - (g + b) * 0.5f) - k(g - (r + b) * 0.5f), k(beta) - k(-2 * (beta + fabsf(r - g)))};
}
