//! Video files, pipes and streams, through FFmpeg's libraries.

mod clock;
mod complaints;
mod container;
mod damage;
mod decoder;
mod file;
mod library;
#[cfg_attr(not(feature = "cuda"), path = "no_nvdec.rs")]
mod nvdec;
mod pixels;
mod seek;
mod sound;
mod split;

use std::collections::VecDeque;
use std::path::PathBuf;

use ffmpeg_next::{Packet, Rational, codec, ffi, frame};

use clock::Clock;
pub(crate) use complaints::init_ffmpeg;
pub(super) use container::Location;
use container::{Container, stream_fault};
use damage::Damage;
use decoder::{AGAIN, Decoder, FormatWatch, Recipe};
pub(super) use file::VideoFile;
pub use library::Ffmpeg;
pub(crate) use library::video_encoder;
pub use nvdec::{Reserve, gpu_codecs};
use pixels::Scaler;
pub(super) use pixels::lend;
pub(super) use seek::key_frames;
pub use sound::Sound;
use sound::SoundRoute;
use split::{Split, Team};

use super::{DEFAULT_RATE, Info, Kind, OwnedFrame, Source, SourceOptions};
use crate::image::{Geometry, Orientation};
use crate::{Error, Frame, Result, Size};

/// The most pixels in a frame of video: four times 8K.
pub const MAX_VIDEO_PIXELS: usize = 1 << 27;

/// Read errors in a row after which a recording is given up.
const MAX_READ_ERRORS: u32 = 100;

/// A decoded picture and its time.
type Timed = (frame::Video, f64);

pub(super) struct Video {
    info: Info,
    container: Container,
    decoder: Box<dyn Decoder + Send>,
    format_watch: FormatWatch,
    clock: Clock,
    damage: Damage,
    /// Complaints before the first frame are no damage, as when a broadcast is joined.
    starts_anywhere: bool,
    orientation: Orientation,
    scaler: Scaler,
    packet: Packet,
    /// Pictures decoded by opening or seeking, and not yet read.
    ahead: VecDeque<Timed>,
    spare: Option<frame::Video>,
    /// The container has ended, with this error if it is a stream that broke.
    ended: Option<Option<Error>>,
    skipped: u64,
    sound_route: Option<SoundRoute>,
    sound: Option<Sound>,
    /// For a file, what it takes to open it again.
    file: Option<PathBuf>,
    options: SourceOptions,
}

impl Video {
    pub fn open(name: String, location: Location, options: &SourceOptions) -> Result<Self> {
        let mut video = Self::prepare(name, location, options, None)?;
        if options.sound {
            (video.sound_route, video.sound) = SoundRoute::new(&video.container).unzip();
        }
        video.decode_first()?;
        Ok(video)
    }

    fn prepare(
        name: String,
        location: Location,
        options: &SourceOptions,
        team: Option<Team>,
    ) -> Result<Self> {
        let remote = matches!(location, Location::Url(_));
        let file = if let Location::File(path) = &location { Some(path.clone()) } else { None };
        let container = Container::open(&name, location, &options.stop)?;
        let (stream, duration) = (container.stream(), container.duration());
        // A URL with an end is a recording, and none of its frames is dropped.
        let live = remote && duration.is_none();
        let recipe = Recipe::new(&stream, &container.complaints);
        let fault = |error| {
            Error::input(
                &name,
                format_args!("cannot decode {}: {error}", stream.parameters().id().name()),
            )
        };
        // A team has read far ahead by its first frame.
        let starts_anywhere = container.may_jump() && team.is_none();
        let decoder: Box<dyn Decoder + Send> = match team {
            Some(team) => Box::new(Split::new(recipe, team)),
            None => Box::new(recipe.open(options.threads, live).map_err(fault)?),
        };
        let matrix = stream
            .side_data()
            .find(|data| data.kind() == codec::packet::side_data::Type::DisplayMatrix);
        let orientation = matrix.and_then(|data| pixels::orientation(data.data()));
        let rate = container.rate().unwrap_or(DEFAULT_RATE);
        let clock = Clock::new(stream.time_base().into(), rate, container.may_jump());
        let kind = if live { Kind::Live } else { Kind::Video };
        let seekable = file.is_some() || remote && !live;
        Ok(Self {
            info: Info { name, kind, picture: Size::default(), rate, duration, seekable },
            container,
            decoder,
            format_watch: FormatWatch::default(),
            clock,
            damage: Damage::default(),
            starts_anywhere,
            orientation: orientation.unwrap_or_default(),
            scaler: Scaler::default(),
            packet: Packet::empty(),
            ahead: VecDeque::new(),
            spare: None,
            ended: None,
            skipped: 0,
            sound_route: None,
            sound: None,
            file,
            options: options.clone(),
        })
    }

