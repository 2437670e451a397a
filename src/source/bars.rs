//! Finding letterbox and pillarbox bars.
//!
//! Bars are black, come in a pair of like width, end at a straight lit edge, and leave a picture of
//! a usual shape. A dark scene hides that edge, so a frame also takes the bars known from other
//! frames as long as it is black there.

use std::ops::Range as Span;
use std::path::PathBuf;

use super::video::key_frames;
use super::{Info, OwnedFrame, Sound, Source, SourceOptions};
#[cfg(feature = "cuda")]
use crate::backend::cuda::mirror::Mirror;
use crate::image::{ColorModel, Memory, Range, Rect};
use crate::{Frame, Result, Stop};

/// Levels above black, out of 255, that still count as black: compression noise.
const NOISE: u32 = 10;
/// Samples taken along a row or column.
const SAMPLES: usize = 96;
/// A line with at most this many lit samples is black.
const STRAYS: usize = 1;
/// The most of a side that one bar covers: scope film in a portrait frame.
const WIDEST: f64 = 0.4;
/// The most of a side that one bar covers when there are bars all around.
const WIDEST_ALL_AROUND: f64 = 0.2;
/// Width over height of what bars leave, from a tall phone to the widest film.
const SHAPES: Span<f64> = 0.33..3.0;
/// The most of a bar that subtitles or a logo light up.
const LETTERING: f64 = 0.2;
/// Places in a file at which its bars are measured.
const PROBES: usize = 9;

/// A source whose frames have their bars cropped.
pub(super) struct WithoutBars {
    source: Box<dyn Source>,
    /// A video file to probe, which waits for the first frame with dark margins.
    unprobed: Option<PathBuf>,
    /// A file's frames depend on the probe alone, never on each other. Others learn as they go.
    learns: bool,
    known: Option<Bars>,
    stop: Stop,
    /// For frames on a GPU.
    #[cfg(feature = "cuda")]
    mirror: Option<Mirror>,
}

impl WithoutBars {
    pub fn wrap(
        source: Box<dyn Source>,
        file: Option<PathBuf>,
        options: &SourceOptions,
    ) -> Box<dyn Source> {
        if !options.remove_bars {
            return source;
        }
        let (learns, stop) = (file.is_none(), options.stop.clone());
        Box::new(Self {
            source,
            unprobed: file,
            learns,
            known: None,
            stop,
            #[cfg(feature = "cuda")]
            mirror: None,
        })
    }

    /// Fetches a frame's edges from the GPU, and its luma only if they are black.
    #[cfg(feature = "cuda")]
    fn crop_on_gpu(&mut self, mirror: &mut Mirror, frame: &Frame<'_>) -> Result<Option<Rect>> {
        let crate::Size { width, height } = frame.size();
        let edges = [
            [0, width - 1].map(|x| Rect::new(x, 0, 1, height)),
            [0, height - 1].map(|y| Rect::new(0, y, width, 1)),
        ];
        let luma = mirror.luma(frame, edges.as_flattened())?;
        let sides = [width, height];
        let is_pair = |lines: &Lines, axis: usize| {
            [0, sides[axis] - 1]
                .iter()
                .all(|&at| lines.lit(axis, at, 0..sides[1 - axis]).nth(STRAYS).is_none())
        };
        if !Lines::new(&luma).is_some_and(|lines| (0..2).any(|axis| is_pair(&lines, axis))) {
            return Ok(None);
        }
        Ok(self.crop(&mirror.luma(frame, &[frame.size().into()])?))
    }

    fn known(&mut self) -> Option<Bars> {
        if let Some(path) = self.unprobed.take() {
            self.known = probe(path, &self.stop);
        }
        self.known
    }

    fn crop(&mut self, frame: &Frame<'_>) -> Option<Rect> {
        let lines = Lines::new(frame)?;
        let dark = lines.dark_margins();
        if !(0..2).any(|axis| dark.is_pair(axis)) {
            return None;
        }
        let known = self.known().filter(|known| lines.are_black(known));
        let bars = match (known, lines.bars(dark)) {
            (Some(known), Some(own)) if own.lie_within(&known) => known,
            (known, own) => own.or(known)?,
        };
        if self.learns {
            self.known = Some(bars);
        }
        Some(bars.inside())
    }
}

impl Source for WithoutBars {
    fn info(&self) -> &Info {
        self.source.info()
    }

    fn accelerate(&mut self, gpu: Option<usize>) {
        #[cfg(feature = "cuda")]
        let gpu = {
            self.mirror = gpu.filter(|_| !self.learns).and_then(|gpu| Mirror::new(gpu).ok());
            gpu.filter(|_| self.mirror.is_some())
        };
        self.source.accelerate(gpu);
    }

