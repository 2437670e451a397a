//! What the FFmpeg libraries in use can do.

use std::ffi::CStr;

use ffmpeg_next::codec::Id;
use ffmpeg_next::{Codec, decoder, encoder, ffi};

const CODECS: [Id; 8] =
    [Id::H264, Id::HEVC, Id::VP9, Id::AV1, Id::PRORES, Id::MJPEG, Id::MPEG2VIDEO, Id::GIF];

/// The FFmpeg libraries in use.
#[derive(Clone, Debug)]
pub struct Ffmpeg {
    /// Their version.
    pub version: String,
    /// The usual codecs that they decode.
    pub decoders: Vec<&'static str>,
    /// The usual codecs that they do not.
    pub missing: Vec<&'static str>,
    /// The encoder of renderings.
    pub encoder: Option<String>,
}

impl Ffmpeg {
    /// Asks the libraries.
    pub fn find() -> Self {
        let names = |test: fn(Id) -> bool| {
            CODECS.into_iter().filter(|&id| test(id)).map(|id| id.name()).collect()
        };
        Self {
            // SAFETY: it returns a static C string.
            version: unsafe { CStr::from_ptr(ffi::av_version_info()) }.to_string_lossy().into(),
            decoders: names(|id| decoder::find(id).is_some()),
            missing: names(|id| decoder::find(id).is_none()),
            encoder: video_encoder().map(|codec| codec.name().into()),
        }
    }
}

/// libx264, or else MPEG-4, which every FFmpeg has.
pub(crate) fn video_encoder() -> Option<Codec> {
    encoder::find_by_name("libx264").or_else(|| encoder::find(Id::MPEG4))
}
