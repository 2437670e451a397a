//! Linear filters along one axis, as banded matrices.
//!
//! Border rules, fades, decimation and resampling are all folded into the weights here, in double
//! precision, so that a back end only multiplies and adds.

use crate::image::Size;

/// The inputs that one output sums, from `start` on.
#[derive(Clone, Debug, Default)]
struct Window {
    start: usize,
    weights: Vec<f64>,
}

impl Window {
    fn taps(&self) -> impl Iterator<Item = (usize, f64)> {
        (self.start..).zip(self.weights.iter().copied())
    }

    fn end(&self) -> usize {
        self.start + self.weights.len()
    }

    /// Adds to the weight of `input`, which must not lie before the first one added.
    fn add(&mut self, input: usize, weight: f64) {
        if self.weights.is_empty() {
            self.start = input;
        }
        if input >= self.end() {
            self.weights.resize(input + 1 - self.start, 0.0);
        }
        self.weights[input - self.start] += weight;
    }

    /// `weight` over `inputs`, rescaled to sum to `gain`.
    fn normalized(
        inputs: std::ops::Range<usize>,
        gain: f64,
        weight: impl Fn(usize) -> f64,
    ) -> Self {
        let mut window = Self { start: inputs.start, weights: inputs.map(weight).collect() };
        let scale = gain / window.weights.iter().sum::<f64>();
        window.weights.iter_mut().for_each(|w| *w *= scale);
        window
    }
}

/// A filter along one axis: each output is a weighted sum of neighboring inputs.
#[derive(Clone, Debug)]
pub struct Taps {
    inputs: usize,
    windows: Vec<Window>,
}

/// The binomial weights of this odd length, summing to 1.
pub fn binomial(length: usize) -> Vec<f64> {
    (1..length).fold(vec![1.0], |row, _| {
        let at = |i: usize| row.get(i).copied().unwrap_or(0.0);
        (0..=row.len()).map(|i| (at(i) + at(i.wrapping_sub(1))) / 2.0).collect()
    })
}

/// The border ramp ρ(i) = min(1, min(i + 1, n − i) / (border + 1)).
pub fn ramp(n: usize, border: usize, i: usize) -> f64 {
    ((i + 1).min(n - i) as f64 / (border + 1) as f64).min(1.0)
}

impl Taps {
    fn new(inputs: usize, outputs: usize, window: impl FnMut(usize) -> Window) -> Self {
        Self { inputs, windows: (0..outputs).map(window).collect() }
    }

    /// Multiplies sample i by `gain(i)`.
    pub fn gain(n: usize, gain: impl Fn(usize) -> f64) -> Self {
        Self::new(n, n, |i| Window { start: i, weights: vec![gain(i)] })
    }

    /// A symmetric `kernel` at every `stride`-th sample. Taps outside are dropped, and the rest
    /// rescaled to the kernel's sum.
    pub fn smooth(n: usize, kernel: &[f64], stride: usize) -> Self {
        let (radius, gain) = (kernel.len() / 2, kernel.iter().sum());
        Self::new(n, (n / stride).max(1), |output| {
            let center = output * stride;
            let inside = center.saturating_sub(radius)..n.min(center + radius + 1);
            Window::normalized(inside, gain, |i| kernel[i + radius - center])
        })
    }

    /// Unit-sum Gaussians at the given positions, cut at `radius`. `None` gives an output of 0.
    pub fn gaussian(
        n: usize,
        sigma: f64,
        radius: f64,
        at: impl Iterator<Item = Option<f64>>,
    ) -> Self {
        let window = |center: f64| {
            let center = center.clamp(0.0, (n - 1) as f64);
            let first = (center - radius).max(0.0).ceil() as usize;
            let inside = first..n.min((center + radius) as usize + 1);
            Window::normalized(inside, 1.0, |i| {
                (-0.5 * ((i as f64 - center) / sigma).powi(2)).exp()
            })
        };
        Self {
            inputs: n,
            windows: at.map(|center| center.map(window).unwrap_or_default()).collect(),
        }
    }

    /// The mean over each of `outputs` equal parts of `from..to`. Parts are widened to one
    /// sample, which interpolates linearly when enlarging.
    pub fn area(n: usize, from: f64, to: f64, outputs: usize) -> Self {
        let part = (to - from) / outputs as f64;
        Self::new(n, outputs, |output| {
            let (center, half) = (from + (output as f64 + 0.5) * part, part.max(1.0) / 2.0);
            let (low, high) = ((center - half).max(from), (center + half).min(to));
            let inside = (low + 1e-9) as usize..n.min((high - 1e-9).ceil() as usize);
            Window::normalized(inside, 1.0, |i| high.min(i as f64 + 1.0) - low.max(i as f64))
        })
    }

