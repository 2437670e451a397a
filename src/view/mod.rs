//! Pictures of an analysis: heat overlay, map panels, markers and text. Nothing here needs a window.
//!
//! The engine draws the picture and the maps on its own device; the rest is drawn on the host,
//! once for both back ends.

mod compositor;
mod gain;
mod layout;
mod markers;
mod paint;
mod palette;
#[cfg(feature = "window")]
pub(crate) mod screen;
mod text;
mod trail;

pub use compositor::Compositor;
pub use layout::Layout;
