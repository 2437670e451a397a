//! Decimation, pooling and bilinear interpolation.

use std::ops::Range;

use super::require;
use crate::image::{Float, Image};
use crate::{Result, Size};

/// The bits after the point of a position. Both back ends compute positions exactly.
pub(super) const FRACTION_BITS: u32 = 32;

/// Along each axis, output i interpolates the input at origin + i · step, in fixed point.
#[derive(Clone, Copy)]
pub(super) struct Grid {
    pub origin: [i64; 2],
    pub step: [i64; 2],
    /// Positions outside the image give 0, and not the nearest sample.
    pub zero_outside: bool,
}

/// Along each axis, output i pools the `window` inputs from i · step on, as far as there are any.
#[derive(Clone, Copy)]
pub(super) struct Pooling {
    pub step: [usize; 2],
    pub window: [usize; 2],
    /// The last window takes the remainder too.
    pub to_end: bool,
    /// The maximum, and not the mean.
    pub max: bool,
}

impl Pooling {
    /// The inputs of output `i` of `outputs`, along an axis of `n` inputs.
    pub fn span(&self, axis: usize, i: usize, outputs: usize, n: usize) -> Range<usize> {
        let start = i * self.step[axis];
        start..if self.to_end && i + 1 == outputs { n } else { n.min(start + self.window[axis]) }
    }
}

fn fixed(position: f64) -> i64 {
    (position * (1u64 << FRACTION_BITS) as f64).round() as i64
}

impl<T: Float> Image<T> {
    /// Bilinear interpolation to another size, with pixel centers aligned. It does not smooth.
    pub fn rescale(&self, size: Size) -> Result<Self> {
        crate::Frame::check_size(size)?;
        let from = self.size();
        let (x, y) =
            (from.width as f64 / size.width as f64, from.height as f64 / size.height as f64);
        self.interpolate(size, [(x - 1.0) / 2.0, (y - 1.0) / 2.0], [x, y], false)
    }

    /// Bilinear interpolation: output (X, Y) is the input at `origin` + (X, Y) · `step`.
    /// Positions are clamped to the image.
    pub fn resample(&self, size: Size, origin: (f64, f64), step: (f64, f64)) -> Result<Self> {
        self.interpolate(size, origin.into(), step.into(), false)
    }

    /// a(x − dx, y − dy), interpolated bilinearly; 0 where that position is outside the image.
    pub fn shift(&self, dx: f64, dy: f64) -> Result<Self> {
        if dx.fract() == 0.0 && dy.fract() == 0.0 {
            return self.crop((-dx as isize, -dy as isize), self.size());
        }
        self.interpolate(self.size(), [-dx, -dy], [1.0; 2], true)
    }

    fn interpolate(
        &self,
        size: Size,
        origin: [f64; 2],
        step: [f64; 2],
        zero_outside: bool,
    ) -> Result<Self> {
        let reach = |axis: usize, n: usize| origin[axis].abs() + step[axis].abs() * n as f64;
        let near = reach(0, size.width) < 1e9 && reach(1, size.height) < 1e9;
        require(near, "the positions to interpolate at must be finite and under a billion")?;
        let grid = Grid { origin: origin.map(fixed), step: step.map(fixed), zero_outside };
        let mut out = self.output(size)?;
        run!(self.place(), interpolate(grid, &self.raster, &mut out.raster))?;
        Ok(out)
    }
}

impl Image {
    /// a(`x` · X, `y` · Y), without smoothing. A side of n becomes max(1, n / factor).
    pub fn decimate(&self, x: usize, y: usize) -> Result<Self> {
        require(x > 0 && y > 0, "a decimation factor must be at least 1")?;
        let mut out = self.output(self.divided([x, y]))?;
        run!(self.place(), decimate(self.limited([x, y]), &self.raster, &mut out.raster))?;
        Ok(out)
    }

    /// The mean of each cell. A side of n has m = max(1, n / `scale`) cells of n / m samples, and
    /// the last cell also takes the remainder.
    pub fn local_average(&self, scale: usize) -> Result<Self> {
        self.cells(scale, false)
    }

    /// The maximum of each cell of [`Image::local_average`]. NaN is ignored.
    pub fn local_max(&self, scale: usize) -> Result<Self> {
        self.cells(scale, true)
    }

    /// The mean of each 2×2 block. An odd last row or column is dropped, unless it is the only one.
    pub fn average_2x2(&self) -> Result<Self> {
        let job = Pooling { step: [2; 2], window: [2; 2], to_end: false, max: false };
        self.pool(job, self.divided([2; 2]))
    }

    /// The maximum over each `window` whose top left corner is a multiple of `step`. Windows are
    /// clipped to the image, so a side of n becomes ⌈n / step⌉. NaN is ignored.
    pub fn max_pool(&self, window: Size, step: Size) -> Result<Self> {
        let [window, step] = [window, step].map(|size| self.limited([size.width, size.height]));
        require(
            !window.contains(&0) && !step.contains(&0),
            "the window and the step must be at least 1x1",
        )?;
        let size =
            Size::new(self.size().width.div_ceil(step[0]), self.size().height.div_ceil(step[1]));
        self.pool(Pooling { step, window, to_end: false, max: true }, size)
    }

    fn cells(&self, scale: usize, max: bool) -> Result<Self> {
        require(scale > 0, "the scale must be at least 1")?;
        let size = self.divided([scale; 2]);
        let step = [self.size().width / size.width, self.size().height / size.height];
        self.pool(Pooling { step, window: step, to_end: true, max }, size)
    }

    fn pool(&self, job: Pooling, size: Size) -> Result<Self> {
        let mut out = self.output(size)?;
        run!(self.place(), pool(job, &self.raster, &mut out.raster))?;
        Ok(out)
    }

    /// Each side over its factor, and at least 1.
    pub(super) fn divided(&self, [x, y]: [usize; 2]) -> Size {
        Size::new((self.size().width / x).max(1), (self.size().height / y).max(1))
    }

    fn limited(&self, [x, y]: [usize; 2]) -> [usize; 2] {
        [x.min(self.size().width), y.min(self.size().height)]
    }
}
