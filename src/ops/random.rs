//! Seeded random numbers: Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011).

use super::require;
use crate::image::{Image, Place};
use crate::{Result, Size};

pub(super) const MULTIPLIERS: [u32; 2] = [0xd251_1f53, 0xcd9e_8d57];
pub(super) const KEY_STEPS: [u32; 2] = [0x9e37_79b9, 0xbb67_ae85];

/// A source of random images. A seed gives the same bits in every [`Place`].
#[derive(Clone, Debug)]
pub struct Random {
    seed: u64,
    draws: u64,
}

/// Pixel (x, y) takes the top 24 bits of word x mod 4 for the counter (x / 4, y, draw).
#[derive(Clone, Copy)]
pub(super) struct Noise {
    pub key: [u32; 2],
    pub draw: [u32; 2],
    pub range: f32,
    /// Add to the pixels inside this margin, and not replace all.
    pub margin: Option<usize>,
}

impl Random {
    /// The start of the sequence of this seed.
    pub fn new(seed: u64) -> Self {
        Self { seed, draws: 0 }
    }

    /// The next image of numbers that are uniform in (0, 1].
    pub fn uniform(&mut self, size: Size, place: Place) -> Result<Image> {
        let mut out = Image::blank(size, place)?;
        run!(place, noise(self.next(1.0, None), &mut out.raster))?;
        Ok(out)
    }

    fn next(&mut self, range: f32, margin: Option<usize>) -> Noise {
        let [key, draw] = [self.seed, self.draws].map(|bits| [bits as u32, (bits >> 32) as u32]);
        self.draws += 1;
        Noise { key, draw, range, margin }
    }
}

impl Image {
    /// Adds `range` times the next [`Random::uniform`] image, except in a margin of a tenth of the
    /// shorter side.
    pub fn add_background_noise(&mut self, random: &mut Random, range: f32) -> Result<()> {
        require(range.is_finite(), "the range of the noise must be finite")?;
        let margin = self.size().width.min(self.size().height) / 10;
        let out = self.modified()?;
        run!(out.place(), noise(random.next(range, Some(margin)), out))
    }
}
