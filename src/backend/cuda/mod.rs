//! The CUDA back end.

use super::Stages;
use crate::{Error, Gpu, Result};

pub fn gpus() -> Result<Vec<Gpu>> {
    Err(Error::Cuda("the kernels are not built yet".into()))
}

pub fn open(_device: usize) -> Result<(Box<dyn Stages>, String)> {
    gpus().map(|_| unreachable!())
}
