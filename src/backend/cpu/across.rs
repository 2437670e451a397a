//! Linear filters along x, between any two orders of columns.

use std::ops::Range;

use fearless_simd::{Level, dispatch, prelude::*};
use fearless_simd_macros::simd;

use super::columns::Columns;
use super::filter::{lanes, load_unchecked, store_unchecked};
use crate::image::{Plane, Size};
use crate::model::taps::Taps;

/// Rows that are filtered at a time: enough sums to hide the latency of a multiply-add.
pub const BAND: usize = 8;

/// A filter along x. Each vector of outputs is a sum of terms: a vector of weights times what lies at
/// some offset in the row.
pub struct Across {
    level: Level,
    /// The samples of a row that terms read.
    reach: usize,
    outputs: usize,
    vectors: Vec<Terms>,
    offsets: Vec<u32>,
    /// One row.
    weights: Plane,
}

/// The terms of one vector of outputs.
struct Terms {
    offsets: Range<usize>,
    /// This many take the vector at their offset, and the others the one sample there.
    whole: usize,
    weights: usize,
}

impl Across {
    pub fn new(level: Level, taps: &Taps, from: Columns, to: Columns) -> Self {
        let places: Vec<_> = from.places().collect();
        // Between strips, a tap is at the same offset for all lanes.
        let in_strips = !from.is_plain() && !to.is_plain();
        let room = if in_strips { Plane::<f32>::pitch_for(from.room()) } else { 0 };
        Self::with_terms(level, taps, &places, to, room)
    }

    /// A filter on inputs that lie at any `places`.
    pub fn scattered(level: Level, taps: &Taps, places: &[usize], to: Columns) -> Self {
        Self::with_terms(level, taps, places, to, 0)
    }

    /// A tap is part of a whole vector wherever that lies within the first `room` samples.
    fn with_terms(level: Level, taps: &Taps, places: &[usize], to: Columns, room: usize) -> Self {
        let lanes = lanes(level);
        let mut outputs = vec![usize::MAX; to.room().next_multiple_of(lanes)];
        to.places().enumerate().for_each(|(output, place)| outputs[place] = output);
        // The latest term at each offset.
        let mut terms = vec![None; places.iter().max().map_or(0, |last| last + 1)];
        let (mut vectors, mut offsets, mut weights) = (Vec::<Terms>::new(), Vec::new(), Vec::new());
        let mut reach = 0;
        for outputs in outputs.chunks(lanes) {
            let (first, at) = (offsets.len(), weights.len());
            let [whole, _] = [true, false].map(|whole| {
                let own = offsets.len();
                for (lane, &output) in outputs.iter().enumerate().filter(|_| room > 0 || !whole) {
                    for (input, weight) in taps.window(output) {
                        let start =
                            places[input].checked_sub(lane).filter(|start| start + lanes <= room);
                        if start.is_some() != whole {
                            continue;
                        }
                        let offset = start.unwrap_or(places[input]);
                        let term = terms[offset].filter(|&term| term >= own).unwrap_or_else(|| {
                            reach = reach.max(offset + if whole { lanes } else { 1 });
                            offsets.push(offset as u32);
                            weights.resize(weights.len() + lanes, 0.0);
                            offsets.len() - 1
                        });
                        terms[offset] = Some(term);
                        weights[at + (term - first) * lanes + lane] = weight;
                    }
                }
                offsets.len() - own
            });
            // Most vectors have the weights of the one before.
            let known = vectors
                .last()
                .map(|last| last.weights)
                .filter(|&last| weights[last..at] == weights[at..]);
            weights.truncate(known.map_or(weights.len(), |_| at));
            vectors.push(Terms {
                offsets: first..offsets.len(),
                whole,
                weights: known.unwrap_or(at),
            });
        }
        let weights = Plane::from_fn(Size::new(weights.len(), 1), |x, _| weights[x]);
        Self { level, reach, outputs: to.room(), vectors, offsets, weights }
    }

    /// Makes `out` a plane of outputs.
    pub fn shape(&self, out: &mut Plane, height: usize) {
        out.reshape(Size::new(self.outputs, height));
    }

    /// Filters every row of `input` into `out`, which takes the right size.
    pub fn apply(&self, input: &Plane, out: &mut Plane) {
        self.shape(out, input.size().height);
        self.apply_to_rows(input.padded(), input.pitch(), out, 0);
    }

