//! The image that operators work on.

use std::marker::PhantomData;
use std::sync::Arc;

use super::memory::Memory;
use super::{Frame, Pixel, Place, Plane, Raster, Rect, Size};
use crate::{Error, Result};

/// Pitched pixels on the host or on a GPU. See [`ops`](crate::ops) for an overview of the operators.
///
/// A clone shares the pixels until either image is written. No image is empty, and none is past
/// [`MAX_SIDE`](super::MAX_SIDE) or [`MAX_PIXELS`](super::MAX_PIXELS).
#[derive(Clone)]
pub struct Image<T: Pixel = f32> {
    pub(crate) raster: Raster,
    pixel: PhantomData<T>,
}

impl<T: Pixel> Image<T> {
    pub(crate) fn typed(raster: Raster) -> Self {
        Self { raster, pixel: PhantomData }
    }

    /// Pixels of unspecified value.
    pub(crate) fn blank(size: Size, place: Place) -> Result<Self> {
        Raster::new::<T>(size, place).map(Self::typed)
    }

    /// An image of zeros.
    pub fn new(size: Size, place: Place) -> Result<Self> {
        Self::filled(size, place, T::zeroed())
    }

    /// An image of one value.
    pub fn filled(size: Size, place: Place, value: T) -> Result<Self> {
        let mut image = Self::blank(size, place)?;
        image.fill(value)?;
        Ok(image)
    }

    /// An image on the host whose pixel at (x, y) is `pixel(x, y)`.
    pub fn from_fn(size: Size, mut pixel: impl FnMut(usize, usize) -> T) -> Result<Self> {
        let mut image = Self::blank(size, Place::Host)?;
        for (y, row) in image.raster.rows_mut().enumerate() {
            row.iter_mut().enumerate().for_each(|(x, value)| *value = pixel(x, y));
        }
        Ok(image)
    }

    /// A copy in `place` of row-major pixels.
    pub fn from_slice(pixels: &[T], size: Size, place: Place) -> Result<Self> {
        Frame::check_size(size)?;
        if pixels.len() != size.area() {
            let (needed, given) = (size.area(), pixels.len());
            return Err(Error::Argument(format!(
                "a {size} image has {needed} pixels, not {given}"
            )));
        }
        // SAFETY: the view is only read, and is gone before `pixels`.
        let view = unsafe { Self::lent(pixels, Box::new(()), size, size.width) }?;
        view.raster.copied(place).map(Self::typed)
    }

    /// An image over host memory that `owner` holds, such as a `Vec` or an `Arc<[T]>`, with rows
    /// `stride` pixels apart. Nothing is copied until the image is written.
    pub fn wrap(
        owner: impl AsRef<[T]> + Send + Sync + 'static,
        size: Size,
        stride: usize,
    ) -> Result<Self> {
        let owner = Arc::new(owner);
        // SAFETY: the owner neither moves nor changes while the image holds it.
        unsafe { Self::lent((*owner).as_ref(), Box::new(owner.clone()), size, stride) }
    }

    /// # Safety
    ///
    /// `pixels` must stay as they are while the image and its clones live.
    unsafe fn lent(
        pixels: &[T],
        owner: super::memory::Owner,
        size: Size,
        stride: usize,
    ) -> Result<Self> {
        let memory = Memory::foreign(Place::Host, pixels.as_ptr() as usize, Some(owner));
        let pitch = stride.saturating_mul(size_of::<T>());
        // SAFETY: the memory is that of `pixels`.
        unsafe { Raster::over::<T>(memory, size_of_val(pixels), size, pitch) }.map(Self::typed)
    }

    /// An image over the caller's memory, with rows `pitch` bytes apart. In-place operators write
    /// that memory as long as the image has no clone.
    ///
    /// On a GPU, operators go through a copy unless the address and the pitch are multiples of 16
    /// and the width is a multiple of 4.
    ///
    /// # Safety
    ///
    /// All bytes from `address` to the end of the last row must be initialized memory in `place`
    /// (for a GPU, in its primary context). Nothing else may use them until the image and its clones
    /// are dropped and [`Place::synchronize`] has returned.
    pub unsafe fn from_raw(
        address: *mut T,
        size: Size,
        pitch: usize,
        place: Place,
    ) -> Result<Self> {
        place.gpu()?;
        let memory = Memory::foreign(place, address as usize, None);
        // SAFETY: the caller vouches for the memory.
        unsafe { Raster::over::<T>(memory, usize::MAX, size, pitch) }.map(Self::typed)
    }

