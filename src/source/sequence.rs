//! Numbered pictures, read as a video.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use super::{Info, Kind, OwnedFrame, Source, read_picture};
use crate::{Error, Result, Size};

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

/// The most bytes of pictures that are decoded side by side.
const AHEAD_BYTES: usize = 256 << 20;

/// Picture n is shown at (n − first) / rate, so a missing number leaves a gap in time.
pub(super) struct Sequence {
    info: Info,
    files: Vec<(u64, PathBuf)>,
    /// The first file that is not yet decoded.
    next: usize,
    /// Decoded pictures in order, or why one is unreadable.
    ahead: VecDeque<(OwnedFrame, Result<()>)>,
    spares: Vec<OwnedFrame>,
    /// Decodes one picture on each of its threads.
    pool: ThreadPool,
    /// The first picture that could not be read, and how many could not.
    lost: Option<(Error, usize)>,
}

impl Sequence {
    pub fn open(pattern: &Pattern, rate: f64, threads: usize) -> Result<Self> {
        let files = pattern.files()?;
        let duration = Some(((files[files.len() - 1].0 - files[0].0) as f64 + 1.0) / rate);
        let (name, picture) = (pattern.path.display().to_string(), Size::default());
        let mut sequence = Self {
            info: Info { name, kind: Kind::Video, picture, rate, duration, seekable: true },
            files,
            next: 0,
            ahead: VecDeque::new(),
            spares: Vec::new(),
            pool: ThreadPoolBuilder::new().num_threads(threads).build()?,
            lost: None,
        };
        let mut first = OwnedFrame::default();
        match sequence.read(&mut first) {
            Err(Error::Damaged(cause)) => return Err(Error::Input(cause)),
            result => result?,
        };
        sequence.info.picture = first.frame().picture_size();
        sequence.ahead.push_front((first, Ok(())));
        Ok(sequence)
    }

    fn decode_ahead(&mut self) {
        // Until the size is known, one at a time.
        let fitting = AHEAD_BYTES.checked_div(4 * self.info.picture.area()).unwrap_or(1);
        let count = self.pool.current_num_threads().min(fitting.max(1));
        let files = &self.files[self.next..self.files.len().min(self.next + count)];
        self.next += files.len();
        self.ahead.resize_with(files.len(), || (self.spares.pop().unwrap_or_default(), Ok(())));
        let (ahead, first, rate) = (&mut self.ahead, self.files[0].0, self.info.rate);
        self.pool.install(|| {
            ahead.par_iter_mut().zip(files).for_each(|((frame, result), (number, path))| {
                *result = read_picture(path, frame);
                frame.time = (number - first) as f64 / rate;
            });
        });
    }
}

impl Source for Sequence {
    fn info(&self) -> &Info {
        &self.info
    }

    fn read(&mut self, frame: &mut OwnedFrame) -> Result<bool> {
        loop {
            if self.ahead.is_empty() {
                self.decode_ahead();
            }
            match self.ahead.pop_front() {
                Some((picture, Ok(()))) => {
                    self.spares.push(std::mem::replace(frame, picture));
                    return Ok(true);
                }
                Some((_, Err(error))) => self.lost.get_or_insert((error, 0)).1 += 1,
                None => break,
            }
        }
        self.lost.take().map_or(Ok(false), |(first, lost)| {
            Err(Error::Damaged(format!("{first} (lost {lost} of {} frames)", self.files.len())))
        })
    }

    fn seek(&mut self, time: f64) -> Result<()> {
        let wanted = self.files[0].0.saturating_add((time * self.info.rate + 1e-6) as u64);
        let shown = self.files.partition_point(|&(number, _)| number <= wanted);
        (self.next, self.lost) = (shown.saturating_sub(1), None);
        self.ahead.clear();
        Ok(())
    }
}
