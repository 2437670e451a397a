//! Cards that lie over the picture for a while.

use super::{ACCENT, corners, holds};
use crate::image::{Plane, Rect};
use crate::view::Compositor;
use crate::view::paint::{Ink, Painter, Point};
use crate::view::palette::{self, BACKGROUND, DIM, TEXT, TRACK, WHITE};
use crate::view::text::Align;
use crate::{Analysis, Channel, Map};

const CARD: Ink = Ink(BACKGROUND, 0.97);

/// A heading, and under it keys with what they do.
pub(crate) type Help = (&'static str, &'static [(&'static str, &'static str)]);

pub(crate) struct Popups<'a> {
    /// Where to show the maps' values.
    pub pointer: Option<Point>,
    /// The channel whose weight the keys change.
    pub chosen: Channel,
    /// Empty while help is closed.
    pub help: &'a [Help],
    pub notice: Option<&'a str>,
}

impl Popups<'_> {
    pub(super) fn draw(&self, canvas: &mut Plane<u32>, view: &mut Compositor, analysis: &Analysis) {
        let whole = canvas.size().into();
        let painter = &mut Painter::new(canvas, whole);
        for &(map, rect) in &view.arrangement.panels {
            if map == Map::Channel(self.chosen) {
                let (from, to) = corners(rect);
                painter.outline(from, to, view.unit.round(), Ink(palette::of(self.chosen), 0.5));
            }
        }
        if !self.help.is_empty() {
            help(painter, view, self.help);
        } else if let Some(pointer) = self.pointer {
            probe(painter, view, analysis, pointer);
        }
        if let Some(text) = self.notice {
            notice(painter, view, text);
        }
    }
}

fn notice(painter: &mut Painter, view: &mut Compositor, text: &str) {
    let (((left, _), (right, bottom)), unit) = (corners(view.arrangement.main), view.unit);
    let half = view.font.width(format_args!("{text}")) / 2.0 + 14.0 * unit;
    let (x, y) = (((left + right) / 2.0).max(half), bottom - 30.0 * unit);
    painter.rounded((x - half, y - 15.0 * unit), (x + half, y + 15.0 * unit), 8.0 * unit, CARD);
    view.font.draw(painter, (x, y), Align::Center, TEXT, format_args!("{text}"));
}

/// The sections stand in as few columns as fit the height.
fn help(painter: &mut Painter, view: &mut Compositor, sections: &[Help]) {
    let (unit, font, (_, canvas)) = (view.unit, &mut view.font, corners(painter.clip()));
    let (line, pad, keys, column) = (21.0 * unit, 22.0 * unit, 84.0 * unit, 340.0 * unit);
    let height = |section: &Help| (section.1.len() as f32 + 1.6) * line;
    let tallest = |per_column: usize| {
        let columns = sections.chunks(per_column).map(|column| column.iter().map(height).sum());
        columns.fold(0.0, f32::max) - 0.6 * line + 2.0 * pad
    };
    let per_column = (1..=sections.len()).rfind(|&n| tallest(n) <= canvas.1).unwrap_or(1);
    let columns = sections.len().div_ceil(per_column) as f32;
    let size = (columns * column + 2.0 * pad, tallest(per_column));
    let from = (((canvas.0 - size.0) / 2.0).max(0.0), ((canvas.1 - size.1) / 2.0).max(0.0));
    painter.rounded(from, (from.0 + size.0, from.1 + size.1), 10.0 * unit, CARD);
    for (index, sections) in sections.chunks(per_column).enumerate() {
        let (x, mut y) = (from.0 + pad + index as f32 * column, from.1 + pad + line / 2.0);
        for (heading, rows) in sections {
            font.draw(painter, (x, y), Align::Left, DIM, format_args!("{heading}"));
            for (key, action) in *rows {
                y += line;
                font.draw(painter, (x, y), Align::Left, ACCENT, format_args!("{key}"));
                font.draw(painter, (x + keys, y), Align::Left, TEXT, format_args!("{action}"));
            }
            y += 1.6 * line;
        }
    }
}

/// Marks the pointer's place in every panel, and lists each channel's value there.
fn probe(painter: &mut Painter, view: &mut Compositor, analysis: &Analysis, pointer: Point) {
    let (unit, font, arrangement) = (view.unit, &mut view.font, &view.arrangement);
    let rects = arrangement.panels.iter().map(|&(_, rect)| rect).chain([arrangement.main]);
    let Some(under) = rects.clone().find(|&rect| holds(rect, pointer)) else { return };
    let u = (pointer.0 + 0.5 - under.x as f32) / under.width as f32;
    let v = (pointer.1 + 0.5 - under.y as f32) / under.height as f32;
    for Rect { x, y, width, height } in rects {
        let (x, y) = (x as f32 + u * width as f32, y as f32 + v * height as f32);
        let (x, y, arm) = (x.floor(), y.floor(), (5.0 * unit).round());
        painter.fill((x - arm, y), (x + arm + 1.0, y + 1.0), Ink(WHITE, 0.9));
        painter.fill((x, y - arm), (x + 1.0, y + arm + 1.0), Ink(WHITE, 0.9));
    }

    let value = |map: Map| {
        analysis.map(map).map_or(0.0, |plane| {
            let cell = |share: f32, cells: usize| ((share * cells as f32) as usize).min(cells - 1);
            plane.at(cell(u, plane.size().width), cell(v, plane.size().height))
        })
    };
    let (line, pad, offset) = (19.0 * unit, 10.0 * unit, 18.0 * unit);
    let (size, (_, canvas)) = ((226.0 * unit, 7.0 * line + 1.4 * pad), corners(painter.clip()));
    let beside = |at: f32, size: f32, room: f32| {
        if at + offset + size <= room { at + offset } else { (at - offset - size).max(0.0) }
    };
    let from = (beside(pointer.0, size.0, canvas.0), beside(pointer.1, size.1, canvas.1));
    painter.rounded(from, (from.0 + size.0, from.1 + size.1), 8.0 * unit, CARD);
    let (left, right, mut y) =
        (from.0 + pad, from.0 + size.0 - pad, from.1 + 0.7 * pad + line / 2.0);
    let (px, py) = (u * analysis.picture.width as f32, v * analysis.picture.height as f32);
    font.draw(painter, (left, y), Align::Left, DIM, format_args!("at {px:.0}, {py:.0}"));
    let top = value(Map::Saliency).max(view.scales[Map::Saliency.index()].top());
    // Saliency is the sum of the channels, unless it is a density: a far smaller number.
    let sum: f32 = Channel::ALL.map(|channel| value(Map::Channel(channel))).iter().sum();
    let density = analysis.targets.first().is_some_and(|target| target.channel == Channel::Gaze);
    let channels = Channel::ALL.map(|channel| (Map::Channel(channel), palette::of(channel)));
    for (map, color) in channels.into_iter().chain([(Map::Saliency, ACCENT)]) {
        y += line;
        let (value, name) = (value(map), map.name());
        font.draw(painter, (left, y), Align::Left, TEXT, format_args!("{name}"));
        let is_density = map == Map::Saliency && density;
        let (plain, small) = (format_args!("{value:.1}"), format_args!("{value:.1e}"));
        font.draw(painter, (right, y), Align::Right, TEXT, if is_density { small } else { plain });
        let top = if is_density { top } else { top.max(sum) }.max(f32::MIN_POSITIVE);
        let (start, length, half) = (left + 82.0 * unit, 74.0 * unit, 3.0 * unit);
        painter.fill((start, y - half), (start + length, y + half), TRACK);
        painter.fill((start, y - half), (start + length * (value / top).min(1.0), y + half), color);
    }
}
