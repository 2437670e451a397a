//! `saliens analyze`.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Result;
use clap::builder::{OsStringValueParser, TypedValueParser};
use clap::{Args, value_parser};
use saliens::Options;
use saliens::pipeline::{self, Analyze, Event, Outputs, Task};
use saliens::sink::Record;
use saliens::source::Input;
use saliens::view::Layout;

use super::report::Report;
use super::source::{Capture, Decoding, Places};
use super::values::layout;
use super::{Shared, console};

#[derive(Args)]
#[command(after_help = "With no output named, the targets are printed.

With --out-dir, each output option takes the ending of a name, or nothing for the usual one:
  saliens analyze clips/ --out-dir out --maps --targets csv
writes out/a.mp4.npy and out/a.mp4.csv for clips/a.mp4. --maps '{stem}.npy' gives out/a.npy.")]
pub struct Arguments {
    /// A video, a picture, a folder, numbered pictures (frames/%03d.png), camera:N, demo, - or a
    /// stream URL
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<OsString>,
    /// Write the saliency maps: float32 [frames, rows, columns], with F.json beside them
    #[arg(long, value_name = "F.npy", num_args = 0..=1, default_missing_value = "", value_parser = name())]
    maps: Option<PathBuf>,
    /// Write each channel, inhibition, inertia and attention as DIR/NAME.npy
    #[arg(long, value_name = "DIR", num_args = 0..=1, default_missing_value = "", value_parser = name())]
    channels: Option<PathBuf>,
    /// Write the targets: F.jsonl, F.csv, or - for standard output
    #[arg(long, value_name = "F", num_args = 0..=1, default_missing_value = "", value_parser = name())]
    targets: Option<PathBuf>,
    /// Write the picture with its heat map and targets: F.mp4, .mov, .mkv, .png or .jpg
    #[arg(long, value_name = "F", num_args = 0..=1, default_missing_value = "", value_parser = name())]
    render: Option<PathBuf>,
    /// Write quantizer offsets for SVT-AV1's --roi-map-file
    #[arg(long, value_name = "F.txt", num_args = 0..=1, default_missing_value = "", value_parser = name())]
    roi: Option<PathBuf>,
    /// What the rendering shows
    #[arg(long, value_parser = layout(), default_value_t, requires = "render")]
    layout: Layout,
    /// The most targets in a frame: the attended one, then other objects
    #[arg(long, value_name = "K", default_value_t = 1, value_parser = value_parser!(u16).range(1..=1000))]
    top: u16,
    /// Give a picture's scanpath: its first N fixations as the targets, with start and duration
    #[arg(long, value_name = "N", conflicts_with = "top", value_parser = value_parser!(u16).range(1..=1000))]
    fixations: Option<u16>,
    /// The folder for the outputs of many inputs
    #[arg(long, value_name = "DIR")]
    out_dir: Option<PathBuf>,
    /// Skip the inputs whose outputs are complete
    #[arg(long)]
    resume: bool,
    #[command(flatten)]
    places: Places,
    #[command(flatten)]
    capture: Capture,
    #[command(flatten)]
    decoding: Decoding,
}

/// A path that may be empty, which stands for the usual name.
fn name() -> impl TypedValueParser<Value = PathBuf> {
    OsStringValueParser::new().map(PathBuf::from)
}

pub fn run(arguments: Arguments, shared: &Shared) -> Result<()> {
    let Arguments {
        inputs,
        maps,
        channels,
        targets,
        render,
        roi,
        top,
        out_dir,
        resume,
        layout,
        fixations,
        places,
        capture,
        decoding,
    } = arguments;
    let inputs: Vec<_> = inputs.iter().map(Input::parse).collect();
    let outputs = Outputs { maps, channels, targets, render, roi };
    let tasks = pipeline::tasks(&inputs, &outputs, out_dir.as_deref())?;
    let job = Analyze {
        options: Options { top: top.into(), ..shared.options() },
        layout,
        fixations: fixations.map_or(0, usize::from),
        prior: places.prior(),
        source: decoding.applied(capture.options()),
        resume,
        ..job(shared)?
    };
    // The exit frees the job's hardware decoders sooner than the driver would, one by one.
    run_job(&std::mem::ManuallyDrop::new(job), &tasks, |_| {})
}

/// The job that the shared options describe.
pub fn job(shared: &Shared) -> Result<Analyze> {
    Ok(Analyze {
        config: shared.config()?,
        options: shared.options(),
        gpus: shared.device.clone(),
        kept: shared.config.iter().cloned().collect(),
        stop: console::stop_on_interrupt()?,
        ..Analyze::default()
    })
}

/// Runs a job with a progress bar, reports what became of it, and shows `watch` each record.
pub fn run_job(job: &Analyze, tasks: &[Task], watch: impl Fn(&Record<'_>) + Sync) -> Result<()> {
    let targets = tasks.iter().map(|task| &task.outputs.targets);
    let report = Report::new(job.options.backend, tasks.len(), targets);
    let outcomes = job.run(tasks, &|event| {
        if let Event::Frame(record) = event {
            watch(record);
        }
        report.tell(event);
    })?;
    report.end(&outcomes)
}
