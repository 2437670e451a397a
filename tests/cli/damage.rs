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
fn segments_that_are_joined_are_not_damaged() {
    for codec in ["libx264", "libx265 -x265-params log-level=none:open-gop=0", "mpeg2video"] {
        let folder = Folder::new();
        folder
            .ffmpeg(&format!("{BUSY_VIDEO} -g 10 -c:v {codec} -f segment -segment_time 0.4 %d.ts"));
        folder.run("cat ?.ts > all.ts").ok();
        assert_eq!(folder.records("all.ts").len(), 50, "{codec}");
    }
}

#[test]
fn a_packet_that_is_lost_within_a_key_frame_is_no_join() {
    let folder = Folder::new();
    folder.ffmpeg(&format!("{BUSY_VIDEO} -g 10 -c:v libx265 -x265-params log-level=none a.ts"));
    let (whole, packets) =
        (folder.read("a.ts"), folder.probe("-show_entries packet=pos,flags a.ts"));
    let keys = packets.chunks(2).filter(|packet| packet[1].starts_with('K'));
    let keys: Vec<usize> = keys.map(|packet| packet[0].parse().unwrap()).collect();
    // The second comes before the decoder's threads have given a frame.
    for key in [keys[1], keys[3]] {
        folder.write("b.ts", [&whole[..key + 17 * 188], &whole[key + 18 * 188..]].concat());
        folder.analyze("b.ts --threads 16").fails(1, "damaged or truncated");
    }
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

/// Harms a file at a byte.
type Harm = fn(&mut Vec<u8>, usize, &mut fastrand::Rng);

const HARMS: [(&str, Harm); 5] = [
    ("cut", |bytes, at, _| bytes.truncate(at)),
    ("zeroed", |bytes, at, _| bytes[at / 512 * 512..][..512].fill(0)),
    ("random", |bytes, at, random| random.fill(&mut bytes[at..][..32])),
    ("flipped", |bytes, at, random| bytes[at] ^= random.u8(1..)),
    ("lost", |bytes, at, _| drop(bytes.drain(at / 188 * 188..at / 188 * 188 + 188))),
];

/// Prints how often NVDEC and software agree in the message, the names and the frames.
///
/// Frames from where software has taken over need not agree: FFmpeg leaves what it cannot decode as
/// its buffer last held it.
#[test]
#[ignore = "needs an NVIDIA GPU"]
fn cuda_decoding_reports_damage_as_software_does() {
    const COPIES: usize = 20;
    let (x264, x265) = ("-c:v libx264", "-c:v libx265 -x265-params log-level=none");
    let clips = [
        ("h264.mp4", "-c:v libx264 -movflags faststart"),
        ("h264.mkv", "-c:v libx264 -profile:v baseline -slices 3"),
        ("h264.ts", x264),
        ("hevc.mp4", "-c:v libx265 -x265-params log-level=none -movflags faststart"),
        ("hevc.mkv", x265),
        ("hevc.ts", x265),
        ("vp9.mkv", "-c:v libvpx-vp9 -deadline realtime -b:v 1M"),
    ];
    let (folder, mut random, mut groups) = (Folder::new(), fastrand::Rng::with_seed(1), Vec::new());
    let scene =
        "-f lavfi -i testsrc2=s=640x360:r=25:d=2,noise=alls=6:allf=t -pix_fmt yuv420p -g 20";
    for (name, encoding) in clips {
        let whole = folder.clip(&format!("{scene} {encoding}"), name);
        for (kind, harm) in HARMS.into_iter().filter(|h| h.0 != "lost" || name.ends_with(".ts")) {
            for copy in 0..COPIES {
                let mut bytes = whole.clone();
                harm(&mut bytes, random.usize(whole.len() / 10..whole.len() - 512), &mut random);
                folder.write(&format!("in/{copy}-{kind}-{name}"), bytes);
            }
            groups.push(format!("{kind}-{name}"));
        }
    }
    // Each file gets one thread, since the time in a message depends on how far the threads read ahead.
    let runs = [("gpu", ""), ("software", "--software-decoding")].map(|(out, option)| {
        let outputs = "--set picture.longer_side=64 --maps --targets --backend cuda --threads 14";
        let run = folder.run(&format!("saliens analyze -v in --out-dir {out} {outputs} {option}"));
        assert_eq!(run.code, Some(1), "{run:?}");
        (out, folder.list(out), run.stderr.replace(&format!("{out}/"), ""))
    });
    let mut disagreements = 0;
    for group in &groups {
        let (mut reported, mut told_alike, mut agreeing) = (0, 0, 0);
        for name in (0..COPIES).map(|copy| format!("{copy}-{group}")) {
            let after = |log: &str, start: String| {
                log.lines().find_map(|line| line.strip_prefix(&start).map(String::from))
            };
            let taken_over =
                after(&runs[0].2, format!("in/{name}: decoding goes on the plain way from frame "));
            let from_gpu = taken_over.map_or(usize::MAX, |frame| frame.parse().unwrap());
            let [gpu, software] = runs.each_ref().map(|(out, files, log)| {
                let files: Vec<_> = files.iter().filter(|file| file.starts_with(&name)).collect();
                let path =
                    |end| format!("{out}/{}", files.iter().find(|f| f.ends_with(end)).unwrap());
                let frames = (!files.is_empty()).then(|| {
                    let maps = folder.array(&path(".npy"));
                    let maps: Vec<_> = (0..from_gpu.min(maps.shape[0] as usize))
                        .map(|n| maps.frame(n).to_vec())
                        .collect();
                    (times(&records(&folder.text(&path(".jsonl")))), maps)
                });
                ((after(log, format!("error: in/{name}")), files), frames)
            });
            reported += usize::from(software.0.0.is_some());
            told_alike += usize::from(gpu.0 == software.0);
            agreeing += usize::from(gpu == software);
        }
        println!("{group}: {reported} reported, {told_alike} told alike, {agreeing} agree");
        disagreements += COPIES - agreeing;
    }
    // Some damage is valid to the hardware, and not to FFmpeg.
    assert!(100 * disagreements <= 3 * COPIES * groups.len(), "{disagreements} disagree");
}
