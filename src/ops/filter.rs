//! Convolution, and the binomial low-pass filters.

use std::sync::LazyLock;

use super::require;
use crate::image::{Image, Place};
use crate::model::taps::binomial;
use crate::{Error, Result, Size};

/// The most taps of a kernel along one axis.
pub const MAX_KERNEL_SIDE: usize = 4096;

/// What a filter does with the taps that fall outside the image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::VariantArray)]
pub enum Border {
    /// Outside samples are 0.
    Zero,
    /// Outside taps are dropped, and the rest rescaled to the kernel's sum (unless they sum to 0).
    /// This does not suit kernels that sum to about 0.
    Clean,
    /// Outside samples repeat the nearest one inside.
    Replicate,
    /// Outside samples take the mean of the window's inside samples.
    Mean,
}

/// The axes that a filter runs along.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::VariantArray)]
pub enum Along {
    /// Rows.
    X,
    /// Columns.
    Y,
    /// Rows and columns.
    Both,
}

impl Along {
    /// `value` for each axis that is filtered, and `other` for one that is not.
    fn pick<T: Copy>(self, value: T, other: T) -> [T; 2] {
        [Self::Y, Self::X].map(|skips| if self == skips { other } else { value })
    }
}

/// A binomial low-pass kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::VariantArray)]
pub enum Binomial {
    /// (1 2 1) / 4.
    Three,
    /// (1 4 6 4 1) / 16.
    Five,
    /// (1 8 28 56 70 56 28 8 1) / 256.
    Nine,
}

impl Binomial {
    /// The weights, which sum to 1.
    pub fn taps(self) -> &'static [f32] {
        static TAPS: LazyLock<[Vec<f32>; 3]> = LazyLock::new(|| {
            [3, 5, 9].map(|length| binomial(length).into_iter().map(|tap| tap as f32).collect())
        });
        &TAPS[self as usize]
    }
}

/// Along each axis, output i is Σⱼ taps(j) · a(stride · i + (n − 1)/2 − j). Strides are 1 or 2.
#[derive(Clone, Copy)]
pub(super) struct Separable<'a> {
    pub taps: [&'a [f32]; 2],
    pub strides: [usize; 2],
    pub border: Border,
}

/// A two-dimensional convolution.
#[derive(Clone, Copy)]
pub(super) struct Convolution {
    /// How far the window reaches to the left and up.
    pub before: [usize; 2],
    pub border: Border,
    /// Take the magnitude, over the root of the window's energy.
    pub normalized: bool,
}

pub(super) fn check_kernel(size: Size) -> Result<()> {
    require(size.width > 0 && size.height > 0, "a kernel needs at least one tap")?;
    if size.longer_side() > MAX_KERNEL_SIDE {
        return Err(Error::Argument(format!("a kernel has at most {MAX_KERNEL_SIDE} taps a side")));
    }
    Ok(())
}

impl Image {
    /// Smooths with the [`Border::Clean`] rule.
    pub fn low_pass(&self, kernel: Binomial, along: Along) -> Result<Self> {
        self.convolve_along(kernel.taps(), along, Border::Clean)
    }

    /// [`Image::low_pass`], keeping the samples at even positions. A side of n becomes max(1, n/2).
    pub fn low_pass_halve(&self, kernel: Binomial, along: Along) -> Result<Self> {
        let (taps, strides) = (along.pick(kernel.taps(), &[1.0]), along.pick(2, 1));
        self.separable(Separable { taps, strides, border: Border::Clean })
    }

    /// Σⱼ taps(j) · a(i + (n − 1)/2 − j) along one axis or both, for n taps.
    pub fn convolve_along(&self, taps: &[f32], along: Along, border: Border) -> Result<Self> {
        let [x, y] = along.pick(taps, &[1.0]);
        self.convolve_separable(x, y, border)
    }

    /// [`Image::convolve_along`] with different taps along x and y.
    pub fn convolve_separable(&self, x: &[f32], y: &[f32], border: Border) -> Result<Self> {
        check_kernel(Size::new(x.len(), y.len()))?;
        self.separable(Separable { taps: [x, y], strides: [1, 1], border })
    }

    fn separable(&self, job: Separable) -> Result<Self> {
        let mut out = self.output(self.divided(job.strides))?;
        run!(self.place(), separable(job, &self.raster, &mut out.raster))?;
        Ok(out)
    }

    /// Σ kernel(i, j) · a(x + w/2 − i, y + h/2 − j), for a w×h kernel.
    ///
    /// The kernel is on the host, or in the image's place, which saves its upload.
    pub fn convolve(&self, kernel: &Self, border: Border) -> Result<Self> {
        self.convolution(kernel, border, false)
    }

    /// HMAX's tuning: |[`Image::convolve`]| / √(Σ a² under the kernel), or 0 where that sum is 0.
    /// Outside samples are 0.
    pub fn convolve_normalized(&self, kernel: &Self) -> Result<Self> {
        self.convolution(kernel, Border::Zero, true)
    }

    fn convolution(&self, kernel: &Self, border: Border, normalized: bool) -> Result<Self> {
        let size = kernel.size();
        check_kernel(size)?;
        self.place()
            .check(kernel.place())
            .or_else(|error| Place::Host.check(kernel.place()).map_err(|_| error))?;
        let kernel = kernel.to(self.place().of_results())?;
        let before = [size.width, size.height].map(|n| (n - 1) / 2);
        let (job, mut out) =
            (Convolution { before, border, normalized }, self.output(self.size())?);
        run!(self.place(), convolve(job, &kernel.raster, &self.raster, &mut out.raster))?;
        Ok(out)
    }
}
