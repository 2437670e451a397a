//! The camera path against the Linux kernel's `vivid` test driver, one test at a time.

use std::io::{BufRead, BufReader, Lines};
use std::os::unix::process::CommandExt;
use std::process::{ChildStdout, Command};
use std::time::Duration;

use saliens::source::camera::{Camera, Encoding, Wish};
use saliens::source::{OwnedFrame, Source};
use saliens::view::{Compositor, Layout};
use saliens::{Analysis, Config, Engine, Options, Size, Stop};
use serde_json::Value;

use crate::process::{Running, saliens, succeed};

/// Sets controls of the driver.
fn control(settings: &str) {
    succeed(Command::new("v4l2-ctl").args(["-c", settings]));
}

/// Makes sure that the camera is the test driver, and puts it in order.
fn prepare() {
    assert!(succeed(Command::new("v4l2-ctl").arg("--info")).contains("vivid"));
    control("percentage_of_dropped_buffers=0,osd_text_mode=2");
}

/// `analyze` on a camera, slow and small enough for an emulated machine.
fn analyze(camera: &str) -> Command {
    saliens(["analyze", camera, "--targets", "-", "--size", "320x180", "--rate", "5"])
}

struct Stream {
    app: Running,
    lines: Lines<BufReader<ChildStdout>>,
}

impl Stream {
    fn start(camera: &str) -> Self {
        let mut app = Running::start(&mut analyze(camera));
        let lines = BufReader::new(app.child.stdout.take().unwrap()).lines();
        let mut stream = Self { app, lines };
        stream.record();
        stream
    }

    fn record(&mut self) -> Value {
        serde_json::from_str(&self.lines.next().unwrap().unwrap()).unwrap()
    }

    fn fails_with(mut self, text: &str) {
        self.lines.by_ref().for_each(drop);
        assert_eq!(self.app.exit_code(), Some(1));
        self.app.says(text);
    }
}

fn refused(command: &mut Command, text: &str) {
    let mut app = Running::start(command);
    assert_eq!(app.exit_code(), Some(1));
    app.says(text);
}

#[test]
#[ignore = "needs the vivid camera"]
fn it_is_listed_and_found_by_index_path_and_name() {
    prepare();
    let list = succeed(&mut saliens(["view", "--list"]));
    for text in ["camera:0 (vivid", "640x480", "12.5", "yuyv", "gray"] {
        assert!(list.contains(text), "{list}");
    }
    assert!(succeed(&mut saliens(["doctor"])).contains("camera:0 (vivid"));
    for camera in ["camera:0", "camera:/dev/video0", "/dev/video0", "camera:VIVID"] {
        Stream::start(camera).app.says("320x180 yuyv at 5 fps");
    }
    refused(&mut analyze("camera:7"), "no such camera; choose one of camera:0");
    refused(analyze("camera:0").args(["--format", "mjpeg"]), "has no mjpeg mode");
}

#[test]
#[ignore = "needs the vivid camera"]
fn each_encoding_gives_the_color_bars() {
    prepare();
    for encoding in [Encoding::Yuyv, Encoding::Nv12, Encoding::Rgb, Encoding::Bgr, Encoding::Gray] {
        let size = Size::new(320, 180);
        let wish = Wish { size: Some(size), rate: Some(12.5), encoding: Some(encoding) };
        let (mut camera, mut frame) =
            (Camera::open("0", wish, Stop::default()).unwrap(), OwnedFrame::default());
        assert!(camera.read(&mut frame).unwrap());
        // With no target there is no heat over the picture.
        let config = Config::default().with_setting("output.threshold=1e6").unwrap();
        let (mut engine, mut analysis) =
            (Engine::new(config, Options::default()).unwrap(), [Analysis::default()]);
        let mut canvas = saliens::image::Plane::new(size);
        engine.process_batch(&[frame.frame()], &mut analysis).unwrap();
        Compositor::new(Layout::Overlay)
            .render(&mut engine, &frame.frame(), &analysis[0], &mut canvas)
            .unwrap();
        let bars = [
            (0, [191, 191, 191]),
            (1, [191, 191, 0]),
            (5, [191, 0, 0]),
            (6, [0, 0, 191]),
            (7, [0, 0, 0]),
        ];
        for (bar, expected) in
            bars.into_iter().filter(|bar| encoding != Encoding::Gray || bar.0 % 7 == 0)
        {
            let [_, shown @ ..] = canvas.at(40 * bar + 20, 90).to_be_bytes();
            assert!(
                shown.iter().zip(expected).all(|(a, b)| a.abs_diff(b) < 6),
                "{encoding}: {shown:?} for {expected:?}"
            );
        }
    }
}

