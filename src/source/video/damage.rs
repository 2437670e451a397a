//! Keeping account of what a recording has lost.

use ffmpeg_next::Packet;

use super::container::Container;

/// A broken packet counter is a join of two recordings if a key frame follows this closely, and the
/// times start anew there.
const JOIN_PACKETS: u32 = 3;
/// If the times go on, it follows this closely: FFmpeg marks the frame before the one that ends at the
/// break. One less is a loss within the key frame.
const SEAMLESS_JOIN_PACKETS: u32 = 2;

#[derive(Default)]
pub(super) struct Damage {
    /// The time of the last good frame before the first and the last sign of damage.
    span: Option<(f64, f64)>,
    /// Frames given so far.
    pub frames: u64,
    /// Video packets since one was marked corrupt in a container that can be joined.
    suspect: Option<u32>,
    /// A key frame's packet has come.
    has_key: bool,
    /// The decoding time of the last video packet, and the step to it.
    last: Option<(i64, i64)>,
    /// The byte at which the last video packet ends.
    end: Option<i64>,
}

impl Damage {
    pub fn note(&mut self, time: Option<f64>) {
        let time = time.unwrap_or(0.0);
        self.span.get_or_insert((time, time)).1 = time;
    }

    pub fn is_noted(&self) -> bool {
        self.span.is_some()
    }

    /// Whether a video packet shows that data is missing.
    pub fn shows_loss(&mut self, packet: &Packet, may_jump: bool) -> bool {
        let before = self.last;
        self.end =
            (packet.position() >= 0).then(|| packet.position() as i64 + packet.size() as i64);
        if let Some(dts) = packet.dts() {
            self.last = Some((dts, before.map_or(0, |(last, _)| dts.saturating_sub(last))));
        }
        if !may_jump {
            return packet.is_corrupt();
        }
        // A broadcast is joined wherever it happens to be, and is whole from its first key frame.
        self.has_key |= packet.is_key();
        let is_broken = self.has_key && packet.is_corrupt();
        let Some(age) = self.suspect.take().or(is_broken.then_some(0)) else { return false };
        let (usual, step) = before.zip(self.last).map_or((0, 0), |(usual, step)| (usual.1, step.1));
        // In 90 kHz ticks: recordings that are joined start anew, or go on without a gap.
        let goes_on = (1..900_000).contains(&step);
        let gap = goes_on && step > usual.saturating_mul(3) / 2;
        let joined =
            packet.is_key() && if goes_on { age == SEAMLESS_JOIN_PACKETS } else { age > 0 };
        if !gap && !joined && age < JOIN_PACKETS {
            self.suspect = Some(age + 1);
        }
        gap || !joined && self.suspect.is_none()
    }

    /// Whether a container that has ended promised more.
    pub fn ended_early(&self, container: &Container) -> bool {
        let short = match container.input.format().name() {
            // These count frame periods in their header.
            "avi" | "ivf" => self.last.is_some_and(|(dts, step)| {
                dts.saturating_add(step.max(1).saturating_mul(2)) < container.stream().frames()
            }),
            // These pass over a last frame that is cut off. A GIF ends with one byte more.
            "gif" | "yuv4mpegpipe" => {
                self.end.zip(container.exhausted_at()).is_some_and(|(end, read)| read > end + 1)
            }
            // The others complain.
            _ => false,
        };
        short || self.suspect.is_some()
    }

    /// What was lost, in words, once.
    pub fn report(&mut self, stated_frames: Option<u64>, end: f64) -> Option<String> {
        let (first, last) = self.span.take()?;
        let place = match last - first {
            ..0.5 => format!("near {first:.2} s"),
            _ => format!("from {first:.2} s to {last:.2} s"),
        };
        let frames = self.frames;
        let count = match stated_frames.filter(|&stated| stated > frames) {
            Some(stated) => format!("{frames} of about {stated} frames"),
            None => format!("{frames} frames"),
        };
        Some(format!(
            "damaged or truncated {place}; {count} could be decoded, the last at {end:.2} s"
        ))
    }
}
