//! Pictures as NumPy and PyTorch hold them: any strides, and integers or floats.

pub(super) mod gather;

use super::memory::Memory;
use super::{Component, Frame, Orientation, PixelFormat, Place, Size};
use crate::{Error, HeldFrame, Result};

/// The type of an [`Array`]'s samples. Black is 0; white is the largest integer, or 1.0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Sample {
    U8,
    U16,
    F16,
    F32,
    F64,
}

impl Sample {
    /// Bytes in one sample.
    pub const fn bytes(self) -> usize {
        match self {
            Self::U8 => 1,
            Self::U16 | Self::F16 => 2,
            Self::F32 => 4,
            Self::F64 => 8,
        }
    }
}

/// The order of an [`Array`]'s channels. A fourth one is alpha, unless the order ends in `x`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
#[allow(missing_docs)]
pub enum Order {
    Rgb,
    Bgr,
    Rgbx,
    Bgrx,
}

/// Where the samples of one picture lie. Transparent pixels count as gray, as in picture files.
#[derive(Clone, Copy, Debug)]
pub struct Array {
    /// The first channel of the top left pixel.
    pub address: usize,
    /// Whose memory that is.
    pub place: Place,
    /// Columns and rows.
    pub size: Size,
    /// 1 is gray and 3 is color; 2 and 4 add alpha.
    pub channels: usize,
    /// Samples from one row, column and channel to the next. They may be 0 or negative.
    pub strides: [isize; 3],
    /// The samples' type.
    pub sample: Sample,
    /// The channels' order.
    pub order: Order,
}

/// An array as a frame, with the copy that this took, if any.
struct Held(Frame<'static>, #[expect(dead_code, reason = "the frame lies in it")] Option<Memory>);

impl HeldFrame for Held {
    fn frame(&self) -> Frame<'_> {
        self.0
    }
}

impl Array {
    /// The array as a frame. Interleaved and planar integers are read in place, also if flipped or
    /// transposed; anything else is first packed into 8 or 16 bits, in the same place.
    ///
    /// Floats are clamped to 0..=1. One that is not a number or is far outside is an error, since
    /// the array then has another scale. On a GPU, this waits for [`Place::stream`].
    ///
    /// # Safety
    ///
    /// Every sample must be initialized memory in `place`, and stay as it is while the result lives.
    pub unsafe fn hold(&self) -> Result<Box<dyn HeldFrame>> {
        Frame::check_size(self.size)?;
        if !(1..=4).contains(&self.channels) {
            return Err(Error::Frame(format!(
                "a pixel has 1 to 4 channels, not {}",
                self.channels
            )));
        }
        if !self.address.is_multiple_of(self.sample.bytes()) {
            return Err(Error::Frame("the array is not aligned to its samples".into()));
        }
        let (forward, orientation) = self.forward();
        // SAFETY: the caller vouches for the samples, and `Held` keeps those of a copy.
        let mut held = match unsafe { forward.in_place() }? {
            Some(frame) => self.place.synchronize().map(|()| Held(frame, None))?,
            // SAFETY: likewise.
            None => unsafe { forward.packed() }?,
        };
        held.0.geometry.orientation = orientation;
        Ok(Box::new(held))
    }

    /// A copy that the engine can read. See [`Array::hold`].
    unsafe fn packed(&self) -> Result<Held> {
        let sample = if self.sample == Sample::U8 { Sample::U8 } else { Sample::U16 };
        let (channels, width) = (self.colors(), self.size.width.next_multiple_of(16));
        let bytes = width * channels * self.size.height * sample.bytes();
        let memory = Memory::new(self.place.of_results(), bytes)?;
        // On the host, each row of the copy is written as one run of samples, or as one for each color.
        let planar = memory.place == Place::Host && !(self.has_plain_rows() && self.channels == 3);
        let [across, deep] = if planar { [1, width] } else { [channels, 1] };
        let strides = [width * channels, across, deep].map(|stride| stride as isize);
        let packed = Self { address: memory.address, channels, strides, sample, ..*self };
        // SAFETY: the caller vouches for the samples, and those of the copy are new.
        unsafe {
            let in_range = match self.place.gpu()? {
                Some(gpu) => gpu.gather(self, &packed)?,
                None => gather::gather(self, &packed),
            };
            if !in_range {
                return Err(Error::Frame(
                    "floats must be numbers from 0 to 1; divide 0 to 255 by 255".into(),
                ));
            }
            Ok(Held(packed.in_place()?.expect("it is packed"), Some(memory)))
        }
    }

