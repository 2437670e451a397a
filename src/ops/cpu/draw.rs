//! Rectangles that are copied or filled.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use crate::image::{Raster, Rect, Rgb};
use crate::ops::draw::{Pattern, Transfer};

/// The bytes of each row of `rect`.
fn rows_of(rect: Rect, out: &mut Raster) -> impl Iterator<Item = &mut [u8]> {
    let bytes = rect.x * out.pixel_bytes..(rect.x + rect.width) * out.pixel_bytes;
    out.rows_mut().skip(rect.y).take(rect.height).map(move |row| &mut row[bytes.clone()])
}

pub fn transfer(job: Transfer, out: &mut Raster) {
    let ([left, top], from) = (job.corner, job.from);
    for (row, out) in from.rows::<u8>().skip(top).zip(rows_of(job.to, out)) {
        let row = &row[left * from.pixel_bytes..][..out.len()];
        if job.overlay {
            vectorized!(overlay(
                from.channels,
                bytemuck::cast_slice(row),
                bytemuck::cast_slice_mut(out)
            ));
        } else {
            out.copy_from_slice(row);
        }
    }
}

#[simd]
fn overlay<S: Simd>(_: S, channels: usize, row: &[f32], out: &mut [f32]) {
    // Blending the bits keeps the compiler from masked stores, which some CPUs run slowly.
    let pick = |shown: bool, over: f32, under: f32| {
        let mask = u32::from(shown).wrapping_neg();
        f32::from_bits(over.to_bits() & mask | under.to_bits() & !mask)
    };
    if channels == 1 {
        for (out, over) in out.iter_mut().zip(row) {
            *out = pick(*over > 0.0, *over, *out);
        }
        return;
    }
    let pixels: &[Rgb] = row.as_chunks().0;
    for (out, over) in out.as_chunks_mut::<3>().0.iter_mut().zip(pixels) {
        for c in 0..3 {
            out[c] = pick(over[0] + over[1] + over[2] > 0.0, over[c], out[c]);
        }
    }
}

pub fn fill(pattern: Pattern, rect: Rect, out: &mut Raster) {
    #[simd]
    fn repeat<S: Simd>(_: S, block: &[u8; 192], out: &mut [u8]) {
        let (blocks, rest) = out.as_chunks_mut();
        blocks.fill(*block);
        rest.copy_from_slice(&block[..rest.len()]);
    }
    // A whole number of patterns, and of vectors.
    let block = std::array::from_fn(|i| pattern[i % pattern.len()]);
    rows_of(rect, out).for_each(|row| vectorized!(repeat(&block, row)));
}
