//! `Saliency`: an engine that takes arrays.

use std::path::PathBuf;
use std::sync::mpsc::channel;
use std::sync::{Arc, Mutex, PoisonError};

use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use saliens::image::{Array, Place};
use saliens::pipeline::{Analyze, Outcome, Outputs, Task};
use saliens::source::Input;
use saliens::{Backend, Engine, Error, Frame, Size, Stop};

use crate::analysis::{Analysis, Origin};
use crate::frame::borrow;
use crate::{files, options, raise};

/// The most frames between two looks for Ctrl-C, and so the most that are held converted.
const MOST_FRAMES: usize = 32;

/// Computes saliency and attention for a sequence of frames.
///
/// Options: config (a TOML file), settings (such as {"weights.motion": 0}), backend ("auto", "cuda"
/// or "cpu"), device, threads, top, channels, mask and bias. With sequence=False, each frame is an
/// unrelated picture.
#[pyclass(frozen, module = "saliens")]
pub struct Saliency {
    job: Analyze,
    sequence: bool,
    origin: Arc<Origin>,
    /// The process that has its threads and its GPU context.
    process: u32,
    state: Mutex<State>,
}

struct State {
    /// Always there; jobs take it in this form.
    engine: Option<Engine>,
    /// The size of the sequence's frames, and their number so far.
    size: Option<Size>,
    frames: u64,
}

impl State {
    fn engine(&mut self) -> &mut Engine {
        self.engine.as_mut().expect("jobs leave the engine in place")
    }
}

impl Saliency {
    /// Runs `work` without the GIL, after the calls of other threads.
    fn with<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&mut State) -> saliens::Result<T> + Send,
    ) -> PyResult<T> {
        if self.process != std::process::id() {
            let line = "a Saliency does not survive a fork; make one in each process";
            return Err(PyRuntimeError::new_err(line));
        }
        py.detach(|| work(&mut self.state.lock().unwrap_or_else(PoisonError::into_inner)))
            .map_err(raise)
    }

    /// Each array must stay alive during the call.
    fn run(
        &self,
        state: &mut State,
        arrays: &[(Array, Option<f64>)],
    ) -> saliens::Result<Vec<Analysis>> {
        let on_gpu = state.engine().device().backend == Backend::Cuda;
        let own = if on_gpu { Place::Cuda(self.job.options.device) } else { Place::Host };
        let hold = |(array, _): &(Array, _)| match array.place {
            place @ Place::Cuda(_) if place != own => {
                Err(Error::Frame(format!("the frame is on {place}, but this Saliency on {own}")))
            }
            // SAFETY: their library vouches for the samples while the caller keeps their owner.
            _ => unsafe { array.hold() },
        };
        let held = arrays.iter().map(hold).collect::<Result<Vec<_>, _>>()?;
        let (mut frames, mut analyses) = (Vec::<Frame<'_>>::new(), Vec::new());
        for (held, (array, time)) in held.iter().zip(arrays) {
            let (mut frame, mut analysis) = (held.frame(), self.origin.spare());
            (frame.time, analysis.keep_on_device) = (*time, array.place != Place::Host);
            frames.push(frame);
            analyses.push(analysis);
        }
        let mut results = Vec::with_capacity(frames.len());
        for run in frames.chunk_by(|a, b| self.sequence && a.picture_size() == b.picture_size()) {
            let size = run[0].picture_size();
            if state.size.replace(size) != Some(size) || !self.sequence {
                state.engine().reset();
                state.frames = 0;
            }
            state.engine().process_batch(run, &mut analyses[..run.len()])?;
            let numbered = (state.frames..).zip(analyses.drain(..run.len()));
            results.extend(numbered.map(|(frame, own)| Analysis::new(frame, own, &self.origin)));
            state.frames += run.len() as u64;
        }
        Ok(results)
    }
}

#[pymethods]
impl Saliency {
    #[new]
    #[pyo3(signature = (preset="default", *, sequence=true, **options))]
    fn new(
        py: Python<'_>,
        preset: &str,
        sequence: bool,
        options: Option<&Bound<'_, PyDict>>,
    ) -> PyResult<Self> {
        let job = options::job(preset, options)?;
        let start = || {
            let mut engine = Engine::new(job.config.clone(), job.options)?;
            engine.set_prior(job.prior.load()?);
            Ok(engine)
        };
        let state = State { engine: Some(py.detach(start).map_err(raise)?), size: None, frames: 0 };
        let (origin, process) = (Origin::new(&job.config), std::process::id());
        Ok(Self { job, sequence, origin, process, state: Mutex::new(state) })
    }

