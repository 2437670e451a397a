//! The GPU of a build without the `cuda` feature: there is none.

use std::time::Duration;

use crate::Result;
use crate::image::{Array, Plane, Raster};

pub enum Gpu {}

impl Gpu {
    pub fn get(_index: usize) -> Result<&'static Self> {
        crate::gpus().map(|_| unreachable!("this build finds no GPU"))
    }

    pub fn synchronize(&self) -> Result<()> {
        match *self {}
    }

    pub fn stream(&self) -> usize {
        match *self {}
    }

    pub unsafe fn gather(&self, _from: &Array, _to: &Array) -> Result<bool> {
        match *self {}
    }

    pub fn time<T>(&self, _work: impl FnOnce() -> Result<T>) -> Result<(T, Duration)> {
        match *self {}
    }

    pub fn allocate(&self, _bytes: usize) -> Result<(usize, Box<dyn Send + Sync>)> {
        match *self {}
    }

    pub fn pin(&self, _plane: &mut Plane<u8>) -> Result<()> {
        match *self {}
    }

    pub fn copy(&self, _from: &Raster, _to: &Raster) -> Result<()> {
        match *self {}
    }
}
