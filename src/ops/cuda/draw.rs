//! Copies and fills rectangles, whatever their alignment.

use super::Gpu;
use super::launch::{DRAW, Launch, view};
use super::layout::{self, LINE, QUAD_ROWS, SAMPLE_ROWS, View};
use crate::image::{Raster, Rect};
use crate::ops::draw::{Pattern, Transfer};
use crate::{Result, Size};

/// A rectangle of a raster, with its width in bytes.
fn part(raster: &Raster, rect: Rect) -> View {
    let whole = view(raster);
    let first = whole.first.add(rect.y * raster.pitch + rect.x * raster.pixel_bytes);
    View {
        first,
        width: (rect.width * raster.pixel_bytes) as i32,
        height: rect.height as i32,
        ..whole
    }
}

/// A thread for each `unit` of bytes, from the start of the cache line that a row begins in.
fn on_units(name: &'static str, out: View, unit: usize, rows: usize) -> Launch {
    let lead = if (out.pitch as usize).is_multiple_of(LINE) {
        out.first.0 as usize % LINE
    } else {
        LINE - 1
    };
    DRAW.on_columns(
        name,
        Size::new((lead + out.width as usize).div_ceil(unit), out.height as usize),
        rows,
    )
}

impl Gpu {
    pub(in crate::ops) fn transfer(&self, job: Transfer, out: &Raster) -> Result<()> {
        let [x, y] = job.corner;
        let views = [part(job.from, Rect { x, y, ..job.to }), part(out, job.to)];
        let launch = match (job.overlay, out.channels) {
            (false, _) => on_units("copy", views[1], 16, QUAD_ROWS),
            (true, 1) => on_units("overlay_gray", views[1], 4, SAMPLE_ROWS),
            (true, _) => on_units("overlay_rgb", views[1], 4, SAMPLE_ROWS),
        };
        self.run_on_views(launch, &views, ())
    }

    /// Copies all pixels between rasters on this GPU, whatever their alignment.
    pub(super) fn copy_pixels(&self, from: &Raster, out: &Raster) -> Result<()> {
        self.transfer(Transfer { from, corner: [0, 0], to: out.size.into(), overlay: false }, out)
    }

    pub(in crate::ops) fn fill(&self, pattern: Pattern, rect: Rect, out: &Raster) -> Result<()> {
        let (view, job) = (part(out, rect), layout::Pattern { words: bytemuck::cast(pattern) });
        self.run_on_views(on_units("fill", view, 16, QUAD_ROWS), &[view], job)
    }
}
