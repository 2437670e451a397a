//! What a window shows besides the compositor's picture: the status line, the player's bar, help,
//! notices and the values under the pointer.

mod footer;
mod popups;

use self::footer::Footer;
pub(crate) use self::footer::{Status, Timeline};
pub(crate) use self::popups::{Help, Popups};
use super::paint::Point;
use super::{Compositor, Layout};
use crate::image::{Plane, Rect};
use crate::{Analysis, Engine, Frame, Map, Result};

/// What is switched on or needs a look.
const ACCENT: u32 = 0xfb_a5_3c;
const ALERT: u32 = 0xff_5c_5c;

/// What lies under the pointer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Spot {
    /// The large picture or map.
    Main,
    Panel(Map),
    PlayButton,
    Bar,
}

pub(crate) struct Screen {
    pub compositor: Compositor,
    footer: Footer,
}

impl Screen {
    pub fn new(layout: Layout) -> Self {
        Self { compositor: Compositor::new(layout), footer: Footer::default() }
    }

    /// Draws the frame that `engine` processed last, with everything around and over it.
    pub fn render(
        &mut self,
        engine: &mut Engine,
        (frame, analysis): (&Frame, &Analysis),
        status: &Status,
        popups: &Popups,
        canvas: &mut Plane<u32>,
    ) -> Result<()> {
        let rows = Footer::rows(canvas.size(), status);
        self.compositor.render_above(rows, engine, frame, analysis, canvas)?;
        self.footer = Footer::draw(canvas, &mut self.compositor, status);
        popups.draw(canvas, &mut self.compositor, analysis);
        Ok(())
    }

    /// What the last canvas showed at this point.
    pub fn spot(&self, at: Point) -> Option<Spot> {
        let arrangement = &self.compositor.arrangement;
        let panels = arrangement.panels.iter().map(|&(map, rect)| (Spot::Panel(map), rect));
        let Footer { button, bar } = self.footer;
        let others = [(Spot::Main, arrangement.main), (Spot::PlayButton, button), (Spot::Bar, bar)];
        panels.chain(others).find(|&(_, rect)| holds(rect, at)).map(|(spot, _)| spot)
    }

    /// How far along the player's bar a point lies, from 0 to 1.
    pub fn along_bar(&self, at: Point) -> f64 {
        let bar = self.footer.bar;
        f64::from((at.0 - bar.x as f32) / bar.width.max(1) as f32).clamp(0.0, 1.0)
    }
}

fn holds(rect: Rect, (x, y): Point) -> bool {
    rect.contains(x as usize, y as usize)
}

/// The top left and bottom right corners.
fn corners(rect: Rect) -> (Point, Point) {
    let Rect { x, y, width, height } = rect;
    ((x as f32, y as f32), ((x + width) as f32, (y + height) as f32))
}
