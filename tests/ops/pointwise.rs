//! Arithmetic, reductions and random numbers.

use saliens::image::Plane;
use saliens::ops::{Extreme, Image, Place, Random, Rgb, Scalar};
use saliens::{Result, Size};

use crate::common::{ROUNDING, assert_near, assert_same, for_cases};

fn signs(place: Place) -> Result<()> {
    for_cases(place, |case| {
        let (size, (p, a), (q, b)) = (case.size, case.input::<f32>()?, case.input::<f32>()?);
        let (three, (colors, rgb)) = (Scalar::new(3.0, place), case.input::<Rgb>()?);
        macro_rules! check {
            ($($sign:tt $assign:tt),+) => {$({
                let what = stringify!($sign);
                assert_same(what, &(&a $sign &b), size, |x, y| p.at(x, y) $sign q.at(x, y));
                assert_same(what, &(a.clone() $sign 3.0), size, |x, y| p.at(x, y) $sign 3.0);
                assert_same(what, &(&a $sign &three), size, |x, y| p.at(x, y) $sign 3.0);
                assert_same(what, &(3.0 $sign &a), size, |x, y| 3.0 $sign p.at(x, y));
                assert_same(what, &(three.clone() $sign &a), size, |x, y| 3.0 $sign p.at(x, y));
                assert_same(what, &(&rgb $sign 3.0), size, |x, y| colors.at(x, y).map(|v| v $sign 3.0));
                assert_eq!((7.0 $sign (three.clone() $sign 2.0) $sign three.clone()).get()?, 7.0 $sign (3.0 $sign 2.0) $sign 3.0);
                let mut c = case.put(&p)?;
                let address = c.as_ptr();
                c $assign &b;
                c $assign 3.0;
                c $assign &three;
                assert_eq!(c.as_ptr(), address);
                assert_same(what, &c, size, |x, y| p.at(x, y) $sign q.at(x, y) $sign 3.0 $sign 3.0);
            })+};
        }
        check!(+ +=, - -=, * *=, / /=);
        Ok(())
    })
}

fn functions(place: Place) -> Result<()> {
    for_cases(place, |case| {
        let (size, (p, a), (q, b)) = (case.size, case.input::<f32>()?, case.input::<f32>()?);
        assert_same("maximum", &a.maximum(&b)?, size, |x, y| p.at(x, y).max(q.at(x, y)));
        assert_same("minimum", &a.minimum(9.0)?, size, |x, y| p.at(x, y).min(9.0));
        assert_same("sqrt", &a.abs()?.sqrt()?, size, |x, y| p.at(x, y).abs().sqrt());
        assert_same("square", &a.square()?, size, |x, y| p.at(x, y) * p.at(x, y));
        assert_same("rectify", &a.rectify()?, size, |x, y| p.at(x, y).max(0.0));
        assert_near("energy", &a.quadrature_energy(&b)?, size, ROUNDING, |x, y| {
            p.at(x, y).hypot(q.at(x, y)).into()
        });
        let byte = |x, y| (2.0 * p.at(x, y)).round_ties_even() as u8;
        assert_same("to_u8", &(&a * 2.0).to_u8()?, size, byte);
        assert_same("to_f32", &(&a * 2.0).to_rgb()?.to_u8()?.to_f32()?, size, |x, y| {
            [byte(x, y).into(); 3]
        });

        let (low, high) =
            (p.samples().fold(f32::MAX, f32::min), p.samples().fold(f32::MIN, f32::max));
        let share =
            |x, y| if high > low { f64::from((p.at(x, y) - low) / (high - low)) } else { 0.0 };
        assert_near("normalize", &a.normalize(1.0..=10.0)?, size, ROUNDING, |x, y| {
            1.0 + 9.0 * share(x, y)
        });
        let mut c = b;
        c.clamp_in_place(-20.0..=50.0)?;
        c.abs_in_place()?;
        assert_same("in place", &c, size, |x, y| q.at(x, y).clamp(-20.0, 50.0).abs());
        c.normalize_in_place(5.0..=5.0)?;
        c.rectify_in_place()?;
        assert_same("no range", &c, size, |_, _| 5.0);
        assert_same(
            "flat",
            &Image::filled(size, place, 7.0)?.normalize(1.0..=10.0)?,
            size,
            |_, _| 1.0,
        );
        Ok(())
    })
}

