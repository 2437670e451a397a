//! Decimation and pooling.

use fearless_simd::{Level, prelude::*};
use fearless_simd_macros::simd;

use super::{WIDEST, larger};
use crate::backend::cpu::filter::{filter_y, load, store};
use crate::image::Raster;
use crate::ops::resample::Pooling;

pub fn decimate([step_x, step_y]: [usize; 2], input: &Raster, out: &mut Raster) {
    for (y, out) in out.rows_mut().enumerate() {
        vectorized!(pick(input.row(y * step_y), step_x, 1.0, out));
    }
}

/// out(x) = scale · row(step · x).
#[simd]
fn pick<S: Simd>(simd: S, row: &[f32], step: usize, scale: f32, out: &mut [f32]) {
    let (lanes, mut x) = (S::f32s::LEN, 0);
    while step <= 2 && x + lanes <= out.len() && step * (x + lanes) <= row.len() {
        let first = load(simd, row, step * x);
        let picked =
            if step == 1 { first } else { first.unzip_low(load(simd, row, 2 * x + lanes)) };
        store::<S>(picked * scale, out, x);
        x += lanes;
    }
    for (x, out) in out.iter_mut().enumerate().skip(x) {
        *out = scale * row[step * x];
    }
}

pub fn pool(job: Pooling, input: &Raster, out: &mut Raster) {
    let (size, outputs, [step, window]) = (input.size, out.size, [job.step[0], job.window[0]]);
    let (mut columns, ones) = (vec![0.0; size.width], vec![1.0; size.height.max(window)]);
    // Pools `count` runs of samples that begin every `stride` samples.
    let combine = |samples: &[f32], stride: usize, count: usize, out: &mut [f32]| {
        if job.max {
            vectorized!(max_of_runs(samples, stride, count, out));
        } else {
            filter_y::<f32>(
                Level::new(),
                bytemuck::cast_slice(samples),
                4 * stride,
                &ones[..count],
                out,
            );
        }
    };
    // With a short step, vectors pool at every position faster than scalars do at those needed.
    let positions = if step < WIDEST { (size.width + 1).saturating_sub(window) } else { 0 };
    let whole = positions.div_ceil(step).min(outputs.width - 1);
    let mut windows = vec![0.0; whole * step];
    windows.truncate(positions);
    for (y, out) in out.rows_mut().enumerate() {
        let rows = job.span(1, y, outputs.height, size.height);
        let first = bytemuck::cast_slice(&input.bytes()[rows.start * input.pitch..]);
        combine(first, input.pitch / 4, rows.len(), &mut columns);
        let scale = |width: usize| if job.max { 1.0 } else { 1.0 / (rows.len() * width) as f32 };
        if [step, window] == [2, 2] && !job.max {
            vectorized!(sum_pairs(&columns, scale(window), &mut out[..whole]));
        } else {
            combine(&columns, 1, window, &mut windows);
            vectorized!(pick(&windows, step, scale(window), &mut out[..whole]));
        }
        for (x, out) in out.iter_mut().enumerate().skip(whole) {
            let window = &columns[job.span(0, x, outputs.width, size.width)];
            *out = if job.max {
                window.iter().copied().fold(f32::NEG_INFINITY, larger)
            } else {
                window.iter().sum::<f32>() * scale(window.len())
            };
        }
    }
}

#[simd]
fn sum_pairs<S: Simd>(_: S, row: &[f32], scale: f32, out: &mut [f32]) {
    for (out, [a, b]) in out.iter_mut().zip(row.as_chunks().0) {
        *out = scale * (a + b);
    }
}

/// out(x) = the maximum over k < `count` of samples(k · stride + x).
#[simd]
fn max_of_runs<S: Simd>(simd: S, samples: &[f32], stride: usize, count: usize, out: &mut [f32]) {
    const VECTORS: usize = 4;
    let lanes = S::f32s::LEN;
    let Some(last) = out.len().checked_sub(VECTORS * lanes) else {
        for (x, out) in out.iter_mut().enumerate() {
            *out = (0..count).map(|k| samples[k * stride + x]).fold(f32::NEG_INFINITY, larger);
        }
        return;
    };
    // The last block overlaps the one before.
    for x in (0..out.len()).step_by(VECTORS * lanes) {
        let (x, mut highs) = (x.min(last), [S::f32s::splat(simd, f32::NEG_INFINITY); VECTORS]);
        for k in 0..count {
            let run = &samples[k * stride + x..][..VECTORS * lanes];
            for (n, high) in highs.iter_mut().enumerate() {
                let value = load(simd, run, n * lanes);
                *high = value.simd_gt(*high).select(value, *high);
            }
        }
        for (n, high) in highs.into_iter().enumerate() {
            store::<S>(high, out, x + n * lanes);
        }
    }
}
