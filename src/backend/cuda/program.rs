//! A plan, laid out for the GPU: the table, the slot, and each stage's arguments.

use super::layout::{
    self, Attention, Carriers, Combine, CutTest, MAP_THREADS, MOST_QUADS, Maps, Normalize, Pooling,
    Reduce, Reichardt, Report, Workspace,
};
use super::readout::Reader;
use super::slot::{Planes, Slot};
use super::table::{Table, filter_blocks};
use super::tiles::{self, Jobs};
use crate::image::Plane;
use crate::model::attention::{DEPARTED, LEAST_HELD, NEGLIGIBLE};
use crate::model::config::{Opponency, Stretch};
use crate::model::features::{Base, Source};
use crate::model::normalization::{FULL_SCALE, LEAST_MAXIMUM};
use crate::model::plan::Plan;
use crate::model::taps::{Axis, Separable, Taps};
use crate::{Channel, Error, Map, Result};

/// The most center rows in a tile: for a lone frame, and for a batch.
const TILE_HEIGHTS: [usize; 2] = [44, 400];

/// The arguments lack only what changes from launch to launch, and addresses.
pub struct Program {
    pub table: Table,
    pub slot_words: usize,
    /// In the table.
    pub prior: Option<i32>,
    pub reduce: Reduce,
    pub pyramid: Vec<Jobs>,
    pub orientation: Jobs,
    pub carriers: Carriers,
    pub motion: Jobs,
    pub detector: Reichardt,
    /// For a lone frame, and for a batch.
    pub center_surround: [Jobs; 2],
    pub maps: Maps,
    /// Of the feature maps, of their sums, and of the channels that ask for it.
    pub normalize: Vec<Normalize>,
    pub combine: Combine,
    pub reader: Option<Reader>,
    pub attention: Attention,
    /// In the order of [`Map::ALL`].
    pub outputs: Planes,
}

struct Builder<'a> {
    plan: &'a Plan,
    slot: Slot,
    table: Table,
    /// Floats of shared memory that a block may have.
    shared_words: usize,
}

impl Workspace {
    /// Floats of shared memory for a block.
    pub fn shared_words(&self) -> usize {
        if self.spill < 0 { (self.bank.words + self.words) as usize } else { 0 }
    }
}

impl Program {
    /// A block may have `shared_words` floats of shared memory. Reports have room for `reported` maps.
    pub fn new(plan: &Plan, shared_words: usize, reported: usize) -> Result<Self> {
        let mut builder =
            Builder { plan, slot: Slot::new(plan), table: Table::default(), shared_words };
        let channels: Vec<Channel> = plan
            .groups
            .iter()
            .flat_map(|group| group.features.iter().map(|_| group.channel))
            .collect();
        let each = 2 * plan.centers.len();
        let feature_maps = builder.slot.planes(plan.map, channels.len() * each);
        let outputs = builder.slot.planes(plan.grid, Map::ALL.len());
        if feature_maps.words().max(outputs.words()) > 4 * MOST_QUADS {
            return Err(Error::Cuda(format!(
                "maps of {} cells are too large for the GPU",
                plan.map
            )));
        }
        let maps = builder.maps(feature_maps, channels.len() * each);
        let (mut normalize, pooling) = builder.normalize(&channels, feature_maps);
        let masks = plan
            .prior
            .iter()
            .flat_map(|prior| channels.iter().flat_map(|&channel| prior.masks(channel)));
        let masks: Vec<f32> = masks.flat_map(Plane::padded).copied().collect();
        if !masks.is_empty() {
            normalize[0].masks = builder.table.push(&masks);
        }
        let combine = Combine {
            cut: normalize[1].cut_test.out,
            ..builder.combine(pooling, feature_maps, outputs, reported)
        };
        let reader = plan.readout.as_ref().map(|readout| {
            Reader::new(readout, &combine, outputs, &mut builder.slot, &mut builder.table)
        });
        let mut attention = Attention {
            peaks: normalize[0].peaks,
            features: normalize[0].maps,
            still_features: (each
                * channels.iter().filter(|channel| !channel.is_temporal()).count())
                as i32,
            keep: (reported > 1).into(),
            ..attention(plan, &combine)
        };
        if let Some(reader) = &reader {
            // The picture's contrast decides whether there is a target.
            (attention.peaks, attention.features, attention.still_features) =
                (reader.density.contrast, 1, 1);
        }

        let Builder { slot, mut table, .. } = builder;
        let crate::model::orientation::Carriers { blur, plain, axial, cosine, sine } =
            plan.carriers;
        let orientation = tiles::orientation(plan, &slot, &mut table);
        let detector = plan.groups.iter().find_map(|group| match group.source {
            Source::Motion(d) => Some(Reichardt {
                gain: d.gain,
                slope: d.negative.slope(),
                follows_orientation: (orientation.count > 0).into(),
            }),
            _ => None,
        });
        let program = Self {
            prior: plan.prior.as_ref().map(|prior| table.push(prior.factors.padded())),
            slot_words: slot.words()?,
            reduce: Reduce {
                planes: [0, 1, 2].map(|plane| slot.working.at(plane)),
                pitch: slot.working.pitch as i32,
                opponents: plan.opponents.planes as i32,
                chromatic: (plan.opponents.rule != Opponency::Rectified).into(),
                darkness: plan.opponents.darkness,
                ..Reduce::default()
            },
            pyramid: tiles::pyramid(plan, &slot, &mut table, shared_words),
            orientation,
            motion: tiles::motion(plan, &slot, &mut table),
            detector: detector.unwrap_or_default(),
            carriers: Carriers { blur, plain, axial, cosine, sine },
            center_surround: TILE_HEIGHTS.map(|height| {
                tiles::center_surround(plan, &slot, feature_maps, height, &mut table, shared_words)
            }),
            maps,
            normalize,
            combine,
            reader,
            attention,
            outputs,
            table,
        };
        let mut tiled = program.pyramid.iter().chain(&program.center_surround);
        if tiled.any(|jobs| jobs.shared_words > shared_words) {
            return Err(Error::Cuda(
                "this configuration needs more shared memory than the GPU has".into(),
            ));
        }
        Ok(program)
    }
}

