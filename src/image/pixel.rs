//! The pixel types of an [`Image`](super::Image).

use bytemuck::Pod;

/// Red, green and blue, interleaved. Color operators expect 0 to 255.
pub type Rgb = [f32; 3];

mod sealed {
    pub trait Sealed {}
}

/// `u8`, `f32`, `[u8; 3]` or [`Rgb`].
pub trait Pixel: Pod + Send + Sync + sealed::Sealed {
    /// Samples in a pixel.
    const CHANNELS: usize;
    /// The same channels as `f32`.
    type Floats: Float;
    /// The same channels as `u8`.
    type Bytes: Pixel;
}

/// `f32` or [`Rgb`]: the pixels that arithmetic works on.
pub trait Float: Pixel {}

macro_rules! pixels {
    ($($channels:literal: $bytes:ty, $floats:ty;)+) => {$(
        pixels!(@one $bytes, $channels, $bytes, $floats);
        pixels!(@one $floats, $channels, $bytes, $floats);
        impl Float for $floats {}
    )+};
    (@one $pixel:ty, $channels:literal, $bytes:ty, $floats:ty) => {
        impl sealed::Sealed for $pixel {}
        impl Pixel for $pixel {
            const CHANNELS: usize = $channels;
            type Floats = $floats;
            type Bytes = $bytes;
        }
    };
}

pixels! {
    1: u8, f32;
    3: [u8; 3], Rgb;
}
