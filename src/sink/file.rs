//! A file that gets its name only when it is whole.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use crate::{Error, Result};

/// `NAME.partial.EXT`, where an output goes that is valid but stops short.
pub fn partial_path(path: &Path) -> PathBuf {
    let mut extension = std::ffi::OsString::from("partial");
    if let Some(own) = path.extension() {
        extension.extend([".".as_ref(), own]);
    }
    path.with_extension(extension)
}

/// An output in the making. Dropping it leaves nothing behind, and an older file as it was.
pub struct PendingFile {
    path: PathBuf,
    /// The temporary file, and the one that it replaces: `path`, or what that links to.
    /// `None` for a device or a named pipe, which is written directly.
    staged: Option<(TempPath, PathBuf)>,
}

impl PendingFile {
    /// Starts the output `path`, and returns the file to write it to.
    pub fn create(path: &Path) -> Result<(Self, File)> {
        Self::open(path).map_err(|error| Error::output(path, error))
    }

    fn open(path: &Path) -> io::Result<(Self, File)> {
        let existing = match fs::metadata(path) {
            Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
            metadata => metadata.ok(),
        };
        let mut target = std::path::absolute(path)?;
        if let Some(existing) = &existing {
            // This also refuses a folder, and a file that the user may not write.
            let file = File::options().append(true).open(path)?;
            if !existing.is_file()
                || target.starts_with("/dev/fd")
                || target == Path::new("/dev/stdout")
            {
                return Ok((Self { path: path.into(), staged: None }, file));
            }
            target = target.canonicalize()?;
        }
        let create = |path: &Path| File::create_new(path);
        let folder = target.parent().unwrap_or(&target);
        let mut builder = tempfile::Builder::new();
        let temporary = builder.prefix(".saliens-").suffix(".tmp").make_in(folder, create)?;
        let (file, temporary) = temporary.into_parts();
        if let Some(existing) = existing {
            file.set_permissions(existing.permissions())?;
        }
        Ok((Self { path: path.into(), staged: Some((temporary, target)) }, file))
    }

    /// The name that it gets when it is whole.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Gives the written file its name or, if it is not `whole`, its [`partial_path`].
    /// Returns that name.
    pub fn publish(self, whole: bool) -> Result<PathBuf> {
        let Some((temporary, target)) = self.staged else { return Ok(self.path) };
        let partial = partial_path(&self.path);
        let (name, place) = if whole { (&self.path, &target) } else { (&partial, &partial) };
        temporary.persist(place).map_err(|failure| Error::output(name, failure.error))?;
        if whole {
            // What an earlier run left is superseded; usually there is none.
            let _ = fs::remove_file(&partial);
        }
        Ok(name.clone())
    }
}

impl Error {
    /// The error of a failed write to `path`.
    pub(crate) fn output(path: &Path, error: io::Error) -> Self {
        let error = match error.downcast::<Self>() {
            Ok(own) => return own,
            Err(error) => error,
        };
        let line =
            |cause: &dyn std::fmt::Display| format!("cannot write {}: {cause}", path.display());
        match error.kind() {
            ErrorKind::BrokenPipe => Self::ClosedPipe,
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded => {
                Self::DiskFull(line(&"the disk is full (no space left on the device)"))
            }
            ErrorKind::NotFound => Self::Output(line(&"its folder does not exist")),
            ErrorKind::PermissionDenied => Self::Output(line(&"permission denied")),
            _ => Self::Output(line(&error)),
        }
    }
}
