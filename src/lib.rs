//! Real-time visual saliency and attention.
mod analysis;
mod error;
pub mod image;
pub mod model;
pub mod source;

pub use analysis::{Analysis, Fixation, Map, Target};
pub use error::{Error, Result};
pub use image::{Frame, PixelFormat, Size};
pub use model::Channel;
pub use model::config::{Config, Preset};
