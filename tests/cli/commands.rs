//! The demo, `config` and `doctor`.

use crate::common::*;

#[test]
fn without_a_display_the_demo_writes_a_video_and_a_summary() {
    let folder = Folder::new();
    let summary = folder.run("saliens").ok().stdout;
    for words in ["color", "flicker", "motion", "saliens-demo.mp4"] {
        assert!(summary.contains(words), "{summary}");
    }
    assert_eq!(folder.probe("-show_entries stream=nb_frames saliens-demo.mp4"), ["300"]);
}

#[test]
fn the_preset_then_the_file_then_each_setting_wins() {
    let folder = Folder::new();
    folder.write("a.toml", "[weights]\ncolor = 4\nmotion = 4\nflicker = 4\n");
    let script = "saliens --set weights.motion=5 --set weights.flicker=5 config --set weights.flicker=6 --config a.toml --preset ilab";
    let text = folder.run(script).ok().stdout;
    for line in ["map_level = 4", "color = 4.0", "motion = 5.0", "flicker = 6.0"] {
        assert!(text.lines().any(|own| own.starts_with(line)), "{line} is not in {text}");
    }
    folder.write("saved.toml", &text);
    assert_eq!(folder.run("saliens config --config saved.toml").ok().stdout, text);
}

#[test]
fn a_config_file_is_read_as_people_save_it() {
    let folder = Folder::new();
    let expected = folder.run("saliens config --set weights.color=4.5").ok().stdout;
    let text = "# Für Farbe\r\n[weights]\r\n\tcolor = 4.5  \r\n";
    let utf16 = |order: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{text}").encode_utf16().flat_map(order).collect()
    };
    let latin1 = text.chars().map(|c| c as u8).collect();
    let forms: [Vec<u8>; 5] = [
        text.into(),
        format!("\u{feff}{text}").into(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
        latin1,
    ];
    for bytes in forms {
        folder.write("a.toml", bytes);
        assert_eq!(folder.run("saliens config --config a.toml").ok().stdout, expected);
    }
}

#[test]
fn auto_says_in_one_line_what_it_chose() {
    let folder = Folder::new();
    let small = folder.run("saliens analyze disc.png").ok().stderr;
    assert!(small.starts_with("using cpu") && small.contains("too little work"), "{small}");
    let missing = folder.run("cat disc.png | saliens analyze - --device 99").ok().stderr;
    assert!(missing.starts_with("using cpu") && missing.lines().count() == 1, "{missing}");
}

#[test]
fn doctor_lists_what_it_found() {
    let report = Folder::new().run("saliens doctor").ok().stdout;
    for topic in ["CPU", "GPU", "back end", "FFmpeg", "hardware decoding"] {
        assert!(report.lines().any(|line| line.starts_with(topic)), "{report}");
    }
    assert!(report.contains("h264"));
}

#[test]
fn bench_reports_frames_latency_and_stages() {
    let folder = Folder::new();
    folder.ffmpeg(&format!("{} clip.mp4", crate::common::BUSY_VIDEO));
    let cases =
        [("--size 97x65 --format yuyv --batch 3 --frames 7", 97, 7), ("--input clip.mp4", 160, 50)];
    for (arguments, width, frames) in cases {
        let run = folder.run(&format!("saliens bench --backend cpu --json {arguments}")).ok();
        let row: serde_json::Value = serde_json::from_str(&run.stdout).unwrap();
        assert!(
            row["backend"] == "cpu"
                && row["preset"] == "default"
                && row["width"] == width
                && row["frames"] == frames,
            "{row}"
        );
        for figure in [&row["fps"], &row["latency_us"]["p99"], &row["stages_us"]["center_surround"]]
        {
            assert!(figure.as_f64().unwrap() > 0.0, "{row}");
        }
    }
}

#[test]
fn completions_and_man_pages_know_the_commands_and_their_options() {
    let folder = Folder::new();
    for shell in ["bash", "zsh", "fish"] {
        let script = folder.run(&format!("saliens completions {shell}")).ok().stdout;
        assert!(script.contains("out-dir") && script.contains("itti98"), "{shell}");
    }
    assert!(folder.run("saliens man").ok().stdout.contains(r"saliens\-analyze(1)"));
    folder.run("saliens man man1").ok();
    assert!(folder.text("man1/saliens-analyze.1").contains(r"\-\-out\-dir"));
}
