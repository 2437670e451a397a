//! `saliens reframe`.

use image::{ImageDecoder, ImageEncoder};

use crate::common::{DISC_VIDEO, Folder};

/// A red square that rests on the left for 2 s, crosses in 3 s, and rests on the right.
const CROSSING: &str = "-f lavfi -i color=gray:s=320x180:r=20:d=8 -f lavfi -i color=red:s=16x16:r=20 \
    -filter_complex 'overlay=x=52+200*clip((t-2)/3\\,0\\,1):y=80:shortest=1'";

/// x, y, width, height and shot of each frame.
fn path(folder: &Folder, arguments: &str) -> Vec<[i64; 5]> {
    let text = folder.run(&format!("saliens reframe -q {arguments} --path -")).ok().stdout;
    assert_eq!(text.lines().next(), Some("frame,time,x,y,width,height,shot"));
    let row = |line: &str| {
        let cells: Vec<i64> = line.split(',').skip(2).map(|cell| cell.parse().unwrap()).collect();
        assert!(cells[..4].iter().all(|cell| cell % 2 == 0), "{line}");
        cells.try_into().unwrap()
    };
    text.lines().skip(1).map(row).collect()
}

/// The worst frame's PSNR between `--render` and what FFmpeg makes with the script.
fn worst_psnr(folder: &Folder, input: &str) -> f64 {
    folder.run(&format!("saliens reframe -q {input} --sendcmd c.txt --render ours.mp4")).ok();
    let script = folder.text("c.txt");
    let filters =
        script.lines().next().unwrap().strip_prefix("# -vf ").unwrap().replace("FILE", "c.txt");
    folder.ffmpeg(&format!("-i {input} -vf {filters} -vsync passthrough -an -c:v ffv1 theirs.mkv"));
    let graph = "[0]settb=1,setpts=N[a];[1]settb=1,setpts=N[b];[a][b]psnr=f=psnr.txt";
    folder.ffmpeg(&format!("-i ours.mp4 -i theirs.mkv -lavfi '{graph}' -an -f null -"));
    let psnr =
        |line: &str| line.split(' ').find_map(|word| word.strip_prefix("psnr_y:")?.parse().ok());
    folder.text("psnr.txt").lines().map(|line| psnr(line).unwrap()).reduce(f64::min).unwrap()
}

#[test]
fn it_holds_then_pans_smoothly_and_keeps_the_subject() {
    let folder = Folder::new();
    folder.ffmpeg(&format!("{CROSSING} a.mp4"));
    let crops = path(&folder, "a.mp4");
    assert_eq!(crops.len(), 160);
    for (frame, &[x, y, width, height, shot]) in crops.iter().enumerate() {
        let subject = 52 + (200 * (frame as i64 - 40) / 60).clamp(0, 200);
        assert_eq!([y, width, height, shot], [0, 102, 180, 0]);
        assert!(x <= subject && subject + 16 <= x + width && x + width <= 320, "{frame}: {x}");
    }
    let steps: Vec<_> = crops.array_windows().map(|[before, now]| now[0] - before[0]).collect();
    assert!(steps[..25].iter().chain(&steps[125..]).all(|&step| step == 0), "{steps:?}");
    assert!(steps.iter().all(|step| (0..=6).contains(step)), "{steps:?}");
}

#[test]
fn it_jumps_at_a_cut_and_rests_in_the_center_of_nothing() {
    let folder = Folder::new();
    let graph = "[0]setsar=1[a];[1]hflip,negate,lutyuv=y=val/3,setsar=1[b];[a][b]concat";
    folder.ffmpeg(&format!("{DISC_VIDEO} {DISC_VIDEO} -filter_complex '{graph}' a.mp4"));
    let crops = path(&folder, "a.mp4");
    assert!(crops[..10].iter().all(|crop| *crop == crops[0] && crop[0] > 140), "{crops:?}");
    assert!(crops[10..].iter().all(|crop| *crop == crops[10] && crop[0] < 40), "{crops:?}");
    assert_eq!((crops[9][4], crops[10][4]), (0, 1));
    folder.ffmpeg("-f lavfi -i color=gray:s=320x180:r=10:d=0.2 flat.mp4");
    assert_eq!(path(&folder, "flat.mp4 --aspect 1:1"), [[70, 0, 180, 180, 0]; 2]);
}

#[test]
fn the_usual_preset_is_gaze() {
    let folder = Folder::new();
    folder.ffmpeg("-f lavfi -i testsrc2=s=640x240:r=5:d=1 a.mp4");
    assert_eq!(path(&folder, "a.mp4"), path(&folder, "a.mp4 --preset gaze"));
    assert_ne!(path(&folder, "a.mp4"), path(&folder, "a.mp4 --preset default"));
}

#[test]
fn bars_are_left_out() {
    let folder = Folder::new();
    folder.ffmpeg(&format!("{DISC_VIDEO} -vf pad=320:320:0:40,fade=in:0:3 a.mp4"));
    for [_, y, _, height, _] in path(&folder, "a.mp4") {
        assert!(y >= 40 && y + height <= 280 && height > 225, "{y} {height}");
    }
}

#[test]
fn a_photo_is_cropped_pixel_for_pixel() {
    let folder = Folder::new();
    for aspect in ["9:16", "3:1", "4:3"] {
        let crop = path(&folder, &format!("disc.png --aspect {aspect} --render out.png"))[0];
        let [x, y, width, height, _] = crop.map(|n| n as u32);
        assert!(x < 231 && x + width > 249 && y < 41 && y + height > 59, "{crop:?}");
        let expected =
            image::imageops::crop_imm(&crate::common::disc(), x, y, width, height).to_image();
        assert!(image::open(folder.path("out.png")).unwrap().into_rgb8() == expected);
    }
}

