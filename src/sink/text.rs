//! Text on its way to a file or to standard output.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use super::{PendingFile, Stdout};
use crate::{Error, Result, Stop};

/// Buffered text for a pending file or, under the name `-`, for standard output.
pub(crate) struct TextFile {
    out: BufWriter<Box<dyn Write + Send>>,
    file: Option<PendingFile>,
}

impl TextFile {
    pub fn create(path: &Path, stop: &Stop) -> Result<Self> {
        let (file, out): (_, Box<dyn Write + Send>) = if path == Path::new("-") {
            (None, Box::new(Stdout::new(stop.clone(), false)))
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

    /// Writes what is left, as [`Sink::close`](super::Sink::close) does.
    pub fn close(mut self) -> Result<Option<PendingFile>> {
        self.put(|out| out.flush()).map(|()| self.file)
    }
}
