//! The `sample` job: saliency at gaze positions, in one pass over a video or a picture.

mod clock;
mod field;
mod gaze;
mod meter;
mod report;
mod table;
mod units;

use std::path::PathBuf;

use self::clock::{Clock, ROUNDING};
use self::gaze::Gaze;
pub use self::gaze::{GazeFormat, TimeOffset, TimeUnit};
use self::meter::{Meter, Scores};
use super::analyze::publish;
use super::outputs::{check_one_printed, check_printable};
use super::{Ended, Event, Outcome, Setup, run};
use crate::sink::TextFile;
use crate::source::{Info, Input, Kind};
use crate::{Error, Result};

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
        let clock = Clock::new(self.frame_times.as_deref(), &self.format, &info)?;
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
        clock.check_count(frames, early.is_none())?;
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
        check_printable(&self.output, "output", &["csv"])?;
        check_printable(&self.summary, "summary", &["csv"])?;
        check_one_printed([&self.output, &self.summary])?;
        if self.frame_times.is_some() && self.format.unit == TimeUnit::Frames {
            return Err(Error::Usage("frame numbers need no --frame-times".into()));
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
