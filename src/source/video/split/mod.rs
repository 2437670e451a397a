//! Decodes the parts of a video side by side, and joins them in order.
//!
//! A part runs from one key frame to a later one. Its decoder also gets the first packets of the next
//! part, since in an open GOP those hold its last frames. Whatever is not exactly the frames that the
//! packets promised is an error, after which the caller decodes the file the plain way.

mod worker;

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::time::Duration;

use crossbeam_channel::RecvTimeoutError;
use ffmpeg_next::codec::packet::side_data::Type::NewExtraData;
use ffmpeg_next::codec::{self, Id};
use ffmpeg_next::packet::Ref;
use ffmpeg_next::{Error, Packet, ffi, frame};

use super::decoder::Recipe;
use worker::{Order, Worker};

/// Packets of the next part that a decoder may need: twice the deepest reordering.
const OVERLAP: usize = 32;
/// Shorter groups of pictures are taken together.
const SHORTEST_PART: usize = 2 * OVERLAP;
/// The most frames that wait at one decoder: a whole part, as encoders usually cut them.
const MOST_WAITING: usize = 320;
/// The frames that wait at a lone decoder.
const LONE_WAITING: usize = 32;

/// How to decode.
#[derive(Clone, Copy, Debug)]
pub(super) struct Team {
    /// The GPU that decodes, or `None` for software.
    pub gpu: Option<usize>,
    pub decoders: usize,
    /// The most frames that wait their turn, at all decoders together.
    pub frames: usize,
}

/// Takes packets and gives frames as a decoder does.
pub(super) struct Split {
    recipe: Recipe,
    team: Team,
    /// The most frames that wait at each decoder.
    waiting: usize,
    /// Started as they are needed.
    workers: Vec<Worker>,
    /// The worker of each part that is not yet given in full. The last part takes the packets.
    parts: VecDeque<usize>,
    /// Packets in the last part.
    length: usize,
    /// The worker of the part before it, while that needs the overlap.
    overlapping: Option<usize>,
    /// The timestamps of the frames to come, while every packet has had one.
    promised: Option<BinaryHeap<Reverse<i64>>>,
    /// That of the first packet; frames before it lack their references.
    origin: Option<i64>,
    ended: bool,
    failed: bool,
}

impl Split {
    pub fn new(recipe: Recipe, team: Team) -> Self {
        let most = if team.decoders > 1 { MOST_WAITING } else { LONE_WAITING };
        Self {
            recipe,
            team,
            waiting: (team.frames / team.decoders).clamp(2, most),
            workers: Vec::new(),
            parts: VecDeque::new(),
            length: 0,
            overlapping: None,
            promised: (team.decoders > 1).then(BinaryHeap::new),
            origin: None,
            ended: false,
            failed: false,
        }
    }

    pub fn send_packet(&mut self, packet: &Packet) -> Result<(), Error> {
        let (time, split) = (packet.pts(), self.workers.len() > 1);
        // Only the decoder of this part would learn of new parameters.
        if time.is_none() || packet.side_data().any(|data| data.kind() == NewExtraData) {
            self.failed |= split;
            self.promised = None;
        }
        if self.parts.is_empty() {
            self.origin = time;
            self.start_part(None, false);
        } else if self.promised.is_some()
            && packet.is_key()
            && self.length >= SHORTEST_PART
            && time > self.origin
        {
            self.start_part(time, !is_idr(&self.recipe.parameters, packet));
        }
        // SAFETY: the packet is valid while it is borrowed.
        let shown = unsafe { (*packet.as_ptr()).flags } & ffi::AV_PKT_FLAG_DISCARD == 0;
        if let Some((promised, time)) =
            self.promised.as_mut().zip(time.filter(|_| shown && time >= self.origin))
        {
            promised.push(Reverse(time));
        }
        for &worker in self.parts.back().into_iter().chain(&self.overlapping) {
            self.workers[worker].order(Order::Decode(packet.clone()));
        }
        self.length += 1;
        if self.length == OVERLAP {
            self.end_overlap();
        }
        Ok(())
    }

