//! Cuts the orientation and motion stages into tiles, one for each block.

use super::driver::Capacity;
use super::layout::{
    self, Carriers, DERIVE_THREADS, Derive, MOTION, MOTION_ROWS, ORIENTATION, ORIENTATION_TILE,
    Reichardt,
};
use super::slot::{Planes, Slot};
use super::table::Table;
use crate::model::features::Source;
use crate::model::plan::Plan;

/// The tiles that a multiprocessor has registers for.
const RESIDENT: usize = 7;

/// The launch of both stages, and its number of blocks.
pub fn derive(plan: &Plan, slot: &Slot, capacity: Capacity, table: &mut Table) -> (Derive, usize) {
    let mut jobs = tiles(plan, slot, (ORIENTATION, &slot.oriented), [ORIENTATION_TILE; 2], table);
    jobs.extend(tiles(
        plan,
        slot,
        (MOTION, &slot.motion),
        [128, MOTION_ROWS * DERIVE_THREADS / 32],
        table,
    ));
    // Where the tiles do not all run at once, the stages take turns, and find each other's rows in the cache.
    if jobs.len() > RESIDENT * capacity.multiprocessors {
        jobs.sort_by_key(|job| (job.input, job.top / ORIENTATION_TILE as i32));
    }
    let detector = plan.groups.iter().find_map(|group| match group.source {
        Source::Motion(d) => Some(Reichardt { gain: d.gain, slope: d.negative.slope() }),
        _ => None,
    });
    let crate::model::orientation::Carriers { blur, plain, axial, cosine, sine } = plan.carriers;
    let carriers = Carriers { blur, plain, axial, cosine, sine };
    (
        Derive {
            jobs: table.push(&jobs),
            stages: (ORIENTATION | MOTION) as i32,
            carriers,
            detector: detector.unwrap_or_default(),
        },
        jobs.len(),
    )
}

/// Tiles of the luminance levels for which `outputs` has planes.
fn tiles(
    plan: &Plan,
    slot: &Slot,
    (stage, outputs): (usize, &[Planes]),
    [columns, rows]: [usize; 2],
    table: &mut Table,
) -> Vec<layout::Derived> {
    let mut jobs = Vec::new();
    for (level, out) in outputs.iter().enumerate().filter(|(_, out)| out.words() > 0) {
        let (gains, luminance) = (&plan.border_gains[level], slot.level(level));
        let (at, layout::Extent { width, height, pitch }) = (luminance.at(0), luminance.extent());
        let [blur_gains, energy_gains] = [&gains.blur, &gains.energy]
            .map(|axes| axes.each_ref().map(|gains| table.intern(gains)));
        let (out, next_plane) = (out.at(0), out.words() as i32);
        for top in (0..height).step_by(rows) {
            jobs.extend((0..width).step_by(columns).map(|left| layout::Derived {
                stage: stage as i32,
                input: at,
                out,
                next_plane,
                width,
                height,
                pitch,
                left,
                top,
                blur_gains,
                energy_gains,
            }));
        }
    }
    jobs
}
