//! A video decoder: packets in, pictures out.

use ffmpeg_next::codec::{self, Id, threading};
use ffmpeg_next::{Codec, Error, Packet, Rational, Stream, decoder, frame};

use super::MAX_VIDEO_PIXELS;
use super::complaints::Complaints;
use super::nvdec::Nvdec;
use super::split::Split;

/// What it takes to open decoders for a stream, on any thread.
#[derive(Clone)]
pub(super) struct Recipe {
    pub parameters: codec::Parameters,
    time_base: Rational,
    /// WebM stores alpha beside the picture.
    pub with_alpha: bool,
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

    /// A software decoder. A live one holds no frames back for its threads.
    pub fn open(&self, threads: usize, live: bool) -> Result<decoder::Video, Error> {
        // FFmpeg's own VP8 and VP9 decoders ignore the alpha.
        let with_alpha = match self.parameters.id() {
            Id::VP8 if self.with_alpha => decoder::find_by_name("libvpx"),
            Id::VP9 if self.with_alpha => decoder::find_by_name("libvpx-vp9"),
            _ => None,
        };
        self.open_codec(
            with_alpha.or_else(|| decoder::find(self.parameters.id())),
            threads,
            |context| {
                if live {
                    context.set_threading(threading::Config::kind(threading::Type::Slice));
                }
            },
        )
    }

    /// A decoder without threads of its own, on a GPU or in software.
    pub fn open_one(&self, nvdec: Option<&Nvdec>) -> Result<decoder::Video, Error> {
        let Some(nvdec) = nvdec else { return self.open(1, false) };
        // The decoder that bears the codec's name is FFmpeg's own, which can hand over to a GPU.
        self.open_codec(decoder::find_by_name(self.parameters.id().name()), 1, |context| {
            nvdec.attach(context)
        })
    }

    fn open_codec(
        &self,
        codec: Option<Codec>,
        threads: usize,
        prepare: impl FnOnce(&mut codec::Context),
    ) -> Result<decoder::Video, Error> {
        let codec = codec.ok_or(Error::DecoderNotFound)?;
        let mut context = codec::Context::new_with_codec(codec);
        context.set_parameters(self.parameters.clone())?;
        prepare(&mut context);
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

/// One of FFmpeg's decoders, or several that act as one.
pub(super) enum Decoder {
    Plain(decoder::Video),
    Split(Box<Split>),
}

impl Decoder {
    pub fn send_packet(&mut self, packet: &Packet) -> Result<(), Error> {
        match self {
            Self::Plain(decoder) => decoder.send_packet(packet),
            Self::Split(split) => split.send_packet(packet),
        }
    }

    pub fn send_eof(&mut self) -> Result<(), Error> {
        match self {
            Self::Plain(decoder) => decoder.send_eof(),
            Self::Split(split) => split.send_eof(),
        }
    }

    pub fn receive_frame(&mut self, picture: &mut frame::Video) -> Result<(), Error> {
        match self {
            Self::Plain(decoder) => decoder.receive_frame(picture),
            Self::Split(split) => split.receive_frame(picture),
        }
    }

    /// Forgets all packets so far. Several decoders cannot, and fail from then on.
    pub fn flush(&mut self) {
        match self {
            Self::Plain(decoder) => decoder.flush(),
            Self::Split(split) => split.fail(),
        }
    }

    pub fn plain(&self) -> Option<&decoder::Video> {
        match self {
            Self::Plain(decoder) => Some(decoder),
            Self::Split(_) => None,
        }
    }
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
        let data = packet.data().filter(|data| packet.is_key() && data.starts_with(&[0, 0]));
        let data = data.unwrap_or_default();
        // The bytes after the start code whose next byte is `kind`, under `mask`.
        let unit = |mask: u8, kind: u8, length: usize| {
            let starts = |bytes: &[u8]| bytes[..3] == [0, 0, 1] && bytes[3] & mask == kind;
            data[data.windows(4).take(4096).position(starts)? + 4..].get(..length)
        };
        let (header, starts_anew) = match codec {
            // A sequence parameter set, and an IDR picture.
            Id::H264 => (unit(0x1f, 7, 16), unit(0x1f, 5, 0).is_some()),
            Id::MPEG1VIDEO | Id::MPEG2VIDEO => (unit(0xff, 0xb3, 3), true),
            _ => return false,
        };
        let Some(header) = header.filter(|&header| header != self.header) else { return false };
        !std::mem::replace(&mut self.header, header.to_vec()).is_empty() && starts_anew
    }
}
