//! Where the picture and the maps go on a canvas.

use crate::image::Rect;
use crate::{Channel, Map, Size};

/// What a canvas shows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Layout {
    /// The picture under its heat map.
    #[default]
    Overlay,
    /// The overlay, with panels for saliency, each channel, inhibition and inertia.
    Dashboard,
    /// One map, enlarged.
    Map(Map),
}

impl Layout {
    /// Every layout.
    pub fn all() -> impl Iterator<Item = Self> {
        [Self::Overlay, Self::Dashboard].into_iter().chain(Map::ALL.map(Self::Map))
    }

    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Overlay => "overlay",
            Self::Dashboard => "dashboard",
            Self::Map(map) => map.name(),
        }
    }

    /// Whether the engine needs [`Options::all_maps`](crate::Options::all_maps) for it.
    pub fn needs_all_maps(self) -> bool {
        !matches!(self, Self::Overlay | Self::Map(Map::Saliency))
    }

    /// A fitting canvas for a rendering of a picture of this size.
    pub fn canvas_size(self, picture: Size) -> Size {
        match self {
            Self::Dashboard if picture.longer_side() > 1280 => Size::new(1920, 1080),
            Self::Dashboard => Size::new(1280, 720),
            Self::Overlay | Self::Map(_) => picture,
        }
    }
}

impl std::fmt::Display for Layout {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.name())
    }
}

impl std::str::FromStr for Layout {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        Self::all().find(|layout| layout.name() == name).ok_or_else(|| {
            let names: Vec<_> = Self::all().map(Self::name).collect();
            format!("expected one of {}", names.join(", "))
        })
    }
}

/// The dashboard's panels: the three maps of attention, then the channels.
const PANELS: [Map; 8] = [
    Map::Saliency,
    Map::Inhibition,
    Map::Inertia,
    Map::Channel(Channel::Intensity),
    Map::Channel(Channel::Color),
    Map::Channel(Channel::Orientation),
    Map::Channel(Channel::Flicker),
    Map::Channel(Channel::Motion),
];

/// The scale of text, lines and gaps: 1 on a 1280x720 canvas.
pub(super) fn unit(canvas: Size) -> f32 {
    let (long, short) = (canvas.longer_side(), canvas.width.min(canvas.height));
    (long as f32 / 1280.0).min(short as f32 / 720.0).max(0.8)
}

/// A layout worked out for one canvas and one picture.
#[derive(Clone, Debug, Default)]
pub(super) struct Arrangement {
    /// The large picture or map, which carries the markers.
    pub main: Rect,
    /// Empty but in a dashboard that has room for them.
    pub panels: Vec<(Map, Rect)>,
    /// Rows of the caption above each panel.
    pub caption: usize,
}

impl Arrangement {
    /// Fills as much of `area` as keeps the picture's aspect.
    pub fn new(layout: Layout, area: Size, picture: Size, unit: f32) -> Self {
        let aspect = picture.width as f32 / picture.height as f32;
        let grid = Grid { aspect, gap: (10.0 * unit).round(), caption: (22.0 * unit).round() };
        let dashboard = (layout == Layout::Dashboard).then(|| grid.best(area)).flatten();
        dashboard.unwrap_or_else(|| Self { main: centered(picture, area), ..Self::default() })
    }
}

/// The largest rectangle of `picture`'s shape in the middle of `area`.
fn centered(picture: Size, area: Size) -> Rect {
    let ratio = |side: fn(Size) -> usize| side(area) as f64 / side(picture) as f64;
    let fitted = picture.scaled(ratio(|size| size.width).min(ratio(|size| size.height)));
    // A canvas rounded to even sides for an encoder is still filled.
    let snap = |side: usize, whole: usize| if side + 2 >= whole { whole } else { side };
    let (width, height) = (snap(fitted.width, area.width), snap(fitted.height, area.height));
    Rect::new((area.width - width) / 2, (area.height - height) / 2, width, height)
}

/// The ways to set eight panels around the main picture.
#[derive(Clone, Copy)]
enum Shape {
    /// Three at the right, five below.
    Corner,
    /// This many columns at the right.
    Beside(usize),
    /// This many columns below.
    Below(usize),
}

/// Left, top and width of a caption with its picture; the aspect gives the height.
type Tile = [f32; 3];

struct Grid {
    aspect: f32,
    gap: f32,
    caption: f32,
}

impl Grid {
    /// The shape that covers most of `area`, if its panels are large enough to read.
    fn best(&self, area: Size) -> Option<Arrangement> {
        let shapes =
            [Shape::Corner, Shape::Beside(2), Shape::Beside(4), Shape::Below(4), Shape::Below(2)];
        let readable = |rect: Rect| rect.width as f32 >= 3.0 * self.caption && rect.fits(area);
        let covered = |a: &Arrangement| {
            a.panels.iter().fold(2 * a.main.size().area(), |sum, (_, p)| sum + p.size().area())
        };
        let fitted = shapes.into_iter().map(|shape| self.fit(shape, area));
        fitted.filter(|a| a.panels.iter().all(|&(_, rect)| readable(rect))).max_by_key(covered)
    }

