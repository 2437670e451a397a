//! A plan, laid out for the GPU: the table, the slot, and each stage's arguments.

use super::layout::{self, Attention, Carriers, Combine, Maps, Normalize, Pass, Reduce};
use super::slot::{Planes, Slot};
use super::table::{Table, odd_pitch};
use super::tiles::{self, Jobs};
use crate::image::Plane;
use crate::model::attention::{LEAST_HELD, NEGLIGIBLE};
use crate::model::config::{Opponency, Stretch};
use crate::model::features::Base;
use crate::model::normalization::{FULL_SCALE, LEAST_MAXIMUM};
use crate::model::plan::Plan;
use crate::model::taps::Axis;
use crate::{Channel, Map, Result};

/// The arguments lack only what changes from launch to launch, and addresses.
pub struct Program {
    pub table: Table,
    pub slot_words: usize,
    pub reduce: Reduce,
    pub pyramid: Vec<Jobs>,
    pub orientation: Jobs,
    pub carriers: Carriers,
    pub center_surround: Jobs,
    pub maps: Maps,
    /// Of the feature maps and then of their sums, each with its number of blocks.
    pub normalize: [(Normalize, usize); 2],
    pub combine: Combine,
    pub attention: Attention,
    /// In the order of [`Map::ALL`].
    pub outputs: Planes,
}

impl Program {
    /// A block may have `shared_words` floats of shared memory. Reports have room for `reported` maps.
    pub fn new(plan: &Plan, shared_words: usize, reported: usize) -> Result<Self> {
        let (mut slot, mut table) = (Slot::new(plan), Table::default());
        let channels: Vec<Channel> = plan
            .groups
            .iter()
            .flat_map(|group| group.features.iter().map(|_| group.channel))
            .collect();
        let (features, each) = (channels.len(), 2 * plan.centers.len());
        let (feature_maps, conspicuity) =
            (slot.planes(plan.map, features * each), slot.planes(plan.map, features));
        let outputs = slot.planes(plan.grid, Map::ALL.len());
        let [peaks, sum_peaks, cut] =
            [features * each, features, 1].map(|words| slot.reserve(words) as i32);
        let mut maps = maps(plan, feature_maps, &mut table);
        let combine =
            Combine { cut, ..combine(plan, &slot, &channels, conspicuity, outputs, &mut table) };
        maps.weights[1] = table.end();
        if 3 * maps.buffer as usize > shared_words {
            maps.spill = slot
                .reserve((features * each).max(Channel::ALL.len()) * 3 * maps.buffer as usize)
                as i32;
        }
        let slot_words = slot.words()?;

        let floors: Vec<f32> =
            channels.iter().flat_map(|&c| vec![plan.pooling[c as usize].floor; each]).collect();
        let (floors, sum_floors) = (
            table.push(&floors),
            table.push(&vec![plan.normalization.sum_floor().unwrap_or(0.0); features]),
        );
        let (input, count) = (feature_maps.at(0), each as i32);
        let still_features =
            count * channels.iter().filter(|channel| !channel.is_temporal()).count() as i32;
        let crate::model::orientation::Carriers { blur, plain, axial, cosine, sine } =
            plan.carriers;
        Ok(Self {
            slot_words,
            reduce: Reduce {
                planes: [0, 1, 2].map(|plane| slot.working.at(plane)),
                pitch: slot.working.pitch as i32,
                opponents: plan.opponents.planes as i32,
                chromatic: (plan.opponents.rule != Opponency::Rectified).into(),
                darkness: plan.opponents.darkness,
                ..Reduce::default()
            },
            pyramid: tiles::pyramid(plan, &slot, &mut table, shared_words),
            orientation: tiles::orientation(plan, &slot, &mut table),
            carriers: Carriers { blur, plain, axial, cosine, sine },
            center_surround: tiles::center_surround(
                plan,
                &slot,
                feature_maps,
                &mut table,
                shared_words,
            ),
            maps,
            normalize: [
                (Normalize { input, count: 1, out: input, floors, peaks }, features * each),
                (
                    Normalize {
                        input,
                        count,
                        out: conspicuity.at(0),
                        floors: sum_floors,
                        peaks: sum_peaks,
                    },
                    features,
                ),
            ],
            combine,
            attention: Attention {
                cut,
                peaks,
                features: count * features as i32,
                still_features,
                ..attention(plan, outputs, reported, &mut table)
            },
            outputs,
            table,
        })
    }

