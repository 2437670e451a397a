//! The order of the stages on the GPU, and what runs side by side.
//!
//! Frames go through in parts of up to [`BATCH`]. Each part takes the next of three lanes, so that
//! one can upload while one computes and one keeps the frame before for it.

use std::sync::Arc;

use cudarc::driver::{CudaContext, CudaEvent, CudaStream};

use super::driver::{self, Buffer, Mapped};
use super::frames::{self, Reducer};
use super::interop::Ptr;
use super::launch::{Kernels, per_job, per_pixel};
use super::layout::{
    self, ATTENTION_THREADS, Attention, BATCH, CHANNELS, Combine, Frames, Held, MAP_THREADS,
    Reduce, Report, Stored,
};
use super::program::Program;
use crate::backend::{Batch, Finish, Stage, cached};
use crate::image::{Frame, Plane};
use crate::model::attention::Step;
use crate::model::plan::Plan;
use crate::{Analysis, Map, Result};

const LANES: usize = 3;
/// A lane's slots, and its uploaded frames, each take at most this much unless one frame needs more.
const LANE_BYTES: usize = 128 << 20;

struct Lane {
    stream: Arc<CudaStream>,
    slots: Buffer<f32>,
    staging: Option<Buffer<u8>>,
    reports: Mapped,
    /// Its pyramids are built, and its reports are written.
    built: CudaEvent,
    done: CudaEvent,
}

/// The frame last processed.
#[derive(Clone, Copy, Default)]
pub struct Last {
    lane: usize,
    pub slot: Ptr<f32>,
    pub stored: Stored,
}

/// The frames in flight, and what is carried to the next ones.
pub struct Sequence {
    pub program: Program,
    pub prior: Option<Buffer<f32>>,
    pub last: Last,
    /// Frames in a lane.
    pub capacity: usize,
    all_maps: bool,
    lanes: Vec<Lane>,
    table: Buffer<f32>,
    inhibition: Buffer<f32>,
    held: Buffer<Held>,
}

impl Sequence {
    pub fn new(context: &Arc<CudaContext>, plan: &Plan, all_maps: bool) -> Result<Self> {
        let reported = if all_maps { Map::ALL.len() } else { 1 };
        let program = Program::new(plan, driver::shared_memory(context)? / 4, reported)?;
        let capacity = (LANE_BYTES / 4 / program.slot_words).clamp(1, BATCH);
        let lane = |_| {
            let stream = context.new_stream()?;
            Ok(Lane {
                slots: Buffer::zeros(&stream, capacity * program.slot_words)?,
                staging: None,
                reports: Mapped::new(context, capacity * program.attention.report_stride as usize)?,
                built: context.new_event(None)?,
                done: context.new_event(None)?,
                stream,
            })
        };
        let lanes: Vec<_> = (0..LANES).map(lane).collect::<Result<_>>()?;
        let stream = &lanes[0].stream;
        Ok(Self {
            table: Buffer::from_slice(stream, program.table.words())?,
            inhibition: Buffer::zeros(stream, program.outputs.words())?,
            held: Buffer::zeros(stream, 1)?,
            prior: None,
            last: Last::default(),
            program,
            capacity,
            all_maps,
            lanes,
        })
    }

    /// Every stream is idle when this returns.
    pub fn process(
        &mut self,
        kernels: &mut Kernels,
        reducer: &Reducer,
        batch: &Batch,
        analyses: &mut [Analysis],
        finish: Finish,
    ) -> Result<()> {
        let staged = batch.frames.iter().map(frames::staged_bytes).max().unwrap_or(0);
        let length = (LANE_BYTES / staged.max(1)).clamp(1, self.capacity);
        let mut parts = batch.frames.chunks(length).zip(batch.steps.chunks(length)).enumerate();
        let first_lane = self.last.lane + 1;
        // Timing takes one part at a time, so that stages do not overlap.
        let ahead = if kernels.is_timing() { 1 } else { LANES - 1 };
        let count = batch.frames.len().div_ceil(length);
        let mut start_next = |this: &mut Self| match parts.next() {
            Some((part, (frames, steps))) => {
                this.start(kernels, reducer, frames, steps, staged, (part > 0, part + 1 < count))
            }
            None => Ok(()),
        };
        let result = (0..ahead).try_for_each(|_| start_next(self)).and_then(|()| {
            analyses.chunks_mut(length).enumerate().try_for_each(|(part, analyses)| {
                let lane = (first_lane + part) % LANES;
                self.lanes[lane].stream.synchronize()?;
                start_next(self)?;
                self.read(lane, analyses, finish);
                Ok(())
            })
        });
        if result.is_err() {
            // The caller's frames are about to be released.
            for lane in &self.lanes {
                lane.stream.synchronize().ok();
            }
        }
        result
    }

