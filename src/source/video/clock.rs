//! From timestamps to seconds since the first frame.

/// A leap forward of more seconds than this is a new timeline, where a container allows one.
const LONGEST_GAP: f64 = 10.0;
/// A step back of more seconds than this is a new timeline in any container.
const LONGEST_STUMBLE: f64 = 1.0;

/// Gives each frame a time later than the one before.
#[derive(Clone, Copy)]
pub(super) struct Clock {
    /// Seconds in one unit of a timestamp.
    tick: f64,
    /// Seconds from a frame to one that has no timestamp.
    period: f64,
    may_jump: bool,
    /// The timestamp of time 0.
    pub origin: Option<i64>,
    /// Seconds added to join the timelines so far.
    pub offset: f64,
    /// The time of the frame before.
    pub last: Option<f64>,
}

impl Clock {
    pub fn new(tick: f64, rate: f64, may_jump: bool) -> Self {
        Self { tick, period: 1.0 / rate, may_jump, origin: None, offset: 0.0, last: None }
    }

    /// Whether a frame belongs just before the last one, as those do that damage has held back.
    pub fn is_late(&self, timestamp: Option<i64>) -> bool {
        let step = |((stamp, origin), last): (_, f64)| self.stated(stamp, origin) - last;
        let step = timestamp.zip(self.origin).zip(self.last).map(step);
        step.is_some_and(|step: f64| (-LONGEST_STUMBLE..=0.0).contains(&step))
    }

    fn stated(&self, timestamp: i64, origin: i64) -> f64 {
        timestamp.saturating_sub(origin) as f64 * self.tick + self.offset
    }

    /// The time of the next frame.
    pub fn time(&mut self, timestamp: Option<i64>) -> f64 {
        let expected = self.last.map_or(0.0, |last| last + self.period);
        let stated = timestamp.map_or(expected, |stamp| {
            let origin = *self.origin.get_or_insert_with(|| {
                self.offset = expected;
                stamp
            });
            self.stated(stamp, origin)
        });
        let step = self.last.map_or(self.period, |last| stated - last);
        let jumped = self.may_jump && (step <= 0.0 || step > LONGEST_GAP);
        let time = if jumped || step < -LONGEST_STUMBLE {
            self.offset += expected - stated;
            expected
        } else if step <= 0.0 {
            expected - 0.9 * self.period
        } else {
            stated
        };
        *self.last.insert(time)
    }

    /// The timestamp of a time on the first timeline.
    pub fn timestamp(&self, time: f64) -> i64 {
        self.origin.unwrap_or(0).saturating_add((time / self.tick).round() as i64)
    }

    /// Forgets the frame before, for a seek.
    pub fn rewind(&mut self) {
        (self.last, self.offset) = (None, 0.0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tenths(may_jump: bool, stamps: &[Option<i64>]) -> Vec<i64> {
        let mut clock = Clock::new(0.1, 10.0, may_jump);
        stamps.iter().map(|&stamp| (clock.time(stamp) * 100.0).round() as i64).collect()
    }

    #[test]
    fn times_start_at_zero_and_keep_their_gaps() {
        assert_eq!(tenths(false, &[Some(50), Some(51), Some(300), None]), [0, 10, 2500, 2510]);
    }

    #[test]
    fn a_repeated_timestamp_does_not_shift_later_frames() {
        assert_eq!(tenths(false, &[Some(0), Some(1), Some(1), Some(2)]), [0, 10, 11, 20]);
    }

    #[test]
    fn joined_recordings_follow_each_other() {
        let stamps = [14, 15, 14, 15, 900, 901].map(Some);
        assert_eq!(tenths(true, &stamps), [0, 10, 20, 30, 40, 50]);
    }
}
