//! Cameras on Linux.
//!
//! This calls `v4l`, the crate under nokhwa, whose own wrapper cannot open gray cameras or those
//! left at a fractional rate, cannot time out, and hides a buffer's length, stride and error flag.

use std::io;
use std::time::{Duration, Instant};

use rustix::event::PollFlags;
use rustix::io::Errno;
use rustix::time::{ClockId, clock_gettime};
use v4l::buffer::{Flags, Type};
use v4l::format::{Colorspace, FieldOrder, Quantization};
use v4l::frameinterval::FrameIntervalEnum;
use v4l::framesize::FrameSizeEnum;
use v4l::io::traits::CaptureStream;
use v4l::video::Capture;
use v4l::video::capture::Parameters;
use v4l::{Format, FourCC, Fraction};

use super::{Encoding, Fault, Mode, Packet, Signal};
use crate::Size;
use crate::image::{Matrix, Range};

const FOURCCS: [(&[u8; 4], Encoding); 7] = [
    (b"YUYV", Encoding::Yuyv),
    (b"NV12", Encoding::Nv12),
    (b"RGB3", Encoding::Rgb),
    (b"BGR3", Encoding::Bgr),
    (b"MJPG", Encoding::Mjpeg),
    (b"JPEG", Encoding::Mjpeg),
    (b"GREY", Encoding::Gray),
];
/// What is offered of a camera that takes a whole range of sizes or rates, besides its highest.
const COMMON_SIZES: [(u32, u32); 4] = [(320, 240), (640, 480), (1280, 720), (1920, 1080)];
const COMMON_RATES: [f64; 3] = [15.0, 30.0, 60.0];

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        match Errno::from_io_error(&error) {
            Some(Errno::ACCESS | Errno::PERM) => Self::Denied,
            Some(Errno::BUSY) => Self::Busy,
            Some(Errno::NODEV | Errno::NXIO | Errno::NOENT) => Self::Unplugged,
            _ => Self::Driver(error.to_string()),
        }
    }
}

/// The index and name of each device, cameras or not.
pub(super) fn devices() -> Result<Vec<(usize, String)>, Fault> {
    let index = |path: &std::path::Path| path.to_str()?.strip_prefix("/dev/video")?.parse().ok();
    let nodes = v4l::context::enum_devices().into_iter();
    Ok(nodes
        .filter_map(|node| Some((index(node.path())?, node.name().unwrap_or_default())))
        .collect())
}

pub(super) struct Device(v4l::Device);

impl Device {
    pub fn open(index: usize) -> Result<Self, Fault> {
        Ok(Self(v4l::Device::new(index)?))
    }

    /// [`Fault::NoCamera`] for a device that captures no video, such as a camera's metadata node.
    pub fn modes(&mut self) -> Result<Vec<Mode>, Fault> {
        if !self.0.query_caps()?.capabilities.contains(v4l::capability::Flags::VIDEO_CAPTURE) {
            return Err(Fault::NoCamera);
        }
        let mut modes = Vec::new();
        for (fourcc, encoding) in self.encodings() {
            for (width, height) in self.sizes(fourcc)? {
                let size = Size::new(width as usize, height as usize);
                let rates = self.rates(fourcc, width, height);
                modes.extend(rates.into_iter().map(|rate| Mode { encoding, size, rate }));
            }
        }
        Ok(modes)
    }

    /// Starts in the driver's nearest mode.
    pub fn start(self, wanted: Mode) -> Result<(Stream, Signal), Fault> {
        let refused = || Fault::Driver(format!("it refused {wanted}"));
        let (fourcc, _) = self.encodings().find(|e| e.1 == wanted.encoding).ok_or_else(refused)?;
        let Size { width, height } = wanted.size;
        let format = self.0.set_format(&Format::new(width as u32, height as u32, fourcc))?;
        if format.fourcc != fourcc {
            return Err(refused());
        }
        // A camera with one fixed rate may refuse to be told it.
        let interval = Fraction::new(100, (100.0 * wanted.rate).round() as u32);
        let set = self.0.set_params(&Parameters::new(interval));
        let rate = set.map_or(wanted.rate, |set| rate(set.interval));
        let size = Size::new(format.width as usize, format.height as usize);
        let signal = Signal {
            mode: Mode { size, rate, ..wanted },
            stride: Some(format.stride as usize).filter(|&stride| stride > 0),
            matrix: match format.colorspace {
                Colorspace::Rec709 => Matrix::Bt709,
                Colorspace::Rec2020 => Matrix::Bt2020,
                _ => Matrix::Bt601,
            },
            range: match (format.quantization, format.colorspace) {
                (Quantization::LimitedRange, _) => Some(Range::Limited),
                (Quantization::FullRange, _) | (_, Colorspace::JPEG) => Some(Range::Full),
                (Quantization::Default, _) => None,
            },
            interlaced: matches!(
                format.field_order,
                FieldOrder::Interlaced | FieldOrder::InterlacedTB | FieldOrder::InterlacedBT
            ),
        };
        let mut buffers = v4l::io::mmap::Stream::new(&self.0, Type::VideoCapture)?;
        buffers.set_timeout(Duration::ZERO);
        // The first call queues the buffers and starts the camera.
        let primed = match buffers.next() {
            Err(error) if !is_wait(&error) => return Err(error.into()),
            first => first.is_ok(),
        };
        Ok((Stream { buffers, primed, sequence: None }, signal))
    }

