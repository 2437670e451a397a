//! Gets stored frames onto the GPU.

use std::sync::Arc;

use cudarc::driver::sys::{self, CUmemorytype};
use cudarc::driver::{CudaStream, result};

use super::driver::Buffer;
use super::interop::Ptr;
use super::layout::Stored;
use crate::Result;
use crate::backend::HeldFrame;
use crate::image::{Frame, Memory, Size};

/// Bytes and rows of a plane's copy on the GPU. Rows that are nearly packed keep their stride,
/// since one plain copy is the fastest.
fn staged_size(frame: &Frame, plane: usize) -> Size {
    let (size, stride) =
        (frame.format().plane_size(plane, frame.size()), frame.planes()[plane].stride);
    let keep = stride <= size.width + size.width / 8 + 64 && stride.is_multiple_of(4);
    Size::new(if keep { stride } else { size.width.next_multiple_of(64) }, size.height)
}

/// The bytes that [`upload`] needs for a frame.
pub fn staged_bytes(frame: &Frame) -> usize {
    let on_host = (0..frame.planes().len())
        .filter(|&plane| matches!(frame.planes()[plane].memory, Memory::Host(_)));
    on_host.map(|plane| staged_size(frame, plane).area().next_multiple_of(256)).sum()
}

/// Starts copying a frame's host planes to `to`, and returns the frame as the GPU then has it.
///
/// # Safety
///
/// `to` must have room for [`staged_bytes`], and the stream must finish before `frame` is released.
pub unsafe fn upload(
    stream: &CudaStream,
    frame: &Frame,
    mut to: Ptr<u8>,
) -> Result<Frame<'static>> {
    stream.context().bind_to_thread()?;
    let mut places = [(0, 0); 3];
    for (index, (plane, place)) in frame.planes().iter().zip(&mut places).enumerate() {
        let bytes = match plane.memory {
            Memory::Host(bytes) => bytes,
            Memory::Device(address) => {
                let (mut owner, what) =
                    (0i32, sys::CUpointer_attribute::CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL);
                // SAFETY: the attribute is an `int`, and the driver only looks the address up.
                let known =
                    unsafe { sys::cuPointerGetAttribute((&raw mut owner).cast(), what, address) }
                        .result();
                if known.is_err() || owner as usize != stream.context().ordinal() {
                    return Err(crate::Error::Frame(
                        "the frame is not in the memory of the engine's GPU".into(),
                    ));
                }
                *place = (address, plane.stride);
                continue;
            }
        };
        let (size, staged) =
            (frame.format().plane_size(index, frame.size()), staged_size(frame, index));
        if staged.width == plane.stride {
            let bytes = &bytes[..plane.stride * (size.height - 1) + size.width];
            // SAFETY: the caller gives room for the staged plane, and keeps the frame.
            unsafe { result::memcpy_htod_async(to.0, bytes, stream.cu_stream()) }?;
        } else {
            let from = (bytes.as_ptr().expose_provenance() as u64, plane.stride);
            // SAFETY: as above; a frame's planes are known to hold all their rows.
            unsafe { copy_rows(stream, from, (to.0, staged.width), size) }?;
        }
        *place = (to.0, staged.width);
        to = to.add(staged.area().next_multiple_of(256));
    }
    Ok(frame.moved(|plane| (Memory::Device(places[plane].0), places[plane].1)))
}

/// Starts copying `size.height` rows of `size.width` bytes. Each side is an address, on the host or
/// the GPU, and a stride.
///
/// # Safety
///
/// Both sides must hold those rows until the stream has finished, and its context must be current.
pub unsafe fn copy_rows(
    stream: &CudaStream,
    from: (u64, usize),
    to: (u64, usize),
    size: Size,
) -> Result<()> {
    let copy = sys::CUDA_MEMCPY2D {
        srcXInBytes: 0,
        srcY: 0,
        srcMemoryType: CUmemorytype::CU_MEMORYTYPE_UNIFIED,
        srcHost: std::ptr::null(),
        srcDevice: from.0,
        srcArray: std::ptr::null_mut(),
        srcPitch: from.1,
        dstXInBytes: 0,
        dstY: 0,
        dstMemoryType: CUmemorytype::CU_MEMORYTYPE_UNIFIED,
        dstHost: std::ptr::null_mut(),
        dstDevice: to.0,
        dstArray: std::ptr::null_mut(),
        dstPitch: to.1,
        WidthInBytes: size.width,
        Height: size.height,
    };
    // SAFETY: the caller vouches for both sides.
    Ok(unsafe { sys::cuMemcpy2DAsync_v2(&copy, stream.cu_stream()) }.result()?)
}

/// The kernels' view of a frame that [`upload`] returned.
pub fn stored(frame: &Frame) -> Stored {
    let mut stored = Stored::default();
    for (index, plane) in frame.planes().iter().enumerate() {
        if let Memory::Device(address) = plane.memory {
            (stored.planes[index], stored.strides[index]) =
                (Ptr::new(address), plane.stride as i32);
        }
    }
    stored
}

/// A copy of a frame in GPU memory.
pub struct DeviceFrame {
    frame: Frame<'static>,
    _memory: Buffer<u8>,
}

impl DeviceFrame {
    pub fn new(stream: &Arc<CudaStream>, frame: &Frame) -> Result<Self> {
        frame.host_plane(0)?;
        let memory = Buffer::zeros(stream, staged_bytes(frame))?;
        // SAFETY: the buffer has the room, and the stream is finished before this returns.
        let uploaded = unsafe { upload(stream, frame, memory.at) };
        stream.synchronize()?;
        Ok(Self { frame: uploaded?, _memory: memory })
    }
}

impl HeldFrame for DeviceFrame {
    fn frame(&self) -> Frame<'_> {
        self.frame
    }
}
