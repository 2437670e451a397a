// Center - surround, border attenuation, modulation and Gaussian bells.
#include "ops_common.cuh"

namespace ops {
// min(1, min(i + 1, n - i) / (border + 1)).
__forceinline__ float ramp(int n, int border, int i) {
    const int depth = min(i + 1, n - i);
    return depth > border ? 1 : __fdividef(depth, border + 1);
}

__forceinline__ bool is_in_border(const View& image, int border, int x, int y) {
    return min(x, y) < border || x + 4 > image.width - border || y >= image.height - border;
}

__forceinline__ float4 attenuated(float4 v, const View& image, int border, int x, int y) {
    return ramp(image.height, border, y) * four([&](int i) { return ramp(image.width, border, x + i); }) * v;
}

KERNEL attenuate(View out, Attenuation job) {
    const auto read = [&](int x, int y) { return load_if(is_in_border(out, job.border, x, y), row(out, y) + x); };
    for_quads(out.width, out.height, read, [&](int x, int y, float4 v) {
        if (is_in_border(out, job.border, x, y)) store(out, x, y, attenuated(v, out, job.border, x, y));
    });
}

struct Contrast {
    float4 center, surround;
};

KERNEL center_surround(View center, View surround, View out, View off, CenterSurround job) {
    // The mask shows that the quotient is of a small number.
    const auto cell = [&](int axis, int i, int cells) { return min(quotient(i & 0xffff, job.ratio[axis]), cells - 1); };
    const auto read = [&](int x, int y) {
        const float* line = row(surround, cell(1, y, surround.height));
        return Contrast{load(center, x, y), four([&](int i) { return line[cell(0, x + i, surround.width)]; })};
    };
    for_quads(out.width, out.height, read, [&](int x, int y, Contrast c) {
        const float4 d = c.center - c.surround;
        const auto positive = [](float v) { return v < 0 ? 0 : v; };
        const float4 v = four([&](int i) { return job.absolute ? fabsf(element(d, i)) : positive(element(d, i)); });
        store(out, x, y, is_in_border(out, job.border, x, y) ? attenuated(v, out, job.border, x, y) : v);
        if (job.has_off) store(off, x, y, four([&](int i) { return positive(-element(d, i)); }));
    });
}

KERNEL modulate(View in, View re, View im, Carrier job) {
    constexpr float RADIANS = 6.283185307179586 / (1ll << 32);
    for_quads(
        in.width, in.height, [&](int x, int y) { return load(in, x, y); },
        [&](int x, int y, float4 v) {
            // The phase wraps to half a turn either way, where the fast sine is accurate.
            const unsigned first = job.step[0] * (x - in.width / 2) + job.step[1] * (y - in.height / 2);
            const float4 phases = four([&](int i) { return int(first + i * job.step[0]) * RADIANS; });
            store(re, x, y, job.gain * v * four([&](int i) { return __cosf(element(phases, i)); }));
            store(im, x, y, job.gain * v * four([&](int i) { return __sinf(element(phases, i)); }));
        });
}

KERNEL bell(View out, Bell job) {
    const auto read = [&](int x, int y) { return load_if(job.adds, row(out, y) + x); };
    for_quads(out.width, out.height, read, [&](int x, int y, float4 v) {
        store(out, x, y, four([&](int i) {
                  const float dx = x + i - job.center[0], dy = y - job.center[1];
                  const float value = job.height * __expf(-job.falloff * (dx * dx + dy * dy));
                  return job.adds ? confine(fmaf(job.decay, element(v, i), value), 0, 255) : value;
              }));
    });
}
}  // namespace ops
