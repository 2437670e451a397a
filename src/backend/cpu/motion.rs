//! Reichardt motion in four directions, row by row.

use fearless_simd::{Level, dispatch, prelude::*};
use fearless_simd_macros::simd;

use super::filter::{load, store};
use crate::image::Plane;
use crate::model::features::{DIRECTIONS, Reichardt};

/// Row `y` of the detector's responses to one level of this frame and the one before. `has_next` is 1
/// where a column has another to its right.
pub fn row(
    level: Level,
    detector: &Reichardt,
    planes: [&Plane; 2],
    has_next: &[f32],
    y: usize,
    out: [&mut [f32]; DIRECTIONS],
) {
    // A row that stands in for its missing neighbor gives 0.
    let rows = [y.saturating_sub(1), y, (y + 1).min(planes[0].size().height - 1)];
    let rows = rows.map(|y| planes.map(|plane| plane.row(y)));
    dispatch!(level, simd => correlate(simd, detector, rows, has_next, out));
}

/// G(p)·G′(q) − G′(p)·G(q), from two rounded products, so that a repeated frame gives exactly 0.
#[inline(always)]
fn opponent<S: Simd>(p: [S::f32s; 2], q: [S::f32s; 2]) -> S::f32s {
    p[0] * q[1] - p[1] * q[0]
}

#[simd]
fn correlate<S: Simd>(
    simd: S,
    detector: &Reichardt,
    rows: [[&[f32]; 2]; 3],
    has_next: &[f32],
    out: [&mut [f32]; DIRECTIONS],
) {
    let (lanes, width, gain, slope) =
        (S::f32s::LEN, has_next.len(), detector.gain, detector.negative.slope());
    let ([above, here, below], mut out) =
        (rows.map(|pair| pair.map(|row| &row[..width])), out.map(|row| &mut row[..width]));
    let both = |[now, before]: [&[f32]; 2], x: usize| [load(simd, now, x), load(simd, before, x)];
    // The last column of a strip has its neighbor in the next lane.
    let (mut own, last) = (both(here, 0), width - lanes);
    let past = [own[0].shift_elements_left::<1>(0.0), own[1].shift_elements_left::<1>(0.0)];
    let mut from_last = (opponent::<S>(both(here, last), past) * load(simd, has_next, last))
        .shift_elements_right::<1>(0.0);
    for x in (0..width).step_by(lanes) {
        let next = if x < last { both(here, x + lanes) } else { past };
        let leftward = opponent::<S>(own, next) * load(simd, has_next, x);
        let responses = [
            -from_last,
            opponent::<S>(own, both(below, x)),
            leftward,
            opponent::<S>(own, both(above, x)),
        ];
        for (out, response) in out.iter_mut().zip(responses) {
            store::<S>((response * gain).max(response * (gain * slope)), out, x);
        }
        (own, from_last) = (next, leftward);
    }
}
