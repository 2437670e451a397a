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

/// Spots where an H.264 byte stream changes its format. FFmpeg's decoder loses a frame there,
/// unless it is drained first.
#[derive(Default)]
pub(super) struct FormatWatch {
    /// The start of the sequence parameter set in force, which holds the size and the depth.
    parameters: Option<[u8; 16]>,
}

impl FormatWatch {
    pub fn changes(&mut self, packet: &Packet) -> bool {
        const IDR: u8 = 5;
        const SEQUENCE_PARAMETERS: u8 = 7;
        let data = packet.data().filter(|data| packet.is_key() && data.starts_with(&[0, 0, 0, 1]));
        let data = data.unwrap_or_default();
        let unit = |kind| {
            let at = data
                .windows(4)
                .take(4096)
                .position(|w| w[..3] == [0, 0, 1] && w[3] & 31 == kind)?;
            data[at + 4..].first_chunk::<16>().copied()
        };
        let Some(new) = unit(SEQUENCE_PARAMETERS) else { return false };
        self.parameters.replace(new).is_some_and(|old| old != new) && unit(IDR).is_some()
    }
}
