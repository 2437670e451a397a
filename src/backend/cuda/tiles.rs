//! Cuts the pyramid, orientation and center-surround stages into tiles, one for each block.

use std::ops::Range;

use super::layout::{
    self, Between, CenterSurround, Chunk, ORIENTATION_THREADS, ORIENTATION_TILE, REACH,
    TILE_THREADS,
};
use super::slot::{Planes, Slot};
use super::table::{Table, filter_blocks, row_shift, skewed_pitch};
use crate::model::features::{Base, Polarity};
use crate::model::plan::{Center, Plan};
use crate::model::taps::{Axis, Blocks, Separable};

/// Input samples in a pyramid tile: ten loads of four for each thread.
const PYRAMID_SAMPLES: usize = 40 * TILE_THREADS;
/// Floats of shared memory for each thread of a center-surround tile: 512 threads fit on a multiprocessor.
const FEATURE_WORDS: usize = 110;

/// One launch over a list of jobs in the table.
#[derive(Clone, Copy, Default)]
pub struct Jobs {
    pub at: i32,
    pub count: usize,
    pub threads: usize,
    pub shared_words: usize,
}

/// `0..count` in the fewest nearly equal parts that all `fit`, or in parts of one.
fn split(count: usize, fit: impl Fn(Range<usize>) -> bool) -> Vec<Range<usize>> {
    let cut =
        |parts: usize| (0..parts).map(move |part| part * count / parts..(part + 1) * count / parts);
    cut((1..count).find(|&parts| cut(parts).all(&fit)).unwrap_or(count)).collect()
}

/// The rows that `filter_x` may read of a buffer that has `rows` in use.
fn whole_bands(rows: usize, shift: i32) -> usize {
    rows.next_multiple_of(4 << shift)
}

/// The launches that make every pyramid's upper levels: 1 and 2 from 0, and then several at a time.
pub fn pyramid(plan: &Plan, slot: &Slot, table: &mut Table, shared_limit: usize) -> Vec<Jobs> {
    let top = plan.halve.len();
    // Four outputs of four halvings read 112 x 109 samples.
    let step = if shared_limit >= 20_000 { 4 } else { 3 };
    let launch = |from: usize| {
        let (mut jobs, mut shared, mut taps) = (Vec::new(), 0, plan.halve[from].clone());
        for level in from + 1..=top.min(if from == 0 { 2 } else { from + step }) {
            if level > from + 1 {
                taps = taps.then(&plan.halve[level - 1]);
            }
            for (tile, input, output, words) in
                pyramid_tiles(&taps, table, PYRAMID_SAMPLES.min(shared_limit / 2))
            {
                shared = shared.max(words);
                jobs.extend(slot.bases.iter().map(|&base| {
                    let (mut source, out) = (slot.pyramid(base, from), slot.pyramid(base, level));
                    source.at += input[1] * source.pitch + input[0];
                    layout::Pyramid {
                        source,
                        out: out.at + output[1] * out.pitch + output[0],
                        out_pitch: out.pitch,
                        ..tile
                    }
                }));
            }
        }
        Jobs {
            at: table.push(&jobs),
            count: jobs.len(),
            threads: TILE_THREADS,
            shared_words: shared,
        }
    };
    std::iter::once(0).chain((2..top).step_by(step)).map(launch).collect()
}

/// Each tile with the corners of its input and output, and its floats of shared memory.
fn pyramid_tiles(
    taps: &Separable,
    table: &mut Table,
    samples: usize,
) -> Vec<(layout::Pyramid, [i32; 2], [i32; 2], usize)> {
    let (across, down) = (filter_blocks(Axis::X, &taps.x), filter_blocks(Axis::Y, &taps.y));
    let widest = TILE_THREADS.min(samples / down.span);
    let mut tiles = Vec::new();
    for columns in split(across.starts.len(), |groups| across.reach(groups).len() <= widest) {
        let x = across.part(columns.clone());
        for rows in
            split(down.starts.len(), |groups| down.reach(groups).len() * x.inputs <= samples)
        {
            let (y, pitch, mut bank) =
                (down.part(rows.clone()), skewed_pitch(x.inputs), Table::default());
            let passes = [
                bank.pass(Axis::Y, &y, x.inputs, TILE_THREADS),
                bank.pass(Axis::X, &x, y.outputs, TILE_THREADS),
            ];
            let between =
                whole_bands(y.outputs, if passes[1].split < 0 { passes[1].shift } else { 0 });
            let tile = layout::Pyramid {
                bank: table.bank(&bank),
                rows: y.inputs as i32,
                pitch: pitch as i32,
                passes,
                ..Default::default()
            };
            let input = [across.reach(columns.clone()).start, down.reach(rows.clone()).start]
                .map(|at| at as i32);
            let output = [columns.start, rows.start].map(|group| 4 * group as i32);
            tiles.push((tile, input, output, bank.words().len() + (y.inputs + between) * pitch));
        }
    }
    tiles
}

