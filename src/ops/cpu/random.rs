//! Philox4x32-10, for many counters at a time.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::WIDEST;
use crate::backend::cpu::filter::store;
use crate::image::Raster;
use crate::ops::random::{KEY_STEPS, MULTIPLIERS, Noise};

pub fn noise(job: Noise, out: &mut Raster) {
    let (size, margin) = (out.size, job.margin.unwrap_or(0));
    let mut numbers = vec![[0.0; 4]; size.width.div_ceil(4).next_multiple_of(WIDEST)];
    let inside = margin..size.width - margin;
    for (y, row) in out.rows_mut::<f32>().enumerate().take(size.height - margin).skip(margin) {
        vectorized!(philox(job, y as u32, &mut numbers));
        let (row, numbers) = (&mut row[inside.clone()], &numbers.as_flattened()[inside.clone()]);
        if job.margin.is_some() {
            row.iter_mut().zip(numbers).for_each(|(out, number)| *out += number);
        } else {
            row.copy_from_slice(numbers);
        }
    }
}

/// Each word lies in the low half of a 64-bit lane, where its product has room.
#[simd]
fn philox<S: Simd>(simd: S, job: Noise, y: u32, out: &mut [[f32; 4]]) {
    /// Vectors at a time, to hide the latency of a round.
    const CHAINS: usize = 2;
    let lanes = S::u64s::LEN;
    let (low, steps) = (u64::from(u32::MAX), S::u64s::from_fn(simd, |lane| lane as u64));
    for (block, out) in out.chunks_exact_mut(CHAINS * lanes).enumerate() {
        let mut chains = [[steps; 4]; CHAINS];
        for (chain, words) in chains.iter_mut().enumerate() {
            words[0] += ((block * CHAINS + chain) * lanes) as u64;
            for (word, value) in words[1..].iter_mut().zip([y, job.draw[0], job.draw[1]]) {
                *word = S::u64s::splat(simd, value.into());
            }
        }
        let mut key = job.key;
        for _ in 0..10 {
            for words in &mut chains {
                let first = (words[0] & low) * u64::from(MULTIPLIERS[0]);
                let second = (words[2] & low) * u64::from(MULTIPLIERS[1]);
                *words = [
                    (second >> 32) ^ words[1] ^ u64::from(key[0]),
                    second,
                    (first >> 32) ^ words[3] ^ u64::from(key[1]),
                    first,
                ];
            }
            key = [key[0].wrapping_add(KEY_STEPS[0]), key[1].wrapping_add(KEY_STEPS[1])];
        }
        for (chain, [a, b, c, d]) in chains.into_iter().enumerate() {
            let (first, second) = ((a & low) | (b << 32)).interleave((c & low) | (d << 32));
            for (half, pairs) in [first, second].into_iter().enumerate() {
                let counts: S::i32s = ((pairs.bitcast::<S::u32s>() >> 8) + 1).bitcast();
                let numbers = counts.to_float::<S::f32s>() * (1.0 / 16_777_216.0) * job.range;
                store::<S>(numbers, out.as_flattened_mut(), (2 * chain + half) * S::f32s::LEN);
            }
        }
    }
}
