//! The two routines behind every linear filter on the CPU: one along y and one along x.

use std::ops::Range;

use fearless_simd::{Level, dispatch, prelude::*};
use fearless_simd_macros::simd;

use crate::image::{Plane, Size};
use crate::model::taps::{Axis, Blocks, Separable, Taps};

/// Rows that [`filter_x`] takes at a time: enough sums to hide the latency of a multiply-add.
pub const BAND: usize = 8;

/// The floats in one vector.
pub fn lanes(level: Level) -> usize {
    fn of<S: Simd>(_: S) -> usize {
        S::f32s::LEN
    }
    dispatch!(level, simd => of(simd))
}

#[inline(always)]
pub fn load<S: Simd>(simd: S, row: &[f32], x: usize) -> S::f32s {
    S::f32s::from_slice(simd, &row[x..x + S::f32s::LEN])
}

#[inline(always)]
pub fn store<S: Simd>(value: S::f32s, row: &mut [f32], x: usize) {
    value.store_slice(&mut row[x..x + S::f32s::LEN]);
}

/// [`load`] for inner loops that read many rows.
///
/// # Safety
///
/// `row` must hold a whole vector from `x` on.
#[inline(always)]
pub unsafe fn load_unchecked<S: Simd>(simd: S, row: &[f32], x: usize) -> S::f32s {
    debug_assert!(x + S::f32s::LEN <= row.len());
    // SAFETY: the caller keeps the range in bounds.
    S::f32s::from_slice(simd, unsafe { row.get_unchecked(x..x + S::f32s::LEN) })
}

/// A stored sample: `u8`, the two bytes of a `u16`, or `f32`.
pub trait Sample: bytemuck::Pod {
    fn value(self) -> f32;
}

impl Sample for u8 {
    #[inline(always)]
    fn value(self) -> f32 {
        self.into()
    }
}

impl Sample for [u8; 2] {
    #[inline(always)]
    fn value(self) -> f32 {
        u16::from_ne_bytes(self).into()
    }
}

impl Sample for f32 {
    #[inline(always)]
    fn value(self) -> f32 {
        self
    }
}

/// out = Σₖ weights[k] · row k, for rows of `T` that begin every `stride` bytes.
pub fn filter_y<T: Sample>(
    level: Level,
    rows: &[u8],
    stride: usize,
    weights: &[f32],
    out: &mut [f32],
) {
    dispatch!(level, simd => sum_rows::<_, T>(simd, rows, stride, weights, out));
}

#[simd]
fn sum_rows<S: Simd, T: Sample>(
    simd: S,
    rows: &[u8],
    stride: usize,
    weights: &[f32],
    out: &mut [f32],
) {
    let length = weights.len().saturating_sub(1) * stride + out.len() * size_of::<T>();
    assert!(
        length <= rows.len() && (rows.as_ptr().addr() | stride).is_multiple_of(align_of::<T>())
    );
    // Few vectors at a time wait on each other's latency, so the wide blocks should leave none over.
    let vectors = out.len() / S::f32s::LEN;
    let tens = if vectors % 8 == 2 && vectors > 2 { 10 * S::f32s::LEN } else { 0 };
    let mut x = sum_columns::<S, T, 10>(simd, rows, stride, weights, &mut out[..tens], 0);
    x = sum_columns::<S, T, 8>(simd, rows, stride, weights, out, x);
    x = sum_columns::<S, T, 4>(simd, rows, stride, weights, out, x);
    x = sum_columns::<S, T, 1>(simd, rows, stride, weights, out, x);
    for (x, out) in out.iter_mut().enumerate().skip(x) {
        let sample = |k: usize| samples::<T>(rows, k * stride, x..x + 1)[0].value();
        *out = weights.iter().enumerate().map(|(k, weight)| weight * sample(k)).sum();
    }
}

#[inline(always)]
fn samples<T: Sample>(rows: &[u8], row_start: usize, columns: Range<usize>) -> &[T] {
    // SAFETY: `sum_rows` has checked that every row is aligned and holds as many samples as the output.
    unsafe {
        std::slice::from_raw_parts(
            rows.as_ptr().add(row_start).cast::<T>().add(columns.start),
            columns.len(),
        )
    }
}

/// Sums `N` vectors at a time from column `x` on, and returns the first column left over.
#[inline(always)]
fn sum_columns<S: Simd, T: Sample, const N: usize>(
    simd: S,
    rows: &[u8],
    stride: usize,
    weights: &[f32],
    out: &mut [f32],
    mut x: usize,
) -> usize {
    let lanes = S::f32s::LEN;
    while let Some(out) = out.get_mut(x..x + N * lanes) {
        let mut sums = [S::f32s::splat(simd, 0.0); N];
        for (k, &weight) in weights.iter().enumerate() {
            let row = samples::<T>(rows, k * stride, x..x + N * lanes);
            for (n, sum) in sums.iter_mut().enumerate() {
                *sum = S::f32s::from_fn(simd, |lane| row[n * lanes + lane].value())
                    .mul_add(weight, *sum);
            }
        }
        for (n, sum) in sums.into_iter().enumerate() {
            store::<S>(sum, out, n * lanes);
        }
        x += N * lanes;
    }
    x
}

