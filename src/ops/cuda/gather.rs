//! Packs an [`Array`] on the GPU.

use super::launch::GATHER;
use super::{Gpu, layout};
use crate::backend::cuda::interop::Ptr;
use crate::image::{Array, FLOAT_LIMITS, Image, Sample, over_gray};
use crate::{Result, Size};

impl Gpu {
    /// Fills the interleaved `to` with the colors of `from`, and waits for that. `false` if a float
    /// is past the limits.
    ///
    /// # Safety
    ///
    /// The samples of both must be aligned memory of this GPU, and those of `to` in no other use.
    pub unsafe fn gather(&self, from: &Array, to: &Array) -> Result<bool> {
        let (Size { width, height }, bytes) = (from.size, from.sample.bytes());
        let fault = Image::<f32>::new(Size::new(1, 1), from.place)?;
        let job = layout::Gather {
            from: Ptr::new(from.address as u64),
            to: Ptr::new(to.address as u64),
            fault: Ptr::new(fault.as_ptr() as u64),
            strides: from.strides.map(|stride| stride as i64 * bytes as i64),
            pitch: to.strides[0] as i64,
            width: width as i32,
            height: height as i32,
            colors: to.channels as i32,
            alpha: from.has_alpha().into(),
            bytes: bytes as i32,
            floats: (!matches!(from.sample, Sample::U8 | Sample::U16)).into(),
            backdrop: over_gray(0, 0, 0xffff),
            limits: FLOAT_LIMITS,
        };
        let samples = Size::new(width * to.channels, height);
        self.run_on_views(GATHER.on_samples("gather", samples), &[], job)?;
        Ok(fault.to_vec()? == [0.0])
    }
}
