// A warp walks down a band of some planes and halves it, with no barrier and no shared samples.
//
// The planes lie side by side, and a lane takes a chunk of four columns of one of them. Four rows at
// a time add to the few output rows that they reach, in registers. A finished row is filtered along x
// in the same way, and the lanes hand each other their parts. The lanes at both ends only give.
#pragma once
#include "common.cuh"

// A lane's place.
struct Lane {
    Streamed plane;
    // The number and weights of its columns.
    int chunk;
    Chunk across;
    bool owns_outputs;

    // Also copies the band's chunks of rows to shared memory.
    __forceinline__ Lane(const float* table, const Walk& job) {
        const int index = quotient(job.first_lane + lane_id(), job.columns), number = index - WALK_HALO;
        chunk = job.first_lane + lane_id() - index * job.columns;
        plane = entry<Streamed>(table, job.planes)[min(max(number, 0), job.count - 1)];
        owns_outputs = lane_id() >= job.halo && lane_id() < WARP - job.halo && number < job.count;
        float4 words[sizeof(Chunk) / 16];
#pragma unroll
        for (int i = 0; i < sizeof(Chunk) / 16; i++)
            words[i] = __ldg(entry<float4>(table, job.across) + i * job.columns + chunk);
        memcpy(&across, words, sizeof(Chunk));
        stage_bank(table, job.down);
        __syncwarp();
    }
};

// Four rows of a plane that is stored, or that follows from stored ones sample by sample. Loading is
// apart from arithmetic, so that the next rows can be in flight while these are used. A slot has
// finite values all around its planes, so loads need no bounds.
struct Rows {
    const float *here, *earlier;
    int kind, pitch;
    float gain;
    float4 now[4], before[4] = {};

    __forceinline__ Rows(const Frames& frames, const Walk& job, const Lane& lane)
        : kind(job.kind), pitch(job.pitch), gain(lane.plane.gain) {
        const int at = lane.plane.at + 4 * ((job.top - job.lead) * pitch + lane.chunk);
        here = settled(slot_now(frames) + at), earlier = settled(slot_before(frames) + at);
    }

    __forceinline__ void load_next() {
#pragma unroll
        for (int r = 0; r < 4; r++) now[r] = quad(here + r * pitch);
        here += 4 * pitch;
        if (kind != DIFFERENCE) return;
#pragma unroll
        for (int r = 0; r < 4; r++) before[r] = quad(earlier + r * pitch);
        earlier += 4 * pitch;
    }

    // Starts the chunk this far past the next on its way to the cache. Two lanes share a 32-byte sector.
    __forceinline__ void prefetch(int chunks) const {
#pragma unroll
        for (int r = 0; r < 4; r += 2) {
            const int at = (4 * chunks + r + lane_id() % 2) * pitch;
            prefetch_to_cache(here + at);
            if (kind == DIFFERENCE) prefetch_to_cache(earlier + at);
        }
    }

    // The rows last loaded. Branches, and not templates, keep a walk within the instruction cache.
    __forceinline__ auto& take() {
        if (kind == RECTIFIED) {
#pragma unroll
            for (float4& row : now) row = rectify(gain * row);
        } else if (kind == DIFFERENCE) {
#pragma unroll
            for (int r = 0; r < 4; r++) now[r] = most(now[r] - before[r], gain * (now[r] - before[r]));
        }
        return now;
    }
};

// HALVINGS halvings of TAPS taps each, as one filter. Chunk c reaches the SPAN outputs from
// c OUTPUTS - BEFORE on, and is the last to reach the first OUTPUTS of them.
template <int TAPS, int HALVINGS>
struct Halving {
    static constexpr int STEP = 1 << HALVINGS, RADIUS = TAPS / 2 * (STEP - 1);
    static constexpr int OUTPUTS = 4 / STEP, BEFORE = RADIUS / STEP, SPAN = BEFORE + (RADIUS + 3) / STEP + 1;
    using Weights = const float (*)[4];

    float4 sums[SPAN] = {};

    // sum + the share of a chunk's samples in its output k.
    template <class T, class Sample>
    static __forceinline__ T reach(Weights weights, int k, Sample sample, T sum) {
        const float4 four = quad(weights[k]);
#pragma unroll
        for (int i = 0; i < 4; i++) {
            const int tap = i - (k - BEFORE) * STEP;
            if (-RADIUS <= tap && tap <= RADIUS) sum = mul_add(element(four, i), sample(i), sum);
        }
        return sum;
    }

    // Adds the next four rows.
    __forceinline__ void add(Weights down, const float4 (&rows)[4]) {
#pragma unroll
        for (int k = 0; k < SPAN; k++) {
            sums[k] = reach(
                down, k, [&](int r) { return rows[r]; }, k + OUTPUTS < SPAN ? sums[(k + OUTPUTS) % SPAN] : float4{});
        }
    }

    // Filters one of the rows just finished along x. The lane's outputs go to `out`, if they are `wanted`.
    __forceinline__ void finish(int row, Weights across, bool wanted, float* out) const {
        const auto part = [&](int k) { return reach(across, k, [&](int i) { return element(sums[row], i); }, 0.0f); };
        struct alignas(4 * OUTPUTS) Outputs {
            float at[OUTPUTS];
        } own;
#pragma unroll
        for (int o = 0; o < OUTPUTS; o++) {
            own.at[o] = part(BEFORE + o);
#pragma unroll
            for (int lanes = 1; lanes * OUTPUTS <= BEFORE + o; lanes++) {
                own.at[o] += __shfl_down_sync(ALL_LANES, part(BEFORE + o - lanes * OUTPUTS), lanes);
            }
#pragma unroll
            for (int lanes = 1; BEFORE + o + lanes * OUTPUTS < SPAN; lanes++) {
                own.at[o] += __shfl_up_sync(ALL_LANES, part(BEFORE + o + lanes * OUTPUTS), lanes);
            }
        }
        if (wanted) *reinterpret_cast<Outputs*>(out) = own;
    }
};
