//! Chooses between the two kinds of convolution kernel.

use super::Gpu;
use super::launch::FILTER;
use super::layout::{
    self, CHUNK, COLUMNS, SHORT_RADIUS, SHORT_ROWS, SHORT_TAPS, SHORT_THREADS, THREADS, TILE_PITCH,
    TILE_ROWS,
};
use super::routines::ints;
use crate::image::{Image, Raster};
use crate::ops::Border;
use crate::ops::filter::{Convolution, Separable};
use crate::{Result, Size};

fn short_taps(taps: &[f32]) -> layout::ShortTaps {
    let (first, mut weights) = (SHORT_RADIUS - taps.len() / 2, [0.0; SHORT_TAPS]);
    weights[first..].iter_mut().zip(taps.iter().rev()).for_each(|(weight, tap)| *weight = *tap);
    let [first, last] = ints([first, first + taps.len() - 1]);
    layout::ShortTaps { weights, first, last, total: taps.iter().sum() }
}

impl Gpu {
    /// Only short filters have strides.
    pub(in crate::ops) fn separable(
        &self,
        job: Separable,
        input: &Raster,
        out: &Raster,
    ) -> Result<()> {
        let [x, y] = job.taps;
        if x.len().max(y.len()) <= SHORT_TAPS && job.border != Border::Mean {
            return self.short_filter(job, input, out);
        }
        let pass = |size: Size, taps: &[f32], input: &Raster, out: &Raster| {
            let kernel = Image::from_fn(size, |x, y| taps[x + y])?.to(out.place())?;
            let job = Convolution {
                before: [size.width / 2, size.height / 2],
                border: job.border,
                normalized: false,
            };
            self.convolve(job, &kernel.raster, input, out)
        };
        let (across, down) = (Size::new(x.len(), 1), Size::new(1, y.len()));
        match (x, y) {
            (_, [1.0]) => pass(across, x, input, out),
            ([1.0], _) => pass(down, y, input, out),
            _ => {
                let between = out.like(out.size, out.place())?;
                pass(across, x, input, &between)?;
                pass(down, y, &between, out)
            }
        }
    }

    fn short_filter(&self, job: Separable, input: &Raster, out: &Raster) -> Result<()> {
        let ([x, y], [stride_x, stride_y]) = (job.taps.map(short_taps), job.strides);
        let halo = usize::from(x.first < x.last);
        let blocks = [
            (out.size.width * stride_x).div_ceil(4 * (32 - 2 * halo)),
            (out.size.height * stride_y).div_ceil(SHORT_THREADS / 32 * SHORT_ROWS),
        ];
        let mut launch = FILTER
            .on_blocks(if stride_y == 1 { "filter_rows" } else { "filter_even_rows" }, blocks);
        launch.threads = SHORT_THREADS;
        let job = layout::ShortFilter {
            x,
            y,
            halo: halo as i32,
            stride_x: stride_x as i32,
            border: job.border as i32,
        };
        self.run(launch, &[input], &[out], job)
    }

    pub(in crate::ops) fn convolve(
        &self,
        job: Convolution,
        kernel: &Raster,
        input: &Raster,
        out: &Raster,
    ) -> Result<()> {
        let name = if job.normalized { "convolve_normalized" } else { "convolve" };
        let (mut launch, Size { width, height }) =
            (FILTER.on_columns(name, out.size, TILE_ROWS), kernel.size);
        let rows = THREADS / COLUMNS * TILE_ROWS + height.min(CHUNK) - 1;
        launch.shared_bytes = 4 * (CHUNK * CHUNK + TILE_PITCH * rows);
        let chunks = ints([width, height].map(|n| n.div_ceil(CHUNK)));
        let arguments =
            layout::Convolution { before: ints(job.before), chunks, border: job.border as i32 };
        self.run(launch, &[input, kernel], &[out], arguments)?;

        let whole = (out.size.width + 1).saturating_sub(width)
            * (out.size.height + 1).saturating_sub(height);
        let blocks = (out.size.area() - whole).div_ceil(THREADS);
        if blocks == 0 || matches!(job.border, Border::Zero | Border::Replicate) {
            return Ok(());
        }
        self.run(FILTER.on_blocks("mend_border", [blocks, 1]), &[input, kernel], &[out], arguments)
    }
}
