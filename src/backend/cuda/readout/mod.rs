//! The learned readout, laid out for the GPU: one launch for the feeds, one for each layer, and two
//! for the density.

mod layout;

use self::layout::{BAND, CONVOLVE, DISTRIBUTE, EXPONENTIATE, FEED, Launch, MEAN, TILE};
pub use self::layout::{Density, READOUT_THREADS};
use super::slot::{Planes, Slot};
use super::table::Table;
use crate::model::readout::{self, Conv, DEPTH, Layer, QUAD, Readout, Tensor};
use crate::model::taps::Separable;
use crate::{Channel, Map};

const WARP: usize = 32;
/// The most quads of inputs that a lane takes in turn, unless a whole warp shares the tile.
const TURNS: usize = 5;
/// A layer with fewer threads than this leaves a large GPU idle.
const THREADS: usize = 1 << 14;

pub struct Reader {
    /// Each with its number of blocks.
    pub launches: Vec<(Launch, usize)>,
    pub density: Density,
    /// Floats of shared memory for a block.
    pub shared_words: usize,
}

struct Builder<'a> {
    table: &'a mut Table,
    /// The arena's place in the slot.
    arena: usize,
}

impl Reader {
    /// It reads what `combine` leaves in `outputs`, and writes saliency anew.
    pub fn new(readout: &Readout, outputs: Planes, slot: &mut Slot, table: &mut Table) -> Self {
        let mut builder = Builder { arena: slot.reserve(readout.words), table };
        let mut launches = vec![builder.feeds(&readout.feeds, slot.working, outputs)];
        launches.extend(readout.layers.iter().map(|layer| match layer {
            Layer::Conv(conv) => builder.convolution(conv),
            Layer::Mean { input, out } => {
                let (blocks, input, out) =
                    (out.channels / QUAD, builder.tensor(input), builder.tensor(out));
                (Launch { kind: MEAN as i32, input, out, ..Launch::default() }, blocks)
            }
        }));
        let bands = outputs.size.height.div_ceil(BAND);
        launches.extend(
            [EXPONENTIATE, DISTRIBUTE]
                .map(|kind| (Launch { kind: kind as i32, ..Launch::default() }, bands)),
        );
        let [x, y] = builder.taps(&readout.enlarge);
        let density = Density {
            logits: builder.tensor(&readout.logits),
            blocks: builder.tensor(&readout.blocks),
            x,
            y,
            bias: table.push(readout.bias.padded()),
            depth: DEPTH,
            maps: outputs.at(0),
            pitch: outputs.pitch as i32,
            partial: slot.reserve(3 * QUAD * bands) as i32,
            contrast: slot.reserve(1) as i32,
            ..Density::default()
        };
        Self { launches, density, shared_words: BAND * readout.logits.size.width }
    }
}

impl Builder<'_> {
    fn tensor(&self, &Tensor { at, size, channels, pitch, .. }: &Tensor) -> layout::Tensor {
        let [at, width, height, channels, pitch] =
            [self.arena + at, size.width, size.height, channels, pitch].map(|n| n as i32);
        layout::Tensor { at, width, height, channels, pitch }
    }

    fn taps(&mut self, taps: &Separable) -> [super::layout::Taps; 2] {
        [&taps.x, &taps.y].map(|taps| self.table.taps(&taps.blocks(1)))
    }

    fn feeds(
        &mut self,
        feeds: &[readout::Feed],
        working: Planes,
        outputs: Planes,
    ) -> (Launch, usize) {
        let mut jobs = Vec::new();
        for feed in feeds {
            let [flicker, motion] =
                [Channel::Flicker, Channel::Motion].map(|c| Map::Channel(c).index());
            let temporal = feed.planes == readout::Planes::Temporal;
            let (planes, indices) =
                if temporal { (outputs, [flicker, motion, motion]) } else { (working, [0, 1, 2]) };
            let [x, y] = self.taps(&feed.taps);
            jobs.extend((0..feed.out.size.area()).step_by(READOUT_THREADS).map(|first| {
                layout::Feed {
                    first: first as i32,
                    planes: indices.map(|index| planes.at(index)),
                    pitch: planes.pitch as i32,
                    temporal: temporal.into(),
                    x,
                    y,
                    gain: feed.gain,
                    offsets: feed.offsets,
                    out: self.tensor(&feed.out),
                }
            }));
        }
        (
            Launch { kind: FEED as i32, jobs: self.table.push(&jobs), ..Launch::default() },
            jobs.len(),
        )
    }

    fn convolution(&mut self, conv: &Conv) -> (Launch, usize) {
        let arena = self.arena;
        let quads: Vec<[i32; 4]> = (conv.runs.iter())
            .flat_map(|run| {
                (0..run.quads)
                    .map(move |quad| [arena + run.at + QUAD * quad, run.pitch, run.step, run.shift])
            })
            .map(|quad| quad.map(|n| n as i32))
            .collect();
        // The split fixes the order of the sums, so it must not depend on the batch.
        let tiles = conv.out.size.area().div_ceil(TILE) * conv.out.channels / TILE;
        let wanted = quads.len().div_ceil(TURNS).max(THREADS.div_ceil(tiles));
        let lanes = wanted.next_power_of_two().min(1 << quads.len().ilog2()).min(WARP);
        let launch = Launch {
            kind: CONVOLVE as i32,
            out: self.tensor(&conv.out),
            jobs: self.table.push(&quads),
            quads: quads.len() as i32,
            weights: self.table.push(&conv.weights.concat()),
            bias: self.table.push(&conv.bias),
            floor: conv.floor,
            split: lanes.ilog2() as i32,
            ..Launch::default()
        };
        (
            launch,
            conv.out.size.area().div_ceil(TILE * READOUT_THREADS / lanes) * conv.out.channels
                / TILE,
        )
    }
}
