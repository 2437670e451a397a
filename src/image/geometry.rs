//! Sizes, rectangles, and how a stored frame becomes the picture that a player shows.

use serde::Serialize;

/// A width and a height.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize)]
pub struct Size {
    /// Columns.
    pub width: usize,
    /// Rows.
    pub height: usize,
}

impl Size {
    /// `width` columns by `height` rows.
    pub const fn new(width: usize, height: usize) -> Self {
        Self { width, height }
    }

    /// Width times height.
    pub const fn area(self) -> usize {
        self.width * self.height
    }

    /// The larger of width and height.
    pub fn longer_side(self) -> usize {
        self.width.max(self.height)
    }

    /// Both sides times `factor`, rounded, and at least 1.
    pub fn scaled(self, factor: f64) -> Self {
        let side = |n: usize| ((n as f64 * factor).round() as usize).max(1);
        Self::new(side(self.width), side(self.height))
    }
}

impl std::fmt::Display for Size {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}x{}", self.width, self.height)
    }
}

impl std::str::FromStr for Size {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let side = |n: &str| n.trim().parse().ok().filter(|&n| n > 0);
        text.split_once(['x', 'X', '×'])
            .and_then(|(width, height)| Some(Self::new(side(width)?, side(height)?)))
            .ok_or_else(|| "expected a size such as 1920x1080".into())
    }
}

/// A rectangle of whole pixels or cells, from the top left.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize)]
pub struct Rect {
    /// The first column.
    pub x: usize,
    /// The first row.
    pub y: usize,
    /// Columns.
    pub width: usize,
    /// Rows.
    pub height: usize,
}

impl Rect {
    /// A rectangle with its top left corner at (x, y).
    pub const fn new(x: usize, y: usize, width: usize, height: usize) -> Self {
        Self { x, y, width, height }
    }

    /// Its width and height.
    pub const fn size(self) -> Size {
        Size::new(self.width, self.height)
    }

    /// Whether it holds the pixel (x, y).
    pub fn contains(self, x: usize, y: usize) -> bool {
        x >= self.x && y >= self.y && x - self.x < self.width && y - self.y < self.height
    }

    /// Whether it is not empty and lies wholly in a picture of this size.
    pub fn fits(self, size: Size) -> bool {
        let fits = |at: usize, n: usize, side: usize| n > 0 && at.saturating_add(n) <= side;
        fits(self.x, self.width, size.width) && fits(self.y, self.height, size.height)
    }
}

impl From<Size> for Rect {
    fn from(size: Size) -> Self {
        Self::new(0, 0, size.width, size.height)
    }
}

/// What sets a stored frame upright: first the transposition, then the flips.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Orientation {
    /// Rows become columns.
    pub transpose: bool,
    /// Left and right change places.
    pub flip_x: bool,
    /// Top and bottom change places.
    pub flip_y: bool,
}

impl Orientation {
    /// A clockwise rotation by this many quarter turns.
    pub const fn quarter_turns(turns: i32) -> Self {
        let turns = turns.rem_euclid(4);
        Self { transpose: turns % 2 == 1, flip_x: turns == 1 || turns == 2, flip_y: turns >= 2 }
    }

    /// The size after (or before) the transposition.
    pub const fn turn(self, size: Size) -> Size {
        if self.transpose { Size::new(size.height, size.width) } else { size }
    }
}

/// How a stored frame becomes the picture that a player shows, and which part of it counts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Geometry {
    /// What sets the frame upright.
    pub orientation: Orientation,
    /// Width over height of a stored pixel. The stored width is scaled by it.
    pub pixel_aspect: f64,
    /// The part to analyze, in stored pixels. Maps and coordinates still cover the whole picture.
    pub crop: Option<Rect>,
    /// Even and odd rows were taken at different times, and are blended.
    pub interlaced: bool,
}

impl Default for Geometry {
    fn default() -> Self {
        Self {
            orientation: Orientation::default(),
            pixel_aspect: 1.0,
            crop: None,
            interlaced: false,
        }
    }
}

impl Geometry {
    /// The size of the picture as shown: upright, with square pixels.
    pub fn picture_size(&self, stored: Size) -> Size {
        let width = stored.scaled(self.pixel_aspect).width;
        self.orientation.turn(Size::new(width, stored.height))
    }

    /// The crop in pixels of the shown picture, brought to the size `picture`.
    pub fn picture_crop(&self, stored: Size, picture: Size) -> Rect {
        let crop = self.crop.unwrap_or(stored.into());
        let mut spans = [(crop.x, crop.width, stored.width), (crop.y, crop.height, stored.height)];
        if self.orientation.transpose {
            spans.swap(0, 1);
        }
        let show = |(start, length, side): (usize, usize, usize), flip: bool, shown: usize| {
            let start = if flip { side - start - length } else { start };
            let edge = |at: usize| (at as f64 * shown as f64 / side as f64).round() as usize;
            let first = edge(start).min(shown - 1);
            (first, (edge(start + length) - first).max(1))
        };
        let (x, width) = show(spans[0], self.orientation.flip_x, picture.width);
        let (y, height) = show(spans[1], self.orientation.flip_y, picture.height);
        Rect { x, y, width, height }
    }
}
