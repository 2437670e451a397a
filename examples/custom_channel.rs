//! A saliency channel of your own, from image operators: it finds the patch of unlike grain.

use saliens::ops::{Along, Binomial, Border, Contrast, Image, Place, Random, kernels};
use saliens::{Result, Size};

/// The level of the channel's map: one cell for 16×16 pixels.
const MAP_LEVEL: usize = 4;

/// Lets a lone peak grow and many peaks suppress each other. Nothing here waits for the host.
fn compete(map: &Image) -> Result<Image> {
    let (map, side) = (map.normalize(0.0..=10.0)?, map.size().longer_side() as f32);
    let blur = |share: f32| {
        map.convolve_along(&kernels::gaussian(share * side, None)?, Along::Both, Border::Clean)
    };
    (&map + 0.25 * blur(0.02)? - 1.25 * blur(0.25)? - 0.02 * map.max()).rectify()
}

/// The conspicuity of local roughness.
fn grain(luminance: &Image) -> Result<Image> {
    let roughness = (luminance - luminance.low_pass(Binomial::Five, Along::Both)?).abs()?;
    let levels = roughness.gaussian_pyramid(9, Binomial::Five)?;
    let mut sum = Image::new(levels[MAP_LEVEL].size(), luminance.place())?;
    for center in 2..=MAP_LEVEL {
        for surround in [center + 3, center + 4] {
            let contrast =
                levels[center].center_surround(&levels[surround], Contrast::Attenuated)?;
            sum += compete(&contrast.local_average(1 << (MAP_LEVEL - center))?)?;
        }
    }
    compete(&sum)
}

fn main() -> Result<()> {
    // Noise, with a smoother patch of the same mean around (400, 176).
    let place = Place::auto();
    let mut picture = Random::new(1).uniform(Size::new(640, 480), place)? * 255.0;
    let patch =
        picture.crop((376, 152), Size::new(48, 48))?.low_pass(Binomial::Nine, Along::Both)?;
    picture.paste(&patch, (376, 152))?;

    let peak = grain(&picture)?.find_max().get()?;
    let [x, y] = [peak.x, peak.y].map(|cell| (cell << MAP_LEVEL) + 8);
    println!("on {place}, the grain stands out most around ({x}, {y})");
    Ok(())
}
