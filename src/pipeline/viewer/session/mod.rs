//! The viewer without its window: events come in, and canvases go out.

mod controls;

use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Select, Sender};

use super::capture::{Captures, Moment};
use super::keys::{LIVE_HELP, PLAYER_HELP};
use super::meter::Meter;
use super::player::{Player, Progress};
use super::tuning::Tuning;
use super::{Sheet, ViewOptions, Viewed};
use crate::image::Plane;
use crate::sink::window::Event;
use crate::source::{Kind, OwnedFrame};
use crate::view::Layout;
use crate::view::screen::{Popups, Screen, Status};
use crate::{Analysis, Channel, Engine, Error, Frame, Map, Result, Size, Stop};

const NOTICE_TIME: Duration = Duration::from_millis(2500);
/// While the picture moves, the values under a resting pointer go away after this long.
const PROBE_TIME: Duration = Duration::from_secs(3);
/// A change waits for the next frame, rather than be drawn on its own, this long after a drawing.
const REDRAW_DELAY: Duration = Duration::from_millis(50);

/// The session's ends of the channels to the window.
pub(super) struct Link {
    pub events: Receiver<Event>,
    pub drawn: Sender<Sheet>,
    pub spare: Receiver<Sheet>,
}

pub(super) struct Session {
    engine: Engine,
    analysis: [Analysis; 1],
    player: Player,
    tuning: Tuning,
    screen: Screen,
    captures: Captures,
    meter: Meter,
    size: Size,
    device: String,
    mirrored: bool,
    chosen: Channel,
    /// The enlarged map that the layout key comes back to.
    enlarged: Map,
    help: bool,
    /// Where the pointer is, and when it last moved.
    pointer: Option<((f32, f32), Instant)>,
    notice: Option<(String, Instant)>,
    /// The window shows something out of date.
    stale: bool,
    quit: bool,
    quit_at_end: bool,
    /// What went wrong without ending the session, to be reported at its end.
    fault: Option<Error>,
    frames: u64,
}

impl Session {
    pub fn new(engine: Engine, player: Player, options: &ViewOptions) -> Self {
        let mut screen = Screen::new(options.layout);
        screen.compositor.set_numbered(player.info.kind == Kind::Still);
        Self {
            analysis: Default::default(),
            tuning: Tuning::new(engine.config().clone()),
            screen,
            captures: Captures::new(options.folder.clone(), player.info.rate),
            meter: Meter::default(),
            size: options.window,
            device: format!("{} ({})", engine.device().backend, engine.device().name),
            mirrored: options.mirror,
            chosen: Channel::Intensity,
            enlarged: if let Layout::Map(map) = options.layout { map } else { Map::Saliency },
            help: false,
            pointer: None,
            notice: None,
            stale: false,
            quit: false,
            quit_at_end: options.quit_at_end,
            fault: None,
            frames: 0,
            engine,
            player,
        }
    }

    /// Runs until the user quits or the source fails. A recording is finished either way.
    pub fn run(mut self, link: Link, stop: &Stop) -> Result<Viewed> {
        let result = self.play(&link, stop);
        drop(link);
        let recorded = self.captures.stop_recording();
        result.and(recorded)?;
        let viewed = Viewed { frames: self.frames, dropped: self.player.dropped() };
        self.fault.map_or(Ok(viewed), Err)
    }

    fn play(&mut self, link: &Link, stop: &Stop) -> Result<()> {
        let mut drawn = Instant::now();
        while !self.quit && !stop.requested() {
            let now = Instant::now();
            let mut since = None;
            match self.player.advance(now) {
                Progress::Frame(moment) => {
                    self.next_frame()?;
                    since = Some(moment);
                }
                Progress::End(error) => self.end(error)?,
                Progress::Nothing => {}
            }
            self.stale |= self.notice.take_if(|(_, at)| now - *at > NOTICE_TIME).is_some();
            let redraw = self.stale && (self.player.is_still() || now - drawn > REDRAW_DELAY);
            if (since.is_some() || redraw) && self.player.shown.is_some() {
                let Ok(Some(mut sheet)) = stop.receive(&link.spare) else { break };
                if let Some((since, shown)) = sheet.since.zip(sheet.shown) {
                    self.meter.count(since, shown);
                }
                self.draw(&mut sheet.canvas, now)?;
                (sheet.since, self.stale, drawn) = (since, false, now);
                if self.player.is_still() {
                    self.meter.interrupt(now);
                    sheet.since = None;
                }
                self.quit |= link.drawn.send(sheet).is_err();
            }
            self.wait(link, now);
            link.events.try_iter().try_for_each(|event| self.handle(event))?;
        }
        Ok(())
    }

