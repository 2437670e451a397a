//! Bad input and failed writes: one clear line, and nothing lost.

use std::io::{BufRead, BufReader, ErrorKind, Write};
use std::net::TcpListener;

use crate::common::*;

const EVERY_OUTPUT: &str = "--maps m.npy --channels deep/channels --targets t.csv --render r.mp4";

#[test]
fn bad_input_gives_one_line_and_leaves_no_output() {
    let folder = Folder::new();
    folder.write("empty.mp4", "");
    folder.write("notes.txt", "Not a video.\n".repeat(500));
    folder.write("typo.toml", "[weights]\nmotoin = 1\n");
    folder.write("broken.toml", "[weights]\n\nmotion = = 1\n");
    let before = folder.list(".");
    for (arguments, words) in [
        ("missing.mp4", "missing.mp4: No such file"),
        ("'two\nlines.mp4'", "two\\nlines.mp4: No such file"),
        ("empty.mp4", "empty.mp4: it is empty"),
        ("notes.txt", "notes.txt: not a"),
        ("%03d.png", "no file matches"),
        ("disc.png --config missing.toml", "missing.toml: No such file"),
        ("disc.png --config typo.toml", "unknown key `motoin`"),
        ("disc.png --config broken.toml", "broken.toml: line 3"),
        ("disc.png --config /dev/zero", "1 MiB"),
        ("disc.png --set weights.motion=-1", "weights.motion is -1; it must be 0 to 1000"),
        ("disc.png --set weights.motion=nan", "weights.motion is NaN"),
        ("disc.png --set weights", "KEY=VALUE"),
        ("disc.png --backend cuda --device 99", "CUDA"),
    ] {
        folder.analyze(&format!("{arguments} {EVERY_OUTPUT}")).fails(1, words);
        assert_eq!(folder.list("."), before, "{arguments}");
    }
}

#[test]
fn misuse_exits_with_2() {
    let folder = Folder::new();
    for (arguments, words) in [
        ("disc.png disc.png", "--out-dir"),
        (".", "--out-dir"),
        ("disc.png --maps", "needs a file name"),
        ("--maps disc.png other.png", "must end in .npy"),
        ("disc.png --targets t.xlsx", "must end in .jsonl"),
        ("disc.png --render r.doc", "must end in .mp4"),
        ("disc.png --out-dir out --targets -", "ending of a name"),
    ] {
        folder.analyze(arguments).fails(2, words);
    }
    assert_eq!(folder.analyze("disc.png --top 0").code, Some(2));
    assert_eq!(folder.list("."), ["disc.png"]);
}

#[test]
fn no_output_overwrites_an_input_or_another_output() {
    let folder = Folder::new();
    let original = folder.read("disc.png");
    folder.run("ln -s disc.png soft.png; ln disc.png hard.png; cp disc.png 1.png; cp disc.png a.partial.png").ok();
    for arguments in [
        "disc.png --render disc.png",
        "disc.png --render ./soft.png",
        "disc.png --render hard.png",
        "%d.png --render 1.png",
        "a.partial.png --render a.png",
        "disc.png --out-dir . --render {stem}.png",
        #[cfg(target_os = "linux")]
        "- --render disc.png < disc.png",
    ] {
        folder.analyze(arguments).fails(1, "would overwrite the input");
    }
    folder.analyze("disc.png --channels c --maps c/../c/color.npy").fails(1, "another output");
    assert_eq!(folder.read("disc.png"), original);
}

