//! The `gaze` preset: against PyTorch's recorded maps, by behavior, and with other weights.

use std::path::{Path, PathBuf};

use fastrand::Rng;
use saliens::image::{Plane, Rect};
use saliens::{Backend, Channel, Config, Engine, Map, Options, Preset, Size};

use crate::common::{Picture, analyze, assert_close, engine, map, peak};
use crate::golden;

const SIZE: Size = Size::new(640, 480);
const WEIGHTS: &[u8] = include_bytes!("../../assets/gaze.safetensors");

fn gaze(settings: &[&str]) -> Config {
    settings
        .iter()
        .fold(Preset::Gaze.into(), |config, setting| config.with_setting(setting).unwrap())
}

fn normalized(map: Plane) -> Plane {
    let sum: f32 = map.samples().sum();
    Plane::from_fn(map.size(), |x, y| map.at(x, y) / sum)
}

fn pan(size: Size) -> [Picture; 2] {
    [0, 2].map(|shift| Picture::textured(size, 1, shift))
}

fn it_matches_pytorch(backend: Backend) {
    let (folder, mut engine) = (Path::new("tests/data/gaze"), engine(Preset::Gaze, backend));
    let expected = golden::maps(&folder.join("density.npy"));
    assert_eq!(expected.len(), 2);
    for (index, expected) in expected.iter().enumerate() {
        let picture = golden::picture(&folder.join(format!("{index}.png")));
        let found = engine.process(&picture.frame()).unwrap().saliency();
        assert_close(found, expected, &format!("frame {index}"));
        // Ratios show the cells far under the peak too.
        let ratio = |(a, b): (f32, f32)| (a / b - 1.0).abs();
        assert!(found.samples().zip(expected.samples()).map(ratio).all(|error| error < 1e-3));
    }
}

fn any_shape_gives_a_density(backend: Backend) {
    let engine = &mut engine(Preset::Gaze, backend);
    for (width, height) in [(640, 360), (360, 640), (333, 333), (1500, 64), (40, 900), (97, 61)] {
        let analysis = analyze(engine, &pan(Size::new(width, height)));
        let sum: f64 = analysis.saliency().samples().map(f64::from).sum();
        assert!((sum - 1.0).abs() < 1e-5, "{width}x{height} sums to {sum}");
        assert!(analysis.saliency().samples().all(|value| value > 0.0));
        assert_eq!(analysis.targets[0].channel, Channel::Gaze);
        assert_eq!(analysis.scanpath(engine.config(), 1)[0].target.channel, Channel::Gaze);
    }
}

fn the_center_bias_is_a_separate_factor(backend: Backend) {
    let factor = |seed| {
        let [on, off] = ["gaze.center_bias=1", "gaze.center_bias=0"].map(|setting| {
            analyze(&mut engine(gaze(&[setting]), backend), &[Picture::textured(SIZE, seed, 0)])
        });
        let (on, off) = (on.saliency(), off.saliency());
        normalized(Plane::from_fn(on.size(), |x, y| on.at(x, y) / off.at(x, y)))
    };
    let (first, second) = (factor(1), factor(2));
    assert_close(&first, &second, "the factor");
    assert!(first.at(60, 45) > 3.0 * first.at(0, 45).max(first.at(60, 89)));
}

fn the_odd_or_moving_item_draws_gaze(backend: Backend) {
    let engine = &mut engine(Preset::Gaze, backend);
    for (odd, color, step) in
        (0..24).step_by(5).flat_map(|i| [(i, [220, 40, 40], 0.0), (i, [40, 200, 40], 3.0)])
    {
        let place = |i: usize| (70.0 + 100.0 * (i % 6) as f32, 90.0 + 100.0 * (i / 6) as f32);
        let pictures = [-step, 0.0].map(|shift| {
            let mut picture = Picture::flat(SIZE, [128; 3]);
            (0..24).filter(|&i| i != odd).for_each(|i| picture.disc(place(i), 15.0, [40, 200, 40]));
            picture.disc((place(odd).0 + shift, place(odd).1), 15.0, color);
            picture
        });
        let first = analyze(engine, &pictures).scanpath(engine.config(), 1)[0].target;
        let off = (first.x - place(odd).0).hypot(first.y - place(odd).1);
        assert!(off < 15.0, "item {odd}, {color:?} at {step} pixels a frame: {first:?}");
    }
}

