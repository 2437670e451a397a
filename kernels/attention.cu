// Find-max with inertia and inhibition of return. src/model/attention.rs gives the math.
// One block takes a batch's frames in order.
#include "common.cuh"

// The best of the peaks, and the place that inertia holds with its priority.
struct Rivals {
    Best peak, held;
    float held_priority;
};

// Four neighboring cells.
struct Cells {
    float4 saliency, inhibition;
};

// One frame's view of the maps.
struct Frame {
    const Attention& job;
    float* maps;
    bool first;

    // Calls `visit(x, y, index, cells)` for every fourth cell of each row.
    template <class Visit> __forceinline__ void for_quads(Visit visit) const {
        const auto load = [&](int i) { return Cells{quad(maps + 4 * i), quad(job.inhibition + 4 * i)}; };
        for_each_loaded<3>(job.height * job.pitch / 4, load, [&](int i, Cells cells) {
            const int y = quotient(i, job.pitch / 4), x = 4 * i - y * job.pitch;
            if (first) cells.inhibition = {};
            if (x < job.width) visit(x, y, 4 * i, cells);
        });
    }

    __forceinline__ float4& output(int map, int index) const { return quad(maps + map * job.height * job.pitch + index); }

    // G around `center` at (x..x+3, y).
    __forceinline__ float4 gaussian(Held center, int x, int y) const {
        const float dx = x - center.x, dy = y - center.y;
        const auto at = [&](float dx) { return fast_exp2(job.falloff * fmaf(dx, dx, dy * dy)); };
        return {at(dx), at(dx + 1), at(dx + 2), at(dx + 3)};
    }

    __forceinline__ bool is_local_maximum(int x, int y, float value) const {
        float around = 0;
#pragma unroll
        for (int i = 0; i < 9; i++) {
            around = fmaxf(around, maps[min(max(y + i / 3 - 1, 0), job.height - 1) * job.pitch + min(max(x + i % 3 - 1, 0), job.width - 1)]);
        }
        return value >= around;
    }

    // The index of the winner. With `keep`, it also writes the priority A.
    __forceinline__ int find_max(Held held, float peak, float scale, bool keep) const {
        const Rivals neutral{{-HIGHEST, -1}, {0, -1}, -HIGHEST};
        Rivals own = neutral;
        for_quads([&](int x, int y, int at, const Cells& cells) {
            const float top = highest(cells.saliency);
            if (!keep && top < fminf(job.min_peak, job.least_held) * peak) return;
            const float4 inertia = job.inertia * held.factor * gaussian(held, x, y);
            const float4 raw = mul_add(scale, inertia - cells.inhibition, cells.saliency);
            float priority[4];
            unsigned rivals = 0;
#pragma unroll
            for (int i = 0; i < 4; i++) {
                const float s = element(cells.saliency, i), pull = s * element(inertia, i);
                priority[i] = clamp(element(raw, i), job.limits[0], job.limits[1]);
                const bool rises = s >= element(cells.saliency, max(i - 1, 0)) && s >= element(cells.saliency, min(i + 1, 3));
                if (job.min_peak == 0 && x + i < job.width && priority[i] > own.peak.score) own.peak = {priority[i], at + i};
                rivals |= (job.min_peak > 0 && x + i < job.width && rises && s >= job.min_peak * peak) << i;
                // The place that inertia holds competes too, since a moving object need not be a peak.
                if (s >= job.least_held * peak && pull > own.held.score) own.held = {pull, at + i}, own.held_priority = priority[i];
            }
            if (keep) output(PRIORITY_MAP, at) = {priority[0], priority[1], priority[2], priority[3]};
            for (; rivals; rivals &= rivals - 1) {
                const int i = __ffs(rivals) - 1;
                const float score = element({priority[0], priority[1], priority[2], priority[3]}, i);
                if (score > own.peak.score && is_local_maximum(x + i, y, element(cells.saliency, i))) own.peak = {score, at + i};
            }
        });
        const Rivals best = block_reduce(own, neutral, [](Rivals a, Rivals b) {
            const Best held = a.held.better(b.held);
            return Rivals{a.peak.better(b.peak), held, held.index == a.held.index ? a.held_priority : b.held_priority};
        });
        return best.held_priority > best.peak.score ? best.held.index : best.peak.index;
    }

