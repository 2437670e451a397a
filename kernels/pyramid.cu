// One tile of a level of a Gaussian pyramid. Several halvings are one filter, so that one launch
// makes several levels.
#include "filter.cuh"
#include "source.cuh"

extern "C" __global__ void __launch_bounds__(TILE_THREADS, 3) pyramid(Frames frames, int jobs) {
    const Pyramid& job = fetch_job<Pyramid>(frames, jobs);
    const int pitch = job.pitch, quads = job.passes[0].lines / 4;
    float *tile = dynamic_shared() + job.bank.words, *between = tile + job.rows * pitch;
    stage_bank(frames, job.bank, [&] {
        with_kind<4, false>(job.source, [&](auto samples) {
            const Source source = job.source;
            const float *now = slot_now(frames) + source.at, *before = slot_before(frames) + source.at;
            const auto place = [&](int i, int pitch) { return 4 * i + quotient(i, quads) * (pitch - 4 * quads); };
            const auto load = [&](int i) {
                samples.load(source, now + place(i, source.pitch), before + place(i, source.pitch));
                return samples;
            };
            for_each_loaded<5>(job.rows * quads, load, [&](int i, const auto& loaded) {
                const auto value = [&](int k) { return loaded.value(source, k, 0, 0); };
                quad(tile + place(i, pitch)) = {value(0), value(1), value(2), value(3)};
            });
        });
    });
    float* out = slot_now(frames) + job.out;
#pragma unroll 1
    for (int i = 0; i < 2; i++) {
        __syncthreads();
        run_pass(dynamic_shared(), job.passes[i], i == 0 ? tile : between, pitch, between,
                 [&](int x, int y, float4 four) { quad(out + y * job.out_pitch + x) = four; });
    }
}
