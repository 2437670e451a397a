// The sum of the channels, and find-max with inertia and inhibition of return.
// src/model/attention.rs gives the math. One block takes a batch's frames in order.
#include "common.cuh"

// The lowest index wins a tie.
struct Best {
    float score;
    int index;

    __forceinline__ Best better(Best other) const {
        return other.score > score || (other.score == score && other.index < index) ? other : *this;
    }
};

// The best of the peaks, and the place that inertia holds with its priority.
struct Rivals {
    Best peak, held;
    float held_priority;
};

// Calls `visit(x, y, index)` for every fourth cell of each row.
template <class Visit> __forceinline__ void for_quads(const Attention& job, Visit visit) {
    const int quads = (job.width + 3) / 4;
#pragma unroll 2
    for (int i = threadIdx.x; i < quads * job.height; i += blockDim.x) {
        const int y = quotient(i, quads), x = 4 * (i - y * quads);
        visit(x, y, y * job.pitch + x);
    }
}

// G around `center` at (x..x+3, y).
__forceinline__ float4 gaussian(const Attention& job, const float* table, Held center, int x, int y) {
    const auto falloff = [&](int distance) { return __ldg(table + job.falloff + abs(distance)); };
    const int dx = x - center.x;
    return falloff(y - center.y) * float4{falloff(dx), falloff(dx + 1), falloff(dx + 2), falloff(dx + 3)};
}

// Writes saliency and the leading channel to the slot and to the host, and returns the peak.
__forceinline__ float sum_channels(const Attention& job, float* maps, float* report, bool cut) {
    const int size = job.height * job.pitch;
    float peak = 0;
    for_quads(job, [&](int x, int y, int at) {
        float4 channels[CHANNELS];
#pragma unroll
        for (int c = 0; c < CHANNELS; c++) channels[c] = quad(maps + (1 + c) * size + at);
        float4 sum{}, most{};
        uchar4 leading{};
#pragma unroll
        for (int c = 0; c < CHANNELS; c++) {
            // Across a cut, flicker and motion are 0.
            if (cut && c >= STILL_CHANNELS) quad(maps + (1 + c) * size + at) = channels[c] = {};
            const float4 v = channels[c];
            sum = sum + v;
            if (v.x > most.x) most.x = v.x, leading.x = c;
            if (v.y > most.y) most.y = v.y, leading.y = c;
            if (v.z > most.z) most.z = v.z, leading.z = c;
            if (v.w > most.w) most.w = v.w, leading.w = c;
        }
        quad(maps + at) = quad(report + job.report_saliency + at) = sum;
        reinterpret_cast<uchar4*>(report + job.report_leading)[(y * job.leading_pitch + x) / 4] = leading;
        peak = fmaxf(peak, fmaxf(fmaxf(sum.x, sum.y), fmaxf(sum.z, sum.w)));
    });
    return block_reduce(peak, 0.0f, [](float a, float b) { return fmaxf(a, b); });
}

// The highest saliency in the 3x3 cells around each of (x..x+3, y). Padding is 0.
__forceinline__ float4 neighborhood(const Attention& job, const float* saliency, int x, int y) {
    float columns[6] = {};
#pragma unroll
    for (int dy = -1; dy <= 1; dy++) {
        const float* row = saliency + min(max(y + dy, 0), job.height - 1) * job.pitch;
        const float4 four = quad(row + x);
        const float values[6] = {row[max(x - 1, 0)], four.x, four.y, four.z, four.w, row[min(x + 4, job.width - 1)]};
#pragma unroll
        for (int i = 0; i < 6; i++) columns[i] = fmaxf(columns[i], values[i]);
    }
    const auto around = [&](int i) { return fmaxf(columns[i], fmaxf(columns[i + 1], columns[i + 2])); };
    return {around(0), around(1), around(2), around(3)};
}

