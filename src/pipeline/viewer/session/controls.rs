//! What the user's keys and clicks do.

use std::time::Instant;

use super::{Session, present};
use crate::pipeline::viewer::capture::Moment;
use crate::pipeline::viewer::keys::Action;
use crate::pipeline::viewer::tuning::{Change, Part};
use crate::sink::window::Event;
use crate::view::Layout;
use crate::view::screen::Spot;
use crate::{Channel, Map, Result};

impl Session {
    pub(super) fn handle(&mut self, event: Event) -> Result<()> {
        self.stale = true;
        match event {
            Event::Key(key) => return Action::of(key, self.chosen).map_or(Ok(()), |a| self.act(a)),
            Event::Pointer(at) => self.point(at),
            Event::Press(at) => self.press(at),
            Event::Release => self.player.scrub(false),
            Event::Resize(size) => self.size = size,
            Event::Close => self.quit = true,
        }
        Ok(())
    }

    fn point(&mut self, at: Option<(f32, f32)>) {
        self.pointer = at.map(|at| (at, Instant::now()));
        match at.map(|at| (at, self.screen.spot(at))) {
            Some((at, _)) if self.player.scrubbing => {
                self.player
                    .seek(self.screen.along_bar(at) * self.player.info.duration.unwrap_or(0.0));
            }
            Some((_, Some(Spot::Panel(Map::Channel(channel))))) => self.chosen = channel,
            _ => {}
        }
    }

    fn press(&mut self, at: (f32, f32)) {
        match (self.screen.spot(at), self.screen.compositor.layout()) {
            _ if self.help => self.help = false,
            (Some(Spot::Bar), _) => {
                self.player.scrub(true);
                self.point(Some(at));
            }
            (Some(Spot::PlayButton), _) => self.player.toggle_pause(),
            (Some(Spot::Panel(map)), _) => self.show(Layout::Map(map)),
            (Some(Spot::Main), Layout::Dashboard) => self.show(Layout::Overlay),
            (Some(Spot::Main), _) => self.show(Layout::Dashboard),
            (None, _) => {}
        }
    }

    fn act(&mut self, action: Action) -> Result<()> {
        let (layout, position) = (self.screen.compositor.layout(), self.player.position());
        let mut sought = true;
        match action {
            Action::Quit => self.quit = true,
            Action::Help => self.help = !self.help,
            Action::NextLayout => self.show(match layout {
                Layout::Overlay => Layout::Dashboard,
                Layout::Dashboard => Layout::Map(self.enlarged),
                Layout::Map(_) => Layout::Overlay,
            }),
            Action::NextMap => {
                let next = self.enlarged.index() + usize::from(matches!(layout, Layout::Map(_)));
                self.show(Layout::Map(Map::ALL[next % Map::ALL.len()]));
            }
            Action::Mirror => {
                self.mirrored = !self.mirrored;
                self.start_over();
                self.reanalyze()?;
            }
            Action::Snapshot | Action::Record => self.capture(action),
            Action::NextChannel => {
                self.chosen = Channel::ALL[(self.chosen as usize + 1) % Channel::ALL.len()];
                self.say(format!("↑ and ↓ change the weight of {}", self.chosen));
            }
            Action::Tune(change) => self.tune(change)?,
            Action::Pause => self.player.toggle_pause(),
            Action::Step => self.player.step(),
            Action::StepBack => sought = self.player.step_back(),
            Action::Jump(seconds) => sought = self.player.seek(position + seconds),
            Action::Rewind => sought = self.player.seek(0.0),
            Action::Speed(factor) => self.player.change_speed(factor),
            Action::Loop => self.player.toggle_loop(),
        }
        if !sought {
            self.say("this source cannot seek");
        }
        Ok(())
    }

    fn show(&mut self, layout: Layout) {
        self.screen.compositor.set_layout(layout);
        if let Layout::Map(map) = layout {
            self.enlarged = map;
        }
        if let Layout::Map(Map::Channel(channel)) = layout {
            self.chosen = channel;
        }
    }

    fn tune(&mut self, change: Change) -> Result<()> {
        let said = self.tuning.apply(change);
        if said.is_ok() {
            self.engine.set_config(self.tuning.config().clone())?;
            match change {
                // A weight keeps the gain, so that its effect is seen.
                Change::Raise(_) | Change::Lower(_) => {}
                Change::Switch(Part::Channel(channel)) => {
                    self.chosen = channel;
                    self.start_over();
                }
                Change::Switch(_) | Change::NextPreset | Change::Restore => self.start_over(),
            }
            self.reanalyze()?;
        }
        self.say(said.unwrap_or_else(String::from));
        Ok(())
    }

    fn capture(&mut self, action: Action) {
        let Some(frame) = present(&self.player.shown, self.mirrored, &self.engine) else { return };
        let moment = Moment { engine: &mut self.engine, frame, analysis: &self.analysis[0] };
        let said = if action == Action::Snapshot {
            self.captures.snapshot(moment, &self.screen.compositor)
        } else {
            self.captures.toggle_recording(moment, &self.screen.compositor)
        };
        match said {
            Ok(said) => self.say(said),
            Err(error) => self.report(error),
        }
    }
}
