//! Running the program and waiting for what it does.

use std::ffi::OsStr;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

pub use self::waiting::eventually;

#[path = "../waiting/mod.rs"]
mod waiting;

/// Runs a tool that must succeed, and returns what it printed.
#[track_caller]
pub fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// The program, away from any display of the user's.
pub fn saliens<S: AsRef<OsStr>>(arguments: impl IntoIterator<Item = S>) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_saliens"));
    command.args(arguments).env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY");
    command.env_remove("XDG_RUNTIME_DIR");
    command
}

/// The program running in a folder of its own. Dropping it ends it.
pub struct Running {
    pub child: Child,
    folder: TempDir,
}

impl Running {
    pub fn start(command: &mut Command) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let log = std::fs::File::create(folder.path().join("log")).unwrap();
        command.current_dir(&folder).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(log);
        Self { child: command.spawn().unwrap(), folder }
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(self.folder().join("log")).unwrap()
    }

    #[track_caller]
    pub fn says(&self, text: &str) {
        eventually(text, || self.log().contains(text).then_some(()));
    }

    /// Ctrl-C.
    pub fn interrupt(&self) {
        succeed(Command::new("sh").args(["-c", &format!("kill -INT {}", self.child.id())]));
    }

    #[track_caller]
    pub fn exit_code(&mut self) -> Option<i32> {
        eventually("the exit", || self.child.try_wait().unwrap()).code()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("its log:\n{}", self.log());
        }
        self.child.kill().ok();
        self.child.wait().ok();
    }
}
