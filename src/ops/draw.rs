//! Crop, paste, overlay and fill. Corners may lie outside the image: all clip at every edge.

use crate::image::{Float, Image, Pixel, Raster, Rect};
use crate::{Result, Size};

/// Where a rectangle of `size` with its corner `at` meets an image, and that part's corner within
/// the rectangle.
fn clip(at: (isize, isize), size: Size, image: Size) -> Option<(Rect, [usize; 2])> {
    let axis = |at: isize, length: usize, n: usize| {
        let (start, skipped) = (at.max(0).unsigned_abs(), at.min(0).unsigned_abs());
        let length = length.saturating_sub(skipped).min(n.saturating_sub(start));
        (length > 0).then_some((start, length, skipped))
    };
    let (x, width, left) = axis(at.0, size.width, image.width)?;
    let (y, height, top) = axis(at.1, size.height, image.height)?;
    Some((Rect::new(x, y, width, height), [left, top]))
}

/// A rectangle that lies in both images.
#[derive(Clone, Copy)]
pub(super) struct Transfer<'a> {
    pub from: &'a Raster,
    pub corner: [usize; 2],
    pub to: Rect,
    /// Skip the pixels whose samples do not sum to more than 0.
    pub overlay: bool,
}

/// The bytes of a whole number of pixels of any type.
pub(super) type Pattern = [u8; 12];

impl<T: Pixel> Image<T> {
    /// The part of this `size` whose top left corner is `at`. Pixels outside the image are 0.
    pub fn crop(&self, at: (isize, isize), size: Size) -> Result<Self> {
        let mut out = self.output(size)?;
        let Some((inside, [x, y])) = clip(at, size, self.size()) else {
            out.clear()?;
            return Ok(out);
        };
        let to = Rect::new(x, y, inside.width, inside.height);
        let (right, bottom) = (x + to.width, y + to.height);
        let above_and_below = [(0, y), (bottom, size.height - bottom)]
            .map(|(top, height)| Rect::new(0, top, size.width, height));
        let beside = [(0, x), (right, size.width - right)]
            .map(|(left, width)| Rect::new(left, y, width, to.height));
        for margin in above_and_below.into_iter().chain(beside).filter(|margin| margin.fits(size)) {
            out.fill_inside(margin, T::zeroed())?;
        }
        let job = Transfer { from: &self.raster, corner: [inside.x, inside.y], to, overlay: false };
        run!(self.place(), transfer(job, &mut out.raster))?;
        Ok(out)
    }

    /// Copies `other` onto this image, with its top left corner `at`.
    pub fn paste(&mut self, other: &Self, at: (isize, isize)) -> Result<()> {
        self.transfer(other, at, false)
    }

    /// Sets the rectangle of this `size` whose top left corner is `at`.
    pub fn fill_rect(&mut self, at: (isize, isize), size: Size, value: T) -> Result<()> {
        clip(at, size, self.size()).map_or(Ok(()), |(rect, _)| self.fill_inside(rect, value))
    }

    /// Sets every pixel.
    pub fn fill(&mut self, value: T) -> Result<()> {
        self.overwritten()?;
        self.fill_inside(self.size().into(), value)
    }

    /// Sets every pixel to 0.
    pub fn clear(&mut self) -> Result<()> {
        self.fill(T::zeroed())
    }

    fn fill_inside(&mut self, rect: Rect, value: T) -> Result<()> {
        let pattern: Pattern =
            std::array::from_fn(|i| bytemuck::bytes_of(&value)[i % size_of::<T>()]);
        let out = self.modified()?;
        run!(out.place(), fill(pattern, rect, out))
    }

    fn transfer(&mut self, other: &Self, at: (isize, isize), overlay: bool) -> Result<()> {
        self.place().check(other.place())?;
        let Some((to, corner)) = clip(at, other.size(), self.size()) else { return Ok(()) };
        let out = self.modified()?;
        run!(out.place(), transfer(Transfer { from: &other.raster, corner, to, overlay }, out))
    }
}

impl<T: Float> Image<T> {
    /// [`Image::paste`], but only the pixels of `other` that are above 0 (for RGB, in their sum).
    pub fn overlay(&mut self, other: &Self, at: (isize, isize)) -> Result<()> {
        self.transfer(other, at, true)
    }
}