pub fn orientation(plan: &Plan, slot: &Slot, table: &mut Table) -> Jobs {
    derived(plan, slot, &slot.oriented, [ORIENTATION_TILE; 2], ORIENTATION_THREADS, table)
}

/// A warp takes a row of the tile, four columns to a lane.
pub fn motion(plan: &Plan, slot: &Slot, table: &mut Table) -> Jobs {
    derived(plan, slot, &slot.motion, [128, TILE_THREADS / 32], TILE_THREADS, table)
}

/// Tiles of the luminance levels for which `outputs` has planes.
fn derived(
    plan: &Plan,
    slot: &Slot,
    outputs: &[Planes],
    [columns, rows]: [usize; 2],
    threads: usize,
    table: &mut Table,
) -> Jobs {
    let mut jobs = Vec::new();
    for (level, out) in outputs.iter().enumerate().filter(|(_, out)| out.words() > 0) {
        let (gains, layout::Source { at, width, height, pitch, .. }) =
            (&plan.border_gains[level], slot.pyramid(Base::Luminance, level));
        let [blur_gains, energy_gains] = [&gains.blur, &gains.energy]
            .map(|axes| axes.each_ref().map(|gains| table.intern(gains)));
        let (out, next_plane) = (out.at(0), out.words() as i32);
        for top in (0..height).step_by(rows) {
            jobs.extend((0..width).step_by(columns).map(|left| layout::Derived {
                input: at,
                out,
                next_plane,
                width,
                height,
                pitch,
                left,
                top,
                blur_gains,
                energy_gains,
            }));
        }
    }
    Jobs { at: table.push(&jobs), count: jobs.len(), threads, shared_words: 0 }
}

/// Feature f's map with center c and surround s is map (f · centers + c) · 2 + s of `maps`.
///
/// A tile has at most `height` rows of its center: short tiles lower one frame's latency, and tall
/// ones spend less on margins. The sums are the same either way.
pub fn center_surround(
    plan: &Plan,
    slot: &Slot,
    maps: Planes,
    height: usize,
    table: &mut Table,
    shared_limit: usize,
) -> Jobs {
    let (mut jobs, mut shared) = (Vec::new(), 0);
    let filters: Vec<_> = plan.centers.iter().map(CenterFilters::new).collect();
    // Narrow tiles keep all threads busy on small levels, but wide filters need wide ones.
    let threads = if filters[0].across.span > 64 { TILE_THREADS } else { TILE_THREADS / 2 };
    for (index, (center, filters)) in plan.centers.iter().zip(&filters).enumerate() {
        for (tile, [left, top], corners) in
            filters.tiles(2 * threads, height, shared_limit.min(threads * FEATURE_WORDS), table)
        {
            shared = shared.max(shared_words(&tile));
            let features = plan
                .groups
                .iter()
                .flat_map(|group| group.features.iter().map(|feature| (group.source, feature)));
            jobs.extend(features.enumerate().map(|(number, (source, feature))| {
                let mut job = CenterSurround {
                    source: slot.source(source, feature.plane, center.level),
                    sign: match feature.polarity {
                        Polarity::Both => 0.0,
                        Polarity::On => 1.0,
                        Polarity::Off => -1.0,
                    },
                    out: maps.at(2 * (number * plan.centers.len() + index))
                        + (top * maps.pitch + left) as i32,
                    out_pitch: maps.pitch as i32,
                    next_map: maps.words() as i32,
                    ..tile
                };
                for ((surround, (level, _)), [x, y]) in
                    job.surrounds.iter_mut().zip(&center.surrounds).zip(corners)
                {
                    let layout::Source { at, pitch, .. } =
                        slot.source(source, feature.plane, *level);
                    (surround.at, surround.pitch) = (at + y as i32 * pitch + x as i32, pitch);
                }
                job
            }));
        }
    }
    // Long tiles start first.
    jobs.sort_by_key(|job| (-job.chunks * job.columns, -job.source.kind));
    Jobs { at: table.push(&jobs), count: jobs.len(), threads, shared_words: shared }
}

/// Shared memory holds a tile's bank, its rows and then its surrounds.
fn shared_words(tile: &CenterSurround) -> usize {
    let far = &tile.surrounds[1];
    let rows = tile.bank.words as usize
        + whole_bands(2 * tile.rows as usize, tile.shift) * tile.pitch as usize;
    rows.max((far.staged + far.width * far.height) as usize)
}

/// A center's filters as the kernel walks them.
struct CenterFilters {
    across: Blocks,
    /// For each map row, its rows of the center.
    down: Blocks,
    /// For each chunk, its rows of the map.
    scatter: Blocks,
    /// For each surround: by column, and by chunk.
    enlarge: [(Blocks, Blocks); 2],
}

