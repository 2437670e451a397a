//! The normalization operator N.

use fearless_simd::{Level, dispatch, prelude::*};
use fearless_simd_macros::simd;

use super::filter::{Filter, load, store};
use crate::image::Plane;
use crate::model::config::Stretch;
use crate::model::normalization::{FULL_SCALE, LEAST_MAXIMUM, Normalization};

/// One worker's maps.
#[derive(Default)]
pub struct Scratch {
    pub between: Plane,
    excitation: Plane,
    inhibition: Plane,
}

/// N, laid out for this CPU.
pub struct Normalizer {
    level: Level,
    stretch: Stretch,
    /// Excitation, inhibition and global inhibition; `None` for max-normalization.
    rivalry: Option<(Filter, Filter, f32)>,
}

#[derive(Clone, Copy)]
pub struct Statistics {
    pub min: f32,
    pub max: f32,
    pub squares: f32,
}

impl Normalizer {
    pub fn new(level: Level, plan: &Normalization) -> Self {
        let rivalry = plan.rivalry.as_ref().map(|rivalry| {
            (
                Filter::separable(level, &rivalry.excitation),
                Filter::through_nodes(level, &rivalry.inhibition, rivalry.from_nodes.as_ref()),
                rivalry.global,
            )
        });
        Self { level, stretch: plan.stretch, rivalry }
    }

    /// Adds N(map) to `sum`, and returns the map's maximum. `floor` asks for the stretch.
    ///
    /// The map is not negative, and is used up.
    pub fn add(
        &self,
        map: &mut Plane,
        floor: Option<f32>,
        scratch: &mut Scratch,
        sum: &mut Plane,
    ) -> f32 {
        let Statistics { min, max, squares } = statistics(self.level, map);
        // N commutes with a positive factor, so the stretch's factor is applied last.
        let (offset, scale) = match (
            floor.or(self.rivalry.is_none().then_some(f32::MIN_POSITIVE.sqrt())),
            self.stretch,
        ) {
            (None, _) => (0.0, 1.0),
            (Some(floor), Stretch::Rms) => {
                (0.0, (squares / map.size().area() as f32).sqrt().max(floor).recip())
            }
            (Some(floor), Stretch::Range) if max - min < floor => return max,
            (Some(_), Stretch::Range) => (min, FULL_SCALE / (max - min)),
        };
        if offset > 0.0 {
            map.padded_mut().iter_mut().for_each(|value| *value -= offset);
        }
        if let Some((excitation, inhibition, global)) = &self.rivalry {
            excitation.apply(map, &mut scratch.between, &mut scratch.excitation);
            inhibition.apply(map, &mut scratch.between, &mut scratch.inhibition);
            dispatch!(self.level, simd => compete(simd, map, scratch, global * (max - offset), scale, sum));
        } else {
            add_scaled(map, scale * uniqueness(map, scale), sum);
        }
        max
    }
}

/// sum += gain · map.
pub fn add_scaled(map: &Plane, gain: f32, sum: &mut Plane) {
    sum.padded_mut().iter_mut().zip(map.padded()).for_each(|(sum, value)| *sum += gain * value);
}

pub fn statistics(level: Level, map: &Plane) -> Statistics {
    dispatch!(level, simd => gather_statistics(simd, map))
}

#[simd]
fn gather_statistics<S: Simd>(simd: S, map: &Plane) -> Statistics {
    let (lanes, width) = (S::f32s::LEN, map.size().width);
    let (zero, first) = (S::f32s::splat(simd, 0.0), S::f32s::splat(simd, map.at(0, 0)));
    let whole = (width - 1) / lanes * lanes;
    let inside = S::f32s::from_fn(simd, |lane| (whole + lane) as f32).simd_lt(width as f32);
    let [mut min, mut max, mut squares] = [first, first, zero];
    for row in map.padded().chunks_exact(map.pitch()) {
        // Each row has sums of its own, so that rows overlap in the pipeline.
        let last = load(simd, row, whole);
        let [mut low, mut high, mut sum] = [
            inside.select(last, first),
            inside.select(last, first),
            inside.select(last * last, zero),
        ];
        for values in row[..whole].chunks_exact(lanes) {
            let value = S::f32s::from_slice(simd, values);
            [low, high, sum] = [low.min(value), high.max(value), value.mul_add(value, sum)];
        }
        [min, max, squares] = [min.min(low), max.max(high), squares + sum];
    }
    Statistics { min: min.reduce_min(), max: max.reduce_max(), squares: squares.reduce_sum() }
}

#[simd]
fn compete<S: Simd>(
    simd: S,
    map: &Plane,
    scratch: &Scratch,
    global: f32,
    scale: f32,
    sum: &mut Plane,
) {
    let sum = sum.padded_mut();
    let [map, excitation, inhibition] =
        [map, &scratch.excitation, &scratch.inhibition].map(|plane| &plane.padded()[..sum.len()]);
    for x in (0..sum.len()).step_by(S::f32s::LEN) {
        let value =
            load(simd, map, x) + load(simd, excitation, x) - load(simd, inhibition, x) - global;
        store::<S>(value.max(0.0).mul_add(scale, load(simd, sum, x)), sum, x);
    }
}

/// The 1998 factor on `scale` · map: (10 − m)² for several local maxima of mean m, 100 for one.
fn uniqueness(map: &Plane, scale: f32) -> f32 {
    let (mut count, mut total) = (0, 0.0);
    for y in 1..map.size().height.saturating_sub(1) {
        for (x, row) in (1..).zip(map.row(y).windows(3)) {
            let value = row[1];
            if scale * value >= LEAST_MAXIMUM
                && value >= row[0].max(row[2]).max(map.at(x, y - 1)).max(map.at(x, y + 1))
            {
                (count, total) = (count + 1, total + scale * value);
            }
        }
    }
    match count {
        0 => 1.0,
        1 => FULL_SCALE * FULL_SCALE,
        _ => (FULL_SCALE - total / count as f32).powi(2),
    }
}
