//! The engine: frames in, analyses out.

mod layers;
mod options;
mod targets;
mod weights;

use std::sync::Arc;
use std::time::Duration;

use strum::VariantArray;

pub use self::layers::{Heat, Layers};
pub use self::options::{Backend, Device, Gpu, Options};
use self::targets::Describer;
use crate::backend::cpu::Cpu;
use crate::backend::{Batch, HeldFrame, Stage, Stages, cuda};
use crate::image::{Frame, Plane, Rect, Size};
use crate::model::attention::{NOMINAL_INTERVAL, Step};
use crate::model::plan::Plan;
use crate::model::prior::Prior;
use crate::model::readout::Network;
use crate::model::reduction::Conversion;
use crate::{Analysis, Channel, Config, Error, Map, Result};

/// The most CPU threads.
const MAX_THREADS: usize = 1024;

/// Computes saliency and attention for a sequence of frames.
///
/// The first frame fixes the coordinates and the maps' grid; later frames of another size are
/// stretched to them. [`Engine::reset`] starts a new sequence.
pub struct Engine {
    config: Config,
    network: Option<Network>,
    options: Options,
    device: Device,
    stages: Box<dyn Stages>,
    plan: Option<Arc<Plan>>,
    prior: Option<Plane>,
    /// The first frame's size as shown.
    picture: Option<Size>,
    /// The last frame's time.
    time: Option<f64>,
    /// The layout of the last frame, while the back end holds it.
    last: Option<Layout>,
    steps: Vec<Step>,
    describer: Describer,
    analysis: Analysis,
}

/// A frame's size, format and metadata, and whether it is in host memory.
type Layout = (Conversion, bool);

fn layout(frame: &Frame) -> Layout {
    (Conversion::new(frame, Size::default()), frame.is_on_host())
}

/// The NVIDIA GPUs, or the reason why there are none.
pub fn gpus() -> Result<Vec<Gpu>> {
    cuda::gpus()
}

fn open_cuda(options: &Options) -> Result<(Box<dyn Stages>, Device)> {
    let (stages, name) = cuda::open(options.device)?;
    Ok((stages, Device { backend: Backend::Cuda, name, fallback: None }))
}

fn open_cpu(options: &Options, fallback: Option<Error>) -> Result<(Box<dyn Stages>, Device)> {
    let cpu = Cpu::new(options.threads)?;
    let device = Device {
        backend: Backend::Cpu,
        name: cpu.name(),
        fallback: fallback.map(|error| error.to_string()),
    };
    Ok((Box::new(cpu), device))
}

impl Engine {
    /// Checks the configuration and opens the back end.
    pub fn new(config: Config, options: Options) -> Result<Self> {
        config.validate()?;
        if options.threads > MAX_THREADS {
            return Err(Error::Config(format!(
                "threads is {}; it must be 0 to {MAX_THREADS}",
                options.threads
            )));
        }
        let network = weights::load(&config.gaze)?;
        let (stages, device) = match options.backend {
            Backend::Auto => open_cuda(&options).or_else(|error| open_cpu(&options, Some(error))),
            Backend::Cuda => open_cuda(&options),
            Backend::Cpu => open_cpu(&options, None),
        }?;
        Ok(Self {
            config,
            network,
            options,
            device,
            stages,
            plan: None,
            prior: None,
            picture: None,
            time: None,
            last: None,
            steps: Vec::new(),
            describer: Describer::default(),
            analysis: Analysis::default(),
        })
    }

    /// The hardware in use. With [`Backend::Auto`], a GPU that turns out too full for the first
    /// frame gives way to the CPU.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// The configuration in force.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// Changes the configuration. The next frame has no frame before it, and attention starts over.
    pub fn set_config(&mut self, config: Config) -> Result<()> {
        config.validate()?;
        if config.gaze != self.config.gaze {
            self.network = weights::load(&config.gaze)?;
        }
        (self.config, self.plan, self.last) = (config, None, None);
        Ok(())
    }

