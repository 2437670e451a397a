//! Convolution under each border rule.

use saliens::image::Plane;
use saliens::ops::{Along, Binomial, Border, Image, Place};
use saliens::{Result, Size};

use crate::common::{ROUNDING, assert_near, for_cases, get};

const BORDERS: [Border; 4] = [Border::Zero, Border::Clean, Border::Replicate, Border::Mean];

/// Σ kernel(i, j) · a(x + cx − i, y + cy − j), and the energy under the kernel.
fn convolved(
    a: &Plane,
    kernel: &Plane,
    [cx, cy]: [usize; 2],
    border: Border,
    x: usize,
    y: usize,
) -> (f64, f64) {
    let [mut sum, mut total, mut used, mut plain, mut count, mut energy] = [0.0; 6];
    for (j, row) in kernel.rows().enumerate() {
        for (i, weight) in row.iter().copied().map(f64::from).enumerate() {
            let (mut u, mut v) = ((x + cx) as isize - i as isize, (y + cy) as isize - j as isize);
            if border == Border::Replicate {
                (u, v) = (
                    u.clamp(0, a.size().width as isize - 1),
                    v.clamp(0, a.size().height as isize - 1),
                );
            }
            total += weight;
            if let Some(value) = get(a, u, v).map(f64::from) {
                (sum, used, plain) = (sum + weight * value, used + weight, plain + value);
                (count, energy) = (count + 1.0, energy + value * value);
            }
        }
    }
    match border {
        Border::Clean => (sum * total / used, energy),
        Border::Mean => (sum + (total - used) * plain / count, energy),
        Border::Zero | Border::Replicate => (sum, energy),
    }
}

fn separable(a: &Plane, taps: [&[f32]; 2], border: Border) -> Plane {
    let kernels = [Size::new(taps[0].len(), 1), Size::new(1, taps[1].len())];
    kernels.into_iter().zip(taps).fold(a.clone(), |a, (size, taps)| {
        let (kernel, center) = (
            Plane::from_fn(size, |x, y| taps[x + y]),
            [(size.width - 1) / 2, (size.height - 1) / 2],
        );
        Plane::from_fn(a.size(), |x, y| convolved(&a, &kernel, center, border, x, y).0 as f32)
    })
}

fn low_pass(place: Place) -> Result<()> {
    let nine = [1.0, 8.0, 28.0, 56.0, 70.0, 56.0, 28.0, 8.0, 1.0].map(|tap| tap / 256.0);
    assert_eq!(
        (Binomial::Three.taps(), Binomial::Nine.taps()),
        (&[0.25, 0.5, 0.25][..], &nine[..])
    );
    for_cases(place, |case| {
        let (size, (p, a)) = (case.size, case.input::<f32>()?);
        for kernel in [Binomial::Three, Binomial::Five, Binomial::Nine] {
            for (along, [sx, sy]) in [(Along::X, [2, 1]), (Along::Y, [1, 2]), (Along::Both, [2, 2])]
            {
                let taps = [sx, sy].map(|stride| if stride == 2 { kernel.taps() } else { &[1.0] });
                let (what, smooth) =
                    (format!("{kernel:?} {along:?}"), separable(&p, taps, Border::Clean));
                assert_near(&what, &a.low_pass(kernel, along)?, size, ROUNDING, |x, y| {
                    smooth.at(x, y).into()
                });
                let half = Size::new((size.width / sx).max(1), (size.height / sy).max(1));
                assert_near(&what, &a.low_pass_halve(kernel, along)?, half, ROUNDING, |x, y| {
                    smooth.at(sx * x, sy * y).into()
                });
            }
        }
        Ok(())
    })
}

fn separable_kernels(place: Place) -> Result<()> {
    for_cases(place, |case| {
        let (p, a) = case.input::<f32>()?;
        for (border, longest) in BORDERS.into_iter().flat_map(|border| [(border, 9), (border, 75)])
        {
            let lengths = case.size_up_to(longest, longest);
            let [x, y]: [Vec<f32>; 2] = [lengths.width, lengths.height]
                .map(|n| (0..n).map(|_| (0.1 + case.random.f32()) / n as f32).collect());
            let (what, expected) =
                (format!("{lengths} taps, {border:?}"), separable(&p, [&x, &y], border));
            let found = a.convolve_separable(&x, &y, border)?;
            assert_near(&what, &found, case.size, 2.0 * ROUNDING, |x, y| expected.at(x, y).into());
            let found =
                a.convolve_along(&x, Along::X, border)?.convolve_along(&y, Along::Y, border)?;
            assert_near(&what, &found, case.size, 2.0 * ROUNDING, |x, y| expected.at(x, y).into());
        }
        Ok(())
    })
}

fn full_kernels(place: Place) -> Result<()> {
    for_cases(place, |case| {
        let (p, a) = case.input::<f32>()?;
        for border in BORDERS {
            let longest = [7, 13, 40][case.random.usize(..3)];
            let size = case.size_up_to(longest, longest);
            let taps = Plane::from_fn(size, |_, _| (0.1 + case.random.f32()) / size.area() as f32);
            let (kernel, center) = (case.put(&taps)?, [size.width / 2, size.height / 2]);
            let (what, expected) = (format!("{size} taps, {border:?}"), |x, y| {
                convolved(&p, &taps, center, border, x, y)
            });
            assert_near(&what, &a.convolve(&kernel, border)?, case.size, 4.0 * ROUNDING, |x, y| {
                expected(x, y).0
            });
            if border == Border::Zero {
                let found = a.convolve_normalized(&(kernel.to(Place::Host)? * 1e3))?;
                assert_near(&what, &found, case.size, 4.0 * ROUNDING, |x, y| {
                    1e3 * expected(x, y).0.abs() / expected(x, y).1.sqrt()
                });
            }
        }
        Ok(())
    })
}

fn degenerate_sums_give_no_nan(place: Place) -> Result<()> {
    let (size, kernel) =
        (Size::new(20, 9), Image::from_slice(&[1.0, 0.0, -1.0], Size::new(3, 1), place)?);
    assert_eq!(Image::new(size, place)?.convolve_normalized(&kernel)?.to_vec()?, [0.0; 180]);
    let slope = Image::from_fn(size, |x, _| x as f32)?.to(place)?;
    for found in [
        slope.convolve(&kernel, Border::Clean)?,
        slope.convolve_along(&[1.0, 0.0, -1.0], Along::X, Border::Clean)?,
    ] {
        assert_near(
            "derivative",
            &found,
            size,
            0.0,
            |x, _| if x == 0 || x == 19 { 0.0 } else { 2.0 },
        );
    }
    Ok(())
}

on_both!(low_pass, separable_kernels, full_kernels, degenerate_sums_give_no_nan);
