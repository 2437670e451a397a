//! From conspicuity maps to the weighted channels and their sum.

use fearless_simd::{Level, Simd, dispatch};
use fearless_simd_macros::simd;

use super::Program;
use super::conspicuity::{Conspicuity, Scratch, clear};
use super::normalize::add_scaled;
use crate::image::Plane;
use crate::model::Channel;

/// Pools a channel's `groups`, smooths the result onto the grid, and applies the weight and `prior`.
pub fn channel<'a>(
    program: &Program,
    channel: Channel,
    groups: impl Iterator<Item = &'a Conspicuity>,
    prior: Option<&Plane>,
    scratch: &mut Scratch,
    out: &mut Plane,
) {
    let (plan, mut groups) = (&program.plan, groups.peekable());
    if groups.peek().is_none() {
        return clear(out, plan.grid);
    }
    let pooling = plan.pooling[channel as usize];
    let [pooled, normalized, ..] = &mut scratch.sums;
    clear(pooled, program.map());
    groups.for_each(|group| add_scaled(&group.map, 1.0, pooled));
    if pooling.renormalize {
        clear(normalized, program.map());
        program.normalizer.add(pooled, Some(pooling.floor), &mut scratch.normalize, normalized);
    }
    let map = if pooling.renormalize { normalized } else { pooled };
    match &program.smooth {
        Some(smooth) => smooth.apply(map, &mut scratch.normalize.between, out),
        None => program.columns[plan.map_level].straighten(map, out),
    }
    out.padded_mut().iter_mut().for_each(|value| *value *= pooling.gain);
    apply_prior(prior, out);
}

pub fn apply_prior(prior: Option<&Plane>, out: &mut Plane) {
    if let Some(prior) = prior {
        out.padded_mut()
            .iter_mut()
            .zip(prior.padded())
            .for_each(|(value, factor)| *value *= factor);
    }
}

/// The sum of the channels, and the strongest one in each cell; the first wins a tie.
pub fn sum(level: Level, channels: &[Plane], saliency: &mut Plane, leading: &mut Plane<u8>) {
    saliency.reshape(channels[0].size());
    leading.reshape(channels[0].size());
    for (y, (saliency, leading)) in saliency.rows_mut().zip(leading.rows_mut()).enumerate() {
        let rows = Channel::ALL.map(|channel| channels[channel as usize].row(y));
        dispatch!(level, simd => sum_row(simd, rows, saliency, leading));
    }
}

#[simd]
fn sum_row<S: Simd>(_: S, channels: [&[f32]; 5], saliency: &mut [f32], leading: &mut [u8]) {
    let channels = channels.map(|row| &row[..saliency.len()]);
    for (x, (saliency, leading)) in saliency.iter_mut().zip(leading).enumerate() {
        let (mut sum, mut most, mut strongest) = (0.0, 0.0, 0u32);
        for (index, row) in (0..).zip(channels) {
            sum += row[x];
            (most, strongest) = if row[x] > most { (row[x], index) } else { (most, strongest) };
        }
        (*saliency, *leading) = (sum, strongest as u8);
    }
}
