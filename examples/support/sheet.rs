//! A file's columns, found by name.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use condmean::Table;
use unicode_normalization::UnicodeNormalization;

use super::cells::{Cells, folded, is_missing};
use super::column::Column;
use super::conventions::Conventions;
use super::records::{self, Record};
use super::unread::Unread;
use super::{Outcome, say};

const PENGUINS: &str = include_str!("../../data/penguins.csv");
/// The column that [`Sheet::complete_rows`] adds: each row's number in its file, from 1.
pub const ROW: &str = "--row";

/// A file's header and rows, still as text.
pub struct Sheet {
    separator: u8,
    header: Record,
    rows: Vec<Record>,
    /// The positions of the columns, by their folded names.
    index: HashMap<String, Vec<usize>>,
    /// The positions of the columns to take as written.
    pub as_written: HashSet<usize>,
    pub conventions: Conventions,
}

impl Sheet {
    /// Reads `path`, or else the bundled penguins. The `wanted` names find the separator and
    /// the header.
    pub fn open(path: Option<&Path>, wanted: &[&str]) -> Outcome<Self> {
        let Some(path) = path else { return Self::parse(PENGUINS.as_bytes(), wanted) };
        let read = || Self::parse(&std::fs::read(path)?, wanted);
        read().map_err(|error| format!("{}: {error}", path.display()).into())
    }

    /// Reads a second file, such as one of rows to predict. Each of the `first` file's columns
    /// keeps its name, kind, unit and spelling of labels, which a few new rows could not show.
    pub fn open_like<'a>(
        path: &Path,
        first: impl IntoIterator<Item = &'a Column>,
    ) -> Outcome<(Self, Vec<Column>)> {
        let first: Vec<&Column> = first.into_iter().collect();
        let mut sheet = Self::open(Some(path), &Vec::from_iter(first.iter().map(|c| &*c.name)))?;
        let read = |first: &&Column| {
            if first.is_as_written {
                sheet.as_written.insert(sheet.position(&first.name)?);
            }
            sheet.read(&first.name, |column| column.read_like(first))
        };
        let columns: Outcome<_> = first.iter().map(read).collect();
        Ok((sheet, columns.map_err(|error| format!("{}: {error}", path.display()))?))
    }

    fn parse(bytes: &[u8], wanted: &[&str]) -> Outcome<Self> {
        let text: String = String::from_utf8_lossy(bytes).nfc().collect();
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
        // UTF-16 without a byte-order mark is valid UTF-8, full of zeros.
        if let Some(at) = text.find([char::REPLACEMENT_CHARACTER, '\0']) {
            let line = text[..at].split('\n').count();
            return Err(format!(
                "line {line} has a NUL, or is not UTF-8 text; save the file as UTF-8"
            )
            .into());
        }
        let (separator, header, rows) = records::split(&text, wanted)?;
        let mut index: HashMap<String, Vec<usize>> = HashMap::new();
        for (position, name) in header.cells.iter().enumerate() {
            index.entry(folded(name)).or_default().push(position);
        }
        let (as_written, conventions) = Default::default();
        Ok(Self { separator, header, rows, index, as_written, conventions })
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.header.cells.iter()
    }

    /// The positions of the columns with this name, or else with this name in another case.
    fn positions(&self, name: &str) -> Vec<usize> {
        let alike = self.index.get(&folded(name)).cloned().unwrap_or_default();
        let exact =
            Vec::from_iter(alike.iter().copied().filter(|&at| &self.header.cells[at] == name));
        if exact.is_empty() { alike } else { exact }
    }

    pub fn position(&self, name: &str) -> Outcome<usize> {
        match self.positions(name)[..] {
            [] => Err(records::no_column(name, &self.header).into()),
            [position] => Ok(position),
            _ => Err(format!("the header has several columns named `{name}`").into()),
        }
    }

    pub fn is_same_column(&self, name: &str, other: &str) -> bool {
        self.positions(name) == self.positions(other)
    }

    /// The names of a list that was split at commas, with a name such as `mass, kg` whole again.
    pub fn rejoin(&self, mut pieces: &[String]) -> Outcome<Vec<String>> {
        let mut names = Vec::new();
        while let Some(first) = pieces.first() {
            let name = |count: usize| pieces[..count].join(",").trim().to_string();
            let count = (1..=pieces.len()).find(|&count| !self.positions(&name(count)).is_empty());
            let count = count.ok_or_else(|| records::no_column(first, &self.header))?;
            names.push(name(count));
            pieces = &pieces[count..];
        }
        Ok(names)
    }

    /// The text of the column at `position`, which is to go by `name`.
    pub fn unread<'a>(&'a self, position: usize, name: &'a str) -> Unread<'a> {
        let is_as_written = self.as_written.contains(&position);
        let texts = self.rows.iter().map(|row| (row.line, row.cells.get(position).unwrap_or("")));
        let cells = Cells::new(texts, if is_as_written { str::is_empty } else { is_missing });
        let Self { conventions, separator, .. } = *self;
        Unread { name, cells, is_as_written, conventions, separator, remarks: Vec::new() }
    }

    /// Reads the named column in the given way, and says how it was read.
    pub fn read(&self, name: &str, way: impl FnOnce(Unread) -> Outcome<Column>) -> Outcome<Column> {
        let column = way(self.unread(self.position(name)?, name));
        Ok(column.map_err(|error| format!("column `{name}`: {error}"))?.reported())
    }

    /// A response, which holds numbers, or two words such as `No` and `Yes`.
    pub fn numbers(&self, name: &str) -> Outcome<Column> {
        self.read(name, |column| column.read_response())
    }

    /// A column that holds labels whatever they look like, such as classes or clusters.
    pub fn labels(&self, name: &str) -> Outcome<Column> {
        self.read(name, |column| column.labels(None))
    }

    /// The line on which each row begins.
    pub fn lines(&self) -> impl Iterator<Item = usize> {
        self.rows.iter().map(|row| row.line)
    }

    /// The start of a message about a cell.
    pub fn locate(&self, row: usize, name: &str) -> String {
        format!("line {}, column `{name}`", self.rows[row].line)
    }

    /// The rows of `table` that have no missing value in the `required` columns. It says what it drops.
    pub fn complete_rows<'a>(
        &self,
        table: Table,
        required: impl IntoIterator<Item = &'a Column>,
    ) -> Outcome<Table> {
        let mut numbers = Vec::from_iter((1..=self.rows.len()).map(|row| Some(row as f64)));
        let mut causes = Vec::new();
        for column in required {
            let missing = column.missing_rows();
            if !missing.is_empty() {
                causes.push(format!("{} ({})", column.name, missing.len()));
            }
            for row in missing {
                numbers[row] = None;
            }
        }
        let dropped = numbers.iter().filter(|row| row.is_none()).count();
        let causes = causes.join(", ");
        if dropped == numbers.len() {
            return Err(format!("every row has a missing value in {causes}").into());
        } else if dropped > 0 {
            say!("dropped {dropped} of {} rows for missing values in {causes}", numbers.len());
        }
        Ok(table.with_numbers(ROW, &numbers)?.complete_rows([ROW])?)
    }
}
