//! Brings parts of a frame's first plane from the GPU to the host.

use std::sync::Arc;

use cudarc::driver::CudaStream;

use super::driver;
use super::frames::copy_rows;
use crate::Result;
use crate::image::{Frame, Memory, PixelFormat, Plane, Rect};

pub struct Mirror {
    stream: Arc<CudaStream>,
    plane: Plane<u8>,
}

impl Mirror {
    pub fn new(gpu: usize) -> Result<Self> {
        Ok(Self { stream: driver::open(gpu)?.new_stream()?, plane: Plane::default() })
    }

    /// The luma of a planar frame on this GPU, as a gray frame of which only `parts` are current.
    pub fn luma(&mut self, frame: &Frame, parts: &[Rect]) -> Result<Frame<'_>> {
        let (format, from) = (frame.format(), frame.planes()[0]);
        let Memory::Device(address) = from.memory else { unreachable!("the frame is on the GPU") };
        self.plane.reshape(format.plane_size(0, frame.size()));
        driver::pin(self.stream.context(), &mut self.plane)?;
        self.stream.context().bind_to_thread()?;
        let (pitch, bytes) = (self.plane.pitch(), format.sample_bytes());
        let to = self.plane.padded_mut().as_mut_ptr().expose_provenance() as u64;
        let queued = parts.iter().try_for_each(|part| {
            assert!(part.fits(frame.size()));
            let corner = |start: u64, stride: usize| {
                (start + (part.y * stride + part.x * bytes) as u64, stride)
            };
            let size = crate::Size::new(part.width * bytes, part.height);
            // SAFETY: the part lies in both planes, and the stream is finished below.
            unsafe {
                copy_rows(&self.stream, corner(address, from.stride), corner(to, pitch), size)
            }
        });
        self.stream.synchronize()?;
        let gray =
            PixelFormat { depth: format.depth, low_bits: format.low_bits, ..PixelFormat::GRAY };
        let mut luma =
            queued.and(Frame::strided(gray, frame.size(), &[(self.plane.padded(), pitch)]))?;
        luma.color = frame.color;
        Ok(luma)
    }
}
