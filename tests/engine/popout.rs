//! What the default model must find, and where it must find nothing.

use fastrand::Rng;
use saliens::{Analysis, Backend, Channel, Config, Engine, Preset, Size};

use crate::common::{Picture, Rgb, analyze, engine};

const SIZE: Size = Size::new(640, 480);
const GRAY: Rgb = [128; 3];
const RED: Rgb = [220, 40, 40];
const GREEN: Rgb = [40, 200, 40];
const BLUE: Rgb = [40, 40, 220];
const YELLOW: Rgb = [220, 220, 40];

/// Draws one item: whether it is the odd one, where, and in which frame.
type Item<'a> = &'a dyn Fn(&mut Picture, bool, (f32, f32), usize);

fn distance(analysis: &Analysis, (x, y): (f32, f32)) -> f32 {
    (analysis.targets[0].x - x).hypot(analysis.targets[0].y - y)
}

/// The strongest place of `analysis`, whatever attention has done so far.
fn first_look(analysis: &Analysis) -> Analysis {
    let mut fresh = analysis.clone();
    fresh.targets =
        analysis.scanpath(&Config::default(), 1).iter().map(|fixation| fixation.target).collect();
    fresh
}

/// Checks that the odd one wins in jittered 6x4 arrays, and returns its leading channel.
fn search(engine: &mut Engine, what: &str, background: Rgb, frames: usize, item: Item) -> Channel {
    let trial = |seed: u64| {
        let mut random = Rng::with_seed(seed);
        let mut jitter = |at: usize| 100.0 * at as f32 + 70.0 + 24.0 * (random.f32() - 0.5);
        let places: Vec<_> = (0..24).map(|i| (jitter(i % 6), jitter(i / 6) + 20.0)).collect();
        let odd = random.usize(..places.len());
        let pictures: Vec<_> = (0..frames)
            .map(|frame| {
                let mut picture = Picture::flat(SIZE, background);
                places
                    .iter()
                    .enumerate()
                    .for_each(|(i, &at)| item(&mut picture, i == odd, at, frame));
                picture.noisy(2.0, false, &mut random)
            })
            .collect();
        let analysis = first_look(&analyze(engine, &pictures));
        assert!(
            distance(&analysis, places[odd]) < 25.0,
            "{what}, seed {seed}: {:?} for {:?}",
            analysis.targets,
            places[odd]
        );
        analysis.targets[0].channel
    };
    (0..4).map(trial).last().unwrap()
}

fn the_odd_color_wins(backend: Backend) {
    let engine = &mut engine(Preset::Default, backend);
    let pairs = [(RED, GREEN), (GREEN, RED), (BLUE, YELLOW), (YELLOW, BLUE), (RED, BLUE)];
    for (odd, others) in
        pairs.into_iter().chain([RED, GREEN, BLUE, YELLOW].map(|odd| (odd, [190; 3])))
    {
        let item: Item =
            &|picture, is_odd, at, _| picture.disc(at, 15.0, if is_odd { odd } else { others });
        assert_eq!(
            search(engine, &format!("{odd:?} among {others:?}"), GRAY, 1, item),
            Channel::Color
        );
    }
}

fn the_odd_brightness_wins(backend: Backend) {
    let engine = &mut engine(Preset::Default, backend);
    for (odd, others) in [(230, 26), (26, 230), (250, 160), (6, 96)] {
        let item: Item = &|picture, is_odd, at, _| {
            picture.disc(at, 15.0, [if is_odd { odd } else { others }; 3])
        };
        search(engine, &format!("{odd} among {others}"), GRAY, 1, item);
    }
}

fn the_tilted_bar_wins(backend: Backend) {
    let engine = &mut engine(Preset::Default, backend);
    for degrees in [45.0, -45.0, 90.0] {
        let item: Item =
            &|picture, odd, at, _| picture.bar(at, 40.0, if odd { degrees } else { 0.0 }, [230; 3]);
        assert_eq!(search(engine, &format!("{degrees}°"), [40; 3], 1, item), Channel::Orientation);
    }
}

