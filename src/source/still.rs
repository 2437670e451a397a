//! Still pictures.

use std::fs::File;
use std::io::{BufRead, BufReader, Seek};
use std::path::Path;

use image::metadata::Orientation as Exif;
use image::{ColorType, DynamicImage, ImageDecoder, ImageError, ImageReader, Limits};

use super::{DEFAULT_RATE, Info, Kind, OwnedFrame, Source};
use crate::image::{Component, MAX_PIXELS, Orientation};
use crate::{Error, Frame, PixelFormat, Result, Size};

/// One picture, as a source of one frame.
pub(super) struct Still {
    info: Info,
    /// Lent to the reader; `None` from then on.
    picture: Option<OwnedFrame>,
    /// Decodes it again, after a seek.
    load: Box<dyn Fn(&mut OwnedFrame) -> Result<()> + Send>,
    shown: bool,
}

impl Still {
    pub fn open(
        name: String,
        load: impl Fn(&mut OwnedFrame) -> Result<()> + Send + 'static,
    ) -> Result<Self> {
        let mut frame = OwnedFrame::default();
        load(&mut frame)?;
        let picture = frame.frame().picture_size();
        let (kind, rate) = (Kind::Still, DEFAULT_RATE);
        let info = Info { name, kind, picture, rate, duration: None, seekable: true };
        Ok(Self { info, picture: Some(frame), load: Box::new(load), shown: false })
    }
}

impl Source for Still {
    fn info(&self) -> &Info {
        &self.info
    }

    fn read(&mut self, frame: &mut OwnedFrame) -> Result<bool> {
        if std::mem::replace(&mut self.shown, true) {
            return Ok(false);
        }
        match self.picture.take() {
            Some(picture) => *frame = picture,
            None => (self.load)(frame)?,
        }
        Ok(true)
    }

    fn seek(&mut self, _: f64) -> Result<()> {
        self.shown = false;
        Ok(())
    }
}

/// Reads a picture file into `frame`, as [`decode_picture`] does. Errors name the file.
pub fn read_picture(path: &Path, frame: &mut OwnedFrame) -> Result<()> {
    let file = File::open(path).map_err(|error| Error::input(path.display(), error))?;
    decode_picture(BufReader::new(file), frame).map_err(|error| Error::input(path.display(), error))
}

/// Decodes a JPEG, PNG, WebP, TIFF, BMP or PNM picture into `frame`, at time 0.
///
/// The EXIF orientation goes into the geometry, and transparent pixels become gray.
pub fn decode_picture(data: impl BufRead + Seek, frame: &mut OwnedFrame) -> Result<()> {
    let mut reader = ImageReader::new(data).with_guessed_format().map_err(|e| fault(e.into()))?;
    let mut limits = Limits::no_limits();
    limits.max_alloc = Some(8 * MAX_PIXELS as u64);
    reader.limits(limits);
    let mut decoder = reader.into_decoder().map_err(fault)?;
    let (width, height) = decoder.dimensions();
    let size = Size::new(width as usize, height as usize);
    Frame::check_size(size)?;
    let exif = decoder.orientation().unwrap_or(Exif::NoTransforms);
    let color = decoder.color_type();
    if matches!(color, ColorType::Rgb32F | ColorType::Rgba32F) {
        let deep = DynamicImage::from_decoder(decoder).map_err(fault)?.into_rgba16();
        frame.fill(layout(ColorType::Rgba16), size)?.copy_from_slice(bytemuck::cast_slice(&deep));
    } else {
        decoder.read_image(frame.fill(layout(color), size)?).map_err(fault)?;
    }
    if color.has_alpha() {
        frame.flatten_alpha();
    }
    frame.geometry.orientation = orientation(exif);
    frame.time = 0.0;
    Ok(())
}

fn fault(error: ImageError) -> Error {
    Error::Frame(format!("cannot decode the picture: {error}"))
}

fn layout(color: ColorType) -> PixelFormat {
    let step = usize::from(color.channel_count());
    let mut format = if color.has_color() { PixelFormat::RGB } else { PixelFormat::GRAY };
    format.components = format.components.map(|component| Component { step, ..component });
    format.with_depth(8 * color.bytes_per_pixel() / color.channel_count())
}

fn orientation(exif: Exif) -> Orientation {
    let (turns, mirrored) = match exif {
        Exif::NoTransforms => (0, false),
        Exif::Rotate90 => (1, false),
        Exif::Rotate180 => (2, false),
        Exif::Rotate270 => (3, false),
        Exif::FlipHorizontal => (0, true),
        Exif::Rotate90FlipH => (1, true),
        Exif::FlipVertical => (2, true),
        Exif::Rotate270FlipH => (3, true),
    };
    let turned = Orientation::quarter_turns(turns);
    Orientation { flip_x: turned.flip_x != mirrored, ..turned }
}
