//! Snapshots and recordings. They show what `analyze --render` would, whatever the window's size.

use std::fs::File;
use std::io::ErrorKind;
use std::path::PathBuf;
use std::thread::JoinHandle;

use crossbeam_channel::{Receiver, Sender, bounded};
use tempfile::TempPath;

use crate::image::Plane;
use crate::sink::{PictureWriter, VideoWriter};
use crate::view::{Compositor, Layout};
use crate::{Analysis, Engine, Error, Frame, Result, Size};

/// Canvases that may wait for the encoder.
const BACKLOG: usize = 6;
/// A recording's longest side, which an encoder can keep up with.
const LONGEST_SIDE: usize = 1920;

/// The frame that the engine processed last, and its analysis.
pub(super) struct Moment<'a> {
    pub engine: &'a mut Engine,
    pub frame: Frame<'a>,
    pub analysis: &'a Analysis,
}

pub(super) struct Captures {
    folder: PathBuf,
    /// The source's frames a second.
    rate: f64,
    recording: Option<Recording>,
}

struct Recording {
    compositor: Compositor,
    size: Size,
    /// The last frame's time in the recording, and in the source unless a jump came since.
    times: (f64, Option<f64>),
    full: Sender<(Plane<u32>, f64)>,
    spare: Receiver<Plane<u32>>,
    encoder: JoinHandle<Result<Option<String>>>,
}

impl Captures {
    pub fn new(folder: PathBuf, rate: f64) -> Self {
        Self { folder, rate, recording: None }
    }

    /// Saves a picture, and says where.
    pub fn snapshot(&self, moment: Moment, view: &Compositor) -> Result<String> {
        let Moment { engine, frame, analysis } = moment;
        let mut canvas = Plane::new(view.layout().canvas_size(analysis.picture));
        view.clone().render(engine, &frame, analysis, &mut canvas)?;
        let path = self.reserve("png")?;
        PictureWriter::save(&path, &canvas)?;
        Ok(saved(path))
    }

    /// Starts or ends a recording, and says which.
    pub fn toggle_recording(&mut self, moment: Moment, view: &Compositor) -> Result<String> {
        if let Some(said) = self.stop_recording()? {
            return Ok(said);
        }
        let path = self.reserve("mp4")?;
        let mut writer = VideoWriter::create(&path, self.rate, None, 0)?;
        let (full, canvases) = bounded::<(Plane<u32>, f64)>(BACKLOG);
        let (give_back, spare) = bounded(BACKLOG + 2);
        let encoder = std::thread::spawn(move || {
            for (canvas, time) in canvases {
                writer.push(&canvas, time)?;
                give_back.try_send(canvas).ok();
            }
            Ok(writer.finish(true)?.map(|_| saved(path)))
        });
        let size = view.layout().canvas_size(moment.analysis.picture);
        let size = size.scaled((LONGEST_SIDE as f64 / size.longer_side() as f64).min(1.0));
        let (compositor, times) = (view.clone(), (0.0, Some(moment.analysis.time)));
        self.recording = Some(Recording { compositor, size, times, full, spare, encoder });
        self.record(moment, view.layout())?;
        Ok("recording; R stops".into())
    }

    /// Adds a frame to the recording, if there is one. Pauses and seeks leave no gap in it.
    pub fn record(&mut self, moment: Moment, layout: Layout) -> Result<()> {
        let Some(recording) = &mut self.recording else { return Ok(()) };
        let (Moment { engine, frame, analysis }, (time, before)) = (moment, &mut recording.times);
        *time +=
            before.replace(analysis.time).map_or(1.0 / self.rate, |t| (analysis.time - t).max(0.0));
        let mut canvas = recording.spare.try_recv().unwrap_or_else(|_| Plane::new(recording.size));
        recording.compositor.set_layout(layout);
        recording.compositor.render(engine, &frame, analysis, &mut canvas)?;
        if recording.full.send((canvas, *time)).is_err() {
            self.stop_recording()?;
        }
        Ok(())
    }

    /// The next frame does not follow from the last.
    pub fn start_over(&mut self) {
        if let Some(recording) = &mut self.recording {
            recording.compositor.reset();
            recording.times.1 = None;
        }
    }

    /// The seconds recorded so far.
    pub fn recorded(&self) -> Option<f64> {
        self.recording.as_ref().map(|recording| recording.times.0)
    }

    /// Finishes the recording, if there is one, and says where it is.
    pub fn stop_recording(&mut self) -> Result<Option<String>> {
        let Some(Recording { full, encoder, .. }) = self.recording.take() else { return Ok(None) };
        drop(full);
        encoder.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }

    /// Takes the first free name of `saliens-0001.EXTENSION` and so on, so that another viewer
    /// cannot. Dropping it frees the name again.
    fn reserve(&self, extension: &str) -> Result<TempPath> {
        std::fs::create_dir_all(&self.folder)
            .map_err(|error| Error::output(&self.folder, error))?;
        let mut number = 0;
        loop {
            number += 1;
            let path = self.folder.join(format!("saliens-{number:04}.{extension}"));
            match File::create_new(&path).and_then(|_| TempPath::try_from_path(&path)) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                reserved => return reserved.map_err(|error| Error::output(&path, error)),
            }
        }
    }
}

/// Keeps a file that was written under its reserved name, and says so.
fn saved(mut path: TempPath) -> String {
    path.disable_cleanup(true);
    tracing::info!("saved {}", path.components().collect::<PathBuf>().display());
    format!("saved {}", path.file_name().unwrap_or_default().display())
}
