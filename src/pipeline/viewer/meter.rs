//! Frame rate and latency, steady enough to read.

use std::time::{Duration, Instant};

/// The figures are means over about this long.
const INTERVAL: Duration = Duration::from_millis(500);

#[derive(Default)]
pub(super) struct Meter {
    pub fps: f64,
    pub latency_ms: f64,
    /// When the frame before this interval was shown.
    start: Option<Instant>,
    /// Frames from before this moment no longer count.
    interrupted: Option<Instant>,
    frames: u32,
    latencies: Duration,
}

impl Meter {
    /// Counts a frame that was captured or due at `since` and reached the window at `shown`.
    pub fn count(&mut self, since: Instant, shown: Instant) {
        if self.interrupted.is_some_and(|interrupted| since < interrupted) {
            return;
        }
        let Some(start) = self.start else {
            self.latency_ms = 1e3 * (shown - since).as_secs_f64();
            self.start = Some(shown);
            return;
        };
        self.frames += 1;
        self.latencies += shown - since;
        if shown - start >= INTERVAL {
            let fps = f64::from(self.frames) / (shown - start).as_secs_f64();
            let latency_ms = 1e3 * (self.latencies / self.frames).as_secs_f64();
            *self = Self { fps, latency_ms, start: Some(shown), ..Self::default() };
        }
    }

    /// Leaves a pause out of the means.
    pub fn interrupt(&mut self, now: Instant) {
        self.interrupted = Some(now);
        (self.start, self.frames, self.latencies) = (None, 0, Duration::ZERO);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_measures_rate_and_latency_across_a_pause() {
        let (mut meter, start) = (Meter::default(), Instant::now());
        let at = |ms| start + Duration::from_millis(ms);
        meter.count(at(0), at(90));
        meter.interrupt(at(100));
        meter.count(at(40), at(130));
        (100..114).for_each(|frame| meter.count(at(40 * frame), at(40 * frame + 7)));
        assert!((meter.fps - 25.0).abs() < 1e-6 && (meter.latency_ms - 7.0).abs() < 1e-6);
    }
}
