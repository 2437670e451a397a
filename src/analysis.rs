//! What the engine finds in a frame.

use crate::Channel;
use crate::image::{Plane, Rect, Size};

/// One of the maps of an [`Analysis`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Map {
    /// The sum of the channels or the density of gaze, before attention.
    Saliency,
    /// One weighted channel.
    Channel(Channel),
    /// Inhibition of return after the frame, in units of saliency.
    Inhibition,
    /// Inertia after the frame, in units of saliency.
    Inertia,
    /// Saliency + inertia − inhibition, with the last two as they stood before the frame.
    Attention,
}

impl Map {
    /// Every map.
    pub const ALL: [Self; 9] = [
        Self::Saliency,
        Self::Channel(Channel::Intensity),
        Self::Channel(Channel::Color),
        Self::Channel(Channel::Orientation),
        Self::Channel(Channel::Flicker),
        Self::Channel(Channel::Motion),
        Self::Inhibition,
        Self::Inertia,
        Self::Attention,
    ];

    /// Its name in files and on screen.
    pub fn name(self) -> &'static str {
        match self {
            Self::Saliency => "saliency",
            Self::Channel(channel) => channel.into(),
            Self::Inhibition => "inhibition",
            Self::Inertia => "inertia",
            Self::Attention => "attention",
        }
    }

    /// Its place in [`Map::ALL`].
    pub const fn index(self) -> usize {
        match self {
            Self::Saliency | Self::Channel(Channel::Gaze) => 0,
            Self::Channel(channel) => 1 + channel as usize,
            Self::Inhibition => 6,
            Self::Inertia => 7,
            Self::Attention => 8,
        }
    }
}

/// A place that draws attention.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Target {
    /// Pixels from the left edge of the picture as shown.
    pub x: f32,
    /// Pixels from the top edge of the picture as shown.
    pub y: f32,
    /// The saliency there.
    pub strength: f32,
    /// The channel that gives most of it.
    pub channel: Channel,
    /// The box around the connected cells with at least half of that saliency, in pixels.
    pub region: Rect,
    /// Column and row in the maps.
    pub cell: (usize, usize),
}

/// One stop of a scanpath over a still picture.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fixation {
    /// Where attention rests.
    pub target: Target,
    /// Seconds from the start of the scanpath.
    pub start: f64,
    /// Seconds until attention moves on.
    pub duration: f64,
}

/// The maps and targets of one frame. Reusing one for the next frame reuses its memory.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Analysis {
    /// The frame's time in seconds.
    pub time: f64,
    /// The frame begins a new shot.
    pub cut: bool,
    /// The attended target and then other objects, by priority. Empty when nothing stands out.
    pub targets: Vec<Target>,
    /// The size of the picture that the maps cover and the targets lie in.
    pub picture: Size,
    /// Set this before [`Engine::process_batch`](crate::Engine::process_batch) to have a GPU fill
    /// `device_maps`.
    #[cfg(feature = "cuda")]
    pub keep_on_device: bool,
    /// The maps in GPU memory, by [`Map::index`]. They have not passed through the host.
    #[cfg(feature = "cuda")]
    pub device_maps: Option<std::sync::Arc<crate::image::Stack>>,
    /// In the order of [`Map::ALL`]; empty where not asked for.
    pub(crate) maps: [Plane; Map::ALL.len()],
    /// The discriminant of each cell's strongest channel.
    pub(crate) leading: Plane<u8>,
}

impl Analysis {
    /// The sum of the channels or the density of gaze, before attention.
    pub fn saliency(&self) -> &Plane {
        &self.maps[Map::Saliency.index()]
    }

    /// Any map. All but saliency need [`Options::all_maps`](crate::Options::all_maps).
    pub fn map(&self, map: Map) -> Option<&Plane> {
        Some(&self.maps[map.index()]).filter(|plane| plane.size().area() > 0)
    }
}
