//! The status line, and the player's bar above it.

use std::fmt::Arguments;

use super::{ACCENT, ALERT, corners};
use crate::Size;
use crate::image::{Plane, Rect};
use crate::view::Compositor;
use crate::view::layout::unit;
use crate::view::paint::Painter;
use crate::view::palette::{DIM, TEXT, TRACK};
use crate::view::text::Align;

/// The height of a row, in units.
const ROW: f32 = 26.0;

/// Where a recorded video stands.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Timeline {
    /// Seconds.
    pub position: f64,
    /// Seconds, where known.
    pub duration: Option<f64>,
    pub paused: bool,
    pub speed: f64,
    pub looping: bool,
}

pub(crate) struct Status<'a> {
    pub source: &'a str,
    pub picture: Size,
    pub device: &'a str,
    pub preset: &'a str,
    pub fps: f64,
    pub latency_ms: f64,
    pub dropped: u64,
    /// The seconds recorded so far.
    pub recording: Option<f64>,
    pub timeline: Option<Timeline>,
}

/// The places that take a click. They are empty without a timeline.
#[derive(Clone, Copy, Default)]
pub(super) struct Footer {
    pub button: Rect,
    pub bar: Rect,
}

/// Seconds as `m:ss.s`, or `h:mm:ss.s`.
struct Clock(f64);

impl std::fmt::Display for Clock {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let tenths = (10.0 * self.0 + 1e-6) as u64;
        match (tenths / 36_000, tenths / 600 % 60) {
            (0, minutes) => write!(f, "{minutes}")?,
            (hours, minutes) => write!(f, "{hours}:{minutes:02}")?,
        }
        write!(f, ":{:02}.{}", tenths / 10 % 60, tenths % 10)
    }
}

impl Footer {
    /// The rows that it takes from the bottom of a canvas.
    pub fn rows(canvas: Size, status: &Status) -> usize {
        let count = 1 + usize::from(status.timeline.is_some());
        Some(count * (ROW * unit(canvas)) as usize)
            .filter(|rows| 2 * rows < canvas.height)
            .unwrap_or(0)
    }

    pub fn draw(canvas: &mut Plane<u32>, view: &mut Compositor, status: &Status) -> Self {
        let (size, margin) = (canvas.size(), (12.0 * view.unit) as usize);
        if Self::rows(size, status) == 0 || size.width < 4 * margin {
            return Self::default();
        }
        let height = (ROW * view.unit) as usize;
        let row = |up: usize| {
            Rect::new(margin, size.height - up * height, size.width - 2 * margin, height)
        };
        status_line(canvas, row(1), view, status);
        let bar = |timeline| Self::timeline(&mut Painter::new(canvas, row(2)), view, timeline);
        status.timeline.map(bar).unwrap_or_default()
    }

    fn timeline(painter: &mut Painter, view: &mut Compositor, timeline: Timeline) -> Self {
        let (row, unit, font) = (painter.clip(), view.unit, &mut view.font);
        let ((left, top), (mut right, bottom)) = corners(row);
        let y = ((top + bottom) / 2.0 + unit).round();
        if timeline.paused {
            let (x, side) = ((left + 2.0 * unit).round(), 12.0 * unit);
            for row in row.y..row.y + row.height {
                let tip = |py: f32| x + side - 1.8 * (py - y).abs();
                painter.shade(row, x, x + side, TEXT.into(), |px, py| 0.5 + (tip(py) - px) / 2.0);
            }
        } else {
            for x in [left + 2.0 * unit, left + 9.0 * unit] {
                let (from, to) = ((x.round(), y - 6.0 * unit), x.round() + (3.5 * unit).round());
                painter.fill(from, (to, y + 6.0 * unit), TEXT);
            }
        }
        let lit = |on| if on { ACCENT } else { DIM };
        let Timeline { position, duration, speed, looping, .. } = timeline;
        let (ink, looping) = (lit(looping), if looping { "loop" } else { "once" });
        font.draw(painter, (right, y), Align::Right, ink, format_args!("{looping}"));
        right -= 44.0 * unit;
        font.draw(painter, (right, y), Align::Right, lit(speed != 1.0), format_args!("{speed}×"));
        right -= 48.0 * unit;
        let (start, button) = (left + 26.0 * unit, Rect { width: (24.0 * unit) as usize, ..row });
        font.draw(painter, (start, y), Align::Left, TEXT, format_args!("{}", Clock(position)));
        let Some(duration) = duration else { return Self { button, bar: Rect::default() } };

        let whole = format_args!("{}", Clock(duration));
        let clock = font.draw(painter, (right, y), Align::Right, DIM, whole) + 14.0 * unit;
        let (from, to) = (start + clock, (right - clock).max(start + clock));
        let now = from + (to - from) * (position / duration).clamp(0.0, 1.0) as f32;
        let half = (2.0 * unit).round();
        painter.fill((from, y - half), (now, y + half), ACCENT);
        painter.fill((now, y - half), (to, y + half), TRACK);
        painter.disc((now, y), 6.0 * unit, TEXT);
        Self { button, bar: Rect { x: from as usize, width: (to - from) as usize, ..row } }
    }
}

/// The measurements stand at the right; the source takes the room that is left.
fn status_line(canvas: &mut Plane<u32>, row: Rect, view: &mut Compositor, status: &Status) {
    let Status { source, picture, device, preset, fps, latency_ms, dropped, .. } = *status;
    let ((left, top), (mut right, bottom)) = corners(row);
    let (y, gap, font) = ((top + bottom) / 2.0, 20.0 * view.unit, &mut view.font);
    let painter = &mut Painter::new(canvas, row);
    let mut item = |ink: u32, spare: f32, text: Arguments| {
        if right - font.width(text) >= left + spare * gap {
            right -= font.draw(painter, (right, y), Align::Right, ink, text) + gap;
        }
    };
    item(DIM, 26.0, format_args!("H for help"));
    if let Some(seconds) = status.recording {
        item(ALERT, 0.0, format_args!("recording {}", Clock(seconds)));
    }
    item(if dropped > 0 { ACCENT } else { TEXT }, 0.0, format_args!("{dropped} dropped"));
    item(TEXT, 0.0, format_args!("{latency_ms:.1} ms latency"));
    item(TEXT, 0.0, format_args!("{fps:.1} fps"));
    item(DIM, 6.0, format_args!("{device}"));
    item(DIM, 6.0, format_args!("{preset}"));

    let room = Rect { width: (right - left).max(0.0) as usize, ..row };
    let painter = &mut Painter::new(canvas, room);
    let x = left + font.draw(painter, (left, y), Align::Left, TEXT, format_args!("{source}")) + gap;
    if x + font.width(format_args!("{picture}")) <= right {
        font.draw(painter, (x, y), Align::Left, DIM, format_args!("{picture}"));
    }
}

#[cfg(test)]
mod tests {
    use super::Clock;

    #[test]
    fn the_clock_never_rounds_up_to_sixty() {
        let shown = [0.3, 59.99, 61.0, 3600.0].map(|seconds| Clock(seconds).to_string());
        assert_eq!(shown, ["0:00.3", "0:59.9", "1:01.0", "1:00:00.0"]);
    }
}
