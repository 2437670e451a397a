//! Everything that follows from a configuration and a picture's size: levels, taps and weights.

use super::Channel;
use super::attention::Rule;
use super::config::{Config, Pool, Surround};
use super::features::{self, Group, Opponents};
use super::halving::{PYRAMID_TAPS, SHRINK_TAPS};
use super::normalization::{CUT_SIGMAS, Normalization};
use super::orientation::{BorderGains, Carriers};
use super::prior::Prior;
use super::readout::{Framing, Network, Readout};
use super::taps::{Separable, Taps, binomial, ramp};
use crate::image::{Rect, Size};

/// A center level with its two surrounds.
#[derive(Clone, Debug)]
pub struct Center {
    pub level: usize,
    /// Each surround's level, and what enlarges it to the center's size.
    pub surrounds: [(usize, Separable); 2],
    /// The border fade.
    pub fade: Separable,
    /// From each level to the next, down to the map.
    pub halve: Vec<Separable>,
}

/// How a channel follows from its conspicuity maps.
#[derive(Clone, Copy, Debug)]
pub struct Pooling {
    /// The floor of the stretch.
    pub floor: f32,
    /// The sum is stretched and normalized once more.
    pub renormalize: bool,
    /// Applied last.
    pub gain: f32,
}

/// A cut changes much of the coarse luminance and leaves little of its pattern.
#[derive(Clone, Copy, Debug)]
pub struct CutTest {
    pub level: usize,
    /// A cell has changed when it differs by more than this many gray levels.
    pub change: f32,
    /// The share of cells that must have changed.
    pub share: f32,
    /// The correlation of the two frames must be under this.
    pub correlation: f32,
    /// And under this at every shift of up to `reach` cells, or else it is a fast pan.
    pub shifted_correlation: f32,
    pub reach: usize,
}

/// The plan that both back ends follow.
#[derive(Clone, Debug)]
pub struct Plan {
    /// The picture as shown, which coordinates refer to.
    pub picture: Size,
    /// The part of it that becomes the working picture.
    pub crop: Rect,
    /// Level 0 is the working picture.
    pub levels: Vec<Size>,
    /// From each level to the next.
    pub halve: Vec<Separable>,
    pub opponents: Opponents,
    pub groups: Vec<Group>,
    pub carriers: Carriers,
    /// For each level.
    pub border_gains: Vec<BorderGains>,
    pub centers: Vec<Center>,
    /// The size of feature and conspicuity maps.
    pub map: Size,
    pub map_level: usize,
    pub normalization: Normalization,
    /// For each channel.
    pub pooling: [Pooling; 5],
    /// From the map to the grid; `None` where they are the same.
    pub smooth: Option<Separable>,
    /// The size of the output maps, which cover the whole picture.
    pub grid: Size,
    /// A frame has a target if a feature map exceeds this.
    pub threshold: f32,
    pub cut_test: Option<CutTest>,
    /// Gives saliency in place of the sum of the channels.
    pub readout: Option<Readout>,
    pub attention: Rule,
    pub prior: Option<Prior>,
}

impl Plan {
    /// `config` must be valid.
    pub fn new(config: &Config, picture: Size, crop: Rect) -> Self {
        let pyramid = &config.pyramid;
        let top =
            (pyramid.centers[pyramid.centers.len() - 1] + pyramid.deltas[1]).max(pyramid.map_level);
        let working = working_size(config, crop.size());
        let levels: Vec<_> = (0..=top).map(|level| level_size(working, level)).collect();
        let groups = features::groups(config);
        let map = levels[pyramid.map_level];
        let grid = level_size(working_size(config, picture), pyramid.map_level);
        Self {
            picture,
            crop,
            halve: levels[..top].iter().map(|&size| halving(size, PYRAMID_TAPS)).collect(),
            opponents: Opponents::new(config),
            carriers: Carriers::new(),
            border_gains: levels.iter().map(|&size| BorderGains::new(size)).collect(),
            centers: pyramid.centers.iter().map(|&level| center(config, &levels, level)).collect(),
            map,
            map_level: pyramid.map_level,
            normalization: Normalization::new(&config.normalization, map),
            pooling: Channel::ALL.map(|channel| pooling(config, &groups, channel)),
            smooth: smoothing(config, picture, crop, grid),
            grid,
            threshold: if config.output.threshold > 0.0 {
                config.output.threshold as f32
            } else {
                f32::MIN
            },
            cut_test: config.picture.detect_cuts.then(|| CutTest {
                level: levels.iter().position(|size| size.longer_side() <= 40).unwrap_or(top),
                change: 10.0,
                share: 0.35,
                correlation: 0.7,
                shifted_correlation: 0.8,
                reach: 3,
            }),
            readout: None,
            prior: None,
            attention: Rule::new(&config.attention, grid),
            levels,
            groups,
        }
    }

