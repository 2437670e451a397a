//! Times every operator, and prints CSV. `ops_peers.py` sets OpenCV and PyTorch beside it.
//!
//!     cargo bench --bench ops -- [cpu|cuda] [WIDTHxHEIGHT]... [NAME]...

use std::hint::black_box;
use std::time::Duration;

use saliens::ops::Along::{Both, X, Y};
use saliens::ops::Binomial::{Five, Nine, Three};
use saliens::ops::{Bayer, Border, Contrast, Image, Place, Random, Rgb, kernels};
use saliens::{Result, Size};

/// Calls are timed in batches of about this long, and the best of several counts.
const BATCH: Duration = Duration::from_millis(2);
const BATCHES: usize = 7;

struct Bench {
    place: Place,
    size: Size,
    /// Parts of the names to run; none runs all.
    only: Vec<String>,
}

impl Bench {
    /// `bytes` is the least traffic for each pixel, or 0 if the operator is not memory-bound.
    fn time<T>(&self, name: &str, bytes: f64, mut call: impl FnMut() -> Result<T>) -> Result<()> {
        if !self.only.is_empty() && !self.only.iter().any(|part| name.contains(part)) {
            return Ok(());
        }
        let mut batch = |calls: u32| {
            let work = || (0..calls).try_for_each(|_| call().map(|out| drop(black_box(out))));
            self.place.time(work).map(|((), time)| time / calls)
        };
        // The first call loads kernels and fills the pool.
        batch(1)?;
        let calls = BATCH.div_duration_f64(batch(1)?).clamp(1.0, 200.0) as u32;
        let best = (0..BATCHES)
            .try_fold(Duration::MAX, |best, _| batch(calls).map(|time| time.min(best)))?;
        println!(
            "{name},{},{:.2},{:.0}",
            self.size,
            best.as_secs_f64() * 1e6,
            bytes * self.size.area() as f64
        );
        Ok(())
    }

