//! The frames in flight on the GPU, and what runs side by side.
//!
//! Frames go through in parts of up to [`BATCH`]. Each part takes the next of a few lanes, so that
//! some can upload and compute while one keeps the frame before for them.

use std::sync::Arc;

use cudarc::driver::{CudaContext, CudaEvent, CudaStream, sys};

use super::driver::{Buffer, Capacity};
use super::frames;
use super::interop::Ptr;
use super::launch::Kernels;
use super::layout::{Attention, BATCH, Frames, Held, Stored};
use super::program::Program;
use super::queue::{Queue, Replay};
use super::reducer::Reducer;
use super::reports::Reports;
use crate::backend::{Batch, Finish, cached};
use crate::image::{Frame, Size, Stack};
use crate::model::attention::Step;
use crate::model::plan::Plan;
use crate::{Analysis, Map, Result};

const LANES: usize = 4;
/// A lane's slots, and its uploaded frames, each take at most this much unless one frame needs more.
const LANE_BYTES: usize = 128 << 20;

struct Lane {
    slots: Buffer<f32>,
    staging: Option<Buffer<u8>>,
    reports: Reports,
    /// Its pyramids are built, and its attention has moved on.
    built: CudaEvent,
    done: CudaEvent,
    replay: Option<Replay>,
}

/// The frame last processed.
#[derive(Clone, Copy, Default)]
pub struct Last {
    lane: usize,
    stream: usize,
    pub slot: Ptr<f32>,
    pub stored: Stored,
}

/// Frames that are launched together.
struct Part<'a> {
    frames: &'a [Frame<'a>],
    steps: &'a [Step],
    /// Bytes to upload for each frame.
    staged: usize,
    /// Another part is in flight before it, and one will be after it.
    follows: bool,
    leads: bool,
}

/// The frames in flight, and what is carried to the next ones.
pub struct Sequence {
    pub program: Program,
    pub last: Last,
    /// Frames in a lane.
    pub capacity: usize,
    /// How many of each frame's maps come back.
    reported: usize,
    streams: Vec<Arc<CudaStream>>,
    lanes: Vec<Lane>,
    table: Buffer<f32>,
    inhibition: Buffer<f32>,
    held: Buffer<Held>,
}

impl Sequence {
    pub fn new(context: &Arc<CudaContext>, plan: &Plan, all_maps: bool) -> Result<Self> {
        let reported = if all_maps { Map::ALL.len() } else { 1 };
        let program = Program::new(plan, Capacity::of(context)?, reported)?;
        let capacity = (LANE_BYTES / 4 / program.slot_words).clamp(1, BATCH);
        let streams = (0..LANES).map(|_| context.new_stream()).collect::<Result<Vec<_>, _>>()?;
        let stream = &streams[0];
        let lane = |_| {
            Ok(Lane {
                slots: Buffer::zeros(stream, capacity * program.slot_words)?,
                staging: None,
                replay: None,
                reports: Reports::new(context, &program.attention, capacity)?,
                built: context.new_event(None)?,
                done: context.new_event(None)?,
            })
        };
        Ok(Self {
            lanes: (0..LANES).map(lane).collect::<Result<_>>()?,
            table: Buffer::from_slice(stream, program.table.words())?,
            inhibition: Buffer::zeros(stream, program.outputs.words())?,
            held: Buffer::zeros(stream, 1)?,
            last: Last::default(),
            program,
            capacity,
            reported,
            streams,
        })
    }

    /// Work on this stream comes after that of every frame so far.
    pub fn stream(&self) -> &Arc<CudaStream> {
        &self.streams[self.last.stream]
    }

