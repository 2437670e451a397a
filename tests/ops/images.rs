//! Ownership, places and refusals.

use std::sync::Arc;
use std::time::Duration;

use saliens::ops::{Along, Binomial, Border, Contrast, Image, Place, Random, Rgb, Scalar, kernels};
use saliens::{Error, Result, Size};

use crate::common::{assert_same, for_cases};

const SIZE: Size = Size::new(5, 3);

fn clones_copy_on_write(place: Place) -> Result<()> {
    let a = Image::filled(SIZE, place, 1.0)?;
    let (mut b, mut c) = (a.clone(), a.clone());
    assert!(b.as_ptr() == a.as_ptr() && a.deep_copy()?.as_ptr() != a.as_ptr());
    b += 1.0;
    c.fill_rect((0, 0), Size::new(1, 1), 9.0)?;
    assert_eq!([a.sum().get()?, b.sum().get()?, c.sum().get()?], [15.0, 30.0, 23.0]);
    assert!(a.contains(4, 2) && !a.contains(5, 0) && !a.contains(0, -1));
    Ok(())
}

fn memory_returns_to_the_pool(place: Place) -> Result<()> {
    // No other test has this size. Their traffic may push a block out, but not every time.
    let image = |height| Image::<u8>::new(Size::new(7777, height), place);
    let is_reused = || -> Result<bool> {
        let address = image(1300)?.as_ptr();
        // An allocator would put this one where the first was.
        let _smaller = image(1000)?;
        Ok(image(1300)?.as_ptr() == address)
    };
    assert!((0..8).any(|_| is_reused().unwrap()));
    Ok(())
}

fn resize_and_reshape(place: Place) -> Result<()> {
    for_cases(place, |case| {
        let (size, (p, mut a)) = (case.size, case.input::<Rgb>()?);
        let turned = a.reshape(Size::new(size.height, size.width))?;
        assert_eq!((turned.size().width, turned.to_vec()?), (size.height, p.samples().collect()));
        assert_same("deep copy", &a.deep_copy()?, size, |x, y| p.at(x, y));
        let wider = Size::new(size.width + 2, 1);
        a.resize(wider)?;
        assert_same("resize", &a, wider, |x, y| if x < size.width { p.at(x, y) } else { [0.0; 3] });
        Ok(())
    })
}

fn threads_share_a_place(place: Place) -> Result<()> {
    let a = Image::filled(Size::new(300, 200), place, 1.0)?;
    let work = |gain: f32| (0..50).all(|_| (&a * gain).max().get().unwrap() == gain);
    std::thread::scope(|scope| {
        let threads = [2.0, 3.0, 4.0].map(|gain| scope.spawn(move || work(gain)));
        assert!(threads.into_iter().all(|thread| thread.join().unwrap()));
    });
    let (sum, time) = place.time(|| Ok(a.sum()))?;
    assert!(sum.get()? == 60_000.0 && time > Duration::ZERO);
    Ok(())
}

fn bad_arguments_are_errors(place: Place) -> Result<()> {
    let (a, b) = (Image::<f32>::new(SIZE, place)?, Image::new(Size::new(6, 3), place)?);
    assert!(matches!(a.try_add(&b), Err(Error::SizeMismatch(SIZE, _))));
    let refused = [
        Image::new(Size::new(0, 3), place),
        Image::new(Size::new(usize::MAX, 2), place),
        Image::from_slice(&[0.0; 14], SIZE, place),
        Image::wrap(vec![0.0; 14], SIZE, 5),
        Image::wrap(vec![0.0; 15], SIZE, 4),
        Image::wrap(vec![0.0; 15], SIZE, usize::MAX),
        a.reshape(b.size()),
        a.clamp(1.0..=f32::NAN),
        a.normalize(0.0..=f32::INFINITY),
        a.decimate(0, 1),
        a.local_max(0),
        a.max_pool(SIZE, Size::new(0, 1)),
        a.rescale(Size::new(0, 0)),
        a.shift(f64::NAN, 0.0),
        a.convolve_along(&[], Along::X, Border::Zero),
        a.convolve_along(&[0.0; 5000], Along::Y, Border::Zero),
        a.center_surround(&b, Contrast::Absolute),
        a.gaussian_pyramid(usize::MAX, Binomial::Five).map(|_| a.clone()),
        a.oriented_energy(1.0, f32::NAN, 1.0),
        Image::inertia_map(SIZE, place, (0.0, 0.0), 0.0, 1.0),
        kernels::dog(-1.0, 0.0, None),
        kernels::dog(1e30, 0.0, None),
        kernels::hmax(0.0, 0.3, 0, 4.0),
        kernels::gabor((1.0, 1.0), 0.0, 0.0, 0.0, None),
        Random::new(0).uniform(SIZE, Place::Cuda(999)),
    ];
    for (index, result) in refused.iter().enumerate() {
        assert!(result.is_err(), "case {index} gave {result:?}");
    }
    Ok(())
}

on_both!(
    clones_copy_on_write,
    memory_returns_to_the_pool,
    resize_and_reshape,
    threads_share_a_place,
    bad_arguments_are_errors
);

#[test]
#[should_panic = "the images differ in size: 5x3 and 1x1"]
fn signs_panic_on_a_mismatch() {
    let [a, b] = [SIZE, Size::new(1, 1)].map(|size| Image::<f32>::new(size, Place::Host).unwrap());
    drop(a + b);
}

#[test]
fn wrapped_memory_is_shared_and_never_written() -> Result<()> {
    let pixels: Arc<[f32]> = (0..19).map(|i| i as f32).collect();
    let mut a = Image::wrap(pixels.clone(), SIZE, 7)?;
    assert_eq!(a.as_ptr(), pixels.as_ptr());
    a.rows_mut()?.for_each(|row| row[0] = -1.0);
    assert_same("written", &a, SIZE, |x, y| if x == 0 { -1.0 } else { (7 * y + x) as f32 });
    assert!(pixels[0] == 0.0 && Arc::strong_count(&pixels) == 1);
    Ok(())
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn cuda_transfers_and_mismatches() -> Result<()> {
    let (gpu, size, pixel) =
        (Place::Cuda(0), Size::new(333, 70), |x: usize, y: usize| (x + 1000 * y) as f32);
    let host = Image::from_fn(size, pixel)?;
    let mut pinned = host.to(Place::Pinned)?;
    let device = pinned.to(gpu)?;
    pinned.clear()?;
    pinned.copy_from(&device.deep_copy()?)?;
    assert_eq!((pinned.place(), Place::auto()), (Place::Pinned, gpu));
    assert_same("round trip", &(&pinned + &host), size, |x, y| 2.0 * pixel(x, y));
    assert!(matches!(
        device.try_mul(&host),
        Err(Error::PlaceMismatch(Place::Cuda(0), Place::Host))
    ));
    assert!(matches!(host.try_sub(device.max()), Err(Error::PlaceMismatch(..))));
    assert!(matches!(
        (device.max() + Scalar::new(1.0, Place::Host)).get(),
        Err(Error::PlaceMismatch(..))
    ));
    assert!(device.rows().is_err() && host.convolve(&device, Border::Zero).is_err());
    saliens::image::empty_pool();
    assert_same("kept", &device, size, pixel);
    Ok(())
}

#[test]
fn a_scalar_keeps_its_error() {
    let scalar = Scalar::new(1.0, Place::Cuda(999)) * 2.0;
    assert!(matches!(scalar.get(), Err(Error::Cuda(_))));
    assert!(Image::<f32>::new(SIZE, Place::Host).unwrap().try_add(scalar).is_err());
}
