//! Opening a container, and reading its packets.

use std::ffi::CString;
use std::fs::File;
use std::io::Read;
use std::path::PathBuf;
use std::ptr;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use ffmpeg_next::format::context::{Input, StreamIo};
use ffmpeg_next::format::stream::Disposition;
use ffmpeg_next::{Dictionary, Packet, Stream, ffi, media};

use super::complaints::{Complaints, init_ffmpeg};
use super::{MAX_VIDEO_PIXELS, check_size};
use crate::{Error, Result, Size, Stop};

/// The demuxers for local input: those that never open another file or the network.
const SELF_CONTAINED: &str = "mov,matroska,avi,mpegts,mpeg,flv,live_flv,asf,ogg,mxf,nut,rm,wtv,dv,\
    gif,apng,ivf,obu,av1,h261,h263,h264,hevc,vvc,vc1,m4v,mpegvideo,dirac,dnxhd,mjpeg,mpjpeg,\
    yuv4mpegpipe,cine,ser,jpeg_pipe,png_pipe,bmp_pipe,pbm_pipe,pgm_pipe,ppm_pipe,pam_pipe,gif_pipe,\
    j2k_pipe,jpegxl_pipe,dpx_pipe,qoi_pipe,mp3,aac,flac,wav";
const NETWORK: &str = "http,https,tls,tcp,udp,rtp,srtp,srt,rtmp,rtmps,crypto,httpproxy";
/// How long a stream may send nothing.
const PATIENCE: Duration = Duration::from_secs(10);

/// Where a video's bytes are.
pub(in crate::source) enum Location {
    File(PathBuf),
    Pipe(Box<dyn Read + Send>),
    Url(String),
}

/// A demuxer and its one video stream.
pub(super) struct Container {
    pub input: Input,
    /// The index of the video stream.
    pub video: usize,
    pub complaints: Complaints,
    /// When the call in progress began, for a stream.
    waiting_since: Arc<Mutex<Instant>>,
}

impl Container {
    pub fn open(name: &str, location: Location, stop: &Stop) -> Result<Self> {
        let Location::File(path) = location else {
            return Self::open_with(name, location, false, stop);
        };
        // AVI has no timestamps. Read by its index, frames after a hole keep their times; but
        // frames past the end of an index that stops short are then never reached.
        let container = Self::open_with(name, Location::File(path.clone()), true, stop)?;
        if container.input.format().name() == "avi" && !container.index_is_whole() {
            return Self::open_with(name, Location::File(path), false, stop);
        }
        Ok(container)
    }

