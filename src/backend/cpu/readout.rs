//! The learned readout: from the working picture, flicker and motion to a density.

use fearless_simd::{Level, dispatch, prelude::*};
use fearless_simd_macros::simd;

use super::columns::Columns;
use super::convolve::Convolution;
use super::filter::Filter;
use crate::image::{Plane, Size};
use crate::model::readout::{DEPTH, Feed, Layer, Planes, QUAD, Readout, Tensor};
use crate::model::taps::Separable;

enum Step {
    Conv(Convolution),
    Mean { input: Tensor, out: Tensor },
}

/// A [`Readout`], laid out for this CPU.
pub struct Reader {
    level: Level,
    feeds: Vec<Filter>,
    steps: Vec<Step>,
    enlarge: Filter,
}

/// One frame's memory. It serves one readout only, since borders are never cleared.
#[derive(Default)]
pub struct Scratch {
    /// One row.
    arena: Plane,
    planes: [Plane; 3],
    between: Plane,
}

impl Reader {
    /// `working` is the order of the working picture's columns.
    pub fn new(level: Level, readout: &Readout, working: Columns) -> Self {
        let filter = |taps: &Separable, planes: Planes| {
            let from =
                if planes == Planes::Working { working } else { Columns::plain(taps.x.inputs()) };
            Filter::new(level, taps, from, Columns::plain(taps.x.outputs()))
        };
        let [from, to] =
            [readout.logits.size.width, readout.enlarge.x.outputs()].map(Columns::plain);
        let step = |layer: &Layer| match *layer {
            Layer::Conv(ref conv) => Step::Conv(Convolution::new(conv)),
            Layer::Mean { input, out } => Step::Mean { input, out },
        };
        Self {
            level,
            feeds: readout.feeds.iter().map(|feed| filter(&feed.taps, feed.planes)).collect(),
            steps: readout.layers.iter().map(step).collect(),
            enlarge: Filter::new(level, &readout.enlarge, from, to),
        }
    }

    /// Fills `density`, and returns the picture's contrast.
    pub fn read(
        &self,
        readout: &Readout,
        (working, temporal): (&[Plane], &[Plane]),
        prior: Option<&Plane>,
        Scratch { arena, planes, between }: &mut Scratch,
        density: &mut Plane,
    ) -> f32 {
        arena.reshape(Size::new(readout.words, 1));
        let arena = arena.padded_mut();
        for (feed, filter) in readout.feeds.iter().zip(&self.feeds) {
            let inputs = if feed.planes == Planes::Working { working } else { temporal };
            for (input, plane) in inputs.iter().zip(&mut *planes) {
                filter.apply(input, between, plane);
            }
            for (y, out) in arena[feed.out.rows()].chunks_mut(feed.out.pitch).enumerate() {
                let rows = [0, 1, inputs.len() - 1].map(|plane| planes[plane].row(y));
                dispatch!(self.level, simd => interleave(simd, feed, rows, out.as_chunks_mut().0));
            }
        }
        for step in &self.steps {
            match step {
                Step::Conv(convolution) => convolution.apply(self.level, arena),
                Step::Mean { input, out } => mean(arena, input, out),
            }
        }
        let (logits, coarse) = (&readout.logits, &mut planes[0]);
        coarse.reshape(logits.size);
        for (y, row) in coarse.rows_mut().enumerate() {
            row.iter_mut().enumerate().for_each(|(x, value)| *value = arena[logits.cell(x, y)]);
        }
        self.enlarge.apply(coarse, between, density);
        softmax(coarse.samples().fold(f32::MIN, f32::max), &readout.bias, prior, density);
        contrast(arena, &readout.blocks)
    }
}

#[simd]
fn interleave<S: Simd>(_: S, feed: &Feed, [a, b, c]: [&[f32]; 3], out: &mut [[f32; QUAD]]) {
    let (cells, gain, [first, second, third]) =
        (out.iter_mut().zip(a).zip(b).zip(c), feed.gain, feed.offsets);
    match feed.planes {
        Planes::Working => {
            for (((out, a), b), c) in cells {
                *out = [gain * a + first, gain * b + second, gain * c + third, 0.0];
            }
        }
        Planes::Temporal => {
            for (((out, a), b), _) in cells {
                *out = [(1.0 + a.max(0.0)).ln(), (1.0 + b.max(0.0)).ln(), 0.0, 0.0];
            }
        }
    }
}

/// The channels of each cell.
fn cells<'a>(arena: &'a [f32], tensor: &Tensor) -> impl Iterator<Item = &'a [f32]> {
    let Tensor { size, channels, pitch, .. } = *tensor;
    arena[tensor.rows()].chunks(pitch).flat_map(move |row| row.chunks(channels).take(size.width))
}

fn mean(arena: &mut [f32], input: &Tensor, out: &Tensor) {
    let (inputs, sums) = arena[..out.cell(1, 0)].split_at_mut(out.at);
    sums.fill(0.0);
    cells(inputs, input).for_each(|cell| sums.iter_mut().zip(cell).for_each(|(sum, v)| *sum += v));
    sums.iter_mut().for_each(|sum| *sum /= input.size.area() as f32);
}

fn contrast(arena: &[f32], blocks: &Tensor) -> f32 {
    let (mut low, mut high) = ([f32::MAX; QUAD], [f32::MIN; QUAD]);
    cells(arena, blocks).for_each(|cell| {
        for ((low, high), &value) in low.iter_mut().zip(&mut high).zip(cell) {
            (*low, *high) = (
                if value < *low { value } else { *low },
                if value > *high { value } else { *high },
            );
        }
    });
    low.iter().zip(high).fold(0.0, |widest, (low, high)| widest.max(high - low))
}

/// map ← exp(map − peak) · bias · prior, scaled to sum to 1 unless all of it is 0.
fn softmax(peak: f32, bias: &Plane, prior: Option<&Plane>, map: &mut Plane) {
    let (mut total, values) = (0.0, map.padded_mut());
    for (i, (value, bias)) in values.iter_mut().zip(bias.padded()).enumerate() {
        #[expect(clippy::manual_clamp, reason = "NaN must not pass")]
        let logit = (*value - peak).max(-DEPTH).min(0.0);
        *value = logit.exp() * bias * prior.map_or(1.0, |prior| prior.padded()[i]);
        total += f64::from(*value);
    }
    let gain = if total >= f32::MIN_POSITIVE.into() { total.recip() as f32 } else { 0.0 };
    values.iter_mut().for_each(|value| *value *= gain);
}
