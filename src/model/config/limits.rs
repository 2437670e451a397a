//! The range of each value.

use std::ops::RangeInclusive;

use super::{Config, Opponency, Units};
use crate::image::MAX_SIDE;
use crate::model::Channel;
use crate::{Error, Result};

fn check(key: &str, value: f64, range: RangeInclusive<f64>) -> Result<()> {
    require(range.contains(&value), || {
        format!("{key} is {value}; it must be {} to {}", range.start(), range.end())
    })
}

fn require(holds: bool, fault: impl FnOnce() -> String) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::Config(fault())) }
}

impl Config {
    /// Refuses impossible values, naming the key and its range.
    pub fn validate(&self) -> Result<()> {
        let Self { picture, weights, features, normalization: n, output, .. } = self;
        if picture.longer_side != 0 {
            check("picture.longer_side", picture.longer_side as f64, 16.0..=MAX_SIDE as f64)?;
        }
        for channel in Channel::ALL {
            check(&format!("weights.{channel}"), weights[channel], 0.0..=1000.0)?;
            check(&format!("normalization.floor.{channel}"), n.floor[channel], 1e-6..=1000.0)?;
        }
        require(
            self.gaze.enabled || Channel::ALL.iter().any(|&channel| weights[channel] > 0.0),
            || "weights: all are 0; at least one channel must be on".into(),
        )?;
        check("features.darkness", features.darkness, 0.001..=255.0)?;
        check("normalization.excitation", n.excitation, 0.0..=100.0)?;
        check("normalization.excitation_sigma", n.excitation_sigma, 0.001..=1.0)?;
        check("normalization.inhibition", n.inhibition, 0.0..=100.0)?;
        check("normalization.inhibition_sigma", n.inhibition_sigma, 0.001..=1.0)?;
        check("normalization.global_inhibition", n.global_inhibition, 0.0..=1.0)?;
        check("output.smoothing", output.smoothing, 0.0..=0.5)?;
        check("output.threshold", output.threshold, 0.0..=1e6)?;
        require(!n.renormalize.contains(&Channel::Gaze), || {
            "normalization.renormalize: gaze is no feature channel".into()
        })?;
        check("gaze.center_bias", self.gaze.center_bias, 0.0..=10.0)?;
        require(!self.gaze.enabled || features.color == Opponency::Rectified, || {
            "features.color must be \"rectified\" for the gaze readout".into()
        })?;
        self.validate_pyramid()?;
        self.validate_attention()
    }

    fn validate_pyramid(&self) -> Result<()> {
        let super::Pyramid { centers, deltas, map_level, border_fade, .. } = &self.pyramid;
        check("pyramid.map_level", *map_level as f64, 0.0..=8.0)?;
        check("pyramid.border_fade", *border_fade, 0.0..=0.5)?;
        let rising = |levels: &[usize]| levels.is_sorted_by(|a, b| a < b);
        require(rising(centers) && centers.last().is_some_and(|last| last <= map_level), || {
            format!(
                "pyramid.centers is {centers:?}; with this map_level it must be rising levels from 0 to {map_level}"
            )
        })?;
        require(
            deltas.len() == 2 && rising(deltas) && deltas.iter().all(|d| (2..=6).contains(d)),
            || format!("pyramid.deltas is {deltas:?}; it must be two rising numbers from 2 to 6"),
        )
    }

    fn validate_attention(&self) -> Result<()> {
        let a = &self.attention;
        let longest = if a.units == Units::Relative { 1.0 } else { 1000.0 };
        check("attention.sigma", a.sigma, 0.001..=longest)?;
        check("attention.jump", a.jump, 0.0..=longest)?;
        check("attention.min_peak", a.min_peak, 0.0..=1.0)?;
        check("attention.inhibition", a.inhibition, 0.0..=1000.0)?;
        check("attention.inertia", a.inertia, 0.0..=1000.0)?;
        check("attention.inhibition_half_life", a.inhibition_half_life, 0.001..=10_000.0)?;
        check("attention.inertia_half_life", a.inertia_half_life, 0.001..=10_000.0)
    }
}