#[test]
fn an_existing_file_survives_a_failed_run() {
    let folder = Folder::new();
    folder.ffmpeg(&format!("{BUSY_VIDEO} a.mkv"));
    folder.write("cut.mkv", &folder.read("a.mkv")[..folder.read("a.mkv").len() / 2]);
    folder.write("t.csv", "precious");
    folder.analyze("missing.mkv --targets t.csv").fails(1, "missing.mkv");
    folder.analyze("cut.mkv --targets t.csv").fails(1, "kept t.partial.csv");
    assert_eq!(folder.text("t.csv"), "precious");
    folder.analyze("a.mkv --targets t.csv").ok();
    assert!(folder.text("t.csv").starts_with("frame,") && !folder.path("t.partial.csv").exists());
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_stops_every_thread_and_replaces_nothing() {
    let folder = Folder::new();
    folder.write("t.csv", "precious");
    for (option, name) in
        [("--maps", "full.npy"), ("--render", "full.mp4"), ("--render", "full.png")]
    {
        folder.run(&format!("ln -s /dev/full {name}")).ok();
        folder
            .analyze(&format!("disc.png --targets t.csv {option} {name}"))
            .fails(1, "the disk is full");
    }
    // A picture that is larger than any buffer fails while it is encoded.
    folder.ffmpeg("-f lavfi -i color=s=800x600,noise=alls=99 -frames 1 noise.bmp");
    folder.analyze("noise.bmp --render full.png").fails(1, "the disk is full");
    folder.run("rm noise.bmp").ok();
    // This input never ends, so only the failure can end the run.
    let endless = "ffmpeg -v quiet -f lavfi -i testsrc2=s=160x120 -f yuv4mpegpipe -";
    folder
        .run(&format!("{endless} | saliens analyze -q - --maps m.npy --targets - >/dev/full"))
        .fails(1, "the disk is full");
    assert_eq!(folder.text("t.csv"), "precious");
    assert_eq!(folder.list("."), ["disc.png", "full.mp4", "full.npy", "full.png", "t.csv"]);
}

#[test]
fn an_unwritable_folder_is_reported_before_any_work() {
    let folder = Folder::new();
    for (outputs, words) in [
        ("--maps missing/m.npy", "its folder does not exist"),
        ("--maps disc.png/m.npy", "cannot write disc.png/m.npy"),
        ("--out-dir disc.png/out", "cannot make the folder"),
    ] {
        // Standard input stays open and silent, so any work would never end.
        folder.start(&format!("analyze - {outputs}")).end().fails(1, words);
    }
}

#[test]
fn a_closed_pipe_ends_the_program_quietly() {
    let folder = Folder::new();
    let mut running = folder.start("analyze -q demo --rate 10000");
    BufReader::new(running.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let run = running.end().ok();
    assert_eq!(run.stderr, "");
}

#[test]
fn ctrl_c_leaves_valid_partial_files_even_while_a_read_blocks() {
    let folder = Folder::new();
    folder.ffmpeg(&format!("{BUSY_VIDEO} a.y4m"));
    let mut running = folder.start("analyze -q - --targets - --maps m.npy --render r.mp4");
    running.0.stdin.as_mut().unwrap().write_all(&folder.read("a.y4m")).unwrap();
    let mut lines = BufReader::new(running.0.stdout.take().unwrap()).lines();
    assert_eq!(lines.by_ref().take(50).count(), 50);
    running.interrupt();
    running.end().fails(1, "interrupted after 50 frames");
    assert_eq!(
        folder.list("."),
        ["a.y4m", "disc.png", "m.partial.json", "m.partial.npy", "r.partial.mp4"]
    );
    assert_eq!(folder.array("m.partial.npy"), folder.maps("a.y4m"));
    assert_eq!(folder.records("r.partial.mp4").len(), 50);
}

#[test]
fn a_local_file_reaches_neither_the_network_nor_other_files() {
    let folder = Folder::new();
    folder.ffmpeg(&format!("{BUSY_VIDEO} secret.ts"));
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let url = format!("http://{}/a.ts", listener.local_addr().unwrap());
    let playlist = |entry: &str| {
        format!(
            "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXT-X-MEDIA-SEQUENCE:0\n#EXTINF:2,\n{entry}\n#EXT-X-ENDLIST\n"
        )
    };
    let dash = format!(
        "<MPD profiles=\"urn:mpeg:dash:profile:isoff-on-demand:2011\" type=\"static\"><Period><AdaptationSet mimeType=\"video/mp4\"><Representation><BaseURL>{url}</BaseURL></Representation></AdaptationSet></Period></MPD>"
    );
    for text in [
        playlist("secret.ts"),
        playlist(&url),
        "ffconcat version 1.0\nfile secret.ts\n".into(),
        dash,
    ] {
        for name in ["list.m3u8", "list.mp4"] {
            folder.write(name, &text);
            assert_eq!(folder.analyze(name).fails(1, "not a").stdout, "");
            folder.run(&format!("cat {name} | saliens analyze -q -")).fails(1, "not a");
        }
    }
    folder.analyze("concat:secret.ts").fails(1, "No such file");
    assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}

#[test]
#[cfg(target_os = "linux")]
fn an_unusable_driver_gives_way_to_the_cpu() {
    // CUDA 11.8, and the status codes of a stub library and of no device.
    let driver = |version: u32, status: u32| {
        format!(
            "int cuDriverGetVersion(int *v) {{ *v = {version}; return 0; }} int cuInit(int f) {{ return {status}; }}"
        )
    };
    let cases = [
        ("int nothing;".to_owned(), "stub"),
        (driver(12040, 34), "stub"),
        (driver(11080, 0), "11.8"),
        (driver(12040, 100), "no NVIDIA GPU"),
    ];
    let folder = Folder::new();
    for (source, cause) in cases {
        folder.write("driver.c", source);
        folder.run("cc -shared -fPIC driver.c -o libcuda.so").ok();
        let command = "LD_LIBRARY_PATH=$PWD:$LD_LIBRARY_PATH saliens bench --size 64x64 --frames 1";
        let log = folder.run(command).ok().stderr;
        assert!(log.lines().count() == 1 && log.contains("cpu") && log.contains(cause), "{log}");
        folder.run(&format!("{command} --backend cuda")).fails(1, cause);
    }
}
