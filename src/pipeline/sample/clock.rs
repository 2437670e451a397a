//! When each frame was on screen.

use std::path::Path;

use csv::StringRecord;

use super::table::{Numbers, Table, read_text};
use super::{GazeFormat, TimeUnit};
use crate::source::{Info, Kind};
use crate::{Error, Result};

/// Seconds by which a time may be rounded down and still mean the start of a frame.
pub(super) const ROUNDING: f64 = 1e-6;

/// What the gaze's times are compared with.
pub(super) enum Clock {
    /// The video's presentation times.
    Own,
    /// The frames' numbers.
    Numbers,
    /// The start of each frame, and the end of the last, from the file of this name.
    Listed(Vec<f64>, String),
}

impl Clock {
    pub fn new(listed: Option<&Path>, format: &GazeFormat, info: &Info) -> Result<Self> {
        Ok(match listed {
            _ if info.kind == Kind::Still => Self::Numbers,
            Some(path) => {
                let mut times = frame_times(path, format)?;
                let (first, last) = (times[0], times[times.len() - 1]);
                // The last frame lasts as long as the others do on average.
                let mean = (last - first) / (times.len() - 1) as f64;
                times.push(last + if mean > 0.0 { mean } else { 1.0 / info.rate });
                Self::Listed(times, path.display().to_string())
            }
            None if format.unit == TimeUnit::Frames => Self::Numbers,
            None => Self::Own,
        })
    }

    /// Refuses a list that has not one time for each of the frames, which may not be the `whole` video.
    pub fn check_count(&self, frames: u64, whole: bool) -> Result<()> {
        let Self::Listed(times, name) = self else { return Ok(()) };
        let listed = times.len() as u64 - 1;
        if listed == frames {
            return Ok(());
        }
        let video = if whole { "the video has" } else { "the damaged video gave" };
        Err(Error::input(name, format!("it has {listed} times, and {video} {frames} frames")))
    }

    /// When a frame with this presentation time comes on screen.
    pub fn start(&self, frame: u64, time: f64) -> f64 {
        match self {
            Self::Own => time,
            Self::Numbers => frame as f64,
            Self::Listed(times, _) => times[(frame as usize).min(times.len() - 1)],
        }
    }

    /// The input's start and end, as far as they are known before the pass.
    pub fn span(&self, info: &Info) -> [f64; 2] {
        let end = match self {
            Self::Own => info.duration,
            Self::Numbers => info.frames().map(|frames| frames as f64),
            Self::Listed(times, _) => times.last().copied(),
        };
        [self.start(0, 0.0), end.unwrap_or(f64::INFINITY)]
    }
}

/// When each frame came on screen, in seconds: a list of numbers, or a table's column of times.
fn frame_times(path: &Path, format: &GazeFormat) -> Result<Vec<f64>> {
    let (name, text) = (path.display().to_string(), read_text(path)?);
    let first = text.lines().map(str::trim).find(|line| !line.is_empty()).unwrap_or_default();
    let bare = first.replacen(',', ".", 1).parse::<f64>().is_ok();
    // The tab makes a decimal comma part of its number.
    let text = if bare { format!("time\t\n{text}") } else { text };
    let is_time = |name: &str| name.to_lowercase().contains("time");
    let rank = |header: &StringRecord| usize::from(header.iter().any(is_time));
    let table = Table::new(name, text, 1, rank)?;
    let mut columns = (0..table.header.len()).filter(|&at| is_time(&table.header[at]));
    let (Some(column), None) = (columns.next(), columns.next()) else {
        let cause = "expected one number a line, or one column with `time` in its name";
        return Err(Error::input(&table.name, cause));
    };
    let (mut times, mut numbers) = (Vec::new(), Numbers::new(format.decimal_comma));
    table.rows(|row| {
        let time = numbers.read(&table, row, column)? / format.unit.divisor();
        if !time.is_finite() || times.last().is_some_and(|&last| time < last) {
            let cause = format!("the time of frame {} is missing or goes back", times.len());
            return Err(Error::input(&table.name, cause));
        }
        times.push(time);
        Ok(())
    })?;
    if times.is_empty() {
        return Err(Error::input(&table.name, "it holds no time"));
    }
    numbers.finish(&table).map(|()| times)
}
