//! Real-time visual saliency and attention: where a picture draws the eye.
//!
//! An [`Engine`] takes borrowed [`Frame`]s and returns an [`Analysis`] of each: a saliency map
//! after Itti and Koch, and the [`Target`]s that attention picks on it. It runs on an NVIDIA GPU
//! where there is one, and on the CPU otherwise.
//!
//! ```
//! use saliens::{Channel, Config, Engine, Frame, Options, PixelFormat, Size};
//!
//! // A red square on gray.
//! let size = Size::new(320, 240);
//! let mut pixels = vec![[128u8; 3]; size.area()];
//! for row in pixels.chunks_mut(size.width).skip(54).take(12) {
//!     row[194..206].fill([255, 60, 60]);
//! }
//!
//! let mut engine = Engine::new(Config::default(), Options::default())?;
//! let analysis = engine.process(&Frame::packed(PixelFormat::RGB, size, pixels.as_flattened())?)?;
//! let target = analysis.targets[0];
//! assert!((target.x - 200.0).abs() < 2.0 && (target.y - 60.0).abs() < 2.0);
//! assert_eq!(target.channel, Channel::Color);
//! # Ok::<(), saliens::Error>(())
//! ```

mod analysis;
mod backend;
pub mod bench;
mod engine;
mod error;
pub mod image;
pub mod model;
pub mod ops;
#[cfg(feature = "video")]
pub mod pipeline;
#[cfg(feature = "video")]
pub mod sink;
#[cfg(feature = "video")]
pub mod source;
#[cfg(feature = "video")]
mod stop;
pub mod view;

pub use analysis::{Analysis, Fixation, Map, Target};
pub use backend::{HeldFrame, Stage};
pub use engine::{Backend, Device, Engine, Gpu, Heat, Layers, Options, gpus};
pub use error::{Error, Result};
pub use image::{Frame, PixelFormat, Size};
pub use model::Channel;
pub use model::config::{Config, Preset};
#[cfg(feature = "video")]
pub use stop::Stop;
