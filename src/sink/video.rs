//! Renderings as video.

use std::io;
use std::path::{Path, PathBuf};

use ffmpeg_next::format::context::{Output, StreamIo};
use ffmpeg_next::format::{self, Pixel};
use ffmpeg_next::{Dictionary, Packet, Rational, codec, color, encoder, ffi, frame};

use super::sound::SoundTrack;
use super::{PendingFile, Record, RenderFormat, Sink, yuv};
use crate::image::Plane;
use crate::source::{Sound, init_ffmpeg, video_encoder};
use crate::{Error, Result, Size};

/// Timestamps in a second: exact for the usual rates, and within the MPEG-4 encoder's limit.
const TICKS: i32 = 60_000;

/// Encodes canvases as H.264, or as MPEG-4 where FFmpeg lacks libx264, each at its own time.
///
/// The first canvas sets the size, rounded up to even. Later ones are cut or padded to it.
pub struct VideoWriter {
    output: Output,
    file: PendingFile,
    rate: f64,
    threads: usize,
    /// The sound until the first frame, when it becomes a track.
    sound: Option<Sound>,
    tracks: Option<Tracks>,
}

struct Tracks {
    encoder: encoder::video::Encoder,
    frame: frame::Video,
    sound: Option<SoundTrack>,
    last: i64,
}

impl VideoWriter {
    /// Starts an `.mp4`, `.mov` or `.mkv` file of about `rate` frames a second.
    ///
    /// `threads` encode it; 0 suits the machine.
    pub fn create(path: &Path, rate: f64, sound: Option<Sound>, threads: usize) -> Result<Self> {
        let RenderFormat::Video(muxer) = RenderFormat::of(path)? else {
            return Err(Error::Usage(format!(
                "{}: this names a picture, not a video",
                path.display()
            )));
        };
        init_ffmpeg();
        let (file, out) = PendingFile::create(path)?;
        let output = StreamIo::from_write_seek(out)
            .and_then(|io| format::output_to_stream(io, None, Some(muxer)))
            .map_err(|error| fault(path, error))?;
        Ok(Self { output, file, rate, threads, sound, tracks: None })
    }

    /// Adds a canvas of 0x00RRGGBB pixels, shown `time` seconds into the video.
    pub fn push(&mut self, canvas: &Plane<u32>, time: f64) -> Result<()> {
        let tracks = match self.tracks.take() {
            Some(tracks) => tracks,
            None => self.start(canvas.size()).map_err(|error| fault(self.file.path(), error))?,
        };
        let tracks = self.tracks.insert(tracks);
        let sent = tracks.send(canvas, time);
        sent.and_then(|()| tracks.drain(&mut self.output, self.rate))
            .map_err(|error| fault(self.file.path(), error))
    }

    /// Completes the file and publishes it, as [`PendingFile::publish`] does.
    /// `None` if it has no frame; then nothing is written.
    pub fn finish(self, whole: bool) -> Result<Option<PathBuf>> {
        Box::new(self).close()?.map(|file| file.publish(whole)).transpose()
    }

    fn start(&mut self, canvas: Size) -> Result<Tracks, ffmpeg_next::Error> {
        let [width, height] = [canvas.width, canvas.height].map(|n| n.next_multiple_of(2) as u32);
        let codec = video_encoder().ok_or(ffmpeg_next::Error::EncoderNotFound)?;
        let options = match codec.id() {
            codec::Id::H264 => [("preset", "superfast"), ("crf", "21")],
            _ => [("qmin", "3"), ("qmax", "3")],
        };
        let mut video = codec::Context::new_with_codec(codec).encoder().video()?;
        video.set_width(width);
        video.set_height(height);
        video.set_format(Pixel::YUV420P);
        video.set_time_base((1, TICKS));
        // SAFETY: a pure function of its arguments.
        let rate = Rational::from(unsafe { ffi::av_d2q(self.rate, 100_000) });
        video.set_frame_rate(Some(rate));
        video.set_colorspace(color::Space::BT709);
        video.set_color_range(color::Range::MPEG);
        video.set_color_primaries(color::Primaries::BT709);
        video.set_color_transfer_characteristic(color::TransferCharacteristic::BT709);
        // With frames out of order, MP4 derives a wrong length from uneven times.
        video.set_max_b_frames(0);
        video.set_flags(codec::Flags::GLOBAL_HEADER);
        let mut options = Dictionary::from_iter(options);
        options.set("threads", &self.threads.min(16).to_string());
        let encoder = video.open_as_with(codec, options)?;
        let mut stream = self.output.add_stream_with(&encoder)?;
        stream.set_time_base((1, TICKS));
        stream.set_avg_frame_rate(rate);
        let sound = self.sound.take().map(|sound| SoundTrack::add(&mut self.output, sound));
        let sound = sound.transpose()?.flatten();
        self.output.write_header()?;
        let frame = frame::Video::new(Pixel::YUV420P, width, height);
        Ok(Tracks { encoder, frame, sound, last: i64::MIN })
    }
}

