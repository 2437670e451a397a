//! Center − surround, attenuation, modulation, pyramids and attention maps.

use saliens::ops::{Binomial, Contrast, Image, Place};
use saliens::{Result, Size};

use crate::common::{ROUNDING, assert_near, assert_same, for_cases};

fn fade(size: Size, border: usize, x: usize, y: usize) -> f64 {
    let border = border.min(size.width / 2).min(size.height / 2);
    let ramp = |i: usize, n: usize| ((i + 1).min(n - i) as f64 / (border + 1) as f64).min(1.0);
    ramp(x, size.width) * ramp(y, size.height)
}

fn center_surround(place: Place) -> Result<()> {
    for_cases(place, |case| {
        let (size, (p, center)) = (case.size, case.input::<f32>()?);
        for small in [case.size_up_to(size.width, size.height), size.scaled(0.124)] {
            let (q, surround) = case.input_of::<f32>(small)?;
            let index = |i: usize, n: usize, m: usize| (i / (n / m)).min(m - 1);
            let d = |x, y| {
                p.at(x, y)
                    - q.at(index(x, size.width, small.width), index(y, size.height, small.height))
            };
            let [contrast, [on, off]] = [
                [Contrast::Absolute, Contrast::Rectified]
                    .map(|form| center.center_surround(&surround, form).unwrap()),
                center.center_surround_on_off(&surround)?,
            ];
            assert_same("absolute", &contrast[0], size, |x, y| d(x, y).abs());
            assert_same("rectified", &contrast[1], size, |x, y| d(x, y).max(0.0));
            assert_same("on", &on, size, |x, y| d(x, y).max(0.0));
            assert_same("off", &off, size, |x, y| (-d(x, y)).max(0.0));
            assert_near(
                "attenuated",
                &center.center_surround(&surround, Contrast::Attenuated)?,
                size,
                ROUNDING,
                |x, y| f64::from(d(x, y).abs()) * fade(size, size.longer_side() / 20, x, y),
            );
        }
        Ok(())
    })
}

fn functions_of_position(place: Place) -> Result<()> {
    for_cases(place, |case| {
        let (size, (p, a)) = (case.size, case.input::<f32>()?);
        let value = |x, y| f64::from(p.at(x, y));
        for border in [0, 1, 5, usize::MAX] {
            let mut faded = case.put(&p)?;
            faded.attenuate_borders(border)?;
            assert_near("attenuate", &faded, size, ROUNDING, |x, y| {
                value(x, y) * fade(size, border, x, y)
            });
        }

        let phase = |x: usize, y: usize| {
            7.5 * (x as f64 - (size.width / 2) as f64)
                - 1.25 * (y as f64 - (size.height / 2) as f64)
        };
        for (found, wave) in a.modulate((7.5, -1.25), 3.0)?.iter().zip([f64::cos, f64::sin]) {
            assert_near("modulate", found, size, ROUNDING, |x, y| {
                3.0 * value(x, y) * wave(phase(x, y))
            });
        }

        let bell = |x: usize, y: usize| {
            300.0 * (-((x as f64 - 2.5).powi(2) + (y as f64 + 1.0).powi(2)) / 72.0).exp()
        };
        assert_near(
            "inertia",
            &Image::inertia_map(size, place, (2.5, -1.0), 6.0, 300.0)?,
            size,
            ROUNDING,
            bell,
        );
        let mut inhibition = a;
        inhibition.inhibit(0.5, (2.5, -1.0), 6.0, 300.0)?;
        assert_near("inhibition", &inhibition, size, ROUNDING, |x, y| {
            (0.5 * value(x, y) + bell(x, y)).clamp(0.0, 255.0)
        });
        Ok(())
    })
}

fn pyramids_of_a_flat_image(place: Place) -> Result<()> {
    let flat = Image::filled(Size::new(37, 5), place, 8.0)?;
    let sizes = [(37, 5), (18, 2), (9, 1), (4, 1), (2, 1), (1, 1), (1, 1)];
    let pyramids = [
        flat.gaussian_pyramid(7, Binomial::Nine)?,
        flat.laplacian_pyramid(7, Binomial::Five)?,
        flat.oriented_pyramid(7, 30.0)?,
    ];
    for (pyramid, value) in pyramids.iter().zip([8.0, 0.0, 0.0]) {
        assert_eq!(pyramid.len(), sizes.len());
        for (level, (width, height)) in pyramid.iter().zip(sizes) {
            assert_near("level", level, Size::new(width, height), 1e-4, |_, _| value);
        }
    }
    Ok(())
}

fn oriented_energy_prefers_its_angle(place: Place) -> Result<()> {
    let stripes =
        Image::from_fn(Size::new(40, 40), |_, y| [0.0, 1.0, 0.0, -1.0][y % 4])?.to(place)?;
    let energy =
        |degrees| stripes.oriented_energy(std::f32::consts::FRAC_PI_2, degrees, 2.0)?.mean().get();
    assert!((energy(0.0)? - 1.0).abs() < 0.02 && energy(90.0)? < 0.05);
    Ok(())
}

on_both!(
    center_surround,
    functions_of_position,
    pyramids_of_a_flat_image,
    oriented_energy_prefers_its_angle
);
