//! HMAX's first two layers (Serre, Wolf and Poggio, 2005): S1 simple cells and C1 complex cells.

use saliens::ops::{Image, Place, kernels};
use saliens::{Result, Size};

/// Each band's two filter sizes, and the side of its pooling window.
const BANDS: [([usize; 2], usize); 4] =
    [([7, 9], 8), ([11, 13], 10), ([15, 17], 12), ([19, 21], 14)];

/// S1: how well each neighborhood matches a Gabor patch of mean 0 and norm 1, from 0 to 1.
fn s1(picture: &Image, side: usize, degrees: f32) -> Result<Image> {
    let patch = kernels::hmax(degrees, 0.3, side, 4.0 - 0.025 * (side - 7) as f32)?;
    let patch = &patch - patch.mean();
    picture.convolve_normalized(&(&patch / patch.square()?.sum().sqrt()))
}

/// C1: the maximum over a band's two scales, and over windows that overlap by half.
fn c1(picture: &Image, (sides, window): ([usize; 2], usize), degrees: f32) -> Result<Image> {
    let strongest = s1(picture, sides[0], degrees)?.maximum(s1(picture, sides[1], degrees)?)?;
    strongest.max_pool(Size::new(window, window), Size::new(window / 2, window / 2))
}

fn main() -> Result<()> {
    // Horizontal stripes with a period of 6 pixels.
    let stripes = Image::from_fn(Size::new(256, 256), |_, y| if y % 6 < 3 { 255.0 } else { 0.0 })?;
    let picture = stripes.to(Place::auto())?;
    println!("mean C1 response on {}\nsizes      0°   45°   90°  135°", picture.place());
    for band in BANDS {
        print!("{:2}, {:2} ", band.0[0], band.0[1]);
        for degrees in [0.0, 45.0, 90.0, 135.0] {
            print!("{:6.2}", c1(&picture, band, degrees)?.mean().get()?);
        }
        println!();
    }
    Ok(())
}
