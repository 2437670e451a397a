//! From FFmpeg's pixel formats and color tags to ours.

use std::ffi::c_int;

use ffmpeg_next::color::{self, Space, TransferCharacteristic};
use ffmpeg_next::ffi;
use ffmpeg_next::format::Pixel;
use ffmpeg_next::frame::Video;
use ffmpeg_next::software::scaling::{Context, Flags};

use super::nvdec::on_gpu;
use crate::image::{Color, ColorModel, Component, Matrix, Orientation, Primaries, Range, Transfer};
use crate::source::OwnedFrame;
use crate::{Error, Frame, PixelFormat, Result, Size};

/// Hands a decoded picture to `frame`: as it is where the engine can read it, else as RGB.
pub(super) fn deliver(
    decoded: &mut Video,
    frame: &mut OwnedFrame,
    scaler: &mut Scaler,
) -> Result<()> {
    if let Some((format, size)) = on_gpu(decoded).map(|frame| (frame.format(), frame.size())) {
        frame.color = color(decoded, "nv12", format.model, size);
        frame.adopt(decoded, format);
        return Ok(());
    }
    let descriptor = decoded.format().descriptor();
    let descriptor = descriptor.ok_or_else(|| Error::Frame("unknown pixel format".into()))?;
    // SAFETY: descriptors are static.
    let (name, layout) = (descriptor.name(), unsafe { &*descriptor.as_ptr() });
    let size = Size::new(decoded.width() as usize, decoded.height() as usize);
    let color = color(decoded, name, model(layout), size);
    if in_place(name, layout).is_some_and(|format| frame.adopt(decoded, format)) {
        frame.color = color;
        return Ok(());
    }
    let (pixel, depth) = match layout.comp[0].depth {
        ..=8 => (Pixel::RGBA, 8),
        _ if cfg!(target_endian = "big") => (Pixel::RGBA64BE, 16),
        _ => (Pixel::RGBA64LE, 16),
    };
    // The demosaicer's only direct output.
    let (pixel, format) = if has(layout, ffi::AV_PIX_FMT_FLAG_BAYER) {
        (Pixel::RGB24, PixelFormat::RGB)
    } else {
        (pixel, PixelFormat::RGBX.with_depth(depth))
    };
    let rgb = scaler.convert(decoded, color, pixel)?;
    let row_bytes = format.plane_size(0, size).width;
    let rows = frame.fill(format, size)?.chunks_exact_mut(row_bytes);
    for (row, converted) in rows.zip(rgb.data(0).chunks(rgb.stride(0))) {
        row.copy_from_slice(&converted[..row_bytes]);
    }
    if has(layout, ffi::AV_PIX_FMT_FLAG_ALPHA | ffi::AV_PIX_FMT_FLAG_PAL) {
        frame.flatten_alpha();
    }
    frame.color = Color { range: Range::Full, ..color };
    Ok(())
}

/// A decoded picture with this layout, in place.
pub(in crate::source) fn lend(
    picture: &Video,
    format: PixelFormat,
    size: Size,
) -> Result<Frame<'_>> {
    let on_host =
        || Frame::strided(format, size, &planes(picture, format, size)[..format.planes()]);
    on_gpu(picture).map_or_else(on_host, Ok)
}

/// The bytes and stride of each plane of a frame with this layout. Empty for one stored bottom-up.
fn planes(frame: &Video, format: PixelFormat, size: Size) -> [(&[u8], usize); 3] {
    std::array::from_fn(|index| {
        // SAFETY: the frame is valid while it is borrowed.
        let raw = unsafe { &*frame.as_ptr() };
        let stride = usize::try_from(raw.linesize[index]).unwrap_or(0);
        let Size { width: row_bytes, height: rows } = format.plane_size(index, size);
        if rows == 0 || stride < row_bytes || raw.data[index].is_null() {
            return (&[][..], 0);
        }
        let length = stride * (rows - 1) + row_bytes;
        // SAFETY: the plane has `rows` rows, `stride` apart, of at least `row_bytes` each.
        (unsafe { std::slice::from_raw_parts(raw.data[index], length) }, stride)
    })
}

/// The orientation of a display matrix, to the nearest quarter turn.
pub(super) fn orientation(matrix: &[u8]) -> Option<Orientation> {
    // (x, y) is shown at (a·x + c·y, b·x + d·y).
    let [a, b, _, c, d] = bytemuck::pod_read_unaligned::<[i32; 5]>(matrix.get(..20)?);
    let transpose = b.unsigned_abs() > a.unsigned_abs();
    let (x, y) = if transpose { (c, b) } else { (a, d) };
    Some(Orientation { transpose, flip_x: x < 0, flip_y: y < 0 })
}

fn has(layout: &ffi::AVPixFmtDescriptor, flags: c_int) -> bool {
    layout.flags & flags as u64 != 0
}

fn model(layout: &ffi::AVPixFmtDescriptor) -> ColorModel {
    match layout.nb_components {
        _ if has(layout, ffi::AV_PIX_FMT_FLAG_RGB | ffi::AV_PIX_FMT_FLAG_PAL) => ColorModel::Rgb,
        ..=2 => ColorModel::Gray,
        _ => ColorModel::Yuv,
    }
}