    fn encodings(&self) -> impl Iterator<Item = (FourCC, Encoding)> + use<> {
        self.0.enum_formats().unwrap_or_default().into_iter().filter_map(|format| {
            let known = FOURCCS.iter().find(|(fourcc, _)| **fourcc == format.fourcc.repr);
            known.map(|&(_, encoding)| (format.fourcc, encoding))
        })
    }

    fn sizes(&self, fourcc: FourCC) -> io::Result<Vec<(u32, u32)>> {
        let mut sizes = Vec::new();
        for offer in self.0.enum_framesizes(fourcc).unwrap_or_default() {
            match offer.size {
                FrameSizeEnum::Discrete(size) => sizes.push((size.width, size.height)),
                FrameSizeEnum::Stepwise(s) => {
                    let (widths, heights) = (s.min_width..s.max_width, s.min_height..=s.max_height);
                    let within = |(w, h): &(u32, u32)| widths.contains(w) && heights.contains(h);
                    sizes.extend(COMMON_SIZES.into_iter().filter(within));
                    sizes.push((s.max_width, s.max_height));
                }
            }
        }
        if sizes.is_empty() {
            let current = self.0.format()?;
            sizes.push((current.width, current.height));
        }
        Ok(sizes)
    }

    fn rates(&self, fourcc: FourCC, width: u32, height: u32) -> Vec<f64> {
        let mut rates = Vec::new();
        for offer in self.0.enum_frameintervals(fourcc, width, height).unwrap_or_default() {
            match offer.interval {
                FrameIntervalEnum::Discrete(interval) => rates.push(rate(interval)),
                FrameIntervalEnum::Stepwise(s) => {
                    let range = rate(s.max)..rate(s.min);
                    rates.extend(COMMON_RATES.into_iter().filter(|rate| range.contains(rate)));
                    rates.push(range.end);
                }
            }
        }
        if rates.is_empty() { vec![0.0] } else { rates }
    }
}

fn rate(interval: Fraction) -> f64 {
    let hundredths = 100.0 * f64::from(interval.denominator) / f64::from(interval.numerator);
    if hundredths.is_finite() { hundredths.round() / 100.0 } else { 0.0 }
}

fn is_wait(error: &io::Error) -> bool {
    use io::ErrorKind::{Interrupted, TimedOut, WouldBlock};
    matches!(error.kind(), TimedOut | Interrupted | WouldBlock)
}

pub(super) struct Stream {
    buffers: v4l::io::mmap::Stream<'static>,
    /// We hold a buffer, as `next` assumes: it gives one back before it takes the next.
    primed: bool,
    sequence: Option<u32>,
}

impl Stream {
    /// The next buffer, unless none comes in time or a newer one is already waiting.
    pub fn next(&mut self, timeout: Duration) -> Result<Option<Packet<'_>>, Fault> {
        match self.take(timeout) {
            Err(error) if is_wait(&error) => Ok(None),
            packet => Ok(packet?),
        }
    }

    fn take(&mut self, timeout: Duration) -> io::Result<Option<Packet<'_>>> {
        let handle = self.buffers.handle();
        let ready =
            |wait: Duration| handle.poll(PollFlags::IN.bits() as i16, wait.as_millis() as i32);
        if ready(timeout)? == 0 {
            return Ok(None);
        }
        if !std::mem::take(&mut self.primed) {
            self.buffers.dequeue()?;
            self.primed = true;
            return Ok(None);
        }
        let (bytes, meta) = self.buffers.next()?;
        self.primed = true;
        if ready(Duration::ZERO)? > 0 {
            return Ok(None);
        }
        let before = self.sequence.replace(meta.sequence);
        let step = before.map_or(1, |before| meta.sequence.wrapping_sub(before).cast_signed());
        let now = Duration::try_from(clock_gettime(ClockId::Monotonic)).unwrap_or_default();
        let stamped = meta.flags.contains(Flags::TIMESTAMP_MONOTONIC) && meta.timestamp.sec > 0;
        let age = if stamped { now.saturating_sub(meta.timestamp.into()) } else { Duration::ZERO };
        Ok(Some(Packet {
            bytes: &bytes[..bytes.len().min(meta.bytesused as usize)],
            damaged: meta.flags.contains(Flags::ERROR),
            missed: (step.max(1) - 1) as u64,
            captured: Instant::now() - age,
        }))
    }
}
