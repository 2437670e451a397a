//! Reichardt motion, row by row.

use fearless_simd::{Level, dispatch};

use crate::image::Plane;
use crate::model::features::Reichardt;

/// Row `y` of the detector's response to one level of this frame and the one before.
pub fn row(
    level: Level,
    detector: &Reichardt,
    now: &Plane,
    before: &Plane,
    y: usize,
    out: &mut [f32],
) {
    let ([dx, dy], width) = (detector.shift, out.len());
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
    let (gain, slope) = (detector.gain, detector.negative.slope());
    dispatch!(level, _ => {
        for ((((out, a), b), c), d) in out.iter_mut().zip(now_here).zip(before_there).zip(before_here).zip(now_there) {
            // Two rounded products, so that a repeated frame gives exactly 0.
            let value = gain * (a * b - c * d);
            *out = if value > 0.0 { value } else { value * slope };
        }
    });
}
