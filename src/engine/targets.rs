//! From winning cells to targets: position, region, and further objects.

use strum::VariantArray;

use crate::backend::cpu::attention::{Attention, Cell, is_local_maximum};
use crate::image::{Plane, Rect, Size};
use crate::model::attention::{Rule, Step};
use crate::model::config::Position;
use crate::{Analysis, Channel, Config, Fixation, Map, Target};

/// Connected cells above this share of a target's saliency are one object, whatever their peaks.
const CORE: f32 = 0.75;
/// The region then follows the slopes down to this share.
const RIM: f32 = 0.5;
/// A target's summit is its cells above this share, within this share of the longer side.
const SUMMIT: f32 = 0.88;
const SUMMIT_REACH: f32 = 0.05;
/// A summit of more cells than this is flat or a ring, as on a large object.
const BROAD_SUMMIT: usize = 16;

/// Memory that is reused from frame to frame.
#[derive(Default)]
pub struct Describer {
    /// For each cell, 0 or the number of the target that it belongs to.
    owner: Vec<u32>,
    /// The start and end of the part of it that is not all 0.
    owned: Option<(usize, usize)>,
    /// The cells of the object being claimed.
    pending: Vec<Cell>,
    candidates: Vec<Cell>,
}

impl Describer {
    /// Fills in the targets: the winner, and up to `top` − 1 other objects by priority.
    pub fn describe(
        &mut self,
        config: &Config,
        top: usize,
        analysis: &mut Analysis,
        winner: Option<Cell>,
    ) {
        let mut targets = std::mem::take(&mut analysis.targets);
        targets.clear();
        self.forget(analysis);
        self.candidates.clear();
        if winner.is_some() && top > 1 {
            self.list_peaks(config, analysis);
        }
        let candidates = std::mem::take(&mut self.candidates);
        let cells = winner.iter().chain(&candidates).zip(1..);
        targets.extend(
            cells
                .filter_map(|(&cell, number)| self.target(config, analysis, cell, number))
                .take(top),
        );
        (analysis.targets, self.candidates) = (targets, candidates);
    }

    fn forget(&mut self, analysis: &Analysis) {
        self.owned.take().into_iter().for_each(|(start, end)| self.owner[start..end].fill(0));
        self.owner.resize(analysis.saliency().size().area(), 0);
    }

    fn list_peaks(&mut self, config: &Config, analysis: &Analysis) {
        let (saliency, priority) = (analysis.saliency(), &analysis.maps[Map::Attention.index()]);
        let least = (config.attention.min_peak as f32 * saliency.samples().fold(0.0, f32::max))
            .max(f32::MIN_POSITIVE);
        for (y, row) in saliency.rows().enumerate() {
            let high = (0..row.len()).filter(|&x| row[x] >= least).map(|x| (x, y));
            self.candidates.extend(high.filter(|&cell| is_local_maximum(saliency, cell)));
        }
        let rank = |&(x, y): &Cell| priority.at(x, y);
        self.candidates
            .sort_unstable_by(|a, b| rank(b).total_cmp(&rank(a)).then((a.1, a.0).cmp(&(b.1, b.0))));
    }

    /// The target at a cell, unless the cell is part of an earlier one.
    fn target(
        &mut self,
        config: &Config,
        analysis: &Analysis,
        (x, y): Cell,
        number: u32,
    ) -> Option<Target> {
        let (saliency, picture) = (analysis.saliency(), analysis.picture);
        let (grid, cells) = (saliency.size(), self.grow(saliency, (x, y), number)?);
        let span = |first: usize, length: usize, cells: usize, pixels: usize| {
            let start = first * pixels / cells;
            (start, ((first + length) * pixels).div_ceil(cells) - start)
        };
        let (left, width) = span(cells.x, cells.width, grid.width, picture.width);
        let (top, height) = span(cells.y, cells.height, grid.height, picture.height);
        let (u, v) = match config.output.position {
            Position::Corner => {
                ((x * picture.width / grid.width) as f32, (y * picture.height / grid.height) as f32)
            }
            Position::Refined => {
                let (u, v) = self.refine(saliency, (x, y), number);
                (
                    (u + 0.5) * picture.width as f32 / grid.width as f32,
                    (v + 0.5) * picture.height as f32 / grid.height as f32,
                )
            }
        };
        Some(Target {
            x: u,
            y: v,
            strength: saliency.at(x, y),
            channel: Channel::VARIANTS[usize::from(analysis.leading.at(x, y))],
            region: Rect::new(left, top, width, height),
            cell: (x, y),
        })
    }

