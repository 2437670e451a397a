//! One frame and its analysis as a picture.

use super::gain::{Scale, peak};
use super::layout::{Arrangement, Layout, unit};
use super::markers::Markers;
use super::paint::Painter;
use super::palette::{self, BACKGROUND, DIM, TEXT, TRACK};
use super::text::{Align, Font};
use super::trail::Trail;
use crate::image::{Plane, Rect};
use crate::{Analysis, Config, Engine, Fixation, Frame, Heat, Layers, Map, Result, Size};

/// No map's scale falls under this share of saliency's, so an idle channel's noise stays dark.
const SCALE_FLOOR: f32 = 0.2;
/// Seconds for the heat to fade by half when nothing stands out, and to come back.
const PRESENCE_HALF_LIFE: f64 = 0.08;

/// Draws frames with their heat maps, targets and scanpath.
///
/// The gain and the scanpath carry over from one frame to the next.
#[derive(Clone)]
pub struct Compositor {
    layout: Layout,
    /// The layout, canvas, area and picture that `arrangement` was made for.
    arranged_for: Option<(Layout, Size, Size, Size)>,
    pub(super) arrangement: Arrangement,
    pub(super) unit: f32,
    pub(super) font: Font,
    layers: Layers,
    /// In the order of [`Map::ALL`].
    pub(super) scales: [Scale; Map::ALL.len()],
    /// 1 while something stands out, and 0 while the maps hold only noise.
    presence: f32,
    time: Option<f64>,
    trail: Trail,
}

impl Compositor {
    /// A compositor that shows this layout.
    pub fn new(layout: Layout) -> Self {
        let palette = palette::heat();
        Self {
            layout,
            arranged_for: None,
            arrangement: Arrangement::default(),
            unit: 1.0,
            font: Font::new(1.0),
            layers: Layers { background: BACKGROUND, picture: None, palette, heat: Vec::new() },
            scales: Default::default(),
            presence: 0.0,
            time: None,
            trail: Trail::default(),
        }
    }

    /// The layout in use.
    pub fn layout(&self) -> Layout {
        self.layout
    }

    /// Changes the layout from the next frame on.
    pub fn set_layout(&mut self, layout: Layout) {
        self.layout = layout;
    }

    /// Whether the stops of the scanpath stay and carry their numbers, as suits a still picture.
    pub fn set_numbered(&mut self, numbered: bool) {
        self.trail.lasting = numbered;
    }

    /// Shows these numbered fixations in place of the fading scanpath, until the next reset.
    pub fn set_scanpath(&mut self, scanpath: &[Fixation]) {
        self.trail.fix(scanpath);
    }

    /// Forgets the gain and the scanpath, as after a seek.
    pub fn reset(&mut self) {
        self.scales = Default::default();
        self.time = None;
        self.trail.clear();
    }

    /// Draws the frame that `engine` processed last, with its `analysis`, over the whole canvas.
    ///
    /// Pixels are 0x00RRGGBB. The canvas may have any size; see [`Layout::canvas_size`].
    pub fn render(
        &mut self,
        engine: &mut Engine,
        frame: &Frame,
        analysis: &Analysis,
        canvas: &mut Plane<u32>,
    ) -> Result<()> {
        self.render_above(0, engine, frame, analysis, canvas)
    }

    /// The same, leaving the last `footer` rows plain.
    pub(super) fn render_above(
        &mut self,
        footer: usize,
        engine: &mut Engine,
        frame: &Frame,
        analysis: &Analysis,
        canvas: &mut Plane<u32>,
    ) -> Result<()> {
        Frame::check_size(canvas.size())?;
        Frame::check_size(analysis.picture)?;
        self.arrange(canvas.size(), footer, analysis.picture);
        self.follow(analysis);
        engine.compose(frame, &self.layers, canvas)?;
        self.annotate(engine.config(), analysis, canvas);
        Ok(())
    }

    fn arrange(&mut self, canvas: Size, footer: usize, picture: Size) {
        let area = Size::new(canvas.width, canvas.height.saturating_sub(footer).max(1));
        let wanted = Some((self.layout, canvas, area, picture));
        if std::mem::replace(&mut self.arranged_for, wanted) == wanted {
            return;
        }
        if std::mem::replace(&mut self.unit, unit(canvas)) != self.unit {
            self.font = Font::new(self.unit);
        }
        self.arrangement = Arrangement::new(self.layout, area, picture, self.unit);
        let Arrangement { main, panels, .. } = &self.arrangement;
        let (map, overlay) =
            if let Layout::Map(map) = self.layout { (map, false) } else { (Map::Saliency, true) };
        let panels =
            panels.iter().map(|&(map, rect)| Heat { map, rect, gain: 0.0, overlay: false });
        self.layers.picture = overlay.then_some(*main);
        self.layers.heat = vec![Heat { map, rect: *main, gain: 0.0, overlay }];
        self.layers.heat.extend(panels);
    }

