//! Reads delimited text as people save it, and stops where it could mean two things.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use unicode_normalization::UnicodeNormalization;

use super::Outcome;

const PENGUINS: &str = include_str!("../../data/penguins.csv");

/// A file's header and rows, still as text.
pub struct Sheet {
    pub header: Vec<String>,
    /// Each row with its line number.
    rows: Vec<(u64, csv::StringRecord)>,
    delimiter: u8,
    /// Whether some cell of the file can only be a number with a decimal comma.
    has_decimal_commas: bool,
}

impl Sheet {
    /// Reads `path`, or else the bundled penguins. The header is the first row that holds
    /// all of `wanted`.
    pub fn open(path: Option<&Path>, wanted: &[&str]) -> Outcome<Self> {
        let Some(path) = path else { return Self::parse(PENGUINS, wanted) };
        let read = || -> Outcome<Self> {
            let bytes = std::fs::read(path)?;
            let text = std::str::from_utf8(&bytes).map_err(|error| error.valid_up_to());
            // UTF-16 without a byte-order mark is valid UTF-8, full of zeros.
            let text =
                text.and_then(|text| text.find('\0').map_or(Ok(text), Err)).map_err(|at| {
                    let line = bytes[..at].split(|&byte| byte == b'\n').count();
                    format!("line {line} is not UTF-8 text; save the file with the encoding UTF-8")
                })?;
            Self::parse(text.trim_start_matches('\u{feff}'), wanted)
        };
        read().map_err(|error| format!("{}: {error}", path.display()).into())
    }

    fn parse(text: &str, wanted: &[&str]) -> Outcome<Self> {
        let delimiter = csv_nose::Sniffer::new().sniff_bytes(text.as_bytes())?.dialect.delimiter;
        let mut reader = csv::ReaderBuilder::new();
        reader.delimiter(delimiter).has_headers(false).flexible(true).trim(csv::Trim::All);
        let (mut rows, mut line, mut counted) = (Vec::new(), 1, 0);
        for record in reader.from_reader(text.as_bytes()).records() {
            let record = record?;
            // The reader places a record before the line breaks that precede it.
            let start = record.position().map_or(counted, |position| position.byte() as usize);
            let start = text.len() - text[start..].trim_start_matches(['\r', '\n']).len();
            line += text[counted..start].matches('\n').count() as u64;
            counted = start;
            if filled_width(&record) > 0 {
                rows.push((line, record));
            }
        }

        let header_at = find_header(&rows, wanted)?;
        let header: Vec<String> = rows[header_at].1.iter().map(String::from).collect();
        let (header_line, named) = (rows[header_at].0, filled_width(&rows[header_at].1));
        let rows = rows.split_off(header_at + 1);
        if rows.is_empty() {
            return Err(format!("there are no rows below the header on line {header_line}").into());
        }
        if let Some((line, row)) =
            rows.iter().find(|(_, row)| row.len() < named || filled_width(row) > header.len())
        {
            return Err(format!(
                "line {line} has {} cells, but the header on line {header_line} has {named}",
                row.len()
            )
            .into());
        }
        if let Some((line, _)) = rows.iter().find(|(_, row)| row.iter().eq(&header)) {
            return Err(format!("line {line} repeats the header; remove it").into());
        }
        let is_proof =
            |cell: &str| cell.contains(',') && parse(cell).is_some() && !may_be_thousands(cell);
        let has_decimal_commas =
            delimiter != b',' && rows.iter().flat_map(|(_, row)| row).any(is_proof);
        Ok(Self { header, rows, delimiter, has_decimal_commas })
    }

    /// The named columns other than `taken`.
    pub fn other_columns(&self, taken: &[&str]) -> Vec<String> {
        self.header
            .iter()
            .filter(|name| !name.is_empty() && !taken.contains(&name.as_str()))
            .cloned()
            .collect()
    }

    /// The line of the file that holds a row.
    pub fn line(&self, row: usize) -> u64 {
        self.rows[row].0
    }

    /// Says how many rows were dropped for gaps in the `required` columns, and in which.
    pub fn report_dropped(&self, dropped: usize, required: &[&str]) -> Outcome {
        if dropped == 0 {
            return Ok(());
        }
        let mut gaps = Vec::new();
        for name in required {
            let count = self.cells(name)?.iter().filter(|cell| cell.is_none()).count();
            gaps.extend((count > 0).then(|| format!("{name} ({count})")));
        }
        println!("dropped {dropped} of {} rows for gaps in {}", self.rows.len(), gaps.join(", "));
        Ok(())
    }

    /// A column's cells; blank and `NA` ones are missing.
    pub fn cells(&self, name: &str) -> Outcome<Vec<Option<&str>>> {
        let positions: Vec<usize> =
            (0..self.header.len()).filter(|&at| self.header[at] == name).collect();
        let &[column] = &positions[..] else {
            return Err(format!("the header has {} columns named `{name}`", positions.len()).into());
        };
        Ok(self
            .rows
            .iter()
            .map(|(_, row)| row.get(column).filter(|cell| !matches!(*cell, "" | "NA")))
            .collect())
    }

