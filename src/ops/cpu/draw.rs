//! Rectangles that are copied or filled.

use std::hint::{black_box, select_unpredictable};

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use crate::backend::cpu::filter::{load, store};
use crate::image::{Raster, Rect};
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
fn overlay<S: Simd>(simd: S, channels: usize, row: &[f32], out: &mut [f32]) {
    if channels == 3 {
        for (out, over) in out.as_chunks_mut::<3>().0.iter_mut().zip(row.as_chunks::<3>().0) {
            *out = *select_unpredictable(over[0] + over[1] + over[2] > 0.0, over, &*out);
        }
        return;
    }
    let whole = row.len() - row.len() % S::f32s::LEN;
    // An opaque factor keeps the compiler from masked stores, which some CPUs run slowly.
    let one = black_box(1.0_f32);
    for x in (0..whole).step_by(S::f32s::LEN) {
        let over = load(simd, row, x);
        store::<S>(over.simd_gt(0.0).select(over, load(simd, out, x) * one), out, x);
    }
    out.iter_mut()
        .zip(row)
        .skip(whole)
        .filter(|(_, over)| **over > 0.0)
        .for_each(|(out, over)| *out = *over);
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
