//! Where frames come from: videos, pictures, numbered pictures, cameras, streams and the demo scene.
//!
//! [`Input::parse`] reads what a user typed, and [`Input::open`] gives a [`Source`].

mod bars;
#[cfg(feature = "camera")]
pub mod camera;
mod config;
pub mod demo;
mod drawn;
mod frame;
mod input;
mod prior;
mod sequence;
mod still;
mod video;

pub use frame::OwnedFrame;
pub use input::Input;
pub use prior::Prior;
pub use sequence::Pattern;
pub(crate) use still::color_profile;
pub use still::{decode_picture, read_picture};
pub use video::{Ffmpeg, MAX_VIDEO_PIXELS, Reserve, Sound, gpu_codecs};
pub(crate) use video::{init_ffmpeg, video_encoder};

use crate::image::Rect;
use crate::{Error, Result, Size, Stop};

/// Frames a second of input that has no timing of its own.
pub const DEFAULT_RATE: f64 = 30.0;

/// How a source's frames relate to time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// One picture.
    Still,
    /// Recorded frames, which wait for their reader.
    Video,
    /// Frames that come at their own pace, of which the newest wins.
    Live,
}

/// What is known of a source once it is open.
#[derive(Clone, Debug, PartialEq)]
pub struct Info {
    /// What to call it in messages. It holds no password.
    pub name: String,
    /// How its frames relate to time.
    pub kind: Kind,
    /// The size of its first frame as a player shows it.
    pub picture: Size,
    /// Frames a second, on average.
    pub rate: f64,
    /// Seconds from the first frame to the end of the last, where known.
    pub duration: Option<f64>,
    /// Whether [`Source::seek`] works.
    pub seekable: bool,
}

impl Info {
    /// About how many frames there are.
    pub fn frames(&self) -> Option<u64> {
        match self.kind {
            Kind::Still => Some(1),
            _ => self.duration.map(|duration| (duration * self.rate).round() as u64),
        }
    }
}

/// How to open an [`Input`].
#[derive(Clone, Debug, Default)]
pub struct SourceOptions {
    /// Decoding threads; 0 suits the machine.
    pub threads: usize,
    /// Decoders that take parts of a file side by side; 0 suits the GPU, and is 1 in software.
    pub decoders: usize,
    /// Never decode on a GPU.
    pub software: bool,
    /// How many inputs are read at once, and share the GPU's decoders and memory.
    pub inputs: usize,
    /// Shared by the inputs that are opened with these options, or with clones of them.
    pub reserve: Reserve,
    /// Find letterbox and pillarbox bars, and crop them: the config's `picture.remove_bars`.
    pub remove_bars: bool,
    /// Frames a second of numbered pictures and the demo, in place of [`DEFAULT_RATE`].
    pub rate: Option<f64>,
    /// The size, rate and encoding to ask of a camera.
    #[cfg(feature = "camera")]
    pub camera: camera::Wish,
    /// Keep the sound for [`Source::take_sound`].
    pub sound: bool,
    /// Ends a read that waits for the network or a camera.
    pub stop: Stop,
}

/// A supply of frames, in the order in which they are shown.
pub trait Source: Send {
    /// What is known of it.
    fn info(&self) -> &Info;

    /// Offers the fastest way to read all frames once, before the first is read. With a `gpu`,
    /// frames may then come in its memory.
    fn accelerate(&mut self, _gpu: Option<usize>) {}

    /// Puts the next frame into `frame`, reusing its memory. `false` at the end.
    ///
    /// A damaged recording gives every frame that can be decoded, and then [`Error::Damaged`].
    fn read(&mut self, frame: &mut OwnedFrame) -> Result<bool>;

    /// Makes the frame that is on screen at `time` seconds the next one read.
    fn seek(&mut self, time: f64) -> Result<()> {
        Err(Error::input(&self.info().name, format_args!("cannot seek to {time:.1} s")))
    }

    /// How many frames a live source has skipped so far, as damaged or lost.
    fn skipped(&self) -> u64 {
        0
    }

    /// Seconds from the start of the container, where FFmpeg's filters count from, to the first frame.
    fn lead(&self) -> f64 {
        0.0
    }

    /// What the usual bars of a video file leave of its stored frames.
    fn usual_crop(&mut self) -> Option<Rect> {
        None
    }

    /// The sound, once, if there is any and [`SourceOptions::sound`] asked for it.
    fn take_sound(&mut self) -> Option<Sound> {
        None
    }
}
