//! The parameters of attention on one grid.
//!
//! The winner maximizes A = S + scale · (j − h), with inertia j = strength · f · G and inhibition
//! h ← λh + gain · G. G is a Gaussian of height 1 at the winner.

use super::config::{self, Units};
use crate::image::Size;

/// Seconds between frames that carry no time.
pub const NOMINAL_INTERVAL: f64 = 1.0 / 30.0;
/// Inertia holds a cell that is no local maximum only while it has this share of the peak.
pub const LEAST_HELD: f32 = 0.1;
/// Inertia lets go when the still channels at the last winner fall under this share of what they were:
/// a fast object has left, and only its flicker remains.
pub const DEPARTED: f32 = 0.35;
/// Smaller values become 0, since subnormal numbers are slow.
pub const NEGLIGIBLE: f32 = 1e-12;

/// What is fixed for a grid.
#[derive(Clone, Debug)]
pub struct Rule {
    /// The scale is max S, not 1.
    pub relative: bool,
    /// G = 2^(falloff · distance²), in cells.
    pub falloff: f32,
    pub min_peak: f32,
    pub inertia: f32,
    /// In cells².
    pub jump_squared: f32,
    /// A and h are clamped to this range.
    pub limits: [f32; 2],
}

impl Rule {
    pub fn new(config: &config::Attention, grid: Size) -> Self {
        let relative = config.units == Units::Relative;
        let cells = if relative { grid.longer_side() as f64 } else { 1.0 };

        Self {
            relative,
            falloff: (-0.5 * std::f64::consts::LOG2_E / (config.sigma * cells).powi(2)) as f32,
            min_peak: config.min_peak as f32,
            inertia: config.inertia as f32,
            jump_squared: (config.jump * cells).powi(2) as f32,
            limits: if relative { [f32::MIN, f32::MAX] } else { [0.0, 255.0] },
        }
    }

    /// G along one axis.
    pub fn gaussian(&self, distance: usize) -> f32 {
        Some((self.falloff * (distance * distance) as f32).exp2())
            .filter(|&g| g >= NEGLIGIBLE)
            .unwrap_or(0.0)
    }
}

/// What depends on a frame's time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Step {
    /// There is no frame before this one.
    pub first: bool,
    /// λ.
    pub inhibition_decay: f32,
    pub inhibition_gain: f32,
    pub inertia_decay: f32,
}

impl Step {
    /// The step to a frame that comes `interval` seconds after the one before.
    pub fn new(config: &config::Attention, interval: f64, first: bool) -> Self {
        let relative = config.units == Units::Relative;
        let decay = |half_life: f64| (-if relative { interval } else { 1.0 } / half_life).exp2();
        let lambda = decay(config.inhibition_half_life);
        Self {
            first,
            inhibition_decay: lambda as f32,
            inhibition_gain: (config.inhibition * if relative { 1.0 - lambda } else { 1.0 }) as f32,
            inertia_decay: decay(config.inertia_half_life) as f32,
        }
    }
}
