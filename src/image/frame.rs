//! A borrowed, strided frame with its metadata.

use super::{Color, ColorModel, Geometry, Matrix, PixelFormat, Range, Size};
use crate::{Error, Result};

/// The longest side of a frame, stored or shown.
pub const MAX_SIDE: usize = 65_535;
/// The most pixels in a frame, stored or shown.
pub const MAX_PIXELS: usize = 1 << 28;

#[derive(Clone, Copy)]
pub(crate) enum Memory<'a> {
    Host(&'a [u8]),
    /// An address in the primary context of the engine's GPU.
    #[cfg(feature = "cuda")]
    Device(u64),
}

#[derive(Clone, Copy)]
pub(crate) struct FramePlane<'a> {
    pub memory: Memory<'a>,
    /// Bytes from one row to the next.
    pub stride: usize,
}

/// A borrowed frame, as a decoder or camera stores it.
///
/// The constructors assume an upright picture with square pixels, full range for RGB and gray, and
/// limited range with [`Matrix::guess`] for YUV. Set the public fields where that is wrong.
#[derive(Clone, Copy)]
pub struct Frame<'a> {
    size: Size,
    format: PixelFormat,
    planes: [FramePlane<'a>; 3],
    /// What the sample values mean.
    pub color: Color,
    /// Rotation, pixel aspect, crop and interlacing.
    pub geometry: Geometry,
    /// Presentation time in seconds. Without it, frames are taken to be 1/30 s apart.
    pub time: Option<f64>,
}

impl<'a> Frame<'a> {
    /// A frame whose rows and planes follow each other without padding.
    pub fn packed(format: PixelFormat, size: Size, data: &'a [u8]) -> Result<Self> {
        Self::check_layout(format, size)?;
        let mut rest = data;
        let planes: [_; 3] = std::array::from_fn(|index| {
            let plane = format.plane_size(index, size);
            let (bytes, after) = rest.split_at(plane.area().min(rest.len()));
            rest = after;
            (bytes, plane.width)
        });
        Self::strided(format, size, &planes[..format.planes()])
    }

