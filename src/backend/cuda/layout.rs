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
    /// The most outputs that a chunk of four rows or columns reaches, in both levels of a pyramid together.
    const REACH = 8;
    /// The most lanes at each end of a warp that only give to their neighbors.
    const WALK_HALO = 3;
    /// The chunks of rows in a band of a pyramid, and those before it that it needs.
    const PYRAMID_BAND = 3;
    const PYRAMID_LEAD = 2;
    /// The modes of inhibition along x are padded to one of these. An even number keeps lanes in different banks.
    const FEW_MODES = 8;
    const MOST_MODES = 16;
    /// The parts that each sum along y onto a mode is taken in.
    const SEGMENTS = 4;
    /// Groups of four cells in a map, for the kernels' division.
    const MOST_QUADS = 1 << 20;
    const RESAMPLE_THREADS = 256;
    const ORIENTATION_TILE = 32;
    /// For each warp of a tile.
    const MOTION_ROWS = 2;
    const DERIVE_THREADS = 128;
    const MAP_THREADS = 512;
    const COMBINE_THREADS = 768;
    const ATTENTION_THREADS = 768;
    /// A frame's report to the host is a cache line of flags, the leading channels, and the maps.
    const REPORT_FLAGS = 16;
    const MAPS_FLAG = 0;
    const VERDICT_FLAG = 1;
    /// The bits of the verdict. Above them is the winner's index plus 1, or 0 for none.
    const DECIDED = 1;
    const CUT = 2;
    const WINNER = 4;
    /// How a plane follows from stored ones: as it is, as max(gain v, 0), or as max(d, gain d) for
    /// the difference d from the frame before.
    const PLAIN = 0;
    const RECTIFIED = 1;
    const DIFFERENCE = 2;
    /// The stages of a Derive, as bits.
    const ORIENTATION = 1;
    const MOTION = 2;
    /// What a Walk of center-surround halves: its planes as they are, or their contrast.
    const NO_CONTRAST = 0;
    const TWO_SIDED = 1;
    const ONE_SIDED = 2;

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

    /// A filter with one window for each output.
    struct Windows {
        starts: i32,
        weights: i32,
        span: i32,
    }

    /// The 4-byte words of a stored plane's rows that a strip needs.
    struct Part: Pod {
        /// From a thread's item to its word.
        shift: i32,
        last_word: i32,
    }

    /// The output columns that one block takes. It starts their bank.
    struct Strip: Pod {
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
        /// Each plane's words are a block's items up to here.
        ends: [i32; 3],
        /// For each plane, with four output rows side by side.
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

    /// What four rows or columns of a walk need. Its size is a multiple of 16 bytes.
    struct Chunk: Pod {
        /// Their weights in each output that they reach.
        weights: [[f32; 4]; REACH],
        /// They lie between two rows or columns of each surround: the share of the second, and the first.
        toward_second: [[f32; 4]; 2],
        surrounds: [i32; 2],
        unused: [i32; 2],
    }

    /// One of the planes of a walk.
    struct Streamed: Pod {
        at: i32,
        gain: f32,
        /// 1 or -1: the sign of center - surround that is kept.
        sign: f32,
        surrounds: [i32; 2],
        /// Two levels of its pyramid, or its contrast with the two surrounds.
        outs: [i32; 2],
    }

    struct Extent: Pod {
        width: i32,
        height: i32,
        pitch: i32,
    }

    /// One warp's band and columns of some planes that lie side by side.
    struct Walk: Pod {
        /// In the table, `count` of Streamed.
        planes: i32,
        count: i32,
        kind: i32,
        pitch: i32,
        /// The chunks in a plane's row. In the table, the first 16 bytes of each, then the next, and so on.
        columns: i32,
        across: i32,
        /// The first lane's chunk, counted through the planes from WALK_HALO planes before the first.
        first_lane: i32,
        halo: i32,
        /// The band, in chunks of rows, and the chunks above it that are walked too.
        top: i32,
        rows: i32,
        lead: i32,
        /// The chunks from the first walked on.
        down: Bank,
        halvings: i32,
        contrast: i32,
        surround_pitches: [i32; 2],
        outs: [Extent; 2],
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
    }

    struct Derive {
        jobs: i32,
        /// Only the tiles of these stages are computed.
        stages: i32,
        carriers: Carriers,
        detector: Reichardt,
    }

    /// A tile of a luminance level, and the four planes that follow from it.
    struct Derived: Pod {
        stage: i32,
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

    /// The modes that a wide inhibition is a mix of.
    struct Modes {
        /// Along y; 0 where it is taken at every cell.
        rows: i32,
        next_segment: i32,
        columns: i32,
        /// In the bank, as [x / 4][columns + 1][4]: the weights onto them, and back.
        to: i32,
        from: i32,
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
        /// 0 for max-normalization.
        competes: i32,
        /// Along y, and then x.
        excitation: [Taps; 2],
        /// Along y, and then negated along x. With modes: onto their segments, and negated back from them, both along y.
        inhibition: [Taps; 2],
        modes: Modes,
        /// The outputs of the two first passes, in the workspace.
        near: i32,
        far: i32,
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

    /// Each of `maps` outputs is N of the sum of `count` maps, and has a block for each band.
    struct Normalize {
        maps: i32,
        bands: i32,
        input: i32,
        count: i32,
        out: i32,
        /// In the table, a factor on each map, or -1 for none.
        masks: i32,
        /// In the table, for each map; 0 for no stretch.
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

    struct Combine {
        /// Null for none.
        prior: Ptr<f32>,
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
        /// The strongest channel of each cell, in bytes, just before the maps.
        leading: i32,
        leading_pitch: i32,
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
        steps: [Step; BATCH],
        width: i32,
        height: i32,
        pitch: i32,
        maps: i32,
        cut: i32,
        leading: i32,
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
