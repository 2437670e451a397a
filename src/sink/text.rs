//! Text on its way to a file or to standard output.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use super::PendingFile;
use super::stdout::Stdout;
use crate::{Error, Result, Stop};

/// Whether an output's name stands for standard output.
pub(crate) fn is_stdout(path: &Path) -> bool {
    path == Path::new("-")
}

/// Buffered text for a pending file or, under the name `-`, for standard output.
pub(crate) struct TextFile {
    out: BufWriter<Box<dyn Write + Send>>,
    file: Option<PendingFile>,
}

impl TextFile {
    pub fn create(path: &Path, stop: &Stop) -> Result<Self> {
        Self::to(path, Stdout::new(stop.clone(), false))
    }

    /// The same with this kind of standard output.
    pub(super) fn to(path: &Path, stdout: Stdout) -> Result<Self> {
        let (file, out): (_, Box<dyn Write + Send>) = if is_stdout(path) {
            (None, Box::new(stdout))
        } else {
            let (file, out) = PendingFile::create(path)?;
            (Some(file), Box::new(out))
        };
        Ok(Self { out: BufWriter::with_capacity(1 << 16, out), file })
    }

    /// Runs `write`, and names the file in its error.
    pub fn put(&mut self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        let name = self.file.as_ref().map_or(Path::new("standard output"), PendingFile::path);
        write(&mut self.out).map_err(|error| Error::output(name, error))
    }

    pub fn flush(&mut self) -> Result<()> {
        self.put(|out| out.flush())
    }

    /// Writes what is left, as [`Sink::close`](super::Sink::close) does.
    pub fn close(mut self) -> Result<Option<PendingFile>> {
        self.flush().map(|()| self.file)
    }
}
