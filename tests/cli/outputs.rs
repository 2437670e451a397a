//! What each output holds.

use crate::common::*;

#[test]
fn arrays_targets_and_the_file_beside_them_agree() {
    let folder = Folder::new();
    folder.ffmpeg(&format!("{DISC_VIDEO} a.mp4"));
    folder.analyze("a.mp4 --maps m.npy --channels c --targets t.jsonl --set weights.color=3").ok();
    let (maps, about) = (folder.array("m.npy"), folder.json("m.json"));
    let records = records(&folder.text("t.jsonl"));
    assert_eq!(maps.shape, [10, 60, 80]);
    assert_eq!(about, folder.json("c/channels.json"));
    assert_eq!(about["version"], env!("CARGO_PKG_VERSION"));
    assert_eq!(about["input"]["name"], "a.mp4");
    assert_eq!(about["config"]["weights"]["color"], 3.0);
    assert_eq!(about["times"], serde_json::json!(times(&records)));

    let strongest = maps.frame(0).iter().position(|&value| value == peak(maps.frame(0))).unwrap();
    let to_pixel = |key: &str| about["cell_to_pixel"][key].as_f64().unwrap();
    let x = to_pixel("x0") + to_pixel("dx") * (strongest % 80) as f64;
    let y = to_pixel("y0") + to_pixel("dy") * (strongest / 80) as f64;
    assert!(distance(&records[0], (x, y)) < 2.9);
    let target = &records[0]["targets"][0];
    assert_eq!(target["strength"].as_f64().unwrap() as f32, peak(maps.frame(0)));
    assert_eq!(target["channel"], "color");
    let [left, top, width, height] = [0, 1, 2, 3].map(|i| target["box"][i].as_f64().unwrap());
    assert!((left..left + width).contains(&DISC.0) && (top..top + height).contains(&DISC.1));

    let names = [
        "intensity",
        "color",
        "orientation",
        "flicker",
        "motion",
        "inhibition",
        "inertia",
        "attention",
    ];
    let channels = names.map(|name| folder.array(&format!("c/{name}.npy")));
    assert!(channels.iter().all(|channel| channel.shape == maps.shape));
    for (cell, value) in maps.values.iter().enumerate() {
        let sum: f32 = channels[..5].iter().map(|channel| channel.values[cell]).sum();
        assert!((sum - value).abs() < 1e-3);
    }
}

#[test]
fn csv_has_a_row_for_each_target() {
    let folder = Folder::new();
    folder.ffmpeg(&format!("{BUSY_VIDEO} a.mp4"));
    folder.analyze("a.mp4 --top 3 --targets t.CSV").ok();
    let mut expected = vec![
        "frame,time,rank,x,y,strength,channel,box_x,box_y,box_width,box_height,cut".to_owned(),
    ];
    for record in folder.records("a.mp4 --top 3") {
        for (rank, target) in (1..).zip(record["targets"].as_array().unwrap()) {
            let [x, y, strength] = ["x", "y", "strength"].map(|key| target[key].as_f64().unwrap());
            let (frame, time) = (&record["frame"], record["time"].as_f64().unwrap());
            let (channel, region) =
                (target["channel"].as_str().unwrap(), target["box"].to_string());
            let region = region.trim_matches(['[', ']']);
            expected.push(format!("{frame},{time},{rank},{x},{y},{strength},{channel},{region},0"));
        }
    }
    assert!(expected.len() > 100);
    assert_eq!(folder.text("t.CSV").lines().collect::<Vec<_>>(), expected);
}

#[test]
fn a_rendering_shows_the_picture_in_its_own_colors() {
    let folder = Folder::new();
    folder
        .ffmpeg(&format!("{DISC_VIDEO} -vf drawbox=0:0:320:240:0x30a050:fill -c:v png green.mov"));
    folder.analyze("green.mov --render r.mkv").ok();
    folder.ffmpeg("-i r.mkv -frames:v 1 video.png");
    folder.analyze("green.mov --render still.png").ok();
    for name in ["video.png", "still.png"] {
        let found = image::open(folder.path(name)).unwrap().into_rgb8()[(100, 100)].0;
        assert!(found.iter().zip([0x30, 0xa0, 0x50]).all(|(a, b)| a.abs_diff(b) <= 5), "{found:?}");
    }
    folder.analyze("disc.png --render marked.png").ok();
    let marked = image::open(folder.path("marked.png")).unwrap().into_rgb8();
    assert_ne!(marked[(244, 54)], disc()[(244, 54)]);
    assert_eq!(marked[(40, 200)], disc()[(40, 200)]);
}

