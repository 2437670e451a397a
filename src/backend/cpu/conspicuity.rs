//! From one group's source to the sum of its conspicuity maps.

use super::center_surround::{BLOCK, Center, Contrast};
use super::pyramid::{self, Pyramid};
use super::workers::Timer;
use super::{Program, motion, normalize, orientation};
use crate::backend::Stage;
use crate::image::{Plane, Size};
use crate::model::features::{Base, Group, Source};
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
    /// The same for a center: one block.
    block: [Plane; MOST],
    widened: [[Plane; 2]; MOST],
    contrasts: [[Contrast; 2]; MOST],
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
    pub masks: &'a [Plane],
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
            block,
            widened,
            contrasts,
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
        sums.iter_mut().for_each(|sum| clear(sum, program.map()));
        out.peak = 0.0;
        for (index, center) in program.centers.iter().enumerate() {
            timer.time(Stage::CenterSurround, || {
                for (plane, widened) in widened[..planes].iter_mut().enumerate() {
                    for (&(level, ref widen), out) in center.surrounds.iter().zip(widened) {
                        widen.apply(
                            stored.map_or(&surrounds[level][plane], |p| p.level(level)),
                            out,
                        );
                    }
                }
            });
            self.contrast(center, stored, oriented, block, widened, contrasts);
            let floor = Some(plan.pooling[group.channel as usize].floor);
            for (pair, sum) in contrasts.iter_mut().zip(&mut *sums) {
                for (surround, contrast) in pair.iter_mut().enumerate() {
                    timer.time(Stage::CenterSurround, || {
                        center.finish(contrast, &mut normalize.between)
                    });
                    super::combine::apply_prior(
                        self.masks.get(2 * index + surround),
                        &mut contrast.map,
                    );
                    let peak = timer.time(Stage::Normalize, || {
                        program.normalizer.add(&mut contrast.map, floor, normalize, sum)
                    });
                    out.peak = out.peak.max(peak);
                }
            }
        }
        clear(&mut out.map, program.map());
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
        let (program, now) = (self.program, self.inputs.now.level(level));
        let (simd, pitch) = (program.level, now.pitch());
        out.iter_mut().for_each(|plane| plane.reshape(Size::new(now.size().width, count)));
        let mut planes = out.each_mut().map(|plane| plane.padded_mut().chunks_exact_mut(pitch));
        let rows = (first..first + count)
            .map(|y| (y, planes.each_mut().map(|rows| rows.next().unwrap_or_default())));
        if let Source::Motion(detector) = &self.group.source {
            let (planes, has_next) =
                ([now, self.inputs.before.level(level)], program.has_next[level].row(0));
            return self.timer.time(Stage::Motion, || {
                rows.for_each(|(y, out)| motion::row(simd, detector, planes, has_next, y, out))
            });
        }
        let taps = (&program.plan.carriers, &program.border_gains[level]);
        self.timer.time(Stage::Orientation, || {
            rows.for_each(|(y, out)| oriented.row(simd, taps, now, y, out))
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
        contrasts: &mut [[Contrast; 2]; MOST],
    ) {
        for (block, first) in (0..center.height).step_by(BLOCK).enumerate() {
            if stored.is_none() {
                self.derive(
                    center.level,
                    first,
                    BLOCK.min(center.height - first),
                    oriented,
                    derived,
                );
            }
            self.timer.time(Stage::CenterSurround, || {
                for (feature, pair) in self.group.features.iter().zip(&mut *contrasts) {
                    let rows = match stored.map(|pyramid| pyramid.level(center.level)) {
                        Some(plane) => &plane.padded()[first * plane.pitch()..],
                        None => derived[feature.plane].padded(),
                    };
                    center.add(block, rows, &widened[feature.plane], feature.polarity, pair);
                }
            });
        }
    }
}
