//! Pitched images and planes, pixel formats and borrowed frames.

mod array;
mod color;
mod format;
mod frame;
mod geometry;
mod memory;
mod pixel;
mod place;
mod plane;
mod raster;
#[cfg(feature = "cuda")]
mod stack;
mod typed;

#[cfg(feature = "cuda")]
pub(crate) use array::gather::FLOAT_LIMITS;
#[cfg(any(feature = "cuda", feature = "video"))]
pub(crate) use array::gather::over_gray;
pub use array::{Array, Order, Sample};
pub use color::{Color, Matrix, Primaries, Range, Transfer};
pub use format::{ColorModel, Component, PixelFormat};
pub(crate) use frame::Memory;
pub use frame::{Frame, MAX_PIXELS, MAX_SIDE};
pub use geometry::{Geometry, Orientation, Rect, Size};
pub use memory::empty_pool;
pub use pixel::{Float, Pixel, Rgb};
pub use place::Place;
pub use plane::Plane;
pub(crate) use raster::Raster;
#[cfg(feature = "cuda")]
pub use stack::Stack;
pub use typed::Image;
