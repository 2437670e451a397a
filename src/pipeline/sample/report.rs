//! The tables that `sample` writes.

use std::io::Write;

use super::gaze::Gaze;
use super::meter::{MAPS, Reading, Scores};
use super::table::{Table, same_name};
use crate::sink::TextFile;
use crate::{Map, Result, Stop};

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

/// Appends a number with this many decimals, and a comma. `write!` takes five times as long.
fn fixed(line: &mut Vec<u8>, value: f64, decimals: usize) {
    let mut rest = (value.abs() * 10f64.powi(decimals as i32) + 0.5) as u64;
    line.extend((value < 0.0 && rest > 0).then_some(b'-'));
    let start = line.len();
    for place in 0.. {
        if place > decimals && rest == 0 {
            break;
        }
        line.extend((place == decimals && place > 0).then_some(b'.'));
        line.push(b'0' + (rest % 10) as u8);
        rest /= 10;
    }
    line[start..].reverse();
    line.push(b',');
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
    let (mut readings, mut digits) = (readings.iter(), ryu::Buffer::new());
    for (table, _) in &gaze.tables {
        let (places, name) = (places(table, &columns), inert(&table.name, "./"));
        table.rows(|row| {
            stop.check()?;
            for place in &places {
                cell(&mut line, place.and_then(|at| row.get(at)).unwrap_or_default());
            }
            if let Some(Some(Reading { frame, values })) = readings.next() {
                fixed(&mut line, f64::from(*frame), 0);
                for &[value, z, rank] in values {
                    line.extend_from_slice(digits.format(value).as_bytes());
                    line.push(b',');
                    fixed(&mut line, z.into(), 4);
                    fixed(&mut line, 100.0 * f64::from(rank), 2);
                }
            } else {
                line.extend([b','; 1 + 3 * MAPS]);
            }
            if many {
                cell(&mut line, &name);
            }
            end(&mut line, out)
        })?;
    }
    Ok(())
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
                    _ => fixed(&mut line, sum / *frames as f64, 4),
                }
            }
            end(&mut line, out)?;
        }
    }
    Ok(())
}
