//! Every output of the original iLab kernels in tests/data/operators.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use saliens::ops::{Along, Binomial, Border, Contrast, Image, Place, Rgb, Scalar, kernels};
use saliens::{Config, Preset, Result, Size};

const FOLDER: &str = "tests/data/operators";
/// As a share of the largest expected value.
const TOLERANCE: f32 = 1e-4;

/// The shape and the samples of each file, as we compute them.
#[derive(Default)]
struct Outputs(BTreeMap<String, (Vec<usize>, Vec<f32>)>);

impl Outputs {
    fn gray(&mut self, name: &str, image: &Image) -> Result<()> {
        self.0
            .insert(name.into(), (vec![image.size().height, image.size().width], image.to_vec()?));
        Ok(())
    }

    fn grays(&mut self, names: &str, images: &[Image]) -> Result<()> {
        names.split(' ').zip(images).try_for_each(|(name, image)| self.gray(name, image))
    }

    fn levels(&mut self, name: &str, pyramid: &[Image]) -> Result<()> {
        (0..)
            .zip(pyramid)
            .try_for_each(|(level, image)| self.gray(&format!("{name}{level}"), image))
    }

    fn color(&mut self, name: &str, image: &Image<Rgb>) -> Result<()> {
        let shape = vec![image.size().height, image.size().width, 3];
        self.0.insert(name.into(), (shape, image.to_vec()?.into_flattened()));
        Ok(())
    }

    fn numbers(&mut self, name: &str, values: &[f32]) {
        self.0.insert(name.into(), (vec![values.len()], values.to_vec()));
    }

    fn compare(&self) {
        let paths = std::fs::read_dir(FOLDER).unwrap().map(|entry| entry.unwrap().path());
        let arrays =
            paths.filter(|path| path.extension().is_some_and(|extension| extension == "npy"));
        let files: BTreeSet<_> =
            arrays.map(|path| path.file_stem().unwrap().to_str().unwrap().to_owned()).collect();
        assert_eq!(files, self.0.keys().cloned().collect());
        let mut faults = Vec::new();
        for (name, (shape, found)) in &self.0 {
            let bytes = std::fs::read(Path::new(FOLDER).join(name).with_extension("npy")).unwrap();
            let file = npyz::NpyFile::new(&bytes[..]).unwrap();
            let sides = file.shape().iter().map(|&n| n as usize).filter(|&n| n > 1);
            assert!(
                sides.eq(shape.iter().copied().filter(|&n| n > 1)),
                "{name} is {shape:?}, not {:?}",
                file.shape()
            );
            let expected: Vec<f32> = file.into_vec().unwrap();
            let scale = expected.iter().fold(0f32, |scale, value| scale.max(value.abs()));
            let error = found
                .iter()
                .zip(&expected)
                .map(|(a, b)| (a - b).abs())
                .max_by(f32::total_cmp)
                .unwrap();
            if error.is_nan() || error > TOLERANCE * scale {
                faults.push(format!("{name} is off by {error} of {scale}"));
            }
        }
        assert!(faults.is_empty(), "{faults:#?}");
    }
}

fn kernel(width: usize, height: usize) -> Result<Image> {
    Image::from_fn(Size::new(width, height), |x, y| (1 + 7 * (y * width + x) % 11) as f32 / 32.0)
}

fn changed(image: &Image, change: impl FnOnce(&mut Image) -> Result<()>) -> Result<Image> {
    let mut image = image.clone();
    change(&mut image).map(|()| image)
}

fn color_and_arithmetic(out: &mut Outputs, picture: &Image<Rgb>, l: &Image) -> Result<()> {
    let ([r, g, b], z) = (picture.components()?, l - 128.0);
    out.grays("luminance luminanceNTSC blue", &[l.clone(), picture.luminance_ntsc()?, b])?;
    out.grays("rg by", &picture.opponency(0.1, 0.0..=255.0)?)?;
    out.grays("rg_t100 by_t100", &picture.opponency(100.0, 0.0..=255.0)?)?;
    out.color("toRGB", &l.to_rgb()?)?;
    out.grays("rectify abs normalize", &[z.rectify()?, z.abs()?, z.normalize(1.0..=10.0)?])?;
    out.grays("clamp squared sqrt", &[l.clamp(80.0..=160.0)?, l.square()?, l.sqrt()?])?;
    out.grays("add subtract multiply divide", &[&r + &g, &r - &g, &r * &g, &r / (&g + 1.0)])?;
    out.grays("takeMax quadEnergy", &[r.maximum(&g)?, r.quadrature_energy(&g)?])?;
    for (name, value) in [("min", l.min()), ("max", l.max()), ("sum", l.sum()), ("avg", l.mean())] {
        out.numbers(name, &[Scalar::get(&value)?]);
    }
    for (name, found) in [("findMax", g.find_max().get()?), ("findMin", g.find_min().get()?)] {
        out.numbers(name, &[found.x as f32, found.y as f32, found.value]);
    }
    out.grays("red green", &[r, g])
}