fn flat_pictures_give_no_target(backend: Backend) {
    let (engine, mut random) = (&mut engine(Preset::Gaze, backend), Rng::with_seed(1));
    for size in [Size::new(64, 64), Size::new(480, 360), SIZE] {
        for (color, sigma) in
            [([0; 3], 0.0), ([255; 3], 0.0), ([128; 3], 2.0), ([200, 40, 90], 2.0)]
        {
            let frames =
                [(); 2].map(|()| Picture::flat(size, color).noisy(sigma, false, &mut random));
            assert_eq!(analyze(engine, &frames).targets, [], "{color:?} ± {sigma} at {size}");
        }
    }
    let mut faint = Picture::flat(SIZE, [128; 3]);
    faint.disc((400.0, 200.0), 12.0, [140, 122, 122]);
    assert!(analyze(engine, &[faint]).targets[0].region.contains(400, 200));
}

fn a_steady_scene_gives_a_steady_map(backend: Backend) {
    let (engine, mut random) = (&mut engine(Preset::Gaze, backend), Rng::with_seed(1));
    let mut scene = Picture::textured(SIZE, 3, 0);
    scene.disc((400.0, 200.0), 20.0, [250, 30, 30]);
    let still = analyze(engine, &[scene.clone()]);
    assert!(analyze(engine, &[scene.clone(), scene.clone()]).saliency() == still.saliency());
    for frame in 0..8 {
        let noisy = scene.clone().noisy(2.0, false, &mut random);
        let cells = engine
            .process(&noisy.frame())
            .unwrap()
            .saliency()
            .samples()
            .zip(still.saliency().samples());
        let moved = cells.map(|(a, b)| (a - b).abs()).sum::<f32>() / 2.0;
        assert!(moved < 0.05, "noise moves {moved} of the density in frame {frame}");
    }
}

fn the_channels_stand_beside_it(backend: Backend) {
    let pictures = pan(Size::new(333, 257));
    let whole = analyze(&mut engine(Preset::Gaze, backend), &pictures);
    let classical = analyze(&mut engine(gaze(&["gaze.enabled=false"]), backend), &pictures);
    for kind in Channel::ALL.map(Map::Channel) {
        assert!(peak(map(&whole, kind)) > 0.0 && map(&whole, kind) == map(&classical, kind));
    }
    let lean = |config| Engine::new(config, Options { backend, ..Options::default() }).unwrap();
    assert_close(analyze(&mut lean(gaze(&[])), &pictures).saliency(), whole.saliency(), "alone");

    let alone = analyze(&mut lean(gaze(&[])), &pictures[1..]);
    let blind = analyze(&mut lean(gaze(&["weights.flicker=0", "weights.motion=0"])), &pictures);
    assert!(blind.saliency() == alone.saliency() && alone.saliency() != whole.saliency());
    assert_eq!(blind.targets.len(), 1);
}

fn a_prior_multiplies_the_density(backend: Backend) {
    let (engine, pictures) = (&mut engine(Preset::Gaze, backend), pan(SIZE));
    let plain = analyze(engine, &pictures);
    let factor = |x: usize| [0.0, 0.5, 40.0][x / 40];
    let weighted = |map: &Plane| Plane::from_fn(map.size(), |x, y| map.at(x, y) * factor(x));
    engine.set_prior(Some(Plane::from_fn(plain.saliency().size(), |x, _| factor(x))));
    let (biased, motion) = (analyze(engine, &pictures), Map::Channel(Channel::Motion));
    assert_close(biased.saliency(), &normalized(weighted(plain.saliency())), "saliency");
    assert_close(map(&biased, motion), &weighted(map(&plain, motion)), "motion");
    engine.set_prior(Some(Plane::new(SIZE)));
    let masked = analyze(engine, &pictures);
    assert!(masked.targets.is_empty() && masked.saliency().samples().all(|value| value == 0.0));
}

