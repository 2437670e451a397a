//! One decoder on a thread of its own.

use std::ops::Range;
use std::thread::JoinHandle;

use crossbeam_channel::{Receiver, Sender};
use ffmpeg_next::{Error, Packet, frame, picture};

use crate::source::video::decoder::{AGAIN, Decoder};

pub enum Order {
    /// A part begins with the frame at this time.
    Start(i64),
    Decode(Packet),
    /// The part ends before the frame at this time.
    Until(i64),
    /// The part gets no more packets.
    Finish,
    /// No part follows, and another file may have the decoder.
    Leave,
}

pub struct Worker {
    orders: Sender<Order>,
    /// Each part's frames, and then `None`. It closes when decoding fails.
    pub frames: Receiver<Option<frame::Video>>,
    thread: JoinHandle<()>,
}

impl Worker {
    /// It stops while `waiting` frames have not been fetched.
    pub fn spawn(
        open: impl FnOnce() -> Result<Box<dyn Decoder>, Error> + Send + 'static,
        waiting: usize,
    ) -> Self {
        // The splitter bounds the orders itself.
        let ((orders, inbox), (outbox, frames)) =
            (crossbeam_channel::unbounded(), crossbeam_channel::bounded(waiting));
        let work = move || {
            let mut part = Part { decoder: open()?, outbox, times: 0..0, needs_key: false };
            for order in inbox {
                match order {
                    Order::Start(from) => part.start(from),
                    Order::Until(time) => part.times.end = time,
                    Order::Decode(packet) => {
                        part.decoder.send_packet(&packet).and_then(|()| part.pass_frames())?
                    }
                    Order::Finish => part.decoder.send_eof().and_then(|()| part.pass_frames())?,
                    Order::Leave => break,
                }
            }
            Ok(())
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

struct Part {
    decoder: Box<dyn Decoder>,
    outbox: Sender<Option<frame::Video>>,
    /// The timestamps of its frames.
    times: Range<i64>,
    /// It is not the first part, and has given no frame yet.
    needs_key: bool,
}

impl Part {
    fn start(&mut self, from: i64) {
        self.decoder.flush();
        (self.times, self.needs_key) = (from..i64::MAX, from > i64::MIN);
    }

    /// Passes on what the decoder has ready, and `None` after its last frame.
    fn pass_frames(&mut self) -> Result<(), Error> {
        loop {
            let mut frame = frame::Video::empty();
            match self.decoder.receive_frame(&mut frame) {
                Err(AGAIN) => return Ok(()),
                Err(Error::Eof) => return self.outbox.send(None).map_err(|_| Error::Exit),
                received => received?,
            }
            if frame.pts().is_none_or(|time| self.times.contains(&time)) {
                // With gradual refresh, a key frame is only the start of the way to a whole picture.
                if std::mem::take(&mut self.needs_key) && frame.kind() != picture::Type::I {
                    return Err(Error::InvalidData);
                }
                self.outbox.send(Some(frame)).map_err(|_| Error::Exit)?;
            }
        }
    }
}
