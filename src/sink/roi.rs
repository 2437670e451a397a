//! Quantizer offsets in the format of SVT-AV1's `--roi-map-file`.

use std::path::Path;

use super::{PendingFile, Record, Sink, TextFile};
use crate::image::Plane;
use crate::model::taps::Axis;
use crate::{Result, Size, Stop};

/// The side of a block, in pixels of the encoded frame.
const BLOCK: usize = 64;
/// From one offset to the next, in AV1's quantizer index (0 to 255).
const STEP: f32 = 8.0;
/// The least and the most offset, in steps. AV1 has eight segments.
const LEVELS: (f32, f32) = (-5.0, 2.0);
/// The index for twice the weight. Weighted squared error is least when the quantizer's step goes as
/// 1/√weight, and that step doubles about every 40 indices.
const PER_DOUBLING: f32 = -20.0;
/// The share of the weight that is spread evenly, for the looks that the map misses.
const EVEN: f32 = 0.5;
/// Seconds in which a block's weight goes half way to a new value.
const HALF_LIFE: f64 = 0.5;
/// A block keeps its offset until the ideal one is this many steps away.
const HYSTERESIS: f32 = 1.0;

/// Writes a line for each frame: its number, then the offset of each 64x64 block, row by row.
///
/// The blocks lie on the frame as FFmpeg hands it to an encoder: upright, with its stored pixels.
pub struct RoiWriter {
    out: TextFile,
    blocks: Vec<Block>,
    /// The share of each column and of each row of the map that a column or row of blocks covers.
    shares: [Vec<Vec<(usize, f32)>>; 2],
    time: f64,
}

#[derive(Clone, Copy, Default)]
struct Block {
    weight: f32,
    level: f32,
}

impl RoiWriter {
    /// Starts the file.
    pub fn create(path: &Path, stop: &Stop) -> Result<Self> {
        let out = TextFile::create(path, stop)?;
        Ok(Self { out, blocks: Vec::new(), shares: Default::default(), time: 0.0 })
    }

    fn lay_out(&mut self, frame: Size, grid: Size) {
        self.shares = [Axis::X, Axis::Y].map(|axis| {
            let (pixels, cells) = (axis.of(frame), axis.of(grid));
            let edge = |pixel: usize| (pixel.min(pixels) * cells) as f32 / pixels as f32;
            let shares = |start| {
                let (from, to) = (edge(start), edge(start + BLOCK));
                let share =
                    |cell| (to.min(cell as f32 + 1.0) - from.max(cell as f32)) / (to - from);
                let covered = from as usize..cells.min(to.ceil() as usize);
                covered.map(|cell| (cell, share(cell))).collect()
            };
            (0..pixels).step_by(BLOCK).map(shares).collect()
        });
        self.blocks = vec![Block::default(); self.shares[0].len() * self.shares[1].len()];
    }
}

fn block_mean(map: &Plane, columns: &[(usize, f32)], rows: &[(usize, f32)]) -> f32 {
    let across = |row: &[f32]| columns.iter().map(|&(x, share)| share * row[x]).sum::<f32>();
    rows.iter().map(|&(y, share)| share * across(map.row(y))).sum()
}

impl Sink for RoiWriter {
    fn write(&mut self, record: &Record<'_>) -> Result<()> {
        let (analysis, map) = (record.analysis, record.analysis.saliency());
        let fresh = analysis.cut || self.blocks.is_empty();
        if self.blocks.is_empty() {
            self.lay_out(record.geometry.orientation.turn(record.stored), map.size());
        }
        let elapsed = analysis.time - std::mem::replace(&mut self.time, analysis.time);
        let kept = if fresh { 0.0 } else { (-elapsed.max(0.0) / HALF_LIFE).exp2() as f32 };
        let mean = map.samples().sum::<f32>() / map.size().area() as f32;
        let stands_out = !analysis.targets.is_empty() && mean > 0.0;
        let [columns, rows] = &self.shares;
        let places =
            rows.iter().flat_map(|rows| columns.iter().map(move |columns| (columns, rows)));
        for (block, (columns, rows)) in self.blocks.iter_mut().zip(places) {
            let ratio =
                if stands_out { block_mean(map, columns, rows).max(0.0) / mean } else { 1.0 };
            block.weight = kept * block.weight + (1.0 - kept) * (EVEN + (1.0 - EVEN) * ratio);
            let ideal = PER_DOUBLING * block.weight.log2() / STEP;
            if fresh || (ideal - block.level).abs() > HYSTERESIS {
                block.level = ideal.round().clamp(LEVELS.0, LEVELS.1);
            }
        }
        self.out.put(|out| {
            write!(out, "{}", record.frame)?;
            self.blocks.iter().try_for_each(|b| write!(out, " {}", (b.level * STEP) as i32))?;
            writeln!(out)
        })
    }

    fn close(self: Box<Self>) -> Result<Option<PendingFile>> {
        self.out.close()
    }
}
