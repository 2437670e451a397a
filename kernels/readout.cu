// The learned readout, one step a launch. src/model/readout gives the math.
#include "convolve.cuh"

__forceinline__ float4 least(float4 a, float4 b) {
    return {fminf(a.x, b.x), fminf(a.y, b.y), fminf(a.z, b.z), fminf(a.w, b.w)};
}

// The place of a tensor's cell, counted row by row.
__forceinline__ int place(const Tensor& tensor, int cell) {
    const int y = cell / tensor.width;
    return tensor.at + y * tensor.pitch + (cell - y * tensor.width) * tensor.channels;
}

// One output of a filter over `sample(input)`, with UNROLL samples in flight.
template <int UNROLL, class Sample>
__forceinline__ auto filtered(const float* table, Taps taps, int output, Sample sample) {
    const int2 window = __ldg(entry<int2>(table, taps.windows) + output);
    decltype(sample(0)) sum{};
#pragma unroll 1
    for (int first = 0; first < taps.span; first += UNROLL) {
#pragma unroll
        for (int i = 0; i < UNROLL; i++) {
            const int tap = min(first + i, taps.span - 1);
            sum = mul_add(__ldg(table + window.y + tap) * (tap == first + i), sample(window.x + tap), sum);
        }
    }
    return sum;
}

__forceinline__ void feed(const Frames& frames, const Feed& job) {
    await_inputs();
    const int cell = job.first + threadIdx.x, y = cell / job.out.width;
    if (y >= job.out.height) return;
    float* slot = slot_now(frames);
    const int x = cell - y * job.out.width;
    const float4 v = filtered<3>(frames.table, job.y, y, [&](int row) {
        return filtered<3>(frames.table, job.x, x, [&](int column) {
            const float* at = slot + row * job.pitch + column;
            return float4{at[job.planes[0]], at[job.planes[1]], at[job.planes[2]]};
        });
    });
    quad(slot + place(job.out, cell)) = job.temporal
                                            ? float4{logf(1 + fmaxf(v.x, 0)), logf(1 + fmaxf(v.y, 0))}
                                            : mul_add(job.gain, v, {job.offsets[0], job.offsets[1], job.offsets[2]});
}

// A block takes four channels.
__forceinline__ void mean(float* slot, const Tensor& input, const Tensor& out) {
    const int cells = input.width * input.height;
    float4 sum{};
    for_each_loaded<4>(
        cells, [&](int i) { return quad(slot + place(input, i) + 4 * blockIdx.x); },
        [&](int, float4 v) { sum = sum + v; });
    sum = block_reduce(sum, float4{}, [](float4 a, float4 b) { return a + b; });
    if (threadIdx.x == 0) quad(slot + out.at + 4 * blockIdx.x) = (1.0f / cells) * sum;
}

// What the bands add up.
struct Partial {
    float4 low, high, sum;
};

__forceinline__ Partial nothing() { return {splat(HIGHEST), splat(-HIGHEST)}; }
__forceinline__ Partial operator+(Partial a, Partial b) {
    return {least(a.low, b.low), most(a.high, b.high), a.sum + b.sum};
}
__forceinline__ Partial block_sum(Partial own) {
    return block_reduce(own, nothing(), [](Partial a, Partial b) { return a + b; });
}

// The first cell of this block's band of the grid, and the number of them with padding.
__forceinline__ int2 band(const Density& job) {
    return {BAND * int(blockIdx.x) * job.pitch, min(BAND, job.y.outputs - BAND * int(blockIdx.x)) * job.pitch};
}

// saliency <- exp(logits - their peak) bias prior.
__forceinline__ void exponentiate(const float* table, float* slot, const Density& job) {
    const Tensor &logits = job.logits, &blocks = job.blocks;
    const int first = band(job).x, cells = band(job).y;
    // The band's rows, enlarged along y only.
    float *tall = dynamic_shared(), peak = -HIGHEST;
    for (int i = threadIdx.x; i < cells / job.pitch * logits.width; i += blockDim.x) {
        const int row = i / logits.width;
        const float* column = slot + logits.at + (i - row * logits.width) * logits.channels;
        tall[i] = filtered<8>(table, job.y, BAND * blockIdx.x + row, [&](int y) { return column[y * logits.pitch]; });
    }
    for_each_loaded<12>(
        logits.width * logits.height, [&](int i) { return slot[place(logits, i)]; },
        [&](int, float v) { peak = fmaxf(peak, v); });
    peak = block_reduce(peak, -HIGHEST, [](float a, float b) { return fmaxf(a, b); });
    Partial own = nothing();
    const int all = blocks.width * blocks.height, share = (all + gridDim.x - 1) / gridDim.x;
    for_each_loaded<4>(
        share, [&](int i) { return quad(slot + place(blocks, min(int(blockIdx.x) * share + i, all - 1))); },
        [&](int, float4 v) { own = own + Partial{v, v}; });
    const auto weigh = [&](int i) {
        const int row = i / job.pitch, x = min(i - row * job.pitch, job.x.outputs - 1);
        const float logit = filtered<8>(table, job.x, x, [&](int x) { return tall[row * logits.width + x]; });
        // The bias is 0 in the padding.
        return expf(clamp(logit - peak, -job.depth, 0)) * __ldg(table + job.bias + first + i) *
               (job.prior ? job.prior[first + i] : 1);
    };
    for_each_loaded<4>(cells, weigh, [&](int i, float value) { own.sum.x += slot[job.maps + first + i] = value; });
    own = block_sum(own);
    if (threadIdx.x == 0) reinterpret_cast<Partial*>(slot + job.partial)[blockIdx.x] = own;
}

// Scales saliency to sum to 1.
__forceinline__ void distribute(float* slot, const Density& job) {
    Partial all = nothing();
    for (int i = threadIdx.x; i < gridDim.x; i += blockDim.x)
        all = all + reinterpret_cast<Partial*>(slot + job.partial)[i];
    all = block_sum(all);
    const float gain = all.sum.x >= 1.17549435e-38f ? 1 / all.sum.x : 0;
    const auto [first, cells] = band(job);
    for (int at = first + 4 * threadIdx.x; at < first + cells; at += 4 * blockDim.x) {
        float* maps = slot + job.maps + at;
        quad(maps) = gain * quad(maps);
        for (int c = 1; job.prior && c <= CHANNELS; c++) {
            float4& channel = quad(maps + c * job.y.outputs * job.pitch);
            channel = channel * quad(job.prior + at);
        }
    }
    if (threadIdx.x + blockIdx.x == 0) slot[job.contrast] = highest(all.high - all.low);
}

extern "C" __global__ void __launch_bounds__(READOUT_THREADS, 3) readout(Frames frames, Launch job, Density density) {
    if (job.kind == CONVOLVE) return convolve(frames, job);
    if (job.kind == FEED) return feed(frames, Feed(entry<Feed>(frames.table, job.jobs)[blockIdx.x]));
    await_inputs();
    if (job.kind == MEAN) return mean(slot_now(frames), job.input, job.out);
    if (job.kind == EXPONENTIATE) return exponentiate(frames.table, slot_now(frames), density);
    distribute(slot_now(frames), density);
}
