//! The viewer and the player: a source shown in a window, with keys that change the model.
//!
//! ```text
//! source thread ──frames──▶ session thread ──canvases──▶ window, on the calling thread
//!               ◀──seeks───  engine, screen ◀──events───
//! ```

mod capture;
mod clock;
mod feed;
mod keys;
mod meter;
mod player;
mod session;
mod tuning;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender, bounded, unbounded};

use self::feed::Feed;
use self::player::Player;
use self::session::{Link, Session};
use crate::image::Plane;
use crate::sink::window::{Event, Window};
use crate::source::{Input, Prior, SourceOptions};
use crate::view::Layout;
use crate::{Engine, Result, Size};

/// The window looks for keys and clicks at least this often.
const INPUT_POLL: Duration = Duration::from_millis(8);
/// One canvas is drawn while the other is shown.
const SHEETS: usize = 2;

/// How the viewer starts.
#[derive(Clone, Debug)]
pub struct ViewOptions {
    /// The first layout.
    pub layout: Layout,
    /// The window's first size.
    pub window: Size,
    /// Where snapshots and recordings go.
    pub folder: PathBuf,
    /// The places to exclude or favor.
    pub prior: Prior,
    /// Swap left and right.
    pub mirror: bool,
    /// Seconds into a recording at which to begin.
    pub start: f64,
    /// Times the recording's own speed, 1/8 to 8.
    pub speed: f64,
    /// Begin paused.
    pub paused: bool,
    /// Begin again at the end.
    pub looping: bool,
    /// Close the window at the end.
    pub quit_at_end: bool,
}

impl Default for ViewOptions {
    fn default() -> Self {
        Self {
            layout: Layout::Dashboard,
            window: Size::new(1280, 720),
            folder: PathBuf::from("."),
            prior: Prior::default(),
            mirror: false,
            start: 0.0,
            speed: 1.0,
            paused: false,
            looping: false,
            quit_at_end: false,
        }
    }
}

/// How the viewing went.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Viewed {
    /// Frames analyzed and shown.
    pub frames: u64,
    /// Frames that were too late, damaged or overtaken by a newer one.
    pub dropped: u64,
}

/// A canvas on its way to the window and back.
#[derive(Default)]
struct Sheet {
    canvas: Plane<u32>,
    /// When its frame was captured or due; `None` for a frame that is drawn again.
    since: Option<Instant>,
    shown: Option<Instant>,
}

/// Shows `input` in a window until the user quits or `source.stop` is requested.
///
/// Call it on the main thread, with an engine that has [`all_maps`](crate::Options::all_maps).
pub fn view(
    input: &Input,
    source: &SourceOptions,
    mut engine: Engine,
    options: &ViewOptions,
) -> Result<Viewed> {
    engine.set_prior(options.prior.load()?);
    // Bars are always found, since a key can change to a preset that removes them.
    let stop = source.stop.child();
    let source = SourceOptions { remove_bars: true, stop: stop.clone(), ..source.clone() };
    let opened = input.clone();
    let source = stop.race(move || opened.open(&source))?;
    let mut info = source.info().clone();
    if let Input::File(path) = input {
        info.name = path.file_name().unwrap_or_default().display().to_string();
    }
    let mut window = Window::open(&format!("Saliens: {}", info.name), options.window)?;
    let player = Player::new(info, Feed::start(source, stop.clone()), options);
    let session = Session::new(engine, player, options);

    let ((report, events), (drawn, sheets), (give_back, spare)) =
        (unbounded(), bounded(SHEETS), bounded(SHEETS));
    (0..SHEETS).for_each(|_| drop(give_back.send(Sheet::default())));
    std::thread::scope(|scope| {
        let session = scope.spawn(|| session.run(Link { events, drawn, spare }, &stop));
        let shown = show(&mut window, &sheets, &give_back, &report);
        stop.request();
        drop(window);
        shown.and(session.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

/// Shows canvases and reports events until the session ends.
fn show(
    window: &mut Window,
    sheets: &Receiver<Sheet>,
    give_back: &Sender<Sheet>,
    report: &Sender<Event>,
) -> Result<()> {
    loop {
        let sheet = match sheets.recv_timeout(INPUT_POLL) {
            Err(RecvTimeoutError::Disconnected) => return Ok(()),
            sheet => sheet.ok(),
        };
        window.update(sheet.as_ref().map(|sheet| &sheet.canvas), |event| _ = report.send(event))?;
        if let Some(sheet) = sheet {
            give_back.send(Sheet { shown: Some(Instant::now()), ..sheet }).ok();
        }
    }
}
