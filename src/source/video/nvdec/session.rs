//! Follows the driver's parser from a key frame on: decodes its pictures, and gives them as frames.

use std::collections::VecDeque;
use std::ffi::c_int;
use std::sync::Arc;

use ffmpeg_next::{Packet, frame, picture};

use super::api::{self, Coded, Format, Shown};
use super::hardware::Hardware;
use super::picture::{Planes, properties};
use super::reserve::Lease;
use super::{Track, require, stays};
use crate::image::Rect;
use crate::source::video::decoder::is_shown;
use crate::{Error, Result};

/// A picture that has been sent to the hardware, and not yet fetched.
#[derive(Clone, Copy, Default)]
struct Pending {
    surface: c_int,
    time: Option<i64>,
    /// An edit list does not hide it.
    is_shown: bool,
    /// It comes before the key frame in time, and so lacks its references.
    is_leading: bool,
    is_intra: bool,
    /// Its status has been read.
    is_checked: bool,
}

pub struct Session {
    track: Arc<Track>,
    /// With the part of its pictures that is shown.
    hardware: Option<(Lease<Hardware>, Rect)>,
    /// The packet that is being parsed, and whether it has held a picture yet.
    packet: (Pending, bool),
    /// The timestamp of the key frame, until a later one has come.
    key_time: Option<i64>,
    has_picture: bool,
    /// In the order of decoding.
    pending: Vec<Pending>,
    /// Where packets have only decoding times, FFmpeg deals those out to the frames in turn.
    decoding_times: VecDeque<Option<i64>>,
    /// How many of the first it passes over.
    passed_over: usize,
    last: Option<i64>,
    pub frames: VecDeque<frame::Video>,
    /// What went wrong in a call from the parser.
    pub error: Option<Error>,
}

#[expect(clippy::some_filter, reason = "a time comes first, and then whether it counts")]
impl Session {
    pub fn new(track: Arc<Track>) -> Self {
        Self {
            passed_over: track.reordering,
            track,
            hardware: None,
            packet: Default::default(),
            key_time: None,
            has_picture: false,
            pending: Vec::new(),
            decoding_times: VecDeque::new(),
            last: None,
            frames: VecDeque::new(),
            error: None,
        }
    }

    /// Starts over, on the same hardware.
    pub fn restart(&mut self) {
        *self = Self { hardware: self.hardware.take(), ..Self::new(self.track.clone()) };
    }

    pub fn begin_packet(&mut self, packet: &Packet) {
        let time = packet.pts();
        if !self.has_picture {
            self.key_time = time;
        }
        self.key_time.take_if(|key| time > Some(*key));
        let is_leading = time.is_some() && time < self.key_time;
        self.packet =
            (Pending { time, is_shown: is_shown(packet), is_leading, ..Pending::default() }, false);
        if self.track.first.pts().is_none() {
            self.decoding_times.extend(Some(packet.dts()).filter(|_| self.passed_over == 0));
            self.passed_over = self.passed_over.saturating_sub(1);
        }
    }

    pub fn end_packet(&self) -> Result<()> {
        require(self.packet.1 || self.packet.0.is_leading, "a packet holds no picture")
    }

    /// The frames that are yet to come have no decoding times.
    pub fn begin_end(&mut self) {
        self.decoding_times.extend(self.pending.iter().map(|_| None));
    }

    pub fn end(&self) -> Result<()> {
        require(self.pending.iter().all(|picture| picture.is_leading), "a picture was left out")
    }

    /// Returns how many surfaces the parser may use.
    pub fn on_format(&mut self, format: &Format) -> Result<usize> {
        let Track { gpu, first, depth, .. } = &*self.track;
        let [left, top, right, bottom] = format.shown.map(|edge| edge as usize);
        let part = Rect::new(left, top, first.width() as usize, first.height() as usize);
        let usable = format.chroma == api::CHROMA_420
            && format.extra_bits == [depth - 8; 2]
            && (right.checked_sub(left), bottom.checked_sub(top))
                == (Some(part.width), Some(part.height))
            && right <= format.coded[0] as usize
            && bottom <= format.coded[1] as usize
            && (left | top | right | bottom) % 2 == 0;
        require(usable, "the format is not that of the first frame")?;
        stays(&self.track.format, (format.shown, format.aspect, format.color))?;
        let (hardware, _) = match &mut self.hardware {
            Some(hardware) => hardware,
            none => none.insert((gpu.hardware(format)?, part)),
        };
        require(hardware.takes(format), "the stream needs another decoder")?;
        Ok(hardware.surfaces())
    }

