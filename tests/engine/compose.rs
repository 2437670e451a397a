//! The picture and heat maps on a canvas.

use saliens::image::{Plane, Rect};
use saliens::{Backend, Heat, Layers, Map, Preset, Size};

use crate::common::{Picture, engine, map, peak};
use crate::formats::{orientations, stored_as};

const BACKGROUND: u32 = 0x10_2030;

fn layers(picture: Option<Rect>, heat: Vec<Heat>) -> Layers {
    // Pure red that grows more opaque, with the index in blue.
    Layers {
        background: BACKGROUND,
        picture,
        palette: std::array::from_fn(|i| (i << 24 | 0xff_0000 | i) as u32),
        heat,
    }
}

fn the_picture_is_drawn_upright_in_its_place(backend: Backend) {
    let (engine, picture) =
        (&mut engine(Preset::Default, backend), Picture::textured(Size::new(101, 77), 1, 0));
    let (rect, mut canvas) = (Rect::new(9, 5, 101, 77), Plane::new(Size::new(131, 90)));
    let expected = Plane::from_fn(canvas.size(), |x, y| match rect.contains(x, y) {
        true => picture.pixels[(y - 5) * 101 + x - 9]
            .into_iter()
            .fold(0, |pixel, value| pixel << 8 | u32::from(value)),
        false => BACKGROUND,
    });
    for orientation in orientations() {
        let stored = stored_as(&picture, orientation);
        let mut frame = stored.frame();
        frame.geometry.orientation = orientation;
        engine.process(&frame).unwrap();
        engine.compose(&frame, &layers(Some(rect), vec![]), &mut canvas).unwrap();
        assert!(canvas == expected, "{orientation:?}");
    }
}

fn each_map_goes_through_the_palette(backend: Backend) {
    let (engine, picture) =
        (&mut engine(Preset::Default, backend), Picture::textured(Size::new(200, 120), 1, 0));
    let analysis = engine.process(&picture.frame()).unwrap().clone();
    let (grid, mut canvas) = (analysis.saliency().size(), Plane::new(Size::new(160, 100)));
    for (kind, overlay) in Map::ALL.into_iter().zip([false, true].into_iter().cycle()) {
        let (values, rect) =
            (map(&analysis, kind), Rect::new(3, 4, 3 * grid.width, 3 * grid.height));
        let gain = 1.0 / peak(values).max(1e-3);
        engine
            .compose(
                &picture.frame(),
                &layers(None, vec![Heat { map: kind, rect, gain, overlay }]),
                &mut canvas,
            )
            .unwrap();
        assert_eq!(canvas.at(2, 4), BACKGROUND);
        // The middle pixel of each three lies on a cell.
        for (x, y) in (0..grid.area()).map(|i| (i % grid.width, i / grid.width)) {
            let share = (values.at(x, y) * gain).clamp(0.0, 1.0);
            let expected = if overlay { 16.0 + 239.0 * share } else { 255.0 * share };
            let found = canvas.at(4 + 3 * x, 5 + 3 * y) >> if overlay { 16 } else { 0 } & 0xff;
            assert!(
                (found as f32 - expected).abs() < 2.0,
                "{} at {x},{y}: {found} for {expected}",
                kind.name()
            );
        }
    }
}

fn impossible_drawings_are_refused(backend: Backend) {
    let (engine, mut canvas) =
        (&mut engine(Preset::Default, backend), Plane::new(Size::new(50, 50)));
    let [small, large] = [64, 99].map(|side| Picture::flat(Size::new(side, side), [9; 3]));
    let whole = layers(Some(canvas.size().into()), vec![]);
    assert!(engine.compose(&small.frame(), &whole, &mut canvas).is_err());
    engine.process(&small.frame()).unwrap();
    assert!(engine.compose(&large.frame(), &whole, &mut canvas).is_err());
    assert!(
        engine
            .compose(&small.frame(), &layers(Some(Rect::new(1, 0, 50, 50)), vec![]), &mut canvas)
            .is_err()
    );
    engine.compose(&small.frame(), &whole, &mut canvas).unwrap();
}

on_both!(
    the_picture_is_drawn_upright_in_its_place,
    each_map_goes_through_the_palette,
    impossible_drawings_are_refused
);
