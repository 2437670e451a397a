//! What a frame's sample values mean.

/// The matrix that made luma and chroma from R′G′B′.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Matrix {
    /// Standard-definition video, webcams and JPEG.
    #[default]
    Bt601,
    /// High-definition video.
    Bt709,
    /// Wide-gamut video, with non-constant luminance.
    Bt2020,
}

impl Matrix {
    /// The usual guess for untagged video: BT.709 above standard definition.
    pub fn guess(size: super::Size) -> Self {
        if size.longer_side() >= 1280 || size.width.min(size.height) > 576 {
            Self::Bt709
        } else {
            Self::Bt601
        }
    }

    /// The shares of red and blue in luma.
    pub(crate) fn kr_kb(self) -> (f64, f64) {
        match self {
            Self::Bt601 => (0.299, 0.114),
            Self::Bt709 => (0.2126, 0.0722),
            Self::Bt2020 => (0.2627, 0.0593),
        }
    }
}

/// The sample values of black and white.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Range {
    /// 0 to 255 at 8 bits.
    #[default]
    Full,
    /// 16 to 235 at 8 bits, and chroma 16 to 240.
    Limited,
}

/// The curve from light to sample values.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Transfer {
    /// sRGB, BT.709 and their kin, used as stored.
    #[default]
    Standard,
    /// SMPTE ST 2084, tone-mapped to the standard range.
    Pq,
    /// Hybrid log-gamma, tone-mapped to the standard range.
    Hlg,
}

/// The colors of pure red, green and blue.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Primaries {
    /// sRGB, BT.709 and the nearly equal BT.601 sets.
    #[default]
    Bt709,
    /// The wide gamut, converted to BT.709.
    Bt2020,
}

/// The color metadata of a frame.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Color {
    /// Ignored for gray and RGB.
    pub matrix: Matrix,
    /// The values of black and white.
    pub range: Range,
    /// The curve from light to values.
    pub transfer: Transfer,
    /// The gamut.
    pub primaries: Primaries,
}
