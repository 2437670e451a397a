// Draws the picture on the canvas, and then the background around it and the heat maps.
#include "resample.cuh"

// 0 to 255, rounded.
__forceinline__ unsigned to_byte(float value) { return unsigned(clamp(value, 0, 255) + 0.5f); }

// The two cells around a pixel's center, and the share of the second.
struct Cells {
    int first, second;
    float t;

    __forceinline__ Cells(int pixel, int pixels, int cells) {
        const float at = fmaxf((pixel + 0.5f) * cells / pixels - 0.5f, 0);
        first = int(at), second = min(first + 1, cells - 1), t = at - first;
    }
};

__forceinline__ bool contains(const Rect& rect, int x, int y) {
    return unsigned(x - rect.x) < rect.width && unsigned(y - rect.y) < rect.height;
}

extern "C" __global__ void __launch_bounds__(RESAMPLE_THREADS)
    picture(Compose job, Resampling resampling, Stored stored) {
    resample(resampling, stored, [&](int x, int y, float3 rgb) {
        job.canvas[(job.picture.y + y) * job.pitch + job.picture.x + x] =
            to_byte(rgb.x) << 16 | to_byte(rgb.y) << 8 | to_byte(rgb.z);
    });
}

extern "C" __global__ void heat(Compose job) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= job.width || y >= job.height) return;
    unsigned pixel = contains(job.picture, x, y) ? job.canvas[y * job.pitch + x] : job.background;
    for (int i = 0; i < job.heats; i++) {
        const Heat& heat = job.heat[i];
        if (!contains(heat.rect, x, y)) continue;
        const Cells across(x - heat.rect.x, heat.rect.width, job.grid_width),
            down(y - heat.rect.y, heat.rect.height, job.grid_height);
        const auto widened = [&](int y) {
            const float* row = job.maps + (heat.map * job.grid_height + y) * job.grid_pitch;
            return 255 * heat.gain * (row[across.first] + across.t * (row[across.second] - row[across.first]));
        };
        const float upper = widened(down.first), lower = widened(down.second);
        const unsigned color = job.palette[to_byte(upper + down.t * (lower - upper))],
                       opacity = heat.overlay ? color >> 24 : 255;
        // Alpha runs to 256, so that a shift divides; red and blue share one product.
        const unsigned alpha = opacity + (opacity >> 7);
        const auto mix = [&](unsigned mask) {
            return ((color & mask) * alpha + (pixel & mask) * (256 - alpha)) >> 8 & mask;
        };
        pixel = mix(0xff00ff) | mix(0xff00);
    }
    job.canvas[y * job.pitch + x] = pixel;
}
