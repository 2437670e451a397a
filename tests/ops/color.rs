//! Color operators.

use saliens::image::Plane;
use saliens::ops::{Bayer, Image, Place, Rgb};
use saliens::{Result, Size};

use crate::common::{ROUNDING, assert_near, assert_same, for_cases};

/// Each order, and the color of each pixel of a 2×2 block.
const ORDERS: [(Bayer, [usize; 4]); 4] = [
    (Bayer::Rggb, [0, 1, 1, 2]),
    (Bayer::Grbg, [1, 0, 2, 1]),
    (Bayer::Gbrg, [1, 2, 0, 1]),
    (Bayer::Bggr, [2, 1, 1, 0]),
];

fn components_and_luminance(place: Place) -> Result<()> {
    for_cases(place, |case| {
        let (size, (p, picture)) = (case.size, case.input::<Rgb>()?);
        let [r, g, b] = picture.components()?;
        assert_same("green", &g, size, |x, y| p.at(x, y)[1]);
        assert_same("swapped", &Image::from_components([&b, &r, &g])?, size, |x, y| {
            [2, 0, 1].map(|c| p.at(x, y)[c])
        });
        assert_same("luminance", &picture.luminance()?, size, |x, y| {
            p.at(x, y).iter().sum::<f32>() / 3.0
        });
        assert_same("ntsc", &picture.luminance_ntsc()?, size, |x, y| {
            let [r, g, b] = p.at(x, y);
            (0.298936 * r + 0.587043 * g + 0.114021 * b).round()
        });
        Ok(())
    })
}

fn opponency(place: Place) -> Result<()> {
    for_cases(place, |case| {
        let p = Plane::from_fn(case.size, |x, y| {
            [(); 3].map(|()| if x == y { 0.0 } else { case.random.u8(..).into() })
        });
        let picture = case.put::<Rgb>(&p)?;
        for (darkness, low, high) in [(0.0, 0.0, 255.0), (90.0, 2.0, 50.0)] {
            let expected = |x, y| {
                let [r, g, b] = p.at(x, y).map(f64::from);
                let k = |part: f64| ((high - low) * part / (r + g + b)).clamp(low, high);
                let beta = b - (r + g) / 2.0;
                if r + g + b < 3.0 * darkness || r + g + b == 0.0 {
                    return [low; 2];
                }
                [
                    k(r - (g + b) / 2.0) - k(g - (r + b) / 2.0),
                    k(beta) - k(-2.0 * (beta + (r - g).abs())),
                ]
            };
            for (i, found) in
                picture.opponency(darkness as f32, low as f32..=high as f32)?.iter().enumerate()
            {
                assert_near("opponency", found, case.size, ROUNDING, |x, y| expected(x, y)[i]);
            }
        }
        Ok(())
    })
}

fn demosaic(place: Place) -> Result<()> {
    for_cases(place, |case| {
        let (size, (p, mosaic)) = (case.size, case.input::<f32>()?);
        if size.width.min(size.height) < 2 {
            assert!(mosaic.demosaic(Bayer::Rggb).is_err());
            return Ok(());
        }
        let mirror = |i: isize, n: usize| {
            let i = i.rem_euclid(2 * n as isize - 2) as usize;
            i.min(2 * n - 2 - i)
        };
        for (order, colors) in ORDERS {
            let expected = |x: usize, y: usize, c: usize| {
                let at = |dx, dy| {
                    f64::from(p.at(
                        mirror(x as isize + dx, size.width),
                        mirror(y as isize + dy, size.height),
                    ))
                };
                let color = |x: usize, y: usize| colors[y % 2 * 2 + x % 2];
                let (f, h, v) =
                    (at(0, 0), |d: isize| at(-d, 0) + at(d, 0), |d: isize| at(0, -d) + at(0, d));
                let diagonal = at(-1, -1) + at(1, -1) + at(-1, 1) + at(1, 1);
                let eighths = match color(x, y) {
                    own if own == c => 8.0 * f,
                    _ if c == 1 => 4.0 * f + 2.0 * (h(1) + v(1)) - h(2) - v(2),
                    1 if color(x + 1, y) == c => {
                        5.0 * f + 4.0 * h(1) - h(2) - diagonal + 0.5 * v(2)
                    }
                    1 => 5.0 * f + 4.0 * v(1) - v(2) - diagonal + 0.5 * h(2),
                    _ => 6.0 * f + 2.0 * diagonal - 1.5 * (h(2) + v(2)),
                };
                (eighths / 8.0).clamp(0.0, 255.0)
            };
            for (c, found) in mosaic.demosaic(order)?.components()?.iter().enumerate() {
                assert_near(&format!("{order:?}"), found, size, ROUNDING, |x, y| expected(x, y, c));
            }
        }
        Ok(())
    })
}

fn demosaic_restores_a_flat_color(place: Place) -> Result<()> {
    let (size, color) = (Size::new(19, 6), [200.0, 90.0, 16.0]);
    for (order, colors) in ORDERS {
        let mosaic = Image::from_fn(size, |x, y| color[colors[y % 2 * 2 + x % 2]])?.to(place)?;
        assert_same("flat", &mosaic.demosaic(order)?, size, |_, _| color);
    }
    Ok(())
}

on_both!(components_and_luminance, opponency, demosaic, demosaic_restores_a_flat_color);
