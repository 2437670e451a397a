//! The normalization operator N. Its maps are in strips, and their padding is not positive.

use fearless_simd::{Level, dispatch, prelude::*};
use fearless_simd_macros::simd;

use super::across::{Across, BAND, Band};
use super::columns::Columns;
use super::filter::{Down, Filter, load_unchecked, store_unchecked};
use crate::image::Plane;
use crate::model::config::Stretch;
use crate::model::normalization::{self, FULL_SCALE, LEAST_MAXIMUM, Normalization};
use crate::model::taps::Blocks;

/// One worker's maps.
#[derive(Default)]
pub struct Scratch {
    pub between: Plane,
    modes: Plane,
    /// Inhibition, but for its last pass.
    spread: Plane,
}

/// N, laid out for this CPU.
pub struct Normalizer {
    level: Level,
    columns: Columns,
    stretch: Stretch,
    /// One row: 0 in each column, and the highest value in the padding.
    padding: Plane,
    /// `None` for max-normalization.
    rivalry: Option<Rivalry>,
}

struct Rivalry {
    excitation: (Down, Across),
    to_modes: Option<Filter>,
    /// Along x, and then negated along y: from the modes if there are any, and else from the map.
    inhibition: (Across, Blocks),
    global: f32,
}

impl Rivalry {
    fn new(level: Level, plan: &normalization::Rivalry, columns: Columns) -> Self {
        let modes = Columns::plain(plan.inhibition.x.outputs());
        let (last, from) =
            plan.from_modes.as_ref().map_or((&plan.inhibition, columns), |last| (last, modes));
        Self {
            excitation: (
                Down::new(level, &plan.excitation.y),
                Across::new(level, &plan.excitation.x, columns, columns),
            ),
            to_modes: plan
                .from_modes
                .as_ref()
                .map(|_| Filter::new(level, &plan.inhibition, columns, modes)),
            inhibition: (
                Across::new(level, &last.x, from, columns),
                last.y.clone().scaled(-1.0).blocks(BAND),
            ),
            global: plan.global,
        }
    }
}

impl Normalizer {
    pub fn new(level: Level, plan: &Normalization, columns: Columns) -> Self {
        let mut padding = columns.plane(1, |_, _| -f32::MAX);
        padding.padded_mut().iter_mut().for_each(|value| *value += f32::MAX);
        let rivalry = plan.rivalry.as_ref().map(|rivalry| Rivalry::new(level, rivalry, columns));
        Self { level, columns, stretch: plan.stretch, padding, rivalry }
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
        let (max, squares) = dispatch!(self.level, simd => peak_and_squares(simd, map));
        // N commutes with a positive factor, so the stretch's factor is applied last.
        let (offset, scale) = match (floor, self.stretch) {
            (None, _) => (0.0, 1.0),
            (Some(floor), Stretch::Rms) => {
                let cells = self.columns.width * map.size().height;
                (0.0, (squares / cells as f32).sqrt().max(floor).recip())
            }
            (Some(floor), Stretch::Range) => {
                let min =
                    dispatch!(self.level, simd => lower_to_zero(simd, self.padding.row(0), map));
                if max - min < floor {
                    return max;
                }
                (min, FULL_SCALE / (max - min))
            }
        };
        let Scratch { between, modes, spread } = scratch;
        let Some(rivalry) = &self.rivalry else {
            self.columns.straighten(map, between);
            add_scaled(map, scale * uniqueness(between, scale), sum);
            return max;
        };
        let wide = rivalry.to_modes.as_ref().map_or(&*map, |to_modes| {
            to_modes.apply(map, between, modes);
            modes
        });
        rivalry.inhibition.0.apply(wide, spread);
        let global = rivalry.global * (max - offset);
        let (pitch, width) = (map.pitch(), map.size().width);
        for (band, (rows, sums)) in map
            .padded()
            .chunks(BAND * pitch)
            .zip(sum.padded_mut().chunks_mut(BAND * pitch))
            .enumerate()
        {
            rivalry.excitation.0.band(map, band, between);
            let (first, weights) = rivalry.inhibition.1.group(band);
            let rivals = Rivals {
                rows,
                excitation: rivalry.excitation.1.band(between.padded(), pitch),
                spread: &spread.padded()[first * pitch..],
                weights: weights.as_chunks().0,
                global,
                scale,
            };
            dispatch!(self.level, simd => compete(simd, &rivals, width, pitch, sums));
        }
        max
    }
}

