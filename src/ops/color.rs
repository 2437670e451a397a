//! Luminance, components, opponency and demosaicing.

use std::ops::RangeInclusive;

use super::{all_finite, require};
use crate::Result;
use crate::image::{Image, Rgb};

const NTSC: [f32; 3] = [0.298936, 0.587043, 0.114021];

/// The colors of a mosaic's top left 2×2 pixels, in row-major order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::VariantArray)]
pub enum Bayer {
    /// Red at (0, 0).
    Rggb,
    /// Red at (1, 0).
    Grbg,
    /// Red at (0, 1).
    Gbrg,
    /// Red at (1, 1).
    Bggr,
}

impl Bayer {
    /// The column and row of red.
    pub(super) fn red(self) -> [usize; 2] {
        [self as usize % 2, self as usize / 2]
    }
}

impl Image<Rgb> {
    /// (R + G + B) / 3.
    pub fn luminance(&self) -> Result<Image> {
        self.weighted(None)
    }

    /// 0.298936 R + 0.587043 G + 0.114021 B, rounded to an integer with halves away from 0.
    pub fn luminance_ntsc(&self) -> Result<Image> {
        self.weighted(Some(NTSC))
    }

    fn weighted(&self, weights: Option<[f32; 3]>) -> Result<Image> {
        let mut out = self.output(self.size())?;
        run!(self.place(), luminance(weights, &self.raster, &mut out.raster))?;
        Ok(out)
    }

    /// The red, green and blue planes.
    pub fn components(&self) -> Result<[Image; 3]> {
        let plane = || self.output(self.size());
        let mut planes = [plane()?, plane()?, plane()?];
        run!(self.place(), split(&self.raster, planes.each_mut().map(|plane| &mut plane.raster)))?;
        Ok(planes)
    }

    /// Interleaves red, green and blue planes.
    pub fn from_components(planes: [&Image; 3]) -> Result<Self> {
        let red = planes[0];
        planes.iter().try_for_each(|plane| red.check_match(plane))?;
        let mut out = red.output(red.size())?;
        run!(red.place(), merge(planes.map(|plane| &plane.raster), &mut out.raster))?;
        Ok(out)
    }

    /// The red-green and blue-yellow opponents of chromaticity.
    ///
    /// With r + g + b scaled to the length of `range` (usually `0.0..=255.0`), κ the clamp to it,
    /// and β = b − (r+g)/2: RG = κ(r − (g+b)/2) − κ(g − (r+b)/2), and BY = κ(β) − κ(−2(β + |r−g|)).
    /// Both are the range's start for black, and where the luminance is under `darkness`.
    pub fn opponency(&self, darkness: f32, range: RangeInclusive<f32>) -> Result<[Image; 2]> {
        let (low, high) = range.into_inner();
        require(all_finite(&[darkness, low, high]), "the darkness and the range must be finite")?;
        require(low <= high, "the range of the opponents is empty")?;
        let least_sum = (3.0 * darkness).max(1e-20);
        let mut planes = [self.output(self.size())?, self.output(self.size())?];
        let out = planes.each_mut().map(|plane| &mut plane.raster);
        run!(self.place(), opponency(least_sum, [low, high], &self.raster, out))?;
        Ok(planes)
    }
}

impl Image {
    /// The same value in red, green and blue.
    pub fn to_rgb(&self) -> Result<Image<Rgb>> {
        Image::from_components([self; 3])
    }

    /// Color from a Bayer mosaic, by the method of Malvar, He and Cutler, clamped to 0..255.
    /// The mosaic is mirrored at its borders.
    pub fn demosaic(&self, order: Bayer) -> Result<Image<Rgb>> {
        require(self.size().width > 1 && self.size().height > 1, "a mosaic must be at least 2x2")?;
        let mut out = self.output(self.size())?;
        run!(self.place(), demosaic(order, &self.raster, &mut out.raster))?;
        Ok(out)
    }
}
