//! Linear filters along y, and separable ones.

use std::ops::Range;

use fearless_simd::{Level, dispatch, prelude::*};
use fearless_simd_macros::simd;

use super::across::{Across, BAND};
use super::columns::Columns;
use crate::image::{Plane, Size};
use crate::model::taps::{Blocks, Separable, Taps};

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
    S::f32s::load_array_ref(simd, unsafe { &*row.as_ptr().add(x).cast() })
}

/// [`store`] for inner loops that write many rows.
///
/// # Safety
///
/// `row` must have room for a whole vector from `x` on.
#[inline(always)]
pub unsafe fn store_unchecked<S: Simd>(value: S::f32s, row: &mut [f32], x: usize) {
    debug_assert!(x + S::f32s::LEN <= row.len());
    // SAFETY: the caller keeps the range in bounds.
    value.store_array(unsafe { &mut *row.as_mut_ptr().add(x).cast() });
}

/// Hints that `length` bytes will be read. They need not be valid.
#[inline(always)]
#[cfg_attr(
    not(target_arch = "x86_64"),
    allow(unused_variables, reason = "only x86 has a stable hint")
)]
fn prefetch(first: *const u8, length: usize) {
    #[cfg(target_arch = "x86_64")]
    for line in (0..length).step_by(64) {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        // SAFETY: every x86-64 has SSE, and a hint reads nothing.
        unsafe { _mm_prefetch::<_MM_HINT_T1>(first.wrapping_add(line).cast()) };
    }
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
    dispatch!(level, simd => sum_row::<_, T>(simd, rows, stride, weights, out));
}

#[simd]
fn sum_row<S: Simd, T: Sample>(
    simd: S,
    rows: &[u8],
    stride: usize,
    weights: &[f32],
    out: &mut [f32],
) {
    sum_rows::<S, T>(simd, rows, stride, weights, out);
}

#[inline(always)]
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
            // Integers are a stored frame, which comes from memory: the next output's rows set off now.
            if size_of::<T>() < 4 {
                prefetch(
                    row.as_ptr().cast::<u8>().wrapping_add(weights.len() * stride),
                    size_of_val(row),
                );
            }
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

/// A filter along y.
pub struct Down {
    level: Level,
    taps: Blocks,
}

impl Down {
    pub fn new(level: Level, taps: &Taps) -> Self {
        Self { level, taps: taps.blocks(1) }
    }

    /// Computes the [`BAND`] outputs from `band · BAND` on into `out`, which takes the right size.
    pub fn band(&self, input: &Plane, band: usize, out: &mut Plane) {
        out.reshape(Size::new(input.size().width, BAND.min(self.taps.outputs - band * BAND)));
        dispatch!(self.level, simd => sum_band(simd, &self.taps, band * BAND, input, out.padded_mut()));
    }
}

#[simd]
fn sum_band<S: Simd>(simd: S, taps: &Blocks, first: usize, input: &Plane, out: &mut [f32]) {
    // Whole cache lines leave the fewest vectors over.
    let (rows, pitch, length) =
        (input.padded(), input.pitch(), input.size().width.next_multiple_of(16));
    for (y, out) in (first..).zip(out.chunks_mut(pitch)) {
        let ((start, weights), out) = (taps.group(y), &mut out[..length]);
        sum_rows::<S, f32>(
            simd,
            bytemuck::cast_slice(&rows[start * pitch..]),
            pitch * size_of::<f32>(),
            weights,
            out,
        );
    }
}

/// A filter along y and then x.
pub struct Filter(Down, Across);

impl Filter {
    pub fn new(level: Level, taps: &Separable, from: Columns, to: Columns) -> Self {
        Self(Down::new(level, &taps.y), Across::new(level, &taps.x, from, to))
    }

    /// Filters `input` into `out`, which takes the right size. `between` holds one band at a time.
    pub fn apply(&self, input: &Plane, between: &mut Plane, out: &mut Plane) {
        let Self(down, across) = self;
        across.shape(out, down.taps.outputs);
        for band in 0..down.taps.outputs.div_ceil(BAND) {
            down.band(input, band, between);
            across.apply_to_rows(between.padded(), between.pitch(), out, band * BAND);
        }
    }
}
