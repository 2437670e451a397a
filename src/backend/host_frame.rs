//! A copy of a frame in host memory.

use super::HeldFrame;
use crate::Result;
use crate::image::{Frame, Memory, Plane};

pub struct HostFrame {
    /// Only the metadata counts.
    original: Frame<'static>,
    pub planes: Vec<Plane<u8>>,
}

impl HostFrame {
    pub fn new(frame: &Frame) -> Result<Self> {
        let copy = |index: usize| {
            let (bytes, stride) = frame.host_plane(index)?;
            let mut plane = Plane::new(frame.format().plane_size(index, frame.size()));
            plane
                .rows_mut()
                .zip(bytes.chunks(stride))
                .for_each(|(to, from)| to.copy_from_slice(&from[..to.len()]));
            Ok(plane)
        };
        let planes = (0..frame.planes().len()).map(copy).collect::<Result<_>>()?;
        Ok(Self { original: frame.moved(|_| (Memory::Host(&[]), 0)), planes })
    }
}

impl HeldFrame for HostFrame {
    fn frame(&self) -> Frame<'_> {
        self.original
            .moved(|index| (Memory::Host(self.planes[index].padded()), self.planes[index].pitch()))
    }
}
