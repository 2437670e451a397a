//! Where results go: arrays, targets, renderings and the window.
//!
//! A file is written under a temporary name, and gets its own only when it is whole.

mod arrays;
mod file;
mod render;
mod roi;
mod sound;
mod stdout;
mod targets;
mod text;
mod video;
#[cfg(feature = "window")]
pub(crate) mod window;
mod yuv;

use std::time::Instant;

pub use arrays::{NpyWriter, Sidecar};
pub use file::{PendingFile, partial_path};
pub use render::{PictureWriter, RenderFormat};
pub use roi::RoiWriter;
pub use targets::{TargetFormat, TargetWriter};
pub(crate) use text::{TextFile, is_stdout};
pub use video::VideoWriter;
#[cfg(feature = "window")]
pub use window::has_display;

use crate::image::{Geometry, Plane};
use crate::{Analysis, Fixation, Result, Size};

/// Everything that is known of one frame.
#[derive(Clone, Copy)]
pub struct Record<'a> {
    /// The frame's number, from 0. Frames that live input dropped keep theirs.
    pub frame: u64,
    /// Its maps and targets.
    pub analysis: &'a Analysis,
    /// Its size as stored.
    pub stored: Size,
    /// How it becomes the picture, and its bars.
    pub geometry: Geometry,
    /// Its fixations, if they were asked for. They take the place of its targets.
    pub scanpath: Option<&'a [Fixation]>,
    /// Its rendering, as 0x00RRGGBB, if one was asked for.
    pub canvas: Option<&'a Plane<u32>>,
    /// When it was captured or, failing that, decoded.
    pub arrived: Instant,
    /// For live input: the frames so far that were damaged, or gave way to a newer one.
    pub dropped: Option<u64>,
}

/// Takes the records of one input, in order.
pub trait Sink: Send {
    /// Takes the next record.
    fn write(&mut self, record: &Record<'_>) -> Result<()>;

    /// Passes on what a reader may be waiting for. It is called whenever no record is at hand.
    fn flush(&mut self) -> Result<()> {
        Ok(())
    }

    /// Writes what is left. The file, if there is one, is then valid and only lacks its name.
    fn close(self: Box<Self>) -> Result<Option<PendingFile>>;
}
