//! The operators' routines on the CPU. Each has a twin of the same name on the GPU.
//!
//! Arguments have been checked. Rows may have any pitch, and their padding is never touched.

/// Calls a `#[simd]` function with the widest vectors of this CPU.
macro_rules! vectorized {
    ($function:ident($($argument:expr),*)) => {
        fearless_simd::dispatch!(fearless_simd::Level::new(), simd => $function(simd, $($argument),*))
    };
}

mod color;
mod convolve;
mod draw;
mod features;
mod interpolate;
mod pointwise;
mod random;
mod reduce;
mod resample;
mod separable;

pub(super) use color::{demosaic, luminance, merge, opponency, split};
pub(super) use convolve::convolve;
pub(super) use draw::{fill, transfer};
pub(super) use features::{attenuate, bell, center_surround, modulate};
pub(super) use interpolate::{interpolate, sample};
pub(super) use pointwise::{pointwise, to_bytes, to_floats};
pub(super) use random::noise;
pub(super) use reduce::reduce;
pub(super) use resample::{decimate, pool};
pub(super) use separable::separable;

/// The floats in the widest vector.
const WIDEST: usize = 16;

/// The larger one, or `a` if `b` is NaN. It is one instruction, which `f32::max` is not.
#[inline(always)]
fn larger(a: f32, b: f32) -> f32 {
    if b > a { b } else { a }
}

/// The smaller one, or `a` if `b` is NaN.
#[inline(always)]
fn smaller(a: f32, b: f32) -> f32 {
    if b < a { b } else { a }
}
