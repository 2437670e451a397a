//! From a command's inputs and output names to one task for each input.

use std::collections::{HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::path::{Component, Path, PathBuf};

use super::outputs::{Outputs, is_device};
use crate::sink::partial_path;
use crate::source::Input;
use crate::{Error, Result};

const PICTURES: [&str; 14] = [
    "jpg", "jpeg", "jpe", "jfif", "png", "webp", "tif", "tiff", "bmp", "pnm", "ppm", "pgm", "pbm",
    "pam",
];
const VIDEOS: [&str; 30] = [
    "mp4", "m4v", "mov", "mkv", "webm", "avi", "ts", "m2ts", "mts", "mpg", "mpeg", "vob", "gif",
    "apng", "flv", "wmv", "asf", "ogv", "mxf", "3gp", "dv", "y4m", "ivf", "nut", "h264", "264",
    "h265", "hevc", "mjpeg", "mjpg",
];
/// Pictures that cannot be read. A folder's are reported, and not passed over in silence.
const UNREADABLE: [&str; 3] = ["heic", "heif", "avif"];

/// One input and what to write for it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Task {
    /// What to read.
    pub input: Input,
    /// What to write.
    pub outputs: Outputs,
    /// The folder that its outputs lie in, if the job is to make it.
    pub folder: Option<PathBuf>,
}

impl Task {
    /// Whether the input is a picture, going by its name.
    pub(super) fn is_picture(&self) -> bool {
        matches!(&self.input, Input::File(path) if has_extension(path, &PICTURES))
    }
}

/// The tasks for these inputs, with folders replaced by their videos and pictures in natural order.
///
/// Without `out_dir` there is one input, and `outputs` are paths. With it they are endings:
/// `clips/a.mp4` and `maps.npy` give `OUT_DIR/a.mp4.maps.npy`. An ending may instead hold `{stem}`,
/// for the input's name without its extension. Folders below the inputs' common one are mirrored.
/// An empty ending is the output's usual extension. With no output at all, targets are written.
pub fn tasks(inputs: &[Input], outputs: &Outputs, out_dir: Option<&Path>) -> Result<Vec<Task>> {
    let mut outputs = outputs.clone();
    if outputs == Outputs::default() {
        outputs.targets = Some(if out_dir.is_some() { "" } else { "-" }.into());
    }
    let names = [&outputs.maps, &outputs.channels, &outputs.targets, &outputs.render, &outputs.roi];
    let any_name = |test: fn(&Path) -> bool| names.into_iter().flatten().any(|name| test(name));
    let usage = |line: &str| Err(Error::Usage(line.into()));
    let Some(out_dir) = out_dir else {
        return match inputs {
            [Input::File(path)] if path.is_dir() => usage("a folder of inputs needs --out-dir"),
            [_] if any_name(|name| name == Path::new("")) => {
                usage("an output option needs a file name, or --out-dir")
            }
            [input] => Ok(vec![Task { input: input.clone(), outputs, folder: None }]),
            _ => usage("several inputs need --out-dir"),
        };
    };
    if any_name(|name| name == Path::new("-") || name.components().count() > 1) {
        return usage(
            "with --out-dir, an output option takes the ending of a name, as in --maps npy",
        );
    }
    let root = common_folder(inputs);
    let mut seen = HashSet::new();
    let mut tasks = Vec::new();
    for input in expand(inputs, out_dir)? {
        let name = mirrored_name(&input, &root);
        if seen.insert((name.clone(), path_of(&input).is_none().then(|| format!("{input:?}")))) {
            tasks.push(name_outputs(input, &out_dir.join(name), &outputs));
        }
    }
    Ok(tasks)
}

fn name_outputs(input: Input, base: &Path, endings: &Outputs) -> Task {
    let name = |ending: &Option<PathBuf>, usual: &str| {
        let ending = ending.as_ref()?.to_string_lossy();
        let parts: Vec<&OsStr> = match ending.split_once("{stem}") {
            Some((before, after)) => vec![before.as_ref(), base.file_stem()?, after.as_ref()],
            None if ending.is_empty() => vec![base.file_name()?, ".".as_ref(), usual.as_ref()],
            None => vec![base.file_name()?, ".".as_ref(), ending.trim_start_matches('.').as_ref()],
        };
        Some(base.with_file_name(OsString::from_iter(parts)))
    };
    let outputs = Outputs {
        maps: name(&endings.maps, "npy"),
        channels: name(&endings.channels, "channels"),
        targets: name(&endings.targets, "jsonl"),
        roi: name(&endings.roi, "roi.txt"),
        render: name(
            &endings.render,
            match &input {
                Input::File(path) if has_extension(path, &PICTURES) => "png",
                _ => "mp4",
            },
        ),
    };
    Task { input, outputs, folder: base.parent().map(Path::to_owned) }
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension()
        .is_some_and(|own| extensions.iter().any(|known| own.eq_ignore_ascii_case(known)))
}

fn path_of(input: &Input) -> Option<&Path> {
    match input {
        Input::File(path) => Some(path),
        Input::Pattern(pattern) => Some(pattern.path()),
        _ => None,
    }
}

