//! Pitched images and planes, pixel formats and borrowed frames.

mod color;
mod format;
mod frame;
mod geometry;
mod memory;
mod pixel;
mod place;
mod plane;
mod raster;
mod typed;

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
pub use typed::Image;
