//! The normalization operator N: a stretch, then competition within the map.

use std::f64::consts::TAU;

use super::config::{self, Competition, Stretch};
use super::taps::{Axis, Separable, Taps};
use crate::image::Size;

/// The top of the range stretch.
pub const FULL_SCALE: f32 = 10.0;
/// A Gaussian is cut where it falls to 1% of its height: √(2 ln 100) σ.
pub const CUT_SIGMAS: f64 = 3.034_854_258_770_293;
/// Max-normalization counts the local maxima that reach this after the stretch.
pub const LEAST_MAXIMUM: f32 = 1.0;

/// The most that a few modes miss the weights of inhibition by, as a share of their norm.
const MODE_ERROR: f64 = 1.2e-4;
/// Modes are fitted to at least this many outputs in each σ, or to all. Linear interpolation between
/// those misses by 1 / (8 · 64²) of the peak.
const NODES_PER_SIGMA: f64 = 64.0;

/// N for maps of one size.
#[derive(Clone, Debug)]
pub struct Normalization {
    pub stretch: Stretch,
    /// `None` for max-normalization, which always stretches to the range.
    pub rivalry: Option<Rivalry>,
}

/// a ← [a + excitation(a) − inhibition(a) − global · max a]₊.
#[derive(Clone, Debug)]
pub struct Rivalry {
    pub excitation: Separable,
    /// Onto each cell, or onto a few modes.
    pub inhibition: Separable,
    /// From those modes to the cells.
    pub from_modes: Option<Separable>,
    pub global: f32,
}

impl Normalization {
    pub fn new(config: &config::Normalization, map: Size) -> Self {
        let side = map.longer_side() as f64;
        let (near, far) = (config.excitation_sigma * side, config.inhibition_sigma * side);
        let filters = match config.competition {
            Competition::Max => return Self { stretch: Stretch::Range, rivalry: None },
            Competition::Gaussian => (
                gaussian(map, near, CUT_SIGMAS, config.excitation),
                wide_gaussian(map, far, config.inhibition),
            ),
            Competition::CutGaussian => (
                cut_gaussian(map, near, config.excitation),
                (cut_gaussian(map, far, config.inhibition), None),
            ),
        };
        let (excitation, (inhibition, from_modes)) = filters;
        let global = config.global_inhibition as f32;
        Self {
            stretch: config.stretch,
            rivalry: Some(Rivalry { excitation, inhibition, from_modes, global }),
        }
    }

    /// The floor for a sum of normalized maps, which only max-normalization stretches.
    pub fn sum_floor(&self) -> Option<f32> {
        self.rivalry.is_none().then_some(1e-6)
    }
}

fn gaussian(map: Size, sigma: f64, sigmas: f64, gain: f64) -> Separable {
    Separable::new(|axis| {
        let cells = (0..axis.of(map)).map(|i| Some(i as f64));
        Taps::gaussian(axis.of(map), sigma, sigmas * sigma, cells).scaled(gain.sqrt())
    })
}

/// A wide Gaussian's output is smooth, so it is a mix of a few modes.
fn wide_gaussian(map: Size, sigma: f64, gain: f64) -> (Separable, Option<Separable>) {
    // Modes save nothing on a tiny map, or for a narrow Gaussian.
    if sigma < 8.0 || map.longer_side() as f64 > 8.0 * sigma {
        return (gaussian(map, sigma, 5.0, gain), None);
    }
    let [(to_x, from_x), (to_y, from_y)] = [Axis::X, Axis::Y].map(|axis| {
        let n = axis.of(map);
        let gaps = (n - 1).div_ceil(((sigma / NODES_PER_SIGMA) as usize).max(1));
        let step = (n - 1).max(1) as f64 / gaps.max(1) as f64;
        let nodes = (0..=gaps).map(|node| Some(node as f64 * step));
        let (to, from) = Taps::gaussian(n, sigma, 8.0 * sigma, nodes).through_modes(MODE_ERROR);
        (to, from.then(&Taps::linear(gaps + 1, n, |i| i as f64 / step)))
    });
    let from_y = from_y.scaled(gain);
    (Separable { x: to_x, y: to_y }, Some(Separable { x: from_x, y: from_y }))
}

/// iLab's kernel: cut at half the shorter side, and not rescaled afterward.
fn cut_gaussian(map: Size, sigma: f64, gain: f64) -> Separable {
    let cap = (map.width.min(map.height) / 2).saturating_sub(1);
    let radius = ((CUT_SIGMAS * sigma) as usize).min(if cap > 0 { cap } else { usize::MAX });
    let tap = |i: usize| {
        (gain / TAU).sqrt() / sigma * (-0.5 * (i.abs_diff(radius) as f64 / sigma).powi(2)).exp()
    };
    let kernel: Vec<_> = (0..=2 * radius).map(tap).collect();
    // A kernel of zeros has no sum to rescale to.
    Separable::new(|axis| {
        if gain > 0.0 {
            Taps::smooth(axis.of(map), &kernel, 1)
        } else {
            Taps::gain(axis.of(map), |_| 0.0)
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn inhibition_through_modes_equals_the_full_gaussian() {
        let cases =
            [(120, 67, 30.0), (120, 3, 16.0), (40, 40, 10.0), (1024, 1, 128.0), (9, 770, 192.5)];
        for (width, height, sigma) in cases {
            let map = Size::new(width, height);
            let (down, up) = wide_gaussian(map, sigma, 1.0);
            let up = up.unwrap();
            for (down, up, n) in [(down.x, up.x, map.width), (down.y, up.y, map.height)] {
                let full = Taps::gaussian(n, sigma, n as f64, (0..n).map(|i| Some(i as f64)));
                for spike in (0..n).step_by(1 + n / 128) {
                    let input: Vec<_> = (0..n).map(|i| f64::from(i == spike)).collect();
                    let (exact, found) = (full.apply(&input), up.apply(&down.apply(&input)));
                    let peak = exact.iter().copied().fold(0.0, f64::max);
                    let error =
                        exact.iter().zip(found).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max);
                    assert!(
                        error < 2e-4 * peak,
                        "{map}, σ {sigma}, spike at {spike}: {}",
                        error / peak
                    );
                }
            }
        }
    }
}
