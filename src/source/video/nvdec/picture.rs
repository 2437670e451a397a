//! Decoded pictures in GPU memory, as frames of FFmpeg's that return the memory when they end.

use std::ffi::{c_int, c_void};
use std::sync::Arc;

use cudarc::driver::{CudaContext, result};
use ffmpeg_next::ffi;
use ffmpeg_next::format::Pixel;
use ffmpeg_next::frame::Video;

use super::reserve::{Gpu, Lease};
use crate::{Frame, PixelFormat, Result, Size};

/// Plain GPU memory. The driver's pool would hand it back and forth at each wait for a stream.
pub struct Memory {
    context: Arc<CudaContext>,
    address: u64,
    bytes: usize,
}

impl Drop for Memory {
    fn drop(&mut self) {
        // SAFETY: the memory is ours, and no frame refers to it.
        let _ = self.context.bind_to_thread().map(|()| unsafe { result::free_sync(self.address) });
    }
}

/// Rows of luma, and then half as many of chroma pairs.
pub struct Planes {
    memory: Lease<Memory>,
    pub pitch: usize,
    format: PixelFormat,
    size: Size,
}

impl Planes {
    /// The GPU's context must be current.
    pub fn new(gpu: &Gpu, size: Size, depth: u8) -> Result<Self> {
        let low_bits = if depth > 8 { 16 - depth } else { 0 };
        let format = PixelFormat { depth, low_bits, ..PixelFormat::NV12 };
        let pitch = (size.width * format.sample_bytes()).next_multiple_of(128);
        let bytes = pitch * (size.height + size.height / 2);
        let allocate = || {
            // SAFETY: it is written before it is read.
            let address = unsafe { result::malloc_sync(bytes) }?;
            Ok(Memory { context: gpu.context.clone(), address, bytes })
        };
        let memory = gpu.memory.lease(|memory| memory.bytes == bytes, allocate)?;
        Ok(Self { memory, pitch, format, size })
    }

    pub fn address(&self) -> u64 {
        self.memory.address
    }

    /// Makes them the pixels of a frame that has none. They must be filled.
    pub fn attach(self, picture: &mut Video) {
        unsafe extern "C" fn release(_: *mut c_void, planes: *mut u8) {
            // SAFETY: this is the box from below, and FFmpeg calls this once.
            drop(unsafe { Box::from_raw(planes.cast::<Planes>()) });
        }

        let (size, planes) = (self.size, Box::into_raw(Box::new(self)).cast());
        // SAFETY: the frame is ours, and takes over the new reference.
        let raw = unsafe {
            let raw = &mut *picture.as_mut_ptr();
            raw.buf[0] = ffi::av_buffer_create(planes, 0, Some(release), std::ptr::null_mut(), 0);
            raw
        };
        assert!(!raw.buf[0].is_null(), "out of memory");
        (raw.width, raw.height) = (size.width as c_int, size.height as c_int);
        picture.set_format(Pixel::CUDA);
    }
}

/// A picture as a frame, if it is on a GPU.
pub fn on_gpu(picture: &Video) -> Option<Frame<'_>> {
    if picture.format() != Pixel::CUDA {
        return None;
    }
    // SAFETY: only `attach` gives a picture this format. Its planes are whole, and stay so while the
    // picture is borrowed.
    unsafe {
        let planes = &*(*(*picture.as_ptr()).buf[0]).data.cast::<Planes>();
        let Planes { pitch, format, size, .. } = *planes;
        let chroma = planes.address() + (pitch * size.height) as u64;
        Frame::on_device(format, size, &[(planes.address(), pitch), (chroma, pitch)]).ok()
    }
}

/// A frame without pixels or size, with the time, colors and other properties of `picture`.
pub fn properties(picture: &Video) -> Video {
    let mut bare = Video::empty();
    // SAFETY: both frames are valid.
    let status = unsafe { ffi::av_frame_copy_props(bare.as_mut_ptr(), picture.as_ptr()) };
    assert!(status >= 0, "out of memory");
    bare
}
