//! A user's factor on each place, fitted to a plan.

use super::plan::Plan;
use super::taps::{Axis, Taps};
use crate::Channel;
use crate::image::{Plane, Rect, Size};

/// How far an object shows in a feature map, in samples of the surround's level. Oriented energy is
/// smoothed with nine more taps.
const REACH: f64 = 1.5;
const ORIENTED_REACH: f64 = 3.5;
/// As a share of the longer side. Beyond it a halo is faint, and a mask must not weaken real objects.
const FARTHEST: f64 = 0.145;

#[derive(Clone, Debug)]
pub struct Prior {
    /// On every channel, for each cell of the grid.
    pub factors: Plane,
    /// For plain and for oriented features, and each center and surround: 1 where the feature map
    /// counts, and 0 where an excluded place would show in it. Empty if none is excluded.
    ///
    /// Factors alone would leave an excluded object's halo to win, and to suppress the rest.
    masks: [Vec<Plane>; 2],
}

impl Prior {
    /// `factors` has any size, and is stretched over the picture. 0 excludes a place.
    pub fn new(factors: &Plane, plan: &Plan) -> Self {
        let zeros = Plane::from_fn(factors.size(), |x, y| f32::from(factors.at(x, y) == 0.0));
        let excluded = average(&zeros, plan.crop, plan.picture, plan.map);
        // A readout is trained on whole channels.
        let any = plan.readout.is_none() && excluded.samples().any(|share| share > 0.5);
        let cell = plan.levels[0].longer_side() as f64 / plan.map.longer_side() as f64;
        let farthest = FARTHEST * plan.map.longer_side() as f64;
        let masks = [REACH, ORIENTED_REACH].map(|reach| {
            let surrounds =
                plan.centers.iter().flat_map(|center| &center.surrounds).filter(|_| any);
            surrounds
                .map(|(level, _)| {
                    keep_away(
                        &excluded,
                        (reach * f64::from(1 << level) / cell).min(farthest) as usize,
                    )
                })
                .collect()
        });
        Self { factors: average(factors, plan.picture.into(), plan.picture, plan.grid), masks }
    }

    /// The masks of a feature's maps, in the order of centers and surrounds.
    pub fn masks(&self, channel: Channel) -> &[Plane] {
        &self.masks[usize::from(channel == Channel::Orientation)]
    }
}

/// The mean over each cell of `part` of a `picture` that `plane` is stretched over.
fn average(plane: &Plane, part: Rect, picture: Size, cells: Size) -> Plane {
    let [x, y] = [Axis::X, Axis::Y].map(|axis| {
        let (n, start) = (axis.of(plane.size()), axis.of(Size::new(part.x, part.y)));
        let place = |pixel: usize| (pixel * n) as f64 / axis.of(picture) as f64;
        Taps::area(n, place(start), place(start + axis.of(part.size())), axis.of(cells)).blocks(1)
    });
    Plane::from_fn(cells, |column, row| {
        let ((left, across), (top, down)) = (x.group(column), y.group(row));
        let line =
            |at: usize| across.iter().zip(&plane.row(at)[left..]).map(|(w, v)| w * v).sum::<f32>();
        (top..).zip(down).map(|(at, w)| w * line(at)).sum()
    })
}

/// 0 within `radius` cells of one that is mostly excluded, along both axes, and 1 elsewhere.
fn keep_away(excluded: &Plane, radius: usize) -> Plane {
    let size = excluded.size();
    let near = |at: usize, side: usize| at.saturating_sub(radius)..side.min(at + radius + 1);
    let rows = Plane::from_fn(size, |x, y| {
        u8::from(excluded.row(y)[near(x, size.width)].iter().any(|&share| share > 0.5))
    });
    Plane::from_fn(size, |x, y| f32::from(near(y, size.height).all(|y| rows.at(x, y) == 0)))
}
