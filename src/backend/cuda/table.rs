//! Gathers the weights and jobs that kernels read.

use std::collections::HashMap;

use bytemuck::Pod;

use super::layout;
use crate::model::taps::{Axis, Blocks, Taps};

/// Places count 4-byte words, and are multiples of four for 16-byte loads.
#[derive(Default)]
pub struct Table {
    words: Vec<u32>,
    /// Most windows of a filter have the same weights, which then stay in the cache.
    known: HashMap<Vec<u32>, i32>,
}

impl Table {
    /// Appends `values` and returns their place.
    pub fn push<T: Pod>(&mut self, values: &[T]) -> i32 {
        let at = self.end();
        self.words.extend_from_slice(bytemuck::cast_slice(values));
        self.words.resize(self.words.len().next_multiple_of(4), 0);
        at
    }

    /// The place of the next entry.
    pub fn end(&self) -> i32 {
        self.words.len() as i32
    }

    pub fn words(&self) -> &[f32] {
        bytemuck::cast_slice(&self.words)
    }

    pub fn blocks(&mut self, blocks: &Blocks) -> layout::Taps {
        let windows: Vec<[i32; 2]> = (0..blocks.starts.len())
            .map(|group| {
                let (start, weights) = blocks.group(group);
                let bits: &[u32] = bytemuck::cast_slice(weights);
                let at = self.known.get(bits).copied().unwrap_or_else(|| {
                    self.known.insert(bits.to_vec(), self.end());
                    self.push(bits)
                });
                [start as i32, at]
            })
            .collect();
        layout::Taps {
            windows: self.push(&windows),
            span: blocks.span as i32,
            outputs: blocks.outputs as i32,
        }
    }

    /// Taps for the kernels' `filter_x` or `filter_y`.
    pub fn filter(&mut self, axis: Axis, taps: &Taps) -> layout::Taps {
        self.blocks(&filter_blocks(axis, taps))
    }
}

/// Four outputs at a time; along x, the inputs come in fours too.
pub fn filter_blocks(axis: Axis, taps: &Taps) -> Blocks {
    taps.aligned_blocks(4, if axis == Axis::X { 4 } else { 1 })
}

/// The smallest pitch for `width` whose rows lie in different banks of shared memory.
pub fn odd_pitch(width: usize) -> usize {
    4 * (width.div_ceil(4) | 1)
}
