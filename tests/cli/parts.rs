//! A file that is decoded in parts, or on a GPU, gives the bytes of plain decoding.

use saliens::source::{Input, OwnedFrame, SourceOptions};

use self::Fate::{Plain, Split, Whole};
use crate::common::Folder;

const SCENE: &str = "-f lavfi -i testsrc2=s=192x144:r=25:d=10";
/// Small maps keep the test quick.
const OUTPUTS: &str = "--set picture.longer_side=64 --maps --targets";

const X264: &str = "-c:v libx264 -g 30";
const OPEN_X264: &str = "-c:v libx264 -g 35 -bf 3 -x264-params open-gop=1:b-adapt=0";
const X265: &str = "-c:v libx265 -preset ultrafast -x265-params keyint=35:log-level=none";

/// What becomes of a file that is decoded in parts.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Fate {
    Split,
    Whole,
    /// Plain decoding takes over.
    Plain,
}

/// A file's fates: with three decoders in software, with three on a GPU, and with one there.
type Fates = [Fate; 3];

const SPLITS: Fates = [Split, Split, Whole];

/// Each file's name, what follows the scene in FFmpeg's command, and its fates.
fn cases() -> Vec<(&'static str, String, Fates)> {
    let again = |options: &str| format!("{X264} first.mp4 && ffmpeg -v error -y {options}");
    let joined = |a: &str, b: &str| format!("{a} a.ts {b} b.ts && cat a.ts b.ts");
    let turned = "-c copy -bsf:v h264_metadata=display_orientation=insert:rotate=90";
    let uneven = r"'select=mod(n\,7)*mod(n\,5)' -vsync vfr";
    let cut = r"vflip=enable=gt(mod(t\,5)\,2.6),negate=enable=gt(mod(t\,5)\,2.6)";
    let shape = "drawbox=c=black:t=fill,drawbox=0:24:192:96:gray:fill";
    let late = format!("{OPEN_X264} -frames:v 240 all.ts && tail -c +9401 all.ts >");
    let recolored = |codec| joined(codec, &format!("{codec} -colorspace bt709"));
    let remuxed = recolored("-c:v libx265 -x265-params log-level=none:open-gop=0:keyint=70")
        + " | ffmpeg -v error -i - -c copy";
    vec![
        ("closed.mp4", format!("{X264} -bf 3"), SPLITS),
        ("open.mp4", OPEN_X264.into(), SPLITS),
        ("stream.ts", X264.into(), SPLITS),
        ("open.mkv", format!("{X265} -pix_fmt yuv420p10le"), SPLITS),
        ("deep.ts", format!("{X265} -pix_fmt yuv420p12le -color_range pc"), SPLITS),
        ("vp9.webm", "-c:v libvpx-vp9 -deadline realtime -cpu-used 8 -g 30".into(), SPLITS),
        ("variable.mp4", format!("-vf {uneven} {X264}"), SPLITS),
        ("cuts.mp4", format!("-vf '{cut}' -c:v libx264"), SPLITS),
        ("bars.mp4", format!("-vf pad=192:200:0:28 {X264}"), SPLITS),
        ("frame.mp4", format!("-vf pad=250:190:28:22 {X265} -pix_fmt yuv420p10le"), SPLITS),
        ("shape.mp4", format!("-vf {shape} {X264}"), SPLITS),
        ("fields.mp4", format!("-flags +ildct+ilme {X264} -pix_fmt yuvj420p"), SPLITS),
        ("edited.mp4", again("-ss 1.5 -i first.mp4 -c copy"), SPLITS),
        ("turned.mp4", again(&format!("-i first.mp4 {turned}")), SPLITS),
        ("late.ts", late, [Plain, Split, Whole]),
        ("one-key.mp4", "-c:v libx264 -g 999".into(), [Whole; 3]),
        ("no-times.h264", X264.into(), [Whole; 3]),
        ("decoding-times.avi", X264.into(), [Whole; 3]),
        ("refresh.mp4", format!("{X264} -x264-params intra-refresh=1"), [Plain, Plain, Whole]),
        ("twice.ts", joined(&format!("{X264} -output_ts_offset 20"), X264) + " >", [Plain; 3]),
        ("recolored.ts", recolored(X264) + " >", [Plain; 3]),
        ("recolored.mkv", remuxed, [Split, Plain, Plain]),
    ]
}

