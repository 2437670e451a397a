//! Frames in a row: batches, threads, cuts, changes of size, and both back ends side by side.

use saliens::{Analysis, Backend, Channel, Engine, Frame, Map, Options, Preset, Size};

use crate::common::{Picture, analyze, assert_close, engine, map, peak};

/// A pan, a cut and another pan.
fn film(size: Size, frames: usize) -> Vec<Picture> {
    (0..frames)
        .map(|frame| Picture::textured(size, (2 * frame / frames) as u64, 2 * frame))
        .collect()
}

fn batches_and_threads_give_the_same_bytes(backend: Backend) {
    let pictures = film(Size::new(211, 157), 44);
    let frames: Vec<Frame> = pictures.iter().map(Picture::frame).collect();
    for &preset in Preset::ALL {
        let run = |threads, batch| {
            let mut engine = Engine::new(
                preset.into(),
                Options { backend, threads, top: 3, all_maps: true, device: 0 },
            )
            .unwrap();
            let mut analyses = vec![Analysis::default(); frames.len()];
            frames
                .chunks(batch)
                .zip(analyses.chunks_mut(batch))
                .for_each(|(f, a)| engine.process_batch(f, a).unwrap());
            analyses
        };
        let one_by_one = run(1, 1);
        for (threads, batch) in [(1, 44), (3, 1), (2, 5), (4, 35)] {
            assert!(
                run(threads, batch) == one_by_one,
                "{preset} on {threads} threads, {batch} at a time"
            );
        }
    }
}

fn held_frames_give_the_same_bytes(backend: Backend) {
    let (engine, picture) =
        (&mut engine(Preset::Default, backend), Picture::textured(Size::new(701, 333), 1, 0));
    let expected = engine.process(&picture.frame()).unwrap().clone();
    for on_device in [false, true] {
        let held = engine.hold(&picture.frame(), on_device).unwrap();
        engine.reset();
        assert!(*engine.process(&held.frame()).unwrap() == expected);
    }
}

fn every_size_gives_finite_maps(backend: Backend) {
    let sizes = [
        (1, 1),
        (2, 1),
        (1, 7),
        (3, 3),
        (16, 15),
        (63, 65),
        (64, 64),
        (2000, 3),
        (5, 900),
        (1500, 64),
        (257, 17),
    ];
    for &preset in Preset::ALL {
        let engine = &mut engine(preset, backend);
        for size in sizes.map(|(width, height)| Size::new(width, height)) {
            let (color, mut gray) = (Picture::textured(size, 1, 0), Picture::textured(size, 1, 1));
            gray.pixels.iter_mut().for_each(|pixel| *pixel = [pixel[0]; 3]);
            engine.reset();
            for picture in [
                &color,
                &color,
                &gray,
                &Picture::flat(size, [0; 3]),
                &Picture::flat(size, [255; 3]),
            ] {
                let analysis = engine.process(&picture.frame()).unwrap();
                assert!(
                    Map::ALL.iter().all(|&kind| map(analysis, kind).samples().all(f32::is_finite)),
                    "{preset} at {size}"
                );
                assert!(analysis.targets.iter().all(|t| t.region.fits(size)
                    && t.x <= size.width as f32
                    && t.y <= size.height as f32));
            }
        }
    }
}

fn nothing_changes_in_a_first_or_repeated_frame(backend: Backend) {
    let picture = Picture::textured(Size::new(200, 150), 1, 0);
    for preset in [Preset::Default, Preset::Ilab] {
        let engine = &mut engine(preset, backend);
        for _ in 0..2 {
            let analysis = engine.process(&picture.frame()).unwrap();
            assert_eq!(
                [Channel::Flicker, Channel::Motion].map(|c| peak(map(analysis, Map::Channel(c)))),
                [0.0; 2]
            );
        }
        let flat = analyze(engine, &[77, 91].map(|level| Picture::flat(picture.size, [level; 3])));
        assert!(
            peak(flat.saliency()) < 1e-3,
            "{preset} raises rounding error to {}",
            peak(flat.saliency())
        );
    }
}

fn a_cut_starts_afresh(backend: Backend) {
    let (engine, pictures) = (&mut engine(Preset::Default, backend), film(Size::new(400, 300), 8));
    let analyses: Vec<_> =
        pictures.iter().map(|picture| engine.process(&picture.frame()).unwrap().clone()).collect();
    assert_eq!(
        analyses.iter().map(|analysis| analysis.cut).collect::<Vec<_>>(),
        [0, 0, 0, 0, 1, 0, 0, 0].map(|cut| cut == 1)
    );
    let alone = analyze(engine, &pictures[4..5]);
    for kind in Map::ALL {
        assert_close(map(&analyses[4], kind), map(&alone, kind), kind.name());
    }
    let panned = Picture::textured(pictures[0].size, 0, 32);
    assert!(!analyze(engine, &[pictures[0].clone(), panned]).cut);
    let mut brighter = pictures[0].clone();
    brighter.pixels.iter_mut().flatten().for_each(|value| *value = value.saturating_add(25));
    assert!(!analyze(engine, &[pictures[0].clone(), brighter]).cut);
}

fn later_sizes_are_fitted_to_the_first(backend: Backend) {
    let pictures = [1.0, 2.0, 0.5].map(|scale| {
        let mut picture = Picture::flat(Size::new(640, 360).scaled(scale.into()), [100; 3]);
        picture.disc((400.0 * scale, 120.0 * scale), 16.0 * scale, [250; 3]);
        picture
    });
    let mut analyses = vec![Analysis::default(); 3];
    engine(Preset::Default, backend)
        .process_batch(&pictures.each_ref().map(Picture::frame), &mut analyses)
        .unwrap();
    for analysis in analyses {
        assert_eq!(
            (analysis.picture, analysis.saliency().size()),
            (Size::new(640, 360), Size::new(120, 67))
        );
        assert!((analysis.targets[0].x - 400.0).hypot(analysis.targets[0].y - 120.0) < 4.0);
    }
}

on_both!(
    batches_and_threads_give_the_same_bytes,
    held_frames_give_the_same_bytes,
    every_size_gives_finite_maps,
    nothing_changes_in_a_first_or_repeated_frame,
    a_cut_starts_afresh,
    later_sizes_are_fitted_to_the_first,
);

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn cuda_agrees_with_the_cpu() {
    let cases = [
        (Preset::Default, 1920, 1080),
        (Preset::Default, 479, 853),
        (Preset::Itti98, 1366, 768),
        (Preset::Ilab, 3840, 2160),
        (Preset::Gaze, 1920, 1080),
        (Preset::Gaze, 211, 701),
    ];
    for (preset, width, height) in cases {
        let mut engines = [Backend::Cuda, Backend::Cpu].map(|backend| engine(preset, backend));
        for (index, picture) in film(Size::new(width, height), 4).iter().enumerate() {
            let [gpu, cpu] =
                engines.each_mut().map(|engine| engine.process(&picture.frame()).unwrap());
            for kind in Map::ALL {
                assert_close(
                    map(gpu, kind),
                    map(cpu, kind),
                    &format!("{} of frame {index}, {preset} at {width}", kind.name()),
                );
            }
            assert_eq!(
                (gpu.cut, gpu.targets[0].cell, gpu.targets[0].channel),
                (cpu.cut, cpu.targets[0].cell, cpu.targets[0].channel)
            );
        }
    }
}
