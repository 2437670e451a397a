//! Center − surround, and the operators that are a function of x times a function of y.

use std::f32::consts::TAU;

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::{larger, smaller};
use crate::image::Raster;
use crate::model::taps::ramp;
use crate::ops::features::{Bell, Carrier, CenterSurround};

/// `off` gets max(−d, 0).
pub fn center_surround(
    job: CenterSurround,
    center: &Raster,
    surround: &Raster,
    out: &mut Raster,
    off: Option<&mut Raster>,
) {
    #[simd]
    fn contrast<S: Simd>(_: S, absolute: bool, a: &[f32], b: &[f32], out: &mut [f32]) {
        for ((out, a), b) in out.iter_mut().zip(a).zip(b) {
            *out = if absolute { (a - b).abs() } else { larger(a - b, 0.0) };
        }
    }
    let ([ratio_x, ratio_y], size) = (job.ratio, surround.size);
    let (mut wide, mut off) = (vec![0.0; center.size.width], off.map(Raster::rows_mut));
    for (y, (row, out)) in center.rows().zip(out.rows_mut()).enumerate() {
        if y % ratio_y == 0 && y / ratio_y < size.height {
            let narrow = surround.row(y / ratio_y);
            wide.chunks_mut(ratio_x).zip(narrow).for_each(|(run, value)| run.fill(*value));
            wide[size.width * ratio_x..].fill(narrow[size.width - 1]);
        }
        vectorized!(contrast(job.absolute, row, &wide, out));
        if let Some(off) = off.as_mut().and_then(Iterator::next) {
            vectorized!(contrast(false, &wide, row, off));
        }
    }
    attenuate(job.border, out);
}

pub fn attenuate(border: usize, out: &mut Raster) {
    #[simd]
    fn scale<S: Simd>(_: S, across: &[f32], down: f32, out: &mut [f32]) {
        for (out, across) in out.iter_mut().zip(across) {
            *out *= across * down;
        }
    }
    if border == 0 {
        return;
    }
    let (width, height) = (out.size.width, out.size.height);
    let across: Vec<_> = (0..width).map(|x| ramp(width, border, x) as f32).collect();
    for (y, row) in out.rows_mut().enumerate() {
        let down = ramp(height, border, y) as f32;
        let left = if down < 1.0 { width - border } else { border };
        for part in [0..left, width - border..width] {
            vectorized!(scale(&across[part.clone()], down, &mut row[part]));
        }
    }
}

pub fn modulate(carrier: Carrier, input: &Raster, [re, im]: [&mut Raster; 2]) {
    #[simd]
    fn rotate<S: Simd>(
        _: S,
        sines: &[f32],
        cosines: &[f32],
        (sin, cos): (f32, f32),
        row: &[f32],
        re: &mut [f32],
        im: &mut [f32],
    ) {
        for ((((re, im), a), s), c) in re.iter_mut().zip(im).zip(row).zip(sines).zip(cosines) {
            (*re, *im) = (a * (c * cos - s * sin), a * (s * cos + c * sin));
        }
    }
    let wave = |axis: usize, i: usize, n: usize| {
        let phase = carrier.step[axis].wrapping_mul(i as i32 - n as i32 / 2);
        (phase as f32 * (TAU / 2f32.powi(32))).sin_cos()
    };
    let (width, height) = (input.size.width, input.size.height);
    let (sines, cosines): (Vec<_>, Vec<_>) = (0..width).map(|x| wave(0, x, width)).unzip();
    for (y, ((row, re), im)) in input.rows().zip(re.rows_mut()).zip(im.rows_mut()).enumerate() {
        let (sin, cos) = wave(1, y, height);
        vectorized!(rotate(
            &sines,
            &cosines,
            (carrier.gain * sin, carrier.gain * cos),
            row,
            re,
            im
        ));
    }
}

pub fn bell(job: Bell, out: &mut Raster) {
    #[simd]
    fn add<S: Simd>(_: S, decay: Option<f32>, across: &[f32], down: f32, out: &mut [f32]) {
        for (out, across) in out.iter_mut().zip(across) {
            *out = match decay {
                Some(decay) => smaller(larger(decay * *out + across * down, 0.0), 255.0),
                None => across * down,
            };
        }
    }
    let factor = |axis: usize, i: usize| {
        let exponent = job.falloff * (i as f32 - job.center[axis]).powi(2);
        // Past this, products would be subnormal, which is slow.
        if exponent > 40.0 { 0.0 } else { (-exponent).exp() }
    };
    let across: Vec<_> = (0..out.size.width).map(|x| factor(0, x)).collect();
    for (y, row) in out.rows_mut().enumerate() {
        vectorized!(add(job.decay, &across, job.height * factor(1, y), row));
    }
}