#[test]
#[ignore = "needs the vivid camera"]
fn a_damaged_frame_is_skipped_and_counted() {
    prepare();
    let wish = Wish { size: Some(Size::new(320, 180)), rate: Some(2.0), encoding: None };
    let (mut camera, mut frame) =
        (Camera::open("", wish, Stop::default()).unwrap(), OwnedFrame::default());
    assert!(camera.read(&mut frame).unwrap());
    let before = camera.skipped();
    control("inject_v4l2_buf_flag_error=1");
    for _ in 0..3 {
        assert!(camera.read(&mut frame).unwrap());
    }
    assert!(camera.skipped() > before);
}

#[test]
#[ignore = "needs the vivid camera"]
fn a_reader_that_stalls_gets_no_backlog() {
    prepare();
    let mut stream = Stream::start("camera:0");
    let before = stream.record();
    assert!(before["latency_ms"].as_f64().unwrap() > 0.0);
    std::thread::sleep(Duration::from_secs(3));
    let after = (0..4).map(|_| stream.record()).last().unwrap();
    assert!(
        after["time"].as_f64().unwrap() - before["time"].as_f64().unwrap() > 2.5,
        "{before} {after}"
    );
    assert!(after["dropped"].as_u64() > before["dropped"].as_u64());
}

#[test]
#[ignore = "needs the vivid camera"]
fn busy_and_forbidden_cameras_say_what_to_do() {
    prepare();
    let _first = Stream::start("camera:0");
    refused(&mut analyze("camera:0"), "busy; close the other program");
    const NOBODY: u32 = 65534;
    let output = analyze("camera:0").current_dir("/").uid(NOBODY).gid(NOBODY).output().unwrap();
    assert!(String::from_utf8_lossy(&output.stderr).contains("usermod -aG video"), "{output:?}");
}

#[test]
#[ignore = "needs the vivid camera"]
fn a_stalled_camera_is_reported_and_does_not_block_ctrl_c() {
    prepare();
    let stream = Stream::start("camera:0");
    control("percentage_of_dropped_buffers=100");
    stream.fails_with("sent nothing");

    let mut app = Running::start(&mut analyze("camera:0"));
    app.says("320x180");
    app.interrupt();
    app.exit_code();
    assert!(!app.log().contains("sent nothing"));
}

#[test]
#[ignore = "needs the vivid camera"]
fn unplugging_is_reported() {
    prepare();
    let stream = Stream::start("camera:0");
    control("disconnect=1");
    stream.fails_with("was unplugged");
}

#[cfg(feature = "window")]
#[test]
#[ignore = "needs the vivid camera, Xvfb and xdotool"]
fn unplugging_finishes_the_viewers_recording() {
    use crate::window::{Desktop, frames_in};

    prepare();
    let mut desktop =
        Desktop::open(&["view", "--size", "320x180", "--rate", "5", "--layout", "overlay"]);
    desktop.xdotool("key r");
    desktop.app.says("recording");
    control("disconnect=1");
    assert_eq!(desktop.app.exit_code(), Some(1));
    desktop.app.says("was unplugged");
    assert!(frames_in(&desktop.saved("mp4")) > 0);
}