    /// Width and height in pixels.
    pub fn size(&self) -> Size {
        self.raster.size
    }

    /// Where the pixels are.
    pub fn place(&self) -> Place {
        self.raster.place()
    }

    /// Bytes from one row to the next.
    pub fn pitch(&self) -> usize {
        self.raster.pitch
    }

    /// The first pixel's address in [`Image::place`]. Call [`Place::synchronize`] before reading it.
    pub fn as_ptr(&self) -> *const T {
        self.raster.address() as *const T
    }

    /// Whether (x, y) is a pixel of the image.
    pub fn contains(&self, x: isize, y: isize) -> bool {
        Rect::from(self.size()).contains(x as usize, y as usize)
    }

    /// The image in `place`: an upload, a read-back, a copy to another GPU, or just a clone.
    pub fn to(&self, place: Place) -> Result<Self> {
        if place == self.place() {
            Ok(self.clone())
        } else {
            self.raster.copied(place).map(Self::typed)
        }
    }

    /// A copy that shares nothing.
    pub fn deep_copy(&self) -> Result<Self> {
        self.raster.copied(self.place()).map(Self::typed)
    }

    /// Takes the pixels of an image of the same size, from any place.
    pub fn copy_from(&mut self, other: &Self) -> Result<()> {
        self.check_size(other)?;
        self.overwritten()?.copy_from(&other.raster)
    }

    /// The rows from top to bottom. It is an error if the image is on a GPU.
    pub fn rows(&self) -> Result<impl ExactSizeIterator<Item = &[T]>> {
        self.place().check(Place::Host)?;
        Ok(self.raster.rows())
    }

    /// The rows from top to bottom. It is an error if the image is on a GPU.
    pub fn rows_mut(&mut self) -> Result<impl ExactSizeIterator<Item = &mut [T]>> {
        self.place().check(Place::Host)?;
        Ok(self.modified()?.rows_mut())
    }

    /// The pixels in row-major order, from any place.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        Ok(self.to(Place::Host)?.rows()?.collect::<Vec<_>>().concat())
    }

    /// The pixels as a [`Plane`], from any place.
    pub fn to_plane(&self) -> Result<Plane<T>> {
        let (host, mut plane) = (self.to(Place::Host)?, Plane::new(self.size()));
        plane.rows_mut().zip(host.rows()?).for_each(|(to, from)| to.copy_from_slice(from));
        Ok(plane)
    }

    /// A copy of a [`Plane`] in `place`.
    pub fn from_plane(plane: &Plane<T>, place: Place) -> Result<Self> {
        // SAFETY: the view is only read, and is gone before `plane`.
        let view =
            unsafe { Self::lent(plane.padded(), Box::new(()), plane.size(), plane.pitch()) }?;
        view.raster.copied(place).map(Self::typed)
    }

    /// Changes the size, keeping the top left corner. New pixels are 0.
    pub fn resize(&mut self, size: Size) -> Result<()> {
        *self = self.crop((0, 0), size)?.to(self.place())?;
        Ok(())
    }

    /// The same pixels in row-major order, under another size of the same area.
    pub fn reshape(&self, size: Size) -> Result<Self> {
        Frame::check_size(size)?;
        if size.area() != self.size().area() {
            return Err(Error::SizeMismatch(self.size(), size));
        }
        self.raster.reshaped(size).map(Self::typed)
    }

    /// An operator's output.
    pub(crate) fn output<U: Pixel>(&self, size: Size) -> Result<Image<U>> {
        Image::blank(size, self.place().of_results())
    }

    /// The raster, to be changed in part.
    pub(crate) fn modified(&mut self) -> Result<&mut Raster> {
        if !self.raster.is_writable() {
            *self = self.deep_copy()?;
        }
        Ok(&mut self.raster)
    }

    /// The raster, to be written in full.
    pub(crate) fn overwritten(&mut self) -> Result<&mut Raster> {
        if !self.raster.is_writable() {
            *self = Self::blank(self.size(), self.place())?;
        }
        Ok(&mut self.raster)
    }

    fn check_size(&self, other: &Self) -> Result<()> {
        let same = self.size() == other.size();
        if same { Ok(()) } else { Err(Error::SizeMismatch(self.size(), other.size())) }
    }

    /// Refuses an operand of another size or place.
    pub(crate) fn check_match(&self, other: &Self) -> Result<()> {
        self.check_size(other)?;
        self.place().check(other.place())
    }
}

impl<T: Pixel> std::fmt::Debug for Image<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Image<{}>({}, {})", std::any::type_name::<T>(), self.size(), self.place())
    }
}
