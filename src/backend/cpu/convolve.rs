//! One convolution of the readout, as a matrix product whose rows are gathered from the arena.

use fearless_simd::{Level, dispatch, f32x16, prelude::*};
use fearless_simd_macros::simd;
use rayon::prelude::*;

use crate::model::readout::{Conv, OUTPUTS, QUAD, Run, Tensor};

/// Cells at a time: with 16 outputs each, their sums fill 12 of AVX2's 16 registers.
const CELLS: usize = 6;
/// Rows in a thread's share, which then has a whole number of tiles.
const BAND: usize = CELLS;

/// The weights of [`OUTPUTS`] channels for one input.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Column([f32; OUTPUTS]);

/// A [`Conv`], laid out for the CPU.
pub struct Convolution {
    runs: Vec<Run>,
    /// For each group of outputs: its weights for each quad of inputs, and its bias.
    groups: Vec<(Vec<[Column; QUAD]>, Column)>,
    floor: f32,
    out: Tensor,
}

impl Convolution {
    pub fn new(conv: &Conv) -> Self {
        let group = |(rows, bias): (&[Vec<f32>; OUTPUTS], &[f32; OUTPUTS])| {
            let column = |input: usize| Column(rows.each_ref().map(|row| row[input]));
            let quad = |quad: usize| std::array::from_fn(|i| column(QUAD * quad + i));
            ((0..rows[0].len() / QUAD).map(quad).collect(), Column(*bias))
        };
        let groups = conv.weights.as_chunks().0.iter().zip(conv.bias.as_chunks().0);
        Self {
            runs: conv.runs.clone(),
            groups: groups.map(group).collect(),
            floor: conv.floor,
            out: conv.out,
        }
    }

    pub fn apply(&self, level: Level, arena: &mut [f32]) {
        let (inputs, out) = arena[..self.out.rows().end].split_at_mut(self.out.at);
        let inputs = inputs.as_chunks().0;
        out.par_chunks_mut(BAND * self.out.pitch).enumerate().for_each(|(band, out)| {
            dispatch!(level, simd => convolve(simd, self, inputs, band * BAND, out));
        });
    }
}

/// Fills the rows of `out`, of which the first is row `top`.
#[simd]
fn convolve<S: Simd>(
    simd: S,
    conv: &Convolution,
    inputs: &[[f32; QUAD]],
    top: usize,
    out: &mut [f32],
) {
    let Tensor { size, channels, pitch, .. } = conv.out;
    let (rows, mut next) = (out.len() / pitch, (0, 0));
    for _ in 0..(rows * size.width).div_ceil(CELLS) {
        // A short tile repeats its last cell.
        let mut cells = [next; CELLS];
        for cell in &mut cells {
            *cell = next;
            if next.0 + 1 < size.width {
                next.0 += 1;
            } else if next.1 + 1 < rows {
                next = (0, next.1 + 1);
            }
        }
        for (group, (weights, bias)) in conv.groups.iter().enumerate() {
            let (mut sums, mut rest) = ([f32x16::from_slice(simd, &bias.0); CELLS], &weights[..]);
            for run in &conv.runs {
                let weights;
                (weights, rest) = rest.split_at(run.quads);
                let mut values = [&inputs[..0]; CELLS];
                for (values, (x, y)) in values.iter_mut().zip(cells) {
                    let at =
                        run.at + ((top + y) >> run.shift) * run.pitch + (x >> run.shift) * run.step;
                    *values = &inputs[at / QUAD..][..run.quads];
                }
                for (quad, columns) in weights.iter().enumerate() {
                    for (i, column) in columns.iter().enumerate() {
                        let column = f32x16::from_slice(simd, &column.0);
                        for (sum, values) in sums.iter_mut().zip(&values) {
                            *sum = column.mul_add(values[quad][i], *sum);
                        }
                    }
                }
            }
            for (sum, (x, y)) in sums.into_iter().zip(cells) {
                let at = y * pitch + x * channels + group * OUTPUTS;
                sum.max(conv.floor).store_slice(&mut out[at..][..OUTPUTS]);
            }
        }
    }
}
