//! From keyword arguments to the library's settings.

use std::path::PathBuf;
use std::str::FromStr;

use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use saliens::pipeline::Analyze;
use saliens::{Config, Preset};
use strum::VariantNames;

use crate::raise;

/// The variant that `name` stands for, as the value of the argument `key`.
pub fn choice<T: FromStr + VariantNames>(key: &str, name: &str) -> PyResult<T> {
    name.parse().map_err(|_| {
        PyValueError::new_err(format!("{key} is {name:?}; it must be {}", T::VARIANTS.join(", ")))
    })
}

pub fn within(key: &str, value: i64, least: usize, most: usize) -> PyResult<usize> {
    usize::try_from(value).ok().filter(|value| (least..=most).contains(value)).ok_or_else(|| {
        PyValueError::new_err(format!("{key} is {value}; it must be {least} to {most}"))
    })
}

/// The job that the `Options` of the type stubs describe.
pub fn job(preset: &str, options: Option<&Bound<'_, PyDict>>) -> PyResult<Analyze> {
    let config = Config::from(choice::<Preset>("preset", preset)?);
    let mut job = Analyze { config, ..Analyze::default() };
    job.options.all_maps = true;
    let mut settings = None;
    for (key, value) in options.into_iter().flatten() {
        match key.extract::<&str>()? {
            "backend" => job.options.backend = choice("backend", value.extract()?)?,
            "device" => job.options.device = within("device", value.extract()?, 0, 1023)?,
            "threads" => job.options.threads = within("threads", value.extract()?, 0, 1024)?,
            "top" => job.options.top = within("top", value.extract()?, 1, 1000)?,
            "channels" => job.options.all_maps = value.extract()?,
            "mask" => job.prior.mask = value.extract()?,
            "bias" => job.prior.bias = value.extract()?,
            "config" => job.kept.extend(value.extract::<Option<PathBuf>>()?),
            "settings" => settings = Some(value).filter(|value| !value.is_none()),
            key => {
                return Err(PyTypeError::new_err(format!("unexpected keyword argument '{key}'")));
            }
        }
    }
    if let Some(path) = job.kept.first() {
        job.config = job.config.with_file(path).map_err(raise)?;
    }
    if let Some(settings) = settings {
        // JSON and TOML spell numbers, truth values, words and lists alike.
        let dumps = settings.py().import("json")?.getattr("dumps")?;
        for item in settings.call_method0("items")?.try_iter()? {
            let (key, value): (String, Bound<'_, PyAny>) = item?.extract()?;
            let setting = format!("{key}={}", dumps.call1((value,))?);
            job.config = job.config.with_setting(&setting).map_err(raise)?;
        }
    }
    job.config.validate().map_err(raise)?;
    Ok(job)
}