    /// When this returns, the frames and the reducer are no longer in use. Only the end of the last
    /// frame's attention may still be running.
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
        let (count, before) = (batch.frames.len().div_ceil(length), self.last);
        // Timing takes one part at a time, so that stages do not overlap.
        let ahead = if kernels.is_timing() { 1 } else { LANES - 1 };
        let mut parts = (batch.frames.chunks(length).zip(batch.steps.chunks(length)).enumerate())
            .map(|(index, (frames, steps))| Part {
                frames,
                steps,
                staged,
                follows: index > 0,
                leads: index + 1 < count,
            });
        let mut run = || {
            for (index, analyses) in analyses.chunks_mut(length).enumerate() {
                for part in parts.by_ref().take(if index == 0 { ahead } else { 1 }) {
                    self.start(kernels, reducer, &part)?;
                }
                let (lane, stream) = (
                    &self.lanes[(before.lane + 1 + index) % LANES],
                    &self.streams[(before.stream + index) % LANES],
                );
                for (frame, analysis) in analyses.iter_mut().enumerate() {
                    let winner = lane.reports.read(
                        stream,
                        frame,
                        self.program.outputs,
                        self.reported,
                        analysis,
                    )?;
                    let slot = lane.slots.at.add(frame * self.program.slot_words);
                    analysis.device_maps = analysis
                        .keep_on_device
                        .then(|| self.copy_maps(stream, slot))
                        .transpose()?;
                    finish(analysis, winner);
                }
            }
            Ok(())
        };
        run().inspect_err(|_| self.drain())
    }

    /// The reported maps of the frame in `slot`, which was queued on `stream`.
    fn copy_maps(&self, stream: &CudaStream, slot: Ptr<f32>) -> Result<Arc<Stack>> {
        let outputs = self.program.outputs;
        let stack = Stack::new(stream.context().ordinal(), outputs.size, self.reported)?;
        let rows = Size::new(4 * outputs.size.width, self.reported * outputs.size.height);
        let from = (slot.add(outputs.at(0) as usize).0, 4 * outputs.pitch);
        let to = (stack.address(0).expect("saliency is reported") as u64, rows.width);
        // SAFETY: the slot and the stack both hold these rows, and the stream is finished below.
        unsafe { frames::copy_rows(stream, from, to, rows) }?;
        stream.synchronize()?;
        Ok(Arc::new(stack))
    }

    fn drain(&self) {
        for stream in &self.streams {
            stream.synchronize().ok();
        }
    }

    /// Queues a part on the next lane. The first part of a batch stays on the last stream.
    fn start(&mut self, kernels: &mut Kernels, reducer: &Reducer, part: &Part) -> Result<()> {
        let (index, turn) =
            ((self.last.lane + 1) % LANES, (self.last.stream + usize::from(part.follows)) % LANES);
        let (count, program, stream) = (part.frames.len(), &self.program, &self.streams[turn]);
        let [lane, previous] =
            self.lanes.get_disjoint_mut([index, self.last.lane]).expect("there are several lanes");
        let room = |staging: &Buffer<u8>| staging.count() >= count * part.staged;
        let staging =
            cached(&mut lane.staging, room, || Buffer::zeros(stream, count * part.staged))?;
        let mut stored = [Stored::default(); BATCH];
        for (number, (frame, stored)) in part.frames.iter().zip(&mut stored).enumerate() {
            // SAFETY: the staging buffer has room for each frame, and `process` waits for the results.
            *stored = frames::stored(&unsafe {
                frames::upload(stream, frame, staging.at.add(number * part.staged))
            }?);
        }
        lane.reports.clear();
        let (first, reports) = (lane.slots.at, lane.reports.device);
        let before = if part.steps[0].first { first } else { self.last.slot };
        let slots =
            Frames { first, before, stride: program.slot_words as i64, table: self.table.at };
        // Timing puts events between the kernels.
        let lone = count == 1 && !part.follows && !part.leads && !kernels.is_timing();
        let replay = lone
            .then(|| lane.replay.take().map_or_else(|| Replay::new(kernels), Ok))
            .transpose()?;
        // SAFETY: this sequence's buffers are drained before they are freed, `process` waits for the
        // reducer and the frames, and the upload has made the context current.
        let mut queue =
            unsafe { Queue::new(kernels, stream, program, (slots, part.steps), replay) };
        queue.reduce(reducer, stored)?;
        if part.follows {
            stream.wait(&previous.built)?;
        }
        queue.pyramid()?;
        if part.leads {
            lane.built.record(stream)?;
        }
        queue.saliency()?;
        if part.follows {
            stream.wait(&previous.done)?;
        }
        let attention = Attention {
            held: self.held.at,
            inhibition: self.inhibition.at,
            reports,
            ..program.attention
        };
        queue.attention(attention)?;
        lane.replay = queue.finish()?.or(lane.replay.take());
        if part.leads {
            lane.done.record(stream)?;
        }
        // The kernels report saliency themselves; the other maps follow by copy.
        let words = program.outputs.words();
        for frame in (0..count).filter(|_| self.reported > 1) {
            let from = first.add(frame * program.slot_words + program.outputs.at(1) as usize);
            let to =
                reports.add(frame * attention.report_stride as usize + lane.reports.maps + words);
            // SAFETY: the slot and the report both hold that many maps.
            unsafe {
                sys::cuMemcpyAsync(
                    to.0,
                    from.0,
                    4 * (self.reported - 1) * words,
                    stream.cu_stream(),
                )
            }
            .result()?;
        }
        let slot = first.add((count - 1) * program.slot_words);
        self.last = Last { lane: index, stream: turn, slot, stored: stored[count - 1] };
        Ok(())
    }
}

impl Drop for Sequence {
    fn drop(&mut self) {
        self.drain();
    }
}
