//! Gathers the weights and jobs that kernels read.

use std::collections::HashMap;

use bytemuck::Pod;

use super::layout::{self, Bank, Pass};
use crate::model::taps::{Axis, Blocks, Taps};

/// Places count 4-byte words, and are multiples of four for 16-byte loads.
#[derive(Default)]
pub struct Table {
    words: Vec<u32>,
    known: HashMap<Vec<u32>, i32>,
}

impl Table {
    /// Appends `values` and returns their place.
    pub fn push<T: Pod>(&mut self, values: &[T]) -> i32 {
        let at = self.words.len() as i32;
        self.words.extend_from_slice(bytemuck::cast_slice(values));
        self.words.resize(self.words.len().next_multiple_of(4), 0);
        at
    }

    /// The place of `values`, appended unless they are there: most windows of a filter are equal.
    pub fn intern<T: Pod>(&mut self, values: &[T]) -> i32 {
        let words: &[u32] = bytemuck::cast_slice(values);
        self.known.get(words).copied().unwrap_or_else(|| {
            // An odd number of quads puts different windows in different banks of shared memory.
            let at = self.push(words);
            self.words.resize(at as usize + 4 * (words.len().div_ceil(4) | 1), 0);
            self.known.insert(words.to_vec(), at);
            at
        })
    }

    pub fn words(&self) -> &[f32] {
        bytemuck::cast_slice(&self.words)
    }

    /// Adds a smaller table whole.
    pub fn bank(&mut self, bank: &Self) -> Bank {
        Bank { at: self.intern(&bank.words), words: bank.words.len() as i32 }
    }

    /// Adds what [`filter_blocks`] made.
    pub fn taps(&mut self, blocks: &Blocks) -> layout::Taps {
        let groups = (0..blocks.starts.len()).map(|group| blocks.group(group));
        let windows: Vec<_> =
            groups.map(|(start, weights)| [start as i32, self.intern(weights)]).collect();
        layout::Taps {
            windows: self.push(&windows),
            span: blocks.span as i32,
            outputs: blocks.outputs as i32,
        }
    }

    /// Adds a filter over `lines` rows or columns, for a block of `threads`.
    pub fn pass(&mut self, axis: Axis, blocks: &Blocks, lines: usize, threads: usize) -> Pass {
        let lines = if axis == Axis::Y { lines.next_multiple_of(4) } else { lines };
        let items = blocks.starts.len() * lines;
        // Four lines a thread pay off once they occupy a third of the block, or a few warps for long.
        let parts = (threads / items).min(blocks.span / 8).clamp(1, 16);
        let wide = 3 * items >= 4 * threads || (axis == Axis::Y && 2 * items >= threads - 64);
        let split = if wide { -1 } else { parts.ilog2() as i32 };
        Pass {
            taps: self.taps(blocks),
            along_x: (axis == Axis::X).into(),
            lines: lines as i32,
            split,
            shift: row_shift(blocks),
        }
    }
}

/// Four outputs at a time; along x, the inputs come in fours too.
pub fn filter_blocks(axis: Axis, taps: &Taps) -> Blocks {
    taps.aligned_blocks(4, if axis == Axis::X { 4 } else { 1 })
}

/// The `shift` of the kernels' `filter_x`: log₂ of the decimation, as far as it matters to banks.
pub fn row_shift(blocks: &Blocks) -> i32 {
    let steps = blocks.starts.windows(2).map(|pair| pair[0].abs_diff(pair[1]) / 4);
    steps.max().unwrap_or(1).clamp(1, 8).ilog2() as i32
}

/// The pitch that `filter_x` wants in shared memory where it decimates.
pub fn skewed_pitch(width: usize) -> usize {
    (width + 28).next_multiple_of(32) - 28
}
