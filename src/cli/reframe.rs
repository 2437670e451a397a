//! `saliens reframe`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use saliens::Preset;
use saliens::pipeline::{Aspect, Reframe};

use super::Shared;
use super::recording::Recording;

#[derive(Args)]
#[command(after_help = "With no output named, the path is printed.")]
pub struct Arguments {
    /// The crop's shape. It is as large as the picture allows
    #[arg(long, value_name = "W:H", default_value = "9:16")]
    aspect: Aspect,
    /// Write each frame's crop: frame,time,x,y,width,height,shot
    #[arg(long, value_name = "F.csv")]
    path: Option<PathBuf>,
    /// Write commands for FFmpeg's sendcmd and crop filters
    #[arg(long, value_name = "F")]
    sendcmd: Option<PathBuf>,
    /// Write the cropped video with its sound (F.mp4, .mov, .mkv), or the picture (.png, .jpg)
    #[arg(long, value_name = "F")]
    render: Option<PathBuf>,
    #[command(flatten)]
    recording: Recording,
}

pub fn run(arguments: Arguments, shared: &Shared) -> Result<()> {
    let Arguments { aspect, path, sendcmd, render, recording } = arguments;
    let path = path.or_else(|| (sendcmd.is_none() && render.is_none()).then(|| "-".into()));
    let setup = recording.setup(shared.config_or(Preset::Gaze)?, shared)?;
    let job = Reframe { setup, aspect, path, sendcmd, render };
    recording.run(shared, [&job.path, &job.sendcmd], |input, tell| job.run(input, tell))
}
