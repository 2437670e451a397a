//! Targets as JSON lines or CSV.

use std::io::{self, Write};
use std::path::Path;

use serde::{Serialize, Serializer};

use super::stdout::Stdout;
use super::{PendingFile, Record, Sink, TextFile};
use crate::{Channel, Fixation, Result, Stop, Target};

/// How targets are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TargetFormat {
    /// One JSON object for each frame, each on its own line.
    JsonLines,
    /// One row for each target.
    Csv,
}

impl TargetFormat {
    /// CSV for `.csv`, and JSON lines for any other name.
    pub fn of(path: &Path) -> Self {
        let csv = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("csv"));
        if csv { Self::Csv } else { Self::JsonLines }
    }
}

/// Writes each frame's targets.
pub struct TargetWriter {
    out: TextFile,
    format: TargetFormat,
    started: bool,
}

impl TargetWriter {
    /// A writer to `path`, where `-` is standard output.
    pub fn create(path: &Path, live: bool, stop: &Stop) -> Result<Self> {
        let out = TextFile::to(path, Stdout::new(stop.clone(), live))?;
        Ok(Self { out, format: TargetFormat::of(path), started: false })
    }
}

impl Sink for TargetWriter {
    fn write(&mut self, record: &Record<'_>) -> Result<()> {
        let line = Line {
            frame: record.frame,
            time: rounded(record.analysis.time, 6),
            cut: record.analysis.cut,
            targets: Places { targets: &record.analysis.targets, scanpath: record.scanpath },
            dropped: record.dropped,
            latency_ms: record
                .dropped
                .map(|_| rounded(record.arrived.elapsed().as_secs_f64() * 1e3, 2)),
        };
        let first = !std::mem::replace(&mut self.started, true);
        self.out.put(|out| match self.format {
            TargetFormat::JsonLines => line.write_json(out),
            TargetFormat::Csv => line.write_csv(out, first),
        })
    }

    fn flush(&mut self) -> Result<()> {
        self.out.flush()
    }

    fn close(self: Box<Self>) -> Result<Option<PendingFile>> {
        self.out.close()
    }
}

#[derive(Serialize)]
struct Line<'a> {
    frame: u64,
    time: f64,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    cut: bool,
    targets: Places<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    dropped: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    latency_ms: Option<f64>,
}

impl Line<'_> {
    fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        serde_json::to_writer(&mut *out, self)?;
        writeln!(out)
    }

    fn write_csv(&self, out: &mut dyn Write, header: bool) -> io::Result<()> {
        let Line { frame, time, cut, targets, dropped, latency_ms } = *self;
        if header {
            let columns =
                "frame,time,rank,x,y,strength,channel,box_x,box_y,box_width,box_height,cut";
            let live = if dropped.is_some() { ",dropped,latency_ms" } else { "" };
            let timing = if targets.scanpath.is_some() { ",start,duration" } else { "" };
            writeln!(out, "{columns}{timing}{live}")?;
        }
        for (rank, place) in (1..).zip(targets.iter()) {
            let Place { x, y, strength, channel, r#box: [left, top, width, height], .. } = place;
            write!(out, "{frame},{time},{rank},{x},{y},{strength},{channel},")?;
            write!(out, "{left},{top},{width},{height},{}", u8::from(cut))?;
            if let Some((start, duration)) = place.start.zip(place.duration) {
                write!(out, ",{start},{duration}")?;
            }
            if let Some((dropped, latency)) = dropped.zip(latency_ms) {
                write!(out, ",{dropped},{latency}")?;
            }
            writeln!(out)?;
        }
        Ok(())
    }
}

#[derive(Serialize)]
struct Place {
    x: f64,
    y: f64,
    strength: f32,
    channel: Channel,
    r#box: [usize; 4],
    #[serde(skip_serializing_if = "Option::is_none")]
    start: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    duration: Option<f64>,
}

impl From<&Target> for Place {
    fn from(&Target { x, y, strength, channel, region, .. }: &Target) -> Self {
        let r#box = [region.x, region.y, region.width, region.height];
        Self {
            x: rounded(x.into(), 2),
            y: rounded(y.into(), 2),
            strength,
            channel,
            r#box,
            start: None,
            duration: None,
        }
    }
}

impl From<&Fixation> for Place {
    fn from(Fixation { target, start, duration }: &Fixation) -> Self {
        let [start, duration] = [start, duration].map(|&seconds| Some(rounded(seconds, 4)));
        Self { start, duration, ..target.into() }
    }
}

/// A frame's scanpath if it has one, and else its targets.
#[derive(Clone, Copy)]
struct Places<'a> {
    targets: &'a [Target],
    scanpath: Option<&'a [Fixation]>,
}

impl Places<'_> {
    fn iter(self) -> impl Iterator<Item = Place> {
        let targets = self.targets.iter().filter(move |_| self.scanpath.is_none());
        self.scanpath.into_iter().flatten().map(Place::from).chain(targets.map(Place::from))
    }
}

impl Serialize for Places<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter())
    }
}

pub(super) fn rounded(value: f64, decimals: i32) -> f64 {
    let scale = 10f64.powi(decimals);
    (value * scale).round() / scale
}
