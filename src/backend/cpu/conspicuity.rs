//! From one group's source to the sum of its conspicuity maps.

use super::center_surround::{CHUNK, Center, Contrast};
use super::pyramid::{self, Pyramid};
use super::workers::Timer;
use super::{Program, motion, normalize, orientation};
use crate::backend::Stage;
use crate::image::{Plane, Size};
use crate::model::features::{Base, Group, SHIFTS, Source};
use crate::model::orientation::ORIENTATIONS;

/// The most planes, and the most features, in a group.
const MOST: usize = ORIENTATIONS;

/// What a frame's groups are computed from.
#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    pub now: Pyramid<'a>,
    pub before: Pyramid<'a>,
    pub opponents: &'a [Plane],
}

/// A group's result.
#[derive(Default)]
pub struct Conspicuity {
    /// The sum over its features.
    pub map: Plane,
    /// The highest value of any of its feature maps.
    pub peak: f32,
}

/// One worker's planes.
#[derive(Default)]
pub struct Scratch {
    base: Plane,
    upper: Vec<Plane>,
    oriented: orientation::Rows,
    /// Each level's planes, where they are not a Gaussian pyramid: all rows of a surround.
    surrounds: Vec<[Plane; MOST]>,
    /// The same for a center: one chunk.
    chunk: [Plane; MOST],
    widened: [[Plane; 2]; MOST],
    contrasts: [Contrast; MOST],
    feature_map: Plane,
    /// For each feature, the sum of its normalized maps.
    pub sums: [Plane; MOST],
    pub normalize: normalize::Scratch,
}

/// Makes `plane` a map of zeros.
pub fn clear(plane: &mut Plane, size: Size) {
    plane.reshape(size);
    plane.padded_mut().fill(0.0);
}

/// One group of one frame.
pub struct Task<'a> {
    pub program: &'a Program,
    pub timer: &'a Timer,
    pub group: &'a Group,
    pub inputs: Inputs<'a>,
}

