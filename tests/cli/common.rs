//! A scratch folder to run the program in, and what it leaves there.

use std::fs;
use std::path::PathBuf;
use std::process::{Child, Command, Output, Stdio};

use image::{Rgb, RgbImage};
use serde_json::Value;

pub use self::waiting::eventually;

#[path = "../waiting/mod.rs"]
mod waiting;

/// Where the one disc of `disc.png` is. No turn or flip maps it onto itself.
pub const DISC: (f64, f64) = (240.0, 50.0);
/// The arguments that make `disc.png` ten frames of video.
pub const DISC_VIDEO: &str = "-loop 1 -r 10 -t 1 -i disc.png";
/// The arguments for two seconds of busy video, at 25 frames a second.
pub const BUSY_VIDEO: &str = "-f lavfi -i testsrc2=s=160x120:r=25:d=2";

/// A red disc on gray.
pub fn disc() -> RgbImage {
    RgbImage::from_fn(320, 240, |x, y| {
        let inside = (f64::from(x) + 0.5 - DISC.0).hypot(f64::from(y) + 0.5 - DISC.1) < 9.0;
        Rgb(if inside { [220, 50, 50] } else { [120; 3] })
    })
}

pub struct Folder(tempfile::TempDir);

impl Folder {
    /// A new folder that holds `disc.png`.
    pub fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        disc().save(folder.path("disc.png")).unwrap();
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    pub fn text(&self, name: &str) -> String {
        String::from_utf8(self.read(name)).unwrap()
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    /// The names in a subfolder, hidden ones too, in order.
    pub fn list(&self, name: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(name)).unwrap();
        let mut names: Vec<_> =
            entries.map(|e| e.unwrap().file_name().to_string_lossy().into()).collect();
        names.sort();
        names
    }

    /// A shell command in this folder, in which `saliens` is the program.
    pub fn shell(&self, script: &str) -> Command {
        let folder = std::path::Path::new(env!("CARGO_BIN_EXE_saliens")).parent().unwrap();
        let path = format!("{}:{}", folder.display(), std::env::var("PATH").unwrap());
        let mut command = Command::new("sh");
        command.args(["-c", script]).current_dir(&self.0).env("PATH", path).stdin(Stdio::null());
        for display in ["DISPLAY", "WAYLAND_DISPLAY", "XDG_RUNTIME_DIR"] {
            command.env_remove(display);
        }
        command
    }

    pub fn run(&self, script: &str) -> Run {
        Run::new(script, self.shell(script).output().unwrap())
    }

    /// Starts the program with pipes on all three of its streams.
    pub fn start(&self, arguments: &str) -> Running {
        let mut command = self.shell(&format!("exec saliens {arguments}"));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        Running(command.spawn().unwrap())
    }

    #[track_caller]
    pub fn ffmpeg(&self, arguments: &str) {
        self.run(&format!("ffmpeg -v error -y {arguments}")).ok();
    }

    /// The bytes of `ffmpeg ARGUMENTS NAME`. They are kept in the folder that `SALIENS_CLIPS` names, if
    /// any, which can then serve a machine whose FFmpeg lacks the encoders.
    #[track_caller]
    pub fn clip(&self, arguments: &str, name: &str) -> Vec<u8> {
        let folder = std::env::var_os("SALIENS_CLIPS");
        let path =
            folder.map_or_else(|| self.path(name), |folder| PathBuf::from(folder).join(name));
        if !path.exists() {
            self.ffmpeg(&format!("{arguments} '{}'", path.display()));
        }
        fs::read(path).unwrap()
    }

    /// The values of `entries`, as ffprobe gives them.
    #[track_caller]
    pub fn probe(&self, entries: &str) -> Vec<String> {
        let run = self.run(&format!("ffprobe -v error -of default=nw=1:nk=1 {entries}"));
        run.ok().stdout.lines().map(String::from).collect()
    }

    pub fn analyze(&self, arguments: &str) -> Run {
        self.run(&format!("saliens analyze -q {arguments}"))
    }

    #[track_caller]
    pub fn records(&self, arguments: &str) -> Vec<Value> {
        records(&self.analyze(arguments).ok().stdout)
    }

