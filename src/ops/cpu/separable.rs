//! Separable convolution, a row at a time: along y, and then along x.

use std::ops::Range;

use fearless_simd::{Level, prelude::*};
use fearless_simd_macros::simd;

use super::convolve::{Tap, clean_gain, weighted_sum};
use crate::backend::cpu::filter::filter_y;
use crate::image::Raster;
use crate::ops::Border;
use crate::ops::filter::Separable;

/// A filter along one axis, with the border rule folded into the weights of the outer windows.
struct Windows {
    flipped: Vec<f32>,
    stride: usize,
    /// The outputs whose windows lie wholly inside.
    whole: Range<usize>,
    /// The first input and the weights of each other output, in order.
    outer: Vec<(usize, Vec<f32>)>,
}

impl Windows {
    fn new(job: Separable, axis: usize, n: usize, outputs: usize) -> Self {
        let (flipped, stride): (Vec<_>, _) =
            (job.taps[axis].iter().rev().copied().collect(), job.strides[axis]);
        let (before, after) = (flipped.len() / 2, (flipped.len() - 1) / 2);
        let first = before.div_ceil(stride).min(outputs);
        let whole = first..n.saturating_sub(after).div_ceil(stride).clamp(first, outputs);
        let fold = |output: usize| {
            let center = output * stride;
            let inside = before.saturating_sub(center)..flipped.len().min(n + before - center);
            let [under, used, over]: [f32; 3] =
                [0..inside.start, inside.clone(), inside.end..flipped.len()]
                    .map(|part| flipped[part].iter().sum());
            let (mut weights, count) = (flipped[inside.clone()].to_vec(), inside.len());
            match job.border {
                Border::Zero => {}
                Border::Clean => {
                    weights.iter_mut().for_each(|w| *w *= clean_gain(under + used + over, used))
                }
                Border::Mean => {
                    weights.iter_mut().for_each(|w| *w += (under + over) / count as f32)
                }
                Border::Replicate => {
                    weights[0] += under;
                    weights[count - 1] += over;
                }
            }
            (center.saturating_sub(before), weights)
        };
        let outer = (0..whole.start).chain(whole.end..outputs).map(fold).collect();
        Self { flipped, stride, whole, outer }
    }

    /// The first input and the weights of an output.
    fn of(&self, output: usize) -> (usize, &[f32]) {
        if self.whole.contains(&output) {
            return (output * self.stride - self.flipped.len() / 2, &self.flipped);
        }
        let (start, weights) =
            &self.outer[if output < self.whole.start { output } else { output - self.whole.len() }];
        (*start, weights)
    }

    fn is_identity(&self) -> bool {
        self.stride == 1 && self.flipped == [1.0]
    }
}

pub fn separable(job: Separable, input: &Raster, out: &mut Raster) {
    let width = input.size.width;
    let across = Windows::new(job, 0, width, out.size.width);
    let down = Windows::new(job, 1, input.size.height, out.size.height);
    // With a stride of 2, the even samples come first and then the odd ones.
    let (stride, half) = (across.stride, width.div_ceil(2));
    let first = (across.whole.start * stride).saturating_sub(across.flipped.len() / 2);
    let offsets = (first..).map(|i| i / stride + i % stride * half);
    let taps: Vec<Tap> = offsets.zip(across.flipped.iter().copied()).collect();
    let (mut summed, mut sorted) = (vec![0.0; width], vec![0.0; width]);
    for (y, out) in out.rows_mut().enumerate() {
        let (start, weights) = down.of(y);
        let sum_rows = |out: &mut [f32]| {
            filter_y::<f32>(
                Level::new(),
                &input.bytes()[start * input.pitch..],
                input.pitch,
                weights,
                out,
            );
        };
        if across.is_identity() {
            sum_rows(out);
            continue;
        }
        let row = if down.is_identity() {
            input.row(y)
        } else {
            sum_rows(&mut summed);
            &summed
        };
        for x in (0..across.whole.start).chain(across.whole.end..out.len()) {
            let (start, weights) = across.of(x);
            out[x] = weights.iter().zip(&row[start..]).map(|(weight, value)| weight * value).sum();
        }
        if stride == 2 {
            let (even, odd) = sorted.split_at_mut(half);
            vectorized!(deinterleave(row, even, odd));
        }
        if !across.whole.is_empty() {
            weighted_sum(
                if stride == 2 { &sorted } else { row },
                &taps,
                &mut out[across.whole.clone()],
            );
        }
    }
}

#[simd]
fn deinterleave<S: Simd>(_: S, row: &[f32], even: &mut [f32], odd: &mut [f32]) {
    let (pairs, rest) = row.as_chunks::<2>();
    even[pairs.len()..].copy_from_slice(rest);
    for ((pair, even), odd) in pairs.iter().zip(even).zip(odd) {
        (*even, *odd) = (pair[0], pair[1]);
    }
}