    /// Filters `rows`, which begin every `pitch` samples, into those of `out` from `top` on. Padding in
    /// the last vector and in the last strips becomes 0.
    pub fn apply_to_rows(&self, rows: &[f32], pitch: usize, out: &mut Plane, top: usize) {
        let out_pitch = out.pitch();
        let out = &mut out.padded_mut()[top * out_pitch..][..rows.len() / pitch * out_pitch];
        dispatch!(self.level, simd => filter_rows(simd, self, rows, pitch, out, out_pitch));
    }

    /// Up to [`BAND`] rows. A short band repeats its last row.
    #[inline(always)]
    pub fn band<'a>(&'a self, rows: &'a [f32], pitch: usize) -> Band<'a> {
        assert!(self.reach <= pitch);
        let last = rows.len() / pitch - 1;
        Band {
            filter: self,
            offsets: &self.offsets,
            weights: self.weights.padded(),
            rows: std::array::from_fn(|r| &rows[r.min(last) * pitch..][..pitch]),
        }
    }
}

/// Rows that a filter can be applied to.
pub struct Band<'a> {
    filter: &'a Across,
    offsets: &'a [u32],
    weights: &'a [f32],
    rows: [&'a [f32]; BAND],
}

impl Band<'_> {
    /// Adds one vector of outputs for each row to `sums`.
    #[inline(always)]
    pub fn add<S: Simd>(&self, simd: S, vector: usize, sums: &mut [S::f32s; BAND]) {
        let terms = &self.filter.vectors[vector];
        let first = terms.offsets.start;
        // SAFETY: each term has its offset and a vector of weights.
        let term = |term: usize| unsafe {
            let weights =
                load_unchecked(simd, self.weights, terms.weights + (term - first) * S::f32s::LEN);
            (*self.offsets.get_unchecked(term) as usize, weights)
        };
        for index in first..first + terms.whole {
            let (at, weights) = term(index);
            for (sum, row) in sums.iter_mut().zip(self.rows) {
                // SAFETY: every row holds the filter's reach, which counts the whole vector.
                *sum = weights.mul_add(unsafe { load_unchecked(simd, row, at) }, *sum);
            }
        }
        for index in first + terms.whole..terms.offsets.end {
            let (at, weights) = term(index);
            for (sum, row) in sums.iter_mut().zip(self.rows) {
                // SAFETY: every row holds the filter's reach.
                *sum = weights.mul_add(unsafe { *row.get_unchecked(at) }, *sum);
            }
        }
    }
}

#[simd]
fn filter_rows<S: Simd>(
    simd: S,
    filter: &Across,
    rows: &[f32],
    pitch: usize,
    out: &mut [f32],
    out_pitch: usize,
) {
    let lanes = S::f32s::LEN;
    assert!(
        filter.vectors.len() * lanes <= out_pitch && out.len() / out_pitch == rows.len() / pitch
    );
    for (rows, out) in rows.chunks(BAND * pitch).zip(out.chunks_mut(BAND * out_pitch)) {
        let (band, last) = (filter.band(rows, pitch), rows.len() / pitch - 1);
        for vector in 0..filter.vectors.len() {
            let mut sums = [S::f32s::splat(simd, 0.0); BAND];
            band.add(simd, vector, &mut sums);
            let mut at = vector * lanes;
            for (r, sum) in sums.into_iter().enumerate() {
                // SAFETY: `out` has as many rows as the band, and each has room for every vector.
                unsafe { store_unchecked::<S>(sum, out, at) };
                at += if r < last { out_pitch } else { 0 };
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::taps::binomial;

    #[test]
    fn any_order_of_columns_gives_the_same_sums() {
        let mut random = fastrand::Rng::with_seed(1);
        for level in [Level::new(), Level::baseline()].repeat(200) {
            let (width, height) = (random.usize(1..150), random.usize(1..20));
            let taps =
                Taps::smooth(width, &binomial(1 + 2 * random.usize(..8)), random.usize(1..4));
            let [from, to] = [width, taps.outputs()].map(|width| match random.usize(..4) {
                0 => Columns::plain(width),
                spare => Columns::in_strips(width, width + 5 * (spare - 1), lanes(level)),
            });
            let value = |x: usize, y: usize| ((x * 37 + y * 11) % 64) as f32;
            let (mut out, mut found) = (Plane::default(), Plane::default());
            Across::new(level, &taps, from, to).apply(&from.plane(height, value), &mut out);
            to.straighten(&out, &mut found);
            for (y, row) in found.rows().enumerate() {
                let input: Vec<_> = (0..width).map(|x| f64::from(value(x, y))).collect();
                let close = |(&a, b): (&f32, f64)| (f64::from(a) - b).abs() < 1e-4;
                assert!(row.iter().zip(taps.apply(&input)).all(close), "{from:?} to {to:?}");
            }
        }
    }
}
