//! Drawn scenes, and comparison of maps.

use saliens::image::Plane;
use saliens::{Analysis, Backend, Config, Engine, Frame, Map, Options, PixelFormat, Size};

/// Two results agree if they differ by at most this share of the larger map's maximum.
pub const TOLERANCE: f32 = 1e-4;

pub type Rgb = [u8; 3];

pub fn engine(config: impl Into<Config>, backend: Backend) -> Engine {
    Engine::new(
        config.into(),
        Options { backend, threads: 1, all_maps: true, ..Options::default() },
    )
    .unwrap()
}

pub fn config(settings: &[&str]) -> Config {
    settings.iter().fold(Config::default(), |config, setting| config.with_setting(setting).unwrap())
}

pub fn peak(map: &Plane) -> f32 {
    map.samples().fold(0.0, |peak, value| peak.max(value.abs()))
}

/// Names the worst cell if it differs by more than `tolerance` times `scale`.
#[track_caller]
pub fn assert_within(found: &Plane, expected: &Plane, tolerance: f32, scale: f32, what: &str) {
    assert_eq!(found.size(), expected.size(), "{what}");
    let errors = found.samples().zip(expected.samples()).map(|(a, b)| (a - b).abs());
    let (index, error) = errors.enumerate().max_by(|a, b| a.1.total_cmp(&b.1)).unwrap();
    let (x, y) = (index % found.size().width, index / found.size().width);
    assert!(
        error <= tolerance * scale,
        "{what}: {} for {} at {x},{y}; the scale is {scale}",
        found.at(x, y),
        expected.at(x, y)
    );
}

#[track_caller]
pub fn assert_close(found: &Plane, expected: &Plane, what: &str) {
    assert_within(found, expected, TOLERANCE, peak(expected), what);
}

pub fn map(analysis: &Analysis, map: Map) -> &Plane {
    analysis.map(map).unwrap()
}

/// An RGB picture to draw on.
#[derive(Clone)]
pub struct Picture {
    pub size: Size,
    pub pixels: Vec<Rgb>,
}

impl Picture {
    pub fn from_fn(size: Size, mut pixel: impl FnMut(usize, usize) -> Rgb) -> Self {
        Self {
            size,
            pixels: (0..size.area()).map(|i| pixel(i % size.width, i / size.width)).collect(),
        }
    }

    pub fn flat(size: Size, color: Rgb) -> Self {
        Self { size, pixels: vec![color; size.area()] }
    }

    /// Colored blotches at two scales with some grain, moved `shift` pixels to the left.
    pub fn textured(size: Size, seed: u64, shift: usize) -> Self {
        let cell = |x: usize, y: usize, side: usize| {
            let mut hasher = std::hash::DefaultHasher::new();
            std::hash::Hash::hash(&(seed, x / side, y / side, side), &mut hasher);
            std::hash::Hasher::finish(&hasher).to_le_bytes()
        };
        Self::from_fn(size, |x, y| {
            let [coarse, fine, grain] = [37, 9, 1].map(|side| cell(x + shift, y, side));
            [0, 1, 2].map(|c| 24 + coarse[c] / 2 + fine[c] / 4 + grain[c] / 16)
        })
    }

    /// Paints where `distance`, from an outline around (x, y), is negative; edges are smooth.
    fn paint(
        &mut self,
        (x, y): (f32, f32),
        reach: f32,
        color: Rgb,
        distance: impl Fn(f32, f32) -> f32,
    ) {
        let around = |at: f32, side: usize| {
            (at - reach - 1.0) as usize..side.min((at + reach + 2.0) as usize)
        };
        for row in around(y, self.size.height) {
            for column in around(x, self.size.width) {
                let cover =
                    (0.5 - distance(column as f32 + 0.5 - x, row as f32 + 0.5 - y)).clamp(0.0, 1.0);
                let pixel = &mut self.pixels[row * self.size.width + column];
                *pixel = [0, 1, 2].map(|c| {
                    (f32::from(pixel[c]) * (1.0 - cover) + f32::from(color[c]) * cover).round()
                        as u8
                });
            }
        }
    }

    pub fn disc(&mut self, at: (f32, f32), radius: f32, color: Rgb) {
        self.paint(at, radius, color, |x, y| x.hypot(y) - radius);
    }

    /// A bar a quarter as wide as it is long, `degrees` from upright.
    pub fn bar(&mut self, at: (f32, f32), length: f32, degrees: f32, color: Rgb) {
        let (sin, cos) = degrees.to_radians().sin_cos();
        self.paint(at, length, color, |x, y| {
            ((x * cos + y * sin).abs() - length / 8.0).max((y * cos - x * sin).abs() - length / 2.0)
        });
    }

    /// Adds Gaussian noise to each sample, or the same to all three of a pixel.
    pub fn noisy(mut self, sigma: f32, gray: bool, random: &mut fastrand::Rng) -> Self {
        let mut normal = || {
            (-2.0 * (1.0 - random.f32()).ln()).sqrt() * (std::f32::consts::TAU * random.f32()).cos()
        };
        for pixel in &mut self.pixels {
            let shared = normal();
            *pixel = pixel.map(|value| {
                (f32::from(value) + sigma * if gray { shared } else { normal() }).round() as u8
            });
        }
        self
    }

    pub fn frame(&self) -> Frame<'_> {
        Frame::packed(PixelFormat::RGB, self.size, self.pixels.as_flattened()).unwrap()
    }
}

/// The analysis of the last of some pictures, in a new sequence.
pub fn analyze(engine: &mut Engine, pictures: &[Picture]) -> Analysis {
    engine.reset();
    pictures.iter().map(|picture| engine.process(&picture.frame()).unwrap().clone()).last().unwrap()
}
