//! Moving about in a video.

use std::path::PathBuf;

use super::{Damage, FormatWatch, Location, Video};
use crate::source::{OwnedFrame, Source, SourceOptions};
use crate::{Error, Frame, Result, Stop};

impl Video {
    /// Makes the frame on screen at `time` the next one read.
    pub(super) fn go_to(&mut self, time: f64) -> Result<()> {
        let time = time.max(0.0);
        let latest = time + 1e-6;
        self.sound_route = None;
        self.go_before(if time > 0.0 && self.info.seekable { latest } else { 0.0 })?;
        while let Some(picture) = self.decode()? {
            let later = picture.1 > latest;
            if !later {
                self.spare = self.ahead.pop_front().map(|(picture, _)| picture);
            }
            self.ahead.push_back(picture);
            if later {
                break;
            }
        }
        // Starting in the middle draws complaints about the frames that were left out.
        self.container.complaints.take();
        self.damage = Damage::default();
        Ok(())
    }

    /// Goes to a key frame at about `time`. `false` if the container cannot.
    fn jump(&mut self, time: f64) -> bool {
        if self.container.is_bare() || !self.container.seek(self.clock.timestamp(time)) {
            return false;
        }
        self.decoder.flush();
        self.format_watch = FormatWatch::default();
        self.clock.rewind();
        self.ahead.clear();
        self.ended = None;
        true
    }

    /// Jumps to a key frame, and tells where in the file the next packet of video is.
    fn landing(&mut self, time: f64) -> Option<isize> {
        self.jump(time).then_some(())?;
        while self.container.read(&mut self.packet).is_ok() {
            if self.packet.stream() == self.container.video {
                return Some(self.packet.position()).filter(|&position| position >= 0);
            }
        }
        None
    }

    /// Puts a picture from no later than `time` first in `ahead`, if there is one.
    fn go_before(&mut self, time: f64) -> Result<()> {
        // A container without an index lands between key frames, and decoding starts at the next.
        for lead in [0.0, 1.0, 4.0, 16.0, 64.0] {
            if time - lead <= 0.0 || !self.jump(time - lead) {
                break;
            }
            if let Some(picture) = self.decode()?.filter(|(_, shown)| *shown <= time) {
                self.ahead.push_back(picture);
                return Ok(());
            }
        }
        if let Some(path) = self.file.clone() {
            let options = SourceOptions { sound: false, ..self.options.clone() };
            *self = Self::open(self.info.name.clone(), Location::File(path), &options)?;
        } else if !self.info.seekable || !self.jump(0.0) {
            return Err(Error::input(&self.info.name, "cannot seek in this input"));
        }
        Ok(())
    }
}

/// Shows `visit` the key frames at `count` places in a file. While it answers `false`, it also gets
/// the start of the file, which may have no other key frame.
pub(in crate::source) fn key_frames(
    path: PathBuf,
    count: usize,
    stop: &Stop,
    mut visit: impl FnMut(&Frame<'_>) -> bool,
) -> Result<()> {
    const OPENING_FRAMES: usize = 60;
    let options = SourceOptions { threads: 1, stop: stop.clone(), ..SourceOptions::default() };
    let mut video = Video::open(String::new(), Location::File(path), &options)?;
    let mut frame = OwnedFrame::default();
    let (mut satisfied, mut seen) = (false, Vec::new());
    let mut decoded = None;
    for place in 0..count {
        let time = video.info.duration.unwrap_or(0.0) * (place as f64 + 0.5) / count as f64;
        // In a short file, several places share a key frame.
        let landing = video.landing(time);
        let is_held = landing.is_some() && landing == decoded;
        if is_held || video.jump(time) && video.read(&mut frame).unwrap_or(false) {
            decoded = landing;
            satisfied = visit(&frame.frame());
            seen.push(frame.time);
        }
    }
    if !satisfied && seen.iter().all(|&time| time == 0.0) {
        video.go_to(0.0)?;
        for _ in 0..OPENING_FRAMES {
            if !video.read(&mut frame)? || visit(&frame.frame()) {
                break;
            }
        }
    }
    Ok(())
}
