//! Numbered pictures, read as a video.

use std::path::{Path, PathBuf};

use super::{Info, Kind, OwnedFrame, Source, read_picture};
use crate::{Error, Result};

/// File names with a number in them, written as `frames/%03d.png`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pattern {
    path: PathBuf,
    before: String,
    digits: usize,
    after: String,
}

impl Pattern {
    /// The pattern of a path whose file name holds `%d` or `%0Nd`. `%%` is a percent sign.
    pub fn parse(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_str()?;
        name.match_indices('%').find_map(|(at, _)| {
            let (digits, after) = name[at + 1..].split_once('d')?;
            let digits =
                if digits.is_empty() { 1 } else { usize::from(digits.parse::<u8>().ok()?) };
            let (before, after) = (name[..at].replace("%%", "%"), after.replace("%%", "%"));
            Some(Self { path: path.into(), before, digits, after })
        })
    }

    /// The pattern as it was written.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The folder that holds the pictures.
    pub fn folder(&self) -> &Path {
        self.path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."))
    }

    /// The files that match, each with its number, in order.
    pub fn files(&self) -> Result<Vec<(u64, PathBuf)>> {
        let fault = |error| Error::input(self.path.display(), error);
        let mut files = Vec::new();
        for entry in self.folder().read_dir().map_err(fault)? {
            let entry = entry.map_err(fault)?;
            let number = entry.file_name().to_str().and_then(|name| self.number(name));
            files.extend(number.map(|number| (number, entry.path())));
        }
        if files.is_empty() {
            return Err(Error::input(self.path.display(), "no file matches this pattern"));
        }
        files.sort_unstable();
        Ok(files)
    }

    fn number(&self, name: &str) -> Option<u64> {
        let text = name.strip_prefix(&self.before)?.strip_suffix(&self.after)?;
        text.parse().ok().filter(|number| format!("{number:0width$}", width = self.digits) == text)
    }
}

/// Picture n is shown at (n − first) / rate, so a missing number leaves a gap in time.
pub(super) struct Sequence {
    info: Info,
    files: Vec<(u64, PathBuf)>,
    next: usize,
    /// The first picture that could not be read, and how many could not.
    lost: Option<(Error, usize)>,
}

impl Sequence {
    pub fn open(pattern: &Pattern, rate: f64) -> Result<Self> {
        let files = pattern.files()?;
        let duration = Some(((files[files.len() - 1].0 - files[0].0) as f64 + 1.0) / rate);
        let (name, picture) = (pattern.path.display().to_string(), Default::default());
        let info = Info { name, kind: Kind::Video, picture, rate, duration, seekable: true };
        let mut sequence = Self { info, files, next: 0, lost: None };
        let mut first = OwnedFrame::default();
        match sequence.read(&mut first) {
            Err(Error::Damaged(cause)) => return Err(Error::Input(cause)),
            result => result?,
        };
        sequence.info.picture = first.frame().picture_size();
        sequence.seek(0.0)?;
        Ok(sequence)
    }

    fn time(&self, number: u64) -> f64 {
        (number - self.files[0].0) as f64 / self.info.rate
    }
}

impl Source for Sequence {
    fn info(&self) -> &Info {
        &self.info
    }

    fn read(&mut self, frame: &mut OwnedFrame) -> Result<bool> {
        while let Some((number, path)) = self.files.get(self.next) {
            self.next += 1;
            match read_picture(path, frame) {
                Ok(()) => {
                    frame.time = self.time(*number);
                    return Ok(true);
                }
                Err(error) => self.lost.get_or_insert((error, 0)).1 += 1,
            }
        }
        self.lost.take().map_or(Ok(false), |(first, lost)| {
            Err(Error::Damaged(format!("{first} (lost {lost} of {} frames)", self.files.len())))
        })
    }

    fn seek(&mut self, time: f64) -> Result<()> {
        let shown = self.files.partition_point(|&(number, _)| self.time(number) <= time + 1e-6);
        (self.next, self.lost) = (shown.saturating_sub(1), None);
        Ok(())
    }
}