    /// Sets a factor on every channel, of any size and stretched over the picture: 0 excludes a
    /// place, with its near surroundings, and larger values favor it. Values are clamped to
    /// 0..=1000. The next frame has no frame before it.
    pub fn set_prior(&mut self, mut prior: Option<Plane>) {
        for value in prior.iter_mut().flat_map(Plane::padded_mut) {
            *value = if value.is_nan() { 0.0 } else { value.clamp(0.0, 1000.0) };
        }
        (self.prior, self.plan, self.last) =
            (prior.filter(|prior| prior.size().area() > 0), None, None);
    }

    /// Forgets the frame before, attention and the picture's size, as after a seek.
    pub fn reset(&mut self) {
        (self.picture, self.time, self.last) = (None, None, None);
    }

    /// Starts a new sequence, and sets up for pictures of this size ahead of the first frame.
    /// Returns the GPU whose memory those frames may be in.
    pub fn prepare(&mut self, picture: Size) -> Result<Option<usize>> {
        Frame::check_size(picture)?;
        self.reset();
        if self.plan.as_ref().is_none_or(|plan| plan.picture != picture) {
            self.with_fallback(|engine| engine.plan_for(picture, picture.into()).map(drop))?;
        }
        Ok((self.device.backend == Backend::Cuda).then_some(self.options.device))
    }

    /// How many frames are worth gathering for [`Engine::process_batch`].
    pub fn batch_size(&self) -> usize {
        self.stages.batch_size()
    }

    /// Analyzes the next frame.
    pub fn process(&mut self, frame: &Frame) -> Result<&Analysis> {
        let mut analysis = [std::mem::take(&mut self.analysis)];
        let result = self.process_batch(std::slice::from_ref(frame), &mut analysis);
        [self.analysis] = analysis;
        result.map(|()| &self.analysis)
    }

    /// Analyzes the next frames into as many `analyses`. The results equal those of
    /// [`Engine::process`] bit for bit, and come faster.
    pub fn process_batch(&mut self, frames: &[Frame], mut analyses: &mut [Analysis]) -> Result<()> {
        let _span = tracing::trace_span!("process", frames = frames.len()).entered();
        if frames.len() != analyses.len() {
            return Err(Error::Frame(format!(
                "{} frames cannot fill {} analyses",
                frames.len(),
                analyses.len()
            )));
        }
        frames.iter().try_for_each(Frame::check_metadata)?;
        for run in frames.chunk_by(|a, b| layout(a) == layout(b)) {
            let analyses = analyses.split_off_mut(..run.len()).expect("the lengths are equal");
            let mut work = |engine: &mut Self| engine.process_run(run, analyses);
            // The CPU can take over a sequence only at its start, and only frames that it can read.
            let movable = self.last.is_none() && run[0].is_on_host();
            if movable { self.with_fallback(work) } else { work(self) }
                .inspect_err(|_| self.last = None)?;
        }
        Ok(())
    }

    /// Draws `layers` onto a canvas of `0x00RRGGBB` pixels. `frame` is the frame last processed;
    /// a GPU draws from its own copy, and only the canvas comes back.
    pub fn compose(
        &mut self,
        frame: &Frame,
        layers: &Layers,
        canvas: &mut Plane<u32>,
    ) -> Result<()> {
        if self.last != Some(layout(frame)) {
            return Err(Error::Frame("only the frame last processed can be drawn".into()));
        }
        layers.check(canvas.size())?;
        if !self.options.all_maps
            && layers.heat.iter().any(|heat| !matches!(heat.map, Map::Saliency | Map::Channel(_)))
        {
            return Err(Error::Config(
                "drawing the maps of attention needs the option `all_maps`".into(),
            ));
        }
        self.stages.compose(frame, layers, canvas)
    }

