//! The `sample` job: saliency at gaze positions, in one pass over a video or a picture.

mod field;
mod gaze;
mod meter;
mod report;
mod table;

use std::path::{Path, PathBuf};

use self::gaze::{Gaze, Look};
pub use self::gaze::{GazeFormat, TimeOffset, TimeUnit};
use self::meter::{Meter, Scores};
use super::analyze::publish;
use super::outputs::check_name;
use super::{Ended, Event, Outcome, Setup, run};
use crate::sink::TextFile;
use crate::source::{Info, Input, Kind};
use crate::{Error, Result};

/// Seconds by which a time may be rounded down and still mean the start of a frame.
const ROUNDING: f64 = 1e-6;
/// The most positions of the shuffled control in each frame of a video.
const VIDEO_CONTROL: usize = 2048;

/// The settings of the `sample` job.
#[derive(Clone, Debug, Default)]
pub struct Sample {
    /// The model and the hardware.
    pub setup: Setup,
    /// The gaze tables.
    pub gaze: Vec<PathBuf>,
    /// How to read them.
    pub format: GazeFormat,
    /// A file with the time at which each frame came on screen, in place of the video's own times.
    pub frame_times: Option<PathBuf>,
    /// Each map is first averaged over a disc of this radius, in pixels of the picture.
    pub radius: f64,
    /// Tables of gaze on other stimuli, for the shuffled control.
    pub control: Vec<PathBuf>,
    /// Go on even if a file's rows mostly miss the picture or its duration.
    pub allow_misses: bool,
    /// Where to write the rows with their values, as CSV; `-` is standard output.
    pub output: Option<PathBuf>,
    /// Where to write the scores of each file or participant, likewise.
    pub summary: Option<PathBuf>,
}