    #[track_caller]
    pub fn array(&self, name: &str) -> Array {
        let bytes = self.read(name);
        let file = npyz::NpyFile::new(&bytes[..]).unwrap();
        Array { shape: file.shape().to_vec(), values: file.into_vec().unwrap() }
    }

    #[track_caller]
    pub fn maps(&self, arguments: &str) -> Array {
        self.analyze(&format!("{arguments} --maps maps.npy")).ok();
        self.array("maps.npy")
    }

    #[track_caller]
    pub fn json(&self, name: &str) -> Value {
        serde_json::from_slice(&self.read(name)).unwrap()
    }

    /// Asserts that every frame's target is at `place`, in a picture of this size.
    #[track_caller]
    pub fn assert_finds(&self, input: &str, place: (f64, f64), size: (u64, u64)) {
        for record in self.records(&format!("{input} --maps m.npy --targets -")) {
            assert!(distance(&record, place) < 4.0, "{input}: {record} is not at {place:?}");
        }
        let picture = &self.json("m.json")["picture"];
        assert_eq!(
            (picture["width"].as_u64(), picture["height"].as_u64()),
            (Some(size.0), Some(size.1)),
            "{input}"
        );
    }
}

/// A finished command.
#[derive(Debug)]
pub struct Run {
    #[expect(dead_code, reason = "it is printed when a test fails")]
    script: String,
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    fn new(script: &str, Output { status, stdout, stderr }: Output) -> Self {
        let [stdout, stderr] = [stdout, stderr].map(String::from_utf8_lossy_owned);
        Self { script: script.into(), code: status.code(), stdout, stderr }
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        assert_eq!(self.code, Some(0), "{self:?}");
        self
    }

    /// Asserts this exit code, and one line that holds `words`.
    #[track_caller]
    pub fn fails(self, code: i32, words: &str) -> Self {
        let one_line = self.stderr.lines().count() == 1 && self.stderr.contains(words);
        assert!(self.code == Some(code) && one_line, "expected {code} and `{words}`: {self:?}");
        self
    }
}

/// A command that is still running. Dropping it ends it.
pub struct Running(pub Child);

impl Running {
    /// Ctrl-C.
    pub fn interrupt(&self) {
        Command::new("sh").args(["-c", &format!("kill -INT {}", self.0.id())]).status().unwrap();
    }

    /// Waits for the end, with standard input still open and standard output unread.
    #[track_caller]
    pub fn end(mut self) -> Run {
        let code = eventually("the exit", || self.0.try_wait().unwrap()).code();
        let stderr = std::io::read_to_string(self.0.stderr.take().unwrap()).unwrap();
        Run { script: String::new(), code, stdout: String::new(), stderr }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[derive(Debug, PartialEq)]
pub struct Array {
    pub shape: Vec<u64>,
    pub values: Vec<f32>,
}

impl Array {
    pub fn frame(&self, index: usize) -> &[f32] {
        self.values.chunks((self.shape[1] * self.shape[2]) as usize).nth(index).unwrap()
    }

    /// The largest difference of the first frames, as a share of this one's peak.
    #[track_caller]
    pub fn difference(&self, other: &Self) -> f32 {
        assert_eq!(self.shape[1..], other.shape[1..]);
        let gaps: Vec<_> =
            self.frame(0).iter().zip(other.frame(0)).map(|(a, b)| (a - b).abs()).collect();
        peak(&gaps) / peak(self.frame(0))
    }
}

pub fn peak(values: &[f32]) -> f32 {
    values.iter().copied().fold(0.0, f32::max)
}

pub fn records(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

pub fn times(records: &[Value]) -> Vec<f64> {
    records.iter().map(|record| record["time"].as_f64().unwrap()).collect()
}

/// Where a record's first target is; nowhere if it has none.
pub fn place(record: &Value) -> (f64, f64) {
    ["x", "y"].map(|key| record["targets"][0][key].as_f64().unwrap_or(f64::INFINITY)).into()
}

pub fn distance(record: &Value, (x, y): (f64, f64)) -> f64 {
    (place(record).0 - x).hypot(place(record).1 - y)
}

#[track_caller]
pub fn assert_close(found: &[f64], expected: &[f64], what: &str) {
    let close = found.len() == expected.len()
        && found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1.1e-3);
    assert!(close, "{what}: {found:?} is not {expected:?}");
}