/// Filters every row of `input` along x, into `out`, which takes the right size.
///
/// The inputs of a row are its samples `offset`, `offset + step`, and so on. The last vector of
/// each output row is padded with zeros.
pub fn filter_x(
    level: Level,
    input: &Plane,
    (offset, step): (usize, usize),
    taps: &Blocks,
    out: &mut Plane,
) {
    out.reshape(Size::new(taps.outputs, input.size().height));
    dispatch!(level, simd => sum_windows(simd, input, offset, step, taps, out));
}

#[simd]
fn sum_windows<S: Simd>(
    simd: S,
    input: &Plane,
    offset: usize,
    step: usize,
    taps: &Blocks,
    out: &mut Plane,
) {
    let lanes = S::f32s::LEN;
    assert!(taps.lanes == lanes && offset + (taps.inputs - 1) * step < input.size().width);
    let (pitch, out_pitch) = (input.pitch(), out.pitch());
    assert!(taps.starts.len() * lanes <= out_pitch && out.size().height == input.size().height);
    let bands =
        input.padded().chunks(BAND * pitch).zip(out.padded_mut().chunks_mut(BAND * out_pitch));
    for (band, out) in bands {
        // A short band repeats its last row.
        let last = band.len() / pitch - 1;
        let rows: [&[f32]; BAND] =
            std::array::from_fn(|r| &band[r.min(last) * pitch..][offset..pitch]);
        let groups = taps.starts.iter().zip(taps.weights.chunks_exact(taps.span * lanes));
        for (group, (&start, weights)) in groups.enumerate() {
            assert!(start + taps.span <= taps.inputs);
            let mut sums = [S::f32s::splat(simd, 0.0); BAND];
            let mut at = start * step;
            for weights in weights.chunks_exact(lanes) {
                let weights = S::f32s::from_slice(simd, weights);
                for (sum, row) in sums.iter_mut().zip(rows) {
                    // SAFETY: at ≤ (inputs − 1) · step, which the assertions put inside the row.
                    *sum = weights.mul_add(unsafe { *row.get_unchecked(at) }, *sum);
                }
                at += step;
            }
            let mut at = group * lanes;
            for (r, sum) in sums.into_iter().enumerate() {
                // SAFETY: `out` has as many rows as the band, and each has room for every group.
                sum.store_slice(unsafe { out.get_unchecked_mut(at..at + lanes) });
                at += if r < last { out_pitch } else { 0 };
            }
        }
    }
}

/// A filter along one axis, laid out for this CPU.
pub struct Pass {
    axis: Axis,
    taps: Blocks,
    level: Level,
}

impl Pass {
    pub fn new(level: Level, axis: Axis, taps: &Taps) -> Self {
        Self { axis, taps: taps.blocks(if axis == Axis::X { lanes(level) } else { 1 }), level }
    }

    /// Filters `input` into `out`, which takes the right size.
    pub fn apply(&self, input: &Plane, out: &mut Plane) {
        if self.axis == Axis::X {
            return filter_x(self.level, input, (0, 1), &self.taps, out);
        }
        out.reshape(Size::new(input.size().width, self.taps.outputs));
        let pitch = input.pitch();
        for (y, row) in out.padded_mut().chunks_exact_mut(pitch).enumerate() {
            let (start, weights) = self.taps.group(y);
            let rows = bytemuck::cast_slice(&input.padded()[start * pitch..]);
            filter_y::<f32>(self.level, rows, pitch * size_of::<f32>(), weights, row);
        }
    }
}

/// Passes that follow each other.
pub struct Filter(Vec<Pass>);

impl Filter {
    pub fn through_nodes(level: Level, to: &Separable, from: Option<&Separable>) -> Self {
        let mut filter = Self::separable(level, to);
        filter.0.extend(from.iter().flat_map(|from| {
            [Pass::new(level, Axis::X, &from.x), Pass::new(level, Axis::Y, &from.y)]
        }));
        filter
    }

    pub fn separable(level: Level, taps: &Separable) -> Self {
        Self(vec![Pass::new(level, Axis::Y, &taps.y), Pass::new(level, Axis::X, &taps.x)])
    }

    /// Filters `input` into `out` by way of `between`. The number of passes is even.
    pub fn apply(&self, input: &Plane, between: &mut Plane, out: &mut Plane) {
        for (index, pair) in self.0.chunks_exact(2).enumerate() {
            pair[0].apply(if index == 0 { input } else { out }, between);
            pair[1].apply(between, out);
        }
    }
}