#[test]
fn a_rendering_keeps_the_sound_in_step() {
    let folder = Folder::new();
    // A beep from 1 s to the end.
    let beep = "-f lavfi -i \"sine=d=2,volume=0:enable='lt(t,1)'\"";
    for (input, options, output, codec) in [
        ("a.mp4", "-c:a aac", "r.mp4", "aac"),
        ("a.ts", "-c:a aac -output_ts_offset 50", "r.mp4", "aac"),
        ("b.ts", "-c:a aac", "r.mkv", "aac"),
        ("a.mov", "-c:a pcm_s16le", "r.mp4", "aac"),
        ("a.mkv", "-c:a libvorbis -ac 2", "r.mov", "aac"),
        ("b.mkv", "-c:a flac", "r.mkv", "flac"),
    ] {
        folder.ffmpeg(&format!("{BUSY_VIDEO} {beep} {options} {input}"));
        folder.analyze(&format!("{input} --render {output}")).ok();
        assert_eq!(
            folder.probe(&format!("-select_streams a -show_entries stream=codec_name {output}")),
            [codec]
        );
        let listen = format!("ffmpeg -copyts -i {output} -af silencedetect=d=0.5 -vn -f null -");
        let log = folder.run(&listen).ok().stderr;
        let onset: f64 =
            log.split("silence_end: ").nth(1).unwrap().split(' ').next().unwrap().parse().unwrap();
        let start =
            folder.probe(&format!("-select_streams v -show_entries stream=start_time {output}"));
        let lag = onset - start[0].parse::<f64>().unwrap() - 1.0;
        assert!(lag.abs() < 0.045, "{input} to {output}: {lag}");
        let length: f64 =
            folder.probe(&format!("-show_entries format=duration {output}"))[0].parse().unwrap();
        assert!((length - 2.0).abs() < 0.1, "{input} to {output}: {length}");
    }
}

#[test]
fn a_link_is_written_through_and_a_file_keeps_its_permissions() {
    let folder = Folder::new();
    let script = "touch real.csv; chmod 640 real.csv; ln -s real.csv link.csv; umask 022
        saliens analyze -q disc.png --targets link.csv --maps m.npy && ls -l link.csv m.npy real.csv | cut -c1-10";
    let modes = folder.run(script).ok().stdout;
    assert!(modes.starts_with('l') && modes.ends_with("-rw-r--r--\n-rw-r-----\n"), "{modes}");
    assert!(folder.text("real.csv").starts_with("frame,"));
}

#[test]
#[ignore = "needs the shared data"]
fn shared_clips_are_whole_and_keep_every_frame() {
    let (folder, shared) = (Folder::new(), std::env::var("SALIENS_SHARED").unwrap());
    for clip in ["big_buck_bunny", "bottles", "cars", "flower", "person", "tears_of_steel"] {
        let path = format!("'{shared}/clips/{clip}.mp4'");
        let stamps =
            folder.probe(&format!("-select_streams v -show_entries frame=pts_time {path}"));
        let stamps: Vec<f64> = stamps.iter().map(|stamp| stamp.parse().unwrap()).collect();
        let expected: Vec<_> = stamps.iter().map(|stamp| stamp - stamps[0]).collect();
        assert_close(&times(&folder.records(&path)), &expected, clip);
    }
}

#[test]
fn a_json_file_that_is_not_ours_survives_beside_the_maps() {
    let folder = Folder::new();
    folder.write("disc.json", r#"{"title": "A disc"}"#);
    folder.analyze("disc.png --maps disc.npy").fails(1, "disc.json");
    assert_eq!(folder.list(""), ["disc.json", "disc.png"]);
}
