//! Loads the operators' kernels and launches them on rasters.

use std::collections::hash_map::Entry;
use std::ffi::c_void;
use std::sync::PoisonError;

use cudarc::driver::{result, sys};
use cudarc::nvrtc::Ptx;

use super::layout::{COLUMNS, QUAD_ROWS, SAMPLE_ROWS, THREADS, View};
use super::{Gpu, Loaded};
use crate::backend::cuda::interop::Ptr;
use crate::image::Raster;
use crate::{Result, Size};

/// The most views that a kernel takes.
const VIEWS: usize = 4;

/// A file of kernels: its name and its PTX.
#[derive(Clone, Copy)]
pub struct Module(&'static str, &'static str);

macro_rules! modules {
    ($($constant:ident = $name:literal;)+) => {$(
        pub const $constant: Module =
            Module($name, include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/kernels/ptx/", $name, ".ptx")));
    )+};
}

modules! {
    COLOR = "ops_color";
    DRAW = "ops_draw";
    FEATURES = "ops_features";
    FILTER = "ops_filter";
    GATHER = "ops_gather";
    POINTWISE = "ops_pointwise";
    REDUCE = "ops_reduce";
    RESAMPLE = "ops_resample";
}

/// A kernel and its threads.
#[derive(Clone, Copy)]
pub struct Launch {
    module: Module,
    name: &'static str,
    blocks: [usize; 2],
    pub threads: usize,
    pub shared_bytes: usize,
}

impl Module {
    pub fn on_blocks(self, name: &'static str, blocks: [usize; 2]) -> Launch {
        Launch { module: self, name, blocks, threads: THREADS, shared_bytes: 0 }
    }

    /// A thread for `rows` rows of each column.
    pub fn on_columns(self, name: &'static str, size: Size, rows: usize) -> Launch {
        self.on_blocks(
            name,
            [size.width.div_ceil(COLUMNS), size.height.div_ceil(THREADS / COLUMNS * rows)],
        )
    }

    /// For a kernel whose threads take single columns.
    pub fn on_samples(self, name: &'static str, size: Size) -> Launch {
        self.on_columns(name, size, SAMPLE_ROWS)
    }

    /// For a kernel whose threads take four columns.
    pub fn on_quads(self, name: &'static str, size: Size) -> Launch {
        self.on_columns(name, Size::new(size.width.div_ceil(4), size.height), QUAD_ROWS)
    }
}

/// The size of a raster in samples.
pub fn samples(raster: &Raster) -> Size {
    Size::new(raster.size.width * raster.channels, raster.size.height)
}

pub fn view(raster: &Raster) -> View {
    View {
        first: Ptr::new(raster.address() as u64),
        pitch: raster.pitch as i32,
        width: raster.size.width as i32,
        height: raster.size.height as i32,
        channels: raster.channels as i32,
    }
}

/// Whether kernels may take its rows in aligned groups of four pixels.
fn has_quads(raster: &Raster) -> bool {
    (raster.address() | raster.pitch).is_multiple_of(16)
        && (raster.is_pooled() || raster.size.width.is_multiple_of(4))
}

impl Gpu {
    /// Runs a kernel whose parameters are the views of `inputs` and `outputs`, and then `job`
    /// (which is `()` for none). Rasters that the kernel could not address go through a copy.
    ///
    /// Every caller is a routine of this module, whose arguments the operator has checked.
    pub(super) fn run<J: Copy>(
        &self,
        launch: Launch,
        inputs: &[&Raster],
        outputs: &[&Raster],
        job: J,
    ) -> Result<()> {
        let (mut views, mut copies) = ([View::default(); VIEWS], [const { None }; VIEWS]);
        for (i, raster) in inputs.iter().chain(outputs).enumerate() {
            copies[i] = (!has_quads(raster)).then(|| raster.copied(raster.place())).transpose()?;
            views[i] = view(copies[i].as_ref().unwrap_or(raster));
        }
        self.run_on_views(launch, &views[..inputs.len() + outputs.len()], job)?;
        let mut written = copies[inputs.len()..].iter().zip(outputs);
        written
            .try_for_each(|(copy, out)| copy.as_ref().map_or(Ok(()), |copy| self.copy(copy, out)))
    }

    pub(super) fn run_on_views<J: Copy>(
        &self,
        launch: Launch,
        views: &[View],
        job: J,
    ) -> Result<()> {
        let function = self.function(launch)?;
        let mut parameters = [(&raw const job).cast::<c_void>().cast_mut(); VIEWS + 1];
        for (parameter, view) in parameters.iter_mut().zip(views) {
            *parameter = std::ptr::from_ref(view).cast_mut().cast();
        }
        let (grid, block) =
            ((launch.blocks[0] as u32, launch.blocks[1] as u32, 1), (launch.threads as u32, 1, 1));
        self.context().bind_to_thread()?;
        // SAFETY: each routine passes its kernel's parameters, and the kernel stays within the views.
        // Their memory is reused only by later work on this stream, and freed only after it.
        unsafe {
            let (shared, stream) = (launch.shared_bytes as u32, self.stream.cu_stream());
            Ok(result::launch_kernel(function, grid, block, shared, stream, &mut parameters)?)
        }
    }

    fn function(&self, Launch { module, name, .. }: Launch) -> Result<sys::CUfunction> {
        let Loaded { modules, functions } =
            &mut *self.loaded.lock().unwrap_or_else(PoisonError::into_inner);
        let function = match functions.entry(name) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(function) => {
                let module = match modules.entry(module.0) {
                    Entry::Occupied(known) => known.into_mut(),
                    Entry::Vacant(new) => {
                        new.insert(self.context().load_module(Ptx::from_src(module.1))?)
                    }
                };
                function.insert(module.load_function(name)?)
            }
        };
        Ok(function.cu_function())
    }
}
