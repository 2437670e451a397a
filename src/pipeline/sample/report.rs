//! The tables that `sample` writes.

use std::io::Write;

use super::gaze::Gaze;
use super::meter::{MAPS, Reading, Scores};
use super::table::{Table, same_name};
use crate::sink::TextFile;
use crate::{Map, Result, Stop};

/// Rows whose added cells are formatted together.
const BLOCK: usize = 4096;

/// Appends a cell and a comma.
fn cell(line: &mut Vec<u8>, text: &str) {
    if text.bytes().any(|byte| matches!(byte, b',' | b'"' | b'\n' | b'\r')) {
        line.push(b'"');
        for byte in text.bytes() {
            line.extend_from_slice(&[byte; 2][..1 + usize::from(byte == b'"')]);
        }
        line.push(b'"');
    } else {
        line.extend_from_slice(text.as_bytes());
    }
    line.push(b',');
}

/// Appends a number with this many decimals, and a comma. It is much faster than `write!`.
fn fixed<const DECIMALS: u32>(line: &mut Vec<u8>, value: f64) {
    const MOST: usize = 24;
    let scaled = (value.abs() * f64::from(10u32.pow(DECIMALS)) + 0.5) as i64 as u64;
    let (mut text, mut at, mut rest) = ([b','; 2 * MOST], MOST - 1, scaled);
    let mut put = |byte| {
        at -= 1;
        text[at] = byte;
    };
    for _ in 0..DECIMALS {
        put(b'0' + (rest % 10) as u8);
        rest /= 10;
    }
    if DECIMALS > 0 {
        put(b'.');
    }
    while rest > 9 {
        put(b'0' + (rest % 10) as u8);
        rest /= 10;
    }
    put(b'0' + rest as u8);
    // The sign is as good as random, so it takes no branch; a copy of fixed length takes no call.
    text[at - 1] = b'-';
    at -= usize::from((value < 0.0) & (scaled > 0));
    line.extend_from_slice(&text[at..][..MOST]);
    line.truncate(line.len() - at);
}

/// Writes a line of cells, and empties it.
fn end(line: &mut Vec<u8>, out: &mut TextFile) -> Result<()> {
    line.pop();
    line.push(b'\n');
    out.put(|out| out.write_all(line)).map(|()| line.clear())
}

/// A name that a spreadsheet will not run as a formula.
fn inert(name: &str, guard: &str) -> String {
    let risky = name.trim_start().starts_with(['=', '+', '-', '@']);
    format!("{}{name}", if risky { guard } else { "" })
}

/// Where a table has each of these columns. The nth of one name matches the nth.
fn places(table: &Table, columns: &[&str]) -> Vec<Option<usize>> {
    let place = |(index, name): (usize, &&str)| {
        let nth = columns[..index].iter().filter(|other| same_name(other, name)).count();
        (0..table.header.len()).filter(|&at| same_name(&table.header[at], name)).nth(nth)
    };
    columns.iter().enumerate().map(place).collect()
}

/// The cells that some rows gain, as text.
#[derive(Default)]
struct Added {
    text: Vec<u8>,
    /// Where each row's begin, and then the end.
    starts: Vec<usize>,
}

impl Added {
    fn new(readings: &[Option<Reading>]) -> Self {
        let (mut text, mut starts, mut digits) = (Vec::new(), vec![0], ryu::Buffer::new());
        for reading in readings {
            if let Some(Reading { frame, values }) = reading {
                fixed::<0>(&mut text, f64::from(*frame));
                for &[value, z, rank] in values {
                    text.extend_from_slice(digits.format(value).as_bytes());
                    text.push(b',');
                    fixed::<4>(&mut text, z.into());
                    fixed::<2>(&mut text, 100.0 * f64::from(rank));
                }
            } else {
                text.extend([b','; 1 + 3 * MAPS]);
            }
            starts.push(text.len());
        }
        Self { text, starts }
    }

    fn row(&self, index: usize) -> &[u8] {
        &self.text[self.starts[index]..self.starts[index + 1]]
    }
}

/// Writes every row with its readings. Several tables share the union of their columns.
pub(super) fn write_rows(
    gaze: &Gaze,
    readings: &[Option<Reading>],
    out: &mut TextFile,
    stop: &Stop,
) -> Result<()> {
    let mut columns = Vec::new();
    for (table, _) in &gaze.tables {
        let known = places(table, &columns);
        let new = (0..table.header.len()).filter(|&at| !known.contains(&Some(at)));
        columns.extend(new.map(|at| &table.header[at]));
    }
    let (many, mut line) = (gaze.tables.len() > 1, Vec::new());
    let names = Map::ALL[..MAPS].iter().map(|map| map.name());
    let added = names.flat_map(|name| ["", "_z", "_percentile"].map(|end| format!("{name}{end}")));
    let added: Vec<_> =
        ["frame".into()].into_iter().chain(added).chain(many.then(|| "file".into())).collect();
    if let Some(name) = added.iter().find(|name| columns.contains(&name.as_str())) {
        tracing::warn!("the input has a column `{name}` too; the added one is the later");
    }
    columns
        .iter()
        .copied()
        .chain(added.iter().map(String::as_str))
        .for_each(|name| cell(&mut line, name));
    end(&mut line, out)?;
    std::thread::scope(|scope| {
        // Formatting the numbers is half of the work, so it runs ahead on a thread of its own.
        let (send, blocks) = crossbeam_channel::bounded(2);
        scope.spawn(move || readings.chunks(BLOCK).all(|rows| send.send(Added::new(rows)).is_ok()));
        let (mut added, mut index) = (Added::default(), 0);
        gaze.tables.iter().try_for_each(|(table, _)| {
            let (places, name) = (places(table, &columns), inert(&table.name, "./"));
            table.rows(|row| {
                stop.check()?;
                for place in &places {
                    cell(&mut line, place.and_then(|at| row.get(at)).unwrap_or_default());
                }
                if index == 0 {
                    added = blocks.recv().expect("each row has a reading");
                }
                line.extend_from_slice(added.row(index));
                index = (index + 1) % BLOCK;
                if many {
                    cell(&mut line, &name);
                }
                end(&mut line, out)
            })
        })
    })
}

/// Writes a line for each map of each file or participant.
pub(super) fn write_summary(
    gaze: &Gaze,
    scores: &[Scores],
    by_participant: bool,
    out: &mut TextFile,
) -> Result<()> {
    let (key, guard) = if by_participant { ("participant", "'") } else { ("file", "./") };
    out.put(|out| {
        writeln!(out, "{key},map,samples,frames,nss,auc,control_nss,control_auc,shuffled_auc")
    })?;
    let (mut groups, mut line) = (Vec::from_iter(&gaze.groups), Vec::new());
    groups.sort_by_key(|(_, number)| **number);
    for ((name, _), Scores { samples, frames, sums }) in groups.into_iter().zip(scores) {
        let maps = Map::ALL[..MAPS].iter().map(|map| map.name()).chain(["center"]);
        for (map, sums) in maps.zip(sums) {
            cell(&mut line, &inert(name, guard));
            let _ = write!(line, "{map},{samples},{frames},");
            for sum in sums {
                match frames {
                    0 => line.push(b','),
                    _ => fixed::<4>(&mut line, sum / *frames as f64),
                }
            }
            end(&mut line, out)?;
        }
    }
    Ok(())
}
