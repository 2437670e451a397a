//! From a stored frame to bands of R′G′B′, and on to the working picture.

use fearless_simd::{Level, dispatch, prelude::*};
use fearless_simd_macros::simd;
use rayon::prelude::*;

use super::across::{Across, BAND};
use super::columns::Columns;
use super::filter::{filter_y, load, store};
use super::workers::PerWorker;
use crate::Result;
use crate::image::{Frame, Plane, Size};
use crate::model::config::Opponency;
use crate::model::features::Opponents;
use crate::model::reduction::{Conversion, Reduction, Tone};
use crate::model::taps::Blocks;

/// The bytes and stride of each plane of a frame.
pub type Stored<'a> = [(&'a [u8], usize); 3];

pub fn stored<'a>(frame: &Frame<'a>) -> Result<Stored<'a>> {
    Ok([frame.host_plane(0)?, frame.host_plane(1)?, frame.host_plane(2)?])
}

/// One worker's rows.
#[derive(Default)]
pub struct Scratch {
    /// A stored plane, filtered along y.
    tall: Plane,
    /// The three components, and then red, green and blue.
    rgb: [Plane; 3],
}

/// A [`Reduction`] laid out for this CPU.
pub struct Reducer {
    level: Level,
    reduction: Reduction,
    /// Of the upright output.
    columns: Columns,
    /// Along x and y, for each component.
    taps: Vec<(Across, Blocks)>,
    /// The output as it is computed, before any transposition.
    size: Size,
}

impl Reducer {
    pub fn new(level: Level, conversion: Conversion, columns: Columns) -> Self {
        let reduction = Reduction::new(conversion);
        let size = reduction.resample[0].output_size();
        let to = if conversion.geometry.orientation.transpose {
            Columns::plain(size.width)
        } else {
            columns
        };
        let components = conversion.format.used_components().iter().zip(&reduction.resample);
        let taps = components.map(|(component, taps)| {
            let places: Vec<_> =
                (component.offset..).step_by(component.step).take(taps.x.inputs()).collect();
            (Across::scattered(level, &taps.x, &places, to), taps.y.blocks(1))
        });
        Self {
            level,
            taps: taps.collect(),
            reduction,
            columns,
            size: Size::new(to.room(), size.height),
        }
    }

    pub fn fits(&self, conversion: &Conversion, columns: Columns) -> bool {
        self.reduction.conversion == *conversion && self.columns == columns
    }

    /// The output's size before any transposition.
    pub fn size(&self) -> Size {
        self.size
    }

    /// Red, green and blue of the [`BAND`] rows from `band · BAND` on, before any transposition.
    pub fn band<'a>(
        &self,
        frame: &Stored,
        band: usize,
        scratch: &'a mut Scratch,
    ) -> &'a [Plane; 3] {
        let (Conversion { format, stored, .. }, level) = (self.reduction.conversion, self.level);
        let rows = BAND.min(self.size().height - band * BAND);
        let mut filtered = None;
        for ((component, (x, y)), out) in
            format.used_components().iter().zip(&self.taps).zip(&mut scratch.rgb)
        {
            if filtered.replace(component.plane) != Some(component.plane) {
                let (bytes, stride) = frame[component.plane];
                let samples =
                    format.plane_size(component.plane, stored).width / format.sample_bytes();
                let filter_y =
                    if format.sample_bytes() == 1 { filter_y::<u8> } else { filter_y::<[u8; 2]> };
                scratch.tall.reshape(Size::new(samples, rows));
                for (row, out) in (band * BAND..).zip(scratch.tall.rows_mut()) {
                    let (start, weights) = y.group(row);
                    filter_y(level, &bytes[start * stride..], stride, weights, out);
                }
            }
            x.apply(&scratch.tall, out);
        }
        let [first, others @ ..] = &mut scratch.rgb;
        others.iter_mut().skip(self.taps.len() - 1).for_each(|plane| plane.clone_from(first));
        dispatch!(level, simd => to_rgb(simd, &self.reduction.matrix, &mut scratch.rgb));
        if let Some(tone) = &self.reduction.tone {
            tone_map(tone, &mut scratch.rgb);
        }
        &scratch.rgb
    }

    /// Fills the working picture: luminance and then the opponent planes.
    pub fn reduce(
        &self,
        frame: &Stored,
        opponents: Opponents,
        scratch: &PerWorker<Scratch>,
        out: &mut Working,
    ) {
        let transpose = self.reduction.conversion.geometry.orientation.transpose;
        let planes = if transpose { &mut out.turned } else { &mut out.planes };
        // A plane that is not needed still takes part in the split, and is never touched.
        planes.iter_mut().for_each(|plane| plane.reshape(self.size()));
        let length = BAND * planes[0].pitch();
        let [luminance, first, second] =
            planes.each_mut().map(|plane| plane.padded_mut().par_chunks_mut(length));
        (luminance, first, second).into_par_iter().enumerate().for_each(|(band, (l, a, b))| {
            let mut scratch = scratch.get();
            let rgb = self.band(frame, band, &mut scratch);
            dispatch!(self.level, simd => to_opponents(simd, opponents, rgb, [l, a, b]));
        });
        if transpose {
            for (turned, plane) in out.turned.iter().zip(&mut out.planes).take(1 + opponents.planes)
            {
                plane.reshape(Size::new(self.columns.room(), self.size.width));
                let pitch = plane.pitch();
                transpose_into(turned, self.columns, plane.padded_mut(), pitch);
            }
        }
    }
}

