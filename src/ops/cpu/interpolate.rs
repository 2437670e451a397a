//! Bilinear interpolation, on a grid and at arbitrary positions.

use fearless_simd::{Level, f32x4, prelude::*};
use fearless_simd_macros::simd;

use super::{WIDEST, larger, smaller};
use crate::backend::cpu::filter::{lanes, load, store};
use crate::image::Raster;
use crate::ops::resample::{FRACTION_BITS, Grid};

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
    let start = located.clone().take_while(|(_, inside)| !inside).count();
    let columns: Vec<_> = located.filter_map(|(column, inside)| inside.then_some(column)).collect();
    let inside = channels * start..channels * (start + columns.len());
    let groups =
        columns.chunks(lanes(Level::new())).filter(|_| channels == 1 && !grid.zero_outside);
    let groups: Vec<_> = groups.map(|group| Group::new(group, size.width)).collect();
    let across = |row: &[f32], out: &mut [f32]| match columns.first() {
        // A shift has the same share everywhere.
        Some(&Between(a, b, share)) if grid.zero_outside => {
            vectorized!(blend(
                &row[channels * a as usize..],
                &row[channels * b as usize..],
                share,
                out
            ));
        }
        _ if channels == 1 => vectorized!(gather_gray(row, &columns, &groups, out)),
        _ => vectorized!(gather_rgb(row, &columns, out)),
    };
    // The pass along x costs most, so it takes whichever has fewer rows: the input or the output.
    let enlarging = grid.step[1].abs() < 1 << FRACTION_BITS;
    let length = if enlarging { inside.len() } else { size.width * channels };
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

/// A vector of outputs whose left neighbors all lie in the two vectors from `start` on.
struct Group {
    start: usize,
    /// They all lie in the first one.
    is_narrow: bool,
    /// The bytes to pick from those vectors.
    picks: [u8; 4 * WIDEST],
    shares: [f32; WIDEST],
}

impl Group {
    /// For a row of `length` samples.
    fn new(columns: &[Between], length: usize) -> Option<Self> {
        let (lanes, lefts) = (lanes(Level::new()), columns.iter().map(|column| column.0 as usize));
        let (first, last) = (lefts.clone().min()?, lefts.clone().max()?);
        let reach = if last - first < lanes { lanes } else { 2 * lanes };
        let start = first.min(length.checked_sub(reach + 1)?);
        if columns.len() < lanes || last - start >= reach {
            return None;
        }
        let mut group = Self { start, is_narrow: reach == lanes, picks: [0; _], shares: [0.0; _] };
        for (lane, (left, column)) in lefts.zip(columns).enumerate() {
            group.picks.as_chunks_mut().0[lane] =
                [0, 1, 2, 3].map(|byte| (4 * (left - start) + byte) as u8);
            group.shares[lane] = column.2;
        }
        Some(group)
    }
}

#[simd]
fn gather_gray<S: Simd>(
    simd: S,
    row: &[f32],
    columns: &[Between],
    groups: &[Option<Group>],
    out: &mut [f32],
) {
    let lanes = S::f32s::LEN;
    for (index, (group, out)) in groups.iter().zip(out.chunks_mut(lanes)).enumerate() {
        let Some(group) = group else {
            for (out, &Between(a, b, share)) in out.iter_mut().zip(&columns[index * lanes..]) {
                *out = lerp(row[a as usize], row[b as usize], share);
            }
            continue;
        };
        let (picks, shares) =
            (S::u8s::from_slice(simd, &group.picks[..4 * lanes]), load(simd, &group.shares, 0));
        let (left, right) = (&row[group.start..], &row[group.start + 1..]);
        let (a, b) = if group.is_narrow {
            (load(simd, left, 0).swizzle_dyn(picks), load(simd, right, 0).swizzle_dyn(picks))
        } else {
            (
                load(simd, left, 0).concat_swizzle_dyn(load(simd, left, lanes), picks),
                load(simd, right, 0).concat_swizzle_dyn(load(simd, right, lanes), picks),
            )
        };
        // A neighbor without a share must not spread its NaN.
        store::<S>(shares.simd_eq(0.0).select(a, (b - a).mul_add(shares, a)), out, 0);
    }
}

#[simd]
fn gather_rgb<S: Simd>(simd: S, row: &[f32], columns: &[Between], out: &mut [f32]) {
    for (x, &Between(a, b, share)) in columns.iter().enumerate() {
        let (x, a, b) = (3 * x, 3 * a as usize, 3 * b as usize);
        // The fourth lane spills onto the next pixel, which is written after it.
        if let (Some(out), Some(a), Some(b)) =
            (out.get_mut(x..x + 4), row.get(a..a + 4), row.get(b..b + 4))
        {
            let (a, b) = (f32x4::from_slice(simd, a), f32x4::from_slice(simd, b));
            (b - a).mul_add(share, a).store_slice(out);
        } else {
            (0..3).for_each(|c| out[x + c] = lerp(row[a + c], row[b + c], share));
        }
    }
}

#[simd]
fn blend<S: Simd>(_: S, a: &[f32], b: &[f32], share: f32, out: &mut [f32]) {
    for ((out, a), b) in out.iter_mut().zip(a).zip(b) {
        *out = lerp(*a, *b, share);
    }
}

pub fn sample(input: &Raster, [xs, ys]: [&Raster; 2], out: &mut Raster) {
    let (samples, pitch) = (bytemuck::cast_slice(input.bytes()), input.pitch / 4);
    let sides = [input.size.width, input.size.height];
    for ((out, xs), ys) in out.rows_mut().zip(xs.rows()).zip(ys.rows()) {
        for ((out, xs), ys) in out.chunks_mut(RUN).zip(xs.chunks(RUN)).zip(ys.chunks(RUN)) {
            vectorized!(sample_run(samples, pitch, sides, [xs, ys], out));
        }
    }
}

/// Positions at a time. Only the fetching of their neighbors is not vectorized.
const RUN: usize = 128;

#[simd]
fn sample_run<S: Simd>(
    _: S,
    samples: &[f32],
    pitch: usize,
    sides: [usize; 2],
    positions: [&[f32]; 2],
    out: &mut [f32],
) {
    let (mut cells, mut shares) = ([[0_u32; RUN]; 2], [[0.0; RUN]; 2]);
    for axis in 0..2 {
        let (last, last_cell) = ((sides[axis] - 1) as f32, sides[axis].saturating_sub(2) as f32);
        for ((cell, share), position) in
            cells[axis].iter_mut().zip(&mut shares[axis]).zip(positions[axis])
        {
            let position = smaller(last, larger(0.0, *position));
            let first = smaller(last_cell, position).floor();
            // Adding 2²³ leaves the integer in the low bits.
            (*cell, *share) = ((first + 8_388_608.0).to_bits() & 0xffff, position - first);
        }
    }
    let (mut upper, mut lower, below) =
        ([[0.0; 2]; RUN], [[0.0; 2]; RUN], if sides[1] > 1 { pitch } else { 0 });
    let pair = |at: usize| {
        if sides[0] > 1 {
            *samples[at..].first_chunk().expect("two columns")
        } else {
            [samples[at]; 2]
        }
    };
    for i in 0..out.len().min(RUN) {
        let at = cells[1][i] as usize * pitch + cells[0][i] as usize;
        (upper[i], lower[i]) = (pair(at), pair(at + below));
    }
    for (i, out) in (0..RUN).zip(out) {
        let (across, down) = (shares[0][i], shares[1][i]);
        *out = lerp(
            lerp(upper[i][0], upper[i][1], across),
            lerp(lower[i][0], lower[i][1], across),
            down,
        );
    }
}
