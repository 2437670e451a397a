//! The NVIDIA driver: finding it, loading kernels, and memory.

use std::sync::Arc;

use bytemuck::Pod;
use cudarc::driver::sys::{self, CUdevice_attribute, CUfunction_attribute, CUresult};
use cudarc::driver::{
    CudaContext, CudaFunction, CudaSlice, CudaStream, DevicePtr, DriverError, result,
};
use cudarc::nvrtc::Ptx;

use super::interop::Ptr;
use crate::image::Plane;
use crate::{Error, Gpu, Result};

/// The version of the compiler that made the PTX; older drivers refuse it.
const OLDEST_DRIVER: (i32, i32) = (12, 2);
/// The architecture that the PTX is for.
const OLDEST_GPU: (i32, i32) = (6, 1);

impl From<DriverError> for Error {
    fn from(DriverError(code): DriverError) -> Self {
        Self::Cuda(match code {
            CUresult::CUDA_ERROR_NO_DEVICE => "no NVIDIA GPU was found".into(),
            CUresult::CUDA_ERROR_STUB_LIBRARY => STUB.into(),
            CUresult::CUDA_ERROR_OUT_OF_MEMORY => "the GPU is out of memory".into(),
            code => format!("the driver reports {code:?}"),
        })
    }
}

const STUB: &str = "the CUDA library is a stub, not a driver";

/// Starts the driver, and returns the newest CUDA version that it supports.
pub fn start() -> Result<(i32, i32)> {
    // SAFETY: this loads the system's CUDA library, and looks symbols up without calling them.
    // cudarc would panic on a missing library or symbol.
    unsafe {
        if !sys::is_culib_present() {
            return Err(Error::Cuda("no NVIDIA driver was found".into()));
        }
        let has =
            |symbol: &str| sys::culib().get::<unsafe extern "C" fn()>(symbol.as_bytes()).is_ok();
        if !(has("cuInit") && has("cuDriverGetVersion")) {
            return Err(Error::Cuda(STUB.into()));
        }
        let mut number = 0;
        sys::cuDriverGetVersion(&mut number).result()?;
        let version = (number / 1000, number % 1000 / 10);
        if version < OLDEST_DRIVER {
            let ((major, minor), (a, b)) = (version, OLDEST_DRIVER);
            return Err(Error::Cuda(format!(
                "the driver supports CUDA {major}.{minor}, and {a}.{b} is needed"
            )));
        }
        result::init()?;
        if has("cuDeviceGetCount") && has("cuLaunchKernel") {
            Ok(version)
        } else {
            Err(Error::Cuda(STUB.into()))
        }
    }
}

pub fn gpus() -> Result<Vec<Gpu>> {
    let driver = start()?;
    let describe = |index: i32| {
        let device = result::device::get(index)?;
        // SAFETY: `device` came from the driver.
        let (memory, major, minor) = unsafe {
            let attribute = |attribute| result::device::get_attribute(device, attribute);
            (
                result::device::total_mem(device)?,
                attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?,
                attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?,
            )
        };
        let name = result::device::get_name(device)?;
        Ok(Gpu { index: index as usize, name, memory, capability: (major, minor), driver })
    };
    (0..result::device::get_count()?).map(describe).collect()
}

/// The primary context of a GPU, which all users of that GPU in the process share.
pub fn open(index: usize) -> Result<Arc<CudaContext>> {
    let gpus = gpus()?;
    let gpu = gpus
        .get(index)
        .ok_or_else(|| Error::Cuda(format!("there is no GPU {index}; {} found", gpus.len())))?;
    if gpu.capability < OLDEST_GPU {
        let (major, minor) = OLDEST_GPU;
        return Err(Error::Cuda(format!(
            "the {} is too old; compute capability {major}.{minor} is needed",
            gpu.name
        )));
    }
    let context = CudaContext::new(index)?;
    // SAFETY: kernels get raw addresses, so their users order the streams themselves.
    unsafe { context.disable_event_tracking() };
    Ok(context)
}

/// The most dynamic shared memory for a block, in bytes. Some is left for static arrays.
pub fn shared_memory(context: &CudaContext) -> Result<usize> {
    let bytes = context
        .attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?;
    Ok(bytes as usize - 2048)
}

/// What a plan is laid out for.
#[derive(Clone, Copy)]
pub struct Capacity {
    /// Floats of shared memory that a block may have.
    pub shared_words: usize,
    pub multiprocessors: usize,
}

impl Capacity {
    pub fn of(context: &CudaContext) -> Result<Self> {
        let count =
            context.attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?;
        Ok(Self { shared_words: shared_memory(context)? / 4, multiprocessors: count as usize })
    }
}

/// Loads the kernel `name` from its PTX, allowing it all the shared memory that is left.
pub fn load(context: &Arc<CudaContext>, name: &str, ptx: &str) -> Result<CudaFunction> {
    let function = context.load_module(Ptx::from_src(ptx))?.load_function(name)?;
    let most = context
        .attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?;
    let attribute = CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
    function.set_attribute(attribute, most - function.shared_size_bytes()?)?;
    Ok(function)
}

/// Memory on the GPU that any stream may use. No stream may be using it when it is dropped.
pub struct Buffer<T> {
    bytes: CudaSlice<u8>,
    pub at: Ptr<T>,
}

impl<T> Buffer<T> {
    pub fn zeros(stream: &Arc<CudaStream>, count: usize) -> Result<Self> {
        Self::ready(stream, stream.alloc_zeros(count.max(1) * size_of::<T>())?)
    }

    pub fn from_slice(stream: &Arc<CudaStream>, values: &[T]) -> Result<Self>
    where
        T: Pod,
    {
        Self::ready(stream, stream.clone_htod(bytemuck::cast_slice::<T, u8>(values))?)
    }

    fn ready(stream: &CudaStream, bytes: CudaSlice<u8>) -> Result<Self> {
        stream.synchronize()?;
        let at = Ptr::new(bytes.device_ptr(stream).0);
        Ok(Self { bytes, at })
    }

    pub fn count(&self) -> usize {
        self.bytes.len() / size_of::<T>()
    }
}

/// Page-locks a plane until it is dropped or grows, so that copies run at the speed of the bus.
pub fn pin<T: Pod>(context: &Arc<CudaContext>, plane: &mut Plane<T>) -> Result<()> {
    struct Registration(Arc<CudaContext>, usize);

    impl Drop for Registration {
        fn drop(&mut self) {
            // SAFETY: the plane drops this before it frees the memory. Nothing can be done on failure.
            let _ =
                self.0.bind_to_thread().map(|()| unsafe { sys::cuMemHostUnregister(self.1 as _) });
        }
    }

    plane.pin(|bytes| {
        context.bind_to_thread()?;
        let flags = sys::CU_MEMHOSTREGISTER_PORTABLE | sys::CU_MEMHOSTREGISTER_DEVICEMAP;
        // SAFETY: the memory stays where it is for as long as the registration lives.
        unsafe { sys::cuMemHostRegister_v2(bytes.as_mut_ptr().cast(), bytes.len(), flags) }
            .result()?;
        Ok(Box::new(Registration(context.clone(), bytes.as_ptr() as usize)))
    })
}
