//! The engine on both back ends. Tests named `cuda` need a GPU; those named `shared` need the
//! folder that `SALIENS_SHARED` names.

/// Runs each `fn(Backend)` on the CPU and, when ignored tests are asked for, on CUDA.
macro_rules! on_both {
    ($($test:ident),+ $(,)?) => {
        mod cpu {
            $(#[test] fn $test() { super::$test(saliens::Backend::Cpu) })+
        }
        mod cuda {
            $(#[test] #[ignore = "needs an NVIDIA GPU"] fn $test() { super::$test(saliens::Backend::Cuda) })+
        }
    };
}

mod attention;
mod common;
mod compose;
mod formats;
mod gaze;
mod golden;
mod popout;
mod reference;
mod sequence;
mod settings;
