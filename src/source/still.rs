//! Still pictures.

use std::fs::File;
use std::io::{BufRead, BufReader, Seek};
use std::path::Path;

use image::metadata::Orientation as Exif;
use image::{ColorType, DynamicImage, ImageDecoder, ImageFormat, ImageReader, Limits};
use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

use super::{DEFAULT_RATE, Info, Kind, OwnedFrame, Source};
use crate::image::{Component, MAX_PIXELS, MAX_SIDE, Orientation};
use crate::{Error, Frame, PixelFormat, Result, Size};

type Load = dyn Fn(&mut OwnedFrame) -> Result<()> + Send;

/// One picture, as a source of one frame.
pub(super) struct Still {
    info: Info,
    /// Decoded on opening, and given to the first read.
    picture: Option<OwnedFrame>,
    /// Decodes it again, after a seek.
    load: Box<Load>,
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
    let mut reader = ImageReader::new(data).with_guessed_format().map_err(fault)?;
    if reader.format() == Some(ImageFormat::Jpeg) {
        return decode_jpeg(reader.into_inner(), frame);
    }
    reader.limits(limits());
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

/// A picture file's ICC profile, if it has one for RGB.
pub(crate) fn color_profile(path: &Path) -> Option<Vec<u8>> {
    let mut reader = ImageReader::open(path).ok()?.with_guessed_format().ok()?;
    reader.limits(limits());
    let profile = reader.into_decoder().ok()?.icc_profile().ok()?;
    profile.filter(|profile| profile.get(16..20) == Some(b"RGB "))
}

fn limits() -> Limits {
    let mut limits = Limits::no_limits();
    limits.max_alloc = Some(8 * MAX_PIXELS as u64);
    limits
}

/// Strictly: `image` would paint what a truncated file lacks gray, and say nothing.
fn decode_jpeg(mut data: impl BufRead, frame: &mut OwnedFrame) -> Result<()> {
    let mut bytes = Vec::new();
    data.read_to_end(&mut bytes).map_err(fault)?;
    // Stray bytes between the headers are common, and harmless.
    let options = DecoderOptions::default().set_strict_mode(false);
    let options = options.set_max_width(MAX_SIDE).set_max_height(MAX_SIDE);
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(&bytes), options);
    decoder.decode_headers().map_err(fault)?;
    let (width, height) = decoder.dimensions().unwrap_or_default();
    let (format, space) = match decoder.input_colorspace() {
        Some(ColorSpace::Luma) => (PixelFormat::GRAY, ColorSpace::Luma),
        _ => (PixelFormat::RGB, ColorSpace::RGB),
    };
    decoder.set_options(options.set_strict_mode(true).jpeg_set_out_colorspace(space));
    let pixels = frame.fill(format, Size::new(width, height))?;
    decoder
        .decode_into(pixels)
        .map_err(|e| fault(format_args!("it is damaged or truncated ({e})")))?;
    let exif = decoder.exif().and_then(|exif| Exif::from_exif_chunk(exif));
    frame.geometry.orientation = orientation(exif.unwrap_or(Exif::NoTransforms));
    frame.time = 0.0;
    Ok(())
}

fn fault(error: impl std::fmt::Display) -> Error {
    let cause = error.to_string().replace(['\n', '"'], "");
    Error::Frame(format!("cannot decode the picture: {cause}"))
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
