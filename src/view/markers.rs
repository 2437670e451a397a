//! Targets and the scanpath, drawn over the picture.

use super::paint::{Ink, Painter, Point};
use super::palette::{self, BACKGROUND, BLACK, WHITE};
use super::text::{Align, Font};
use super::trail::Trail;
use crate::{Size, Target};

/// Draws in a picture's coordinates. The picture fills the painter's clip.
pub(super) struct Markers<'a> {
    pub painter: Painter<'a>,
    pub font: &'a mut Font,
    pub picture: Size,
    pub unit: f32,
}

impl Markers<'_> {
    pub fn saccades(&mut self, trail: &Trail) {
        for ((from, opacity), (to, _)) in trail.stops().zip(trail.stops().skip(1)) {
            let (from, to) = (self.place(from.at), self.place(to.at));
            self.painter.line(from, to, 1.6 * self.unit, 0.9 * opacity);
        }
    }

    pub fn stops(&mut self, trail: &Trail) {
        let numbered = trail.is_numbered();
        for (index, (stop, opacity)) in trail.stops().enumerate() {
            let at = self.place(stop.at);
            // Where attention came back, the first number stays in sight.
            let near = |other: Point| (other.0 - at.0).hypot(other.1 - at.1) < 6.0 * self.unit;
            if numbered && trail.stops().take(index).any(|(s, _)| near(self.place(s.at))) {
                continue;
            }
            let radius = if numbered { 11.0 } else { 3.5 } * self.unit;
            self.painter.disc(at, radius + self.unit, Ink(BLACK, 0.5 * opacity));
            self.painter.disc(at, radius, Ink(WHITE, opacity));
            if numbered {
                let (ink, number) = (Ink(BACKGROUND, opacity), stop.number);
                self.font.draw(&mut self.painter, at, Align::Center, ink, format_args!("{number}"));
            }
        }
    }

    /// A box in the color of the leading channel; the attended one is bold and names it.
    pub fn target(&mut self, target: &Target, attended: bool) {
        let (region, unit, color) = (target.region, self.unit, palette::of(target.channel));
        let clip = self.painter.clip();
        let (left, top) = (clip.x as f32, clip.y as f32);
        let (right, bottom) = (left + clip.width as f32, top + clip.height as f32);
        let width = (if attended { 2.0 } else { 1.0 } * unit).round();
        let corner = |x: usize, y: usize, outward: f32| {
            let (x, y) = self.place((x as f32, y as f32));
            ((x + outward).round().clamp(left, right), (y + outward).round().clamp(top, bottom))
        };
        let from = corner(region.x, region.y, -width);
        let to = corner(region.x + region.width, region.y + region.height, width);
        let shadow = Ink(BLACK, 0.45);
        self.painter.outline((from.0 - 1.0, from.1 - 1.0), (to.0 + 1.0, to.1 + 1.0), 1.0, shadow);
        self.painter.outline(from, to, width, color);

        let name = target.channel;
        let (tag, gap) =
            ((self.font.width(format_args!("{name}")) + 12.0 * unit, 19.0 * unit), 3.0);
        if attended && 3.0 * tag.0 < right - left && 5.0 * tag.1 < bottom - top {
            let x = from.0.min(right - tag.0);
            let above = from.1 - gap - tag.1;
            let y = if above >= top { above } else { (to.1 + gap).min(bottom - tag.1) };
            self.painter.rounded((x, y), (x + tag.0, y + tag.1), 4.0 * unit, color);
            let (middle, name) = ((x + tag.0 / 2.0, y + tag.1 / 2.0), format_args!("{name}"));
            self.font.draw(&mut self.painter, middle, Align::Center, BACKGROUND, name);
        }
    }

    fn place(&self, (x, y): Point) -> Point {
        let clip = self.painter.clip();
        (
            clip.x as f32 + x * clip.width as f32 / self.picture.width as f32,
            clip.y as f32 + y * clip.height as f32 / self.picture.height as f32,
        )
    }
}
