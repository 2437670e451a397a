// Find-max with inertia and inhibition of return. src/model/attention.rs gives the math.
// The first block takes a batch's frames in order. Each other block sends one frame's maps to the host.
#include "common.cuh"

// The best of the peaks, and the place that inertia holds.
struct Rivals {
    Best peak, held;
};

// One frame's view of the maps.
struct Frame {
    const Attention& job;
    float* maps;
    Held held;
    bool first;
    float peak, scale;

    // Calls `visit(x, y, index)` for every fourth cell of each row.
    template <class Visit>
    __forceinline__ void for_quads(Visit visit) const {
        const int quads = (job.width + 3) / 4;
#pragma unroll 1
        for (int i = threadIdx.x; i < job.height * quads; i += blockDim.x) {
            const int y = quotient(i, quads), x = 4 * (i - y * quads);
            visit(x, y, y * job.pitch + x);
        }
    }

    __forceinline__ float4& output(int map, int index) const {
        return quad(maps + (map * job.height * job.pitch + index));
    }
    __forceinline__ float4 inhibition(int index) const { return first ? float4{} : quad(job.inhibition + index); }

    // G around the held place.
    __forceinline__ float gaussian(float x, float y) const {
        const float dx = x - held.x, dy = y - held.y;
        return fast_exp2(job.falloff * fmaf(dx, dx, dy * dy));
    }

    __forceinline__ float4 gaussians(float x, float y) const {
        return {gaussian(x, y), gaussian(x + 1, y), gaussian(x + 2, y), gaussian(x + 3, y)};
    }
    __forceinline__ float4 inertia(int x, int y) const { return job.inertia * held.factor * gaussians(x, y); }

    // A = S + scale (j - h).
    __forceinline__ float priority(float s, float j, float h) const {
        return clamp(fmaf(scale, __fsub_rn(j, h), s), job.limits[0], job.limits[1]);
    }

    // Each cell's highest neighbor, or the cell itself. Padding is 0, and saliency is not negative.
    __forceinline__ float4 highest_around(int x, int y, int index, float4 saliency) const {
        const float *row = maps + index, *above = maps + (y > 0 ? index - job.pitch : index),
                    *below = maps + (y + 1 < job.height ? index + job.pitch : index);
        const auto column = [&](int i) { return fmaxf(row[i], fmaxf(above[i], below[i])); };
        const float4 v = most(saliency, most(quad(above), quad(below)));
        const float left = x > 0 ? column(-1) : 0, right = x + 4 < job.width ? column(4) : 0;
        const float first_two = fmaxf(v.x, v.y), last_two = fmaxf(v.z, v.w);
        return {fmaxf(left, first_two), fmaxf(first_two, v.z), fmaxf(v.y, last_two), fmaxf(last_two, right)};
    }

    // The index of the winner. It also writes the priority A, if that is kept.
    __forceinline__ int find_max() const {
        const Rivals neutral{{-HIGHEST, -1}, {0, -1}};
        const float least_peak = job.min_peak * peak, least_held = job.least_held * peak;
        Rivals own = neutral;
        for_quads([&](int x, int y, int at) {
            const float4 saliency = quad(maps + at), h = inhibition(at);
            if (!job.keep && highest(saliency) < fminf(least_peak, least_held)) return;
            const float4 j = inertia(x, y), around = job.min_peak > 0 ? highest_around(x, y, at, saliency) : saliency;
            float a[4];
#pragma unroll
            for (int i = 0; i < 4; i++) {
                const float s = element(saliency, i), pull = s * element(j, i);
                a[i] = priority(s, element(j, i), element(h, i));
                if (x + i < job.width && s >= least_peak && s >= element(around, i) && a[i] > own.peak.score)
                    own.peak = {a[i], at + i};
                // The place that inertia holds competes too, since a moving object need not be a peak.
                if (s >= least_held && pull > own.held.score) own.held = {pull, at + i};
            }
            if (job.keep) output(PRIORITY_MAP, at) = {a[0], a[1], a[2], a[3]};
        });
        const Rivals best = block_reduce(
            own, neutral, [](Rivals a, Rivals b) { return Rivals{a.peak.better(b.peak), a.held.better(b.held)}; });
        if (best.held.index < 0) return best.peak.index;
        const int at = best.held.index, y = quotient(at / 4, job.pitch / 4);
        const float a = priority(maps[at], job.inertia * held.factor * gaussian(at - y * job.pitch, y),
                                 first ? 0 : job.inhibition[at]);
        return a > best.peak.score ? at : best.peak.index;
    }

