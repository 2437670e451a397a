//! Draws the picture and heat maps onto a canvas.

use fearless_simd::{Level, dispatch, prelude::*};
use fearless_simd_macros::simd;
use rayon::prelude::*;

use super::across::BAND;
use super::columns::Columns;
use super::filter::load;
use super::reduce::{self, Reducer, transpose_into};
use super::workers::PerWorker;
use crate::backend::cached;
use crate::image::{Frame, Plane, Rect, Size};
use crate::model::reduction::Conversion;
use crate::{Heat, Layers, Result};

#[derive(Default)]
pub struct Composer {
    reducer: Option<Reducer>,
    /// The picture along the stored axes, for a frame that must be transposed.
    turned: Plane<u32>,
    /// A map, enlarged along x to palette indices.
    widened: Plane,
}

impl Composer {
    pub fn compose(
        &mut self,
        level: Level,
        scratch: &PerWorker<reduce::Scratch>,
        (frame, maps): (&Frame, &[Plane]),
        layers: &Layers,
        canvas: &mut Plane<u32>,
    ) -> Result<()> {
        for (y, row) in canvas.rows_mut().enumerate() {
            let picture =
                layers.picture.filter(|rect| rect.contains(rect.x, y)).unwrap_or_default();
            row[..picture.x].fill(layers.background);
            row[picture.x + picture.width..].fill(layers.background);
        }
        if let Some(rect) = layers.picture {
            self.picture(level, scratch, frame, Layers::conversion(frame, rect), rect, canvas)?;
        }
        for heat in &layers.heat {
            self.heat(level, heat, &maps[heat.map.index()], &layers.palette, canvas);
        }
        Ok(())
    }

    pub fn picture(
        &mut self,
        level: Level,
        scratch: &PerWorker<reduce::Scratch>,
        frame: &Frame,
        conversion: Conversion,
        rect: Rect,
        canvas: &mut Plane<u32>,
    ) -> Result<()> {
        let columns = Columns::plain(conversion.output.width);
        let fits = |reducer: &Reducer| reducer.fits(&conversion, columns);
        let reducer =
            &*cached(&mut self.reducer, fits, || Ok(Reducer::new(level, conversion, columns)))?;
        let stored = reduce::stored(frame)?;
        let draw = |out: &mut Plane<u32>, rect: Rect| {
            let pitch = out.pitch();
            rows_of(out, rect).par_chunks_mut(BAND * pitch).enumerate().for_each(|(band, out)| {
                let mut scratch = scratch.get();
                let rgb = reducer.band(&stored, band, &mut scratch);
                for (y, out) in out.chunks_mut(pitch).enumerate() {
                    let rgb = rgb.each_ref().map(|plane| &plane.padded()[y * plane.pitch()..]);
                    dispatch!(level, simd => pack(simd, rgb, &mut out[rect.x..][..rect.width]));
                }
            });
        };
        if frame.geometry.orientation.transpose {
            self.turned.reshape(reducer.size());
            draw(&mut self.turned, reducer.size().into());
            let pitch = canvas.pitch();
            transpose_into(&self.turned, columns, &mut rows_of(canvas, rect)[rect.x..], pitch);
        } else {
            draw(canvas, rect);
        }
        Ok(())
    }

    fn heat(
        &mut self,
        level: Level,
        heat: &Heat,
        map: &Plane,
        palette: &[u32; 256],
        canvas: &mut Plane<u32>,
    ) {
        let (rect, size, pitch) = (heat.rect, map.size(), canvas.pitch());
        self.widened.reshape(Size::new(rect.width, size.height));
        let (widened_pitch, widened) = (self.widened.pitch(), self.widened.padded_mut());
        for x in 0..rect.width {
            let ([left, right], t) = between(x, rect.width, size.width);
            for (row, out) in map.rows().zip(widened[x..].iter_mut().step_by(widened_pitch)) {
                *out = 255.0 * heat.gain * (row[left] + t * (row[right] - row[left]));
            }
        }
        let (widened, opaque) = (&self.widened, if heat.overlay { 0 } else { 255 });
        rows_of(canvas, rect).par_chunks_mut(pitch).enumerate().with_min_len(64).for_each(|(y, out)| {
            let (rows, t) = between(y, rect.height, size.height);
            let rows = rows.map(|row| &widened.padded()[row * widened_pitch..]);
            dispatch!(level, simd => paint(simd, rows, t, palette, opaque, &mut out[rect.x..][..rect.width]));
        });
    }
}

/// The whole padded rows that a rectangle lies in.
fn rows_of(canvas: &mut Plane<u32>, rect: Rect) -> &mut [u32] {
    let pitch = canvas.pitch();
    &mut canvas.padded_mut()[rect.y * pitch..][..rect.height * pitch]
}

/// The two cells around a pixel's center, and the share of the second.
fn between(pixel: usize, pixels: usize, cells: usize) -> ([usize; 2], f32) {
    let at = ((pixel as f32 + 0.5) * cells as f32 / pixels as f32 - 0.5).max(0.0);
    ([at as usize, (at as usize + 1).min(cells - 1)], at.fract())
}

/// 0 to 255, rounded.
#[inline(always)]
fn to_byte<S: Simd>(value: S::f32s) -> S::u32s {
    (value.max(0.0).min(255.0) + 0.5).to_int::<S::i32s>().bitcast()
}

#[simd]
fn pack<S: Simd>(simd: S, [r, g, b]: [&[f32]; 3], out: &mut [u32]) {
    for (x, out) in (0..).step_by(S::f32s::LEN).zip(out.chunks_mut(S::f32s::LEN)) {
        let pixels = (to_byte::<S>(load(simd, r, x)) << 16)
            | (to_byte::<S>(load(simd, g, x)) << 8)
            | to_byte::<S>(load(simd, b, x));
        if out.len() == S::f32s::LEN {
            pixels.store_slice(out);
        } else {
            out.copy_from_slice(&pixels.as_slice()[..out.len()]);
        }
    }
}

#[simd]
fn paint<S: Simd>(
    simd: S,
    [upper, lower]: [&[f32]; 2],
    t: f32,
    palette: &[u32; 256],
    opaque: u32,
    out: &mut [u32],
) {
    // A piece of the row at a time, in loops long enough to vectorize: find the colors, then blend them.
    const PIECE: usize = 256;
    let mut colors = [0; PIECE];
    for (x, out) in (0..).step_by(PIECE).zip(out.chunks_mut(PIECE)) {
        let vectors = (x..x + out.len()).step_by(S::f32s::LEN);
        for (x, indices) in vectors.zip(colors.chunks_exact_mut(S::f32s::LEN)) {
            let (upper, lower) = (load(simd, upper, x), load(simd, lower, x));
            to_byte::<S>((lower - upper).mul_add(t, upper)).store_slice(indices);
        }
        colors[..out.len()].iter_mut().for_each(|color| *color = palette[*color as usize & 255]);
        for (pixel, &color) in out.iter_mut().zip(&colors) {
            // Alpha runs to 256, so that a shift divides; red and blue share one product.
            let alpha = (color >> 24 | opaque) + ((color >> 24 | opaque) >> 7);
            let mix = |mask: u32| {
                (((color & mask) * alpha + (*pixel & mask) * (256 - alpha)) >> 8) & mask
            };
            *pixel = mix(0xff_00ff) | mix(0xff00);
        }
    }
}
