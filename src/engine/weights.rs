//! Brings in the weights that `gaze.weights` names. It is the only file that the engine reads.

use crate::model::config::Gaze;
use crate::model::readout::Network;
use crate::{Error, Result};

const MAX_MEGABYTES: u64 = 64;

/// The network, unless the readout is off.
pub fn load(config: &Gaze) -> Result<Option<Network>> {
    let network = match config.weights.as_str() {
        _ if !config.enabled => return Ok(None),
        "" => Network::built_in(),
        path => read(path).map_err(|fault| {
            Error::Config(format!("gaze.weights: {path}: {fault}").replace('\n', "\\n"))
        })?,
    };
    Ok(Some(network))
}

fn read(path: &str) -> Result<Network, String> {
    match std::fs::metadata(path).map_err(|error| error.to_string())? {
        file if !file.is_file() => Err("not a file".into()),
        file if file.len() > MAX_MEGABYTES << 20 => {
            Err(format!("over {MAX_MEGABYTES} MB, which is too large for a gaze readout"))
        }
        _ => Network::parse(&std::fs::read(path).map_err(|error| error.to_string())?),
    }
}
