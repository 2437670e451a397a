//! Configurations and frames that are refused, and why.

use saliens::image::Rect;
use saliens::{Backend, Config, Engine, Frame, Options, PixelFormat, Preset, Size};

use crate::common::{Picture, engine};

#[test]
fn presets_are_valid_and_survive_printing() {
    for &preset in Preset::ALL {
        let config = Config::from(preset);
        config.validate().unwrap();
        assert_eq!(Config::default().merged(&config.to_toml()).unwrap(), config);
    }
}

#[test]
fn a_bad_setting_gives_one_line_with_its_key() {
    let cases = [
        ("weights.colour=1", "colour"),
        ("weights.color=much", "weights.color"),
        ("weights.color=nan", "weights.color"),
        ("weights.color=-1", "weights.color"),
        ("pyramid.surround=cubic", "bilinear"),
        ("pyramid.centers=[2,1]", "pyramid.centers"),
        ("pyramid.centers=[]", "pyramid.centers"),
        ("pyramid.deltas=[3]", "pyramid.deltas"),
        ("picture.longer_side=-4", "picture.longer_side"),
        ("attention.sigma=0", "attention.sigma"),
        ("weights", "KEY=VALUE"),
    ];
    for (setting, named) in cases {
        let engine = Config::default()
            .with_setting(setting)
            .and_then(|config| Engine::new(config, Options::default()));
        let message = engine.err().expect(setting).to_string();
        assert!(message.contains(named) && !message.contains('\n'), "{setting}: {message}");
    }
}

#[test]
fn a_bad_frame_is_refused_with_its_cause() {
    let (bytes, size) = ([0; 64], Size::new(4, 4));
    let cases = [
        (Frame::packed(PixelFormat::RGB, Size::new(0, 4), &bytes), "minimum size is 1x1"),
        (Frame::packed(PixelFormat::RGB, Size::new(usize::MAX, 4), &bytes), "the limit is"),
        (
            Frame::packed(PixelFormat::NV12, size, &bytes[..20]),
            "plane 1 of a 4x4 frame needs 8 bytes",
        ),
        (Frame::strided(PixelFormat::RGB, size, &[(&bytes, 11)]), "stride of 11"),
        (Frame::strided(PixelFormat::RGB, size, &[(&bytes, usize::MAX)]), "but has 64"),
        (Frame::strided(PixelFormat::NV12, size, &[(&bytes, 4)]), "2 planes"),
        (Frame::packed(PixelFormat::GRAY.with_depth(40), size, &bytes), "pixel format"),
    ];
    for (frame, cause) in cases {
        assert!(frame.as_ref().is_err_and(|error| error.to_string().contains(cause)), "{frame:?}");
    }

    let (engine, picture) =
        (&mut engine(Preset::Default, Backend::Cpu), Picture::flat(size, [0; 3]));
    let [mut cropped, mut squeezed] = [picture.frame(); 2];
    cropped.geometry.crop = Some(Rect::new(2, 2, 3, 1));
    squeezed.geometry.pixel_aspect = f64::NAN;
    for (frame, cause) in
        [(cropped, "crop"), (squeezed, "aspect"), (picture.frame().at(f64::INFINITY), "time")]
    {
        assert!(engine.process(&frame).is_err_and(|error| error.to_string().contains(cause)));
    }
}
