//! The `analyze` job: inputs in, maps, targets and renderings out.

use std::collections::BTreeSet;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::Once;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::outputs::{Folders, is_device};
use super::tasks::check_overwriting;
use super::{Ended, Task, run};
use crate::image::Plane;
use crate::sink::{PendingFile, Record, Sink};
use crate::source::{Info, Input, Kind, Prior, SourceOptions};
use crate::view::{Compositor, Layout};
use crate::{Backend, Config, Device, Engine, Error, Options, Result, Size, Stop};

/// Seconds that a GPU takes to start.
const GPU_START: f64 = 0.3;
/// Seconds of one core for each pixel of the working picture: 4 ms at 480x270.
const CPU_PIXEL: f64 = 0.004 / (480.0 * 270.0);
/// Bytes in a frame of compressed video, on the low side.
const FRAME_BYTES: f64 = 2000.0;

/// The settings of the `analyze` job.
#[derive(Clone, Debug, Default)]
pub struct Analyze {
    /// The model.
    pub config: Config,
    /// The engine. Its threads are shared among the inputs that run side by side.
    pub options: Options,
    /// GPUs to spread the inputs over, in place of the engine's one.
    pub gpus: Vec<usize>,
    /// What a rendering shows.
    pub layout: Layout,
    /// The rate and the camera's mode to open inputs with. The job sets the other fields.
    pub source: SourceOptions,
    /// The places to exclude or favor.
    pub prior: Prior,
    /// The length of each picture's scanpath; 0 gives none. Above 0, videos are refused.
    pub fixations: usize,
    /// Skip the inputs whose outputs are complete.
    pub resume: bool,
    /// Files besides the inputs that no output may overwrite, such as the configuration's.
    pub kept: Vec<PathBuf>,
    /// Ends the job early. What was analyzed is kept, under partial names unless it is live.
    pub stop: Stop,
}

