//! Copies and fills rectangles, in the widest units that their alignment allows.

use super::Gpu;
use super::launch::{DRAW, Launch, view};
use super::layout::{self, QUAD_ROWS, SAMPLE_ROWS, View};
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

/// Picks from the kernels for units of 1, 4 and 16 bytes, and turns the widths into those units.
fn widest(names: &[&'static str], views: &mut [View]) -> Launch {
    let bits =
        views.iter().fold(0, |bits, view| bits | view.first.0 as i32 | view.pitch | view.width);
    let choice = (bits.trailing_zeros() as usize / 2).min(names.len() - 1);
    views.iter_mut().for_each(|view| view.width >>= 2 * choice);
    let size = Size::new(views[0].width as usize, views[0].height as usize);
    DRAW.on_columns(names[choice], size, if choice == 2 { QUAD_ROWS } else { SAMPLE_ROWS })
}

impl Gpu {
    pub(in crate::ops) fn transfer(&self, job: Transfer, out: &Raster) -> Result<()> {
        let [x, y] = job.corner;
        let mut views = [part(job.from, Rect { x, y, ..job.to }), part(out, job.to)];
        // Only floats are overlaid, so there the unit is a word.
        let overlay = [if out.channels == 1 { "overlay_gray" } else { "overlay_rgb" }; 2];
        let names: &[_] =
            if job.overlay { &overlay } else { &["copy_bytes", "copy_words", "copy_quads"] };
        self.run_on_views(widest(names, &mut views), &views, ())
    }

    /// Copies all pixels between rasters on this GPU, whatever their alignment.
    pub(super) fn copy_pixels(&self, from: &Raster, out: &Raster) -> Result<()> {
        self.transfer(Transfer { from, corner: [0, 0], to: out.size.into(), overlay: false }, out)
    }

    pub(in crate::ops) fn fill(&self, pattern: Pattern, rect: Rect, out: &Raster) -> Result<()> {
        let mut views = [part(out, rect)];
        let launch = widest(&["fill_bytes", "fill_words", "fill_quads"], &mut views);
        self.run_on_views(launch, &views, layout::Pattern { words: bytemuck::cast(pattern) })
    }
}
