//! Decimation, pooling, interpolation and textures.

use std::ops::Range;

use saliens::image::Plane;
use saliens::ops::{Image, Place, Rgb};
use saliens::{Result, Size};

use crate::common::{ROUNDING, assert_near, assert_same, for_cases};

fn bilinear(size: Size, x: f64, y: f64, at: impl Fn(usize, usize) -> f32) -> f64 {
    let neighbors = |position: f64, n: usize| {
        let position = position.clamp(0.0, (n - 1) as f64);
        [(position as usize, 1.0 - position.fract()), (position.ceil() as usize, position.fract())]
    };
    let line = |y| {
        neighbors(x, size.width).map(|(x, share)| share * f64::from(at(x, y))).iter().sum::<f64>()
    };
    neighbors(y, size.height).map(|(y, share)| share * line(y)).iter().sum()
}

/// The maximum and the mean.
fn pooled(a: &Plane, columns: Range<usize>, rows: Range<usize>) -> (f32, f64) {
    let count = (columns.len() * rows.len()) as f64;
    let values = rows.flat_map(|y| a.row(y)[columns.clone()].iter().copied());
    (values.clone().fold(f32::MIN, f32::max), values.map(f64::from).sum::<f64>() / count)
}

fn divided(size: Size, by: Size) -> Size {
    Size::new((size.width / by.width).max(1), (size.height / by.height).max(1))
}

fn decimation_and_pooling(place: Place) -> Result<()> {
    for_cases(place, |case| {
        let (size, (p, a)) = (case.size, case.input::<f32>()?);
        for most in [2, 4, 9, 60, 600] {
            let (step, window) = (case.size_up_to(most.min(40), 5), case.size_up_to(most, most));
            let found = a.decimate(step.width, step.height)?;
            assert_same("decimate", &found, divided(size, step), |x, y| {
                p.at(x * step.width, y * step.height)
            });

            let outputs =
                Size::new(size.width.div_ceil(step.width), size.height.div_ceil(step.height));
            assert_same(
                &format!("max_pool {window} by {step}"),
                &a.max_pool(window, step)?,
                outputs,
                |x, y| {
                    let (x, y) = (x * step.width, y * step.height);
                    pooled(
                        &p,
                        x..size.width.min(x + window.width),
                        y..size.height.min(y + window.height),
                    )
                    .0
                },
            );

            let cells = divided(size, Size::new(most, most));
            let span = |i: usize, m: usize, n: usize| {
                i * (n / m)..if i + 1 == m { n } else { (i + 1) * (n / m) }
            };
            let cell = |x, y| {
                pooled(&p, span(x, cells.width, size.width), span(y, cells.height, size.height))
            };
            assert_same("local_max", &a.local_max(most)?, cells, |x, y| cell(x, y).0);
            assert_near("local_average", &a.local_average(most)?, cells, ROUNDING, |x, y| {
                cell(x, y).1
            });
        }
        assert_near(
            "average_2x2",
            &a.average_2x2()?,
            divided(size, Size::new(2, 2)),
            ROUNDING,
            |x, y| {
                pooled(&p, 2 * x..size.width.min(2 * x + 2), 2 * y..size.height.min(2 * y + 2)).1
            },
        );
        Ok(())
    })
}

fn interpolation(place: Place) -> Result<()> {
    for_cases(place, |case| {
        let (size, (p, a), (colors, rgb)) = (case.size, case.input::<f32>()?, case.input::<Rgb>()?);
        let gray = |x, y| bilinear(size, x, y, |x, y| p.at(x, y));
        let blue = |x, y| bilinear(size, x, y, |x, y| colors.at(x, y)[2]);
        for to in [
            case.size_up_to(size.width, size.height),
            case.size_up_to(2 * size.width, 3 * size.height),
            size,
        ] {
            let source =
                |i: usize, from: usize, to: usize| (i as f64 + 0.5) * from as f64 / to as f64 - 0.5;
            let (u, v) =
                (|x| source(x, size.width, to.width), |y| source(y, size.height, to.height));
            assert_near("rescale", &a.rescale(to)?, to, ROUNDING, |x, y| gray(u(x), v(y)));
            assert_near("rescale RGB", &rgb.rescale(to)?.components()?[2], to, ROUNDING, |x, y| {
                blue(u(x), v(y))
            });
            let found = a.resample(to, (9.5, -2.25), (-0.3, 0.7))?;
            assert_near("resample", &found, to, ROUNDING, |x, y| {
                gray(9.5 - 0.3 * x as f64, 0.7 * y as f64 - 2.25)
            });
        }
        let (x, y) = case.corner();
        for (dx, dy) in
            [(0.25, -1.5), (-2.75, 1.0), (0.0, 0.5), (x as f64, y as f64), (x as f64 + 0.5, 0.0)]
        {
            let shifted = |x: usize, y: usize, at: &dyn Fn(f64, f64) -> f64| {
                let (u, v) = (x as f64 - dx, y as f64 - dy);
                let inside = |at: f64, n: usize| (0.0..=(n - 1) as f64).contains(&at);
                if inside(u, size.width) && inside(v, size.height) { at(u, v) } else { 0.0 }
            };
            assert_near("shift", &a.shift(dx, dy)?, size, ROUNDING, |x, y| shifted(x, y, &gray));
            assert_near(
                "shift RGB",
                &rgb.shift(dx, dy)?.components()?[2],
                size,
                ROUNDING,
                |x, y| shifted(x, y, &blue),
            );
        }
        assert_same("a residue is no shift", &a.shift(-1e-16, 1e-16)?, size, |x, y| p.at(x, y));
        Ok(())
    })
}

fn textures(place: Place) -> Result<()> {
    for_cases(place, |case| {
        let (size, (p, mut a), to) = (case.size, case.input::<f32>()?, case.size_up_to(70, 40));
        let texture = a.texture()?;
        a.clear()?;
        // Sixteenths, whose products a texture unit holds exactly.
        let [xs, ys] = [size.width, size.height].map(|n| {
            Plane::from_fn(to, |_, _| case.random.i32(-32..16 * n as i32 + 32) as f32 / 16.0)
        });
        let found = texture.sample(&case.put(&xs)?, &case.put(&ys)?)?;
        assert_near("texture", &found, to, ROUNDING, |x, y| {
            bilinear(size, xs.at(x, y).into(), ys.at(x, y).into(), |x, y| p.at(x, y))
        });
        let nowhere = Image::filled(to, place, f32::NAN)?;
        assert_near("NaN", &texture.sample(&nowhere, &nowhere)?, to, ROUNDING, |_, _| {
            p.at(0, 0).into()
        });
        Ok(())
    })
}

on_both!(decimation_and_pooling, interpolation, textures);
