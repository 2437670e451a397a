//! The learned readout of the `gaze` preset: a small convolutional network, described as data.
//!
//! A [`Network`] is what a weights file holds. A [`Readout`] lays it out for one picture: all
//! activations lie in one *arena* of floats, channels innermost, each with a border of zeros.

mod network;

use std::ops::Range;

pub use self::network::Network;
use self::network::{Convolution, Op};
use super::config::Gaze;
use super::taps::{Axis, Separable, Taps};
use crate::image::{Plane, Rect, Size};

/// Convolutions have a multiple of this many outputs; those added are 0.
pub const OUTPUTS: usize = 16;
/// The channels of a feed, and the unit of a [`Run`].
pub const QUAD: usize = 4;
/// A logit further under the highest counts as this far, which keeps every cell above 0.
pub const DEPTH: f32 = 30.0;
/// The sides of the network's picture are multiples of this.
const MULTIPLE: usize = 16;
/// A picture is flat by the means of blocks with this side, in which noise cancels.
const BLOCK: usize = 4;
/// Gaussians that interpolate the logits are cut at this many σ.
const CUT_SIGMAS: f64 = 6.0;

/// The place of one layer's values in the arena.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tensor {
    /// Of the first cell inside the border.
    pub at: usize,
    pub size: Size,
    pub channels: usize,
    pub pitch: usize,
    /// It is the network's picture halved this many times.
    level: usize,
}

impl Tensor {
    /// The place of a cell's first channel.
    pub fn cell(&self, x: usize, y: usize) -> usize {
        self.at + y * self.pitch + x * self.channels
    }

    /// The rows inside the border, from the first cell on.
    pub fn rows(&self) -> Range<usize> {
        self.at..self.cell(0, self.size.height)
    }
}

/// The planes that a [`Feed`] reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Planes {
    /// Luminance and the two opponent planes: v becomes gain · v + offset.
    Working,
    /// The flicker and motion channels: v becomes log(1 + v).
    Temporal,
}

/// Resamples the engine's planes into a tensor.
#[derive(Clone, Debug)]
pub struct Feed {
    pub planes: Planes,
    pub taps: Separable,
    pub gain: f32,
    pub offsets: [f32; 3],
    pub out: Tensor,
}

/// Consecutive inputs of a convolution. For output (x, y) they begin at
/// at + (y >> shift) · pitch + (x >> shift) · step.
#[derive(Clone, Copy, Debug)]
pub struct Run {
    pub at: usize,
    pub pitch: usize,
    pub step: usize,
    pub shift: usize,
    pub quads: usize,
}

/// out = max(floor, bias + weights · the runs, one after the other).
#[derive(Clone, Debug)]
pub struct Conv {
    pub runs: Vec<Run>,
    /// A row for each output channel.
    pub weights: Vec<Vec<f32>>,
    pub bias: Vec<f32>,
    pub floor: f32,
    pub out: Tensor,
}

/// A layer. Its output lies after its inputs.
#[derive(Clone, Debug)]
pub enum Layer {
    Conv(Conv),
    /// The mean of each channel.
    Mean {
        input: Tensor,
        out: Tensor,
    },
}

/// A network, laid out for one picture.
///
/// The map is exp(enlarged logits) · bias · prior, scaled to sum to 1.
#[derive(Clone, Debug)]
pub struct Readout {
    /// Floats in the arena, which starts as zeros.
    pub words: usize,
    pub feeds: Vec<Feed>,
    pub layers: Vec<Layer>,
    /// In channel 0.
    pub logits: Tensor,
    /// From the logits to the grid.
    pub enlarge: Separable,
    /// The center bias of each cell of the grid, and 0 on the bars.
    pub bias: Plane,
    /// The picture's contrast is the widest range of any channel here.
    pub blocks: Tensor,
}

/// The sizes that a readout must fit.
#[derive(Clone, Copy, Debug)]
pub struct Framing {
    pub picture: Size,
    pub crop: Rect,
    pub working: Size,
    pub grid: Size,
}

impl Framing {
    /// The crop along an axis, in cells of the grid.
    fn cropped(&self, axis: Axis) -> Range<f64> {
        let cells =
            |pixels: usize| (pixels * axis.of(self.grid)) as f64 / axis.of(self.picture) as f64;
        let start = axis.of(Size::new(self.crop.x, self.crop.y));
        cells(start)..cells(start + axis.of(self.crop.size()))
    }

    /// Where the middle of each cell of the grid lies in the crop, from 0 to 1. `None` is on a bar.
    fn shares(&self, axis: Axis) -> impl Iterator<Item = Option<f64>> {
        let Range { start, end } = self.cropped(axis);
        (0..axis.of(self.grid)).map(|i| i as f64).map(move |i| {
            (i + 1.0 > start && i < end)
                .then(|| ((i + 0.5 - start) / (end - start)).clamp(0.0, 1.0))
        })
    }

    fn feed(&self, planes: Planes, out: Tensor) -> Feed {
        let taps = Separable::new(|axis| {
            let (n, part) = match planes {
                Planes::Working => (axis.of(self.working), 0.0..axis.of(self.working) as f64),
                Planes::Temporal => (axis.of(self.grid), self.cropped(axis)),
            };
            Taps::area(n, part.start, part.end, axis.of(out.size))
        });
        Feed { planes, taps, gain: 1.0, offsets: [0.0; 3], out }
    }

