//! A frame that owns its pixels.

use std::time::Instant;

use ffmpeg_next::frame::Video;

use super::video::lend;
use crate::image::{Color, Geometry};
use crate::{Error, Frame, PixelFormat, Result, Size};

/// A frame that owns its pixels and can cross threads. Reading into one again reuses its memory.
pub struct OwnedFrame {
    /// A reference to the decoder's own buffer. While it is empty, the pixels are in `bytes`.
    decoded: Video,
    pub(super) bytes: Vec<u8>,
    format: PixelFormat,
    size: Size,
    /// What the sample values mean.
    pub color: Color,
    /// Rotation, pixel aspect, crop and interlacing.
    pub geometry: Geometry,
    /// Seconds from the source's first frame.
    pub time: f64,
    /// When it was captured or, failing that, decoded. Latency counts from here.
    pub arrived: Instant,
}

impl Default for OwnedFrame {
    /// One black pixel.
    fn default() -> Self {
        Self {
            decoded: Video::empty(),
            bytes: vec![0],
            format: PixelFormat::GRAY,
            size: Size::new(1, 1),
            color: Color::default(),
            geometry: Geometry::default(),
            time: 0.0,
            arrived: Instant::now(),
        }
    }
}

impl OwnedFrame {
    /// Lends the pixels, without a copy.
    pub fn frame(&self) -> Frame<'_> {
        let mut frame = self.bare().expect("the layout was checked when it was set");
        (frame.color, frame.geometry) = (self.color, self.geometry);
        frame.at(self.time)
    }

    /// Gives the frame a new layout, and returns its tightly packed planes to be filled.
    ///
    /// Color and geometry become those of [`Frame::packed`], and `arrived` becomes now.
    pub fn fill(&mut self, format: PixelFormat, size: Size) -> Result<&mut [u8]> {
        Frame::check_size(size)?;
        let length = (0..format.planes()).map(|plane| format.plane_size(plane, size).area()).sum();
        if self.bytes.len() < length {
            // Zeroed pages cost nothing until they are written, so a lying header is cheap.
            self.bytes = bytemuck::try_zeroed_vec(length)
                .map_err(|()| Error::Frame(format!("out of memory for a {size} picture")))?;
        }
        self.color = Frame::packed(format, size, &self.bytes)?.color;
        // SAFETY: `decoded` is a valid frame that we own.
        unsafe { ffmpeg_next::ffi::av_frame_unref(self.decoded.as_mut_ptr()) };
        (self.format, self.size) = (format, size);
        (self.geometry, self.arrived) = (Geometry::default(), Instant::now());
        Ok(&mut self.bytes[..length])
    }

    /// Bytes of pixels, about.
    pub(crate) fn weight(&self) -> usize {
        (0..self.format.planes()).map(|plane| self.format.plane_size(plane, self.size).area()).sum()
    }

    /// Trades buffers with a decoded frame, if the engine can read it in place as `format`.
    pub(super) fn adopt(&mut self, decoded: &mut Video, format: PixelFormat) -> bool {
        let size = Size::new(decoded.width() as usize, decoded.height() as usize);
        let readable = lend(decoded, format, size).is_ok();
        if readable {
            std::mem::swap(&mut self.decoded, decoded);
            (self.format, self.size, self.arrived) = (format, size, Instant::now());
        }
        readable
    }

    /// Lays filled, interleaved pixels whose last sample is alpha over the backdrop.
    pub(super) fn flatten_alpha(&mut self) {
        let length = self.weight();
        let bytes = &mut self.bytes[..length];
        match (self.format.sample_bytes(), self.format.components[0].step) {
            (1, 2) => flatten::<1, 2>(bytes),
            (1, _) => flatten::<1, 4>(bytes),
            (_, 2) => flatten::<2, 2>(bytes),
            (_, _) => flatten::<2, 4>(bytes),
        }
    }

    fn bare(&self) -> Result<Frame<'_>> {
        if self.decoded.width() == 0 {
            Frame::packed(self.format, self.size, &self.bytes)
        } else {
            lend(&self.decoded, self.format, self.size)
        }
    }
}

/// sample ← α·sample + (1 − α)·backdrop, for pixels of `SAMPLES` samples of `BYTES` bytes.
fn flatten<const BYTES: usize, const SAMPLES: usize>(bytes: &mut [u8]) {
    let opaque = (1 << (8 * BYTES)) - 1;
    let read = |s: &[u8]| match BYTES {
        1 => u32::from(s[0]),
        _ => u32::from(u16::from_ne_bytes([s[0], s[1]])),
    };
    for pixel in bytes.chunks_exact_mut(BYTES * SAMPLES) {
        let (color, alpha) = pixel.split_at_mut(BYTES * (SAMPLES - 1));
        let alpha = read(alpha);
        if alpha == opaque {
            continue;
        }
        for sample in color.as_chunks_mut::<BYTES>().0 {
            let value = crate::image::over_gray(read(sample), alpha, opaque);
            match BYTES {
                1 => sample[0] = value as u8,
                _ => sample.copy_from_slice(&(value as u16).to_ne_bytes()),
            }
        }
    }
}
