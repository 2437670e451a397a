//! Asking threads to stop.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use crossbeam_channel::{Receiver, RecvTimeoutError};

use crate::{Error, Result};

/// A request to stop, shared by its clones. Ctrl-C makes one, and so does a failed thread.
#[derive(Clone, Debug, Default)]
pub struct Stop(Arc<Flag>);

#[derive(Debug, Default)]
struct Flag {
    requested: AtomicBool,
    parent: Option<Stop>,
}

impl Stop {
    /// The longest that a waiting thread takes to notice a request.
    pub const POLL: Duration = Duration::from_millis(20);

    /// A stop that follows this one, and can also be requested alone.
    pub fn child(&self) -> Self {
        Self(Arc::new(Flag { parent: Some(self.clone()), ..Flag::default() }))
    }

    /// Asks every holder to stop.
    pub fn request(&self) {
        self.0.requested.store(true, Ordering::Relaxed);
    }

    /// Whether this stop or one that it follows was requested.
    pub fn requested(&self) -> bool {
        self.0.requested.load(Ordering::Relaxed)
            || self.0.parent.as_ref().is_some_and(Self::requested)
    }

    /// [`Error::Interrupted`] once a stop was requested.
    pub fn check(&self) -> Result<()> {
        if self.requested() { Err(Error::Interrupted) } else { Ok(()) }
    }

    /// Waits for a message. `None` when every sender is gone.
    pub fn receive<T>(&self, channel: &Receiver<T>) -> Result<Option<T>> {
        loop {
            self.check()?;
            match channel.recv_timeout(Self::POLL) {
                Ok(message) => return Ok(Some(message)),
                Err(RecvTimeoutError::Disconnected) => return Ok(None),
                Err(RecvTimeoutError::Timeout) => {}
            }
        }
    }

    /// Runs a call that may block for good on a thread of its own, and abandons it on a stop.
    pub fn race<T: Send + 'static>(
        &self,
        call: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (sender, receiver) = crossbeam_channel::bounded(1);
        let thread = std::thread::spawn(move || drop(sender.send(call())));
        self.receive(&receiver)?.unwrap_or_else(|| {
            std::panic::resume_unwind(thread.join().expect_err("only a panic sends nothing"))
        })
    }
}
