//! What a user names as input, and opening it.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{BufReader, Cursor, Read};
use std::path::{Path, PathBuf};

use image::ImageFormat;

use super::bars::WithoutBars;
use super::drawn::Drawn;
use super::sequence::Sequence;
use super::still::Still;
use super::video::{Location, Video, VideoFile};
use super::{DEFAULT_RATE, Pattern, Source, SourceOptions, decode_picture, read_picture};
use crate::{Error, Result};

const STREAM_SCHEMES: [&str; 9] =
    ["rtsp", "rtsps", "rtmp", "rtmps", "http", "https", "srt", "udp", "tcp"];

/// Enough of a file to tell a picture by.
const HEAD_BYTES: u64 = 32;

/// Something to read frames from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Input {
    /// A video or a picture, told apart by its content.
    File(PathBuf),
    /// Numbered pictures, read as a video.
    Pattern(Pattern),
    /// `camera:N`, with what follows the colon: an index, a path or a name.
    Camera(String),
    /// The built-in demo scene.
    Demo,
    /// Standard input.
    Stdin,
    /// A stream URL.
    Url(String),
}

impl Input {
    /// Reads an INPUT argument. An existing file wins over every other reading.
    pub fn parse(argument: impl AsRef<OsStr>) -> Self {
        let path = Path::new(argument.as_ref());
        let text = path.to_str().unwrap_or_default();
        let scheme = text.split_once("://").map(|(scheme, _)| scheme.to_ascii_lowercase());
        let is_camera = |node: PathBuf| node.to_string_lossy().starts_with("/dev/video");
        if path.canonicalize().is_ok_and(is_camera) {
            Self::Camera(text.into())
        } else if path.exists() {
            Self::File(path.into())
        } else if text == "-" {
            Self::Stdin
        } else if text == "demo" {
            Self::Demo
        } else if let Some(camera) = text.strip_prefix("camera:") {
            Self::Camera(camera.into())
        } else if let Some(scheme) = scheme.filter(|s| STREAM_SCHEMES.contains(&s.as_str())) {
            Self::Url(scheme.clone() + &text[scheme.len()..])
        } else {
            Pattern::parse(path).map_or_else(|| Self::File(path.into()), Self::Pattern)
        }
    }

    /// Opens it and decodes its first frame, so that unreadable input fails here.
    pub fn open(&self, options: &SourceOptions) -> Result<Box<dyn Source>> {
        let name = self.to_string();
        let rate = options.rate.unwrap_or(DEFAULT_RATE);
        let source: Box<dyn Source> = match self {
            Self::File(path) => return open_path(name, path, options),
            // Redirected from a file, standard input can seek, which most MP4 files need.
            Self::Stdin if cfg!(target_os = "linux") && Path::new("/dev/stdin").is_file() => {
                return open_path(name, Path::new("/dev/stdin"), options);
            }
            Self::Stdin => open_pipe(name, std::io::stdin(), options)?,
            Self::Pattern(pattern) => Box::new(Sequence::open(pattern, rate, options.threads)?),
            Self::Url(url) => Box::new(Video::open(name, Location::Url(url.clone()), options)?),
            Self::Demo => Box::new(Drawn::new(rate)),
            #[cfg(feature = "camera")]
            Self::Camera(which) => {
                Box::new(super::camera::Camera::open(which, options.camera, options.stop.clone())?)
            }
            #[cfg(not(feature = "camera"))]
            Self::Camera(_) => return Err(Error::input(name, "this build has no camera support")),
        };
        Ok(WithoutBars::wrap(source, None, options))
    }
}

impl std::fmt::Display for Input {
    /// A URL is shown without its user, password and query, which may be secret.
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::File(path) => path.display().fmt(f),
            Self::Pattern(pattern) => pattern.path().display().fmt(f),
            Self::Camera(camera) => write!(f, "camera:{camera}"),
            Self::Demo => f.write_str("demo"),
            Self::Stdin => f.write_str("standard input"),
            Self::Url(url) => {
                let (scheme, rest) = url.split_once("://").unwrap_or(("", url));
                let public = rest.split('?').next().and_then(|rest| rest.rsplit('@').next());
                write!(f, "{scheme}://{}", public.unwrap_or_default())
            }
        }
    }
}

fn open_path(name: String, path: &Path, options: &SourceOptions) -> Result<Box<dyn Source>> {
    if path.is_dir() {
        return Err(Error::input(name, "this is a folder, not a video or a picture"));
    }
    let mut file = File::open(path).map_err(|error| Error::input(&name, error))?;
    if !path.is_file() {
        return Ok(WithoutBars::wrap(open_pipe(name, file, options)?, None, options));
    }
    let head = read_head(&name, &mut file)?;
    let path = path.to_owned();
    Ok(if is_still(&path, &head) {
        let still = Still::open(name, move |frame| read_picture(&path, frame))?;
        WithoutBars::wrap(Box::new(still), None, options)
    } else {
        let video = VideoFile::open(name, path.clone(), options)?;
        WithoutBars::wrap(Box::new(video), Some(path), options)
    })
}

fn open_pipe(
    name: String,
    mut pipe: impl Read + Send + 'static,
    options: &SourceOptions,
) -> Result<Box<dyn Source>> {
    let mut data = read_head(&name, &mut pipe)?;
    // The other picture formats can follow each other in a pipe, as the frames of a video.
    if !matches!(image::guess_format(&data), Ok(ImageFormat::Tiff | ImageFormat::WebP)) {
        let location = Location::Pipe(Box::new(Cursor::new(data).chain(pipe)));
        return Ok(Box::new(Video::open(name, location, options)?));
    }
    pipe.read_to_end(&mut data).map_err(|error| Error::input(&name, error))?;
    Ok(Box::new(Still::open(name.clone(), move |frame| {
        decode_picture(Cursor::new(&data), frame).map_err(|error| Error::input(&name, error))
    })?))
}

fn read_head(name: &str, data: &mut impl Read) -> Result<Vec<u8>> {
    let mut head = Vec::new();
    data.take(HEAD_BYTES).read_to_end(&mut head).map_err(|error| Error::input(name, error))?;
    // Each would otherwise be analyzed in part: its first frame, or one tile of it.
    let cause = match (head.get(4..12), head.get(8..21)) {
        _ if head.is_empty() => "it is empty",
        (Some(b"ftypheic" | b"ftypheix" | b"ftypmif1" | b"ftypavif"), _) => {
            "HEIC and AVIF pictures are not supported; convert it to JPEG or PNG"
        }
        (_, Some([b'W', b'E', b'B', b'P', b'V', b'P', b'8', b'X', .., flags]))
            if flags & 2 != 0 =>
        {
            "animated WebP is not supported; convert it to GIF or MP4"
        }
        _ => return Ok(head),
    };
    Err(Error::input(name, cause))
}

fn is_still(path: &Path, head: &[u8]) -> bool {
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    let animated = || {
        let decoder = image::codecs::png::PngDecoder::new(BufReader::new(File::open(path).ok()?));
        decoder.ok()?.is_apng().ok()
    };
    match image::guess_format(head) {
        Ok(ImageFormat::Jpeg) => extension != "mjpeg" && extension != "mjpg",
        Ok(ImageFormat::Png) => animated() != Some(true),
        Ok(ImageFormat::WebP | ImageFormat::Tiff | ImageFormat::Bmp | ImageFormat::Pnm) => true,
        _ => false,
    }
}
