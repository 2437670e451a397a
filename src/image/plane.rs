//! A pitched two-dimensional array in host memory.

use std::marker::PhantomData;

use bytemuck::{Pod, Zeroable};

use super::Size;

/// Rows start on a cache line and hold a whole number of the widest SIMD vectors.
const LINE_BYTES: usize = 64;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct Line([u8; LINE_BYTES]);

/// A two-dimensional array in host memory whose rows are padded to 64 bytes.
pub struct Plane<T = f32> {
    /// Keeps `lines` page-locked for the GPU. It comes first, so that it is dropped first.
    pin: Option<Box<dyn Send + Sync>>,
    lines: Vec<Line>,
    size: Size,
    pitch: usize,
    sample: PhantomData<T>,
}

impl<T: Pod> Plane<T> {
    /// A plane of zeros.
    pub fn new(size: Size) -> Self {
        let mut plane = Self::default();
        plane.reshape(size);
        plane
    }

    /// A plane whose sample at (x, y) is `sample(x, y)`.
    pub fn from_fn(size: Size, mut sample: impl FnMut(usize, usize) -> T) -> Self {
        let mut plane = Self::new(size);
        for (y, row) in plane.rows_mut().enumerate() {
            for (x, value) in row.iter_mut().enumerate() {
                *value = sample(x, y);
            }
        }
        plane
    }

    /// The pitch, in samples, of a plane of this width.
    pub fn pitch_for(width: usize) -> usize {
        let per_line = LINE_BYTES >> size_of::<T>().trailing_zeros().min(LINE_BYTES.ilog2());
        let lines = width.max(1).div_ceil(per_line);
        // Rows a multiple of 1 KB apart would crowd into a few sets of the cache.
        (lines + usize::from(lines.is_multiple_of(16))) * per_line
    }

    /// Changes the size, keeping the memory where it suffices. The samples are left unspecified.
    pub fn reshape(&mut self, size: Size) {
        self.size = size;
        self.pitch = Self::pitch_for(size.width);
        let lines = self.pitch * size.height * size_of::<T>() / LINE_BYTES;
        if lines > self.lines.len() {
            self.pin = None;
            self.lines.resize(lines, Line::zeroed());
        }
    }

    /// Takes the size and samples of `other`, keeping the memory where it suffices.
    pub fn copy_from(&mut self, other: &Self) {
        self.clone_from(other);
    }

    /// Width and height in samples.
    pub fn size(&self) -> Size {
        self.size
    }

    /// Samples from the start of one row to the start of the next.
    pub fn pitch(&self) -> usize {
        self.pitch
    }

    /// All rows with their padding.
    pub fn padded(&self) -> &[T] {
        let bytes: &[u8] = bytemuck::cast_slice(&self.lines);
        bytemuck::cast_slice(&bytes[..self.pitch * self.size.height * size_of::<T>()])
    }

    /// All rows with their padding.
    pub fn padded_mut(&mut self) -> &mut [T] {
        let bytes: &mut [u8] = bytemuck::cast_slice_mut(&mut self.lines);
        bytemuck::cast_slice_mut(&mut bytes[..self.pitch * self.size.height * size_of::<T>()])
    }

    /// Row `y`, without padding.
    pub fn row(&self, y: usize) -> &[T] {
        &self.padded()[y * self.pitch..][..self.size.width]
    }

    /// Row `y`, without padding.
    pub fn row_mut(&mut self, y: usize) -> &mut [T] {
        let (pitch, width) = (self.pitch, self.size.width);
        &mut self.padded_mut()[y * pitch..][..width]
    }

    /// The rows from top to bottom, without padding.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = &[T]> {
        let rows = self.padded().chunks_exact(self.pitch);
        rows.map(|row| &row[..self.size.width])
    }

    /// The rows from top to bottom, without padding.
    pub fn rows_mut(&mut self) -> impl ExactSizeIterator<Item = &mut [T]> {
        let (pitch, width) = (self.pitch, self.size.width);
        let rows = self.padded_mut().chunks_exact_mut(pitch);
        rows.map(move |row| &mut row[..width])
    }

    /// The samples in row-major order.
    pub fn samples(&self) -> impl Iterator<Item = T> {
        self.rows().flatten().copied()
    }

    /// The sample at (x, y).
    pub fn at(&self, x: usize, y: usize) -> T {
        self.row(y)[x]
    }

    /// Page-locks the memory, unless it is. `lock` returns a guard, dropped before the memory moves.
    #[cfg(feature = "cuda")]
    pub(crate) fn pin(
        &mut self,
        lock: impl FnOnce(&mut [u8]) -> crate::Result<Box<dyn Send + Sync>>,
    ) -> crate::Result<()> {
        if self.pin.is_none() {
            self.pin = Some(lock(bytemuck::cast_slice_mut(&mut self.lines))?);
        }
        Ok(())
    }
}

impl<T: Pod> Clone for Plane<T> {
    fn clone(&self) -> Self {
        let mut plane = Self::default();
        plane.clone_from(self);
        plane
    }

    fn clone_from(&mut self, other: &Self) {
        self.reshape(other.size);
        self.padded_mut().copy_from_slice(other.padded());
    }
}

impl<T: Pod> Default for Plane<T> {
    fn default() -> Self {
        Self {
            pin: None,
            lines: Vec::new(),
            size: Size::default(),
            pitch: Self::pitch_for(0),
            sample: PhantomData,
        }
    }
}

impl<T: Pod + PartialEq> PartialEq for Plane<T> {
    fn eq(&self, other: &Self) -> bool {
        self.size == other.size && self.rows().eq(other.rows())
    }
}

impl<T> std::fmt::Debug for Plane<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Plane({})", self.size)
    }
}
