//! Oriented energy, row by row. `model::orientation` gives the math.

use fearless_simd::{Level, dispatch, prelude::*};
use fearless_simd_macros::simd;

use super::filter::{load, load_unchecked, store};
use crate::image::{Plane, Size};
use crate::model::orientation::{BorderGains, Carriers, ORIENTATIONS, RADIUS};

const TAPS: usize = 2 * RADIUS + 1;
/// Zeros on both sides of a row that is filtered along x: one cache line.
const MARGIN: usize = 16;

/// Walks down one level, keeping the rows of the Laplacian that are still needed.
#[derive(Default)]
pub struct Rows {
    /// A ring of [`TAPS`] rows, and then one of zeros.
    laplacian: Plane,
    /// With margins: the plain, axial (2) and diagonal (2) sums along y, and the blur along y.
    sums: Plane,
    /// The column gains of blur and energy, and ones, each padded with zeros.
    columns: Plane,
    /// The next row of the Laplacian to compute.
    next: usize,
}

impl Rows {
    /// Starts at the top of a level.
    pub fn start(&mut self, gains: &BorderGains) {
        let width = gains.blur[0].len();
        let shapes = [
            (&mut self.laplacian, width, TAPS + 1),
            (&mut self.sums, width + 2 * MARGIN, 6),
            (&mut self.columns, width, 3),
        ];
        for (plane, width, rows) in shapes {
            plane.reshape(Size::new(width, rows));
            plane.padded_mut().fill(0.0);
        }
        self.columns.row_mut(0).copy_from_slice(&gains.blur[0]);
        self.columns.row_mut(1).copy_from_slice(&gains.energy[0]);
        self.columns.row_mut(2).fill(1.0);
        self.next = 0;
    }

    /// Writes row `y` of each orientation into the padded rows `out`. Rows must come in order.
    pub fn row(
        &mut self,
        level: Level,
        (carriers, gains): (&Carriers, &BorderGains),
        input: &Plane,
        y: usize,
        out: [&mut [f32]; ORIENTATIONS],
    ) {
        while self.next < input.size().height.min(y + RADIUS + 1) {
            let gain = gains.blur[1][self.next];
            dispatch!(level, simd => laplacian_row(simd, self, carriers.blur, gain, input));
            self.next += 1;
        }
        dispatch!(level, simd => sum_along_y(simd, self, carriers, y));
        dispatch!(level, simd => energy_along_x(simd, self, carriers, gains.energy[1][y], out));
    }
}

#[simd]
fn laplacian_row<S: Simd>(simd: S, rows: &mut Rows, blur: [f32; 3], gain: f32, input: &Plane) {
    let (y, pitch, sums_pitch) = (rows.next, input.pitch(), rows.sums.pitch());
    let (ring, zeros) = rows.laplacian.padded_mut().split_at_mut(TAPS * pitch);
    let near: [&[f32]; 5] = std::array::from_fn(|k| match (y + k).checked_sub(2) {
        Some(y) if y < input.size().height => &input.padded()[y * pitch..][..pitch],
        _ => &zeros[..pitch],
    });
    let (gains, inside) =
        (&rows.columns.padded()[..pitch], &rows.columns.padded()[2 * pitch..][..pitch]);
    let blurred = &mut rows.sums.padded_mut()[5 * sums_pitch..];
    for x in (0..pitch).step_by(S::f32s::LEN) {
        let (inner, outer) = (
            load(simd, near[1], x) + load(simd, near[3], x),
            load(simd, near[0], x) + load(simd, near[4], x),
        );
        let sum = load(simd, near[2], x).mul_add(blur[0], inner.mul_add(blur[1], outer * blur[2]));
        store::<S>(sum * gain, blurred, MARGIN + x);
    }
    blurred[MARGIN + input.size().width..].fill(0.0);
    let out = &mut ring[y % TAPS * pitch..][..pitch];
    for x in (0..pitch).step_by(S::f32s::LEN) {
        let around = &blurred[MARGIN + x - 2..][..S::f32s::LEN + 4];
        let (inner, outer) = (
            load(simd, around, 1) + load(simd, around, 3),
            load(simd, around, 0) + load(simd, around, 4),
        );
        let sum = load(simd, around, 2).mul_add(blur[0], inner.mul_add(blur[1], outer * blur[2]));
        let value = load(simd, near[2], x) - sum * load(simd, gains, x);
        store::<S>(
            load(simd, inside, x).simd_gt(0.0).select(value, S::f32s::splat(simd, 0.0)),
            out,
            x,
        );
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
            // SAFETY: the caller keeps x in the row, and the margins are wider than the radius.
            *sample = unsafe { load_unchecked(simd, row, MARGIN + x - RADIUS + k) };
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
    let (pitch, sums_pitch, carriers) =
        (rows.laplacian.pitch(), rows.sums.pitch(), &carriers.clone());
    let near: [&[f32]; TAPS] = std::array::from_fn(|k| {
        let slot =
            (y + k).checked_sub(RADIUS).filter(|&y| y < rows.next).map_or(TAPS, |y| y % TAPS);
        &rows.laplacian.padded()[slot * pitch..][..pitch]
    });
    let sums = rows.sums.padded_mut();
    for x in (0..pitch).step_by(S::f32s::LEN) {
        let mut samples = [S::f32s::splat(simd, 0.0); TAPS];
        for (sample, row) in samples.iter_mut().zip(near) {
            // SAFETY: each row is `pitch` long, a whole number of vectors.
            *sample = unsafe { load_unchecked(simd, row, x) };
        }
        let folded = Folded::<S>::new(samples);
        let ([a, b], [c, d]) = (folded.axial(carriers), folded.diagonal(carriers));
        for (k, sum) in [folded.symmetric(&carriers.plain), a, b, c, d].into_iter().enumerate() {
            store::<S>(sum, sums, k * sums_pitch + MARGIN + x);
        }
    }
}

#[simd]
fn energy_along_x<S: Simd>(
    simd: S,
    rows: &Rows,
    carriers: &Carriers,
    gain: f32,
    out: [&mut [f32]; ORIENTATIONS],
) {
    let (pitch, sums_pitch, carriers) =
        (rows.columns.pitch(), rows.sums.pitch(), &carriers.clone());
    let sums: [&[f32]; 5] =
        std::array::from_fn(|k| &rows.sums.padded()[k * sums_pitch..][..sums_pitch]);
    assert!(pitch + 2 * MARGIN <= sums_pitch);
    let gains = &rows.columns.padded()[pitch..][..pitch];
    let out = out.map(|row| &mut row[..pitch]);
    for x in (0..pitch).step_by(S::f32s::LEN) {
        let gain = load(simd, gains, x) * gain;
        let [cc, sc] = Folded::along_x(simd, sums[3], x).diagonal(carriers);
        let [cs, ss] = Folded::along_x(simd, sums[4], x).diagonal(carriers);
        let horizontal = [
            Folded::along_x(simd, sums[1], x).symmetric(&carriers.plain),
            Folded::along_x(simd, sums[2], x).symmetric(&carriers.plain),
        ];
        let vertical = Folded::along_x(simd, sums[0], x).axial(carriers);
        let responses = [horizontal, [cc + ss, cs - sc], vertical, [cc - ss, cs + sc]];
        for orientation in 0..ORIENTATIONS {
            let [re, im] = responses[orientation];
            store::<S>(re.mul_add(re, im * im).sqrt() * gain, out[orientation], x);
        }
    }
}
