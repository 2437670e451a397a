//! The first stage: from a frame as stored to upright R′G′B′ of a given size.

use super::taps::{Axis, Separable, Taps, binomial};
pub use super::tone::Tone;
use crate::image::{Color, ColorModel, Frame, Geometry, PixelFormat, Range, Size};

/// All that a reduction depends on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Conversion {
    pub stored: Size,
    pub format: PixelFormat,
    pub color: Color,
    pub geometry: Geometry,
    /// Upright.
    pub output: Size,
}

impl Conversion {
    pub fn new(frame: &Frame, output: Size) -> Self {
        Self {
            stored: frame.size(),
            format: frame.format(),
            color: frame.color,
            geometry: frame.geometry,
            output,
        }
    }
}

/// Each component is resampled as stored; color is converted on the small result.
#[derive(Clone, Debug)]
pub struct Reduction {
    pub conversion: Conversion,
    /// One for each used component, along the stored axes, with crop and flips.
    pub resample: Vec<Separable>,
    /// rgb = clamp(matrix · (c₀, c₁, c₂, 1), 0, 255).
    pub matrix: [[f32; 4]; 3],
    pub tone: Option<Tone>,
}

impl Reduction {
    pub fn new(conversion: Conversion) -> Self {
        let components = 0..conversion.format.used_components().len();
        Self {
            conversion,
            resample: components
                .map(|index| Separable::new(|axis| resample(&conversion, index, axis)))
                .collect(),
            matrix: matrix(conversion.format, conversion.color),
            tone: Tone::new(conversion.color),
        }
    }
}

fn resample(conversion: &Conversion, component: usize, axis: Axis) -> Taps {
    let Conversion { stored, format, geometry, output, .. } = *conversion;
    let (crop, orientation) = (geometry.crop.unwrap_or(stored.into()), geometry.orientation);
    let n = axis.of(format.component_size(component, stored));
    let subsampling = format.subsampling(component)[axis as usize] as f64;
    let from = axis.of(Size::new(crop.x, crop.y)) as f64 / subsampling;
    let to = from + axis.of(crop.size()) as f64 / subsampling;
    let mut taps = Taps::area(n, from, to, axis.of(orientation.turn(output)));
    if geometry.interlaced && axis == Axis::Y {
        // (1 2 1)/4 gives both fields the same weight in every row.
        taps = Taps::smooth(n, &binomial(3), 1).then(&taps);
    }
    taps.flipped(if (axis == Axis::X) != orientation.transpose {
        orientation.flip_x
    } else {
        orientation.flip_y
    })
}

fn matrix(format: PixelFormat, color: Color) -> [[f32; 4]; 3] {
    // One 8-bit level and the highest value, as stored.
    let unit = f64::from(1 << format.low_bits);
    let (level, highest) =
        (unit * f64::from(1 << (format.depth - 8)), unit * f64::from((1 << format.depth) - 1));
    // (zero, extent) of each component.
    let (luma, chroma) = match color.range {
        Range::Full => ((0.0, highest), (128.0 * level, highest)),
        Range::Limited => ((16.0 * level, 219.0 * level), (128.0 * level, 224.0 * level)),
    };
    let (kr, kb) = color.matrix.kr_kb();
    let (kg, red, blue) = (1.0 - kr - kb, 2.0 * (1.0 - kr), 2.0 * (1.0 - kb));
    let (rows, ranges) = match format.model {
        ColorModel::Gray => ([[1.0, 0.0, 0.0]; 3], [luma; 3]),
        ColorModel::Rgb => ([[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]], [luma; 3]),
        ColorModel::Yuv => (
            [[1.0, 0.0, red], [1.0, -blue * kb / kg, -red * kr / kg], [1.0, blue, 0.0]],
            [luma, chroma, chroma],
        ),
    };
    rows.map(|row| {
        let gains: [f64; 3] = std::array::from_fn(|i| 255.0 * row[i] / ranges[i].1);
        let offset: f64 = (0..3).map(|i| -gains[i] * ranges[i].0).sum();
        [gains[0], gains[1], gains[2], offset].map(|value| value as f32)
    })
}
