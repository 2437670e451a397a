//! Loads the engine's kernels and launches them.

use std::sync::Arc;
use std::time::Duration;

use cudarc::driver::sys::CUevent_flags;
use cudarc::driver::{CudaContext, CudaEvent, CudaFunction, CudaStream, LaunchArgs, LaunchConfig};
use strum::VariantArray;

use crate::Result;
use crate::backend::{Stage, StageTimes};

/// The PTX of `kernels/NAME.cu`.
macro_rules! ptx {
    ($name:literal) => {
        include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/kernels/ptx/", $name, ".ptx"))
    };
}
pub(super) use ptx;

/// One thread for each pixel.
pub fn per_pixel(width: i32, height: i32) -> LaunchConfig {
    let grid_dim = ((width as u32).div_ceil(32), (height as u32).div_ceil(8), 1);
    LaunchConfig { grid_dim, block_dim: (32, 8, 1), shared_mem_bytes: 0 }
}

/// One block for each job of each frame.
pub fn per_job(jobs: usize, frames: usize, threads: usize, shared_words: usize) -> LaunchConfig {
    LaunchConfig {
        grid_dim: (jobs as u32, frames as u32, 1),
        block_dim: (threads as u32, 1, 1),
        shared_mem_bytes: 4 * shared_words as u32,
    }
}

/// One kernel for each stage.
pub struct Kernels {
    functions: Vec<CudaFunction>,
    /// While timing: the events around each launch.
    timed: Option<Vec<(Stage, (CudaEvent, CudaEvent))>>,
}

impl Kernels {
    pub fn new(context: &Arc<CudaContext>) -> Result<Self> {
        let source = |stage: Stage| match stage {
            Stage::Reduce => ptx!("reduce"),
            Stage::Pyramid => ptx!("pyramid"),
            Stage::Orientation => ptx!("orientation"),
            Stage::CenterSurround => ptx!("center_surround"),
            Stage::Normalize => ptx!("normalize"),
            Stage::Combine => ptx!("combine"),
            Stage::Attention => ptx!("attention"),
        };
        let load = |&stage: &Stage| super::driver::load(context, &stage.to_string(), source(stage));
        Ok(Self {
            functions: Stage::VARIANTS.iter().map(load).collect::<Result<_>>()?,
            timed: None,
        })
    }

    pub fn is_timing(&self) -> bool {
        self.timed.is_some()
    }

    /// # Safety
    ///
    /// `arguments` must be those of the stage's kernel, and what they point to must outlive it.
    pub unsafe fn launch(
        &mut self,
        stream: &CudaStream,
        stage: Stage,
        config: LaunchConfig,
        arguments: &[&dyn Argument],
    ) -> Result<()> {
        let mut launch = stream.launch_builder(&self.functions[stage as usize]);
        arguments.iter().for_each(|argument| argument.push(&mut launch));
        if self.timed.is_some() {
            launch.record_kernel_launch(CUevent_flags::CU_EVENT_DEFAULT);
        }
        // SAFETY: the caller vouches for the arguments.
        let events = unsafe { launch.launch(config) }?;
        self.timed.iter_mut().zip(events).for_each(|(timed, events)| timed.push((stage, events)));
        Ok(())
    }

    /// Returns the times so far, and starts over.
    pub fn restart_timing(&mut self, on: bool) -> StageTimes {
        let mut times = StageTimes::default();
        for (stage, (start, end)) in
            std::mem::replace(&mut self.timed, on.then(Vec::new)).into_iter().flatten()
        {
            times[stage as usize] +=
                Duration::from_secs_f32(start.elapsed_ms(&end).unwrap_or(0.0) / 1e3);
        }
        times
    }
}

/// A kernel argument that is passed by value.
pub trait Argument {
    fn push<'a>(&'a self, launch: &mut LaunchArgs<'a>);
}

impl<T: cudarc::driver::DeviceRepr> Argument for T {
    fn push<'a>(&'a self, launch: &mut LaunchArgs<'a>) {
        cudarc::driver::PushKernelArg::arg(launch, self);
    }
}
