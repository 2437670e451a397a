//! A video file that can be decoded on a GPU, or in parts side by side.
//!
//! Plain decoding stays the reference. At the first sign of damage, or of anything else that the
//! fast way might get differently, it takes over and catches up.

use std::path::PathBuf;
use std::sync::Arc;

use ffmpeg_next::codec::Id;
use ffmpeg_next::format::Pixel;

use super::nvdec::Track;
use super::sound::SoundRoute;
use super::split::Team;
use super::{Location, Sound, Video};
use crate::Result;
use crate::source::{Info, OwnedFrame, Source, SourceOptions};

/// In other codecs a key frame can depend on what came before, such as a palette.
const SPLITTABLE: [Id; 4] = [Id::H264, Id::HEVC, Id::VP9, Id::AV1];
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

    /// `None` if there is no faster way, or once a frame has been read.
    fn team(&self, gpu: Option<usize>) -> Option<Team> {
        let Video { options, container, damage, ahead, .. } = &self.plain;
        let is_fresh = self.behind == 0 && !damage.is_noted();
        let (first, _) = ahead.front().filter(|(_, time)| *time == 0.0 && is_fresh)?;
        let parameters = container.stream().parameters();
        // WebM's alpha is a second stream, with key frames of its own.
        if !SPLITTABLE.contains(&parameters.id()) || first.format() == Pixel::YUVA420P {
            return None;
        }
        let gpu = gpu.filter(|_| !options.software);
        let gpu = gpu.and_then(|gpu| Track::new(&options.reserve, gpu, &parameters, first));
        let (suited, bytes) = gpu.as_ref().map_or((1, HOST_BYTES), Track::capacity);
        let inputs = options.inputs.max(1);
        // Sound is passed on as it is read, and must not run far ahead.
        let decoders = match options.decoders {
            _ if options.sound => 1,
            // A few more fill the gaps between one file's parts.
            0 if inputs == 1 => suited + suited / 3,
            0 => suited.div_ceil(inputs),
            asked => asked,
        };
        let frame_bytes: usize = (0..first.planes()).map(|plane| first.data(plane).len()).sum();
        (gpu.is_some() || decoders > 1).then(|| Team {
            name: self.info().name.clone(),
            gpu: gpu.map(Arc::new),
            decoders,
            queues: options.decoders == 0 && inputs > suited,
            frames: bytes / inputs / frame_bytes.max(1),
            origin: first.pts(),
        })
    }

    /// The same video from its start, decoded by `team`, if it begins with the same frame.
    fn twin(&self, team: Team) -> Option<Video> {
        let Video { info, options, sound_route, clock, .. } = &self.plain;
        let file = Location::File(self.path.clone());
        let mut twin = Video::prepare(info.name.clone(), file, options, Some(team)).ok()?;
        twin.sound_route = sound_route.as_ref().map(SoundRoute::for_twin);
        twin.decode_first().ok()?;
        (twin.clock.origin == clock.origin).then_some(twin)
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
        let Some(team) = self.team(gpu) else { return };
        let place = if team.gpu.is_some() { "on the GPU" } else { "in software" };
        tracing::debug!("{}: up to {} decoders {place}", team.name, team.decoders);
        self.fast = self.twin(team);
        if self.fast.is_none() {
            self.give_up();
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
