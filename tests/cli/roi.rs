//! `analyze --roi`.

use std::collections::BTreeSet;

use crate::common::{DISC_VIDEO, Folder};

/// The offsets of each frame.
fn offsets(folder: &Folder, input: &str) -> Vec<Vec<i32>> {
    folder.analyze(&format!("{input} --roi roi.txt")).ok();
    let line = |(frame, line): (usize, &str)| {
        let numbers: Vec<i32> = line.split(' ').map(|word| word.parse().unwrap()).collect();
        assert_eq!(numbers[0], frame as i32);
        numbers[1..].to_vec()
    };
    folder.text("roi.txt").lines().enumerate().map(line).collect()
}

fn finest(offsets: &[i32]) -> usize {
    (0..offsets.len()).min_by_key(|&block| offsets[block]).unwrap()
}

#[test]
fn the_salient_block_is_finest_and_noise_changes_little() {
    let folder = Folder::new();
    folder.ffmpeg(&format!("{DISC_VIDEO} -vf noise=alls=4:allf=t a.mp4"));
    let frames = offsets(&folder, "a.mp4");
    assert_eq!((frames.len(), frames[0].len(), finest(&frames[0])), (10, 5 * 4, 3));
    assert!(frames[0][3] < 0 && frames[0][15] > 0, "{frames:?}");
    let steps = frames.array_windows().flat_map(|[before, now]| before.iter().zip(now));
    assert!(steps.filter(|(before, now)| before != now).count() < 9, "{frames:?}");
}

#[test]
fn a_file_has_at_most_eight_values_and_a_blank_frame_only_zero() {
    let folder = Folder::new();
    folder.ffmpeg("-f lavfi -i testsrc2=s=650x370:r=10:d=2 a.mp4");
    let frames = offsets(&folder, "a.mp4");
    assert!(frames.iter().all(|frame| frame.len() == 11 * 6));
    assert!((3..=8).contains(&frames.iter().flatten().collect::<BTreeSet<_>>().len()));
    folder.ffmpeg("-f lavfi -i color=gray:s=128x64:r=10:d=0.2 flat.mp4");
    assert_eq!(offsets(&folder, "flat.mp4"), [[0, 0], [0, 0]]);
}

#[test]
fn blocks_lie_on_stored_pixels() {
    let folder = Folder::new();
    folder.ffmpeg(&format!("{DISC_VIDEO} -vf scale=192:240 narrow.mp4"));
    let frames = offsets(&folder, "narrow.mp4");
    assert_eq!((frames[0].len(), finest(&frames[0])), (3 * 4, 2));
}
