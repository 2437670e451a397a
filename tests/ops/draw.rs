//! Crop, paste, overlay and fill, at every edge and for every pixel type.

use std::fmt::Debug;

use saliens::image::{Float, Pixel};
use saliens::ops::{Image, Place, Rgb};
use saliens::{Result, Size};

use crate::common::{Case, assert_same, for_cases, get};

fn check<T: Pixel + PartialEq + Debug>(
    case: &mut Case,
    mut canvas: Image<T>,
    patch: &Image<T>,
    ink: T,
) -> Result<()> {
    let q = patch.to_plane()?;
    for at in [case.corner(), case.corner(), (0, 0), (16, 1), (isize::MIN, 0), (0, isize::MAX)] {
        let (p, size) = (canvas.to_plane()?, patch.size());
        let found = canvas.crop(at, size)?;
        assert_same("crop", &found, size, |x, y| {
            get(&p, at.0.saturating_add(x as isize), at.1.saturating_add(y as isize))
                .unwrap_or(T::zeroed())
        });
        let over = |x: usize, y: usize| {
            get(&q, (x as isize).saturating_sub(at.0), (y as isize).saturating_sub(at.1))
        };
        canvas.fill_rect(at, size, ink)?;
        assert_same("fill_rect", &canvas, case.size, |x, y| over(x, y).map_or(p.at(x, y), |_| ink));
        canvas.paste(patch, at)?;
        assert_same("paste", &canvas, case.size, |x, y| over(x, y).unwrap_or(p.at(x, y)));
    }
    Ok(())
}

fn check_floats<T: Float + PartialEq + Debug>(
    case: &mut Case,
    ink: T,
    byte_ink: T::Bytes,
) -> Result<()>
where
    T::Bytes: PartialEq + Debug,
{
    let size = case.size_up_to(2 * case.size.width, 2 * case.size.height);
    let ((p, mut canvas), (q, patch), at) =
        (case.input::<T>()?, case.input_of::<T>(size)?, case.corner());
    canvas.overlay(&patch, at)?;
    let shows = |pixel: &T| bytemuck::cast_slice::<T, f32>(&[*pixel]).iter().sum::<f32>() > 0.0;
    assert_same("overlay", &canvas, case.size, |x, y| {
        get(&q, x as isize - at.0, y as isize - at.1).filter(shows).unwrap_or(p.at(x, y))
    });
    check(case, canvas.to_u8()?, &patch.to_u8()?, byte_ink)?;
    check(case, canvas, &patch, ink)
}

fn gray(place: Place) -> Result<()> {
    for_cases(place, |case| check_floats::<f32>(case, 7.5, 7))
}

fn color(place: Place) -> Result<()> {
    for_cases(place, |case| check_floats::<Rgb>(case, [1.0, 2.0, 3.0], [1, 2, 3]))
}

fn onto_itself(place: Place) -> Result<()> {
    let size = Size::new(40, 3);
    let mut a = Image::from_fn(size, |x, _| x as f32)?.to(place)?;
    a.paste(&a.clone(), (1, 0))?;
    assert_same("paste", &a, size, |x, _| x.saturating_sub(1) as f32);
    a.fill_rect((-5, -5), Size::new(usize::MAX, usize::MAX), 2.0)?;
    assert_same("fill", &a, size, |_, _| 2.0);
    Ok(())
}

on_both!(gray, color, onto_itself);