/// What a job tells while it runs, from any of its threads.
#[derive(Clone, Copy)]
pub enum Event<'a> {
    /// The hardware was chosen, and this many inputs run side by side, each on such a device.
    Device(&'a Device, usize),
    /// An input is open.
    Opened(&'a Info),
    /// A frame was written.
    Frame(&'a Record<'a>),
    /// A task has ended.
    Finished(&'a Task, &'a Outcome),
}

/// What became of a task.
#[derive(Debug, Default)]
pub struct Outcome {
    /// It was complete already.
    pub skipped: bool,
    /// The frames analyzed.
    pub frames: u64,
    /// The files written. After an error they are partial.
    pub files: Vec<PathBuf>,
    /// Why it is not complete.
    pub error: Option<Error>,
}

impl From<Error> for Outcome {
    fn from(error: Error) -> Self {
        Self { error: Some(error), ..Self::default() }
    }
}

impl Analyze {
    /// Runs the tasks, several side by side, and returns the outcome of each.
    ///
    /// A task that fails leaves the others alone, unless the disk or the hardware is at fault. An
    /// error means that none was started.
    pub fn run(&self, tasks: &[Task], tell: &(dyn Fn(Event<'_>) + Sync)) -> Result<Vec<Outcome>> {
        self.run_with(&mut None, tasks, tell)
    }

    /// Refuses an invalid configuration, and outputs that are misnamed or would overwrite a file
    /// that the job needs. [`Analyze::run`] does so too.
    pub fn check(&self, tasks: &[Task]) -> Result<()> {
        self.config.validate()?;
        tasks.iter().try_for_each(|task| task.outputs.check_names())?;
        let kept = self.kept.iter().chain(&self.prior.mask).chain(&self.prior.bias);
        let outputs = tasks.iter().flat_map(|task| task.outputs.files()).map(|(_, path)| path);
        check_overwriting(tasks.iter().map(|task| &task.input), outputs, kept)
    }

    /// [`Analyze::run`], with an engine for the first worker that outlives the call. One that is
    /// given must have this job's configuration and prior, and return the maps that the outputs need.
    pub fn run_with(
        &self,
        engine: &mut Option<Engine>,
        tasks: &[Task],
        tell: &(dyn Fn(Event<'_>) + Sync),
    ) -> Result<Vec<Outcome>> {
        self.check(tasks)?;
        let prior = self.prior.load()?;
        let _folders = prepare_folders(tasks)?;
        let threads = threads(&self.options);
        // Live inputs have no end, so none may wait for another.
        let live =
            tasks.iter().filter(|task| matches!(task.input, Input::Camera(_) | Input::Url(_)));
        let workers = tasks.len().min(threads.max(live.count())).max(1);
        let crew = Crew {
            job: self,
            prior,
            tasks,
            tell,
            workers,
            threads,
            next: AtomicUsize::new(0),
            started: AtomicUsize::new(0),
            announce: Once::new(),
            stop: self.stop.child(),
        };
        let mut outcomes: Vec<Outcome> = tasks.iter().map(|_| Error::Interrupted.into()).collect();
        std::thread::scope(|scope| {
            let others: Vec<_> =
                (1..workers).map(|_| scope.spawn(|| crew.work(&mut None))).collect();
            let own = crew.work(engine);
            let others = others.into_iter().flat_map(|worker| {
                worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            });
            own.into_iter().chain(others).for_each(|(index, outcome)| outcomes[index] = outcome);
        });
        Ok(outcomes)
    }
}

/// Makes the output folders, and proves each writable before any work.
fn prepare_folders(tasks: &[Task]) -> Result<Folders> {
    let mut made = Folders::default();
    let mut proven = BTreeSet::new();
    for task in tasks {
        [&task.folder, &task.outputs.channels]
            .into_iter()
            .flatten()
            .try_for_each(|f| made.create(f))?;
        for (_, path) in task.outputs.files() {
            let is_file = path != Path::new("-") && !is_device(&path);
            if is_file && proven.insert(path.with_file_name("")) {
                PendingFile::create(&path)?;
            }
        }
    }
    Ok(made)
}

/// The workers of a job, each with one engine for all its tasks.
struct Crew<'a> {
    job: &'a Analyze,
    prior: Option<Plane>,
    tasks: &'a [Task],
    tell: &'a (dyn Fn(Event<'_>) + Sync),
    workers: usize,
    /// Of all workers together.
    threads: usize,
    next: AtomicUsize,
    /// Engines so far.
    started: AtomicUsize,
    announce: Once,
    stop: Stop,
}

impl Crew<'_> {
    fn work(&self, engine: &mut Option<Engine>) -> Vec<(usize, Outcome)> {
        let (mut compositor, mut outcomes) = (None, Vec::new());
        while !self.stop.requested() {
            let index = self.next.fetch_add(1, Ordering::Relaxed);
            let Some(task) = self.tasks.get(index) else { break };
            let outcome = self.perform(task, engine, &mut compositor).unwrap_or_else(Outcome::from);
            if let Some(
                Error::DiskFull(_) | Error::Cuda(_) | Error::Config(_) | Error::Threads(_),
            ) = outcome.error
            {
                self.stop.request();
            }
            (self.tell)(Event::Finished(task, &outcome));
            outcomes.push((index, outcome));
        }
        outcomes
    }

    fn perform(
        &self,
        task: &Task,
        engine: &mut Option<Engine>,
        compositor: &mut Option<Compositor>,
    ) -> Result<Outcome> {
        let Analyze { config, layout, prior, fixations, resume, .. } = self.job;
        if *resume && task.outputs.are_complete(&task.input, config, prior) {
            return Ok(Outcome { skipped: true, ..Outcome::default() });
        }
        let _span = tracing::debug_span!("task", input = %task.input).entered();
        let (stop, threads) = (self.stop.child(), self.own_threads());
        let (sound, remove_bars) = (task.outputs.wants_sound(), config.picture.remove_bars);
        let options = SourceOptions {
            threads,
            inputs: self.workers.div_ceil(self.job.gpus.len().max(1)),
            remove_bars,
            sound,
            stop: stop.clone(),
            ..self.job.source.clone()
        };
        let input = task.input.clone();
        let mut source = stop.race(move || input.open(&options))?;
        let info = source.info().clone();
        if *fixations > 0 && info.kind != Kind::Still {
            let cause = "--fixations is for still pictures; a video's targets are its scanpath";
            return Err(Error::input(&info.name, cause));
        }
        let mut sinks = task.outputs.create(&mut *source, config, prior, threads, &stop)?;
        let engine = match engine {
            Some(engine) => engine,
            None => engine.insert(self.start_engine(&info)?),
        };
        (self.tell)(Event::Opened(&info));
        let compositor = task
            .outputs
            .render
            .as_ref()
            .map(|_| compositor.get_or_insert_with(|| Compositor::new(*layout)));
        let mut ended =
            run(source, engine, compositor, *fixations, &stop, |record, last_at_hand| {
                sinks.iter_mut().try_for_each(|sink| sink.write(record))?;
                (self.tell)(Event::Frame(record));
                if last_at_hand {
                    sinks.iter_mut().try_for_each(|sink| sink.flush())
                } else {
                    Ok(())
                }
            });
        stop.request();
        if info.kind == Kind::Live && ended.frames > 0 {
            ended.early.take_if(|error| matches!(error, Error::Interrupted));
        }
        if let Some(Error::Frame(cause)) = &ended.early {
            ended.early = Some(Error::input(&info.name, cause));
        }
        publish(sinks.into_iter().map(Sink::close), ended)
    }

    fn own_threads(&self) -> usize {
        (self.threads / self.workers).max(1)
    }

    fn start_engine(&self, first: &Info) -> Result<Engine> {
        let Analyze { config, options, layout, .. } = self.job;
        let all_maps = self.tasks.iter().any(|Task { outputs, .. }| {
            outputs.channels.is_some() || outputs.render.is_some() && layout.needs_all_maps()
        });
        let all_maps = all_maps || options.all_maps;
        let turn = self.started.fetch_add(1, Ordering::Relaxed);
        let device = self.job.gpus.iter().cycle().nth(turn).copied().unwrap_or(options.device);
        let options = Options { device, threads: self.own_threads(), all_maps, ..*options };
        // Several inputs count by their names and sizes alone, so that every worker chooses alike.
        let (frames, picture) = match self.tasks {
            [_] => (first.frames().map_or(f64::INFINITY, |frames| frames as f64), first.picture),
            tasks => (tasks.iter().map(guess_frames).sum(), Size::new(1920, 1080)),
        };
        // A rendering goes frame by frame, which keeps only about two threads busy.
        let renders = self.tasks.iter().any(|task| task.outputs.render.is_some());
        let busy = if renders { self.threads.min(2 * self.workers) } else { self.threads };
        let (mut engine, device) = engine_for(config, options, frames / busy as f64, picture)?;
        engine.set_prior(self.prior.clone());
        self.announce.call_once(|| (self.tell)(Event::Device(&device, self.workers)));
        Ok(engine)
    }
}

/// The threads of a whole job.
pub(super) fn threads(options: &Options) -> usize {
    match options.threads {
        0 => std::thread::available_parallelism().map_or(1, NonZero::get),
        threads => threads,
    }
}

/// An engine for this many frames a thread. `auto` takes the CPU if it would end before a GPU starts.
pub(super) fn engine_for(
    config: &Config,
    options: Options,
    frames: f64,
    picture: Size,
) -> Result<(Engine, Device)> {
    let scale = match config.picture.longer_side {
        0 => 1.0,
        side => (side as f64 / picture.longer_side() as f64).min(1.0),
    };
    let cpu_seconds = frames * picture.scaled(scale).area() as f64 * CPU_PIXEL;
    let small = options.backend == Backend::Auto && cpu_seconds < GPU_START;
    let backend = if small { Backend::Cpu } else { options.backend };
    let engine = Engine::new(config.clone(), Options { backend, ..options })?;
    let mut device = engine.device().clone();
    if small {
        device.fallback = Some("too little work to start a GPU for".into());
    }
    Ok((engine, device))
}

fn guess_frames(task: &Task) -> f64 {
    match &task.input {
        _ if task.is_picture() => 1.0,
        Input::File(path) => path.metadata().map_or(0.0, |file| file.len() as f64 / FRAME_BYTES),
        _ => f64::INFINITY,
    }
}

/// Completes every file, and only then names them, so that a full disk replaces none.
pub(super) fn publish(
    closing: impl IntoIterator<Item = Result<Option<PendingFile>>>,
    Ended { frames, mut early }: Ended,
) -> Result<Outcome> {
    if let Some(error) =
        early.take_if(|e| frames == 0 || matches!(e, Error::Output(_) | Error::DiskFull(_)))
    {
        return Err(error);
    }
    let mut pending = Vec::new();
    for closed in closing {
        match closed {
            // Standard output has said so before.
            Err(Error::ClosedPipe | Error::Interrupted) => {}
            closed => pending.extend(closed?),
        }
    }
    let files =
        pending.into_iter().map(|file| file.publish(early.is_none())).collect::<Result<_>>()?;
    Ok(Outcome { skipped: false, frames, files, error: early })
}
