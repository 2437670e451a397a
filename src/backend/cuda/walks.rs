//! Cuts the pyramid and center-surround stages into bands, one for each warp. `kernels/walk.cuh` tells how
//! they are walked.

use cudarc::driver::LaunchConfig;

use super::driver::Capacity;
use super::launch::per_job;
use super::layout::{
    Bank, Chunk, DIFFERENCE, Extent, NO_CONTRAST, ONE_SIDED, PLAIN, PYRAMID_BAND, PYRAMID_LEAD,
    Streamed, TWO_SIDED, WALK_HALO, Walk,
};
use super::slot::{Planes, Slot};
use super::table::Table;
use crate::model::features::Polarity;
use crate::model::halving::{CHUNK, Footprint, HALVINGS, PYRAMID_TAPS, SHRINK_TAPS, between};
use crate::model::plan::{Center, Plan};
use crate::model::taps::{Axis, Separable, Taps};

const WARP: usize = 32;
const CHUNK_WORDS: usize = size_of::<Chunk>() / 4;
/// The long walks of center-surround for each multiprocessor: of a lone frame, and of one in a batch.
/// Short bands lower the latency, and tall ones spend less on their halos.
const WARPS: [usize; 2] = [6, 1];
/// The most chunks in one of those bands.
const TALLEST: usize = 40;

/// One launch over a list of walks in the table.
pub struct Jobs {
    pub at: i32,
    count: usize,
    shared_words: usize,
}

impl Jobs {
    pub fn configured(&self, frames: usize) -> LaunchConfig {
        per_job(self.count, frames, WARP, self.shared_words)
    }
}

/// The chunks of a plane's columns and rows.
struct Chunks {
    input: Planes,
    across: Vec<Chunk>,
    /// From [`WALK_HALO`] chunks above the plane, to as far below as a band's walk can go.
    down: Vec<Chunk>,
}

impl Chunks {
    fn new(input: Planes) -> Self {
        let empty = |count| vec![Chunk::default(); count];
        let (columns, rows) = (input.size.width.div_ceil(CHUNK), input.size.height.div_ceil(CHUNK));
        Self { input, across: empty(columns), down: empty(rows + 2 * WALK_HALO + 1) }
    }

    fn along<'a>(&mut self, axis: Axis, taps: &'a Separable) -> (&mut [Chunk], &'a Taps) {
        match axis {
            Axis::X => (&mut self.across, &taps.x),
            Axis::Y => (&mut self.down[WALK_HALO..], &taps.y),
        }
    }

    /// Enters a filter's weights, from each chunk's `first` on.
    fn weigh(&mut self, filter: &Separable, footprint: Footprint, first: usize) {
        for axis in [Axis::X, Axis::Y] {
            let (chunks, taps) = self.along(axis, filter);
            footprint.weigh(taps, |chunk, output, input, weight| {
                chunks[chunk].weights[first + output][input] = weight
            });
        }
    }

    /// Enters the enlargement of surround `index`.
    fn compare(&mut self, index: usize, enlarge: &Separable) {
        for axis in [Axis::X, Axis::Y] {
            let (chunks, taps) = self.along(axis, enlarge);
            for (chunk, (first, toward_second)) in chunks.iter_mut().zip(between(taps)) {
                (chunk.surrounds[index], chunk.toward_second[index]) =
                    (first as i32, toward_second);
            }
        }
    }

    /// A walk of the whole height, without planes.
    fn walk(&self, halo: usize, table: &mut Table) -> Walk {
        let words: &[[[i32; 4]; CHUNK_WORDS / 4]] = bytemuck::cast_slice(&self.across);
        let across: Vec<_> =
            (0..CHUNK_WORDS / 4).flat_map(|i| words.iter().map(move |chunk| chunk[i])).collect();
        Walk {
            pitch: self.input.pitch as i32,
            columns: self.across.len() as i32,
            across: table.push(&across),
            halo: halo as i32,
            down: Bank { at: table.push(&self.down) + (WALK_HALO * CHUNK_WORDS) as i32, words: 0 },
            ..Walk::default()
        }
    }
}

/// A plane with its kind of samples and of contrast. A warp's planes agree in both.
type Member = ([usize; 2], Streamed);

