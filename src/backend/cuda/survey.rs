//! Counts the lit samples in each line of a frame on the GPU, so that only the counts come to the host.

use std::sync::Arc;

use cudarc::driver::{CudaContext, CudaFunction, CudaStream, LaunchConfig, PushKernelArg};

use super::driver;
use super::interop::{Ptr, shared_with_kernels};
use super::launch::ptx;
use crate::image::{Frame, Memory, Plane, Rect};
use crate::{Result, Size};

shared_with_kernels! {
    "kernels/survey_layout.cuh";
    const SURVEY_THREADS = 64;
    ---
    /// Pairs are along x and y.
    struct Survey {
        luma: Ptr<u8>,
        /// Three rows: a byte for each column, for each row, and for every second row of the part.
        answers: Ptr<u8>,
        answer_pitch: i32,
        stride: i32,
        sample_bytes: i32,
        sides: [i32; 2],
        /// The part.
        start: [i32; 2],
        length: [i32; 2],
        /// Taken along a line, within the part.
        samples: i32,
        /// The most that is black, and the most by which like samples differ.
        black: i32,
        noise: i32,
    }
}

pub struct Surveyor {
    stream: Arc<CudaStream>,
    kernel: CudaFunction,
    /// Page-locked, and written by the kernel.
    answers: Plane<u8>,
}

impl Surveyor {
    pub fn load(context: &Arc<CudaContext>) -> Result<CudaFunction> {
        driver::load(context, "survey", ptx!("survey"))
    }

    /// `kernel` is from [`Surveyor::load`].
    pub fn new(context: &Arc<CudaContext>, kernel: CudaFunction) -> Result<Self> {
        Ok(Self { stream: context.new_stream()?, kernel, answers: Plane::default() })
    }

    /// Surveys the luma of a planar frame on this GPU. The fields of [`Survey`] tell how.
    pub fn survey(
        &mut self,
        frame: &Frame,
        part: Rect,
        samples: usize,
        [black, noise]: [u32; 2],
        with_flatness: bool,
    ) -> Result<()> {
        let (size, luma) = (frame.size(), frame.planes()[0]);
        let Memory::Device(address) = luma.memory else { unreachable!("the frame is on the GPU") };
        assert!(part.fits(size) && part.size().area() > 0);
        self.answers.reshape(Size::new(size.longer_side(), 3));
        driver::pin(self.stream.context(), &mut self.answers)?;
        let survey = Survey {
            luma: Ptr::new(address),
            answers: self.answers_on_gpu()?,
            answer_pitch: self.answers.pitch() as i32,
            stride: luma.stride as i32,
            sample_bytes: frame.format().sample_bytes() as i32,
            sides: [size.width as i32, size.height as i32],
            start: [part.x as i32, part.y as i32],
            length: [part.width as i32, part.height as i32],
            samples: samples as i32,
            black: black as i32,
            noise: noise as i32,
        };
        let blocks = size.longer_side().div_ceil(SURVEY_THREADS) as u32;
        let config = LaunchConfig {
            grid_dim: (blocks, 2 + u32::from(with_flatness), 1),
            block_dim: (SURVEY_THREADS as u32, 1, 1),
            shared_mem_bytes: 0,
        };
        // SAFETY: the part lies in the frame, the answers have room, and the stream is finished below.
        unsafe { self.stream.launch_builder(&self.kernel).arg(&survey).launch(config) }?;
        Ok(self.stream.synchronize()?)
    }

    fn answers_on_gpu(&mut self) -> Result<Ptr<u8>> {
        let (mut address, host) = (0, self.answers.padded_mut().as_mut_ptr());
        self.stream.context().bind_to_thread()?;
        // SAFETY: the answers are page-locked and mapped.
        unsafe { cudarc::driver::sys::cuMemHostGetDevicePointer_v2(&mut address, host.cast(), 0) }
            .result()?;
        Ok(Ptr::new(address))
    }

    /// The lit samples of a column (axis 0) or a row in the last survey.
    pub fn lit(&self, axis: usize, at: usize) -> usize {
        self.answers.at(at, axis).into()
    }

    /// Whether the part of the last survey, which was one with flatness, is flat.
    pub fn is_flat(&self, part: Rect) -> bool {
        self.answers.row(2)[..part.height.div_ceil(2)].iter().all(|&varies| varies == 0)
    }
}
