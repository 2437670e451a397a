//! Packs an [`Array`] on the host. Its twin is kernels/ops_gather.cu.

use std::slice;

use fearless_simd::{Level, Simd, dispatch};
use fearless_simd_macros::simd;

use super::{Array, Place, Sample};

/// Floats may overshoot 0..1 this far, as resampling and sharpening make them.
pub const FLOAT_LIMITS: [f32; 2] = [-0.5, 2.0];
/// Mid gray, at 16 bits and in its low byte.
const BACKDROP: u32 = 0x8080;

/// α·sample + (1 − α)·gray, where `opaque` is 255 or 65535.
#[inline(always)]
pub fn over_gray(sample: u32, alpha: u32, opaque: u32) -> u32 {
    (sample * alpha + (BACKDROP & opaque) * (opaque - alpha) + opaque / 2) / opaque
}

/// A float's 16-bit level, and whether it is within the limits.
#[inline(always)]
#[expect(clippy::manual_range_contains, reason = "that would branch")]
fn level(value: f32) -> (u16, bool) {
    let above = if value > 0.0 { value } else { 0.0 };
    let clamped = if above < 1.0 { above } else { 1.0 };
    // Adding 2^23 rounds into the low bits, which vectorizes where a cast does not.
    let level = (clamped * 65535.0 + 8_388_608.0).to_bits() as u16;
    (level, (value >= FLOAT_LIMITS[0]) & (value <= FLOAT_LIMITS[1]))
}

/// Without a branch, unlike the `half` crate. Infinity and NaN come out above 65504, the largest half.
#[inline(always)]
fn from_half(bits: u16) -> f32 {
    let bits = u32::from(bits);
    f32::from_bits((bits & 0x8000) << 16 | (bits & 0x7fff) << 13)
        * f32::from_bits((127 + 112) << 23)
}

/// Fills `to` with the colors of `from`. `false` if a float is past the limits.
///
/// # Safety
///
/// The samples of both must be aligned host memory, and those of `to` in no other use. `from` runs
/// forward, and `to` is planar unless both have plain rows of three channels.
pub unsafe fn gather(from: &Array, to: &Array) -> bool {
    // SAFETY: each type is that of the samples.
    unsafe {
        match from.sample {
            Sample::U8 => pack(from, to, |value: u8| (value, true), |level| level as u8),
            Sample::U16 => pack(from, to, |value: u16| (value, true), |level| level as u16),
            Sample::F16 => pack(from, to, |bits| level(from_half(bits)), |level| level as u16),
            Sample::F32 => pack(from, to, level, |level| level as u16),
            Sample::F64 => pack(from, to, |value: f64| level(value as f32), |level| level as u16),
        }
    }
}

unsafe fn pack<T: Copy, U: Copy + Into<u32>>(
    from: &Array,
    to: &Array,
    convert: impl Fn(T) -> (U, bool) + Copy,
    narrow: impl Fn(u32) -> U + Copy,
) -> bool {
    const PIECE: usize = 1024;
    let (cpu, [down, across, deep], width) = (Level::new(), from.strides, from.size.width);
    // The runs in a row of `to`, their length, and the step between their samples in `from`.
    let (runs, length, step) = match to.strides[1] {
        1 => (to.channels as isize, width, across as usize),
        _ => (1, width * to.channels, 1),
    };
    let (mut alpha, mut in_range) = ([narrow(0); PIECE], true);
    for y in 0..from.size.height as isize {
        for start in (0..length).step_by(PIECE) {
            let count = PIECE.min(length - start);
            let mut read = |run: isize, out: &mut [U]| {
                let first = from.offset(y * down + run * deep + (start * step) as isize);
                // SAFETY: the span runs from the piece's first sample to its last.
                let span = unsafe { slice::from_raw_parts(first as _, (count - 1) * step + 1) };
                in_range &= dispatch!(cpu, simd => convert_run(simd, span, step, out, convert));
            };
            if from.has_alpha() {
                read(runs, &mut alpha[..count]);
            }
            for run in 0..runs {
                let first = to.offset(y * to.strides[0] + run * to.strides[2] + start as isize);
                // SAFETY: the piece lies in a run of `to`.
                let out = unsafe { slice::from_raw_parts_mut(first as _, count) };
                read(run, out);
                if from.has_alpha() {
                    dispatch!(cpu, simd => flatten(simd, out, &alpha, narrow));
                }
            }
        }
    }
    in_range
}

/// Converts every `step`th sample.
#[simd]
fn convert_run<S: Simd, T: Copy, U>(
    _: S,
    from: &[T],
    step: usize,
    to: &mut [U],
    convert: impl Fn(T) -> (U, bool),
) -> bool {
    // Only a constant step vectorizes. These are all or every other pixel of 1, 3 or 4 channels.
    match step {
        1 => convert_every(1, from, to, convert),
        2 => convert_every(2, from, to, convert),
        3 => convert_every(3, from, to, convert),
        4 => convert_every(4, from, to, convert),
        6 => convert_every(6, from, to, convert),
        _ => convert_every(step, from, to, convert),
    }
}

#[inline(always)]
fn convert_every<T: Copy, U>(
    step: usize,
    from: &[T],
    to: &mut [U],
    convert: impl Fn(T) -> (U, bool),
) -> bool {
    assert!(to.len().saturating_sub(1) * step < from.len());
    let mut faults = 0;
    for (index, to) in to.iter_mut().enumerate() {
        // SAFETY: the assertion holds the last index inside.
        let (level, fits) = convert(unsafe { *from.get_unchecked(index * step) });
        *to = level;
        faults |= u32::from(!fits);
    }
    faults == 0
}

#[simd]
fn flatten<S: Simd, U: Copy + Into<u32>>(
    _: S,
    samples: &mut [U],
    alpha: &[U],
    narrow: impl Fn(u32) -> U,
) {
    let opaque = narrow(u32::MAX).into();
    for (sample, &alpha) in samples.iter_mut().zip(alpha) {
        *sample = narrow(over_gray((*sample).into(), alpha.into(), opaque));
    }
}

/// Whether it is the usual RGBA, with nothing transparent.
///
/// # Safety
///
/// The samples must be memory in the array's place.
pub unsafe fn is_known_opaque(array: &Array) -> bool {
    let is_opaque = |y: isize| {
        let start = array.offset(y * array.strides[0]) as *const [u8; 4];
        // SAFETY: the row is a run of pixels of four bytes, on the host.
        let row = unsafe { slice::from_raw_parts(start, array.size.width) };
        row.iter().fold(u32::MAX, |all, &pixel| all & u32::from_le_bytes(pixel)) >> 24 == 255
    };
    (array.place.of_results(), array.sample, array.channels) == (Place::Host, Sample::U8, 4)
        && array.has_plain_rows()
        && (0..array.size.height as isize).all(is_opaque)
}
