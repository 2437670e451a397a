//! The formats of a rendering, and renderings as pictures.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use image::codecs::jpeg::JpegEncoder;
use image::codecs::png::PngEncoder;
use image::{ExtendedColorType, ImageEncoder, ImageError};

use super::{PendingFile, Record, Sink};
use crate::image::Plane;
use crate::{Error, Result};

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
    canvas: Plane<u32>,
}

impl PictureWriter {
    /// Starts the file.
    pub fn create(path: &Path) -> Result<Self> {
        let format = RenderFormat::of(path)?;
        let (file, out) = PendingFile::create(path)?;
        Ok(Self { file, out, format, canvas: Plane::default() })
    }

    /// Writes a canvas of 0x00RRGGBB pixels to `path`.
    pub fn save(path: &Path, canvas: &Plane<u32>) -> Result<()> {
        let writer = Self::create(path)?;
        writer.encode(canvas)?;
        writer.file.publish(true).map(drop)
    }

    fn encode(&self, canvas: &Plane<u32>) -> Result<()> {
        let mut rgb = Vec::with_capacity(canvas.size().area());
        for row in canvas.rows() {
            rgb.extend(row.iter().map(|pixel| [16, 8, 0].map(|shift| (pixel >> shift) as u8)));
        }
        let (width, height) = (canvas.size().width as u32, canvas.size().height as u32);
        let (rgb, color) = (rgb.as_flattened(), ExtendedColorType::Rgb8);
        let mut out = BufWriter::new(&self.out);
        let encoded = match self.format {
            RenderFormat::Jpeg => {
                JpegEncoder::new_with_quality(&mut out, 90).write_image(rgb, width, height, color)
            }
            _ => PngEncoder::new(&mut out).write_image(rgb, width, height, color),
        };
        let written = encoded.map_err(|error| match error {
            ImageError::IoError(error) => error,
            error => io::Error::other(error),
        });
        written.and_then(|()| out.flush()).map_err(|error| Error::output(self.file.path(), error))
    }
}

impl Sink for PictureWriter {
    fn write(&mut self, record: &Record<'_>) -> Result<()> {
        record.canvas.into_iter().for_each(|canvas| self.canvas.copy_from(canvas));
        Ok(())
    }

    fn close(self: Box<Self>) -> Result<Option<PendingFile>> {
        self.encode(&self.canvas).map(|()| Some(self.file))
    }
}