impl Builder<'_> {
    /// `words` of memory for each of `blocks`.
    fn workspace(&mut self, bank: &Table, words: usize, blocks: usize) -> Workspace {
        let fits = bank.words().len() + words <= self.shared_words;
        let spill = if fits { -1 } else { self.slot.reserve(blocks * words) as i32 };
        Workspace { bank: self.table.bank(bank), words: words as i32, spill }
    }

    fn maps(&mut self, planes: Planes, blocks: usize) -> Maps {
        let (normalization, map, mut bank) =
            (&self.plan.normalization, planes.size, Table::default());
        let buffer = |rows: usize| rows.next_multiple_of(4) * planes.pitch;
        let mut words = buffer(map.height);
        let mut maps = Maps {
            width: map.width as i32,
            height: map.height as i32,
            pitch: planes.pitch as i32,
            by_range: (normalization.stretch == Stretch::Range).into(),
            full_scale: FULL_SCALE,
            least_maximum: LEAST_MAXIMUM,
            ..Maps::default()
        };
        if let Some(rivalry) = &normalization.rivalry {
            let ((_, last), earlier) =
                rivalry.inhibition.split_last().expect("inhibition has passes");
            let passes = [(Axis::Y, &rivalry.excitation.y)]
                .into_iter()
                .chain(earlier.iter().map(|(axis, taps)| (*axis, taps)));
            let mut size = map;
            for (index, (axis, taps)) in passes.enumerate() {
                let (along, across) = if axis == Axis::X {
                    (&mut size.width, size.height)
                } else {
                    (&mut size.height, size.width)
                };
                *along = taps.outputs();
                maps.pass[index] = layout::Pass {
                    shift: 0,
                    ..bank.pass(axis, &filter_blocks(axis, taps), across, MAP_THREADS)
                };
                (maps.buffers[index], maps.passes) = (words as i32, index as i32 + 1);
                words += buffer(size.height);
            }
            maps.excitation = bank.taps(&filter_blocks(Axis::X, &rivalry.excitation.x));
            maps.inhibition = bank.taps(&filter_blocks(Axis::Y, &last.clone().scaled(-1.0)));
            maps.global = rivalry.global;
        }
        Maps { workspace: self.workspace(&bank, words, blocks), ..maps }
    }

    /// The launches of N, and where they leave each channel. `features` holds each feature's channel.
    fn normalize(
        &mut self,
        features: &[Channel],
        feature_maps: Planes,
    ) -> (Vec<Normalize>, [Pooling; 5]) {
        let (plan, each) = (self.plan, 2 * self.plan.centers.len());
        let mut launch = |input: i32, count: usize, floors: Vec<f32>| {
            let out =
                if count == 1 { input } else { self.slot.planes(plan.map, floors.len()).at(0) };
            let (maps, peaks) = (floors.len() as i32, self.slot.reserve(floors.len()) as i32);
            Normalize {
                masks: -1,
                maps,
                input,
                count: count as i32,
                out,
                floors: self.table.push(&floors),
                peaks,
                ..Normalize::default()
            }
        };
        let floors =
            features.iter().flat_map(|&channel| vec![plan.pooling[channel as usize].floor; each]);
        let mut launches = vec![launch(feature_maps.at(0), 1, floors.collect())];
        launches.push(launch(
            feature_maps.at(0),
            each,
            vec![plan.normalization.sum_floor().unwrap_or(0.0); features.len()],
        ));
        let pooling = Channel::ALL.map(|channel| {
            let (pooling, count) = (
                plan.pooling[channel as usize],
                features.iter().filter(|&&c| c == channel).count(),
            );
            let input = launches[1].out
                + (features.iter().position(|&c| c == channel).unwrap_or(0) * feature_maps.words())
                    as i32;
            if !pooling.renormalize || count == 0 {
                return Pooling { input, count: count as i32, gain: pooling.gain };
            }
            launches.push(launch(input, count, vec![pooling.floor]));
            Pooling { input: launches[launches.len() - 1].out, count: 1, gain: pooling.gain }
        });
        let test = plan.cut_test.map(|test| {
            let layout::Source { at, width, height, pitch, .. } =
                self.slot.pyramid(Base::Luminance, test.level);
            CutTest {
                at,
                width,
                height,
                pitch,
                change: test.change,
                share: test.share,
                correlation: test.correlation,
                shifted_correlation: test.shifted_correlation,
                reach: test.reach as i32,
                out: 0,
            }
        });
        launches[1].cut_test =
            CutTest { out: self.slot.reserve(1) as i32, ..test.unwrap_or_default() };
        (launches, pooling)
    }

    fn combine(
        &mut self,
        channels: [Pooling; 5],
        maps: Planes,
        outputs: Planes,
        reported: usize,
    ) -> Combine {
        let unchanged = || Separable::new(|axis| Taps::gain(axis.of(maps.size), |_| 1.0));
        let (smooth, mut bank) =
            (self.plan.smooth.clone().unwrap_or_else(unchanged), Table::default());
        let (x, y) = (
            bank.taps(&filter_blocks(Axis::X, &smooth.x)),
            bank.taps(&filter_blocks(Axis::Y, &smooth.y)),
        );
        let bands = outputs.size.height.div_ceil(4);
        // A report is its flags on a cache line, the leading channels, and the maps.
        let (leading, leading_pitch) = (16, Plane::<u8>::pitch_for(outputs.size.width));
        let saliency = leading + leading_pitch * outputs.size.height / 4;
        let [stride, leading, leading_pitch, saliency] =
            [saliency + reported * outputs.words(), leading, leading_pitch, saliency]
                .map(|n| n as i32);
        Combine {
            report: Report { stride, leading, leading_pitch, saliency },
            workspace: self.workspace(&bank, 4 * channels.len() * maps.pitch, bands),
            channels,
            map_width: maps.size.width as i32,
            map_pitch: maps.pitch as i32,
            next_map: maps.words() as i32,
            x,
            y,
            maps: outputs.at(0),
            pitch: outputs.pitch as i32,
            band_peaks: self.slot.reserve(bands) as i32,
            ..Combine::default()
        }
    }
}

