//! Where a plane keeps its columns.
//!
//! Between the reduction and the grid, a row is cut into one strip for each lane, and vector i holds
//! column i of every strip. A column's neighbors are then whole vectors, so that filtering along x
//! costs no more than along y, and halving stays within each lane.

use fearless_simd::prelude::*;

use super::filter::{load, store};
use crate::image::{Plane, Size};
use crate::model::plan::Plan;

/// The order of a row's columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Columns {
    pub width: usize,
    strips: usize,
    /// Columns in a strip.
    strip: usize,
}

impl Columns {
    /// From left to right.
    pub fn plain(width: usize) -> Self {
        Self { width, strips: width, strip: 1 }
    }

    /// In one strip for each lane, which together hold at least `room` columns.
    pub fn in_strips(width: usize, room: usize, lanes: usize) -> Self {
        Self { width, strips: lanes, strip: room.div_ceil(lanes) }
    }

    /// Those of each level. The strips halve evenly up to level 2, and on to the map if that adds no padding.
    pub fn of_levels(plan: &Plan, lanes: usize) -> Vec<Self> {
        let width = plan.levels[0].width;
        let padded = |level: usize| width.next_multiple_of(lanes << level);
        let mut even = (0..=plan.map_level).rev();
        let even = even.find(|&level| level <= 2 || padded(level) == padded(2)).unwrap_or(0);
        let columns = |(level, size): (usize, &Size)| {
            let room = if level <= even { padded(even) >> level } else { size.width };
            Self::in_strips(size.width, room, lanes)
        };
        plan.levels.iter().enumerate().map(columns).collect()
    }

    pub fn is_plain(&self) -> bool {
        self.strip == 1
    }

    /// The samples in a row, with the padding of the last strips.
    pub fn room(&self) -> usize {
        self.strips * self.strip
    }

    /// The place of each column, from left to right.
    pub fn places(self) -> impl Iterator<Item = usize> + Clone {
        let strip = move |first| (0..self.strip).map(move |i| first + i * self.strips);
        (0..self.strips).flat_map(strip).take(self.width)
    }

    /// A plane of `value(x, y)` in this order, padded with zeros.
    pub fn plane(&self, height: usize, value: impl Fn(usize, usize) -> f32) -> Plane {
        let mut plane = Plane::new(Size::new(self.room(), height));
        for (y, row) in plane.rows_mut().enumerate() {
            self.places().enumerate().for_each(|(x, place)| row[place] = value(x, y));
        }
        plane
    }

    /// Copies a plane that is in this order to a plain one.
    pub fn straighten(&self, plane: &Plane, plain: &mut Plane) {
        plain.reshape(Size::new(self.width, plane.size().height));
        for (row, plain) in plane.rows().zip(plain.rows_mut()) {
            self.places().enumerate().for_each(|(x, place)| plain[x] = row[place]);
        }
    }
}

/// Fills `margin` vectors at each end of a row with the neighboring strips' columns, and with zeros
/// past the first and last strip.
#[inline(always)]
pub fn fill_margins<S: Simd>(simd: S, row: &mut [f32], margin: usize) {
    let lanes = S::f32s::LEN;
    let (first, end) = (margin * lanes, row.len() - margin * lanes);
    for k in 0..margin {
        store::<S>(
            load(simd, row, end - (k + 1) * lanes).shift_elements_right::<1>(0.0),
            row,
            first - (k + 1) * lanes,
        );
        store::<S>(
            load(simd, row, first + k * lanes).shift_elements_left::<1>(0.0),
            row,
            end + k * lanes,
        );
    }
}
