//! Smooth lines, discs and boxes that touch only the pixels that they cover.

use std::ops::Range;

use crate::image::{Plane, Rect};

/// Canvas pixels from the top left; a pixel's center is at +0.5.
pub(super) type Point = (f32, f32);

/// A color with an opacity of 0 to 1.
#[derive(Clone, Copy)]
pub(super) struct Ink(pub u32, pub f32);

impl From<u32> for Ink {
    fn from(color: u32) -> Self {
        Self(color, 1.0)
    }
}

/// Draws on a canvas, never outside its clip.
pub(super) struct Painter<'a> {
    pixels: &'a mut [u32],
    pitch: usize,
    clip: Rect,
}

/// `color` over `under`, by `weight` out of 256.
#[inline]
fn blend(under: u32, color: u32, weight: u32) -> u32 {
    let mix = |mask: u32| ((under & mask) * (256 - weight) + (color & mask) * weight) >> 8 & mask;
    mix(0xff_00_ff) | mix(0x00_ff_00)
}

/// The pixels between two coordinates that lie in a clip's columns or rows.
fn span(from: f32, to: f32, first: usize, count: usize) -> Range<usize> {
    let end = ((to + 0.999) as usize).min(first + count);
    (from as usize).max(first).min(end)..end
}

impl<'a> Painter<'a> {
    /// `clip` must lie in the canvas.
    pub fn new(canvas: &'a mut Plane<u32>, clip: Rect) -> Self {
        Self { pitch: canvas.pitch(), pixels: canvas.padded_mut(), clip }
    }

    pub fn clip(&self) -> Rect {
        self.clip
    }

    /// A box whose edges are rounded to whole pixels.
    pub fn fill(&mut self, from: Point, to: Point, ink: impl Into<Ink>) {
        let Ink(color, opacity) = ink.into();
        let weight = (256.0 * opacity) as u32;
        let columns = self.columns(from.0.round(), to.0.round());
        for y in self.rows(from.1.round(), to.1.round()) {
            let row = &mut self.pixels[y * self.pitch..][columns.clone()];
            if weight == 256 {
                row.fill(color);
            } else {
                row.iter_mut().for_each(|pixel| *pixel = blend(*pixel, color, weight));
            }
        }
    }

    /// A box with round corners.
    pub fn rounded(&mut self, from: Point, to: Point, radius: f32, ink: impl Into<Ink>) {
        let ink = ink.into();
        let [left, top, right, bottom, r] = [from.0, from.1, to.0, to.1, radius].map(f32::round);
        self.fill((left, top + r), (right, bottom - r), ink);
        for (y, cy) in [(top, top + r), (bottom - r, bottom - r)] {
            self.fill((left + r, y), (right - r, y + r), ink);
            for (x, cx) in [(left, left + r), (right - r, right - r)] {
                for row in self.rows(y, y + r) {
                    self.shade(row, x, x + r, ink, |x, y| r + 0.5 - length(x - cx, y - cy));
                }
            }
        }
    }

    /// The outline of a box, `width` pixels inward from its edges.
    pub fn outline(&mut self, from: Point, to: Point, width: f32, ink: impl Into<Ink>) {
        let (ink, (left, top), (right, bottom)) = (ink.into(), from, to);
        self.fill(from, (right, top + width), ink);
        self.fill((left, bottom - width), to, ink);
        self.fill((left, top + width), (left + width, bottom - width), ink);
        self.fill((right - width, top + width), (right, bottom - width), ink);
    }

    pub fn disc(&mut self, center: Point, radius: f32, ink: impl Into<Ink>) {
        self.line(center, center, 2.0 * radius, ink);
    }