impl Tracks {
    fn send(&mut self, canvas: &Plane<u32>, time: f64) -> Result<(), ffmpeg_next::Error> {
        // SAFETY: the frame is valid. The encoder may still hold its last buffer; it then gets another.
        let status = unsafe { ffi::av_frame_make_writable(self.frame.as_mut_ptr()) };
        if status < 0 {
            return Err(status.into());
        }
        yuv::convert(canvas, &mut self.frame);
        // Matroska keeps milliseconds, and no two frames may share one.
        let earliest = self.last.saturating_add(i64::from(TICKS / 1000));
        self.last = ((time * f64::from(TICKS)).round() as i64).max(earliest).max(0);
        self.frame.set_pts(Some(self.last));
        self.encoder.send_frame(&self.frame)
    }

    /// Writes the packets that are ready.
    fn drain(&mut self, output: &mut Output, rate: f64) -> Result<(), ffmpeg_next::Error> {
        let mut packet = Packet::empty();
        while receive(&mut self.encoder, &mut packet)? {
            packet.set_duration((f64::from(TICKS) / rate).round() as i64);
            mux(output, 0, Rational(1, TICKS), &mut packet)?;
        }
        self.sound.as_mut().map_or(Ok(()), |sound| sound.drain(output))
    }

    fn end(mut self, output: &mut Output, rate: f64) -> Result<(), ffmpeg_next::Error> {
        self.encoder.send_eof()?;
        self.drain(output, rate)?;
        self.sound.map_or(Ok(()), |sound| sound.end(output))?;
        output.write_trailer()
    }
}

impl Sink for VideoWriter {
    fn write(&mut self, record: &Record<'_>) -> Result<()> {
        record.canvas.map_or(Ok(()), |canvas| self.push(canvas, record.analysis.time))
    }

    fn close(mut self: Box<Self>) -> Result<Option<PendingFile>> {
        let Some(tracks) = self.tracks.take() else { return Ok(None) };
        tracks.end(&mut self.output, self.rate).map_err(|error| fault(self.file.path(), error))?;
        Ok(Some(self.file))
    }
}

/// Takes an encoder's next packet. `false` if it has none now.
pub(super) fn receive(
    encoder: &mut encoder::Encoder,
    packet: &mut Packet,
) -> Result<bool, ffmpeg_next::Error> {
    match encoder.receive_packet(packet) {
        Err(
            ffmpeg_next::Error::Eof
            | ffmpeg_next::Error::Other { errno: ffmpeg_next::error::EAGAIN },
        ) => Ok(false),
        result => result.map(|()| true),
    }
}

/// Writes a packet, whose timestamps are in `time_base`, to a stream.
pub(super) fn mux(
    output: &mut Output,
    stream: usize,
    time_base: Rational,
    packet: &mut Packet,
) -> Result<(), ffmpeg_next::Error> {
    let own = output.stream(stream).ok_or(ffmpeg_next::Error::StreamNotFound)?.time_base();
    packet.rescale_ts(time_base, own);
    packet.set_stream(stream);
    packet.set_position(-1);
    packet.write_interleaved(output)
}

fn fault(path: &Path, error: ffmpeg_next::Error) -> Error {
    let error = match error {
        ffmpeg_next::Error::Other { errno } if cfg!(unix) => io::Error::from_raw_os_error(errno),
        error => io::Error::other(format!("FFmpeg cannot encode this video: {error}")),
    };
    Error::output(path, error)
}
