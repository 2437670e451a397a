//! What the jobs on one recording have in common.

use std::path::PathBuf;

use super::Event;
use super::analyze::{engine_for, threads};
use super::tasks::check_overwriting;
use crate::source::{Info, Input, Kind, Prior, Source, SourceOptions};
use crate::{Config, Engine, Error, Options, Result, Stop};

/// The model, the hardware and the input's options, for a job on one recording or picture.
#[derive(Clone, Debug, Default)]
pub struct Setup {
    /// The model.
    pub config: Config,
    /// The engine.
    pub options: Options,
    /// Frames a second of numbered pictures and the demo.
    pub rate: Option<f64>,
    /// The places to exclude or favor.
    pub prior: Prior,
    /// Further files that no output may overwrite, such as the configuration's.
    pub kept: Vec<PathBuf>,
    /// Ends the job early.
    pub stop: Stop,
}

impl Setup {
    /// Refuses a bad configuration, and outputs that would overwrite what the job reads.
    pub(super) fn check<'a>(
        &'a self,
        input: &Input,
        read: impl IntoIterator<Item = &'a PathBuf>,
        outputs: impl IntoIterator<Item = &'a PathBuf>,
    ) -> Result<()> {
        self.config.validate()?;
        let kept = self.kept.iter().chain(&self.prior.mask).chain(&self.prior.bias).chain(read);
        check_overwriting([input], outputs.into_iter().cloned(), kept)
    }

    pub(super) fn threads(&self) -> usize {
        threads(&self.options)
    }

    pub(super) fn open(&self, input: &Input, sound: bool) -> Result<Box<dyn Source>> {
        let live = || Error::Usage(format!("{input}: this needs a recording, not live input"));
        if matches!(input, Input::Camera(_)) {
            return Err(live());
        }
        let options = SourceOptions {
            threads: self.threads(),
            remove_bars: self.config.picture.remove_bars,
            rate: self.rate,
            sound,
            stop: self.stop.clone(),
            ..SourceOptions::default()
        };
        let opened = input.clone();
        let source = self.stop.race(move || opened.open(&options))?;
        if source.info().kind == Kind::Live { Err(live()) } else { Ok(source) }
    }

    /// Starts the engine for an input, and tells of both.
    pub(super) fn engine(
        &self,
        info: &Info,
        all_maps: bool,
        tell: &dyn Fn(Event<'_>),
    ) -> Result<Engine> {
        let frames = info.frames().map_or(f64::INFINITY, |n| n as f64 / self.threads() as f64);
        let options = Options { all_maps, ..self.options };
        let (mut engine, device) = engine_for(&self.config, options, frames, info.picture)?;
        engine.set_prior(self.prior.load()?);
        tell(Event::Device(&device, 1));
        tell(Event::Opened(info));
        Ok(engine)
    }
}
