//! A camera's sizes, rates and encodings, and the choice among them.

use crate::{PixelFormat, Size};

/// Without a wish, the size nearest to this one is taken.
const USUAL_SIZE: Size = Size::new(1280, 720);
const USUAL_RATE: f64 = 30.0;
/// Under this many frames a second, a higher rate counts for more than a larger picture.
const FLUID_RATE: f64 = 24.0;

/// How a camera sends its frames, from the most to the least preferred.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Encoding {
    /// Packed YUV 4:2:2.
    Yuyv,
    /// YUV 4:2:0 with a plane of chroma pairs.
    Nv12,
    /// Red, green, blue.
    Rgb,
    /// Blue, green, red.
    Bgr,
    /// A JPEG for each frame.
    Mjpeg,
    /// One byte a pixel.
    Gray,
}

impl Encoding {
    /// The layout of its frames once any compression is undone.
    pub(super) fn format(self) -> PixelFormat {
        match self {
            Self::Yuyv => PixelFormat::YUYV,
            Self::Nv12 => PixelFormat::NV12,
            Self::Rgb | Self::Mjpeg => PixelFormat::RGB,
            Self::Bgr => PixelFormat::BGR,
            Self::Gray => PixelFormat::GRAY,
        }
    }
}

/// One way that a camera can run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Mode {
    /// How frames are sent.
    pub encoding: Encoding,
    /// Their size.
    pub size: Size,
    /// Frames a second, to two decimals; 0 where the camera does not say.
    pub rate: f64,
}

impl std::fmt::Display for Mode {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", self.size, self.encoding)?;
        if self.rate > 0.0 { write!(f, " at {} fps", self.rate) } else { Ok(()) }
    }
}

/// What is asked of a camera. Whatever is left open is chosen.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Wish {
    /// The nearest size is taken.
    pub size: Option<Size>,
    /// The nearest rate at that size is taken.
    pub rate: Option<f64>,
    /// Only this encoding is taken.
    pub encoding: Option<Encoding>,
}

impl Wish {
    /// The mode that comes closest.
    pub(super) fn choose(&self, modes: &[Mode]) -> Option<Mode> {
        let octaves = |a: f64, b: f64| (100.0 * (a.max(0.01) / b).log2().abs()) as u32;
        let apart = |a: Size, b: Size| {
            let sides = [(a.width, b.width), (a.height, b.height)];
            (sides.iter().map(|&(a, b)| octaves(a as f64, b as f64)).sum::<u32>(), a != b)
        };
        let allowed = |mode: &Mode| self.encoding.is_none_or(|wanted| wanted == mode.encoding);
        modes.iter().copied().filter(allowed).min_by_key(|mode| {
            (
                self.size.map(|size| apart(mode.size, size)),
                self.rate.map(|rate| octaves(mode.rate, rate)),
                mode.encoding == Encoding::Gray,
                octaves(mode.rate.min(FLUID_RATE), FLUID_RATE),
                apart(mode.size, USUAL_SIZE),
                octaves(mode.rate, USUAL_RATE),
                mode.encoding,
            )
        })
    }

    /// Whether `mode` is all that was asked for.
    pub(super) fn is_met_by(&self, mode: Mode) -> bool {
        self.size.is_none_or(|size| size == mode.size)
            && self.rate.is_none_or(|rate| (rate - mode.rate).abs() < 0.1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A USB 2 webcam, whose bus is too slow for large uncompressed frames.
    fn chosen(wish: Wish) -> Option<String> {
        let modes = [
            (Encoding::Mjpeg, 1920, 1080, 30.0),
            (Encoding::Mjpeg, 1280, 720, 60.0),
            (Encoding::Mjpeg, 1280, 720, 30.0),
            (Encoding::Mjpeg, 640, 480, 30.0),
            (Encoding::Yuyv, 1280, 720, 10.0),
            (Encoding::Yuyv, 640, 480, 30.0),
        ];
        let modes =
            modes.map(|(encoding, w, h, rate)| Mode { encoding, size: Size::new(w, h), rate });
        wish.choose(&modes).map(|mode| mode.to_string())
    }

    #[test]
    fn the_default_is_fluid_720p() {
        assert_eq!(chosen(Wish::default()).unwrap(), "1280x720 mjpeg at 30 fps");
    }

    #[test]
    fn a_wish_gets_the_nearest_mode_uncompressed_if_possible() {
        let size = |width, height| Wish { size: Some(Size::new(width, height)), ..Wish::default() };
        assert_eq!(chosen(size(600, 500)).unwrap(), "640x480 yuyv at 30 fps");
        assert_eq!(chosen(size(4000, 3000)).unwrap(), "1920x1080 mjpeg at 30 fps");
        let fast = Wish { rate: Some(90.0), ..Wish::default() };
        assert_eq!(chosen(fast).unwrap(), "1280x720 mjpeg at 60 fps");
    }

    #[test]
    fn an_encoding_is_never_swapped_for_another() {
        let only = |encoding| Wish { encoding: Some(encoding), ..Wish::default() };
        assert_eq!(chosen(only(Encoding::Yuyv)).unwrap(), "640x480 yuyv at 30 fps");
        assert_eq!(chosen(only(Encoding::Nv12)), None);
    }
}
