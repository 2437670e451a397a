//! `saliens view`.

use std::collections::BTreeMap;
use std::fmt::Write;

use anyhow::Result;
use clap::Args;
use saliens::source::Input;
use saliens::source::camera::cameras;

use super::play::{self, Window};
use super::source::Capture;
use super::{Shared, console};

#[derive(Args)]
#[command(after_help = "In the window, H lists the keys.")]
pub struct Arguments {
    /// The camera's index, path or part of its name, or a stream URL [default: the first camera]
    camera: Option<String>,
    /// List the cameras and their modes
    #[arg(long)]
    list: bool,
    #[command(flatten)]
    capture: Capture,
    #[command(flatten)]
    window: Window,
}

pub fn run(Arguments { camera, list, capture, window }: Arguments, shared: &Shared) -> Result<()> {
    if list {
        return console::print(&listing()?);
    }
    let camera = camera.unwrap_or_default();
    let input = match Input::parse(&camera) {
        // A folder or a file that is called 0 should not hide the camera.
        Input::File(path) if !path.is_file() || camera.parse::<usize>().is_ok() => {
            Input::Camera(camera)
        }
        input => input,
    };
    play::show(&input, capture.options(), &window.options(), window.top, shared)
}

fn listing() -> Result<String> {
    let (cameras, mut text) = (cameras()?, String::new());
    if cameras.is_empty() {
        tracing::info!("no camera found");
    }
    for camera in cameras {
        writeln!(text, "{camera}")?;
        let mut rates = BTreeMap::<_, Vec<_>>::new();
        match camera.modes() {
            Ok([]) => writeln!(text, "  none of its encodings can be used")?,
            Ok(modes) => modes.iter().for_each(|mode| {
                let key = (mode.encoding, mode.size.width, mode.size.height);
                rates.entry(key).or_default().push(mode.rate);
            }),
            Err(why) => writeln!(text, "  {why}")?,
        }
        for ((encoding, width, height), mut rates) in rates {
            rates.sort_by(f64::total_cmp);
            rates.dedup();
            let rates: Vec<_> = rates.iter().map(f64::to_string).collect();
            let size = format!("{width}x{height}");
            writeln!(text, "  {encoding:<6} {size:<10} {} fps", rates.join(", "))?;
        }
    }
    Ok(text)
}