    /// The channels less alpha.
    pub(crate) fn colors(&self) -> usize {
        if self.channels < 3 { 1 } else { 3 }
    }

    pub(crate) fn has_alpha(&self) -> bool {
        self.channels > self.colors() && matches!(self.order, Order::Rgb | Order::Bgr)
    }

    /// Whether each row is one run of samples, in order.
    fn has_plain_rows(&self) -> bool {
        self.strides[1] == self.channels as isize && (self.channels == 1 || self.strides[2] == 1)
    }

    /// The address `samples` further on.
    fn offset(&self, samples: isize) -> usize {
        self.address.wrapping_add_signed(samples * self.sample.bytes() as isize)
    }

    /// The same samples in the order of their addresses, and the orientation that undoes that.
    fn forward(&self) -> (Self, Orientation) {
        let ([down, across, deep], Size { width, height }) = (self.strides, self.size);
        let corner = down.min(0) * (height as isize - 1) + across.min(0) * (width as isize - 1);
        let transpose = (1..across.abs()).contains(&down.abs()) && width.min(height) > 1;
        let orientation = Orientation { flip_x: across < 0, flip_y: down < 0, transpose };
        let [down, across] =
            if transpose { [across, down] } else { [down, across] }.map(isize::abs);
        let (address, size) = (self.offset(corner), orientation.turn(self.size));
        (Self { address, size, strides: [down, across, deep], ..*self }, orientation)
    }

    /// The frame over a forward array's own memory, if the engine can read that. See [`Array::hold`].
    unsafe fn in_place(&self) -> Result<Option<Frame<'static>>> {
        let ([down, across, deep], bytes) = (self.strides, self.sample.bytes());
        let (planar, step) = (across == 1, across.unsigned_abs());
        let interleaved = across == self.channels as isize && deep.abs() == 1;
        let (row, stride) = (self.size.width * step * bytes, down.unsigned_abs() * bytes);
        if !(matches!(self.sample, Sample::U8 | Sample::U16) && (planar || interleaved))
            || !(row..=i32::MAX as usize).contains(&stride)
            // SAFETY: the caller vouches for the samples.
            || self.has_alpha() && !unsafe { gather::is_known_opaque(self) }
        {
            return Ok(None);
        }
        let mut format = if self.colors() == 1 { PixelFormat::GRAY } else { PixelFormat::RGB };
        let first = if planar || deep > 0 { 0 } else { 1 - self.channels as isize };
        for (channel, component) in format.components.iter_mut().enumerate().take(self.colors()) {
            let offset = (channel as isize * deep - first) as usize;
            let (plane, offset) = if planar { (channel, 0) } else { (0, offset) };
            *component = Component { plane, offset, step };
        }
        if self.colors() == 3 && matches!(self.order, Order::Bgr | Order::Bgrx) {
            format.components.reverse();
        }
        let format = format.with_depth(8 * bytes as u8);
        let starts = [0, 1, 2].map(|plane| self.offset(first + plane * deep));
        #[cfg(feature = "cuda")]
        if let Place::Cuda(_) = self.place {
            let planes = starts.map(|start| (start as u64, stride));
            // SAFETY: the rows of each plane hold nothing but samples.
            return unsafe { Frame::on_device(format, self.size, &planes[..format.planes()]) }
                .map(Some);
        }
        self.place.check(Place::Host)?;
        let (span, mut planes) = (stride * (self.size.height - 1) + row, [(&[][..], stride); 3]);
        for (plane, start) in planes[..format.planes()].iter_mut().zip(starts) {
            // SAFETY: the span runs from the plane's first sample to its last.
            plane.0 = unsafe { std::slice::from_raw_parts(start as *const u8, span) };
        }
        Frame::strided(format, self.size, &planes[..format.planes()]).map(Some)
    }
}