impl Task<'_> {
    pub fn run(&self, scratch: &mut Scratch, out: &mut Conspicuity) {
        let Self { program, timer, group, .. } = *self;
        let plan = &program.plan;
        let Scratch {
            base,
            upper,
            oriented,
            surrounds,
            chunk,
            widened,
            contrasts,
            feature_map,
            sums,
            normalize,
        } = scratch;
        let planes = group.features[group.features.len() - 1].plane + 1;
        let stored =
            timer.time(Stage::Pyramid, || self.pyramid(base, &mut normalize.between, upper));
        surrounds.resize_with(plan.levels.len(), Default::default);
        for level in plan.surround_levels().filter(|_| stored.is_none()) {
            self.derive(level, 0, plan.levels[level].height, oriented, &mut surrounds[level]);
        }
        let sums = &mut sums[..group.features.len()];
        sums.iter_mut().for_each(|sum| clear(sum, plan.map));
        out.peak = 0.0;
        let masks = plan.prior.as_ref().map_or(&[][..], |prior| prior.masks(group.channel));
        for (index, center) in program.centers.iter().enumerate() {
            timer.time(Stage::CenterSurround, || {
                for (plane, widened) in widened[..planes].iter_mut().enumerate() {
                    for (surround, out) in center.surrounds.iter().zip(widened) {
                        let level = surround.level;
                        surround.widen.apply(
                            stored.map_or(&surrounds[level][plane], |p| p.level(level)),
                            out,
                        );
                    }
                }
            });
            self.contrast(center, stored, oriented, chunk, widened, contrasts);
            let floor = Some(plan.pooling[group.channel as usize].floor);
            for (contrast, sum) in contrasts.iter().zip(&mut *sums) {
                for (surround, tall) in contrast.sums.iter().enumerate() {
                    timer.time(Stage::CenterSurround, || center.narrow.apply(tall, feature_map));
                    super::combine::apply_prior(masks.get(2 * index + surround), feature_map);
                    let peak = timer.time(Stage::Normalize, || {
                        program.normalizer.add(feature_map, floor, normalize, sum)
                    });
                    out.peak = out.peak.max(peak);
                }
            }
        }
        clear(&mut out.map, plan.map);
        for sum in sums {
            timer.time(Stage::Normalize, || {
                program.normalizer.add(sum, plan.normalization.sum_floor(), normalize, &mut out.map)
            });
        }
    }

    /// The group's Gaussian pyramid, if its source is one.
    fn pyramid<'a>(
        &'a self,
        base: &'a mut Plane,
        between: &mut Plane,
        upper: &'a mut Vec<Plane>,
    ) -> Option<Pyramid<'a>> {
        let (Inputs { now, before, opponents }, level) = (self.inputs, self.program.level);
        let base = match self.group.source {
            Source::Orientation | Source::Motion(_) => return None,
            Source::Pyramid(Base::Luminance) => return Some(now),
            Source::Pyramid(Base::Opponent(plane)) => &opponents[plane],
            Source::Pyramid(Base::Rectified { opponent, sign }) => {
                pyramid::mix(level, [&opponents[opponent]; 2], [sign, 0.0], 0.0, base);
                base
            }
            Source::Pyramid(Base::Difference(negative)) => {
                pyramid::mix(level, [now.base, before.base], [1.0, -1.0], negative.slope(), base);
                base
            }
        };
        pyramid::build(&self.program.halve, base, between, upper);
        Some(Pyramid { base, upper })
    }

    /// Computes `count` rows of motion or orientation, from row `first` of a level on.
    fn derive(
        &self,
        level: usize,
        first: usize,
        count: usize,
        oriented: &mut orientation::Rows,
        out: &mut [Plane; MOST],
    ) {
        let (plan, simd) = (&self.program.plan, self.program.level);
        let (now, size) =
            (self.inputs.now.level(level), Size::new(plan.levels[level].width, count));
        if let Source::Motion(detector) = &self.group.source {
            let before = self.inputs.before.level(level);
            return self.timer.time(Stage::Motion, || {
                for (plane, shift) in out.iter_mut().zip(SHIFTS) {
                    plane.reshape(size);
                    for (y, row) in (first..).zip(plane.rows_mut()) {
                        motion::row(simd, (detector, shift), now, before, y, row);
                    }
                }
            });
        }
        self.timer.time(Stage::Orientation, || {
            let gains = &plan.border_gains[level];
            if first == 0 {
                oriented.start(gains);
            }
            out.iter_mut().for_each(|plane| plane.reshape(size));
            for r in 0..count {
                let rows = out
                    .each_mut()
                    .map(|plane| &mut plane.padded_mut()[r * now.pitch()..][..now.pitch()]);
                oriented.row(simd, (&plan.carriers, gains), now, first + r, rows);
            }
        });
    }

    /// Streams a center's rows through every feature's contrast.
    fn contrast(
        &self,
        center: &Center,
        stored: Option<Pyramid>,
        oriented: &mut orientation::Rows,
        derived: &mut [Plane; MOST],
        widened: &[[Plane; 2]; MOST],
        contrasts: &mut [Contrast; MOST],
    ) {
        let features = &self.group.features;
        contrasts[..features.len()].iter_mut().for_each(|contrast| center.start(contrast));
        for (chunk, first) in (0..center.size.height).step_by(CHUNK).enumerate() {
            if stored.is_none() {
                self.derive(
                    center.level,
                    first,
                    CHUNK.min(center.size.height - first),
                    oriented,
                    derived,
                );
            }
            self.timer.time(Stage::CenterSurround, || {
                for (feature, contrast) in features.iter().zip(&mut *contrasts) {
                    let rows = match stored.map(|pyramid| pyramid.level(center.level)) {
                        Some(plane) => &plane.padded()[first * plane.pitch()..],
                        None => derived[feature.plane].padded(),
                    };
                    center.add(
                        self.program.level,
                        chunk,
                        rows,
                        &widened[feature.plane],
                        feature.polarity,
                        contrast,
                    );
                }
            });
        }
    }
}
