//! One of the driver's decoders, with the surfaces that it decodes into.

use std::ffi::{c_int, c_uint, c_ulong};
use std::sync::Arc;

use bytemuck::Zeroable;
use cudarc::driver::{CudaContext, CudaStream};

use super::api::{self, Api, Coded, DecoderSetup, Format, Handle, Mapping, Status, check};
use crate::backend::cuda::copy_rows;
use crate::image::Rect;
use crate::{Result, Size};

/// Pictures that are decoded ahead of the one that is fetched, so that the engine never idles.
pub const DELAY: usize = 2;

/// Its calls need the GPU's context to be current.
pub struct Hardware {
    api: &'static Api,
    handle: Handle,
    stream: Arc<CudaStream>,
    format: Format,
}

// SAFETY: a decoder belongs to a context, and not to a thread.
unsafe impl Send for Hardware {}

impl Hardware {
    /// A decoder for 4:2:0.
    pub fn new(context: &Arc<CudaContext>, format: &Format) -> Result<Self> {
        let (api, stream) = (api::api()?, context.new_stream()?);
        let coded = format.coded.map(c_ulong::from);
        let mut setup = DecoderSetup {
            coded,
            surfaces: surfaces(format) as c_ulong,
            codec: format.codec,
            chroma: api::CHROMA_420,
            flags: api::VIDEO_ENGINES,
            extra_bits: format.extra_bits[0].into(),
            output_format: (format.extra_bits[0] > 0).into(),
            output: coded,
            output_surfaces: 1,
            ..DecoderSetup::zeroed()
        };
        let mut handle = std::ptr::null_mut();
        // SAFETY: both pointers are valid for the call.
        check(unsafe { (api.create_decoder)(&mut handle, &mut setup) })?;
        tracing::debug!("a hardware decoder was made");
        Ok(Self { api, handle, stream, format: *format })
    }

    pub fn takes(&self, format: &Format) -> bool {
        let key = |format: &Format| (format.codec, format.coded, format.extra_bits);
        key(format) == key(&self.format) && format.surfaces <= self.format.surfaces
    }

    pub fn surfaces(&self) -> usize {
        surfaces(&self.format)
    }

    /// Starts decoding a picture.
    ///
    /// # Safety
    ///
    /// `picture` must be a parser's, for a format that this decoder takes.
    pub unsafe fn decode(&self, picture: *mut Coded) -> Result<()> {
        // SAFETY: the caller vouches for the picture.
        check(unsafe { (self.api.decode)(self.handle, picture) })
    }

    /// Whether a picture that has been decoded was free of errors.
    pub fn is_sound(&self, surface: c_int) -> Result<bool> {
        let mut status = Status::zeroed();
        // SAFETY: the decoder is open, and checks the index.
        check(unsafe { (self.api.status)(self.handle, surface, &mut status) })?;
        Ok(status.code == api::SOUND)
    }

    /// Waits for a picture, and copies a part of its luma and then of its chroma to rows `pitch`
    /// bytes apart.
    ///
    /// # Safety
    ///
    /// The part must lie in the coded picture, and `to` must be GPU memory for those rows.
    pub unsafe fn fetch(&self, surface: c_int, part: Rect, to: u64, pitch: usize) -> Result<()> {
        let stream = self.stream.cu_stream();
        let mut mapping = Mapping { is_progressive: 1, stream, ..Mapping::zeroed() };
        let (mut from, mut stride): (u64, c_uint) = (0, 0);
        // SAFETY: the decoder is open, and the pointers are valid for the call.
        check(unsafe {
            (self.api.map)(self.handle, surface, &mut from, &mut stride, &mut mapping)
        })?;
        let (stride, bytes) = (stride as usize, 1 + usize::from(self.format.extra_bits[0] > 0));
        let copy = |from_row: usize, to_row: usize, rows: usize| {
            let from = from + (from_row * stride + part.x * bytes) as u64;
            let (to, size) = (to + (to_row * pitch) as u64, Size::new(part.width * bytes, rows));
            // SAFETY: both sides hold these rows, and the stream is finished below.
            unsafe { copy_rows(&self.stream, (from, stride), (to, pitch), size) }
        };
        let chroma = self.format.coded[1] as usize + part.y / 2;
        let queued =
            copy(part.y, 0, part.height).and_then(|()| copy(chroma, part.height, part.height / 2));
        let finished = self.stream.synchronize();
        // SAFETY: it was mapped above.
        check(unsafe { (self.api.unmap)(self.handle, from) })?;
        queued.and(Ok(finished?))
    }
}

impl Drop for Hardware {
    fn drop(&mut self) {
        if self.stream.context().bind_to_thread().is_ok() {
            // SAFETY: the decoder is open, and no picture is mapped.
            unsafe { (self.api.destroy_decoder)(self.handle) };
        }
    }
}

fn surfaces(format: &Format) -> usize {
    usize::from(format.surfaces) + 2 * DELAY
}