    /// Brings the gains and the scanpath up to this frame.
    fn follow(&mut self, analysis: &Analysis) {
        let before = self.time.replace(analysis.time).filter(|_| !analysis.cut);
        let seconds = before.map_or(f64::INFINITY, |time| (analysis.time - time).max(0.0));
        let present = !analysis.targets.is_empty();
        let (goal, kept) = (f32::from(present), (-seconds / PRESENCE_HALF_LIFE).exp2() as f32);
        self.presence = goal + (self.presence - goal) * kept;
        for (scale, map) in self.scales.iter_mut().zip(Map::ALL) {
            if let Some(map) = analysis.map(map).filter(|_| present) {
                scale.follow(peak(map), seconds);
            }
        }
        let saliency = self.scales[Map::Saliency.index()].top();
        for heat in &mut self.layers.heat {
            // Inhibition starts from nothing, and should be seen to build up.
            let floor = if heat.map == Map::Inhibition { 1.0 } else { SCALE_FLOOR };
            let top = self.scales[heat.map.index()].top().max(floor * saliency);
            heat.gain = if top.is_normal() { self.presence / top } else { 0.0 };
        }
        self.trail.follow(analysis);
    }

    fn annotate(&mut self, config: &Config, analysis: &Analysis, canvas: &mut Plane<u32>) {
        let (main, unit) = (self.arrangement.main, self.unit);
        let painter = Painter::new(canvas, main);
        let mut markers =
            Markers { painter, font: &mut self.font, picture: analysis.picture, unit };
        markers.saccades(&self.trail);
        if !self.trail.is_fixed() {
            for (rank, target) in analysis.targets.iter().enumerate().rev() {
                markers.target(target, rank == 0);
            }
        }
        markers.stops(&self.trail);

        for index in 0..self.arrangement.panels.len() {
            let (map, rect) = self.arrangement.panels[index];
            self.caption(canvas, self.above(rect), map, config);
        }
        if !self.arrangement.panels.is_empty() {
            self.title(canvas, self.above(main), analysis);
        } else if let Layout::Map(map) = self.layout {
            let (inset, name) = ((10.0 * unit) as usize, map.name());
            let width = self.font.width(format_args!("{name}")) + 60.0 * unit;
            let strip = Rect::new(inset, inset / 2, width as usize, (22.0 * unit) as usize);
            if strip.fits(main.size()) {
                let strip = Rect { x: main.x + strip.x, y: main.y + strip.y, ..strip };
                self.caption(canvas, strip, map, config);
            }
        }
    }

    /// The strip for a panel's caption.
    fn above(&self, panel: Rect) -> Rect {
        let rows = self.arrangement.caption.min(panel.y);
        Rect::new(panel.x, panel.y - rows, panel.width, rows)
    }

    /// A map's name, with a channel's color and weight.
    fn caption(&mut self, canvas: &mut Plane<u32>, strip: Rect, map: Map, config: &Config) {
        let (weight, color) = match map {
            Map::Channel(channel) => (config.weights[channel], Some(palette::of(channel))),
            Map::Inhibition => (config.attention.inhibition, None),
            Map::Inertia => (config.attention.inertia, None),
            Map::Saliency | Map::Attention => (1.0, None),
        };
        let (painter, unit, on) = (&mut Painter::new(canvas, strip), self.unit, weight > 0.0);
        let (mut x, y) = (strip.x as f32, strip.y as f32 + strip.height as f32 / 2.0);
        if let Some(color) = color {
            painter.disc((x + 4.5 * unit, y), 4.0 * unit, if on { color } else { TRACK });
            x += 14.0 * unit;
        }
        let (name, ink) = (map.name(), if on { TEXT } else { DIM });
        x += self.font.draw(painter, (x, y), Align::Left, ink, format_args!("{name}"));
        let end = ((strip.x + strip.width) as f32, y);
        if end.0 - x > 36.0 * unit && !on {
            self.font.draw(painter, end, Align::Right, DIM, format_args!("off"));
        } else if end.0 - x > 36.0 * unit && color.is_some() {
            let weight = (100.0 * weight).round() / 100.0;
            self.font.draw(painter, end, Align::Right, DIM, format_args!("×{weight}"));
        }
    }

    /// What is attended, above the dashboard's picture.
    fn title(&mut self, canvas: &mut Plane<u32>, strip: Rect, analysis: &Analysis) {
        let painter = &mut Painter::new(canvas, strip);
        let (x, y) = (strip.x as f32, strip.y as f32 + strip.height as f32 / 2.0);
        let x = x + self.font.draw(painter, (x, y), Align::Left, TEXT, format_args!("attention  "));
        let mut note = |text| self.font.draw(painter, (x, y), Align::Left, DIM, text);
        let (tx, ty) = analysis.targets.first().map_or((0.0, 0.0), |target| (target.x, target.y));
        let place = format_args!("at {tx:.0}, {ty:.0}");
        note(if analysis.targets.is_empty() { format_args!("nothing stands out") } else { place });
    }
}
