//! Packs an [`Array`] on the host. Its twin is kernels/ops_gather.cu.

use std::slice;

use super::{Array, Place, Sample};

/// Floats may overshoot 0..1 this far, as resampling and sharpening make them.
pub const FLOAT_LIMITS: [f32; 2] = [-0.5, 2.0];
/// Mid gray, at 16 bits and in its low byte.
const BACKDROP: u32 = 0x8080;

/// α·sample + (1 − α)·gray, where `opaque` is 255 or 65535.
#[inline]
pub fn over_gray(sample: u32, alpha: u32, opaque: u32) -> u32 {
    (sample * alpha + (BACKDROP & opaque) * (opaque - alpha) + opaque / 2) / opaque
}

/// A float's 16-bit level, and whether it is within the limits.
#[inline]
#[expect(clippy::manual_range_contains, reason = "that would branch")]
fn level(value: f32) -> (u16, bool) {
    let above = if value > 0.0 { value } else { 0.0 };
    let clamped = if above < 1.0 { above } else { 1.0 };
    // Adding 2^23 rounds into the low bits, which vectorizes where a cast does not.
    let level = (clamped * 65535.0 + 8_388_608.0).to_bits() as u16;
    (level, (value >= FLOAT_LIMITS[0]) & (value <= FLOAT_LIMITS[1]))
}

/// Infinity and NaN come out above 65504, the largest half.
#[inline]
fn from_half(bits: u16) -> f32 {
    let bits = u32::from(bits);
    f32::from_bits((bits & 0x8000) << 16 | (bits & 0x7fff) << 13)
        * f32::from_bits((127 + 112) << 23)
}

/// Fills the interleaved or planar `to` with the colors of `from`. `false` if a float is past the limits.
///
/// # Safety
///
/// The samples of both must be aligned host memory, and those of `to` in no other use.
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
    convert: impl Fn(T) -> (U, bool),
    narrow: impl Fn(u32) -> U,
) -> bool {
    let ([down, across, deep], [to_down, to_across, to_deep]) = (from.strides, to.strides);
    let (width, colors) = (from.size.width as isize, to.channels as isize);
    let (opaque, mut in_range) = (narrow(u32::MAX).into(), true);
    // Where both sides are laid out alike, each row is this many runs of samples.
    let runs = match (across, to_across) {
        _ if from.has_alpha() => None,
        (1, 1) => Some(colors),
        _ => (from.has_plain_rows() && across == to_across).then_some(1),
    };
    for y in 0..from.size.height as isize {
        let (row, out) = (from.offset(y * down) as *const T, to.offset(y * to_down) as *mut U);
        // SAFETY: each offset is that of a column and a channel in this row.
        unsafe {
            if let Some(runs) = runs {
                let length = (width * colors / runs) as usize;
                for run in 0..runs {
                    let row = slice::from_raw_parts(row.offset(run * deep), length);
                    let out = slice::from_raw_parts_mut(out.offset(run * to_deep), length);
                    in_range &= convert_run(row, out, &convert);
                }
                continue;
            }
            for c in 0..colors {
                for x in 0..width {
                    let (level, fits) = convert(*row.offset(x * across + c * deep));
                    *out.offset(x * to_across + c * to_deep) = level;
                    in_range &= fits;
                }
            }
            for x in (0..width).take_while(|_| from.has_alpha()) {
                let (alpha, fits) = convert(*row.offset(x * across + colors * deep));
                in_range &= fits;
                for c in (0..colors).take_while(|_| alpha.into() != opaque) {
                    let sample = &mut *out.offset(x * to_across + c * to_deep);
                    *sample = narrow(over_gray((*sample).into(), alpha.into(), opaque));
                }
            }
        }
    }
    in_range
}

fn convert_run<T: Copy, U>(from: &[T], to: &mut [U], convert: impl Fn(T) -> (U, bool)) -> bool {
    let mut faults = 0;
    for (to, &sample) in to.iter_mut().zip(from) {
        let fits;
        (*to, fits) = convert(sample);
        faults |= u32::from(!fits);
    }
    faults == 0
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
