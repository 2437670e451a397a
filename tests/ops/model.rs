//! The saliency model, operator by operator, against the fused engine.

use saliens::model::config::{
    Competition, Flicker, Intensity, Motion, Opponency, Pool, Stretch, Surround,
};
use saliens::ops::{Along, Binomial, Border, Contrast, Image, Place, Rgb, kernels};
use saliens::{
    Backend, Channel, Config, Engine, Frame, Map, Options, PixelFormat, Preset, Result, Size,
};

use crate::common::assert_near;

/// The engine interpolates the wide Gaussian to 2·10⁻⁴, and N is applied up to three times.
const TOLERANCE: f64 = 5e-4;
const LEVELS: usize = 9;
/// A Gaussian falls to 1% at this many σ.
const CUT: f64 = 3.034_854;

type Pyramid = Vec<Image>;

fn pyramid(base: &Image) -> Result<Pyramid> {
    base.gaussian_pyramid(LEVELS, Binomial::Five)
}

fn sum(maps: Vec<Image>) -> Image {
    maps.into_iter().reduce(|a, b| a + b).unwrap()
}

// Features.

fn opponents(config: &Config, picture: &Image<Rgb>) -> Result<Vec<Image>> {
    let [rg, by] = picture.opponency(config.features.darkness as f32, 0.0..=255.0)?;
    match config.features.color {
        Opponency::Merged => Ok(vec![(rg + by) / 2.0]),
        Opponency::Chromaticity => Ok(vec![rg, by]),
        Opponency::Rectified => {
            let [r, g, b] = picture.components()?;
            let (rg, by) = (&r - &g, b - (r + g) / 2.0);
            [-&rg, -&by, rg, by].iter().map(Image::rectify).collect()
        }
    }
}

fn reichardt(config: &Config, now: &Image, before: &Image, (dx, dy): (f64, f64)) -> Result<Image> {
    let motion = now * before.shift(dx, dy)? - before * now.shift(dx, dy)?;
    if config.features.motion == Motion::Rectified {
        Ok(motion.rectify()? / 128.0)
    } else {
        Ok(motion)
    }
}

fn features(
    config: &Config,
    channel: Channel,
    now: &Image<Rgb>,
    before: &Image<Rgb>,
) -> Result<Vec<Pyramid>> {
    let (luminance, earlier) = (now.luminance()?, before.luminance()?);
    match channel {
        Channel::Intensity => Ok(vec![pyramid(&luminance)?]),
        Channel::Color => opponents(config, now)?.iter().map(pyramid).collect(),
        Channel::Orientation => [0.0, 45.0, 90.0, 135.0]
            .into_iter()
            .map(|angle| luminance.oriented_pyramid(LEVELS, angle))
            .collect(),
        Channel::Flicker => {
            let change = luminance - earlier;
            Ok(vec![pyramid(&if config.features.flicker == Flicker::Absolute {
                change.abs()?
            } else {
                change
            })?])
        }
        Channel::Gaze => unreachable!("gaze is no feature channel"),
        Channel::Motion => {
            let (now, before) = (pyramid(&luminance)?, pyramid(&earlier)?);
            let toward = |shift| {
                now.iter().zip(&before).map(|(a, b)| reichardt(config, a, b, shift)).collect()
            };
            [(1.0, 0.0), (0.0, -1.0), (-1.0, 0.0), (0.0, 1.0)].into_iter().map(toward).collect()
        }
    }
}

// Center − surround.

/// Feature maps of both polarities, or one of the absolute contrast.
fn feature_maps(
    config: &Config,
    levels: &Pyramid,
    c: usize,
    delta: usize,
    on_off: bool,
) -> Result<Vec<Image>> {
    let (center, mut surround) = (&levels[c], levels[c + delta].clone());
    if config.pyramid.surround == Surround::Bilinear {
        let step = 0.5f64.powi(delta as i32);
        surround = surround.resample(center.size(), (0.0, 0.0), (step, step))?;
    }
    let contrasts = if on_off {
        center.center_surround_on_off(&surround)?.to_vec()
    } else {
        vec![center.center_surround(&surround, Contrast::Absolute)?]
    };
    let shrink = |mut map: Image| {
        map.attenuate_borders(
            (config.pyramid.border_fade * map.size().longer_side() as f64 + 1e-9) as usize,
        )?;
        (c..config.pyramid.map_level)
            .try_fold(map, |map, _| map.low_pass_halve(Binomial::Nine, Along::Both))
    };
    contrasts.into_iter().map(shrink).collect()
}

