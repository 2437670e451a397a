//! Text from glyphs that are rasterized once.

use std::collections::HashMap;
use std::fmt::{Arguments, Write};

use ab_glyph::{Font as _, FontRef, ScaleFont, point};

use super::paint::{Ink, Painter, Point};

const FONT: &[u8] = include_bytes!("../../assets/Inter-Medium.otf");
/// Glyphs are kept at this many positions between two pixels, so that letters are evenly spaced.
const PHASES: usize = 3;
/// The height of a capital as a share of the font's size.
const CAP_HEIGHT: f32 = 0.6;

/// Which part of a text lies at the given x.
#[derive(Clone, Copy)]
pub(super) enum Align {
    Left,
    Center,
    Right,
}

#[derive(Clone, Default)]
struct Bitmap {
    /// From the pen to the top left corner.
    offset: (isize, isize),
    width: usize,
    coverage: Vec<u8>,
}

#[derive(Clone)]
struct Glyph {
    advance: f32,
    phases: [Bitmap; PHASES],
}

/// The font at one size.
#[derive(Clone)]
pub(super) struct Font {
    face: FontRef<'static>,
    size: f32,
    ascii: Vec<Glyph>,
    others: HashMap<char, Glyph>,
    /// Holds formatted text, so that drawing it allocates nothing.
    line: String,
}

impl Font {
    /// The font for a canvas of this [`unit`](super::layout::unit).
    pub fn new(unit: f32) -> Self {
        let face = FontRef::try_from_slice(FONT).expect("the embedded font is valid");
        // Capitals of a whole number of pixels have sharp tops.
        let size = (10.0 * unit).round() / CAP_HEIGHT;
        let ascii = (0..128u8).map(|code| rasterize(&face, size, code.into())).collect();
        Self { face, size, ascii, others: HashMap::new(), line: String::new() }
    }

    /// The width of a text in pixels.
    pub fn width(&mut self, text: Arguments) -> f32 {
        self.with_line(text, Self::measure)
    }

    /// Draws a line of text whose capitals are centered on `at`'s y, and returns its width.
    pub fn draw(
        &mut self,
        painter: &mut Painter,
        at: Point,
        align: Align,
        ink: impl Into<Ink>,
        text: Arguments,
    ) -> f32 {
        let (ink, baseline) = (ink.into(), (at.1 + CAP_HEIGHT * self.size / 2.0).round() as isize);
        self.with_line(text, |font, line| {
            let left = match align {
                Align::Left => at.0,
                Align::Center => at.0 - font.measure(line) / 2.0,
                Align::Right => at.0 - font.measure(line),
            };
            let mut pen = left;
            for glyph in line.chars() {
                let glyph = font.glyph(glyph);
                let step = (pen * PHASES as f32 + 0.5) as isize;
                let bitmap = &glyph.phases[step.rem_euclid(PHASES as isize) as usize];
                let x = step.div_euclid(PHASES as isize) + bitmap.offset.0;
                painter.stamp((x, baseline + bitmap.offset.1), bitmap.width, &bitmap.coverage, ink);
                pen += glyph.advance;
            }
            pen - left
        })
    }

    fn with_line(&mut self, text: Arguments, work: impl FnOnce(&mut Self, &str) -> f32) -> f32 {
        let mut line = std::mem::take(&mut self.line);
        line.clear();
        line.write_fmt(text).expect("writing to a string cannot fail");
        let width = work(self, &line);
        self.line = line;
        width
    }

    fn measure(&mut self, line: &str) -> f32 {
        line.chars().map(|character| self.glyph(character).advance).sum()
    }

    fn glyph(&mut self, character: char) -> &Glyph {
        self.ascii.get(character as usize).unwrap_or_else(|| {
            let new = || rasterize(&self.face, self.size, character);
            self.others.entry(character).or_insert_with(new)
        })
    }
}

fn rasterize(face: &FontRef, size: f32, character: char) -> Glyph {
    let (scaled, id) = (face.as_scaled(size), face.glyph_id(character));
    // Digits are all as wide as 0, so that changing numbers stand still.
    let advance =
        scaled.h_advance(if character.is_ascii_digit() { face.glyph_id('0') } else { id });
    let indent = (advance - scaled.h_advance(id)) / 2.0;
    let phases = std::array::from_fn(|phase| {
        let at = point(indent + phase as f32 / PHASES as f32, 0.0);
        let Some(outline) = face.outline_glyph(id.with_scale_and_position(size, at)) else {
            return Bitmap::default();
        };
        let bounds = outline.px_bounds();
        let width = bounds.width() as usize;
        let mut coverage = vec![0; width * bounds.height() as usize];
        outline.draw(|x, y, c| coverage[y as usize * width + x as usize] = (255.0 * c) as u8);
        Bitmap { offset: (bounds.min.x as isize, bounds.min.y as isize), width, coverage }
    });
    Glyph { advance, phases }
}
