//! Cuts the pyramid, orientation and center-surround stages into tiles, one for each block.

use std::ops::Range;

use super::layout::{
    self, CenterSurround, Chunk, FEATURE_REACH, ORIENTATION_TILE, PYRAMID_REACH, SHRINK_THREADS,
    Shrink,
};
use super::slot::{Planes, Slot};
use super::table::{Table, filter_blocks, odd_pitch};
use crate::model::features::{Base, Polarity};
use crate::model::plan::{Center, Plan};
use crate::model::taps::{Axis, Blocks, Separable};

/// Input rows that a tile aims for, without its margins. Short tiles lower one frame's latency,
/// and tall ones spend less on margins.
const PYRAMID_ROWS: usize = 32;
const FEATURE_ROWS: usize = 68;
/// Output rows that a feature tile aims for at least, since its margins take seven.
const LEAST_FEATURE_ROWS: usize = 17;
/// Shared memory for a tile, in floats: two blocks fit on a multiprocessor.
const TILE_WORDS: usize = 27_000;

/// One launch over a list of jobs in the table.
#[derive(Clone, Copy, Default)]
pub struct Jobs {
    pub at: i32,
    pub count: usize,
    pub threads: usize,
    pub shared_words: usize,
}

/// How to cut a filter up.
struct Shape {
    maps: usize,
    reach: usize,
    threads: usize,
    rows: usize,
    words: usize,
}

/// Threads for tiles of this filter: enough columns that the margins are a small share.
fn threads_for(taps: &Separable) -> usize {
    (4 * filter_blocks(Axis::X, &taps.x).span).next_power_of_two().clamp(256, SHRINK_THREADS)
}

/// `0..count` in `parts` nearly equal ranges.
fn split(count: usize, parts: usize) -> impl Iterator<Item = Range<usize>> + Clone {
    (0..parts).map(move |part| part * count / parts..(part + 1) * count / parts)
}

/// The inputs that some groups read.
fn inputs(blocks: &Blocks, groups: Range<usize>) -> Range<usize> {
    blocks.starts[groups.start]..blocks.starts[groups.end - 1] + blocks.span
}

/// Floats of shared memory for a tile's chunks and rows.
fn shared_words(tile: &Shrink, maps: usize) -> usize {
    tile.chunks as usize * size_of::<Chunk>() / 4 + maps * (tile.rows * tile.pitch) as usize
}

/// The tiles of a filter with decimation, without source and output.
/// `complete` adds to each chunk; `extra` gives further floats that a tile needs.
fn shrink_tiles(
    table: &mut Table,
    taps: &Separable,
    shape: &Shape,
    complete: impl Fn(usize, &mut Chunk),
    extra: impl Fn(&Shrink) -> usize,
) -> Vec<Shrink> {
    let (across, down) = (filter_blocks(Axis::X, &taps.x), taps.y.transposed().blocks(4));
    assert!(down.span <= shape.reach, "binomial halvings reach a fixed number of rows");
    let chunks: Vec<_> = (0..down.starts.len())
        .map(|index| {
            let (first_row, weights) = down.group(index);
            let mut chunk = Chunk { first_row: first_row as i32, ..Chunk::default() };
            chunk.weights.as_flattened_mut()[..weights.len()].copy_from_slice(weights);
            complete(index, &mut chunk);
            chunk
        })
        .collect();
    let (x, y, gather) = (table.blocks(&across), table.push(&chunks), taps.y.blocks(1));
    let tile = |groups: Range<usize>, rows: Range<usize>| {
        let (columns, lines) = (inputs(&across, groups.clone()), inputs(&gather, rows.clone()));
        let [left, width, first_chunk, end_chunk, pitch] = [
            columns.start,
            columns.len(),
            lines.start / 4,
            lines.end.div_ceil(4),
            odd_pitch(columns.len()),
        ]
        .map(|n| n as i32);
        let [first_group, end_group, top, rows] =
            [groups.start, groups.end, rows.start, rows.len()].map(|n| n as i32);
        Shrink {
            x,
            y,
            left,
            columns: width,
            first_chunk,
            chunks: end_chunk - first_chunk,
            first_group,
            end_group,
            top,
            rows,
            pitch,
            ..Shrink::default()
        }
    };
    let groups = across.starts.len();
    let narrow = |&parts: &usize| {
        split(groups, parts).all(|part| inputs(&across, part).len() <= shape.threads)
    };
    let columns = split(groups, (1..groups).find(narrow).unwrap_or(groups));
    let cut = |strips| {
        split(gather.outputs, strips)
            .flat_map(|rows| columns.clone().map(move |groups| tile(groups, rows.clone())))
    };
    let fits = |&strips: &usize| {
        cut(strips).all(|tile| shared_words(&tile, shape.maps) + extra(&tile) <= shape.words)
    };
    let strips =
        (gather.outputs.div_ceil(shape.rows)..gather.outputs).find(fits).unwrap_or(gather.outputs);
    cut(strips).collect()
}

/// The launches that make every pyramid's upper levels: 1 and 2 from 0, and then four at a time.
pub fn pyramid(plan: &Plan, slot: &Slot, table: &mut Table, shared_limit: usize) -> Vec<Jobs> {
    let top = plan.halve.len();
    let starts = std::iter::once(0).chain((2..top).step_by(4));
    let launch = |from: usize| {
        let (mut jobs, mut shared, threads) = (Vec::new(), 0, 256);
        let mut taps = plan.halve[from].clone();
        for level in from + 1..=top.min(if from == 0 { 2 } else { from + 4 }) {
            if level > from + 1 {
                taps = taps.then(&plan.halve[level - 1]);
            }
            let rows = PYRAMID_ROWS >> (level - from);
            let shape = Shape {
                maps: 1,
                reach: PYRAMID_REACH,
                threads,
                rows,
                words: shared_limit.min(TILE_WORDS),
            };
            for tile in shrink_tiles(table, &taps, &shape, |_, _| (), |_| 0) {
                shared = shared.max(shared_words(&tile, 1));
                jobs.extend(slot.bases.iter().map(|&base| {
                    let out = slot.pyramid(base, level);
                    Shrink {
                        source: slot.pyramid(base, from),
                        out: out.at,
                        out_pitch: out.pitch,
                        gain: 1.0,
                        ..tile
                    }
                }));
            }
        }
        jobs.sort_by_key(|job| -job.chunks);
        Jobs { at: table.push(&jobs), count: jobs.len(), threads, shared_words: shared }
    };
    starts.map(launch).collect()
}

