//! From a canvas to an encoder's frame: 4:2:0, BT.709, limited range.
//!
//! FFmpeg's scaler takes several times as long, and a copy of the canvas besides.

use fearless_simd::{Level, Simd, dispatch};
use fearless_simd_macros::simd;
use ffmpeg_next::frame::Video;

use crate::image::{Matrix, Plane};

/// Fraction bits of the weights.
const BITS: u32 = 14;

/// The weights of red, green and blue.
type Weights = [i16; 3];

/// Fills a YUV420P frame of even size, repeating the canvas's last row and column where it is larger.
pub(super) fn convert(canvas: &Plane<u32>, frame: &mut Video) {
    let (level, width, last) = (Level::new(), frame.width() as usize, canvas.size().height - 1);
    for (plane, weights) in weights().into_iter().enumerate() {
        let (stride, rows) = (frame.stride(plane), frame.plane_height(plane) as usize);
        for (y, out) in frame.data_mut(plane).chunks_mut(stride).take(rows).enumerate() {
            let row = |y: usize| canvas.row(y.min(last));
            if plane == 0 {
                dispatch!(level, simd => luma(simd, row(y), weights, &mut out[..width]));
            } else {
                let rows = [row(2 * y), row(2 * y + 1)];
                dispatch!(level, simd => chroma(simd, rows, weights, &mut out[..width / 2]));
            }
        }
    }
}

/// Of Y, U and V. Green takes the rounding, so that gray has no chroma.
fn weights() -> [Weights; 3] {
    let (kr, kb) = Matrix::Bt709.kr_kb();
    let rows = [
        (219.0, [kr, kb, 1.0]),
        (112.0 / (1.0 - kb), [-kr, 1.0 - kb, 0.0]),
        (112.0 / (1.0 - kr), [1.0 - kr, -kb, 0.0]),
    ];
    rows.map(|(levels, row)| {
        let [red, blue, sum] =
            row.map(|share| (share * levels / 255.0 * f64::from(1 << BITS)).round() as i16);
        [red, sum - red - blue, blue]
    })
}

/// The level of the mean of one, two or four pixels.
#[inline(always)]
fn level<const N: usize>(pixels: [u32; N], weights: Weights, zero: i32) -> u8 {
    let (mut outer, mut green) = (0, 0);
    for pixel in pixels {
        // Red and blue share one sum.
        (outer, green) = (outer + (pixel & 0xff_00ff), green + (pixel >> 8 & 0xff));
    }
    let term = |sum: u32, weight: i16| sum as i32 * i32::from(weight);
    let sum = term(outer >> 16, weights[0]) + term(green, weights[1]);
    let bits = BITS + N.ilog2();
    ((sum + term(outer & 0xffff, weights[2]) + ((2 * zero + 1) << (bits - 1))) >> bits) as u8
}

#[simd]
fn luma<S: Simd>(_: S, row: &[u32], weights: Weights, out: &mut [u8]) {
    for (out, &pixel) in out.iter_mut().zip(row) {
        *out = level([pixel], weights, 16);
    }
    let edge = level([row[row.len() - 1]], weights, 16);
    out.iter_mut().skip(row.len()).for_each(|out| *out = edge);
}

#[simd]
fn chroma<S: Simd>(_: S, [upper, lower]: [&[u32]; 2], weights: Weights, out: &mut [u8]) {
    let blocks = upper.as_chunks::<2>().0.iter().zip(lower.as_chunks::<2>().0);
    for (out, (&[a, b], &[c, d])) in out.iter_mut().zip(blocks) {
        *out = level([a, b, c, d], weights, 128);
    }
    let edge = level([upper[upper.len() - 1], lower[lower.len() - 1]], weights, 128);
    out.iter_mut().skip(upper.len() / 2).for_each(|out| *out = edge);
}

#[cfg(test)]
mod tests {
    use ffmpeg_next::format::Pixel;

    use super::*;
    use crate::Size;

    #[test]
    fn it_follows_the_standard_whether_the_canvas_is_smaller_or_larger() {
        let mut random = fastrand::Rng::with_seed(1);
        for size in [Size::new(1, 1), Size::new(69, 5), Size::new(70, 6), Size::new(83, 9)] {
            let canvas = Plane::from_fn(size, |_, _| random.u32(..1 << 24));
            let mut frame = Video::new(Pixel::YUV420P, 70, 6);
            convert(&canvas, &mut frame);
            let exact = |x: usize, y: usize| {
                let pixel = canvas.at(x.min(size.width - 1), y.min(size.height - 1));
                let [_, r, g, b] = pixel.to_be_bytes().map(|level| f64::from(level) / 255.0);
                let luma = 0.2126 * r + 0.7152 * g + 0.0722 * b;
                let chroma = |difference: f64| 128.0 + 224.0 * difference;
                [16.0 + 219.0 * luma, chroma((b - luma) / 1.8556), chroma((r - luma) / 1.5748)]
            };
            for (plane, side) in [(0, 1), (1, 2), (2, 2)] {
                for (x, y) in (0..70 / side).flat_map(|x| (0..6 / side).map(move |y| (x, y))) {
                    let block = (0..side * side)
                        .map(|at| exact(side * x + at % side, side * y + at / side)[plane]);
                    let found = f64::from(frame.data(plane)[y * frame.stride(plane) + x]);
                    let error = found - block.sum::<f64>() / (side * side) as f64;
                    assert!(error.abs() < 0.53, "{size}, plane {plane} at {x},{y}: {error}");
                }
            }
        }
    }
}
