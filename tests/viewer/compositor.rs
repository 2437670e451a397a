//! The compositor, without a window.

use saliens::image::Plane;
use saliens::source::demo::Scene;
use saliens::view::{Compositor, Layout};
use saliens::{Analysis, Backend, Config, Engine, Frame, Map, Options, PixelFormat, Preset, Size};

/// The canvas after each of these packed RGB frames, and the last analysis.
fn render(
    config: Config,
    layout: Layout,
    size: Size,
    frames: &[Vec<u8>],
    canvas: Size,
) -> (Plane<u32>, Analysis) {
    let options = Options { backend: Backend::Cpu, all_maps: true, top: 3, ..Options::default() };
    let mut engine = Engine::new(config, options).unwrap();
    let (mut compositor, mut canvas) = (Compositor::new(layout), Plane::new(canvas));
    let mut analysis = [Analysis::default()];
    for rgb in frames {
        let frame = Frame::packed(PixelFormat::RGB, size, rgb).unwrap();
        engine.process_batch(&[frame], &mut analysis).unwrap();
        compositor.render(&mut engine, &frame, &analysis[0], &mut canvas).unwrap();
    }
    let [analysis] = analysis;
    (canvas, analysis)
}

fn demo(size: Size, time: f64) -> Vec<u8> {
    let mut rgb = vec![0; 3 * size.area()];
    Scene::new(size).draw(time, &mut rgb);
    rgb
}

fn brightness(pixel: u32) -> u32 {
    pixel.to_be_bytes().into_iter().map(u32::from).sum()
}

#[test]
fn an_enlarged_map_is_hot_at_the_target_and_dark_elsewhere() {
    let (size, layout) = (Size::new(640, 360), Layout::Map(Map::Saliency));
    let (canvas, analysis) =
        render(Config::default(), layout, size, &[demo(size, 1.9)], Size::new(1280, 1000));
    // The picture is doubled, and 140 rows lie above it.
    let target = analysis.targets[0];
    let (x, y) = (2 * target.x as usize, 140 + 2 * target.y as usize);
    assert!(brightness(canvas.at(x + 8, y)) > 450);
    assert!(brightness(canvas.at(x + 300, y + 400)) < 30);
}

#[test]
fn sensor_noise_gets_no_heat_and_no_marker() {
    let (size, mut random) = (Size::new(320, 240), fastrand::Rng::with_seed(3));
    let mut noise = || (0..3 * size.area()).map(|_| random.u8(126..=130)).collect();
    let (canvas, _) = render(Config::default(), Layout::Overlay, size, &[noise(), noise()], size);
    assert!(
        canvas.samples().all(|pixel| pixel.to_be_bytes()[1..].iter().all(|v| v.abs_diff(128) <= 3))
    );
}

#[test]
fn every_layout_draws_on_any_canvas() {
    let sizes = [(1, 1), (3, 200), (257, 2), (64, 64), (701, 333)].map(|(w, h)| Size::new(w, h));
    for (layout, &preset) in Layout::all().zip(Preset::ALL.iter().cycle()) {
        for picture in [Size::new(96, 160), Size::new(400, 64)] {
            let frames = [demo(picture, 4.0), demo(picture, 4.2)];
            for size in sizes {
                let (canvas, _) = render(preset.into(), layout, picture, &frames, size);
                assert!(canvas.samples().all(|pixel| pixel <= 0xff_ff_ff), "{layout} on {size}");
                assert!(canvas.samples().any(|pixel| pixel > 0), "{layout} on {size}");
            }
        }
    }
}
