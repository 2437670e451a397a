//! Finding letterbox and pillarbox bars.
//!
//! Bars are black, come in a pair of like width, end at a straight lit edge, and leave a picture of
//! a usual shape. A dark scene hides that edge, so a frame also takes the bars known from other
//! frames as long as it is black there.

mod lines;

use std::ops::Range as Span;
use std::path::PathBuf;

use self::lines::{Lines, OnHost, SAMPLES};
use super::video::key_frames;
use super::{Info, OwnedFrame, Sound, Source, SourceOptions};
use crate::image::Rect;
use crate::{Frame, Result, Stop};

/// A frame with a shorter side has no bars.
const SHORTEST_SIDE: usize = 64;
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
    options: SourceOptions,
    /// The GPU that frames may be on.
    gpu: Option<usize>,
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
        let (learns, options) = (file.is_none(), options.clone());
        Box::new(Self { source, unprobed: file, learns, known: None, options, gpu: None })
    }

    fn known(&mut self) -> Option<Bars> {
        if let Some(path) = self.unprobed.take() {
            self.known = probe(path, &self.options.stop);
        }
        self.known
    }

    fn crop(&mut self, frame: &Frame<'_>) -> Result<Option<Rect>> {
        #[cfg(feature = "cuda")]
        if let Some(gpu) = self.gpu.filter(|_| !frame.is_on_host()) {
            let mut surveyor = self.options.reserve.gpu(gpu)?.surveyor()?;
            let lines = lines::OnGpu::new(frame, &mut surveyor);
            let crop = self.crop_by(frame, &lines);
            return lines.finish().map(|()| crop);
        }
        Ok(OnHost::new(frame).and_then(|lines| self.crop_by(frame, &lines)))
    }

    fn crop_by(&mut self, frame: &Frame<'_>, lines: &dyn Lines) -> Option<Rect> {
        let view = View::new(frame, lines)?;
        let dark = view.dark_margins();
        if !(0..2).any(|axis| dark.is_pair(axis)) {
            return None;
        }
        let known = self.known().filter(|known| view.are_black(known));
        let is_new = |own: &Bars| known.is_none_or(|known| !own.lie_within(&known));
        let own = view.bars(dark).filter(|own| is_new(own) && view.has_picture(own));
        let bars = own.or(known)?;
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
        self.gpu = gpu;
        self.source.accelerate(gpu);
    }

    fn read(&mut self, frame: &mut OwnedFrame) -> Result<bool> {
        let more = self.source.read(frame)?;
        if more {
            frame.geometry.crop = self.crop(&frame.frame())?;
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
        found.extend(OnHost::new(frame).and_then(|lines| {
            let view = View::new(frame, &lines)?;
            view.bars(view.dark_margins()).filter(|bars| view.has_picture(bars))
        }));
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

/// One frame, as far as its bars go.
struct View<'a> {
    lines: &'a dyn Lines,
    sides: [usize; 2],
    pixel_aspect: f64,
}

impl<'a> View<'a> {
    fn new(frame: &Frame<'_>, lines: &'a dyn Lines) -> Option<Self> {
        let (size, pixel_aspect) = (frame.size(), frame.geometry.pixel_aspect);
        let sides = [size.width, size.height];
        (size.width.min(size.height) >= SHORTEST_SIDE).then_some(Self {
            lines,
            sides,
            pixel_aspect,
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
                self.lines.lit(axis, at, 0..bars.sides[1 - axis])
            });
            width == 0 || lit.sum::<usize>() as f64 <= LETTERING * (LINES * SAMPLES) as f64
        };
        bars.sides == self.sides && (0..2).all(|axis| is_black(axis, 0) && is_black(axis, 1))
    }

    /// The black lines at each edge, up to just past the widest bar.
    fn dark_margins(&self) -> Bars {
        const STRIDE: usize = 8;
        let sides = self.sides;
        let margin = |axis: usize, end: usize| {
            let is_lit = |&depth: &usize| {
                let at = if end == 0 { depth } else { sides[axis] - 1 - depth };
                self.lines.lit(axis, at, 0..sides[1 - axis]) > STRAYS
            };
            let most = (sides[axis] as f64 * WIDEST) as usize + 1;
            let coarse = (0..most).step_by(STRIDE).find(is_lit).unwrap_or(most);
            (coarse.saturating_sub(STRIDE)..coarse).find(is_lit).unwrap_or(coarse)
        };
        Bars { sides, widths: [0, 1].map(|axis| [0, 1].map(|end| margin(axis, end))) }
    }

    /// Those of the dark margins that have the shape and the edges of bars.
    fn bars(&self, dark: Bars) -> Option<Bars> {
        let are_bars = |axis: usize, across: Span<usize>, widest: f64| {
            let ([first, last], side) = (dark.widths[axis], dark.sides[axis]);
            let edges = [first + dark.blur(axis), side - 1 - last - dark.blur(axis)];
            let lit = edges.map(|at| self.lines.lit(axis, at, across.clone()));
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
        let width = bars.span(0).len() as f64 * self.pixel_aspect;
        let usual = SHAPES.contains(&(width / bars.span(1).len() as f64));
        (usual && widths != [[0; 2]; 2]).then_some(bars)
    }

    /// A plain shape on black is a stimulus, and not an empty picture between bars.
    fn has_picture(&self, bars: &Bars) -> bool {
        !self.lines.is_flat(bars.inside())
    }
}