    /// Queues a part on the next lane. Another part may be in flight `before` it and `after` it.
    fn start(
        &mut self,
        kernels: &mut Kernels,
        reducer: &Reducer,
        frames: &[Frame],
        steps: &[Step],
        staged: usize,
        (before, after): (bool, bool),
    ) -> Result<()> {
        let (index, count, program) = ((self.last.lane + 1) % LANES, frames.len(), &self.program);
        let [lane, previous] =
            self.lanes.get_disjoint_mut([index, self.last.lane]).expect("there are several lanes");
        let stream = &lane.stream;
        let room = |staging: &Buffer<u8>| staging.count() >= count * staged;
        let staging = cached(&mut lane.staging, room, || Buffer::zeros(stream, count * staged))?;
        let mut reduce = Reduce { resampling: reducer.resampling, ..program.reduce };
        for (number, (frame, stored)) in frames.iter().zip(&mut reduce.stored).enumerate() {
            // SAFETY: the staging buffer has room for each frame, and `process` waits for the stream.
            *stored = frames::stored(&unsafe {
                frames::upload(stream, frame, staging.at.add(number * staged))
            }?);
        }
        let first = lane.slots.at;
        let slots = Frames {
            first,
            before: if steps[0].first { first } else { self.last.slot },
            stride: program.slot_words as i64,
            table: self.table.at,
        };
        let combine = Combine {
            prior: self.prior.as_ref().map(|prior| prior.at).unwrap_or_default(),
            ..program.combine
        };
        let mut attention = Attention {
            held: self.held.at,
            inhibition: self.inhibition.at,
            report: lane.reports.at,
            frames: count as i32,
            ..program.attention
        };
        for (to, &Step { first, inhibition_decay, inhibition_gain, inertia_decay }) in
            attention.steps.iter_mut().zip(steps)
        {
            *to = layout::Step {
                first: first.into(),
                inhibition_decay,
                inhibition_gain,
                inertia_decay,
            };
        }
        let tiles =
            |jobs: &super::tiles::Jobs| per_job(jobs.count, count, jobs.threads, jobs.shared_words);
        let per_map = |maps: usize| per_job(maps, count, MAP_THREADS, program.workspace_words());
        let output = &reduce.resampling.component[0];

        // SAFETY: each kernel gets the arguments that it declares. They point into this sequence's
        // buffers, the reducer and the frames, all of which outlive `process`.
        unsafe {
            kernels.launch(
                stream,
                Stage::Reduce,
                per_pixel(output.x.outputs, output.y.outputs, count),
                &[&slots, &reduce],
            )?;
            if before {
                stream.wait(&previous.built)?;
            }
            for jobs in &program.pyramid {
                kernels.launch(stream, Stage::Pyramid, tiles(jobs), &[&slots, &jobs.at])?;
            }
            if after {
                lane.built.record(stream)?;
            }
            if program.orientation.count > 0 {
                let arguments = [&slots as _, &program.orientation.at as _, &program.carriers as _];
                kernels.launch(
                    stream,
                    Stage::Orientation,
                    tiles(&program.orientation),
                    &arguments,
                )?;
            }
            kernels.launch(
                stream,
                Stage::CenterSurround,
                tiles(&program.center_surround),
                &[&slots, &program.center_surround.at],
            )?;
            for (job, maps) in &program.normalize {
                kernels.launch(
                    stream,
                    Stage::Normalize,
                    per_map(*maps),
                    &[&slots, &program.maps, job],
                )?;
            }
            let blocks = CHANNELS + usize::from(combine.cut_test.width > 0);
            kernels.launch(
                stream,
                Stage::Combine,
                per_map(blocks),
                &[&slots, &program.maps, &combine],
            )?;
            if before {
                stream.wait(&previous.done)?;
            }
            kernels.launch(
                stream,
                Stage::Attention,
                per_job(1, 1, ATTENTION_THREADS, 0),
                &[&slots, &attention],
            )?;
            if after {
                lane.done.record(stream)?;
            }
            // The kernel reports saliency itself; the other maps follow by copy.
            let words = program.outputs.words();
            for frame in (0..count).filter(|_| self.all_maps) {
                let from = first.add(frame * program.slot_words + program.outputs.at(1) as usize);
                let to = lane.reports.at.add(
                    frame * attention.report_stride as usize
                        + attention.report_saliency as usize
                        + words,
                );
                cudarc::driver::sys::cuMemcpyAsync(
                    to.0,
                    from.0,
                    4 * (Map::ALL.len() - 1) * words,
                    stream.cu_stream(),
                )
                .result()?;
            }
        }
        self.last = Last {
            lane: index,
            slot: first.add((count - 1) * program.slot_words),
            stored: reduce.stored[count - 1],
        };
        Ok(())
    }

    /// Hands on the reports of a lane that is idle.
    fn read(&self, lane: usize, analyses: &mut [Analysis], finish: Finish) {
        let (Program { attention, outputs, .. }, maps) =
            (&self.program, if self.all_maps { Map::ALL.len() } else { 1 });
        // SAFETY: the lane's stream has finished, and nothing new is queued on it.
        let reports =
            unsafe { self.lanes[lane].reports.words() }.chunks(attention.report_stride as usize);
        for (words, analysis) in reports.zip(analyses) {
            let from = words[attention.report_saliency as usize..].chunks(outputs.words());
            analysis.maps[..maps]
                .iter_mut()
                .zip(from)
                .for_each(|(map, from)| fill(map, outputs.size, from));
            fill(
                &mut analysis.leading,
                outputs.size,
                bytemuck::cast_slice(&words[attention.report_leading as usize..]),
            );
            let report: Report = bytemuck::cast_slice(&words[..size_of::<Report>() / 4])[0];
            analysis.cut = report.cut != 0;
            finish(analysis, (report.found != 0).then_some((report.x as usize, report.y as usize)));
        }
    }
}

/// `from` has the plane's pitch.
fn fill<T: bytemuck::Pod>(plane: &mut Plane<T>, size: crate::Size, from: &[T]) {
    plane.reshape(size);
    let to = plane.padded_mut();
    to.copy_from_slice(&from[..to.len()]);
}
