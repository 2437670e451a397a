//! Philox4x32-10, for many counters at a time.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use crate::image::Raster;
use crate::ops::random::{KEY_STEPS, MULTIPLIERS, Noise};

pub fn noise(job: Noise, out: &mut Raster) {
    let (size, margin) = (out.size, job.margin.unwrap_or(0));
    let mut numbers = vec![[0.0; 4]; size.width.div_ceil(4)];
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

#[simd]
fn philox<S: Simd>(_: S, job: Noise, y: u32, out: &mut [[f32; 4]]) {
    for (x, out) in (0..).zip(out) {
        let (mut words, mut key) = ([x, y, job.draw[0], job.draw[1]], job.key);
        for _ in 0..10 {
            let first = u64::from(MULTIPLIERS[0]) * u64::from(words[0]);
            let second = u64::from(MULTIPLIERS[1]) * u64::from(words[2]);
            words = [
                (second >> 32) as u32 ^ words[1] ^ key[0],
                second as u32,
                (first >> 32) as u32 ^ words[3] ^ key[1],
                first as u32,
            ];
            key = [key[0].wrapping_add(KEY_STEPS[0]), key[1].wrapping_add(KEY_STEPS[1])];
        }
        for i in 0..4 {
            out[i] = ((words[i] >> 8) as i32 + 1) as f32 / 16_777_216.0 * job.range;
        }
    }
}