    /// Analyzes the next frame: an array or a tensor of gray, RGB or RGBA.
    ///
    /// Floats run from 0 to 1. `order` is "bgr" for OpenCV's frames. `time` is in seconds; without
    /// it, frames are 1/30 s apart. A frame of another size starts a new sequence.
    #[pyo3(signature = (frame, *, order="rgb", time=None))]
    fn process(
        &self,
        frame: &Bound<'_, PyAny>,
        order: &str,
        time: Option<f64>,
    ) -> PyResult<Analysis> {
        let (array, _owner) = borrow(frame, options::choice("order", order)?)?;
        self.with(frame.py(), |state| Ok(self.run(state, &[(array, time)])?.remove(0)))
    }

    /// Analyzes the next frames, a list or an array of them. It equals `process` on each, but is faster.
    #[pyo3(signature = (frames, *, order="rgb", times=None))]
    fn process_batch(
        &self,
        frames: &Bound<'_, PyAny>,
        order: &str,
        times: Option<Vec<f64>>,
    ) -> PyResult<Vec<Analysis>> {
        let (py, count, order) = (frames.py(), frames.len()?, options::choice("order", order)?);
        if let Some(given) = times.as_ref().map(Vec::len).filter(|&given| given != count) {
            return Err(PyValueError::new_err(format!("{count} frames, but {given} times")));
        }
        let mut results = Vec::with_capacity(count);
        for start in (0..count).step_by(MOST_FRAMES) {
            py.check_signals()?;
            let (mut arrays, mut owners) = (Vec::new(), Vec::new());
            for index in start..count.min(start + MOST_FRAMES) {
                let (array, owner) = borrow(&frames.get_item(index)?, order)?;
                arrays.push((array, times.as_ref().map(|times| times[index])));
                owners.push(owner);
            }
            results.extend(self.with(py, |state| self.run(state, &arrays))?);
        }
        Ok(results)
    }

    /// Analyzes a whole input into files, as `saliens analyze` does, and returns its number of frames.
    ///
    /// With `resume`, it returns None where the files are complete already.
    #[pyo3(signature = (input, *, maps=None, channels=None, targets=None, render=None, roi=None, resume=false))]
    #[expect(clippy::too_many_arguments, reason = "they are keywords")]
    fn write(
        &self,
        py: Python<'_>,
        input: PathBuf,
        maps: Option<PathBuf>,
        channels: Option<PathBuf>,
        targets: Option<PathBuf>,
        render: Option<PathBuf>,
        roi: Option<PathBuf>,
        resume: bool,
    ) -> PyResult<Option<u64>> {
        if channels.is_some() && !self.job.options.all_maps {
            return Err(PyValueError::new_err("with channels=False, the only map is saliency"));
        }
        let outputs = Outputs { maps, channels, targets, render, roi };
        let tasks: Vec<Task> =
            saliens::pipeline::tasks(&[Input::parse(input)], &outputs, None).map_err(raise)?;
        let job = Analyze { resume, stop: Stop::default(), ..self.job.clone() };
        // This thread stays free to see Ctrl-C.
        let outcomes = self.with(py, |state| {
            state.size = None;
            Ok(std::thread::scope(|scope| {
                let ((send, ended), job) = (channel(), &job);
                scope.spawn(move || send.send(job.run_with(&mut state.engine, &tasks, &|_| {})));
                files::receive(&ended).inspect_err(|_| job.stop.request())
            }))
        })??;
        let outcomes =
            outcomes.ok_or_else(|| PyRuntimeError::new_err("the job's thread failed"))?;
        let Outcome { skipped, frames, error, .. } = outcomes.map_err(raise)?.remove(0);
        error.map_or(Ok((!skipped).then_some(frames)), |error| Err(raise(error)))
    }

    /// Starts a new sequence: forgets the frame before, and attention.
    fn reset(&self, py: Python<'_>) -> PyResult<()> {
        self.with(py, |state| Ok(state.size.take())).map(drop)
    }

    /// "cuda" or "cpu".
    #[getter]
    fn backend(&self, py: Python<'_>) -> PyResult<String> {
        self.with(py, |state| Ok(state.engine().device().backend.to_string()))
    }

    /// The hardware in one line, with the reason if "auto" took the CPU.
    #[getter]
    fn device(&self, py: Python<'_>) -> PyResult<String> {
        self.with(py, |state| Ok(state.engine().device().to_string()))
    }

    /// The configuration in force, as TOML.
    #[getter]
    fn config(&self) -> String {
        self.job.config.to_toml()
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        Ok(format!("<Saliency on {}>", self.device(py)?))
    }
}
