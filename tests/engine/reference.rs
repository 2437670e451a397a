//! The engine against the model in plain loops and double precision.

use std::f64::consts::{FRAC_PI_2, TAU};

use proptest::prelude::*;
use proptest::test_runner::{Config as Cases, TestRng, TestRunner};
use saliens::image::Plane;
use saliens::model::config::{
    Competition, Flicker, Intensity, Motion, Opponency, Pool, Stretch, Surround,
};
use saliens::{Backend, Channel, Config, Map, Preset, Size};

use crate::common::{Picture, analyze, assert_within, config, engine, map, peak};

/// The wide Gaussian is interpolated to 2·10⁻⁴, and N is applied up to three times.
const TOLERANCE: f32 = 5e-4;
const B5: [f64; 5] = [1.0, 4.0, 6.0, 4.0, 1.0];
const B9: [f64; 9] = [1.0, 8.0, 28.0, 56.0, 70.0, 56.0, 28.0, 8.0, 1.0];

type Image = Plane<f64>;

fn zip(a: &Image, b: &Image, f: impl Fn(f64, f64) -> f64) -> Image {
    Image::from_fn(a.size(), |x, y| f(a.at(x, y), b.at(x, y)))
}

fn each(a: &Image, f: impl Fn(f64) -> f64) -> Image {
    zip(a, a, |value, _| f(value))
}

fn sum(images: impl IntoIterator<Item = Image>) -> Image {
    images.into_iter().reduce(|a, b| zip(&a, &b, |a, b| a + b)).unwrap()
}

fn max(a: &Image) -> f64 {
    a.samples().fold(0.0, f64::max)
}

/// The weighted mean around `center(output, axis)`, along x and then y. Taps outside are dropped.
fn filter(
    a: &Image,
    size: Size,
    center: impl Fn(usize, usize) -> f64,
    weight: impl Fn(f64) -> f64,
) -> Image {
    let [across, down] = [(0, a.size().width, size.width), (1, a.size().height, size.height)].map(
        |(axis, inputs, outputs)| {
            let taps = |output| {
                (0..inputs)
                    .map(|i| (i, weight(i as f64 - center(output, axis))))
                    .filter(|tap| tap.1 > 0.0)
                    .collect()
            };
            (0..outputs).map(taps).collect::<Vec<Vec<_>>>()
        },
    );
    let mean = |taps: &[(usize, f64)], value: &dyn Fn(usize) -> f64| {
        taps.iter().map(|&(i, w)| w * value(i)).sum::<f64>()
            / taps.iter().map(|tap| tap.1).sum::<f64>()
    };
    let rows = Image::from_fn(Size::new(size.width, a.size().height), |x, y| {
        mean(&across[x], &|i| a.at(i, y))
    });
    Image::from_fn(size, |x, y| mean(&down[y], &|i| rows.at(x, i)))
}

fn binomial(a: &Image, taps: &[f64], stride: usize) -> Image {
    let size = Size::new((a.size().width / stride).max(1), (a.size().height / stride).max(1));
    let radius = (taps.len() / 2) as f64;
    filter(
        a,
        size,
        |i, _| (i * stride) as f64,
        |d| if d.abs() <= radius { taps[(d + radius) as usize] } else { 0.0 },
    )
}

fn bell(sigma: f64, radius: f64) -> impl Fn(f64) -> f64 {
    move |d| if d.abs() <= radius { (-d * d / (2.0 * sigma * sigma)).exp() } else { 0.0 }
}

fn cut(sigma: f64) -> f64 {
    sigma * (2.0 * 100f64.ln()).sqrt()
}

fn fade(a: &Image, border: usize) -> Image {
    let Size { width, height } = a.size();
    let border = border.min(width / 2).min(height / 2);
    let ramp = |i: usize, n: usize| ((i + 1).min(n - i) as f64 / (border + 1) as f64).min(1.0);
    Image::from_fn(a.size(), |x, y| a.at(x, y) * ramp(x, width) * ramp(y, height))
}

