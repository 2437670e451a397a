//! Passing a video's sound on, as its packets are read.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use crossbeam_channel::{Receiver, Sender};
use ffmpeg_next::{Packet, Rational, codec, media};

use super::container::Container;

/// A source's sound, still compressed. Its packets come as the source's frames are read.
pub struct Sound {
    pub(crate) parameters: codec::Parameters,
    pub(crate) time_base: Rational,
    /// The timestamp, in `time_base`, of the first frame of video.
    pub(crate) origin: i64,
    pub(crate) packets: Receiver<Packet>,
}

/// Where the packets of the sound go.
pub(super) struct SoundRoute {
    stream: usize,
    /// Seconds in one unit of a timestamp.
    tick: f64,
    sender: Sender<Packet>,
    /// Packets that this reader has seen, and that any reader of the file has passed on.
    seen: u64,
    passed: Arc<AtomicU64>,
}

impl SoundRoute {
    /// Both ends, for the sound that goes with a container's video.
    pub fn new(container: &Container) -> Option<(Self, Sound)> {
        let (streams, video) = (container.input.streams(), container.stream());
        let stream = streams.related(&video).best(media::Type::Audio)?;
        // Unbounded in name only: the source runs but a few frames ahead of the writer.
        let (sender, packets) = crossbeam_channel::unbounded();
        let (parameters, time_base) = (stream.parameters().clone(), stream.time_base());
        let (stream, tick) = (stream.index(), time_base.into());
        Some((
            Self { stream, tick, sender, seen: 0, passed: Arc::default() },
            Sound { parameters, time_base, origin: 0, packets },
        ))
    }

    /// For another reader of the file, from its start. No packet is passed on twice.
    pub fn for_twin(&self) -> Self {
        Self { sender: self.sender.clone(), seen: 0, passed: self.passed.clone(), ..*self }
    }

    /// Takes a packet if it is the sound's next, and moves it by `offset` seconds.
    pub fn offer(&mut self, packet: &mut Packet, offset: f64) {
        self.seen += u64::from(self.stream == packet.stream());
        if self.passed.fetch_max(self.seen, Ordering::Relaxed) < self.seen {
            let mut packet = std::mem::replace(packet, Packet::empty());
            let join = |stamp: i64| stamp.saturating_add((offset / self.tick) as i64);
            packet.set_pts(packet.pts().map(join));
            packet.set_dts(packet.dts().map(join));
            // The writer may be gone, and then nobody wants the sound.
            let _ = self.sender.send(packet);
        }
    }
}
