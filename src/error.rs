//! The crate's errors.

/// What can go wrong in an engine, an image operator or a job.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A configuration has an unknown key or an impossible value.
    #[error("{0}")]
    Config(String),
    /// A frame's size, layout or metadata is impossible or past a limit.
    #[error("{0}")]
    Frame(String),
    /// Two images that must have the same size do not.
    #[error("the images differ in size: {0} and {1}")]
    SizeMismatch(crate::Size, crate::Size),
    /// Two operands are on different devices.
    #[error("the operands are in different places: {0} and {1}")]
    PlaceMismatch(crate::image::Place, crate::image::Place),
    /// An image operator got an impossible argument.
    #[error("{0}")]
    Argument(String),
    /// The GPU is missing or unusable, or a call to its driver failed.
    #[error("CUDA: {0}")]
    Cuda(String),
    /// The worker threads could not be started.
    #[error("cannot start the worker threads: {0}")]
    Threads(#[from] rayon::ThreadPoolBuildError),
    /// An input is missing or cannot be read.
    #[error("{0}")]
    Input(String),
    /// An input gave frames, but not all of them.
    #[error("{0}")]
    Damaged(String),
    /// An output cannot be written.
    #[error("{0}")]
    Output(String),
    /// An output's disk is full.
    #[error("{0}")]
    DiskFull(String),
    /// A job's inputs and outputs do not go together.
    #[error("{0}")]
    Usage(String),
    /// The window cannot be opened or drawn.
    #[error("cannot show a window: {0}; `saliens analyze INPUT --render out.mp4` needs none")]
    Window(String),
    /// The reader of standard output is gone.
    #[error("the pipe was closed")]
    ClosedPipe,
    /// A stop was requested, as by Ctrl-C.
    #[error("interrupted")]
    Interrupted,
}

#[cfg(feature = "video")]
impl Error {
    /// An [`Error::Input`] that reads `name: cause`.
    pub(crate) fn input(name: impl std::fmt::Display, cause: impl std::fmt::Display) -> Self {
        Self::Input(format!("{name}: {cause}"))
    }
}

/// A result with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;