    /// Floats of shared memory for a block of `normalize` or `combine`.
    pub fn workspace_words(&self) -> usize {
        if self.maps.spill < 0 { 3 * self.maps.buffer as usize } else { 0 }
    }
}

fn maps(plan: &Plan, planes: Planes, table: &mut Table) -> Maps {
    let buffer_pitch = odd_pitch(plan.map.width);
    let mut maps = Maps {
        width: plan.map.width as i32,
        height: plan.map.height as i32,
        pitch: planes.pitch as i32,
        buffer: (buffer_pitch * plan.map.height.max(plan.grid.height)) as i32,
        buffer_pitch: buffer_pitch as i32,
        spill: -1,
        weights: [table.end(); 2],
        by_range: (plan.normalization.stretch == Stretch::Range).into(),
        full_scale: FULL_SCALE,
        least_maximum: LEAST_MAXIMUM,
        ..Maps::default()
    };
    if let Some(rivalry) = &plan.normalization.rivalry {
        let mut size = plan.map;
        for (pass, (axis, taps)) in maps
            .pass
            .iter_mut()
            .zip(rivalry.inhibition.iter().chain(&rivalry.excitation.clone().passes()))
        {
            let (along, across) = if *axis == Axis::X {
                (&mut size.width, size.height)
            } else {
                (&mut size.height, size.width)
            };
            *pass = Pass {
                taps: table.filter(*axis, taps),
                along_x: (*axis == Axis::X).into(),
                lines: across as i32,
            };
            *along = taps.outputs();
            maps.passes += 1;
        }
        maps.global = rivalry.global;
    }
    maps
}

/// `features` holds the channel of each conspicuity map.
fn combine(
    plan: &Plan,
    slot: &Slot,
    features: &[Channel],
    conspicuity: Planes,
    outputs: Planes,
    table: &mut Table,
) -> Combine {
    let channels = Channel::ALL.map(|channel| {
        let pooling = plan.pooling[channel as usize];
        layout::Pooling {
            input: conspicuity.at(features.iter().position(|&c| c == channel).unwrap_or(0)),
            count: features.iter().filter(|&&c| c == channel).count() as i32,
            floor: if pooling.renormalize { pooling.floor } else { 0.0 },
            gain: pooling.gain,
            out: outputs.at(Map::Channel(channel).index()),
        }
    });
    let smooth = plan
        .smooth
        .as_ref()
        .map(|taps| (table.filter(Axis::X, &taps.x), table.filter(Axis::Y, &taps.y)));
    let cut_test = plan.cut_test.map(|test| {
        let layout::Source { at, width, height, pitch, .. } =
            slot.pyramid(Base::Luminance, test.level);
        layout::CutTest {
            at,
            width,
            height,
            pitch,
            change: test.change,
            share: test.share,
            correlation: test.correlation,
        }
    });
    let ((x, y), cut_test) = (smooth.unwrap_or_default(), cut_test.unwrap_or_default());
    Combine {
        channels,
        smooth: smooth.is_some().into(),
        x,
        y,
        pitch: outputs.pitch as i32,
        cut_test,
        ..Combine::default()
    }
}

fn attention(plan: &Plan, outputs: Planes, reported: usize, table: &mut Table) -> Attention {
    let rule = &plan.attention;
    // A report is its header on a cache line, the leading channels, and the maps.
    let leading_pitch = Plane::<u8>::pitch_for(plan.grid.width);
    let (report_leading, leading_words) = (16, leading_pitch * plan.grid.height / 4);
    Attention {
        report_stride: (report_leading + leading_words + reported * outputs.words()) as i32,
        report_saliency: (report_leading + leading_words) as i32,
        report_leading: report_leading as i32,
        leading_pitch: leading_pitch as i32,
        width: plan.grid.width as i32,
        height: plan.grid.height as i32,
        pitch: outputs.pitch as i32,
        maps: outputs.at(0),
        threshold: plan.threshold,
        relative: rule.relative.into(),
        // The kernel takes four cells at a time, and so looks past the last one.
        falloff: table.push(&[&rule.falloff[..], &[0.0; 3]].concat()),
        min_peak: rule.min_peak,
        least_held: LEAST_HELD,
        inertia: rule.inertia,
        jump_squared: rule.jump_squared,
        limits: rule.limits,
        negligible: NEGLIGIBLE,
        ..Attention::default()
    }
}
