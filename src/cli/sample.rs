//! `saliens sample`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use saliens::pipeline::{GazeFormat, Sample, TimeUnit};

use super::Shared;
use super::recording::Recording;
use super::values::{choice, number};

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    recording: Recording,
    /// Tables with the columns time (seconds), x and y (pixels of the picture)
    #[arg(required = true)]
    gaze: Vec<PathBuf>,
    /// Write the rows here, and not to standard output
    #[arg(short, long, value_name = "F.csv")]
    output: Option<PathBuf>,
    /// Write NSS and AUC for each file or participant; - prints them in place of the rows
    #[arg(long, value_name = "F.csv")]
    summary: Option<PathBuf>,
    /// A table of gaze on other stimuli, for the summary's shuffled control; may be repeated
    #[arg(long, value_name = "GAZE", requires = "summary")]
    control: Vec<PathBuf>,
    /// Average each map over a disc of this radius, in pixels of the picture
    #[arg(long, value_name = "PIXELS", default_value_t, value_parser = number(0.0, 65_535.0))]
    radius: f64,
    #[command(flatten)]
    table: Table,
}

#[derive(Args)]
#[command(next_help_heading = "Reading the tables")]
struct Table {
    /// The column of times
    #[arg(long, value_name = "NAME", default_value = "time")]
    time_column: String,
    /// The column of horizontal positions
    #[arg(long, value_name = "NAME", default_value = "x")]
    x_column: String,
    /// The column of vertical positions
    #[arg(long, value_name = "NAME", default_value = "y")]
    y_column: String,
    /// The column that tells participants apart; without it, each file is one
    #[arg(long, value_name = "NAME")]
    participant: Option<String>,
    /// The unit of the times
    #[arg(long, value_name = "UNIT", value_parser = choice::<TimeUnit>(), ignore_case = true, default_value_t)]
    time_unit: TimeUnit,
    /// The time in the table at which the first frame came on: a number, a column's name, or
    /// `first` for each participant's earliest row
    #[arg(long, value_name = "TIME", default_value = "0", allow_negative_numbers = true)]
    time_offset: String,
    /// A file with the time at which each frame came on, in the table's unit
    #[arg(long, value_name = "FILE")]
    frame_times: Option<PathBuf>,
    /// Positions run from 0 to 1 across the picture
    #[arg(long)]
    normalized: bool,
    /// y grows upward
    #[arg(long)]
    flip_y: bool,
    /// Where the picture sat, in the table's coordinates
    #[arg(long, value_name = "X,Y,W,H", value_parser = rect, allow_hyphen_values = true)]
    rect: Option<[f64; 4]>,
    /// Read 1,234 as 1.234 even where no other number shows that
    #[arg(long)]
    decimal_comma: bool,
    /// Go on even if most rows miss the picture or its duration
    #[arg(long)]
    allow_misses: bool,
}

fn rect(text: &str) -> Result<[f64; 4], &'static str> {
    let number = |text: &str| text.trim().parse::<f64>().ok().filter(|n| n.is_finite());
    match text.split(',').map(number).collect::<Option<Vec<_>>>().as_deref() {
        Some(&[x, y, width, height]) if width > 0.0 && height > 0.0 => Ok([x, y, width, height]),
        _ => Err("expected x, y, width and height, as in 320,180,1280,720"),
    }
}

pub fn run(arguments: Arguments, shared: &Shared) -> Result<()> {
    let Arguments { recording, gaze, output, summary, control, radius, table } = arguments;
    let taken = summary.as_ref().is_some_and(|path| path.as_os_str() == "-");
    let job = Sample {
        setup: recording.setup(shared.config()?, shared)?,
        gaze,
        format: GazeFormat {
            time: table.time_column,
            x: table.x_column,
            y: table.y_column,
            participant: table.participant,
            unit: table.time_unit,
            offset: table.time_offset.as_str().into(),
            normalized: table.normalized,
            flip_y: table.flip_y,
            rect: table.rect,
            decimal_comma: table.decimal_comma,
        },
        frame_times: table.frame_times,
        radius,
        control,
        allow_misses: table.allow_misses,
        output: output.or_else(|| (!taken).then(|| "-".into())),
        summary,
    };
    recording.run(shared, [&job.output, &job.summary], |input, tell| job.run(input, tell))
}
