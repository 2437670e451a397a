//! The options of an input.

use std::path::PathBuf;

use clap::Args;
#[cfg(feature = "camera")]
use saliens::source::camera::{Encoding, Wish};
use saliens::source::{Prior, SourceOptions};

use super::values::number;

#[derive(Args)]
pub struct Capture {
    /// Frames a second of a camera, numbered pictures and the demo [default: 30]
    #[arg(long, visible_alias = "fps", value_name = "FPS", value_parser = number(0.001, 10_000.0))]
    rate: Option<f64>,
    /// A camera's picture size; the nearest is taken [default: 1280x720]
    #[cfg(feature = "camera")]
    #[arg(long, value_name = "WxH")]
    size: Option<saliens::Size>,
    /// How a camera sends its frames
    #[cfg(feature = "camera")]
    #[arg(long, ignore_case = true, value_parser = super::values::choice::<Encoding>())]
    format: Option<Encoding>,
}

impl Capture {
    pub fn options(&self) -> SourceOptions {
        SourceOptions {
            rate: self.rate,
            #[cfg(feature = "camera")]
            camera: Wish { size: self.size, rate: self.rate, encoding: self.format },
            ..SourceOptions::default()
        }
    }
}

#[derive(Args, Clone, Copy)]
pub struct Decoding {
    /// Decode this many parts of a file side by side [default: what suits the GPU; 1 in software]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..=64))]
    decoders: Option<u8>,
    /// Decode on the CPU even with CUDA
    #[arg(long)]
    software_decoding: bool,
}

impl Decoding {
    pub fn applied(self, options: SourceOptions) -> SourceOptions {
        SourceOptions {
            decoders: self.decoders.map_or(0, usize::from),
            software: self.software_decoding,
            ..options
        }
    }
}

#[derive(Args)]
pub struct Places {
    /// A picture, stretched over the input, that is black where to ignore it and white elsewhere
    #[arg(long, value_name = "PICTURE")]
    mask: Option<PathBuf>,
    /// A picture that favors places: saliency times 4 at white, 1 at mid gray, 1/4 at black
    #[arg(long, value_name = "PICTURE")]
    bias: Option<PathBuf>,
}

impl Places {
    pub fn prior(&self) -> Prior {
        Prior { mask: self.mask.clone(), bias: self.bias.clone() }
    }
}
