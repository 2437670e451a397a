//! Pictures that exclude or favor places.

use std::path::{Path, PathBuf};

use image::{DynamicImage, ImageDecoder, ImageReader, ImageResult};

use crate::image::Plane;
use crate::{Error, Result, Size};

/// What transparent pixels count as, as in every other picture.
const MID_GRAY: f32 = 0.5;
/// A mask keeps what is brighter than this share of its brightest. It lies above [`MID_GRAY`], so
/// white drawn on a transparent picture is kept, and black drawn on one is excluded.
const KEPT: f32 = 0.55;
/// White in a bias is this factor, and black its inverse.
const FAVOR: f32 = 4.0;

/// A mask and a bias, each a picture of any size that is stretched over the input.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Prior {
    /// Dark places are excluded.
    pub mask: Option<PathBuf>,
    /// Saliency is multiplied by 4 where it is white, 1 at mid gray and 1/4 where it is black.
    pub bias: Option<PathBuf>,
}

impl Prior {
    /// The factors for [`Engine::set_prior`](crate::Engine::set_prior).
    pub fn load(&self) -> Result<Option<Plane>> {
        let mask = self.mask.as_deref().map(mask).transpose()?;
        let bias = self.bias.as_deref().map(brightness).transpose()?.map(|mut bias| {
            for value in bias.padded_mut() {
                *value = FAVOR.powf(*value / MID_GRAY - 1.0);
            }
            bias
        });
        Ok(mask.into_iter().chain(bias).reduce(|a, b| product(&a, &b)))
    }

    /// The files' names, for the record of how maps were made. `null` without either.
    pub(crate) fn names(&self) -> serde_json::Value {
        let [mask, bias] =
            [&self.mask, &self.bias].map(|p| p.as_deref().map(Path::to_string_lossy));
        if *self == Self::default() {
            ().into()
        } else {
            serde_json::json!({ "mask": mask, "bias": bias })
        }
    }
}

/// Going by the brightest pixel also suits masks of 0 and 1, and of one color.
fn mask(path: &Path) -> Result<Plane> {
    let mut mask = brightness(path)?;
    let brightest = mask.samples().fold(0.0, f32::max);
    if brightest == 0.0 {
        return Err(Error::input(
            path.display(),
            "this mask is all black, which excludes everything",
        ));
    }
    mask.padded_mut().iter_mut().for_each(|value| *value = f32::from(*value > KEPT * brightest));
    Ok(mask)
}

/// An upright picture's luma, from 0 to 1.
fn brightness(path: &Path) -> Result<Plane> {
    let decode = || -> ImageResult<_> {
        let mut decoder = ImageReader::open(path)?.with_guessed_format()?.into_decoder()?;
        let orientation = decoder.orientation()?;
        let mut picture = DynamicImage::from_decoder(decoder)?;
        picture.apply_orientation(orientation);
        Ok(picture.into_luma_alpha16())
    };
    let picture = decode().map_err(|error| match error {
        image::ImageError::Unsupported(_) => Error::input(
            path.display(),
            "a mask or bias must be a JPEG, PNG, WebP, TIFF, BMP or PNM picture",
        ),
        error => Error::input(path.display(), error),
    })?;
    Ok(Plane::from_fn(Size::new(picture.width() as usize, picture.height() as usize), |x, y| {
        let [luma, alpha] = picture[(x as u32, y as u32)].0.map(|value| f32::from(value) / 65535.0);
        luma * alpha + MID_GRAY * (1.0 - alpha)
    }))
}

/// On the grid of the larger one.
fn product(a: &Plane, b: &Plane) -> Plane {
    let size = std::cmp::max_by_key(a.size(), b.size(), |size| size.area());
    let at = |plane: &Plane, x: usize, y: usize| {
        let Size { width, height } = plane.size();
        plane.at((2 * x + 1) * width / (2 * size.width), (2 * y + 1) * height / (2 * size.height))
    };
    Plane::from_fn(size, |x, y| at(a, x, y) * at(b, x, y))
}
