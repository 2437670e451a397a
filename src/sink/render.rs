//! The formats of a rendering, and renderings as pictures.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use jpeg_encoder::{ColorType, EncodingError};

use super::{PendingFile, Record, Sink};
use crate::image::Plane;
use crate::{Error, Result, Size};

const JPEG_QUALITY: u8 = 90;
/// Bytes in a chunk of compressed pixels.
const PNG_CHUNK: usize = 1 << 16;

/// The file format of a rendering.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RenderFormat {
    /// A video, by the name of FFmpeg's muxer.
    Video(&'static str),
    /// A PNG picture.
    Png,
    /// A JPEG picture.
    Jpeg,
}

impl RenderFormat {
    /// The format that a file's extension names.
    pub fn of(path: &Path) -> Result<Self> {
        match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("mp4" | "m4v") => Ok(Self::Video("mp4")),
            Some("mov") => Ok(Self::Video("mov")),
            Some("mkv") => Ok(Self::Video("matroska")),
            Some("png") => Ok(Self::Png),
            Some("jpg" | "jpeg") => Ok(Self::Jpeg),
            _ => Err(Error::Usage(format!(
                "{}: a rendering's name must end in .mp4, .mov, .mkv, .png or .jpg",
                path.display()
            ))),
        }
    }
}

/// Writes a rendering as a PNG or JPEG picture: of a video, the last frame.
pub struct PictureWriter {
    file: PendingFile,
    out: File,
    format: RenderFormat,
    profile: Option<Vec<u8>>,
    size: Size,
    /// Blue, green, red and a spare byte, without padding.
    pixels: Vec<u8>,
}

impl PictureWriter {
    /// Starts the file.
    pub fn create(path: &Path) -> Result<Self> {
        let format = RenderFormat::of(path)?;
        let (file, out) = PendingFile::create(path)?;
        Ok(Self { file, out, format, profile: None, size: Size::default(), pixels: Vec::new() })
    }

    /// The same, for pixels in the colors of this ICC profile.
    pub fn with_profile(self, profile: Option<Vec<u8>>) -> Self {
        Self { profile, ..self }
    }

    /// Writes a canvas of 0x00RRGGBB pixels to `path`.
    pub fn save(path: &Path, canvas: &Plane<u32>) -> Result<()> {
        let mut writer = Self::create(path)?;
        writer.keep(canvas);
        writer.encode()?.publish(true).map(drop)
    }

    fn keep(&mut self, canvas: &Plane<u32>) {
        self.size = canvas.size();
        self.pixels.clear();
        self.pixels.reserve(4 * self.size.area());
        for row in canvas.rows() {
            self.pixels.extend(row.iter().flat_map(|pixel| pixel.to_le_bytes()));
        }
    }

    fn encode(self) -> Result<PendingFile> {
        let mut out = BufWriter::with_capacity(2 * PNG_CHUNK, &self.out);
        let written = match self.format {
            RenderFormat::Jpeg => self.write_jpeg(&mut out),
            _ => self.write_png(&mut out),
        };
        // The PNG encoder turns a write's error into text. What it left in the buffer fails afresh.
        out.flush().and(written).map_err(|e| Error::output(self.file.path(), e))?;
        Ok(self.file)
    }

    fn write_jpeg(&self, out: impl Write) -> io::Result<()> {
        let side = |pixels| u16::try_from(pixels).map_err(io::Error::other);
        let (width, height) = (side(self.size.width)?, side(self.size.height)?);
        let mut encoder = jpeg_encoder::Encoder::new(out, JPEG_QUALITY);
        let encoded = (self.profile.iter().try_for_each(|own| encoder.add_icc_profile(own)))
            .and_then(|()| encoder.encode(&self.pixels, width, height, ColorType::Bgra));
        encoded.map_err(|error| match error {
            EncodingError::IoError(error) => error,
            error => io::Error::other(error),
        })
    }

    /// Row by row, so that a large picture is not held again.
    fn write_png(&self, out: impl Write) -> io::Result<()> {
        let fault = |error| match error {
            png::EncodingError::IoError(error) => error,
            error => io::Error::other(error),
        };
        let mut info = png::Info::with_size(self.size.width as u32, self.size.height as u32);
        info.icc_profile = self.profile.as_deref().map(Into::into);
        let mut encoder = png::Encoder::with_info(out, info).map_err(fault)?;
        encoder.set_color(png::ColorType::Rgb);
        encoder.set_compression(png::Compression::Fast);
        let mut writer = encoder.write_header().map_err(fault)?;
        let mut rows = writer.stream_writer_with_size(PNG_CHUNK).map_err(fault)?;
        let mut rgb = vec![[0; 3]; self.size.width];
        for row in self.pixels.as_chunks().0.chunks(self.size.width) {
            rgb.iter_mut().zip(row).for_each(|(rgb, &[b, g, r, _])| *rgb = [r, g, b]);
            rows.write_all(rgb.as_flattened())?;
        }
        rows.finish().map_err(fault)?;
        writer.finish().map_err(fault)
    }
}

impl Sink for PictureWriter {
    fn write(&mut self, record: &Record<'_>) -> Result<()> {
        record.canvas.into_iter().for_each(|canvas| self.keep(canvas));
        Ok(())
    }

    fn close(self: Box<Self>) -> Result<Option<PendingFile>> {
        self.encode().map(Some)
    }
}