fn pyramid(base: Image) -> Vec<Image> {
    std::iter::successors(Some(base), |level| Some(binomial(level, &B5, 2))).take(9).collect()
}

fn oriented(level: &Image, degrees: f64) -> Image {
    let band = zip(level, &binomial(level, &B5, 1), |a, b| a - b);
    let (sin, cos) = (degrees + 90.0).to_radians().sin_cos();
    let [re, im] = [f64::cos, f64::sin].map(|wave| {
        let carried =
            |x, y| 10.0 * band.at(x, y) * wave(FRAC_PI_2 * (x as f64 * cos + y as f64 * sin));
        binomial(&Image::from_fn(level.size(), carried), &B9, 1)
    });
    fade(&zip(&re, &im, f64::hypot), 3)
}

fn reichardt(now: &Image, before: &Image, [dx, dy]: [isize; 2]) -> Image {
    Image::from_fn(now.size(), |x, y| {
        match (x.wrapping_add_signed(-dx), y.wrapping_add_signed(-dy)) {
            (u, v) if u < now.size().width && v < now.size().height => {
                now.at(x, y) * before.at(u, v) - before.at(x, y) * now.at(u, v)
            }
            _ => 0.0,
        }
    })
}

fn opponents(config: &Config, [r, g, b]: [f64; 3]) -> Vec<f64> {
    let (rg, by, s) = (r - g, b - (r + g) / 2.0, r + g + b);
    let k = |part: f64| {
        if s < 3.0 * config.features.darkness { 0.0 } else { (255.0 * part / s).clamp(0.0, 255.0) }
    };
    let chromatic =
        [k(r - (g + b) / 2.0) - k(g - (r + b) / 2.0), k(by) - k(-2.0 * (by + rg.abs()))];
    match config.features.color {
        Opponency::Rectified => [rg, -rg, by, -by].map(|value| value.max(0.0)).to_vec(),
        Opponency::Chromaticity => chromatic.to_vec(),
        Opponency::Merged => vec![(chromatic[0] + chromatic[1]) / 2.0],
    }
}

fn normalize(config: &Config, a: &Image, floor: Option<f64>) -> Image {
    let (n, size) = (&config.normalization, a.size());
    let (low, high) = (a.samples().fold(f64::MAX, f64::min), max(a));
    let to_range = |floor: f64| {
        each(a, |v| if high - low < floor { 0.0 } else { 10.0 * (v - low) / (high - low) })
    };
    if n.competition == Competition::Max {
        let a = to_range(floor.unwrap_or(1e-6));
        let cells = (1..size.height.max(1) - 1)
            .flat_map(|y| (1..size.width.max(1) - 1).map(move |x| (x, y)));
        let around = |x, y| [a.at(x - 1, y), a.at(x + 1, y), a.at(x, y - 1), a.at(x, y + 1), 1.0];
        let peaks: Vec<_> = cells
            .filter(|&(x, y)| around(x, y).iter().all(|&v| v <= a.at(x, y)))
            .map(|(x, y)| a.at(x, y))
            .collect();
        let mean = peaks.iter().sum::<f64>() / peaks.len() as f64;
        return each(&a, |v| v * [1.0, 100.0, (10.0 - mean).powi(2)][peaks.len().min(2)]);
    }
    let rms = (a.samples().map(|v| v * v).sum::<f64>() / size.area() as f64).sqrt();
    let a = match (floor, n.stretch) {
        (None, _) => a.clone(),
        (Some(floor), Stretch::Rms) => each(a, |v| v / rms.max(floor)),
        (Some(floor), Stretch::Range) => to_range(floor),
    };
    let blur = |share: f64, gain: f64, radius: fn(f64) -> f64| {
        let sigma = share * size.longer_side() as f64;
        let cap = (size.width.min(size.height) / 2) as f64 - 1.0;
        let (radius, gain) = if n.competition == Competition::CutGaussian {
            let radius = cut(sigma).floor().min(if cap > 0.0 { cap } else { f64::MAX });
            let taps = (-radius as i32..=radius as i32)
                .map(|i| bell(sigma, radius)(i.into()) / (sigma * TAU.sqrt()));
            (radius, gain * taps.sum::<f64>().powi(2))
        } else {
            (radius(sigma), gain)
        };
        each(&filter(&a, size, |i, _| i as f64, bell(sigma, radius)), |v| gain * v)
    };
    let rivalry = zip(
        &blur(n.excitation_sigma, n.excitation, cut),
        &blur(n.inhibition_sigma, n.inhibition, |_| f64::MAX),
        |e, i| e - i,
    );
    let global = n.global_inhibition * max(&a);
    zip(&a, &rivalry, |a, rivalry| (a + rivalry - global).max(0.0))
}

