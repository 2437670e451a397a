//! `analyze` with `--top`, `--fixations`, `--mask`, `--bias` and `--layout`.

use std::process::Command;

use image::{GrayAlphaImage, GrayImage};
use serde_json::Value;
use tempfile::TempDir;

use crate::process::{saliens, succeed};

/// The x and the gray level of three discs at y = 120, the most salient first.
const DISCS: [(u32, u8); 3] = [(80, 255), (240, 225), (400, 200)];

/// A folder with `discs.png`.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        let discs = GrayImage::from_fn(480, 240, |x, y| {
            let inside =
                |&&(cx, _): &&(u32, u8)| x.abs_diff(cx).pow(2) + y.abs_diff(120).pow(2) < 100;
            [DISCS.iter().find(inside).map_or(60, |disc| disc.1)].into()
        });
        discs.save(folder.0.path().join("discs.png")).unwrap();
        folder
    }

    /// Saves a picture with one pixel, of luma and alpha, over each disc.
    fn thirds(&self, name: &str, pixels: [[u8; 2]; 3]) {
        let picture = GrayAlphaImage::from_fn(3, 1, |x, _| pixels[x as usize].into());
        picture.save(self.0.path().join(name)).unwrap();
    }

    fn command(&self, words: &str) -> Command {
        let mut command = saliens(["analyze"].into_iter().chain(words.split(' ')));
        command.current_dir(&self.0);
        command
    }

    fn targets(&self, options: &str) -> Vec<Value> {
        let line = succeed(&mut self.command(&format!("discs.png {options}")));
        serde_json::from_str::<Value>(&line).unwrap()["targets"].as_array().unwrap().clone()
    }

    /// The disc that each target lies on.
    fn discs(&self, options: &str) -> Vec<usize> {
        let near =
            |x: f64| DISCS.iter().position(|disc| (x - f64::from(disc.0)).abs() < 6.0).unwrap();
        self.targets(options).iter().map(|target| near(target["x"].as_f64().unwrap())).collect()
    }

    fn refusal(&self, words: &str) -> String {
        let output = self.command(words).output().unwrap();
        assert_eq!(output.status.code(), Some(1));
        String::from_utf8(output.stderr).unwrap()
    }
}

#[test]
fn a_scanpath_visits_each_disc_and_comes_back() {
    let folder = Folder::new();
    assert_eq!(folder.discs("--top 9"), [0, 1, 2]);
    assert_eq!(folder.discs("--fixations 4"), [0, 1, 2, 0]);
    let seconds = |target: &Value, key: &str| target[key].as_f64().unwrap();
    for [before, next] in folder.targets("--fixations 4").array_windows() {
        let end = seconds(before, "start") + seconds(before, "duration");
        assert!((end - seconds(next, "start")).abs() < 0.001);
    }

    succeed(&mut folder.command("discs.png --fixations 2 --targets t.csv"));
    let table = std::fs::read_to_string(folder.0.path().join("t.csv")).unwrap();
    assert!(table.lines().next().unwrap().ends_with(",start,duration"));
    assert_eq!(table.lines().map(|row| row.split(',').count()).collect::<Vec<_>>(), [14; 3]);
    assert!(folder.refusal("demo --fixations 3").contains("still pictures"));
}

#[test]
fn a_mask_excludes_places_however_it_was_saved() {
    let folder = Folder::new();
    let masks = [
        [[0, 255], [255, 255], [255, 255]],
        [[0, 255], [1, 255], [1, 255]],
        [[9, 255], [247, 255], [255, 255]],
        [[0, 255], [0, 0], [0, 0]],
        [[255, 0], [255, 255], [255, 255]],
    ];
    for mask in masks {
        folder.thirds("mask.png", mask);
        assert_eq!(folder.discs("--top 3 --mask mask.png"), [1, 2], "{mask:?}");
    }
    assert!(folder.refusal("discs.png --mask none.png").contains("none.png"));
    folder.thirds("black.png", [[0, 255]; 3]);
    assert!(folder.refusal("discs.png --mask black.png").contains("excludes everything"));
}

#[test]
fn a_bias_favors_places_and_joins_a_mask() {
    let folder = Folder::new();
    folder.thirds("bias.png", [[128, 255], [128, 255], [190, 255]]);
    assert_eq!(folder.discs("--bias bias.png"), [2]);
    folder.thirds("mask.png", [[0, 255], [255, 255], [255, 255]]);
    assert_eq!(folder.discs("--top 3 --bias bias.png --mask mask.png"), [2, 1]);
}

#[test]
fn maps_made_without_a_mask_are_not_resumed_with_one() {
    let folder = Folder::new();
    folder.thirds("mask.png", [[0, 255], [255, 255], [255, 255]]);
    let maps = |options: &str| {
        succeed(&mut folder.command(&format!("discs.png --maps m.npy {options}")));
        std::fs::read(folder.0.path().join("m.npy")).unwrap()
    };
    assert!(maps("--resume") != maps("--resume --mask mask.png"));
}

#[test]
fn the_layout_decides_what_a_rendering_shows() {
    let folder = Folder::new();
    let render = |layout: &str| {
        succeed(&mut folder.command(&format!("discs.png --render r.png --layout {layout}")));
        image::open(folder.0.path().join("r.png")).unwrap().into_luma8()
    };
    assert_eq!(render("overlay")[(470, 230)].0, [60]);
    assert!(render("intensity")[(470, 230)].0[0] < 10);
    assert_eq!(render("dashboard").dimensions(), (1280, 720));
}