    /// How many different numbers a column holds; 0 unless most of its cells are numbers.
    pub fn distinct_numbers(&self, name: &str) -> Outcome<usize> {
        let cells: Vec<&str> = self.cells(name)?.into_iter().flatten().collect();
        let numeric: Vec<&str> = cells.iter().copied().filter(|cell| looks_numeric(cell)).collect();
        Ok(if 2 * numeric.len() > cells.len() {
            HashSet::<&str>::from_iter(numeric).len()
        } else {
            0
        })
    }

    pub fn numbers(&self, name: &str) -> Outcome<Vec<Option<f64>>> {
        let cells = self.cells(name)?;
        let has_decimal_points = self.delimiter != b';'
            || cells.iter().flatten().any(|cell| cell.contains('.') && !may_be_thousands(cell));
        let read = |cell: &str| match parse(cell) {
            None => Err("is not a number (a missing value is blank or NA)"),
            Some(_) if cell.contains(',') && !self.has_decimal_commas => {
                Err("could hold a decimal comma or a thousands separator; write it without either")
            }
            Some(_) if cell.contains('.') && (self.has_decimal_commas || !has_decimal_points) => {
                Err(
                    "could hold a decimal point or a thousands separator; write the file's numbers one way",
                )
            }
            Some(number) => Ok(number),
        };
        let number = |(row, cell): (usize, &Option<&str>)| {
            let place = |why| {
                format!("line {}, column `{name}`: `{}` {why}", self.line(row), cell.unwrap_or(""))
            };
            Ok(cell.map(read).transpose().map_err(place)?)
        };
        cells.iter().enumerate().map(number).collect()
    }

    /// A column's labels, unless two of them look like one written two ways.
    pub fn labels(&self, name: &str) -> Outcome<Vec<Option<&str>>> {
        let cells = self.cells(name)?;
        let (mut seen, mut meanings) = (HashSet::new(), HashMap::new());
        for (row, label) in cells.iter().enumerate().filter_map(|(row, cell)| Some((row, (*cell)?)))
        {
            if !seen.insert(label) {
                continue;
            }
            // Longer numbers are identifiers that an `f64` cannot tell apart.
            let number = parse(label).filter(|number| number.abs() < 1e15);
            let words = || {
                let plain = label.nfkc().collect::<String>().to_lowercase();
                plain.trim_end_matches('.').split_whitespace().collect::<Vec<_>>().join(" ")
            };
            if let Some((first, twin)) =
                meanings.insert(number.map_or_else(words, |n| n.to_string()), (row, label))
            {
                let (line, first) = (self.line(row), self.line(first));
                let how = if number.is_some() {
                    "in how the number is written"
                } else {
                    "in case, spacing, a final dot or how its letters are encoded"
                };
                return Err(format!(
                    "line {line}, column `{name}`: `{label}` differs from `{twin}` on line {first} \
                     only {how}; write them alike, or rename one"
                )
                .into());
            }
        }
        Ok(cells)
    }
}

/// The cells up to the last one that is not blank.
fn filled_width(row: &csv::StringRecord) -> usize {
    row.len() - row.iter().rev().take_while(|cell| cell.is_empty()).count()
}

fn find_header(rows: &[(u64, csv::StringRecord)], wanted: &[&str]) -> Outcome<usize> {
    let held = |at: &usize| {
        wanted.iter().filter(|name| rows[*at].1.iter().any(|cell| cell == **name)).count()
    };
    // With no name to go by, a title is told from the header by being narrower than the data.
    let mut widths: Vec<usize> = rows.iter().map(|(_, row)| filled_width(row)).collect();
    widths.sort_unstable();
    let usual = *widths.get(widths.len() / 2).ok_or("the file is empty")?;
    let first_wide = rows.iter().position(|(_, row)| filled_width(row) >= usual).unwrap_or(0);
    let best =
        (0..rows.len()).rev().max_by_key(held).filter(|best| held(best) > 0).unwrap_or(first_wide);
    let (line, header) = &rows[best];
    match wanted.iter().find(|name| !header.iter().any(|cell| cell == **name)) {
        None => Ok(best),
        Some(name) => {
            let names: Vec<&str> = header.iter().collect();
            Err(format!("no column is named `{name}`; line {line} has: {}", names.join(", "))
                .into())
        }
    }
}

fn parse(cell: &str) -> Option<f64> {
    cell.replacen(',', ".", 1).parse().ok().filter(|number: &f64| number.is_finite())
}

/// Also true of `$3,750` and `39 mm`: formatting must not turn numbers into labels unseen.
fn looks_numeric(cell: &str) -> bool {
    let bare = cell.trim_start_matches(|letter: char| !letter.is_alphanumeric());
    let bare = bare.trim_end_matches(|letter: char| !letter.is_ascii_digit());
    let groups: Vec<&str> = bare.split([',', '.', '\'', '’', ' ', '\u{a0}', '\u{202f}']).collect();
    let is_date = groups.len() > 2 && groups[1].len() != 3;
    let is_digits =
        |group: &&str| !group.is_empty() && group.bytes().all(|byte| byte.is_ascii_digit());
    parse(cell).is_some() || (!is_date && groups.iter().all(is_digits))
}

/// Whether a cell such as `3,750` or `3.750` could be a whole number with a separator.
fn may_be_thousands(cell: &str) -> bool {
    let parts = cell.trim_start_matches(['-', '+']).split_once([',', '.']);
    parts.is_some_and(|(head, tail)| {
        (1..=3).contains(&head.len()) && !head.starts_with('0') && tail.len() == 3
    })
}
