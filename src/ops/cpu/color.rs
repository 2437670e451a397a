//! Luminance, components, opponency and demosaicing.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::{WIDEST, larger, smaller};
use crate::backend::cpu::filter::{load, store};
use crate::backend::cpu::reduce::chromaticity_within;
use crate::image::{Raster, Rgb};
use crate::ops::Bayer;

/// Without `weights`, it is the mean, and is not rounded.
pub fn luminance(weights: Option<[f32; 3]>, input: &Raster, out: &mut Raster) {
    #[simd]
    fn mix<S: Simd>(_: S, weights: Option<[f32; 3]>, row: &[Rgb], out: &mut [f32]) {
        if let Some([red, green, blue]) = weights {
            for (out, [r, g, b]) in out.iter_mut().zip(row) {
                *out = (red * r + green * g + blue * b).round();
            }
        } else {
            for (out, [r, g, b]) in out.iter_mut().zip(row) {
                *out = (r + g + b) / 3.0;
            }
        }
    }
    input.rows().zip(out.rows_mut()).for_each(|(row, out)| vectorized!(mix(weights, row, out)));
}

pub fn split(input: &Raster, [red, green, blue]: [&mut Raster; 3]) {
    for (((row, r), g), b) in
        input.rows().zip(red.rows_mut()).zip(green.rows_mut()).zip(blue.rows_mut())
    {
        vectorized!(split_row(row, r, g, b));
    }
}

#[simd]
fn split_row<S: Simd>(_: S, row: &[Rgb], red: &mut [f32], green: &mut [f32], blue: &mut [f32]) {
    for (((pixel, r), g), b) in row.iter().zip(red).zip(green).zip(blue) {
        (*r, *g, *b) = (pixel[0], pixel[1], pixel[2]);
    }
}

pub fn merge([red, green, blue]: [&Raster; 3], out: &mut Raster) {
    for (y, out) in out.rows_mut().enumerate() {
        vectorized!(merge_row(red.row(y), green.row(y), blue.row(y), out));
    }
}

#[simd]
fn merge_row<S: Simd>(_: S, red: &[f32], green: &[f32], blue: &[f32], out: &mut [Rgb]) {
    for (((pixel, r), g), b) in out.iter_mut().zip(red).zip(green).zip(blue) {
        (pixel[0], pixel[1], pixel[2]) = (*r, *g, *b);
    }
}

pub fn opponency(least_sum: f32, range: [f32; 2], input: &Raster, [rg, by]: [&mut Raster; 2]) {
    /// Replaces red with RG, and green with BY.
    #[simd]
    fn oppose<S: Simd>(
        simd: S,
        least_sum: f32,
        range: [f32; 2],
        red: &mut [f32],
        green: &mut [f32],
        blue: &[f32],
    ) {
        for x in (0..red.len()).step_by(S::f32s::LEN) {
            let [r, g, b] = [load(simd, red, x), load(simd, green, x), load(simd, blue, x)];
            let [rg, by] = chromaticity_within(simd, [r, g, b], least_sum, range);
            let (dark, low) = ((r + g + b).simd_lt(least_sum), S::f32s::splat(simd, range[0]));
            store::<S>(dark.select(low, rg), red, x);
            store::<S>(dark.select(low, by), green, x);
        }
    }
    let width = input.size.width;
    let [mut r, mut g, mut b] = [(); 3].map(|()| vec![0.0; width.next_multiple_of(WIDEST)]);
    for ((row, rg), by) in input.rows().zip(rg.rows_mut()).zip(by.rows_mut()) {
        vectorized!(split_row(row, &mut r, &mut g, &mut b));
        vectorized!(oppose(least_sum, range, &mut r, &mut g, &b));
        rg.copy_from_slice(&r[..width]);
        by.copy_from_slice(&g[..width]);
    }
}

pub fn demosaic(order: Bayer, input: &Raster, out: &mut Raster) {
    let (width, height, [red_x, red_y]) = (input.size.width, input.size.height, order.red());
    // Sample i − 2 of n, mirrored so that it keeps its color.
    let mirror = |i: usize, n: usize| i.abs_diff(2).min((2 * n).abs_diff(i));
    let extend = |y: usize, to: &mut [f32]| {
        let row = input.row(mirror(y, height) % height);
        to[2..][..width].copy_from_slice(row);
        [0, 1, width + 2, width + 3]
            .into_iter()
            .for_each(|x| to[x] = row[mirror(x, width) % width]);
    };
    let mut rows = [(); 5].map(|()| vec![0.0; width + 4]);
    let [mut own, mut green, mut other] = [(); 3].map(|()| vec![0.0; width]);
    (0..4).for_each(|y| extend(y, &mut rows[y + 1]));
    for (y, out) in out.rows_mut().enumerate() {
        rows.rotate_left(1);
        extend(y + 4, &mut rows[4]);
        let (is_red, rows) = (y % 2 == red_y, rows.each_ref().map(Vec::as_slice));
        let colored = (red_x + usize::from(!is_red)) as u32 % 2;
        vectorized!(estimate(rows, colored, &mut own, &mut green, &mut other));
        let (red, blue) = if is_red { (&own, &other) } else { (&other, &own) };
        vectorized!(merge_row(red, &green, blue, out));
    }
}

/// The row's `own` color (sampled at the columns of parity `colored`), green, and the third color.
#[simd]
fn estimate<S: Simd>(
    _: S,
    rows: [&[f32]; 5],
    colored: u32,
    own: &mut [f32],
    green: &mut [f32],
    other: &mut [f32],
) {
    let n = own.len();
    let (green, other) = (&mut green[..n], &mut other[..n]);
    let at = |dx: usize, dy: usize| &rows[dy][dx..][..n];
    let (far_left, left, center, right, far_right) =
        (at(0, 2), at(1, 2), at(2, 2), at(3, 2), at(4, 2));
    let (far_up, up, down, far_down) = (at(2, 0), at(2, 1), at(2, 3), at(2, 4));
    let corners = [at(1, 1), at(3, 1), at(1, 3), at(3, 3)];
    for x in 0..n {
        let f = center[x];
        let (h1, h2) = (left[x] + right[x], far_left[x] + far_right[x]);
        let (v1, v2) = (up[x] + down[x], far_up[x] + far_down[x]);
        let diagonal = corners[0][x] + corners[1][x] + corners[2][x] + corners[3][x];
        let is_colored = x as u32 % 2 == colored;
        let pick =
            |a: f32, b: f32| smaller(larger(0.125 * if is_colored { a } else { b }, 0.0), 255.0);
        own[x] = pick(8.0 * f, 5.0 * f + 4.0 * h1 - h2 - diagonal + 0.5 * v2);
        green[x] = pick(4.0 * f + 2.0 * (h1 + v1) - h2 - v2, 8.0 * f);
        other[x] = pick(
            6.0 * f + 2.0 * diagonal - 1.5 * (h2 + v2),
            5.0 * f + 4.0 * v1 - v2 - diagonal + 0.5 * h2,
        );
    }
}
