//! The real window on a virtual X server, driven by xdotool.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use tempfile::TempDir;

use crate::process::{Running, eventually, saliens, succeed};

const WIDTH: usize = 1280;
const HEIGHT: usize = 720;
/// In the demo's dashboard, the red balloon in the color panel and the sun in the intensity panel.
const BALLOON: (usize, usize) = (424, 572);
const SUN: (usize, usize) = (114, 563);

/// The program, filling the screen of an X server of its own.
pub struct Desktop {
    pub app: Running,
    server: Running,
    display: String,
}

impl Desktop {
    pub fn start(arguments: &[&str]) -> Self {
        let screen = format!("{WIDTH}x{HEIGHT}x24");
        let options = [
            "-displayfd",
            "1",
            "-nolisten",
            "tcp",
            "-noreset",
            "-fbdir",
            ".",
            "-screen",
            "0",
            &screen,
        ];
        let mut server = Running::start(Command::new("Xvfb").args(options));
        let number = BufReader::new(server.child.stdout.take().unwrap()).lines().next();
        let display = format!(":{}", number.unwrap().unwrap());
        let app = Running::start(saliens(arguments).arg("-v").env("DISPLAY", &display));
        let desktop = Self { app, server, display };
        desktop.xdotool("mousemove 2 2");
        desktop
    }

    /// The same, once the window shows a frame.
    pub fn open(arguments: &[&str]) -> Self {
        let desktop = Self::start(arguments);
        desktop.sees("the status line", |screen| screen.brightness((4, HEIGHT - 4)) > 0);
        desktop
    }

    pub fn xdotool(&self, words: &str) {
        let mut command = Command::new("xdotool");
        succeed(command.args(words.split(' ')).env("DISPLAY", &self.display).stdin(Stdio::null()));
    }

    fn click(&self, (x, y): (usize, usize)) {
        self.xdotool(&format!(
            "mousemove {x} {y} sleep 0.2 mousedown 1 sleep 0.2 mouseup 1 mousemove 2 2"
        ));
    }

    #[track_caller]
    fn sees(&self, what: &str, check: impl Fn(&Screen) -> bool) {
        eventually(what, || {
            let mut dump = std::fs::read(self.server.folder().join("Xvfb_screen0")).unwrap();
            check(&Screen(dump.split_off(dump.len() - 4 * WIDTH * HEIGHT))).then_some(())
        });
    }

    /// Waits for a frame of [`numbered_frames`].
    #[track_caller]
    fn shows_frame(&self, numbers: std::ops::RangeInclusive<usize>) {
        let what = format!("a frame in {numbers:?}");
        self.sees(&what, |screen| {
            numbers.contains(&(screen.brightness((640, 200)) / 3).wrapping_sub(40))
        });
    }

    /// The one file with this extension that the program saved.
    pub fn saved(&self, extension: &str) -> PathBuf {
        let files = self.app.folder().read_dir().unwrap().map(|entry| entry.unwrap().path());
        let files: Vec<_> =
            files.filter(|path| path.extension().is_some_and(|e| e == extension)).collect();
        assert_eq!(files.len(), 1, "{files:?}");
        files[0].clone()
    }
}

impl Drop for Desktop {
    /// An interrupt lets the server remove its socket.
    fn drop(&mut self) {
        self.server.interrupt();
        self.server.child.wait().ok();
    }
}

/// Blue, green, red and a spare byte for each pixel.
struct Screen(Vec<u8>);

impl Screen {
    fn brightness(&self, (x, y): (usize, usize)) -> usize {
        self.0[4 * (y * WIDTH + x)..][..3].iter().map(|&value| usize::from(value)).sum()
    }
}

/// Flat frames whose gray level is 40 plus their number, and the pattern that names them.
fn numbered_frames(count: u8) -> (TempDir, String) {
    let folder = tempfile::tempdir().unwrap();
    for number in 0..count {
        let frame = image::GrayImage::from_pixel(128, 72, [40 + number].into());
        frame.save(folder.path().join(format!("{number}.png"))).unwrap();
    }
    let pattern = folder.path().join("%d.png").to_str().unwrap().to_owned();
    (folder, pattern)
}

/// How many frames a video has. It must be whole.
pub fn frames_in(video: &Path) -> usize {
    succeed(saliens(["analyze", "--targets", "-"]).arg(video)).lines().count()
}

#[test]
fn without_a_display_it_says_so() {
    let mut app = Running::start(&mut saliens(["play", "demo"]));
    assert_eq!(app.exit_code(), Some(1));
    app.says("there is no display");
}