fn bars_get_no_gaze(backend: Backend) {
    let (engine, inner) =
        (&mut engine(Preset::Gaze, backend), Picture::textured(Size::new(480, 200), 1, 0));
    let alone = analyze(engine, std::slice::from_ref(&inner));
    let row = |y: usize| y.checked_sub(80).filter(|&y| y < 200);
    let boxed = Picture::from_fn(Size::new(480, 360), |x, y| {
        row(y).map_or([0; 3], |y| inner.pixels[480 * y + x])
    });
    let mut frame = boxed.frame();
    frame.geometry.crop = Some(Rect::new(0, 80, 480, 200));
    engine.reset();
    let expected = Plane::from_fn(Size::new(120, 90), |x, y| {
        row(4 * y).map_or(0.0, |y| alone.saliency().at(x, y / 4))
    });
    assert_close(engine.process(&frame).unwrap().saliency(), &expected, "with bars");
}

on_both!(
    it_matches_pytorch,
    any_shape_gives_a_density,
    the_center_bias_is_a_separate_factor,
    the_odd_or_moving_item_draws_gaze,
    flat_pictures_give_no_target,
    a_steady_scene_gives_a_steady_map,
    the_channels_stand_beside_it,
    a_prior_multiplies_the_density,
    bars_get_no_gaze,
);

/// The built-in weights with a part of their header replaced by text of the same length.
fn edited(from: &str, to: &str) -> Vec<u8> {
    let at = WEIGHTS.windows(from.len()).position(|text| text == from.as_bytes()).expect(from);
    [&WEIGHTS[..at], to.as_bytes(), &WEIGHTS[at + from.len()..]].concat()
}

fn with_weights(name: &str, bytes: Option<&[u8]>) -> Config {
    let path = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(name);
    bytes.into_iter().for_each(|bytes| std::fs::write(&path, bytes).unwrap());
    let mut config = gaze(&[]);
    config.gaze.weights = path.to_str().unwrap().into();
    config
}

#[test]
fn the_config_can_name_other_weights() {
    let (engine, pictures) = (&mut engine(Preset::Gaze, Backend::Cpu), pan(SIZE));
    let built_in = analyze(engine, &pictures);
    engine.set_config(with_weights("same.safetensors", Some(WEIGHTS))).unwrap();
    assert!(analyze(engine, &pictures) == built_in);
    engine
        .set_config(with_weights("blurred.safetensors", Some(&edited(": 0.6,", ": 3.0,"))))
        .unwrap();
    assert!(peak(analyze(engine, &pictures).saliency()) < peak(built_in.saliency()));
    assert!(WEIGHTS.len() < 1_000_000);
}

#[test]
fn wrong_weights_give_one_line_with_the_cause() {
    let nan = [&WEIGHTS[..WEIGHTS.len() - 2], &[0xff; 2]].concat();
    let cases = [
        (Vec::new(), "not a safetensors file"),
        (b"PK\x03\x04 and so on".to_vec(), "not a safetensors file"),
        (WEIGHTS[..WEIGHTS.len() / 2].to_vec(), "not a safetensors file"),
        (edited("saliens", "someone"), "not a gaze readout"),
        (edited(r#"version\": 1"#, r#"version\": 7"#), "version 7"),
        (edited(r#"channels\": 48"#, r#"channels\": 40"#), "has the shape"),
        (edited(r#"kernel\": 3"#, r#"kernel\": 5"#), "a kernel of"),
        (edited(r#"level\": 3"#, r#"level\": 2"#), "coarser"),
        (edited(r#"[\"down4"#, r#"[\"down5"#), "no layer before it"),
        (edited("up8.bias", "up9.bias"), "missing"),
        (edited("mean", "mode"), "unreadable"),
        (nan, "NaN"),
    ];
    let refusal = |config| Engine::new(config, Options::default()).err().unwrap().to_string();
    for (bytes, cause) in cases {
        let message = refusal(with_weights("wrong.safetensors", Some(&bytes)));
        assert!(message.contains("wrong.safetensors") && message.contains(cause), "{message}");
        assert!(!message.contains('\n'), "{message}");
    }
    assert!(refusal(with_weights("absent.safetensors", None)).contains("gaze.weights"));
    assert!(refusal(with_weights("", None)).contains("not a file"));
    assert!(refusal(gaze(&["features.color=merged"])).contains("features.color"));
}