fn the_moving_or_blinking_item_wins(backend: Backend) {
    let engine = &mut engine(Preset::Default, backend);
    let moving: Item = &|picture, odd, (x, y), frame| {
        picture.disc((x + if odd { 3.0 * frame as f32 } else { 0.0 }, y), 15.0, [230; 3])
    };
    assert_eq!(search(engine, "moving", GRAY, 2, moving), Channel::Motion);
    let blinking: Item = &|picture, odd, at, frame| {
        picture.disc(at, 15.0, if odd && frame == 0 { GRAY } else { [230; 3] })
    };
    assert!(search(engine, "blinking", GRAY, 2, blinking).is_temporal());
}

fn a_lone_disc_is_located_within_half_a_cell(backend: Backend) {
    let (engine, mut random) = (&mut engine(Preset::Default, backend), Rng::with_seed(1));
    for size in [SIZE, Size::new(1280, 720), Size::new(333, 257)] {
        for (share, color) in [0.01, 0.02, 0.035, 0.05, 0.06, 0.07]
            .into_iter()
            .flat_map(|s| [[255; 3], [0; 3], RED].map(|c| (s, c)))
        {
            let mut picture = Picture::flat(size, GRAY);
            let at = (
                (0.2 + 0.6 * random.f32()) * size.width as f32,
                (0.2 + 0.6 * random.f32()) * size.height as f32,
            );
            picture.disc(at, share * size.width as f32 / 2.0, color);
            let analysis = analyze(engine, &[picture]);
            let cells = distance(&analysis, at) * analysis.saliency().size().width as f32
                / size.width as f32;
            assert!(
                cells <= 0.5,
                "a {color:?} disc of {share} at {at:?} in {size} is off by {cells} cells"
            );
            assert!(analysis.targets[0].region.contains(at.0 as usize, at.1 as usize));
        }
    }
}

fn a_lone_moving_disc_is_followed(backend: Backend) {
    let engine = &mut engine(Preset::Default, backend);
    for (speed, frames) in [(0.5, 100), (4.0, 100), (16.0, 30), (35.0, 14), (60.0, 8)] {
        engine.reset();
        for frame in 0..frames {
            let (mut picture, at) = (
                Picture::flat(SIZE, GRAY),
                (100.0 + speed * frame as f32, 200.0 + speed * frame as f32 / 3.0),
            );
            picture.disc(at, 14.0, [240; 3]);
            let analysis = engine.process(&picture.frame()).unwrap();
            assert!(
                distance(analysis, at) < 14.0,
                "frame {frame}: {:?} for {at:?}",
                analysis.targets
            );
        }
    }
}

fn the_first_target_is_the_same_at_any_width(backend: Backend) {
    let engine = &mut engine(Preset::Default, backend);
    for width in [640, 1000, 1280, 3840] {
        let (mut picture, unit) =
            (Picture::flat(Size::new(width, width * 9 / 16), GRAY), width as f32 / 16.0);
        for (x, y) in (0..15).map(|i| (2 + i % 5 * 3, 2 + i / 5 * 5 / 2)) {
            picture.disc(
                (x as f32 * unit, y as f32 * unit),
                0.4 * unit,
                if (x, y) == (11, 4) { RED } else { GREEN },
            );
        }
        let off = distance(&analyze(engine, &[picture]), (11.0 * unit, 4.0 * unit));
        assert!(off < width as f32 / 240.0, "off by {off} pixels at {width}");
    }
}

fn flat_and_noisy_pictures_give_no_target(backend: Backend) {
    let (engine, mut random) = (&mut engine(Preset::Default, backend), Rng::with_seed(1));
    for size in [Size::new(64, 64), Size::new(480, 360), SIZE] {
        for (level, sigma, gray) in [
            (0, 0.0, true),
            (255, 0.0, true),
            (128, 0.0, true),
            (128, 2.0, true),
            (128, 2.0, false),
            (200, 2.0, true),
        ] {
            engine.reset();
            for frame in 0..4 {
                let picture = Picture::flat(size, [level; 3]).noisy(sigma, gray, &mut random);
                assert_eq!(
                    engine.process(&picture.frame()).unwrap().targets,
                    [],
                    "{level} ± {sigma} at {size}, frame {frame}"
                );
            }
        }
    }
}

on_both!(
    the_odd_color_wins,
    the_odd_brightness_wins,
    the_tilted_bar_wins,
    the_moving_or_blinking_item_wins,
    a_lone_disc_is_located_within_half_a_cell,
    a_lone_moving_disc_is_followed,
    the_first_target_is_the_same_at_any_width,
    flat_and_noisy_pictures_give_no_target,
);
