//! How both back ends halve a plane: they take four rows at a time, and add them to the few outputs
//! that they reach.

use super::taps::Taps;

/// The binomial taps that halve a level of a pyramid, and a contrast on its way to the map.
pub const PYRAMID_TAPS: usize = 5;
pub const SHRINK_TAPS: usize = 9;
/// Rows or columns that are taken together. They lie between two of each surround.
pub const CHUNK: usize = 4;
/// The most halvings that are one filter: a chunk then leaves one output.
pub const HALVINGS: usize = 2;

/// The shape of some halvings as one filter.
#[derive(Clone, Copy)]
pub struct Footprint {
    /// For each chunk.
    pub outputs: usize,
    /// The outputs before its own that a chunk reaches, and all that it reaches.
    pub before: usize,
    pub span: usize,
    /// In inputs.
    pub radius: usize,
}

impl Footprint {
    pub const fn new(taps: usize, halvings: usize) -> Self {
        let radius = taps / 2 * ((1 << halvings) - 1);
        let (before, after) = (radius >> halvings, (radius + CHUNK - 1) >> halvings);
        Self { outputs: CHUNK >> halvings, before, span: before + after + 1, radius }
    }

    /// Whether a chunk's `input` has weight in one of the outputs that the chunk reaches.
    #[inline(always)]
    pub fn reaches(&self, input: usize, output: usize) -> bool {
        let step = CHUNK / self.outputs;
        (input + self.before * step).abs_diff(output * step) <= self.radius
    }

    /// Calls `set(chunk, output, input, weight)` for each tap. Both count from the chunk's first.
    pub fn weigh(&self, taps: &Taps, mut set: impl FnMut(usize, usize, usize, f32)) {
        for output in 0..taps.outputs() {
            for (input, weight) in taps.window(output) {
                let chunk = input / CHUNK;
                set(chunk, output + self.before - chunk * self.outputs, input % CHUNK, weight);
            }
        }
    }
}

/// For each chunk of a center: the first of the two samples of a surround that it lies between, and
/// the share of the second.
pub fn between(enlarge: &Taps) -> impl Iterator<Item = (usize, [f32; CHUNK])> {
    let blocks = enlarge.blocks(CHUNK);
    (0..blocks.starts.len()).map(move |chunk| {
        let (first, weights) = blocks.group(chunk);
        (first, weights.as_chunks().0.get(1).copied().unwrap_or_default())
    })
}
