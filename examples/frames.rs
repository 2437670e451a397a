//! Follows a moving square through borrowed frames, as they might come from OpenCV or a camera.

use saliens::{Config, Engine, Frame, Options, PixelFormat, Size};

fn main() -> saliens::Result<()> {
    let config = Config::default().with_setting("weights.motion=5")?;
    let mut engine = Engine::new(config, Options::default())?;
    println!("running on {}", engine.device());

    // Blue, green, red, with rows that are padded to 2048 bytes.
    let (size, stride) = (Size::new(640, 480), 2048);
    let mut bytes = vec![0; stride * size.height];
    for step in 0..10 {
        bytes.fill(120);
        for row in bytes.chunks_mut(stride).skip(200).take(24) {
            row[3 * (100 + 8 * step)..][..3 * 24].fill(250);
        }

        let frame =
            Frame::strided(PixelFormat::BGR, size, &[(&bytes, stride)])?.at(step as f64 / 30.0);
        let analysis = engine.process(&frame)?;
        for target in &analysis.targets {
            println!(
                "{:.2} s: {} at {:.0}, {:.0}",
                analysis.time, target.channel, target.x, target.y
            );
        }
    }
    Ok(())
}
