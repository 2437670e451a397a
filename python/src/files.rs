//! The `analyze` job: a file's frames as an iterator, and the tasks for many files.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::JoinHandle;

use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use saliens::pipeline::{self, Analyze, Event, Outputs, Task};
use saliens::source::{Info, Input};
use saliens::{Error, Stop};

use crate::analysis::{Analysis, Origin};
use crate::{options, raise};

/// Frames of a recording that wait for Python. Of live input none does, so that the newest wins.
const AHEAD: usize = 64;

/// Waits for a message or a signal's exception, and must not have the GIL. `None` at the end.
pub fn receive<T>(messages: &Receiver<T>) -> PyResult<Option<T>> {
    loop {
        match messages.recv_timeout(Stop::POLL) {
            Err(RecvTimeoutError::Timeout) => {
                Python::try_attach(|py| py.check_signals()).transpose()?;
            }
            received => return Ok(received.ok()),
        }
    }
}

enum Message {
    Opened(Info),
    Frame(u64, Box<saliens::Analysis>),
    Ended(Option<Error>),
}

/// A job on a thread of its own, which ends when this is dropped.
struct Running {
    messages: Receiver<Message>,
    stop: Stop,
    thread: Option<JoinHandle<()>>,
}

impl Running {
    fn start(job: Analyze, input: Input) -> Self {
        let live = matches!(input, Input::Camera(_) | Input::Url(_));
        let ((send, messages), stop) =
            (sync_channel(if live { 0 } else { AHEAD }), job.stop.clone());
        let thread = std::thread::spawn(move || {
            let tasks = [Task { input, outputs: Outputs::default(), folder: None }];
            let outcomes = job.run(&tasks, &|event| {
                let _ = send.send(match event {
                    Event::Opened(info) => Message::Opened(info.clone()),
                    Event::Frame(own) => Message::Frame(own.frame, own.analysis.clone().into()),
                    _ => return,
                });
            });
            let _ =
                send.send(Message::Ended(outcomes.map_or_else(Some, |mut o| o.remove(0).error)));
        });
        Self { messages, stop, thread: Some(thread) }
    }

    fn next(&self) -> PyResult<Message> {
        receive(&self.messages)?.ok_or_else(|| PyRuntimeError::new_err("the job's thread failed"))
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.stop.request();
        self.messages = sync_channel(0).1;
        self.thread.take().map(JoinHandle::join);
    }
}

/// An iterator over the analyses of an input's frames, which works ahead on other threads.
#[pyclass(frozen, module = "saliens")]
pub struct Frames {
    info: Info,
    origin: Arc<Origin>,
    running: Mutex<Option<Running>>,
}

#[pymethods]
impl Frames {
    fn __iter__(this: Py<Self>) -> Py<Self> {
        this
    }

    fn __next__(&self, py: Python<'_>) -> PyResult<Option<Analysis>> {
        // A caller such as `list` never looks for signals itself.
        py.check_signals()?;
        py.detach(|| {
            let mut running = self.running.lock().unwrap_or_else(PoisonError::into_inner);
            match running.as_ref().map(Running::next).transpose()? {
                Some(Message::Frame(frame, own)) => {
                    Ok(Some(Analysis::new(frame, *own, &self.origin)))
                }
                last => {
                    *running = None;
                    if let Some(Message::Ended(Some(error))) = last {
                        Err(raise(error))
                    } else {
                        Ok(None)
                    }
                }
            }
        })
    }

    /// Stops the work and releases the input, as dropping the iterator does.
    fn close(&self, py: Python<'_>) {
        py.detach(|| *self.running.lock().unwrap_or_else(PoisonError::into_inner) = None);
    }

    /// The picture's width and height in pixels.
    #[getter]
    fn size(&self) -> (usize, usize) {
        (self.info.picture.width, self.info.picture.height)
    }

    /// Frames a second, on average.
    #[getter]
    fn rate(&self) -> f64 {
        self.info.rate
    }

    /// Seconds, or None where that is not known.
    #[getter]
    fn duration(&self) -> Option<f64> {
        self.info.duration
    }
}

/// Iterates over the analyses of a video, a picture, numbered pictures, a camera or a stream.
///
/// It takes the options of `Saliency`. `rate` is the frames a second of numbered pictures. A damaged
/// video gives every frame that can be decoded, and then raises `DamagedError`.
#[pyfunction]
#[pyo3(signature = (input, preset="default", *, rate=None, **options))]
pub fn analyze(
    py: Python<'_>,
    input: PathBuf,
    preset: &str,
    rate: Option<f64>,
    options: Option<&Bound<'_, PyDict>>,
) -> PyResult<Frames> {
    if rate.is_some_and(|rate| !(0.001..=10_000.0).contains(&rate)) {
        return Err(PyValueError::new_err("rate must be 0.001 to 10000"));
    }
    let mut job = options::job(preset, options)?;
    job.source.rate = rate;
    let origin = Origin::new(&job.config);
    py.detach(|| {
        let running = Running::start(job, Input::parse(input));
        match running.next()? {
            Message::Opened(info) => {
                Ok(Frames { info, origin, running: Mutex::new(Some(running)) })
            }
            Message::Ended(Some(error)) => Err(raise(error)),
            _ => unreachable!("a job opens its input or fails"),
        }
    })
}

/// An input's name for messages, the input itself, and the keywords of `Saliency.write`.
type Planned = (String, OsString, BTreeMap<&'static str, PathBuf>);

/// What `saliens analyze INPUTS --out-dir DIR` would write for each input, given these endings.
#[pyfunction]
#[pyo3(signature = (inputs, out_dir, *, maps=None, channels=None, targets=None, render=None, roi=None))]
#[expect(clippy::too_many_arguments, reason = "they are keywords")]
pub fn tasks(
    py: Python<'_>,
    inputs: Vec<PathBuf>,
    out_dir: PathBuf,
    maps: Option<OsString>,
    channels: Option<OsString>,
    targets: Option<OsString>,
    render: Option<OsString>,
    roi: Option<OsString>,
) -> PyResult<Vec<Planned>> {
    let inputs: Vec<_> = inputs.iter().map(Input::parse).collect();
    let [maps, channels, targets, render, roi] =
        [maps, channels, targets, render, roi].map(|ending| ending.map(PathBuf::from));
    let plan = || {
        let outputs = Outputs { maps, channels, targets, render, roi };
        let tasks = pipeline::tasks(&inputs, &outputs, Some(&out_dir))?;
        Analyze::default().check(&tasks).map(|()| tasks)
    };
    let describe = |Task { input, outputs, .. }: Task| {
        let name = input.to_string();
        let input = match input {
            Input::File(path) => std::path::absolute(path)?.into(),
            Input::Pattern(pattern) => std::path::absolute(pattern.path())?.into(),
            Input::Url(url) => url.into(),
            Input::Demo => name.clone().into(),
            _ => return Err(PyValueError::new_err(format!("{name} cannot go to another process"))),
        };
        let Outputs { maps, channels, targets, render, roi } = outputs;
        let files = [
            ("maps", maps),
            ("channels", channels),
            ("targets", targets),
            ("render", render),
            ("roi", roi),
        ];
        Ok((name, input, files.into_iter().filter_map(|(key, path)| Some((key, path?))).collect()))
    };
    py.detach(plan).map_err(raise)?.into_iter().map(describe).collect()
}