    /// A frame from each plane's bytes and its stride, the bytes from one row to the next.
    pub fn strided(format: PixelFormat, size: Size, planes: &[(&'a [u8], usize)]) -> Result<Self> {
        Self::new(format, size, planes, Memory::Host)
    }

    /// A frame in GPU memory, from each plane's device address and stride in bytes.
    ///
    /// # Safety
    ///
    /// Each address must point to `stride × rows` bytes in the primary context of the GPU whose
    /// engine gets the frame. Those bytes must be fully written, and stay unchanged for `'a`.
    #[cfg(feature = "cuda")]
    pub unsafe fn on_device(
        format: PixelFormat,
        size: Size,
        planes: &[(u64, usize)],
    ) -> Result<Self> {
        let odd = |&(address, stride): &(u64, usize)| (address | stride as u64) & 1 == 1;
        if format.sample_bytes() == 2 && planes.iter().any(odd) {
            return Err(Error::Frame(
                "two-byte samples on the GPU need even addresses and strides".into(),
            ));
        }
        Self::new(format, size, planes, Memory::Device)
    }

    fn new<T: Copy>(
        format: PixelFormat,
        size: Size,
        given: &[(T, usize)],
        memory: fn(T) -> Memory<'a>,
    ) -> Result<Self> {
        Self::check_layout(format, size)?;
        if given.len() != format.planes() {
            let (needed, given) = (format.planes(), given.len());
            return Err(Error::Frame(format!("the pixel format has {needed} planes, not {given}")));
        }
        let mut planes = [FramePlane { memory: Memory::Host(&[]), stride: 0 }; 3];
        for (index, &(data, stride)) in given.iter().enumerate() {
            planes[index] = FramePlane { memory: memory(data), stride };
            planes[index].check(format.plane_size(index, size)).map_err(|fault| {
                Error::Frame(format!("plane {index} of a {size} frame {fault}"))
            })?;
        }
        let color = match format.model {
            ColorModel::Yuv => {
                Color { matrix: Matrix::guess(size), range: Range::Limited, ..Color::default() }
            }
            ColorModel::Gray | ColorModel::Rgb => Color::default(),
        };
        Ok(Self { size, format, planes, color, geometry: Geometry::default(), time: None })
    }

    /// The same frame with a presentation time in seconds.
    pub fn at(self, time: f64) -> Self {
        Self { time: Some(time), ..self }
    }

    /// The stored size.
    pub fn size(&self) -> Size {
        self.size
    }

    /// The memory layout.
    pub fn format(&self) -> PixelFormat {
        self.format
    }

    /// The size of the picture as a player shows it.
    pub fn picture_size(&self) -> Size {
        self.geometry.picture_size(self.size)
    }

    /// Refuses a size that is empty or past [`MAX_SIDE`] or [`MAX_PIXELS`].
    pub fn check_size(size: Size) -> Result<()> {
        if size.width == 0 || size.height == 0 {
            Err(Error::Frame(format!("the picture is {size}; the minimum size is 1x1")))
        } else if size.longer_side() > MAX_SIDE || size.area() > MAX_PIXELS {
            let limit =
                format!("{MAX_SIDE} pixels a side and {} megapixels", MAX_PIXELS / 1_000_000);
            Err(Error::Frame(format!("the picture is {size}; the limit is {limit}")))
        } else {
            Ok(())
        }
    }

    pub(crate) fn planes(&self) -> &[FramePlane<'a>] {
        &self.planes[..self.format.planes()]
    }

    pub(crate) fn is_on_host(&self) -> bool {
        matches!(self.planes[0].memory, Memory::Host(_))
    }

    /// The bytes and the stride of a plane in host memory.
    pub(crate) fn host_plane(&self, index: usize) -> Result<(&'a [u8], usize)> {
        match self.planes[index] {
            FramePlane { memory: Memory::Host(bytes), stride } => Ok((bytes, stride)),
            #[cfg(feature = "cuda")]
            _ => Err(Error::Frame("the frame is in GPU memory, which the CPU cannot read".into())),
        }
    }

    /// The same frame with each plane at another place and stride.
    pub(crate) fn moved<'b>(
        &self,
        mut place: impl FnMut(usize) -> (Memory<'b>, usize),
    ) -> Frame<'b> {
        let planes = std::array::from_fn(|index| {
            let (memory, stride) =
                if index < self.format.planes() { place(index) } else { (Memory::Host(&[]), 0) };
            FramePlane { memory, stride }
        });
        let Self { size, format, color, geometry, time, .. } = *self;
        Frame { size, format, planes, color, geometry, time }
    }

    /// Checks the public fields, which may have changed since construction.
    pub(crate) fn check_metadata(&self) -> Result<()> {
        let Geometry { pixel_aspect, crop, .. } = self.geometry;
        if !(0.01..=100.0).contains(&pixel_aspect) {
            return Err(Error::Frame(format!(
                "the pixel aspect is {pixel_aspect}; it must be 0.01 to 100"
            )));
        }
        if let Some(crop) = crop.filter(|crop| !crop.fits(self.size)) {
            let (part, whole) = (crop.size(), self.size);
            return Err(Error::Frame(format!(
                "a {part} crop at {},{} does not fit a {whole} frame",
                crop.x, crop.y
            )));
        }
        if self.time.is_some_and(|time| !time.is_finite()) {
            return Err(Error::Frame("the frame's time is not a finite number".into()));
        }
        Self::check_size(self.picture_size())
    }

    fn check_layout(format: PixelFormat, size: Size) -> Result<()> {
        if !format.is_valid() {
            return Err(Error::Frame(format!("impossible pixel format: {format:?}")));
        }
        Self::check_size(size)
    }
}

impl FramePlane<'_> {
    fn check(&self, Size { width: row_bytes, height: rows }: Size) -> Result<(), String> {
        let needed = self.stride.saturating_mul(rows - 1).saturating_add(row_bytes);
        match self.memory {
            _ if self.stride < row_bytes => {
                Err(format!("has rows of {row_bytes} bytes, but a stride of {}", self.stride))
            }
            Memory::Host(data) if data.len() < needed => {
                Err(format!("needs {needed} bytes, but has {}", data.len()))
            }
            _ => Ok(()),
        }
    }
}

impl std::fmt::Debug for Frame<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Frame({} {:?} at {:?})", self.size, self.format.model, self.time)
    }
}
