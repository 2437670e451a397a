//! Times an engine on made-up frames.

use std::time::{Duration, Instant};

use serde::Serialize;

use crate::{Analysis, Engine, Frame, HeldFrame, PixelFormat, Result, Size, Stage};

/// The frames together hold at least this many bytes: more than any CPU's or GPU's cache.
const CLIP_BYTES: usize = 200 << 20;
/// Small frames stop here instead, since their working pictures alone outgrow the cache.
const MOST_FRAMES: usize = 512;

/// What to time.
#[derive(Clone, Copy, Debug)]
pub struct Work {
    /// Of each frame.
    pub size: Size,
    /// Of each frame.
    pub format: PixelFormat,
    /// The frames wait in GPU memory, and not in page-locked host memory.
    pub on_device: bool,
    /// Frames handed to the engine at a time.
    pub batch: usize,
    /// How many frames to time; `None` takes about two seconds.
    pub frames: Option<usize>,
}

/// Microseconds from handing a batch over to having its targets on the host.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Latency {
    /// The median.
    pub p50: f64,
    /// The 99th percentile.
    pub p99: f64,
}

impl Latency {
    /// The percentiles of some durations; zeros for none.
    pub fn of(durations: &mut [Duration]) -> Self {
        durations.sort_unstable();
        let at = |share: f64| {
            durations
                .get((share * durations.len() as f64) as usize)
                .map_or(0.0, |d| d.as_nanos() as f64 / 1e3)
        };
        Self { p50: at(0.5), p99: at(0.99) }
    }
}

/// The result of [`run`].
#[derive(Clone, Debug)]
pub struct Timing {
    /// Of the frames.
    pub size: Size,
    /// Frames timed.
    pub frames: usize,
    /// The time that they took.
    pub elapsed: Duration,
    /// Of one batch.
    pub latency: Latency,
    /// The time of each stage for one frame, from a separate short run.
    pub stages: Vec<(Stage, Duration)>,
}

/// Times `work`. `then` gets each batch's last frame and analysis, and counts in the time.
pub fn run(
    engine: &mut Engine,
    work: Work,
    mut then: impl FnMut(&mut Engine, &Frame, &Analysis) -> Result<()>,
) -> Result<Timing> {
    let held = clip(engine, work)?;
    // There and back again, so that every step is a small motion.
    let order = held.iter().chain(held[1..held.len() - 1].iter().rev()).cycle();
    let mut clip = order.map(|held| held.frame());
    let (mut batch, mut analyses) = (Vec::new(), vec![Analysis::default(); work.batch]);
    let mut latencies = Vec::with_capacity(work.frames.unwrap_or(0).clamp(1 << 16, 1 << 20));
    let mut repeat = |engine: &mut Engine,
                      frames: Option<usize>,
                      seconds: f64,
                      latencies: &mut Vec<Duration>| {
        let (start, mut done) = (Instant::now(), 0);
        latencies.clear();
        while frames.map_or(start.elapsed().as_secs_f64() < seconds, |frames| done < frames) {
            let count = frames.map_or(work.batch, |frames| work.batch.min(frames - done));
            batch.clear();
            batch.extend(clip.by_ref().take(count));
            let handed = Instant::now();
            engine.process_batch(&batch, &mut analyses[..count])?;
            then(engine, &batch[count - 1], &analyses[count - 1])?;
            latencies.push(handed.elapsed());
            done += count;
        }
        Result::Ok((done, start.elapsed()))
    };
    engine.reset();
    repeat(engine, Some(2 * work.batch), 0.0, &mut latencies)?;
    repeat(engine, None, 0.2, &mut latencies)?;
    let (frames, elapsed) = repeat(engine, work.frames, 2.0, &mut latencies)?;
    let latency = Latency::of(&mut latencies);
    let stages = engine
        .time_stages(|engine| repeat(engine, None, 0.3, &mut latencies).map(|(done, _)| done))?;
    Ok(Timing { size: work.size, frames, elapsed, latency, stages })
}

/// A texture of blotches and grain that drifts from frame to frame.
fn clip(
    engine: &Engine,
    Work { size, format, on_device, .. }: Work,
) -> Result<Vec<Box<dyn HeldFrame>>> {
    Frame::check_size(size)?;
    let shapes: Vec<_> = (0..format.planes()).map(|plane| format.plane_size(plane, size)).collect();
    let count =
        CLIP_BYTES.div_ceil(shapes.iter().map(|shape| shape.area()).sum()).clamp(2, MOST_FRAMES);
    let hash = |x: usize, y: usize, salt: usize| {
        let seed = (x as u32).wrapping_mul(0x9e37_79b1)
            ^ (y as u32).wrapping_mul(0x85eb_ca6b)
            ^ salt as u32;
        ((seed ^ seed >> 15).wrapping_mul(0x2c1b_3c6d) >> 24) as u8
    };
    // Each frame is a window that lies one row further down.
    let textures: Vec<Vec<u8>> = (shapes.iter().enumerate())
        .map(|(plane, shape)| {
            let step = format.components.iter().find(|c| c.plane == plane).map_or(1, |c| c.step)
                * format.sample_bytes();
            let blotch = (shape.width / step).max(shape.height).div_ceil(40);
            let byte = |x: usize, y: usize| {
                48 + hash(x / step / blotch, y / blotch, plane + 3 * (x % step)) / 2
                    + hash(x, y, 0) / 8
            };
            (0..shape.height + count)
                .flat_map(|y| (0..shape.width).map(move |x| byte(x, y)))
                .collect()
        })
        .collect();
    (0..count)
        .map(|index| {
            let planes: Vec<_> = textures
                .iter()
                .zip(&shapes)
                .map(|(bytes, shape)| (&bytes[index * shape.width..], shape.width))
                .collect();
            engine.hold(&Frame::strided(format, size, &planes)?, on_device)
        })
        .collect()
}
