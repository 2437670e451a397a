//! Center − surround contrast, shrunk to the map while its rows are in registers.

use fearless_simd::{Level, dispatch, prelude::*};
use fearless_simd_macros::simd;

use super::filter::{Pass, load_unchecked};
use crate::image::{Plane, Size};
use crate::model::features::Polarity;
use crate::model::plan;
use crate::model::taps::{Axis, Blocks};

/// Center rows that are taken at a time. They lie between two rows of each surround.
pub const CHUNK: usize = 4;

/// A surround of a center level, laid out for this CPU.
pub struct Surround {
    pub level: usize,
    pub widen: Pass,
    /// For each chunk, its two surround rows and their weights.
    rows: Blocks,
}

/// A center level, laid out for this CPU.
pub struct Center {
    pub level: usize,
    pub size: Size,
    pub surrounds: [Surround; 2],
    /// For each chunk, the map rows that it adds to.
    scatter: Blocks,
    /// The shrinking along x.
    pub narrow: Pass,
}

/// One feature's contrast with both surrounds: as high as the map, and as wide as the center.
#[derive(Default)]
pub struct Contrast {
    pub sums: [Plane; 2],
    /// Rows of the sums that have been cleared.
    cleared: usize,
}

impl Center {
    pub fn new(level: Level, center: &plan::Center, size: Size) -> Self {
        let shrink = center.fade.then_all(&center.halve);
        Self {
            level: center.level,
            size,
            surrounds: center.surrounds.each_ref().map(|(surround, enlarge)| Surround {
                level: *surround,
                widen: Pass::new(level, Axis::X, &enlarge.x),
                rows: enlarge.y.blocks(CHUNK),
            }),
            scatter: shrink.y.transposed().blocks(CHUNK),
            narrow: Pass::new(level, Axis::X, &shrink.x),
        }
    }

    /// Prepares `contrast` for chunk 0.
    pub fn start(&self, contrast: &mut Contrast) {
        contrast.cleared = 0;
        contrast
            .sums
            .iter_mut()
            .for_each(|sum| sum.reshape(Size::new(self.size.width, self.scatter.inputs)));
    }

    /// Adds the contrast of a chunk, whose padded `rows` are compared with the widened `surrounds`.
    pub fn add(
        &self,
        level: Level,
        chunk: usize,
        rows: &[f32],
        surrounds: &[Plane; 2],
        polarity: Polarity,
        contrast: &mut Contrast,
    ) {
        let pitch = contrast.sums[0].pitch();
        let (first, weights) = self.scatter.group(chunk);
        let end = first + self.scatter.span;
        let sums = contrast.sums.each_mut().map(|sum| {
            sum.padded_mut()[contrast.cleared * pitch..end * pitch].fill(0.0);
            &mut sum.padded_mut()[first * pitch..end * pitch]
        });
        contrast.cleared = end;
        // Rows past the bottom have no weight; they repeat the last one.
        let last = (self.size.height - 1 - chunk * CHUNK).min(CHUNK - 1);
        let chunk = Chunk {
            center: std::array::from_fn(|r| &rows[r.min(last) * pitch..][..pitch]),
            surrounds: [0, 1].map(|d| {
                let (upper, weights) = self.surrounds[d].rows.group(chunk);
                let lower = upper + self.surrounds[d].rows.span - 1;
                let toward_lower =
                    bytemuck::cast_slice(weights).get(1).copied().unwrap_or_default();
                ([upper, lower].map(|y| &surrounds[d].padded()[y * pitch..][..pitch]), toward_lower)
            }),
            weights: bytemuck::cast_slice(weights),
        };
        dispatch!(level, simd => match polarity {
            Polarity::Both => scatter::<_, 0>(simd, chunk, sums),
            Polarity::On => scatter::<_, 1>(simd, chunk, sums),
            Polarity::Off => scatter::<_, -1>(simd, chunk, sums),
        });
    }
}

/// All rows have the same padded length.
struct Chunk<'a> {
    center: [&'a [f32]; CHUNK],
    /// The rows above and below, and the share of the lower one in each center row.
    surrounds: [([&'a [f32]; 2], [f32; CHUNK]); 2],
    /// For each row of the sums, the weight of each center row.
    weights: &'a [[f32; CHUNK]],
}

#[simd]
fn scatter<S: Simd, const SIGN: i8>(simd: S, chunk: Chunk, [near, far]: [&mut [f32]; 2]) {
    let (lanes, pitch) = (S::f32s::LEN, chunk.center[0].len());
    assert!(
        pitch % lanes == 0 && near.len() == chunk.weights.len() * pitch && far.len() == near.len()
    );
    for x in (0..pitch).step_by(lanes) {
        let mut contrast = [[S::f32s::splat(simd, 0.0); CHUNK]; 2];
        for (contrast, ([upper, lower], toward_lower)) in contrast.iter_mut().zip(&chunk.surrounds)
        {
            // SAFETY: every row of a chunk is `pitch` long, a whole number of vectors.
            let (upper, lower) =
                unsafe { (load_unchecked(simd, upper, x), load_unchecked(simd, lower, x)) };
            for r in 0..CHUNK {
                // SAFETY: as above.
                let center = unsafe { load_unchecked(simd, chunk.center[r], x) };
                let difference = (upper - lower).mul_add(toward_lower[r], center - upper);
                contrast[r] = match SIGN {
                    0 => difference.abs(),
                    1 => difference.max(0.0),
                    _ => (-difference).max(0.0),
                };
            }
        }
        let mut at = x;
        for &[a, b, c, d] in chunk.weights {
            let weights = [
                S::f32s::splat(simd, a),
                S::f32s::splat(simd, b),
                S::f32s::splat(simd, c),
                S::f32s::splat(simd, d),
            ];
            for (sums, contrast) in [(&mut *near, &contrast[0]), (&mut *far, &contrast[1])] {
                // SAFETY: the sums hold one row of `pitch` for each row of weights.
                let sum = unsafe { sums.get_unchecked_mut(at..at + lanes) };
                let mut value = S::f32s::from_slice(simd, sum);
                for r in 0..CHUNK {
                    value = contrast[r].mul_add(weights[r], value);
                }
                value.store_slice(sum);
            }
            at += pitch;
        }
    }
}
