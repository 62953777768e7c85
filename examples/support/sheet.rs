//! Reads delimited text as people save it, and stops where it could mean two things.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;

use unicode_normalization::UnicodeNormalization;

use super::cell::{folded, is_ambiguous, is_gap, looks_numeric, number, proven_mark};
use super::identifiers::{is_identifier, is_index_heading, is_key_heading};
use super::records::{self, Record};
use super::{Outcome, note, say};

const PENGUINS: &str = include_str!("../../data/penguins.csv");

/// A file's header and rows, still as text.
pub struct Sheet {
    separator: u8,
    header: Record,
    rows: Vec<Record>,
}

impl Sheet {
    /// Reads `path`, or else the bundled penguins. The `wanted` names find the separator and
    /// the header.
    pub fn open(path: Option<&Path>, wanted: &[&str]) -> Outcome<Self> {
        let Some(path) = path else { return Self::parse(PENGUINS.as_bytes(), wanted) };
        let read = || Self::parse(&std::fs::read(path)?, wanted);
        read().map_err(|error| format!("{}: {error}", path.display()).into())
    }

    fn parse(bytes: &[u8], wanted: &[&str]) -> Outcome<Self> {
        let text: String = String::from_utf8_lossy(bytes).nfc().collect();
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
        // UTF-16 without a byte-order mark is valid UTF-8, full of zeros.
        if let Some(at) = text.find([char::REPLACEMENT_CHARACTER, '\0']) {
            let (line, cure) = (text[..at].split('\n').count(), "save the file as UTF-8");
            return Err(format!("line {line} has a NUL, or is not UTF-8 text; {cure}").into());
        }
        let (separator, header, rows) = records::split(&text, wanted)?;
        Ok(Self { separator, header, rows })
    }

    /// The position of the column with this name, or else with this name in another case.
    fn position(&self, name: &str) -> Outcome<usize> {
        let find = |form: fn(&str) -> String| -> Vec<usize> {
            let (cells, name) = (&self.header.cells, form(name));
            (0..cells.len()).filter(|&at| form(&cells[at]) == name).collect()
        };
        let exact = find(|name| name.into());
        match (if exact.is_empty() { find(folded) } else { exact })[..] {
            [] => Err(records::no_column(name, &self.header).into()),
            [column] => Ok(column),
            _ => Err(format!("the header has several columns named `{name}`").into()),
        }
    }

    pub fn is_same_column(&self, name: &str, other: &str) -> bool {
        self.position(name).ok() == self.position(other).ok()
    }

    /// The names of a list that was split at commas, with a name such as `mass, kg` whole again.
    pub fn rejoin(&self, mut pieces: &[String]) -> Outcome<Vec<String>> {
        let mut names = Vec::new();
        while let Some(first) = pieces.first() {
            let name = |count: usize| pieces[..count].join(",").trim().to_string();
            let count = (1..=pieces.len()).find(|&count| self.position(&name(count)).is_ok());
            let count = count.map_or_else(|| self.position(first), Ok)?;
            names.push(name(count));
            pieces = &pieces[count..];
        }
        Ok(names)
    }

    /// The columns other than `taken`, less row numbers and identifiers, which it reports.
    pub fn other_columns(&self, taken: &[&str]) -> Vec<String> {
        self.columns_besides(taken, is_identifier)
    }

    /// The same where a row stands for several. Any column may then have a value for every row,
    /// so only its heading shows an identifier.
    pub fn other_columns_of_counts(&self, taken: &[&str]) -> Vec<String> {
        self.columns_besides(taken, |name, cells| {
            is_key_heading(name) && is_identifier(name, cells)
        })
    }

    fn columns_besides(
        &self,
        taken: &[&str],
        is_identifier: fn(&str, &[Option<&str>]) -> bool,
    ) -> Vec<String> {
        let taken: Vec<usize> = taken.iter().filter_map(|name| self.position(name).ok()).collect();
        let mut names = Vec::new();
        for (at, name) in self.header.cells.iter().enumerate().filter(|(at, _)| !taken.contains(at))
        {
            let cells = self.column(at, is_gap);
            if name.is_empty() {
                if cells.iter().any(Option::is_some) {
                    say!("left out column {}, which has no name, as row numbers have none", at + 1);
                }
            } else if is_index_heading(name) || is_identifier(name, &cells) {
                say!("left out {name}, which looks like a row number or an identifier");
            } else {
                names.push(name.into());
            }
        }
        names
    }

    /// The start of a message about a cell.
    pub fn place(&self, row: usize, name: &str) -> String {
        format!("line {}, column `{name}`", self.rows[row].line)
    }

