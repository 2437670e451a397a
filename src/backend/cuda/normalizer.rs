//! The normalization operator N, laid out for the GPU.

use cudarc::driver::LaunchConfig;

use super::driver::Capacity;
use super::launch::per_job;
use super::layout::{
    CutTest, Extent, FEW_MODES, MAP_THREADS, MOST_MODES, Maps, Modes, Normalize, Pooling, SEGMENTS,
};
use super::program::Builder;
use super::slot::Planes;
use super::table::{Table, filter_blocks};
use crate::Channel;
use crate::image::Plane;
use crate::model::config::Stretch;
use crate::model::normalization::{FULL_SCALE, LEAST_MAXIMUM};
use crate::model::taps::{Axis, Taps};

/// Each band reads all of its maps. Past this many in a launch, more bands only wait for the cache.
const MOST_READS: usize = 360;

pub struct Normalizer {
    pub maps: Maps,
    /// Of the feature maps, of their sums, and of the channels that ask for it.
    pub launches: Vec<Normalize>,
    /// Where they leave each channel.
    pub pooling: [Pooling; 5],
    capacity: Capacity,
}

impl Normalizer {
    /// `features` holds each feature's channel.
    pub fn new(builder: &mut Builder, features: &[Channel], feature_maps: Planes) -> Self {
        let (plan, capacity) = (builder.plan, builder.capacity);
        let each = 2 * plan.centers.len();
        let maps = maps(builder, feature_maps, features.len() * each);
        // A workspace in the slot has room for one block for each feature map.
        let blocks = match maps.workspace.spill {
            ..0 => capacity.multiprocessors,
            _ => capacity.multiprocessors.min(features.len() * each),
        };
        let mut launch = |input: i32, count: usize, floors: Vec<f32>| {
            let most = MOST_READS / (floors.len() * count).max(1);
            let bands =
                (blocks / floors.len().max(1)).min(most).clamp(1, plan.map.height.div_ceil(4));
            let in_place = count == 1 && bands == 1;
            Normalize {
                maps: floors.len() as i32,
                bands: bands as i32,
                input,
                count: count as i32,
                out: if in_place {
                    input
                } else {
                    builder.slot.planes(plan.map, floors.len()).at(0)
                },
                masks: -1,
                floors: builder.table.push(&floors),
                peaks: builder.slot.reserve(floors.len()) as i32,
                cut_test: CutTest::default(),
            }
        };
        let floors =
            features.iter().flat_map(|&channel| vec![plan.pooling[channel as usize].floor; each]);
        let mut launches = vec![launch(feature_maps.at(0), 1, floors.collect())];
        let floors = vec![plan.normalization.sum_floor().unwrap_or(0.0); features.len()];
        launches.push(launch(launches[0].out, each, floors));
        let pooling = Channel::ALL.map(|channel| {
            let pooling = plan.pooling[channel as usize];
            let count = features.iter().filter(|&&c| c == channel).count();
            let first = features.iter().position(|&c| c == channel).unwrap_or(0);
            let input = launches[1].out + (first * feature_maps.words()) as i32;
            if !pooling.renormalize || count == 0 {
                return Pooling { input, count: count as i32, gain: pooling.gain };
            }
            launches.push(launch(input, count, vec![pooling.floor]));
            Pooling { input: launches[launches.len() - 1].out, count: 1, gain: pooling.gain }
        });
        let masks = plan
            .prior
            .iter()
            .flat_map(|prior| features.iter().flat_map(|&channel| prior.masks(channel)));
        let masks: Vec<f32> = masks.flat_map(Plane::padded).copied().collect();
        if !masks.is_empty() {
            launches[0].masks = builder.table.push(&masks);
        }
        launches[1].cut_test = cut_test(builder);
        Self { maps, launches, pooling, capacity }
    }