    fn open_with(name: &str, location: Location, by_index: bool, stop: &Stop) -> Result<Self> {
        init_ffmpeg();
        let remote = matches!(location, Location::Url(_));
        let waiting_since = Arc::new(Mutex::new(Instant::now()));
        let (since, stopped) = (Arc::clone(&waiting_since), stop.clone());
        let interrupt = move || {
            stopped.requested() || remote && since.lock().is_ok_and(|at| at.elapsed() > PATIENCE)
        };
        let fault = |error| stop.check().err().unwrap_or_else(|| open_fault(name, remote, error));
        let (io, url) = match location {
            Location::File(path) => {
                let file = File::open(path).map_err(|error| Error::input(name, error))?;
                (Some(StreamIo::from_read_seek(file).map_err(fault)?), String::new())
            }
            Location::Pipe(pipe) => {
                (Some(StreamIo::from_read(pipe).map_err(fault)?), String::new())
            }
            Location::Url(url) => (None, url),
        };
        let complaints = Complaints::new();
        let mut input = open_input(io, &url, by_index, interrupt, &complaints).map_err(fault)?;
        // Before and after the probe, which decodes: some containers state no size themselves.
        let check_sizes = |input: &Input| {
            let sizes = input.streams().filter(is_video).map(|stream| stored_size(&stream));
            sizes.max_by_key(|size| size.area()).map_or(Ok(()), |size| check_size(name, size))
        };
        check_sizes(&input)?;
        find_stream_info(&mut input).map_err(fault)?;
        check_sizes(&input)?;
        let rank = |stream: &Stream<'_>| {
            let default = stream.disposition().contains(Disposition::DEFAULT);
            // A cover is not always marked as one.
            let frames =
                seconds(&input, stream).map(|seconds| seconds * f64::from(stream.avg_frame_rate()));
            let still = stream.frames() == 1 || frames.is_some_and(|n| (0.5..1.5).contains(&n));
            (!still, default, stored_size(stream).area(), -(stream.index() as i64))
        };
        let video = input.streams().filter(is_video).max_by_key(rank).map(|stream| stream.index());
        let video = video.ok_or_else(|| Error::input(name, "it has no video stream"))?;
        Ok(Self { input, video, complaints, waiting_since })
    }

    pub fn stream(&self) -> Stream<'_> {
        self.input.stream(self.video).expect("streams are never removed")
    }

    /// Whether its times may start anew in the middle, as in joined MPEG-TS recordings.
    pub fn may_jump(&self) -> bool {
        self.flags() & ffi::AVFMT_TS_DISCONT != 0
    }

    /// Whether it is a bare stream, which has no times to seek by.
    pub fn is_bare(&self) -> bool {
        self.flags() & ffi::AVFMT_NOTIMESTAMPS != 0
    }

    fn flags(&self) -> i32 {
        // SAFETY: an open input has a format, and formats are static.
        unsafe { (*self.input.format().as_ptr()).flags }
    }

    /// Seconds of video, as the container states them.
    pub fn duration(&self) -> Option<f64> {
        let whole = self.input.duration() as f64 / f64::from(ffi::AV_TIME_BASE);
        seconds(&self.input, &self.stream()).or(Some(whole).filter(|&whole| whole > 0.0))
    }

    fn index_is_whole(&self) -> bool {
        let stream = self.stream();
        let (last, any) = (stream.frames() - 1, ffi::AVSEEK_FLAG_ANY);
        // SAFETY: the stream is valid, and its index is only read.
        last >= 0
            && unsafe { ffi::av_index_search_timestamp(stream.as_ptr().cast_mut(), last, any) } >= 0
    }

    /// The bytes read so far, if the last read ran into the end of the input.
    pub fn exhausted_at(&self) -> Option<i64> {
        // SAFETY: the context is open; its I/O is null or valid. This seek only tells the position.
        unsafe {
            let io = (*self.input.as_ptr()).pb;
            (!io.is_null() && (*io).eof_reached != 0).then(|| ffi::avio_seek(io, 0, 1))
        }
    }

    /// Frames a second.
    pub fn rate(&self) -> Option<f64> {
        let rates = [self.stream().avg_frame_rate(), self.stream().rate()].map(f64::from);
        rates.into_iter().find(|rate| (1e-3..=1e4).contains(rate))
    }

    /// Reads the next packet of any stream.
    pub fn read(&mut self, packet: &mut Packet) -> Result<(), ffmpeg_next::Error> {
        self.start_waiting();
        *packet = Packet::empty();
        packet.read(&mut self.input)
    }

    /// Goes to the last key frame at or before a timestamp of the video stream, about.
    pub fn seek(&mut self, timestamp: i64) -> bool {
        self.start_waiting();
        let (stream, flags) = (self.video as i32, ffi::AVSEEK_FLAG_BACKWARD);
        // SAFETY: the context is open and the stream is one of its own.
        unsafe { ffi::av_seek_frame(self.input.as_mut_ptr(), stream, timestamp, flags) >= 0 }
    }

    fn start_waiting(&self) {
        if let Ok(mut since) = self.waiting_since.lock() {
            *since = Instant::now();
        }
    }
}

/// Why a read from a stream failed.
pub(super) fn stream_fault(error: ffmpeg_next::Error) -> String {
    match error {
        ffmpeg_next::Error::Exit => format!(
            "the stream sent no video for {} s; check that its sender is running",
            PATIENCE.as_secs()
        ),
        error => format!("cannot read the stream: {error}"),
    }
}

fn open_fault(name: &str, remote: bool, error: ffmpeg_next::Error) -> Error {
    match error {
        _ if remote => Error::input(name, stream_fault(error)),
        // What the list of demuxers turns down.
        ffmpeg_next::Error::Other { errno: ffmpeg_next::error::EINVAL } => Error::input(
            name,
            "not a supported video or picture (playlists and lists of files are not followed)",
        ),
        ffmpeg_next::Error::Other { errno } if errno != ffmpeg_next::error::EIO => {
            Error::input(name, error)
        }
        _ => Error::input(name, "not a video or picture, or its header is missing or damaged"),
    }
}