    /// The top of a target's peak, in cells: a parabola's vertex on each axis, or the centroid of
    /// a summit that is too broad to have one.
    fn refine(&self, saliency: &Plane, (x, y): Cell, number: u32) -> (f32, f32) {
        let (Size { width, height }, floor) = (saliency.size(), SUMMIT * saliency.at(x, y));
        let reach = (SUMMIT_REACH * saliency.size().longer_side() as f32) as usize;
        let around = |at: usize, side: usize| at.saturating_sub(reach)..side.min(at + reach + 1);
        let (mut cells, mut mass, mut moment) = (0, 0.0, (0.0, 0.0));
        for v in around(y, height) {
            let (row, owners) = (saliency.row(v), &self.owner[v * width..]);
            for u in around(x, width).filter(|&u| row[u] > floor && owners[u] == number) {
                let weight = row[u] - floor;
                (cells, mass, moment) = (
                    cells + 1,
                    mass + weight,
                    (moment.0 + weight * u as f32, moment.1 + weight * v as f32),
                );
            }
        }
        if cells > BROAD_SUMMIT {
            return (moment.0 / mass, moment.1 / mass);
        }
        (
            x as f32 + vertex(x, width, &|x| saliency.at(x, y)),
            y as f32 + vertex(y, height, &|y| saliency.at(x, y)),
        )
    }

    /// Claims the object around `seed` and returns its box in cells, or `None` if its core
    /// touches another target.
    fn grow(&mut self, saliency: &Plane, seed: Cell, number: u32) -> Option<Rect> {
        let (Size { width, height }, values, pitch) =
            (saliency.size(), saliency.padded(), saliency.pitch());
        let value = |(x, y): Cell| values[y * pitch + x];
        let neighbors = |(x, y): Cell| {
            [
                (x.saturating_sub(1), y),
                ((x + 1).min(width - 1), y),
                (x, y.saturating_sub(1)),
                (x, (y + 1).min(height - 1)),
            ]
        };
        let (core, rim) = (CORE * value(seed), RIM * value(seed));
        let mut distinct = std::mem::replace(&mut self.owner[seed.1 * width + seed.0], number) == 0;
        let (mut first, mut last) = (seed, seed);
        // Breadth first and without branches: whether a cell joins cannot be predicted.
        self.pending.resize(width * height + 1, seed);
        self.pending[0] = seed;
        let (mut done, mut found) = (0, usize::from(distinct));
        while done < found {
            let cell = self.pending[done];
            done += 1;
            (first, last) = (
                (first.0.min(cell.0), first.1.min(cell.1)),
                (last.0.max(cell.0), last.1.max(cell.1)),
            );
            for next in neighbors(cell) {
                let owner = &mut self.owner[next.1 * width + next.0];
                let in_core = (value(next) >= core) & (value(cell) >= core);
                let downhill = neighbors(next)
                    .into_iter()
                    .fold(true, |all, other| all & (value(other) <= value(cell)));
                let near = (*owner != number) & (value(next) > rim);
                let joins = near & (*owner == 0) & (in_core | downhill);
                distinct &= !(near & (*owner != 0) & in_core);
                *owner += number * u32::from(joins);
                self.pending[found] = next;
                found += usize::from(joins);
            }
        }
        let (start, end) = self.owned.unwrap_or((usize::MAX, 0));
        self.owned = Some((start.min(first.1 * width), end.max((last.1 + 1) * width)));
        distinct.then(|| Rect::new(first.0, first.1, last.0 + 1 - first.0, last.1 + 1 - first.1))
    }
}

/// How far from `cell` the parabola through it and its neighbors peaks, within half a cell.
fn vertex(cell: usize, cells: usize, value: &dyn Fn(usize) -> f32) -> f32 {
    if cell == 0 || cell + 1 == cells {
        return 0.0;
    }
    let (before, after) = (value(cell - 1), value(cell + 1));
    let curvature = before + after - 2.0 * value(cell);
    if curvature < 0.0 { (0.5 * (before - after) / curvature).clamp(-0.5, 0.5) } else { 0.0 }
}

impl Analysis {
    /// The first `count` fixations on this frame held still.
    ///
    /// There are none where nothing stands out, and fewer where attention rests on one object for
    /// five seconds.
    pub fn scanpath(&self, config: &Config, count: usize) -> Vec<Fixation> {
        const RATE: f64 = 60.0;
        const LONGEST: f64 = 5.0;
        let rule = Rule::new(&config.attention, self.saliency().size());
        let (mut attention, mut describer) = (Attention::default(), Describer::default());
        let mut path: Vec<Fixation> = Vec::new();
        for tick in (0..).take_while(|_| !self.targets.is_empty()) {
            let step = Step::new(&config.attention, 1.0 / RATE, tick == 0);
            let Some((x, y)) = attention.attend(&rule, step, (self.saliency(), &[]), true) else {
                break;
            };
            let (now, full) = (f64::from(tick) / RATE, path.len() == count);
            let near = |(u, v): Cell| {
                (x.abs_diff(u).pow(2) + y.abs_diff(v).pow(2)) as f32 <= rule.jump_squared
            };
            match path.last_mut() {
                Some(last) if last.duration >= LONGEST => break,
                Some(last) if near(last.target.cell) => {
                    last.duration = f64::from(tick + 1) / RATE - last.start
                }
                _ if full => break,
                _ => {
                    describer.forget(self);
                    let target = describer.target(config, self, (x, y), 1);
                    path.extend(target.map(|target| Fixation {
                        target,
                        start: now,
                        duration: 1.0 / RATE,
                    }));
                }
            }
        }
        path
    }
}
