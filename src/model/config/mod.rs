//! The model's parameters. `config/default.toml` explains each key.
#![expect(missing_docs, reason = "each key is explained once, in config/default.toml")]

mod limits;
mod text;

use serde::{Deserialize, Serialize};

use super::{Channel, PerChannel};

/// A named set of values for [`Config`].
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    strum::Display,
    strum::EnumString,
    strum::VariantArray,
    strum::VariantNames,
)]
#[strum(serialize_all = "lowercase")]
pub enum Preset {
    /// Five channels, with the original's model faults mended.
    #[default]
    Default,
    /// The iLab toolkit's CUDA saliency system.
    Ilab,
    /// The three static channels of the 1998 paper.
    Itti98,
    /// A learned readout that predicts where people look.
    Gaze,
}

impl Preset {
    /// Every preset.
    pub const ALL: &[Self] = <Self as strum::VariantArray>::VARIANTS;

    /// The preset as commented TOML.
    pub fn toml(self) -> &'static str {
        match self {
            Self::Default => include_str!("../../../config/default.toml"),
            Self::Ilab => include_str!("../../../config/ilab.toml"),
            Self::Itti98 => include_str!("../../../config/itti98.toml"),
            Self::Gaze => include_str!("../../../config/gaze.toml"),
        }
    }
}

/// All parameters of the model, under the names that they have in TOML:
///
/// ```toml
#[doc = include_str!("../../../config/default.toml")]
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    pub picture: Picture,
    pub weights: PerChannel,
    pub features: Features,
    pub pyramid: Pyramid,
    pub normalization: Normalization,
    pub gaze: Gaze,
    pub output: Output,
    pub attention: Attention,
}

impl From<Preset> for Config {
    fn from(preset: Preset) -> Self {
        toml_edit::de::from_str(preset.toml()).expect("the embedded presets are valid")
    }
}

impl Default for Config {
    fn default() -> Self {
        Preset::Default.into()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Picture {
    pub longer_side: usize,
    /// Read by the sources, which set [`Geometry::crop`](crate::image::Geometry::crop).
    pub remove_bars: bool,
    pub detect_cuts: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Features {
    pub intensity: Intensity,
    pub color: Opponency,
    pub darkness: f64,
    pub flicker: Flicker,
    pub motion: Motion,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pyramid {
    pub centers: Vec<usize>,
    pub deltas: Vec<usize>,
    pub map_level: usize,
    pub surround: Surround,
    pub border_fade: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Normalization {
    pub stretch: Stretch,
    pub floor: PerChannel,
    pub competition: Competition,
    pub excitation: f64,
    pub excitation_sigma: f64,
    pub inhibition: f64,
    pub inhibition_sigma: f64,
    pub global_inhibition: f64,
    pub pool: Pool,
    pub renormalize: Vec<Channel>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Gaze {
    pub enabled: bool,
    pub weights: String,
    pub center_bias: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Output {
    pub smoothing: f64,
    pub threshold: f64,
    pub position: Position,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Attention {
    pub units: Units,
    pub sigma: f64,
    pub min_peak: f64,
    pub inhibition: f64,
    pub inhibition_half_life: f64,
    pub inertia: f64,
    pub inertia_half_life: f64,
    pub jump: f64,
}

/// Declares keys whose value is one of a few words.
macro_rules! choices {
    ($($name:ident { $($variant:ident),+ })+) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
        #[serde(rename_all = "kebab-case")]
        pub enum $name { $($variant),+ }
    )+};
}

choices! {
    Intensity { OnOff, Absolute }
    Opponency { Rectified, Chromaticity, Merged }
    Flicker { Absolute, Signed }
    Motion { Rectified, Signed }
    Surround { Bilinear, Nearest }
    Stretch { Rms, Range }
    Competition { Gaussian, CutGaussian, Max }
    Pool { Mean, Sum }
    Position { Refined, Corner }
    Units { Relative, Absolute }
}
