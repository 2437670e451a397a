//! Webcams: finding one, choosing its mode, and reading its newest frame.

mod decode;
mod mode;
#[cfg(any(test, not(target_os = "linux")))]
mod portable;
#[cfg(target_os = "linux")]
mod v4l2;

use std::time::{Duration, Instant};

use self::decode::Decoder;
pub use self::mode::{Encoding, Mode, Wish};
#[cfg(not(target_os = "linux"))]
use self::portable as driver;
#[cfg(target_os = "linux")]
use self::v4l2 as driver;
use super::{DEFAULT_RATE, Info, Kind, OwnedFrame, Source};
use crate::image::{Matrix, Range};
use crate::{Error, Result, Stop};

/// How long a camera may go without a good frame.
const PATIENCE: Duration = Duration::from_secs(5);

const PERMISSION_ADVICE: &str = if cfg!(target_os = "linux") {
    "run `sudo usermod -aG video $USER` and log in again"
} else {
    "allow this terminal to use the camera in the system's privacy settings"
};

/// Why a camera gives no frames, and what to do about it.
#[derive(Debug, PartialEq, thiserror::Error)]
enum Fault {
    #[error("no camera found; plug one in, or try `saliens play demo`")]
    NoCamera,
    #[error("no such camera; choose one of {0}")]
    Unknown(String),
    #[error("several cameras match; choose one by its number: {0}")]
    Ambiguous(String),
    #[error("no permission to use the camera; {PERMISSION_ADVICE}")]
    Denied,
    #[error("the camera is busy; close the other program that is using it")]
    Busy,
    #[error("the camera has no {0} mode; `saliens view --list` shows its modes")]
    NoMode(String),
    #[error("the camera sent nothing for {PATIENCE:?}; plug it in again, or try a smaller size")]
    Stalled,
    #[error("the camera sent only damaged frames for {PATIENCE:?}; try another mode or USB port")]
    Garbled,
    #[error("the camera was unplugged; plug it in and start again")]
    Unplugged,
    #[error("the camera failed: {0}; close other programs that use it, or plug it in again")]
    Driver(String),
}

/// What a running camera sends.
#[derive(Clone, Copy)]
struct Signal {
    mode: Mode,
    /// Bytes from one row to the next, where the driver says.
    stride: Option<usize>,
    matrix: Matrix,
    /// `None` for the usual one of its encoding.
    range: Option<Range>,
    interlaced: bool,
}

/// One buffer from a driver.
struct Packet<'a> {
    bytes: &'a [u8],
    /// The driver knows it to be damaged.
    damaged: bool,
    /// Frames lost or passed over since the packet before.
    missed: u64,
    captured: Instant,
}

/// A camera that is plugged in.
#[derive(Debug)]
pub struct Listing {
    /// The N of `camera:N`, and on Linux of `/dev/videoN`.
    pub index: usize,
    /// What its maker calls it.
    pub name: String,
    modes: Result<Vec<Mode>, Fault>,
}

impl Listing {
    /// The modes that can be used, or why the camera cannot be asked.
    pub fn modes(&self) -> Result<&[Mode], String> {
        self.modes.as_deref().map_err(Fault::to_string)
    }
}

impl std::fmt::Display for Listing {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "camera:{} ({})", self.index, self.name)
    }
}

/// The cameras that are plugged in, by index.
pub fn cameras() -> Result<Vec<Listing>> {
    let mut devices = driver::devices().map_err(|fault| Error::input("cameras", fault))?;
    devices.sort();
    let listings = devices.into_iter().map(|(index, name)| {
        let modes = driver::Device::open(index).and_then(|mut device| device.modes());
        Listing { index, name, modes }
    });
    Ok(listings.filter(|listing| listing.modes != Err(Fault::NoCamera)).collect())
}

/// The camera with this index, path or part of a name; with none, the first that can be used.
fn select(mut cameras: Vec<Listing>, which: &str) -> Result<Listing, Fault> {
    let names =
        |cameras: &[Listing]| cameras.iter().map(Listing::to_string).collect::<Vec<_>>().join(", ");
    if which.is_empty() || cameras.is_empty() {
        let unusable = |camera: &Listing| camera.modes().unwrap_or_default().is_empty();
        return cameras.into_iter().min_by_key(unusable).ok_or(Fault::NoCamera);
    }
    let path = std::fs::canonicalize(which).unwrap_or_default();
    let node = path.to_str().and_then(|path| path.strip_prefix("/dev/video"));
    let (index, all) = (node.unwrap_or(which).parse::<usize>().ok(), names(&cameras));
    let named = |camera: &Listing| camera.name.to_lowercase().contains(&which.to_lowercase());
    cameras.retain(|camera| index.map_or_else(|| named(camera), |index| index == camera.index));
    match cameras.len() {
        0 => Err(Fault::Unknown(all)),
        1 => Ok(cameras.remove(0)),
        _ => Err(Fault::Ambiguous(names(&cameras))),
    }
}

