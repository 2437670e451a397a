//! Maps in GPU memory, for other libraries to read.

use std::sync::{Mutex, MutexGuard, PoisonError};

use super::memory::Memory;
use super::{Place, Size};
use crate::Result;

/// Dropped stacks that wait for one synchronization together.
const MOST_RETIRED: usize = 64;

static RETIRED: Mutex<Vec<Memory>> = Mutex::new(Vec::new());

fn retired() -> MutexGuard<'static, Vec<Memory>> {
    RETIRED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// `[maps, rows, columns]` floats without padding, in a GPU's primary context.
///
/// They are complete, so any stream may use them. Work that is queued when the stack is dropped
/// still sees them: the memory is reused only after all streams have caught up.
pub struct Stack {
    /// `None` once it is dropped.
    memory: Option<Memory>,
    gpu: usize,
    size: Size,
    maps: usize,
}

impl Stack {
    /// Memory that no queued work uses.
    pub(crate) fn new(gpu: usize, size: Size, maps: usize) -> Result<Self> {
        let place = Place::Cuda(gpu);
        let is_here = |memory: &Memory| memory.place == place;
        if retired().iter().filter(|memory| is_here(memory)).count() >= MOST_RETIRED {
            let waiting: Vec<_> = retired().extract_if(.., |memory| is_here(memory)).collect();
            place.gpu()?.map_or(Ok(()), |gpu| gpu.synchronize_all_streams())?;
            drop(waiting);
        }
        let memory = Some(Memory::new(place, 4 * size.area() * maps)?);
        place.synchronize()?;
        Ok(Self { memory, gpu, size, maps })
    }

    /// The GPU's index.
    pub fn gpu(&self) -> usize {
        self.gpu
    }

    /// The columns and rows of each map.
    pub fn size(&self) -> Size {
        self.size
    }

    /// The device address of the map with this index, if the stack has it.
    pub fn address(&self, index: usize) -> Option<usize> {
        let memory = self.memory.as_ref().filter(|_| index < self.maps)?;
        Some(memory.address + 4 * self.size.area() * index)
    }
}

impl Drop for Stack {
    fn drop(&mut self) {
        retired().extend(self.memory.take());
    }
}

impl PartialEq for Stack {
    fn eq(&self, other: &Self) -> bool {
        (self.gpu, self.address(0)) == (other.gpu, other.address(0))
    }
}

impl std::fmt::Debug for Stack {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Stack({} of {} on GPU {})", self.maps, self.size, self.gpu)
    }
}
