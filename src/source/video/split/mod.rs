//! Decodes the parts of a video side by side, and joins them in order.
//!
//! A part runs from one key frame to a later one. In an open GOP its last frames follow that later key
//! frame, and its decoder then gets both. Whatever is not exactly the frames that the packets promised
//! is an error, after which the caller decodes the file the plain way.

mod worker;

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use crossbeam_channel::RecvTimeoutError;
use ffmpeg_next::codec::packet::side_data::Type::NewExtraData;
use ffmpeg_next::{Error, Packet, frame};

use super::decoder::{AGAIN, Decoder, Recipe, is_shown};
use super::nvdec::Track;
use worker::{Order, Worker};

/// Packets that wait for the decoder whose frames come next.
const BACKLOG: usize = 32;
/// Shorter groups of pictures are taken together.
const SHORTEST_PART: usize = 64;
/// The most frames that wait at one decoder: a whole part, as encoders usually cut them.
const MOST_WAITING: usize = 320;
/// The most that wait at a lone decoder, which goes on while the file's bars are measured.
const LONE_WAITING: usize = 128;

/// How to decode.
pub(super) struct Team {
    /// The input's, for the log.
    pub name: String,
    /// For decoding on a GPU; `None` for software.
    pub gpu: Option<Arc<Track>>,
    pub decoders: usize,
    /// More files are read at once than keep the GPU busy, so they take turns.
    pub queues: bool,
    /// The most frames that wait their turn, at all decoders together.
    pub frames: usize,
    /// The timestamp of the first frame, if it has one.
    pub origin: Option<i64>,
}

/// A part that may have frames after the next part's key frame.
struct Overlap {
    worker: usize,
    /// That key frame's time, and its packet until the part turns out to need it.
    end: i64,
    key: Option<Packet>,
}

/// Takes packets and gives frames as a decoder does.
pub(super) struct Split {
    recipe: Recipe,
    team: Team,
    /// Started as they are needed.
    workers: Vec<Worker>,
    /// The worker of each part that is not yet given in full. The last part takes the packets.
    parts: VecDeque<usize>,
    /// Packets in the last part.
    length: usize,
    /// The part before it, while that is open.
    overlap: Option<Overlap>,
    /// The timestamps of the frames to come, while every packet has had one.
    promised: Option<BinaryHeap<Reverse<i64>>>,
    ended: bool,
    failed: bool,
}

impl Split {
    pub fn new(recipe: Recipe, team: Team) -> Self {
        Self {
            recipe,
            promised: (team.decoders > 1).then(BinaryHeap::new),
            team,
            workers: Vec::new(),
            parts: VecDeque::new(),
            length: 0,
            overlap: None,
            ended: false,
            failed: false,
        }
    }

    /// Whether a frame keeps the promise. A video that is still whole need not: it then stays whole.
    fn is_next(&mut self, frame: &frame::Video) -> bool {
        let kept = self
            .promised
            .as_mut()
            .and_then(BinaryHeap::pop)
            .is_some_and(|Reverse(time)| frame.pts() == Some(time));
        self.promised.take_if(|_| !kept);
        kept || self.workers.len() == 1
    }

    fn wants_packet(&self) -> bool {
        let Some(&head) = self.parts.front() else { return !self.ended };
        let head_is_open = self.parts.len() == 1 + usize::from(self.overlap.is_some());
        let queued = || self.workers.iter().map(Worker::backlog).sum::<usize>();
        let reads_ahead = self.promised.is_some() && self.parts.len() <= 2 * self.team.decoders;
        !self.ended
            && (head_is_open && self.workers[head].backlog() < BACKLOG
                || reads_ahead && queued() < 2 * self.team.decoders * MOST_WAITING)
    }

    /// Begins a part with the frame at `from`.
    fn start_part(&mut self, from: i64) {
        let worker = if self.workers.len() < self.team.decoders {
            if self.workers.len() == 1 {
                tracing::debug!("{}: decoding goes on in parts", self.team.name);
            }
            self.workers.push(self.spawn());
            self.workers.len() - 1
        } else {
            let others = (0..self.workers.len()).filter(|worker| Some(worker) != self.parts.back());
            let load = |&worker: &usize| {
                let parts = self.parts.iter().filter(|&&part| part == worker);
                (parts.count(), self.workers[worker].backlog())
            };
            others.min_by_key(load).expect("a split has two workers")
        };
        self.workers[worker].order(Order::Start(from));
        self.parts.push_back(worker);
        self.length = 0;
    }