    /// # Safety
    ///
    /// `coded` must be the parser's.
    pub unsafe fn on_coded(&mut self, coded: *mut Coded) -> Result<()> {
        // SAFETY: the caller vouches for it.
        let Coded { surface, is_field, is_second_field, is_intra, .. } = unsafe { coded.read() };
        let picture = Pending { surface, is_intra: is_intra != 0, ..self.packet.0 };
        let has_times = self.track.first.pts().is_some();
        let another = std::mem::replace(&mut self.packet.1, true);
        require(is_field == 0 || has_times, "fields have no times")?;
        if is_field == 0 || is_second_field == 0 {
            self.pending.retain(|old| !(old.is_leading && old.surface == surface));
            let is_first = !std::mem::replace(&mut self.has_picture, true);
            require(!another, "a packet holds several pictures")?;
            require(picture.time.is_some() == has_times, "only some pictures have times")?;
            // With gradual refresh, a key frame is only the start of the way to a whole picture.
            require(picture.is_intra || !is_first, "a key frame is not whole")?;
            require(
                self.pending.iter().all(|old| old.surface != surface),
                "a picture was left out",
            )?;
            self.pending.push(picture);
        }
        // SAFETY: `on_format` has seen that the hardware takes the parser's format.
        unsafe { hardware(&self.hardware)?.0.decode(coded) }
    }

    pub fn on_shown(&mut self, shown: &Shown) -> Result<()> {
        let Some(place) = self.pending.iter().position(|old| old.surface == shown.surface) else {
            return require(false, "a picture is shown that was not decoded");
        };
        if self.pending[place].is_leading {
            self.pending.remove(place);
            return Ok(());
        }
        require(shown.repeats >= 0, "a field has no partner")?;
        stays(&self.track.scan, (shown.is_progressive, shown.repeats))?;
        let (hardware, part) = hardware(&self.hardware)?;
        let planes = Planes::new(&self.track.gpu, part.size(), self.track.depth)?;
        // SAFETY: `on_format` has checked the part, and the planes have its size.
        unsafe { hardware.fetch(shown.surface, *part, planes.address(), planes.pitch) }?;
        // Those that were decoded before it may be its references.
        for picture in self.pending[..=place].iter_mut().filter(|picture| !picture.is_leading) {
            let is_checked = std::mem::replace(&mut picture.is_checked, true);
            require(is_checked || hardware.is_sound(picture.surface)?, "a picture is damaged")?;
        }
        let picture = self.pending.remove(place);
        if picture.is_shown {
            let mut frame = self.describe(picture)?;
            planes.attach(&mut frame);
            self.frames.push_back(frame);
        }
        Ok(())
    }

    /// A frame without pixels that has the properties that FFmpeg would give the next picture.
    fn describe(&mut self, picture: Pending) -> Result<frame::Video> {
        let timestamp = match picture.time {
            Some(_) => {
                let mut later = self.pending.iter().filter(|old| old.is_shown && !old.is_leading);
                let in_order = self.last < picture.time && later.all(|old| old.time > picture.time);
                self.last = picture.time;
                Some(picture.time).filter(|_| in_order)
            }
            None => self.decoding_times.pop_front(),
        };
        require(timestamp.is_some(), "the times are not in the pictures' order")?;
        let mut frame = properties(&self.track.first);
        frame.set_pts(picture.time);
        frame.set_kind(if picture.is_intra { picture::Type::I } else { picture::Type::P });
        // SAFETY: the frame is ours.
        unsafe {
            (*frame.as_mut_ptr()).best_effort_timestamp =
                timestamp.flatten().unwrap_or(ffmpeg_next::ffi::AV_NOPTS_VALUE);
        }
        Ok(frame)
    }
}

fn hardware<T>(hardware: &Option<T>) -> Result<&T> {
    hardware.as_ref().ok_or_else(|| Error::Cuda("a picture comes before its format".into()))
}
