//! `saliens play`, and what it shares with `view`.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use saliens::pipeline::{self, ViewOptions};
use saliens::source::{Input, SourceOptions};
use saliens::view::Layout;
use saliens::{Backend, Engine, Error, Options, Size};
use tracing::info;

use super::source::{Capture, Places};
use super::values::{layout, number};
use super::{Shared, console};

/// The longest side of a window.
const MAX_WINDOW: usize = 8192;

#[derive(Args)]
#[command(after_help = "In the window, H lists the keys.")]
pub struct Arguments {
    /// A video, a picture, numbered pictures (frames/%03d.png), camera:N, demo, - or a stream URL
    input: OsString,
    /// Begin this far into the video
    #[arg(long, value_name = "SECONDS", default_value_t, value_parser = number(0.0, 1e9))]
    start: f64,
    /// Times the video's own speed
    #[arg(long, value_name = "FACTOR", default_value_t = 1.0, value_parser = number(0.125, 8.0))]
    speed: f64,
    /// Begin paused
    #[arg(long)]
    pause: bool,
    /// Begin again at the end
    #[arg(long = "loop")]
    looping: bool,
    /// Close the window at the end
    #[arg(long, conflicts_with = "looping")]
    quit_at_end: bool,
    #[command(flatten)]
    window: Window,
    #[command(flatten)]
    capture: Capture,
}

#[derive(Args)]
pub struct Window {
    /// What to show at first
    #[arg(long, value_parser = layout(), default_value_t = ViewOptions::default().layout)]
    layout: Layout,
    /// The window's size at first
    #[arg(long, value_name = "WxH", value_parser = size, default_value_t = ViewOptions::default().window)]
    window: Size,
    /// Swap left and right
    #[arg(long)]
    mirror: bool,
    /// The most targets to mark: the attended one, then other objects
    #[arg(long, value_name = "K", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=1000))]
    pub top: u16,
    /// The folder for snapshots and recordings
    #[arg(long, value_name = "DIR", default_value = ".")]
    out_dir: PathBuf,
    #[command(flatten)]
    places: Places,
}

impl Window {
    pub fn options(&self) -> ViewOptions {
        let Self { layout, window, mirror, .. } = *self;
        ViewOptions {
            layout,
            window,
            mirror,
            folder: self.out_dir.clone(),
            prior: self.places.prior(),
            ..Default::default()
        }
    }
}

fn size(text: &str) -> Result<Size, String> {
    let size = Some(text.parse::<Size>()?).filter(|size| size.longer_side() <= MAX_WINDOW);
    size.ok_or_else(|| format!("the limit is {MAX_WINDOW} pixels a side"))
}

pub fn run(arguments: Arguments, shared: &Shared) -> Result<()> {
    let Arguments { input, start, speed, pause: paused, looping, quit_at_end, window, capture } =
        arguments;
    let options = ViewOptions { start, speed, paused, looping, quit_at_end, ..window.options() };
    show(&Input::parse(input), capture.options(), &options, window.top, shared)
}

/// Plain `saliens`, where there is a display.
pub fn demo(shared: &Shared) -> Result<()> {
    let options = ViewOptions { looping: true, ..ViewOptions::default() };
    let shown = show(&Input::Demo, SourceOptions::default(), &options, 1, shared);
    match shown.as_ref().map_err(|error| error.downcast_ref()) {
        // A display can be named and still be out of reach, as over ssh.
        Err(Some(error @ Error::Window(_))) => {
            tracing::warn!("{error}");
            super::demo::run(shared)
        }
        _ => shown,
    }
}

pub fn show(
    input: &Input,
    source: SourceOptions,
    options: &ViewOptions,
    top: u16,
    shared: &Shared,
) -> Result<()> {
    let engine = Options { top: top.into(), all_maps: true, ..shared.options() };
    let engine = Engine::new(shared.config()?, engine)?;
    if shared.backend == Backend::Auto {
        info!("using {}", engine.device());
    }
    let (threads, stop) = (shared.threads.into(), console::stop_on_interrupt()?);
    match pipeline::view(input, &SourceOptions { threads, stop, ..source }, engine, options) {
        Ok(viewed) => info!("{} frames shown, {} dropped", viewed.frames, viewed.dropped),
        Err(Error::Interrupted) => {}
        Err(error) => return Err(error.into()),
    }
    Ok(())
}
