//! The normalization operator N: a stretch, then competition within the map.

use std::f64::consts::{PI, TAU};

use super::config::{self, Competition, Stretch};
use super::taps::{Axis, Separable, Taps};
use crate::image::Size;

/// The top of the range stretch.
pub const FULL_SCALE: f32 = 10.0;
/// A Gaussian is cut where it falls to 1% of its height: √(2 ln 100) σ.
pub const CUT_SIGMAS: f64 = 3.034_854_258_770_293;
/// Max-normalization counts the local maxima that reach this after the stretch.
pub const LEAST_MAXIMUM: f32 = 1.0;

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
    /// At each cell, or at a few nodes.
    pub inhibition: Separable,
    /// From those nodes to the cells.
    pub from_nodes: Option<Separable>,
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
        let (excitation, (inhibition, from_nodes)) = filters;
        let global = config.global_inhibition as f32;
        Self {
            stretch: config.stretch,
            rivalry: Some(Rivalry { excitation, inhibition, from_nodes, global }),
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

/// A wide Gaussian's output is smooth, so it is taken at a few Chebyshev nodes and interpolated.
fn wide_gaussian(map: Size, sigma: f64, gain: f64) -> (Separable, Option<Separable>) {
    let nodes = |axis: Axis| -> Vec<f64> {
        let last = (axis.of(map) - 1) as f64;
        // Enough for an error under 2·10⁻⁴ of the response's peak.
        let count = (2.0 * last / sigma).ceil() as usize + 3;
        if count > axis.of(map) {
            return (0..axis.of(map)).map(|i| i as f64).collect();
        }
        (0..count)
            .map(|k| last / 2.0 * (1.0 - (PI * (k as f64 + 0.5) / count as f64).cos()))
            .collect()
    };
    // Nodes save nothing on a tiny map, or for a narrow Gaussian.
    if sigma < 8.0 || map.longer_side() as f64 > 8.0 * sigma {
        return (gaussian(map, sigma, 5.0, gain), None);
    }
    let down = |axis: Axis| {
        let taps = Taps::gaussian(
            axis.of(map),
            sigma,
            axis.of(map) as f64,
            nodes(axis).into_iter().map(Some),
        );
        taps.scaled(gain.sqrt())
    };
    let up = |axis: Axis| Taps::polynomial(&nodes(axis), axis.of(map));
    (Separable::new(down), Some(Separable::new(up)))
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
    fn interpolated_inhibition_equals_the_full_gaussian() {
        for (map, sigma) in
            [(Size::new(120, 67), 30.0), (Size::new(120, 3), 16.0), (Size::new(40, 40), 10.0)]
        {
            let (down, up) = wide_gaussian(map, sigma, 1.0);
            let up = up.unwrap();
            for (down, up, n) in [(down.x, up.x, map.width), (down.y, up.y, map.height)] {
                let full = Taps::gaussian(n, sigma, n as f64, (0..n).map(|i| Some(i as f64)));
                for spike in 0..n {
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
