// Functions of single samples, and random numbers.
#include "ops_common.cuh"

namespace ops {
struct Operands {
    float4 a, b;
};

KERNEL pointwise(View a, View b, View out, Pointwise job) {
    const float2 words = job.second == SCALAR ? *row<float2>(b, 0) : float2{job.number, 0};
    const auto apply = [&](auto f) {
        const auto read = [&](int x, int y) {
            return Operands{load(a, x, y), load_if(job.second == IMAGE, row(b, y) + x)};
        };
        for_quads(out.width * out.channels, out.height, read, [&](int x, int y, Operands v) {
            store(out, x, y,
                  four([&](int i) { return f(element(v.a, i), job.second == IMAGE ? element(v.b, i) : words.x); }));
        });
    };
    switch (job.function) {
        case ADD:
            return apply([](float a, float b) { return a + b; });
        case SUBTRACT:
            return apply([](float a, float b) { return a - b; });
        case MULTIPLY:
            return apply([](float a, float b) { return a * b; });
        case DIVIDE:
            return apply([](float a, float b) { return a / b; });
        case SUBTRACT_FROM:
            return apply([](float a, float b) { return b - a; });
        case DIVIDE_INTO:
            return apply([](float a, float b) { return b / a; });
        case MAXIMUM:
            return apply([](float a, float b) { return fmaxf(a, b); });
        case MINIMUM:
            return apply([](float a, float b) { return fminf(a, b); });
        case MAGNITUDE:
            return apply([](float a, float b) { return sqrtf(a * a + b * b); });
        case ABS:
            return apply([](float a, float) { return fabsf(a); });
        case SQUARE:
            return apply([](float a, float) { return a * a; });
        case SQRT:
            return apply([](float a, float) { return sqrtf(a); });
        case CLAMP:
            return apply([&](float a, float) { return confine(a, job.low, job.high); });
        case NORMALIZE:
            const float ratio = (job.high - job.low) / (words.y - words.x), scale = fabsf(ratio) <= HIGHEST ? ratio : 0;
            return apply([&](float a, float least) { return job.low + (a - least) * scale; });
    }
}

KERNEL to_floats(View in, View out) {
    for_quads(
        in.width * in.channels, in.height, [&](int x, int y) { return row<uchar4>(in, y)[x / 4]; },
        [&](int x, int y, uchar4 v) { store(out, x, y, {float(v.x), float(v.y), float(v.z), float(v.w)}); });
}

KERNEL to_bytes(View in, View out) {
    const auto byte = [](float v) { return (unsigned char)__float2int_rn(clamp(v, 0, 255)); };
    for_quads(
        in.width * in.channels, in.height, [&](int x, int y) { return load(in, x, y); },
        [&](int x, int y, float4 v) { row<uchar4>(out, y)[x / 4] = {byte(v.x), byte(v.y), byte(v.z), byte(v.w)}; });
}

// Philox4x32-10, as numbers in (0, 1].
__forceinline__ float4 philox(const Noise& job, unsigned x, unsigned y) {
    uint4 w{x, y, job.draw[0], job.draw[1]};
#pragma unroll
    for (int round = 0; round < 10; round++) {
        const unsigned long long first = (unsigned long long)job.multipliers[0] * w.x,
                                 second = (unsigned long long)job.multipliers[1] * w.z;
        w = {unsigned(second >> 32) ^ w.y ^ (job.key[0] + round * job.key_steps[0]), unsigned(second),
             unsigned(first >> 32) ^ w.w ^ (job.key[1] + round * job.key_steps[1]), unsigned(first)};
    }
    const auto unit = [](unsigned word) { return float((word >> 8) + 1) * (1.0f / (1 << 24)); };
    return {unit(w.x), unit(w.y), unit(w.z), unit(w.w)};
}

KERNEL noise(View out, Noise job) {
    const auto inside = [&](int i, int n) { return i >= job.margin && i < n - job.margin; };
    const auto touched = [&](int x, int y) {
        return inside(y, out.height) && x + 3 >= job.margin && x < out.width - job.margin;
    };
    const auto read = [&](int x, int y) { return load_if(job.add && touched(x, y), row(out, y) + x); };
    for_quads(out.width, out.height, read, [&](int x, int y, float4 v) {
        if (!touched(x, y)) return;
        const float4 numbers = philox(job, x / 4, y);
        // The product is rounded on its own, as on the CPU.
        store(out, x, y, v + four([&](int i) {
                             return inside(x + i, out.width) ? __fmul_rn(element(numbers, i), job.range) : 0;
                         }));
    });
}
}  // namespace ops
