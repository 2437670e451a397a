//! The parts of a saliency model: pyramids, oriented energy, center − surround, and attention maps.

use std::f64::consts::{FRAC_PI_2, TAU};

use super::{Along, Binomial, all_finite, is_positive, require};
use crate::image::{Image, Place};
use crate::model::orientation::{BORDER, GAIN};
use crate::{Result, Size};

/// Past this, every level of any image is 1×1.
const MAX_LEVELS: usize = 32;

/// What [`Image::center_surround`] makes of d = center − surround.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Contrast {
    /// |d|.
    Absolute,
    /// max(d, 0).
    Rectified,
    /// |d|, with a border of a twentieth of the longer side attenuated.
    Attenuated,
}

#[derive(Clone, Copy)]
pub(super) struct CenterSurround {
    /// Center samples for each surround sample.
    pub ratio: [usize; 2],
    /// |d|, and not max(d, 0).
    pub absolute: bool,
    pub border: usize,
}

/// φ = step · (x − w/2, y − h/2), in 2⁻³² turns, so that it wraps exactly.
#[derive(Clone, Copy)]
pub(super) struct Carrier {
    pub step: [i32; 2],
    pub gain: f32,
}

/// height · exp(−falloff · d²), for the distance d to the center.
#[derive(Clone, Copy)]
pub(super) struct Bell {
    pub center: [f32; 2],
    pub falloff: f32,
    pub height: f32,
    /// Add this share of what is there, and clamp to 0..255.
    pub decay: Option<f32>,
}

impl Bell {
    fn new(center: (f32, f32), sigma: f32, height: f32, decay: Option<f32>) -> Result<Self> {
        let falloff = 0.5 / (sigma * sigma);
        require(sigma > 0.0 && is_positive(falloff), "sigma must be positive and finite")?;
        let finite = all_finite(&[center.0, center.1, height, decay.unwrap_or(0.0)]);
        require(finite, "the center, the strength and the decay must be finite")?;
        Ok(Self { center: center.into(), falloff, height, decay })
    }
}

impl Image {
    /// `levels` images: this one, and then each the [`Image::low_pass_halve`] of the one before.
    pub fn gaussian_pyramid(&self, levels: usize, kernel: Binomial) -> Result<Vec<Self>> {
        require((1..=MAX_LEVELS).contains(&levels), "a pyramid has 1 to 32 levels")?;
        let mut pyramid = vec![self.clone()];
        for level in 1..levels {
            pyramid.push(pyramid[level - 1].low_pass_halve(kernel, Along::Both)?);
        }
        Ok(pyramid)
    }

    /// Each level of the [`Image::gaussian_pyramid`], less its own [`Image::low_pass`].
    pub fn laplacian_pyramid(&self, levels: usize, kernel: Binomial) -> Result<Vec<Self>> {
        let band = |level: &Self| {
            let mut band = level.low_pass(kernel, Along::Both)?;
            band.combine(super::pointwise::Function::SubtractFrom, &level.into())?;
            Ok(band)
        };
        self.gaussian_pyramid(levels, kernel)?.iter().map(band).collect()
    }

    /// The saliency model's orientation feature: at each level of the five-tap Laplacian pyramid,
    /// the [`Image::oriented_energy`] for a period of 4 pixels and a gain of 10, with a border of 3
    /// attenuated.
    pub fn oriented_pyramid(&self, levels: usize, degrees: f32) -> Result<Vec<Self>> {
        let energy = |band: Self| {
            let mut energy = band.oriented_energy(FRAC_PI_2 as f32, degrees, GAIN as f32)?;
            energy.attenuate_borders(BORDER)?;
            Ok(energy)
        };
        self.laplacian_pyramid(levels, Binomial::Five)?.into_iter().map(energy).collect()
    }

