//! What decoding on a GPU keeps from one file for the next.
//!
//! The driver takes 35 ms to make a decoder and as long to destroy it, one at a time.

use std::collections::BTreeMap;
use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crossbeam_channel::{Receiver, Sender};
use cudarc::driver::{CudaContext, CudaFunction};

use super::api::Format;
use super::hardware::Hardware;
use super::picture::Memory;
use crate::Result;
use crate::backend::cuda::driver;
use crate::backend::cuda::survey::Surveyor;

/// How long a file waits for another's decoder. Longer files are worth one of their own.
const PATIENCE: Duration = Duration::from_secs(3);
/// Idle decoders of other formats that are kept.
const OTHER_FORMATS: usize = 8;

/// Hardware decoders and GPU memory that one file leaves to the next. Clones share them, and they
/// are freed with the last clone.
#[derive(Clone, Default)]
pub struct Reserve(Arc<Mutex<BTreeMap<usize, Arc<Gpu>>>>);

impl std::fmt::Debug for Reserve {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Reserve").finish_non_exhaustive()
    }
}

impl Reserve {
    pub(in crate::source) fn gpu(&self, index: usize) -> Result<Arc<Gpu>> {
        let mut gpus = lock(&self.0);
        let gpu = gpus.get(&index).cloned().map_or_else(|| Gpu::new(index).map(Arc::new), Ok)?;
        gpus.insert(index, gpu.clone());
        Ok(gpu)
    }
}

/// The reserve of one GPU.
pub(in crate::source) struct Gpu {
    pub context: Arc<CudaContext>,
    /// How many decoders keep it busy.
    pub decoders: usize,
    /// The memory that their frames may take.
    pub bytes: usize,
    /// Holds one message for each seat that is taken.
    seats: (Sender<()>, Receiver<()>),
    hardware: Shelf<Hardware>,
    /// Held while a decoder is made, so that the first can work while the others are made.
    making: Mutex<()>,
    pub(super) memory: Shelf<Memory>,
    surveyors: Shelf<Surveyor>,
    survey: CudaFunction,
}

impl Gpu {
    fn new(index: usize) -> Result<Self> {
        let context = driver::open(index)?;
        // Data-center chips have five or seven decoding engines, and the others one to four.
        let decoders = if matches!(context.compute_capability()?, (8..=10, 0)) { 7 } else { 4 };
        Ok(Self {
            bytes: context.mem_get_info()?.0 / 4,
            survey: Surveyor::load(&context)?,
            context,
            decoders,
            seats: crossbeam_channel::bounded(decoders),
            hardware: Shelf::new(OTHER_FORMATS),
            making: Mutex::default(),
            memory: Shelf::new(0),
            surveyors: Shelf::new(0),
        })
    }

    /// A decoder that takes this format.
    pub(super) fn hardware(&self, format: &Format) -> Result<Lease<Hardware>> {
        let make = || {
            let _turn = lock(&self.making);
            Hardware::new(&self.context, format)
        };
        self.hardware.lease(|idle| idle.takes(format), make)
    }

    /// What looks for bars in its frames.
    pub fn surveyor(&self) -> Result<Lease<Surveyor>> {
        self.surveyors.lease(|_| true, || Surveyor::new(&self.context, self.survey.clone()))
    }

    /// Waits, for a while, until fewer than [`Gpu::decoders`] seats are taken.
    pub(super) fn take_seat(&self) -> Option<Seat> {
        self.seats.0.send_timeout((), PATIENCE).ok().map(|()| Seat(self.seats.1.clone()))
    }
}

pub(super) struct Seat(Receiver<()>);

impl Drop for Seat {
    fn drop(&mut self) {
        let _ = self.0.try_recv();
    }
}

/// Things that are idle, the oldest first.
pub(super) struct Shelf<T> {
    idle: Arc<Mutex<Vec<T>>>,
    /// With more than this many that do not fit, a new one replaces the oldest.
    misfits: usize,
}

impl<T> Shelf<T> {
    fn new(misfits: usize) -> Self {
        Self { idle: Arc::default(), misfits }
    }

    /// An idle one that `fits`, or else a new one.
    pub fn lease(
        &self,
        fits: impl Fn(&T) -> bool,
        make: impl FnOnce() -> Result<T>,
    ) -> Result<Lease<T>> {
        let mut idle = lock(&self.idle);
        let found = idle.iter().rposition(fits).map(|index| idle.remove(index));
        let replaced = (found.is_none() && idle.len() > self.misfits).then(|| idle.remove(0));
        drop((idle, replaced));
        Ok(Lease { thing: Some(found.map_or_else(make, Ok)?), idle: self.idle.clone() })
    }
}

/// Goes back on its shelf when it is dropped.
pub(in crate::source) struct Lease<T> {
    thing: Option<T>,
    idle: Arc<Mutex<Vec<T>>>,
}

impl<T> Deref for Lease<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.thing.as_ref().expect("only dropping takes it")
    }
}

impl<T> DerefMut for Lease<T> {
    fn deref_mut(&mut self) -> &mut T {
        self.thing.as_mut().expect("only dropping takes it")
    }
}

impl<T> Drop for Lease<T> {
    fn drop(&mut self) {
        lock(&self.idle).extend(self.thing.take());
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shelf_reuses_what_fits_and_does_not_grow_with_misfits() {
        let shelf = Shelf::new(1);
        let lease =
            |size: usize, name| shelf.lease(|idle| idle == &(size, "old"), || Ok((size, name)));
        (1..=5).for_each(|size| drop(lease(size, "old")));
        assert_eq!(lock(&shelf.idle).len(), 2);
        let [first, second] = [4, 4].map(|size| lease(size, "new").unwrap());
        assert_eq!([*first, *second], [(4, "old"), (4, "new")]);
    }
}
