//! A map as it lies over the picture: values between cells, and how they rank among all pixels.

use crate::Size;
use crate::image::Plane;

/// Points along the longer side at which a video's maps are measured, at least. It shares no factor
/// with the usual grids, so the points fall on and between cells as pixels do.
const VIDEO_LATTICE: usize = 127;
/// The same for a picture, up to which size every pixel is measured.
const STILL_LATTICE: usize = 1024;
/// Bins of [`Ranks`]: 64 to an octave, over 40 octaves.
const BINS: usize = 40 << 6;
/// The bits of an `f32` below those that pick its bin.
const FINE_BITS: u32 = 23 - 6;

/// Two neighboring cells, and the share of the second.
type Between = (usize, usize, f32);

fn between(share: f32, cells: usize) -> Between {
    let at = (share * cells as f32 - 0.5).max(0.0);
    let first = (at as u32 as usize).min(cells - 1);
    (first, (first + 1).min(cells - 1), at - first as f32)
}

fn mix(row: &[f32], (first, second, share): Between) -> f32 {
    row[first] + share * (row[second] - row[first])
}

/// A place in the picture, among the cells of its maps.
#[derive(Clone, Copy)]
pub(super) struct Spot([Between; 2]);

impl Spot {
    pub fn new([x, y]: [f32; 2], grid: Size) -> Self {
        Self([between(x, grid.width), between(y, grid.height)])
    }

    /// The map there, enlarged bilinearly.
    #[inline]
    pub fn value(self, map: &Plane) -> f32 {
        let [x, (upper, lower, share)] = self.0;
        let (cells, pitch) = (map.padded(), map.pitch());
        let (upper, lower) = (mix(&cells[upper * pitch..], x), mix(&cells[lower * pitch..], x));
        upper + share * (lower - upper)
    }
}

/// The distribution of some values, from a histogram of the logarithm of their excess over the least.
#[derive(Default)]
pub(super) struct Ranks {
    pub mean: f32,
    /// 0 if all are equal.
    pub deviation: f32,
    least: f32,
    /// The bits of the excess at which the second bin begins. The first holds ties with the least.
    base: u32,
    /// How many values lie below each bin, and then how many there are.
    below: Vec<u32>,
}

impl Ranks {
    pub fn measure(&mut self, values: &[f32]) {
        const LANES: usize = 8;
        let (mut least, mut most) = ([f32::MAX; LANES], [f32::MIN; LANES]);
        let (mut sum, mut squares) = ([0.0; LANES], [0.0; LANES]);
        let origin = values.first().copied().unwrap_or_default();
        let mut add = |chunk: &[f32]| {
            for (lane, &value) in chunk.iter().enumerate().take(LANES) {
                least[lane] = if value < least[lane] { value } else { least[lane] };
                most[lane] = if value > most[lane] { value } else { most[lane] };
                let value = f64::from(value - origin);
                (sum[lane], squares[lane]) = (sum[lane] + value, squares[lane] + value * value);
            }
        };
        let (chunks, rest) = values.as_chunks::<LANES>();
        chunks.iter().for_each(|chunk| add(chunk));
        add(rest);
        let [mean, square] =
            [sum, squares].map(|sums| sums.iter().sum::<f64>() / values.len() as f64);
        (self.mean, self.deviation) =
            (origin + mean as f32, (square - mean * mean).max(0.0).sqrt() as f32);
        self.least = least.into_iter().fold(f32::MAX, f32::min);
        let span = most.into_iter().fold(self.least, f32::max) - self.least;
        self.base = span.to_bits().saturating_sub((BINS as u32 - 3) << FINE_BITS).max(1);
        self.below.clear();
        self.below.resize(BINS + 1, 0);
        for &value in values {
            let bin = self.bin(value).0;
            self.below[bin + 1] += 1;
        }
        let mut total = 0;
        for count in &mut self.below {
            total += *count;
            *count = total;
        }
    }

    /// A value's bin, and its place in it.
    #[inline]
    fn bin(&self, value: f32) -> (usize, f32) {
        let Some(bits) = (value - self.least).to_bits().checked_sub(self.base) else {
            return (0, 0.5);
        };
        let within = (bits & ((1 << FINE_BITS) - 1)) as f32 / (1 << FINE_BITS) as f32;
        ((1 + (bits >> FINE_BITS) as usize).min(BINS - 1), within)
    }

    /// The share of the values below this one. Ties count half.
    #[inline]
    pub fn rank(&self, value: f32) -> f32 {
        if value < self.least {
            return 0.0;
        }
        let (bin, within) = self.bin(value);
        let (from, to) = (self.below[bin] as f32, self.below[bin + 1] as f32);
        (from + within * (to - from)) / self.below[BINS] as f32
    }

    /// Standard deviations above the mean; 0 if all are equal.
    #[inline]
    pub fn z(&self, value: f32) -> f32 {
        if self.deviation > 0.0 { (value - self.mean) / self.deviation } else { 0.0 }
    }
}

