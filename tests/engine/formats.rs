//! The working picture: every layout, color space and geometry of one scene gives the same map.

use saliens::image::{
    Color, Geometry, Matrix, Orientation, Plane, Primaries, Range, Rect, Transfer,
};
use saliens::{Backend, Channel, Engine, Frame, Map, PixelFormat, Preset, Size};

use crate::common::{Picture, assert_close, assert_within, config, engine, map, peak};

const SIZE: Size = Size::new(603, 341);
/// Samples are rounded once more on their way to another color space.
const ROUNDED: f32 = 0.02;

fn saliency(engine: &mut Engine, frame: &Frame) -> Plane {
    engine.reset();
    engine.process(frame).unwrap().saliency().clone()
}

/// Each 2x2 pixels have one color, so that halving the chroma loses little.
fn scene() -> Picture {
    let half = Picture::textured(Size::new(302, 171), 3, 0);
    Picture::from_fn(SIZE, |x, y| half.pixels[y / 2 * 302 + x / 2])
}

/// The planes of `picture` with `padding` bytes after each row. `encode` makes the stored values.
fn store(
    picture: &Picture,
    format: PixelFormat,
    padding: usize,
    encode: impl Fn([f64; 3]) -> [f64; 3],
) -> Vec<(Vec<u8>, usize)> {
    let sizes = (0..format.planes()).map(|plane| format.plane_size(plane, picture.size));
    let mut planes: Vec<_> = sizes
        .map(|s| (vec![0xab; (s.width + padding) * s.height - padding], s.width + padding))
        .collect();
    for (index, component) in format.used_components().iter().enumerate() {
        let ([sx, sy], size, bytes) = (
            format.subsampling(index),
            format.component_size(index, picture.size),
            format.sample_bytes(),
        );
        let (data, stride) = &mut planes[component.plane];
        for (x, y) in (0..size.area()).map(|i| (i % size.width, i / size.width)) {
            let value = encode(picture.pixels[y * sy * picture.size.width + x * sx].map(f64::from))
                [index]
                .round() as u16;
            let at = y * *stride + (component.offset + x * component.step) * bytes;
            data[at..at + bytes]
                .copy_from_slice(&(value << format.low_bits).to_le_bytes()[..bytes]);
        }
    }
    planes
}

fn frame(format: PixelFormat, size: Size, planes: &[(Vec<u8>, usize)]) -> Frame<'_> {
    let planes: Vec<_> = planes.iter().map(|(data, stride)| (&data[..], *stride)).collect();
    Frame::strided(format, size, &planes).unwrap()
}

fn rgb_layouts_agree(backend: Backend) {
    let (engine, picture) = (&mut engine(Preset::Default, backend), scene());
    let expected = saliency(engine, &picture.frame());
    let deep = PixelFormat::RGB.with_depth(16);
    for (format, padding) in [
        (PixelFormat::RGB, 13),
        (PixelFormat::BGR, 0),
        (PixelFormat::BGRX, 900),
        (deep, 0),
        (deep, 5),
    ] {
        let planes = store(&picture, format, padding, |rgb| {
            rgb.map(|v| if format == deep { v * 257.0 } else { v })
        });
        assert_close(
            &saliency(engine, &frame(format, SIZE, &planes)),
            &expected,
            &format!("{format:?}"),
        );
    }
    let gray = Picture::from_fn(SIZE, |x, y| [picture.pixels[y * SIZE.width + x][0]; 3]);
    let planes = store(&gray, PixelFormat::GRAY, 3, |rgb| rgb);
    assert_close(
        &saliency(engine, &frame(PixelFormat::GRAY, SIZE, &planes)),
        &saliency(engine, &gray.frame()),
        "gray",
    );
}

