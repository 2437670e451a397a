//! The CPU back end: portable SIMD with run-time dispatch, and threads across frames and groups.

mod across;
pub mod attention;
mod center_surround;
mod columns;
mod combine;
mod compose;
mod conspicuity;
mod convolve;
pub mod filter;
mod motion;
mod normalize;
mod orientation;
mod program;
mod pyramid;
mod readout;
pub mod reduce;
mod workers;

use std::sync::Arc;

use fearless_simd::Level;
use rayon::{ThreadPool, ThreadPoolBuilder};

use self::compose::Composer;
use self::program::{Program, Sequence, Workers};
use self::reduce::Reducer;
use super::host_frame::HostFrame;
use super::{Batch, Finish, HeldFrame, StageTimes, Stages, cached};
use crate::image::{Frame, Plane};
use crate::model::plan::Plan;
use crate::{Analysis, Layers, Result};

/// Frames in flight hold at most this many pixels of working pictures (about 1 GB).
const PIXELS_IN_FLIGHT: usize = 1 << 26;

pub struct Cpu {
    level: Level,
    pool: ThreadPool,
    workers: Workers,
    sequence: Option<Sequence>,
    reducer: Option<Reducer>,
    composer: Composer,
}

impl Cpu {
    /// 0 threads means one for each core.
    pub fn new(threads: usize) -> Result<Self> {
        let pool = ThreadPoolBuilder::new()
            .num_threads(threads)
            .thread_name(|i| format!("saliens-{i}"))
            .build()?;
        let workers = Workers::new(pool.current_num_threads());
        Ok(Self {
            level: Level::new(),
            pool,
            workers,
            sequence: None,
            reducer: None,
            composer: Composer::default(),
        })
    }

    /// Fills a canvas with the frame's crop, upright and as 0x00RRGGBB.
    #[cfg(feature = "video")]
    pub fn draw_crop(&mut self, frame: &Frame, canvas: &mut Plane<u32>) -> Result<()> {
        let (size, scratch) = (canvas.size(), &self.workers.reduce);
        let conversion = crate::model::reduction::Conversion::new(frame, size);
        self.pool.install(|| {
            self.composer.picture(self.level, scratch, frame, conversion, size.into(), canvas)
        })
    }

    /// The instruction set and the number of threads.
    pub fn name(&self) -> String {
        let level = format!("{:?}", self.level).to_uppercase();
        let (level, threads) =
            (level.split('(').next().unwrap_or_default(), self.pool.current_num_threads());
        format!("{level}, {threads} thread{}", if threads == 1 { "" } else { "s" })
    }
}

impl Stages for Cpu {
    fn load(&mut self, plan: Arc<Plan>, all_maps: bool) -> Result<()> {
        let program = Program::new(self.level, plan, all_maps);
        match &mut self.sequence {
            Some(sequence) => sequence.load(program),
            None => self.sequence = Some(Sequence::new(program)),
        }
        Ok(())
    }

    fn batch_size(&self) -> usize {
        let pixels =
            self.sequence.as_ref().map_or(1, |sequence| sequence.program.plan.levels[0].area());
        // Two frames a thread even out the waits between stages; one thread has none.
        let frames = match self.pool.current_num_threads() {
            1 => 1,
            threads => 2 * threads,
        };
        frames.min(PIXELS_IN_FLIGHT / pixels).max(1)
    }

    fn process(&mut self, batch: &Batch, analyses: &mut [Analysis], finish: Finish) -> Result<()> {
        let (level, length) = (self.level, self.batch_size());
        let (sequence, workers) =
            (self.sequence.as_mut().expect("a plan is loaded"), &self.workers);
        let columns = sequence.program.columns[0];
        let fits = |reducer: &Reducer| reducer.fits(&batch.conversion, columns);
        let reducer =
            cached(&mut self.reducer, fits, || Ok(Reducer::new(level, batch.conversion, columns)))?;
        let mut parts = batch
            .frames
            .chunks(length)
            .zip(batch.steps.chunks(length))
            .zip(analyses.chunks_mut(length));
        self.pool.install(|| {
            parts.try_for_each(|((frames, steps), analyses)| {
                sequence.saliency(workers, reducer, frames, steps)?;
                sequence.attend(workers, steps, analyses, finish);
                Ok(())
            })
        })
    }

    fn compose(&mut self, frame: &Frame, layers: &Layers, canvas: &mut Plane<u32>) -> Result<()> {
        let maps = self.sequence.as_ref().expect("a frame was processed").last_maps();
        self.pool.install(|| {
            self.composer.compose(self.level, &self.workers.reduce, (frame, maps), layers, canvas)
        })
    }

    fn time_stages(&mut self, on: bool) -> StageTimes {
        self.workers.timer.restart(on)
    }

    fn hold(&self, frame: &Frame, _on_device: bool) -> Result<Box<dyn HeldFrame>> {
        Ok(Box::new(HostFrame::new(frame)?))
    }
}
