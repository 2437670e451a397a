//! `saliens doctor`.

use anyhow::Result;
use saliens::source::{Ffmpeg, gpu_codecs};
use saliens::{Backend, Engine, Frame, Options, PixelFormat, Size};

use super::{Shared, console};

pub fn run(shared: &Shared) -> Result<()> {
    let config = shared.config()?;
    let cpu = Engine::new(config.clone(), Options { backend: Backend::Cpu, ..shared.options() })?;
    let mut lines = vec![
        (
            "saliens",
            format!(
                "{} on {} {}",
                env!("CARGO_PKG_VERSION"),
                std::env::consts::OS,
                std::env::consts::ARCH
            ),
        ),
        ("CPU", cpu.device().name.clone()),
    ];
    match saliens::gpus() {
        Ok(gpus) => lines.extend(gpus.iter().map(|gpu| ("GPU", gpu.to_string()))),
        Err(why) => lines.push(("GPU", format!("none ({why})"))),
    }
    // A frame is the proof: a GPU can be there and still be too old or too full.
    let tried = Engine::new(config, shared.options()).and_then(|mut engine| {
        engine.process(&Frame::packed(PixelFormat::GRAY, Size::new(64, 64), &[0; 64 * 64])?)?;
        Ok(engine.device().to_string())
    });
    lines.push((
        "back end",
        tried.as_ref().map_or_else(|why| format!("failed: {why}"), Clone::clone),
    ));
    let Ffmpeg { version, decoders, missing, encoder } = Ffmpeg::find();
    let list = |names: &[&str]| if names.is_empty() { "none".into() } else { names.join(", ") };
    lines.push(("FFmpeg", version));
    lines.push(("decoders", format!("{} (missing: {})", list(&decoders), list(&missing))));
    lines.push((
        "hardware decoding",
        format!("NVDEC, with the CUDA back end, for: {}", list(&gpu_codecs())),
    ));
    lines.push(("encoder", encoder.unwrap_or_else(|| "none, so no video can be rendered".into())));
    #[cfg(feature = "camera")]
    match saliens::source::camera::cameras() {
        Ok(cameras) if cameras.is_empty() => lines.push(("camera", "none".into())),
        Ok(cameras) => lines.extend(cameras.iter().map(|camera| match camera.modes() {
            Ok(modes) => ("camera", format!("{camera}, {} modes", modes.len())),
            Err(why) => ("camera", format!("{camera}: {why}")),
        })),
        Err(why) => lines.push(("camera", format!("none ({why})"))),
    }
    console::print(
        &lines.iter().map(|(what, found)| format!("{what:<18} {found}\n")).collect::<String>(),
    )?;
    Ok(tried.map(drop)?)
}
