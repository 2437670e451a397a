//! A [`Reduction`], laid out for the GPU.

use std::ops::Range;
use std::sync::Arc;

use cudarc::driver::{CudaStream, LaunchConfig};

use super::driver::{self, Buffer};
use super::layout::{Part, RESAMPLE_THREADS, Resampling, Strip, Windows};
use super::table::Table;
use crate::image::PixelFormat;
use crate::model::reduction::{Conversion, Reduction};
use crate::model::taps::Blocks;
use crate::{Error, Result};

pub struct Reducer {
    pub conversion: Conversion,
    pub resampling: Resampling,
    strips: usize,
    shared_words: usize,
    _table: Buffer<f32>,
}

/// For each plane, the 4-byte words of a stored row that some output columns need.
fn words(format: &PixelFormat, across: &[Blocks], columns: Range<usize>) -> [Range<usize>; 3] {
    std::array::from_fn(|plane| {
        let held = format.used_components().iter().zip(across).filter(|(c, _)| c.plane == plane);
        // Flipped columns run backward.
        let ends = held.flat_map(|(component, taps)| {
            let starts = [taps.starts[columns.start], taps.starts[columns.end - 1]];
            let samples = starts.into_iter().flat_map(|start| [start, start + taps.span - 1]);
            samples.map(|x| (component.offset + x * component.step) * format.sample_bytes() / 4)
        });
        ends.clone().min().unwrap_or(0)..ends.max().map_or(0, |last| last + 1)
    })
}

/// Strips of one width, and how a block shares out their words.
struct Strips {
    width: usize,
    words: Vec<[Range<usize>; 3]>,
    /// The first item of each plane, and the end. A warp stays in one plane.
    items: [usize; 4],
}

impl Strips {
    fn new(format: &PixelFormat, across: &[Blocks], width: usize) -> Self {
        let outputs = across[0].outputs;
        let strips = (0..outputs).step_by(width).map(|x| x..outputs.min(x + width));
        let words: Vec<_> = strips.map(|columns| words(format, across, columns)).collect();
        let mut items = [0; 4];
        for plane in 0..3 {
            let most = words.iter().map(|strip| strip[plane].len()).max().unwrap_or(0);
            items[plane + 1] = items[plane] + most.next_multiple_of(32);
        }
        Self { width, words, items }
    }
}

impl Reducer {
    pub fn new(stream: &Arc<CudaStream>, conversion: Conversion) -> Result<Self> {
        let (reduction, format, mut table) =
            (Reduction::new(conversion), conversion.format, Table::default());
        let size = reduction.resample[0].output_size();
        let across: Vec<_> = reduction.resample.iter().map(|taps| taps.x.blocks(1)).collect();
        // The widest strips that give each thread one word.
        let mut choices = (0..=RESAMPLE_THREADS.ilog2())
            .rev()
            .map(|shift| Strips::new(&format, &across, 1 << shift));
        let Strips { width, words, items } = choices
            .find(|strips| strips.items[3] <= RESAMPLE_THREADS || strips.width == 1)
            .expect("the last choice is taken");
        let per_word = 4 / format.sample_bytes();

        let mut resampling = Resampling {
            width: size.width as i32,
            height: size.height as i32,
            strip_width: width as i32,
            ends: [1, 2, 3].map(|plane| items[plane] as i32),
            components: across.len() as i32,
            steps: format.components.map(|component| component.step as i32),
            wide: (format.sample_bytes() == 2).into(),
            transpose: conversion.geometry.orientation.transpose.into(),
            matrix: reduction.matrix,
            ..Resampling::default()
        };
        for (component, taps) in format.used_components().iter().zip(&reduction.resample) {
            let y = taps.y.blocks(1);
            // The last group repeats its last row.
            let rows =
                |group: usize| [0, 1, 2, 3].map(|r| y.group((4 * group + r).min(y.outputs - 1)));
            let groups = (0..y.outputs.div_ceil(4)).map(rows);
            let starts: Vec<_> =
                groups.clone().map(|rows| rows.map(|(start, _)| start as i32)).collect();
            let weights: Vec<_> = groups
                .flat_map(|rows| (0..y.span).map(move |k| rows.map(|(_, weights)| weights[k])))
                .collect();
            resampling.down[component.plane] = Windows {
                starts: table.push(&starts),
                weights: table.push(&weights),
                span: y.span as i32,
            };
        }
        resampling.banks = table.words().len() as i32;
        for (first, words) in (0..).step_by(width).zip(&words) {
            // Every bank has the same layout; the last one repeats its last column.
            let (mut bank, columns) =
                (Table::default(), (first..first + width).map(|x| x.min(size.width - 1)));
            let parts = [0, 1, 2].map(|plane| Part {
                shift: words[plane].start as i32 - items[plane] as i32,
                last_word: words[plane].end as i32 - 1,
            });
            bank.push(&[Strip { parts }]);
            for ((component, x), windows) in
                format.used_components().iter().zip(&across).zip(&mut resampling.across)
            {
                let origin = -parts[component.plane].shift * per_word as i32;
                let starts: Vec<_> = columns
                    .clone()
                    .map(|c| origin + (component.offset + x.starts[c] * component.step) as i32)
                    .collect();
                let weights: Vec<_> = (0..x.span)
                    .flat_map(|k| columns.clone().map(move |c| x.group(c).1[k]))
                    .collect();
                *windows = Windows {
                    starts: bank.push(&starts),
                    weights: bank.push(&weights),
                    span: x.span as i32,
                };
            }
            table.push(bank.words());
            resampling.bank_words = bank.words().len() as i32;
        }
        if let Some(tone) = &reduction.tone {
            let (decode, encode) = (table.push(&tone.decode), table.push(&tone.encode));
            resampling = Resampling { toned: 1, decode, gamut: tone.gamut, encode, ..resampling };
        }
        // Each sample is staged as four rows, with a gap after every eighth.
        let shared_words = resampling.bank_words as usize + 4 * (items[3] * per_word * 9 / 8);
        if 4 * shared_words > driver::shared_memory(stream.context())? {
            return Err(Error::Cuda(format!(
                "reducing {} to {size} is too much for the GPU",
                conversion.stored
            )));
        }
        let table = Buffer::from_slice(stream, table.words())?;
        Ok(Self {
            conversion,
            resampling: Resampling { table: table.at, ..resampling },
            strips: words.len(),
            shared_words,
            _table: table,
        })
    }

    /// One block for each strip of each four rows of `frames` pictures.
    pub fn launch(&self, frames: usize) -> LaunchConfig {
        LaunchConfig {
            grid_dim: (
                self.strips as u32,
                (self.resampling.height as u32).div_ceil(4),
                frames as u32,
            ),
            block_dim: (RESAMPLE_THREADS as u32, 1, 1),
            shared_mem_bytes: 4 * self.shared_words as u32,
        }
    }
}
