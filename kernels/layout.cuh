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
// The most map rows that four rows of a center reach.
constexpr int REACH = 8;
// Six centers, two surrounds and 15 features, in whole warps.
constexpr int MOST_FEATURE_MAPS = 192;
// Groups of four cells in a map, for the kernels' division.
constexpr int MOST_QUADS = 1048576;
constexpr int RESAMPLE_THREADS = 256;
constexpr int TILE_THREADS = 256;
constexpr int ORIENTATION_TILE = 32;
constexpr int ORIENTATION_THREADS = 128;
constexpr int MAP_THREADS = 512;
constexpr int COMBINE_THREADS = 640;
constexpr int ATTENTION_THREADS = 768;
// The bits of a report's first word. Above them is the winner's index plus 1, or 0 for none.
constexpr int MAPS_READY = 1;
constexpr int DECIDED = 2;
constexpr int CUT = 4;
constexpr int WINNER = 8;
// The kinds of a Source.
constexpr int PLAIN = 0;
constexpr int RECTIFIED = 1;
constexpr int DIFFERENCE = 2;

// The frames of a launch.
struct Frames {
    // The first frame's slot; the others follow it.
    float *first;
    // The slot of the frame before the first.
    float *before;
    long long stride;
    float *table;
};

// A part of the table that a block copies to shared memory. Places in it count from its start.
struct Bank {
    int at;
    int words;
};

// A block's weights and working memory.
struct Workspace {
    Bank bank;
    int words;
    // Where the blocks' memory lies in the slot, or -1 for shared memory.
    int spill;
};

// A filter along one axis, in a bank.
struct Taps {
    // For each group of four outputs, its first input and the place of its weights.
    int windows;
    int span;
    int outputs;
};

// A filter over some lines, and how a block shares it out.
struct Pass {
    Taps taps;
    int along_x;
    int lines;
    // For filter_lines, or -1 for filter_x and filter_y.
    int split;
    // For filter_x.
    int shift;
};

// A filter with one window for each output.
struct Windows {
    int starts;
    int weights;
    int span;
};

// The 4-byte words of a stored plane's rows that a strip needs, and where their sums go.
struct Part {
    int first_word;
    int words;
    int at;
};

// The output columns that one warp takes. It starts their bank.
struct Strip {
    int columns;
    Part parts[3];
};

// From a stored frame to R'G'B', along the stored axes. It has a table of its own.
struct Resampling {
    float *table;
    int width;
    int height;
    int strip_width;
    // One for each strip, with its taps along x.
    int banks;
    int bank_words;
    // Of shared memory.
    int warp_words;
    int planes;
    Windows down[3];
    int components;
    Windows across[3];
    int steps[3];
    // Samples have two bytes.
    int wide;
    int transpose;
    float matrix[3][4];
    int toned;
    int decode;
    float gamut[3][3];
    int encode;
};

// A stored frame's planes, and their strides in bytes.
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
    // RECTIFIED is max(gain v, 0), and DIFFERENCE max(v, gain v).
    float gain;
};

// A tile of a pyramid level. Its source and output start at its corner.
struct Pyramid {
    Source source;
    Bank bank;
    // Of the input, in shared memory.
    int rows;
    int pitch;
    // Along y and then x.
    Pass passes[2];
    int out;
    int out_pitch;
};

// What four rows of a center need. Its size is a multiple of 16 bytes.
struct Chunk {
    // Their weights in each map row from the first on.
    float weights[8][4];
    // For each surround, the share of its lower row in each of them.
    float toward_lower[2][4];
    int surround_rows[2];
    // From the tile's top.
    int first_row;
    int unused;
};

// A place between two neighboring samples.
struct Between {
    int first;
    float toward_second;
};

// The part of a surround that a tile needs.
struct Surround {
    // Its corner.
    int at;
    int pitch;
    int width;
    int height;
    // Its place in shared memory.
    int staged;
    // In the bank, a Between for each of the tile's columns.
    int columns;
};

// A tile of two feature maps. Its bank starts with its chunks.
struct CenterSurround {
    Source source;
    Surround surrounds[2];
    // 1 or -1 keeps only that sign of center - surround.
    float sign;
    Bank bank;
    // Of the center.
    int left;
    int top;
    int columns;
    int chunks;
    // The map rows that a chunk reaches, the first chunk's first, and the tile's own.
    int reach;
    int first_row;
    int rows;
    // In shared memory.
    int pitch;
    Taps x;
    int shift;
    int out;
    int out_pitch;
    int next_map;
};

struct Carriers {
    float blur[3];
    float plain[5];
    float axial[5];
    float cosine[5];
    float sine[5];
};

struct Reichardt {
    float gain;
    // v becomes max(v, slope v).
    float slope;
    int follows_orientation;
};

// A tile of a luminance level, and the four planes that follow from it.
struct Derived {
    int input;
    int out;
    int next_plane;
    int width;
    int height;
    int pitch;
    int left;
    int top;
    // For orientation: of each column and of each row.
    int blur_gains[2];
    int energy_gains[2];
};

// The size of the maps, and N.
struct Maps {
    int width;
    int height;
    int pitch;
    // It starts with the map.
    Workspace workspace;
    int by_range;
    float full_scale;
    float least_maximum;
    // Excitation along y, and all but the last of inhibition; none for max-normalization.
    int passes;
    Pass pass[4];
    // Each pass's output in the workspace.
    int buffers[4];
    // The last passes: along x, and negated along y.
    Taps excitation;
    Taps inhibition;
    float global;
};

struct CutTest {
    int at;
    int width;
    int height;
    int pitch;
    float change;
    float share;
    float correlation;
    float shifted_correlation;
    int reach;
    int out;
};

// Each of `maps` blocks sums `count` maps and writes one.
struct Normalize {
    int maps;
    int input;
    int count;
    int out;
    // In the table, a factor on each block's map, or -1 for none.
    int masks;
    // In the table, for each block; 0 for no stretch.
    int floors;
    // Each sum's maximum goes here.
    int peaks;
    // Empty for none.
    CutTest cut_test;
};

struct Pooling {
    int input;
    int count;
    float gain;
};

// What the host gets of each frame, after a first word of flags.
struct Report {
    int stride;
    int leading;
    // In bytes.
    int leading_pitch;
    int saliency;
};

struct Combine {
    // Null for none.
    float *prior;
    // In host memory.
    float *reports;
    Report report;
    Workspace workspace;
    Pooling channels[5];
    int map_width;
    int map_pitch;
    int next_map;
    Taps x;
    Taps y;
    // Saliency and the other output maps, one after the other.
    int maps;
    int pitch;
    int cut;
    // The peak of saliency in each four rows.
    int band_peaks;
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
    // The sum of the still channels there, when it won.
    float still;
};

struct Attention {
    Held *held;
    float *inhibition;
    // In host memory.
    float *reports;
    int report_stride;
    // Write inhibition, inertia and priority.
    int keep;
    int frames;
    Step steps[8];
    int width;
    int height;
    int pitch;
    int maps;
    int cut;
    int band_peaks;
    // The maxima of the feature maps; flicker and motion come last.
    int peaks;
    int features;
    int still_features;
    float threshold;
    int relative;
    // G = 2^(falloff distance^2).
    float falloff;
    float min_peak;
    float least_held;
    float departed;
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
