//! `saliens bench`.

use std::ffi::OsString;
use std::time::Duration;

use anyhow::Result;
use clap::{Args, ValueEnum, value_parser};
use saliens::bench::{self, Latency, Timing, Work};
use saliens::image::Plane;
use saliens::source::{Input, SourceOptions};
use saliens::view::{Compositor, Layout};
use saliens::{Engine, Options, PixelFormat, Size};
use serde::Serialize;

use super::source::Decoding;
use super::{Shared, console};

/// The sizes of `--table`.
const TABLE: [Size; 7] = [
    Size::new(320, 240),
    Size::new(640, 480),
    Size::new(1366, 768),
    Size::new(1920, 1080),
    Size::new(1080, 1920),
    Size::new(3840, 2160),
    Size::new(7680, 4320),
];

#[derive(Args)]
pub struct Arguments {
    /// The size of the frames
    #[arg(long, value_name = "WxH", default_value = "1920x1080")]
    size: Size,
    /// Time a standard list of sizes, from 320x240 to 8K
    #[arg(long, conflicts_with = "size")]
    table: bool,
    /// The pixel format of the frames
    #[arg(long, value_enum, default_value = "nv12")]
    format: Format,
    /// Where frames wait for a GPU: in its memory, or in page-locked host memory
    #[arg(long, value_enum, default_value = "device")]
    feed: Feed,
    /// Frames handed to the engine at a time
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u16).range(1..=4096))]
    batch: u16,
    /// How many frames to time [default: two seconds' worth]
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..))]
    frames: Option<u64>,
    /// Also draw each frame in this layout, as in `dashboard`, and bring it to the host
    #[arg(long, value_name = "LAYOUT", conflicts_with = "batch")]
    layout: Option<Layout>,
    /// The size of that drawing
    #[arg(long, value_name = "WxH", default_value = "1280x720", requires = "layout")]
    canvas: Size,
    /// Time a whole file, decoding included, in place of made-up frames
    #[arg(long, value_name = "FILE", conflicts_with_all = ["size", "table", "format", "feed", "batch", "layout"])]
    input: Option<OsString>,
    /// Time only the decoding of that file
    #[arg(long, requires = "input")]
    decode_only: bool,
    #[command(flatten)]
    decoding: Decoding,
    /// Print one JSON object for each size
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, ValueEnum, Serialize)]
#[serde(rename_all = "lowercase")]
enum Format {
    Nv12,
    Yuv420,
    Yuyv,
    P010,
    Rgb,
    Bgr,
    Bgrx,
    Gray,
}

impl From<Format> for PixelFormat {
    fn from(format: Format) -> Self {
        match format {
            Format::Nv12 => Self::NV12,
            Format::Yuv420 => Self::YUV420,
            Format::Yuyv => Self::YUYV,
            Format::P010 => Self { low_bits: 6, ..Self::NV12.with_depth(10) },
            Format::Rgb => Self::RGB,
            Format::Bgr => Self::BGR,
            Format::Bgrx => Self::BGRX,
            Format::Gray => Self::GRAY,
        }
    }
}

#[derive(Clone, Copy, PartialEq, ValueEnum, Serialize)]
#[serde(rename_all = "lowercase")]
enum Feed {
    Device,
    Host,
}

#[derive(Serialize)]
struct Row {
    backend: String,
    device: String,
    preset: String,
    width: usize,
    height: usize,
    /// The last three are null for a file.
    format: Option<Format>,
    feed: Option<Feed>,
    batch: Option<u16>,
    frames: usize,
    fps: f64,
    latency_us: Latency,
    stages_us: serde_json::Map<String, serde_json::Value>,
}

pub fn run(arguments: Arguments, shared: &Shared) -> Result<()> {
    let Arguments {
        size,
        table,
        format,
        feed,
        batch,
        frames,
        layout,
        canvas,
        ref input,
        decode_only,
        decoding,
        json,
    } = arguments;
    let all_maps = layout.is_some_and(Layout::needs_all_maps);
    let mut engine = Engine::new(shared.config()?, Options { all_maps, ..shared.options() })?;
    tracing::info!("using {}", engine.device());
    saliens::Frame::check_size(canvas)?;
    let mut drawing = layout.map(|layout| (Compositor::new(layout), Plane::new(canvas)));
    let frames = frames.map(usize::try_from).transpose()?;
    for &size in if table { &TABLE[..] } else { std::slice::from_ref(&size) } {
        let work = Work {
            size,
            format: format.into(),
            on_device: feed == Feed::Device,
            batch: batch.into(),
            frames,
        };
        let timing = match input {
            Some(input) => {
                let options = decoding.applied(SourceOptions {
                    threads: shared.threads.into(),
                    ..SourceOptions::default()
                });
                let time = if decode_only {
                    saliens::pipeline::time_decoding
                } else {
                    saliens::pipeline::time_input
                };
                time(&Input::parse(input), options, &mut engine, frames)
            }
            None => bench::run(&mut engine, work, |engine, frame, analysis| {
                drawing.iter_mut().try_for_each(|(compositor, canvas)| {
                    compositor.render(engine, frame, analysis, canvas)
                })
            }),
        }?;
        let row = row(&timing, &engine, shared, input.is_none().then_some((format, feed, batch)));
        console::print(&if json {
            serde_json::to_string(&row)? + "\n"
        } else {
            text(&row, &timing)
        })?;
    }
    Ok(())
}

fn microseconds(time: Duration) -> f64 {
    time.as_nanos() as f64 / 1e3
}

fn row(
    timing: &Timing,
    engine: &Engine,
    shared: &Shared,
    made_up: Option<(Format, Feed, u16)>,
) -> Row {
    Row {
        backend: engine.device().backend.to_string(),
        device: engine.device().name.clone(),
        preset: shared.preset.unwrap_or_default().to_string(),
        width: timing.size.width,
        height: timing.size.height,
        format: made_up.map(|work| work.0),
        feed: made_up.map(|work| work.1),
        batch: made_up.map(|work| work.2),
        frames: timing.frames,
        fps: timing.frames as f64 / timing.elapsed.as_secs_f64(),
        latency_us: timing.latency,
        stages_us: timing
            .stages
            .iter()
            .map(|&(stage, time)| (stage.to_string(), microseconds(time).into()))
            .collect(),
    }
}

fn text(row: &Row, timing: &Timing) -> String {
    let total: Duration = timing.stages.iter().map(|&(_, time)| time).sum();
    let used = timing.stages.iter().filter(|(_, time)| !time.is_zero());
    let shares: Vec<_> = used
        .map(|(stage, time)| format!("{stage} {:.0}%", 100.0 * time.div_duration_f64(total)))
        .collect();
    let (size, Latency { p50, p99 }) = (timing.size.to_string(), row.latency_us);
    format!(
        "{size:>9} {:>8.0} fps {:>9.1} µs a frame   latency p50 {p50:.0} µs, p99 {p99:.0} µs\n{:>9} {}\n",
        row.fps,
        1e6 / row.fps,
        "",
        shares.join(", ")
    )
}