/// The layout in our terms, if it is whole samples of one depth without alpha.
fn in_place(name: &str, layout: &ffi::AVPixFmtDescriptor) -> Option<PixelFormat> {
    let special = ffi::AV_PIX_FMT_FLAG_PAL
        | ffi::AV_PIX_FMT_FLAG_BITSTREAM
        | ffi::AV_PIX_FMT_FLAG_HWACCEL
        | ffi::AV_PIX_FMT_FLAG_BAYER
        | ffi::AV_PIX_FMT_FLAG_FLOAT
        | ffi::AV_PIX_FMT_FLAG_ALPHA;
    let used = &layout.comp[..usize::from(layout.nb_components)];
    let first = used.first()?;
    let bytes = if first.depth > 8 { 2 } else { 1 };
    let regular = |c: &ffi::AVComponentDescriptor| {
        (c.depth, c.shift) == (first.depth, first.shift) && (c.step | c.offset) % bytes == 0
    };
    let native = bytes == 1 || has(layout, ffi::AV_PIX_FMT_FLAG_BE) == cfg!(target_endian = "big");
    let odd = name.starts_with("xyz") || name == "uyyvyy411";
    let format = PixelFormat {
        model: model(layout),
        components: std::array::from_fn(|index| {
            let c = used.get(index).unwrap_or(first);
            let samples = |n: c_int| (n / bytes) as usize;
            Component { plane: c.plane as usize, offset: samples(c.offset), step: samples(c.step) }
        }),
        chroma_shift: [layout.log2_chroma_w, layout.log2_chroma_h],
        depth: first.depth as u8,
        low_bits: first.shift as u8,
    };
    (!has(layout, special) && native && !odd && used.iter().all(regular) && format.is_valid())
        .then_some(format)
}

fn color(frame: &Video, name: &str, model: ColorModel, size: Size) -> Color {
    let matrix = match frame.color_space() {
        Space::BT709 | Space::SMPTE240M => Matrix::Bt709,
        Space::BT470BG | Space::SMPTE170M | Space::FCC => Matrix::Bt601,
        Space::BT2020NCL | Space::BT2020CL => Matrix::Bt2020,
        _ if frame.color_primaries() == color::Primaries::BT2020 => Matrix::Bt2020,
        _ => Matrix::guess(size),
    };
    let limited = match model {
        ColorModel::Rgb => false,
        ColorModel::Gray => frame.color_range() == color::Range::MPEG,
        ColorModel::Yuv => frame.color_range() != color::Range::JPEG && !name.starts_with("yuvj"),
    };
    let transfer = match frame.color_transfer_characteristic() {
        TransferCharacteristic::SMPTE2084 => Transfer::Pq,
        TransferCharacteristic::ARIB_STD_B67 => Transfer::Hlg,
        _ => Transfer::Standard,
    };
    let wide = match frame.color_primaries() {
        color::Primaries::Unspecified => transfer != Transfer::Standard,
        primaries => primaries == color::Primaries::BT2020,
    };
    Color {
        matrix,
        range: if limited { Range::Limited } else { Range::Full },
        transfer,
        primaries: if wide { Primaries::Bt2020 } else { Primaries::Bt709 },
    }
}

/// Converts between YUV and RGB at one size, keeping its tables and buffer from frame to frame.
#[derive(Default)]
pub(crate) struct Scaler(Option<Conversion>);

struct Conversion {
    context: Context,
    color: Color,
    output: Video,
}

// SAFETY: a scaling context belongs to no thread, and is only used through `&mut`.
unsafe impl Send for Scaler {}

impl Scaler {
    /// `frame` as `pixel`. `color` has the matrix and range of whichever of the two is YUV.
    pub fn convert(&mut self, frame: &Video, color: Color, pixel: Pixel) -> Result<&mut Video> {
        let (from, width, height) = (frame.format(), frame.width(), frame.height());
        let fault = |error| Error::Frame(format!("cannot convert {from:?} pixels: {error}"));
        let fits = |known: &Conversion| {
            let (input, output) = (known.context.input(), known.context.output());
            (input.format, input.width, input.height, output.format, known.color)
                == (from, width, height, pixel, color)
        };
        let conversion = match self.0.take().filter(fits) {
            Some(known) => known,
            None => Conversion::new(frame, color, pixel).map_err(fault)?,
        };
        let Conversion { context, output, .. } = self.0.insert(conversion);
        // SAFETY: the frame is valid. An encoder may still hold its last buffer; it then gets another.
        let status = unsafe { ffi::av_frame_make_writable(output.as_mut_ptr()) };
        if status < 0 {
            return Err(fault(status.into()));
        }
        context.run(frame, output).map_err(fault)?;
        Ok(output)
    }
}

impl Conversion {
    fn new(frame: &Video, color: Color, pixel: Pixel) -> Result<Self, ffmpeg_next::Error> {
        let (width, height) = (frame.width(), frame.height());
        let flags = Flags::BILINEAR;
        let mut context = Context::get(frame.format(), width, height, pixel, width, height, flags)?;
        let space = match color.matrix {
            Matrix::Bt601 => ffi::SWS_CS_ITU601,
            Matrix::Bt709 => ffi::SWS_CS_ITU709,
            Matrix::Bt2020 => ffi::SWS_CS_BT2020,
        };
        let (full, unit) = (c_int::from(color.range == Range::Full), 1 << 16);
        // SAFETY: the context is open and the table is static. The range of an RGB side is ignored.
        unsafe {
            let table = ffi::sws_getCoefficients(space);
            ffi::sws_setColorspaceDetails(
                context.as_mut_ptr(),
                table,
                full,
                table,
                full,
                0,
                unit,
                unit,
            );
        }
        Ok(Self { context, color, output: Video::new(pixel, width, height) })
    }
}
