//! From a camera's buffer to a frame.

use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

use super::{Encoding, Signal};
use crate::Size;
use crate::source::OwnedFrame;

const START_OF_IMAGE: &[u8] = b"\xff\xd8";
const END_OF_IMAGE: &[u8] = b"\xff\xd9";
/// The segment that marks Motion JPEG, where missing Huffman tables mean the standard ones.
const MOTION_JPEG: &[u8] = b"\xff\xe0\x00\x07AVI1\0";

pub(super) struct Decoder {
    signal: Signal,
    jpeg: Vec<u8>,
}

impl Decoder {
    pub fn new(signal: Signal) -> Self {
        Self { signal, jpeg: Vec::new() }
    }

    /// Fills `frame`, unless the buffer is damaged.
    pub fn decode(&mut self, bytes: &[u8], frame: &mut OwnedFrame) -> Option<()> {
        let Signal { mode, matrix, range, interlaced, .. } = self.signal;
        if mode.encoding == Encoding::Mjpeg {
            self.decompress(bytes, frame)?;
        } else {
            self.copy(bytes, frame)?;
            (frame.color.matrix, frame.color.range) = (matrix, range.unwrap_or(frame.color.range));
        }
        frame.geometry.interlaced = interlaced;
        Some(())
    }

    fn copy(&self, bytes: &[u8], frame: &mut OwnedFrame) -> Option<()> {
        let (format, size) = (self.signal.mode.encoding.format(), self.signal.mode.size);
        let planes = || (0..format.planes()).map(|plane| format.plane_size(plane, size));
        let rows: usize = planes().map(|plane| plane.height).sum();
        // Where the driver does not state the stride, equal rows that fill the buffer give it.
        let filling = bytes.len().is_multiple_of(rows).then(|| bytes.len() / rows);
        let stride = self.signal.stride.or(filling).unwrap_or(0).max(planes().next()?.width);
        let (mut from, mut to) = (bytes.chunks(stride), frame.fill(format, size).ok()?);
        for Size { width, height } in planes() {
            for row in to.split_off_mut(..width * height)?.chunks_exact_mut(width) {
                row.copy_from_slice(from.next()?.get(..width)?);
            }
        }
        Some(())
    }

    fn decompress(&mut self, bytes: &[u8], frame: &mut OwnedFrame) -> Option<()> {
        let body = bytes.strip_prefix(START_OF_IMAGE)?;
        let end = body.windows(2).rposition(|pair| pair == END_OF_IMAGE)? + END_OF_IMAGE.len();
        self.jpeg.clear();
        for part in [START_OF_IMAGE, MOTION_JPEG, &body[..end]] {
            self.jpeg.extend_from_slice(part);
        }
        // A lenient decoder would paint what is missing gray, which the model would see as flicker.
        let options = DecoderOptions::default().set_strict_mode(true);
        let options = options.jpeg_set_out_colorspace(ColorSpace::RGB);
        let mut decoder = JpegDecoder::new_with_options(ZCursor::new(&self.jpeg), options);
        decoder.decode_headers().ok()?;
        let (width, height) = decoder.dimensions()?;
        let size = Some(Size::new(width, height)).filter(|&size| size == self.signal.mode.size)?;
        let pixels = frame.fill(Encoding::Mjpeg.format(), size).ok()?;
        decoder.decode_into(pixels).ok()
    }
}

#[cfg(test)]
mod tests {
    use image::codecs::jpeg::JpegEncoder;
    use proptest::prelude::*;

    use super::super::Mode;
    use super::*;
    use crate::image::Matrix;
    use crate::source::demo::Scene;

    const SIZE: Size = Size::new(160, 90);

    fn decoded(
        encoding: Encoding,
        size: Size,
        stride: Option<usize>,
        bytes: &[u8],
    ) -> Option<Vec<u8>> {
        let (mode, mut frame) = (Mode { encoding, size, rate: 30.0 }, OwnedFrame::default());
        let signal = Signal { mode, stride, matrix: Matrix::Bt601, range: None, interlaced: false };
        Decoder::new(signal).decode(bytes, &mut frame)?;
        // Filling with the same layout keeps the bytes.
        Some(frame.fill(encoding.format(), frame.frame().size()).unwrap().to_vec())
    }