    /// The plan with a readout. Unless `all_maps`, it leaves out the channels that this does not read.
    pub fn with_readout(mut self, network: &Network, config: &Config, all_maps: bool) -> Self {
        let Self { picture, crop, grid, .. } = self;
        let framing = Framing { picture, crop, working: self.levels[0], grid };
        self.groups.retain(|group| all_maps || group.channel.is_temporal());
        Self { readout: Some(Readout::new(network, &config.gaze, framing)), ..self }
    }

    /// The levels that serve as a surround, each once.
    pub fn surround_levels(&self) -> impl Iterator<Item = usize> {
        let serves = |level| self.centers.iter().flat_map(|c| &c.surrounds).any(|s| s.0 == level);
        (0..self.levels.len()).filter(move |&level| serves(level))
    }
}

fn working_size(config: &Config, picture: Size) -> Size {
    match config.picture.longer_side {
        0 => picture,
        side => picture.scaled((side as f64 / picture.longer_side() as f64).min(1.0)),
    }
}

fn level_size(working: Size, level: usize) -> Size {
    Size::new((working.width >> level).max(1), (working.height >> level).max(1))
}

fn halving(size: Size, taps: usize) -> Separable {
    Separable::new(|axis| Taps::smooth(axis.of(size), &binomial(taps), 2))
}

fn center(config: &Config, levels: &[Size], level: usize) -> Center {
    let (pyramid, size) = (&config.pyramid, levels[level]);
    let enlarge = |delta: usize| {
        Separable::new(|axis| {
            let (n, m) = (axis.of(size), axis.of(levels[level + delta]));
            Taps::linear(m, n, |i| match pyramid.surround {
                Surround::Bilinear => i as f64 / f64::from(1 << delta),
                Surround::Nearest => (i / (n / m)) as f64,
            })
        })
    };
    // The margin keeps a whole product, such as 0.05 · 120, from rounding down.
    let border = (pyramid.border_fade * size.longer_side() as f64 + 1e-9) as usize;
    let border = border.min(size.width / 2).min(size.height / 2);
    let fade = Separable::new(|axis| Taps::gain(axis.of(size), |i| ramp(axis.of(size), border, i)));
    Center {
        level,
        surrounds: [0, 1].map(|i| (level + pyramid.deltas[i], enlarge(pyramid.deltas[i]))),
        fade,
        halve: levels[level..pyramid.map_level]
            .iter()
            .map(|&size| halving(size, SHRINK_TAPS))
            .collect(),
    }
}

fn pooling(config: &Config, groups: &[Group], channel: Channel) -> Pooling {
    let maps: usize =
        groups.iter().filter(|g| g.channel == channel).map(|g| g.features.len()).sum();
    let renormalize = config.normalization.renormalize.contains(&channel);
    let mean = config.normalization.pool == Pool::Mean && !renormalize;
    let gain = config.weights[channel] / if mean { maps.max(1) as f64 } else { 1.0 };
    Pooling { floor: config.normalization.floor[channel] as f32, renormalize, gain: gain as f32 }
}

/// Map cell i lies on working pixel i · 2^level, but a grid cell stands for the middle of its
/// share of the whole picture. The Gaussians are centered to make up the difference.
fn smoothing(config: &Config, picture: Size, crop: Rect, grid: Size) -> Option<Separable> {
    if config.output.smoothing == 0.0 && crop == picture.into() {
        return None;
    }
    let (working, level) = (working_size(config, crop.size()), config.pyramid.map_level);
    let map = level_size(working, level);
    // Under half a cell, a Gaussian no longer interpolates.
    let sigma = (config.output.smoothing * map.longer_side() as f64).max(0.5);
    Some(Separable::new(|axis| {
        let side = |size: Size| axis.of(size) as f64;
        let cell = side(picture) / side(grid);
        let positions = (0..axis.of(grid)).map(|i| {
            let pixel = (i as f64 + 0.5) * cell - side(Size::new(crop.x, crop.y));
            let inside = pixel > -cell / 2.0 && pixel < side(crop.size()) + cell / 2.0;
            inside
                .then(|| (pixel * side(working) / side(crop.size()) - 0.5) / f64::from(1 << level))
        });
        Taps::gaussian(axis.of(map), sigma, CUT_SIGMAS * sigma, positions)
    }))
}
