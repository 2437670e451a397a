//! Bars and scene cuts.

use crate::common::*;

/// The most saliency in the first `rows` rows of any frame, as a share of the most anywhere.
fn share_on_top(maps: &Array, rows: u64) -> f32 {
    let tops = (0..maps.shape[0] as usize)
        .map(|i| peak(&maps.frame(i)[..(rows * maps.shape[2]) as usize]));
    tops.fold(0.0, f32::max) / peak(&maps.values)
}

#[test]
fn bars_draw_no_attention_and_coordinates_are_those_of_the_whole_picture() {
    let folder = Folder::new();
    for (width, height) in [(320, 340), (428, 240), (400, 300), (320, 568)] {
        let (left, top) = ((width - 320) / 2, (height - 240) / 2);
        let pad = format!("-vf pad={width}:{height}:{left}:{top}");
        folder.ffmpeg(&format!("{DISC_VIDEO} {pad} -pix_fmt yuv420p a.mp4"));
        folder.ffmpeg(&format!("-i disc.png {pad} a.png"));
        let place = (DISC.0 + left as f64, DISC.1 + top as f64);
        for name in ["a.mp4", "a.png"] {
            folder.assert_finds(name, place, (width, height));
            let all = folder.records(&format!("{name} --top 5"));
            assert!(
                all.iter().all(|r| r["targets"].as_array().unwrap().len() == 1),
                "{name} {pad}"
            );
        }
    }
}

#[test]
fn bars_hold_through_a_fade_and_under_subtitles() {
    let folder = Folder::new();
    let subtitle = "drawbox=100:300:120:10:white:fill:enable='gt(t,2)'";
    let filter = format!("-vf \"fade=in:2:8,pad=320:340:0:50,{subtitle}\"");
    for keys in [5, 250] {
        folder.ffmpeg(&format!("-loop 1 -r 10 -t 3 -i disc.png {filter} -g {keys} -sc_threshold 0 -pix_fmt yuv420p a.mp4"));
        let records = folder.records("a.mp4 --maps m.npy --targets -");
        assert_eq!(share_on_top(&folder.array("m.npy"), 11), 0.0);
        assert!(records[12..].iter().all(|record| distance(record, (DISC.0, DISC.1 + 50.0)) < 4.0));
    }
}

#[test]
fn a_dark_scene_is_not_taken_for_bars() {
    let folder = Folder::new();
    // A light in the middle of the night, which then shows up where bars would be.
    let lights = "drawbox=150:110:20:20:white:fill:enable='lt(t,1)',drawbox=40:14:12:12:white:fill:enable='gte(t,1)'";
    folder.ffmpeg(&format!(
        "-f lavfi -i color=black:320x240:r=10:d=2 -vf \"{lights}\" -pix_fmt yuv420p a.mp4"
    ));
    assert_eq!(folder.maps("a.mp4"), folder.maps("a.mp4 --set picture.remove_bars=false"));
    assert!(distance(&folder.records("a.mp4")[19], (46.0, 20.0)) < 4.0);
}

#[test]
fn a_scene_that_fills_the_bars_is_analyzed_whole() {
    let folder = Folder::new();
    let bars = "drawbox=150:130:12:12:white:fill:enable='lt(t,2)',drawbox=0:0:320:60:black:fill:enable='lt(t,2)',drawbox=0:180:320:60:black:fill:enable='lt(t,2)'";
    folder.ffmpeg(&format!(
        "-loop 1 -r 10 -t 3 -i disc.png -vf \"{bars}\" -g 5 -pix_fmt yuv420p a.mp4"
    ));
    let records = folder.records("a.mp4");
    assert!(records[..20].iter().all(|record| distance(record, (156.0, 136.0)) < 4.0));
    assert!(distance(&records[25], DISC) < 4.0);
}

#[test]
fn a_cut_is_flagged_and_is_neither_motion_nor_flicker() {
    let folder = Folder::new();
    let second = "-f lavfi -i smptebars=320x240:r=10:d=1";
    folder.ffmpeg(&format!(
        "{DISC_VIDEO} {second} -lavfi '[0]setsar=1[a];[a][1]concat' -c:v ffv1 a.mkv"
    ));
    let records = folder.records("a.mkv --targets - --channels maps");
    let cuts: Vec<_> = records.iter().filter(|r| r["cut"] == true).map(|r| &r["frame"]).collect();
    assert_eq!(cuts, [10]);
    for channel in ["motion", "flicker"] {
        assert_eq!(peak(folder.array(&format!("maps/{channel}.npy")).frame(10)), 0.0);
    }
    // Attention starts over, as if the second shot were a file of its own.
    folder.ffmpeg("-i a.mkv -ss 1 -c:v ffv1 second.mkv");
    assert_eq!(records[10]["targets"], folder.records("second.mkv")[0]["targets"]);
}

#[test]
fn ilab_knows_neither_bars_nor_cuts() {
    let folder = Folder::new();
    let filter = "-vf \"negate=enable='gte(t,0.5)',pad=320:400:0:80\"";
    folder.ffmpeg(&format!("{DISC_VIDEO} {filter} -c:v ffv1 a.mkv"));
    let records = folder.records("a.mkv --preset ilab --maps m.npy --targets -");
    assert!(records.iter().all(|record| record.get("cut").is_none()));
    assert!(share_on_top(&folder.array("m.npy"), 5) > 0.0);
}

#[test]
fn a_plain_shape_on_black_is_no_picture_between_bars() {
    let folder = Folder::new();
    for shape in ["x=170:y=0:w=140:h=270", "x=90:y=50:w=300:h=170"] {
        folder.ffmpeg(&format!(
            "-f lavfi -i color=black:s=480x270,drawbox={shape}:c=gray:t=fill -frames:v 1 shape.png"
        ));
        assert!(folder.records("shape.png")[0]["targets"][0].is_object(), "{shape}");
    }
}