    fn mjpeg(bytes: &[u8]) -> Option<Vec<u8>> {
        decoded(Encoding::Mjpeg, SIZE, None, bytes)
    }

    /// A picture, and the same as a JPEG with the standard Huffman tables.
    fn picture() -> (Vec<u8>, Vec<u8>) {
        let (mut rgb, mut jpeg) = (vec![0; 3 * SIZE.area()], Vec::new());
        Scene::new(SIZE).draw(0.0, &mut rgb);
        let mut encoder = JpegEncoder::new_with_quality(&mut jpeg, 95);
        encoder.encode(&rgb, 160, 90, image::ExtendedColorType::Rgb8).unwrap();
        (rgb, jpeg)
    }

    fn find(jpeg: &[u8], marker: u8) -> Option<usize> {
        jpeg.windows(2).position(|pair| pair == [0xff, marker])
    }

    #[test]
    fn mjpeg_decodes_without_huffman_tables_and_with_stray_bytes() {
        let (rgb, jpeg) = picture();
        let whole = mjpeg(&jpeg).unwrap();
        let error: usize = whole.iter().zip(&rgb).map(|(a, b)| usize::from(a.abs_diff(*b))).sum();
        assert!(error < 2 * rgb.len());

        let mut bare = jpeg.clone();
        while let Some(at) = find(&bare, 0xc4) {
            bare.drain(at..at + 2 + usize::from(u16::from_be_bytes([bare[at + 2], bare[at + 3]])));
        }
        assert!(bare.len() + 400 < jpeg.len());
        let (scan, end) = jpeg.split_at(jpeg.len() - 2);
        let (head, scan_on) = jpeg.split_at(find(&jpeg, 0xda).unwrap());
        let variants = [
            ("fill bytes between segments", [head, &[0xff; 9], scan_on].concat()),
            ("no tables", bare.clone()),
            ("no tables and zeros after", [&bare[..], &[0; 999]].concat()),
            ("an older frame's tail after", [&jpeg, &jpeg[jpeg.len() / 2..]].concat()),
            ("a few bytes before the end", [scan, &[0, 7, 0], end].concat()),
            ("many bytes before the end", [scan, &[0; 99], end].concat()),
        ];
        let failed = variants.iter().filter(|(_, bytes)| mjpeg(bytes).as_ref() != Some(&whole));
        assert_eq!(failed.map(|(name, _)| *name).collect::<Vec<_>>(), [""; 0]);
    }

    #[test]
    fn mjpeg_with_a_part_missing_is_damaged() {
        let (_, jpeg) = picture();
        let middle = (find(&jpeg, 0xda).unwrap() + jpeg.len()) / 2;
        assert_eq!(mjpeg(&[]), None);
        assert_eq!(mjpeg(&jpeg[..middle]), None);
        assert_eq!(mjpeg(&jpeg[middle..]), None);
        assert!(mjpeg(&[&jpeg[..middle], END_OF_IMAGE].concat()).is_none());
    }

    #[test]
    fn padded_rows_are_packed_and_short_buffers_are_damaged() {
        let nv12 = |stride, bytes: &[u8]| decoded(Encoding::Nv12, Size::new(2, 2), stride, bytes);
        let (packed, padded) = (vec![1, 2, 3, 4, 5, 6], [1, 2, 0, 3, 4, 0, 5, 6, 0]);
        assert_eq!(nv12(Some(3), &padded[..8]).unwrap(), packed);
        assert_eq!(nv12(None, &padded).unwrap(), packed);
        assert_eq!(nv12(None, &[1, 2, 3, 4, 5, 6, 9]).unwrap(), packed);
        assert_eq!(nv12(Some(3), &padded[..7]), None);
        assert_eq!(nv12(None, &packed[..3]), None);
        assert_eq!(nv12(None, &[]), None);
    }

    proptest! {
        #[test]
        fn corrupt_mjpeg_is_refused_or_whole(at: prop::sample::Index, byte: u8) {
            let (_, mut jpeg) = picture();
            *at.get_mut(&mut jpeg) = byte;
            prop_assert!(mjpeg(&jpeg).is_none_or(|pixels| pixels.len() == 3 * SIZE.area()));
        }
    }
}
