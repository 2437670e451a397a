//! When each frame of a recording is due.

use std::time::{Duration, Instant};

const SPEEDS: std::ops::RangeInclusive<f64> = 0.125..=8.0;
/// A longer gap between two frames is cut to this many seconds.
const LONGEST_GAP: f64 = 10.0;

pub(super) struct Clock {
    speed: f64,
    /// A time in the recording, and when it was due.
    anchor: Option<(f64, Instant)>,
}

impl Clock {
    pub fn new(speed: f64) -> Self {
        Self { speed: speed.clamp(*SPEEDS.start(), *SPEEDS.end()), anchor: None }
    }

    pub fn speed(&self) -> f64 {
        self.speed
    }

    /// When the frame at `time` is due, if the clock runs.
    pub fn due(&self, time: f64) -> Option<Instant> {
        let (from, at) = self.anchor?;
        Some(at + Duration::from_secs_f64((time - from).clamp(0.0, LONGEST_GAP) / self.speed))
    }

    /// Runs on from `time`, due `at`.
    pub fn set(&mut self, time: f64, at: Instant) {
        self.anchor = Some((time, at));
    }

    pub fn halt(&mut self) {
        self.anchor = None;
    }
}
