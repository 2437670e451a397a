//! A file that is decoded in parts, or on a GPU, gives the bytes of plain decoding.

use crate::common::Folder;

const SCENE: &str = "-f lavfi -i testsrc2=s=192x144:r=25:d=10";
/// Small maps keep the test quick.
const OUTPUTS: &str = "--set picture.longer_side=64 --maps maps.npy --targets targets.jsonl";

/// A file's name, how it is encoded, whether it has several parts, and whether they hold to the end.
const CASES: [(&str, &str, bool, bool); 11] = [
    ("closed.mp4", "-c:v libx264 -g 30 -bf 3", true, true),
    ("open.mp4", "-c:v libx264 -g 35 -bf 3 -x264-params open-gop=1:b-adapt=0", true, true),
    ("stream.ts", "-c:v libx264 -g 30", true, true),
    (
        "open.mkv",
        "-c:v libx265 -preset ultrafast -pix_fmt yuv420p10le -x265-params keyint=35:log-level=none",
        true,
        true,
    ),
    ("vp9.webm", "-c:v libvpx-vp9 -deadline realtime -cpu-used 8 -g 30", true, true),
    ("variable.mp4", r"-vf 'select=mod(n\,7)*mod(n\,5)' -vsync vfr -c:v libx264 -g 30", true, true),
    (
        "cuts.mp4",
        r"-vf 'vflip=enable=gt(mod(t\,5)\,2.6),negate=enable=gt(mod(t\,5)\,2.6)' -c:v libx264",
        true,
        true,
    ),
    ("bars.mp4", "-vf pad=192:200:0:28 -c:v libx264 -g 30", true, true),
    ("one-key.mp4", "-c:v libx264 -g 999", false, true),
    ("no-times.h264", "-c:v libx264 -g 30", false, true),
    ("refresh.mp4", "-c:v libx264 -g 30 -x264-params intra-refresh=1", true, false),
];

/// Compares with plain decoding, and returns the log.
fn assert_same(folder: &Folder, name: &str, backend: &str, decoders: usize, code: i32) -> String {
    let ending = if code == 0 { "" } else { ".partial" };
    let run = |options: &str| {
        let run = folder
            .run(&format!("saliens analyze -v {name} {OUTPUTS} --backend {backend} {options}"));
        assert_eq!(run.code, Some(code), "{name}: {}", run.stderr);
        (
            [format!("maps{ending}.npy"), format!("targets{ending}.jsonl")]
                .map(|file| folder.read(&file)),
            run.stderr,
        )
    };
    let ((plain, _), (split, log)) =
        (run("--software-decoding"), run(&format!("--decoders {decoders}")));
    assert!(split == plain, "{name} differs with {decoders} decoders");
    log
}

#[test]
fn parts_give_the_bytes_of_plain_decoding() {
    let folder = Folder::new();
    for (index, (name, encoding, splits, holds)) in CASES.into_iter().enumerate() {
        folder.ffmpeg(&format!("{SCENE} -pix_fmt yuv420p {encoding} {name}"));
        let log = assert_same(&folder, name, "cpu", 2 + index % 2, 0);
        assert_eq!(
            (log.contains("decoder 1 starts"), !log.contains("plain way")),
            (splits, holds),
            "{name}: {log}"
        );
    }
}

#[test]
fn damage_is_left_to_plain_decoding() {
    let folder = Folder::new();
    folder.ffmpeg(&format!(
        "{SCENE} -pix_fmt yuv420p -c:v libx264 -g 30 -movflags faststart whole.mp4"
    ));
    let whole = folder.read("whole.mp4");
    folder.write("short.mp4", &whole[..whole.len() * 4 / 5]);
    assert!(assert_same(&folder, "short.mp4", "cpu", 3, 1).contains("damaged or truncated"));
}

/// `SALIENS_CLIPS` may name a folder of clips to use, for a machine whose FFmpeg lacks the encoders.
#[test]
#[ignore = "needs an NVIDIA GPU"]
fn cuda_decoding_gives_the_bytes_of_software() {
    let folder = Folder::new();
    let encode = |(name, encoding, ..): (&str, &str, bool, bool)| {
        folder.ffmpeg(&format!("{SCENE} -pix_fmt yuv420p {encoding} {name}"));
        folder.path(name)
    };
    let clips: Vec<_> = match std::env::var_os("SALIENS_CLIPS") {
        Some(clips) => std::fs::read_dir(clips).unwrap().map(|clip| clip.unwrap().path()).collect(),
        None => CASES.into_iter().filter(|case| case.3).map(encode).collect(),
    };
    assert!(!clips.is_empty());
    for clip in clips {
        let log = assert_same(&folder, &format!("'{}'", clip.display()), "cuda", 3, 0);
        assert!(log.contains("gpu: Some(0)") && !log.contains("plain way"), "{log}");
    }
}