fn yuv_layouts_and_matrices_agree_with_rgb(backend: Backend) {
    // At half the size, each working pixel is one chroma sample.
    let (engine, whole) = (&mut engine(config(&["picture.longer_side=300"]), backend), scene());
    let picture = Picture::from_fn(Size::new(600, 340), |x, y| whole.pixels[y * SIZE.width + x]);
    let expected = saliency(engine, &picture.frame());
    let p010 = PixelFormat { low_bits: 6, ..PixelFormat::NV12.with_depth(10) };
    let cases = [
        (PixelFormat::NV12, Matrix::Bt709, Range::Limited, (0.2126, 0.0722)),
        (PixelFormat::YUV420, Matrix::Bt601, Range::Full, (0.299, 0.114)),
        (PixelFormat::YUYV, Matrix::Bt601, Range::Limited, (0.299, 0.114)),
        (
            PixelFormat { chroma_shift: [0, 0], ..PixelFormat::YUV420.with_depth(12) },
            Matrix::Bt709,
            Range::Full,
            (0.2126, 0.0722),
        ),
        (p010, Matrix::Bt2020, Range::Limited, (0.2627, 0.0593)),
    ];
    for (format, matrix, range, (kr, kb)) in cases {
        let planes = store(&picture, format, 6, |[r, g, b]| {
            let y = kr * r + (1.0 - kr - kb) * g + kb * b;
            let (black, luma, chroma) = if range == Range::Full {
                (0.0, 1.0, 1.0)
            } else {
                (16.0, 219.0 / 255.0, 224.0 / 255.0)
            };
            let yuv = [
                black + luma * y,
                128.0 + chroma * (b - y) / (2.0 - 2.0 * kb),
                128.0 + chroma * (r - y) / (2.0 - 2.0 * kr),
            ];
            yuv.map(|value| value * f64::from(1 << (format.depth - 8)))
        });
        let mut frame = frame(format, picture.size, &planes);
        frame.color = Color { matrix, range, ..Color::default() };
        assert_within(
            &saliency(engine, &frame),
            &expected,
            ROUNDED,
            peak(&expected),
            &format!("{format:?}"),
        );
    }
}

fn hdr_comes_back_to_the_standard_range(backend: Backend) {
    // Darker than the knee of the tone curve, and at its own size so that no light is averaged.
    let (engine, mut picture) =
        (&mut engine(Preset::Default, backend), Picture::textured(Size::new(320, 200), 1, 0));
    picture.pixels.iter_mut().flatten().for_each(|value| *value = *value / 4 * 3);
    let expected = saliency(engine, &picture.frame());
    let pq = |nits: f64| {
        let y = (nits / 1e4).powf(0.159_301_757_8);
        ((0.835_937_5 + 18.851_562_5 * y) / (1.0 + 18.687_5 * y)).powf(78.843_75)
    };
    let hlg = |nits: f64| match (nits / 1e3).powf(1.0 / 1.2) {
        dim if dim <= 1.0 / 12.0 => (3.0 * dim).sqrt(),
        bright => 0.178_832_77 * (12.0 * bright - 0.284_668_92).ln() + 0.559_910_73,
    };
    for (transfer, signal) in [(Transfer::Pq, pq as fn(f64) -> f64), (Transfer::Hlg, hlg)] {
        let format = PixelFormat::RGB.with_depth(16);
        let planes = store(&picture, format, 0, |rgb| {
            let [r, g, b] = rgb.map(|value| 203.0 * (value / 255.0).powf(2.4));
            let wide =
                [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]];
            wide.map(|row| 65535.0 * signal(row[0] * r + row[1] * g + row[2] * b))
        });
        let mut frame = frame(format, picture.size, &planes);
        frame.color = Color { transfer, primaries: Primaries::Bt2020, ..Color::default() };
        assert_within(
            &saliency(engine, &frame),
            &expected,
            0.005,
            peak(&expected),
            &format!("{transfer:?}"),
        );
    }
}

