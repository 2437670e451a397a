//! A procedural harbor on a misty morning with one attraction for each channel.
//!
//! | Channel | Attraction |
//! |---|---|
//! | intensity | the sun |
//! | color | the balloon that turns red |
//! | orientation | the leaning post |
//! | flicker | the lighthouse |
//! | motion | the sailboat |

use std::f32::consts::TAU;

use crate::Size;

type Rgb = [f32; 3];
type Point = (f32, f32);

/// The scene is laid out in pixels of this size, and stretched to any other.
const STAGE: Point = (1280.0, 720.0);
const HORIZON: f32 = 430.0;
const SUN: Point = (230.0, 150.0);
const RIPPLE: Rgb = [118.0, 144.0, 178.0];
/// Both have the same luminance, so turning from one to the other is no flicker.
const TEAL: Rgb = [104.0, 158.0, 170.0];
const RED: Rgb = [252.0, 90.0, 90.0];
const LAMP: Point = (1110.0, 292.0);

/// The demo scene. It repeats every [`Scene::PERIOD`] seconds.
pub struct Scene {
    size: Size,
    /// Everything that stands still, as packed RGB.
    backdrop: Vec<u8>,
}

impl Scene {
    /// The size at which the demo is shown.
    pub const SIZE: Size = Size::new(1280, 720);
    /// The frames a second at which the demo is shown.
    pub const RATE: u32 = 30;
    /// Seconds until the scene repeats.
    pub const PERIOD: f64 = 10.0;

    /// The scene at this size.
    pub fn new(size: Size) -> Self {
        let mut backdrop = vec![0; 3 * size.area()];
        let mut brush = Brush { rgb: &mut backdrop, size };
        brush.landscape();
        brush.sun();
        for (x, y, radius) in [(500, 205, 22), (596, 112, 26), (822, 104, 23), (905, 215, 20)] {
            brush.balloon((x as f32, y as f32), radius as f32, TEAL);
        }
        brush.posts();
        brush.lighthouse();
        Self { size, backdrop }
    }

    /// The size of its frames.
    pub fn size(&self) -> Size {
        self.size
    }

    /// Makes `rgb` the packed RGB frame at `time` seconds, keeping its memory.
    pub fn draw(&self, time: f64, rgb: &mut Vec<u8>) {
        rgb.clone_from(&self.backdrop);
        let time = time.rem_euclid(Self::PERIOD) as f32;
        let mut brush = Brush { rgb, size: self.size };
        // Each attraction outdraws those before it, so they come on one after another.
        let blush = ease((time - 0.9) / 0.5) - ease((time - 9.5) / 0.5);
        brush.balloon((712.0, 196.0), 29.0, mix(TEAL, RED, blush));
        let flashes = (time - 2.0).max(0.0) * 1.875;
        brush.lamp(1.0 - (2.0 * flashes.fract() - 1.0).abs());
        let voyage = (time - 3.5).max(0.0) / 6.5;
        brush.boat(850.0 - 210.0 * (TAU * voyage).cos(), 585.0);
    }
}

/// 0 below 0, 1 above 1, and smooth between.
fn ease(t: f32) -> f32 {
    let t = t.clamp(0.0, 1.0);
    t * t * (3.0 - 2.0 * t)
}

fn mix(from: Rgb, to: Rgb, share: f32) -> Rgb {
    std::array::from_fn(|i| from[i] + (to[i] - from[i]) * share)
}

/// Paints in the coordinates of [`STAGE`].
struct Brush<'a> {
    rgb: &'a mut [u8],
    size: Size,
}

