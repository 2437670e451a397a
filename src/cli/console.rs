//! Standard output, the log and the progress bar on standard error, and Ctrl-C.

use std::fmt;
use std::io::{self, Write};
use std::sync::{LazyLock, OnceLock};

use anyhow::{Context, Result};
use indicatif::{MultiProgress, ProgressBar, ProgressStyle};
use saliens::{Error, Stop};
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::fmt::format::{FmtSpan, Writer};
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields};
use tracing_subscriber::registry::LookupSpan;

static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// Sends the log to standard error.
pub fn init(verbose: u8, quiet: bool) {
    let log = tracing_subscriber::fmt().with_writer(|| AboveBars);
    match verbose {
        _ if quiet => log.with_max_level(Level::ERROR).event_format(OneLine).init(),
        0 => log.with_max_level(Level::INFO).event_format(OneLine).init(),
        1 => log.with_max_level(Level::DEBUG).event_format(OneLine).init(),
        _ => log.with_max_level(Level::TRACE).with_span_events(FmtSpan::CLOSE).init(),
    }
}

/// Writes data to standard output.
pub fn print(text: &str) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Err(Error::ClosedPipe.into()),
        written => written.context("cannot write standard output"),
    }
}

/// A progress bar that counts `unit`s. It shows on a terminal only, and not with `-q`.
pub fn progress(length: Option<u64>, unit: &'static str) -> ProgressBar {
    if !tracing::enabled!(Level::INFO) {
        return ProgressBar::hidden();
    }
    let (bar, template) = match length {
        Some(length) => {
            (ProgressBar::new(length), "{wide_bar} {pos}/{len} {prefix}, {rate}, {eta} left")
        }
        None => (ProgressBar::no_length(), "{spinner} {pos} {prefix}, {rate}"),
    };
    let style = ProgressStyle::with_template(template).expect("the template is valid");
    let rate = |state: &indicatif::ProgressState, out: &mut dyn fmt::Write| {
        let _ = write!(out, "{:.0} a second", state.per_sec());
    };
    BARS.add(bar.with_style(style.with_key("rate", rate)).with_prefix(unit))
}

/// A stop that Ctrl-C, SIGTERM and SIGHUP request. A second one ends the program at once.
pub fn stop_on_interrupt() -> Result<Stop> {
    static STOP: OnceLock<Stop> = OnceLock::new();
    if let Some(stop) = STOP.get() {
        return Ok(stop.clone());
    }
    let stop = STOP.get_or_init(Stop::default).clone();
    let (requested, mut first) = (stop.clone(), None);
    ctrlc::set_handler(move || {
        // A signal often comes twice at once: to the process, and to its group.
        if first.get_or_insert_with(std::time::Instant::now).elapsed().as_millis() > 500 {
            std::process::exit(1);
        }
        requested.request();
    })
    .context("cannot catch Ctrl-C")?;
    Ok(stop)
}

/// Standard error, with the progress bars kept below what is written.
struct AboveBars;

impl Write for AboveBars {
    /// Nothing is left to report a failure to.
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let _ = BARS.suspend(|| io::stderr().write_all(bytes));
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Each message is one line, whatever the file names in it hold.
struct OneLine;

impl<S, N> FormatEvent<S, N> for OneLine
where
    S: Subscriber + for<'a> LookupSpan<'a>,
    N: for<'a> FormatFields<'a> + 'static,
{
    fn format_event(
        &self,
        context: &FmtContext<'_, S, N>,
        mut out: Writer<'_>,
        event: &Event<'_>,
    ) -> fmt::Result {
        let mut message = String::new();
        context.format_fields(Writer::new(&mut message), event)?;
        let label = match *event.metadata().level() {
            Level::ERROR => "error: ",
            Level::WARN => "warning: ",
            _ => "",
        };
        writeln!(out, "{label}{}", message.replace('\n', "\\n").replace('\r', "\\r"))
    }
}
