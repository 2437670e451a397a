//! Center − surround contrast, halved along y while its rows are in registers.

use fearless_simd::{Level, dispatch, prelude::*};
use fearless_simd_macros::simd;

use super::across::Across;
use super::columns::Columns;
use super::filter::{Filter, load_unchecked, store_unchecked};
use crate::image::{Plane, Size};
use crate::model::features::Polarity;
use crate::model::halving::{CHUNK, Footprint, HALVINGS, SHRINK_TAPS, between};
use crate::model::plan;

/// Center rows that are taken at a time. They leave at least a band of outputs.
pub const BLOCK: usize = 32;
/// The most outputs that a chunk reaches.
const REACH: usize = Footprint::new(SHRINK_TAPS, HALVINGS).span;

/// What four rows of a center need.
#[derive(Clone, Default)]
struct Chunk {
    /// Their weights in each output that they reach.
    weights: [[f32; CHUNK]; REACH],
    /// Their places in their block. Rows past the bottom have no weight, and repeat the last one.
    rows: [usize; CHUNK],
    /// The places of the two rows of each surround that they lie between, and the share of the lower.
    surrounds: [[usize; 2]; 2],
    toward_lower: [[f32; CHUNK]; 2],
}

/// A center level, laid out for this CPU.
pub struct Center {
    simd: Level,
    pub level: usize,
    pub height: usize,
    /// Each surround's level, and what widens it to the center.
    pub surrounds: [(usize, Across); 2],
    footprint: Footprint,
    chunks: Vec<Chunk>,
    /// The samples in a row of the center, and the rows that its first halvings leave.
    width: usize,
    outputs: usize,
    /// Those halvings along x, and any further ones.
    narrow: Across,
    halve: Vec<Filter>,
}

/// One feature's contrast with one surround.
#[derive(Default)]
pub struct Contrast {
    /// As wide as the center: the outputs of the last block, and then the sums that are still open.
    sums: Plane,
    /// The feature map, once it is whole.
    pub map: Plane,
}

impl Center {
    pub fn new(simd: Level, center: &plan::Center, levels: &[Size], columns: &[Columns]) -> Self {
        let (level, height) = (center.level, levels[center.level].height);
        let (first_halvings, further) = center.halve.split_at(center.halve.len().min(HALVINGS));
        let (shrink, footprint) = (
            center.fade.then_all(first_halvings),
            Footprint::new(SHRINK_TAPS, first_halvings.len()),
        );
        let width = columns[level].room();
        let pitch = Plane::<f32>::pitch_for(width);
        let mut chunks = vec![Chunk::default(); height.div_ceil(CHUNK)];
        footprint.weigh(&shrink.y, |chunk, output, row, weight| {
            chunks[chunk].weights[output][row] = weight
        });
        for (number, chunk) in chunks.iter_mut().enumerate() {
            chunk.rows =
                std::array::from_fn(|r| (CHUNK * number + r).min(height - 1) % BLOCK * pitch);
        }
        for (s, (surround, enlarge)) in center.surrounds.iter().enumerate() {
            for (chunk, (upper, toward_lower)) in chunks.iter_mut().zip(between(&enlarge.y)) {
                chunk.surrounds[s] =
                    [upper, (upper + 1).min(levels[*surround].height - 1)].map(|y| y * pitch);
                chunk.toward_lower[s] = toward_lower;
            }
        }
        let stop = level + first_halvings.len();
        Self {
            simd,
            level,
            height,
            surrounds: center.surrounds.each_ref().map(|(surround, enlarge)| {
                (*surround, Across::new(simd, &enlarge.x, columns[*surround], columns[level]))
            }),
            footprint,
            chunks,
            width,
            outputs: shrink.y.outputs(),
            narrow: Across::new(simd, &shrink.x, columns[level], columns[stop]),
            halve: (stop..)
                .zip(further)
                .map(|(l, taps)| Filter::new(simd, taps, columns[l], columns[l + 1]))
                .collect(),
        }
    }