    /// The launches for some `frames`. With `early`, their blocks start before their inputs are there.
    pub fn configured(
        &self,
        frames: usize,
        early: bool,
    ) -> impl Iterator<Item = (Normalize, LaunchConfig)> {
        self.launches.iter().map(move |&job| {
            let job = Normalize { bands: (job.bands / frames as i32).max(1), ..job };
            let blocks = (job.maps * job.bands) as usize + usize::from(job.cut_test.width > 0);
            // Blocks that start early would otherwise pair up on the first free multiprocessors.
            let alone = early && blocks <= self.capacity.multiprocessors;
            let least = if alone { self.capacity.shared_words / 2 + 512 } else { 0 };
            (
                job,
                per_job(blocks, frames, MAP_THREADS, self.maps.workspace.shared_words().max(least)),
            )
        })
    }
}

fn maps(builder: &mut Builder, planes: Planes, blocks: usize) -> Maps {
    let (normalization, mut bank) = (&builder.plan.normalization, Table::default());
    let Extent { width, height, pitch } = planes.extent();
    let buffer = |rows: usize| rows.next_multiple_of(4) * planes.pitch;
    let whole = buffer(planes.size.height);
    let mut maps = Maps {
        width,
        height,
        pitch,
        by_range: (normalization.stretch == Stretch::Range).into(),
        full_scale: FULL_SCALE,
        least_maximum: LEAST_MAXIMUM,
        near: whole as i32,
        far: 2 * whole as i32,
        ..Maps::default()
    };
    let Some(rivalry) = &normalization.rivalry else {
        return Maps { workspace: builder.workspace(&bank, whole, blocks), ..maps };
    };
    let (excitation, inhibition) = (&rivalry.excitation, &rivalry.inhibition);
    let (down, (axis, last)) = match &rivalry.from_modes {
        None => (inhibition.y.clone(), (Axis::X, &inhibition.x)),
        Some(from) => {
            let rows = inhibition.y.outputs();
            let columns = if inhibition.x.outputs() <= FEW_MODES { FEW_MODES } else { MOST_MODES };
            maps.modes = Modes {
                rows: rows as i32,
                next_segment: buffer(rows) as i32,
                columns: columns as i32,
                to: bank.push(&by_column(&inhibition.x, columns, planes)),
                from: bank.push(&by_column(&from.x.transposed(), columns, planes)),
            };
            (inhibition.y.in_parts(SEGMENTS, rows.next_multiple_of(4)), (Axis::Y, &from.y))
        }
    };
    let mut taps = |axis, taps: &Taps| bank.taps(&filter_blocks(axis, taps));
    Maps {
        competes: 1,
        excitation: [taps(Axis::Y, &excitation.y), taps(Axis::X, &excitation.x)],
        inhibition: [taps(Axis::Y, &down), taps(axis, &last.clone().scaled(-1.0))],
        global: rivalry.global,
        workspace: builder.workspace(&bank, 2 * whole + buffer(down.outputs()), blocks),
        ..maps
    }
}

/// Each column's weight in each mode, as `[x / 4][padded + 1][4]`.
fn by_column(modes: &Taps, padded: usize, planes: Planes) -> Vec<[f32; 4]> {
    assert!(modes.outputs() <= padded, "a narrower inhibition is taken at every cell");
    let mut weights = vec![[0.0; 4]; planes.size.width.div_ceil(4) * (padded + 1)];
    for mode in 0..modes.outputs() {
        modes
            .window(mode)
            .for_each(|(x, weight)| weights[x / 4 * (padded + 1) + mode][x % 4] = weight);
    }
    weights
}

fn cut_test(builder: &mut Builder) -> CutTest {
    let out = builder.slot.reserve(1) as i32;
    let Some(test) = builder.plan.cut_test else { return CutTest { out, ..CutTest::default() } };
    let luminance = builder.slot.level(test.level);
    let Extent { width, height, pitch } = luminance.extent();
    CutTest {
        at: luminance.at(0),
        width,
        height,
        pitch,
        change: test.change,
        share: test.share,
        correlation: test.correlation,
        shifted_correlation: test.shifted_correlation,
        reach: test.reach as i32,
        out,
    }
}
