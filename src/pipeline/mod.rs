//! Threads and whole jobs.
//!
//! ```text
//! source thread ──frames──▶ saliency thread ──batches──▶ sink thread
//! ```
//!
//! The channels are bounded, and what they carry goes back to be filled again. [`run`] is that
//! loop for one source; [`Analyze`], [`Sample`] and [`Reframe`] are whole jobs.

mod analyze;
mod outputs;
mod reader;
mod reframe;
mod run;
mod sample;
mod setup;
mod tasks;
mod timing;
#[cfg(feature = "window")]
mod viewer;

pub use analyze::{Analyze, Event, Outcome};
pub use outputs::Outputs;
pub use reframe::{Aspect, Reframe};
pub use run::{Ended, run};
pub use sample::{GazeFormat, Sample, TimeOffset, TimeUnit};
pub use setup::Setup;
pub use tasks::{Task, tasks};
pub use timing::{time_decoding, time_input};
#[cfg(feature = "window")]
pub use viewer::{ViewOptions, Viewed, view};
