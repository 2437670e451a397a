//! Frames from the source thread, without waiting, and seeks.

use std::sync::{Arc, Mutex, PoisonError};

use crossbeam_channel::{Select, TryRecvError};

use crate::pipeline::reader::{Numbered, Reader};
use crate::source::{Info, OwnedFrame, Source};
use crate::{Error, Result, Stop};

/// Frames that are decoded ahead, to ride out a slow one and to skip late ones.
const AHEAD: usize = 8;

pub(super) enum Delivery {
    Frame(OwnedFrame),
    /// There are no more frames before a seek.
    End(Option<Error>),
}

/// A source as one reader sees it, from one seek to the next.
#[derive(Clone)]
struct Stretch {
    source: Arc<Mutex<Box<dyn Source>>>,
    info: Info,
    /// Where to seek before the first read, so that the source thread does that work too.
    start: Option<f64>,
    skipped: u64,
}

impl Source for Stretch {
    fn info(&self) -> &Info {
        &self.info
    }

    fn read(&mut self, frame: &mut OwnedFrame) -> Result<bool> {
        let mut source = self.source.lock().unwrap_or_else(PoisonError::into_inner);
        self.start.take().map_or(Ok(()), |time| source.seek(time))?;
        source.read(frame).inspect(|_| self.skipped = source.skipped())
    }

    fn skipped(&self) -> u64 {
        self.skipped
    }
}

pub(super) struct Feed {
    /// `None` after the end.
    reader: Option<Reader>,
    whole: Stretch,
    stop: Stop,
    dropped: u64,
}

impl Feed {
    pub fn start(source: Box<dyn Source>, stop: Stop) -> Self {
        let (info, source) = (source.info().clone(), Arc::new(Mutex::new(source)));
        let whole = Stretch { source, info, start: None, skipped: 0 };
        let reader = Some(Reader::spawn(Box::new(whole.clone()), AHEAD, &stop));
        Self { reader, whole, stop, dropped: 0 }
    }

    /// Drops the frames that were read ahead, and goes on from `time`.
    pub fn seek(&mut self, time: f64) {
        self.reader = None;
        let stretch = Stretch { start: Some(time), ..self.whole.clone() };
        self.reader = Some(Reader::spawn(Box::new(stretch), AHEAD, &self.stop));
    }

    /// What is at hand.
    pub fn take(&mut self) -> Option<Delivery> {
        match self.reader.as_ref()?.channel().try_recv() {
            Ok(Numbered { frame, dropped, .. }) => {
                self.dropped = dropped;
                Some(Delivery::Frame(frame))
            }
            Err(TryRecvError::Empty) => None,
            Err(TryRecvError::Disconnected) => {
                Some(Delivery::End(self.reader.take()?.ending().err()))
            }
        }
    }

    pub fn recycle(&self, frame: OwnedFrame) {
        if let Some(reader) = &self.reader {
            reader.recycle(Numbered { frame, number: 0, dropped: 0 });
        }
    }

    pub fn has_frame(&self) -> bool {
        self.reader.as_ref().is_some_and(|reader| !reader.channel().is_empty())
    }

    /// Makes `select` wake up for the next delivery.
    pub fn watch<'a>(&'a self, select: &mut Select<'a>) {
        self.reader.iter().for_each(|reader| _ = select.recv(reader.channel()));
    }

    /// Live frames that were damaged, or gave way to a newer one.
    pub fn dropped(&self) -> u64 {
        self.dropped
    }
}
