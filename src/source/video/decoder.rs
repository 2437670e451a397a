//! A video decoder: packets in, pictures out.

use ffmpeg_next::codec::{self, Id, threading};
use ffmpeg_next::packet::Ref;
use ffmpeg_next::{Error, Packet, Rational, Stream, decoder, ffi, frame};

use super::MAX_VIDEO_PIXELS;
use super::complaints::Complaints;
use crate::Size;

/// A decoder needs a packet, or a demuxer another try.
pub(super) const AGAIN: Error = Error::Other { errno: ffmpeg_next::error::EAGAIN };
/// Comes before each unit of a byte stream.
pub(super) const START_CODE: [u8; 3] = [0, 0, 1];

/// One of FFmpeg's decoders, or something that acts as one.
pub(super) trait Decoder {
    fn send_packet(&mut self, packet: &Packet) -> Result<(), Error>;

    fn send_eof(&mut self) -> Result<(), Error>;

    /// Gives the next frame, or asks for a packet with [`AGAIN`].
    fn receive_frame(&mut self, picture: &mut frame::Video) -> Result<(), Error>;

    /// Forgets all packets so far.
    fn flush(&mut self);

    /// The size that the headers so far have claimed.
    fn claimed_size(&self) -> Size {
        Size::default()
    }
}

impl Decoder for decoder::Video {
    fn send_packet(&mut self, packet: &Packet) -> Result<(), Error> {
        self.0.send_packet(packet)
    }

    fn send_eof(&mut self) -> Result<(), Error> {
        self.0.send_eof()
    }

    fn receive_frame(&mut self, picture: &mut frame::Video) -> Result<(), Error> {
        self.0.receive_frame(picture)
    }

    fn flush(&mut self) {
        self.0.flush();
    }

    fn claimed_size(&self) -> Size {
        Size::new(self.width() as usize, self.height() as usize)
    }
}

/// What it takes to open software decoders for a stream, on any thread.
#[derive(Clone)]
pub(super) struct Recipe {
    parameters: codec::Parameters,
    time_base: Rational,
    /// WebM stores alpha beside the picture.
    with_alpha: bool,
    /// The `opaque` under which the decoders' complaints are counted.
    complaints: usize,
}

impl Recipe {
    pub fn new(stream: &Stream<'_>, complaints: &Complaints) -> Self {
        Self {
            parameters: stream.parameters().clone(),
            time_base: stream.time_base(),
            with_alpha: stream.metadata().get("alpha_mode") == Some("1"),
            complaints: complaints.opaque().addr(),
        }
    }

    /// A live decoder holds no frames back for its threads.
    pub fn open(&self, threads: usize, live: bool) -> Result<decoder::Video, Error> {
        // FFmpeg's own VP8 and VP9 decoders ignore the alpha.
        let with_alpha = match self.parameters.id() {
            Id::VP8 if self.with_alpha => decoder::find_by_name("libvpx"),
            Id::VP9 if self.with_alpha => decoder::find_by_name("libvpx-vp9"),
            _ => None,
        };
        let codec = with_alpha.or_else(|| decoder::find(self.parameters.id()));
        let codec = codec.ok_or(Error::DecoderNotFound)?;
        let mut context = codec::Context::new_with_codec(codec);
        context.set_parameters(self.parameters.clone())?;
        if live {
            context.set_threading(threading::Config::kind(threading::Type::Slice));
        }
        // SAFETY: the context is ours, and these fields may be set until it is opened.
        unsafe {
            let raw = &mut *context.as_mut_ptr();
            raw.thread_count = threads.min(16) as i32;
            raw.max_pixels = MAX_VIDEO_PIXELS as i64;
            raw.opaque = std::ptr::without_provenance_mut(self.complaints);
        }
        let mut decoder = context.decoder();
        decoder.set_packet_time_base(self.time_base);
        decoder.open_as(codec).and_then(decoder::Opened::video)
    }
}

/// Whether a packet's frame is shown, or only decoded, as an edit list can ask.
pub(super) fn is_shown(packet: &Packet) -> bool {
    // SAFETY: the packet is valid while it is borrowed.
    unsafe { (*packet.as_ptr()).flags & ffi::AV_PKT_FLAG_DISCARD == 0 }
}

/// The units of a byte stream, without their start codes.
pub(super) fn units(stream: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut starts = memchr::memmem::find_iter(stream, &START_CODE).peekable();
    std::iter::from_fn(move || {
        let start = starts.next()? + START_CODE.len();
        Some(&stream[start..starts.peek().copied().unwrap_or(stream.len())])
    })
}

/// Spots where an H.264 or MPEG-2 byte stream changes its format. FFmpeg's decoders lose a frame
/// there, unless they are drained first.
#[derive(Default)]
pub(super) struct FormatWatch {
    /// The start of the sequence header in force, which holds the size.
    header: Vec<u8>,
}

impl FormatWatch {
    pub fn changes(&mut self, codec: Id, packet: &Packet) -> bool {
        let data = packet.data().filter(|_| packet.is_key()).unwrap_or_default();
        // The first bytes of the unit whose header is `kind`, under `mask`.
        let unit = |mask: u8, kind: u8, length: usize| {
            let unit = units(data).find(|unit| unit.first().is_some_and(|h| h & mask == kind))?;
            Some(&unit[..length.min(unit.len())])
        };
        let (header, starts_anew) = match codec {
            // A sequence parameter set, and an IDR picture.
            Id::H264 => (unit(0x1f, 7, 16), unit(0x1f, 5, 0).is_some()),
            Id::MPEG1VIDEO | Id::MPEG2VIDEO => (unit(0xff, 0xb3, 4), true),
            _ => return false,
        };
        let Some(header) = header.filter(|&header| header != self.header) else { return false };
        !std::mem::replace(&mut self.header, header.to_vec()).is_empty() && starts_anew
    }
}
