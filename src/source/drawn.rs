//! The demo scene as a source.

use super::demo::Scene;
use super::{Info, Kind, OwnedFrame, Source};
use crate::{PixelFormat, Result};

/// One period of the demo scene.
pub(super) struct Drawn {
    info: Info,
    scene: Scene,
    next: u64,
}

impl Drawn {
    pub fn new(rate: f64) -> Self {
        let (name, picture, duration) = ("demo".into(), Scene::SIZE, Some(Scene::PERIOD));
        let info = Info { name, kind: Kind::Video, picture, rate, duration, seekable: true };
        Self { info, scene: Scene::new(picture), next: 0 }
    }
}

impl Source for Drawn {
    fn info(&self) -> &Info {
        &self.info
    }

    fn read(&mut self, frame: &mut OwnedFrame) -> Result<bool> {
        let time = self.next as f64 / self.info.rate;
        if time >= Scene::PERIOD {
            return Ok(false);
        }
        frame.fill(PixelFormat::RGB, self.scene.size())?;
        self.scene.draw(time, &mut frame.bytes);
        frame.time = time;
        self.next += 1;
        Ok(true)
    }

    fn seek(&mut self, time: f64) -> Result<()> {
        self.next = (time * self.info.rate + 1e-6) as u64;
        Ok(())
    }
}
