//! Cameras on macOS and Windows, through nokhwa.

use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, TrySendError, sync_channel};
use std::time::{Duration, Instant};

use nokhwa::utils::{
    ApiBackend, CameraFormat, CameraIndex, FrameFormat, RequestedFormat, RequestedFormatType,
};
use nokhwa::{Buffer, Camera, NokhwaError};

use super::{Encoding, Fault, Mode, Packet, Signal};
use crate::Size;
use crate::image::Matrix;

const FORMATS: [(FrameFormat, Encoding); 6] = [
    (FrameFormat::YUYV, Encoding::Yuyv),
    (FrameFormat::NV12, Encoding::Nv12),
    (FrameFormat::RAWRGB, Encoding::Rgb),
    (FrameFormat::RAWBGR, Encoding::Bgr),
    (FrameFormat::MJPEG, Encoding::Mjpeg),
    (FrameFormat::GRAY, Encoding::Gray),
];

impl From<NokhwaError> for Fault {
    fn from(error: NokhwaError) -> Self {
        Self::Driver(error.to_string())
    }
}

/// The index and name of each camera.
pub(super) fn devices() -> Result<Vec<(usize, String)>, Fault> {
    let found = nokhwa::query(ApiBackend::Auto)?.into_iter();
    Ok(found.filter_map(|c| Some((c.index().as_index().ok()? as usize, c.human_name()))).collect())
}

fn open(index: usize, request: RequestedFormatType) -> Result<Camera, NokhwaError> {
    let formats = FORMATS.map(|(format, _)| format);
    Camera::new(CameraIndex::Index(index as u32), RequestedFormat::with_formats(request, &formats))
}

pub(super) struct Device(usize);

impl Device {
    /// On macOS this asks the user for permission, and waits for the answer.
    pub fn open(index: usize) -> Result<Self, Fault> {
        let (answer, granted) = sync_channel(1);
        nokhwa::nokhwa_initialize(move |granted| _ = answer.try_send(granted));
        if granted.recv() == Ok(true) { Ok(Self(index)) } else { Err(Fault::Denied) }
    }

    pub fn modes(&mut self) -> Result<Vec<Mode>, Fault> {
        let offers = open(self.0, RequestedFormatType::None)?.compatible_camera_formats()?;
        let modes = offers.into_iter().filter_map(|offer| {
            let (_, encoding) = FORMATS.into_iter().find(|known| known.0 == offer.format())?;
            let size = Size::new(offer.width() as usize, offer.height() as usize);
            Some(Mode { encoding, size, rate: offer.frame_rate().into() })
        });
        Ok(modes.collect())
    }

    /// A read cannot time out, so a thread of its own makes them.
    pub fn start(self, mode: Mode) -> Result<(Stream, Signal), Fault> {
        let (sender, frames) = sync_channel(1);
        let capture = move || capture(self.0, mode, &sender).map_err(|e| sender.send(Err(e)).ok());
        let thread = std::thread::Builder::new().name("camera".into()).spawn(capture);
        thread.map_err(|error| Fault::Driver(error.to_string()))?;
        let matrix = Matrix::guess(mode.size);
        let signal = Signal { mode, stride: None, matrix, range: None, interlaced: false };
        Ok((Stream { frames, held: None }, signal))
    }
}

/// A buffer, when it came, and how many were missed before it.
type Delivery = Result<(Buffer, Instant, u64), NokhwaError>;

fn capture(index: usize, mode: Mode, sender: &SyncSender<Delivery>) -> Result<(), NokhwaError> {
    let format =
        FORMATS.into_iter().find(|known| known.1 == mode.encoding).expect("all are listed");
    let (width, height) = (mode.size.width as u32, mode.size.height as u32);
    let format = CameraFormat::new_from(width, height, format.0, mode.rate as u32);
    let mut camera = open(index, RequestedFormatType::Exact(format))?;
    camera.open_stream()?;
    let mut missed = 0;
    loop {
        missed = match sender.try_send(Ok((camera.frame()?, Instant::now(), missed))) {
            Ok(()) => 0,
            Err(TrySendError::Full(_)) => missed + 1,
            Err(TrySendError::Disconnected(_)) => return Ok(()),
        };
    }
}

pub(super) struct Stream {
    frames: Receiver<Delivery>,
    held: Option<Buffer>,
}

impl Stream {
    /// The next buffer, unless none comes in time.
    pub fn next(&mut self, timeout: Duration) -> Result<Option<Packet<'_>>, Fault> {
        let (buffer, captured, missed) = match self.frames.recv_timeout(timeout) {
            Ok(delivery) => delivery?,
            Err(RecvTimeoutError::Timeout) => return Ok(None),
            Err(RecvTimeoutError::Disconnected) => return Err(Fault::Unplugged),
        };
        let bytes = self.held.insert(buffer).buffer();
        Ok(Some(Packet { bytes, damaged: false, missed, captured }))
    }
}

#[cfg(test)]
mod tests {
    use super::super::Wish;
    use super::*;

    #[test]
    #[ignore = "needs a camera"]
    fn a_camera_delivers_whole_frames_through_nokhwa() {
        let mut device = Device::open(devices().unwrap()[0].0).unwrap();
        let wish = Wish { encoding: Some(Encoding::Yuyv), rate: Some(5.0), size: None };
        let mode = wish.choose(&device.modes().unwrap()).unwrap();
        let (mut stream, _) = device.start(mode).unwrap();
        for _ in 0..3 {
            let packet = stream.next(Duration::from_secs(10)).unwrap().unwrap();
            assert_eq!(packet.bytes.len(), 2 * mode.size.area());
        }
    }
}
