//! The taps of oriented energy.
//!
//! With Λ = G − B₅G, the energy is |B₉(10·Λ·e^{iφ})| for a carrier φ with a period of 4 pixels.
//! The carrier is separable and its origin cancels in the magnitude, so it is folded into the
//! nine taps. Both filters run on zero-padded rows; a gain for each row and column then restores
//! the border rule.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_PI_2};

use super::taps::{binomial, ramp};
use crate::image::Size;

/// 0°, 45°, 90° and 135°.
pub const ORIENTATIONS: usize = 4;
/// Of the energy filter.
pub const RADIUS: usize = 4;
pub const GAIN: f64 = 10.0;
pub const BORDER: usize = 3;

/// Symmetric or antisymmetric taps, from the center outward.
#[derive(Clone, Copy, Debug)]
pub struct Carriers {
    /// B₅.
    pub blur: [f32; 3],
    /// B₉.
    pub plain: [f32; RADIUS + 1],
    /// B₉ times the carrier along an axis: the cosine at even taps, the sine at odd ones.
    pub axial: [f32; RADIUS + 1],
    /// B₉ times a diagonal carrier.
    pub cosine: [f32; RADIUS + 1],
    pub sine: [f32; RADIUS + 1],
}

impl Carriers {
    pub fn new() -> Self {
        let (five, nine) = (binomial(5), binomial(9));
        let modulated = |wave: fn(f64) -> f64| {
            std::array::from_fn(|k| (nine[RADIUS + k] * wave(FRAC_PI_2 * k as f64)) as f32)
        };
        Self {
            blur: std::array::from_fn(|k| five[2 + k] as f32),
            plain: modulated(|_| 1.0),
            axial: modulated(|phase| (phase.cos() + phase.sin()).round()),
            cosine: modulated(|phase| (phase * FRAC_1_SQRT_2).cos()),
            sine: modulated(|phase| (phase * FRAC_1_SQRT_2).sin()),
        }
    }
}

/// The gains of one level, for each column (`[0]`) and each row (`[1]`).
#[derive(Clone, Debug)]
pub struct BorderGains {
    /// On B₅G.
    pub blur: [Vec<f32>; 2],
    /// On the magnitude; includes the factor 10 and the border ramp.
    pub energy: [Vec<f32>; 2],
}

impl BorderGains {
    pub fn new(size: Size) -> Self {
        let sides = [size.width, size.height];
        let border = BORDER.min(size.width / 2).min(size.height / 2);
        let (five, nine) = (binomial(5), binomial(9));
        let inside = |kernel: &[f64], n: usize, i: usize| -> f64 {
            let radius = kernel.len() / 2;
            kernel[radius.saturating_sub(i)..kernel.len().min(radius + n - i)].iter().sum()
        };
        let energy = |n, i| GAIN.sqrt() * ramp(n, border, i) / inside(&nine, n, i);
        Self {
            blur: sides.map(|n| (0..n).map(|i| inside(&five, n, i).recip() as f32).collect()),
            energy: sides.map(|n| (0..n).map(|i| energy(n, i) as f32).collect()),
        }
    }
}
