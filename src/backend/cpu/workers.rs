//! What the worker threads keep and share.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use strum::EnumCount;

use crate::backend::{Stage, StageTimes};

/// One value for each thread of a pool, so that scratch memory stays in that core's cache.
pub struct PerWorker<T>(Vec<Mutex<T>>);

impl<T: Default> PerWorker<T> {
    pub fn new(threads: usize) -> Self {
        Self((0..threads).map(|_| Mutex::default()).collect())
    }

    /// This thread's value. No parallel work may be started while it is held.
    pub fn get(&self) -> MutexGuard<'_, T> {
        self.0[rayon::current_thread_index().unwrap_or(0)]
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }
}

/// Adds up the time that all threads spend in each stage.
#[derive(Default)]
pub struct Timer {
    on: bool,
    nanoseconds: [AtomicU64; Stage::COUNT],
}

impl Timer {
    pub fn time<T>(&self, stage: Stage, work: impl FnOnce() -> T) -> T {
        let start = self.on.then(Instant::now);
        let result = work();
        if let Some(start) = start {
            self.nanoseconds[stage as usize].fetch_add(start.elapsed().as_nanos() as u64, Relaxed);
        }
        result
    }

    /// Returns the times so far, and starts over.
    pub fn restart(&mut self, on: bool) -> StageTimes {
        let Self { nanoseconds, .. } = std::mem::replace(self, Self { on, ..Self::default() });
        nanoseconds.map(|total| Duration::from_nanos(total.into_inner()))
    }
}