/// `walk` once for each warp's worth of columns of the `members`.
fn strips(walk: Walk, mut members: Vec<Member>, table: &mut Table) -> Vec<Walk> {
    members.sort_by_key(|&(kinds, _)| std::cmp::Reverse(kinds));
    let strips = members.chunk_by(|a, b| a.0 == b.0).flat_map(|alike| {
        let planes: Vec<_> = alike.iter().map(|&(_, plane)| plane).collect();
        let ([kind, contrast], count) = (alike[0].0.map(|n| n as i32), planes.len() as i32);
        let walk = Walk { planes: table.push(&planes), count, kind, contrast, ..walk };
        let lanes = (0..count * walk.columns).step_by(WARP - 2 * walk.halo as usize);
        lanes.map(move |lane| Walk {
            first_lane: WALK_HALO as i32 * walk.columns + lane - walk.halo,
            ..walk
        })
    });
    strips.collect()
}

/// A strip's `rows` chunks from `top` on, with `lead` chunks before them and `trail` after.
fn band(strip: &Walk, top: usize, [lead, rows, trail]: [usize; 3]) -> Walk {
    let [top, lead, rows, trail, words] = [top, lead, rows, trail, CHUNK_WORDS].map(|n| n as i32);
    let down =
        Bank { at: strip.down.at + (top - lead) * words, words: (lead + rows + trail) * words };
    Walk { top, lead, rows, down, ..*strip }
}

fn launch(walks: &[Walk], table: &mut Table) -> Jobs {
    let shared_words = walks.iter().map(|walk| walk.down.words as usize).max().unwrap_or(0);
    Jobs { at: table.push(walks), count: walks.len(), shared_words }
}

/// The launches that make every pyramid's upper levels, two at a time.
pub fn pyramid(plan: &Plan, slot: &Slot, table: &mut Table) -> Vec<Jobs> {
    let two_levels = |(level, halve): (usize, &[Separable])| {
        let (mut chunks, mut outs) = (Chunks::new(slot.level(level)), [Extent::default(); 2]);
        for index in 0..halve.len() {
            let footprint = Footprint::new(PYRAMID_TAPS, index + 1);
            chunks.weigh(&halve[0].then_all(&halve[1..=index]), footprint, 4 * index);
            outs[index] = slot.level(level + index + 1).extent();
        }
        let members = slot.bases.iter().map(|&base| {
            let samples = slot.pyramid(base, level);
            let outs = [1, halve.len()].map(|step| slot.pyramid(base, level + step).at);
            (
                [samples.kind, NO_CONTRAST],
                Streamed { at: samples.at, gain: samples.gain, outs, ..Streamed::default() },
            )
        });
        let strips =
            strips(Walk { outs, ..chunks.walk(PYRAMID_LEAD, table) }, members.collect(), table);
        let tops = (0..(outs[0].height as usize).div_ceil(2)).step_by(PYRAMID_BAND);
        let bands = tops.flat_map(|top| {
            strips.iter().map(move |strip| band(strip, top, [PYRAMID_LEAD, PYRAMID_BAND, 1]))
        });
        launch(&bands.collect::<Vec<_>>(), table)
    };
    (0..).step_by(HALVINGS).zip(plan.halve.chunks(HALVINGS)).map(two_levels).collect()
}

/// Where contrast lies on its way to the feature maps.
pub struct Shrinking {
    /// Feature f's map with center c and surround s is map (f · centers + c) · 2 + s.
    pub feature_maps: Planes,
    /// For each center and each of its walks but the last, two planes for each feature.
    between: Vec<Vec<Planes>>,
}

impl Shrinking {
    pub fn new(plan: &Plan, features: usize, slot: &mut Slot) -> Self {
        let mut stops = |center: &Center| {
            let halvings = (HALVINGS..center.halve.len()).step_by(HALVINGS);
            halvings
                .map(|done| slot.planes(plan.levels[center.level + done], 2 * features))
                .collect()
        };
        let between = plan.centers.iter().map(&mut stops).collect();
        slot.margin(plan);
        Self { between, feature_maps: slot.planes(plan.map, features * 2 * plan.centers.len()) }
    }

    /// The launches for a lone frame, and for a batch. The sums are the same either way.
    pub fn launches(
        &self,
        plan: &Plan,
        slot: &Slot,
        capacity: Capacity,
        table: &mut Table,
    ) -> [Vec<Jobs>; 2] {
        let rounds = self.between.iter().map(|stops| stops.len() + 1).max().unwrap_or(0);
        let rounds: Vec<Vec<Walk>> = (0..rounds)
            .map(|round| {
                let centers =
                    (0..plan.centers.len()).filter(|&index| round <= self.between[index].len());
                centers.flat_map(|index| self.strips(plan, slot, index, round, table)).collect()
            })
            .collect();
        WARPS.map(|warps| {
            let warps = warps * capacity.multiprocessors;
            rounds.iter().map(|strips| launch(&bands(strips, warps), table)).collect()
        })
    }