#[test]
fn a_photo_keeps_its_color_profile() {
    let (folder, disc) = (Folder::new(), crate::common::disc());
    let (mut profile, mut file) = (vec![7; 200], Vec::new());
    profile[16..20].copy_from_slice(b"RGB ");
    let mut encoder = image::codecs::png::PngEncoder::new(&mut file);
    encoder.set_icc_profile(profile.clone()).unwrap();
    encoder.write_image(&disc, 320, 240, image::ExtendedColorType::Rgb8).unwrap();
    folder.write("a.png", file);
    for (input, output) in [("a.png", "b.jpg"), ("b.jpg", "c.png")] {
        path(&folder, &format!("{input} --aspect 4:3 --render {output}"));
        let reader = image::ImageReader::open(folder.path(output)).unwrap();
        assert_eq!(reader.into_decoder().unwrap().icc_profile().unwrap(), Some(profile.clone()));
    }
    let twice = image::open(folder.path("c.png")).unwrap().into_rgb8();
    assert!(twice.iter().zip(disc.iter()).all(|(a, b)| a.abs_diff(*b) < 50));
}

#[test]
fn the_script_gives_ffmpeg_the_crop_of_the_rendering() {
    let folder = Folder::new();
    folder.ffmpeg(&format!("{CROSSING} -colorspace bt709 plain.mp4"));
    // The sound starts half a second before the pictures.
    folder.ffmpeg("-itsoffset 0.5 -i plain.mp4 -f lavfi -i sine=d=8.5 -c:v copy -c:a aac late.mkv");
    assert!(worst_psnr(&folder, "late.mkv") > 42.0);
    let sound = folder.probe("-select_streams a -show_entries stream=duration ours.mp4");
    assert!((sound[0].parse::<f64>().unwrap() - 8.0).abs() < 0.15, "{sound:?}");
    folder.ffmpeg("-i plain.mp4 -vf transpose=1 -colorspace bt709 side.mp4");
    folder.ffmpeg("-i side.mp4 -c copy -metadata:s:v rotate=90 turned.mp4");
    assert!(worst_psnr(&folder, "turned.mp4") > 42.0);
    folder.ffmpeg("-i plain.mp4 -vf scale=240:180 -colorspace bt709 narrow.mp4");
    assert!(worst_psnr(&folder, "narrow.mp4") > 36.0);
}

/// Seconds from the flash to the click, as a player has them.
fn lag(folder: &Folder, name: &str) -> f64 {
    let detect = "-vf blackdetect=d=0.1 -af silencedetect=d=0.1 -vsync passthrough";
    let log = folder.run(&format!("ffmpeg -copyts -i {name} {detect} -f null -")).ok().stderr;
    let first = |key: &str| -> f64 {
        let (_, rest) = log.split_once(key).unwrap_or_else(|| panic!("{name}: {log}"));
        rest.split_whitespace().next().unwrap().parse().unwrap()
    };
    first("silence_end:") - first("black_end:")
}

#[test]
fn a_flash_and_a_click_stay_together() {
    let folder = Folder::new();
    // Both come at 7 s, after the camera has let go of its first frames.
    let flash = "color=s=64x48:r=10:d=8,drawbox=c=white:t=fill:enable='between(t,6.99,7.25)'";
    let click = "aevalsrc='between(t,7,7.05)*sin(5000*t)':s=48000:d=8";
    let uneven = "-vf \"select='lt(mod(n,10),1)+between(n,20,35)'\"";
    for (input, options, output) in [
        ("plain.mp4", "-c:a aac", "r.mp4"),
        ("late-pictures.mkv", "-vf trim=1.3 -c:a aac", "r.mp4"),
        ("late-sound.mkv", "-af atrim=1.3 -c:a aac", "r.mp4"),
        ("late-sound.mp4", "-af atrim=1.3 -c:a aac", "r.mkv"),
        ("late-raw-sound.mkv", "-af atrim=1.3 -c:a pcm_s16le", "r.mov"),
        ("late-both.ts", "-output_ts_offset 50 -c:a aac", "r.mp4"),
        ("uneven.mp4", &format!("{uneven} -c:a aac"), "r.mp4"),
        ("uneven.mkv", &format!("{uneven} -c:a flac"), "r.mov"),
    ] {
        let sources = format!("-f lavfi -i \"{flash}\" -f lavfi -i \"{click}\"");
        folder.ffmpeg(&format!("{sources} -vsync passthrough {options} {input}"));
        folder.run(&format!("saliens reframe -q {input} --preset default --render {output}")).ok();
        let (before, after) = (lag(&folder, input), lag(&folder, output));
        assert!(before.abs() < 0.03 && (after - before).abs() < 0.005, "{input}: {before} {after}");
    }
}

#[test]
fn mistakes_get_one_line_and_leave_nothing() {
    let folder = Folder::new();
    folder.ffmpeg(&format!("{DISC_VIDEO} a.mp4"));
    image::RgbImage::new(1, 5).save(folder.path("thin.png")).unwrap();
    let reframe = |arguments: &str| folder.run(&format!("saliens reframe -q {arguments}"));
    reframe("a.mp4 --render a.mp4").fails(1, "would overwrite");
    reframe("a.mp4 --render a.png").fails(2, "must end in .mp4");
    reframe("- --render b.mp4").fails(2, "not a pipe");
    reframe("thin.png --path p.csv").fails(1, "too small");
    assert_eq!(reframe("a.mp4 --aspect 0:1").code, Some(2));
    assert_eq!(folder.list(""), ["a.mp4", "disc.png", "thin.png"]);
}
