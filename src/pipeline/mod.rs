//! Threads and whole jobs.
//!
//! ```text
//! source thread ──frames──▶ saliency thread ──batches──▶ sink thread
//! ```
//!
//! The channels are bounded, and what they carry goes back to be filled again. [`run`] is that
//! loop for one source; [`Analyze`] is the whole `analyze` job.

mod analyze;
mod outputs;
mod reader;
mod run;
mod tasks;
mod timing;
#[cfg(feature = "window")]
mod viewer;

pub use analyze::{Analyze, Event, Outcome};
pub use outputs::Outputs;
pub use run::{Ended, run};
pub use tasks::{Task, tasks};
pub use timing::{time_decoding, time_input};
#[cfg(feature = "window")]
pub use viewer::{ViewOptions, Viewed, view};