    /// The strips of one of a center's walks.
    fn strips(
        &self,
        plan: &Plan,
        slot: &Slot,
        index: usize,
        round: usize,
        table: &mut Table,
    ) -> Vec<Walk> {
        let (center, stops) = (&plan.centers[index], &self.between[index]);
        let halve = center.halve.chunks(HALVINGS).nth(round).unwrap_or_default();
        let footprint = Footprint::new(SHRINK_TAPS, halve.len());
        let (out, stride, first) = match stops.get(round) {
            Some(&stop) => (stop, 2, 0),
            None => (self.feature_maps, 2 * plan.centers.len(), 2 * index),
        };
        let outs = |feature: usize| [0, 1].map(|s| out.at(first + feature * stride + s));
        let features = plan
            .groups
            .iter()
            .flat_map(|group| group.features.iter().map(|f| (group.source, f)))
            .enumerate();
        let (chunks, members) = if round == 0 {
            let mut chunks = Chunks::new(slot.level(center.level));
            chunks.weigh(&center.fade.then_all(halve), footprint, 0);
            center
                .surrounds
                .iter()
                .enumerate()
                .for_each(|(s, (_, enlarge))| chunks.compare(s, enlarge));
            let members = features.map(|(number, (source, feature))| {
                let at = |level| slot.source(source, feature.plane, level);
                let (samples, surrounds) =
                    (at(center.level), center.surrounds.each_ref().map(|(level, _)| at(*level).at));
                let contrast =
                    if feature.polarity == Polarity::Both { TWO_SIDED } else { ONE_SIDED };
                (
                    [samples.kind, contrast],
                    Streamed {
                        at: samples.at,
                        gain: samples.gain,
                        sign: feature.polarity.sign(),
                        surrounds,
                        outs: outs(number),
                    },
                )
            });
            (chunks, members.collect())
        } else {
            let (input, mut chunks) = (stops[round - 1], Chunks::new(stops[round - 1]));
            chunks.weigh(&halve[0].then_all(&halve[1..]), footprint, 0);
            let members = (0..2 * features.count()).map(|plane| {
                let outs = [outs(plane / 2)[plane % 2]; 2];
                (
                    [PLAIN, NO_CONTRAST],
                    Streamed { at: input.at(plane), outs, ..Streamed::default() },
                )
            });
            (chunks, members.collect())
        };
        let walk = Walk {
            halvings: halve.len() as i32,
            surround_pitches: center
                .surrounds
                .each_ref()
                .map(|(level, _)| slot.level(*level).pitch as i32),
            outs: [out.extent(); 2],
            ..chunks.walk(footprint.radius.div_ceil(CHUNK), table)
        };
        strips(walk, members, table)
    }
}

/// Cuts the strips of center-surround into bands, for about as many `warps`. Long ones come first.
fn bands(strips: &[Walk], warps: usize) -> Vec<Walk> {
    let height = |strip: &Walk| (strip.outs[0].height as usize).div_ceil(CHUNK >> strip.halvings);
    let tallest = (strips.iter().map(height).sum::<usize>() / warps).clamp(2, TALLEST);
    let differs = |strip: &Walk| strip.kind == DIFFERENCE as i32;
    let mut bands = Vec::new();
    for alike in strips.chunk_by(|a, b| a.down.at == b.down.at && differs(a) == differs(b)) {
        let (height, halo) = (height(&alike[0]), alike[0].halo as usize);
        // A difference loads two frames. With a smaller halo, a shorter band wastes no more.
        let tallest = if differs(&alike[0]) { tallest * 7 / 10 } else { tallest };
        let count = height.div_ceil((tallest * (2 * halo + 1)).div_ceil(2 * WALK_HALO + 1));
        for (top, bottom) in (0..count).map(|n| (n * height / count, (n + 1) * height / count)) {
            // One more chunk is loaded ahead.
            bands.extend(
                alike.iter().map(|strip| band(strip, top, [halo.min(top), bottom - top, halo + 1])),
            );
        }
    }
    bands
}
