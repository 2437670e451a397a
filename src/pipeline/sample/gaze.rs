//! From a table's cells to times in the video and pixels of the picture.

use std::collections::HashMap;
use std::path::Path;

use csv::StringRecord;

use super::table::{Numbers, Table, read_text, same_name};
use crate::source::{Info, Kind};
use crate::{Error, Result, Stop};

/// The unit of a table's times.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[strum(serialize_all = "lowercase")]
pub enum TimeUnit {
    /// Seconds.
    #[default]
    S,
    /// Milliseconds.
    Ms,
    /// Microseconds.
    Us,
    /// Nanoseconds.
    Ns,
    /// Frame numbers.
    Frames,
}

impl TimeUnit {
    /// How many make a second; frames stay frames.
    pub(super) fn divisor(self) -> f64 {
        match self {
            Self::S | Self::Frames => 1.0,
            Self::Ms => 1e3,
            Self::Us => 1e6,
            Self::Ns => 1e9,
        }
    }
}

/// The time in a table at which the first frame came on screen.
#[derive(Clone, Debug, PartialEq)]
pub enum TimeOffset {
    /// This one, in the table's unit.
    At(f64),
    /// The earliest of each file, or of each participant in it.
    First,
    /// What this column says in each row.
    Column(String),
}

impl From<&str> for TimeOffset {
    fn from(text: &str) -> Self {
        match text.parse::<f64>() {
            Ok(time) if time.is_finite() => Self::At(time),
            _ if text == "first" => Self::First,
            _ => Self::Column(text.into()),
        }
    }
}

/// How to read gaze tables. Column names match in any case.
#[derive(Clone, Debug, PartialEq)]
pub struct GazeFormat {
    /// The column of times. A picture needs none.
    pub time: String,
    /// The column of horizontal positions.
    pub x: String,
    /// The column of vertical positions.
    pub y: String,
    /// The column that tells participants apart. Without it each file is one.
    pub participant: Option<String>,
    /// The unit of the times.
    pub unit: TimeUnit,
    /// What is taken from each time.
    pub offset: TimeOffset,
    /// Positions run from 0 to 1 across the picture.
    pub normalized: bool,
    /// y grows upward.
    pub flip_y: bool,
    /// The picture's least x, least y, width and height, in the table's coordinates.
    pub rect: Option<[f64; 4]>,
    /// A comma in a number is a decimal one, even where every number could be grouped thousands.
    pub decimal_comma: bool,
}

impl Default for GazeFormat {
    fn default() -> Self {
        Self {
            time: "time".into(),
            x: "x".into(),
            y: "y".into(),
            participant: None,
            unit: TimeUnit::S,
            offset: TimeOffset::At(0.0),
            normalized: false,
            flip_y: false,
            rect: None,
            decimal_comma: false,
        }
    }
}

/// One row.
#[derive(Clone, Copy)]
pub(super) struct Look {
    /// Seconds, or a frame's number. NaN if it is missing.
    pub time: f64,
    /// The center of its pixel, as shares of the picture's sides. NaN for a blink.
    pub place: [f32; 2],
    /// Its file or participant.
    pub group: u32,
}

impl Look {
    pub fn is_blink(&self) -> bool {
        self.time.is_nan() || self.place.iter().any(|share| share.is_nan())
    }

    pub fn is_on_picture(&self) -> bool {
        !self.is_blink() && self.place.iter().all(|share| (0.0..1.0).contains(share))
    }
}

/// The rows of some files, in order.
#[derive(Default)]
pub(super) struct Gaze {
    /// Each table, and how many rows it has.
    pub tables: Vec<(Table, usize)>,
    pub looks: Vec<Look>,
    /// The number of each file or participant, by name.
    pub groups: HashMap<String, u32>,
}

impl Gaze {
    /// Adds a file's rows. Those of a `control` have only positions.
    pub fn read(
        &mut self,
        path: &Path,
        format: &GazeFormat,
        info: &Info,
        control: bool,
        stop: &Stop,
    ) -> Result<()> {
        let timed = !control && info.kind != Kind::Still;
        let names = &[&format.x, &format.y, &format.time][..2 + usize::from(timed)];
        let rank = |header: &StringRecord| {
            names.iter().filter(|name| header.iter().any(|own| same_name(own, name))).count()
        };
        let owned = path.to_owned();
        let text = stop.race(move || read_text(&owned))?;
        let table = Table::new(path.display().to_string(), text, names.len(), rank)?;
        let time = timed.then(|| table.column(&format.time, "--time-column")).transpose()?;
        let (x, y) =
            (table.column(&format.x, "--x-column")?, table.column(&format.y, "--y-column")?);
        let participant = format.participant.as_ref().filter(|_| !control);
        let participant =
            participant.map(|name| table.column(name, "--participant")).transpose()?;
        let onset = match &format.offset {
            TimeOffset::Column(name) if timed => Some(table.column(name, "--time-offset")?),
            _ => None,
        };
        let offset = if let TimeOffset::At(time) = format.offset { time } else { 0.0 };
        let sides = [info.picture.width as f64, info.picture.height as f64];
        let whole = if format.normalized { [1.0; 2] } else { sides };
        let rect = format.rect.unwrap_or([0.0, 0.0, whole[0], whole[1]]);
        let (first, mut numbers) = (self.looks.len(), Numbers::new(format.decimal_comma));
        table.rows(|row| {
            stop.check()?;
            let mut read = |column| numbers.read(&table, row, column);
            let time = match time {
                Some(time) => read(time)? - onset.map_or(Ok(offset), &mut read)?,
                None => 0.0,
            };
            let at = [read(x)?, read(y)?];
            let place = [0, 1].map(|axis| {
                let along = (at[axis] - rect[axis]) * (sides[axis] / rect[axis + 2]);
                // The slack keeps a pixel's edge in that pixel, whatever the scaling rounded.
                let pixel = (along + 1e-6).floor();
                let pixel = if axis == 1 && format.flip_y { sides[1] - 1.0 - pixel } else { pixel };
                ((pixel + 0.5) / sides[axis]) as f32
            });
            let name =
                participant.map_or(&*table.name, |at| row.get(at).unwrap_or_default().trim());
            let next = self.groups.len() as u32;
            let group = match self.groups.get(name) {
                Some(&group) => group,
                None => *self.groups.entry(name.into()).or_insert(next),
            };
            self.looks.push(Look { time, place, group });
            Ok(())
        })?;
        numbers.finish(&table)?;
        let looks = &mut self.looks[first..];
        if looks.is_empty() {
            return Err(Error::input(&table.name, "it has no rows under its header"));
        }
        if format.offset == TimeOffset::First {
            let mut starts = vec![f64::INFINITY; self.groups.len()];
            for Look { time, group, .. } in &*looks {
                starts[*group as usize] = starts[*group as usize].min(*time);
            }
            looks.iter_mut().for_each(|look| look.time -= starts[look.group as usize]);
        }
        looks.iter_mut().for_each(|look| look.time /= format.unit.divisor());
        self.tables.push((table, looks.len()));
        Ok(())
    }

    /// Each table with its rows.
    pub fn files(&self) -> impl Iterator<Item = (&Table, &[Look])> {
        let mut rest = &self.looks[..];
        self.tables.iter().map(move |(table, rows)| {
            (table, rest.split_off(..*rows).expect("the rows were counted"))
        })
    }
}
