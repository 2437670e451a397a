//! The CUDA back end: one launch for each stage, over all planes, levels and frames of a batch.

mod compose;
pub mod driver;
mod frames;
mod graph;
pub mod interop;
mod launch;
mod layout;
mod normalizer;
mod program;
mod queue;
mod readout;
mod reducer;
mod reports;
mod sequence;
mod slot;
#[cfg(feature = "video")]
pub mod survey;
mod table;
mod tiles;
mod walks;

use std::sync::Arc;

use cudarc::driver::CudaStream;

use self::compose::Composer;

pub use self::driver::gpus;
use self::frames::DeviceFrame;
#[cfg(feature = "video")]
pub use self::frames::copy_rows;
use self::launch::Kernels;
use self::reducer::Reducer;
use self::sequence::Sequence;
use super::host_frame::HostFrame;
use super::{Batch, Finish, HeldFrame, StageTimes, Stages, cached};
use crate::image::{Frame, Plane};
use crate::model::plan::Plan;
use crate::{Analysis, Layers, Result};

/// Parts in a batch: enough that filling and draining the lanes is a small share.
const PARTS: usize = 8;

struct Cuda {
    stream: Arc<CudaStream>,
    kernels: Kernels,
    sequence: Option<Sequence>,
    reducer: Option<Reducer>,
    composer: Composer,
}

/// The back end on a GPU, and that GPU's name.
pub fn open(device: usize) -> Result<(Box<dyn Stages>, String)> {
    let context = driver::open(device)?;
    let (stream, kernels) = (context.new_stream()?, Kernels::new(&context)?);
    Ok((
        Box::new(Cuda {
            stream,
            kernels,
            sequence: None,
            reducer: None,
            composer: Composer::default(),
        }),
        context.name()?,
    ))
}

impl Stages for Cuda {
    fn load(&mut self, plan: Arc<Plan>, all_maps: bool) -> Result<()> {
        self.sequence = None;
        self.sequence = Some(Sequence::new(self.stream.context(), &plan, all_maps)?);
        Ok(())
    }

    fn batch_size(&self) -> usize {
        PARTS * self.sequence.as_ref().map_or(1, |sequence| sequence.capacity)
    }

    fn process(&mut self, batch: &Batch, analyses: &mut [Analysis], finish: Finish) -> Result<()> {
        let fits = |reducer: &Reducer| reducer.conversion == batch.conversion;
        let reducer =
            cached(&mut self.reducer, fits, || Reducer::new(&self.stream, batch.conversion))?;
        self.sequence.as_mut().expect("a plan is loaded").process(
            &mut self.kernels,
            reducer,
            batch,
            analyses,
            finish,
        )
    }

    fn compose(&mut self, frame: &Frame, layers: &Layers, canvas: &mut Plane<u32>) -> Result<()> {
        self.composer.compose(
            self.sequence.as_ref().expect("a frame was processed"),
            frame,
            layers,
            canvas,
        )
    }

    fn time_stages(&mut self, on: bool) -> StageTimes {
        self.kernels.restart_timing(on)
    }

    fn hold(&self, frame: &Frame, on_device: bool) -> Result<Box<dyn HeldFrame>> {
        if on_device {
            return Ok(Box::new(DeviceFrame::new(&self.stream, frame)?));
        }
        let mut held = HostFrame::new(frame)?;
        held.planes.iter_mut().try_for_each(|plane| driver::pin(self.stream.context(), plane))?;
        Ok(Box::new(held))
    }
}
