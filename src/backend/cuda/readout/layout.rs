//! The arguments of the `readout` kernel. Places are as in the engine's other kernels.

use crate::backend::cuda::interop::{Ptr, shared_with_kernels};
use crate::backend::cuda::layout::Taps;

shared_with_kernels! {
    "kernels/readout_layout.cuh";

    const READOUT_THREADS = 128;
    /// A thread of a convolution sums this many cells times as many channels.
    const TILE = 8;
    /// Rows of the grid in a block of the last two steps, as in `combine`.
    const BAND = 4;
    /// The kinds of a Launch.
    const FEED = 0;
    const CONVOLVE = 1;
    const MEAN = 2;
    const EXPONENTIATE = 3;
    const DISTRIBUTE = 4;
    ---

    struct Tensor: Pod {
        at: i32,
        width: i32,
        height: i32,
        channels: i32,
        pitch: i32,
    }

    /// A block's cells of a feed.
    struct Feed: Pod {
        first: i32,
        planes: [i32; 3],
        pitch: i32,
        temporal: i32,
        /// For one output at a time.
        x: Taps,
        y: Taps,
        gain: f32,
        offsets: [f32; 3],
        out: Tensor,
    }

    struct Launch {
        kind: i32,
        input: Tensor,
        out: Tensor,
        /// In the table: a Feed for each block, or (at, pitch, step, shift) for each quad of inputs.
        jobs: i32,
        quads: i32,
        /// A row for each output.
        weights: i32,
        bias: i32,
        floor: f32,
        /// 2^split lanes share the inputs of a tile.
        split: i32,
    }

    /// What the steps from logits to saliency need.
    struct Density {
        /// Null for none.
        prior: Ptr<f32>,
        logits: Tensor,
        blocks: Tensor,
        x: Taps,
        y: Taps,
        bias: i32,
        depth: f32,
        /// Saliency and the channels.
        maps: i32,
        pitch: i32,
        /// For each band: its sum, and the lowest and highest of its share of the blocks.
        partial: i32,
        contrast: i32,
    }
}
