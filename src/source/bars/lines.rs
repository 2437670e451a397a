//! Tells the lit samples of a frame's rows and columns from the black ones.

use std::ops::Range as Span;

use crate::Frame;
use crate::image::{ColorModel, Memory, Range, Rect};

/// Levels above black, out of 255, that still count as black: compression noise.
const NOISE: u32 = 10;
/// Samples taken along a row or column.
pub const SAMPLES: usize = 96;

/// A frame's samples, wherever they are. Axis 0 counts columns, and axis 1 rows.
pub trait Lines {
    /// How many of the [`SAMPLES`] are lit in the line at `at` on `axis`, over `span` of the other axis.
    fn lit(&self, axis: usize, at: usize, span: Span<usize>) -> usize;

    /// Whether every second sample of every second row of a part is like the one in its middle.
    fn is_flat(&self, part: Rect) -> bool;
}

/// In a frame's own units, the most that is black, and the most by which like samples differ.
fn levels(frame: &Frame<'_>) -> [u32; 2] {
    let black = if frame.color.range == Range::Limited { 16 } else { 0 };
    [black + NOISE, NOISE]
        .map(|level| level << (frame.format().depth + frame.format().low_bits - 8))
}

/// The lines of a frame in host memory.
pub struct OnHost<'a> {
    frame: &'a Frame<'a>,
    planes: [(&'a [u8], usize); 3],
    /// Luma, or all of red, green and blue.
    components: usize,
    levels: [u32; 2],
}

impl<'a> OnHost<'a> {
    pub fn new(frame: &'a Frame<'a>) -> Option<Self> {
        let mut planes = [(&[][..], 0); 3];
        for (plane, held) in planes.iter_mut().zip(frame.planes()) {
            *plane = match held.memory {
                Memory::Host(bytes) => (bytes, held.stride),
                #[cfg(feature = "cuda")]
                Memory::Device(_) => return None,
            };
        }
        let components = if frame.format().model == ColorModel::Rgb { 3 } else { 1 };
        Some(Self { frame, planes, components, levels: levels(frame) })
    }

    fn values(&self, x: usize, y: usize) -> impl Iterator<Item = u32> {
        let format = self.frame.format();
        format.components.into_iter().take(self.components).map(move |component| {
            let (bytes, stride) = self.planes[component.plane];
            let at = y * stride + (x * component.step + component.offset) * format.sample_bytes();
            match format.sample_bytes() {
                1 => bytes[at].into(),
                _ => u16::from_ne_bytes([bytes[at], bytes[at + 1]]).into(),
            }
        })
    }
}

impl Lines for OnHost<'_> {
    fn lit(&self, axis: usize, at: usize, span: Span<usize>) -> usize {
        let is_lit = |&sample: &usize| {
            let along = span.start + (2 * sample + 1) * span.len() / (2 * SAMPLES);
            let (x, y) = if axis == 0 { (at, along) } else { (along, at) };
            self.values(x, y).any(|value| value > self.levels[0])
        };
        (0..SAMPLES).filter(is_lit).count()
    }

    fn is_flat(&self, part: Rect) -> bool {
        let middle = (part.x + part.width / 2, part.y + part.height / 2);
        let rows = (part.y..part.y + part.height).step_by(2);
        let mut places =
            rows.flat_map(|y| (part.x..part.x + part.width).step_by(2).map(move |x| (x, y)));
        places.all(|(x, y)| {
            self.values(x, y)
                .zip(self.values(middle.0, middle.1))
                .all(|(a, b)| a.abs_diff(b) <= self.levels[1])
        })
    }
}

#[cfg(feature = "cuda")]
pub use on_gpu::OnGpu;

#[cfg(feature = "cuda")]
mod on_gpu {
    use std::cell::{Cell, RefCell};

    use super::*;
    use crate::backend::cuda::survey::Surveyor;
    use crate::{Error, Result};

    /// The lines of a planar frame on a GPU, which counts all of them at once.
    pub struct OnGpu<'a> {
        frame: &'a Frame<'a>,
        surveyor: RefCell<&'a mut Surveyor>,
        /// The surveyor has counted each line within this part.
        counted: Cell<Option<Rect>>,
        error: Cell<Option<Error>>,
    }

    impl<'a> OnGpu<'a> {
        pub fn new(frame: &'a Frame<'a>, surveyor: &'a mut Surveyor) -> Self {
            Self { frame, surveyor: surveyor.into(), counted: None.into(), error: None.into() }
        }

        /// Whether the answers so far can be trusted.
        pub fn finish(self) -> Result<()> {
            self.error.take().map_or(Ok(()), Err)
        }

        fn survey(&self, part: Rect, with_flatness: bool) {
            let (mut surveyor, levels) = (self.surveyor.borrow_mut(), levels(self.frame));
            self.counted.set(Some(part));
            if let Err(error) = surveyor.survey(self.frame, part, SAMPLES, levels, with_flatness) {
                self.error.set(Some(error));
            }
        }
    }

    impl Lines for OnGpu<'_> {
        fn lit(&self, axis: usize, at: usize, span: Span<usize>) -> usize {
            let mut part = self.counted.get().unwrap_or(self.frame.size().into());
            match axis {
                0 => (part.y, part.height) = (span.start, span.len()),
                _ => (part.x, part.width) = (span.start, span.len()),
            }
            if self.counted.get() != Some(part) {
                self.survey(part, false);
            }
            self.surveyor.borrow().lit(axis, at)
        }

        fn is_flat(&self, part: Rect) -> bool {
            self.survey(part, true);
            self.surveyor.borrow().is_flat(part)
        }
    }
}
