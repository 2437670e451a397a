//! Times an input on its whole way from the decoder to the targets.

use std::time::Instant;

use super::run;
use crate::bench::{Latency, Timing};
use crate::source::{Input, OwnedFrame, SourceOptions};
use crate::{Engine, Error, Result, Stop};

/// Frames in the second, short run that times the stages.
const PROFILED: usize = 128;

/// Times the decoding alone of the first `frames` of an input, or all, as it would be for `engine`.
pub fn time_decoding(
    input: &Input,
    options: SourceOptions,
    engine: &mut Engine,
    frames: Option<usize>,
) -> Result<Timing> {
    let start = Instant::now();
    let (mut source, mut frame, mut done) = (input.open(&options)?, OwnedFrame::default(), 0);
    let size = source.info().picture;
    source.accelerate(engine.prepare(size)?);
    while Some(done) != frames && source.read(&mut frame)? {
        done += 1;
    }
    Ok(Timing {
        size,
        frames: done,
        elapsed: start.elapsed(),
        latency: Latency::of(&mut []),
        stages: Vec::new(),
    })
}

/// Times the first `frames` of an input, or all.
///
/// Opening counts. Latency is from a frame's decoding to its targets, waiting in a batch included.
pub fn time_input(
    input: &Input,
    options: SourceOptions,
    engine: &mut Engine,
    frames: Option<usize>,
) -> Result<Timing> {
    let options = SourceOptions { remove_bars: engine.config().picture.remove_bars, ..options };
    let pass = |engine: &mut Engine, frames: Option<usize>| {
        let (start, mut latencies) = (Instant::now(), Vec::new());
        let source = input.open(&options)?;
        let size = source.info().picture;
        let ended = run(source, engine, None, 0, &Stop::default(), |record, _| {
            latencies.push(record.arrived.elapsed());
            if Some(latencies.len()) == frames { Err(Error::Interrupted) } else { Ok(()) }
        });
        let (frames, elapsed) = (latencies.len(), start.elapsed());
        match ended.early {
            None | Some(Error::Interrupted) => Ok(Timing {
                size,
                frames,
                elapsed,
                latency: Latency::of(&mut latencies),
                stages: Vec::new(),
            }),
            Some(error) => Err(error),
        }
    };
    let timing = pass(engine, frames)?;
    // Standard input cannot be read twice.
    if matches!(input, Input::Stdin) {
        return Ok(timing);
    }
    let stages = engine.time_stages(|engine| {
        pass(engine, Some(timing.frames.min(PROFILED))).map(|short| short.frames)
    })?;
    Ok(Timing { stages, ..timing })
}
