//! Filtered sampling at arbitrary positions.

use crate::Result;
use crate::image::Image;

/// A view of an image for bilinear sampling. It keeps the pixels as they were when it was made.
///
/// A GPU samples through its texture units, which round positions to 1/256 of a pixel.
pub struct Texture {
    /// It comes first, so that it is dropped before the pixels.
    #[cfg(feature = "cuda")]
    object: Option<super::cuda::TextureObject>,
    image: Image,
}

impl Image {
    /// A view for filtered sampling.
    pub fn texture(&self) -> Result<Texture> {
        // Texture units need the alignment of the pool's memory.
        #[cfg(feature = "cuda")]
        if let Some(gpu) = self.place().gpu()? {
            let image = if self.raster.is_pooled() { self.clone() } else { self.deep_copy()? };
            return Ok(Texture { object: Some(gpu.texture(&image.raster)?), image });
        }
        Ok(Texture {
            #[cfg(feature = "cuda")]
            object: None,
            image: self.clone(),
        })
    }
}

impl Texture {
    /// The image at the positions that `x` and `y` hold. Pixel centers are at whole numbers, and
    /// positions are clamped to the image. NaN counts as 0.
    pub fn sample(&self, x: &Image, y: &Image) -> Result<Image> {
        x.check_match(y)?;
        self.image.place().check(x.place())?;
        let mut out = x.output(x.size())?;
        #[cfg(feature = "cuda")]
        if let Some(object) = &self.object {
            object.sample([&x.raster, &y.raster], &out.raster)?;
            return Ok(out);
        }
        super::cpu::sample(&self.image.raster, [&x.raster, &y.raster], &mut out.raster);
        Ok(out)
    }
}

impl std::fmt::Debug for Texture {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Texture").field(&self.image).finish()
    }
}
