//! The options that every command takes.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{ArgAction, ArgMatches, Args, Command, value_parser};
use saliens::{Backend, Config, Options, Preset};

use super::values::choice;

#[derive(Args)]
#[command(next_help_heading = "Options of every command")]
pub struct Shared {
    /// The model to start from [default: default; for reframe, gaze]
    #[arg(long, global = true, value_parser = choice::<Preset>(), ignore_case = true, overrides_with = "preset")]
    pub preset: Option<Preset>,
    /// A TOML file with the keys to change; `saliens config` prints them all
    #[arg(long, global = true, value_name = "FILE")]
    pub config: Option<PathBuf>,
    #[command(flatten)]
    settings: Settings,
    /// The hardware to run on
    #[arg(long, global = true, value_parser = choice::<Backend>(), ignore_case = true, overrides_with = "backend", default_value_t)]
    pub backend: Backend,
    /// The GPU's index; with a list such as 0,1, many inputs are spread over those GPUs
    #[arg(long, global = true, value_name = "N", value_delimiter = ',', default_value = "0")]
    pub device: Vec<usize>,
    /// CPU threads; 0 is one for each core
    #[arg(long, global = true, value_name = "N", value_parser = value_parser!(u16).range(..=1024), overrides_with = "threads", default_value_t)]
    pub threads: u16,
    /// Say more; twice, time each frame's stages
    #[arg(short, long, global = true, action = ArgAction::Count)]
    pub verbose: u8,
    /// Say nothing but errors
    #[arg(short, long, global = true)]
    pub quiet: bool,
}

/// Not global: of a global option, clap would drop the values that come before the command.
#[derive(Args)]
#[group(skip)]
struct Settings {
    /// Change one key, as in weights.motion=0; later ones win
    #[arg(long, value_name = "KEY=VALUE", help_heading = "Options of every command")]
    set: Vec<String>,
}

impl Shared {
    /// Gives a command its own `--set`.
    pub fn add_settings(command: Command) -> Command {
        let settings = Settings::augment_args(Command::new(""));
        command.args(settings.get_arguments())
    }

    /// Adds the values of a command's own `--set`.
    pub fn take_settings(&mut self, command: &ArgMatches) {
        self.settings.set.extend(command.get_many("set").into_iter().flatten().cloned());
    }

    /// The preset, changed by the file and then by each `--set`.
    pub fn config(&self) -> Result<Config> {
        self.config_or(Preset::default())
    }

    /// The same for a command with a usual preset of its own.
    pub fn config_or(&self, usual: Preset) -> Result<Config> {
        let mut config = Config::from(self.preset.unwrap_or(usual));
        if let Some(path) = &self.config {
            config = config.with_file(path)?;
        }
        for setting in &self.settings.set {
            config = config.with_setting(setting).context("--set")?;
        }
        config.validate()?;
        Ok(config)
    }

    /// The engine's options, for one target a frame.
    pub fn options(&self) -> Options {
        let (backend, device, threads) = (self.backend, self.device[0], self.threads.into());
        Options { backend, device, threads, ..Options::default() }
    }
}
