//! Stands in for decoding on a GPU, in a build without CUDA.

use std::sync::Arc;

use ffmpeg_next::codec::Parameters;
use ffmpeg_next::frame::Video;

use super::decoder::Decoder;
use crate::Frame;

/// Hardware decoders and GPU memory that one file leaves to the next. This build has none.
#[derive(Clone, Debug, Default)]
pub struct Reserve(());

/// The codecs that the installed driver could decode for the CUDA back end.
pub fn gpu_codecs() -> Vec<&'static str> {
    Vec::new()
}

pub(super) enum Track {}

impl Track {
    pub fn new(_: &Reserve, _gpu: usize, _: &Parameters, _first: &Video) -> Option<Self> {
        None
    }

    pub fn capacity(&self) -> (usize, usize) {
        match *self {}
    }

    pub fn open(self: Arc<Self>, _queues: bool) -> Box<dyn Decoder> {
        match *self {}
    }
}

pub(super) fn on_gpu(_picture: &Video) -> Option<Frame<'_>> {
    None
}