fn attention(plan: &Plan, combine: &Combine) -> Attention {
    let (rule, Combine { report, pitch, maps, cut, band_peaks, .. }) = (&plan.attention, *combine);
    Attention {
        report_stride: report.stride,
        width: plan.grid.width as i32,
        height: plan.grid.height as i32,
        pitch,
        maps,
        cut,
        band_peaks,
        threshold: plan.threshold,
        relative: rule.relative.into(),
        falloff: rule.falloff,
        min_peak: rule.min_peak,
        least_held: LEAST_HELD,
        departed: if plan.readout.is_some() { 0.0 } else { DEPARTED },
        inertia: rule.inertia,
        jump_squared: rule.jump_squared,
        limits: rule.limits,
        negligible: NEGLIGIBLE,
        ..Attention::default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Config, Preset, Size};

    #[test]
    fn tiles_fit_the_shared_memory_of_older_gpus() {
        let finer = Config::default().with_setting("picture.longer_side=960").unwrap();
        for config in [Preset::Default.into(), Preset::Ilab.into(), Preset::Itti98.into(), finer] {
            for size in [(64, 64), (640, 480), (1920, 1080), (1080, 1920), (3840, 2160)] {
                let size = Size::new(size.0, size.1);
                let words = (48 * 1024 - 2048) / 4;
                let program = Program::new(&Plan::new(&config, size, size.into()), words, 1);
                assert!(
                    program.is_ok_and(|p| p.maps.workspace.shared_words() <= words),
                    "{size}: {:?}",
                    config.pyramid
                );
            }
        }
    }
}
