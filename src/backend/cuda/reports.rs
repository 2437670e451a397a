//! What kernels write straight to host memory, and how the host waits for it.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use cudarc::driver::sys::{self, CUresult};
use cudarc::driver::{CudaContext, CudaStream};

use super::driver;
use super::interop::Ptr;
use super::layout::{Attention, CUT, MAPS_FLAG, REPORT_FLAGS, VERDICT_FLAG, WINNER};
use super::slot::Planes;
use crate::image::{Plane, Size};
use crate::{Analysis, Error, Result};

/// Looks at a flag between two questions to the driver, which take a microsecond each.
const SPINS: usize = 4096;

/// One report for each frame of a lane.
pub struct Reports {
    /// Only reached through `host`, since the GPU writes it at any time.
    _memory: Plane,
    host: usize,
    pub device: Ptr<f32>,
    /// Words from one report to the next, and from its start to its maps.
    stride: usize,
    pub maps: usize,
    count: usize,
}

impl Reports {
    pub fn new(context: &Arc<CudaContext>, sender: &Attention, count: usize) -> Result<Self> {
        let stride = sender.report_stride as usize;
        let (mut memory, mut device) = (Plane::<f32>::new(Size::new(count * stride, 1)), 0);
        driver::pin(context, &mut memory)?;
        let host = memory.padded_mut().as_mut_ptr();
        // SAFETY: the memory was just registered.
        unsafe { sys::cuMemHostGetDevicePointer_v2(&mut device, host.cast(), 0) }.result()?;
        Ok(Self {
            _memory: memory,
            host: host.expose_provenance(),
            device: Ptr::new(device),
            stride,
            maps: REPORT_FLAGS + (sender.maps - sender.leading) as usize,
            count,
        })
    }

    fn word(&self, frame: usize, at: usize) -> *mut u32 {
        assert!(frame < self.count);
        std::ptr::with_exposed_provenance_mut::<u32>(self.host)
            .wrapping_add(frame * self.stride + at)
    }

    fn flag(&self, frame: usize, flag: usize) -> &AtomicU32 {
        // SAFETY: the word is in this memory, aligned, and only ever accessed whole.
        unsafe { AtomicU32::from_ptr(self.word(frame, flag)) }
    }

    /// Marks every report as not yet written.
    pub fn clear(&mut self) {
        for frame in 0..self.count {
            self.flag(frame, MAPS_FLAG).store(0, Ordering::Release);
            self.flag(frame, VERDICT_FLAG).store(0, Ordering::Release);
        }
    }

    /// Spins until `flag` is set, which is sooner than the stream can say that it has finished.
    fn wait(&self, stream: &CudaStream, frame: usize, flag: usize) -> Result<usize> {
        let mut finished = false;
        loop {
            for _ in 0..SPINS {
                match self.flag(frame, flag).load(Ordering::Acquire) as usize {
                    0 => std::hint::spin_loop(),
                    value => return Ok(value),
                }
            }
            if finished {
                return Err(Error::Cuda("the kernels finished without a result".into()));
            }
            // SAFETY: the stream is alive.
            match unsafe { sys::cuStreamQuery(stream.cu_stream()) } {
                CUresult::CUDA_ERROR_NOT_READY => std::thread::yield_now(),
                state => finished = state.result().map(|()| true)?,
            }
        }
    }

    /// Waits for a frame's report, copies its first `maps` maps, and returns its winner.
    pub fn read(
        &self,
        stream: &CudaStream,
        frame: usize,
        outputs: Planes,
        maps: usize,
        analysis: &mut Analysis,
    ) -> Result<Option<(usize, usize)>> {
        // All maps but saliency come by a copy at the end of the stream.
        if maps > 1 {
            stream.synchronize()?;
        }
        self.wait(stream, frame, MAPS_FLAG)?;
        for (index, map) in analysis.maps[..maps].iter_mut().enumerate() {
            self.copy(frame, self.maps + index * outputs.words(), outputs.size, map);
        }
        self.copy(frame, REPORT_FLAGS, outputs.size, &mut analysis.leading);
        let flags = self.wait(stream, frame, VERDICT_FLAG)?;
        analysis.cut = flags & CUT != 0;
        Ok((flags / WINNER)
            .checked_sub(1)
            .map(|index| (index % outputs.pitch, index / outputs.pitch)))
    }

    fn copy<T: bytemuck::Pod>(&self, frame: usize, at: usize, size: Size, plane: &mut Plane<T>) {
        plane.reshape(size);
        let to = plane.padded_mut();
        assert!(4 * at + size_of_val(to) <= 4 * self.stride);
        // SAFETY: the range is inside the frame's report, which the GPU has finished writing.
        to.copy_from_slice(unsafe {
            std::slice::from_raw_parts(self.word(frame, at).cast(), to.len())
        });
    }
}
