//! How attention moves, and what its targets say.

use saliens::image::Plane;
use saliens::{Backend, Config, Engine, Options, Preset, Size, Target};

use crate::common::{Picture, analyze, engine};

const SIZE: Size = Size::new(320, 240);
const PLACES: [(f32, f32); 5] =
    [(70.0, 60.0), (240.0, 70.0), (160.0, 125.0), (80.0, 180.0), (250.0, 175.0)];

fn discs(count: usize) -> Picture {
    let mut picture = Picture::flat(SIZE, [110; 3]);
    PLACES[..count].iter().zip(0..).for_each(|(&at, i)| picture.disc(at, 9.0, [240 - 3 * i; 3]));
    picture
}

fn item(target: &Target) -> usize {
    PLACES
        .iter()
        .position(|&(x, y)| (target.x - x).hypot(target.y - y) < 9.0)
        .expect("the target is on a disc")
}

fn attention_dwells_moves_on_and_comes_back(backend: Backend) {
    let engine = &mut engine(Preset::Default, backend);
    for (count, rate) in [(3, 15.0), (3, 60.0), (5, 15.0), (5, 60.0)] {
        let picture = discs(count);
        engine.reset();
        let times = (0..(6.0 * rate) as u32).map(|frame| f64::from(frame) / rate);
        let visited: Vec<_> = times
            .map(|time| item(&engine.process(&picture.frame().at(time)).unwrap().targets[0]))
            .collect();
        let mut visits: Vec<_> =
            visited.chunk_by(|a, b| a == b).map(|run| (run[0], run.len() as f64 / rate)).collect();
        visits.pop();
        assert!(
            visits.iter().all(|(_, dwell)| (0.3..=0.65).contains(dwell)),
            "{count} items at {rate} fps: {visits:?}"
        );
        assert!(
            (0..count).all(|i| visits.iter().filter(|visit| visit.0 == i).count() >= 2),
            "{visits:?}"
        );
    }
}

fn a_scanpath_visits_every_item(backend: Backend) {
    let (engine, config) = (&mut engine(Preset::Default, backend), Config::default());
    let path = analyze(engine, &[discs(5)]).scanpath(&config, 5);
    let mut items: Vec<_> = path.iter().map(|fixation| item(&fixation.target)).collect();
    items.sort_unstable();
    assert_eq!(items, [0, 1, 2, 3, 4]);
    assert!(path.array_windows().all(|[a, b]| (a.start + a.duration - b.start).abs() < 1e-9));
    assert_eq!(analyze(engine, &[discs(1)]).scanpath(&config, 3).len(), 1);
    assert_eq!(analyze(engine, &[discs(0)]).scanpath(&config, 3), []);
}

fn further_targets_are_distinct_objects(backend: Backend) {
    let engine =
        &mut Engine::new(Config::default(), Options { backend, top: 8, ..Options::default() })
            .unwrap();
    let mut items: Vec<_> = analyze(engine, &[discs(4)]).targets.iter().map(item).collect();
    items.sort_unstable();
    assert_eq!(items, [0, 1, 2, 3]);

    // A large disc has a ring of peaks, and a long bar one at each end.
    let mut picture = Picture::flat(SIZE, [110; 3]);
    picture.disc((90.0, 120.0), 26.0, [240; 3]);
    picture.bar((230.0, 120.0), 60.0, 30.0, [240; 3]);
    let targets = analyze(engine, &[picture]).targets;
    assert_eq!(targets.len(), 2, "{targets:?}");
    assert!(
        [(90, 120), (230, 120)]
            .iter()
            .all(|&(x, y)| targets.iter().any(|t| t.region.contains(x, y) && t.region.width < 90))
    );
}

fn a_prior_excludes_and_favors_places(backend: Backend) {
    let engine = &mut engine(Preset::Default, backend);
    for (left, right, winner) in [(1.0, 0.0, 0), (0.0, 1.0, 1), (0.5, 1.0, 1)] {
        engine.set_prior(Some(Plane::from_fn(Size::new(2, 1), |x, _| [left, right][x])));
        assert_eq!(item(&analyze(engine, &[discs(2)]).targets[0]), winner);
    }
    // An excluded object leaves neither a halo nor its pull on the others.
    let (x, y) = PLACES[0];
    engine.set_prior(Some(Plane::from_fn(SIZE, |u, v| {
        f32::from((u as f32 - x).abs().max((v as f32 - y).abs()) > 13.0)
    })));
    assert_eq!(analyze(engine, &[discs(1)]).targets, []);
    let path = analyze(engine, &[discs(2)]).scanpath(&Config::default(), 3);
    assert_eq!(path.iter().map(|fixation| item(&fixation.target)).collect::<Vec<_>>(), [1]);
    engine.set_prior(Some(Plane::new(Size::new(700, 500))));
    assert_eq!(analyze(engine, &[discs(2)]).targets, []);
}

on_both!(
    attention_dwells_moves_on_and_comes_back,
    a_scanpath_visits_every_item,
    further_targets_are_distinct_objects,
    a_prior_excludes_and_favors_places,
);
