//! Stands in for decoding on a GPU, in a build without CUDA.

use ffmpeg_next::codec::Context;
use ffmpeg_next::format::Pixel;
use ffmpeg_next::frame::Video;

use crate::Result;

pub(super) fn capacity(_gpu: usize) -> Result<(usize, usize)> {
    crate::gpus().map(|_| (1, 0))
}

pub(super) enum Nvdec {}

impl Nvdec {
    pub fn new(_gpu: usize) -> Result<Self, ffmpeg_next::Error> {
        Err(ffmpeg_next::Error::External)
    }

    pub fn attach(&self, _decoder: &mut Context) {
        match *self {}
    }

    pub fn keep(&mut self, _picture: &Video) -> Result<Video, ffmpeg_next::Error> {
        match *self {}
    }
}

pub(super) fn layout(picture: &Video) -> Pixel {
    picture.format()
}
