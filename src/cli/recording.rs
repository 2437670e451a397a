//! What `sample` and `reframe` share: the input, and running with a progress bar.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use saliens::Config;
use saliens::pipeline::{Event, Outcome, Setup};
use saliens::source::Input;

use super::report::{Report, finished};
use super::source::Places;
use super::values::number;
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

    /// Runs a job with these text outputs, and reports what became of that.
    pub fn run(
        &self,
        shared: &Shared,
        outputs: [&Option<PathBuf>; 2],
        job: impl FnOnce(&Input, &(dyn Fn(Event<'_>) + Sync)) -> saliens::Result<Outcome>,
    ) -> Result<()> {
        let (input, report) = (Input::parse(&self.input), Report::new(shared.backend, 1, outputs));
        let outcome = job(&input, &|event| report.tell(event))?;
        finished(&input, &outcome);
        report.end(&[outcome])
    }
}
