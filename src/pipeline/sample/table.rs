//! Tables as spreadsheets and eye trackers save them.

use std::fmt::Display;
use std::path::Path;

use csv::{Reader, ReaderBuilder, StringRecord};

use crate::{Error, Result};

const DELIMITERS: [u8; 3] = *b"\t;,";
/// The most lines above a header.
const TITLE_LINES: usize = 200;
/// The largest table, in bytes.
const MAX_BYTES: u64 = 4 << 30;
/// What trackers, R, pandas and spreadsheets write for no value.
const MISSING: [&str; 9] = ["", ".", "-", "nan", "na", "n/a", "#n/a", "null", "none"];

/// A table's text, which stays in memory so that its rows can be written out again.
pub(super) struct Table {
    pub name: String,
    pub header: StringRecord,
    text: String,
    /// Where the header begins.
    start: usize,
    delimiter: u8,
}

/// A text file in UTF-8 or, with a byte-order mark, in UTF-16.
pub(super) fn read_text(path: &Path) -> Result<String> {
    let fault = |cause: &dyn Display| Error::input(path.display(), cause);
    let mut bytes = Vec::new();
    let file = std::fs::File::open(path).map_err(|error| fault(&error))?;
    let too_large = || fault(&"the limit for a table is 4 GiB; split it");
    if file.metadata().is_ok_and(|file| file.len() > MAX_BYTES) {
        return Err(too_large());
    }
    std::io::Read::read_to_end(&mut std::io::Read::take(file, MAX_BYTES + 1), &mut bytes)
        .map_err(|error| fault(&error))?;
    if bytes.len() as u64 > MAX_BYTES {
        return Err(too_large());
    }
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) if !text.contains('\0') => Ok(text.into_owned()),
        _ => Err(fault(&"it is not UTF-8 text; save it as \"CSV UTF-8\"")),
    }
}

/// Whether two column names are the same but for case and outer spaces.
pub(super) fn same_name(a: &str, b: &str) -> bool {
    let lower = |name| str::trim(name).chars().flat_map(char::to_lowercase);
    lower(a).eq(lower(b))
}

fn reader(text: &str, delimiter: u8) -> Reader<&[u8]> {
    let mut builder = ReaderBuilder::new();
    builder.delimiter(delimiter).has_headers(false).flexible(true).from_reader(text.as_bytes())
}

impl Table {
    /// Takes as the header the first line in which `rank` finds `needed` columns. Failing that it
    /// takes the closest, so that the caller can say what is missing.
    pub fn new(
        name: String,
        text: String,
        needed: usize,
        rank: impl Fn(&StringRecord) -> usize,
    ) -> Result<Self> {
        let mut best: Option<((usize, usize), usize, u8, StringRecord)> = None;
        let (mut start, mut lines) = (0, 0);
        for line in text.split_inclusive(['\n', '\r']) {
            for delimiter in DELIMITERS {
                let Some(Ok(header)) = reader(line, delimiter).records().next() else { continue };
                let score = (rank(&header), header.len());
                if best.as_ref().is_none_or(|(best, ..)| score > *best) {
                    best = Some((score, start, delimiter, header));
                }
            }
            (start, lines) = (start + line.len(), lines + usize::from(line.len() > 1));
            if lines > TITLE_LINES || best.as_ref().is_some_and(|((found, _), ..)| *found >= needed)
            {
                break;
            }
        }
        let (_, start, delimiter, line) = best.ok_or_else(|| Error::input(&name, "it is empty"))?;
        // A quoted name may go on in the next line.
        let whole = reader(&text[start..], delimiter).records().next();
        let header = whole.and_then(Result::ok).unwrap_or(line);
        Ok(Self { name, header, text, start, delimiter })
    }

    /// The place of the column that `option` names.
    pub fn column(&self, name: &str, option: &str) -> Result<usize> {
        let mut found = (0..self.header.len()).filter(|&at| same_name(&self.header[at], name));
        let cause = match (found.next(), found.next()) {
            (Some(at), None) => return Ok(at),
            (Some(_), _) => format!("two columns are named `{name}`"),
            _ => {
                let names: Vec<_> = self.header.iter().collect();
                let names: String = names.join(", ").chars().take(300).collect();
                format!("no column is named `{name}`; name one with {option} (found: {names})")
            }
        };
        Err(Error::input(&self.name, cause))
    }

