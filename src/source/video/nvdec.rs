//! Decoding on an NVIDIA GPU, into its memory.

use std::ffi::{c_int, c_void};
use std::sync::Arc;

use cudarc::driver::CudaStream;
use ffmpeg_next::codec::Context;
use ffmpeg_next::format::Pixel;
use ffmpeg_next::frame::Video;
use ffmpeg_next::{Error, ffi};

use crate::backend::cuda::driver;
use crate::{Frame, PixelFormat, Result, Size};

/// The most GPU memory for frames that wait their turn; never more than a quarter of what is free.
const MOST_BYTES: usize = 12 << 30;

/// How many decoders keep a GPU busy, and the bytes that their frames may take.
pub(super) fn capacity(gpu: usize) -> Result<(usize, usize)> {
    let context = driver::open(gpu)?;
    // Data-center chips have five or seven decoding engines, and the others one or two.
    let decoders = if matches!(context.compute_capability()?, (8..=10, 0)) { 14 } else { 3 };
    Ok((decoders, MOST_BYTES.min(context.mem_get_info()?.0 / 4)))
}

/// The start of FFmpeg's `AVCUDADeviceContext`, which its bindings leave out.
#[repr(C)]
struct CudaDevice {
    context: *mut c_void,
    stream: *mut c_void,
}

/// A counted reference to one of FFmpeg's objects.
struct Reference(*mut ffi::AVBufferRef);

impl Reference {
    fn new(buffer: *mut ffi::AVBufferRef) -> Result<Self, Error> {
        if buffer.is_null() {
            Err(Error::Other { errno: ffmpeg_next::error::ENOMEM })
        } else {
            Ok(Self(buffer))
        }
    }
}

impl Drop for Reference {
    fn drop(&mut self) {
        // SAFETY: the reference is ours.
        unsafe { ffi::av_buffer_unref(&mut self.0) };
    }
}

fn check(status: c_int) -> Result<(), Error> {
    if status < 0 { Err(status.into()) } else { Ok(()) }
}

/// One decoder's stream on a GPU, and the pool that its frames are kept in.
pub(super) struct Nvdec {
    stream: Arc<CudaStream>,
    device: Reference,
    pool: Option<((Pixel, u32, u32), Reference)>,
}

impl Nvdec {
    /// FFmpeg gets the engine's context: one of its own making would force blocking waits on it.
    pub fn new(gpu: usize) -> Result<Self, Error> {
        unsafe extern "C" fn release(device: *mut ffi::AVHWDeviceContext) {
            // SAFETY: `new` put the stream there, and this is called once.
            drop(unsafe { Arc::from_raw((*device).user_opaque.cast::<CudaStream>()) });
        }

        let stream = driver::open(gpu)
            .and_then(|context| Ok(context.new_stream()?))
            .map_err(|_| Error::External)?;
        // SAFETY: the device is new and of the CUDA type. It holds the stream, and so the context,
        // until its last frame is gone.
        unsafe {
            let device = Reference::new(ffi::av_hwdevice_ctx_alloc(
                ffi::AVHWDeviceType::AV_HWDEVICE_TYPE_CUDA,
            ))?;
            let shared = &mut *(*device.0).data.cast::<ffi::AVHWDeviceContext>();
            let cuda = &mut *shared.hwctx.cast::<CudaDevice>();
            (cuda.context, cuda.stream) =
                (stream.context().cu_ctx().cast(), stream.cu_stream().cast());
            shared.user_opaque = Arc::into_raw(stream.clone()).cast_mut().cast();
            shared.free = Some(release);
            check(ffi::av_hwdevice_ctx_init(device.0))?;
            Ok(Self { stream, device, pool: None })
        }
    }

    /// Makes a decoder that is not yet open use this GPU.
    pub fn attach(&self, decoder: &mut Context) {
        // SAFETY: the decoder takes over the new reference.
        unsafe { (*decoder.as_mut_ptr()).hw_device_ctx = ffi::av_buffer_ref(self.device.0) };
    }

    /// Copies a picture, within the GPU, off the decoder's few surfaces. It is whole on return.
    ///
    /// It fails for a picture that was decoded in software, or that would differ from such a one.
    pub fn keep(&mut self, picture: &Video) -> Result<Video, Error> {
        let shape = (layout(picture), picture.width(), picture.height());
        // SAFETY: the frame is valid while it is borrowed.
        let raw = unsafe { &*picture.as_ptr() };
        // FFmpeg neither crops these at the top or left, nor copies an odd last row of chroma.
        if picture.format() != Pixel::CUDA || raw.crop_left + raw.crop_top > 0 || shape.2 % 2 == 1 {
            return Err(Error::PatchWelcome);
        }
        let pool = match self.pool.take().filter(|(known, _)| *known == shape) {
            Some(pool) => pool,
            None => (shape, self.new_pool(shape)?),
        };
        let (_, pool) = self.pool.insert(pool);
        let mut kept = Video::empty();
        // SAFETY: the pool is initialized for this shape, and both frames are valid.
        unsafe {
            check(ffi::av_hwframe_get_buffer(pool.0, kept.as_mut_ptr(), 0))?;
            check(ffi::av_hwframe_transfer_data(kept.as_mut_ptr(), raw, 0))?;
            check(ffi::av_frame_copy_props(kept.as_mut_ptr(), raw))?;
        }
        self.stream.synchronize().map_err(|_| Error::External)?;
        Ok(kept)
    }

    fn new_pool(&self, (layout, width, height): (Pixel, u32, u32)) -> Result<Reference, Error> {
        // SAFETY: the device is initialized, and a new pool's fields may be set until it is.
        unsafe {
            let pool = Reference::new(ffi::av_hwframe_ctx_alloc(self.device.0))?;
            let frames = &mut *(*pool.0).data.cast::<ffi::AVHWFramesContext>();
            (frames.format, frames.sw_format) = (Pixel::CUDA.into(), layout.into());
            (frames.width, frames.height) = (width as c_int, height as c_int);
            check(ffi::av_hwframe_ctx_init(pool.0)).map(|()| pool)
        }
    }
}

/// The layout of a picture's samples, on the GPU or not.
pub(super) fn layout(picture: &Video) -> Pixel {
    // SAFETY: a frame's pool, if it has one, lives as long as the frame.
    let pool = unsafe {
        (*picture.as_ptr())
            .hw_frames_ctx
            .as_ref()
            .map(|pool| (*pool.data.cast::<ffi::AVHWFramesContext>()).sw_format)
    };
    pool.map_or(picture.format(), Pixel::from)
}

/// A picture that [`Nvdec::keep`] returned, as a frame.
pub(super) fn lend(picture: &Video, format: PixelFormat, size: Size) -> Result<Frame<'_>> {
    // SAFETY: the planes are whole, in the primary context, and stay so while the picture is borrowed.
    unsafe {
        let raw = &*picture.as_ptr();
        let planes: [_; 3] = std::array::from_fn(|index| {
            (raw.data[index].addr() as u64, raw.linesize[index] as usize)
        });
        Frame::on_device(format, size, &planes[..format.planes()])
    }
}
