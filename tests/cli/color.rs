//! However a picture's colors are stored, they give the same map.

use image::{Rgb, RgbImage, Rgba, RgbaImage};

use crate::common::*;

/// A folder with `patches.png`, whose map shows any error of hue, level or contrast, and that map.
fn patches() -> (Folder, Array) {
    let folder = Folder::new();
    let colors = [[200, 70, 60], [60, 170, 70], [70, 80, 200], [190, 180, 60], [190; 3], [60; 3]];
    let picture = RgbImage::from_fn(320, 240, |x, y| {
        let inside = (40..64).contains(&(x % 104)) && (48..72).contains(&(y % 120));
        Rgb(if inside { colors[(x / 104 + y / 120 * 3) as usize] } else { [120; 3] })
    });
    picture.save(folder.path("patches.png")).unwrap();
    let maps = folder.maps("patches.png");
    (folder, maps)
}

#[test]
fn each_matrix_and_range_is_undone() {
    let (folder, expected) = patches();
    let difference = |stored: &str, tagged: &str, range: &str| {
        let filter = format!("scale=out_color_matrix={stored}:out_range={range},format=yuv444p");
        let tags = format!("-colorspace {tagged} -color_range {range}");
        folder.ffmpeg(&format!("-i patches.png -vf {filter} {tags} -c:v ffv1 a.mkv"));
        expected.difference(&folder.maps("a.mkv"))
    };
    for (stored, tagged) in [("bt601", "smpte170m"), ("bt709", "bt709"), ("bt2020", "bt2020nc")] {
        for range in ["tv", "pc"] {
            let found = difference(stored, tagged, range);
            assert!(found < 0.03, "{stored} {range}: {found}");
        }
    }
    assert!(difference("bt601", "bt709", "tv") > 0.06, "a wrong tag must show");
}

#[test]
fn every_pixel_format_gives_the_same_map() {
    let (folder, expected) = patches();
    let exact = "rgb24 bgr0 argb gbrp gbrp12le rgb48le rgb48be rgba64le gbrap";
    let rounded = "yuv420p yuv422p yuv444p yuv420p10le yuv422p12le yuv444p16le yuv420p10be nv12 yuyv422 uyvy422 yuva420p";
    for (formats, tolerance) in [(exact, 0.01), (rounded, 0.08), ("rgb565le yuv411p", 0.3)] {
        for format in formats.split(' ') {
            folder.ffmpeg(&format!("-i patches.png -pix_fmt {format} -c:v rawvideo a.nut"));
            let found = expected.difference(&folder.maps("a.nut"));
            assert!(found < tolerance, "{format}: {found}");
        }
    }
    folder.ffmpeg("-i patches.png -vf 'split[a][b];[a]palettegen[p];[b][p]paletteuse' palette.gif");
    folder.ffmpeg("-i patches.png -vf 'split[a][b];[a]palettegen[p];[b][p]paletteuse' palette.png");
    for name in ["palette.gif", "palette.png"] {
        assert!(expected.difference(&folder.maps(name)) < 0.01, "{name}");
    }
}

#[test]
fn copies_of_8_and_16_bits_agree() {
    let (folder, expected) = patches();
    let picture = image::open(folder.path("patches.png")).unwrap();
    picture.to_rgb16().save(folder.path("deep.png")).unwrap();
    picture.to_rgb16().save(folder.path("deep.tif")).unwrap();
    picture.to_rgb32f().save(folder.path("float.tif")).unwrap();
    for name in ["deep.png", "deep.tif", "float.tif"] {
        assert!(expected.difference(&folder.maps(name)) < 1e-3, "{name}");
    }
    let gray = image::DynamicImage::from(picture.to_luma8());
    gray.save(folder.path("gray.png")).unwrap();
    gray.to_luma16().save(folder.path("gray16.png")).unwrap();
    folder.ffmpeg("-i gray16.png -c:v ffv1 gray16.mkv");
    for name in ["gray16.png", "gray16.mkv"] {
        assert!(folder.maps("gray.png").difference(&folder.maps(name)) < 1e-3, "{name}");
    }
}

#[test]
fn bayer_mosaics_are_developed() {
    let (folder, expected) = patches();
    let picture = image::open(folder.path("patches.png")).unwrap().into_rgb8();
    for (order, at) in [("rggb", [0, 1, 1, 2]), ("gbrg", [1, 2, 0, 1])] {
        let mosaic =
            picture.enumerate_pixels().map(|(x, y, rgb)| rgb[at[(y % 2 * 2 + x % 2) as usize]]);
        folder.write("mosaic", mosaic.collect::<Vec<_>>());
        folder.ffmpeg(&format!(
            "-f rawvideo -pix_fmt bayer_{order}8 -s 320x240 -i mosaic -c copy a.nut"
        ));
        let found = expected.difference(&folder.maps("a.nut"));
        assert!(found < 0.15, "{order}: {found}");
    }
}

#[test]
fn hdr_is_brought_to_the_standard_range() {
    let (folder, expected) = patches();
    for transfer in ["smpte2084", "arib-std-b67"] {
        // Standard white goes to 203 cd/m², as BT.2408 has it.
        let filter = format!(
            "format=gbrp,zscale=tin=bt709:pin=bt709:min=gbr:rin=pc:t={transfer}:p=bt2020:m=bt2020nc:r=tv:npl=203,format=yuv444p10le"
        );
        let difference = |tags: &str| {
            folder.ffmpeg(&format!(
                "-i patches.png -vf {filter} -colorspace bt2020nc {tags} -c:v ffv1 a.mkv"
            ));
            expected.difference(&folder.maps("a.mkv"))
        };
        let tagged = difference(&format!("-color_trc {transfer} -color_primaries bt2020"));
        let mistaken = difference("-color_trc bt709 -color_primaries bt709");
        assert!(
            tagged < 0.2 && tagged < mistaken / 2.0,
            "{transfer}: {tagged}, against {mistaken}"
        );
    }
}

#[test]
fn color_under_transparent_pixels_never_counts() {
    let folder = Folder::new();
    for (name, hidden) in [("clean", [0, 0, 0]), ("hiding", [0, 255, 0])] {
        let picture = RgbaImage::from_fn(320, 240, |x, y| {
            let [r, g, b] =
                if x.abs_diff(80) < 12 && y.abs_diff(170) < 12 { hidden } else { [0; 3] };
            let in_disc = x.abs_diff(DISC.0 as u32) < 8 && y.abs_diff(DISC.1 as u32) < 8;
            Rgba(if in_disc { [0, 0, 0, 255] } else { [r, g, b, 0] })
        });
        picture.save(folder.path(&format!("{name}.png"))).unwrap();
    }
    let expected = folder.maps("clean.png");
    assert_eq!(folder.maps("hiding.png"), expected);
    for (name, options) in [
        ("a.tif", "-pix_fmt rgba64le"),
        ("a.mkv", "-c:v ffv1 -pix_fmt yuva420p"),
        ("a.mov", "-c:v prores_ks -pix_fmt yuva444p10le"),
        ("a.webm", "-c:v libvpx-vp9 -lossless 1 -pix_fmt yuva420p"),
    ] {
        folder.ffmpeg(&format!("-i hiding.png {options} {name}"));
        let found = expected.difference(&folder.maps(name));
        assert!(found < 0.03, "{name}: {found}");
    }
}
