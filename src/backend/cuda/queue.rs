//! The launches that take some frames from stage to stage.

use cudarc::driver::{CudaStream, DeviceRepr, LaunchConfig};

use super::graph::Graph;
use super::interop::Ptr;
use super::launch::{Kernels, argument, per_job};
use super::layout::{
    self, ATTENTION_THREADS, Attention, COMBINE_THREADS, Combine, DERIVE_THREADS, Derive, Frames,
    MOTION, ORIENTATION, Reduce, Stored,
};
use super::program::Program;
use super::readout::{Density, READOUT_THREADS};
use super::reducer::Reducer;
use crate::Result;
use crate::backend::Stage;
use crate::model::attention::Step;

/// A lane's graph, and what its last launch had that may differ in the next.
pub struct Replay {
    graph: Graph,
    before: Ptr<f32>,
    step: Option<Step>,
}

impl Replay {
    pub fn new(kernels: &Kernels) -> Result<Self> {
        Ok(Self { graph: Graph::new(kernels.overlaps())?, before: Ptr::default(), step: None })
    }
}

/// Queues a program's stages on a stream, for the frames of one lane.
pub struct Queue<'a> {
    kernels: &'a mut Kernels,
    stream: &'a CudaStream,
    program: &'a Program,
    frames: Frames,
    steps: &'a [Step],
    /// For a lone frame. Its kernels reach the stream with [`Queue::finish`].
    replay: Option<Replay>,
}

impl<'a> Queue<'a> {
    /// # Safety
    ///
    /// `frames` must hold a slot for each step, and the table of `program`. They, and whatever the stages are
    /// given, must stay until the stream has finished. Its context must be current. A `replay` must
    /// have served no other lane.
    pub unsafe fn new(
        kernels: &'a mut Kernels,
        stream: &'a CudaStream,
        program: &'a Program,
        (frames, steps): (Frames, &'a [Step]),
        replay: Option<Replay>,
    ) -> Self {
        Self { kernels, stream, program, frames, steps, replay }
    }

    /// A kernel that takes only `job` ignores `more`.
    fn launch(
        &mut self,
        stage: Stage,
        config: LaunchConfig,
        job: &impl DeviceRepr,
        more: &impl DeviceRepr,
    ) -> Result<()> {
        if config.grid_dim.0 == 0 {
            return Ok(());
        }
        let mut arguments = [argument(&self.frames), argument(job), argument(more)];
        let Some(Replay { graph, before, step }) = &mut self.replay else {
            // SAFETY: each method below gives its kernel the arguments that it declares, and `new`
            // vouches for the memory.
            return unsafe { self.kernels.launch(self.stream, stage, config, &mut arguments) };
        };
        let changed = before.0 != self.frames.before.0
            || stage == Stage::Reduce
            || stage == Stage::Attention && *step != Some(self.steps[0]);
        // SAFETY: as above, and a program always has the same kernels.
        unsafe { graph.kernel(self.kernels.function(stage), config, &mut arguments, changed) }
    }

    /// Launches the graph, if there is one, and gives it back.
    pub fn finish(self) -> Result<Option<Replay>> {
        let Some(Replay { mut graph, .. }) = self.replay else { return Ok(None) };
        // SAFETY: `new` vouches for the memory.
        unsafe { graph.launch(self.stream) }?;
        Ok(Some(Replay { graph, before: self.frames.before, step: Some(self.steps[0]) }))
    }

    pub fn reduce(&mut self, reducer: &Reducer, stored: [Stored; layout::BATCH]) -> Result<()> {
        let job = Reduce { resampling: reducer.resampling, stored, ..self.program.reduce };
        self.launch(Stage::Reduce, reducer.launch(self.steps.len()), &job, &0)
    }

    /// This is the first stage that reads the frame before.
    pub fn pyramid(&mut self) -> Result<()> {
        let mut launches = self.program.pyramid.iter();
        launches.try_for_each(|jobs| {
            self.launch(Stage::Pyramid, jobs.configured(self.steps.len()), &jobs.at, &0)
        })
    }

    /// Every stage between the pyramids and attention.
    pub fn saliency(&mut self) -> Result<()> {
        let (program, count) = (self.program, self.steps.len());
        self.derive()?;
        for jobs in &program.center_surround[usize::from(count > 1)] {
            self.launch(Stage::CenterSurround, jobs.configured(count), &jobs.at, &0)?;
        }
        for (job, config) in
            program.normalizer.configured(count, self.replay.is_some() && self.kernels.overlaps())
        {
            self.launch(Stage::Normalize, config, &program.normalizer.maps, &job)?;
        }
        let prior = program.prior.map(|at| self.frames.table.add(at as usize)).unwrap_or_default();
        // The readout sees the channels without the prior.
        let combine = Combine {
            prior: if program.reader.is_some() { Ptr::default() } else { prior },
            ..program.combine
        };
        let bands = program.outputs.size.height.div_ceil(4);
        self.launch(
            Stage::Combine,
            per_job(bands, count, COMBINE_THREADS, combine.workspace.shared_words()),
            &combine,
            &0,
        )?;
        let Some(reader) = &program.reader else { return Ok(()) };
        reader.launches.iter().try_for_each(|(job, blocks)| {
            let config = per_job(*blocks, count, READOUT_THREADS, reader.shared_words);
            self.launch(Stage::Readout, config, job, &Density { prior, ..reader.density })
        })
    }

    /// Only timing takes orientation and motion apart.
    fn derive(&mut self) -> Result<()> {
        let (derive, blocks) = self.program.derive;
        let config = per_job(blocks, self.steps.len(), DERIVE_THREADS, 0);
        if !self.kernels.is_timing() {
            return self.launch(Stage::Orientation, config, &derive, &0);
        }
        self.launch(
            Stage::Orientation,
            config,
            &Derive { stages: ORIENTATION as i32, ..derive },
            &0,
        )?;
        self.launch(Stage::Motion, config, &Derive { stages: MOTION as i32, ..derive }, &0)
    }

    /// `job` is the program's, with its addresses.
    pub fn attention(&mut self, mut job: Attention) -> Result<()> {
        for (to, &Step { first, inhibition_decay, inhibition_gain, inertia_decay }) in
            job.steps.iter_mut().zip(self.steps)
        {
            *to = layout::Step {
                first: first.into(),
                inhibition_decay,
                inhibition_gain,
                inertia_decay,
            };
        }
        self.launch(
            Stage::Attention,
            per_job(1 + self.steps.len(), 1, ATTENTION_THREADS, 0),
            &job,
            &0,
        )
    }
}