/// Analyzes the folder `clips`, compares with plain decoding, and returns each file's fate.
fn fates(folder: &Folder, backend: &str, options: &str) -> impl Fn(&str) -> (Fate, bool) + use<> {
    let run = |out: &str, options: &str| {
        let arguments = format!("clips --out-dir {out} {OUTPUTS} --backend {backend} {options}");
        folder.run(&format!("saliens analyze -v {arguments}")).stderr
    };
    if !folder.path("plain").exists() {
        run("plain", "--software-decoding");
    }
    let log = run("fast", options);
    assert_eq!(folder.list("fast"), folder.list("plain"));
    let read = |out: &str, name: &str| folder.read(&format!("{out}/{name}"));
    let mut differing = folder.list("fast");
    differing.retain(|name| read("fast", name) != read("plain", name));
    assert!(differing.is_empty(), "{differing:?} differ with {options}");
    move |name| {
        let path = format!("clips/{name}");
        let says = |words| log.lines().any(|line| line.contains(&path) && line.contains(words));
        let split = if says("in parts") { Split } else { Whole };
        (if says("plain way") { Plain } else { split }, says("on the GPU"))
    }
}

fn with_clips() -> Folder {
    let folder = Folder::new();
    for (name, encoding, _) in cases() {
        let clip = folder.clip(&format!("{SCENE} -pix_fmt yuv420p {encoding}"), name);
        folder.write(&format!("clips/{name}"), clip);
    }
    folder
}

#[test]
fn parts_give_the_bytes_of_plain_decoding() {
    let folder = with_clips();
    let fate_of = fates(&folder, "cpu", "--decoders 3");
    assert_eq!(folder.list("fast").len(), 3 * cases().len());
    for (name, _, [fate, ..]) in cases() {
        assert_eq!(fate_of(name), (fate, false), "{name}");
    }
}

#[test]
fn damage_is_left_to_plain_decoding() {
    let folder = Folder::new();
    folder.ffmpeg(&format!(
        "{SCENE} -pix_fmt yuv420p -c:v libx264 -g 30 -movflags faststart whole.mp4"
    ));
    let whole = folder.read("whole.mp4");
    folder.write("clips/short.mp4", &whole[..whole.len() * 4 / 5]);
    // The loss is read long before the first frame is given, and HEVC's decoder does not notice it.
    folder.ffmpeg(&format!("{SCENE} -pix_fmt yuv420p {X265} whole.ts"));
    let whole = folder.read("whole.ts");
    let holed = (whole.len() / 188 / 8..).map(|packet| packet * 188).find(|&at| whole[at + 1] == 1);
    folder.write(
        "clips/holed.ts",
        [&whole[..holed.unwrap()], &whole[holed.unwrap() + 188..]].concat(),
    );
    let fate_of = fates(&folder, "cpu", "--decoders 2");
    for name in ["short.mp4", "holed.ts"] {
        assert_eq!(fate_of(name).0, Plain);
        assert!(folder.path(&format!("fast/{name}.partial.npy")).exists());
    }
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn cuda_decoding_gives_the_bytes_of_software() {
    let folder = with_clips();
    let in_parts = fates(&folder, "cuda", "--decoders 3 --threads 2");
    let whole = fates(&folder, "cuda", "--decoders 1 --threads 4");
    assert_eq!(folder.list("fast").len(), 3 * cases().len());
    let mut surprises = Vec::new();
    for (name, _, [_, fate, alone]) in cases() {
        let (found, on_gpu) = ([in_parts(name), whole(name)], name != "vp9.webm");
        surprises.extend((found != [(fate, on_gpu), (alone, on_gpu)]).then_some((name, found)));
    }
    assert_eq!(surprises, []);
}

#[test]
fn a_late_offer_to_accelerate_repeats_no_frame() {
    let folder = Folder::new();
    folder.ffmpeg(&format!("{SCENE} -t 1 {X264} clip.mp4"));
    let options = SourceOptions { decoders: 2, ..SourceOptions::default() };
    let mut source = Input::parse(folder.path("clip.mp4")).open(&options).unwrap();
    let mut frame = OwnedFrame::default();
    for index in 0..3 {
        source.accelerate(None);
        assert!(source.read(&mut frame).unwrap());
        assert_eq!((25.0 * frame.time).round(), f64::from(index));
    }
}