fn not_a_number(place: Place) -> Result<()> {
    let values: Vec<_> = [f32::NAN, -2.0, 300.0, f32::NAN].repeat(25);
    let a = Image::from_slice(&values, Size::new(100, 1), place)?;
    assert!(a.rectify()?.to_vec()?[0].is_nan() && a.clamp(0.0..=1.0)?.to_vec()?[3].is_nan());
    assert_eq!((a.min().get()?, a.max().get()?, a.find_max().get()?.x), (-2.0, 300.0, 2));
    assert_eq!(a.to_u8()?.to_vec()?[..4], [0, 0, 255, 0]);
    assert!(a.sum().get()?.is_nan());
    Ok(())
}

fn reductions(place: Place) -> Result<()> {
    for_cases(place, |case| {
        // Few distinct values, so that there are ties.
        let plane = Plane::from_fn(case.size, |_, _| case.random.i32(-40..-3) as f32);
        let (a, values): (_, Vec<f32>) = (case.put(&plane)?, plane.samples().collect());
        let first = |value: f32| {
            let index = values.iter().position(|&v| v == value).unwrap();
            Extreme { x: index % case.size.width, y: index / case.size.width, value }
        };
        let [low, high] = [f32::min, f32::max].map(|pick| plane.samples().reduce(pick).unwrap());
        assert_eq!(
            (a.min().get()?, a.max().get()?, a.find_max().value().get()?),
            (low, high, high)
        );
        assert_eq!((a.find_min().get()?, a.find_max().get()?), (first(low), first(high)));
        let sum: f32 = values.iter().sum();
        assert_eq!((a.sum().get()?, a.to_rgb()?.sum().get()?), (sum, 3.0 * sum));
        assert!((a.to_rgb()?.mean().get()? - sum / values.len() as f32).abs() < 1e-4);
        Ok(())
    })
}

/// Past 2²⁴ pixels, where a float can hold neither an index nor a running sum.
fn large_reductions(place: Place) -> Result<()> {
    let mut a = Image::filled(Size::new(4099, 4101), place, 0.1)?;
    assert!((a.mean().get()? - 0.1).abs() < 1e-6);
    a.fill_rect((4095, 4099), Size::new(9, 9), 2.0)?;
    assert_eq!(a.find_max().get()?, Extreme { x: 4095, y: 4099, value: 2.0 });
    assert_eq!(a.find_min().get()?, Extreme { x: 0, y: 0, value: 0.1 });
    Ok(())
}

fn random_numbers(place: Place) -> Result<()> {
    // The published answer of Philox4x32-10 for a counter and a key of 0.
    let words = [0x6627_e8d5_u32, 0xe169_c58d, 0xbc57_ac4c, 0x9b00_dbd8];
    let (size, mut random) = (Size::new(256, 256), Random::new(0));
    let (first, second) = (random.uniform(size, place)?, random.uniform(size, place)?);
    assert_eq!(first.to_vec()?[..4], words.map(|word| ((word >> 8) + 1) as f32 / 2f32.powi(24)));
    assert!(first.min().get()? > 0.0 && first.max().get()? <= 1.0);
    let centered = &first - 0.5;
    assert!((centered.square()?.mean().get()? - 1.0 / 12.0).abs() < 2e-3);
    for other in [&second - 0.5, centered.shift(4.0, 0.0)?, centered.shift(0.0, 1.0)?] {
        assert!((other * &centered).mean().get()?.abs() < 2e-3);
    }
    for_cases(place, |case| {
        let (size, seed, (p, mut a)) = (case.size, case.random.u64(..), case.input::<f32>()?);
        let numbers = Random::new(seed).uniform(size, Place::Host)?.to_plane()?;
        assert_same("uniform", &Random::new(seed).uniform(size, place)?, size, |x, y| {
            numbers.at(x, y)
        });
        a.add_background_noise(&mut Random::new(seed), 0.3)?;
        let margin = size.width.min(size.height) / 10;
        let inside = |i, n: usize| (margin..n - margin).contains(&i);
        assert_same("noise", &a, size, |x, y| {
            p.at(x, y)
                + if inside(x, size.width) && inside(y, size.height) {
                    0.3 * numbers.at(x, y)
                } else {
                    0.0
                }
        });
        Ok(())
    })
}

on_both!(signs, functions, not_a_number, reductions, large_reductions, random_numbers);
