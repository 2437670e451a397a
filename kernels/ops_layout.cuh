// Generated from src/ops/cuda/layout.rs by `make ptx`.
#pragma once

// The threads of a block, and of each of its rows.
constexpr int THREADS = 256;
constexpr int COLUMNS = 64;
// The rows of a thread that takes 16 bytes of each, and of one that takes a single sample.
constexpr int QUAD_ROWS = 2;
constexpr int SAMPLE_ROWS = 8;
// The bytes of a cache line, to which the drawing kernels align their warps.
constexpr int LINE = 128;
constexpr int REDUCE_BLOCKS = 1024;
// The filters that run in registers, and the input rows that each of their warps steps over.
constexpr int SHORT_RADIUS = 4;
constexpr int SHORT_TAPS = 9;
constexpr int SHORT_ROWS = 8;
constexpr int SHORT_THREADS = 128;
// The side of the part of a kernel that `convolve` takes at a time.
constexpr int CHUNK = 32;
// The rows of a thread of `convolve`, and the pitch of its block's tile.
constexpr int TILE_ROWS = 16;
constexpr int TILE_PITCH = 100;
// The columns that a warp pools at a time.
constexpr int POOL_SPAN = 256;
constexpr int FRACTION_BITS = 32;
// Border rules.
constexpr int CLEAN = 1;
constexpr int REPLICATE = 2;
// The kinds of a second operand.
constexpr int NUMBER = 0;
constexpr int SCALAR = 1;
constexpr int IMAGE = 2;
// Pointwise functions.
constexpr int ADD = 0;
constexpr int SUBTRACT = 1;
constexpr int MULTIPLY = 2;
constexpr int DIVIDE = 3;
constexpr int SUBTRACT_FROM = 4;
constexpr int DIVIDE_INTO = 5;
constexpr int MAXIMUM = 6;
constexpr int MINIMUM = 7;
constexpr int MAGNITUDE = 8;
constexpr int ABS = 9;
constexpr int SQUARE = 10;
constexpr int SQRT = 11;
constexpr int CLAMP = 12;
constexpr int NORMALIZE = 13;

struct View {
    unsigned char *first;
    // In bytes.
    int pitch;
    int width;
    int height;
    int channels;
};

struct Pointwise {
    int function;
    int second;
    float number;
    float low;
    float high;
};

struct Noise {
    unsigned multipliers[2];
    unsigned key_steps[2];
    unsigned key[2];
    unsigned draw[2];
    float range;
    int add;
    int margin;
};

struct Reduction {
    // Two words for each block.
    float *partials;
    // Counts the blocks that are done.
    unsigned *finished;
    float divisor;
    float sign;
};

struct Luminance {
    int weighted;
    float weights[3];
};

struct Opponency {
    float least_sum;
    float low;
    float high;
};

struct Mosaic {
    int red[2];
};

// Weights from SHORT_RADIUS before the center on. Those outside first..=last are 0.
struct ShortTaps {
    float weights[9];
    int first;
    int last;
    float total;
};

struct ShortFilter {
    ShortTaps x;
    ShortTaps y;
    // 1 if there is more than one tap along x, and else 0.
    int halo;
    int stride_x;
    int border;
};

struct Convolution {
    int before[2];
    int chunks[2];
    int border;
};

struct Decimation {
    int step[2];
};

struct Pooling {
    int step[2];
    int window[2];
    int to_end;
    // Outputs for each warp. If there are several, their windows lie within POOL_SPAN.
    int run;
};

struct Grid {
    long long origin[2];
    long long step[2];
    int zero_outside;
};

struct Sampling {
    long long texture;
    // The last column and row.
    float last[2];
};

struct Attenuation {
    int border;
};

struct CenterSurround {
    int ratio[2];
    int absolute;
    int border;
    int has_off;
};

struct Carrier {
    unsigned step[2];
    float gain;
};

struct Bell {
    float center[2];
    float falloff;
    float height;
    int adds;
    float decay;
};

struct Pattern {
    unsigned words[3];
};

// The strides of `from` are in bytes, and the pitch of `to` is in samples.
struct Gather {
    unsigned char *from;
    unsigned char *to;
    float *fault;
    long long strides[3];
    long long pitch;
    int width;
    int height;
    int colors;
    int alpha;
    int bytes;
    int floats;
    unsigned backdrop;
    float limits[2];
};
