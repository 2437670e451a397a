//! The crop's size, the places that it can take, and what each would miss.

use crate::image::{Plane, Rect};
use crate::model::taps::Axis;
use crate::{Analysis, Size};

/// The places that are weighed, evenly spread from one end of the range to the other.
pub(super) const PLACES: usize = 129;
/// Saliency at the crop's edge counts this much less than in its middle, which centers a subject.
const TAPER: f32 = 0.3;
/// What a crop's length away from the center costs when nothing stands out.
const HOMING: f32 = 0.5;

/// A crop's width over its height.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Aspect(f64);

impl Default for Aspect {
    /// 9:16.
    fn default() -> Self {
        Self(9.0 / 16.0)
    }
}

impl std::str::FromStr for Aspect {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (width, height) = text.split_once([':', '/', 'x', 'X', '×']).unwrap_or((text, "1"));
        let side = |n: &str| n.trim().parse::<f64>().ok().filter(|&n| n > 0.0);
        let ratio = side(width).zip(side(height)).map(|(width, height)| width / height);
        let ratio = ratio.filter(|ratio| (0.01..=100.0).contains(ratio));
        ratio.map(Self).ok_or_else(|| "expected a shape such as 9:16, from 1:100 to 100:1".into())
    }
}

/// A crop that fills the picture along one axis, and slides along the other.
pub(super) struct Window {
    pub size: Size,
    /// What it stays within, on even pixels.
    bounds: Rect,
    axis: Axis,
    /// How much each cell along the axis counts, in a row for each place.
    weights: Plane,
    /// The map, summed across the axis.
    profile: Vec<f32>,
}

impl Window {
    /// The largest crop in `content`, a part of the picture. `None` if there is no room for one.
    pub fn new(Aspect(aspect): Aspect, content: Rect, picture: Size, grid: Size) -> Option<Self> {
        let [x, y] = [content.x, content.y].map(|start| start.next_multiple_of(2));
        let length = |from: usize, to: usize| Some(to.checked_sub(from)? & !1).filter(|&n| n > 0);
        let (width, height) =
            (length(x, content.x + content.width)?, length(y, content.y + content.height)?);
        let even = |side: f64, most: usize| (2 * (side / 2.0).round() as usize).clamp(2, most);
        let (axis, size) = if aspect * (height as f64) < width as f64 {
            (Axis::X, Size::new(even(height as f64 * aspect, width), height))
        } else {
            (Axis::Y, Size::new(width, even(width as f64 / aspect, height)))
        };
        let (bounds, cells) = (Rect::new(x, y, width, height), axis.of(grid));
        let mut window =
            Self { size, bounds, axis, weights: Plane::default(), profile: vec![0.0; cells] };
        let (cell, length) = (axis.of(picture) as f32 / cells as f32, axis.of(size) as f32);
        window.weights = Plane::from_fn(Size::new(cells, PLACES), |index, place| {
            let start = axis.of(Size::new(x, y)) as f32 + place as f32 * window.spacing();
            // The cell's part in the crop, on a scale that runs from −1 to 1 across the crop.
            let [from, to] = [index, index + 1]
                .map(|edge| (2.0 * (edge as f32 * cell - start) / length - 1.0).clamp(-1.0, 1.0));
            (to - from - TAPER * (to.powi(3) - from.powi(3)) / 3.0) * length / (2.0 * cell)
        });
        Some(window)
    }

    /// Pixels from one place to the next.
    fn spacing(&self) -> f32 {
        (self.axis.of(self.bounds.size()) - self.axis.of(self.size)) as f32 / (PLACES - 1) as f32
    }

    /// The same in lengths of the crop.
    pub fn step(&self) -> f32 {
        self.spacing() / self.axis.of(self.size) as f32
    }

    /// The crop at a place, which may lie between two.
    pub fn at(&self, place: f32) -> Rect {
        let shift = 2 * (place.min((PLACES - 1) as f32) * self.spacing() / 2.0).round() as usize;
        let (Rect { x, y, .. }, Size { width, height }) = (self.bounds, self.size);
        match self.axis {
            Axis::X => Rect::new(x + shift, y, width, height),
            Axis::Y => Rect::new(x, y + shift, width, height),
        }
    }

    /// The share of a frame's saliency that each place misses.
    pub fn losses(&mut self, analysis: &Analysis) -> [f32; PLACES] {
        self.profile.fill(0.0);
        for (y, row) in analysis.saliency().rows().enumerate() {
            match self.axis {
                Axis::X => self.profile.iter_mut().zip(row).for_each(|(sum, value)| *sum += value),
                Axis::Y => self.profile[y] = row.iter().sum(),
            }
        }
        let total: f32 = self.profile.iter().sum();
        std::array::from_fn(|place| {
            if analysis.targets.is_empty() || total <= 0.0 {
                return HOMING * self.step() * place.abs_diff(PLACES / 2) as f32;
            }
            let weights = self.weights.row(place).iter().zip(&self.profile);
            1.0 - weights.map(|(weight, sum)| weight * sum).sum::<f32>() / total
        })
    }
}
