// One tile of a level of a Gaussian pyramid. Several halvings are one filter, so that one launch
// makes several levels.
#include "filter.cuh"
#include "source.cuh"

extern "C" __global__ void __launch_bounds__(TILE_THREADS, 3) pyramid(Frames frames, int jobs) {
    const Pyramid& job = fetch_job<Pyramid>(frames, jobs);
    const int pitch = job.pitch, quads = job.passes[0].lines / 4;
    float *tile = dynamic_shared() + job.bank.words, *between = tile + job.rows * pitch;
    stage_bank(frames.table, job.bank);
    await_inputs();
    with_kind<float4>(job.source, [&](auto samples) {
        const Source source = job.source;
        const float *now = slot_now(frames) + source.at, *before = slot_before(frames) + source.at;
        // A thread keeps its column; a row takes a power of two of threads.
        const int shift = 32 - __clz(quads - 1), x = 4 * (threadIdx.x & ((1 << shift) - 1)), step = TILE_THREADS >> shift;
        const int rows = x < 4 * quads ? job.rows : 0;
        for (int first = threadIdx.x >> shift; first < rows; first += 5 * step) {
            decltype(samples) loaded[5];
#pragma unroll
            for (int k = 0; k < 5; k++) {
                const int at = min(first + k * step, rows - 1) * source.pitch + x;
                loaded[k].load(now + at, before + at);
            }
#pragma unroll
            for (int k = 0; k < 5; k++) {
                const auto value = [&](int i) { return loaded[k].value(source, i); };
                if (first + k * step < rows) quad(tile + (first + k * step) * pitch + x) = {value(0), value(1), value(2), value(3)};
            }
        }
    });
    float* out = slot_now(frames) + job.out;
#pragma unroll 1
    for (int i = 0; i < 2; i++) {
        __syncthreads();
        run_pass(dynamic_shared(), job.passes[i], i == 0 ? tile : between, pitch, between,
                 [&](int x, int y, float4 four) { quad(out + y * job.out_pitch + x) = four; });
    }
}
