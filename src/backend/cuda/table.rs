//! Gathers the weights and jobs that kernels read.

use std::collections::HashMap;

use bytemuck::Pod;

use super::layout::{self, Bank};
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
}

/// Four outputs at a time; along x, the inputs come in fours too.
pub fn filter_blocks(axis: Axis, taps: &Taps) -> Blocks {
    taps.aligned_blocks(4, if axis == Axis::X { 4 } else { 1 })
}