// The normalization operator N.

fn to_range(map: &Image, floor: f64) -> Result<Image> {
    let is_flat = f64::from((map.max() - map.min()).get()?) < floor;
    if is_flat { Ok(map * 0.0) } else { map.normalize(0.0..=10.0) }
}

/// a ← [a + excitation − inhibition − global · max a]₊.
pub fn compete(config: &Config, map: &Image) -> Result<Image> {
    let (n, size) = (&config.normalization, map.size());
    let blur = |share: f64, gain: f64, radius: Option<usize>| -> Result<Image> {
        let sigma = (share * size.longer_side() as f64) as f32;
        let (taps, gain) = if n.competition == Competition::CutGaussian {
            let cap = size.width.min(size.height) / 2 - 1;
            (
                kernels::gaussian(sigma, Some(cap.min((CUT * f64::from(sigma)) as usize)))?,
                gain as f32,
            )
        } else {
            let taps = kernels::gaussian(sigma, radius)?;
            let total: f32 = taps.iter().sum();
            (taps, gain as f32 / (total * total))
        };
        Ok(map.convolve_along(&taps, Along::Both, Border::Clean)? * gain)
    };
    let excitation = blur(n.excitation_sigma, n.excitation, None)?;
    let inhibition = blur(n.inhibition_sigma, n.inhibition, Some(size.longer_side()))?;
    (map + excitation - inhibition - map.max() * n.global_inhibition as f32).rectify()
}

/// The 1998 operator: (10 − m)², for interior local maxima of at least 1 and of mean m.
fn promote_unique(map: Image) -> Result<Image> {
    let sides = [(1.0, 0.0), (-1.0, 0.0), (0.0, 1.0), (0.0, -1.0)];
    let around = sides
        .into_iter()
        .try_fold(map.maximum(1.0)?, |most, (dx, dy)| most.maximum(map.shift(dx, dy)?))?;
    let interior = |map: &Image| {
        map.crop((1, 1), Size::new(map.size().width - 2, map.size().height - 2))?.to_vec()
    };
    let cells = interior(&map)?.into_iter().zip(interior(&around)?);
    let peaks: Vec<_> =
        cells.filter_map(|(value, most)| (value == most).then_some(value)).collect();
    let mean = peaks.iter().sum::<f32>() / peaks.len() as f32;
    Ok(map * [1.0, 100.0, (10.0 - mean).powi(2)][peaks.len().min(2)])
}

/// Without a floor, there is no stretch before the competition.
fn normalize(config: &Config, map: &Image, floor: Option<f64>) -> Result<Image> {
    if config.normalization.competition == Competition::Max {
        return promote_unique(to_range(map, floor.unwrap_or(1e-6))?);
    }
    let stretched = match (floor, config.normalization.stretch) {
        (None, _) => map.clone(),
        (Some(floor), Stretch::Range) => to_range(map, floor)?,
        (Some(floor), Stretch::Rms) => map / map.square()?.mean().sqrt().max(floor as f32),
    };
    compete(config, &stretched)
}

// Combination.