impl Sample {
    /// Samples one input. For a damaged one, the outputs are kept under partial names.
    pub fn run(&self, input: &Input, tell: &(dyn Fn(Event<'_>) + Sync)) -> Result<Outcome> {
        self.check(input)?;
        let (stop, source) = (&self.setup.stop, self.setup.open(input, false)?);
        let info = source.info().clone();
        let create = |path| TextFile::create(path, stop);
        let mut output = self.output.as_deref().map(create).transpose()?;
        let mut summary = self.summary.as_deref().map(create).transpose()?;
        let gaze = self.read(&self.gaze, &info, false)?;
        let clock = self.clock(&info)?;
        self.check_units(&gaze, &info, clock.span(&info))?;
        let control = if summary.is_some() { self.control(&gaze, &info)? } else { Vec::new() };

        let mut queue: Vec<_> = gaze.looks.iter().copied().zip(0..).collect();
        queue.retain(|(look, _)| look.is_on_picture());
        queue.sort_unstable_by(|a, b| a.0.time.total_cmp(&b.0.time));
        let mut queue = &mut queue[..];
        let mut readings = vec![None; gaze.looks.len()];
        let mut scores = vec![Scores::default(); gaze.groups.len()];
        // The looks before a time belong to the frame that the meter holds, if any.
        let mut settle = |meter: Option<&mut Meter>, next: u64, time: f64| {
            let count = queue.partition_point(|(look, _)| look.time < time - ROUNDING);
            let looks = queue.split_off_mut(..count).expect("the count is within the queue");
            if let Some(meter) = meter {
                meter.read(next as u32 - 1, looks, &mut readings, &mut scores);
            }
        };
        let (mut engine, still) = (self.setup.engine(&info, true, tell)?, info.kind == Kind::Still);
        let (mut meter, mut last) = (None, 0.0);
        let Ended { frames, early } = run(source, &mut engine, None, 0, stop, |record, _| {
            last = record.analysis.time;
            settle(meter.as_mut(), record.frame, clock.start(record.frame, last));
            let start = || Meter::new(record.analysis, still, self.radius, &control);
            meter.get_or_insert_with(start).hold(record.analysis);
            tell(Event::Frame(record));
            Ok(())
        });
        let early = match early {
            Some(error) if !matches!(error, Error::Damaged(_)) => return Err(error),
            early => early,
        };
        self.check_frame_count(&clock, frames, early.is_none())?;
        let duration = info.duration.filter(|&end| early.is_none() && end > last + ROUNDING);
        let end = clock.start(frames, duration.unwrap_or(last + 1.0 / info.rate));
        settle(meter.as_mut(), frames, end);
        if early.is_none() {
            self.check_units(&gaze, &info, [clock.start(0, 0.0), end])?;
        }

        let blinks = gaze.looks.iter().filter(|look| look.is_blink()).count();
        let (rows, read) = (readings.len(), readings.iter().flatten().count());
        let missed = rows - read - blinks;
        tracing::info!(
            "{rows} rows: {read} sampled, {blinks} blank, {missed} off the picture or its time"
        );
        if let Some(out) = &mut summary {
            report::write_summary(&gaze, &scores, self.format.participant.is_some(), out)?;
        }
        if let Some(out) = &mut output {
            match report::write_rows(&gaze, &readings, out, stop) {
                // The summary is still wanted.
                Err(Error::ClosedPipe) => {}
                written => written?,
            }
        }
        publish(summary.into_iter().chain(output).map(TextFile::close), Ended { frames, early })
    }

    fn check(&self, input: &Input) -> Result<()> {
        let usage = |line: &str| Err(Error::Usage(line.into()));
        let is_stdout = |path: &Option<PathBuf>| path.as_deref() == Some(Path::new("-"));
        for (path, what) in [(&self.output, "output"), (&self.summary, "summary")] {
            if !is_stdout(path) {
                check_name(path, what, &["csv"])?;
            }
        }
        if is_stdout(&self.output) && is_stdout(&self.summary) {
            return usage("only one output can go to standard output");
        }
        if self.frame_times.is_some() && self.format.unit == TimeUnit::Frames {
            return usage("frame numbers need no --frame-times");
        }
        let read = self.gaze.iter().chain(&self.control).chain(&self.frame_times);
        self.setup.check(input, read, self.output.iter().chain(&self.summary))
    }

    fn read(&self, paths: &[PathBuf], info: &Info, control: bool) -> Result<Gaze> {
        let mut gaze = Gaze::default();
        for path in paths {
            gaze.read(path, &self.format, info, control, &self.setup.stop)?;
        }
        Ok(gaze)
    }

    fn clock(&self, info: &Info) -> Result<Clock> {
        Ok(match &self.frame_times {
            _ if info.kind == Kind::Still => Clock::Numbers,
            Some(path) => {
                let mut times = gaze::frame_times(path, &self.format)?;
                let (first, last) = (times[0], times[times.len() - 1]);
                // The last frame lasts as long as the others do on average.
                let mean = (last - first) / (times.len() - 1) as f64;
                times.push(last + if mean > 0.0 { mean } else { 1.0 / info.rate });
                Clock::Listed(times)
            }
            None if self.format.unit == TimeUnit::Frames => Clock::Numbers,
            None => Clock::Own,
        })
    }

    fn check_frame_count(&self, clock: &Clock, frames: u64, whole: bool) -> Result<()> {
        let (Clock::Listed(times), Some(path)) = (clock, &self.frame_times) else { return Ok(()) };
        let listed = times.len() as u64 - 1;
        if listed == frames {
            return Ok(());
        }
        let video = if whole { "the video has" } else { "the damaged video gave" };
        Err(Error::input(
            path.display(),
            format!("it has {listed} times, and {video} {frames} frames"),
        ))
    }

    /// Refuses a file whose rows mostly miss the picture or this span of time, or huddle in a corner of it.
    fn check_units(&self, gaze: &Gaze, info: &Info, [start, end]: [f64; 2]) -> Result<()> {
        for (table, looks) in gaze.files().filter(|_| !self.allow_misses) {
            let seen = || looks.iter().filter(|look| !look.is_blink());
            let rows = seen().count();
            let count = |test: &dyn Fn(&Look) -> bool| seen().filter(|look| test(look)).count();
            let off = count(&|look| !look.is_on_picture());
            let late = count(&|look| !(start..end).contains(&(look.time + ROUNDING)));
            let sides = [info.picture.width as f32, info.picture.height as f32];
            let cornered = count(&|look| {
                let y = if self.format.flip_y { 1.0 - look.place[1] } else { look.place[1] };
                (look.place[0] * sides[0]).abs().max((y * sides[1]).abs()) < 1.0
            });
            let scaled = matches!(self.format.unit, TimeUnit::Ms | TimeUnit::Us | TimeUnit::Ns);
            let at_once = || count(&|look| look.time < start + (end - start) / 500.0) == rows;
            let space = "check --normalized and --rect";
            let time = "check --time-unit and --time-offset";
            let cause = if 2 * off > rows {
                format!("{off} of {rows} rows miss the {} picture; {space}", info.picture)
            } else if 2 * late > rows {
                format!(
                    "{late} of {rows} rows miss the video's time, {start:.3} to {end:.3}; {time}"
                )
            } else if rows > 2 && 10 * cornered > 9 * rows && sides[0].min(sides[1]) > 8.0 {
                format!("{cornered} of {rows} rows fall on one corner pixel; {space}")
            } else if rows > 2 && scaled && info.kind != Kind::Still && end.is_finite() && at_once()
            {
                format!("all {rows} rows fall in the video's first instant; {time}")
            } else {
                continue;
            };
            let cause = format!("the units are probably wrong: {cause}, or pass --allow-misses");
            return Err(Error::input(&table.name, cause));
        }
        Ok(())
    }

    /// Where the shuffled control looks: at the gaze on other stimuli or, without that, at the gaze
    /// of all times in a video and at its mirror images in a picture.
    fn control(&self, gaze: &Gaze, info: &Info) -> Result<Vec<[f32; 2]>> {
        let others = self.read(&self.control, info, true)?;
        let looks = if self.control.is_empty() { &gaze.looks } else { &others.looks };
        let mut places: Vec<_> =
            looks.iter().filter(|look| look.is_on_picture()).map(|look| look.place).collect();
        if let (Some(path), []) = (self.control.first(), &places[..]) {
            return Err(Error::input(path.display(), "no row of the control is on the picture"));
        }
        if info.kind == Kind::Still && self.control.is_empty() {
            let mirrors = |&[x, y]: &[f32; 2]| [[1.0 - x, y], [x, 1.0 - y], [1.0 - x, 1.0 - y]];
            places = places.iter().flat_map(mirrors).collect();
        } else if info.kind != Kind::Still && places.len() > VIDEO_CONTROL {
            // An even pick from them in order of place, so that the order of the rows does not count.
            places.sort_unstable_by_key(|&[x, y]| ((y * 32.0) as u32, x.to_bits(), y.to_bits()));
            let pick = |index| places[(2 * index + 1) * places.len() / (2 * VIDEO_CONTROL)];
            places = (0..VIDEO_CONTROL).map(pick).collect();
        }
        Ok(places)
    }
}

/// What the gaze's times are compared with.
enum Clock {
    /// The video's presentation times.
    Own,
    /// The frames' numbers.
    Numbers,
    /// The start of each frame, and the end of the last.
    Listed(Vec<f64>),
}

impl Clock {
    /// When a frame with this presentation time comes on screen.
    fn start(&self, frame: u64, time: f64) -> f64 {
        match self {
            Self::Own => time,
            Self::Numbers => frame as f64,
            Self::Listed(times) => times[(frame as usize).min(times.len() - 1)],
        }
    }

    /// The input's start and end, as far as they are known before the pass.
    fn span(&self, info: &Info) -> [f64; 2] {
        let end = match self {
            Self::Own => info.duration,
            Self::Numbers => info.frames().map(|frames| frames as f64),
            Self::Listed(times) => times.last().copied(),
        };
        [self.start(0, 0.0), end.unwrap_or(f64::INFINITY)]
    }
}
