// Generated from src/backend/cuda/layout.rs by `make ptx`.
#pragma once

// The most frames in one launch.
constexpr int BATCH = 8;
constexpr int CHANNELS = 5;
// The channels before flicker and motion.
constexpr int STILL_CHANNELS = 3;
constexpr int INHIBITION_MAP = 6;
constexpr int INERTIA_MAP = 7;
constexpr int PRIORITY_MAP = 8;
// The most output rows that four input rows reach, with five and with nine taps.
constexpr int PYRAMID_REACH = 4;
constexpr int FEATURE_REACH = 8;
// The most threads in a block of `pyramid` or `center_surround`.
constexpr int SHRINK_THREADS = 512;
constexpr int ORIENTATION_TILE = 32;
constexpr int ORIENTATION_THREADS = 128;
constexpr int MAP_THREADS = 512;
constexpr int ATTENTION_THREADS = 1024;
// The kinds of a Source.
constexpr int PLAIN = 0;
constexpr int RECTIFIED = 1;
constexpr int DIFFERENCE = 2;
constexpr int MOTION = 3;

// The frames of a launch.
struct Frames {
    // The first frame's slot; the others follow it.
    float *first;
    // The slot of the frame before the first.
    float *before;
    long long stride;
    float *table;
};

// A filter along one axis.
struct Taps {
    // For each group of outputs, its first input and the place of its weights.
    int windows;
    int span;
    int outputs;
};

// One component of a stored frame, with taps for one output at a time.
struct Component {
    int offset;
    int step;
    Taps x;
    Taps y;
};

// From a stored frame to R'G'B'. It has a table of its own.
struct Resampling {
    float *table;
    int components;
    Component component[3];
    // Samples have two bytes.
    int wide;
    int transpose;
    float matrix[3][4];
    int toned;
    int decode;
    float gamut[3][3];
    int encode;
};

// The plane and the stride in bytes of each component.
struct Stored {
    unsigned char *planes[3];
    int strides[3];
};

struct Reduce {
    Resampling resampling;
    Stored stored[8];
    // Luminance and the opponent planes.
    int planes[3];
    int pitch;
    int opponents;
    int chromatic;
    float darkness;
};

// A plane, or what follows from it and the frame before.
struct Source {
    int kind;
    int at;
    int width;
    int height;
    int pitch;
    float gain;
    // v becomes max(v, slope v).
    float slope;
    int dx;
    int dy;
};

// What four input rows need. Its size is a multiple of 16 bytes.
struct Chunk {
    // Their weights in each output row from the first on.
    float weights[8][4];
    // For each surround, the share of its lower row in each of them.
    float toward_lower[2][4];
    int first_row;
    int surround_rows[2];
    int unused;
};

// A tile of a filter with decimation.
struct Shrink {
    Source source;
    Taps x;
    // The source's chunks.
    int y;
    // The input columns and chunks.
    int left;
    int columns;
    int first_chunk;
    int chunks;
    // The output groups and rows.
    int first_group;
    int end_group;
    int top;
    int rows;
    // In shared memory.
    int pitch;
    int out;
    int out_pitch;
    int next_map;
    float gain;
};

// The part of a surround that a tile needs.
struct Surround {
    Source source;
    Taps x;
    int left;
    int top;
    int width;
    int height;
    // Its place in shared memory.
    int staged;
};

struct CenterSurround {
    Shrink shrink;
    Surround surrounds[2];
    // The contrast is |d| + sign d.
    float sign;
};

struct Carriers {
    float blur[3];
    float plain[5];
    float axial[5];
    float cosine[5];
    float sine[5];
};

// A tile of a luminance level.
struct Orientation {
    int input;
    int out;
    int next_plane;
    int width;
    int height;
    int pitch;
    int left;
    int top;
    // For each column and for each row.
    int blur_gains[2];
    int energy_gains[2];
};

struct Pass {
    Taps taps;
    int along_x;
    // The input's side across the filter.
    int lines;
};

// The size of the maps, and N.
struct Maps {
    int width;
    int height;
    int pitch;
    // Floats in each of a block's three buffers.
    int buffer;
    int buffer_pitch;
    // Where the buffers lie in the slot, or -1 for shared memory.
    int spill;
    // The part of the table that holds the weights.
    int weights[2];
    int by_range;
    float full_scale;
    float least_maximum;
    // Inhibition and then excitation; none for max-normalization.
    int passes;
    Pass pass[6];
    float global;
};

// Block i sums `count` maps and writes one.
struct Normalize {
    int input;
    int count;
    int out;
    // In the table, for each block.
    int floors;
    // Each sum's maximum goes here.
    int peaks;
};

struct Pooling {
    int input;
    int count;
    // Above 0 if the sum is normalized once more.
    float floor;
    float gain;
    int out;
};

struct CutTest {
    int at;
    int width;
    int height;
    int pitch;
    float change;
    float share;
    float correlation;
};

struct Combine {
    // Null for none.
    float *prior;
    Pooling channels[5];
    int smooth;
    Taps x;
    Taps y;
    // Of the grid.
    int pitch;
    CutTest cut_test;
    int cut;
};

struct Step {
    int first;
    float inhibition_decay;
    float inhibition_gain;
    float inertia_decay;
};

// The last winner and its factor of inertia, which is 0 for none.
struct Held {
    int x;
    int y;
    float factor;
};

// The start of what the host gets of each frame.
struct Report {
    int found;
    int x;
    int y;
    int cut;
};

struct Attention {
    Held *held;
    float *inhibition;
    // In host memory.
    float *report;
    int report_stride;
    int report_saliency;
    int report_leading;
    // In bytes.
    int leading_pitch;
    int frames;
    Step steps[8];
    int width;
    int height;
    int pitch;
    // Saliency and the other output maps, one after the other.
    int maps;
    int cut;
    // The maxima of the feature maps; flicker and motion come last.
    int peaks;
    int features;
    int still_features;
    float threshold;
    int relative;
    int falloff;
    float min_peak;
    float least_held;
    float inertia;
    float jump_squared;
    float limits[2];
    float negligible;
};

struct Rect {
    int x;
    int y;
    int width;
    int height;
};

struct Heat {
    Rect rect;
    int map;
    float gain;
    int overlay;
};

struct Compose {
    Resampling resampling;
    Stored stored;
    unsigned *canvas;
    unsigned *palette;
    float *maps;
    int width;
    int height;
    int pitch;
    int grid_width;
    int grid_height;
    int grid_pitch;
    unsigned background;
    Rect picture;
    int heats;
    Heat heat[16];
};
