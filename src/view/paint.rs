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

/// The dark edge on each side of a line, as a share of its width.
const EDGE: f32 = 0.5;
const EDGE_OPACITY: f32 = 0.25;
/// Samples across a line.
const PROFILE: usize = 64;

/// From one side of a line to the other: how much of a pixel is kept, out of 256, and the white
/// that is added. The last entry changes nothing.
fn profile(width: f32, reach: f32, opacity: f32) -> [(u32, u32); PROFILE + 1] {
    std::array::from_fn(|index| {
        let distance = reach * ((2 * index + 1) as f32 / PROFILE as f32 - 1.0).abs();
        let white = opacity * (width / 2.0 + 0.5 - distance).clamp(0.0, 1.0);
        let dark = opacity * EDGE_OPACITY * (reach - distance).clamp(0.0, 1.0);
        ((256.0 * (1.0 - dark) * (1.0 - white)) as u32, 0x01_01_01 * (255.0 * white) as u32)
    })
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

    pub fn disc(&mut self, (cx, cy): Point, radius: f32, ink: impl Into<Ink>) {
        let (ink, reach) = (ink.into(), radius + 0.5);
        for row in self.rows(cy - radius, cy + radius) {
            self.shade(row, cx - radius, cx + radius, ink, |x, y| reach - length(x - cx, y - cy));
        }
    }

    /// A white line with a dark edge, which shows on any picture. Its ends are cut along an axis.
    ///
    /// Lines are most of what the host draws, so this steps along the longer axis in fixed point
    /// and looks up each pixel's shade by its distance.
    pub fn line(&mut self, a: Point, b: Point, width: f32, opacity: f32) {
        const ONE: f32 = 65536.0;
        let steep = (b.1 - a.1).abs() > (b.0 - a.0).abs();
        let Rect { x, y, width: columns, height: rows } = self.clip;
        let mut axes = [(a.0, b.0, x, columns, 1), (a.1, b.1, y, rows, self.pitch)];
        axes.rotate_left(usize::from(steep));
        let [(from, to, first, count, along), (start, end, low, lanes, across)] = axes;
        let slope = if from == to { 0.0 } else { (end - start) / (to - from) };
        let reach = width / 2.0 + EDGE * width + 0.5;
        let profile = profile(width, reach, opacity);
        let band = reach * length(slope, 1.0);
        let (thickness, scale) =
            ((2.0 * band).ceil() as i64, (ONE * PROFILE as f32 / (2.0 * band)) as i64);

        let steps = span(from.min(to) + 0.5, from.max(to) - 0.5, first, count);
        let edge = start + slope * (steps.start as f32 + 0.5 - from) - band - 0.5;
        let (mut edge, slope) = ((ONE * edge) as i64, (ONE * slope) as i64);
        for step in steps {
            let nearest = (edge >> 16) + 1;
            let lanes = nearest.max(low as i64)..(nearest + thickness).min((low + lanes) as i64);
            let mut index = (((lanes.start << 16) - edge) * scale) >> 16;
            for lane in lanes {
                let (kept, light) = profile[((index >> 16) as usize).min(PROFILE)];
                let pixel = &mut self.pixels[step * along + lane as usize * across];
                *pixel = blend(0, *pixel, kept) + light;
                index += scale;
            }
            edge += slope;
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
            width in 1.0..5.0f32,
        ) {
            let (size, clip) = (Size::new(41, 33), Rect::new(3, 2, 35, 29));
            let (mut canvas, [ax, ay, bx, by]) = (Plane::from_fn(size, |_, _| 0x80_80_80), ends);
            Painter::new(&mut canvas, clip).line((ax, ay), (bx, by), width, 1.0);
            let (long, dx, dy) = (length(bx - ax, by - ay), bx - ax, by - ay);
            for (x, y) in (0..41).flat_map(|x| (0..33).map(move |y| (x, y))) {
                let (px, py) = (x as f32 + 0.5 - ax, y as f32 + 0.5 - ay);
                let (along, distance) = ((px * dx + py * dy) / long, (px * dy - py * dx).abs() / long);
                let cover = |half: f32| (half + 0.5 - distance).clamp(0.0, 1.0);
                let edged = 128.0 * (1.0 - EDGE_OPACITY * cover(width * (0.5 + EDGE)));
                let expected = edged + (255.0 - edged) * cover(width / 2.0);
                let shown = canvas.at(x, y);
                prop_assert_eq!(shown, 0x01_01_01 * (shown & 0xff));
                if !clip.contains(x, y) {
                    prop_assert_eq!(shown, 0x80_80_80);
                } else if along > width + 2.0 && along < long - width - 2.0 {
                    prop_assert!(((shown & 0xff) as f32 - expected).abs() < 16.0, "at {x},{y}");
                }
            }
        }
    }
}
