//! A video decoder: packets in, pictures out.

use ffmpeg_next::codec::{self, Id, threading};
use ffmpeg_next::{Packet, Stream, decoder};

use super::MAX_VIDEO_PIXELS;
use super::complaints::Complaints;
use crate::{Error, Result};

/// Opens the decoder of a stream. A live one holds no frames back for its threads.
pub(super) fn open(
    name: &str,
    stream: &Stream<'_>,
    threads: usize,
    live: bool,
    complaints: &Complaints,
) -> Result<decoder::Video> {
    let id = stream.parameters().id();
    let fault = |error| Error::input(name, format_args!("cannot decode {}: {error}", id.name()));
    // FFmpeg's own VP8 and VP9 decoders ignore the alpha that WebM stores beside the picture.
    let with_alpha = match id {
        _ if stream.metadata().get("alpha_mode") != Some("1") => None,
        Id::VP8 => decoder::find_by_name("libvpx"),
        Id::VP9 => decoder::find_by_name("libvpx-vp9"),
        _ => None,
    };
    let codec = with_alpha.or_else(|| decoder::find(id));
    let codec = codec.ok_or_else(|| fault(ffmpeg_next::Error::DecoderNotFound))?;
    let mut context = codec::Context::new_with_codec(codec);
    context.set_parameters(stream.parameters()).map_err(fault)?;
    if live {
        context.set_threading(threading::Config::kind(threading::Type::Slice));
    }
    // SAFETY: the context is ours, and these fields may be set until it is opened.
    unsafe {
        let raw = &mut *context.as_mut_ptr();
        raw.thread_count = threads.min(16) as i32;
        raw.max_pixels = MAX_VIDEO_PIXELS as i64;
        raw.opaque = complaints.opaque();
    }
    let mut decoder = context.decoder();
    decoder.set_packet_time_base(stream.time_base());
    decoder.open_as(codec).and_then(decoder::Opened::video).map_err(fault)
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
