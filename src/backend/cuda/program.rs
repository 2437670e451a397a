//! A plan, laid out for the GPU: the table, the slot, and each stage's arguments.

use super::driver::Capacity;
use super::layout::{
    Attention, Combine, Derive, MOST_QUADS, Pooling, REPORT_FLAGS, Reduce, Workspace,
};
use super::normalizer::Normalizer;
use super::readout::Reader;
use super::slot::{Planes, Slot};
use super::table::{Table, filter_blocks};
use super::tiles;
use super::walks::{self, Jobs, Shrinking};
use crate::image::Plane;
use crate::model::attention::{DEPARTED, LEAST_HELD, NEGLIGIBLE};
use crate::model::config::Opponency;
use crate::model::plan::Plan;
use crate::model::taps::{Axis, Separable, Taps};
use crate::{Channel, Error, Map, Result};

/// The arguments lack only what changes from launch to launch, and addresses.
pub struct Program {
    pub table: Table,
    pub slot_words: usize,
    /// In the table.
    pub prior: Option<i32>,
    pub reduce: Reduce,
    pub pyramid: Vec<Jobs>,
    /// With its number of blocks.
    pub derive: (Derive, usize),
    /// For a lone frame, and for a batch.
    pub center_surround: [Vec<Jobs>; 2],
    pub normalizer: Normalizer,
    pub combine: Combine,
    pub reader: Option<Reader>,
    pub attention: Attention,
    /// In the order of [`Map::ALL`].
    pub outputs: Planes,
}

/// The slot and the table while they are filled.
pub struct Builder<'a> {
    pub plan: &'a Plan,
    pub capacity: Capacity,
    pub slot: Slot,
    pub table: Table,
}

impl Workspace {
    /// Floats of shared memory for a block.
    pub fn shared_words(&self) -> usize {
        if self.spill < 0 { (self.bank.words + self.words) as usize } else { 0 }
    }
}

impl Program {
    /// Reports have room for `reported` maps.
    pub fn new(plan: &Plan, capacity: Capacity, reported: usize) -> Result<Self> {
        let mut builder =
            Builder { plan, capacity, slot: Slot::new(plan), table: Table::default() };
        let channels: Vec<Channel> = plan
            .groups
            .iter()
            .flat_map(|group| group.features.iter().map(|_| group.channel))
            .collect();
        let each = 2 * plan.centers.len();
        let shrinking = Shrinking::new(plan, channels.len(), &mut builder.slot);
        let feature_maps = shrinking.feature_maps;
        let leading_pitch = Plane::<u8>::pitch_for(plan.grid.width);
        let leading = builder.slot.reserve(leading_pitch * plan.grid.height / 4) as i32;
        let outputs = builder.slot.planes(plan.grid, Map::ALL.len());
        if feature_maps.words().max(outputs.words()) > 4 * MOST_QUADS {
            return Err(Error::Cuda(format!(
                "maps of {} cells are too large for the GPU",
                plan.map
            )));
        }
        let normalizer = Normalizer::new(&mut builder, &channels, feature_maps);
        let combine = Combine {
            cut: normalizer.launches[1].cut_test.out,
            leading,
            leading_pitch: leading_pitch as i32,
            ..builder.combine(normalizer.pooling, feature_maps, outputs)
        };
        let reader = plan
            .readout
            .as_ref()
            .map(|readout| Reader::new(readout, outputs, &mut builder.slot, &mut builder.table));
        let mut attention = Attention {
            peaks: normalizer.launches[0].peaks,
            features: normalizer.launches[0].maps,
            still_features: (each
                * channels.iter().filter(|channel| !channel.is_temporal()).count())
                as i32,
            report_stride: (REPORT_FLAGS + reported * outputs.words()) as i32 + outputs.at(0)
                - leading,
            keep: (reported > 1).into(),
            ..attention(plan, &combine)
        };
        if let Some(reader) = &reader {
            // The picture's contrast decides whether there is a target.
            (attention.peaks, attention.features, attention.still_features) =
                (reader.density.contrast, 1, 1);
        }

        let Builder { slot, mut table, .. } = builder;
        Ok(Self {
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
            pyramid: walks::pyramid(plan, &slot, &mut table),
            derive: tiles::derive(plan, &slot, capacity, &mut table),
            center_surround: shrinking.launches(plan, &slot, capacity, &mut table),
            normalizer,
            combine,
            reader,
            attention,
            outputs,
            table,
        })
    }
}

impl Builder<'_> {
    /// `words` of memory for each of `blocks`.
    pub fn workspace(&mut self, bank: &Table, words: usize, blocks: usize) -> Workspace {
        let fits = bank.words().len() + words <= self.capacity.shared_words;
        let spill = if fits { -1 } else { self.slot.reserve(blocks * words) as i32 };
        Workspace { bank: self.table.bank(bank), words: words as i32, spill }
    }

    fn combine(&mut self, channels: [Pooling; 5], maps: Planes, outputs: Planes) -> Combine {
        let unchanged = || Separable::new(|axis| Taps::gain(axis.of(maps.size), |_| 1.0));
        let (smooth, mut bank) =
            (self.plan.smooth.clone().unwrap_or_else(unchanged), Table::default());
        let (x, y) = (
            bank.taps(&filter_blocks(Axis::X, &smooth.x)),
            bank.taps(&filter_blocks(Axis::Y, &smooth.y)),
        );
        // Each channel is pooled, smoothed along y, and weighted.
        let each = (y.span as usize + 4) * maps.pitch + 4 * outputs.pitch;
        let bands = outputs.size.height.div_ceil(4);
        Combine {
            workspace: self.workspace(&bank, channels.len() * each, bands),
            channels,
            map_width: maps.size.width as i32,
            map_pitch: maps.pitch as i32,
            next_map: maps.words() as i32,
            x,
            y,
            maps: outputs.at(0),
            pitch: outputs.pitch as i32,
            ..Combine::default()
        }
    }
}

fn attention(plan: &Plan, combine: &Combine) -> Attention {
    let (rule, Combine { pitch, maps, cut, leading, .. }) = (&plan.attention, *combine);
    Attention {
        width: plan.grid.width as i32,
        height: plan.grid.height as i32,
        pitch,
        maps,
        cut,
        leading,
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
                let capacity = Capacity { shared_words: words, multiprocessors: 20 };
                let program = Program::new(&Plan::new(&config, size, size.into()), capacity, 1);
                assert!(
                    program.is_ok_and(|p| p.normalizer.maps.workspace.shared_words() <= words),
                    "{size}: {:?}",
                    config.pyramid
                );
            }
        }
    }
}