fn is_video(stream: &Stream<'_>) -> bool {
    stream.parameters().medium() == media::Type::Video
        && !stream.disposition().contains(Disposition::ATTACHED_PIC)
}

/// A stream's length. Matroska has it only as a tag, which gives its end as H:M:S.
fn seconds(input: &Input, stream: &Stream<'_>) -> Option<f64> {
    let matroska = input.format().name().starts_with("matroska");
    let tick = f64::from(stream.time_base());
    let tagged = stream.metadata().get("DURATION").and_then(|tag| {
        let end =
            tag.split(':').try_fold(0.0, |sum, part| Some(60.0 * sum + part.parse::<f64>().ok()?));
        Some(end? - stream.start_time().max(0) as f64 * tick)
    });
    // Other containers inherit the tag from the file that they were made from.
    let tagged = tagged.filter(|_| matroska);
    [tagged, Some(stream.duration() as f64 * tick)]
        .into_iter()
        .flatten()
        .find(|seconds| seconds.is_finite() && *seconds > 0.0)
}

fn stored_size(stream: &Stream<'_>) -> Size {
    // SAFETY: a stream's parameters live as long as it does.
    let parameters = unsafe { &*(*stream.as_ptr()).codecpar };
    Size::new(parameters.width.max(0) as usize, parameters.height.max(0) as usize)
}

/// Reads the header of `io`, or else of `url`. Local input gets no file name: its content decides.
fn open_input(
    mut io: Option<StreamIo>,
    url: &str,
    by_index: bool,
    interrupt: impl FnMut() -> bool + Send + 'static,
    complaints: &Complaints,
) -> Result<Input, ffmpeg_next::Error> {
    let mut options = Dictionary::new();
    if by_index {
        options.set("fflags", "+sortdts");
    }
    if io.is_some() {
        options.set("format_whitelist", SELF_CONTAINED);
        options.set("protocol_whitelist", "none");
    } else {
        options.set("protocol_whitelist", NETWORK);
        options.set("rtsp_flags", "prefer_tcp");
        // Microseconds. What is probed is late by the time it is analyzed.
        options.set("analyzeduration", "200000");
    }
    let url = CString::new(url).map_err(|_| ffmpeg_next::Error::InvalidData)?;
    let interrupt = ffmpeg_next::util::interrupt::new(Box::new(interrupt));
    // SAFETY: the context is new and not null. FFmpeg frees it if opening fails; otherwise the
    // `Input` owns it, together with the I/O and the callback that it points to.
    unsafe {
        let mut context = ffi::avformat_alloc_context();
        assert!(!context.is_null(), "out of memory");
        (*context).interrupt_callback = interrupt.interrupt;
        (*context).opaque = complaints.opaque();
        (*context).pb = io.as_mut().map_or(ptr::null_mut(), StreamIo::as_mut_ptr);
        let mut options = options.disown();
        let status =
            ffi::avformat_open_input(&mut context, url.as_ptr(), ptr::null_mut(), &mut options);
        Dictionary::own(options);
        match io {
            _ if status < 0 => Err(status.into()),
            Some(io) => Ok(Input::wrap_with_custom_io_and_interrupt(context, io, interrupt.guard)),
            None => Ok(Input::wrap_with_interrupt(context, interrupt.guard)),
        }
    }
}

fn find_stream_info(input: &mut Input) -> Result<(), ffmpeg_next::Error> {
    let limit = MAX_VIDEO_PIXELS.to_string();
    // Only headers are wanted, so the probe's own decoders skip the pictures.
    let options = || Dictionary::from_iter([("max_pixels", &*limit), ("skip_idct", "all")]);
    // SAFETY: there is one dictionary for each stream, and each is owned again after the call.
    let status = unsafe {
        let mut each: Vec<_> = input.streams().map(|_| options().disown()).collect();
        let pointer = if each.is_empty() { ptr::null_mut() } else { each.as_mut_ptr() };
        let status = ffi::avformat_find_stream_info(input.as_mut_ptr(), pointer);
        each.into_iter().for_each(|options| drop(Dictionary::own(options)));
        status
    };
    if status < 0 { Err(status.into()) } else { Ok(()) }
}