    /// Says how many rows were dropped for gaps in the `required` columns, and in which.
    pub fn report_dropped(&self, dropped: usize, required: &[&str]) -> Outcome {
        if dropped == 0 {
            return Ok(());
        }
        let mut gaps = Vec::new();
        for name in required {
            let cells = self.column(self.position(name)?, is_gap);
            let count = cells.iter().filter(|cell| cell.is_none()).count();
            gaps.extend((count > 0).then(|| format!("{name} ({count})")));
        }
        say!("dropped {dropped} of {} rows for gaps in {}", self.rows.len(), gaps.join(", "));
        Ok(())
    }

    fn column(&self, at: usize, is_gap: fn(&str) -> bool) -> Vec<Option<&str>> {
        self.rows.iter().map(|row| row.cells.get(at).filter(|cell| !is_gap(cell))).collect()
    }

    /// A column's cells as written: only a blank one is missing.
    pub fn cells(&self, name: &str) -> Outcome<Vec<Option<&str>>> {
        Ok(self.column(self.position(name)?, str::is_empty))
    }

    /// How many different numbers a column holds; 0 unless they are most of its values.
    pub fn distinct_numbers(&self, name: &str) -> Outcome<usize> {
        let cells = self.column(self.position(name)?, is_gap);
        let distinct: HashSet<&str> = cells.into_iter().flatten().collect();
        let numbers = distinct.iter().filter(|cell| looks_numeric(cell)).count();
        Ok(if 2 * numbers > distinct.len() { numbers } else { 0 })
    }

    /// A column's numbers. Its own cells decide whether a comma or a point is the decimal mark.
    pub fn numbers(&self, name: &str) -> Outcome<Vec<Option<f64>>> {
        let cells = self.column(self.position(name)?, is_gap);
        let marked = || cells.iter().flatten().filter(|cell| cell.contains([',', '.']));
        let proven = marked().find_map(|cell| proven_mark(cell));
        // Without proof a point is decimal, except where semicolons suggest decimal commas.
        let mark = proven.or((self.separator != b';').then_some('.'));
        let groups_thousands = marked().any(|cell| cell.matches([',', '.']).count() > 1);
        let read = |cell: &str| {
            let is_settled = groups_thousands || mark.is_some_and(|mark| cell.contains(mark));
            if !is_settled && cell.contains([',', '.']) && is_ambiguous(cell) {
                return Err("could hold a decimal mark or a thousands separator; \
                            write the column without thousands separators, or with four decimals");
            }
            number(cell, mark.unwrap_or('.')).ok_or(if proven_mark(cell).is_some() {
                "has another decimal mark than the cells above it"
            } else {
                "is not a number (a missing value is blank or NA)"
            })
        };
        let read_row = |(row, cell): (usize, &Option<&str>)| {
            let refuse = |why| format!("{}: `{}` {why}", self.place(row, name), cell.unwrap_or(""));
            Ok(cell.map(read).transpose().map_err(refuse)?)
        };
        cells.iter().enumerate().map(read_row).collect()
    }

    /// A column's labels, unless two of them look like one written two ways.
    pub fn labels(&self, name: &str) -> Outcome<Vec<Option<&str>>> {
        let mut cells = self.cells(name)?;
        let (mut gaps, mut seen, mut meanings) = (BTreeSet::new(), HashSet::new(), HashMap::new());
        for (row, cell) in cells.iter_mut().enumerate() {
            let written = cell.unwrap_or("");
            // Rounding a small negative number leaves its sign on the zero.
            let zero = written.strip_prefix('-').filter(|rest| number(rest, '.') == Some(0.0));
            *cell = Some(zero.unwrap_or(written)).filter(|label| !is_gap(label));
            let Some(label) = *cell else {
                gaps.insert(written);
                continue;
            };
            if !seen.insert(label) {
                continue;
            }
            // Longer numbers are identifiers that an `f64` cannot tell apart.
            let value = number(label, proven_mark(label).unwrap_or('.')).filter(|v| v.abs() < 1e15);
            let meaning = value.map_or_else(|| folded(label), |value| (value + 0.0).to_string());
            if let Some((first, twin)) = meanings.insert(meaning, (self.rows[row].line, label)) {
                let how =
                    value.map_or("case, spacing or a final dot", |_| "how the number is written");
                return Err(format!(
                    "{}: `{label}` differs from `{twin}` on line {first} only in {how}; \
                     write them alike, or rename one",
                    self.place(row, name)
                )
                .into());
            }
        }
        if gaps.len() > 1 {
            note(&format!("read each of {:?} in {name} as a gap", Vec::from_iter(gaps)));
        }
        Ok(cells)
    }
}
