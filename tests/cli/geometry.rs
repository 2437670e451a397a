//! The picture that a player shows is the picture that is analyzed.

use image::codecs::{jpeg::JpegEncoder, png::PngEncoder, webp::WebPEncoder};
use image::metadata::Orientation;
use image::{DynamicImage, ImageEncoder};

use crate::common::*;

/// Where the disc is, and the picture's size, under EXIF orientations 1 to 8.
fn shown(exif: u8) -> ((f64, f64), (u64, u64)) {
    let mut marked = image::GrayImage::new(320, 240);
    marked[(DISC.0 as u32, DISC.1 as u32)].0 = [1];
    let mut marked = DynamicImage::from(marked);
    marked.apply_orientation(Orientation::from_exif(exif).unwrap());
    let marked = marked.into_luma8();
    let (x, y, _) = marked.enumerate_pixels().find(|(.., pixel)| pixel.0 == [1]).unwrap();
    ((x.into(), y.into()), (marked.width().into(), marked.height().into()))
}

fn write_turned(folder: &Folder, exif: u8) -> [&'static str; 3] {
    fn encode(mut encoder: impl ImageEncoder, exif: u8) {
        let entry = [0x12, 1, 3, 0, 1, 0, 0, 0, exif, 0, 0, 0];
        encoder
            .set_exif_metadata([&b"II*\0\x08\0\0\0\x01\0"[..], &entry, &[0; 4]].concat())
            .unwrap();
        disc().write_with_encoder(encoder).unwrap();
    }
    let file = |name| std::fs::File::create(folder.path(name)).unwrap();
    encode(JpegEncoder::new_with_quality(file("a.jpg"), 95), exif);
    encode(PngEncoder::new(file("a.png")), exif);
    encode(WebPEncoder::new_lossless(file("a.webp")), exif);
    ["a.jpg", "a.png", "a.webp"]
}

fn assert_exif_is_applied(backend: &str) {
    let folder = Folder::new();
    for exif in 1..=8 {
        let (place, size) = shown(exif);
        for name in write_turned(&folder, exif) {
            folder.assert_finds(&format!("{name} --backend {backend}"), place, size);
        }
    }
}