#[test]
#[ignore = "needs Xvfb and xdotool"]
fn the_player_steps_seeks_and_ends() {
    let (_folder, pattern) = numbered_frames(200);
    let mut desktop = Desktop::open(&["play", &pattern, "--pause"]);
    desktop.shows_frame(0..=0);
    for (keys, frame) in
        [("period period period", 3), ("comma", 2), ("Right", 152), ("Right", 199), ("Home", 0)]
    {
        desktop.xdotool(&format!("key {keys}"));
        desktop.shows_frame(frame..=frame);
    }
    desktop.click((WIDTH / 2, HEIGHT - 38));
    desktop.shows_frame(100..=106);
    desktop.xdotool("key bracketright space");
    desktop.shows_frame(199..=199);
    desktop.app.says("plays it again");
    desktop.xdotool("key l");
    desktop.shows_frame(0..=150);
    desktop.shows_frame(151..=199);
    desktop.shows_frame(0..=150);
    desktop.xdotool("key Escape");
    assert_eq!(desktop.app.exit_code(), Some(0));
}

#[test]
#[ignore = "needs Xvfb and xdotool"]
fn a_video_plays_no_faster_than_its_timing_and_each_frame_is_accounted_for() {
    let ((_folder, pattern), start) = (numbered_frames(31), Instant::now());
    let mut desktop = Desktop::start(&["play", &pattern, "--speed", "0.5", "--quit-at-end"]);
    assert_eq!(desktop.app.exit_code(), Some(0));
    assert!(start.elapsed() >= Duration::from_secs(2));
    let log = desktop.app.log();
    let counts = log.lines().last().unwrap().split(' ').filter_map(|word| word.parse::<u32>().ok());
    assert_eq!(counts.sum::<u32>(), 31);
}

#[test]
#[ignore = "needs Xvfb and xdotool"]
fn keys_and_clicks_change_the_model_and_the_layout() {
    let desktop = Desktop::open(&["play", "demo", "--start", "1.9", "--pause"]);
    desktop.sees("the balloon's color", |screen| screen.brightness(BALLOON) > 400);
    desktop.xdotool("key 2");
    desktop.sees("color off", |screen| {
        screen.brightness(BALLOON) < 20 && screen.brightness(SUN) > 400
    });
    desktop.xdotool("key 2");
    desktop.sees("color on", |screen| screen.brightness(BALLOON) > 400);
    for (key, said) in [
        ("Up", "color ×3"),
        ("i", "return off"),
        ("n", "inertia off"),
        ("p", "preset ilab"),
        ("0", "first settings"),
    ] {
        desktop.xdotool(&format!("key {key}"));
        desktop.app.says(said);
    }

    let sky = |screen: &Screen| screen.brightness((560, 300));
    desktop.xdotool("key h");
    desktop.sees("help", |screen| screen.brightness((470, 110)) < 150);
    desktop.xdotool("key h mousemove 536 186");
    desktop.sees("the values under the pointer", |screen| sky(screen) < 150);
    desktop.click(BALLOON);
    desktop
        .sees("the color map", |screen| sky(screen) < 100 && screen.brightness((715, 190)) > 400);
    desktop.xdotool("key Tab");
    desktop.sees("the overlay", |screen| screen.brightness((1150, 60)) > 300);
}

#[test]
#[ignore = "needs Xvfb and xdotool"]
fn resizing_keeps_the_aspect() {
    let (_folder, pattern) = numbered_frames(2);
    let desktop = Desktop::open(&["play", &pattern, "--pause", "--layout", "overlay"]);
    desktop.xdotool("search --name Saliens windowsize 633 700");
    desktop.sees("a 633x356 picture", |screen| {
        let lit = |at| screen.brightness(at) == 3 * 40;
        let (columns, rows) =
            ((0..WIDTH).filter(|&x| lit((x, 300))), (0..600).filter(|&y| lit((9, y))));
        (columns.count(), rows.count()) == (633, 356)
    });
}

#[test]
#[ignore = "needs Xvfb and xdotool"]
fn a_snapshot_is_saved_and_a_recording_survives_ctrl_c() {
    let mut desktop = Desktop::open(&["play", "demo", "--pause"]);
    desktop.xdotool("key s r period period period period period period m s");
    desktop.app.says("0002.png");
    desktop.app.interrupt();
    desktop.app.exit_code();
    let snapshot = desktop.app.folder().join("saliens-0001.png");
    assert_eq!(image::image_dimensions(snapshot).unwrap(), (1280, 720));
    assert!((2..=7).contains(&frames_in(&desktop.saved("mp4"))));
}

#[test]
#[ignore = "needs Xvfb and xdotool"]
fn with_a_display_the_bare_command_opens_the_demo() {
    let mut desktop = Desktop::open(&[]);
    desktop.sees("the balloon's color", |screen| screen.brightness(BALLOON) > 400);
    desktop.xdotool("key q");
    assert_eq!(desktop.app.exit_code(), Some(0));
}
