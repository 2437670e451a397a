//! Convolution kernels. They are computed on the host in double precision; angles are in degrees.

use std::f64::consts::TAU;

use super::filter::check_kernel;
use super::{all_finite, is_positive, require};
use crate::image::Image;
use crate::model::normalization::CUT_SIGMAS;
use crate::{Result, Size};

/// The normal density at −r..=r, for [`Image::convolve_along`]. It is not rescaled to sum to 1.
///
/// Without a `radius`, it is cut where it falls to 1% of its peak.
pub fn gaussian(sigma: f32, radius: Option<usize>) -> Result<Vec<f32>> {
    let [sigma] = positive([sigma], "sigma")?;
    let side = side(radius, (CUT_SIGMAS * sigma).floor())?;
    let tap = |i: usize| (-0.5 * (i.abs_diff(side / 2) as f64 / sigma).powi(2)).exp();
    Ok((0..side).map(|i| (tap(i) / (sigma * TAU.sqrt())) as f32).collect())
}

/// The second derivative of a Gaussian along u = x cos θ + y sin θ, which iLab calls DoG:
/// (u²/σ² − 1) / σ² · exp(−(x² + y²) / 2σ²). The default radius is ⌈σ√7.4⌉.
pub fn dog(sigma: f32, degrees: f32, radius: Option<usize>) -> Result<Image> {
    let ([sigma], (sin, cos)) = (positive([sigma], "sigma")?, direction(degrees)?);
    square(side(radius, (sigma * 7.4f64.sqrt()).ceil())?, |x, y| {
        let (u, variance) = (x * cos + y * sin, sigma * sigma);
        (u * u / variance - 1.0) / variance * (-(x * x + y * y) / (2.0 * variance)).exp()
    })
}

/// HMAX's S1 filter: a Gabor patch on a disc, with wavelength λ = 2 · `side` / `division` and σ = 0.8λ.
///
/// With u = y cos θ − x sin θ and v = y sin θ + x cos θ, it is exp(−(u² + γ²v²) / 2σ²) · cos(2πu/λ).
pub fn hmax(degrees: f32, gamma: f32, side: usize, division: f32) -> Result<Image> {
    let [gamma, division] = positive([gamma, division], "gamma and the division")?;
    let ((sin, cos), wavelength) = (direction(degrees)?, 2.0 * side as f64 / division);
    square(side, |x, y| {
        let (u, v, sigma) = (y * cos - x * sin, y * sin + x * cos, 0.8 * wavelength);
        let envelope = (-(u * u + (gamma * v).powi(2)) / (2.0 * sigma * sigma)).exp();
        if x.hypot(y) > side as f64 / 2.0 { 0.0 } else { envelope * (TAU * u / wavelength).cos() }
    })
}

/// A Gabor patch, less its mean: cos(2πu / `period` + `phase`) · exp(−u²/2σ₁² − v²/2σ₂²), with
/// u = x cos θ + y sin θ and v = x sin θ − y cos θ. The default radius is ⌈√10 · max σ⌉.
pub fn gabor(
    sigmas: (f32, f32),
    period: f32,
    phase: f32,
    degrees: f32,
    radius: Option<usize>,
) -> Result<Image> {
    let [along, across, period] =
        positive([sigmas.0, sigmas.1, period], "the sigmas and the period")?;
    let ((sin, cos), (lead, level)) = (direction(degrees)?, direction(phase)?);
    let patch = square(side(radius, (10f64.sqrt() * along.max(across)).ceil())?, |x, y| {
        let (u, v) = (x * cos + y * sin, x * sin - y * cos);
        let wave = (TAU * u / period).cos() * level - (TAU * u / period).sin() * lead;
        wave * (-0.5 * ((u / along).powi(2) + (v / across).powi(2))).exp()
    })?;
    patch.try_sub(patch.mean())
}

fn positive<const N: usize>(values: [f32; N], names: &str) -> Result<[f64; N]> {
    require(values.into_iter().all(is_positive), &format!("{names} must be positive and finite"))?;
    Ok(values.map(f64::from))
}

/// The sine and the cosine.
fn direction(degrees: f32) -> Result<(f64, f64)> {
    require(all_finite(&[degrees]), "an angle must be finite")?;
    Ok(f64::from(degrees).to_radians().sin_cos())
}

fn side(radius: Option<usize>, default: f64) -> Result<usize> {
    let side = radius.unwrap_or(default as usize).saturating_mul(2).saturating_add(1);
    check_kernel(Size::new(side, 1)).map(|()| side)
}

/// `tap(x, y)`, measured from the center.
fn square(side: usize, tap: impl Fn(f64, f64) -> f64) -> Result<Image> {
    let size = Size::new(side, side);
    check_kernel(size)?;
    let center = ((side - 1) / 2) as f64;
    Image::from_fn(size, |x, y| tap(x as f64 - center, y as f64 - center) as f32)
}