/// `picture` as a file would store it under this orientation.
pub fn stored_as(picture: &Picture, orientation: Orientation) -> Picture {
    let (Orientation { transpose, flip_x, flip_y }, Size { width, height }) =
        (orientation, picture.size);
    Picture::from_fn(orientation.turn(picture.size), |u, v| {
        let (x, y) = if transpose { (v, u) } else { (u, v) };
        picture.pixels[if flip_y { height - 1 - y } else { y } * width
            + if flip_x { width - 1 - x } else { x }]
    })
}

pub fn orientations() -> impl Iterator<Item = Orientation> {
    (0..8).map(|bits| Orientation {
        transpose: bits & 1 > 0,
        flip_x: bits & 2 > 0,
        flip_y: bits & 4 > 0,
    })
}

fn every_orientation_is_set_upright(backend: Backend) {
    let (engine, picture) = (&mut engine(Preset::Default, backend), scene());
    let expected = saliency(engine, &picture.frame());
    for orientation in orientations() {
        let stored = stored_as(&picture, orientation);
        let mut frame = stored.frame();
        frame.geometry.orientation = orientation;
        assert_close(&saliency(engine, &frame), &expected, &format!("{orientation:?}"));
    }
}

fn wide_pixels_are_made_square(backend: Backend) {
    let (engine, narrow) = (&mut engine(config(&["picture.longer_side=200"]), backend), scene());
    let shown = Picture::from_fn(Size::new(2 * SIZE.width, SIZE.height), |x, y| {
        narrow.pixels[y * SIZE.width + x / 2]
    });
    let mut frame = narrow.frame();
    frame.geometry.pixel_aspect = 2.0;
    assert_close(&saliency(engine, &frame), &saliency(engine, &shown.frame()), "wide pixels");
}

fn a_crop_keeps_the_whole_pictures_coordinates(backend: Backend) {
    let (engine, inner) = (&mut engine(Preset::Default, backend), Rect::new(100, 40, 500, 200));
    let mut picture = Picture::from_fn(Size::new(640, 360), |x, y| {
        [if inner.contains(x, y) { 150 } else { 0 }; 3]
    });
    picture.disc((420.0, 130.0), 10.0, [190; 3]);
    // Half a turn moves the crop too.
    let (orientation, crop) = (Orientation::quarter_turns(2), Some(Rect::new(40, 120, 500, 200)));
    let stored = stored_as(&picture, orientation);
    let mut frame = stored.frame();
    frame.geometry = Geometry { orientation, crop, ..Geometry::default() };
    let analysis = engine.process(&frame).unwrap();
    assert!(
        (analysis.targets[0].x - 420.0).hypot(analysis.targets[0].y - 130.0) < 2.0,
        "{:?}",
        analysis.targets
    );
    assert_eq!(analysis.saliency().size(), Size::new(120, 67));
    assert!(analysis.saliency().rows().skip(46).flatten().all(|&value| value == 0.0));
}

fn fields_are_blended(backend: Backend) {
    let engine = &mut engine(Preset::Default, backend);
    let combed = Picture::from_fn(Size::new(400, 300), |x, y| {
        [if Rect::new(150, 100, 99, 99).contains(x, y) { [60, 180][y % 2] } else { 120 }; 3]
    });
    let mut frame = combed.frame();
    frame.geometry.interlaced = true;
    let blended = Picture::from_fn(combed.size, |x, y| {
        let row = |y: usize| u16::from(combed.pixels[y.min(299) * 400 + x][0]);
        [((row(y.saturating_sub(1)) + 2 * row(y) + row(y + 1)) / 4) as u8; 3]
    });
    let found = engine.process(&frame).unwrap().clone();
    engine.reset();
    let kind = Map::Channel(Channel::Orientation);
    assert_close(
        map(&found, kind),
        map(engine.process(&blended.frame()).unwrap(), kind),
        "blended fields",
    );
}

on_both!(
    rgb_layouts_agree,
    yuv_layouts_and_matrices_agree_with_rgb,
    hdr_comes_back_to_the_standard_range,
    every_orientation_is_set_upright,
    wide_pixels_are_made_square,
    a_crop_keeps_the_whole_pictures_coordinates,
    fields_are_blended,
);
