// Sums and extremes, in one launch: the last block to finish combines the results of all.
#include "ops_common.cuh"

namespace ops {
// `add(state, value, index)` takes a thread's samples in rising order. A State has two words.
template <class State, class Add, class Combine, class Finish>
__forceinline__ void reduce(const View& in, const View& out, const Reduction& job, State neutral, Add add,
                            Combine combine, Finish finish) {
    constexpr int LOADS = 4;
    const int width = in.width * in.channels, quads = (width + 3) / 4;
    const int first = blockIdx.x * THREADS + threadIdx.x, threads = gridDim.x * THREADS;
    const int down = threads / quads, right = threads - down * quads;
    int y = first / quads, column = first - y * quads;
    State own = neutral;
    while (y < in.height) {
        float4 values[LOADS];
        int2 at[LOADS];
#pragma unroll
        for (int k = 0; k < LOADS; k++) {
            at[k] = {y < in.height ? 4 * column : width, y};
            values[k] = load(in, 4 * column, min(y, in.height - 1));
            column += right, y += down;
            if (column >= quads) column -= quads, y++;
        }
#pragma unroll
        for (int k = 0; k < 4 * LOADS; k++) {
            const int x = at[k / 4].x + k % 4;
            if (x < width) own = add(own, element(values[k / 4], k % 4), unsigned(at[k / 4].y) * width + x);
        }
    }
    own = block_reduce(own, neutral, combine);

    float2* partials = reinterpret_cast<float2*>(job.partials);
    bool is_last = false;
    if (threadIdx.x == 0) {
        memcpy(partials + blockIdx.x, &own, sizeof(State));
        __threadfence();
        // The count wraps to 0 for the next launch.
        is_last = atomicInc(job.finished, gridDim.x - 1) == gridDim.x - 1;
        __threadfence();
    }
    if (!__syncthreads_or(is_last)) return;
    own = neutral;
#pragma unroll
    for (int first = 0; first < REDUCE_BLOCKS; first += THREADS) {
        State other = neutral;
        if (first + threadIdx.x < gridDim.x) {
            const float2 words = __ldcg(partials + first + threadIdx.x);
            memcpy(&other, &words, sizeof(State));
        }
        own = combine(own, other);
    }
    own = block_reduce(own, neutral, combine);
    if (threadIdx.x == 0) *row<float2>(out, 0) = finish(own);
}

KERNEL sum(View in, View out, Reduction job) {
    reduce(
        in, out, job, float2{}, [](float2 s, float v, int) { return float2{s.x + v}; },
        [](float2 a, float2 b) { return float2{a.x + b.x}; }, [&](float2 s) { return float2{s.x / job.divisor, 0}; });
}

// The least and the greatest sample; the greatest comes first if the sign is positive.
KERNEL extremes(View in, View out, Reduction job) {
    const auto widen = [](float2 a, float2 b) { return float2{fminf(a.x, b.x), fmaxf(a.y, b.y)}; };
    reduce(
        in, out, job, float2{infinity(), -infinity()}, [&](float2 s, float v, int) { return widen(s, {v, v}); }, widen,
        [&](float2 s) { return job.sign > 0 ? float2{s.y, s.x} : s; });
}

// The greatest of sign * sample.
KERNEL find(View in, View out, Reduction job) {
    reduce(
        in, out, job, Best{-infinity(), 0},
        [&](Best s, float v, int index) { return job.sign * v > s.score ? Best{job.sign * v, index} : s; },
        [](Best a, Best b) { return a.better(b); },
        [&](Best s) { return float2{job.sign * s.score, __int_as_float(s.index)}; });
}
}  // namespace ops
