//! What [`Engine::compose`](crate::Engine::compose) draws.

use crate::image::{Frame, Geometry, Rect, Size};
use crate::model::reduction::Conversion;
use crate::{Error, Map, Result};

/// A map, enlarged bilinearly and drawn through the palette.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Heat {
    /// Which map.
    pub map: Map,
    /// Where on the canvas.
    pub rect: Rect,
    /// Value · gain, from 0 to 1, indexes the palette.
    pub gain: f32,
    /// Blend by the palette's alpha, and do not cover.
    pub overlay: bool,
}

/// The raster layers of a canvas, from back to front. Colors are `0xAARRGGBB`.
#[derive(Clone, Debug, PartialEq)]
pub struct Layers {
    /// Wherever nothing else is drawn.
    pub background: u32,
    /// Where the whole picture goes.
    pub picture: Option<Rect>,
    /// From cold to hot.
    pub palette: [u32; 256],
    /// At most [`Layers::MOST_HEAT`].
    pub heat: Vec<Heat>,
}

impl Layers {
    /// The most heat maps on a canvas.
    pub const MOST_HEAT: usize = 16;

    pub(crate) fn check(&self, canvas: Size) -> Result<()> {
        Frame::check_size(canvas)?;
        let mut rects = self.picture.into_iter().chain(self.heat.iter().map(|heat| heat.rect));
        if let Some(rect) = rects.find(|rect| !rect.fits(canvas)) {
            return Err(Error::Frame(format!(
                "a {} layer at {},{} does not fit a {canvas} canvas",
                rect.size(),
                rect.x,
                rect.y
            )));
        }
        if self.heat.len() > Self::MOST_HEAT {
            return Err(Error::Frame(format!(
                "a canvas takes at most {} heat maps",
                Self::MOST_HEAT
            )));
        }
        Ok(())
    }

    /// The whole picture, bars included, at the size of `rect`.
    pub(crate) fn conversion(frame: &Frame, rect: Rect) -> Conversion {
        Conversion {
            geometry: Geometry { crop: None, ..frame.geometry },
            ..Conversion::new(frame, rect.size())
        }
    }
}
