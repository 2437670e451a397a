//! Arithmetic and other functions of single samples.

use std::ops::RangeInclusive;

use super::reduce::Reduction;
use super::{Scalar, all_finite, require};
use crate::Result;
use crate::image::{Float, Image, Pixel, Raster};

/// A function of a sample a and an operand b.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Function {
    Add,
    Subtract,
    Multiply,
    Divide,
    /// b − a.
    SubtractFrom,
    /// b / a.
    DivideInto,
    Maximum,
    Minimum,
    Magnitude,
    Abs,
    Square,
    Sqrt,
    /// To the range.
    Clamp,
    /// To the range, from the least and the greatest sample, which b holds.
    Normalize,
}

/// The b of a [`Function`].
#[derive(Clone, Copy)]
pub(super) enum Second<'a> {
    Number(f32),
    Scalar(&'a Raster),
    Image(&'a Raster),
}

#[derive(Clone, Copy)]
pub(super) struct Pointwise<'a> {
    pub function: Function,
    pub second: Second<'a>,
    pub range: [f32; 2],
}

impl<'a> Pointwise<'a> {
    fn unary(function: Function) -> Self {
        Self { function, second: Second::Number(0.0), range: [0.0; 2] }
    }

    fn normalize(extremes: &'a Image, range: RangeInclusive<f32>) -> Result<Self> {
        let range: [f32; 2] = range.into_inner().into();
        require(all_finite(&range), "the range to normalize to must be finite")?;
        Ok(Self { function: Function::Normalize, second: Second::Scalar(&extremes.raster), range })
    }

    fn clamp(range: RangeInclusive<f32>) -> Result<Self> {
        require(!range.is_empty(), "the range to clamp to is empty")?;
        Ok(Self { range: range.into_inner().into(), ..Self::unary(Function::Clamp) })
    }
}

/// The right side of an arithmetic operator: an `f32`, a [`Scalar`] or an [`Image`], or a reference.
#[derive(Clone, Debug)]
pub enum Operand<T: Float = f32> {
    /// A number on the host.
    Number(f32),
    /// A number in the image's place.
    Scalar(Scalar),
    /// An image of the same size and place.
    Image(Image<T>),
}

macro_rules! operands {
    ($($variant:ident($type:ty)),+) => {$(
        impl<T: Float> From<$type> for Operand<T> {
            fn from(value: $type) -> Self {
                Self::$variant(value)
            }
        }

        impl<T: Float> From<&$type> for Operand<T> {
            fn from(value: &$type) -> Self {
                Self::$variant(value.clone())
            }
        }
    )+};
}

operands!(Number(f32), Scalar(Scalar), Image(Image<T>));

macro_rules! arithmetic {
    ($($sign:literal: $function:ident, $new:ident, $in_place:ident;)+) => {$(
        #[doc = concat!("`self ", $sign, " other`, in plain IEEE arithmetic.")]
        pub fn $new(&self, other: impl Into<Operand<T>>) -> Result<Self> {
            self.combined(Function::$function, &other.into())
        }

        #[doc = concat!("`self ", $sign, "= other`.")]
        pub fn $in_place(&mut self, other: impl Into<Operand<T>>) -> Result<()> {
            self.combine(Function::$function, &other.into())
        }
    )+};
}

impl<T: Float> Image<T> {
    arithmetic! {
        "+": Add, try_add, try_add_assign;
        "-": Subtract, try_sub, try_sub_assign;
        "*": Multiply, try_mul, try_mul_assign;
        "/": Divide, try_div, try_div_assign;
    }

    /// The larger of each sample and `other`.
    pub fn maximum(&self, other: impl Into<Operand<T>>) -> Result<Self> {
        self.combined(Function::Maximum, &other.into())
    }

    /// The smaller of each sample and `other`.
    pub fn minimum(&self, other: impl Into<Operand<T>>) -> Result<Self> {
        self.combined(Function::Minimum, &other.into())
    }

    /// √(a² + b²): the energy of a pair of responses in quadrature.
    pub fn quadrature_energy(&self, other: &Self) -> Result<Self> {
        self.combined(Function::Magnitude, &other.into())
    }

