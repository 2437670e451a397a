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
    /// The most output rows that four input rows reach, with five and with nine taps.
    const PYRAMID_REACH = 4;
    const FEATURE_REACH = 8;
    /// The most threads in a block of `pyramid` or `center_surround`.
    const SHRINK_THREADS = 512;
    const ORIENTATION_TILE = 32;
    const ORIENTATION_THREADS = 128;
    const MAP_THREADS = 512;
    const ATTENTION_THREADS = 1024;
    /// The kinds of a Source.
    const PLAIN = 0;
    const RECTIFIED = 1;
    const DIFFERENCE = 2;
    const MOTION = 3;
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

    /// A filter along one axis.
    struct Taps: Pod {
        /// For each group of outputs, its first input and the place of its weights.
        windows: i32,
        span: i32,
        outputs: i32,
    }

    /// One component of a stored frame, with taps for one output at a time.
    struct Component {
        offset: i32,
        step: i32,
        x: Taps,
        y: Taps,
    }

    /// From a stored frame to R'G'B'. It has a table of its own.
    struct Resampling {
        table: Ptr<f32>,
        components: i32,
        component: [Component; 3],
        /// Samples have two bytes.
        wide: i32,
        transpose: i32,
        matrix: [[f32; 4]; 3],
        toned: i32,
        decode: i32,
        gamut: [[f32; 3]; 3],
        encode: i32,
    }

    /// The plane and the stride in bytes of each component.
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
        gain: f32,
        /// v becomes max(v, slope v).
        slope: f32,
        dx: i32,
        dy: i32,
    }

    /// What four input rows need. Its size is a multiple of 16 bytes.
    struct Chunk: Pod {
        /// Their weights in each output row from the first on.
        weights: [[f32; 4]; FEATURE_REACH],
        /// For each surround, the share of its lower row in each of them.
        toward_lower: [[f32; 4]; 2],
        first_row: i32,
        surround_rows: [i32; 2],
        unused: i32,
    }

    /// A tile of a filter with decimation.
    struct Shrink: Pod {
        source: Source,
        x: Taps,
        /// The source's chunks.
        y: i32,
        /// The input columns and chunks.
        left: i32,
        columns: i32,
        first_chunk: i32,
        chunks: i32,
        /// The output groups and rows.
        first_group: i32,
        end_group: i32,
        top: i32,
        rows: i32,
        /// In shared memory.
        pitch: i32,
        out: i32,
        out_pitch: i32,
        next_map: i32,
        gain: f32,
    }

    /// The part of a surround that a tile needs.
    struct Surround: Pod {
        source: Source,
        x: Taps,
        left: i32,
        top: i32,
        width: i32,
        height: i32,
        /// Its place in shared memory.
        staged: i32,
    }

    struct CenterSurround: Pod {
        shrink: Shrink,
        surrounds: [Surround; 2],
        /// The contrast is |d| + sign d.
        sign: f32,
    }

    struct Carriers {
        blur: [f32; 3],
        plain: [f32; 5],
        axial: [f32; 5],
        cosine: [f32; 5],
        sine: [f32; 5],
    }

    /// A tile of a luminance level.
    struct Orientation: Pod {
        input: i32,
        out: i32,
        next_plane: i32,
        width: i32,
        height: i32,
        pitch: i32,
        left: i32,
        top: i32,
        /// For each column and for each row.
        blur_gains: [i32; 2],
        energy_gains: [i32; 2],
    }

    struct Pass {
        taps: Taps,
        along_x: i32,
        /// The input's side across the filter.
        lines: i32,
    }

    /// The size of the maps, and N.
    struct Maps {
        width: i32,
        height: i32,
        pitch: i32,
        /// Floats in each of a block's three buffers.
        buffer: i32,
        buffer_pitch: i32,
        /// Where the buffers lie in the slot, or -1 for shared memory.
        spill: i32,
        /// The part of the table that holds the weights.
        weights: [i32; 2],
        by_range: i32,
        full_scale: f32,
        least_maximum: f32,
        /// Inhibition and then excitation; none for max-normalization.
        passes: i32,
        pass: [Pass; 6],
        global: f32,
    }

    /// Block i sums `count` maps and writes one.
    struct Normalize {
        input: i32,
        count: i32,
        out: i32,
        /// In the table, for each block.
        floors: i32,
        /// Each sum's maximum goes here.
        peaks: i32,
    }

    struct Pooling {
        input: i32,
        count: i32,
        /// Above 0 if the sum is normalized once more.
        floor: f32,
        gain: f32,
        out: i32,
    }

    struct CutTest {
        at: i32,
        width: i32,
        height: i32,
        pitch: i32,
        change: f32,
        share: f32,
        correlation: f32,
    }

    struct Combine {
        /// Null for none.
        prior: Ptr<f32>,
        channels: [Pooling; CHANNELS],
        smooth: i32,
        x: Taps,
        y: Taps,
        /// Of the grid.
        pitch: i32,
        cut_test: CutTest,
        cut: i32,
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
    }

    /// The start of what the host gets of each frame.
    struct Report: Pod {
        found: i32,
        x: i32,
        y: i32,
        cut: i32,
    }

    struct Attention {
        held: Ptr<Held>,
        inhibition: Ptr<f32>,
        /// In host memory.
        report: Ptr<f32>,
        report_stride: i32,
        report_saliency: i32,
        report_leading: i32,
        /// In bytes.
        leading_pitch: i32,
        frames: i32,
        steps: [Step; BATCH],
        width: i32,
        height: i32,
        pitch: i32,
        /// Saliency and the other output maps, one after the other.
        maps: i32,
        cut: i32,
        /// The maxima of the feature maps; flicker and motion come last.
        peaks: i32,
        features: i32,
        still_features: i32,
        threshold: f32,
        relative: i32,
        falloff: i32,
        min_peak: f32,
        least_held: f32,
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
        resampling: Resampling,
        stored: Stored,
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