/// A running camera.
pub struct Camera {
    info: Info,
    stream: driver::Stream,
    decoder: Decoder,
    stop: Stop,
    /// When the first frame was captured.
    start: Option<Instant>,
    time: f64,
    skipped: u64,
}

impl Camera {
    /// Starts the camera with this index, path or part of a name, or the first if `which` is empty.
    pub fn open(which: &str, wish: Wish, stop: Stop) -> Result<Self> {
        let asked = if which.is_empty() { "camera".into() } else { format!("camera:{which}") };
        let camera = select(cameras()?, which).map_err(|fault| Error::input(asked, fault))?;
        let (name, index) = (camera.to_string(), camera.index);
        let started = camera.modes.and_then(|modes| {
            let kind = wish.encoding.map_or("usable".into(), |encoding| encoding.to_string());
            driver::Device::open(index)?.start(wish.choose(&modes).ok_or(Fault::NoMode(kind))?)
        });
        let (stream, signal) = started.map_err(|fault| Error::input(&name, fault))?;
        let mode = signal.mode;
        if wish.is_met_by(mode) {
            tracing::info!("{name}: {mode}");
        } else {
            tracing::warn!("{name}: {mode}, its nearest mode");
        }
        let rate = if mode.rate > 0.0 { mode.rate } else { DEFAULT_RATE };
        let (kind, picture) = (Kind::Live, mode.size);
        let info = Info { name, kind, picture, rate, duration: None, seekable: false };
        Ok(Self {
            info,
            stream,
            decoder: Decoder::new(signal),
            stop,
            start: None,
            time: 0.0,
            skipped: 0,
        })
    }

    fn capture(&mut self, frame: &mut OwnedFrame) -> Result<bool, Fault> {
        let mut silence = Fault::Stalled;
        // Each poll counts for no more than its timeout, so a suspended process sees no stall.
        let mut waited = Duration::ZERO;
        while !self.stop.requested() {
            if waited > PATIENCE {
                return Err(silence);
            }
            let asked = Instant::now();
            if let Some(packet) = self.stream.next(Stop::POLL)? {
                self.skipped += packet.missed;
                if !packet.damaged && self.decoder.decode(packet.bytes, frame).is_some() {
                    let start = *self.start.get_or_insert(packet.captured);
                    self.time = self.time.max((packet.captured - start).as_secs_f64());
                    (frame.time, frame.arrived) = (self.time, packet.captured);
                    return Ok(true);
                }
                self.skipped += 1;
                silence = Fault::Garbled;
            }
            waited += asked.elapsed().min(5 * Stop::POLL);
        }
        Ok(false)
    }
}

impl Source for Camera {
    fn info(&self) -> &Info {
        &self.info
    }

    fn read(&mut self, frame: &mut OwnedFrame) -> Result<bool> {
        self.capture(frame).map_err(|fault| Error::input(&self.info.name, fault))
    }

    fn skipped(&self) -> u64 {
        self.skipped
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Size;

    fn selected(which: &str) -> Result<usize, Fault> {
        let mode = Mode { encoding: Encoding::Yuyv, size: Size::new(640, 480), rate: 30.0 };
        let camera = |index, name: &str, modes| Listing { index, name: name.into(), modes };
        let cameras = vec![
            camera(0, "Integrated Camera", Err(Fault::Denied)),
            camera(2, "HD Pro Webcam C920", Ok(vec![mode])),
        ];
        select(cameras, which).map(|camera| camera.index)
    }

    #[test]
    fn a_camera_is_chosen_by_index_or_name_or_as_the_first_usable() {
        assert_eq!(selected(""), Ok(2));
        assert_eq!(selected("0"), Ok(0));
        assert_eq!(selected("c920"), Ok(2));
    }

    #[test]
    fn a_wrong_or_ambiguous_choice_lists_the_cameras() {
        let both = || "camera:0 (Integrated Camera), camera:2 (HD Pro Webcam C920)".to_owned();
        assert_eq!(selected("9"), Err(Fault::Unknown(both())));
        assert_eq!(selected("cam"), Err(Fault::Ambiguous(both())));
        assert_eq!(select(Vec::new(), "0").unwrap_err(), Fault::NoCamera);
    }
}