    /// Linear interpolation at `position(output)`, clamped to the inputs.
    pub fn linear(n: usize, outputs: usize, position: impl Fn(usize) -> f64) -> Self {
        Self::new(n, outputs, |output| {
            let at = position(output).clamp(0.0, (n - 1) as f64);
            let t = at.fract();
            Window {
                start: at as usize,
                weights: if t > 0.0 { vec![1.0 - t, t] } else { vec![1.0] },
            }
        })
    }

    /// Two filters that follow each other by way of a few modes, and miss no output's weights by more
    /// than `error` of their norm. This is Gram-Schmidt, taking the worst fitted output first.
    pub fn through_modes(&self, error: f64) -> (Self, Self) {
        let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
        // For each output: the weights that are left, their squared norm, and how much of that may stay.
        let left = self.windows.iter().map(|window| {
            let (mut row, norm) = (vec![0.0; self.inputs], dot(&window.weights, &window.weights));
            row[window.start..window.end()].copy_from_slice(&window.weights);
            (row, norm, error * error * norm)
        });
        let mut left: Vec<_> = left.collect();
        let (mut to, mut from) = (Vec::new(), vec![Window::default(); left.len()]);
        while let Some((worst, ..)) =
            left.iter().filter(|row| row.1 > row.2).max_by(|a, b| a.1.total_cmp(&b.1))
        {
            let length = dot(worst, worst).sqrt();
            let mode: Vec<_> = worst.iter().map(|weight| weight / length).collect();
            for ((row, norm, _), from) in left.iter_mut().zip(&mut from) {
                let share = dot(row, &mode);
                row.iter_mut().zip(&mode).for_each(|(weight, mode)| *weight -= share * mode);
                *norm -= share * share;
                from.weights.push(share);
            }
            to.push(Window { start: 0, weights: mode });
        }
        let from = Self { inputs: to.len(), windows: from };
        (Self { inputs: self.inputs, windows: to }, from)
    }

    /// This filter followed by `next`, whose windows must not move backward within an output.
    pub fn then(&self, next: &Self) -> Self {
        Self::new(self.inputs, next.outputs(), |output| {
            let mut sum = Window::default();
            for (middle, outer) in next.windows[output].taps() {
                self.windows[middle]
                    .taps()
                    .for_each(|(input, inner)| sum.add(input, outer * inner));
            }
            sum
        })
    }

    /// The same filter times `gain`.
    pub fn scaled(mut self, gain: f64) -> Self {
        self.windows.iter_mut().flat_map(|window| &mut window.weights).for_each(|w| *w *= gain);
        self
    }

    /// The same outputs, in reverse order if `flip`.
    pub fn flipped(mut self, flip: bool) -> Self {
        if flip {
            self.windows.reverse();
        }
        self
    }

    /// For each input, the outputs that it adds to.
    #[cfg(feature = "cuda")]
    pub fn transposed(&self) -> Self {
        let mut windows = vec![Window::default(); self.inputs];
        for (output, window) in self.windows.iter().enumerate() {
            window.taps().for_each(|(input, weight)| windows[input].add(output, weight));
        }
        Self { inputs: self.outputs(), windows }
    }

    pub fn inputs(&self) -> usize {
        self.inputs
    }

    pub fn outputs(&self) -> usize {
        self.windows.len()
    }

    /// The inputs of an output, each with its weight. There are none past the last output.
    pub fn window(&self, output: usize) -> impl Iterator<Item = (usize, f32)> {
        self.windows.get(output).into_iter().flat_map(Window::taps).map(|(i, w)| (i, w as f32))
    }

    /// The layout that back ends read, for `lanes` outputs at a time.
    pub fn blocks(&self, lanes: usize) -> Blocks {
        self.aligned_blocks(lanes, 1)
    }

