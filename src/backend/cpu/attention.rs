//! Find-max with inertia and inhibition of return. `model::attention` gives the math.

use super::conspicuity::clear;
use crate::image::Plane;
use crate::model::attention::{DEPARTED, LEAST_HELD, NEGLIGIBLE, Rule, Step};

/// Column and row.
pub type Cell = (usize, usize);

/// What attention carries from frame to frame.
#[derive(Default)]
pub struct Attention {
    /// h.
    inhibition: Plane,
    /// j.
    inertia: Plane,
    /// A, as it was for the last frame.
    pub priority: Plane,
    /// The last winner, and its factor f.
    held: Option<(Cell, f32)>,
    /// The sum of the still channels there, when it won.
    still: f32,
    /// The factor on h and j in the last frame.
    scale: f32,
    /// G along x.
    across: Vec<f32>,
}

/// Whether no neighbor of a cell is higher.
pub fn is_local_maximum(map: &Plane, (x, y): Cell) -> bool {
    let (size, value) = (map.size(), map.at(x, y));
    let columns = x.saturating_sub(1)..size.width.min(x + 2);
    let rows = [y, y.saturating_sub(1), (y + 1).min(size.height - 1)];
    rows.into_iter().all(|y| map.row(y)[columns.clone()].iter().all(|&neighbor| neighbor <= value))
}

/// The highest value. Those that are not negative are in the order of their bits, which vectorizes.
fn peak(map: &Plane) -> f32 {
    let highest =
        |row: &[f32]| row.iter().map(|value| value.to_bits().cast_signed()).fold(0, i32::max);
    f32::from_bits(map.rows().map(highest).fold(0, i32::max).cast_unsigned())
}

/// The cell with the highest `score` above `least`; the lowest row-major index wins a tie.
/// Only cells whose saliency reaches `floor` are scored.
fn find_max(
    saliency: &Plane,
    floor: f32,
    least: f32,
    score: impl Fn(Cell, f32) -> f32,
    admit: impl Fn(Cell) -> bool,
) -> Option<Cell> {
    let mut best = (None, least);
    for (y, row) in saliency.rows().enumerate() {
        for (x, &value) in row.iter().enumerate().filter(|&(_, &value)| value >= floor) {
            let score = score((x, y), value);
            if score > best.1 && admit((x, y)) {
                best = (Some((x, y)), score);
            }
        }
    }
    best.0
}

impl Attention {
    /// Finds this frame's winner, if it `stands_out` at all, and moves on by one `step`.
    pub fn attend(
        &mut self,
        rule: &Rule,
        step: Step,
        (saliency, still_channels): (&Plane, &[Plane]),
        stands_out: bool,
    ) -> Option<Cell> {
        if step.first {
            clear(&mut self.inhibition, saliency.size());
            clear(&mut self.inertia, saliency.size());
            self.priority.reshape(saliency.size());
            self.held = None;
        }
        let still =
            |(x, y): Cell| still_channels.iter().map(|channel| channel.at(x, y)).sum::<f32>();
        if self.held.take_if(|(cell, _)| still(*cell) < DEPARTED * self.still).is_some() {
            clear(&mut self.inertia, saliency.size());
        }
        let peak = peak(saliency);
        let (scale, [low, high]) = (if rule.relative { peak } else { 1.0 }, rule.limits);
        self.scale = scale;
        let inputs =
            saliency.padded().iter().zip(self.inertia.padded()).zip(self.inhibition.padded());
        let cells = self.priority.padded_mut().iter_mut().zip(inputs);
        cells.for_each(|(a, ((s, j), h))| *a = (s + scale * (j - h)).clamp(low, high));
        let winner =
            (stands_out && scale > 0.0).then(|| self.winner(rule, saliency, peak)).flatten();
        self.update(rule, step, winner);
        self.still = winner.map_or(0.0, still);
        winner
    }

    fn winner(&self, rule: &Rule, saliency: &Plane, peak: f32) -> Option<Cell> {
        let priority = |(x, y): Cell| self.priority.at(x, y);
        let competes = |cell| rule.min_peak == 0.0 || is_local_maximum(saliency, cell);
        let best =
            find_max(saliency, rule.min_peak * peak, f32::MIN, |cell, _| priority(cell), competes)?;
        // The place that inertia holds competes too, since a moving object need not be a peak.
        let held = find_max(
            saliency,
            LEAST_HELD * peak,
            0.0,
            |(x, y), value| value * self.inertia.at(x, y),
            |_| true,
        );
        Some(held.filter(|&held| priority(held) > priority(best)).unwrap_or(best))
    }

    fn update(&mut self, rule: &Rule, step: Step, winner: Option<Cell>) {
        self.held = winner.map(|(x, y)| {
            let near = |&((u, v), _): &(Cell, f32)| {
                (x.abs_diff(u).pow(2) + y.abs_diff(v).pow(2)) as f32 <= rule.jump_squared
            };
            let factor =
                self.held.filter(near).map_or(1.0, |(_, factor)| factor * step.inertia_decay);
            ((x, y), factor.max(NEGLIGIBLE))
        });
        let ((x, y), factor) = self.held.unwrap_or_default();
        let (pull, push) =
            (rule.inertia * factor, if winner.is_some() { step.inhibition_gain } else { 0.0 });
        self.across.clear();
        self.across
            .extend((0..self.inertia.size().width).map(|column| rule.gaussian(column.abs_diff(x))));
        let (across, ceiling) = (&self.across, rule.limits[1]);
        for (row, (inertia, inhibition)) in
            self.inertia.rows_mut().zip(self.inhibition.rows_mut()).enumerate()
        {
            let down = rule.gaussian(row.abs_diff(y));
            for ((j, h), across) in inertia.iter_mut().zip(inhibition).zip(across) {
                let gaussian = down * across;
                let raised = step.inhibition_decay * *h + push * gaussian;
                *h = if raised < NEGLIGIBLE { 0.0 } else { raised.min(ceiling) };
                *j = pull * gaussian;
            }
        }
    }

    /// Writes inhibition and inertia in units of saliency.
    pub fn scaled(&self, inhibition: &mut Plane, inertia: &mut Plane) {
        for (from, to) in [(&self.inhibition, inhibition), (&self.inertia, inertia)] {
            to.reshape(from.size());
            to.padded_mut()
                .iter_mut()
                .zip(from.padded())
                .for_each(|(to, from)| *to = self.scale * from);
        }
    }
}