    // h <- decay h + gain G. It also writes h and j in units of saliency, if they are kept.
    __forceinline__ void inhibit(float decay, float gain) const {
        for_quads([&](int x, int y, int at) {
            const float4 raised = mul_add(decay, inhibition(at), gain * gaussians(x, y));
            const auto limit = [&](float h) { return h < job.negligible ? 0 : fminf(h, job.limits[1]); };
            const float4 h{limit(raised.x), limit(raised.y), limit(raised.z), limit(raised.w)};
            quad(job.inhibition + at) = h;
            if (!job.keep) return;
            output(INHIBITION_MAP, at) = scale * h;
            output(INERTIA_MAP, at) = scale * inertia(x, y);
        });
    }
};

// Copies the leading channels and saliency, which follow each other, to a frame's report.
__forceinline__ void send_maps(const Attention& job, const float* slot, float* report) {
    for_each_loaded<4>((job.maps + job.height * job.pitch - job.leading) / 4,
                       [&](int i) { return quad(slot + (job.leading + 4 * i)); },
                       [&](int i, float4 four) { quad(report + (REPORT_FLAGS + 4 * i)) = four; });
    __syncthreads();
    if (threadIdx.x > 0) return;
    __threadfence_system();
    reinterpret_cast<volatile int*>(report)[MAPS_FLAG] = 1;
}

extern "C" __global__ void __launch_bounds__(ATTENTION_THREADS) attention(Frames frames, Attention job) {
    const auto slot_of = [&](int frame) { return settled(frames.first + frame * frames.stride); };
    const auto report_of = [&](int frame) { return settled(job.reports + frame * job.report_stride); };
    // The frame before has ended, or else the kernel before this one could not have let it start.
    Held held = *job.held;
    await_inputs();
    if (blockIdx.x > 0) return send_maps(job, slot_of(blockIdx.x - 1), report_of(blockIdx.x - 1));
    for (int frame = 0; frame < gridDim.x - 1; frame++) {
        float *slot = slot_of(frame), *maps = settled(slot + job.maps);
        const Step step = job.steps[frame];
        const auto still_at = [&](int x, int y) {
            float sum = 0;
#pragma unroll
            for (int c = 1; c <= STILL_CHANNELS; c++) sum += maps[(c * job.height + y) * job.pitch + x];
            return sum;
        };
        const float still = still_at(held.x, held.y),
                    contrast = slot[job.peaks + min(int(threadIdx.x), job.features - 1)];
        const bool cut = slot[job.cut] != 0;
        // The peaks of saliency, and of the feature maps that count.
        float2 own{};
        for_each_loaded<3>(
            job.height * job.pitch / 4, [&](int i) { return quad(maps + 4 * i); },
            [&](int, float4 v) { own.x = fmaxf(own.x, highest(v)); });
        if (threadIdx.x < (cut ? job.still_features : job.features)) own.y = contrast;
        const float2 peaks =
            block_reduce(own, float2{}, [](float2 a, float2 b) { return float2{fmaxf(a.x, b.x), fmaxf(a.y, b.y)}; });

        Frame view{job, maps, held, step.first || cut, peaks.x, job.relative ? peaks.x : 1};
        if (view.first || still < job.departed * held.still) view.held = held = {};
        const int index = view.find_max();
        const bool found = peaks.y > job.threshold && view.scale > 0 && index >= 0;
        if (threadIdx.x == 0)
            reinterpret_cast<volatile int*>(report_of(frame))[VERDICT_FLAG] =
                DECIDED | (cut ? CUT : 0) | (found ? index + 1 : 0) * WINNER;

        const int y = found ? quotient(index / 4, job.pitch / 4) : 0, x = found ? index - y * job.pitch : 0;
        const float dx = x - held.x, dy = y - held.y;
        const bool stays = held.factor > 0 && dx * dx + dy * dy <= job.jump_squared;
        view.held = held = {x, y,
                            !found  ? 0
                            : stays ? fmaxf(held.factor * step.inertia_decay, job.negligible)
                                    : 1,
                            still_at(x, y)};
        // Every thread has read h for the verdict.
        __syncthreads();
        view.inhibit(step.inhibition_decay, found ? step.inhibition_gain : 0);
    }
    if (threadIdx.x == 0) *job.held = held;
}