// Writes the priority A, and returns the index of the winner.
__forceinline__ int find_max(const Attention& job, const float* table, float* maps, Held held, bool first, float peak, float scale) {
    const Rivals neutral{{-HIGHEST, -1}, {0, -1}, -HIGHEST};
    Rivals own = neutral;
    for_quads(job, [&](int x, int y, int at) {
        const float4 saliency = quad(maps + at), around = neighborhood(job, maps, x, y);
        const float4 inertia = job.inertia * held.factor * gaussian(job, table, held, x, y);
        const float4 raw = saliency + scale * (inertia - (first ? float4{} : quad(job.inhibition + at)));
        float priority[4];
#pragma unroll
        for (int i = 0; i < 4; i++) {
            const float s = element(saliency, i), pull = s * element(inertia, i);
            priority[i] = clamp(element(raw, i), job.limits[0], job.limits[1]);
            if (x + i >= job.width) continue;
            const bool competes = job.min_peak == 0 || (s >= job.min_peak * peak && s >= element(around, i));
            if (competes && priority[i] > own.peak.score) own.peak = {priority[i], at + i};
            // The place that inertia holds competes too, since a moving object need not be a peak.
            if (s >= job.least_held * peak && pull > own.held.score) own.held = {pull, at + i}, own.held_priority = priority[i];
        }
        quad(maps + PRIORITY_MAP * job.height * job.pitch + at) = {priority[0], priority[1], priority[2], priority[3]};
    });
    const Rivals best = block_reduce(own, neutral, [](Rivals a, Rivals b) {
        const Best held = a.held.better(b.held);
        return Rivals{a.peak.better(b.peak), held, held.index == a.held.index ? a.held_priority : b.held_priority};
    });
    return best.held_priority > best.peak.score ? best.held.index : best.peak.index;
}

extern "C" __global__ void __launch_bounds__(ATTENTION_THREADS) attention(Frames frames, Attention job) {
    const int size = job.height * job.pitch;
    Held held = *job.held;
    for (int frame = 0; frame < job.frames; frame++) {
        float *slot = frames.first + frame * frames.stride, *maps = slot + job.maps;
        float* report = job.report + frame * job.report_stride;
        const Step step = job.steps[frame];
        const bool cut = slot[job.cut] != 0, first = step.first || cut;
        bool stands_out = false;
        for (int i = threadIdx.x; i < job.features; i += blockDim.x) {
            stands_out |= slot[job.peaks + i] > job.threshold && !(cut && i >= job.still_features);
        }
        const float peak = sum_channels(job, maps, report, cut), scale = job.relative ? peak : 1;
        if (first) held = {};
        const int index = find_max(job, frames.table, maps, held, first, peak, scale);
        const bool found = (__syncthreads_or(stands_out) || job.threshold < 0) && scale > 0 && index >= 0;

        const int y = found ? quotient(index, job.pitch) : 0, x = found ? index - y * job.pitch : 0;
        const float dx = x - held.x, dy = y - held.y;
        const bool stays = held.factor > 0 && dx * dx + dy * dy <= job.jump_squared;
        held = {x, y, !found ? 0 : stays ? fmaxf(held.factor * step.inertia_decay, job.negligible) : 1};
        if (threadIdx.x == 0) *reinterpret_cast<Report*>(report) = {found, x, y, cut};
        for_quads(job, [&](int x, int y, int at) {
            const float4 g = gaussian(job, frames.table, held, x, y), old = first ? float4{} : quad(job.inhibition + at);
            const float4 raised = step.inhibition_decay * old + (found ? step.inhibition_gain : 0) * g;
            const auto limit = [&](float h) { return h < job.negligible ? 0 : fminf(h, job.limits[1]); };
            const float4 inhibition{limit(raised.x), limit(raised.y), limit(raised.z), limit(raised.w)};
            quad(job.inhibition + at) = inhibition;
            quad(maps + INHIBITION_MAP * size + at) = scale * inhibition;
            quad(maps + INERTIA_MAP * size + at) = scale * (job.inertia * held.factor * g);
        });
    }
    if (threadIdx.x == 0) *job.held = held;
}
