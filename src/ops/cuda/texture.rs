//! Texture objects over pitched memory.

use cudarc::driver::sys;

use super::launch::RESAMPLE;
use super::{Gpu, layout};
use crate::image::Raster;
use crate::{Result, Size};

/// It must be dropped before the raster that it reads.
pub struct TextureObject {
    gpu: &'static Gpu,
    handle: sys::CUtexObject,
    size: Size,
}

impl Gpu {
    /// For a pooled raster of single floats.
    pub(in crate::ops) fn texture(&'static self, raster: &Raster) -> Result<TextureObject> {
        self.context().bind_to_thread()?;
        let mut handle = 0;
        // SAFETY: zeros are valid for these C structs, and the resource describes the raster.
        unsafe {
            let mut resource: sys::CUDA_RESOURCE_DESC = std::mem::zeroed();
            resource.resType = sys::CUresourcetype::CU_RESOURCE_TYPE_PITCH2D;
            let pixels = &mut resource.res.pitch2D;
            (pixels.devPtr, pixels.pitchInBytes) = (raster.address() as _, raster.pitch);
            (pixels.width, pixels.height) = (raster.size.width, raster.size.height);
            (pixels.format, pixels.numChannels) = (sys::CUarray_format::CU_AD_FORMAT_FLOAT, 1);
            let mut sampler: sys::CUDA_TEXTURE_DESC = std::mem::zeroed();
            sampler.addressMode = [sys::CUaddress_mode::CU_TR_ADDRESS_MODE_CLAMP; 3];
            sampler.filterMode = sys::CUfilter_mode::CU_TR_FILTER_MODE_LINEAR;
            sys::cuTexObjectCreate(&mut handle, &resource, &sampler, std::ptr::null()).result()?;
        }
        Ok(TextureObject { gpu: self, handle, size: raster.size })
    }
}

impl TextureObject {
    pub fn sample(&self, positions: [&Raster; 2], out: &Raster) -> Result<()> {
        let last = [self.size.width, self.size.height].map(|n| (n - 1) as f32);
        let job = layout::Sampling { texture: self.handle as i64, last };
        self.gpu.run(RESAMPLE.on_samples("sample", out.size), &positions, &[out], job)
    }
}

impl Drop for TextureObject {
    fn drop(&mut self) {
        // SAFETY: no queued kernel still samples it. Nothing can be done on failure.
        let _ = self.gpu.synchronize().map(|()| unsafe { sys::cuTexObjectDestroy(self.handle) });
    }
}
