//! One decoder on a thread of its own.

use std::ops::Range;
use std::thread::JoinHandle;

use crossbeam_channel::{Receiver, Sender};
use ffmpeg_next::{Error, Packet, decoder, frame, picture};

use crate::source::video::decoder::Recipe;
use crate::source::video::nvdec::Nvdec;

pub enum Order {
    /// A part begins with the frame at `from`. A `fresh` decoder forgets the packets that it has seen.
    Start {
        from: i64,
        fresh: bool,
    },
    Decode(Packet),
    /// The part ends before the frame at this time.
    Until(i64),
    /// The part gets no more packets.
    Finish,
}

pub struct Worker {
    orders: Sender<Order>,
    /// Each part's frames, and then `None`. It closes when decoding fails.
    pub frames: Receiver<Option<frame::Video>>,
    thread: JoinHandle<()>,
}

impl Worker {
    /// It stops while `waiting` frames have not been fetched.
    pub fn spawn(recipe: Recipe, gpu: Option<usize>, waiting: usize) -> Self {
        // The splitter bounds the orders itself.
        let ((orders, inbox), (outbox, frames)) =
            (crossbeam_channel::unbounded(), crossbeam_channel::bounded(waiting));
        let work = move || {
            let nvdec = gpu.map(Nvdec::new).transpose()?;
            let decoder = recipe.open_one(nvdec.as_ref())?;
            let mut part =
                Part { decoder, nvdec, outbox, times: 0..0, state: State::Closed, drained: false };
            inbox.into_iter().try_for_each(|order| part.follow(order))
        };
        let thread = std::thread::spawn(move || {
            work().unwrap_or_else(|error: Error| tracing::debug!("a decoder stops: {error}"))
        });
        Self { orders, frames, thread }
    }

    /// A worker that has failed says so through `frames`.
    pub fn order(&self, order: Order) {
        let _ = self.orders.send(order);
    }

    /// Orders that it has yet to follow.
    pub fn backlog(&self) -> usize {
        self.orders.len()
    }

    /// Makes it stop at its next frame.
    pub fn dismiss(self) -> JoinHandle<()> {
        self.thread
    }
}

#[derive(PartialEq)]
enum State {
    /// No frame of the part has come yet.
    Starting,
    Open,
    Closed,
}

struct Part {
    decoder: decoder::Video,
    nvdec: Option<Nvdec>,
    outbox: Sender<Option<frame::Video>>,
    /// The timestamps of its frames.
    times: Range<i64>,
    state: State,
    /// The decoder was told that the stream has ended.
    drained: bool,
}

impl Part {
    fn follow(&mut self, order: Order) -> Result<(), Error> {
        match order {
            Order::Start { from, fresh } => {
                if std::mem::take(&mut self.drained) || fresh {
                    self.decoder.flush();
                }
                (self.times, self.state) = (from..i64::MAX, State::Starting);
            }
            Order::Until(time) => self.times.end = time,
            _ if self.state == State::Closed => {}
            Order::Decode(packet) => {
                self.decoder.send_packet(&packet)?;
                self.pass_frames()?;
            }
            Order::Finish => {
                self.drained = true;
                self.decoder.send_eof()?;
                self.pass_frames()?;
            }
        }
        Ok(())
    }

    /// Passes on what the decoder has ready, and closes the part after its last frame.
    fn pass_frames(&mut self) -> Result<(), Error> {
        loop {
            let mut frame = frame::Video::empty();
            let time = match self.decoder.receive_frame(&mut frame) {
                Ok(()) => frame.pts().unwrap_or(self.times.start),
                Err(Error::Other { errno: ffmpeg_next::error::EAGAIN }) => return Ok(()),
                Err(Error::Eof) => return self.close(),
                Err(error) => return Err(error),
            };
            if time >= self.times.end {
                self.close()?;
            } else if time >= self.times.start && self.state != State::Closed {
                // With gradual refresh, a key frame is only the start of the way to a whole picture.
                let later_part = std::mem::replace(&mut self.state, State::Open) == State::Starting
                    && self.times.start > i64::MIN;
                if later_part && frame.kind() != picture::Type::I {
                    return Err(Error::InvalidData);
                }
                let kept = self.nvdec.as_mut().map(|nvdec| nvdec.keep(&frame)).transpose()?;
                let frame = kept.unwrap_or(frame);
                self.outbox.send(Some(frame)).map_err(|_| Error::Exit)?;
            }
        }
    }

    fn close(&mut self) -> Result<(), Error> {
        match std::mem::replace(&mut self.state, State::Closed) {
            State::Closed => Ok(()),
            _ => self.outbox.send(None).map_err(|_| Error::Exit),
        }
    }
}