/// The absolute path, with `..` worked out by its spelling alone.
fn normalized(path: &Path) -> PathBuf {
    let mut clean = PathBuf::new();
    for component in std::path::absolute(path).unwrap_or_else(|_| path.into()).components() {
        match component {
            Component::ParentDir => drop(clean.pop()),
            component => clean.push(component),
        }
    }
    clean
}

fn common_folder(inputs: &[Input]) -> PathBuf {
    let folders = inputs
        .iter()
        .filter_map(path_of)
        .map(|path| normalized(&if path.is_dir() { path.into() } else { path.join("..") }));
    let common = folders
        .reduce(|a, b| a.iter().zip(&b).take_while(|(a, b)| a == b).map(|(a, _)| a).collect());
    common.unwrap_or_default()
}

/// An input's path below `root`, or a name made from its words.
fn mirrored_name(input: &Input, root: &Path) -> PathBuf {
    let Some(path) = path_of(input).map(normalized) else {
        let name = input.to_string();
        let words = name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        return words.collect::<Vec<_>>().join("-").into();
    };
    let below = path.strip_prefix(root).unwrap_or(&path).components();
    below.filter(|component| matches!(component, Component::Normal(_))).collect()
}

fn expand(inputs: &[Input], out_dir: &Path) -> Result<Vec<Input>> {
    let mut expanded = Vec::new();
    for input in inputs {
        match input {
            Input::File(folder) if folder.is_dir() => {
                let before = expanded.len();
                walk(folder, out_dir.canonicalize().ok().as_deref(), &mut expanded);
                if expanded.len() == before {
                    return Err(Error::input(input, "this folder holds no video or picture"));
                }
            }
            _ => expanded.push(input.clone()),
        }
    }
    Ok(expanded)
}

/// Adds the videos and pictures below a folder, less hidden ones, linked folders and `out_dir`.
fn walk(folder: &Path, out_dir: Option<&Path>, found: &mut Vec<Input>) {
    let entries =
        folder.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let Ok(mut paths): std::io::Result<Vec<PathBuf>> = entries else {
        // It fails as an input of its own, and the others go on.
        return found.push(Input::File(folder.into()));
    };
    paths.retain(|path| !path.file_name().unwrap_or_default().as_encoded_bytes().starts_with(b"."));
    paths.sort_by(|a, b| {
        natord::compare_ignore_case(&a.to_string_lossy(), &b.to_string_lossy())
            .then_with(|| a.cmp(b))
    });
    for path in paths {
        if path.is_dir() {
            if !path.is_symlink() && path.canonicalize().ok().as_deref() != out_dir {
                walk(&path, out_dir, found);
            }
        } else if [&PICTURES[..], &VIDEOS, &UNREADABLE]
            .iter()
            .any(|list| has_extension(&path, list))
        {
            found.push(Input::File(path));
        }
    }
}

/// One file, under whatever name.
#[derive(PartialEq, Eq, Hash)]
enum Identity {
    /// Device and inode, which see through links and through a disk that ignores case.
    #[cfg(unix)]
    Existing(u64, u64),
    Named(PathBuf),
}

impl Identity {
    fn of(path: &Path) -> Self {
        #[cfg(unix)]
        if let Ok(metadata) = path.metadata() {
            use std::os::unix::fs::MetadataExt;
            return Self::Existing(metadata.dev(), metadata.ino());
        }
        let path = std::path::absolute(path).unwrap_or_else(|_| path.into());
        let resolved = path.ancestors().find_map(|known| {
            Some(known.canonicalize().ok()?.join(path.strip_prefix(known).ok()?))
        });
        Self::Named(normalized(&resolved.unwrap_or(path)))
    }
}

/// Refuses an output that would overwrite an input, one of the `kept` files or another output.
pub(super) fn check_overwriting<'a, 'b>(
    inputs: impl IntoIterator<Item = &'b Input>,
    outputs: impl IntoIterator<Item = PathBuf>,
    kept: impl IntoIterator<Item = &'a PathBuf>,
) -> Result<()> {
    let mut read: Vec<_> = kept.into_iter().cloned().collect();
    for input in inputs {
        match input {
            Input::File(path) => read.push(path.clone()),
            Input::Pattern(pattern) => {
                read.extend(pattern.files().into_iter().flatten().map(|(_, path)| path))
            }
            Input::Stdin => read.push("/dev/stdin".into()),
            _ => {}
        }
    }
    let mut owners: HashMap<_, _> =
        read.into_iter().map(|path| (Identity::of(&path), ("the input", path))).collect();
    for path in outputs {
        if path == Path::new("-") || is_device(&path) {
            continue;
        }
        for name in [path.clone(), partial_path(&path)] {
            if let Some((role, other)) =
                owners.insert(Identity::of(&name), ("another output,", name))
            {
                let (path, other) = (path.display(), other.display());
                return Err(Error::Output(format!(
                    "the output {path} would overwrite {role} {other}"
                )));
            }
        }
    }
    Ok(())
}
