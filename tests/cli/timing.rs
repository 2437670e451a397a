//! Every frame that a player shows appears once, with its own time.

use saliens::source::{Input, OwnedFrame, SourceOptions};

use crate::common::*;

/// Keeps frames 0 to 9 and then every third, at their own times.
const UNEVEN: &str = "-vf \"select='lt(n,10)+not(mod(n,3))'\" -vsync vfr";

fn uneven_times() -> Vec<f64> {
    (0..50).filter(|n| *n < 10 || n % 3 == 0).map(|n| f64::from(n) / 25.0).collect()
}

#[test]
fn variable_rates_and_b_frames_keep_their_times() {
    let folder = Folder::new();
    for (name, options) in [
        ("a.mp4", "-bf 3"),
        ("a.mkv", "-bf 3 -output_ts_offset 100"),
        ("a.ts", "-bf 3 -output_ts_offset 95441"),
        ("a.webm", "-deadline realtime"),
        ("a.gif", ""),
        ("a.avi", "-c:v mjpeg"),
        ("fragments.mp4", "-g 5 -movflags frag_keyframe+empty_moov"),
    ] {
        folder.ffmpeg(&format!("{BUSY_VIDEO} {UNEVEN} {options} {name}"));
        let records = folder.records(&format!("{name} --targets - --render out.mp4"));
        assert_close(&times(&records), &uneven_times(), name);
        assert!(records.iter().zip(0..).all(|(record, frame)| record["frame"] == frame));
        assert_close(&times(&folder.records("out.mp4")), &uneven_times(), "its rendering");
    }
}

#[test]
fn an_edit_list_hides_the_frames_before_it() {
    let folder = Folder::new();
    folder.ffmpeg(&format!("{BUSY_VIDEO} -g 250 whole.mp4"));
    folder.ffmpeg("-ss 0.8 -i whole.mp4 -c copy edited.mp4");
    let expected: Vec<_> = (0..30).map(|frame| f64::from(frame) / 25.0).collect();
    assert_close(&times(&folder.records("edited.mp4")), &expected, "edited.mp4");
    assert_eq!(folder.maps("edited.mp4").frame(1), folder.maps("whole.mp4").frame(21));
}

#[test]
fn a_broadcast_that_starts_between_key_frames_is_not_damaged() {
    let folder = Folder::new();
    for codec in ["libx264 -x264-params open-gop=1:scenecut=0", "mpeg2video -bf 2"] {
        folder.ffmpeg(&format!("{BUSY_VIDEO} -g 12 -c:v {codec} whole.ts"));
        let whole = folder.read("whole.ts");
        folder.write("late.ts", &whole[whole.len() / 188 / 3 * 188..]);
        let records = folder.records("late.ts");
        assert!((20..40).contains(&records.len()) && records[0]["time"] == 0.0, "{codec}");
    }
}

#[test]
fn numbered_pictures_are_a_video() {
    let folder = Folder::new();
    for number in ["008", "009", "011", "1000", "12"] {
        folder.write(&format!("frames/at 5% {number}.png"), folder.read("disc.png"));
    }
    let records = folder.records("'frames/at 5%% %03d.png' --rate 10");
    assert_close(&times(&records), &[0.0, 0.1, 0.3, 99.2], "the pattern");
    folder.write("frames/at 5% 010.png", "broken");
    let run = folder.analyze("'frames/at 5%% %03d.png'").fails(1, "at 5% 010.png");
    assert_eq!(run.stdout.lines().count(), 4);
}

#[test]
fn standard_input_gives_what_the_file_gives() {
    let folder = Folder::new();
    folder.ffmpeg(&format!("{BUSY_VIDEO} a.mkv"));
    folder.ffmpeg(&format!("{BUSY_VIDEO} a.mp4"));
    for (script, name) in [
        ("cat a.mkv | saliens analyze -", "a.mkv"),
        ("saliens analyze - < a.mp4", "a.mp4"),
        ("cat disc.png | saliens analyze -", "disc.png"),
    ] {
        assert_eq!(records(&folder.run(script).ok().stdout), folder.records(name), "{script}");
    }
}

#[test]
fn a_seek_lands_on_the_frame_on_screen() {
    let folder = Folder::new();
    for name in ["a.mp4", "a.mkv", "a.ts", "a.gif", "a.webm"] {
        folder.ffmpeg(&format!("{BUSY_VIDEO} {UNEVEN} -g 6 {name}"));
        let mut source = Input::parse(folder.path(name)).open(&SourceOptions::default()).unwrap();
        let mut frame = OwnedFrame::default();
        for time in [1.5, 0.0, 0.73, 9.0, 0.36, 0.01] {
            source.seek(time).unwrap();
            let mut rest = Vec::new();
            while source.read(&mut frame).unwrap() {
                rest.push(frame.time);
            }
            let first = uneven_times().iter().rposition(|&shown| shown <= time).unwrap();
            assert_close(&rest, &uneven_times()[first..], &format!("{name} from {time}"));
        }
    }
}