    /// exp(a·u² + b·v² + c·v) with a peak of 1, where u and v run from −1 to 1 over the crop.
    fn bias(&self, [a, b, c]: [f64; 3]) -> Plane {
        let [x, y] = [(Axis::X, a, 0.0), (Axis::Y, b, c)].map(|(axis, square, linear)| {
            let log = |share: f64| (square * (2.0 * share - 1.0) + linear) * (2.0 * share - 1.0);
            let peak = self.shares(axis).flatten().map(log).fold(f64::MIN, f64::max);
            let factor = |share| (log(share) - peak).max(-f64::from(DEPTH) / 2.0).exp() as f32;
            self.shares(axis).map(|share| share.map_or(0.0, factor)).collect::<Vec<_>>()
        });
        Plane::from_fn(self.grid, |column, row| x[column] * y[row])
    }
}

/// The size with about `area` pixels and the shape of `picture`, so that all shapes cost the same.
fn input_size(area: usize, picture: Size) -> Size {
    let side = |along: usize, across: usize| {
        let ideal = (area as f64 * (along as f64 / across as f64).min(4.0)).sqrt();
        MULTIPLE * ((ideal / MULTIPLE as f64).round() as usize).max(1)
    };
    Size::new(side(picture.width, picture.height), side(picture.height, picture.width))
}

impl Readout {
    pub fn new(network: &Network, config: &Gaze, framing: Framing) -> Self {
        let (input, mut words) = (input_size(network.area, framing.crop.size()), 0);
        let mut reserve = |size: Size, channels: usize, level: usize| {
            let pitch = (size.width + 2) * channels;
            let at = (words + pitch + channels).next_multiple_of(32);
            words = at + (size.height + 1) * pitch;
            Tensor { at, size, channels, pitch, level }
        };
        let shrunk =
            |size: Size, by: usize| Size::new(size.width.div_ceil(by), size.height.div_ceil(by));
        let blocks = reserve(shrunk(framing.working, BLOCK), QUAD, 0);
        let mut feeds = vec![framing.feed(Planes::Working, blocks)];
        let (mut tensors, mut layers) = (Vec::<Tensor>::new(), Vec::new());
        for node in &network.nodes {
            let multiple = if matches!(node.op, Op::Conv(_)) { OUTPUTS } else { QUAD };
            let size = shrunk(input, 1 << node.level);
            let out = reserve(size, node.channels.next_multiple_of(multiple), node.level);
            match &node.op {
                Op::Picture => feeds.push(Feed {
                    gain: 1.0 / 64.0,
                    offsets: [-2.0, 0.0, 0.0],
                    ..framing.feed(Planes::Working, out)
                }),
                Op::Temporal => feeds.push(framing.feed(Planes::Temporal, out)),
                Op::Mean { input } => layers.push(Layer::Mean { input: tensors[*input], out }),
                Op::Conv(conv) => layers.push(Layer::Conv(Conv::new(network, conv, &tensors, out))),
            }
            tensors.push(out);
        }
        let logits = tensors[tensors.len() - 1];
        let enlarge = Separable::new(|axis| {
            let n = axis.of(logits.size);
            let at = framing.shares(axis).map(|share| share.map(|share| share * n as f64 - 0.5));
            Taps::gaussian(n, network.sigma, CUT_SIGMAS * network.sigma, at)
        });
        let bias = framing.bias(network.center.map(|value| config.center_bias * f64::from(value)));
        Self { words, feeds, layers, logits, enlarge, bias, blocks }
    }
}

impl Conv {
    fn new(network: &Network, conv: &Convolution, tensors: &[Tensor], out: Tensor) -> Self {
        let Convolution { kernel, stride, .. } = *conv;
        let (mut runs, mut weights) = (Vec::new(), vec![Vec::new(); out.channels]);
        let inputs: usize = conv.inputs.iter().map(|&input| network.nodes[input].channels).sum();
        let mut first = 0;
        for &index in &conv.inputs {
            let (input, used) = (tensors[index], network.nodes[index].channels);
            for dy in 0..kernel {
                runs.push(Run {
                    at: input.cell(0, dy) - kernel / 2 * (input.pitch + input.channels),
                    pitch: stride * input.pitch,
                    step: stride * input.channels,
                    shift: input.level.saturating_sub(out.level),
                    quads: kernel * input.channels / QUAD,
                });
                for (output, row) in weights.iter_mut().enumerate() {
                    row.extend((0..kernel * input.channels).map(|i| {
                        let (dx, channel) = (i / input.channels, i % input.channels);
                        let at = ((output * inputs + first + channel) * kernel + dy) * kernel + dx;
                        if channel < used && output < conv.bias.len() {
                            conv.weights[at]
                        } else {
                            0.0
                        }
                    }));
                }
            }
            first += used;
        }
        let mut bias = conv.bias.clone();
        bias.resize(out.channels, 0.0);
        Self { runs, weights, bias, floor: if conv.relu { 0.0 } else { f32::MIN }, out }
    }
}
