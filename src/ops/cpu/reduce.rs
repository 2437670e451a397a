//! Sums and extremes.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::{larger, smaller};
use crate::backend::cpu::filter::load;
use crate::image::Raster;
use crate::ops::reduce::Reduction;

/// Vectors at a time, to hide the latency of each.
const CHAINS: usize = 4;

pub fn reduce(reduction: Reduction, input: &Raster, out: &mut Raster) {
    let sum = || input.rows().map(|row| f64::from(vectorized!(sum_row(row)))).sum::<f64>();
    let extremes = |min, max| input.rows().map(move |row| vectorized!(extremes(row, min, max)));
    let range = |min, max| {
        let widen = |[low, high]: [f32; 2], row: [f32; 2]| [low.min(row[0]), high.max(row[1])];
        extremes(min, max).fold([f32::INFINITY, f32::NEG_INFINITY], widen)
    };
    // The first row with the best extreme holds the answer.
    let find = |max: bool| {
        let sign = if max { 1.0 } else { -1.0 };
        let scores = extremes(!max, max).map(|row| sign * row[usize::from(max)]).enumerate();
        let (y, score) = scores.fold((0, f32::NEG_INFINITY), |a, b| if b.1 > a.1 { b } else { a });
        let row = input.row::<f32>(y);
        let x = row
            .iter()
            .position(|value| sign * value == score)
            .filter(|_| score > f32::NEG_INFINITY);
        [sign * score, f32::from_bits((y * row.len() + x.unwrap_or(0)) as u32)]
    };
    let words = match reduction {
        Reduction::Sum => [sum() as f32; 2],
        Reduction::Mean => [(sum() / (input.size.area() * input.channels) as f64) as f32; 2],
        Reduction::Min => [range(true, false)[0]; 2],
        Reduction::Max => [range(false, true)[1]; 2],
        Reduction::Range => range(true, true),
        Reduction::FindMin => find(false),
        Reduction::FindMax => find(true),
    };
    out.rows_mut().for_each(|row| row[0] = words);
}

#[simd]
pub fn sum_row<S: Simd>(simd: S, row: &[f32]) -> f32 {
    let mut sums = [S::f32s::splat(simd, 0.0); CHAINS];
    let mut chunks = row.chunks_exact(CHAINS * S::f32s::LEN);
    for chunk in &mut chunks {
        for (n, sum) in sums.iter_mut().enumerate() {
            *sum += load(simd, chunk, n * S::f32s::LEN);
        }
    }
    ((sums[0] + sums[1]) + (sums[2] + sums[3])).reduce_sum()
        + chunks.remainder().iter().sum::<f32>()
}

/// The least and the greatest sample, as far as they are asked for.
#[simd]
fn extremes<S: Simd>(simd: S, row: &[f32], min: bool, max: bool) -> [f32; 2] {
    let mut lows = [S::f32s::splat(simd, f32::INFINITY); CHAINS];
    let mut highs = [S::f32s::splat(simd, f32::NEG_INFINITY); CHAINS];
    let mut chunks = row.chunks_exact(CHAINS * S::f32s::LEN);
    for chunk in &mut chunks {
        for n in 0..CHAINS {
            let value = load(simd, chunk, n * S::f32s::LEN);
            if min {
                lows[n] = value.simd_lt(lows[n]).select(value, lows[n]);
            }
            if max {
                highs[n] = value.simd_gt(highs[n]).select(value, highs[n]);
            }
        }
    }
    let low = lows[0].min(lows[1]).min(lows[2].min(lows[3])).reduce_min();
    let high = highs[0].max(highs[1]).max(highs[2].max(highs[3])).reduce_max();
    let rest = chunks.remainder().iter().copied();
    [rest.clone().fold(low, smaller), rest.fold(high, larger)]
}
