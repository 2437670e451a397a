//! Which frame is on screen: timing, pause, steps, seeks and loops.

use std::time::{Duration, Instant};

use super::ViewOptions;
use super::clock::Clock;
use super::feed::{Delivery, Feed};
use crate::Error;
use crate::source::{Info, Kind, OwnedFrame};
use crate::view::screen::Timeline;

/// A frame that is later than this gives way to the next, if that is due too.
const SLACK: Duration = Duration::from_millis(100);
/// When decoding falls this far behind, the clock waits for it.
const STALL: Duration = Duration::from_millis(500);
/// A still picture is shown again at this interval, in seconds, while its scanpath unfolds.
const STILL_INTERVAL: f64 = 1.0 / 30.0;
/// Seconds of a still picture's scanpath.
const STILL_DURATION: f64 = 5.0;

/// What [`Player::advance`] did.
pub(super) enum Progress {
    /// [`Player::shown`] is a new frame, which was captured or due at this moment.
    Frame(Instant),
    /// The source is at its end, or has failed.
    End(Option<Error>),
    Nothing,
}

pub(super) struct Player {
    pub info: Info,
    pub feed: Feed,
    looping: bool,
    /// The user holds the bar.
    pub scrubbing: bool,
    /// The frame on screen.
    pub shown: Option<OwnedFrame>,
    /// The frame before it, unless a jump came between.
    pub before: Option<OwnedFrame>,
    /// Whether `shown` follows from the frame that was on screen before.
    pub continuous: bool,
    next: Option<OwnedFrame>,
    clock: Clock,
    paused: bool,
    ended: bool,
    /// Frames to show at once, paused or not.
    steps: usize,
    /// The next frame does not follow from `shown`.
    jumped: bool,
    /// The seek under way, and the one that waits for it, so that dragging the bar shows frames.
    seeks: (Option<f64>, Option<f64>),
    late: u64,
}

impl Player {
    pub fn new(info: Info, feed: Feed, options: &ViewOptions) -> Self {
        let ViewOptions { speed, paused, looping, start, .. } = *options;
        let mut player = Self {
            info,
            feed,
            looping,
            scrubbing: false,
            shown: None,
            before: None,
            continuous: false,
            next: None,
            clock: Clock::new(speed),
            paused,
            ended: false,
            steps: 1,
            jumped: true,
            seeks: (None, None),
            late: 0,
        };
        if start > 0.0 && !player.seek(start) {
            tracing::warn!("{}: cannot seek, so it plays from the start", player.info.name);
        }
        player
    }

    /// Moves on to the next frame if it is due.
    pub fn advance(&mut self, now: Instant) -> Progress {
        if self.info.kind == Kind::Still && self.shown.is_some() {
            return self.repeat(now);
        }
        if self.next.is_none() {
            match self.feed.take() {
                Some(Delivery::Frame(frame)) => self.next = Some(frame),
                Some(Delivery::End(error)) => return self.finish(error),
                None => return Progress::Nothing,
            }
        }
        let due = self.deadline(now).filter(|&due| due <= now);
        let Some(frame) = self.next.take_if(|_| due.is_some() || self.info.kind == Kind::Live)
        else {
            return Progress::Nothing;
        };
        let Some(due) = due else {
            self.feed.recycle(frame);
            return Progress::Nothing;
        };
        let overtaken =
            now - due > SLACK.max(Duration::from_secs_f64(1.0 / self.info.rate.max(0.1)));
        self.clock.set(frame.time, if now - due > STALL { now } else { due });
        if overtaken && now - due <= STALL && self.feed.has_frame() {
            self.late += 1;
            self.feed.recycle(frame);
            return Progress::Nothing;
        }
        let since = if self.info.kind == Kind::Live { frame.arrived } else { due };
        let before = self.shown.replace(frame);
        self.continuous = !std::mem::take(&mut self.jumped);
        let spent = std::mem::replace(&mut self.before, before);
        for frame in spent.into_iter().chain(self.before.take_if(|_| !self.continuous)) {
            self.feed.recycle(frame);
        }
        self.steps = self.steps.saturating_sub(1);
        if let (_, Some(time)) = std::mem::take(&mut self.seeks) {
            self.seek(time);
        }
        Progress::Frame(since)
    }

    /// When the frame in hand is due. `None` without one, or while paused.
    pub fn deadline(&self, now: Instant) -> Option<Instant> {
        let time = match (&self.next, &self.shown) {
            (Some(next), _) => next.time,
            (None, Some(still)) if self.info.kind == Kind::Still => still.time + STILL_INTERVAL,
            (None, _) => return None,
        };
        match self.info.kind {
            _ if self.steps > 0 => Some(now),
            _ if self.is_still() => None,
            Kind::Live => Some(now),
            Kind::Still | Kind::Video => Some(self.clock.due(time).unwrap_or(now)),
        }
    }