    fn run(&self) -> Result<()> {
        let (size, place, mut random) = (self.size, self.place, Random::new(1));
        let mut noise = || random.uniform(size, place).map(|image| image * 255.0);
        let (a, b, mut c) = (noise()?, noise()?, noise()?);
        let (rgb, bytes) = (Image::<Rgb>::from_components([&a, &b, &c])?, a.to_u8()?);
        let (scalar, signed, small) = (a.mean(), &a - 128.0, a.decimate(8, 8)?);
        let (half, mut canvas) = (a.decimate(2, 2)?, rgb.deep_copy()?);
        let (inner, middle) = (Size::new(size.width - 16, size.height - 16), (100.0, 100.0));
        let (patch, color_patch) =
            (signed.crop((0, 0), inner)?, (&rgb - 128.0).crop((0, 0), inner)?);
        let [k3, k5] = [3, 5].map(|n| Random::new(2).uniform(Size::new(n, n), place));
        let (k3, k5, k11) = (k3?, k5?, kernels::hmax(30.0, 0.3, 11, 3.9)?.to(place)?);
        let (g7, g31) = (kernels::gaussian(1.0, Some(3))?, kernels::gaussian(5.0, Some(15))?);
        let (texture, xs) = (
            a.texture()?,
            Image::from_fn(size, |x, y| 0.99 * x as f32 + 0.01 * y as f32)?.to(place)?,
        );
        let ys = Image::from_fn(size, |x, y| 0.98 * y as f32 + 0.01 * x as f32)?.to(place)?;
        macro_rules! rows {
            ($($name:literal, $bytes:expr, $call:expr;)+) => {$(self.time($name, $bytes, || $call)?;)+};
        }
        rows! {
            "copy", 8.0, a.deep_copy();
            "fill", 4.0, c.fill(1.0);
            "to_f32", 5.0, bytes.to_f32();
            "to_u8", 5.0, a.to_u8();
            "add", 12.0, a.try_add(&b);
            "subtract", 12.0, a.try_sub(&b);
            "multiply", 12.0, a.try_mul(&b);
            "divide", 12.0, a.try_div(&b);
            "add_in_place", 12.0, c.try_add_assign(&b);
            "multiply_number", 8.0, a.try_mul(3.0);
            "divide_scalar", 8.0, a.try_div(&scalar);
            "maximum", 12.0, a.maximum(&b);
            "quadrature_energy", 12.0, a.quadrature_energy(&b);
            "abs", 8.0, signed.abs();
            "square", 8.0, a.square();
            "sqrt", 8.0, a.sqrt();
            "clamp", 8.0, a.clamp(80.0..=160.0);
            "rectify", 8.0, signed.rectify();
            "normalize", 12.0, a.normalize(0.0..=10.0);
            "min", 4.0, Ok(a.min());
            "max", 4.0, Ok(a.max());
            "sum", 4.0, Ok(a.sum());
            "mean", 4.0, Ok(a.mean());
            "find_max", 4.0, Ok(a.find_max());
            "find_min", 4.0, Ok(a.find_min());
            "luminance", 16.0, rgb.luminance();
            "luminance_ntsc", 16.0, rgb.luminance_ntsc();
            "components", 24.0, rgb.components();
            "to_rgb", 16.0, a.to_rgb();
            "opponency", 20.0, rgb.opponency(25.5, 0.0..=255.0);
            "demosaic", 16.0, a.demosaic(Bayer::Gbrg);
            "low_pass_3", 8.0, a.low_pass(Three, Both);
            "low_pass_5", 8.0, a.low_pass(Five, Both);
            "low_pass_9", 8.0, a.low_pass(Nine, Both);
            "low_pass_9_x", 8.0, a.low_pass(Nine, X);
            "low_pass_9_y", 8.0, a.low_pass(Nine, Y);
            "halve_5", 5.0, a.low_pass_halve(Five, Both);
            "halve_9", 5.0, a.low_pass_halve(Nine, Both);
            "halve_5_x", 6.0, a.low_pass_halve(Five, X);
            "halve_5_y", 6.0, a.low_pass_halve(Five, Y);
            "separable_7", 8.0, a.convolve_along(&g7, Both, Border::Replicate);
            "separable_31", 0.0, a.convolve_along(&g31, Both, Border::Clean);
            "convolve_3x3", 8.0, a.convolve(&k3, Border::Zero);
            "convolve_5x5", 8.0, a.convolve(&k5, Border::Replicate);
            "convolve_5x5_clean", 8.0, a.convolve(&k5, Border::Clean);
            "convolve_5x5_mean", 8.0, a.convolve(&k5, Border::Mean);
            "convolve_11x11", 0.0, a.convolve(&k11, Border::Zero);
            "convolve_normalized", 0.0, a.convolve_normalized(&k11);
            "decimate", 3.0, a.decimate(2, 2);
            "average_2x2", 5.0, a.average_2x2();
            "local_average", 4.0625, a.local_average(8);
            "local_max", 4.0625, a.local_max(8);
            "max_pool", 4.25, a.max_pool(Size::new(8, 8), Size::new(4, 4));
            "rescale_down", 6.25, a.rescale(size.scaled(0.75));
            "rescale_up", 5.0, half.rescale(size);
            "rescale_rgb", 18.75, rgb.rescale(size.scaled(0.75));
            "shift", 8.0, a.shift(1.5, -0.25);
            "texture_sample", 16.0, texture.sample(&xs, &ys);
            "gaussian_pyramid", 0.0, a.gaussian_pyramid(7, Five);
            "laplacian_pyramid", 0.0, a.laplacian_pyramid(7, Five);
            "oriented_pyramid", 0.0, a.oriented_pyramid(7, 45.0);
            "modulate", 12.0, a.modulate((0.5, -1.25), 10.0);
            "oriented_energy", 0.0, a.oriented_energy(1.5, 45.0, 10.0);
            "center_surround", 8.0625, a.center_surround(&small, Contrast::Absolute);
            "center_surround_attenuated", 8.0625, a.center_surround(&small, Contrast::Attenuated);
            "center_surround_on_off", 12.0625, a.center_surround_on_off(&small);
            "uniform", 4.0, Random::new(1).uniform(size, place);
            "background_noise", 0.0, c.add_background_noise(&mut Random::new(1), 1.0);
            "crop", 8.0, a.crop((5, 7), inner);
            "crop_u8", 2.0, bytes.crop((5, 7), inner);
            "paste", 8.0, c.paste(&patch, (5, 7));
            "paste_rgb", 24.0, canvas.paste(&color_patch, (5, 7));
            "overlay", 12.0, c.overlay(&patch, (5, 7));
            "overlay_rgb", 36.0, canvas.overlay(&color_patch, (5, 7));
            "fill_rect", 4.0, c.fill_rect((5, 7), inner, 7.0);
            "fill_rect_rgb", 12.0, canvas.fill_rect((5, 7), inner, [1.0, 2.0, 3.0]);
            "inertia_map", 4.0, Image::inertia_map(size, place, middle, 30.0, 100.0);
            "inhibit", 8.0, c.inhibit(1.0, middle, 30.0, 16.0);
        }
        // Zeros, since repeated attenuation would reach subnormal numbers.
        c.clear()?;
        self.time("attenuate_borders", 0.0, || c.attenuate_borders(size.width / 20))
    }
}

fn main() -> Result<()> {
    let (mut place, mut sizes, mut only) = (None, Vec::new(), Vec::new());
    for argument in std::env::args().skip(1).filter(|argument| !argument.starts_with('-')) {
        match (argument.as_str(), argument.parse::<Size>()) {
            ("cpu", _) => place = Some(Place::Host),
            ("cuda", _) => place = Some(Place::Cuda(0)),
            (_, Ok(size)) if size.width.min(size.height) > 16 => sizes.push(size),
            _ => only.push(argument),
        }
    }
    if sizes.is_empty() {
        sizes = vec![Size::new(640, 480), Size::new(3840, 2160)];
    }
    let place = place.unwrap_or_else(Place::auto);
    println!("operator,size,microseconds,bytes");
    sizes.into_iter().try_for_each(|size| Bench { place, size, only: only.clone() }.run())
}