fn conspicuity(
    config: &Config,
    channel: Channel,
    levels: &[Image],
    contrast: fn(f64) -> f64,
) -> Image {
    let p = &config.pyramid;
    let maps = p.centers.iter().flat_map(|&c| p.deltas.iter().map(move |&delta| (c, delta))).map(
        |(c, delta)| {
            let (center, surround) = (&levels[c], &levels[c + delta]);
            let sides = |a: &Image| [a.size().width, a.size().height];
            let position = |i: usize, axis: usize| {
                let (n, m) = (sides(center)[axis], sides(surround)[axis]);
                let at = if p.surround == Surround::Nearest {
                    (i / (n / m)) as f64
                } else {
                    i as f64 / f64::from(1 << delta)
                };
                at.min((m - 1) as f64)
            };
            let enlarged = filter(surround, center.size(), position, |d| (1.0 - d.abs()).max(0.0));
            let border = (p.border_fade * center.size().longer_side() as f64 + 1e-9) as usize;
            let map = (c..p.map_level)
                .fold(fade(&zip(center, &enlarged, |c, s| contrast(c - s)), border), |map, _| {
                    binomial(&map, &B9, 2)
                });
            normalize(config, &map, Some(config.normalization.floor[channel]))
        },
    );
    normalize(config, &sum(maps), None)
}

/// A channel of `now`, for pictures that need no reduction.
fn channel(config: &Config, channel: Channel, now: &Picture, before: &Picture) -> Image {
    let plane = |p: &Picture, f: &dyn Fn([f64; 3]) -> f64| {
        Image::from_fn(p.size, |x, y| f(p.pixels[y * p.size.width + x].map(f64::from)))
    };
    let [luminance, earlier] =
        [now, before].map(|picture| pyramid(plane(picture, &|[r, g, b]| (r + g + b) / 3.0)));
    let features = &config.features;
    let pyramids: Vec<Vec<Image>> = match channel {
        Channel::Gaze => unreachable!("gaze is no feature channel"),
        Channel::Intensity => vec![luminance],
        Channel::Color => (0..opponents(config, [0.0; 3]).len())
            .map(|i| pyramid(plane(now, &|rgb| opponents(config, rgb)[i])))
            .collect(),
        Channel::Orientation => [0.0, 45.0, 90.0, 135.0]
            .map(|angle| luminance.iter().map(|level| oriented(level, angle)).collect())
            .to_vec(),
        Channel::Flicker => {
            let absolute = features.flicker == Flicker::Absolute;
            vec![pyramid(zip(&luminance[0], &earlier[0], |a, b| {
                if absolute { (a - b).abs() } else { a - b }
            }))]
        }
        Channel::Motion => {
            let finish =
                |r: f64| if features.motion == Motion::Rectified { r.max(0.0) / 128.0 } else { r };
            let direction = |shift| {
                luminance
                    .iter()
                    .zip(&earlier)
                    .map(|(a, b)| each(&reichardt(a, b, shift), finish))
                    .collect()
            };
            [[1, 0], [0, -1], [-1, 0], [0, 1]].map(direction).to_vec()
        }
    };
    let on_off = channel == Channel::Intensity && features.intensity == Intensity::OnOff;
    let contrasts: &[fn(f64) -> f64] =
        if on_off { &[|d| d.max(0.0), |d| (-d).max(0.0)] } else { &[f64::abs] };
    let maps = pyramids.iter().flat_map(|levels| {
        contrasts.iter().map(|&contrast| conspicuity(config, channel, levels, contrast))
    });
    let (n, count, mut pooled) =
        (&config.normalization, (pyramids.len() * contrasts.len()) as f64, sum(maps));
    if n.renormalize.contains(&channel) {
        pooled = normalize(config, &pooled, Some(n.floor[channel]));
    } else if n.pool == Pool::Mean {
        pooled = each(&pooled, |v| v / count);
    }
    if config.output.smoothing > 0.0 {
        let (size, sigma) = (
            pooled.size(),
            (config.output.smoothing * pooled.size().longer_side() as f64).max(0.5),
        );
        let position = |i: usize, axis: usize| {
            let (pixels, cells) =
                [(now.size.width, size.width), (now.size.height, size.height)][axis];
            let pixel = (i as f64 + 0.5) * pixels as f64 / cells as f64 - 0.5;
            (pixel / f64::from(1 << config.pyramid.map_level)).min((cells - 1) as f64)
        };
        pooled = filter(&pooled, size, position, bell(sigma, cut(sigma)));
    }
    each(&pooled, |v| config.weights[channel] * v)
}