    /// A line with round ends.
    pub fn line(&mut self, a: Point, b: Point, width: f32, ink: impl Into<Ink>) {
        let (ink, reach) = (ink.into(), width / 2.0 + 0.5);
        let (dx, dy) = (b.0 - a.0, b.1 - a.1);
        let inverse = 1.0 / (dx * dx + dy * dy).max(1e-6);
        let (left, right) = (a.0.min(b.0) - reach, a.0.max(b.0) + reach);
        // In each row, the pixels within reach lie in a band around the line's crossing.
        let (slope, band) =
            if dy.abs() < 1e-3 { (0.0, f32::MAX) } else { (dx / dy, reach * length(dx / dy, 1.0)) };
        for row in self.rows(a.1.min(b.1) - reach, a.1.max(b.1) + reach) {
            let crossing = a.0 + slope * (row as f32 + 0.5 - a.1);
            let (from, to) =
                ((crossing - band + 0.5).max(left), (crossing + band - 0.5).min(right));
            self.shade(row, from, to, ink, |x, y| {
                let along = (((x - a.0) * dx + (y - a.1) * dy) * inverse).clamp(0.0, 1.0);
                reach - length(x - a.0 - along * dx, y - a.1 - along * dy)
            });
        }
    }

    /// Rows of `width` coverages, 0 to 255, with their top left corner on the pixel `at`.
    pub fn stamp(&mut self, at: (isize, isize), width: usize, coverage: &[u8], ink: Ink) {
        let full = (257.0 * ink.1) as u32;
        let columns = self.columns(at.0 as f32, (at.0 + width as isize) as f32);
        if columns.is_empty() {
            return;
        }
        for y in self.rows(at.1 as f32, (at.1 + (coverage.len() / width) as isize) as f32) {
            let first =
                (y as isize - at.1) as usize * width + (columns.start as isize - at.0) as usize;
            let row = &mut self.pixels[y * self.pitch..][columns.clone()];
            for (pixel, &covered) in row.iter_mut().zip(&coverage[first..]) {
                *pixel = blend(*pixel, ink.0, (u32::from(covered) * full + 1) >> 8);
            }
        }
    }

    /// Lays `ink` over part of a row, by the share that `cover` gives for each pixel's center.
    pub fn shade(
        &mut self,
        y: usize,
        from: f32,
        to: f32,
        ink: Ink,
        cover: impl Fn(f32, f32) -> f32,
    ) {
        let columns = self.columns(from, to);
        let (mut x, center) = (columns.start as f32 + 0.5, y as f32 + 0.5);
        for pixel in &mut self.pixels[y * self.pitch..][columns] {
            let weight = 256.0 * ink.1 * cover(x, center).clamp(0.0, 1.0);
            *pixel = blend(*pixel, ink.0, weight as u32);
            x += 1.0;
        }
    }

    fn columns(&self, from: f32, to: f32) -> Range<usize> {
        span(from, to, self.clip.x, self.clip.width)
    }

    fn rows(&self, from: f32, to: f32) -> Range<usize> {
        span(from, to, self.clip.y, self.clip.height)
    }
}

/// Faster than `hypot`, whose care for overflow is not needed here.
#[inline]
pub(super) fn length(x: f32, y: f32) -> f32 {
    (x * x + y * y).sqrt()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::Size;

    proptest! {
        #[test]
        fn a_line_matches_its_distance_field_inside_the_clip_and_nothing_outside(
            ends in proptest::array::uniform4(-20.0..60.0f32),
            width in 1.0..9.0f32,
        ) {
            let (mut canvas, clip) = (Plane::new(Size::new(41, 33)), Rect::new(3, 2, 35, 29));
            let [ax, ay, bx, by] = ends;
            Painter::new(&mut canvas, clip).line((ax, ay), (bx, by), width, 0xff);
            for (x, y) in (0..41).flat_map(|x| (0..33).map(move |y| (x, y))) {
                let (px, py, dx, dy) = (x as f32 + 0.5 - ax, y as f32 + 0.5 - ay, bx - ax, by - ay);
                let t = ((px * dx + py * dy) / (dx * dx + dy * dy)).clamp(0.0, 1.0);
                let cover = (width / 2.0 + 0.5 - (px - t * dx).hypot(py - t * dy)).clamp(0.0, 1.0);
                let expected = if clip.contains(x, y) { 255.0 * cover } else { 0.0 };
                prop_assert!((canvas.at(x, y) as f32 - expected).abs() < 3.0, "at {x},{y}");
            }
        }
    }
}