    /// Sleeps until there is an event or a frame.
    fn wait(&self, link: &Link, now: Instant) {
        let latest = now + Stop::POLL;
        let mut select = Select::new();
        select.recv(&link.events);
        if self.player.is_hungry() {
            self.player.feed.watch(&mut select);
        }
        select.ready_deadline(self.player.deadline(now).map_or(latest, |due| due.min(latest))).ok();
    }

    fn next_frame(&mut self) -> Result<()> {
        if !self.player.continuous {
            self.start_over();
        }
        let Some(frame) = present(&self.player.shown, self.mirrored, &self.engine) else {
            return Ok(());
        };
        self.engine.process_batch(&[frame], &mut self.analysis)?;
        self.frames += 1;
        let moment = Moment { engine: &mut self.engine, frame, analysis: &self.analysis[0] };
        if let Err(error) = self.captures.record(moment, self.screen.compositor.layout()) {
            self.report(error);
        }
        Ok(())
    }

    /// Forgets the frame before, attention, the gain and the scanpath.
    fn start_over(&mut self) {
        self.engine.reset();
        self.screen.compositor.reset();
        self.captures.start_over();
    }

    /// Analyzes the frame on screen again, after the one before it so that motion is kept.
    fn reanalyze(&mut self) -> Result<()> {
        self.engine.reset();
        for frame in [&self.player.before, &self.player.shown] {
            if let Some(frame) = present(frame, self.mirrored, &self.engine) {
                self.engine.process_batch(&[frame], &mut self.analysis)?;
            }
        }
        if self.player.info.kind == Kind::Still {
            self.player.seek(0.0);
        }
        Ok(())
    }

    fn end(&mut self, error: Option<Error>) -> Result<()> {
        match error {
            Some(Error::Interrupted) => {}
            Some(error) if self.player.info.kind == Kind::Live || self.frames == 0 => {
                return Err(error);
            }
            Some(error) => self.report(error),
            None if self.player.has_ended() && self.player.info.seekable => {
                self.say("Space plays it again");
            }
            None => {}
        }
        let over = self.quit_at_end || self.player.info.kind == Kind::Live;
        (self.quit, self.stale) = (over && self.player.has_ended(), true);
        Ok(())
    }

    fn draw(&mut self, canvas: &mut Plane<u32>, now: Instant) -> Result<()> {
        let Some(frame) = present(&self.player.shown, self.mirrored, &self.engine) else {
            return Ok(());
        };
        let (player, analysis) = (&self.player, &self.analysis[0]);
        let status = Status {
            source: &player.info.name,
            picture: analysis.picture,
            device: &self.device,
            preset: self.tuning.name(),
            fps: if player.is_still() { 0.0 } else { self.meter.fps },
            latency_ms: self.meter.latency_ms,
            dropped: player.dropped(),
            recording: self.captures.recorded(),
            timeline: player.timeline(),
        };
        let probing = |&(_, moved): &(_, Instant)| player.is_still() || now - moved < PROBE_TIME;
        let keys = if player.info.kind == Kind::Live { LIVE_HELP } else { PLAYER_HELP };
        let frozen = (player.info.kind == Kind::Live && player.is_still())
            .then_some("Frozen; Space goes on");
        let popups = Popups {
            pointer: self.pointer.filter(probing).filter(|_| !player.scrubbing).map(|(at, _)| at),
            chosen: self.chosen,
            help: if self.help { keys } else { &[] },
            notice: self.notice.as_ref().map(|(text, _)| text.as_str()).or(frozen),
        };
        canvas.reshape(self.size);
        self.screen.render(&mut self.engine, (&frame, analysis), &status, &popups, canvas)
    }

    fn say(&mut self, text: impl Into<String>) {
        let text = text.into();
        tracing::debug!("{text}");
        (self.notice, self.stale) = (Some((text, Instant::now())), true);
    }

    fn report(&mut self, error: Error) {
        self.say(error.to_string());
        self.fault.get_or_insert(error);
    }
}

/// A frame as the model in force should see it.
fn present<'a>(
    frame: &'a Option<OwnedFrame>,
    mirrored: bool,
    engine: &Engine,
) -> Option<Frame<'a>> {
    let mut frame = frame.as_ref()?.frame();
    frame.geometry.orientation.flip_x ^= mirrored;
    frame.geometry.crop.take_if(|_| !engine.config().picture.remove_bars);
    Some(frame)
}
