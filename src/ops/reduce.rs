//! Reductions, whose results stay where the image is.

use super::Operand;
use super::pointwise::Function;
use crate::image::{Float, Image, Place};
use crate::{Error, Result, Size};

/// Each writes two words. NaN takes no part in an extreme.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Reduction {
    Sum,
    Mean,
    Min,
    Max,
    /// The least sample and the greatest.
    Range,
    /// The value, and its lowest row-major index as an integer.
    FindMin,
    FindMax,
}

/// A number that stays in the place of the image that it came from.
///
/// It is an operand for images and, with `+ - * /`, for other scalars and numbers. If computing it
/// failed, the error shows where it is read or used.
#[derive(Clone, Debug)]
pub struct Scalar(Result<Image, Failure>);

/// The errors that a scalar can meet, in a form that can be cloned.
#[derive(Clone, Debug)]
enum Failure {
    Places(Place, Place),
    Cuda(String),
}

impl Scalar {
    /// A number in `place`.
    pub fn new(value: f32, place: Place) -> Self {
        Self::of(Image::filled(Size::new(2, 1), place, value))
    }

    /// Waits for the number and reads it.
    pub fn get(&self) -> Result<f32> {
        Ok(self.read()?[0])
    }

    /// The square root.
    pub fn sqrt(&self) -> Self {
        Self::of(self.words().and_then(Image::sqrt))
    }

    /// The larger of this and `other`.
    pub fn max(&self, other: f32) -> Self {
        self.combined(Function::Maximum, other.into())
    }

    fn of(words: Result<Image>) -> Self {
        Self(words.map_err(|error| match error {
            Error::PlaceMismatch(a, b) => Failure::Places(a, b),
            Error::Cuda(cause) => Failure::Cuda(cause),
            other => Failure::Cuda(other.to_string()),
        }))
    }

    /// The number, and a second word.
    pub(super) fn words(&self) -> Result<&Image> {
        self.0.as_ref().map_err(|failure| match failure.clone() {
            Failure::Places(a, b) => Error::PlaceMismatch(a, b),
            Failure::Cuda(cause) => Error::Cuda(cause),
        })
    }

    fn read(&self) -> Result<[f32; 2]> {
        Ok(self.words()?.to(Place::Host)?.raster.row(0)[0])
    }

    pub(super) fn combined(&self, function: Function, other: Operand) -> Self {
        Self::of(self.words().and_then(|words| words.combined(function, &other)))
    }
}

/// The result of [`Image::find_max`] or [`Image::find_min`], still in the image's place.
#[derive(Clone, Debug)]
pub struct Found {
    words: Scalar,
    width: usize,
}

/// An extreme sample and its position.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Extreme {
    /// The column.
    pub x: usize,
    /// The row.
    pub y: usize,
    /// The sample.
    pub value: f32,
}

impl Found {
    /// The extreme value, without waiting for it.
    pub fn value(&self) -> Scalar {
        self.words.clone()
    }

    /// Waits for the search and reads its result.
    pub fn get(&self) -> Result<Extreme> {
        let [value, index] = self.words.read()?;
        let index = index.to_bits() as usize;
        Ok(Extreme { x: index % self.width, y: index / self.width, value })
    }
}

impl<T: Float> Image<T> {
    /// The least sample. NaN is ignored.
    pub fn min(&self) -> Scalar {
        Scalar::of(self.reduce(Reduction::Min))
    }

    /// The greatest sample. NaN is ignored.
    pub fn max(&self) -> Scalar {
        Scalar::of(self.reduce(Reduction::Max))
    }

    /// The sum of all samples.
    pub fn sum(&self) -> Scalar {
        Scalar::of(self.reduce(Reduction::Sum))
    }

    /// The mean of all samples.
    pub fn mean(&self) -> Scalar {
        Scalar::of(self.reduce(Reduction::Mean))
    }

    pub(super) fn reduce(&self, reduction: Reduction) -> Result<Image> {
        let mut out = self.output(Size::new(2, 1))?;
        run!(self.place(), reduce(reduction, &self.raster, &mut out.raster))?;
        Ok(out)
    }
}

impl Image {
    /// The greatest sample and its position. The lowest row-major index wins a tie.
    pub fn find_max(&self) -> Found {
        Found { words: Scalar::of(self.reduce(Reduction::FindMax)), width: self.size().width }
    }

    /// The least sample and its position. The lowest row-major index wins a tie.
    pub fn find_min(&self) -> Found {
        Found { words: Scalar::of(self.reduce(Reduction::FindMin)), width: self.size().width }
    }
}
