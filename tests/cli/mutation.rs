//! Mutated media and config files: no run panics, hangs or writes a value that is not finite.
//!
//! `SALIENS_MUTATIONS` sets the mutants of each file, for a longer search.

use fastrand::Rng;

use crate::common::*;

fn mutants(usual: u64) -> u64 {
    std::env::var("SALIENS_MUTATIONS").map_or(usual, |count| count.parse().unwrap())
}

fn mutate(original: &[u8], rng: &mut Rng) -> Vec<u8> {
    let mut bytes = original.to_vec();
    for _ in 0..rng.usize(1..5) {
        // Headers are at the two ends.
        let near = rng.usize(..bytes.len().min(300));
        let at = [near, bytes.len() - 1 - near, rng.usize(..bytes.len())][rng.usize(..3)];
        let end = (at + rng.usize(1..16)).min(bytes.len());
        match rng.u8(..8) {
            0 => bytes.truncate(at + 1),
            1 => bytes[at..end].fill([0, 0xff][rng.usize(..2)]),
            2 => drop(bytes.splice(at..at, original[near..].iter().copied().take(16))),
            _ => bytes[at] = rng.u8(..),
        }
    }
    bytes
}

/// Runs `analyze` into `out`, and checks how it ended and all that it wrote.
fn assert_survives(folder: &Folder, arguments: &str) {
    let script = format!(
        "rm -rf out; timeout 120 saliens analyze -q {arguments} --out-dir out --maps --targets --top 2 2>&1"
    );
    let run = folder.run(&script);
    let only_errors = run.stdout.lines().all(|line| line.starts_with("error: "));
    assert!(matches!(run.code, Some(0 | 1)) && only_errors, "{run:?}");
    let written = if folder.path("out").exists() { folder.list("out") } else { Vec::new() };
    for name in written.iter().map(|name| format!("out/{name}")) {
        match name.rsplit('.').next().unwrap() {
            "npy" => assert!(folder.array(&name).values.iter().all(|v| v.is_finite()), "{name}"),
            // JSON has no word for a number that is not finite, so it would be null.
            "json" | "jsonl" => assert!(!folder.text(&name).contains("null"), "{name}"),
            other => assert_eq!(other, "mp4", "{name} was left behind"),
        }
    }
}

#[test]
fn mutated_media_never_panics_or_hangs() {
    let folder = Folder::new();
    let video = "-f lavfi -i testsrc2=s=96x64:r=10:d=0.6 -f lavfi -i sine=d=0.6:r=8000";
    let videos = [
        "a.mp4",
        "a.mkv",
        "a.ts",
        "a.gif",
        "-c:v mjpeg -c:a pcm_u8 a.avi",
        "-c:v libvpx-vp9 a.webm",
    ];
    let pictures = ["a.jpg", "a.png", "a.webp", "a.tif", "a.bmp", "a.ppm"]
        .map(|name| format!("-frames:v 1 {name}"));
    for (seed, output) in
        (0..).zip(videos.iter().copied().chain(pictures.iter().map(String::as_str)))
    {
        folder.ffmpeg(&format!("{video} -fflags +bitexact -threads 1 {output}"));
        let (name, mut rng) = (output.rsplit(' ').next().unwrap(), Rng::with_seed(seed));
        for mutant in 0..mutants(25) {
            folder.write(&format!("{seed}/{mutant}-{name}"), mutate(&folder.read(name), &mut rng));
        }
        assert_survives(&folder, &format!("{seed} --render mp4"));
    }
}

#[test]
fn mutated_configs_never_panic_or_hang() {
    let folder = Folder::new();
    folder.ffmpeg("-f lavfi -i testsrc2=s=96x64:r=10:d=0.3 a.y4m");
    let values = "0 1 2 5 16 -1 1e-6 0.001 0.5 100 1000 65535 1e30 nan inf 9223372036854775807 [] [0] [2,6] true \"max\" \"absolute\" \"range\"";
    let values: Vec<_> = values.split(' ').collect();
    for (seed, preset) in (0..).zip(["default", "ilab"]) {
        let original = folder.run(&format!("saliens config --preset {preset}")).ok().stdout;
        let mut rng = Rng::with_seed(seed);
        for mutant in 0..mutants(60) {
            let change = |line: &str| match line.split_once(" = ") {
                Some((key, _)) if rng.u8(..30) == 0 => {
                    format!("{key} = {}\n", values[rng.usize(..values.len())])
                }
                _ => format!("{line}\n"),
            };
            let text: String = original.lines().map(change).collect();
            let name = format!("{preset}-{mutant}.toml");
            folder.write(
                &name,
                if mutant % 4 == 0 { mutate(text.as_bytes(), &mut rng) } else { text.into() },
            );
            assert_survives(&folder, &format!("a.y4m --config {name}"));
        }
    }
}