#[test]
fn exif_orientation_is_applied() {
    assert_exif_is_applied("cpu");
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn exif_orientation_is_applied_on_cuda() {
    assert_exif_is_applied("cuda");
}

#[test]
fn tiff_orientation_is_applied() {
    let folder = Folder::new();
    let tags = [
        (256, 320),
        (257, 240),
        (258, 8),
        (259, 1),
        (262, 2),
        (273, 134),
        (274, 6),
        (277, 3),
        (278, 240),
        (279, 230_400),
    ];
    let mut tiff = b"II*\0\x08\0\0\0\x0a\0".to_vec();
    for (tag, value) in tags {
        let kind: u16 = if value > 0xffff { 4 } else { 3 };
        tiff.extend([u16::to_le_bytes(tag), kind.to_le_bytes(), [1, 0], [0, 0]].concat());
        tiff.extend(u32::to_le_bytes(value));
    }
    folder.write("a.tif", [&tiff[..], &[0; 4], &disc()].concat());
    let (place, size) = shown(6);
    folder.assert_finds("a.tif", place, size);
}

#[test]
fn every_display_matrix_is_applied() {
    let folder = Folder::new();
    folder.ffmpeg(&format!("{DISC_VIDEO} -pix_fmt yuv420p plain.mp4"));
    let mut movie = folder.read("plain.mp4");
    let matrix = movie.windows(4).rposition(|name| name == b"tkhd").unwrap() + 44;
    let cells = [
        [1, 0, 0, 1],
        [-1, 0, 0, 1],
        [-1, 0, 0, -1],
        [1, 0, 0, -1],
        [0, 1, 1, 0],
        [0, 1, -1, 0],
        [0, -1, -1, 0],
        [0, -1, 1, 0],
    ];
    for (exif, cells) in (1..).zip(cells) {
        for (at, cell) in [0, 4, 12, 16].into_iter().zip(cells) {
            movie[matrix + at..][..4].copy_from_slice(&i32::to_be_bytes(cell << 16));
        }
        folder.write("turned.mp4", &movie);
        let (place, size) = shown(exif);
        folder.assert_finds("turned.mp4", place, size);
        // FFmpeg, as a player, agrees.
        folder.ffmpeg("-i turned.mp4 -frames:v 1 played.png");
        folder.assert_finds("played.png", place, size);
    }
}

#[test]
fn pixels_are_made_square() {
    let folder = Folder::new();
    for name in ["a.mp4", "a.mkv"] {
        folder.ffmpeg(&format!("{DISC_VIDEO} -vf scale=160:240,setsar=2 -pix_fmt yuv420p {name}"));
        folder.assert_finds(name, DISC, (320, 240));
    }
    folder.ffmpeg(&format!("{DISC_VIDEO} -vf scale=160:240,setsar=1 -pix_fmt yuv420p narrow.mp4"));
    folder.ffmpeg("-i narrow.mp4 -c copy -aspect 4:3 container.mkv");
    folder.assert_finds("container.mkv", DISC, (320, 240));
}

#[test]
fn odd_sizes_are_kept_and_rendered() {
    let folder = Folder::new();
    folder.ffmpeg(&format!("{DISC_VIDEO} -vf crop=317:233:0:0 -pix_fmt yuv420p -c:v ffv1 odd.mkv"));
    folder.assert_finds("odd.mkv --render out.mp4", DISC, (317, 233));
    assert_eq!(folder.probe("-show_entries stream=width,height out.mp4"), ["318", "234"]);
}

#[test]
fn interlaced_video_gives_one_frame_for_each_and_no_combing() {
    let folder = Folder::new();
    // A patch whose two fields differ around the same mean, and a faint disc.
    let comb = "geq=lum='if(between(X,60,100)*between(Y,150,189),lum(X,Y)+80-160*mod(Y,2),lum(X,Y))':cb='cb(X,Y)':cr='cr(X,Y)'";
    let filter = format!("-vf \"format=yuv420p,{comb},setfield=tff\"");
    folder.ffmpeg(&format!("{DISC_VIDEO} {filter} -flags +ildct+ilme -crf 8 fields.mp4"));
    assert_eq!(folder.records("fields.mp4").len(), 10);
    folder.assert_finds("fields.mp4", DISC, (320, 240));
    let maps = folder.array("m.npy");
    assert!(maps.frame(0)[42 * 80 + 20] < 0.05 * peak(maps.frame(0)));
}

#[test]
fn a_change_of_size_and_format_keeps_the_first_coordinates() {
    let folder = Folder::new();
    for (codec, format) in [("libx264", "yuv444p10le"), ("mpeg2video -q:v 2", "yuv422p")] {
        folder.ffmpeg(&format!("{DISC_VIDEO} -c:v {codec} -pix_fmt yuv420p a.ts"));
        folder.ffmpeg(&format!("{DISC_VIDEO} -c:v {codec} -s 640x480 -pix_fmt {format} b.ts"));
        folder.write("joined.ts", [folder.read("a.ts"), folder.read("b.ts")].concat());
        folder.assert_finds("joined.ts --render out.mp4", DISC, (320, 240));
        let expected: Vec<_> = (0..20).map(|frame| f64::from(frame) / 10.0).collect();
        assert_close(&times(&folder.records("joined.ts")), &expected, codec);
    }
}

#[test]
fn every_container_and_codec_is_read() {
    let folder = Folder::new();
    for (name, codec) in [
        ("h264.mp4", "libx264 -pix_fmt yuv420p"),
        ("h264.ts", "libx264 -pix_fmt yuv420p"),
        ("h264.avi", "libx264 -pix_fmt yuv420p"),
        ("bare.h264", "libx264 -pix_fmt yuv420p"),
        ("hevc.mkv", "libx265 -pix_fmt yuv420p -x265-params log-level=none"),
        ("vp9.webm", "libvpx-vp9 -pix_fmt yuv420p"),
        ("av1.mp4", "libaom-av1 -cpu-used 8 -pix_fmt yuv420p"),
        ("prores.mov", "prores_ks -pix_fmt yuv422p10le"),
        ("mjpeg.avi", "mjpeg -q:v 2"),
        ("bare.mjpeg", "mjpeg -q:v 2"),
        ("mpeg2.mpg", "mpeg2video -q:v 2"),
        ("raw.avi", "rawvideo -pix_fmt bgr24"),
        ("raw.y4m", "wrapped_avframe -pix_fmt yuv420p"),
        ("palette.gif", "gif -sws_dither none"),
        ("animated.png", "apng -f apng"),
    ] {
        folder.ffmpeg(&format!("-loop 1 -r 25 -t 0.2 -i disc.png -c:v {codec} {name}"));
        folder.assert_finds(name, DISC, (320, 240));
        assert_close(&times(&folder.records(name)), &[0.0, 0.04, 0.08, 0.12, 0.16], name);
    }
    for name in ["a.jpg", "a.webp", "a.tiff", "a.bmp", "a.ppm", "a.pgm"] {
        folder
            .ffmpeg(&format!("-i disc.png -q:v {} {name}", if name == "a.webp" { 90 } else { 2 }));
        folder.assert_finds(name, DISC, (320, 240));
        assert_eq!(folder.array("m.npy").shape, [1, 60, 80]);
    }
}

#[test]
fn the_video_is_chosen_over_cover_art() {
    let folder = Folder::new();
    folder.ffmpeg("-f lavfi -i testsrc2=s=640x640 -frames:v 1 cover.jpg");
    let streams = "-map 0 -map 1 -c:v:0 copy -c:v:1 libx264 -pix_fmt yuv420p";
    folder.ffmpeg(&format!(
        "-i cover.jpg {DISC_VIDEO} {streams} -disposition:v:0 attached_pic a.mp4"
    ));
    // Here the cover is the first, larger and default stream, and is not marked as a cover.
    folder.ffmpeg(&format!("-i cover.jpg {DISC_VIDEO} {streams} a.mkv"));
    for name in ["a.mp4", "a.mkv"] {
        folder.assert_finds(name, DISC, (320, 240));
    }
    folder.ffmpeg("-f lavfi -i sine=d=1 -i cover.jpg -map 0 -map 1 -c:v copy song.mp3");
    folder.analyze("song.mp3").fails(1, "song.mp3: it has no video stream");
}
