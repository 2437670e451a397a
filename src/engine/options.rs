//! Where an engine runs, and what it returns.

/// Which hardware to use.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[strum(serialize_all = "lowercase")]
pub enum Backend {
    /// CUDA where it works, and the CPU otherwise.
    #[default]
    Auto,
    /// An NVIDIA GPU.
    Cuda,
    /// The CPU.
    Cpu,
}

/// The settings of an [`Engine`](crate::Engine) that do not change the model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Options {
    /// Which hardware to use.
    pub backend: Backend,
    /// The GPU's index.
    pub device: usize,
    /// CPU threads; 0 means one for each core.
    pub threads: usize,
    /// The most targets in a frame.
    pub top: usize,
    /// Return every [`Map`](crate::Map), and not only saliency.
    pub all_maps: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { backend: Backend::Auto, device: 0, threads: 0, top: 1, all_maps: false }
    }
}

/// The hardware that an engine runs on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Device {
    /// [`Backend::Cuda`] or [`Backend::Cpu`].
    pub backend: Backend,
    /// The GPU's name, or the CPU's instruction set and threads.
    pub name: String,
    /// Why [`Backend::Auto`] left the GPU.
    pub fallback: Option<String>,
}

impl std::fmt::Display for Device {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} ({})", self.backend, self.name)?;
        self.fallback.iter().try_for_each(|reason| write!(f, "; {reason}"))
    }
}

/// An NVIDIA GPU, from [`gpus`](crate::gpus).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Gpu {
    /// The value for [`Options::device`].
    pub index: usize,
    /// The product's name.
    pub name: String,
    /// In bytes.
    pub memory: usize,
    /// The compute capability, major and minor.
    pub capability: (i32, i32),
    /// The newest CUDA version that the driver supports, major and minor.
    pub driver: (i32, i32),
}

impl std::fmt::Display for Gpu {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { index, name, memory, capability: c, driver: d } = self;
        let gib = *memory as f64 / f64::from(1 << 30);
        write!(
            f,
            "{index}: {name}, {gib:.0} GiB, compute capability {}.{}, driver for CUDA {}.{}",
            c.0, c.1, d.0, d.1
        )
    }
}