    /// Whether only a delivery from the feed can move it on.
    pub fn is_hungry(&self) -> bool {
        self.next.is_none()
            && !self.ended
            && (self.info.kind != Kind::Still || self.shown.is_none())
    }

    /// Whether the picture stands until the user does something.
    pub fn is_still(&self) -> bool {
        self.paused || self.ended || self.scrubbing
    }

    pub fn toggle_pause(&mut self) {
        if self.ended {
            self.paused = false;
            self.seek(0.0);
        } else {
            self.paused = !self.paused;
            self.jumped |= self.info.kind == Kind::Live;
        }
        self.clock.halt();
    }

    pub fn step(&mut self) {
        self.paused = true;
        self.steps += usize::from(!self.ended);
        self.jumped |= self.info.kind == Kind::Live;
    }

    /// `false` where the source cannot go back.
    pub fn step_back(&mut self) -> bool {
        self.paused = true;
        self.can_seek() && self.seek(self.position() - 0.25 / self.info.rate.max(1.0))
    }

    /// Goes to the frame at `time`, or in a still picture to the start. `false` if it cannot.
    pub fn seek(&mut self, time: f64) -> bool {
        let time = time.min(self.info.duration.unwrap_or(f64::MAX)).max(0.0);
        match (self.info.kind, self.seeks.0) {
            (Kind::Still, _) => {}
            _ if !self.can_seek() => return false,
            (_, Some(_)) => self.seeks.1 = Some(time),
            (_, None) => {
                self.feed.seek(time);
                self.next.take().into_iter().for_each(|frame| self.feed.recycle(frame));
                self.seeks.0 = Some(time);
            }
        }
        (self.steps, self.jumped, self.ended) = (1, true, false);
        true
    }

    pub fn scrub(&mut self, held: bool) {
        if std::mem::replace(&mut self.scrubbing, held) != held {
            self.clock.halt();
        }
    }

    pub fn change_speed(&mut self, factor: f64) {
        self.clock = Clock::new(self.clock.speed() * factor);
    }

    pub fn toggle_loop(&mut self) {
        self.looping = !self.looping;
        if self.looping && self.ended {
            self.toggle_pause();
        }
    }

    /// The time on screen, or that a seek is heading for.
    pub fn position(&self) -> f64 {
        let shown = self.shown.as_ref().map(|frame| frame.time);
        self.seeks.1.or(self.seeks.0).or(shown).unwrap_or(0.0)
    }

    /// Frames that were never shown: too late, damaged or overtaken by a newer one.
    pub fn dropped(&self) -> u64 {
        self.late + self.feed.dropped()
    }

    pub fn timeline(&self) -> Option<Timeline> {
        (self.info.kind != Kind::Live).then(|| Timeline {
            position: self.position(),
            duration: self.info.duration.filter(|&duration| duration > 0.0 && self.can_seek()),
            paused: self.paused || self.ended,
            speed: self.clock.speed(),
            looping: self.looping,
        })
    }

    fn can_seek(&self) -> bool {
        self.info.kind == Kind::Video && self.info.seekable
    }

    /// Shows a still picture again, a moment later.
    fn repeat(&mut self, now: Instant) -> Progress {
        let Some(due) = self.deadline(now).filter(|&due| due <= now) else {
            return Progress::Nothing;
        };
        let time = if self.jumped { 0.0 } else { self.position() + STILL_INTERVAL };
        if time > STILL_DURATION + STILL_INTERVAL / 2.0 {
            return self.finish(None);
        }
        self.shown.iter_mut().for_each(|still| still.time = time);
        self.clock.set(time, if now - due > SLACK { now } else { due });
        self.continuous = !std::mem::take(&mut self.jumped);
        self.steps = self.steps.saturating_sub(1);
        Progress::Frame(due)
    }

    fn finish(&mut self, error: Option<Error>) -> Progress {
        // A seek that found no frame must not start the loop again.
        let played = !self.jumped || self.info.kind == Kind::Live;
        (self.seeks, self.steps, self.ended) = ((None, None), 0, true);
        let over = self.clock.due(self.position() + 1.0 / self.info.rate.max(0.1));
        if self.looping && played && !self.paused && !self.scrubbing && self.seek(0.0) {
            // The last frame gets its time on screen too.
            self.steps = 0;
            over.into_iter().for_each(|over| self.clock.set(0.0, over));
        }
        Progress::End(error)
    }

    /// Whether the end was reached and no loop began.
    pub fn has_ended(&self) -> bool {
        self.ended
    }
}

#[cfg(test)]
mod tests;
