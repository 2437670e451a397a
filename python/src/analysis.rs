//! A frame's results. Arrays are made when they are first asked for.

use std::sync::{Arc, Mutex};

use numpy::PyArray2;
use numpy::prelude::*;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyDict;
use saliens::image::Rect;
use saliens::{Channel, Config, Map};

use crate::dlpack::DeviceMap;
use crate::options::within;

/// The most dropped analyses that wait to be filled again.
const MOST_SPARES: usize = 64;

/// What the results of one engine share.
pub struct Origin {
    config: Config,
    spares: Mutex<Vec<saliens::Analysis>>,
}

impl Origin {
    pub fn new(config: &Config) -> Arc<Self> {
        Arc::new(Self { config: config.clone(), spares: Mutex::default() })
    }

    /// An analysis to fill.
    pub fn spare(&self) -> saliens::Analysis {
        self.spares.try_lock().ok().and_then(|mut spares| spares.pop()).unwrap_or_default()
    }
}

/// The maps and targets of one frame. It stays as it is when the next frame is processed.
#[pyclass(frozen, module = "saliens")]
pub struct Analysis {
    /// The frame's number in its sequence, from 0.
    #[pyo3(get)]
    frame: u64,
    inner: saliens::Analysis,
    origin: Arc<Origin>,
    arrays: [PyOnceLock<Py<PyAny>>; Map::ALL.len()],
}

impl Analysis {
    pub fn new(frame: u64, inner: saliens::Analysis, origin: &Arc<Origin>) -> Self {
        Self { frame, inner, origin: origin.clone(), arrays: Map::ALL.map(|_| PyOnceLock::new()) }
    }

    fn array(&self, py: Python<'_>, map: Map) -> PyResult<&Py<PyAny>> {
        let missing = || PyValueError::new_err("with channels=False, the only map is saliency");
        self.arrays[map.index()].get_or_try_init(py, || {
            if let Some(stack) = self.inner.device_maps.clone() {
                let address = stack.address(map.index()).ok_or_else(missing)?;
                return Ok(Py::new(py, DeviceMap { stack, address })?.into_any());
            }
            let plane = self.inner.map(map).ok_or_else(missing)?;
            let size = plane.size();
            let array = PyArray2::<f32>::zeros(py, [size.height, size.width], false);
            // SAFETY: the array is new, so nothing else refers to it.
            let rows = unsafe { array.as_slice_mut() }?.chunks_exact_mut(size.width);
            rows.zip(plane.rows()).for_each(|(to, row)| to.copy_from_slice(row));
            Ok(array.into_any().unbind())
        })
    }
}

impl Drop for Analysis {
    fn drop(&mut self) {
        self.inner.device_maps = None;
        if let Ok(mut spares) = self.origin.spares.try_lock()
            && spares.len() < MOST_SPARES
        {
            spares.push(std::mem::take(&mut self.inner));
        }
    }
}

#[pymethods]
impl Analysis {
    /// The map before attention: float32 [rows, columns]. A plain resize lays it over the picture.
    #[getter]
    fn saliency(&self, py: Python<'_>) -> PyResult<&Py<PyAny>> {
        self.array(py, Map::Saliency)
    }

    /// The weighted intensity, color, orientation, flicker and motion maps, by name.
    #[getter]
    fn channels<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let channels = PyDict::new(py);
        for map in Channel::ALL.map(Map::Channel) {
            channels.set_item(map.name(), self.array(py, map)?)?;
        }
        Ok(channels)
    }

    /// Inhibition of return after the frame, in units of saliency.
    #[getter]
    fn inhibition(&self, py: Python<'_>) -> PyResult<&Py<PyAny>> {
        self.array(py, Map::Inhibition)
    }

    /// Inertia after the frame, in units of saliency.
    #[getter]
    fn inertia(&self, py: Python<'_>) -> PyResult<&Py<PyAny>> {
        self.array(py, Map::Inertia)
    }

    /// Saliency + inertia − inhibition, which the attended target maximizes.
    #[getter]
    fn attention(&self, py: Python<'_>) -> PyResult<&Py<PyAny>> {
        self.array(py, Map::Attention)
    }

    /// The attended target and then other objects. Empty when nothing stands out.
    #[getter]
    fn targets(&self) -> Vec<Target> {
        self.inner.targets.iter().copied().map(Target).collect()
    }

    /// The frame's time in seconds.
    #[getter]
    fn time(&self) -> f64 {
        self.inner.time
    }

    /// Whether the frame begins a new shot.
    #[getter]
    fn cut(&self) -> bool {
        self.inner.cut
    }

    /// The picture's width and height in pixels.
    #[getter]
    fn size(&self) -> (usize, usize) {
        (self.inner.picture.width, self.inner.picture.height)
    }

    /// The first `count` fixations on this frame held still.
    fn scanpath(&self, py: Python<'_>, count: i64) -> PyResult<Vec<Fixation>> {
        let count = within("count", count, 1, 1000)?;
        let path = py.detach(|| self.inner.scanpath(&self.origin.config, count));
        let fixation = |saliens::Fixation { target, start, duration }| Fixation {
            target: Target(target),
            start,
            duration,
        };
        Ok(path.into_iter().map(fixation).collect())
    }

    fn __repr__(&self) -> String {
        let (frame, time, targets) = (self.frame, self.inner.time, self.inner.targets.len());
        format!("<Analysis of frame {frame} at {time:.3} s, targets: {targets}>")
    }
}

/// A place that draws attention.
#[pyclass(frozen, eq, module = "saliens")]
#[derive(Clone, PartialEq)]
pub struct Target(saliens::Target);

#[pymethods]
impl Target {
    /// Pixels from the left edge of the picture.
    #[getter]
    fn x(&self) -> f32 {
        self.0.x
    }

    /// Pixels from the top edge of the picture.
    #[getter]
    fn y(&self) -> f32 {
        self.0.y
    }

    /// The saliency there.
    #[getter]
    fn strength(&self) -> f32 {
        self.0.strength
    }

    /// The channel that gives most of it.
    #[getter]
    fn channel(&self) -> &'static str {
        self.0.channel.into()
    }

    /// Left, top, width and height of the object, in pixels.
    #[getter(r#box)]
    fn region(&self) -> (usize, usize, usize, usize) {
        let Rect { x, y, width, height } = self.0.region;
        (x, y, width, height)
    }

    fn __repr__(&self) -> String {
        let saliens::Target { x, y, strength, channel, .. } = self.0;
        let region = self.region();
        format!(
            "Target(x={x:.1}, y={y:.1}, strength={strength:.3}, channel='{channel}', box={region:?})"
        )
    }
}

/// One stop of a scanpath: its target, and its start and duration in seconds.
#[pyclass(frozen, get_all, module = "saliens")]
pub struct Fixation {
    target: Target,
    start: f64,
    duration: f64,
}

#[pymethods]
impl Fixation {
    fn __repr__(&self) -> String {
        let Self { target, start, duration } = self;
        format!("Fixation({}, start={start:.3}, duration={duration:.3})", target.__repr__())
    }
}
