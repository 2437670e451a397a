//! Reichardt motion, row by row.

use fearless_simd::{Level, Simd, dispatch};
use fearless_simd_macros::simd;

use crate::image::Plane;
use crate::model::features::Reichardt;

/// Row `y` of the detector's response to one level of this frame and the one before.
pub fn row(
    level: Level,
    (detector, [dx, dy]): (&Reichardt, [isize; 2]),
    now: &Plane,
    before: &Plane,
    y: usize,
    out: &mut [f32],
) {
    let width = out.len();
    let Some(from_y) = y.checked_add_signed(-dy).filter(|&from| from < now.size().height) else {
        return out.fill(0.0);
    };
    let (first, from_x, length) =
        (dx.max(0).unsigned_abs(), dx.min(0).unsigned_abs(), width - dx.unsigned_abs());
    out[..first].fill(0.0);
    out[first + length..].fill(0.0);
    let out = &mut out[first..][..length];
    let [now_here, before_here] = [now, before].map(|plane| &plane.row(y)[first..][..length]);
    let [now_there, before_there] =
        [now, before].map(|plane| &plane.row(from_y)[from_x..][..length]);
    let planes = [now_here, before_there, before_here, now_there];
    dispatch!(level, simd => correlate(simd, planes, detector.gain, detector.negative.slope(), out));
}

/// out = max(v, slope · v), for v = gain · (ab − cd).
#[simd]
fn correlate<S: Simd>(_: S, [a, b, c, d]: [&[f32]; 4], gain: f32, slope: f32, out: &mut [f32]) {
    for ((((out, a), b), c), d) in out.iter_mut().zip(a).zip(b).zip(c).zip(d) {
        // Two rounded products, so that a repeated frame gives exactly 0.
        let value = gain * (a * b - c * d);
        *out = if value > value * slope { value } else { value * slope };
    }
}
