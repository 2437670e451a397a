//! The `reframe` job: a crop of another shape that follows attention.

mod camera;
mod render;
mod window;
mod writers;

use std::path::PathBuf;

use self::camera::Camera;
pub use self::window::Aspect;
use self::window::Window;
use self::writers::Writers;
use super::analyze::publish;
use super::outputs::{check_one_printed, check_printable, is_device};
use super::{Event, Outcome, Setup, run};
use crate::image::{Geometry, Rect};
use crate::sink::{Record, RenderFormat};
use crate::source::Input;
use crate::{Error, Result};

/// The settings of the `reframe` job.
#[derive(Clone, Debug, Default)]
pub struct Reframe {
    /// The model and the hardware. The `gaze` preset suits it best.
    pub setup: Setup,
    /// The crop's shape. It is the largest of that shape that fits the picture, less its bars.
    pub aspect: Aspect,
    /// Where to write the crop of each frame, as CSV; `-` is standard output.
    pub path: Option<PathBuf>,
    /// Where to write commands for FFmpeg's `crop` filter.
    pub sendcmd: Option<PathBuf>,
    /// Where to write the cropped video or picture.
    pub render: Option<PathBuf>,
}

impl Reframe {
    /// Reframes one input. After damage or a stop, what was done is kept under partial names.
    pub fn run(&self, input: &Input, tell: &(dyn Fn(Event<'_>) + Sync)) -> Result<Outcome> {
        self.check(input)?;
        let mut source = self.setup.open(input, false)?;
        let (info, usual_crop) = (source.info().clone(), source.usual_crop());
        let mut writers = Writers::create(self, input, &info, source.lead())?;
        let mut engine = self.setup.engine(&info, false, tell)?;
        let mut camera = None;
        let mut ended = run(source, &mut engine, None, 0, &self.setup.stop, |record, _| {
            let camera = match &mut camera {
                Some(camera) => camera,
                None => {
                    let window = self.window(record, usual_crop, &info.name)?;
                    writers.begin(record, window.size)?;
                    camera.insert(Camera::new(window))
                }
            };
            tell(Event::Frame(record));
            camera.push(record.analysis, &mut |crop| writers.write(crop))
        });
        let Some(mut camera) = camera else {
            return Err(ended.early.unwrap_or_else(|| Error::input(input, "it has no frame")));
        };
        if matches!(ended.early, None | Some(Error::Damaged(_)))
            && let Err(error) = camera.end_shot(&mut |crop| writers.write(crop))
        {
            ended.early = Some(error);
        }
        if ended.early.is_some() {
            ended.frames = writers.frames();
        }
        if ended.frames == 0 {
            return Err(ended.early.unwrap_or(Error::Interrupted));
        }
        publish(writers.close(), ended)
    }

    fn check(&self, input: &Input) -> Result<()> {
        check_printable(&self.path, "path", &["csv"])?;
        check_one_printed([&self.path, &self.sendcmd])?;
        self.render.as_deref().map(RenderFormat::of).transpose()?;
        let once = match input {
            Input::File(path) => is_device(path),
            input => *input == Input::Stdin,
        };
        if once && self.render.is_some() {
            let cause = "--render reads the input twice, so it needs a file and not a pipe";
            return Err(Error::Usage(format!("{input}: {cause}")));
        }
        self.setup.check(input, [], [&self.path, &self.sendcmd, &self.render].into_iter().flatten())
    }

    /// The crop's size and range. One size serves the whole input, so it leaves out the usual bars.
    fn window(&self, first: &Record<'_>, usual_crop: Option<Rect>, name: &str) -> Result<Window> {
        let crop = usual_crop.filter(|crop| crop.fits(first.stored)).or(first.geometry.crop);
        let picture = first.analysis.picture;
        let content = Geometry { crop, ..first.geometry }.picture_crop(first.stored, picture);
        Window::new(self.aspect, content, picture, first.analysis.saliency().size())
            .ok_or_else(|| Error::input(name, "it is too small to crop; the least is 2x2"))
    }
}
