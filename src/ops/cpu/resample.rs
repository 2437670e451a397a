//! Decimation, pooling and bilinear interpolation.

use fearless_simd::{Level, prelude::*};
use fearless_simd_macros::simd;

use super::{larger, smaller};
use crate::backend::cpu::filter::filter_y;
use crate::image::Raster;
use crate::ops::resample::{FRACTION_BITS, Grid, Pooling};

pub fn decimate([step_x, step_y]: [usize; 2], input: &Raster, out: &mut Raster) {
    #[simd]
    fn pick<S: Simd>(_: S, row: &[f32], step: usize, out: &mut [f32]) {
        match step {
            1 => out.copy_from_slice(row),
            2 => out.iter_mut().zip(row.as_chunks::<2>().0).for_each(|(out, pair)| *out = pair[0]),
            _ => out.iter_mut().zip(row.chunks_exact(step)).for_each(|(out, run)| *out = run[0]),
        }
    }
    out.rows_mut()
        .enumerate()
        .for_each(|(y, out)| vectorized!(pick(input.row(y * step_y), step_x, out)));
}

pub fn pool(job: Pooling, input: &Raster, out: &mut Raster) {
    let (size, outputs) = (input.size, out.size);
    let (mut columns, ones) = (vec![0.0; size.width], vec![1.0; size.height]);
    for (y, out) in out.rows_mut().enumerate() {
        let rows = job.span(1, y, outputs.height, size.height);
        if job.max {
            columns.fill(f32::NEG_INFINITY);
            rows.clone().for_each(|y| vectorized!(raise(input.row(y), &mut columns)));
        } else {
            let first = &input.bytes()[rows.start * input.pitch..];
            filter_y::<f32>(Level::new(), first, input.pitch, &ones[rows.clone()], &mut columns);
        }
        vectorized!(pool_row(job, rows.len(), &columns, out));
    }
}

#[simd]
fn raise<S: Simd>(_: S, row: &[f32], out: &mut [f32]) {
    for (out, value) in out.iter_mut().zip(row) {
        *out = larger(*out, *value);
    }
}

#[simd]
fn pool_row<S: Simd>(_: S, job: Pooling, rows: usize, columns: &[f32], out: &mut [f32]) {
    let (outputs, mut done) = (out.len(), 0);
    if job.step[0] == 2 && job.window[0] == 2 {
        let scale = 0.5 / rows as f32;
        done = outputs - 1;
        for (out, [a, b]) in out[..done].iter_mut().zip(columns.as_chunks::<2>().0) {
            *out = if job.max { larger(*a, *b) } else { (a + b) * scale };
        }
    }
    for (x, out) in out.iter_mut().enumerate().skip(done) {
        let window = &columns[job.span(0, x, outputs, columns.len())];
        *out = if job.max {
            window.iter().copied().fold(f32::NEG_INFINITY, larger)
        } else {
            window.iter().sum::<f32>() / (rows * window.len()) as f32
        };
    }
}

/// Two neighbors, and the share of the second.
#[derive(Clone, Copy)]
struct Between(u32, u32, f32);

/// The position of output `i` along an axis of `n` inputs, and whether it lies among them.
fn locate(grid: Grid, axis: usize, i: usize, n: usize) -> (Between, bool) {
    let position = grid.origin[axis] + i as i64 * grid.step[axis];
    let clamped = position.clamp(0, (n as i64 - 1) << FRACTION_BITS);
    let (first, fraction) = ((clamped >> FRACTION_BITS) as u32, clamped as u32);
    let share = fraction as f32 / (1u64 << FRACTION_BITS) as f32;
    (
        Between(first, first + u32::from(fraction > 0), share),
        clamped == position || !grid.zero_outside,
    )
}

#[inline(always)]
fn lerp(a: f32, b: f32, share: f32) -> f32 {
    a + share * (b - a)
}

pub fn interpolate(grid: Grid, input: &Raster, out: &mut Raster) {
    let (size, channels) = (input.size, input.channels);
    let located = (0..out.size.width).map(|x| locate(grid, 0, x, size.width));
    let start = channels * located.clone().take_while(|(_, inside)| !inside).count();
    let samples = |(Between(a, b, share), _)| {
        (0..channels as u32)
            .map(move |c| Between(a * channels as u32 + c, b * channels as u32 + c, share))
    };
    let columns: Vec<_> = located.filter(|(_, inside)| *inside).flat_map(samples).collect();
    let inside = start..start + columns.len();
    let across = |row: &[f32], out: &mut [f32]| match columns.first() {
        // A shift has the same share everywhere.
        Some(&Between(a, b, share)) if grid.zero_outside => {
            vectorized!(blend(&row[a as usize..], &row[b as usize..], share, out));
        }
        _ => gather(row, &columns, out),
    };
    // The pass along x costs most, so it takes whichever has fewer rows: the input or the output.
    let enlarging = grid.step[1].abs() < 1 << FRACTION_BITS;
    let length = if enlarging { columns.len() } else { size.width * channels };
    let mut kept = [(); 2].map(|()| (u32::MAX, vec![0.0; length]));
    for (y, out) in out.rows_mut::<f32>().enumerate() {
        let (Between(upper, lower, share), is_inside) = locate(grid, 1, y, size.height);
        let inside = if is_inside { inside.clone() } else { 0..0 };
        out[..inside.start].fill(0.0);
        out[inside.end..].fill(0.0);
        if inside.is_empty() {
            continue;
        }
        if !enlarging {
            vectorized!(blend(
                input.row(upper as usize),
                input.row(lower as usize),
                share,
                &mut kept[0].1
            ));
            across(&kept[0].1, &mut out[inside]);
            continue;
        }
        for y in [upper, lower] {
            let (held, row) = &mut kept[y as usize % 2];
            if std::mem::replace(held, y) != y {
                across(input.row(y as usize), row);
            }
        }
        let [upper, lower] = [upper, lower].map(|y| &kept[y as usize % 2].1);
        vectorized!(blend(upper, lower, share, &mut out[inside]));
    }
}

fn gather(row: &[f32], columns: &[Between], out: &mut [f32]) {
    for (out, &Between(a, b, share)) in out.iter_mut().zip(columns) {
        *out = lerp(row[a as usize], row[b as usize], share);
    }
}

#[simd]
fn blend<S: Simd>(_: S, a: &[f32], b: &[f32], share: f32, out: &mut [f32]) {
    for ((out, a), b) in out.iter_mut().zip(a).zip(b) {
        *out = lerp(*a, *b, share);
    }
}

pub fn sample(input: &Raster, [xs, ys]: [&Raster; 2], out: &mut Raster) {
    let (samples, pitch): (&[f32], _) = (bytemuck::cast_slice(input.bytes()), input.pitch / 4);
    let between = |position: f32, n: usize| {
        let position = smaller((n - 1) as f32, larger(0.0, position));
        let first = position as i32;
        (first as usize, usize::from(position > first as f32), position - first as f32)
    };
    for ((out, xs), ys) in out.rows_mut().zip(xs.rows()).zip(ys.rows()) {
        for ((out, x), y) in out.iter_mut().zip(xs).zip(ys) {
            let ((x, right, across), (y, below, down)) =
                (between(*x, input.size.width), between(*y, input.size.height));
            let along_x =
                |y: usize| lerp(samples[y * pitch + x], samples[y * pitch + x + right], across);
            *out = lerp(along_x(y), along_x(y + below), down);
        }
    }
}