impl Brush<'_> {
    fn landscape(&mut self) {
        self.paint((0.0, 0.0), STAGE, |_, y| {
            let sky = mix([112.0, 146.0, 198.0], [220.0, 190.0, 182.0], (y / HORIZON).powi(2));
            let depth = ease((y - HORIZON) / (STAGE.1 - HORIZON) * 1.3);
            let water = mix([172.0, 174.0, 196.0], [116.0, 150.0, 188.0], depth);
            (if y < HORIZON { sky } else { water }, 1.0)
        });
        let ranges = [(62.0, 0.9, [172.0, 168.0, 190.0]), (30.0, 4.0, [150.0, 156.0, 184.0])];
        for (height, phase, color) in ranges {
            self.paint((0.0, HORIZON - 110.0), (STAGE.0, HORIZON + 90.0), |x, y| {
                let wave = |length: f32| (x / length + phase).sin();
                let ridge = height + 20.0 * wave(130.0) + 8.0 * wave(47.0);
                let (inside, above) = (ridge - (y - HORIZON).abs(), y < HORIZON);
                (color, if above { ease(inside / 2.0) } else { 0.3 * ease(inside / 24.0) })
            });
        }
    }

    /// A disc is an edge at every angle, so the sun is kept fainter than the posts.
    fn sun(&mut self) {
        self.glow(SUN, 80.0, [225.0, 238.0, 255.0], 0.6);
        self.ellipse(SUN, (26.0, 26.0), [232.0, 242.0, 255.0]);
    }

    fn balloon(&mut self, (x, y): Point, r: f32, color: Rgb) {
        let at = |dx: f32, dy: f32| (x + dx * r, y + dy * r);
        self.polygon(&[at(-0.8, 0.6), at(0.8, 0.6), at(0.2, 1.35), at(-0.2, 1.35)], color);
        self.ellipse((x, y), (r, r), color);
        self.ellipse(at(0.0, 0.15), (0.58 * r, 1.14 * r), mix(color, [255.0; 3], 0.16));
        self.ellipse(at(0.0, 0.15), (0.22 * r, 1.15 * r), color);
        let basket = [at(-0.17, 1.5), at(0.17, 1.5), at(0.13, 1.75), at(-0.13, 1.75)];
        self.polygon(&basket, [128.0, 124.0, 140.0]);
    }

    fn posts(&mut self) {
        for index in 0..21 {
            let (column, row) = ((index % 7) as f32, (index / 7) as f32);
            let (x, y) = (96.0 + 66.0 * column - 14.0 * row, 520.0 + 66.0 * row);
            let lean = if index == 10 { TAU / 5.5 } else { 0.0 };
            let (sin, cos) = lean.sin_cos();
            let at = |dx: f32, dy: f32| (x + dx * cos - dy * sin, y + dx * sin + dy * cos);
            self.ellipse(at(0.0, 21.0), (12.0, 2.5), RIPPLE);
            let post = [at(-3.5, -21.0), at(3.5, -21.0), at(3.5, 21.0), at(-3.5, 21.0)];
            self.polygon(&post, [16.0, 26.0, 46.0]);
        }
    }

    fn lighthouse(&mut self) {
        let at = |dx: f32, dy: f32| (LAMP.0 + dx, LAMP.1 + dy);
        let (dark, light) = ([140.0, 148.0, 170.0], [200.0, 198.0, 206.0]);
        for band in 0..5 {
            let (top, bottom) = (14.0 + 27.0 * band as f32, 149.0);
            let (narrow, wide) = (11.0 + top / 16.0, 11.0 + bottom / 16.0);
            let tower = [at(-narrow, top), at(narrow, top), at(wide, bottom), at(-wide, bottom)];
            self.polygon(&tower, if band % 2 == 0 { light } else { mix(dark, light, 0.3) });
        }
        self.polygon(&[at(-10.0, -11.0), at(10.0, -11.0), at(10.0, 11.0), at(-10.0, 11.0)], dark);
        self.polygon(&[at(-17.0, 10.0), at(17.0, 10.0), at(14.0, 16.0), at(-14.0, 16.0)], dark);
        self.polygon(&[at(0.0, -26.0), at(15.0, -10.0), at(-15.0, -10.0)], dark);
        let rock = [at(-34.0, 143.0), at(30.0, 140.0), at(78.0, 164.0), at(-70.0, 164.0)];
        self.polygon(&rock, dark);
    }

    fn lamp(&mut self, brightness: f32) {
        self.glow(LAMP, 58.0, [255.0, 250.0, 245.0], 2.0 * brightness);
    }

    fn boat(&mut self, x: f32, y: f32) {
        let at = |dx: f32, dy: f32| (x + dx, y + dy);
        self.ellipse(at(0.0, 13.0), (46.0, 4.0), RIPPLE);
        self.polygon(&[at(-2.0, -70.0), at(-2.0, -5.0), at(-34.0, -5.0)], [186.0, 198.0, 222.0]);
        self.polygon(&[at(2.0, -58.0), at(28.0, -5.0), at(2.0, -5.0)], [168.0, 182.0, 212.0]);
        let hull = [at(-38.0, 0.0), at(38.0, 0.0), at(26.0, 13.0), at(-28.0, 13.0)];
        self.polygon(&hull, [92.0, 112.0, 150.0]);
    }

    fn glow(&mut self, (cx, cy): Point, radius: f32, color: Rgb, strength: f32) {
        self.paint((cx - radius, cy - radius), (cx + radius, cy + radius), |x, y| {
            let near = 1.0 - (x - cx).hypot(y - cy) / radius;
            (color, strength * near.max(0.0).powi(2))
        });
    }

    fn ellipse(&mut self, (cx, cy): Point, (rx, ry): Point, color: Rgb) {
        self.paint((cx - rx, cy - ry), (cx + rx, cy + ry), |x, y| {
            (color, 0.5 + (1.0 - ((x - cx) / rx).hypot((y - cy) / ry)) * rx.min(ry))
        });
    }

    /// A convex polygon whose corners run clockwise.
    fn polygon<const N: usize>(&mut self, corners: &[Point; N], color: Rgb) {
        let bound = |pick: fn(f32, f32) -> f32| {
            corners.iter().fold(corners[0], |a, b| (pick(a.0, b.0), pick(a.1, b.1)))
        };
        let edges: [_; N] = std::array::from_fn(|i| {
            let (from, to) = (corners[i], corners[(i + 1) % N]);
            let length = (to.0 - from.0).hypot(to.1 - from.1);
            (from, ((from.1 - to.1) / length, (to.0 - from.0) / length))
        });
        self.paint(bound(f32::min), bound(f32::max), |x, y| {
            let depths =
                edges.iter().map(|(p, inward)| (x - p.0) * inward.0 + (y - p.1) * inward.1);
            (color, 0.5 + depths.fold(f32::MAX, f32::min))
        });
    }

    /// Lays `shade`'s color, by its opacity, over each pixel between two corners.
    fn paint(&mut self, from: Point, to: Point, shade: impl Fn(f32, f32) -> (Rgb, f32)) {
        let Size { width, height } = self.size;
        let step = (STAGE.0 / width as f32, STAGE.1 / height as f32);
        let span = |from: f32, to: f32, step: f32, side: usize| {
            (from / step - 1.0) as usize..((to / step + 2.0) as usize).min(side)
        };
        for row in span(from.1, to.1, step.1, height) {
            for column in span(from.0, to.0, step.0, width) {
                let (color, opacity) =
                    shade((column as f32 + 0.5) * step.0, (row as f32 + 0.5) * step.1);
                let pixel = &mut self.rgb[3 * (row * width + column)..][..3];
                let under = std::array::from_fn(|i| f32::from(pixel[i]));
                let mixed = mix(under, color, opacity.clamp(0.0, 1.0));
                pixel.copy_from_slice(&mixed.map(|value| (value + 0.5) as u8));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn frame(scene: &Scene, time: f64) -> Vec<u8> {
        let mut rgb = Vec::new();
        scene.draw(time, &mut rgb);
        rgb
    }

    #[test]
    fn the_scene_changes_and_repeats() {
        let scene = Scene::new(Size::new(320, 180));
        assert_ne!(frame(&scene, 5.0), frame(&scene, 5.1));
        assert_eq!(frame(&scene, 5.0), frame(&scene, 5.0 + Scene::PERIOD));
    }

    #[test]
    fn each_channel_draws_attention_to_its_attraction() {
        use crate::{Channel, Config, Engine, Frame, Options, PixelFormat};

        let scene = Scene::new(Scene::SIZE);
        let mut engine = Engine::new(Config::default(), Options::default()).unwrap();
        let mut unseen = vec![
            (Channel::Intensity, SUN),
            (Channel::Color, (712.0, 196.0)),
            (Channel::Orientation, (280.0, 586.0)),
            (Channel::Flicker, LAMP),
            (Channel::Motion, (780.0, 560.0)),
        ];
        for time in (0..6 * Scene::RATE).map(|index| f64::from(index) / f64::from(Scene::RATE)) {
            let rgb = frame(&scene, time);
            let frame = Frame::packed(PixelFormat::RGB, Scene::SIZE, &rgb).unwrap().at(time);
            let seen = engine.process(&frame).unwrap().targets[0];
            unseen
                .retain(|&(c, (x, y))| c != seen.channel || (x - seen.x).hypot(y - seen.y) > 30.0);
        }
        assert_eq!(unseen, []);
    }

    #[test]
    fn any_size_is_filled() {
        for size in [Size::new(1, 1), Size::new(333, 7), Size::new(5, 257)] {
            let rgb = frame(&Scene::new(size), 6.25);
            assert_eq!(rgb.len(), 3 * size.area());
            assert!(rgb.iter().all(|&value| value > 0));
        }
    }
}
