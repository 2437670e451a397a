//! Which planes the model compares with their surrounds.

use super::Channel;
use super::config::{Config, Flicker, Intensity, Motion, Opponency};
use super::orientation::ORIENTATIONS;

/// What happens to negative values: v ← max(v, slope · v).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Negative {
    Kept,
    Dropped,
    Mirrored,
}

impl Negative {
    pub fn slope(self) -> f32 {
        match self {
            Self::Kept => 1.0,
            Self::Dropped => 0.0,
            Self::Mirrored => -1.0,
        }
    }
}

/// Level 0 of a Gaussian pyramid.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Base {
    Luminance,
    /// An opponent plane of the working picture, as it is.
    Opponent(usize),
    /// [sign · opponent plane]₊.
    Rectified {
        opponent: usize,
        sign: f32,
    },
    /// Luminance minus that of the frame before.
    Difference(Negative),
}

/// The directions of motion: a shift by one pixel right, up, left and down.
pub const DIRECTIONS: usize = 4;

/// The Reichardt detector gain · (G(p)·G′(p − shift) − G′(p)·G(p − shift)), and 0 at the border.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Reichardt {
    pub gain: f32,
    pub negative: Negative,
}

/// Planes that exist at every level, and are computed together.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Source {
    Pyramid(Base),
    /// One plane for each of the [`ORIENTATIONS`].
    Orientation,
    /// One plane for each of the [`DIRECTIONS`].
    Motion(Reichardt),
}

/// Which sign of center − surround counts as contrast.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Polarity {
    Both,
    On,
    Off,
}

impl Polarity {
    /// The sign that is kept, or 0 for both.
    pub fn sign(self) -> f32 {
        match self {
            Self::Both => 0.0,
            Self::On => 1.0,
            Self::Off => -1.0,
        }
    }
}

/// One plane of a source under one polarity. It gives one conspicuity map.
#[derive(Clone, Copy, Debug)]
pub struct Feature {
    pub plane: usize,
    pub polarity: Polarity,
}

/// A source with the features that are taken from it.
#[derive(Clone, Debug)]
pub struct Group {
    pub channel: Channel,
    pub source: Source,
    pub features: Vec<Feature>,
}

/// How the working picture's opponent planes follow from R, G and B.
#[derive(Clone, Copy, Debug)]
pub struct Opponents {
    pub rule: Opponency,
    /// 0 when nothing needs color.
    pub planes: usize,
    /// Chromaticity is 0 where R + G + B is under this.
    pub darkness: f32,
}

impl Opponents {
    pub fn new(config: &Config) -> Self {
        let rule = config.features.color;
        let planes = match rule {
            _ if config.weights.color == 0.0 && !config.gaze.enabled => 0,
            Opponency::Merged => 1,
            Opponency::Rectified | Opponency::Chromaticity => 2,
        };
        Self { rule, planes, darkness: 3.0 * config.features.darkness as f32 }
    }
}

/// Divides a product of two luminances by mid-gray, which leaves a luminance.
const RECTIFIED_MOTION_GAIN: f32 = 1.0 / 128.0;

/// The groups of every channel with a weight, in the order of the channels.
pub fn groups(config: &Config) -> Vec<Group> {
    let on = Channel::ALL.into_iter().filter(|&channel| config.weights[channel] > 0.0);
    on.flat_map(|channel| {
        let polarities: &[_] = match (channel, config.features.intensity) {
            (Channel::Intensity, Intensity::OnOff) => &[Polarity::On, Polarity::Off],
            _ => &[Polarity::Both],
        };
        sources(config, channel).into_iter().map(move |source| {
            let planes = 0..match source {
                Source::Pyramid(_) => 1,
                Source::Orientation => ORIENTATIONS,
                Source::Motion(_) => DIRECTIONS,
            };
            let features = planes.flat_map(|plane| {
                polarities.iter().map(move |&polarity| Feature { plane, polarity })
            });
            Group { channel, source, features: features.collect() }
        })
    })
    .collect()
}

fn sources(config: &Config, channel: Channel) -> Vec<Source> {
    let opponents = 0..Opponents::new(config).planes;
    match channel {
        Channel::Intensity => vec![Source::Pyramid(Base::Luminance)],
        Channel::Color if config.features.color == Opponency::Rectified => opponents
            .flat_map(|opponent| {
                [1.0, -1.0].map(|sign| Source::Pyramid(Base::Rectified { opponent, sign }))
            })
            .collect(),
        Channel::Color => opponents.map(|plane| Source::Pyramid(Base::Opponent(plane))).collect(),
        Channel::Orientation => vec![Source::Orientation],
        Channel::Flicker => {
            vec![Source::Pyramid(Base::Difference(match config.features.flicker {
                Flicker::Absolute => Negative::Mirrored,
                Flicker::Signed => Negative::Kept,
            }))]
        }
        Channel::Gaze => Vec::new(),
        Channel::Motion => {
            let (gain, negative) = match config.features.motion {
                Motion::Rectified => (RECTIFIED_MOTION_GAIN, Negative::Dropped),
                Motion::Signed => (1.0, Negative::Kept),
            };
            vec![Source::Motion(Reichardt { gain, negative })]
        }
    }
}
