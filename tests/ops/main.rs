//! The image library on both back ends. Tests named `cuda` need a GPU.

/// Runs each `fn(Place)` on the host and, when ignored tests are asked for, on a GPU.
macro_rules! on_both {
    ($($test:ident),+ $(,)?) => {
        mod cpu {
            $(#[test] fn $test() { super::$test(saliens::ops::Place::Host).unwrap() })+
        }
        mod cuda {
            $(#[test] #[ignore = "needs an NVIDIA GPU"] fn $test() { super::$test(saliens::ops::Place::Cuda(0)).unwrap() })+
        }
    };
}

mod color;
mod common;
mod draw;
mod features;
mod filter;
mod golden;
mod images;
mod model;
mod pointwise;
mod resample;
#[cfg(feature = "cuda")]
mod warp;