    fn fit(&self, shape: Shape, area: Size) -> Arrangement {
        let room = (area.width as f32 - 2.0 * self.gap, area.height as f32 - self.gap);
        let (mut low, mut high) = (0.0, room.0);
        while high - low > 0.25 {
            let middle = (low + high) / 2.0;
            let extent = self.extent(&self.tiles(shape, middle));
            *(if extent.0 <= room.0 && extent.1 <= room.1 { &mut low } else { &mut high }) = middle;
        }
        let tiles = self.tiles(shape, low);
        let extent = self.extent(&tiles);
        let left = (area.width as f32 - extent.0) / 2.0;
        let top = (room.1 - extent.1) / 2.0 + self.gap / 4.0 + self.caption;
        let [main, panels @ ..] = tiles.map(|[x, y, width]| {
            let edges = [left + x, top + y, left + x + width, top + y + width / self.aspect];
            let [x, y, right, bottom] = edges.map(|edge| edge.round() as usize);
            Rect::new(x, y, right.saturating_sub(x), bottom.saturating_sub(y))
        });
        let panels = PANELS.into_iter().zip(panels).collect();
        Arrangement { main, panels, caption: self.caption as usize }
    }

    /// The main picture at this width, then [`PANELS`].
    fn tiles(&self, shape: Shape, main: f32) -> [Tile; 9] {
        let (right, below) = (main + self.gap, self.height(main) + self.gap / 2.0);
        let stacked = |rows: usize| {
            (below / rows as f32 - self.gap / 2.0 - self.caption).max(0.0) * self.aspect
        };
        let abreast = |whole: f32, columns: usize| (whole + self.gap) / columns as f32 - self.gap;
        let cell = |(x, y): (f32, f32), width: f32, columns: usize, index: usize| {
            let (column, row) = ((index % columns) as f32, (index / columns) as f32);
            let down = self.height(width) + self.gap / 2.0;
            [x + column * (width + self.gap), y + row * down, width]
        };
        std::array::from_fn(|index| match (index.checked_sub(1), shape) {
            (None, _) => [0.0, 0.0, main],
            (Some(i @ 0..3), Shape::Corner) => cell((right, 0.0), stacked(3), 1, i),
            (Some(i), Shape::Corner) => {
                cell((0.0, below), abreast(right + stacked(3), 5), 5, i - 3)
            }
            (Some(i), Shape::Beside(n)) => cell((right, 0.0), stacked(PANELS.len() / n), n, i),
            (Some(i), Shape::Below(n)) => cell((0.0, below), abreast(main, n), n, i),
        })
    }

    fn height(&self, width: f32) -> f32 {
        self.caption + width / self.aspect
    }

    fn extent(&self, tiles: &[Tile]) -> (f32, f32) {
        let corners = tiles.iter().map(|&[x, y, width]| (x + width, y + self.height(width)));
        corners.fold((0.0, 0.0), |most, corner| (corner.0.max(most.0), corner.1.max(most.1)))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn rectangles_fit_keep_the_aspect_and_never_overlap(
            area in (1..2000usize, 1..2000usize),
            picture in (1..4000usize, 1..4000usize),
        ) {
            let (area, picture) = (Size::new(area.0, area.1), Size::new(picture.0, picture.1));
            let Arrangement { main, panels, .. } =
                Arrangement::new(Layout::Dashboard, area, picture, unit(area));
            let rects: Vec<_> = panels.iter().map(|&(_, rect)| rect).chain([main]).collect();
            for (index, a) in rects.iter().enumerate() {
                prop_assert!(a.fits(area), "{a:?}");
                let skew = (a.width * picture.height).abs_diff(a.height * picture.width);
                prop_assert!(skew <= 3 * (picture.width + picture.height), "{a:?}");
                for b in &rects[..index] {
                    let before = |a: &Rect, b: &Rect| a.x + a.width <= b.x || a.y + a.height <= b.y;
                    prop_assert!(before(a, b) || before(b, a), "{a:?} {b:?}");
                }
            }
        }
    }

    #[test]
    fn common_shapes_get_every_panel() {
        for (width, height) in [(1920, 1080), (640, 480), (1080, 1920), (1920, 800), (64, 64)] {
            let (area, picture) = (Size::new(1280, 720), Size::new(width, height));
            assert_eq!(Arrangement::new(Layout::Dashboard, area, picture, 1.0).panels.len(), 8);
        }
    }
}