    fn read(&mut self, frame: &mut OwnedFrame) -> Result<bool> {
        let more = self.source.read(frame)?;
        #[cfg(feature = "cuda")]
        if let Some(mut mirror) = self.mirror.take_if(|_| more && !frame.frame().is_on_host()) {
            let crop = self.crop_on_gpu(&mut mirror, &frame.frame());
            (self.mirror, frame.geometry.crop) = (Some(mirror), crop?);
            return Ok(true);
        }
        if more {
            frame.geometry.crop = self.crop(&frame.frame());
        }
        Ok(more)
    }

    fn seek(&mut self, time: f64) -> Result<()> {
        self.source.seek(time)
    }

    fn skipped(&self) -> u64 {
        self.source.skipped()
    }

    fn lead(&self) -> f64 {
        self.source.lead()
    }

    fn usual_crop(&mut self) -> Option<Rect> {
        self.known().map(|bars| bars.inside())
    }

    fn take_sound(&mut self) -> Option<Sound> {
        self.source.take_sound()
    }
}

/// The median of the bars that frames from all over a file show.
fn probe(path: PathBuf, stop: &Stop) -> Option<Bars> {
    let mut found = Vec::new();
    // What cannot be read here is reported when the run gets there.
    let _ = key_frames(path, PROBES, stop, |frame| {
        let bars = Lines::new(frame).and_then(|lines| lines.bars(lines.dark_margins()));
        found.extend(bars);
        !found.is_empty()
    });
    found.sort_by_key(|bars| bars.inside().size().area());
    found.get(found.len() / 2).copied()
}

/// Margins of a stored frame. Axis 0 is left and right, axis 1 top and bottom.
#[derive(Clone, Copy, Debug)]
struct Bars {
    sides: [usize; 2],
    widths: [[usize; 2]; 2],
}

impl Bars {
    /// Lines at the edge of a bar that scaling and compression have smeared.
    fn blur(&self, axis: usize) -> usize {
        2 + self.sides[axis] / 500
    }

    fn span(&self, axis: usize) -> Span<usize> {
        self.widths[axis][0]..self.sides[axis] - self.widths[axis][1]
    }

    fn is_pair(&self, axis: usize) -> bool {
        self.widths[axis].iter().all(|&width| width >= self.blur(axis))
    }

    fn lie_within(&self, other: &Self) -> bool {
        let within = |axis: usize, end: usize| {
            self.widths[axis][end] <= other.widths[axis][end] + self.blur(axis)
        };
        self.sides == other.sides && (0..2).all(|axis| within(axis, 0) && within(axis, 1))
    }

    /// What the bars leave, less their smeared edges, on whole chroma samples.
    fn inside(&self) -> Rect {
        let [x, y] = [0, 1].map(|axis| match self.span(axis) {
            span if span.start == 0 => span,
            span => {
                (span.start + self.blur(axis)).next_multiple_of(2)
                    ..(span.end - self.blur(axis)) & !1
            }
        });
        Rect::new(x.start, y.start, x.len(), y.len())
    }
}

