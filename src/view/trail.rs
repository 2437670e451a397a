//! The places where attention has lately been.

use super::paint::{Point, length};
use crate::{Analysis, Fixation};

/// The most stops that a trail keeps while it grows.
const STOPS: usize = 8;
/// Seconds until a stop that attention has left is gone.
const FADE: f64 = 3.0;
/// A target that moves further than this share of the longer side begins a new stop.
const JUMP: f32 = 0.05;

#[derive(Clone, Copy, Debug)]
pub(super) struct Stop {
    /// In pixels of the picture.
    pub at: Point,
    /// Counts from 1.
    pub number: usize,
    /// When attention was last there.
    seen: f64,
}

/// A scanpath that grows with each frame and fades, or a fixed one.
#[derive(Clone, Debug, Default)]
pub(super) struct Trail {
    stops: Vec<Stop>,
    time: f64,
    fixed: bool,
    /// Stops stay while it grows.
    pub lasting: bool,
}

impl Trail {
    pub fn clear(&mut self) {
        self.stops.clear();
        self.fixed = false;
    }

    /// Shows these fixations, without fading, until the next [`Trail::clear`].
    pub fn fix(&mut self, scanpath: &[Fixation]) {
        self.stops.clear();
        self.stops.extend(scanpath.iter().zip(1..).map(|(Fixation { target, .. }, number)| Stop {
            at: (target.x, target.y),
            number,
            seen: 0.0,
        }));
        self.fixed = true;
    }

    pub fn is_fixed(&self) -> bool {
        self.fixed
    }

    pub fn follow(&mut self, analysis: &Analysis) {
        if self.fixed {
            return;
        }
        self.time = analysis.time;
        let ages = 0.0..if self.lasting { f64::INFINITY } else { FADE };
        self.stops.retain(|stop| !analysis.cut && ages.contains(&(self.time - stop.seen)));
        let Some(target) = analysis.targets.first() else { return };
        let jump = JUMP * analysis.picture.longer_side() as f32;
        let stayed = |last: &mut Stop| length(last.at.0 - target.x, last.at.1 - target.y) <= jump;
        let next = self.stops.last().map_or(1, |last| last.number + 1);
        let number = self.stops.pop_if(stayed).map_or(next, |last| last.number);
        if self.stops.len() >= STOPS && !self.lasting {
            self.stops.remove(0);
        }
        self.stops.push(Stop { at: (target.x, target.y), number, seen: self.time });
    }

    /// The stops from the oldest on, each with its opacity.
    pub fn stops(&self) -> impl Iterator<Item = (Stop, f32)> + Clone {
        let faded =
            |stop: Stop| if self.is_numbered() { 0.0 } else { (self.time - stop.seen) / FADE };
        self.stops.iter().map(move |&stop| (stop, 1.0 - faded(stop) as f32))
    }

    /// Whether its stops stay, and carry their numbers.
    pub fn is_numbered(&self) -> bool {
        self.fixed || self.lasting
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::image::Rect;
    use crate::{Channel, Size, Target};

    fn numbers(frames: &[(f64, f32, bool)]) -> Vec<usize> {
        let mut trail = Trail::default();
        for &(time, x, cut) in frames {
            let (channel, region) = (Channel::Color, Rect::default());
            let targets = vec![Target { x, y: 9.0, strength: 1.0, channel, region, cell: (0, 0) }];
            let picture = Size::new(1000, 500);
            trail.follow(&Analysis { time, cut, targets, picture, ..Analysis::default() });
        }
        trail.stops().map(|(stop, _)| stop.number).collect()
    }

    #[test]
    fn pursuit_is_one_stop_and_a_jump_another() {
        assert_eq!(numbers(&[(0.0, 0.0, false), (0.1, 40.0, false), (0.2, 80.0, false)]), [1]);
        assert_eq!(numbers(&[(0.0, 0.0, false), (0.1, 80.0, false)]), [1, 2]);
    }

    #[test]
    fn age_a_cut_and_going_back_each_drop_stops() {
        assert_eq!(numbers(&[(0.0, 0.0, false), (2.0, 80.0, false), (4.0, 0.0, false)]), [2, 3]);
        assert_eq!(numbers(&[(0.0, 0.0, false), (0.1, 80.0, true)]), [1]);
        assert_eq!(numbers(&[(1.0, 0.0, false), (0.0, 80.0, false)]), [1]);
    }
}
