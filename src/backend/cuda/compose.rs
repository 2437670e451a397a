//! Draws the picture and heat maps on the GPU, and brings the canvas back.

use cudarc::driver::{CudaFunction, PushKernelArg, result};

use super::driver::{self, Buffer};
use super::launch::{per_pixel, ptx};
use super::layout::{self, Compose};
use super::reducer::Reducer;
use super::sequence::Sequence;
use crate::backend::cached;
use crate::image::{Frame, Plane, Rect};
use crate::{Layers, Result};

#[derive(Default)]
pub struct Composer {
    kernels: Option<[CudaFunction; 2]>,
    reducer: Option<Reducer>,
    palette: Option<([u32; 256], Buffer<u32>)>,
    canvas: Option<Buffer<u32>>,
}

impl From<Rect> for layout::Rect {
    fn from(Rect { x, y, width, height }: Rect) -> Self {
        Self { x: x as i32, y: y as i32, width: width as i32, height: height as i32 }
    }
}

impl Composer {
    pub fn compose(
        &mut self,
        sequence: &Sequence,
        frame: &Frame,
        layers: &Layers,
        canvas: &mut Plane<u32>,
    ) -> Result<()> {
        let stream = sequence.stream();
        let load = |name| driver::load(stream.context(), name, ptx!("compose"));
        let [picture, heat] =
            cached(&mut self.kernels, |_| true, || Ok([load("picture")?, load("heat")?]))?;
        let upload = || Ok((layers.palette, Buffer::from_slice(stream, &layers.palette)?));
        let (_, palette) =
            cached(&mut self.palette, |(colors, _)| *colors == layers.palette, upload)?;
        let pixels = canvas.padded().len();
        let target = cached(
            &mut self.canvas,
            |target| target.count() >= pixels,
            || Buffer::zeros(stream, pixels),
        )?;
        let outputs = sequence.program.outputs;
        let mut job = Compose {
            canvas: target.at,
            palette: palette.at,
            maps: sequence.last.slot.add(outputs.at(0) as usize),
            width: canvas.size().width as i32,
            height: canvas.size().height as i32,
            pitch: canvas.pitch() as i32,
            grid_width: outputs.size.width as i32,
            grid_height: outputs.size.height as i32,
            grid_pitch: outputs.pitch as i32,
            background: layers.background,
            heats: layers.heat.len() as i32,
            ..Compose::default()
        };

        for (to, heat) in job.heat.iter_mut().zip(&layers.heat) {
            *to = layout::Heat {
                rect: heat.rect.into(),
                map: heat.map.index() as i32,
                gain: heat.gain,
                overlay: heat.overlay.into(),
            };
        }
        if let Some(rect) = layers.picture {
            let conversion = Layers::conversion(frame, rect);
            let reducer = cached(
                &mut self.reducer,
                |r| r.conversion == conversion,
                || Reducer::new(stream, conversion),
            )?;
            let stored = if frame.is_on_host() {
                sequence.last.stored
            } else {
                super::frames::stored(frame)
            };
            job.picture = rect.into();
            // SAFETY: the engine has checked that the frame is laid out like the last one, and that
            // the layers fit. The stream is finished below.
            unsafe {
                stream
                    .launch_builder(picture)
                    .arg(&job)
                    .arg(&reducer.resampling)
                    .arg(&stored)
                    .launch(reducer.launch(1))
            }?;
        }
        // Without page-locking the copy is only slower.
        driver::pin(stream.context(), canvas).ok();
        // SAFETY: the layers fit, and the stream is finished before the canvas is released.
        let queued = unsafe {
            let launched =
                stream.launch_builder(heat).arg(&job).launch(per_pixel(job.width, job.height));
            launched.and_then(|_| {
                result::memcpy_dtoh_async(canvas.padded_mut(), target.at.0, stream.cu_stream())
            })
        };
        Ok(stream.synchronize().and(queued)?)
    }
}