/// Tells the lit samples of a frame's rows and columns from the black ones.
struct Lines<'a> {
    frame: &'a Frame<'a>,
    planes: [(&'a [u8], usize); 3],
    /// Luma, or all of red, green and blue.
    components: usize,
    threshold: u32,
}

impl<'a> Lines<'a> {
    /// `None` for a frame that is too small to have bars, or not in host memory.
    fn new(frame: &'a Frame<'a>) -> Option<Self> {
        let mut planes = [(&[][..], 0); 3];
        for (plane, held) in planes.iter_mut().zip(frame.planes()) {
            *plane = match held.memory {
                Memory::Host(bytes) => (bytes, held.stride),
                #[cfg(feature = "cuda")]
                Memory::Device(_) => return None,
            };
        }
        let (format, size) = (frame.format(), frame.size());
        let black = if frame.color.range == Range::Limited { 16 } else { 0 };
        let threshold = (black + NOISE) << (format.depth + format.low_bits - 8);
        let components = if format.model == ColorModel::Rgb { 3 } else { 1 };
        (size.width.min(size.height) >= 64).then_some(Self { frame, planes, components, threshold })
    }

    fn is_lit(&self, x: usize, y: usize) -> bool {
        self.values(x, y).any(|value| value > self.threshold)
    }

    fn values(&self, x: usize, y: usize) -> impl Iterator<Item = u32> {
        let format = self.frame.format();
        format.components.into_iter().take(self.components).map(move |component| {
            let (bytes, stride) = self.planes[component.plane];
            let at = y * stride + (x * component.step + component.offset) * format.sample_bytes();
            match format.sample_bytes() {
                1 => bytes[at].into(),
                _ => u16::from_ne_bytes([bytes[at], bytes[at + 1]]).into(),
            }
        })
    }

    /// The lit samples of the line at `at` on `axis`, over `span` of the other axis.
    fn lit(&self, axis: usize, at: usize, span: Span<usize>) -> impl Iterator<Item = usize> {
        (0..SAMPLES).filter(move |sample| {
            let along = span.start + (2 * sample + 1) * span.len() / (2 * SAMPLES);
            if axis == 0 { self.is_lit(at, along) } else { self.is_lit(along, at) }
        })
    }

    /// Whether this frame is black where the bars are, but for subtitles or a logo.
    fn are_black(&self, bars: &Bars) -> bool {
        const LINES: usize = 8;
        let is_black = |axis: usize, end: usize| {
            let (side, width) = (bars.sides[axis], bars.widths[axis][end]);
            let lit = (0..LINES).map(|line| {
                let depth = width.saturating_sub(bars.blur(axis)) * line / LINES;
                let at = if end == 0 { depth } else { side - 1 - depth };
                self.lit(axis, at, 0..bars.sides[1 - axis]).count()
            });
            width == 0 || lit.sum::<usize>() as f64 <= LETTERING * (LINES * SAMPLES) as f64
        };
        let size = self.frame.size();
        bars.sides == [size.width, size.height]
            && (0..2).all(|axis| is_black(axis, 0) && is_black(axis, 1))
    }

    /// The black lines at each edge, up to just past the widest bar.
    fn dark_margins(&self) -> Bars {
        const STRIDE: usize = 8;
        let sides = [self.frame.size().width, self.frame.size().height];
        let margin = |axis: usize, end: usize| {
            let is_lit = |&depth: &usize| {
                let at = if end == 0 { depth } else { sides[axis] - 1 - depth };
                self.lit(axis, at, 0..sides[1 - axis]).nth(STRAYS).is_some()
            };
            let most = (sides[axis] as f64 * WIDEST) as usize + 1;
            let coarse = (0..most).step_by(STRIDE).find(is_lit).unwrap_or(most);
            (coarse.saturating_sub(STRIDE)..coarse).find(is_lit).unwrap_or(coarse)
        };
        Bars { sides, widths: [0, 1].map(|axis| [0, 1].map(|end| margin(axis, end))) }
    }

    /// Those of the dark margins that this frame proves to be bars.
    fn bars(&self, dark: Bars) -> Option<Bars> {
        let are_bars = |axis: usize, across: Span<usize>, widest: f64| {
            let ([first, last], side) = (dark.widths[axis], dark.sides[axis]);
            let edges = [first + dark.blur(axis), side - 1 - last - dark.blur(axis)];
            let lit = edges.map(|at| self.lit(axis, at, across.clone()).count());
            dark.is_pair(axis)
                && first.max(last) as f64 <= side as f64 * widest
                && first.abs_diff(last) <= dark.blur(axis) + side / 50
                && lit[0] + lit[1] >= SAMPLES
        };
        let all_around = (0..2).all(|axis| are_bars(axis, dark.span(1 - axis), WIDEST_ALL_AROUND));
        let widths = [0, 1].map(|axis| {
            let alone =
                || !dark.is_pair(1 - axis) && are_bars(axis, 0..dark.sides[1 - axis], WIDEST);
            if all_around || alone() { dark.widths[axis] } else { [0, 0] }
        });
        let bars = Bars { widths, ..dark };
        let width = bars.span(0).len() as f64 * self.frame.geometry.pixel_aspect;
        let usual = SHAPES.contains(&(width / bars.span(1).len() as f64));
        (usual && widths != [[0; 2]; 2] && !self.is_flat(bars.inside())).then_some(bars)
    }

    /// A plain shape on black is a stimulus, and not an empty picture between bars.
    fn is_flat(&self, part: Rect) -> bool {
        let (format, middle) =
            (self.frame.format(), (part.x + part.width / 2, part.y + part.height / 2));
        let noise = NOISE << (format.depth + format.low_bits - 8);
        let rows = (part.y..part.y + part.height).step_by(2);
        let mut places =
            rows.flat_map(|y| (part.x..part.x + part.width).step_by(2).map(move |x| (x, y)));
        places.all(|(x, y)| {
            self.values(x, y)
                .zip(self.values(middle.0, middle.1))
                .all(|(a, b)| a.abs_diff(b) <= noise)
        })
    }
}
