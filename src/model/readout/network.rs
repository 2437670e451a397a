//! A weights file: safetensors, with the layers as JSON under the metadata key `saliens`.

use safetensors::{Dtype, SafeTensors};
use serde::Deserialize;

const VERSION: u32 = 1;
const MAX_LAYERS: usize = 256;
const MAX_LEVEL: usize = 8;
/// A mean is so coarse that it has one cell.
const MEAN_LEVEL: usize = 20;
/// The most values in all layers of a frame.
const MAX_VALUES: usize = 1 << 25;

type Result<T> = std::result::Result<T, String>;

#[derive(Deserialize)]
struct Versioned {
    version: u32,
}

#[derive(Deserialize)]
struct Description {
    area: usize,
    sigma: f64,
    layers: Vec<Entry>,
}

#[derive(Deserialize)]
struct Entry {
    name: String,
    #[serde(flatten)]
    op: Described,
}

#[derive(Deserialize)]
#[serde(tag = "op", rename_all = "lowercase")]
enum Described {
    Picture,
    Temporal { level: usize },
    Mean { input: String },
    Conv { inputs: Vec<String>, channels: u16, kernel: usize, stride: usize, relu: bool },
}

/// Inputs are joined along their channels; those coarser than the first repeat their cells.
#[derive(Debug)]
pub(super) struct Convolution {
    pub inputs: Vec<usize>,
    pub kernel: usize,
    pub stride: usize,
    pub relu: bool,
    /// `[output][input][y][x]`.
    pub weights: Vec<f32>,
    pub bias: Vec<f32>,
}

#[derive(Debug)]
pub(super) enum Op {
    Picture,
    Temporal,
    Mean { input: usize },
    Conv(Convolution),
}

#[derive(Debug)]
pub(super) struct Node {
    name: String,
    pub op: Op,
    pub channels: usize,
    /// Halvings from the network's picture.
    pub level: usize,
}

/// Layers whose shapes fit each other, with their weights.
#[derive(Debug)]
pub struct Network {
    /// Pixels of the network's picture.
    pub(super) area: usize,
    /// Of the Gaussian that interpolates the last layer, in its cells.
    pub(super) sigma: f64,
    /// The center bias: the coefficients of u², v² and v.
    pub(super) center: [f32; 3],
    pub(super) nodes: Vec<Node>,
}

fn require(holds: bool, fault: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(fault.into()) }
}

fn tensor(file: &SafeTensors, name: &str, shape: &[usize]) -> Result<Vec<f32>> {
    let tensor = file.tensor(name).map_err(|_| format!("the tensor {name:?} is missing"))?;
    if tensor.shape() != shape {
        return Err(format!("{name:?} has the shape {:?}, not {shape:?}", tensor.shape()));
    }
    let bytes = tensor.data();
    let values: Vec<f32> = match tensor.dtype() {
        Dtype::F16 => {
            bytes.as_chunks().0.iter().map(|&b| half::f16::from_le_bytes(b).into()).collect()
        }
        Dtype::F32 => bytes.as_chunks().0.iter().map(|&b| f32::from_le_bytes(b)).collect(),
        other => return Err(format!("{name:?} is {other:?}; it must be F16 or F32")),
    };
    require(values.iter().all(|v| v.is_finite()), &format!("{name:?} holds NaN or infinity"))?;
    Ok(values)
}

impl Network {
    /// The weights that come with the crate.
    pub fn built_in() -> Self {
        Self::parse(include_bytes!("../../../assets/gaze.safetensors"))
            .expect("the embedded weights are valid")
    }

    /// The error says what is wrong with the file.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let foreign = |error| format!("not a safetensors file ({error})");
        let file = SafeTensors::deserialize(bytes).map_err(foreign)?;
        let (_, header) = SafeTensors::read_metadata(bytes).map_err(foreign)?;
        let text = header.metadata().as_ref().and_then(|metadata| metadata.get("saliens"));
        let text = text.ok_or("not a gaze readout: its metadata has no `saliens` entry")?;
        let unreadable = |error| format!("its description is unreadable: {error}");
        let Versioned { version } = serde_json::from_str(text).map_err(unreadable)?;
        require(
            version == VERSION,
            &format!("it has version {version}, and only {VERSION} is known"),
        )?;
        let Description { area, sigma, layers } = serde_json::from_str(text).map_err(unreadable)?;
        require((1 << 10..=1 << 19).contains(&area), "its area must be 1024 to 524288")?;
        require((0.25..=8.0).contains(&sigma), "its sigma must be 0.25 to 8")?;
        require(layers.len() <= MAX_LAYERS, &format!("it has over {MAX_LAYERS} layers"))?;
        let center = tensor(&file, "center", &[3])?.try_into().expect("the shape is checked");
        let mut network = Self { area, sigma, center, nodes: Vec::new() };
        for Entry { name, op } in layers {
            let node = network.node(&file, &name, op);
            network.nodes.push(node.map_err(|fault| format!("layer {name:?}: {fault}"))?);
        }
        let values = |node: &Node| {
            ((area >> (2 * node.level).min(31)) + 1)
                * node.channels.next_multiple_of(super::OUTPUTS)
        };
        require(
            network.nodes.iter().map(values).sum::<usize>() <= MAX_VALUES,
            &format!("its layers have over {MAX_VALUES} values"),
        )?;
        let ends = network.nodes.last().is_some_and(|last| last.channels == 1);
        require(ends, "its last layer must have one channel")?;
        Ok(network)
    }

    fn node(&self, file: &SafeTensors, name: &str, described: Described) -> Result<Node> {
        let find = |input: &String| {
            let index = self.nodes.iter().position(|node| node.name == *input);
            index.ok_or_else(|| format!("no layer before it is called {input:?}"))
        };
        let (op, channels, level) = match described {
            Described::Picture => (Op::Picture, 3, 0),
            Described::Temporal { level } => (Op::Temporal, 2, level),
            Described::Mean { input } => {
                let input = find(&input)?;
                (Op::Mean { input }, self.nodes[input].channels, MEAN_LEVEL)
            }
            Described::Conv { inputs, channels, kernel, stride, relu } => {
                let inputs: Vec<usize> = inputs.iter().map(find).collect::<Result<_>>()?;
                let nodes = || inputs.iter().map(|&input| &self.nodes[input]);
                let (level, channels) =
                    (nodes().next().ok_or("it has no input")?.level, channels.into());
                require(
                    channels > 0 && matches!((kernel, stride), (1, 1) | (3, 1 | 2)),
                    "it needs channels, and a kernel of 1 with stride 1 or of 3 with stride 1 or 2",
                )?;
                require(
                    nodes().all(|node| node.level == level || kernel == 1 && node.level > level),
                    "its inputs must be of one size or, for a kernel of 1, coarser than the first",
                )?;
                let shape = [channels, nodes().map(|node| node.channels).sum(), kernel, kernel];
                let weights = tensor(file, &format!("{name}.weight"), &shape)?;
                let bias = tensor(file, &format!("{name}.bias"), &[channels])?;
                let conv = Convolution { inputs, kernel, stride, relu, weights, bias };
                (Op::Conv(conv), channels, level + stride / 2)
            }
        };
        require(
            level <= MAX_LEVEL || level == MEAN_LEVEL,
            &format!("its level is over {MAX_LEVEL}"),
        )?;
        Ok(Node { name: name.into(), op, channels, level })
    }
}