/// The working picture.
#[derive(Default)]
pub struct Working {
    /// Luminance and the opponent planes.
    pub planes: [Plane; 3],
    /// The same along the stored axes, for a frame that must be transposed.
    turned: [Plane; 3],
}

/// Writes the columns of `input` as rows that begin every `pitch` samples, in the order of `columns`.
pub fn transpose_into<T: bytemuck::Pod>(
    input: &Plane<T>,
    columns: Columns,
    out: &mut [T],
    pitch: usize,
) {
    // This many rows stay in the cache while their columns are read.
    const ROWS: usize = 16;
    let mut places = columns.places();
    for rows in input.padded().chunks(ROWS * input.pitch()) {
        let places: [usize; ROWS] = std::array::from_fn(|_| places.next().unwrap_or(0));
        for (x, out) in out.chunks_mut(pitch).take(input.size().width).enumerate() {
            rows[x..]
                .iter()
                .step_by(input.pitch())
                .zip(places)
                .for_each(|(from, place)| out[place] = *from);
        }
    }
}

#[simd]
fn to_rgb<S: Simd>(simd: S, matrix: &[[f32; 4]; 3], planes: &mut [Plane; 3]) {
    let mut planes = planes.each_mut().map(Plane::padded_mut);
    for x in (0..planes[0].len()).step_by(S::f32s::LEN) {
        let [a, b, c] =
            [load(simd, planes[0], x), load(simd, planes[1], x), load(simd, planes[2], x)];
        for (plane, row) in planes.iter_mut().zip(matrix) {
            let value = a.mul_add(row[0], b.mul_add(row[1], c.mul_add(row[2], row[3])));
            store::<S>(value.max(0.0).min(255.0), plane, x);
        }
    }
}

fn tone_map(tone: &Tone, planes: &mut [Plane; 3]) {
    let lookup = |curve: &[f32], at: f32| {
        let i = usize::from(at as u8);
        curve[i] + (at - i as f32) * (curve[i + 1] - curve[i])
    };
    let [red, green, blue] = planes.each_mut().map(Plane::padded_mut);
    for ((r, g), b) in red.iter_mut().zip(green).zip(blue) {
        let light = [*r, *g, *b].map(|value| lookup(&tone.decode, value));
        [*r, *g, *b] = tone.gamut.map(|row| {
            let mixed = row[0] * light[0] + row[1] * light[1] + row[2] * light[2];
            lookup(&tone.encode, 255.0 * mixed.clamp(0.0, 1.0).sqrt())
        });
    }
}

#[simd]
fn to_opponents<S: Simd>(simd: S, opponents: Opponents, rgb: &[Plane; 3], out: [&mut [f32]; 3]) {
    let ([red, green, blue], [luminance, first, second]) = (rgb.each_ref().map(Plane::padded), out);
    for x in (0..luminance.len()).step_by(S::f32s::LEN) {
        let [r, g, b] = [load(simd, red, x), load(simd, green, x), load(simd, blue, x)];
        let sum = r + g + b;
        store::<S>(sum * (1.0 / 3.0), luminance, x);
        if opponents.planes == 0 {
            continue;
        }
        let [rg, by] = match opponents.rule {
            Opponency::Rectified => [r - g, b - (r + g) * 0.5],
            Opponency::Chromaticity | Opponency::Merged => {
                chromaticity(simd, [r, g, b], opponents.darkness)
            }
        };
        if opponents.rule == Opponency::Merged {
            store::<S>((rg + by) * 0.5, first, x);
        } else {
            store::<S>(rg, first, x);
            store::<S>(by, second, x);
        }
    }
}

/// RG = κ(r − (g+b)/2) − κ(g − (r+b)/2) and BY = κ(β) − κ(−2(β + |r−g|)), with β = b − (r+g)/2,
/// r + g + b scaled to 255, and κ the clamp to 0..255. Both are 0 where the sum is under `darkness`.
#[inline(always)]
pub fn chromaticity<S: Simd>(simd: S, [r, g, b]: [S::f32s; 3], darkness: f32) -> [S::f32s; 2] {
    chromaticity_within(simd, [r, g, b], darkness, [0.0, 255.0])
}

/// [`chromaticity`] for another range than 0..255.
#[inline(always)]
pub fn chromaticity_within<S: Simd>(
    simd: S,
    [r, g, b]: [S::f32s; 3],
    darkness: f32,
    [low, high]: [f32; 2],
) -> [S::f32s; 2] {
    let (sum, length) = (r + g + b, S::f32s::splat(simd, high - low));
    let scale = sum.simd_lt(darkness).select(S::f32s::splat(simd, 0.0), length / sum);
    let beta = b - (r + g) * 0.5;
    let mut parts = [r - (g + b) * 0.5, g - (r + b) * 0.5, beta, (beta + (r - g).abs()) * -2.0];
    for part in &mut parts {
        *part = (*part * scale).max(low).min(high);
    }
    [parts[0] - parts[1], parts[2] - parts[3]]
}
