//! Functions of single samples.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::{larger, smaller};
use crate::image::Raster;
use crate::ops::pointwise::{Function, Pointwise, Second};

/// Without an `input`, it works in place.
pub fn pointwise(job: Pointwise, input: Option<&Raster>, out: &mut Raster) {
    let words = match job.second {
        Second::Number(number) => [number; 2],
        Second::Scalar(scalar) => scalar.row(0)[0],
        Second::Image(_) => [0.0; 2],
    };
    let other = if let Second::Image(image) = job.second { Some(image) } else { None };
    let map = |a, b, out| vectorized!(map_row(job.function, job.range, words, a, b, out));
    // Rows without gaps are one long row.
    if [input, other, Some(out)]
        .into_iter()
        .flatten()
        .all(|raster| raster.pitch == raster.row_bytes())
    {
        let [a, b] =
            [input, other].map(|raster| raster.map(|raster| bytemuck::cast_slice(raster.bytes())));
        return map(a, b, bytemuck::cast_slice_mut(out.bytes_mut()));
    }
    for (y, out) in out.rows_mut().enumerate() {
        map(input.map(|input| input.row(y)), other.map(|other| other.row(y)), out);
    }
}

#[simd]
fn map_row<S: Simd>(
    _: S,
    function: Function,
    [low, high]: [f32; 2],
    words: [f32; 2],
    a: Option<&[f32]>,
    b: Option<&[f32]>,
    out: &mut [f32],
) {
    let [number, greatest] = words;
    macro_rules! binary {
        ($f:expr) => {
            match (a, b) {
                (Some(a), Some(b)) => {
                    for ((out, a), b) in out.iter_mut().zip(a).zip(b) {
                        *out = $f(*a, *b);
                    }
                }
                (None, Some(b)) => {
                    for (out, b) in out.iter_mut().zip(b) {
                        *out = $f(*out, *b);
                    }
                }
                (_, None) => unary(a, out, |a| $f(a, number)),
            }
        };
    }
    match function {
        Function::Add => binary!(|a, b| a + b),
        Function::Subtract => binary!(|a, b| a - b),
        Function::Multiply => binary!(|a, b| a * b),
        Function::Divide => binary!(|a, b| a / b),
        Function::SubtractFrom => binary!(|a, b| b - a),
        Function::DivideInto => binary!(|a, b| b / a),
        Function::Maximum => binary!(f32::max),
        Function::Minimum => binary!(f32::min),
        Function::Magnitude => binary!(|a, b| f32::sqrt(a * a + b * b)),
        Function::Abs => unary(a, out, f32::abs),
        Function::Square => unary(a, out, |a| a * a),
        Function::Sqrt => unary(a, out, f32::sqrt),
        Function::Clamp => unary(a, out, |a| smaller(larger(a, low), high)),
        Function::Normalize => {
            let scale = (high - low) / (greatest - number);
            let scale = if scale.is_finite() { scale } else { 0.0 };
            unary(a, out, |a| low + (a - number) * scale);
        }
    }
}

#[inline(always)]
fn unary(a: Option<&[f32]>, out: &mut [f32], f: impl Fn(f32) -> f32) {
    if let Some(a) = a {
        for (out, a) in out.iter_mut().zip(a) {
            *out = f(*a);
        }
    } else {
        for out in out {
            *out = f(*out);
        }
    }
}

pub fn to_floats(input: &Raster, out: &mut Raster) {
    #[simd]
    fn widen<S: Simd>(_: S, row: &[u8], out: &mut [f32]) {
        for (out, byte) in out.iter_mut().zip(row) {
            *out = f32::from(*byte);
        }
    }
    input.rows().zip(out.rows_mut()).for_each(|(row, out)| vectorized!(widen(row, out)));
}

pub fn to_bytes(input: &Raster, out: &mut Raster) {
    #[simd]
    fn narrow<S: Simd>(_: S, row: &[f32], out: &mut [u8]) {
        for (out, value) in out.iter_mut().zip(row) {
            // Adding 2²³ rounds, and leaves the integer in the low bits.
            *out = (smaller(255.0, larger(0.0, *value)) + 8_388_608.0).to_bits() as u8;
        }
    }
    input.rows().zip(out.rows_mut()).for_each(|(row, out)| vectorized!(narrow(row, out)));
}
