//! The memory behind images, and the pool that it returns to.
//!
//! All operators of a GPU run on one stream, so a block can be reused as soon as it is dropped.

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::{Place, Plane, Size};
use crate::Result;
use crate::ops::cuda::Gpu;

/// The most that the pool holds, in all places together. The oldest blocks go first.
const POOL_BYTES: usize = 1 << 30;
const POOL_BLOCKS: usize = 512;

static POOL: Mutex<Pool> = Mutex::new(Pool { blocks: VecDeque::new(), bytes: 0 });

/// Frees its memory when dropped.
pub type Owner = Box<dyn Send + Sync>;

struct Block {
    place: Place,
    address: usize,
    bytes: usize,
    _owner: Owner,
}

impl Block {
    fn new(place: Place, bytes: usize) -> Result<Self> {
        let (address, _owner) = match place.gpu()? {
            Some(gpu) => gpu.allocate(bytes)?,
            None => {
                let mut plane = Plane::<u8>::new(Size::new(bytes, 1));
                if place == Place::Pinned {
                    Gpu::get(0)?.pin(&mut plane)?;
                }
                (plane.padded_mut().as_mut_ptr() as usize, Box::new(plane) as Owner)
            }
        };
        Ok(Self { place, address, bytes, _owner })
    }
}

#[derive(Default)]
struct Pool {
    blocks: VecDeque<Block>,
    bytes: usize,
}

impl Pool {
    fn lock() -> MutexGuard<'static, Self> {
        POOL.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The newest block that fits, since it may still be in the cache.
    fn take(&mut self, place: Place, bytes: usize) -> Option<Block> {
        let at = self.blocks.iter().rposition(|b| b.place == place && b.bytes == bytes)?;
        self.bytes -= bytes;
        self.blocks.remove(at)
    }

    fn put(&mut self, block: Block) {
        self.bytes += block.bytes;
        self.blocks.push_back(block);
        while self.bytes > POOL_BYTES || self.blocks.len() > POOL_BLOCKS {
            self.bytes -= self.blocks.pop_front().map_or(0, |oldest| oldest.bytes);
        }
    }
}

/// Frees the memory that dropped images have left for reuse, which is at most 1 GiB.
pub fn empty_pool() {
    std::mem::take(&mut *Pool::lock());
}

enum Origin {
    Pool(Block),
    /// The caller's, and never written.
    Lent {
        _owner: Owner,
    },
    /// The caller's, and written in place.
    Raw,
}

/// Initialized bytes in some place.
pub struct Memory {
    pub place: Place,
    pub address: usize,
    origin: Origin,
}

impl Memory {
    /// Bytes of unspecified value.
    pub fn new(place: Place, bytes: usize) -> Result<Self> {
        // Eight sizes to an octave, so that images of about the same size share blocks.
        let bytes = bytes.next_multiple_of(1 << bytes.ilog2().saturating_sub(3));
        let pooled = Pool::lock().take(place, bytes);
        let block = match pooled.map_or_else(|| Block::new(place, bytes), Ok) {
            Ok(block) => block,
            // The pool may hold what is missing.
            Err(_) => {
                empty_pool();
                Block::new(place, bytes)?
            }
        };
        Ok(Self { place, address: block.address, origin: Origin::Pool(block) })
    }

    /// The caller's memory. With an owner, it is only read.
    pub fn foreign(place: Place, address: usize, owner: Option<Owner>) -> Self {
        Self { place, address, origin: owner.map_or(Origin::Raw, |_owner| Origin::Lent { _owner }) }
    }

    pub fn is_writable(&self) -> bool {
        !matches!(self.origin, Origin::Lent { .. })
    }

    #[cfg(feature = "cuda")]
    pub fn is_pooled(&self) -> bool {
        matches!(self.origin, Origin::Pool(_))
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        if let Origin::Pool(block) = std::mem::replace(&mut self.origin, Origin::Raw) {
            Pool::lock().put(block);
        }
    }
}
