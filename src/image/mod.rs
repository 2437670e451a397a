//! Pitched planes, pixel formats and borrowed frames.

mod color;
mod format;
mod frame;
mod geometry;
mod plane;

pub use color::{Color, Matrix, Primaries, Range, Transfer};
pub use format::{ColorModel, Component, PixelFormat};
pub(crate) use frame::Memory;
pub use frame::{Frame, MAX_PIXELS, MAX_SIDE};
pub use geometry::{Geometry, Orientation, Rect, Size};
pub use plane::Plane;