    pub fn send_eof(&mut self) -> Result<(), Error> {
        self.end_overlap();
        self.parts.back().into_iter().for_each(|&worker| self.workers[worker].order(Order::Finish));
        self.ended = true;
        Ok(())
    }

    /// Makes every later call an error.
    pub fn fail(&mut self) {
        self.failed = true;
    }

    /// Gives the next frame, or asks for a packet with `EAGAIN`.
    pub fn receive_frame(&mut self, picture: &mut frame::Video) -> Result<(), Error> {
        while !self.failed {
            if self.wants_packet() {
                return Err(Error::Other { errno: ffmpeg_next::error::EAGAIN });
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
        let head_is_open =
            self.parts.len() == 1 || self.parts.len() == 2 && self.overlapping.is_some();
        let queued = || self.workers.iter().map(Worker::backlog).sum::<usize>();
        let reads_ahead = self.promised.is_some() && self.parts.len() <= 2 * self.team.decoders;
        !self.ended
            && (head_is_open && self.workers[head].backlog() < OVERLAP
                || reads_ahead && queued() < 2 * self.team.decoders * MOST_WAITING)
    }

    /// Begins a part with the frame at `from`. A `fresh` decoder forgets the packets that it has seen.
    fn start_part(&mut self, from: Option<i64>, fresh: bool) {
        self.overlapping = self.parts.back().copied();
        if let Some((worker, from)) = self.overlapping.zip(from) {
            self.workers[worker].order(Order::Until(from));
        }
        let worker = if self.workers.len() < self.team.decoders {
            self.workers.push(Worker::spawn(self.recipe.clone(), self.team.gpu, self.waiting));
            self.workers.len() - 1
        } else {
            let others = (0..self.workers.len()).filter(|&worker| Some(worker) != self.overlapping);
            let load = |&worker: &usize| {
                (
                    self.parts.iter().filter(|&&part| part == worker).count(),
                    self.workers[worker].backlog(),
                )
            };
            others.min_by_key(load).expect("a split has two workers")
        };
        tracing::debug!("decoder {worker} starts a part");
        self.workers[worker].order(Order::Start { from: from.unwrap_or(i64::MIN), fresh });
        self.parts.push_back(worker);
        self.length = 0;
    }

    fn end_overlap(&mut self) {
        self.overlapping
            .take()
            .into_iter()
            .for_each(|worker| self.workers[worker].order(Order::Finish));
    }
}

impl Drop for Split {
    fn drop(&mut self) {
        // All are told first, so that they close side by side.
        let threads: Vec<_> = self.workers.drain(..).map(Worker::dismiss).collect();
        threads.into_iter().for_each(|thread| drop(thread.join()));
    }
}

/// Whether a packet is an H.264 picture that needs nothing from before it. Its decoder then needs no
/// flush, which for this codec alone would rebuild the hardware decoder.
fn is_idr(parameters: &codec::Parameters, packet: &Packet) -> bool {
    const IDR: u8 = 5;
    // SAFETY: the parameters hold that many bytes of extradata.
    let header = unsafe {
        let raw = &*parameters.as_ptr();
        raw.extradata.as_ref().map_or(&[][..], |_| {
            std::slice::from_raw_parts(raw.extradata, raw.extradata_size as usize)
        })
    };
    let data = packet.data().filter(|_| parameters.id() == Id::H264).unwrap_or_default();
    let [1, _, _, _, lengths, ..] = *header else {
        return data.windows(4).any(|bytes| bytes[..3] == [0, 0, 1] && bytes[3] & 31 == IDR);
    };
    // Each unit follows its length.
    let prefix = usize::from(lengths & 3) + 1;
    let next = |unit: &&[u8]| {
        Some(
            prefix
                + unit
                    .get(..prefix)?
                    .iter()
                    .fold(0, |length, &byte| length << 8 | usize::from(byte)),
        )
    };
    let mut units = std::iter::successors(Some(data), |unit| unit.get(next(unit)?..));
    units.any(|unit| unit.get(prefix).is_some_and(|kind| kind & 31 == IDR))
}
