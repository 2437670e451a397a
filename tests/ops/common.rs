//! Seeded cases on odd, tiny and pitched images, and comparison with plain loops.

use fastrand::Rng;
use saliens::image::{Float, Pixel, Plane};
use saliens::ops::{Image, Place};
use saliens::{Result, Size};

/// Rounding in single precision, as a share of the largest expected value.
pub const ROUNDING: f64 = 1e-5;

/// Tiny sides, and those around a vector, a warp's run and a block's tile.
const SIZES: [(usize, usize); 14] = [
    (1, 1),
    (1, 7),
    (2, 2),
    (3, 5),
    (4, 4),
    (9, 1),
    (17, 17),
    (64, 32),
    (65, 33),
    (121, 9),
    (128, 10),
    (257, 19),
    (1080, 3),
    (5, 1080),
];

/// Random inputs of one size.
pub struct Case {
    pub size: Size,
    pub place: Place,
    pub random: Rng,
    /// Inputs are unaligned windows into larger images, which are kept here with the window's corner.
    windows: Option<Vec<(Image, usize, Size)>>,
}

/// Runs `check` on fixed and random sizes, each with pooled and with wrapped inputs.
/// `SALIENS_FEW_CASES` keeps a quarter of the sizes, for runs under compute-sanitizer.
pub fn for_cases(place: Place, mut check: impl FnMut(&mut Case) -> Result<()>) -> Result<()> {
    let mut random = Rng::with_seed(1);
    let drawn: Vec<_> = (0..8).map(|_| (random.usize(1..150), random.usize(1..50))).collect();
    let every = if std::env::var_os("SALIENS_FEW_CASES").is_some() { 4 } else { 1 };
    for (width, height) in SIZES.into_iter().chain(drawn).skip(every - 1).step_by(every) {
        for wrapped in [false, true] {
            let size = Size::new(width, height);
            // The pool then hands out NaN, in the pixels and in their padding.
            let poison =
                || Image::filled(Size::new(width.next_multiple_of(32), height), place, f32::NAN);
            drop([poison()?, poison()?, poison()?, poison()?]);
            let mut case =
                Case { size, place, random: random.fork(), windows: wrapped.then(Vec::new) };
            check(&mut case)?;
            case.check_surroundings()?;
        }
    }
    Ok(())
}

impl Case {
    /// Samples in −100..155, on the host and in the case's place.
    pub fn input<T: Float>(&mut self) -> Result<(Plane<T>, Image<T>)> {
        self.input_of(self.size)
    }

    pub fn input_of<T: Float>(&mut self, size: Size) -> Result<(Plane<T>, Image<T>)> {
        let mut plane = Plane::<T>::new(size);
        let samples: &mut [f32] = bytemuck::cast_slice_mut(plane.padded_mut());
        samples.fill_with(|| 255.0 * self.random.f32() - 100.0);
        let image = self.put(&plane)?;
        Ok((plane, image))
    }

    pub fn put<T: Float>(&mut self, plane: &Plane<T>) -> Result<Image<T>> {
        let Some(windows) = &mut self.windows else { return Image::from_plane(plane, self.place) };
        let samples = Size::new(plane.size().width * T::CHANNELS, plane.size().height);
        let left = [1, 4][self.random.usize(..2)];
        let whole =
            Image::filled(Size::new(samples.width + 8, samples.height + 2), self.place, f32::NAN)?;
        let corner = whole.as_ptr().cast_mut().wrapping_byte_add(whole.pitch() + 4 * left);
        // SAFETY: the window lies in `whole`, which outlives it and is read only afterward.
        let mut window =
            unsafe { Image::from_raw(corner.cast(), plane.size(), whole.pitch(), self.place) }?;
        window.copy_from(&Image::from_plane(plane, Place::Host)?)?;
        windows.push((whole, left, samples));
        Ok(window)
    }

    /// A corner that may lie beyond any edge.
    pub fn corner(&mut self) -> (isize, isize) {
        let [x, y] = [self.size.width, self.size.height].map(|n| n as isize);
        (self.random.isize(-x..=x), self.random.isize(-y..=y))
    }

    pub fn size_up_to(&mut self, width: usize, height: usize) -> Size {
        Size::new(self.random.usize(1..=width), self.random.usize(1..=height))
    }

    fn check_surroundings(&self) -> Result<()> {
        for (whole, left, size) in self.windows.iter().flatten() {
            let mut rest = whole.clone();
            rest.fill_rect((*left as isize, 1), *size, f32::NAN)?;
            assert!(
                rest.to_vec()?.iter().all(|v| v.is_nan()),
                "something wrote around a {size} window"
            );
        }
        Ok(())
    }
}

/// The pixel at (x, y), if there is one.
pub fn get<T: Pixel>(plane: &Plane<T>, x: isize, y: isize) -> Option<T> {
    let (x, y) = (x as usize, y as usize);
    (x < plane.size().width && y < plane.size().height).then(|| plane.at(x, y))
}

/// Compares with `expected(x, y)`, and names the worst pixel.
#[track_caller]
pub fn assert_near(
    what: &str,
    found: &Image,
    size: Size,
    tolerance: f64,
    expected: impl Fn(usize, usize) -> f64,
) {
    assert_eq!(found.size(), size, "{what}");
    let (found, expected) = (found.to_plane().unwrap(), Plane::from_fn(size, expected));
    let scale = expected.samples().fold(f64::MIN_POSITIVE, |scale, value| scale.max(value.abs()));
    let errors = found.samples().zip(expected.samples()).map(|(a, b)| (f64::from(a) - b).abs());
    let (index, error) = errors.enumerate().max_by(|a, b| a.1.total_cmp(&b.1)).unwrap();
    let (x, y) = (index % size.width, index / size.width);
    assert!(
        error <= tolerance * scale.max(1.0),
        "{what} at {size}: {} for {} at {x},{y}; the scale is {scale}",
        found.at(x, y),
        expected.at(x, y)
    );
}

#[track_caller]
pub fn assert_same<T: Pixel + PartialEq + std::fmt::Debug>(
    what: &str,
    found: &Image<T>,
    size: Size,
    expected: impl Fn(usize, usize) -> T,
) {
    assert_eq!(found.size(), size, "{what}");
    for (i, found) in found.to_vec().unwrap().into_iter().enumerate() {
        let (x, y) = (i % size.width, i / size.width);
        assert_eq!(found, expected(x, y), "{what} at {size}, pixel {x},{y}");
    }
}
