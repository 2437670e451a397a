//! The loop from one source, through an engine, to a consumer.

use std::time::Instant;

use crossbeam_channel::{Receiver, Sender, bounded};

use super::reader::{Numbered, Reader};
use crate::image::{Geometry, Plane};
use crate::sink::Record;
use crate::source::{Kind, Source};
use crate::view::Compositor;
use crate::{Analysis, Engine, Error, Fixation, Frame, Result, Size, Stop};

/// Batches between the saliency thread and the sink thread.
const IN_FLIGHT: usize = 3;
/// The most frames that are gathered for one batch.
const MAX_BATCH: usize = 64;

/// How a [`run`] ended.
#[derive(Debug)]
pub struct Ended {
    /// The frames that were consumed.
    pub frames: u64,
    /// Why they are not all: damage, a stop, or the failure of a thread.
    pub early: Option<Error>,
}

/// The results of some frames, on their way to the sink thread.
#[derive(Default)]
struct Batch {
    /// Each frame's number, its arrival, the live frames dropped before it, and its shape.
    places: Vec<(u64, Instant, Option<u64>, Size, Geometry)>,
    /// At least as many as `places`.
    analyses: Vec<Analysis>,
    /// The fixations on a batch of one.
    scanpath: Option<Vec<Fixation>>,
    /// The rendering of a batch of one.
    canvas: Option<Plane<u32>>,
}

/// Analyzes every frame of `source` as a new sequence, and renders it if there is a compositor.
/// With `fixations` above 0, each frame also gets a scanpath of that length.
///
/// `consume` gets the records in order, on a thread of its own, each with whether it is the last
/// one at hand. The first failure of any thread stops the others.
pub fn run(
    mut source: Box<dyn Source>,
    engine: &mut Engine,
    compositor: Option<&mut Compositor>,
    fixations: usize,
    stop: &Stop,
    consume: impl FnMut(&Record<'_>, bool) -> Result<()> + Send,
) -> Ended {
    let live = source.info().kind == Kind::Live;
    // A picture may turn out to have bars, and is not worth setting up for twice.
    if source.info().kind == Kind::Video {
        match engine.prepare(source.info().picture) {
            Ok(gpu) => source.accelerate(gpu),
            Err(error) => return Ended { frames: 0, early: Some(error) },
        }
    }
    // The compositor draws the frame that the engine holds, so it goes frame by frame.
    let size =
        if compositor.is_some() || fixations > 0 { 1 } else { engine.batch_size().min(MAX_BATCH) };
    // With one batch, a live frame is fetched only when the sink is ready for it.
    let batches = if live { 1 + usize::from(compositor.is_some()) } else { IN_FLIGHT };
    let ((send_full, full), (send_free, free)) = (bounded(batches), bounded(batches));
    (0..batches).for_each(|_| drop(send_free.send(Batch::default())));
    let stop = stop.child();
    let reader = Reader::spawn(source, size, &stop);
    std::thread::scope(|scope| {
        let sink = scope.spawn(|| {
            let ended = drain(full, send_free, consume);
            stop.request();
            ended
        });
        let analyzed =
            Saliency { engine, compositor, fixations, live }.run(reader, &free, send_full, &stop);
        let consumed = sink.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        Ended { early: consumed.early.or(analyzed.err()), ..consumed }
    })
}

struct Saliency<'a> {
    engine: &'a mut Engine,
    compositor: Option<&'a mut Compositor>,
    fixations: usize,
    live: bool,
}

impl Saliency<'_> {
    fn run(
        mut self,
        mut reader: Reader,
        free: &Receiver<Batch>,
        full: Sender<Batch>,
        stop: &Stop,
    ) -> Result<()> {
        self.engine.reset();
        self.compositor.iter_mut().for_each(|compositor| compositor.reset());
        let mut frames = Vec::new();
        loop {
            let mut batch = stop.receive(free)?.ok_or(Error::Interrupted)?;
            if !reader.next(&mut frames)? {
                return Ok(());
            }
            self.analyze(&frames, &mut batch)?;
            full.send(batch).map_err(|_| Error::Interrupted)?;
        }
    }

    fn analyze(&mut self, frames: &[Numbered], batch: &mut Batch) -> Result<()> {
        let _span = tracing::trace_span!("saliency", frame = frames[0].number).entered();
        batch.places.clear();
        batch.places.extend(frames.iter().map(|Numbered { frame, number, dropped }| {
            let dropped = self.live.then_some(*dropped);
            (*number, frame.arrived, dropped, frame.frame().size(), frame.geometry)
        }));
        if batch.analyses.len() < frames.len() {
            batch.analyses.resize_with(frames.len(), Analysis::default);
        }
        let mut lent: [Frame<'_>; MAX_BATCH] = [frames[0].frame.frame(); MAX_BATCH];
        lent.iter_mut().zip(frames).for_each(|(lent, held)| *lent = held.frame.frame());
        self.engine.process_batch(&lent[..frames.len()], &mut batch.analyses[..frames.len()])?;
        let scanpath = || batch.analyses[0].scanpath(self.engine.config(), self.fixations);
        batch.scanpath = (self.fixations > 0).then(scanpath);
        if let Some(compositor) = &mut self.compositor {
            batch.scanpath.iter().for_each(|scanpath| compositor.set_scanpath(scanpath));
            let (analysis, canvas) = (&batch.analyses[0], batch.canvas.get_or_insert_default());
            canvas.reshape(compositor.layout().canvas_size(analysis.picture));
            compositor.render(self.engine, &lent[0], analysis, canvas)?;
        }
        Ok(())
    }
}

fn drain(
    full: Receiver<Batch>,
    free: Sender<Batch>,
    mut consume: impl FnMut(&Record<'_>, bool) -> Result<()>,
) -> Ended {
    let mut frames = 0;
    for batch in &full {
        for (index, (&(frame, arrived, dropped, stored, geometry), analysis)) in
            batch.places.iter().zip(&batch.analyses).enumerate()
        {
            let _span = tracing::trace_span!("sink", frame).entered();
            let (scanpath, canvas) = (batch.scanpath.as_deref(), batch.canvas.as_ref());
            let record =
                Record { frame, analysis, stored, geometry, scanpath, canvas, arrived, dropped };
            frames += 1;
            if let Err(error) = consume(&record, index + 1 == batch.places.len()) {
                return Ended { frames, early: Some(error) };
            }
        }
        let _ = free.send(batch);
    }
    Ended { frames, early: None }
}