    fn decode_first(&mut self) -> Result<()> {
        let Some(mut first) = self.decode()? else {
            check_size(&self.info.name, self.decoder.claimed_size())?;
            let hint = match self.info.seekable
                || self.container.input.format().name().get(..3) != Some("mov")
            {
                true => "",
                false => {
                    " (an MP4 or MOV with its index at the end cannot be piped; name the file)"
                }
            };
            return Err(Error::input(
                &self.info.name,
                format_args!("no frame can be decoded{hint}"),
            ));
        };
        let size = Size::new(first.0.width() as usize, first.0.height() as usize);
        self.info.picture = self.geometry(&mut first.0).picture_size(size);
        Frame::check_size(self.info.picture)
            .map_err(|error| Error::input(&self.info.name, error))?;
        self.ahead.push_back(first);
        if let Some(sound) = &mut self.sound {
            let (origin, from) = (self.clock.timestamp(0.0), self.container.stream().time_base());
            sound.origin = ffmpeg_next::Rescale::rescale(&origin, from, sound.time_base);
        }
        Ok(())
    }

    /// The next picture in the order shown.
    fn decode(&mut self) -> Result<Option<Timed>> {
        let mut picture = self.spare.take().unwrap_or_else(frame::Video::empty);
        let mut errors = 0;
        loop {
            self.options.stop.check()?;
            match self.decoder.receive_frame(&mut picture) {
                Ok(()) => {
                    let complained = self.container.complaints.take();
                    let flawed = picture.is_corrupt() || picture.has_decode_errors();
                    if flawed || complained {
                        self.note_damage();
                    }
                    let late = self.damage.is_noted()
                        && !picture.is_key()
                        && self.clock.is_late(picture.timestamp());
                    if late || flawed && self.info.kind == Kind::Live {
                        self.skipped += 1;
                        continue;
                    }
                    let time = self.time(&picture);
                    return Ok(Some((picture, time)));
                }
                Err(ffmpeg_next::Error::Eof) if self.ended.is_none() => {
                    // It was drained for a change of format, and the packet that brings it waits.
                    self.decoder.flush();
                    self.decoder
                        .send_packet(&self.packet)
                        .or_else(|error| self.lose_frame(error))?;
                }
                Err(ffmpeg_next::Error::Eof) => break,
                Err(AGAIN) => {
                    if self.ended.is_some() {
                        break;
                    }
                    errors = 0;
                    self.feed()?;
                }
                Err(_) if errors == MAX_READ_ERRORS => break,
                Err(error) => {
                    errors += 1;
                    self.lose_frame(error)?;
                }
            }
        }
        self.ended.as_mut().and_then(Option::take).map_or(Ok(None), Err)
    }

    fn time(&mut self, picture: &frame::Video) -> f64 {
        // When the first frames are lost, the others keep their times.
        let start = self.container.stream().start_time();
        let is_first = self.clock.origin.is_none() && !self.starts_anywhere;
        if is_first && self.damage.is_noted() && start != ffi::AV_NOPTS_VALUE {
            self.clock.origin = picture.timestamp().map(|first| first.min(start));
        }
        self.clock.time(picture.timestamp())
    }

    /// Gives the decoder the next video packet, or the end.
    fn feed(&mut self) -> Result<()> {
        let mut errors = 0;
        let end = loop {
            self.options.stop.check()?;
            match self.container.read(&mut self.packet) {
                Ok(()) if self.packet.stream() != self.container.video => {
                    if let Some(route) = &mut self.sound_route {
                        route.offer(&mut self.packet, self.clock.offset);
                    }
                }
                // An empty packet repeats a frame, but would tell the decoder that the stream ends.
                Ok(()) if self.packet.size() == 0 => {}
                Ok(()) => {
                    if self.damage.shows_loss(&self.packet, self.container.may_jump()) {
                        self.damage.note(self.clock.last);
                    }
                    let codec = self.container.stream().parameters().id();
                    let changes = self.format_watch.changes(codec, &self.packet);
                    let sent = if changes {
                        self.decoder.send_eof()
                    } else {
                        self.decoder.send_packet(&self.packet)
                    };
                    return sent.or_else(|error| self.lose_frame(error));
                }
                Err(AGAIN) if errors < MAX_READ_ERRORS => errors += 1,
                Err(ffmpeg_next::Error::InvalidData) if errors < MAX_READ_ERRORS => {
                    errors += 1;
                    self.note_damage();
                }
                Err(error) => break error,
            }
        };
        self.options.stop.check()?;
        let broke = end != ffmpeg_next::Error::Eof;
        if broke || self.damage.ended_early(&self.container) {
            self.note_damage();
        }
        let lost_stream = broke && self.info.kind == Kind::Live;
        let error = lost_stream
            .then(|| Error::Damaged(format!("{}: {}", self.info.name, stream_fault(end))));
        self.ended = Some(error);
        self.decoder.send_eof().or_else(|error| self.lose_frame(error))
    }

