//! Image operators on the CPU and on CUDA, for building vision models.
//!
//! The operators are methods of [`Image`], and run in the image's [`Place`]. Their results come from
//! a pool. On a GPU they are only queued, and reductions give a [`Scalar`] that stays there, so
//! nothing waits for the host until a value is read.
//!
//! ```
//! use saliens::Size;
//! use saliens::ops::{Along, Binomial, Image, Place};
//!
//! let dot = |x, y| if (x, y) == (20, 12) { 255.0 } else { 10.0 };
//! let picture = Image::from_fn(Size::new(64, 48), dot)?.to(Place::auto())?;
//! let a = picture.low_pass(Binomial::Nine, Along::Both)?;
//! let peak = ((&a - a.min()) / a.max()).find_max().get()?;
//! assert_eq!((peak.x, peak.y), (20, 12));
//! # Ok::<(), saliens::Error>(())
//! ```
//!
//! Coordinates have y downward, and angles are in degrees.
//!
//! # Panics
//!
//! The signs `+ - * /` and their assigning forms panic where [`Image::try_add`] and its siblings
//! return an error: on operands of different sizes or places, or if the GPU fails.

/// Calls the routine of this name in [`cpu`], or its twin on the [`cuda::Gpu`].
macro_rules! run {
    ($place:expr, $routine:ident($($argument:expr),*)) => {
        match $place {
            #[cfg(feature = "cuda")]
            $crate::image::Place::Cuda(index) => {
                $crate::ops::cuda::Gpu::get(index).and_then(|gpu| gpu.$routine($($argument),*))
            }
            _ => {
                $crate::ops::cpu::$routine($($argument),*);
                Ok::<(), $crate::Error>(())
            }
        }
    };
}

mod color;
mod cpu;
#[cfg_attr(not(feature = "cuda"), path = "no_cuda.rs")]
pub(crate) mod cuda;
mod draw;
mod features;
mod filter;
pub mod kernels;
mod pointwise;
mod random;
mod reduce;
mod resample;
mod signs;
mod texture;

pub use color::Bayer;
pub use features::Contrast;
pub use filter::{Along, Binomial, Border, MAX_KERNEL_SIDE};
pub use pointwise::Operand;
pub use random::Random;
pub use reduce::{Extreme, Found, Scalar};
pub use texture::Texture;

pub use crate::image::{Image, Place, Rgb};
use crate::{Error, Result};

/// Refuses an argument with `rule` as the message, unless it `holds`.
fn require(holds: bool, rule: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::Argument(rule.into())) }
}

fn is_positive(value: f32) -> bool {
    value.is_normal() && value > 0.0
}

fn all_finite(values: &[f32]) -> bool {
    values.iter().all(|value| value.is_finite())
}