fn check(config: &Config, backend: Backend, size: Size, seed: u64) {
    let config = config.with_setting("picture.detect_cuts=false").unwrap();
    let pictures = [0, 1].map(|shift| Picture::textured(size, seed, shift));
    let analysis = analyze(&mut engine(config.clone(), backend), &pictures);
    for kind in Channel::ALL {
        let exact = channel(&config, kind, &pictures[1], &pictures[0]);
        let expected = Plane::from_fn(exact.size(), |x, y| exact.at(x, y) as f32);
        // Competition can leave little of a tiny map, but the rounding is that of its inputs.
        let scale = peak(&expected).max(config.weights[kind] as f32);
        assert_within(
            map(&analysis, Map::Channel(kind)),
            &expected,
            TOLERANCE,
            scale,
            &format!("{kind} at {size}, seed {seed}"),
        );
    }
}

fn every_preset(backend: Backend) {
    for &preset in Preset::ALL {
        check(&preset.into(), backend, Size::new(275, 133), 1);
    }
}

fn other_settings(backend: Backend) {
    let settings: [&[&str]; 5] = [
        // Inhibition at the most nodes.
        &["pyramid.centers=[0,1]", "pyramid.map_level=1", "normalization.inhibition_sigma=0.13"],
        &[
            "pyramid.centers=[1]",
            "pyramid.deltas=[2,5]",
            "pyramid.map_level=1",
            "output.smoothing=0",
        ],
        &[
            "pyramid.centers=[0,3]",
            "pyramid.map_level=6",
            "pyramid.surround=nearest",
            "features.color=chromaticity",
        ],
        &[
            "normalization.renormalize=['color']",
            "normalization.stretch=range",
            "weights.orientation=0",
            "weights.intensity=0",
        ],
        &[
            "pyramid.centers=[0]",
            "pyramid.map_level=0",
            "features.flicker=signed",
            "weights.color=0",
            "weights.motion=0",
        ],
    ];
    for (seed, settings) in (0..).zip(settings) {
        check(&config(settings), backend, Size::new(171, 203), seed);
    }
}

fn odd_and_tiny_sizes(backend: Backend) {
    let cases = Cases { cases: 24, failure_persistence: None, ..Cases::default() };
    let side = || prop_oneof![1..12usize, 12..90usize];
    let mut runner =
        TestRunner::new_with_rng(cases.clone(), TestRng::deterministic_rng(cases.rng_algorithm));
    let outcome = runner.run(&(side(), side(), any::<u64>()), |(width, height, seed)| {
        check(&Config::default(), backend, Size::new(width, height), seed);
        Ok(())
    });
    outcome.unwrap();
}

on_both!(every_preset, other_settings, odd_and_tiny_sizes);
