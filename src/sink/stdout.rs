//! Standard output that never keeps a stopped program waiting.

use std::io::{self, Write};

use crate::Stop;

/// Unbuffered standard output. A write that waits for its reader ends on a stop.
#[cfg_attr(not(unix), expect(dead_code, reason = "only Unix can ask a pipe for its state"))]
pub(super) struct Stdout {
    stop: Stop,
    /// Flushing waits until the pipe's reader has taken everything.
    lockstep: bool,
}

impl Stdout {
    /// With `lockstep`, no more than one flush's worth ever waits in a pipe, so a reader that
    /// stalls comes back to fresh data. A pipe would otherwise hold several seconds of records.
    pub fn new(stop: Stop, lockstep: bool) -> Self {
        Self { stop, lockstep }
    }
}

#[cfg(unix)]
mod unix {
    use std::time::Duration;

    use rustix::event::{PollFd, PollFlags, Timespec, poll};
    use rustix::fs::{FileType, fstat};

    use super::{Stdout, Stop, Write, io};

    /// What a pipe that is ready for writing takes without blocking.
    const PIPE_BUF: usize = if cfg!(target_os = "linux") { 4096 } else { 512 };

    /// Waits for `events`, or for the reader to leave. `false` on a timeout.
    fn wait(events: PollFlags, timeout: Duration) -> io::Result<bool> {
        let (stdout, timeout) =
            (io::stdout(), Timespec::try_from(timeout).map_err(io::Error::other)?);
        Ok(rustix::io::retry_on_intr(|| poll(&mut [PollFd::new(&stdout, events)], Some(&timeout)))?
            > 0)
    }

    impl Write for Stdout {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            while !wait(PollFlags::OUT, Stop::POLL)? {
                self.stop.check().map_err(io::Error::other)?;
            }
            Ok(rustix::io::write(io::stdout(), &bytes[..bytes.len().min(PIPE_BUF)])?)
        }

        fn flush(&mut self) -> io::Result<()> {
            let stdout = io::stdout();
            if !self.lockstep || FileType::from_raw_mode(fstat(&stdout)?.st_mode) != FileType::Fifo
            {
                return Ok(());
            }
            while rustix::io::ioctl_fionread(&stdout)? > 0 && !self.stop.requested() {
                if wait(PollFlags::empty(), Duration::from_millis(1))? {
                    return Err(io::ErrorKind::BrokenPipe.into());
                }
            }
            Ok(())
        }
    }
}

#[cfg(not(unix))]
impl Write for Stdout {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        io::stdout().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stdout().flush()
    }
}
