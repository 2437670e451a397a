// Packs an array of any strides and type. src/image/array/gather.rs is its twin.
#include "ops_common.cuh"

namespace ops {

__forceinline__ unsigned level(const Gather& job, const unsigned char* at) {
    if (job.bytes == 1) return *at;
    if (!job.floats) return *reinterpret_cast<const unsigned short*>(at);
    float value;
    if (job.bytes == 2) {
        asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(*reinterpret_cast<const unsigned short*>(at)));
    } else {
        value = job.bytes == 4 ? *reinterpret_cast<const float*>(at) : float(*reinterpret_cast<const double*>(at));
    }
    if (!(value >= job.limits[0] && value <= job.limits[1])) *job.fault = 1;
    return __float2uint_rn(__saturatef(value) * 65535);
}

KERNEL gather(Gather job) {
    const int x = thread_column() / job.colors, color = thread_column() % job.colors;
    if (x >= job.width) return;
    const unsigned opaque = job.bytes == 1 ? 0xff : 0xffff;
    const auto read = [&](int y) {
        const unsigned char* pixel = job.from + y * job.strides[0] + x * job.strides[1];
        const unsigned sample = level(job, pixel + color * job.strides[2]);
        if (!job.alpha) return sample;
        const unsigned alpha = level(job, pixel + job.colors * job.strides[2]);
        return (sample * alpha + (job.backdrop & opaque) * (opaque - alpha) + opaque / 2) / opaque;
    };
    for_rows<SAMPLE_ROWS>(job.height, read, [&](int y, unsigned value) {
        const long long at = y * job.pitch + thread_column();
        if (job.bytes == 1) {
            job.to[at] = value;
        } else {
            reinterpret_cast<unsigned short*>(job.to)[at] = value;
        }
    });
}
}  // namespace ops
