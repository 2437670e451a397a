//! Two-dimensional convolution, over a ring of extended rows.

use fearless_simd::{Level, prelude::*};
use fearless_simd_macros::simd;

use crate::backend::cpu::filter::{filter_y, load_unchecked, store};
use crate::image::Raster;
use crate::ops::Border;
use crate::ops::filter::Convolution;

/// An offset and its weight.
pub type Tap = (usize, f32);

/// out(x) = Σ weight · samples(x + offset).
pub fn weighted_sum(samples: &[f32], taps: &[Tap], out: &mut [f32]) {
    vectorized!(sum_taps(samples, taps, out));
}

#[simd]
fn sum_taps<S: Simd>(simd: S, samples: &[f32], taps: &[Tap], out: &mut [f32]) {
    assert!(taps.iter().all(|(offset, _)| offset + out.len() <= samples.len()));
    // SAFETY: every tap has `out.len()` samples from its offset on.
    if !unsafe {
        sum_blocks::<S, 8>(simd, samples, taps, out) || sum_blocks::<S, 1>(simd, samples, taps, out)
    } {
        for (x, out) in out.iter_mut().enumerate() {
            *out = taps.iter().map(|(offset, weight)| weight * samples[x + offset]).sum();
        }
    }
}

/// Sums `N` vectors at a time, if the row is that long. The last block overlaps the one before.
///
/// # Safety
///
/// `samples` must hold `out.len()` values from each tap's offset on.
#[inline(always)]
unsafe fn sum_blocks<S: Simd, const N: usize>(
    simd: S,
    samples: &[f32],
    taps: &[Tap],
    out: &mut [f32],
) -> bool {
    let lanes = S::f32s::LEN;
    let Some(last) = out.len().checked_sub(N * lanes) else { return false };
    for x in (0..out.len()).step_by(N * lanes) {
        let (x, mut sums) = (x.min(last), [S::f32s::splat(simd, 0.0); N]);
        for &(offset, weight) in taps {
            for (n, sum) in sums.iter_mut().enumerate() {
                // SAFETY: the block ends within `out.len()` of the offset.
                *sum = unsafe { load_unchecked(simd, samples, offset + x + n * lanes) }
                    .mul_add(weight, *sum);
            }
        }
        let out = &mut out[x..x + N * lanes];
        for (n, sum) in sums.into_iter().enumerate() {
            store::<S>(sum, out, n * lanes);
        }
    }
    true
}

/// The factor of the [`Border::Clean`] rule.
pub fn clean_gain(total: f32, used: f32) -> f32 {
    if used == 0.0 { 1.0 } else { total / used }
}

pub fn convolve(job: Convolution, kernel: &Raster, input: &Raster, out: &mut Raster) {
    let ((width, height), (nx, ny)) =
        ((input.size.width, input.size.height), (kernel.size.width, kernel.size.height));
    let ([left, up], level, pitch) = (job.before, Level::new(), width + nx - 1);
    let mut flipped: Vec<f32> = kernel.rows().flatten().copied().collect();
    flipped.reverse();
    let total: f32 = flipped.iter().sum();

    // Input row y − up lies in row y mod ny of the ring.
    let mut ring = vec![0.0; ny * pitch];
    let mut squares = vec![0.0; if job.normalized { ring.len() } else { 0 }];
    let (mut taps, mut columns, mut energy) = (Vec::new(), vec![0.0; pitch], vec![0.0; width]);
    let (ones, mut column_weights) = (vec![1.0; nx.max(ny)], vec![0.0; nx]);
    let mut outputs = out.rows_mut::<f32>();
    for newest in 0..height + ny - 1 {
        let slot = newest % ny * pitch..(newest % ny + 1) * pitch;
        extend(job, input, newest, &mut ring[slot.clone()]);
        if job.normalized {
            vectorized!(square(&ring[slot.clone()], &mut squares[slot]));
        }
        let Some(y) = newest.checked_sub(ny - 1) else { continue };
        let out = outputs.next().expect("an output row for each window");
        taps.clear();
        for (j, weights) in flipped.chunks(nx).enumerate() {
            taps.extend(((y + j) % ny * pitch..).zip(weights.iter().copied()));
        }
        weighted_sum(&ring, &taps, out);

        let sum_rows = |rows: &[f32], pitch: usize, count: usize, out: &mut [f32]| {
            filter_y::<f32>(level, bytemuck::cast_slice(rows), 4 * pitch, &ones[..count], out);
        };
        if job.normalized {
            sum_rows(&squares, pitch, ny, &mut columns);
            sum_rows(&columns, 1, nx, &mut energy);
            vectorized!(normalize(&energy, out));
        }
        if matches!(job.border, Border::Zero | Border::Replicate) {
            continue;
        }
        let rows = up.saturating_sub(y)..ny.min(height + up - y);
        sum_rows(&flipped[rows.start * nx..], nx, rows.len(), &mut column_weights);
        let whole =
            if rows.len() == ny && width >= nx { left..width + left + 1 - nx } else { 0..0 };
        for x in (0..whole.start).chain(whole.end..width) {
            let inside = left.saturating_sub(x)..nx.min(width + left - x);
            let used: f32 = column_weights[inside.clone()].iter().sum();
            if job.border == Border::Clean {
                out[x] *= clean_gain(total, used);
            } else {
                let sum: f32 =
                    ring.chunks(pitch).map(|row| row[x..x + nx].iter().sum::<f32>()).sum();
                out[x] += (total - used) * sum / (inside.len() * rows.len()) as f32;
            }
        }
    }
}

/// Row `y` of the input with its margins, counted from the top of the margin.
fn extend(job: Convolution, input: &Raster, y: usize, out: &mut [f32]) {
    let ([left, up], replicate) = (job.before, job.border == Border::Replicate);
    let nearest = y.saturating_sub(up).min(input.size.height - 1);
    if nearest + up != y && !replicate {
        return out.fill(0.0);
    }
    let row = input.row(nearest);
    out[left..][..row.len()].copy_from_slice(row);
    if replicate {
        out[..left].fill(row[0]);
        out[left + row.len()..].fill(row[row.len() - 1]);
    }
}

#[simd]
fn square<S: Simd>(_: S, row: &[f32], out: &mut [f32]) {
    for (out, value) in out.iter_mut().zip(row) {
        *out = value * value;
    }
}

#[simd]
fn normalize<S: Simd>(_: S, energy: &[f32], out: &mut [f32]) {
    for (out, &energy) in out.iter_mut().zip(energy) {
        *out = if energy == 0.0 { 0.0 } else { out.abs() / energy.sqrt() };
    }
}