    /// Copies a frame to where this engine reads it fastest: GPU memory if `on_device`, or else
    /// page-locked memory. On the CPU both are plain copies.
    pub fn hold(&self, frame: &Frame, on_device: bool) -> Result<Box<dyn HeldFrame>> {
        self.stages.hold(frame, on_device)
    }

    /// Runs `work`, which returns how many frames it processed, and returns a frame's time in each
    /// stage, summed over all threads. The timing itself slows a GPU down.
    pub fn time_stages(
        &mut self,
        work: impl FnOnce(&mut Self) -> Result<usize>,
    ) -> Result<Vec<(Stage, Duration)>> {
        self.stages.time_stages(true);
        let result = work(self);
        let times = self.stages.time_stages(false);
        let frames = result?.max(1) as f64;
        Ok(Stage::VARIANTS.iter().copied().zip(times.map(|time| time.div_f64(frames))).collect())
    }

    /// Processes frames that have the same size, format and metadata.
    fn process_run(&mut self, frames: &[Frame], analyses: &mut [Analysis]) -> Result<()> {
        let picture = *self.picture.get_or_insert(frames[0].picture_size());
        let plan =
            self.plan_for(picture, frames[0].geometry.picture_crop(frames[0].size(), picture))?;
        self.steps.clear();
        for (frame, analysis) in frames.iter().zip(&mut *analyses) {
            let time = frame.time.unwrap_or(self.time.map_or(0.0, |time| time + NOMINAL_INTERVAL));
            let interval = self
                .time
                .replace(time)
                .map(|before| time - before)
                .filter(|&interval| interval > 0.0);
            let first = self.last.replace(layout(frame)).is_none();
            self.steps.push(Step::new(
                &self.config.attention,
                interval.unwrap_or(NOMINAL_INTERVAL),
                first,
            ));
            (analysis.time, analysis.picture) = (time, plan.picture);
        }
        let batch = Batch {
            conversion: Conversion::new(&frames[0], plan.levels[0]),
            frames,
            steps: &self.steps,
        };
        let Options { top, all_maps, .. } = self.options;
        self.stages.process(&batch, analyses, &mut |analysis, winner| {
            if plan.readout.is_some() {
                analysis.leading.reshape(plan.grid);
                analysis.leading.padded_mut().fill(Channel::Gaze as u8);
            }
            self.describer.describe(&self.config, top, analysis, winner);
            let kept = if all_maps { Map::ALL.len() } else { 1 };
            analysis.maps[kept..].iter_mut().for_each(|map| map.reshape(Size::default()));
        })
    }

    fn plan_for(&mut self, picture: Size, crop: Rect) -> Result<Arc<Plan>> {
        let plan =
            match self.plan.take().filter(|plan| (plan.picture, plan.crop) == (picture, crop)) {
                Some(plan) => plan,
                None => self.load(Plan::new(&self.config, picture, crop))?,
            };
        Ok(self.plan.insert(plan).clone())
    }

    fn load(&mut self, plan: Plan) -> Result<Arc<Plan>> {
        let mut plan = match &self.network {
            Some(network) => plan.with_readout(network, &self.config, self.options.all_maps),
            None => plan,
        };
        plan.prior = self.prior.as_ref().map(|factors| Prior::new(factors, &plan));
        let plan = Arc::new(plan);
        self.last = None;
        // Further targets are ranked by the attention map.
        let all_maps = self.options.all_maps || self.options.top > 1;
        self.stages.load(plan.clone(), all_maps).map(|()| plan)
    }

    /// Runs `work`. If that fails on a GPU that was only `Auto`'s choice, it runs again on the CPU.
    fn with_fallback(&mut self, mut work: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        let time = self.time;
        match work(self) {
            Err(error @ Error::Cuda(_)) if self.options.backend == Backend::Auto => {
                (self.stages, self.device) = open_cpu(&self.options, Some(error))?;
                (self.plan, self.last, self.time) = (None, None, time);
                tracing::warn!("switched to {}", self.device);
                work(self)
            }
            result => result,
        }
    }
}
