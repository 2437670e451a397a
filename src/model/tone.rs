//! Brings high dynamic range and wide gamut to the standard range.

use crate::image::{Color, Primaries, Transfer};

/// Entries in a curve: one for each level from 0 to 255, and one to interpolate toward.
pub const CURVE_LENGTH: usize = 257;

/// Of a standard display (BT.1886).
const GAMMA: f64 = 2.4;
/// Diffuse white of HDR video in cd/m² (BT.2408).
const REFERENCE_WHITE: f64 = 203.0;
/// Light above this share of white is compressed.
const KNEE: f64 = 0.6;
/// On linear light (BT.2087).
const BT2020_TO_BT709: [[f32; 3]; 3] =
    [[1.6605, -0.5876, -0.0729], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1188]];

/// rgb ← encode(255 · √clamp(gamut · decode(rgb), 0, 1)), with both curves interpolated linearly.
#[derive(Clone, Debug)]
pub struct Tone {
    pub decode: [f32; CURVE_LENGTH],
    pub gamut: [[f32; 3]; 3],
    pub encode: [f32; CURVE_LENGTH],
}

impl Tone {
    /// `None` for standard pictures, which are used as stored.
    pub fn new(color: Color) -> Option<Self> {
        let gamut = match (color.primaries, color.transfer) {
            (Primaries::Bt709, Transfer::Standard) => return None,
            (Primaries::Bt709, _) => [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]],
            (Primaries::Bt2020, _) => BT2020_TO_BT709,
        };
        let curve =
            |f: &dyn Fn(f64) -> f64| std::array::from_fn(|i| f((i as f64 / 255.0).min(1.0)) as f32);
        let decode = curve(&|v| match color.transfer {
            Transfer::Standard => v.powf(GAMMA),
            Transfer::Pq => compress(pq(v) / REFERENCE_WHITE),
            Transfer::Hlg => compress(hlg(v) / REFERENCE_WHITE),
        });
        Some(Self { decode, gamut, encode: curve(&|root| 255.0 * root.powf(2.0 / GAMMA)) })
    }
}

/// The light in cd/m² of an ST 2084 signal.
fn pq(signal: f64) -> f64 {
    let p = signal.powf(1.0 / 78.843_75);
    10_000.0
        * ((p - 0.835_937_5).max(0.0) / (18.851_562_5 - 18.687_5 * p))
            .powf(1.0 / 0.159_301_757_812_5)
}

/// The light in cd/m² of an HLG signal on a 1000 cd/m² display, with the system gamma per component.
fn hlg(signal: f64) -> f64 {
    let bright = (((signal - 0.559_910_73) / 0.178_832_77).exp() + 0.284_668_92) / 12.0;
    1000.0 * if signal <= 0.5 { signal * signal / 3.0 } else { bright }.powf(1.2)
}

/// Linear up to the knee, then approaching 1.
fn compress(light: f64) -> f64 {
    let above = (light - KNEE).max(0.0) / (1.0 - KNEE);
    light.min(KNEE) + (1.0 - KNEE) * above / (1.0 + above)
}