/// Pixels spread evenly over the picture, which stand for all.
pub(super) struct Lattice {
    axes: [Vec<Between>; 2],
    /// The map, enlarged along x.
    wide: Plane,
    values: Vec<f32>,
}

impl Lattice {
    pub fn new(picture: Size, grid: Size, still: bool) -> Self {
        let side = if still { STILL_LATTICE } else { VIDEO_LATTICE }.max(grid.longer_side() + 7);
        let size = picture.scaled((side as f64 / picture.longer_side() as f64).min(1.0));
        let axes = [(size.width, grid.width), (size.height, grid.height)].map(|(points, cells)| {
            (0..points).map(|point| between((point as f32 + 0.5) / points as f32, cells)).collect()
        });
        Self { axes, wide: Plane::new(Size::new(size.width, grid.height)), values: Vec::new() }
    }

    /// The map's values there.
    pub fn values(&mut self, map: &Plane) -> &[f32] {
        for (row, out) in map.rows().zip(self.wide.rows_mut()) {
            out.iter_mut().zip(&self.axes[0]).for_each(|(out, &x)| *out = mix(row, x));
        }
        self.values.clear();
        for &(upper, lower, share) in &self.axes[1] {
            let pairs = self.wide.row(upper).iter().zip(self.wide.row(lower));
            self.values.extend(pairs.map(|(upper, lower)| upper + share * (lower - upper)));
        }
        &self.values
    }
}

/// The mean over the part of a disc that lies in the picture, around each cell.
pub(super) struct Disc {
    /// The columns and rows from the center to each cell that it touches, and how much it covers.
    taps: Vec<(isize, isize, f32)>,
    /// The sum of the taps that fall on the map.
    cover: Plane,
}

impl Disc {
    /// `radius` is in pixels.
    pub fn new(radius: f64, picture: Size, grid: Size) -> Self {
        const FINE: isize = 8;
        let rx = radius * grid.width as f64 / picture.width as f64;
        let ry = radius * grid.height as f64 / picture.height as f64;
        let reach = |radius: f64, cells: usize| {
            let reach = (radius.ceil() as isize).min(cells as isize - 1);
            -reach..=reach
        };
        let fine = |cell: isize, radius: f64| {
            (0..FINE).map(move |i| (cell as f64 - 0.5 + (i as f64 + 0.5) / FINE as f64) / radius)
        };
        let mut taps = Vec::new();
        for dy in reach(ry, grid.height) {
            for dx in reach(rx, grid.width) {
                let inside = |v: f64| fine(dx, rx).filter(|u| u * u + v * v <= 1.0).count();
                let count =
                    fine(dy, ry).map(inside).sum::<usize>().max(usize::from(dx == 0 && dy == 0));
                taps.extend((count > 0).then_some((dx, dy, count as f32)));
            }
        }
        let mut disc = Self { taps, cover: Plane::default() };
        let mut cover = Plane::default();
        disc.sum(&Plane::from_fn(grid, |_, _| 1.0), &mut cover);
        disc.cover = cover;
        disc
    }

    fn sum(&self, map: &Plane, out: &mut Plane) {
        out.reshape(map.size());
        for (y, out) in out.rows_mut().enumerate() {
            out.fill(0.0);
            for &(dx, dy, weight) in &self.taps {
                let Some(y) = y.checked_add_signed(dy).filter(|&y| y < map.size().height) else {
                    continue;
                };
                let from = &map.row(y)[dx.max(0) as usize..];
                let to = &mut out[(-dx).max(0) as usize..];
                to.iter_mut().zip(from).for_each(|(sum, value)| *sum += weight * value);
            }
        }
    }

    pub fn mean(&self, map: &Plane, out: &mut Plane) {
        self.sum(map, out);
        for (out, cover) in out.rows_mut().zip(self.cover.rows()) {
            out.iter_mut().zip(cover).for_each(|(sum, cover)| *sum /= cover);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranks_are_those_of_counting() {
        let mut random = fastrand::Rng::with_seed(1);
        let values: Vec<f32> = (0..5003).map(|_| (random.f32() - 0.3).max(0.0).powi(4)).collect();
        let mut ranks = Ranks::default();
        ranks.measure(&values);
        for &value in &values[..200] {
            let below = values.iter().map(|&v| f32::from(v < value) + f32::from(v <= value));
            let exact = below.sum::<f32>() / (2 * values.len()) as f32;
            assert!((ranks.rank(value) - exact).abs() < 2e-3, "{value}");
        }
        assert_eq!((ranks.rank(-1.0), ranks.rank(1e30)), (0.0, 1.0));
        ranks.measure(&[3.0; 9]);
        assert_eq!((ranks.rank(3.0), ranks.z(3.0)), (0.5, 0.0));
    }
}