    /// Shows `visit` each row, less blank ones and repeated headers.
    pub fn rows(&self, mut visit: impl FnMut(&StringRecord) -> Result<()>) -> Result<()> {
        let mut reader = reader(&self.text[self.start..], self.delimiter);
        let (mut row, width) = (StringRecord::new(), self.header.len());
        let is_blank = |cell: &str| cell.trim().is_empty();
        while reader.read_record(&mut row).map_err(|error| Error::input(&self.name, error))? {
            if row.len() > width && !row.iter().skip(width).all(is_blank) {
                let cause = format!("it has {} cells, and the header has {width}", row.len());
                return Err(self.fault(&row, cause));
            }
            // An open quote would silently make one cell of all later rows.
            let is_row = |line: &str| line.matches(char::from(self.delimiter)).count() + 1 >= width;
            let holds_rows = |cell: &str| cell.split(['\n', '\r']).skip(1).any(is_row);
            if row.as_slice().bytes().any(|b| b == b'\n' || b == b'\r')
                && row.iter().any(holds_rows)
            {
                return Err(self.fault(&row, "a quote is not closed, and takes in the next rows"));
            }
            if row != self.header && !row.iter().all(is_blank) {
                visit(&row)?;
            }
        }
        Ok(())
    }

    /// An error that names a row's line.
    pub fn fault(&self, row: &StringRecord, cause: impl Display) -> Error {
        let at = self.start + row.position().map_or(0, |at| at.byte() as usize);
        let rest = self.text[at..].trim_start_matches(['\n', '\r']);
        let before = &self.text[..self.text.len() - rest.len()];
        let line = 1 + before.matches('\n').count().max(before.matches('\r').count());
        Error::input(format_args!("{}, line {line}", self.name), cause)
    }
}

/// Reads a table's numbers, with decimal points or decimal commas.
#[derive(Default)]
pub(super) struct Numbers {
    point: bool,
    /// A comma is known to be a decimal one.
    comma: bool,
    /// A cell such as 1,234, whose comma may group thousands.
    doubt: Option<String>,
    buffer: String,
}

impl Numbers {
    pub fn new(decimal_comma: bool) -> Self {
        Self { comma: decimal_comma, ..Self::default() }
    }

    /// The number in a column of a row; NaN if it is missing.
    pub fn read(&mut self, table: &Table, row: &StringRecord, column: usize) -> Result<f64> {
        let cell = row.get(column).unwrap_or_default().trim();
        let fault = |cause| {
            let shown: String = cell.chars().take(40).collect();
            table.fault(row, format_args!("`{shown}` in `{}` {cause}", &table.header[column]))
        };
        let value = if let Ok(value) = cell.parse() {
            self.point |= cell.contains('.');
            value
        } else if MISSING.iter().any(|word| cell.eq_ignore_ascii_case(word)) {
            f64::NAN
        } else {
            self.with_comma(cell).ok_or_else(|| fault("is not a plain number"))?
        };
        if self.point && (self.comma || self.doubt.is_some()) {
            return Err(fault("mixes points and commas with the numbers before it"));
        }
        Ok(value)
    }

    fn with_comma(&mut self, cell: &str) -> Option<f64> {
        let (whole, fraction) = cell.split_once(',')?;
        self.buffer.clear();
        self.buffer.extend([whole, ".", fraction]);
        let value = self.buffer.parse().ok()?;
        let digits = whole.trim_start_matches(['-', '+']);
        if fraction.len() == 3 && (1..=3).contains(&digits.len()) && !digits.starts_with('0') {
            self.doubt.get_or_insert_with(|| cell.into());
        } else {
            self.comma = true;
        }
        Some(value)
    }

    /// Refuses a table in which no comma showed its meaning.
    pub fn finish(self, table: &Table) -> Result<()> {
        let Some(cell) = self.doubt.filter(|_| !self.comma) else { return Ok(()) };
        let fix = "pass --decimal-comma, or save the numbers without grouping";
        Err(Error::input(&table.name, format!("the comma in `{cell}` may group thousands; {fix}")))
    }
}