    // h <- decay h + gain G. With `keep`, it also writes h and j in units of saliency.
    __forceinline__ void inhibit(Held held, float decay, float gain, float scale, bool keep) const {
        for_quads([&](int x, int y, int at, const Cells& cells) {
            const float4 g = gaussian(held, x, y), raised = mul_add(decay, cells.inhibition, gain * g);
            const auto limit = [&](float h) { return h < job.negligible ? 0 : fminf(h, job.limits[1]); };
            const float4 inhibition{limit(raised.x), limit(raised.y), limit(raised.z), limit(raised.w)};
            quad(job.inhibition + at) = inhibition;
            if (!keep) return;
            output(INHIBITION_MAP, at) = scale * inhibition;
            output(INERTIA_MAP, at) = scale * (job.inertia * held.factor * g);
        });
    }
};

extern "C" __global__ void __launch_bounds__(ATTENTION_THREADS) attention(Frames frames, Attention job) {
    const auto verdict = [&](int frame) { return reinterpret_cast<volatile int*>(job.reports + frame * job.report_stride); };
    await_inputs();
    if (threadIdx.x < job.frames) *verdict(threadIdx.x) = MAPS_READY;
    __syncthreads();
    Held held = *job.held;
    for (int frame = 0; frame < job.frames; frame++) {
        float* slot = frames.first + frame * frames.stride;
        const Step step = job.steps[frame];
        const auto still_at = [&](int x, int y) {
            float sum = 0;
#pragma unroll
            for (int c = 1; c <= STILL_CHANNELS; c++) sum += slot[job.maps + (c * job.height + y) * job.pitch + x];
            return sum;
        };
        const bool departed = still_at(held.x, held.y) < job.departed * held.still;
        // Every warp finds these for itself, which saves a barrier.
        float peak = 0, still = 0, moving = 0;
        for (int i = lane_id(); i < (job.height + 3) / 4; i += WARP) peak = fmaxf(peak, slot[job.band_peaks + i]);
#pragma unroll
        for (int i = 0; i < MOST_FEATURE_MAPS; i += WARP) {
            const float value = slot[job.peaks + min(i + lane_id(), job.features - 1)];
            if (i + lane_id() < job.still_features) still = fmaxf(still, value);
            moving = fmaxf(moving, value);
        }
        const bool cut = slot[job.cut] != 0, keep = job.keep;
        const bool stands_out = __any_sync(ALL_LANES, (cut && job.still_features < job.features ? still : moving) > job.threshold);
        peak = warp_reduce(peak, [](float a, float b) { return fmaxf(a, b); });

        const Frame maps{job, slot + job.maps, step.first || cut};
        if (maps.first || departed) held = {};
        const float scale = job.relative ? peak : 1;
        const int index = maps.find_max(held, peak, scale, keep);
        const bool found = stands_out && scale > 0 && index >= 0;
        if (threadIdx.x == 0) *verdict(frame) = MAPS_READY | DECIDED | (cut ? CUT : 0) | (found ? index + 1 : 0) * WINNER;

        const int y = found ? quotient(index / 4, job.pitch / 4) : 0, x = found ? index - y * job.pitch : 0;
        const float dx = x - held.x, dy = y - held.y;
        const bool stays = held.factor > 0 && dx * dx + dy * dy <= job.jump_squared;
        held = {x, y, !found ? 0 : stays ? fmaxf(held.factor * step.inertia_decay, job.negligible) : 1, still_at(x, y)};
        maps.inhibit(held, step.inhibition_decay, found ? step.inhibition_gain : 0, scale, keep);
        __syncthreads();
    }
    if (threadIdx.x == 0) *job.held = held;
}
