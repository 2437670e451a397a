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

const WARPS: usize = RESAMPLE_THREADS / 32;
/// Stored samples of one row that a warp aims for.
const STRIP_SAMPLES: usize = 800;

pub struct Reducer {
    pub conversion: Conversion,
    pub resampling: Resampling,
    strips: usize,
    _table: Buffer<f32>,
}

/// The strip for some output columns, and its floats of shared memory.
fn strip(format: &PixelFormat, across: &[Blocks], columns: Range<usize>) -> (Strip, usize) {
    let (mut strip, mut at) = (Strip { columns: columns.len() as i32, ..Strip::default() }, 0);
    let per_word = 4 / format.sample_bytes();
    for (plane, part) in strip.parts[..format.planes()].iter_mut().enumerate() {
        let held = format
            .used_components()
            .iter()
            .zip(across)
            .filter(|(component, _)| component.plane == plane);
        let (first, last) = held.fold((usize::MAX, 0), |(first, last), (component, taps)| {
            let (reach, word) = (taps.reach(columns.clone()), |x: usize| {
                (component.offset + x * component.step) / per_word
            });
            (first.min(word(reach.start)), last.max(word(reach.end - 1)))
        });
        *part = Part { first_word: first as i32, words: (last + 1 - first) as i32, at: at as i32 };
        at += ((last + 1 - first) * per_word).next_multiple_of(4);
    }
    (strip, at)
}

impl Reducer {
    pub fn new(stream: &Arc<CudaStream>, conversion: Conversion) -> Result<Self> {
        let (reduction, format, mut table) =
            (Reduction::new(conversion), conversion.format, Table::default());
        let size = reduction.resample[0].output_size();
        let across: Vec<_> = reduction.resample.iter().map(|taps| taps.x.blocks(1)).collect();
        let cut = |columns: usize| -> Vec<_> {
            (0..size.width)
                .step_by(columns)
                .map(|x| strip(&format, &across, x..size.width.min(x + columns)))
                .collect()
        };
        let most =
            |strips: &[(Strip, usize)]| strips.iter().map(|(_, words)| *words).max().unwrap_or(0);
        let room = driver::shared_memory(stream.context())? / 4 / (WARPS + 2);
        // A strip is narrower than a warp only where shared memory forces it.
        let mut choices = (0..8).rev().map(|shift| {
            (1 << shift, cut(1 << shift), if shift > 5 { STRIP_SAMPLES } else { room })
        });
        let too_wide = || {
            Error::Cuda(format!("reducing {} to {size} is too much for the GPU", conversion.stored))
        };
        let (width, strips, _) =
            choices.find(|(_, strips, words)| most(strips) <= *words).ok_or_else(too_wide)?;

        let mut resampling = Resampling {
            width: size.width as i32,
            height: size.height as i32,
            strip_width: width as i32,
            warp_words: most(&strips) as i32,
            planes: format.planes() as i32,
            components: across.len() as i32,
            steps: format.components.map(|component| component.step as i32),
            wide: (format.sample_bytes() == 2).into(),
            transpose: conversion.geometry.orientation.transpose.into(),
            matrix: reduction.matrix,
            ..Resampling::default()
        };
        for (component, taps) in format.used_components().iter().zip(&reduction.resample) {
            let y = taps.y.blocks(1);
            let starts: Vec<_> = y.starts.iter().map(|&start| start as i32).collect();
            resampling.down[component.plane] = Windows {
                starts: table.push(&starts),
                weights: table.push(&y.weights),
                span: y.span as i32,
            };
        }
        resampling.banks = table.words().len() as i32;
        for (first, (strip, _)) in (0..).step_by(width).zip(&strips) {
            // Every bank has the same layout; the last one repeats its last column.
            let (mut bank, columns) =
                (Table::default(), (first..first + width).map(|x| x.min(size.width - 1)));
            bank.push(&[*strip]);
            for ((component, x), windows) in
                format.used_components().iter().zip(&across).zip(&mut resampling.across)
            {
                let part = strip.parts[component.plane];
                let origin = part.at - part.first_word * (4 / format.sample_bytes()) as i32;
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
        let table = Buffer::from_slice(stream, table.words())?;
        Ok(Self {
            conversion,
            resampling: Resampling { table: table.at, ..resampling },
            strips: strips.len(),
            _table: table,
        })
    }

    /// One warp for each strip of each row of `frames` pictures.
    pub fn launch(&self, frames: usize) -> LaunchConfig {
        LaunchConfig {
            grid_dim: (
                self.strips as u32,
                (self.resampling.height as u32).div_ceil(WARPS as u32),
                frames as u32,
            ),
            block_dim: (RESAMPLE_THREADS as u32, 1, 1),
            shared_mem_bytes: 4
                * (self.resampling.bank_words + WARPS as i32 * self.resampling.warp_words) as u32,
        }
    }
}
