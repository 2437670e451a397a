//! Oriented energy, row by row. `model::orientation` gives the math.

use fearless_simd::{Level, dispatch, prelude::*};
use fearless_simd_macros::simd;

use super::columns::{Columns, fill_margins};
use super::filter::{lanes, load, load_unchecked, store};
use crate::image::{Plane, Size};
use crate::model::orientation::{BorderGains, Carriers, ORIENTATIONS, RADIUS};

const TAPS: usize = 2 * RADIUS + 1;

/// A level's [`BorderGains`], laid out for this CPU.
pub struct Gains {
    /// For each column: of the blur, of the energy, and 1. Each is 0 in the padding.
    columns: Plane,
    /// For each row: of the blur, and of the energy.
    rows: [Vec<f32>; 2],
}

impl Gains {
    pub fn new(BorderGains { blur, energy }: &BorderGains, columns: Columns) -> Self {
        Self {
            columns: columns.plane(3, |x, kind| [blur[0][x], energy[0][x], 1.0][kind]),
            rows: [blur[1].clone(), energy[1].clone()],
        }
    }
}

/// Walks down one level, keeping the rows of the Laplacian that are still needed.
#[derive(Default)]
pub struct Rows {
    /// A ring of [`TAPS`] rows, and then one of zeros.
    laplacian: Plane,
    /// With margins of [`RADIUS`] vectors: the plain, axial (2) and diagonal (2) sums along y.
    sums: Plane,
    /// The next row of the Laplacian to compute.
    next: usize,
}

impl Rows {
    /// Writes row `y` of each orientation into the rows `out`. Rows must come in order, from 0 on.
    pub fn row(
        &mut self,
        level: Level,
        (carriers, gains): (&Carriers, &Gains),
        input: &Plane,
        y: usize,
        out: [&mut [f32]; ORIENTATIONS],
    ) {
        let Size { width, height } = input.size();
        if y == 0 {
            self.laplacian.reshape(Size::new(width, TAPS + 1));
            self.laplacian.row_mut(TAPS).fill(0.0);
            self.sums.reshape(Size::new(width + 2 * RADIUS * lanes(level), 5));
            self.next = 0;
        }
        while self.next < height.min(y + RADIUS + 1) {
            dispatch!(level, simd => laplacian_row(simd, self, carriers.blur, gains, input));
            self.next += 1;
        }
        dispatch!(level, simd => sum_along_y(simd, self, carriers, y));
        dispatch!(level, simd => energy_along_x(simd, &self.sums, carriers, (gains.columns.row(1), gains.rows[1][y]), out));
    }
}

#[inline(always)]
fn blur<S: Simd>([a, b, c, d, e]: [S::f32s; 5], taps: [f32; 3]) -> S::f32s {
    c.mul_add(taps[0], (b + d).mul_add(taps[1], (a + e) * taps[2]))
}

#[simd]
fn laplacian_row<S: Simd>(simd: S, rows: &mut Rows, taps: [f32; 3], gains: &Gains, input: &Plane) {
    let (lanes, y, width, pitch) = (S::f32s::LEN, rows.next, input.size().width, input.pitch());
    let (ring, zeros) = rows.laplacian.padded_mut().split_at_mut(TAPS * pitch);
    let near: [&[f32]; 5] = std::array::from_fn(|k| match (y + k).checked_sub(2) {
        Some(y) if y < input.size().height => &input.padded()[y * pitch..][..width],
        _ => &zeros[..width],
    });
    let (column_gains, inside) = (&gains.columns.row(0)[..width], &gains.columns.row(2)[..width]);
    let blurred = &mut rows.sums.padded_mut()[..width + 4 * lanes];
    // SAFETY: every row is `width` long, a whole number of vectors, and `blurred` four vectors longer.
    let load = |row: &[f32], x: usize| unsafe { load_unchecked(simd, row, x) };
    for x in (0..width).step_by(lanes) {
        let samples = [
            load(near[0], x),
            load(near[1], x),
            load(near[2], x),
            load(near[3], x),
            load(near[4], x),
        ];
        store::<S>(blur::<S>(samples, taps) * load(inside, x), blurred, 2 * lanes + x);
    }
    fill_margins(simd, blurred, 2);
    let (out, row_gain) = (&mut ring[y % TAPS * pitch..][..width], gains.rows[0][y]);
    for x in (0..width).step_by(lanes) {
        let at = |k: usize| load(blurred, x + k * lanes);
        let mean = blur::<S>([at(0), at(1), at(2), at(3), at(4)], taps) * row_gain;
        store::<S>(load(near[2], x) * load(inside, x) - mean * load(column_gains, x), out, x);
    }
}

/// Nine samples folded around their center: sums for symmetric taps, differences for the others.
struct Folded<S: Simd> {
    even: [S::f32s; RADIUS + 1],
    odd: [S::f32s; RADIUS + 1],
}

