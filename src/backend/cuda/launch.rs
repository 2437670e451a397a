//! Loads the engine's kernels and launches them.

use std::ffi::c_void;
use std::sync::Arc;
use std::time::Duration;

use cudarc::driver::sys::CUevent_flags;
use cudarc::driver::{
    CudaContext, CudaEvent, CudaFunction, CudaStream, DeviceRepr, LaunchConfig, result,
};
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

/// The address of a kernel argument, which the launch copies.
pub fn argument<T: DeviceRepr>(value: &T) -> *mut c_void {
    std::ptr::from_ref(value).cast_mut().cast()
}

/// The kernel of each stage.
pub struct Kernels {
    functions: Vec<CudaFunction>,
    /// In a graph, a kernel can start before the last one ends, and wait only when it needs that one's results.
    overlap: bool,
    /// While timing: the events around each launch.
    timed: Option<Vec<(Stage, [CudaEvent; 2])>>,
}

impl Kernels {
    pub fn new(context: &Arc<CudaContext>) -> Result<Self> {
        let overlap = context.compute_capability()? >= (9, 0) && super::driver::start()? >= (12, 3);
        let load = |stage: &Stage| {
            let (name, ptx) = match stage {
                Stage::Reduce => ("reduce", ptx!("reduce")),
                Stage::Pyramid => ("pyramid", ptx!("pyramid")),
                Stage::Orientation | Stage::Motion => ("derive", ptx!("derive")),
                Stage::CenterSurround => ("center_surround", ptx!("center_surround")),
                Stage::Normalize => ("normalize", ptx!("normalize")),
                Stage::Combine => ("combine", ptx!("combine")),
                Stage::Readout => ("readout", ptx!("readout")),
                Stage::Attention => ("attention", ptx!("attention")),
            };
            let mut ptx = String::from(ptx);
            // The PTX holds the two instructions of overlap as comments, so that one file serves every GPU.
            if overlap {
                ptx = ptx.replace(".target sm_61", ".target sm_90").replace("// sm_90:", "");
            }
            super::driver::load(context, name, &ptx)
        };
        Ok(Self {
            functions: Stage::VARIANTS.iter().map(load).collect::<Result<_>>()?,
            overlap,
            timed: None,
        })
    }

    pub fn overlaps(&self) -> bool {
        self.overlap
    }

    pub fn is_timing(&self) -> bool {
        self.timed.is_some()
    }

    pub fn function(&self, stage: Stage) -> &CudaFunction {
        &self.functions[stage as usize]
    }

    /// # Safety
    ///
    /// `arguments` must be those of the stage's kernel, and what they point to must outlive it.
    /// The stream's context must be current.
    pub unsafe fn launch(
        &mut self,
        stream: &CudaStream,
        stage: Stage,
        config: LaunchConfig,
        arguments: &mut [*mut c_void],
    ) -> Result<()> {
        let mark = || stream.record_event(Some(CUevent_flags::CU_EVENT_DEFAULT));
        let start = self.timed.is_some().then(mark).transpose()?;
        let LaunchConfig { grid_dim, block_dim, shared_mem_bytes } = config;
        let function = self.function(stage).cu_function();
        // SAFETY: the caller vouches for the arguments and the context.
        unsafe {
            result::launch_kernel(
                function,
                grid_dim,
                block_dim,
                shared_mem_bytes,
                stream.cu_stream(),
                arguments,
            )
        }?;
        if let (Some(timed), Some(start)) = (&mut self.timed, start) {
            timed.push((stage, [start, mark()?]));
        }
        Ok(())
    }

    /// Returns the times so far, and starts over.
    pub fn restart_timing(&mut self, on: bool) -> StageTimes {
        let mut times = StageTimes::default();
        for (stage, [start, end]) in
            std::mem::replace(&mut self.timed, on.then(Vec::new)).into_iter().flatten()
        {
            times[stage as usize] +=
                Duration::from_secs_f32(start.elapsed_ms(&end).unwrap_or(0.0) / 1e3);
        }
        times
    }
}
