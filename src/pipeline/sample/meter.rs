//! Reads the maps of one frame at the gaze that fell on it.

use super::field::{Disc, Lattice, Ranks, Spot};
use super::gaze::Look;
use crate::image::Plane;
use crate::{Analysis, Map, Size};

/// Saliency and the five channels: the first of [`Map::ALL`].
pub(super) const MAPS: usize = 6;
/// The σ of the center baseline, as a share of each side.
const CENTER_SIGMA: f32 = 0.25;

/// What a row gains.
#[derive(Clone, Copy)]
pub(super) struct Reading {
    pub frame: u32,
    /// For each map: the value, its z-score, and its rank from 0 to 1.
    pub values: [[f32; 3]; MAPS],
}

/// The scores of a file or participant: sums over frames, of the means in each.
#[derive(Clone, Copy, Default)]
pub(super) struct Scores {
    pub samples: u64,
    pub frames: u64,
    /// For each map and then the center: NSS, AUC, the control's NSS and AUC, and shuffled AUC.
    pub sums: [[f64; 5]; MAPS + 1],
}

/// One map of the frame on screen.
#[derive(Default)]
struct Field {
    map: Plane,
    pixels: Ranks,
    control: Ranks,
    /// The control's NSS and AUC.
    chance: [f32; 2],
}

pub(super) struct Meter {
    /// The maps, and then the center.
    fields: [Field; MAPS + 1],
    grid: Size,
    lattice: Lattice,
    disc: Option<Disc>,
    /// Where the shuffled control looks. Empty if there is no summary.
    control: Vec<Spot>,
    values: Vec<f32>,
    spare: Plane,
}

impl Meter {
    pub fn new(first: &Analysis, still: bool, radius: f64, control: &[[f32; 2]]) -> Self {
        let (picture, grid) = (first.picture, first.saliency().size());
        let mut meter = Self {
            fields: Default::default(),
            grid,
            lattice: Lattice::new(picture, grid, still),
            disc: (radius > 0.0).then(|| Disc::new(radius, picture, grid)),
            control: control.iter().map(|&place| Spot::new(place, grid)).collect(),
            values: Vec::new(),
            spare: Plane::default(),
        };
        let off =
            |cell: usize, cells: usize| ((cell as f32 + 0.5) / cells as f32 - 0.5) / CENTER_SIGMA;
        meter.fields[MAPS].map = Plane::from_fn(grid, |x, y| {
            (-0.5 * (off(x, grid.width).powi(2) + off(y, grid.height).powi(2))).exp()
        });
        meter.measure(MAPS);
        meter
    }

    /// Keeps a frame's maps until the next frame tells how long it was on screen.
    pub fn hold(&mut self, analysis: &Analysis) {
        for (field, map) in self.fields.iter_mut().zip(&Map::ALL[..MAPS]) {
            field.map.copy_from(analysis.map(*map).expect("the engine keeps all maps"));
        }
    }

    fn measure(&mut self, index: usize) {
        let Field { map, pixels, control, chance } = &mut self.fields[index];
        if let Some(disc) = &self.disc {
            disc.mean(map, &mut self.spare);
            std::mem::swap(map, &mut self.spare);
        }
        pixels.measure(self.lattice.values(map));
        if !self.control.is_empty() {
            self.values.clear();
            self.values.extend(self.control.iter().map(|spot| spot.value(map)));
            control.measure(&self.values);
            let ranks: f64 = self.values.iter().map(|&value| f64::from(pixels.rank(value))).sum();
            *chance = [pixels.z(control.mean), (ranks / self.values.len() as f64) as f32];
        }
    }

    /// Reads the held frame at its looks, each given with its row.
    pub fn read(
        &mut self,
        frame: u32,
        looks: &mut [(Look, u32)],
        readings: &mut [Option<Reading>],
        scores: &mut [Scores],
    ) {
        if looks.is_empty() {
            return;
        }
        (0..MAPS).for_each(|index| self.measure(index));
        looks.sort_unstable_by_key(|&(look, row)| (look.group, row));
        let scored = !self.control.is_empty();
        for looks in looks.chunk_by(|a, b| a.0.group == b.0.group) {
            let (scores, share) =
                (&mut scores[looks[0].0.group as usize], 1.0 / looks.len() as f64);
            (scores.samples, scores.frames) =
                (scores.samples + looks.len() as u64, scores.frames + 1);
            for &(look, row) in looks {
                let spot = Spot::new(look.place, self.grid);
                let mut values = [[0.0; 3]; MAPS + 1];
                for (index, field) in self.fields[..MAPS + usize::from(scored)].iter().enumerate() {
                    let value = spot.value(&field.map);
                    let (z, rank) = (field.pixels.z(value), field.pixels.rank(value));
                    values[index] = [value, z, rank];
                    if scored {
                        let own =
                            [z, rank, field.chance[0], field.chance[1], field.control.rank(value)];
                        let sums = scores.sums[index].iter_mut().zip(own);
                        sums.for_each(|(sum, own)| *sum += share * f64::from(own));
                    }
                }
                let [values @ .., _] = values;
                readings[row as usize] = Some(Reading { frame, values });
            }
        }
    }
}
