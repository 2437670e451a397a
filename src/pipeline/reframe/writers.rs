//! The outputs of `reframe`: the path, the script for FFmpeg, and the cropped pictures.

use super::Reframe;
use super::camera::Crop;
use super::render::Render;
use crate::image::Rect;
use crate::sink::{PendingFile, Record, TextFile};
use crate::source::{Info, Input};
use crate::{Result, Size};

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
        let render = self.render.into_iter().map(Render::close);
        render.chain(self.script.into_iter().chain(self.path).map(TextFile::close))
    }
}
