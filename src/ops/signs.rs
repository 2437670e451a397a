//! `+ - * /` for images and scalars. An image on the left that is passed by value is reused.

use std::ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Sub, SubAssign};

use super::pointwise::Function;
use super::{Operand, Scalar};
use crate::Result;
use crate::image::{Float, Image};

#[track_caller]
fn or_panic<T>(result: Result<T>) -> T {
    match result {
        Ok(value) => value,
        Err(error) => panic!("{error}"),
    }
}

macro_rules! signs {
    ($($Sign:ident $sign:ident, $Assign:ident $assign:ident: $function:ident, $reversed:ident;)+) => {$(
        /// # Panics
        ///
        /// If the operands differ in size or place, or the GPU fails.
        impl<T: Float, B: Into<Operand<T>>> $Assign<B> for Image<T> {
            #[track_caller]
            fn $assign(&mut self, other: B) {
                or_panic(self.combine(Function::$function, &other.into()));
            }
        }

        /// # Panics
        ///
        /// If the operands differ in size or place, or the GPU fails.
        impl<T: Float, B: Into<Operand<T>>> $Sign<B> for Image<T> {
            type Output = Self;

            #[track_caller]
            fn $sign(mut self, other: B) -> Self {
                self.$assign(other);
                self
            }
        }

        /// # Panics
        ///
        /// If the operands differ in size or place, or the GPU fails.
        impl<T: Float, B: Into<Operand<T>>> $Sign<B> for &Image<T> {
            type Output = Image<T>;

            #[track_caller]
            fn $sign(self, other: B) -> Image<T> {
                or_panic(self.combined(Function::$function, &other.into()))
            }
        }

        signs!(@left $Sign $sign $reversed: f32, Image<T>; f32, &Image<T>; Scalar, Image<T>; Scalar, &Image<T>);

        impl $Sign<f32> for Scalar {
            type Output = Self;

            fn $sign(self, other: f32) -> Self {
                self.combined(Function::$function, other.into())
            }
        }

        impl $Sign for Scalar {
            type Output = Self;

            fn $sign(self, other: Self) -> Self {
                self.combined(Function::$function, other.into())
            }
        }

        impl $Sign<Scalar> for f32 {
            type Output = Scalar;

            fn $sign(self, other: Scalar) -> Scalar {
                other.combined(Function::$reversed, self.into())
            }
        }
    )+};
    (@left $Sign:ident $sign:ident $reversed:ident: $($number:ty, $image:ty);+) => {$(
        /// # Panics
        ///
        /// If the operands differ in place, or the GPU fails.
        impl<T: Float> $Sign<$image> for $number {
            type Output = Image<T>;

            #[track_caller]
            fn $sign(self, image: $image) -> Image<T> {
                or_panic(image.combined(Function::$reversed, &self.into()))
            }
        }
    )+};
}

signs! {
    Add add, AddAssign add_assign: Add, Add;
    Sub sub, SubAssign sub_assign: Subtract, SubtractFrom;
    Mul mul, MulAssign mul_assign: Multiply, Multiply;
    Div div, DivAssign div_assign: Divide, DivideInto;
}

/// # Panics
///
/// If the GPU fails.
impl<T: Float> Neg for &Image<T> {
    type Output = Image<T>;

    #[track_caller]
    fn neg(self) -> Image<T> {
        self * -1.0
    }
}