/// A Gaussian around the middle of each cell's block. No center lies past the last cell.
fn smooth(config: &Config, map: Image) -> Result<Image> {
    let (size, cell) = (map.size(), f64::from(1 << config.pyramid.map_level));
    let sigma = (config.output.smoothing * size.longer_side() as f64).max(0.5);
    let pass = |map: &Image, along, offset: f64| {
        let radius = (CUT * sigma) as i32 + 1;
        let distances = (-radius..=radius).map(|i| (f64::from(i) + offset).abs() / sigma);
        let taps: Vec<_> =
            distances.map(|d| if d <= CUT { (-d * d / 2.0).exp() as f32 } else { 0.0 }).collect();
        Ok(map.convolve_along(&taps, along, Border::Clean)? / taps.iter().sum::<f32>())
    };
    let last =
        [(Along::X, (size.width as isize - 1, 0)), (Along::Y, (0, size.height as isize - 1))];
    last.into_iter().try_fold(map, |map, (along, last)| {
        let [shifted, centered]: [Result<Image>; 2] =
            [0.5 - 0.5 / cell, 0.0].map(|offset| pass(&map, along, offset));
        let mut map = shifted?;
        map.paste(&centered?.crop(last, size)?, last).map(|()| map)
    })
}

fn channel(
    config: &Config,
    channel: Channel,
    now: &Image<Rgb>,
    before: &Image<Rgb>,
) -> Result<Image> {
    let (n, floor) = (&config.normalization, Some(config.normalization.floor[channel]));
    let on_off = channel == Channel::Intensity && config.features.intensity == Intensity::OnOff;
    let mut conspicuity = Vec::new();
    for levels in features(config, channel, now, before)? {
        let mut polarities = vec![Vec::new(); 1 + usize::from(on_off)];
        for &c in &config.pyramid.centers {
            for &delta in &config.pyramid.deltas {
                for (maps, map) in
                    polarities.iter_mut().zip(feature_maps(config, &levels, c, delta, on_off)?)
                {
                    maps.push(normalize(config, &map, floor)?);
                }
            }
        }
        for maps in polarities {
            conspicuity.push(normalize(config, &sum(maps), None)?);
        }
    }
    let (count, mut map) = (conspicuity.len() as f32, sum(conspicuity));
    if n.renormalize.contains(&channel) {
        map = normalize(config, &map, floor)?;
    } else if n.pool == Pool::Mean {
        map /= count;
    }
    if config.output.smoothing > 0.0 {
        map = smooth(config, map)?;
    }
    Ok(map * config.weights[channel] as f32)
}

fn classical_presets(place: Place) -> Result<()> {
    // Whole cells at every map level, so that all cells are smoothed with the same taps.
    let size = Size::new(320, 256);
    let pixels = [0, 1].map(|index| {
        let png = image::open(format!("tests/data/drawn-333x257/frames/00{index}.png")).unwrap();
        png.crop_imm(0, 0, size.width as u32, size.height as u32).into_rgb8().into_raw()
    });
    let picture = |index: usize| {
        Image::<[u8; 3]>::from_slice(pixels[index].as_chunks().0, size, place)?.to_f32()
    };
    let (before, now) = (picture(0)?, picture(1)?);
    let backend = if place == Place::Host { Backend::Cpu } else { Backend::Cuda };
    for preset in [Preset::Default, Preset::Ilab, Preset::Itti98] {
        let config = Config::from(preset).with_setting("picture.detect_cuts=false")?;
        let mut engine =
            Engine::new(config.clone(), Options { backend, all_maps: true, ..Options::default() })?;
        engine.process(&Frame::packed(PixelFormat::RGB, size, &pixels[0])?)?;
        let analysis = engine.process(&Frame::packed(PixelFormat::RGB, size, &pixels[1])?)?;
        let compare = |kind: Map, map: &Image| {
            let (what, fused) =
                (format!("{} of {preset:?}", kind.name()), analysis.map(kind).unwrap());
            assert!(fused.samples().any(|value| value > 0.1), "{what} is empty");
            assert_near(&what, map, fused.size(), TOLERANCE, |x, y| fused.at(x, y).into());
        };
        let mut maps = Vec::new();
        for kind in Channel::ALL.into_iter().filter(|&kind| config.weights[kind] > 0.0) {
            maps.push(channel(&config, kind, &now, &before)?);
            compare(Map::Channel(kind), &maps[maps.len() - 1]);
        }
        compare(Map::Saliency, &sum(maps));
    }
    Ok(())
}

on_both!(classical_presets);
