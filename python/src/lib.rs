//! The Python module `saliens`: arrays and exceptions around the library's engine and jobs.
//!
//! Doc comments on what Python sees are its docstrings. saliens/_saliens.pyi has the types.

mod analysis;
mod dlpack;
mod engine;
mod files;
mod frame;
mod options;

use pyo3::exceptions::{
    PyFileNotFoundError, PyKeyboardInterrupt, PyOSError, PyRuntimeError, PyValueError,
};
use pyo3::prelude::*;
use saliens::Error;

pyo3::create_exception!(saliens, DamagedError, PyOSError, "An input gave frames, but not all.");

/// The exception for one of the library's errors.
fn raise(error: Error) -> PyErr {
    let line = error.to_string();
    match error {
        Error::Config(_) | Error::Frame(_) | Error::Usage(_) => PyValueError::new_err(line),
        Error::Input(_) if line.ends_with("(os error 2)") => PyFileNotFoundError::new_err(line),
        Error::Input(_) | Error::Output(_) | Error::DiskFull(_) => PyOSError::new_err(line),
        Error::Damaged(_) => DamagedError::new_err(line),
        Error::Interrupted => PyKeyboardInterrupt::new_err(line),
        _ => PyRuntimeError::new_err(line),
    }
}

/// The names of the NVIDIA GPUs, by index. Empty where there is none.
#[pyfunction]
fn gpus(py: Python<'_>) -> Vec<String> {
    py.detach(saliens::gpus).into_iter().flatten().map(|gpu| gpu.name).collect()
}

#[pymodule]
fn _saliens(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add("DamagedError", module.py().get_type::<DamagedError>())?;
    module.add_class::<analysis::Analysis>()?;
    module.add_class::<analysis::Fixation>()?;
    module.add_class::<analysis::Target>()?;
    module.add_class::<dlpack::DeviceMap>()?;
    module.add_class::<engine::Saliency>()?;
    module.add_class::<files::Frames>()?;
    module.add_function(wrap_pyfunction!(files::analyze, module)?)?;
    module.add_function(wrap_pyfunction!(files::tasks, module)?)?;
    module.add_function(wrap_pyfunction!(gpus, module)?)
}
