//! The player on a clock that the tests move.

use super::*;
use crate::source::Source;
use crate::{Result, Size, Stop};

/// Frames at these times, in milliseconds.
struct Timed {
    info: Info,
    times: &'static [u64],
    next: usize,
}

impl Source for Timed {
    fn info(&self) -> &Info {
        &self.info
    }

    fn read(&mut self, frame: &mut OwnedFrame) -> Result<bool> {
        let time = self.times.get(self.next).inspect(|&&ms| frame.time = ms as f64 / 1e3);
        self.next += 1;
        Ok(time.is_some())
    }

    fn seek(&mut self, time: f64) -> Result<()> {
        self.next = self.times.partition_point(|&ms| ms as f64 / 1e3 <= time).saturating_sub(1);
        Ok(())
    }
}

struct Rig(Player, Instant);

impl Rig {
    fn new(kind: Kind, times: &'static [u64], options: ViewOptions) -> Self {
        let (name, picture) = (String::new(), Size::new(1, 1));
        let info = Info { name, kind, picture, rate: 25.0, duration: Some(9.0), seekable: true };
        let feed =
            Feed::start(Box::new(Timed { info: info.clone(), times, next: 0 }), Stop::default());
        Self(Player::new(info, feed, &options), Instant::now())
    }

    /// The time of the frame on screen once the player has caught up with `ms` on the clock.
    fn at(&mut self, ms: u64) -> u64 {
        let now = self.1 + Duration::from_millis(ms);
        while self.0.is_hungry() || self.0.deadline(now).is_some_and(|due| due <= now) {
            self.0.advance(now);
            std::thread::yield_now();
        }
        (1e3 * self.0.position()).round() as u64
    }
}

#[test]
fn uneven_frames_come_at_their_own_times_over_the_speed() {
    let options = ViewOptions { speed: 2.0, ..ViewOptions::default() };
    let mut rig = Rig::new(Kind::Video, &[0, 40, 1000, 1040], options);
    assert_eq!([0, 19, 21, 499, 501, 521].map(|ms| rig.at(ms)), [0, 0, 40, 40, 1000, 1040]);
    assert!(rig.0.has_ended() && rig.0.dropped() == 0);
}

#[test]
fn late_frames_are_dropped_to_keep_time() {
    let mut rig = Rig::new(Kind::Video, &[0, 40, 400, 440], ViewOptions::default());
    rig.at(0);
    while !rig.0.feed.has_frame() {
        std::thread::yield_now();
    }
    assert_eq!((rig.at(401), rig.0.dropped()), (400, 1));
}

#[test]
fn a_loop_keeps_the_beat() {
    let options = ViewOptions { looping: true, ..ViewOptions::default() };
    let mut rig = Rig::new(Kind::Video, &[0, 40], options);
    let shown = [0, 41, 79, 81, 121].map(|ms| {
        rig.at(ms);
        rig.0.shown.as_ref().unwrap().time
    });
    assert_eq!(shown, [0.0, 0.04, 0.04, 0.0, 0.04]);
}

#[test]
fn a_pause_loses_no_frame() {
    let mut rig = Rig::new(Kind::Video, &[0, 40, 80, 120], ViewOptions::default());
    rig.at(0);
    rig.0.toggle_pause();
    assert_eq!(rig.at(300), 0);
    rig.0.toggle_pause();
    assert_eq!(([300, 339, 341].map(|ms| rig.at(ms)), rig.0.dropped()), ([40, 40, 80], 0));
}

#[test]
fn a_seek_breaks_the_sequence_and_a_step_does_not() {
    let options = ViewOptions { paused: true, ..ViewOptions::default() };
    let mut rig = Rig::new(Kind::Video, &[0, 40, 80, 120, 160], options);
    rig.at(0);
    for time in [0.15, 0.0, 0.09] {
        rig.0.seek(time);
    }
    assert_eq!((rig.at(1), rig.0.continuous, rig.0.before.is_some()), (80, false, false));
    rig.0.step();
    assert_eq!((rig.at(2), rig.0.continuous, rig.0.before.is_some()), (120, true, true));
}

#[test]
fn a_still_picture_runs_for_its_scanpath_and_ends() {
    let mut rig = Rig::new(Kind::Still, &[0], ViewOptions::default());
    let shown: Vec<_> = (0..120).map(|tick| rig.at(50 * tick + tick.min(1))).collect();
    assert_eq!((shown[20], shown[119], rig.0.has_ended()), (1000, 5000, true));
}
