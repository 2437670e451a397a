// One tile of a feature's contrast with both surrounds of a center, shrunk to two feature maps.
//
// A thread walks down two columns, four rows at a time, and adds their contrast to the few map rows
// that they reach, in registers. Finished rows go to shared memory, where the block filters them along x.
#include "filter.cuh"
#include "source.cuh"

constexpr int COLUMNS = 2;

// A thread's columns of an enlarged surround.
struct SurroundColumns {
    int left[COLUMNS], width, row;
    float toward_right[COLUMNS], upper[COLUMNS], lower[COLUMNS];

    __forceinline__ void start(const Surround& s, int column, int first_row) {
        width = s.width, row = first_row;
#pragma unroll
        for (int i = 0; i < COLUMNS; i++) {
            const Between between = entry<Between>(dynamic_shared(), s.columns)[column + i];
            left[i] = s.staged + between.first, toward_right[i] = between.toward_second;
        }
        descend(), descend();
    }

    __forceinline__ void descend() {
#pragma unroll
        for (int i = 0; i < COLUMNS; i++) {
            const float* pair = dynamic_shared() + left[i];
            upper[i] = lower[i], lower[i] = fmaf(toward_right[i], pair[1] - pair[0], pair[0]);
            left[i] += width;
        }
    }

    // center - surround, in column i of a chunk.
    __forceinline__ float4 difference(int i, float4 center, float4 toward_lower) const {
        return mul_add(upper[i] - lower[i], toward_lower, center - splat(upper[i]));
    }
};

// The running sums of the map rows that a chunk reaches, and one more that stays 0.
struct Sums {
    float at[REACH + 1][2][COLUMNS] = {};

    // With SHIFT, row k takes over from row k + 1 at no cost.
    template <bool SHIFT> __forceinline__ void add(const Chunk& chunk, int reach, const float4 (&contrast)[2][COLUMNS]) {
#pragma unroll
        for (int k = 0; k < REACH; k++) {
            if (k >= 4 && k != 5 && k >= reach) break;
            const float4 weights = quad(chunk.weights[k]);
#pragma unroll
            for (int n = 0; n < 2 * COLUMNS; n++) {
                float sum = at[k + SHIFT][n / COLUMNS][n % COLUMNS];
#pragma unroll
                for (int r = 0; r < 4; r++) sum = fmaf(element(weights, r), fabsf(element(contrast[n / COLUMNS][n % COLUMNS], r)), sum);
                at[k][n / COLUMNS][n % COLUMNS] = sum;
            }
        }
    }

    __forceinline__ void shift() {
#pragma unroll
        for (int n = 0; n < REACH * 2 * COLUMNS; n++) (&at[0][0][0])[n] = (&at[1][0][0])[n];
    }
};

template <bool ONE_SIDED, class Samples>
__forceinline__ void walk(const Frames& frames, const CenterSurround& job, int column, float* tile) {
    const Source source = job.source;
    const int x = job.left + column, rows = job.rows, pitch = job.pitch, reach = job.reach;
    const float sign = job.sign;
    int row = job.first_row;
    const float *now = slot_now(frames) + source.at + job.top * source.pitch + x;
    const float *before = slot_before(frames) + source.at + job.top * source.pitch + x;
    Samples ahead[4];
    const auto load = [&] {
#pragma unroll
        for (int r = 0; r < 4; r++, now += source.pitch, before += source.pitch) ahead[r].load(now, before);
    };
    load();
    SurroundColumns surrounds[2];
    const Chunk* chunk = entry<Chunk>(dynamic_shared(), 0);
#pragma unroll
    for (int s = 0; s < 2; s++) surrounds[s].start(job.surrounds[s], column, chunk->surround_rows[s]);
    Sums sums;
    const auto finish_row = [&] {
        if (unsigned(row) < rows) {
#pragma unroll
            for (int s = 0; s < 2; s++) {
                *reinterpret_cast<float2*>(tile + (s * rows + row) * pitch + column) = {sums.at[0][s][0], sums.at[0][s][1]};
            }
        }
        row++;
    };
#pragma unroll 1
    for (const Chunk* end = chunk + job.chunks; chunk < end; chunk++) {
        float4 centers[COLUMNS], contrast[2][COLUMNS];
#pragma unroll
        for (int i = 0; i < COLUMNS; i++) {
            const auto value = [&](int r) { return ahead[r].value(source, i); };
            centers[i] = {value(0), value(1), value(2), value(3)};
        }
        load();
        const int4 places = *reinterpret_cast<const int4*>(chunk->surround_rows);
#pragma unroll
        for (int s = 0; s < 2; s++) {
            if (surrounds[s].row < (s == 0 ? places.x : places.y)) surrounds[s].descend(), surrounds[s].row++;
#pragma unroll
            for (int i = 0; i < COLUMNS; i++) {
                const float4 difference = surrounds[s].difference(i, centers[i], quad(chunk->toward_lower[s]));
                contrast[s][i] = ONE_SIDED ? rectify(sign * difference) : difference;
            }
        }
        if (row == places.z) {
            sums.add<false>(*chunk, reach, contrast);
        } else {
#pragma unroll 1
            for (finish_row(); row < places.z; finish_row()) sums.shift();
            sums.add<true>(*chunk, reach, contrast);
        }
    }
#pragma unroll 1
    for (finish_row(); row < rows; finish_row()) sums.shift();
}

// Copies the parts of both surrounds that the tile needs to shared memory.
__forceinline__ void stage_surrounds(const Frames& frames, const CenterSurround& job) {
    const int near_cells = job.surrounds[0].width * job.surrounds[0].height;
    const int cells = near_cells + job.surrounds[1].width * job.surrounds[1].height;
    const auto load = [&](int cell) {
        const Surround& s = job.surrounds[cell >= near_cells];
        const int i = cell < near_cells ? cell : cell - near_cells, row = quotient(i, s.width);
        return slot_now(frames)[s.at + row * (s.pitch - s.width) + i];
    };
    for_each_loaded<4>(cells, load, [&](int i, float value) { dynamic_shared()[job.surrounds[0].staged + i] = value; });
}

extern "C" __global__ void __launch_bounds__(TILE_THREADS, 2) center_surround(Frames frames, int jobs) {
    const CenterSurround& job = fetch_job<CenterSurround>(frames, jobs);
    stage_bank(frames.table, job.bank);
    await_inputs();
    stage_surrounds(frames, job);
    __syncthreads();
    float* tile = dynamic_shared() + job.bank.words;
    for (int column = COLUMNS * threadIdx.x; column < job.columns; column += COLUMNS * blockDim.x) {
        // Only intensity, which is stored, tells the two signs of contrast apart.
        if (job.sign != 0) {
            walk<true, Samples<PLAIN, float2>>(frames, job, column, tile);
        } else {
            with_kind<float2>(job.source, [&](auto samples) { walk<false, decltype(samples)>(frames, job, column, tile); });
        }
    }
    __syncthreads();
    float* out = slot_now(frames) + job.out;
    const int rows = job.rows, pitch = job.out_pitch, next_map = job.next_map - rows * pitch;
    filter_x(dynamic_shared(), job.x, tile, job.pitch, 2 * rows, job.shift,
             [&](int x, int y, float4 four) { quad(out + (y < rows ? 0 : next_map) + y * pitch + x) = four; });
}