    /// |a|.
    pub fn abs(&self) -> Result<Self> {
        self.mapped(Pointwise::unary(Function::Abs))
    }

    /// [`Image::abs`] in place.
    pub fn abs_in_place(&mut self) -> Result<()> {
        self.map(Pointwise::unary(Function::Abs))
    }

    /// a².
    pub fn square(&self) -> Result<Self> {
        self.mapped(Pointwise::unary(Function::Square))
    }

    /// √a.
    pub fn sqrt(&self) -> Result<Self> {
        self.mapped(Pointwise::unary(Function::Sqrt))
    }

    /// Limits each sample to `range`. NaN passes through.
    pub fn clamp(&self, range: RangeInclusive<f32>) -> Result<Self> {
        self.mapped(Pointwise::clamp(range)?)
    }

    /// [`Image::clamp`] in place.
    pub fn clamp_in_place(&mut self, range: RangeInclusive<f32>) -> Result<()> {
        self.map(Pointwise::clamp(range)?)
    }

    /// max(a, 0). NaN passes through.
    pub fn rectify(&self) -> Result<Self> {
        self.clamp(0.0..=f32::INFINITY)
    }

    /// [`Image::rectify`] in place.
    pub fn rectify_in_place(&mut self) -> Result<()> {
        self.clamp_in_place(0.0..=f32::INFINITY)
    }

    /// Stretches the samples linearly to fill `range`. A flat image gives the range's start.
    pub fn normalize(&self, range: RangeInclusive<f32>) -> Result<Self> {
        let extremes = self.reduce(Reduction::Range)?;
        self.mapped(Pointwise::normalize(&extremes, range)?)
    }

    /// [`Image::normalize`] in place.
    pub fn normalize_in_place(&mut self, range: RangeInclusive<f32>) -> Result<()> {
        let extremes = self.reduce(Reduction::Range)?;
        self.map(Pointwise::normalize(&extremes, range)?)
    }

    /// Rounds to the nearest of 0 to 255, halves to even. NaN gives 0.
    pub fn to_u8(&self) -> Result<Image<T::Bytes>> {
        let mut out = self.output(self.size())?;
        run!(self.place(), to_bytes(&self.raster, &mut out.raster))?;
        Ok(out)
    }

    pub(super) fn combined(&self, function: Function, other: &Operand<T>) -> Result<Self> {
        self.mapped(self.with(function, other)?)
    }

    pub(super) fn combine(&mut self, function: Function, other: &Operand<T>) -> Result<()> {
        self.map(self.with(function, other)?)
    }

    fn with<'a>(&self, function: Function, other: &'a Operand<T>) -> Result<Pointwise<'a>> {
        let second = match other {
            Operand::Number(number) => Second::Number(*number),
            Operand::Scalar(scalar) => {
                let words = scalar.words()?;
                self.place().check(words.place())?;
                Second::Scalar(&words.raster)
            }
            Operand::Image(image) => {
                self.check_match(image)?;
                Second::Image(&image.raster)
            }
        };
        Ok(Pointwise { second, ..Pointwise::unary(function) })
    }

    fn mapped(&self, job: Pointwise) -> Result<Self> {
        let mut out = self.output(self.size())?;
        run!(self.place(), pointwise(job, Some(&self.raster), &mut out.raster))?;
        Ok(out)
    }

    fn map(&mut self, job: Pointwise) -> Result<()> {
        let shared = (!self.raster.is_writable()).then(|| self.raster.clone());
        let out = self.overwritten()?;
        run!(out.place(), pointwise(job, shared.as_ref(), out))
    }
}

impl<T: Pixel> Image<T> {
    /// The same values as `f32`.
    pub fn to_f32(&self) -> Result<Image<T::Floats>> {
        if size_of::<T>() == size_of::<T::Floats>() {
            return Ok(Image::typed(self.raster.clone()));
        }
        let mut out = self.output(self.size())?;
        run!(self.place(), to_floats(&self.raster, &mut out.raster))?;
        Ok(out)
    }
}
