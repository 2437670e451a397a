//! An image without its pixel type, as the operators' routines take it.

use std::sync::Arc;

use bytemuck::Pod;

use super::memory::Memory;
use super::{Frame, Pixel, Place, Size};
use crate::{Error, Result};

/// Rows start on a cache line of the GPU, and have room for whole groups of four pixels.
const ROW_ALIGNMENT: usize = 128;

/// Pitched pixels. Clones share them, and only a raster that [`Raster::is_writable`] is written.
#[derive(Clone)]
pub struct Raster {
    pub(super) memory: Arc<Memory>,
    pub size: Size,
    /// Bytes from one row to the next.
    pub pitch: usize,
    pub channels: usize,
    pub pixel_bytes: usize,
}

impl Raster {
    /// Pixels of unspecified value, from the pool.
    pub fn new<T: Pixel>(size: Size, place: Place) -> Result<Self> {
        Self::allocate(size, place, T::CHANNELS, size_of::<T>())
    }

    /// The same, with the pixel type of this one.
    pub fn like(&self, size: Size, place: Place) -> Result<Self> {
        Self::allocate(size, place, self.channels, self.pixel_bytes)
    }

    fn allocate(size: Size, place: Place, channels: usize, pixel_bytes: usize) -> Result<Self> {
        Frame::check_size(size)?;
        let pitch = (size.width.next_multiple_of(4) * pixel_bytes).next_multiple_of(ROW_ALIGNMENT);
        let memory = Arc::new(Memory::new(place, pitch * size.height)?);
        Ok(Self { memory, size, pitch, channels, pixel_bytes })
    }

    /// # Safety
    ///
    /// If it holds no more than `available` bytes, the raster must lie in `memory`.
    pub(super) unsafe fn over<T: Pixel>(
        memory: Memory,
        available: usize,
        size: Size,
        pitch: usize,
    ) -> Result<Self> {
        Frame::check_size(size)?;
        let (channels, pixel_bytes) = (T::CHANNELS, size_of::<T>());
        let raster = Self { memory: Arc::new(memory), size, pitch, channels, pixel_bytes };
        let fault = if pitch < raster.row_bytes() || pitch > i32::MAX as usize {
            format!("cannot have a pitch of {pitch} bytes")
        } else if raster.address() == 0
            || !(raster.address() | pitch).is_multiple_of(align_of::<T>())
        {
            "needs an address and a pitch that are aligned to its samples".into()
        } else if raster.span() > available {
            format!("needs {} bytes, not {available}", raster.span())
        } else {
            return Ok(raster);
        };
        Err(Error::Argument(format!("a {size} image {fault}")))
    }

    pub fn place(&self) -> Place {
        self.memory.place
    }

    pub fn address(&self) -> usize {
        self.memory.address
    }

    /// Whether the memory is the pool's, so that the padding is ours too.
    #[cfg(feature = "cuda")]
    pub fn is_pooled(&self) -> bool {
        self.memory.is_pooled()
    }

    pub fn is_writable(&mut self) -> bool {
        Arc::get_mut(&mut self.memory).is_some_and(|memory| memory.is_writable())
    }

    pub fn row_bytes(&self) -> usize {
        self.size.width * self.pixel_bytes
    }

    /// Bytes from the first pixel to the end of the last.
    pub fn span(&self) -> usize {
        (self.size.height - 1) * self.pitch + self.row_bytes()
    }

    /// Takes the pixels of `from`, which has this size and type but may be anywhere.
    pub fn copy_from(&mut self, from: &Self) -> Result<()> {
        match (from.place().gpu()?, self.place().gpu()?) {
            (None, None) => {
                let rows = self.rows_mut::<u8>().zip(from.rows());
                rows.for_each(|(to, from)| to.copy_from_slice(from));
                Ok(())
            }
            (Some(_), Some(_)) if from.place() != self.place() => {
                self.copy_from(&from.copied(Place::Pinned)?)
            }
            (Some(gpu), _) | (_, Some(gpu)) => gpu.copy(from, self),
        }
    }

    pub fn copied(&self, place: Place) -> Result<Self> {
        let mut copy = self.like(self.size, place)?;
        copy.copy_from(self)?;
        Ok(copy)
    }

    /// The same pixels in row-major order, under another size of the same area.
    pub fn reshaped(&self, size: Size) -> Result<Self> {
        let mut packed = Self { pitch: self.row_bytes(), ..self.like(self.size, self.place())? };
        packed.copy_from(self)?;
        Self { size, pitch: size.width * self.pixel_bytes, ..packed }.copied(self.place())
    }

    /// All rows of a raster on the host, with the padding between them.
    pub fn bytes(&self) -> &[u8] {
        assert_eq!(self.place().of_results(), Place::Host);
        // SAFETY: the memory holds the span, and is written only through its sole holder.
        unsafe { std::slice::from_raw_parts(self.address() as *const u8, self.span()) }
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        assert!(self.place().of_results() == Place::Host && self.is_writable());
        // SAFETY: the memory holds the span, and nothing else refers to it.
        unsafe { std::slice::from_raw_parts_mut(self.address() as *mut u8, self.span()) }
    }

    pub fn row<T: Pod>(&self, y: usize) -> &[T] {
        bytemuck::cast_slice(&self.bytes()[y * self.pitch..][..self.row_bytes()])
    }

    pub fn rows<T: Pod>(&self) -> impl ExactSizeIterator<Item = &[T]> {
        let length = self.row_bytes();
        self.bytes().chunks(self.pitch).map(move |row| bytemuck::cast_slice(&row[..length]))
    }

    pub fn rows_mut<T: Pod>(&mut self) -> impl ExactSizeIterator<Item = &mut [T]> {
        let (length, pitch) = (self.row_bytes(), self.pitch);
        self.bytes_mut()
            .chunks_mut(pitch)
            .map(move |row| bytemuck::cast_slice_mut(&mut row[..length]))
    }
}
