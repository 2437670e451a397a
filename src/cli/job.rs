//! What `sample` and `reframe` share: the input, and running with a progress bar.

use std::ffi::OsString;
use std::sync::OnceLock;
use std::time::Instant;

use anyhow::Result;
use clap::Args;
use indicatif::ProgressBar;
use saliens::pipeline::{Event, Outcome, Setup};
use saliens::source::Input;
use saliens::{Backend, Config};
use tracing::{debug, info};

use super::analyze::{report, summarize};
use super::source::{Places, number};
use super::{Shared, console};

#[derive(Args)]
pub struct Recording {
    /// A video, a picture, or numbered pictures (frames/%03d.png)
    input: OsString,
    /// Frames a second of numbered pictures [default: 30]
    #[arg(long, visible_alias = "fps", value_name = "FPS", value_parser = number(0.001, 10_000.0))]
    rate: Option<f64>,
    #[command(flatten)]
    places: Places,
}

impl Recording {
    pub fn setup(&self, config: Config, shared: &Shared) -> Result<Setup> {
        Ok(Setup {
            config,
            options: shared.options(),
            rate: self.rate,
            prior: self.places.prior(),
            kept: shared.config.iter().cloned().collect(),
            stop: console::stop_on_interrupt()?,
        })
    }

    /// Runs a job on it and reports what became of that.
    pub fn run(
        &self,
        shared: &Shared,
        with_bar: bool,
        job: impl FnOnce(&Input, &(dyn Fn(Event<'_>) + Sync)) -> saliens::Result<Outcome>,
    ) -> Result<()> {
        let (started, input) = (Instant::now(), Input::parse(&self.input));
        let bar = OnceLock::<ProgressBar>::new();
        let outcome = job(&input, &|event| match event {
            Event::Device(device, _) if shared.backend == Backend::Auto => info!("using {device}"),
            Event::Device(device, _) => debug!("using {device}"),
            Event::Opened(input) if with_bar => {
                bar.get_or_init(|| console::progress(input.frames(), "frames"));
            }
            Event::Frame(_) => bar.get().into_iter().for_each(|bar| bar.inc(1)),
            _ => {}
        });
        bar.get().into_iter().for_each(ProgressBar::finish_and_clear);
        let outcome = outcome?;
        report(&input, &outcome);
        summarize(&[outcome], started)
    }
}

/// Whether one of these outputs goes to a terminal, where a bar would tear it.
pub fn prints(outputs: [&Option<std::path::PathBuf>; 2]) -> bool {
    outputs.into_iter().flatten().any(|path| path.as_os_str() == "-")
        && std::io::IsTerminal::is_terminal(&std::io::stdout())
}
