//! Configuration files.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::{Config, Error, Result};

/// The largest file, in bytes.
const MAX_BYTES: u64 = 1 << 20;

impl Config {
    /// [`Config::merged`] with a file in UTF-8 or, with a byte-order mark, in UTF-16.
    pub fn with_file(&self, path: &Path) -> Result<Self> {
        let (name, mut bytes) = (path.display(), Vec::new());
        let read = File::open(path).and_then(|f| f.take(MAX_BYTES + 1).read_to_end(&mut bytes));
        if read.map_err(|error| Error::input(&name, error))? as u64 > MAX_BYTES {
            return Err(Error::input(name, "the limit for a config file is 1 MiB"));
        }
        let merged = self.merged(&encoding_rs::UTF_8.decode(&bytes).0);
        merged.map_err(|error| Error::Config(format!("{name}: {error}")))
    }
}