    fn lose_frame(&mut self, error: ffmpeg_next::Error) -> Result<()> {
        if error == (ffmpeg_next::Error::Other { errno: ffmpeg_next::error::ENOMEM })
            && self.clock.origin.is_none()
        {
            return Err(Error::input(&self.info.name, "out of memory while decoding"));
        }
        self.skipped += u64::from(self.clock.last.is_some());
        self.note_damage();
        Ok(())
    }

    fn note_damage(&mut self) {
        if self.clock.last.is_some() || !self.starts_anywhere {
            self.damage.note(self.clock.last);
        }
    }

    fn geometry(&mut self, picture: &mut frame::Video) -> Geometry {
        // A matrix in the bitstream holds until the next one.
        let matrix = picture.side_data(frame::side_data::Type::DisplayMatrix);
        let own = matrix.and_then(|matrix| pixels::orientation(matrix.data()));
        self.orientation = own.unwrap_or(self.orientation);
        // SAFETY: all three are valid, and the call only reads them.
        let aspect = f64::from(Rational::from(unsafe {
            let stream = self.container.stream().as_ptr().cast_mut();
            let context = self.container.input.as_mut_ptr();
            ffi::av_guess_sample_aspect_ratio(context, stream, picture.as_mut_ptr())
        }));
        Geometry {
            orientation: self.orientation,
            pixel_aspect: if (0.01..=100.0).contains(&aspect) { aspect } else { 1.0 },
            crop: None,
            interlaced: picture.is_interlaced(),
        }
    }
}

impl Source for Video {
    fn lead(&self) -> f64 {
        let first =
            self.clock.timestamp(0.0) as f64 * f64::from(self.container.stream().time_base());
        // SAFETY: the context is open.
        match unsafe { (*self.container.input.as_ptr()).start_time } {
            ffi::AV_NOPTS_VALUE => first,
            start => first - start as f64 / f64::from(ffi::AV_TIME_BASE),
        }
    }

    fn info(&self) -> &Info {
        &self.info
    }

    fn read(&mut self, frame: &mut OwnedFrame) -> Result<bool> {
        let next = match self.ahead.pop_front() {
            None => self.decode()?,
            ahead => ahead,
        };
        let Some((mut picture, time)) = next else {
            if self.container.complaints.take() {
                self.note_damage();
            }
            let stated = u64::try_from(self.container.stream().frames()).ok().filter(|&n| n > 0);
            let end = self.clock.last.unwrap_or(0.0);
            return match self.damage.report(stated.or(self.info.frames()), end) {
                Some(loss) if self.info.kind != Kind::Live => {
                    Err(Error::Damaged(format!("{}: {loss}", self.info.name)))
                }
                _ => Ok(false),
            };
        };
        let geometry = self.geometry(&mut picture);
        pixels::deliver(&mut picture, frame, &mut self.scaler)
            .map_err(|error| Error::input(&self.info.name, error))?;
        (frame.geometry, frame.time) = (geometry, time);
        self.spare = Some(picture);
        self.damage.frames += 1;
        Ok(true)
    }

    fn seek(&mut self, time: f64) -> Result<()> {
        self.go_to(time)
    }

    fn skipped(&self) -> u64 {
        self.skipped
    }

    fn take_sound(&mut self) -> Option<Sound> {
        self.sound.take()
    }
}

fn check_size(name: &str, size: Size) -> Result<()> {
    if size.area() <= MAX_VIDEO_PIXELS {
        return Ok(());
    }
    let limit = MAX_VIDEO_PIXELS / 1_000_000;
    Err(Error::input(name, format_args!("the video is {size}; the limit is {limit} megapixels")))
}