impl CenterFilters {
    fn new(center: &Center) -> Self {
        let scatter = center.shrink.y.transposed().blocks(4);
        assert!(scatter.span <= REACH, "nine-tap halvings reach a fixed number of rows");
        Self {
            across: filter_blocks(Axis::X, &center.shrink.x),
            down: center.shrink.y.blocks(1),
            scatter,
            enlarge: center
                .surrounds
                .each_ref()
                .map(|(_, taps)| (taps.x.blocks(1), taps.y.blocks(4))),
        }
    }

    /// The tiles without sources and outputs, each with its corner in the map and in both surrounds.
    fn tiles(
        &self,
        width: usize,
        height: usize,
        words: usize,
        table: &mut Table,
    ) -> Vec<(CenterSurround, [usize; 2], [[usize; 2]; 2])> {
        let mut tiles = Vec::new();
        // Margins take a whole span of columns and rows. Wide filters come with large centers, which
        // fill the GPU even with tall tiles.
        let (widest, tallest) = (
            width.max(2 * self.across.span),
            height.max(7 * self.down.span / 4).max(self.down.span.pow(2) / 36),
        );
        let middle = self.down.outputs / 2..self.down.outputs.min(self.down.outputs / 2 + 4);
        let narrow = |groups: Range<usize>| {
            self.across.reach(groups.clone()).len() <= widest
                && shared_words(&self.tile(groups, middle.clone()).0) <= words
        };
        for groups in split(self.across.starts.len(), narrow) {
            let fit = |rows: Range<usize>| {
                self.down.reach(rows.clone()).len() <= tallest
                    && shared_words(&self.tile(groups.clone(), rows).0) <= words
            };
            for rows in split(self.down.outputs, fit) {
                let (tile, bank) = self.tile(groups.clone(), rows.clone());
                let corners = self
                    .enlarge
                    .each_ref()
                    .map(|(x, y)| [x.starts[tile.left as usize], y.starts[tile.top as usize / 4]]);
                tiles.push((
                    CenterSurround { bank: table.bank(&bank), ..tile },
                    [4 * groups.start, rows.start],
                    corners,
                ));
            }
        }
        tiles
    }

    fn tile(&self, groups: Range<usize>, rows: Range<usize>) -> (CenterSurround, Table) {
        let (x, columns, lines) = (
            self.across.part(groups.clone()),
            self.across.reach(groups),
            self.down.reach(rows.clone()),
        );
        let (numbers, mut bank) = (lines.start / 4..lines.end.div_ceil(4), Table::default());
        let chunks: Vec<_> = numbers.clone().map(|number| self.chunk(number, rows.start)).collect();
        bank.push(&chunks);
        let mut surrounds = self.enlarge.each_ref().map(|(across, down)| {
            // Padding has no weight, and repeats the last column.
            let places = columns.clone().map(|column| across.group(column.min(across.outputs - 1)));
            let left = across.starts[columns.start];
            let between = |(first, weights): (usize, &[f32])| Between {
                first: (first - left) as i32,
                toward_second: weights.get(1).copied().unwrap_or(0.0),
            };
            let places: Vec<_> = places.map(between).collect();
            let top = down.starts[numbers.start];
            layout::Surround {
                width: places[places.len() - 1].first + 2,
                height: (down.starts[numbers.end - 1] + 2 - top) as i32,
                columns: bank.push(&places),
                ..Default::default()
            }
        });
        let (taps, pitch) = (bank.taps(&x), skewed_pitch(columns.len()));
        surrounds[0].staged = (bank.words().len() + 2 * rows.len() * pitch) as i32;
        surrounds[1].staged = surrounds[0].staged + surrounds[0].width * surrounds[0].height;
        let tile = CenterSurround {
            surrounds,
            bank: layout::Bank { at: 0, words: bank.words().len() as i32 },
            left: columns.start as i32,
            top: 4 * numbers.start as i32,
            columns: columns.len() as i32,
            chunks: chunks.len() as i32,
            reach: self.scatter.span as i32,
            first_row: chunks[0].first_row,
            rows: rows.len() as i32,
            pitch: pitch as i32,
            x: taps,
            // A band takes 4 · 2^shift rows, and should not be mostly spare.
            shift: row_shift(&x).min((rows.len() / 2).max(1).ilog2() as i32),
            ..Default::default()
        };
        (tile, bank)
    }

    /// A chunk of a tile whose first map row is `top`.
    fn chunk(&self, number: usize, top: usize) -> Chunk {
        let (first_row, weights) = self.scatter.group(number);
        let mut chunk = Chunk { first_row: first_row as i32 - top as i32, ..Chunk::default() };
        chunk.weights.as_flattened_mut()[..weights.len()].copy_from_slice(weights);
        for (s, (_, down)) in self.enlarge.iter().enumerate() {
            let (upper, weights) = down.group(number);
            chunk.surround_rows[s] = upper as i32;
            chunk.toward_lower[s] =
                bytemuck::cast_slice(weights).get(1).copied().unwrap_or_default();
        }
        chunk
    }
}