pub fn orientation(plan: &Plan, slot: &Slot, table: &mut Table) -> Jobs {
    let mut jobs = Vec::new();
    for (level, out) in slot.oriented.iter().enumerate().filter(|(_, out)| out.words() > 0) {
        let (gains, layout::Source { at, width, height, pitch, .. }) =
            (&plan.border_gains[level], slot.pyramid(Base::Luminance, level));
        let [blur_gains, energy_gains] =
            [&gains.blur, &gains.energy].map(|axes| axes.each_ref().map(|gains| table.push(gains)));
        let (out, next_plane) = (out.at(0), out.words() as i32);
        for top in (0..height).step_by(ORIENTATION_TILE) {
            jobs.extend((0..width).step_by(ORIENTATION_TILE).map(|left| layout::Orientation {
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
    Jobs {
        at: table.push(&jobs),
        count: jobs.len(),
        threads: layout::ORIENTATION_THREADS,
        shared_words: 0,
    }
}

/// Feature f's map with center c and surround s is map (f · centers + c) · 2 + s of `maps`.
pub fn center_surround(
    plan: &Plan,
    slot: &Slot,
    maps: Planes,
    table: &mut Table,
    shared_limit: usize,
) -> Jobs {
    let threads = threads_for(&plan.centers[0].shrink);
    let (mut jobs, mut shared) = (Vec::new(), 0);
    for (index, center) in plan.centers.iter().enumerate() {
        let stride = plan.levels[center.level].height.div_ceil(plan.map.height);
        let rows = (FEATURE_ROWS / stride).clamp(LEAST_FEATURE_ROWS, 2 * LEAST_FEATURE_ROWS);
        let shape = Shape {
            maps: 2,
            reach: FEATURE_REACH,
            threads,
            rows,
            words: shared_limit.min(TILE_WORDS),
        };
        for tile in center_tiles(center, &shape, table) {
            let far = &tile.surrounds[1];
            shared = shared.max((far.staged + far.width * far.height) as usize);
            let features = plan
                .groups
                .iter()
                .flat_map(|group| group.features.iter().map(|feature| (group.source, feature)));
            jobs.extend(features.enumerate().map(|(number, (source, feature))| {
                let mut job = tile;
                job.shrink.source = slot.source(source, feature.plane, center.level);
                job.shrink.out = maps.at(2 * (number * plan.centers.len() + index));
                (job.shrink.out_pitch, job.shrink.next_map) =
                    (maps.pitch as i32, maps.words() as i32);
                for (surround, (level, _)) in job.surrounds.iter_mut().zip(&center.surrounds) {
                    surround.source = slot.source(source, feature.plane, *level);
                }
                (job.sign, job.shrink.gain) = match feature.polarity {
                    Polarity::Both => (0.0, 1.0),
                    Polarity::On => (1.0, 0.5),
                    Polarity::Off => (-1.0, 0.5),
                };
                job
            }));
        }
    }
    // Long tiles start first.
    jobs.sort_by_key(|job| -job.shrink.chunks);
    Jobs { at: table.push(&jobs), count: jobs.len(), threads, shared_words: shared }
}

/// A center's tiles, without their sources and outputs.
fn center_tiles(center: &Center, shape: &Shape, table: &mut Table) -> Vec<CenterSurround> {
    let enlarge = center.surrounds.each_ref().map(|(_, taps)| (taps.x.blocks(1), taps.y.blocks(4)));
    let across = enlarge.each_ref().map(|(x, _)| table.blocks(x));
    let complete = |index: usize, chunk: &mut Chunk| {
        for (s, (_, down)) in enlarge.iter().enumerate() {
            let (upper, weights) = down.group(index);
            chunk.surround_rows[s] = upper as i32;
            chunk.toward_lower[s] =
                bytemuck::cast_slice(weights).get(1).copied().unwrap_or_default();
        }
    };
    let surrounds = |tile: &Shrink| {
        let mut staged = shared_words(tile, 2);
        [0, 1].map(|s| {
            let (x, y) = &enlarge[s];
            let columns =
                inputs(x, tile.left as usize..x.outputs.min((tile.left + tile.columns) as usize));
            let first = y.starts[tile.first_chunk as usize];
            let rows =
                first..y.inputs.min(y.starts[(tile.first_chunk + tile.chunks) as usize - 1] + 2);
            let [left, top, width, height, at] =
                [columns.start, rows.start, columns.len(), rows.len(), staged].map(|n| n as i32);
            staged += columns.len() * rows.len();
            layout::Surround {
                x: across[s],
                left,
                top,
                width,
                height,
                staged: at,
                ..Default::default()
            }
        })
    };
    let extra = |tile: &Shrink| surrounds(tile).iter().map(|s| (s.width * s.height) as usize).sum();
    let tiles = shrink_tiles(table, &center.shrink, shape, complete, extra);
    tiles
        .into_iter()
        .map(|shrink| CenterSurround { surrounds: surrounds(&shrink), shrink, sign: 0.0 })
        .collect()
}
