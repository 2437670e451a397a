//! A video file that can be decoded on a GPU, or in parts side by side.
//!
//! Plain decoding stays the reference. At the first sign of damage, or of anything else that the
//! fast way might get differently, it takes over and catches up.

use std::path::PathBuf;

use ffmpeg_next::format::Pixel;

use super::decoder::Recipe;
use super::library::EXACT_ON_GPU;
use super::split::Team;
use super::{Location, Sound, Video, nvdec};
use crate::Result;
use crate::source::{Info, OwnedFrame, Source, SourceOptions};

/// Host memory for frames that wait their turn.
const HOST_BYTES: usize = 1 << 30;

pub(in crate::source) struct VideoFile {
    path: PathBuf,
    plain: Video,
    fast: Option<Video>,
    /// Frames that the fast way has given, and the plain way has yet to skip.
    behind: u64,
}

impl VideoFile {
    pub fn open(name: String, path: PathBuf, options: &SourceOptions) -> Result<Self> {
        Ok(Self {
            plain: Video::open(name, Location::File(path.clone()), options)?,
            path,
            fast: None,
            behind: 0,
        })
    }

    fn team(&self, gpu: Option<usize>, inputs: usize) -> Option<Team> {
        let with_alpha =
            Recipe::new(&self.plain.container.stream(), &self.plain.container.complaints)
                .with_alpha;
        let (options, decoder) = (&self.plain.options, self.plain.decoder.plain()?);
        // In other codecs a key frame can depend on what came before, such as a palette.
        if !EXACT_ON_GPU.contains(&decoder.id()) || with_alpha {
            return None;
        }
        let sample_bytes = match decoder.format() {
            Pixel::YUV420P | Pixel::YUVJ420P => Some(1),
            Pixel::YUV420P10LE | Pixel::YUV420P12LE => Some(2),
            _ => None,
        };
        let gpu = gpu.filter(|_| sample_bytes.is_some() && !options.software);
        let (suited, bytes) = gpu.map_or(Some((1, HOST_BYTES)), |gpu| nvdec::capacity(gpu).ok())?;
        // Sound is passed on as it is read, and must not run far ahead.
        let decoders = match options.decoders {
            _ if options.sound => 1,
            0 => (suited / inputs).max(1),
            asked => asked,
        };
        let frame_bytes =
            sample_bytes.unwrap_or(4) * decoder.width() as usize * decoder.height() as usize * 3
                / 2;
        (gpu.is_some() || decoders > 1).then(|| Team {
            gpu,
            decoders,
            frames: bytes / inputs / frame_bytes.max(1),
        })
    }

    fn give_up(&mut self) {
        tracing::debug!(
            "{}: decoding goes on the plain way from frame {}",
            self.plain.info.name,
            self.behind
        );
        self.fast = None;
    }
}

impl Source for VideoFile {
    fn info(&self) -> &Info {
        self.plain.info()
    }

    fn accelerate(&mut self, gpu: Option<usize>) {
        let inputs = self.plain.options.inputs.max(1);
        let Some(team) = self.team(gpu, inputs).filter(|_| self.plain.damage.frames == 0) else {
            return;
        };
        tracing::debug!("{}: {team:?}", self.plain.info.name);
        match self.plain.twin(Location::File(self.path.clone()), team) {
            Ok(fast) => self.fast = Some(fast),
            Err(_) => self.give_up(),
        }
    }

    fn read(&mut self, frame: &mut OwnedFrame) -> Result<bool> {
        if let Some(fast) = &mut self.fast {
            match fast.read(frame) {
                Ok(more) if !fast.damage.is_noted() => {
                    self.behind += u64::from(more);
                    return Ok(more);
                }
                _ => self.give_up(),
            }
        }
        while self.behind > 0 && self.plain.read(frame)? {
            self.behind -= 1;
        }
        self.plain.read(frame)
    }

    fn seek(&mut self, time: f64) -> Result<()> {
        (self.fast, self.behind) = (None, 0);
        self.plain.seek(time)
    }

    fn skipped(&self) -> u64 {
        self.plain.skipped()
    }

    fn lead(&self) -> f64 {
        self.plain.lead()
    }

    fn take_sound(&mut self) -> Option<Sound> {
        self.plain.take_sound()
    }
}