/// sum += gain · map.
pub fn add_scaled(map: &Plane, gain: f32, sum: &mut Plane) {
    sum.padded_mut().iter_mut().zip(map.padded()).for_each(|(sum, value)| *sum += gain * value);
}

#[simd]
fn peak_and_squares<S: Simd>(simd: S, map: &Plane) -> (f32, f32) {
    let zero = S::f32s::splat(simd, 0.0);
    let [mut max, mut squares] = [zero; 2];
    for row in map.rows() {
        // Each row has sums of its own, so that rows overlap in the pipeline.
        let [mut high, mut sum] = [zero; 2];
        for values in row.chunks_exact(S::f32s::LEN) {
            let value = S::f32s::from_slice(simd, values);
            [high, sum] = [high.max(value), value.mul_add(value, sum)];
        }
        [max, squares] = [max.max(high), squares + sum];
    }
    (max.reduce_max(), squares.reduce_sum())
}

/// Subtracts the map's minimum, and returns it.
#[simd]
fn lower_to_zero<S: Simd>(simd: S, padding: &[f32], map: &mut Plane) -> f32 {
    let mut low = S::f32s::splat(simd, f32::MAX);
    for row in map.rows() {
        for (values, padding) in
            row.chunks_exact(S::f32s::LEN).zip(padding.chunks_exact(S::f32s::LEN))
        {
            low =
                low.min(S::f32s::from_slice(simd, values).max(S::f32s::from_slice(simd, padding)));
        }
    }
    let min = low.reduce_min();
    map.rows_mut().flatten().for_each(|value| *value -= min);
    min
}

/// A band of a map, and what competes with it.
struct Rivals<'a> {
    rows: &'a [f32],
    excitation: Band<'a>,
    /// The rows that inhibition's last pass sums, and their weights in each row of the band.
    spread: &'a [f32],
    weights: &'a [[f32; BAND]],
    global: f32,
    scale: f32,
}

/// out += scale · [map + excitation − inhibition − global]₊.
#[simd]
fn compete<S: Simd>(simd: S, rivals: &Rivals, width: usize, pitch: usize, out: &mut [f32]) {
    let (lanes, &Rivals { rows, spread, weights, global, scale, .. }) = (S::f32s::LEN, rivals);
    assert!(
        width % lanes == 0
            && width <= pitch
            && out.len() == rows.len()
            && weights.len() * pitch <= spread.len()
    );
    let count = rows.len() / pitch;
    for (vector, x) in (0..width).step_by(lanes).enumerate() {
        let mut sums = [S::f32s::splat(simd, -global); BAND];
        rivals.excitation.add(simd, vector, &mut sums);
        for (k, weights) in weights.iter().enumerate() {
            // SAFETY: `spread` has a row for each of the weights.
            let value = unsafe { load_unchecked(simd, spread, k * pitch + x) };
            for (sum, &weight) in sums.iter_mut().zip(weights) {
                *sum = value.mul_add(weight, *sum);
            }
        }
        // A fixed number of rounds keeps the sums in registers.
        for (r, &sum) in sums.iter().enumerate() {
            if r == count {
                break;
            }
            let at = r * pitch + x;
            // SAFETY: the band and `out` both have `count` rows.
            unsafe {
                let value = (load_unchecked(simd, rows, at) + sum).max(0.0);
                store_unchecked::<S>(value.mul_add(scale, load_unchecked(simd, out, at)), out, at);
            }
        }
    }
}

/// The 1998 factor on `scale` · map: (10 − m)² for several local maxima of mean m, 100 for one.
fn uniqueness(map: &Plane, scale: f32) -> f32 {
    let (mut count, mut total) = (0, 0.0);
    for y in 1..map.size().height.saturating_sub(1) {
        for (x, &[left, value, right]) in (1..).zip(map.row(y).array_windows()) {
            if scale * value >= LEAST_MAXIMUM
                && value >= left.max(right).max(map.at(x, y - 1)).max(map.at(x, y + 1))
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
