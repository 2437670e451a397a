//! Maps as NumPy arrays, and the JSON file beside them. Both grow on disk, not in memory.

use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};
use std::path::Path;

use serde_json::{Value, json};

use super::targets::rounded;
use super::{PendingFile, Record, Sink};
use crate::model::config::Position;
use crate::source::{Info, Prior};
use crate::{Analysis, Config, Error, Map, Result, Size};

/// Room for the header with any shape, so that the frame count can be filled in at the end.
const HEADER_BYTES: usize = 128;

/// Writes one map of each frame to a `.npy` file: float32 `[frames, rows, columns]`.
pub struct NpyWriter {
    file: PendingFile,
    out: BufWriter<File>,
    map: Map,
    frames: u64,
    grid: Size,
}

impl NpyWriter {
    /// Starts the file.
    pub fn create(path: &Path, map: Map) -> Result<Self> {
        let (file, out) = PendingFile::create(path)?;
        let out = BufWriter::with_capacity(1 << 16, out);
        let mut writer = Self { file, out, map, frames: 0, grid: Size::default() };
        writer.write_header().map(|()| writer)
    }

    fn write_header(&mut self) -> Result<()> {
        let (frames, Size { width, height }) = (self.frames, self.grid);
        let order = if cfg!(target_endian = "big") { '>' } else { '<' };
        let fields = format!(
            "{{'descr': '{order}f4', 'fortran_order': False, 'shape': ({frames}, {height}, {width}), }}"
        );
        let length = HEADER_BYTES - 10;
        let text = format!("{fields:0$}\n", length - 1);
        let header = [b"\x93NUMPY\x01\x00", &[length as u8, 0][..], text.as_bytes()].concat();
        let written = self.out.rewind().and_then(|()| self.out.write_all(&header));
        written.and_then(|()| self.out.flush()).map_err(|e| Error::output(self.file.path(), e))
    }
}

impl Sink for NpyWriter {
    fn write(&mut self, record: &Record<'_>) -> Result<()> {
        let map = record.analysis.map(self.map);
        let Some(map) = map.filter(|map| self.frames == 0 || map.size() == self.grid) else {
            let cause = format!(
                "frame {} has no {} map of the array's size",
                record.frame,
                self.map.name()
            );
            return Err(Error::output(self.file.path(), io::Error::other(cause)));
        };
        (self.frames, self.grid) = (self.frames + 1, map.size());
        let written = map.rows().try_for_each(|row| self.out.write_all(bytemuck::cast_slice(row)));
        written.map_err(|error| Error::output(self.file.path(), error))
    }

    fn close(mut self: Box<Self>) -> Result<Option<PendingFile>> {
        self.write_header().map(|()| Some(self.file))
    }
}

/// Writes what it takes to read the arrays: the configuration, the input, the grid and the times.
pub struct Sidecar {
    file: PendingFile,
    out: BufWriter<File>,
    config: Config,
    prior: Value,
    input: Info,
    frames: u64,
}

impl Sidecar {
    /// The version of this file's layout.
    pub const FORMAT: u32 = 1;

    /// Starts the file.
    pub fn create(path: &Path, config: &Config, prior: &Prior, input: &Info) -> Result<Self> {
        #[derive(serde::Deserialize)]
        struct Ours {
            #[serde(rename = "cell_to_pixel")]
            _key: serde::de::IgnoredAny,
        }
        // The user never named this file, and it may be, say, a video's own metadata.
        let is_ours = |file| serde_json::from_reader::<_, Ours>(io::BufReader::new(file)).is_ok();
        if path.is_file() && !File::open(path).is_ok_and(is_ours) {
            let path = path.display();
            return Err(Error::Output(format!(
                "the description of the maps would overwrite {path}, which is something else"
            )));
        }
        let (file, out) = PendingFile::create(path)?;
        Ok(Self {
            file,
            out: BufWriter::new(out),
            config: config.clone(),
            prior: prior.names(),
            input: input.clone(),
            frames: 0,
        })
    }

    /// Whether the file at `path` was written with another configuration, mask or bias.
    pub fn contradicts(path: &Path, config: &Config, prior: &Prior) -> bool {
        #[derive(serde::Deserialize)]
        struct Head {
            config: Config,
            #[serde(default)]
            prior: Value,
        }
        let head = File::open(path).map(|file| serde_json::from_reader(io::BufReader::new(file)));
        !matches!(head, Ok(Ok(Head { config: c, prior: p })) if c == *config && p == prior.names())
    }

    fn write_head(&mut self, analysis: &Analysis) -> io::Result<()> {
        let (grid, Info { name, kind, rate, .. }) = (analysis.saliency().size(), &self.input);
        let dx = analysis.picture.width as f64 / grid.width as f64;
        let dy = analysis.picture.height as f64 / grid.height as f64;
        let within = if self.config.output.position == Position::Corner { 0.0 } else { 0.5 };
        let fields = [
            ("format", json!(Self::FORMAT)),
            ("version", json!(env!("CARGO_PKG_VERSION"))),
            ("input", json!({ "name": name, "kind": kind, "rate": rate })),
            ("picture", json!(analysis.picture)),
            ("grid", json!({ "rows": grid.height, "columns": grid.width })),
            ("cell_to_pixel", json!({ "x0": within * dx, "dx": dx, "y0": within * dy, "dy": dy })),
            ("config", json!(self.config)),
            ("prior", self.prior.clone()),
        ];
        writeln!(self.out, "{{")?;
        for (key, value) in fields.into_iter().filter(|(_, value)| !value.is_null()) {
            writeln!(self.out, "  \"{key}\": {value},")?;
        }
        write!(self.out, "  \"times\": [")
    }
}

impl Sink for Sidecar {
    fn write(&mut self, record: &Record<'_>) -> Result<()> {
        let lead = match self.frames {
            0 => self.write_head(record.analysis),
            _ => write!(self.out, ","),
        };
        self.frames += 1;
        lead.and_then(|()| write!(self.out, "{:?}", rounded(record.analysis.time, 6)))
            .map_err(|error| Error::output(self.file.path(), error))
    }

    fn close(mut self: Box<Self>) -> Result<Option<PendingFile>> {
        let written = writeln!(self.out, "],\n  \"frames\": {}\n}}", self.frames);
        written.and_then(|()| self.out.flush()).map_err(|e| Error::output(self.file.path(), e))?;
        Ok(Some(self.file))
    }
}
