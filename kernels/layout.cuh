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
// The most outputs that a chunk of four rows or columns reaches, in both levels of a pyramid together.
constexpr int REACH = 8;
// The most lanes at each end of a warp that only give to their neighbors.
constexpr int WALK_HALO = 3;
// The chunks of rows in a band of a pyramid, and those before it that it needs.
constexpr int PYRAMID_BAND = 3;
constexpr int PYRAMID_LEAD = 2;
// The modes of inhibition along x are padded to one of these. An even number keeps lanes in different banks.
constexpr int FEW_MODES = 8;
constexpr int MOST_MODES = 16;
// The parts that each sum along y onto a mode is taken in.
constexpr int SEGMENTS = 4;
// Groups of four cells in a map, for the kernels' division.
constexpr int MOST_QUADS = 1048576;
constexpr int RESAMPLE_THREADS = 256;
constexpr int ORIENTATION_TILE = 32;
// For each warp of a tile.
constexpr int MOTION_ROWS = 2;
constexpr int DERIVE_THREADS = 128;
constexpr int MAP_THREADS = 512;
constexpr int COMBINE_THREADS = 768;
constexpr int ATTENTION_THREADS = 768;
// A frame's report to the host is a cache line of flags, the leading channels, and the maps.
constexpr int REPORT_FLAGS = 16;
constexpr int MAPS_FLAG = 0;
constexpr int VERDICT_FLAG = 1;
// The bits of the verdict. Above them is the winner's index plus 1, or 0 for none.
constexpr int DECIDED = 1;
constexpr int CUT = 2;
constexpr int WINNER = 4;
// How a plane follows from stored ones: as it is, as max(gain v, 0), or as max(d, gain d) for
// the difference d from the frame before.
constexpr int PLAIN = 0;
constexpr int RECTIFIED = 1;
constexpr int DIFFERENCE = 2;
// The stages of a Derive, as bits.
constexpr int ORIENTATION = 1;
constexpr int MOTION = 2;
// What a Walk of center-surround halves: its planes as they are, or their contrast.
constexpr int NO_CONTRAST = 0;
constexpr int TWO_SIDED = 1;
constexpr int ONE_SIDED = 2;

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

// A filter with one window for each output.
struct Windows {
    int starts;
    int weights;
    int span;
};

// The 4-byte words of a stored plane's rows that a strip needs.
struct Part {
    // From a thread's item to its word.
    int shift;
    int last_word;
};

// The output columns that one block takes. It starts their bank.
struct Strip {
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
    // Each plane's words are a block's items up to here.
    int ends[3];
    // For each plane, with four output rows side by side.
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

// What four rows or columns of a walk need. Its size is a multiple of 16 bytes.
struct Chunk {
    // Their weights in each output that they reach.
    float weights[8][4];
    // They lie between two rows or columns of each surround: the share of the second, and the first.
    float toward_second[2][4];
    int surrounds[2];
    int unused[2];
};

// One of the planes of a walk.
struct Streamed {
    int at;
    float gain;
    // 1 or -1: the sign of center - surround that is kept.
    float sign;
    int surrounds[2];
    // Two levels of its pyramid, or its contrast with the two surrounds.
    int outs[2];
};

struct Extent {
    int width;
    int height;
    int pitch;
};

// One warp's band and columns of some planes that lie side by side.
struct Walk {
    // In the table, `count` of Streamed.
    int planes;
    int count;
    int kind;
    int pitch;
    // The chunks in a plane's row. In the table, the first 16 bytes of each, then the next, and so on.
    int columns;
    int across;
    // The first lane's chunk, counted through the planes from WALK_HALO planes before the first.
    int first_lane;
    int halo;
    // The band, in chunks of rows, and the chunks above it that are walked too.
    int top;
    int rows;
    int lead;
    // The chunks from the first walked on.
    Bank down;
    int halvings;
    int contrast;
    int surround_pitches[2];
    Extent outs[2];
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
};

struct Derive {
    int jobs;
    // Only the tiles of these stages are computed.
    int stages;
    Carriers carriers;
    Reichardt detector;
};

// A tile of a luminance level, and the four planes that follow from it.
struct Derived {
    int stage;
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

// The modes that a wide inhibition is a mix of.
struct Modes {
    // Along y; 0 where it is taken at every cell.
    int rows;
    int next_segment;
    int columns;
    // In the bank, as [x / 4][columns + 1][4]: the weights onto them, and back.
    int to;
    int from;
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
    // 0 for max-normalization.
    int competes;
    // Along y, and then x.
    Taps excitation[2];
    // Along y, and then negated along x. With modes: onto their segments, and negated back from them, both along y.
    Taps inhibition[2];
    Modes modes;
    // The outputs of the two first passes, in the workspace.
    int near;
    int far;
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

// Each of `maps` outputs is N of the sum of `count` maps, and has a block for each band.
struct Normalize {
    int maps;
    int bands;
    int input;
    int count;
    int out;
    // In the table, a factor on each map, or -1 for none.
    int masks;
    // In the table, for each map; 0 for no stretch.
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

struct Combine {
    // Null for none.
    float *prior;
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
    // The strongest channel of each cell, in bytes, just before the maps.
    int leading;
    int leading_pitch;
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
    Step steps[8];
    int width;
    int height;
    int pitch;
    int maps;
    int cut;
    int leading;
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
