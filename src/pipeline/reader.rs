//! The source thread.

use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, bounded};

use crate::source::{Kind, OwnedFrame, Source};
use crate::{Error, Result, Stop};

/// The most bytes of frames in one batch.
const BATCH_BYTES: usize = 128 << 20;
/// How long a frame waits for its batch to fill.
const GATHERING: Duration = Duration::from_millis(30);
/// How long a source gets to close after a stop.
const CLOSING: Duration = Duration::from_millis(200);

/// A frame and its place in the input.
#[derive(Default)]
pub(super) struct Numbered {
    pub frame: OwnedFrame,
    pub number: u64,
    /// Frames before it that were damaged, or gave way to a newer one.
    pub dropped: u64,
}

/// Reads a source on its own thread, a bounded number of frames ahead.
///
/// The thread is not joined: a read from a pipe or a device may block for good, and must not hold
/// up a stop.
pub(super) struct Reader {
    frames: Receiver<Numbered>,
    recycled: Sender<Numbered>,
    /// How the source ended. It is sent once the source is closed.
    ending: Receiver<Result<()>>,
    batch: usize,
    stop: Stop,
}

impl Reader {
    /// Starts reading, for batches of up to `batch` frames. Of live input only the newest waits.
    pub fn spawn(source: Box<dyn Source>, batch: usize, stop: &Stop) -> Self {
        let live = source.info().kind == Kind::Live;
        // Three bytes a pixel is 10-bit 4:2:0, or RGB.
        let fitting = BATCH_BYTES / (3 * source.info().picture.area()).max(1);
        let batch = if live { 1 } else { batch.min(fitting).max(1) };
        let (sender, frames) = bounded(batch);
        let (recycled, spares) = bounded(2 * batch + 2);
        let (ended, ending) = bounded(1);
        let (stop, waiting) = (stop.child(), live.then(|| frames.clone()));
        let feed = Feed { sender, waiting, spares, stop: stop.clone() };
        std::thread::spawn(move || drop(ended.send(feed.run(source))));
        Self { frames, recycled, ending, batch, stop }
    }

    /// Replaces `batch` with the next frames. `false` when the source has ended well.
    pub fn next(&mut self, batch: &mut Vec<Numbered>) -> Result<bool> {
        batch.drain(..).for_each(|used| self.recycle(used));
        let Some(first) = self.stop.receive(&self.frames)? else {
            return self.ending().map(|()| false);
        };
        batch.push(first);
        let deadline = Instant::now() + GATHERING;
        batch.extend((1..self.batch).map_while(|_| self.frames.recv_deadline(deadline).ok()));
        Ok(true)
    }

    /// Gives back a frame to be filled again.
    pub fn recycle(&self, used: Numbered) {
        let _ = self.recycled.try_send(used);
    }

    /// The frames, for a consumer that cannot wait. It disconnects when the source has ended.
    #[cfg(feature = "window")]
    pub fn channel(&self) -> &Receiver<Numbered> {
        &self.frames
    }

    /// How the source ended, once the frames have run out.
    pub fn ending(&self) -> Result<()> {
        self.ending.recv().unwrap_or_else(|_| Err(Error::Input("the source thread failed".into())))
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        self.stop.request();
        self.frames = crossbeam_channel::never();
        let _ = self.ending.recv_timeout(CLOSING);
    }
}

struct Feed {
    sender: Sender<Numbered>,
    /// For live input, where to take back a frame that nobody has fetched.
    waiting: Option<Receiver<Numbered>>,
    spares: Receiver<Numbered>,
    stop: Stop,
}

impl Feed {
    fn run(self, mut source: Box<dyn Source>) -> Result<()> {
        let (mut stale, mut overtaken) = (None, 0);
        for read in 0.. {
            self.stop.check()?;
            let mut next = stale.take().or_else(|| self.spares.try_recv().ok()).unwrap_or_default();
            if !tracing::trace_span!("source", frame = read)
                .in_scope(|| source.read(&mut next.frame))?
            {
                break;
            }
            let mut skipped = 0;
            if let Some(waiting) = &self.waiting {
                stale = waiting.try_recv().ok();
                overtaken += u64::from(stale.is_some());
                skipped = source.skipped();
            }
            (next.number, next.dropped) = (read + skipped, overtaken + skipped);
            self.sender.send(next).map_err(|_| Error::Interrupted)?;
        }
        Ok(())
    }
}
