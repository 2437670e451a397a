//! The two back ends. Both run the same [`Stage`]s from the same plan.

pub mod cpu;
#[cfg(feature = "cuda")]
pub mod cuda;
mod host_frame;

use std::sync::Arc;
use std::time::Duration;

use crate::image::{Frame, Plane};
use crate::model::attention::Step;
use crate::model::plan::Plan;
use crate::model::reduction::Conversion;
use crate::{Analysis, Layers, Result};

/// A stage of the model, under the name that it has in kernels and benchmarks.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumCount, strum::VariantArray,
)]
#[strum(serialize_all = "snake_case")]
pub enum Stage {
    /// From the stored frame to the working picture's luminance and opponent planes.
    Reduce,
    /// Gaussian pyramids.
    Pyramid,
    /// Oriented energy.
    Orientation,
    /// Reichardt motion.
    Motion,
    /// Center − surround, and the way down to the feature maps.
    CenterSurround,
    /// From feature maps to conspicuity maps.
    Normalize,
    /// Pooling, weighting and smoothing of each channel.
    Combine,
    /// The learned readout of the `gaze` preset.
    Readout,
    /// The sum of the channels, find-max, inertia and inhibition.
    Attention,
}

/// The time spent in each stage, in the order of [`Stage`].
pub type StageTimes = [Duration; <Stage as strum::EnumCount>::COUNT];

/// Consecutive frames that share a conversion.
pub struct Batch<'a> {
    pub conversion: Conversion,
    pub frames: &'a [Frame<'a>],
    pub steps: &'a [Step],
}

/// Gets each finished analysis, in order, with its winner's column and row.
pub type Finish<'a> = &'a mut (dyn FnMut(&mut Analysis, Option<(usize, usize)>) + Send);

/// What the engine asks of a back end.
pub trait Stages: Send {
    /// Starts over with a plan. `all_maps` asks for more than saliency.
    fn load(&mut self, plan: Arc<Plan>, all_maps: bool) -> Result<()>;

    /// How many frames are worth gathering for one batch.
    fn batch_size(&self) -> usize;

    /// Fills in the maps, the leading channels and the cut flag of each frame's analysis.
    fn process(&mut self, batch: &Batch, analyses: &mut [Analysis], finish: Finish) -> Result<()>;

    /// Draws the frame last processed, and its maps. The layers must fit the canvas.
    fn compose(&mut self, frame: &Frame, layers: &Layers, canvas: &mut Plane<u32>) -> Result<()>;

    /// Returns the times since the last call, and switches timing on or off.
    fn time_stages(&mut self, on: bool) -> StageTimes;

    /// Copies a frame to where this back end reads it fastest, on the device or on the host.
    fn hold(&self, frame: &Frame, on_device: bool) -> Result<Box<dyn HeldFrame>>;
}

/// A copy of a frame's samples, from [`Engine::hold`](crate::Engine::hold).
pub trait HeldFrame: Send {
    /// The frame, with the metadata of the original.
    fn frame(&self) -> Frame<'_>;
}

/// The value in `slot` if it `fits`, or else a new one.
fn cached<T>(
    slot: &mut Option<T>,
    fits: impl FnOnce(&T) -> bool,
    make: impl FnOnce() -> Result<T>,
) -> Result<&mut T> {
    let value = match slot.take().filter(fits) {
        Some(value) => value,
        None => make()?,
    };
    Ok(slot.insert(value))
}

#[cfg(not(feature = "cuda"))]
pub mod cuda {
    use crate::{Error, Gpu, Result};

    const MISSING: &str = "this build lacks the `cuda` feature";

    pub fn gpus() -> Result<Vec<Gpu>> {
        Err(Error::Cuda(MISSING.into()))
    }

    pub fn open(_device: usize) -> Result<(Box<dyn super::Stages>, String)> {
        Err(Error::Cuda(MISSING.into()))
    }
}
