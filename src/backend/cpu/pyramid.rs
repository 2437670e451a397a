//! Gaussian pyramids, and the planes that they start from.

use fearless_simd::{Level, dispatch, prelude::*};
use fearless_simd_macros::simd;

use super::filter::{Filter, load, store};
use crate::image::Plane;
use crate::model::plan::CutTest;

/// A pyramid whose level 0 may live elsewhere.
#[derive(Clone, Copy)]
pub struct Pyramid<'a> {
    pub base: &'a Plane,
    pub upper: &'a [Plane],
}

impl<'a> Pyramid<'a> {
    pub fn level(&self, level: usize) -> &'a Plane {
        level.checked_sub(1).map_or(self.base, |index| &self.upper[index])
    }
}

/// Fills the levels above `base`.
pub fn build(halve: &[Filter], base: &Plane, between: &mut Plane, upper: &mut Vec<Plane>) {
    upper.resize_with(halve.len(), Plane::default);
    let mut below = base;
    for (halve, level) in halve.iter().zip(upper) {
        halve.apply(below, between, level);
        below = level;
    }
}

/// out = max(v, slope · v), where v = gains[0] · planes[0] + gains[1] · planes[1].
pub fn mix(level: Level, planes: [&Plane; 2], gains: [f32; 2], slope: f32, out: &mut Plane) {
    out.reshape(planes[0].size());
    dispatch!(level, simd => mix_samples(simd, planes.map(Plane::padded), gains, slope, out.padded_mut()));
}

#[simd]
fn mix_samples<S: Simd>(
    simd: S,
    [a, b]: [&[f32]; 2],
    gains: [f32; 2],
    slope: f32,
    out: &mut [f32],
) {
    for x in (0..out.len()).step_by(S::f32s::LEN) {
        let value = load(simd, a, x).mul_add(gains[0], load(simd, b, x) * gains[1]);
        store::<S>(value.max(value * slope), out, x);
    }
}

/// Whether a scene cut lies between two luminance pyramids.
pub fn is_cut(test: &CutTest, now: Pyramid, before: Pyramid) -> bool {
    let (now, before) = (now.level(test.level), before.level(test.level));
    let cells = now.size().area() as f32;
    let means = [now, before].map(|plane| plane.samples().sum::<f32>() / cells);
    let [mut changed, mut aa, mut bb, mut ab] = [0.0; 4];
    for (a, b) in now.samples().zip(before.samples()) {
        changed += f32::from((a - b).abs() > test.change);
        let (a, b) = (a - means[0], b - means[1]);
        [aa, bb, ab] = [aa + a * a, bb + b * b, ab + a * b];
    }
    // One gray level² of variance keeps rounding noise in a flat picture from correlating.
    changed > test.share * cells && ab < test.correlation * ((aa + cells) * (bb + cells)).sqrt()
}
