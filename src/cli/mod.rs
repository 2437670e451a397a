//! The command line: arguments and printing only.

mod analyze;
mod bench;
mod console;
mod demo;
mod doctor;
mod manual;
#[cfg(feature = "window")]
mod play;
mod recording;
mod reframe;
mod report;
mod sample;
mod shared;
mod source;
mod values;
#[cfg(all(feature = "window", feature = "camera"))]
mod view;

use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use saliens::Error;

use shared::Shared;

/// Real-time visual saliency and attention. With no command, shows the demo scene.
#[derive(Parser)]
#[command(name = "saliens", version, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    shared: Shared,
}

#[derive(Subcommand)]
enum Command {
    /// Show a webcam live, with its saliency and attention
    #[cfg(all(feature = "window", feature = "camera"))]
    View(view::Arguments),
    /// Play a video or show a picture, with its saliency and attention
    #[cfg(feature = "window")]
    Play(play::Arguments),
    /// Write maps, targets and renderings of videos and pictures, as fast as it goes
    Analyze(analyze::Arguments),
    /// Add the saliency at each gaze position to eye-tracking tables
    Sample(Box<sample::Arguments>),
    /// Crop a video or a picture to another shape, following attention
    Reframe(reframe::Arguments),
    /// Measure frames a second and latency, with each stage's share
    Bench(bench::Arguments),
    /// Print the configuration in force, as TOML
    Config,
    /// Show what this machine offers: GPU, driver, FFmpeg, cameras
    Doctor,
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    /// Print the man page
    Man {
        /// Write it to this folder instead, with one for each command
        #[arg(value_name = "DIR")]
        folder: Option<std::path::PathBuf>,
    },
}

/// The failure of a command that has already said why.
#[derive(Debug, thiserror::Error)]
#[error("failed")]
struct Reported;

fn grammar() -> clap::Command {
    Cli::command().mut_subcommands(Shared::add_settings)
}

pub fn main() -> ExitCode {
    let matches = grammar().get_matches();
    let mut cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    matches.subcommand().into_iter().for_each(|(_, own)| cli.shared.take_settings(own));
    console::init(cli.shared.verbose, cli.shared.quiet);
    let Err(error) = run(cli) else { return ExitCode::SUCCESS };
    match error.downcast_ref() {
        Some(Error::ClosedPipe) => return ExitCode::SUCCESS,
        _ if error.is::<Reported>() => {}
        _ => tracing::error!("{error:#}"),
    }
    ExitCode::from(if matches!(error.downcast_ref(), Some(Error::Usage(_))) { 2 } else { 1 })
}

fn run(Cli { command, shared }: Cli) -> Result<()> {
    match command {
        #[cfg(feature = "window")]
        None if saliens::sink::has_display() => play::demo(&shared),
        None => demo::run(&shared),
        #[cfg(all(feature = "window", feature = "camera"))]
        Some(Command::View(arguments)) => view::run(arguments, &shared),
        #[cfg(feature = "window")]
        Some(Command::Play(arguments)) => play::run(arguments, &shared),
        Some(Command::Analyze(arguments)) => analyze::run(arguments, &shared),
        Some(Command::Sample(arguments)) => sample::run(*arguments, &shared),
        Some(Command::Reframe(arguments)) => reframe::run(arguments, &shared),
        Some(Command::Bench(arguments)) => bench::run(arguments, &shared),
        Some(Command::Config) => console::print(&shared.config()?.to_toml()),
        Some(Command::Doctor) => doctor::run(&shared),
        Some(Command::Completions { shell }) => manual::completions(shell, grammar()),
        Some(Command::Man { folder }) => manual::man(folder.as_deref(), grammar()),
    }
}
