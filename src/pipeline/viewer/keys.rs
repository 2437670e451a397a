//! What each key does, and the help that says so.

use super::tuning::{Change, Part};
use crate::Channel;
use crate::sink::window::Key;
use crate::view::screen::Help;

/// Seconds that an arrow key jumps.
const JUMP: f64 = 5.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Action {
    Quit,
    Help,
    NextLayout,
    NextMap,
    Mirror,
    Snapshot,
    Record,
    NextChannel,
    Tune(Change),
    Pause,
    Step,
    StepBack,
    Jump(f64),
    Rewind,
    /// Multiplies the speed.
    Speed(f64),
    Loop,
}

impl Action {
    /// `chosen` is the channel whose weight the keys change.
    pub fn of(key: Key, chosen: Channel) -> Option<Self> {
        Some(match key {
            Key::Escape | Key::Char('q') => Self::Quit,
            Key::Char('h' | '?') => Self::Help,
            Key::Tab => Self::NextLayout,
            Key::Char('m') => Self::NextMap,
            Key::Char('f') => Self::Mirror,
            Key::Char('s') => Self::Snapshot,
            Key::Char('r') => Self::Record,
            Key::Char(digit @ '1'..='5') => {
                let channel = Channel::ALL[digit as usize - '1' as usize];
                Self::Tune(Change::Switch(Part::Channel(channel)))
            }
            Key::Char('c') => Self::NextChannel,
            Key::Up | Key::Char('+' | '=') => Self::Tune(Change::Raise(chosen)),
            Key::Down | Key::Char('-') => Self::Tune(Change::Lower(chosen)),
            Key::Char('i') => Self::Tune(Change::Switch(Part::Inhibition)),
            Key::Char('n') => Self::Tune(Change::Switch(Part::Inertia)),
            Key::Char('p') => Self::Tune(Change::NextPreset),
            Key::Char('0') => Self::Tune(Change::Restore),
            Key::Char(' ') => Self::Pause,
            Key::Char('.' | '>') => Self::Step,
            Key::Char(',' | '<') => Self::StepBack,
            Key::Right => Self::Jump(JUMP),
            Key::Left => Self::Jump(-JUMP),
            Key::Home => Self::Rewind,
            Key::Char(']') => Self::Speed(2.0),
            Key::Char('[') => Self::Speed(0.5),
            Key::Char('l') => Self::Loop,
            Key::Char(_) => return None,
        })
    }
}

const VIEW: Help = (
    "View",
    &[
        ("Tab", "overlay, dashboard or one map"),
        ("M", "enlarge the next map (or click one)"),
        ("F", "mirror the picture"),
        ("S", "save a snapshot"),
        ("R", "start or stop recording"),
        ("H", "close this help"),
        ("Q, Esc", "quit"),
    ],
);

const MODEL: Help = (
    "Model",
    &[
        ("1 to 5", "switch a channel off or on"),
        ("C", "choose the next channel (or point at it)"),
        ("↑  ↓", "change the chosen channel's weight"),
        ("I", "switch inhibition of return"),
        ("N", "switch inertia"),
        ("P", "next preset"),
        ("0", "back to the first settings"),
    ],
);

const PLAYER: Help = (
    "Player",
    &[
        ("Space", "pause or play"),
        ("<  >", "one frame back or on (also , and .)"),
        ("←  →", "5 seconds back or on (or click the bar)"),
        ("Home", "from the start"),
        ("[  ]", "half or twice the speed"),
        ("L", "loop"),
    ],
);

pub(super) const PLAYER_HELP: &[Help] = &[VIEW, MODEL, PLAYER];
pub(super) const LIVE_HELP: &[Help] = &[VIEW, MODEL, ("Live", &[("Space", "freeze the picture")])];
