//! The outputs of `reframe`: the path, the script for FFmpeg, and the cropped pictures.

use std::path::Path;

use super::Reframe;
use super::camera::Crop;
use crate::backend::cpu::Cpu;
use crate::image::{Geometry, Orientation, Plane, Rect};
use crate::pipeline::reader::{Numbered, Reader};
use crate::sink::{PendingFile, PictureWriter, Record, RenderFormat, Sink, TextFile, VideoWriter};
use crate::source::{Info, Input, Kind};
use crate::{Analysis, Error, Result, Size};

pub(super) struct Writers {
    path: Option<TextFile>,
    script: Option<TextFile>,
    render: Option<Render>,
    /// Seconds from FFmpeg's time 0 to the first frame.
    lead: f64,
    last: Option<Crop>,
    frames: u64,
}

impl Writers {
    pub fn create(job: &Reframe, input: &Input, info: &Info, lead: f64) -> Result<Self> {
        let text = |path| TextFile::create(path, &job.setup.stop);
        let render = |path| Render::create(job, path, input, info);
        Ok(Self {
            path: job.path.as_deref().map(text).transpose()?,
            script: job.sendcmd.as_deref().map(text).transpose()?,
            render: job.render.as_deref().map(render).transpose()?,
            lead,
            last: None,
            frames: 0,
        })
    }

    /// Writes the headers, given the first frame and the crop's size.
    pub fn begin(&mut self, first: &Record<'_>, size: Size) -> Result<()> {
        if let Some(path) = &mut self.path {
            path.put(|out| writeln!(out, "frame,time,x,y,width,height,shot"))?;
        }
        if let Some(script) = &mut self.script {
            let Size { width, height } = first.analysis.picture;
            let square = first.geometry.orientation.turn(first.stored) == first.analysis.picture;
            let scale =
                if square { String::new() } else { format!("scale={width}:{height},setsar=1,") };
            let filters = format!("{scale}sendcmd=f=FILE,crop={}:{}", size.width, size.height);
            script.put(|out| writeln!(out, "# -vf {filters}"))?;
            tracing::info!("give FFmpeg -vf {filters}, with the script as FILE");
        }
        self.render.iter_mut().for_each(|render| render.canvas.reshape(size));
        Ok(())
    }

    pub fn write(&mut self, crop: Crop) -> Result<()> {
        let Crop { time, rect: Rect { x, y, width, height }, shot } = crop;
        if let Some(render) = &mut self.render {
            render.write(crop)?;
        }
        if let Some(path) = &mut self.path {
            let frame = self.frames;
            path.put(|out| writeln!(out, "{frame},{time:.6},{x},{y},{width},{height},{shot}"))?;
        }
        let last = self.last.replace(crop);
        if let Some(script) = &mut self.script
            && last.is_none_or(|last| last.rect != crop.rect)
        {
            // Half way between two frames, where no rounding of a time can matter.
            let at = last.map_or(0.0, |last| (self.lead + (last.time + time) / 2.0).max(0.0));
            script.put(|out| writeln!(out, "{at:.6} crop x {x}, crop y {y};"))?;
        }
        self.frames += 1;
        Ok(())
    }

    /// The frames written.
    pub fn frames(&self) -> u64 {
        self.frames
    }

    pub fn close(self) -> impl Iterator<Item = Result<Option<PendingFile>>> {
        let render = self.render.into_iter().map(|mut render| {
            // Meeting the end brings in the last of the sound. The first pass has reported any damage.
            let _ = render.reader.next(&mut render.frames);
            render.sink.close()
        });
        render.chain(self.script.into_iter().chain(self.path).map(TextFile::close))
    }
}

/// Decodes the input a second time, behind the lookahead, so that no frame waits in memory.
struct Render {
    reader: Reader,
    frames: Vec<Numbered>,
    painter: Cpu,
    canvas: Plane<u32>,
    /// Only its time and the picture's size are used.
    analysis: Analysis,
    sink: Box<dyn Sink>,
}

impl Render {
    fn create(job: &Reframe, path: &Path, input: &Input, info: &Info) -> Result<Self> {
        let video = matches!(RenderFormat::of(path)?, RenderFormat::Video(_));
        if !video && info.kind != Kind::Still {
            let cause = "the name of a cropped video must end in .mp4, .mov or .mkv";
            return Err(Error::Usage(format!("{}: {cause}", path.display())));
        }
        let (mut source, threads) = (job.setup.open(input, video)?, job.setup.threads());
        let sink: Box<dyn Sink> = match video {
            true => Box::new(VideoWriter::create(path, info.rate, source.take_sound(), threads)?),
            false => Box::new(PictureWriter::create(path)?),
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

    fn write(&mut self, crop: Crop) -> Result<()> {
        if !self.reader.next(&mut self.frames)? {
            return Err(Error::Damaged("the input changed while it was read".into()));
        }
        let Numbered { frame: held, number, .. } = &self.frames[0];
        let mut frame = held.frame();
        let (stored, orientation) = (frame.size(), frame.geometry.orientation);
        frame.geometry.crop =
            Some(stored_rect(crop.rect, self.analysis.picture, stored, orientation));
        self.painter.draw_crop(&frame, &mut self.canvas)?;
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
