//! The operators on CUDA. Each GPU has one stream, which orders all work and all reuse of memory.

mod draw;
mod filter;
mod gather;
mod launch;
mod layout;
mod routines;
mod texture;

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use cudarc::driver::sys::{self, CUevent_flags, CUmemorytype};
use cudarc::driver::{CudaContext, CudaFunction, CudaModule, CudaStream, result};

pub(super) use self::texture::TextureObject;
use crate::Result;
use crate::backend::cuda::driver::{self, Buffer};
use crate::image::{Place, Plane, Raster};

/// A GPU that has been opened. It stays open until the process ends.
pub struct Gpu {
    stream: Arc<CudaStream>,
    /// What reductions keep between their blocks: a count, a spare word, and the partial results.
    scratch: Buffer<f32>,
    loaded: Mutex<Loaded>,
}

/// Modules and kernels by name, loaded on first use.
#[derive(Default)]
struct Loaded {
    modules: HashMap<&'static str, Arc<CudaModule>>,
    functions: HashMap<&'static str, CudaFunction>,
}

struct Allocation(Arc<CudaContext>, sys::CUdeviceptr);

impl Drop for Allocation {
    fn drop(&mut self) {
        // SAFETY: the memory is freed once, after all queued work. Nothing can be done on failure.
        let _ = self.0.synchronize().map(|()| unsafe { result::free_sync(self.1) });
    }
}

impl Gpu {
    pub fn get(index: usize) -> Result<&'static Self> {
        static OPEN: Mutex<BTreeMap<usize, &'static Gpu>> = Mutex::new(BTreeMap::new());
        let mut open = OPEN.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(gpu) = open.get(&index) {
            return Ok(gpu);
        }
        let stream = driver::open(index)?.new_stream()?;
        let scratch = Buffer::zeros(&stream, 2 + 2 * layout::REDUCE_BLOCKS)?;
        let gpu = Box::leak(Box::new(Self { stream, scratch, loaded: Mutex::default() }));
        open.insert(index, gpu);
        Ok(gpu)
    }

    fn context(&self) -> &Arc<CudaContext> {
        self.stream.context()
    }

    pub fn synchronize(&self) -> Result<()> {
        Ok(self.stream.synchronize()?)
    }

    pub fn synchronize_all_streams(&self) -> Result<()> {
        Ok(self.context().synchronize()?)
    }

    pub fn stream(&self) -> usize {
        self.stream.cu_stream() as usize
    }

    pub fn time<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<(T, Duration)> {
        let mark = || self.stream.record_event(Some(CUevent_flags::CU_EVENT_DEFAULT));
        let (start, value, end) = (mark()?, work()?, mark()?);
        Ok((value, Duration::from_secs_f32(start.elapsed_ms(&end)?.max(0.0) / 1e3)))
    }

    /// The address of zeroed memory, and what frees it.
    pub fn allocate(&self, bytes: usize) -> Result<(usize, Box<dyn Send + Sync>)> {
        self.context().bind_to_thread()?;
        // SAFETY: the context is current, and the memory is cleared before any other use.
        unsafe {
            let memory = Allocation(self.context().clone(), result::malloc_sync(bytes)?);
            result::memset_d8_async(memory.1, 0, bytes, self.stream.cu_stream())?;
            Ok((memory.1 as usize, Box::new(memory)))
        }
    }

    pub fn pin(&self, plane: &mut Plane<u8>) -> Result<()> {
        driver::pin(self.context(), plane)
    }

    /// Copies between rasters of one size and type, of which one or both are on this GPU.
    /// The host's memory is free again on return.
    pub fn copy(&self, from: &Raster, to: &Raster) -> Result<()> {
        // Our own padding may travel too, which makes it one plain run of bytes.
        let is_run = from.pitch == to.pitch && from.is_pooled() && to.is_pooled();
        let [from_host, to_host] =
            [from, to].map(|raster| raster.place().of_results() == Place::Host);
        let kind = |on_host| {
            if on_host {
                CUmemorytype::CU_MEMORYTYPE_HOST
            } else {
                CUmemorytype::CU_MEMORYTYPE_DEVICE
            }
        };
        let rows = sys::CUDA_MEMCPY2D {
            srcXInBytes: 0,
            srcY: 0,
            srcMemoryType: kind(from_host),
            srcHost: from.address() as _,
            srcDevice: from.address() as _,
            srcArray: std::ptr::null_mut(),
            srcPitch: from.pitch,
            dstXInBytes: 0,
            dstY: 0,
            dstMemoryType: kind(to_host),
            dstHost: to.address() as _,
            dstDevice: to.address() as _,
            dstArray: std::ptr::null_mut(),
            dstPitch: to.pitch,
            WidthInBytes: from.row_bytes(),
            Height: from.size.height,
        };
        if !(is_run || from_host || to_host) {
            return self.copy_pixels(from, to);
        }
        self.context().bind_to_thread()?;
        let stream = self.stream.cu_stream();
        // SAFETY: both rasters hold these bytes, and the host's are done with before this returns.
        unsafe {
            if is_run {
                sys::cuMemcpyAsync(rows.dstDevice, rows.srcDevice, from.span(), stream).result()?;
            } else {
                sys::cuMemcpy2DAsync_v2(&rows, stream).result()?;
            }
        }
        // The driver stages pageable memory at once. The caller's own memory may be pinned.
        let is_pageable = from.place() == Place::Host && from.is_pooled();
        if to_host || (from_host && !is_pageable) { self.synchronize() } else { Ok(()) }
    }
}
