//! The outputs of one input: their names and their writers.

use std::path::{Path, PathBuf};

use crate::sink::{
    NpyWriter, PictureWriter, RenderFormat, RoiWriter, Sidecar, Sink, TargetWriter, VideoWriter,
    is_stdout,
};
use crate::source::{Input, Kind, Prior, Source};
use crate::{Config, Error, Map, Result, Stop};

/// What to write for an input.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Outputs {
    /// The saliency maps, as `.npy`.
    pub maps: Option<PathBuf>,
    /// A folder for every other map.
    pub channels: Option<PathBuf>,
    /// The targets, as `.jsonl` or `.csv`, or `-` for standard output.
    pub targets: Option<PathBuf>,
    /// The picture with its heat map and targets, as a video or a picture.
    pub render: Option<PathBuf>,
    /// Quantizer offsets for SVT-AV1, as `.txt`.
    pub roi: Option<PathBuf>,
}

/// What one file holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Content {
    Array(Map),
    Sidecar,
    Render,
    Roi,
    Targets,
}

impl Outputs {
    /// Every file to write. Standard output is `-`, and comes last since it alone can stall.
    pub(super) fn files(&self) -> Vec<(Content, PathBuf)> {
        let mut files = Vec::new();
        if let Some(maps) = &self.maps {
            files.push((Content::Array(Map::Saliency), maps.clone()));
            if !is_device(maps) {
                files.push((Content::Sidecar, maps.with_extension("json")));
            }
        }
        if let Some(folder) = &self.channels {
            let array =
                |&map: &Map| (Content::Array(map), folder.join(format!("{}.npy", map.name())));
            files.extend(Map::ALL[1..].iter().map(array));
            files.push((Content::Sidecar, folder.join("channels.json")));
        }
        files.extend(self.render.clone().map(|path| (Content::Render, path)));
        files.extend(self.roi.clone().map(|path| (Content::Roi, path)));
        files.extend(self.targets.clone().map(|path| (Content::Targets, path)));
        files
    }

    /// Refuses a name that does not say its format, which is often a forgotten one: in
    /// `--maps a.mp4 b.mp4`, the first video is no output.
    pub(super) fn check_names(&self) -> Result<()> {
        check_name(&self.maps, "maps", &["npy"])?;
        check_name(&self.roi, "ROI map", &["txt"])?;
        check_printable(&self.targets, "targets", &["jsonl", "ndjson", "csv"])?;
        self.render.as_deref().map(RenderFormat::of).transpose().map(drop)
    }

    /// Whether every file is there and, as far as they tell, was made with this configuration.
    pub(super) fn are_complete(&self, input: &Input, config: &Config, prior: &Prior) -> bool {
        let modified = |path: &Path| path.metadata().and_then(|file| file.modified()).ok();
        let changed = if let Input::File(path) = input { modified(path) } else { None };
        self.files().iter().all(|(content, path)| {
            path.is_file()
                && modified(path) >= changed
                && !(*content == Content::Sidecar && Sidecar::contradicts(path, config, prior))
        })
    }

    pub(super) fn wants_sound(&self) -> bool {
        let format = self.render.as_deref().map(RenderFormat::of);
        matches!(format, Some(Ok(RenderFormat::Video(_))))
    }

    /// Starts every file.
    pub(super) fn create(
        &self,
        source: &mut dyn Source,
        config: &Config,
        prior: &Prior,
        threads: usize,
        stop: &Stop,
    ) -> Result<Vec<Box<dyn Sink>>> {
        let info = source.info().clone();
        let create = |(content, path): (Content, PathBuf)| -> Result<Box<dyn Sink>> {
            Ok(match content {
                Content::Array(map) => Box::new(NpyWriter::create(&path, map)?),
                Content::Sidecar => Box::new(Sidecar::create(&path, config, prior, &info)?),
                Content::Render if self.wants_sound() => {
                    Box::new(VideoWriter::create(&path, info.rate, source.take_sound(), threads)?)
                }
                Content::Render => Box::new(PictureWriter::create(&path)?),
                Content::Roi => Box::new(RoiWriter::create(&path, stop)?),
                Content::Targets => {
                    Box::new(TargetWriter::create(&path, info.kind == Kind::Live, stop)?)
                }
            })
        };
        self.files().into_iter().map(create).collect()
    }
}

/// Refuses a file whose name has none of these extensions.
fn check_name(path: &Option<PathBuf>, what: &str, extensions: &[&str]) -> Result<()> {
    let Some(path) = path.as_deref().filter(|path| !is_device(path)) else { return Ok(()) };
    let extension = path.extension().unwrap_or_default();
    if extensions.iter().any(|known| extension.eq_ignore_ascii_case(known)) {
        return Ok(());
    }
    let (path, known) = (path.display(), extensions.join(" or ."));
    Err(Error::Usage(format!("{path}: the name of the {what} must end in .{known}")))
}

/// The same for an output that may go to standard output.
pub(super) fn check_printable(path: &Option<PathBuf>, what: &str, endings: &[&str]) -> Result<()> {
    if path.as_deref().is_some_and(is_stdout) { Ok(()) } else { check_name(path, what, endings) }
}

/// Refuses two outputs that both go to standard output.
pub(super) fn check_one_printed(outputs: [&Option<PathBuf>; 2]) -> Result<()> {
    if outputs.iter().all(|path| path.as_deref().is_some_and(is_stdout)) {
        return Err(Error::Usage("only one output can go to standard output".into()));
    }
    Ok(())
}

/// Whether a path names a device or a pipe, such as `/dev/null`.
pub(super) fn is_device(path: &Path) -> bool {
    path == Path::new("/dev/stdout") || path.exists() && !path.is_file() && !path.is_dir()
}

/// The folders that a job made. Those still empty go again when this is dropped.
#[derive(Default)]
pub(super) struct Folders(Vec<PathBuf>);

impl Folders {
    /// Makes a folder and its parents.
    pub fn create(&mut self, folder: &Path) -> Result<()> {
        let missing = folder.ancestors().take_while(|f| *f != Path::new("") && !f.exists());
        let mut missing: Vec<_> = missing.map(Path::to_owned).collect();
        missing.reverse();
        self.0.append(&mut missing);
        std::fs::create_dir_all(folder).map_err(|error| {
            Error::Output(format!("cannot make the folder {}: {error}", folder.display()))
        })
    }
}

impl Drop for Folders {
    fn drop(&mut self) {
        self.0.iter().rev().for_each(|folder| drop(std::fs::remove_dir(folder)));
    }
}
