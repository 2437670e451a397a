//! What a job says on standard error: its hardware, a progress bar, and what became of it.

use std::io::IsTerminal;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::Instant;

use anyhow::Result;
use indicatif::ProgressBar;
use saliens::pipeline::{Event, Outcome};
use saliens::source::Input;
use saliens::{Backend, Error};
use tracing::{debug, error, info};

use super::{Reported, console};

pub struct Report {
    started: Instant,
    asked: Backend,
    /// The bar counts inputs, and not frames.
    many: bool,
    bar: OnceLock<ProgressBar>,
}

impl Report {
    /// For a job on this many inputs, with these outputs among its own.
    pub fn new<'a>(
        asked: Backend,
        inputs: usize,
        outputs: impl IntoIterator<Item = &'a Option<PathBuf>>,
    ) -> Self {
        let (many, mut outputs) = (inputs > 1, outputs.into_iter().flatten());
        let bar = if many {
            console::progress(Some(inputs as u64), "inputs").into()
        } else if outputs.any(|path| path.as_os_str() == "-") && std::io::stdout().is_terminal() {
            // It would tear the lines that share its terminal.
            ProgressBar::hidden().into()
        } else {
            OnceLock::new()
        };
        Self { started: Instant::now(), asked, many, bar }
    }

    pub fn tell(&self, event: Event<'_>) {
        let advance = || self.bar.get().into_iter().for_each(|bar| bar.inc(1));
        match event {
            Event::Device(device, workers) => {
                let each = (workers > 1).then(|| format!("; {workers} inputs at a time"));
                let line = format!("using {device}{}", each.unwrap_or_default());
                if self.asked == Backend::Auto { info!("{line}") } else { debug!("{line}") }
            }
            Event::Opened(input) => {
                debug!("{}: {} at {:.3} frames a second", input.name, input.picture, input.rate);
                self.bar.get_or_init(|| console::progress(input.frames(), "frames"));
            }
            Event::Frame(_) if self.many => {}
            Event::Frame(_) => advance(),
            Event::Finished(task, outcome) => {
                finished(&task.input, outcome);
                advance();
            }
        }
    }

    /// Ends the bar, and sums up.
    pub fn end(self, outcomes: &[Outcome]) -> Result<()> {
        let seconds = self.started.elapsed().as_secs_f64();
        drop(self);
        let count =
            |test: fn(&Outcome) -> bool| outcomes.iter().filter(|outcome| test(outcome)).count();
        let (unfinished, skipped) = (count(|o| o.error.is_some()), count(|o| o.skipped));
        let frames: u64 = outcomes.iter().map(|outcome| outcome.frames).sum();
        match outcomes {
            [Outcome { error: Some(Error::ClosedPipe), .. }] => return Ok(()),
            [Outcome { error: Some(_), .. }] => {}
            [Outcome { skipped: true, .. }] => info!("skipped: the outputs are complete already"),
            [Outcome { files, .. }] if files.is_empty() || frames == 1 => {}
            [_] => {
                info!("{frames} frames in {seconds:.2} s ({:.0} a second)", frames as f64 / seconds)
            }
            _ => {
                let done = outcomes.len() - unfinished - skipped;
                info!(
                    "{done} done, {skipped} skipped, {unfinished} not complete; {frames} frames in {seconds:.2} s"
                );
            }
        }
        if unfinished == 0 { Ok(()) } else { Err(Reported.into()) }
    }
}

impl Drop for Report {
    fn drop(&mut self) {
        self.bar.get().into_iter().for_each(ProgressBar::finish_and_clear);
    }
}

/// Says what became of one input.
pub fn finished(input: &Input, Outcome { skipped, frames, files, error }: &Outcome) {
    let kept = match &files[..] {
        [] => String::new(),
        [file] => format!("; kept {}", file.display()),
        [file, others @ ..] => format!("; kept {} and {} more", file.display(), others.len()),
    };
    match error {
        None if *skipped => debug!("{input}: complete already"),
        None => debug!("{input}: {frames} frames"),
        Some(Error::ClosedPipe) => {}
        Some(Error::Interrupted) => {
            error!("{input}: interrupted after {frames} frames{kept}")
        }
        Some(error) => error!("{error}{kept}"),
    }
}
