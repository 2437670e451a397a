//! The arguments of the operators' kernels. The jobs mirror those of the same name in `ops`.

use crate::backend::cuda::interop::{Ptr, shared_with_kernels};
use crate::ops::pointwise::Function;
use crate::ops::{Border, resample};

shared_with_kernels! {
    "kernels/ops_layout.cuh";

    /// The threads of a block, and of each of its rows.
    const THREADS = 256;
    const COLUMNS = 64;
    /// The rows of a thread that takes 16 bytes of each, and of one that takes a single sample.
    const QUAD_ROWS = 2;
    const SAMPLE_ROWS = 8;
    /// The bytes of a cache line, to which the drawing kernels align their warps.
    const LINE = 128;
    const REDUCE_BLOCKS = 1024;
    /// The filters that run in registers, and the input rows that each of their warps steps over.
    const SHORT_RADIUS = 4;
    const SHORT_TAPS = 2 * SHORT_RADIUS + 1;
    const SHORT_ROWS = 8;
    const SHORT_THREADS = 128;
    /// The side of the part of a kernel that `convolve` takes at a time.
    const CHUNK = 32;
    /// The rows of a thread of `convolve`, and the pitch of its block's tile.
    const TILE_ROWS = 16;
    const TILE_PITCH = COLUMNS + CHUNK + 4;
    /// The columns that a warp pools at a time.
    const POOL_SPAN = 256;
    const FRACTION_BITS = resample::FRACTION_BITS as usize;
    /// Border rules.
    const CLEAN = Border::Clean as usize;
    const REPLICATE = Border::Replicate as usize;
    /// The kinds of a second operand.
    const NUMBER = 0;
    const SCALAR = 1;
    const IMAGE = 2;
    /// Pointwise functions.
    const ADD = Function::Add as usize;
    const SUBTRACT = Function::Subtract as usize;
    const MULTIPLY = Function::Multiply as usize;
    const DIVIDE = Function::Divide as usize;
    const SUBTRACT_FROM = Function::SubtractFrom as usize;
    const DIVIDE_INTO = Function::DivideInto as usize;
    const MAXIMUM = Function::Maximum as usize;
    const MINIMUM = Function::Minimum as usize;
    const MAGNITUDE = Function::Magnitude as usize;
    const ABS = Function::Abs as usize;
    const SQUARE = Function::Square as usize;
    const SQRT = Function::Sqrt as usize;
    const CLAMP = Function::Clamp as usize;
    const NORMALIZE = Function::Normalize as usize;
    ---

    struct View {
        first: Ptr<u8>,
        /// In bytes.
        pitch: i32,
        width: i32,
        height: i32,
        channels: i32,
    }

    struct Pointwise {
        function: i32,
        second: i32,
        number: f32,
        low: f32,
        high: f32,
    }

    struct Noise {
        multipliers: [u32; 2],
        key_steps: [u32; 2],
        key: [u32; 2],
        draw: [u32; 2],
        range: f32,
        add: i32,
        margin: i32,
    }

    struct Reduction {
        /// Two words for each block.
        partials: Ptr<f32>,
        /// Counts the blocks that are done.
        finished: Ptr<u32>,
        divisor: f32,
        sign: f32,
    }

    struct Luminance {
        weighted: i32,
        weights: [f32; 3],
    }

    struct Opponency {
        least_sum: f32,
        low: f32,
        high: f32,
    }

    struct Mosaic {
        red: [i32; 2],
    }

    /// Weights from SHORT_RADIUS before the center on. Those outside first..=last are 0.
    struct ShortTaps {
        weights: [f32; SHORT_TAPS],
        first: i32,
        last: i32,
        total: f32,
    }

    struct ShortFilter {
        x: ShortTaps,
        y: ShortTaps,
        /// 1 if there is more than one tap along x, and else 0.
        halo: i32,
        stride_x: i32,
        border: i32,
    }

    struct Convolution {
        before: [i32; 2],
        chunks: [i32; 2],
        border: i32,
    }

    struct Decimation {
        step: [i32; 2],
    }

    struct Pooling {
        step: [i32; 2],
        window: [i32; 2],
        to_end: i32,
        /// Outputs for each warp. If there are several, their windows lie within POOL_SPAN.
        run: i32,
    }

    struct Grid {
        origin: [i64; 2],
        step: [i64; 2],
        zero_outside: i32,
    }

    struct Sampling {
        texture: i64,
        /// The last column and row.
        last: [f32; 2],
    }

    struct Attenuation {
        border: i32,
    }

    struct CenterSurround {
        ratio: [i32; 2],
        absolute: i32,
        border: i32,
        has_off: i32,
    }

    struct Carrier {
        step: [u32; 2],
        gain: f32,
    }

    struct Bell {
        center: [f32; 2],
        falloff: f32,
        height: f32,
        adds: i32,
        decay: f32,
    }

    struct Pattern {
        words: [u32; 3],
    }

    /// The strides of `from` are in bytes, and the pitch of `to` is in samples.
    struct Gather {
        from: Ptr<u8>,
        to: Ptr<u8>,
        fault: Ptr<f32>,
        strides: [i64; 3],
        pitch: i64,
        width: i32,
        height: i32,
        colors: i32,
        alpha: i32,
        bytes: i32,
        floats: i32,
        backdrop: u32,
        limits: [f32; 2],
    }
}
