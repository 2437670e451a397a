//! Stream URLs, served by the test itself on the loopback interface.

use std::io::{BufRead, BufReader, Lines, Write};
use std::net::{TcpListener, TcpStream};
use std::process::ChildStdout;
use std::time::Duration;

use serde_json::Value;

use crate::common::*;

/// The program, and the sending end of its stream: Y4M, in which a frame is its own packet.
struct Stream {
    running: Running,
    socket: TcpStream,
    lines: Lines<BufReader<ChildStdout>>,
    sent: u64,
}

impl Stream {
    fn start(folder: &Folder, options: &str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        let mut running =
            folder.start(&format!("analyze -q tcp://me:secret@{address} --targets - {options}"));
        let mut socket = listener.accept().unwrap().0;
        socket.write_all(b"YUV4MPEG2 W320 H240 F25:1 Cmono\n").unwrap();
        let lines = BufReader::new(running.0.stdout.take().unwrap()).lines();
        Self { running, socket, lines, sent: 0 }
    }

    fn send(&mut self, frames: u64) {
        let frame = [&b"FRAME\n"[..], image::imageops::grayscale(&disc()).as_raw()].concat();
        (0..frames).for_each(|_| self.socket.write_all(&frame).unwrap());
        self.sent += frames;
    }

    /// The records up to that of the last frame sent.
    fn catch_up(&mut self) -> Vec<Value> {
        let mut found: Vec<Value> = Vec::new();
        while found.last().is_none_or(|last| last["frame"] != self.sent - 1) {
            found.extend(records(&self.lines.next().unwrap().unwrap()));
        }
        found
    }
}

#[test]
fn a_reader_that_stalls_comes_back_to_the_newest_frame() {
    let folder = Folder::new();
    let mut stream = Stream::start(&folder, "");
    stream.send(50);
    let mut received = stream.catch_up().len() as u64;
    // While it keeps up, it gets each frame at once.
    for _ in 0..3 {
        stream.send(1);
        received += stream.catch_up().len() as u64;
    }
    for _ in 0..40 {
        stream.send(1);
        std::thread::sleep(Duration::from_millis(25));
    }
    let backlog = stream.catch_up();
    assert!(backlog.len() <= 4, "{backlog:?}");
    let last = backlog.last().unwrap();
    assert_eq!(last["dropped"], stream.sent - received - backlog.len() as u64);
    assert!(last["latency_ms"].as_f64().unwrap() > 0.0);
}

#[test]
fn ctrl_c_is_the_normal_end_even_of_a_silent_stream_and_a_stalled_reader() {
    let folder = Folder::new();
    let mut stream = Stream::start(&folder, "--maps m.npy --render r.mp4");
    stream.send(50);
    stream.catch_up();
    stream.send(3);
    stream.running.interrupt();
    stream.running.end().ok();
    assert_eq!(folder.list("."), ["disc.png", "m.json", "m.npy", "r.mp4"]);
    assert_eq!(folder.records("r.mp4").len() as u64, folder.array("m.npy").shape[0]);
    assert_eq!(folder.json("m.json")["input"]["kind"], "live");
    assert!(!folder.text("m.json").contains("secret"));
}

#[test]
fn a_stream_that_ends_at_once_is_reported_without_its_password() {
    let folder = Folder::new();
    let Stream { running, socket, .. } = Stream::start(&folder, "");
    drop(socket);
    assert!(!running.end().fails(1, "tcp://127.0.0.1").stderr.contains("secret"));
}
