// Filters and decimates one tile of a source.
//
// A thread walks down a column, four rows at a time, and adds them to the few output rows that they
// reach, in registers. Finished rows go to shared memory, where the block filters them along x.
#pragma once
#include "filter.cuh"
#include "source.cuh"

// `outputs` gives the MAPS values that are filtered for each chunk of samples.
template <int MAPS, int REACH, class Sample, class Outputs>
__forceinline__ void shrink_column(const Frames& frames, const Shrink& job, const Chunk* chunks, int x, Outputs outputs,
                                   float* column) {
    const Source source = job.source;
    const float *now = slot_now(frames), *before = slot_before(frames);
    const int top = job.top, rows = job.rows, pitch = job.pitch, count = job.chunks;
    int y = 4 * job.first_chunk;
    Sample ahead[4];
    const auto load = [&] {
#pragma unroll
        for (int r = 0; r < 4; r++) ahead[r].load(source, now, before, x, min(y + r, source.height - 1));
        y += 4;
    };
    float sums[REACH][MAPS] = {};
    int row = chunks[0].first_row;
    const auto finish_row = [&] {
#pragma unroll
        for (int m = 0; m < MAPS; m++) {
            if (unsigned(row - top) < rows) column[(m * rows + row - top) * pitch] = sums[0][m];
#pragma unroll
            for (int k = 0; k < REACH; k++) sums[k][m] = k + 1 < REACH ? sums[k + 1][m] : 0;
        }
        row++;
    };
    load();
    for (const Chunk* chunk = chunks; chunk < chunks + count; chunk++) {
        const float4 samples{ahead[0].value(source), ahead[1].value(source), ahead[2].value(source), ahead[3].value(source)};
        load();
        while (row < chunk->first_row) finish_row();
        float4 values[MAPS];
        outputs(*chunk, samples, values);
#pragma unroll
        for (int k = 0; k < REACH; k++) {
            const float4 weights = quad(chunk->weights[k]);
#pragma unroll
            for (int m = 0; m < MAPS; m++) {
#pragma unroll
                for (int r = 0; r < 4; r++) sums[k][m] = fmaf(element(weights, r), element(values[m], r), sums[k][m]);
            }
        }
    }
    while (row < top + rows) finish_row();
}

// Shared memory holds the tile's chunks, then its rows; the caller may use what follows.
// `outputs_at(x)` makes the `outputs` of a column.
template <int MAPS, int REACH, class OutputsAt>
__forceinline__ void shrink(const Frames& frames, const Shrink& job, OutputsAt outputs_at) {
    constexpr int CHUNK_QUADS = sizeof(Chunk) / sizeof(float4);
    float4* staged = reinterpret_cast<float4*>(dynamic_shared());
    for (int i = threadIdx.x; i < job.chunks * CHUNK_QUADS; i += blockDim.x) {
        staged[i] = __ldg(entry<float4>(frames.table, job.y) + job.first_chunk * CHUNK_QUADS + i);
    }
    __syncthreads();
    float* tile = reinterpret_cast<float*>(staged + job.chunks * CHUNK_QUADS);
    with_kind(job.source, [&](auto sample) {
        for (int column = threadIdx.x; column < job.columns; column += blockDim.x) {
            // Padding has no weight, and only needs to be finite.
            const int x = min(job.left + column, job.source.width - 1);
            const Chunk* chunks = reinterpret_cast<const Chunk*>(staged);
            shrink_column<MAPS, REACH, decltype(sample)>(frames, job, chunks, x, outputs_at(x), tile + column);
        }
    });
    __syncthreads();
    float* out = slot_now(frames) + job.out + job.top * job.out_pitch;
    const int rows = job.rows, pitch = job.out_pitch, next_map = job.next_map - rows * pitch;
    const float gain = job.gain;
    filter_x(frames.table, job.x, job.first_group, job.end_group, tile - job.left, job.pitch, MAPS * rows,
             [&](int x, int y, float4 four) { quad(out + (y < rows ? 0 : next_map) + y * pitch + x) = gain * four; });
}