fn filters(out: &mut Outputs, l: &Image) -> Result<()> {
    for (axis, along) in [("x", Along::X), ("y", Along::Y)] {
        for (taps, kernel) in [(3, Binomial::Three), (5, Binomial::Five), (9, Binomial::Nine)] {
            out.gray(&format!("lowpass{taps}{axis}"), &l.low_pass(kernel, along)?)?;
            if taps > 3 {
                out.gray(&format!("lowpass{taps}{axis}dec"), &l.low_pass_halve(kernel, along)?)?;
            }
        }
        for border in [Border::Zero, Border::Clean, Border::Replicate] {
            out.gray(
                &format!("{axis}Filter{border:?}"),
                &l.convolve_along(&kernel(7, 1)?.to_vec()?, along, border)?,
            )?;
        }
    }
    let hmax = kernels::hmax(30.0, 0.3, 11, 3.9)?;
    out.gray("convolveZero", &l.convolve(&kernel(5, 3)?, Border::Zero)?)?;
    out.gray("convolveClean", &l.convolve(&kernel(5, 3)?, Border::Clean)?)?;
    out.gray("optConvolve", &l.convolve(&kernel(5, 5)?, Border::Mean)?)?;
    out.gray("convolveHmax", &l.convolve_normalized(&hmax)?)?;
    out.numbers("gaussian", &kernels::gaussian(2.5, None)?);
    out.grays("dogFilterHmax dogFilter", &[hmax, kernels::dog(2.0, 30.0, None)?])?;
    out.gray("gaborFilter3", &kernels::gabor((2.0, 3.0), 7.0, 20.0, 30.0, None)?)
}

fn features(out: &mut Outputs, l: &Image) -> Result<()> {
    out.grays("oriented_re oriented_im", &(l - 128.0).modulate((0.5, -1.25), 10.0)?)?;
    out.levels("pyrGaussian", &l.gaussian_pyramid(7, Binomial::Five)?)?;
    out.levels("pyrLaplacian", &l.laplacian_pyramid(7, Binomial::Five)?)?;
    out.levels("pyrOriented45_", &l.oriented_pyramid(7, 45.0)?)?;
    out.gray("attenuate5", &changed(l, |l| l.attenuate_borders(5))?)?;

    let surround = l.decimate(8, 8)?;
    let attenuated = l.center_surround(&surround, Contrast::Attenuated)?;
    out.gray("csAbs", &l.center_surround(&surround, Contrast::Absolute)?)?;
    out.gray("csClamped", &l.center_surround(&surround, Contrast::Rectified)?)?;
    out.grays("csPos csNeg", &l.center_surround_on_off(&surround)?)?;
    let (small, config) =
        (attenuated.gaussian_pyramid(5, Binomial::Nine)?.remove(4), Config::from(Preset::Ilab));
    let round = |map: Image, _| crate::model::compete(&config, &map);
    let rounds = |count| (0..count).try_fold(small.normalize(0.0..=10.0)?, round);
    out.grays("fancy1 fancy5 downSize csAttenuated", &[rounds(1)?, rounds(5)?, small, attenuated])?;

    // σ = 4 makes 2σ² = 32.
    let inertia = Image::inertia_map(Size::new(40, 30), l.place(), (12.0, 9.0), 4.0, 100.0)?;
    out.grays(
        "inhibition inertia",
        &[changed(&inertia, |map| map.inhibit(0.9, (15.0, 10.0), 4.0, 200.0))?, inertia],
    )
}

fn geometry(out: &mut Outputs, picture: &Image<Rgb>, l: &Image) -> Result<()> {
    out.grays("decx2 decy2 decxy3", &[l.decimate(2, 1)?, l.decimate(1, 2)?, l.decimate(3, 3)?])?;
    out.grays("localAvg2x2 localMax7", &[l.average_2x2()?, l.local_max(7)?])?;
    out.gray("spatialPoolMax", &l.max_pool(Size::new(8, 8), Size::new(4, 4))?)?;
    out.grays(
        "rescale_100x77 rescale_up",
        &[l.rescale(Size::new(100, 77))?, l.rescale(Size::new(192, 144))?],
    )?;
    out.color("rescaleRGB_100x77", &picture.rescale(Size::new(100, 77))?)?;
    out.grays("shift_1_0 shift_0_m1", &[l.shift(1.0, 0.0)?, l.shift(0.0, -1.0)?])?;
    let crop = (l - 128.0).crop((5, 7), Size::new(40, 30))?;
    out.gray("paste", &changed(l, |l| l.paste(&crop, (11, 13)))?)?;
    out.gray("overlay", &changed(l, |l| l.overlay(&crop, (11, 13)))?)?;
    out.gray("filledRect", &changed(l, |l| l.fill_rect((5, 3), Size::new(36, 18), 7.0))?)?;
    out.grays("cropZerofill crop", &[l.crop((108, 86), crop.size())?, crop])
}

fn every_file(place: Place) -> Result<()> {
    let png = image::open(Path::new(FOLDER).join("input.png")).unwrap().into_rgb8();
    let size = Size::new(png.width() as usize, png.height() as usize);
    let picture = Image::<[u8; 3]>::from_slice(png.as_chunks().0, size, place)?.to_f32()?;
    let (luminance, mut out) = (picture.luminance()?, Outputs::default());
    color_and_arithmetic(&mut out, &picture, &luminance)?;
    filters(&mut out, &luminance)?;
    features(&mut out, &luminance)?;
    geometry(&mut out, &picture, &luminance)?;
    out.compare();
    Ok(())
}

on_both!(every_file);
