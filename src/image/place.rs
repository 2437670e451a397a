//! Where an image lives.

use std::time::{Duration, Instant};

use crate::ops::cuda::Gpu;
use crate::{Error, Result};

/// Where an [`Image`](super::Image) lives, and so where its operators run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, strum::Display)]
pub enum Place {
    /// Ordinary memory. Operators run on the calling thread.
    #[default]
    #[strum(to_string = "the host")]
    Host,
    /// Page-locked host memory, which travels to and from a GPU at the speed of the bus.
    /// It mixes freely with [`Place::Host`], where the results of its operators go.
    #[strum(to_string = "pinned host memory")]
    Pinned,
    /// The GPU of this index. Operators are queued in order, and return at once.
    #[strum(to_string = "GPU {0}")]
    Cuda(usize),
}

impl Place {
    /// The first GPU if it works, and the host otherwise.
    pub fn auto() -> Self {
        Gpu::get(0).map_or(Self::Host, |_| Self::Cuda(0))
    }

    /// Waits until all operators queued here are done.
    pub fn synchronize(self) -> Result<()> {
        self.gpu()?.map_or(Ok(()), Gpu::synchronize)
    }

    /// The `CUstream` that a GPU's operators are queued on, for other libraries to order theirs by.
    pub fn stream(self) -> Result<Option<usize>> {
        Ok(self.gpu()?.map(Gpu::stream))
    }

    /// Runs `work`, and returns the time that its operators took here. A GPU is timed by events.
    pub fn time<T>(self, work: impl FnOnce() -> Result<T>) -> Result<(T, Duration)> {
        if let Some(gpu) = self.gpu()? {
            return gpu.time(work);
        }
        let start = Instant::now();
        Ok((work()?, start.elapsed()))
    }

    pub(crate) fn gpu(self) -> Result<Option<&'static Gpu>> {
        match self {
            Self::Cuda(index) => Gpu::get(index).map(Some),
            Self::Host | Self::Pinned => Ok(None),
        }
    }

    /// Where the results of operators go.
    pub(crate) fn of_results(self) -> Self {
        if self == Self::Pinned { Self::Host } else { self }
    }

    /// Refuses an operand that the same processor cannot read.
    pub(crate) fn check(self, other: Self) -> Result<()> {
        let same = self.of_results() == other.of_results();
        if same { Ok(()) } else { Err(Error::PlaceMismatch(self, other)) }
    }
}
