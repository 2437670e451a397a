//! The arguments and jobs of the engine's kernels.
//!
//! Each frame in flight has a *slot* of floats that holds all its planes, and all frames share one
//! *table* of weights and jobs. An `i32` that names a place counts 4-byte words in one of the two.

use super::interop::{Ptr, shared_with_kernels};
use crate::{Channel, Layers, Map};

shared_with_kernels! {
    "kernels/layout.cuh";

    /// The most frames in one launch.
    const BATCH = 8;
    const CHANNELS = Channel::ALL.len();
    /// The channels before flicker and motion.
    const STILL_CHANNELS = Channel::Flicker as usize;
    const INHIBITION_MAP = Map::Inhibition.index();
    const INERTIA_MAP = Map::Inertia.index();
    const PRIORITY_MAP = Map::Attention.index();
    /// The most map rows that four rows of a center reach.
    const REACH = 8;
    /// Six centers, two surrounds and 15 features, in whole warps.
    const MOST_FEATURE_MAPS = 192;
    /// Groups of four cells in a map, for the kernels' division.
    const MOST_QUADS = 1 << 20;
    const RESAMPLE_THREADS = 256;
    const TILE_THREADS = 256;
    const ORIENTATION_TILE = 32;
    const ORIENTATION_THREADS = 128;
    const MAP_THREADS = 512;
    const COMBINE_THREADS = 640;
    const ATTENTION_THREADS = 768;
    /// The bits of a report's first word. Above them is the winner's index plus 1, or 0 for none.
    const MAPS_READY = 1;
    const DECIDED = 2;
    const CUT = 4;
    const WINNER = 8;
    /// The kinds of a Source.
    const PLAIN = 0;
    const RECTIFIED = 1;
    const DIFFERENCE = 2;

    ---

    /// The frames of a launch.
    struct Frames {
        /// The first frame's slot; the others follow it.
        first: Ptr<f32>,
        /// The slot of the frame before the first.
        before: Ptr<f32>,
        stride: i64,
        table: Ptr<f32>,
    }

    /// A part of the table that a block copies to shared memory. Places in it count from its start.
    struct Bank: Pod {
        at: i32,
        words: i32,
    }

    /// A block's weights and working memory.
    struct Workspace {
        bank: Bank,
        words: i32,
        /// Where the blocks' memory lies in the slot, or -1 for shared memory.
        spill: i32,
    }

    /// A filter along one axis, in a bank.
    struct Taps: Pod {
        /// For each group of four outputs, its first input and the place of its weights.
        windows: i32,
        span: i32,
        outputs: i32,
    }

    /// A filter over some lines, and how a block shares it out.
    struct Pass: Pod {
        taps: Taps,
        along_x: i32,
        lines: i32,
        /// For filter_lines, or -1 for filter_x and filter_y.
        split: i32,
        /// For filter_x.
        shift: i32,
    }

    /// A filter with one window for each output.
    struct Windows {
        starts: i32,
        weights: i32,
        span: i32,
    }

    /// The 4-byte words of a stored plane's rows that a strip needs, and where their sums go.
    struct Part: Pod {
        first_word: i32,
        words: i32,
        at: i32,
    }

    /// The output columns that one warp takes. It starts their bank.
    struct Strip: Pod {
        columns: i32,
        parts: [Part; 3],
    }

    /// From a stored frame to R'G'B', along the stored axes. It has a table of its own.
    struct Resampling {
        table: Ptr<f32>,
        width: i32,
        height: i32,
        strip_width: i32,
        /// One for each strip, with its taps along x.
        banks: i32,
        bank_words: i32,
        /// Of shared memory.
        warp_words: i32,
        planes: i32,
        down: [Windows; 3],
        components: i32,
        across: [Windows; 3],
        steps: [i32; 3],
        /// Samples have two bytes.
        wide: i32,
        transpose: i32,
        matrix: [[f32; 4]; 3],
        toned: i32,
        decode: i32,
        gamut: [[f32; 3]; 3],
        encode: i32,
    }

    /// A stored frame's planes, and their strides in bytes.
    struct Stored {
        planes: [Ptr<u8>; 3],
        strides: [i32; 3],
    }

    struct Reduce {
        resampling: Resampling,
        stored: [Stored; BATCH],
        /// Luminance and the opponent planes.
        planes: [i32; 3],
        pitch: i32,
        opponents: i32,
        chromatic: i32,
        darkness: f32,
    }

    /// A plane, or what follows from it and the frame before.
    struct Source: Pod {
        kind: i32,
        at: i32,
        width: i32,
        height: i32,
        pitch: i32,
        /// RECTIFIED is max(gain v, 0), and DIFFERENCE max(v, gain v).
        gain: f32,
    }

    /// A tile of a pyramid level. Its source and output start at its corner.
    struct Pyramid: Pod {
        source: Source,
        bank: Bank,
        /// Of the input, in shared memory.
        rows: i32,
        pitch: i32,
        /// Along y and then x.
        passes: [Pass; 2],
        out: i32,
        out_pitch: i32,
    }

    /// What four rows of a center need. Its size is a multiple of 16 bytes.
    struct Chunk: Pod {
        /// Their weights in each map row from the first on.
        weights: [[f32; 4]; REACH],
        /// For each surround, the share of its lower row in each of them.
        toward_lower: [[f32; 4]; 2],
        surround_rows: [i32; 2],
        /// From the tile's top.
        first_row: i32,
        unused: i32,
    }

    /// A place between two neighboring samples.
    struct Between: Pod {
        first: i32,
        toward_second: f32,
    }

    /// The part of a surround that a tile needs.
    struct Surround: Pod {
        /// Its corner.
        at: i32,
        pitch: i32,
        width: i32,
        height: i32,
        /// Its place in shared memory.
        staged: i32,
        /// In the bank, a Between for each of the tile's columns.
        columns: i32,
    }

    /// A tile of two feature maps. Its bank starts with its chunks.
    struct CenterSurround: Pod {
        source: Source,
        surrounds: [Surround; 2],
        /// 1 or -1 keeps only that sign of center - surround.
        sign: f32,
        bank: Bank,
        /// Of the center.
        left: i32,
        top: i32,
        columns: i32,
        chunks: i32,
        /// The map rows that a chunk reaches, the first chunk's first, and the tile's own.
        reach: i32,
        first_row: i32,
        rows: i32,
        /// In shared memory.
        pitch: i32,
        x: Taps,
        shift: i32,
        out: i32,
        out_pitch: i32,
        next_map: i32,
    }

    struct Carriers {
        blur: [f32; 3],
        plain: [f32; 5],
        axial: [f32; 5],
        cosine: [f32; 5],
        sine: [f32; 5],
    }

    struct Reichardt {
        gain: f32,
        /// v becomes max(v, slope v).
        slope: f32,
        follows_orientation: i32,
    }

    /// A tile of a luminance level, and the four planes that follow from it.
    struct Derived: Pod {
        input: i32,
        out: i32,
        next_plane: i32,
        width: i32,
        height: i32,
        pitch: i32,
        left: i32,
        top: i32,
        /// For orientation: of each column and of each row.
        blur_gains: [i32; 2],
        energy_gains: [i32; 2],
    }

    /// The size of the maps, and N.
    struct Maps {
        width: i32,
        height: i32,
        pitch: i32,
        /// It starts with the map.
        workspace: Workspace,
        by_range: i32,
        full_scale: f32,
        least_maximum: f32,
        /// Excitation along y, and all but the last of inhibition; none for max-normalization.
        passes: i32,
        pass: [Pass; 4],
        /// Each pass's output in the workspace.
        buffers: [i32; 4],
        /// The last passes: along x, and negated along y.
        excitation: Taps,
        inhibition: Taps,
        global: f32,
    }

    struct CutTest {
        at: i32,
        width: i32,
        height: i32,
        pitch: i32,
        change: f32,
        share: f32,
        correlation: f32,
        shifted_correlation: f32,
        reach: i32,
        out: i32,
    }

    /// Each of `maps` blocks sums `count` maps and writes one.
    struct Normalize {
        maps: i32,
        input: i32,
        count: i32,
        out: i32,
        /// In the table, a factor on each block's map, or -1 for none.
        masks: i32,
        /// In the table, for each block; 0 for no stretch.
        floors: i32,
        /// Each sum's maximum goes here.
        peaks: i32,
        /// Empty for none.
        cut_test: CutTest,
    }

    struct Pooling {
        input: i32,
        count: i32,
        gain: f32,
    }

    /// What the host gets of each frame, after a first word of flags.
    struct Report {
        stride: i32,
        leading: i32,
        /// In bytes.
        leading_pitch: i32,
        saliency: i32,
    }

    struct Combine {
        /// Null for none.
        prior: Ptr<f32>,
        /// In host memory.
        reports: Ptr<f32>,
        report: Report,
        workspace: Workspace,
        channels: [Pooling; CHANNELS],
        map_width: i32,
        map_pitch: i32,
        next_map: i32,
        x: Taps,
        y: Taps,
        /// Saliency and the other output maps, one after the other.
        maps: i32,
        pitch: i32,
        cut: i32,
        /// The peak of saliency in each four rows.
        band_peaks: i32,
    }

    struct Step {
        first: i32,
        inhibition_decay: f32,
        inhibition_gain: f32,
        inertia_decay: f32,
    }

    /// The last winner and its factor of inertia, which is 0 for none.
    struct Held {
        x: i32,
        y: i32,
        factor: f32,
        /// The sum of the still channels there, when it won.
        still: f32,
    }

    struct Attention {
        held: Ptr<Held>,
        inhibition: Ptr<f32>,
        /// In host memory.
        reports: Ptr<f32>,
        report_stride: i32,
        /// Write inhibition, inertia and priority.
        keep: i32,
        frames: i32,
        steps: [Step; BATCH],
        width: i32,
        height: i32,
        pitch: i32,
        maps: i32,
        cut: i32,
        band_peaks: i32,
        /// The maxima of the feature maps; flicker and motion come last.
        peaks: i32,
        features: i32,
        still_features: i32,
        threshold: f32,
        relative: i32,
        /// G = 2^(falloff distance^2).
        falloff: f32,
        min_peak: f32,
        least_held: f32,
        departed: f32,
        inertia: f32,
        jump_squared: f32,
        limits: [f32; 2],
        negligible: f32,
    }

    struct Rect {
        x: i32,
        y: i32,
        width: i32,
        height: i32,
    }

    struct Heat {
        rect: Rect,
        map: i32,
        gain: f32,
        overlay: i32,
    }

    struct Compose {
        canvas: Ptr<u32>,
        palette: Ptr<u32>,
        maps: Ptr<f32>,
        width: i32,
        height: i32,
        pitch: i32,
        grid_width: i32,
        grid_height: i32,
        grid_pitch: i32,
        background: u32,
        picture: Rect,
        heats: i32,
        heat: [Heat; Layers::MOST_HEAT],
    }
}
