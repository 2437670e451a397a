//! Folders, many inputs, and file names.

use crate::common::*;

#[test]
fn any_file_name_works() {
    let folder = Folder::new();
    folder.ffmpeg(&format!("{DISC_VIDEO} a.mp4"));
    let expected = folder.records("a.mp4");
    for name in [
        "with space.mp4",
        "é日本.MP4",
        "100%d.mp4",
        "a:b.mp4",
        "-dash.mp4",
        "camera:0",
        "demo",
        "wrong.png",
    ] {
        folder.write(name, folder.read("a.mp4"));
        assert_eq!(
            folder.records(&format!("--targets - --render='{name}.mp4' -- '{name}'")),
            expected
        );
        assert!(folder.path(&format!("{name}.mp4")).is_file());
    }
    #[cfg(target_os = "linux")]
    folder.run(r#"n=$(printf 'latin\351'); cp a.mp4 $n.mp4; saliens analyze $n.mp4 --maps $n.npy --render $n.mkv && test -s $n.mkv"#).ok();
}

#[test]
fn a_folder_is_taken_in_natural_order_and_no_name_collides() {
    let folder = Folder::new();
    let names = ["a2.png", "a10.JPG", "a10.png", "sub/a2.png"];
    for name in names.iter().chain(&[".hidden.png", "notes.txt"]) {
        folder.write(&format!("in/{name}"), folder.read("disc.png"));
    }
    let run = folder
        .run("saliens analyze in in/a2.png --out-dir in/out --threads 1 -v --render --targets")
        .ok();
    let done: Vec<_> =
        run.stderr.lines().filter_map(|line| line.strip_suffix(": 1 frames")).collect();
    assert_eq!(done, names.map(|name| format!("in/{name}")));
    for name in names {
        assert_eq!(
            records(&folder.text(&format!("in/out/{name}.jsonl"))),
            folder.records("disc.png")
        );
    }
    // The outputs are not taken for inputs the next time.
    folder.analyze("in --out-dir in/out --render --targets").ok();
    assert_eq!(folder.list("in/out").len(), 7);
    folder.analyze("in --out-dir stems --maps {stem}.npy").fails(1, "another output");
    folder.analyze("in/a2.png in/sub/a2.png --out-dir stems --maps {stem}.npy").ok();
    assert_eq!(folder.list("stems"), ["a2.json", "a2.npy", "sub"]);
}

#[test]
fn inputs_side_by_side_give_what_each_gives_alone() {
    let folder = Folder::new();
    folder.write("in/disc.png", folder.read("disc.png"));
    folder.ffmpeg(&format!("{BUSY_VIDEO} in/a.mp4 -s 200x90 in/b.mkv -frames:v 1 in/c.jpg"));
    for threads in [1, 3] {
        folder.analyze(&format!("in --out-dir out --maps --targets --threads {threads}")).ok();
        for name in folder.list("in") {
            folder.analyze(&format!("in/{name} --maps m.npy --targets t.jsonl")).ok();
            assert!(folder.read(&format!("out/{name}.npy")) == folder.read("m.npy"), "{name}");
            assert_eq!(folder.text(&format!("out/{name}.jsonl")), folder.text("t.jsonl"));
        }
    }
}

#[test]
fn a_bad_file_is_reported_and_resume_does_only_what_is_left() {
    let folder = Folder::new();
    folder.ffmpeg(&format!("{BUSY_VIDEO} whole.mkv"));
    let whole = folder.read("whole.mkv");
    folder.write("in/bad.mp4", "nonsense");
    folder.write("in/cut.mkv", &whole[..whole.len() / 2]);
    folder.write("in/good.mkv", &whole);
    let run = folder.analyze("in --out-dir out");
    assert!(
        run.code == Some(1) && run.stderr.contains("bad.mp4") && run.stderr.contains("cut.mkv")
    );
    assert_eq!(folder.list("out"), ["cut.mkv.partial.jsonl", "good.mkv.jsonl"]);

    folder.write("out/good.mkv.jsonl", "left alone");
    folder.write("in/bad.mp4", &whole);
    folder.write("in/cut.mkv", &whole);
    folder.analyze("in --out-dir out --resume").ok();
    assert_eq!(folder.list("out"), ["bad.mp4.jsonl", "cut.mkv.jsonl", "good.mkv.jsonl"]);
    assert_eq!(folder.text("out/good.mkv.jsonl"), "left alone");
    assert_eq!(folder.text("out/cut.mkv.jsonl").lines().count(), 50);
}

#[test]
fn resume_does_not_keep_maps_of_another_configuration() {
    let folder = Folder::new();
    let first = folder.maps("disc.png --set weights.color=0.30000000000000004");
    let again =
        "saliens analyze disc.png --maps maps.npy --resume --set weights.color=0.30000000000000004";
    assert!(folder.run(again).ok().stderr.contains("skipped"));
    assert_ne!(folder.maps("disc.png --resume"), first);
}

#[test]
fn resume_takes_a_replaced_input_again() {
    let folder = Folder::new();
    folder.write("out/disc.png.jsonl", "stale");
    folder.run("touch -t 200001010000 out/disc.png.jsonl").ok();
    folder.analyze("disc.png --out-dir out --resume").ok();
    assert_eq!(records(&folder.text("out/disc.png.jsonl")).len(), 1);
}