    /// The same with starts and span that are multiples of `align`, to which the input is padded.
    pub fn aligned_blocks(&self, lanes: usize, align: usize) -> Blocks {
        let inputs = self.inputs.next_multiple_of(align);
        let extent = |group: &[Window]| {
            let used = group.iter().filter(|window| !window.weights.is_empty());
            let start = used.clone().map(|window| window.start).min().unwrap_or(0);
            (
                start - start % align,
                used.map(Window::end).max().unwrap_or(1).next_multiple_of(align),
            )
        };
        let groups = self.windows.chunks(lanes);
        let span = groups.clone().map(extent).map(|(start, end)| end - start).max().unwrap_or(1);
        let starts: Vec<_> = groups.map(|group| extent(group).0.min(inputs - span)).collect();
        let mut weights = vec![0.0; starts.len() * span * lanes];
        for (output, window) in self.windows.iter().enumerate() {
            let (group, lane) = (output / lanes, output % lanes);
            for (input, weight) in window.taps() {
                weights[(group * span + input - starts[group]) * lanes + lane] = weight as f32;
            }
        }
        Blocks { outputs: self.outputs(), lanes, span, starts, weights }
    }
}

/// [`Taps`] as dense blocks: each group of `lanes` outputs reads the same `span` inputs.
#[derive(Clone, Debug)]
pub struct Blocks {
    pub outputs: usize,
    pub lanes: usize,
    pub span: usize,
    /// Each group's first input; start + span ≤ inputs.
    pub starts: Vec<usize>,
    /// `[group][span][lanes]`, with zeros for outputs past the last.
    pub weights: Vec<f32>,
}

impl Blocks {
    /// The first input and the `[span][lanes]` weights of a group.
    pub fn group(&self, group: usize) -> (usize, &[f32]) {
        let length = self.span * self.lanes;
        (self.starts[group], &self.weights[group * length..][..length])
    }
}

#[cfg(feature = "cuda")]
impl Taps {
    /// The outputs, padded to `outputs`, once for each of `parts` equal parts of the inputs. The
    /// parts add up to this filter.
    pub fn in_parts(&self, parts: usize, outputs: usize) -> Self {
        Self::new(self.inputs, parts * outputs, |index| {
            let mut window = Window::default();
            let taps = self.windows.get(index % outputs).into_iter().flat_map(Window::taps);
            taps.filter(|(input, _)| input * parts / self.inputs == index / outputs)
                .for_each(|(input, weight)| window.add(input, weight));
            window
        })
    }
}

/// One of a picture's two axes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Axis {
    X,
    Y,
}

impl Axis {
    /// The side of `size` along this axis.
    pub fn of(self, size: Size) -> usize {
        match self {
            Self::X => size.width,
            Self::Y => size.height,
        }
    }
}

/// A filter along x and one along y.
#[derive(Clone, Debug)]
pub struct Separable {
    pub x: Taps,
    pub y: Taps,
}

impl Separable {
    pub fn new(mut taps: impl FnMut(Axis) -> Taps) -> Self {
        Self { x: taps(Axis::X), y: taps(Axis::Y) }
    }

    pub fn then(&self, next: &Self) -> Self {
        Self { x: self.x.then(&next.x), y: self.y.then(&next.y) }
    }

    /// This filter followed by each of `others`.
    pub fn then_all(&self, others: &[Self]) -> Self {
        others.iter().fold(self.clone(), |taps, next| taps.then(next))
    }

    pub fn output_size(&self) -> Size {
        Size::new(self.x.outputs(), self.y.outputs())
    }
}

#[cfg(test)]
impl Taps {
    /// The filter applied to `input`.
    pub fn apply(&self, input: &[f64]) -> Vec<f64> {
        self.windows.iter().map(|window| window.taps().map(|(i, w)| w * input[i]).sum()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn smoothing_rescales_the_taps_inside() {
        let halved = Taps::smooth(5, &binomial(5), 2).apply(&[11.0, 22.0, 33.0, 0.0, 0.0]);
        assert_eq!(halved.len(), 2);
        assert!((halved[0] - (6.0 + 4.0 * 2.0 + 3.0)).abs() < 1e-12);
        assert!((halved[1] - (11.0 + 4.0 * 22.0 + 6.0 * 33.0) / 16.0).abs() < 1e-12);
    }

    #[test]
    fn area_averages_when_shrinking_and_interpolates_when_enlarging() {
        assert_eq!(Taps::area(4, 0.0, 4.0, 2).apply(&[1.0, 3.0, 5.0, 9.0]), [2.0, 7.0]);
        assert_eq!(Taps::area(2, 0.0, 2.0, 4).apply(&[0.0, 4.0]), [0.0, 1.0, 3.0, 4.0]);
    }
}
