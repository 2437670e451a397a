//! The five feature channels.

use serde::{Deserialize, Serialize};

/// A feature channel of the model.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    Deserialize,
    strum::Display,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Channel {
    /// Luminance contrast.
    Intensity,
    /// Red-green and blue-yellow opponency.
    Color,
    /// Oriented energy at 0°, 45°, 90° and 135°.
    Orientation,
    /// Change of luminance since the frame before.
    Flicker,
    /// Reichardt motion in four directions.
    Motion,
    /// The learned readout. Its map is saliency itself, and it has no entry in [`PerChannel`].
    Gaze,
}

impl Channel {
    /// The five feature channels, in the order of their discriminants.
    pub const ALL: [Self; 5] =
        [Self::Intensity, Self::Color, Self::Orientation, Self::Flicker, Self::Motion];

    /// Whether it compares a frame with the one before.
    pub fn is_temporal(self) -> bool {
        matches!(self, Self::Flicker | Self::Motion)
    }
}

/// One number for each feature channel. Indexing it by [`Channel::Gaze`] panics.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[expect(missing_docs, reason = "the fields are the channels")]
pub struct PerChannel {
    pub intensity: f64,
    pub color: f64,
    pub orientation: f64,
    pub flicker: f64,
    pub motion: f64,
}

impl std::ops::Index<Channel> for PerChannel {
    type Output = f64;

    fn index(&self, channel: Channel) -> &f64 {
        [&self.intensity, &self.color, &self.orientation, &self.flicker, &self.motion]
            [channel as usize]
    }
}

impl std::ops::IndexMut<Channel> for PerChannel {
    fn index_mut(&mut self, channel: Channel) -> &mut f64 {
        match channel {
            Channel::Intensity => &mut self.intensity,
            Channel::Color => &mut self.color,
            Channel::Orientation => &mut self.orientation,
            Channel::Flicker => &mut self.flicker,
            Channel::Motion => &mut self.motion,
            Channel::Gaze => panic!("gaze is no feature channel"),
        }
    }
}
