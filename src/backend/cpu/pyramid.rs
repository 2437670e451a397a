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

/// Whether a scene cut lies between two frames, from their luminance at the test's level.
pub fn is_cut(test: &CutTest, now: &Plane, before: &Plane) -> bool {
    let changed =
        now.samples().zip(before.samples()).filter(|(a, b)| (a - b).abs() > test.change).count();
    // Most of the frames must still overlap.
    let [x, y] =
        [now.size().width, now.size().height].map(|side| test.reach.min(side / 4) as isize);
    let mut shifts = (-y..=y).flat_map(|dy| (-x..=x).map(move |dx| [dx, dy]));
    changed as f32 > test.share * now.size().area() as f32
        && shifts.all(|shift| {
            correlation(now, before, shift)
                < if shift == [0, 0] { test.correlation } else { test.shifted_correlation }
        })
}

/// Of `now` with `before` moved by a shift, where they overlap.
fn correlation(now: &Plane, before: &Plane, [dx, dy]: [isize; 2]) -> f32 {
    let overlap = |side: usize, d: isize| d.max(0).unsigned_abs()..side - d.min(0).unsigned_abs();
    let pairs = || {
        overlap(now.size().height, dy).flat_map(move |y| {
            overlap(now.size().width, dx).map(move |x| {
                (now.at(x, y), before.at(x.wrapping_add_signed(-dx), y.wrapping_add_signed(-dy)))
            })
        })
    };
    let [cells, a, b] = pairs().fold([0.0; 3], |[n, x, y], (a, b)| [n + 1.0, x + a, y + b]);
    let centered = pairs().map(|pair| (pair.0 - a / cells, pair.1 - b / cells));
    let [aa, bb, ab] =
        centered.fold([0.0; 3], |[aa, bb, ab], (a, b)| [aa + a * a, bb + b * b, ab + a * b]);
    // One gray level² of variance keeps rounding noise in a flat picture from correlating.
    ab / ((aa + cells) * (bb + cells)).sqrt()
}