impl<S: Simd> Folded<S> {
    #[inline(always)]
    fn new(samples: [S::f32s; TAPS]) -> Self {
        let mut folded =
            Self { even: [samples[RADIUS]; RADIUS + 1], odd: [samples[RADIUS]; RADIUS + 1] };
        for k in 1..=RADIUS {
            folded.even[k] = samples[RADIUS + k] + samples[RADIUS - k];
            folded.odd[k] = samples[RADIUS + k] - samples[RADIUS - k];
        }
        folded
    }

    #[inline(always)]
    fn along_x(simd: S, row: &[f32], x: usize) -> Self {
        let mut samples = [S::f32s::splat(simd, 0.0); TAPS];
        for (k, sample) in samples.iter_mut().enumerate() {
            // SAFETY: the caller keeps x in the row, which has its margins.
            *sample = unsafe { load_unchecked(simd, row, x + k * S::f32s::LEN) };
        }
        Self::new(samples)
    }

    #[inline(always)]
    fn symmetric(&self, t: &[f32; RADIUS + 1]) -> S::f32s {
        let e = &self.even;
        e[0].mul_add(t[0], e[1].mul_add(t[1], e[2].mul_add(t[2], e[3].mul_add(t[3], e[4] * t[4]))))
    }

    #[inline(always)]
    fn axial(&self, Carriers { axial: t, .. }: &Carriers) -> [S::f32s; 2] {
        let (e, o) = (&self.even, &self.odd);
        [e[0].mul_add(t[0], e[2].mul_add(t[2], e[4] * t[4])), o[1].mul_add(t[1], o[3] * t[3])]
    }

    #[inline(always)]
    fn diagonal(&self, Carriers { cosine, sine: t, .. }: &Carriers) -> [S::f32s; 2] {
        let o = &self.odd;
        [
            self.symmetric(cosine),
            o[1].mul_add(t[1], o[2].mul_add(t[2], o[3].mul_add(t[3], o[4] * t[4]))),
        ]
    }
}

#[simd]
fn sum_along_y<S: Simd>(simd: S, rows: &mut Rows, carriers: &Carriers, y: usize) {
    let (width, sums_pitch, carriers) =
        (rows.laplacian.size().width, rows.sums.pitch(), &carriers.clone());
    let near: [&[f32]; TAPS] = std::array::from_fn(|k| {
        let slot =
            (y + k).checked_sub(RADIUS).filter(|&y| y < rows.next).map_or(TAPS, |y| y % TAPS);
        rows.laplacian.row(slot)
    });
    let sums = rows.sums.padded_mut();
    for x in (0..width).step_by(S::f32s::LEN) {
        let mut samples = [S::f32s::splat(simd, 0.0); TAPS];
        for (sample, row) in samples.iter_mut().zip(near) {
            // SAFETY: each row is `width` long, a whole number of vectors.
            *sample = unsafe { load_unchecked(simd, row, x) };
        }
        let folded = Folded::<S>::new(samples);
        let ([a, b], [c, d]) = (folded.axial(carriers), folded.diagonal(carriers));
        for (k, sum) in [folded.symmetric(&carriers.plain), a, b, c, d].into_iter().enumerate() {
            store::<S>(sum, sums, k * sums_pitch + RADIUS * S::f32s::LEN + x);
        }
    }
    for row in rows.sums.rows_mut() {
        fill_margins(simd, row, RADIUS);
    }
}

#[inline(always)]
fn magnitude<S: Simd>([re, im]: [S::f32s; 2]) -> S::f32s {
    re.mul_add(re, im * im).sqrt()
}

#[simd]
fn energy_along_x<S: Simd>(
    simd: S,
    sums: &Plane,
    carriers: &Carriers,
    (gains, gain): (&[f32], f32),
    out: [&mut [f32]; ORIENTATIONS],
) {
    let (width, carriers) = (gains.len(), &carriers.clone());
    let sums: [&[f32]; 5] =
        std::array::from_fn(|k| &sums.row(k)[..width + 2 * RADIUS * S::f32s::LEN]);
    let [horizontal, rising, vertical, falling] = out.map(|row| &mut row[..width]);
    // Two loops, so that each has registers for its taps.
    for x in (0..width).step_by(S::f32s::LEN) {
        let gain = load(simd, gains, x) * gain;
        let [cc, sc] = Folded::along_x(simd, sums[3], x).diagonal(carriers);
        let [cs, ss] = Folded::along_x(simd, sums[4], x).diagonal(carriers);
        store::<S>(magnitude::<S>([cc + ss, cs - sc]) * gain, rising, x);
        store::<S>(magnitude::<S>([cc - ss, cs + sc]) * gain, falling, x);
    }
    for x in (0..width).step_by(S::f32s::LEN) {
        let gain = load(simd, gains, x) * gain;
        let re = Folded::along_x(simd, sums[1], x).symmetric(&carriers.plain);
        let im = Folded::along_x(simd, sums[2], x).symmetric(&carriers.plain);
        store::<S>(magnitude::<S>([re, im]) * gain, horizontal, x);
        store::<S>(
            magnitude::<S>(Folded::along_x(simd, sums[0], x).axial(carriers)) * gain,
            vertical,
            x,
        );
    }
}