    /// Adds the contrast of a block, whose padded `rows` are compared with the widened `surrounds`.
    /// Blocks must come in order.
    pub fn add(
        &self,
        block: usize,
        rows: &[f32],
        surrounds: &[Plane; 2],
        polarity: Polarity,
        contrasts: &mut [Contrast; 2],
    ) {
        let Footprint { outputs, before, span, .. } = self.footprint;
        let (first, whole) = (block * BLOCK / CHUNK, BLOCK / CHUNK * outputs);
        let chunks = &self.chunks[first..self.chunks.len().min(first + BLOCK / CHUNK)];
        let pitch = Plane::<f32>::pitch_for(self.width);
        let sums = contrasts.each_mut().map(|Contrast { sums, map }| {
            sums.reshape(Size::new(self.width, whole + span - outputs));
            self.narrow.shape(map, self.outputs);
            if block == 0 {
                sums.padded_mut()[whole * pitch..].fill(0.0);
            }
            sums.padded_mut()
        });
        let taken = Block {
            chunks,
            rows,
            surrounds: surrounds.each_ref().map(Plane::padded),
            width: self.width,
            pitch,
        };
        let sign = polarity.sign();
        dispatch!(self.simd, simd => match (outputs, polarity) {
            (1, Polarity::Both) => add_chunks::<_, 2, false>(simd, taken, sign, sums),
            (2, Polarity::Both) => add_chunks::<_, 1, false>(simd, taken, sign, sums),
            (_, Polarity::Both) => add_chunks::<_, 0, false>(simd, taken, sign, sums),
            (1, _) => add_chunks::<_, 2, true>(simd, taken, sign, sums),
            (2, _) => add_chunks::<_, 1, true>(simd, taken, sign, sums),
            (_, _) => add_chunks::<_, 0, true>(simd, taken, sign, sums),
        });
        // The last block also ends the sums that were open.
        let last = first + chunks.len() == self.chunks.len();
        let (top, end) =
            (block * whole, if last { self.outputs + before } else { (block + 1) * whole });
        let ended = top.max(before)..end.min(self.outputs + before);
        for Contrast { sums, map } in contrasts.iter_mut().filter(|_| !ended.is_empty()) {
            let rows = &sums.padded()[(ended.start - top) * pitch..(ended.end - top) * pitch];
            self.narrow.apply_to_rows(rows, pitch, map, ended.start - before);
        }
    }

    /// Makes any further halvings, after the last block.
    pub fn finish(&self, Contrast { sums, map }: &mut Contrast, between: &mut Plane) {
        for halve in &self.halve {
            halve.apply(map, between, sums);
            std::mem::swap(map, sums);
        }
    }
}

/// A block of a center and its surrounds, all with one pitch.
struct Block<'a> {
    chunks: &'a [Chunk],
    rows: &'a [f32],
    surrounds: [&'a [f32]; 2],
    width: usize,
    pitch: usize,
}

#[simd]
fn add_chunks<S: Simd, const HALVINGS: usize, const ONE_SIDED: bool>(
    simd: S,
    block: Block,
    sign: f32,
    [near, far]: [&mut [f32]; 2],
) {
    // The open sums of this many columns stay in the nearest cache.
    const TILE: usize = 160;
    let footprint = const { Footprint::new(SHRINK_TAPS, HALVINGS) };
    let (Footprint { outputs, span, .. }, Block { chunks, rows, surrounds, width, pitch }) =
        (footprint, block);
    let (lanes, zero, last) = (S::f32s::LEN, S::f32s::splat(simd, 0.0), &chunks[chunks.len() - 1]);
    assert!(width % lanes == 0 && width <= pitch && last.rows[CHUNK - 1] + pitch <= rows.len());
    assert!(
        last.surrounds[0][1] + pitch <= surrounds[0].len()
            && last.surrounds[1][1] + pitch <= surrounds[1].len()
    );
    let whole = BLOCK / CHUNK * outputs;
    assert!(
        chunks.len() <= BLOCK / CHUNK
            && (whole + span - outputs) * pitch <= near.len().min(far.len())
    );
    // SAFETY: places only grow from chunk to chunk, and those of the last one are inside their planes.
    let load = |plane: &[f32], at: usize| unsafe { load_unchecked(simd, plane, at) };
    for left in (0..width).step_by(TILE) {
        for (number, chunk) in chunks.iter().enumerate() {
            // The first chunk takes the open sums from where the block before left them.
            let (from, to) = (if number == 0 { whole } else { number * outputs }, number * outputs);
            for x in (left..width.min(left + TILE)).step_by(lanes) {
                let mut contrast = [[zero; CHUNK]; 2];
                for (s, contrast) in contrast.iter_mut().enumerate() {
                    let upper = load(surrounds[s], chunk.surrounds[s][0] + x);
                    let fall = upper - load(surrounds[s], chunk.surrounds[s][1] + x);
                    for (r, contrast) in contrast.iter_mut().enumerate() {
                        let difference = fall.mul_add(
                            chunk.toward_lower[s][r],
                            load(rows, chunk.rows[r] + x) - upper,
                        );
                        *contrast =
                            if ONE_SIDED { (difference * sign).max(0.0) } else { difference.abs() };
                    }
                }
                for (k, weights) in chunk.weights[..span].iter().enumerate() {
                    let (open, at) = ((from + k) * pitch + x, (to + k) * pitch + x);
                    let mut sums = if k + outputs < span {
                        [load(near, open), load(far, open)]
                    } else {
                        [zero; 2]
                    };
                    for (r, &weight) in weights.iter().enumerate() {
                        if footprint.reaches(r, k) {
                            let weight = S::f32s::splat(simd, weight);
                            sums = [
                                contrast[0][r].mul_add(weight, sums[0]),
                                contrast[1][r].mul_add(weight, sums[1]),
                            ];
                        }
                    }
                    // SAFETY: as above.
                    unsafe {
                        (
                            store_unchecked::<S>(sums[0], near, at),
                            store_unchecked::<S>(sums[1], far, at),
                        )
                    };
                }
            }
        }
    }
}
