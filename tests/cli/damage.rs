//! Damaged input gives what it can, says what was lost, and never passes for whole.

use crate::common::*;

const CLIPS: [(&str, &str); 9] = [
    ("a.mp4", "-movflags faststart"),
    ("fragments.mp4", "-movflags frag_keyframe+empty_moov"),
    ("a.mkv", "-cluster_time_limit 200"),
    ("hevc.mkv", "-c:v libx265 -x265-params log-level=none"),
    ("a.webm", "-deadline realtime"),
    ("a.ts", "-c:v libx264"),
    ("a.avi", "-c:v mjpeg"),
    ("a.gif", ""),
    ("a.y4m", ""),
];

/// Asserts that the damaged `bytes` give some of the original's frames, at their own times.
fn assert_partial(folder: &Folder, name: &str, bytes: &[u8]) -> Vec<f64> {
    folder.write(name, bytes);
    let arguments = format!("{name} --maps m.npy --targets t.jsonl --render r.mp4");
    folder.analyze(&arguments).fails(1, &format!("{name}: damaged or truncated"));
    let found = times(&records(&folder.text("t.partial.jsonl")));
    assert!(found.len() > 10 && found.is_sorted_by(|a, b| a < b), "{name}: {found:?}");
    assert!(found.iter().all(|time| (time * 25.0 - (time * 25.0).round()).abs() < 0.03), "{name}");
    assert_eq!(folder.array("m.partial.npy").shape[0], found.len() as u64);
    assert_eq!(folder.json("m.partial.json")["frames"], found.len());
    let from_first: Vec<_> = found.iter().map(|time| time - found[0]).collect();
    assert_close(&times(&folder.records("r.partial.mp4")), &from_first, name);
    assert!(["m.npy", "m.json", "t.jsonl", "r.mp4"].iter().all(|name| !folder.path(name).exists()));
    found
}

#[test]
fn a_truncated_video_gives_its_first_frames() {
    let folder = Folder::new();
    for (name, options) in CLIPS {
        folder.ffmpeg(&format!("{BUSY_VIDEO} -g 10 {options} {name}"));
        let whole = folder.read(name);
        assert!(assert_partial(&folder, name, &whole[..whole.len() * 6 / 10]).len() < 40, "{name}");
    }
}

#[test]
fn a_video_with_a_hole_gives_the_frames_on_both_sides() {
    let folder = Folder::new();
    for (name, options) in [CLIPS[0], CLIPS[2], CLIPS[5], CLIPS[6]] {
        folder.ffmpeg(&format!("{BUSY_VIDEO} -g 10 {options} {name}"));
        let mut bytes = folder.read(name);
        let length = bytes.len();
        bytes[length / 2..][..length / 12].fill(0);
        let found = assert_partial(&folder, name, &bytes);
        assert_close(&[found[0], found[found.len() - 1]], &[0.0, 1.96], name);
    }
}

#[test]
fn frames_keep_their_times_when_the_first_are_lost() {
    let folder = Folder::new();
    folder.ffmpeg(&format!("{BUSY_VIDEO} -g 10 -sc_threshold 0 a.mp4"));
    let mut bytes = folder.read("a.mp4");
    let data = bytes.windows(4).position(|name| name == b"mdat").unwrap() + 4;
    bytes[data..][..2000].fill(0);
    let found = assert_partial(&folder, "a.mp4", &bytes);
    assert!(found[0] > 0.0 && (found[found.len() - 1] - 1.96).abs() < 1e-3, "{found:?}");
}

#[test]
fn a_truncated_picture_is_refused() {
    let folder = Folder::new();
    for name in ["a.jpg", "a.png", "a.webp", "a.tif", "a.bmp", "a.ppm"] {
        folder.ffmpeg(&format!("{BUSY_VIDEO} -frames:v 1 {name}"));
        let whole = folder.read(name);
        folder.write(name, &whole[..whole.len() * 6 / 10]);
        folder.analyze(name).fails(1, &format!("{name}: cannot decode the picture"));
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_header_past_the_limits_is_refused_in_little_memory() {
    let folder = Folder::new();
    folder.write("a.ppm", "P6 60000 60000 255\n123");
    folder.write("a.y4m", "YUV4MPEG2 W16000 H16000 F25:1 C420jpeg\nFRAME\n123");
    folder.ffmpeg("-i disc.png a.jpg a.gif a.bmp");
    let patch = |name: &str, at: &dyn Fn(&[u8]) -> usize, claim: &[u8]| {
        let mut bytes = folder.read(name);
        let at = at(&bytes);
        bytes[at..][..claim.len()].copy_from_slice(claim);
        folder.write(name, bytes);
    };
    patch("a.jpg", &|jpeg| jpeg.windows(2).position(|m| m == b"\xff\xc0").unwrap() + 5, &[0xf0; 4]);
    patch("a.gif", &|_| 6, &[0xf0; 4]);
    patch("a.bmp", &|_| 18, &[0, 0xf0, 0, 0, 0, 0xf0, 0, 0]);
    for name in ["a.ppm", "a.y4m", "a.jpg", "a.gif", "a.bmp"] {
        folder
            .run(&format!("ulimit -v 1000000; saliens analyze -q {name}"))
            .fails(1, "the limit is");
    }
}