    fn spawn(&self) -> Worker {
        let Team { ref gpu, decoders, queues, frames, .. } = self.team;
        let (gpu, recipe) = (gpu.clone(), self.recipe.clone());
        let open = move || match gpu {
            Some(track) => Ok(track.open(queues)),
            None => Ok(Box::new(recipe.open(1, false)?) as _),
        };
        let most = if decoders > 1 { MOST_WAITING } else { LONE_WAITING };
        Worker::spawn(open, (frames / decoders).clamp(2, most))
    }

    /// Gives the part before the last a packet that is its own, or else ends it.
    fn offer_to_overlap(&mut self, packet: Option<&Packet>) {
        let Some(Overlap { worker, end, key }) = &mut self.overlap else { return };
        let worker = &self.workers[*worker];
        if let Some(packet) = packet.filter(|packet| packet.pts() < Some(*end)) {
            let packets = key.take().into_iter().chain([packet.clone()]);
            packets.for_each(|packet| worker.order(Order::Decode(packet)));
        } else {
            worker.order(Order::Finish);
            self.overlap = None;
        }
    }
}

impl Decoder for Split {
    fn send_packet(&mut self, packet: &Packet) -> Result<(), Error> {
        let time = packet.pts();
        self.failed |= packet.is_corrupt();
        // Only the decoder of this part would learn of new parameters.
        if time.is_none() || packet.side_data().any(|data| data.kind() == NewExtraData) {
            self.failed |= self.workers.len() > 1;
            self.promised = None;
        }
        self.offer_to_overlap(Some(packet));
        let splits = self.promised.is_some()
            && self.overlap.is_none()
            && packet.is_key()
            && self.length >= SHORTEST_PART;
        match (self.parts.back(), time.filter(|_| splits && time > self.team.origin)) {
            (None, _) if packet.is_key() => self.start_part(i64::MIN),
            // A broadcast begins anywhere. The first frame's time shows whether this one counts.
            (None, _) => {
                self.failed |= time.is_none();
                return Ok(());
            }
            (Some(&worker), Some(end)) => {
                self.workers[worker].order(Order::Until(end));
                self.overlap = Some(Overlap { worker, end, key: Some(packet.clone()) });
                self.start_part(end);
            }
            (Some(_), None) => {}
        }
        if let Some(promised) = &mut self.promised {
            let shown = time.filter(|_| is_shown(packet) && time >= self.team.origin);
            promised.extend(shown.map(Reverse));
        }
        self.workers[self.parts[self.parts.len() - 1]].order(Order::Decode(packet.clone()));
        self.length += 1;
        Ok(())
    }

    fn send_eof(&mut self) -> Result<(), Error> {
        self.offer_to_overlap(None);
        self.parts.back().into_iter().for_each(|&worker| self.workers[worker].order(Order::Finish));
        self.workers.iter().for_each(|worker| worker.order(Order::Leave));
        self.ended = true;
        Ok(())
    }

    fn receive_frame(&mut self, picture: &mut frame::Video) -> Result<(), Error> {
        while !self.failed {
            if self.wants_packet() {
                return Err(AGAIN);
            }
            let Some(&head) = self.parts.front() else {
                self.failed = self.workers.len() > 1
                    && self.promised.as_ref().is_some_and(|left| !left.is_empty());
                return Err(if self.failed { Error::InvalidData } else { Error::Eof });
            };
            // The wait is short, since the decoder may run out of packets without giving a frame.
            match self.workers[head].frames.recv_timeout(Duration::from_millis(2)) {
                Ok(Some(frame)) if self.is_next(&frame) => {
                    *picture = frame;
                    return Ok(());
                }
                Ok(None) => drop(self.parts.pop_front()),
                Err(RecvTimeoutError::Timeout) => {}
                Ok(Some(_)) | Err(RecvTimeoutError::Disconnected) => self.failed = true,
            }
        }
        Err(Error::InvalidData)
    }

    /// Several decoders cannot start over, and fail from then on.
    fn flush(&mut self) {
        self.failed = true;
    }
}

impl Drop for Split {
    fn drop(&mut self) {
        // All are told first, so that they close side by side.
        let threads: Vec<_> = self.workers.drain(..).map(Worker::dismiss).collect();
        threads.into_iter().for_each(|thread| drop(thread.join()));
    }
}
