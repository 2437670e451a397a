//! The cropped video or picture.

use std::path::Path;

use super::Reframe;
use super::camera::Crop;
use crate::backend::cpu::Cpu;
use crate::image::{Geometry, Orientation, Plane, Rect};
use crate::pipeline::reader::{Numbered, Reader};
use crate::sink::{PendingFile, PictureWriter, Record, RenderFormat, Sink, VideoWriter};
use crate::source::{Info, Input, Kind, color_profile};
use crate::{Analysis, Error, Frame, Result, Size};

/// Decodes the input a second time, behind the lookahead, so that no frame waits in memory.
pub(super) struct Render {
    reader: Reader,
    frames: Vec<Numbered>,
    painter: Cpu,
    canvas: Plane<u32>,
    /// Only its time and the picture's size are used.
    analysis: Analysis,
    sink: Box<dyn Sink>,
}

impl Render {
    pub fn create(job: &Reframe, path: &Path, input: &Input, info: &Info) -> Result<Self> {
        let video = matches!(RenderFormat::of(path)?, RenderFormat::Video(_));
        if !video && info.kind != Kind::Still {
            let cause = "the name of a cropped video must end in .mp4, .mov or .mkv";
            return Err(Error::Usage(format!("{}: {cause}", path.display())));
        }
        let (mut source, threads) = (job.setup.open(input, video)?, job.setup.threads());
        let sink: Box<dyn Sink> = match video {
            true => Box::new(VideoWriter::create(path, info.rate, source.take_sound(), threads)?),
            false => {
                let profile = if let Input::File(own) = input { color_profile(own) } else { None };
                Box::new(PictureWriter::create(path)?.with_profile(profile))
            }
        };
        Ok(Self {
            reader: Reader::spawn(source, 1, &job.setup.stop),
            frames: Vec::new(),
            painter: Cpu::new(threads)?,
            canvas: Plane::default(),
            analysis: Analysis { picture: info.picture, ..Analysis::default() },
            sink,
        })
    }

    pub fn write(&mut self, crop: Crop) -> Result<()> {
        if !self.reader.next(&mut self.frames)? {
            return Err(Error::Damaged("the input changed while it was read".into()));
        }
        let Numbered { frame: held, number, .. } = &self.frames[0];
        let frame = held.frame();
        let (stored, orientation) = (frame.size(), frame.geometry.orientation);
        let rect = stored_rect(crop.rect, self.analysis.picture, stored, orientation);
        self.canvas.reshape(crop.rect.size());
        self.painter.draw_crop(&narrowed(&frame, rect)?, &mut self.canvas)?;
        self.analysis.time = crop.time;
        self.sink.write(&Record {
            frame: *number,
            analysis: &self.analysis,
            stored,
            geometry: frame.geometry,
            scanpath: None,
            canvas: Some(&self.canvas),
            arrived: held.arrived,
            dropped: None,
        })
    }

    pub fn close(mut self) -> Result<Option<PendingFile>> {
        // Meeting the end brings in the last of the sound. The first pass has reported any damage.
        let _ = self.reader.next(&mut self.frames);
        self.sink.close()
    }
}

/// A frame of just the samples around `crop`, which it shows.
///
/// It looks the same wherever the crop is, so a pan keeps its filters.
fn narrowed<'a>(frame: &Frame<'a>, crop: Rect) -> Result<Frame<'a>> {
    let format = frame.format();
    let [across, down] = format.subsampling(1);
    let inner = Rect { x: crop.x % across, y: crop.y % down, ..crop };
    let skipped = Size::new(crop.x - inner.x, crop.y - inner.y);
    let mut planes = [(&[][..], 0); 3];
    for (index, plane) in planes.iter_mut().enumerate().take(format.planes()) {
        let ((bytes, stride), start) =
            (frame.host_plane(index)?, format.plane_size(index, skipped));
        *plane = (&bytes[start.height * stride + start.width..], stride);
    }
    let size = Size::new(inner.x + inner.width, inner.y + inner.height);
    let mut part = Frame::strided(format, size, &planes[..format.planes()])?;
    (part.color, part.geometry) = (frame.color, Geometry { crop: Some(inner), ..frame.geometry });
    Ok(part)
}

/// The stored pixels that show as `rect` of the picture.
fn stored_rect(rect: Rect, picture: Size, stored: Size, shown: Orientation) -> Rect {
    let undone = match shown.transpose {
        true => Orientation { flip_x: shown.flip_y, flip_y: shown.flip_x, ..shown },
        false => shown,
    };
    Geometry { orientation: undone, crop: Some(rect), ..Geometry::default() }
        .picture_crop(picture, stored)
}
