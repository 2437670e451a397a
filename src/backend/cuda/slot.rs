//! Where each plane of a frame lies in its slot.

use super::layout::{DIFFERENCE, Extent, PLAIN, RECTIFIED};
use crate::image::{Plane, Size};
use crate::model::features::{Base, DIRECTIONS, Source};
use crate::model::orientation::ORIENTATIONS;
use crate::model::plan::Plan;
use crate::{Channel, Error, Result};

/// Planes of one size that follow each other.
#[derive(Clone, Copy, Default)]
pub struct Planes {
    first: usize,
    pub size: Size,
    pub pitch: usize,
}

impl Planes {
    pub fn at(&self, index: usize) -> i32 {
        (self.first + index * self.words()) as i32
    }

    pub fn words(&self) -> usize {
        self.pitch * self.size.height
    }

    pub fn extent(&self) -> Extent {
        let [width, height, pitch] =
            [self.size.width, self.size.height, self.pitch].map(|n| n as i32);
        Extent { width, height, pitch }
    }

    /// A plane as it is stored.
    pub fn plain(&self, index: usize) -> Samples {
        Samples { kind: PLAIN, at: self.at(index), gain: 0.0 }
    }
}

/// A stored plane, or what follows from it and the frame before.
#[derive(Clone, Copy)]
pub struct Samples {
    pub kind: usize,
    pub at: i32,
    pub gain: f32,
}

#[derive(Default)]
pub struct Slot {
    words: usize,
    /// Luminance and the opponent planes.
    pub working: Planes,
    /// The bases of the Gaussian pyramids; luminance comes first.
    pub bases: Vec<Base>,
    /// For each level from 1 on, one plane for each base.
    upper: Vec<Planes>,
    /// For each level; empty where it is not needed.
    pub oriented: Vec<Planes>,
    pub motion: Vec<Planes>,
}

impl Slot {
    pub fn new(plan: &Plan) -> Self {
        let mut slot = Self { bases: vec![Base::Luminance], ..Self::default() };
        slot.bases.extend(plan.groups.iter().filter_map(|group| match group.source {
            Source::Pyramid(base) if base != Base::Luminance => Some(base),
            _ => None,
        }));
        slot.margin(plan);
        slot.working = slot.planes(plan.levels[0], 1 + plan.opponents.planes);
        slot.upper =
            plan.levels[1..].iter().map(|&size| slot.planes(size, slot.bases.len())).collect();
        let used = |level| {
            plan.surround_levels().chain(plan.centers.iter().map(|c| c.level)).any(|l| l == level)
        };
        [slot.oriented, slot.motion] =
            [(Channel::Orientation, ORIENTATIONS), (Channel::Motion, DIRECTIONS)].map(
                |(channel, planes)| {
                    let on = plan.groups.iter().any(|group| group.channel == channel);
                    let sizes = (0..plan.levels.len())
                        .map(|l| if on && used(l) { plan.levels[l] } else { Size::default() });
                    sizes.map(|size| slot.planes(size, planes)).collect()
                },
            );
        slot
    }

    /// Kernels read some rows before and after a plane, and give them no weight.
    pub fn margin(&mut self, plan: &Plan) {
        self.reserve(48 * Plane::<f32>::pitch_for(plan.levels[0].width));
    }

    /// Makes room for planes with the host's pitch, so that they can be copied whole.
    pub fn planes(&mut self, size: Size, count: usize) -> Planes {
        let pitch = Plane::<f32>::pitch_for(size.width);
        Planes { first: self.reserve(count * pitch * size.height), size, pitch }
    }

    /// Makes room for `words`, on a cache line.
    pub fn reserve(&mut self, words: usize) -> usize {
        let at = self.words;
        self.words += words.next_multiple_of(32);
        at
    }

    /// The slot's size. Kernels index it with 32 bits.
    pub fn words(&self) -> Result<usize> {
        let refuse = || {
            Error::Cuda(format!("a {} working picture is too large for the GPU", self.working.size))
        };
        Some(self.words).filter(|&words| i32::try_from(words).is_ok()).ok_or_else(refuse)
    }

    /// A level of the pyramids. Its first plane is luminance.
    pub fn level(&self, level: usize) -> Planes {
        level.checked_sub(1).map_or(self.working, |index| self.upper[index])
    }

    /// A level of the pyramid on `base`.
    pub fn pyramid(&self, base: Base, level: usize) -> Samples {
        let planes = self.level(level);
        match base {
            _ if level > 0 => {
                let index = self.bases.iter().position(|&known| known == base);
                planes.plain(index.expect("every base has a pyramid"))
            }
            Base::Luminance => planes.plain(0),
            Base::Opponent(plane) => planes.plain(1 + plane),
            Base::Rectified { opponent, sign } => {
                Samples { kind: RECTIFIED, at: planes.at(1 + opponent), gain: sign }
            }
            Base::Difference(negative) => {
                Samples { kind: DIFFERENCE, at: planes.at(0), gain: negative.slope() }
            }
        }
    }

    /// One plane of a source at a level.
    pub fn source(&self, source: Source, plane: usize, level: usize) -> Samples {
        match source {
            Source::Pyramid(base) => self.pyramid(base, level),
            Source::Orientation => self.oriented[level].plain(plane),
            Source::Motion(_) => self.motion[level].plain(plane),
        }
    }
}
