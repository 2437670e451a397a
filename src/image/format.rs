//! Where a frame's samples lie in memory.

use super::Size;

/// What the three components are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ColorModel {
    /// One component; the other two are ignored.
    Gray,
    /// Red, green, blue.
    Rgb,
    /// Luma, blue chroma, red chroma.
    Yuv,
}

/// Where one component's samples lie in each row of a plane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Component {
    /// The plane, 0 to 2.
    pub plane: usize,
    /// Samples before the first one.
    pub offset: usize,
    /// Samples from one to the next.
    pub step: usize,
}

/// The memory layout of a frame. The constants name the usual ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PixelFormat {
    /// What the components are.
    pub model: ColorModel,
    /// Where each lies.
    pub components: [Component; 3],
    /// The second and third components have one sample per 2^this pixels, along x and y.
    pub chroma_shift: [u8; 2],
    /// Significant bits, 8 to 16. Above 8, a sample is two bytes in the machine's order.
    pub depth: u8,
    /// Unused low bits of a two-byte sample (6 for P010).
    pub low_bits: u8,
}

impl PixelFormat {
    /// One byte a pixel.
    pub const GRAY: Self = Self::new(ColorModel::Gray, [(0, 0, 1); 3], [0, 0]);
    /// Red, green, blue.
    pub const RGB: Self = Self::new(ColorModel::Rgb, [(0, 0, 3), (0, 1, 3), (0, 2, 3)], [0, 0]);
    /// Blue, green, red, as in OpenCV.
    pub const BGR: Self = Self::new(ColorModel::Rgb, [(0, 2, 3), (0, 1, 3), (0, 0, 3)], [0, 0]);
    /// Red, green, blue and an ignored byte.
    pub const RGBX: Self = Self::new(ColorModel::Rgb, [(0, 0, 4), (0, 1, 4), (0, 2, 4)], [0, 0]);
    /// Blue, green, red and an ignored byte.
    pub const BGRX: Self = Self::new(ColorModel::Rgb, [(0, 2, 4), (0, 1, 4), (0, 0, 4)], [0, 0]);
    /// A luma plane, and a half-size plane of chroma pairs.
    pub const NV12: Self = Self::new(ColorModel::Yuv, [(0, 0, 1), (1, 0, 2), (1, 1, 2)], [1, 1]);
    /// A luma plane and two half-size chroma planes (I420).
    pub const YUV420: Self = Self::new(ColorModel::Yuv, [(0, 0, 1), (1, 0, 1), (2, 0, 1)], [1, 1]);
    /// Y U Y V for each two pixels.
    pub const YUYV: Self = Self::new(ColorModel::Yuv, [(0, 0, 2), (0, 1, 4), (0, 3, 4)], [1, 0]);

    const fn new(model: ColorModel, at: [(usize, usize, usize); 3], chroma_shift: [u8; 2]) -> Self {
        const fn component((plane, offset, step): (usize, usize, usize)) -> Component {
            Component { plane, offset, step }
        }
        let components = [component(at[0]), component(at[1]), component(at[2])];
        Self { model, components, chroma_shift, depth: 8, low_bits: 0 }
    }

    /// The same layout with `depth` significant bits a sample.
    pub const fn with_depth(self, depth: u8) -> Self {
        Self { depth, ..self }
    }

    /// The components that count: one for gray, else three.
    pub fn used_components(&self) -> &[Component] {
        &self.components[..if self.model == ColorModel::Gray { 1 } else { 3 }]
    }

    /// The number of planes.
    pub fn planes(&self) -> usize {
        self.used_components().iter().fold(0, |planes, c| planes.max(c.plane + 1))
    }

    /// Bytes in one sample.
    pub const fn sample_bytes(&self) -> usize {
        if self.depth > 8 { 2 } else { 1 }
    }

    /// Pixels for each sample of a component, along x and y.
    pub fn subsampling(&self, component: usize) -> [usize; 2] {
        self.chroma_shift.map(|shift| if component == 0 { 1 } else { 1 << shift })
    }

    /// Columns and rows of a component in a frame of this size.
    pub fn component_size(&self, component: usize, frame: Size) -> Size {
        let [x, y] = self.subsampling(component);
        Size::new(frame.width.div_ceil(x), frame.height.div_ceil(y))
    }

    /// Bytes in a row, and rows, of a tightly packed plane in a frame of this size.
    pub fn plane_size(&self, plane: usize, frame: Size) -> Size {
        let held = self.used_components().iter().enumerate().filter(|(_, c)| c.plane == plane);
        held.fold(Size::default(), |most, (index, component)| {
            let size = self.component_size(index, frame);
            let bytes = size.width * component.step * self.sample_bytes();
            Size::new(most.width.max(bytes), most.height.max(size.height))
        })
    }

    pub(crate) fn is_valid(&self) -> bool {
        let components = self.used_components();
        let rows = |index: usize| (components[index].plane, self.subsampling(index)[1]);
        let pairs = (0..components.len()).flat_map(|a| (0..a).map(move |b| (a, b)));
        components.iter().all(|c| c.plane < 3 && c.offset < c.step && c.step <= 8)
            && (0..self.planes()).all(|plane| components.iter().any(|c| c.plane == plane))
            && self.chroma_shift.iter().all(|&shift| shift <= 2)
            && pairs.map(|(a, b)| (rows(a), rows(b))).all(|(a, b)| a.0 != b.0 || a.1 == b.1)
            && (8..=16).contains(&self.depth)
            && usize::from(self.depth) + usize::from(self.low_bits) <= 8 * self.sample_bytes()
    }
}