    /// gain · a · (cos φ, sin φ), with φ = kx · (x − w/2) + ky · (y − h/2) in radians.
    pub fn modulate(&self, (kx, ky): (f32, f32), gain: f32) -> Result<[Self; 2]> {
        require(all_finite(&[kx, ky, gain]), "the frequency and the gain must be finite")?;
        let turns = |k: f32| ((f64::from(k) / TAU).fract() * 2f64.powi(32)).round() as i64 as i32;
        let carrier = Carrier { step: [kx, ky].map(turns), gain };
        let mut pair = [self.output(self.size())?, self.output(self.size())?];
        let out = pair.each_mut().map(|image| &mut image.raster);
        run!(self.place(), modulate(carrier, &self.raster, out))?;
        Ok(pair)
    }

    /// The energy at `frequency` radians a pixel: [`Image::modulate`], the nine-tap low-pass, and
    /// the magnitude. 0° responds to horizontal lines, and 45° to lines that run down to the right.
    pub fn oriented_energy(&self, frequency: f32, degrees: f32, gain: f32) -> Result<Self> {
        let (sin, cos) = (f64::from(degrees) + 90.0).to_radians().sin_cos();
        let pair = self.modulate((frequency * cos as f32, frequency * sin as f32), gain)?;
        let [re, im] = pair.map(|part| part.low_pass(Binomial::Nine, Along::Both));
        re?.quadrature_energy(&im?)
    }

    /// The contrast with a smaller `surround`, which is enlarged by repeating its samples: of m
    /// surround and n center samples, center sample i meets min(i / (n / m), m − 1).
    pub fn center_surround(&self, surround: &Self, contrast: Contrast) -> Result<Self> {
        let border =
            if contrast == Contrast::Attenuated { self.size().longer_side() / 20 } else { 0 };
        let job = CenterSurround {
            ratio: self.ratio(surround)?,
            absolute: contrast != Contrast::Rectified,
            border: self.fitting(border),
        };
        let mut out = self.output(self.size())?;
        run!(
            self.place(),
            center_surround(job, &self.raster, &surround.raster, &mut out.raster, None)
        )?;
        Ok(out)
    }

    /// max(d, 0) and max(−d, 0), for the d of [`Image::center_surround`].
    pub fn center_surround_on_off(&self, surround: &Self) -> Result<[Self; 2]> {
        let job = CenterSurround { ratio: self.ratio(surround)?, absolute: false, border: 0 };
        let mut pair = [self.output(self.size())?, self.output(self.size())?];
        let [on, off] = pair.each_mut().map(|image| &mut image.raster);
        run!(self.place(), center_surround(job, &self.raster, &surround.raster, on, Some(off)))?;
        Ok(pair)
    }

    fn ratio(&self, surround: &Self) -> Result<[usize; 2]> {
        self.place().check(surround.place())?;
        let (center, surround) = (self.size(), surround.size());
        let ratio = [center.width / surround.width, center.height / surround.height];
        if ratio.contains(&0) {
            Err(crate::Error::SizeMismatch(center, surround))
        } else {
            Ok(ratio)
        }
    }

    /// Multiplies by ρ(x) · ρ(y), where ρ(i) = min(1, min(i + 1, n − i) / (`border` + 1)).
    /// The border is limited to half the shorter side.
    pub fn attenuate_borders(&mut self, border: usize) -> Result<()> {
        let border = self.fitting(border);
        let out = self.modified()?;
        run!(out.place(), attenuate(border, out))
    }

    fn fitting(&self, border: usize) -> usize {
        border.min(self.size().width / 2).min(self.size().height / 2)
    }

    /// A Gaussian of height `strength` around `center`: strength · exp(−d² / 2σ²).
    pub fn inertia_map(
        size: Size,
        place: Place,
        center: (f32, f32),
        sigma: f32,
        strength: f32,
    ) -> Result<Self> {
        let (bell, mut out) =
            (Bell::new(center, sigma, strength, None)?, Self::blank(size, place)?);
        run!(place, bell(bell, &mut out.raster))?;
        Ok(out)
    }

    /// One step of inhibition of return: `decay` · a + [`Image::inertia_map`], clamped to 0..255.
    pub fn inhibit(
        &mut self,
        decay: f32,
        center: (f32, f32),
        sigma: f32,
        strength: f32,
    ) -> Result<()> {
        let (bell, out) = (Bell::new(center, sigma, strength, Some(decay))?, self.modified()?);
        run!(out.place(), bell(bell, out))
    }
}
