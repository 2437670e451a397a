//! The crop's path: a few seconds of lookahead, and nothing older.
//!
//! Within a shot the path p minimizes Σ loss(p)·dt + [`INERTIA`]·Σ |Δp|, by dynamic programming.
//! The second term makes it hold still unless a move pays. A raised cosine then eases each move.

use std::collections::VecDeque;

use super::window::{PLACES, Window};
use crate::image::Rect;
use crate::{Analysis, Result};

/// A move by the crop's length costs as much as missing all saliency for this many seconds.
const INERTIA: f32 = 0.25;
/// The fastest pan, in lengths of the crop a second.
const TOP_SPEED: f32 = 1.5;
/// Seconds of later frames that are seen before a frame's place is decided.
const LOOKAHEAD: f64 = 3.0;
/// Seconds on each side of a frame over which a move is eased.
const EASING: f64 = 0.6;
/// The most frames in either of those spans, which bounds memory and time at any frame rate.
const MOST_FRAMES: usize = 512;
/// The longest that a frame counts for, in seconds.
const LONGEST_FRAME: f64 = 1.0;

/// A frame's crop.
#[derive(Clone, Copy)]
pub(super) struct Crop {
    pub time: f64,
    pub rect: Rect,
    /// Cuts so far.
    pub shot: u64,
}

type Emit<'a> = &'a mut dyn FnMut(Crop) -> Result<()>;

/// A frame whose place is open.
struct Open {
    time: f64,
    losses: [f32; PLACES],
    /// For each place, the best one of the frame before.
    from: [u8; PLACES],
    place: u8,
}

/// Takes analyses, and gives their crops in the same order, some seconds later.
pub(super) struct Camera {
    window: Window,
    shot: u64,
    open: Vec<Open>,
    /// The time and place of the shot's latest decided frames.
    decided: VecDeque<(f64, u8)>,
    /// How many of them were given out.
    emitted: usize,
}

impl Camera {
    pub fn new(window: Window) -> Self {
        Self { window, shot: 0, open: Vec::new(), decided: VecDeque::new(), emitted: 0 }
    }

    pub fn push(&mut self, analysis: &Analysis, emit: Emit) -> Result<()> {
        if analysis.cut && !self.open.is_empty() {
            self.end_shot(emit)?;
        }
        let (time, losses) = (analysis.time, self.window.losses(analysis));
        self.open.push(Open { time, losses, from: [0; PLACES], place: 0 });
        if time - self.open[0].time < 2.0 * LOOKAHEAD && self.open.len() < 2 * MOST_FRAMES {
            return Ok(());
        }
        self.decide(self.open.len() / 2);
        self.ease(false, emit)
    }

    /// Gives out every frame so far. The next one may be anywhere.
    pub fn end_shot(&mut self, emit: Emit) -> Result<()> {
        self.decide(self.open.len());
        self.ease(true, emit)?;
        self.decided.clear();
        (self.emitted, self.shot) = (0, self.shot + 1);
        Ok(())
    }

    /// Finds the best path through the open frames, and settles the first `count`.
    fn decide(&mut self, count: usize) {
        let (step, last) = (self.window.step(), self.decided.back().copied());
        let mut costs: [f32; PLACES] = std::array::from_fn(|place| match last {
            Some((_, own)) if usize::from(own) != place => f32::INFINITY,
            _ => 0.0,
        });
        let mut before = last.map(|(time, _)| time);
        for frame in &mut self.open {
            let seconds = before.replace(frame.time).map_or(0.04, |before| frame.time - before);
            let seconds = seconds.clamp(1e-6, LONGEST_FRAME) as f32;
            let reach = ((TOP_SPEED * seconds / step).round() as usize).clamp(1, PLACES);
            costs = std::array::from_fn(|place| {
                let mut best = (costs[place], place);
                let near = costs.iter().enumerate().take(place + reach + 1);
                for (from, cost) in near.skip(place.saturating_sub(reach)) {
                    let cost = cost + INERTIA * step * from.abs_diff(place) as f32;
                    if cost < best.0 {
                        best = (cost, from);
                    }
                }
                frame.from[place] = best.1 as u8;
                best.0 + seconds * frame.losses[place]
            });
        }
        let by_cost = |&a: &usize, &b: &usize| costs[a].total_cmp(&costs[b]);
        let mut place = (0..PLACES).min_by(by_cost).unwrap_or_default() as u8;
        for frame in self.open.iter_mut().rev() {
            frame.place = place;
            place = frame.from[usize::from(place)];
        }
        self.decided.extend(self.open.drain(..count).map(|frame| (frame.time, frame.place)));
    }

    /// Gives out the frames whose neighbors are decided, or `all`.
    fn ease(&mut self, all: bool, emit: Emit) -> Result<()> {
        while let Some(&(time, place)) = self.decided.get(self.emitted) {
            let (latest, _) = self.decided[self.decided.len() - 1];
            if !all && latest < time + EASING && self.decided.len() - self.emitted <= MOST_FRAMES {
                break;
            }
            while self.decided[0].0 <= time - EASING && self.emitted > 0
                || self.emitted > MOST_FRAMES
            {
                self.decided.pop_front();
                self.emitted -= 1;
            }
            let (mut shift, mut total) = (0.0, 0.0);
            for &(at, other) in self.decided.iter().take_while(|(at, _)| *at < time + EASING) {
                let weight = 1.0 + (std::f64::consts::PI * (at - time) / EASING).cos();
                shift += weight * (f64::from(other) - f64::from(place));
                total += weight;
            }
            let rect = self.window.at(f32::from(place) + (shift / total) as f32);
            emit(Crop { time, rect, shot: self.shot })?;
            self.emitted += 1;
        }
        Ok(())
    }
}
