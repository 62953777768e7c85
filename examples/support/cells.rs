//! The text of one column, before it is read as numbers, dates or labels.

use std::collections::{BTreeSet, HashMap};

/// How R, pandas, SAS, SPSS, databases, spreadsheets and statistical offices write a missing value.
const MISSING: [&str; 14] =
    ["", "NA", "N/A", "n/a", "<NA>", "NaN", "nan", "NULL", "null", "\\N", ".", "..", ":", "?"];

pub fn is_missing(cell: &str) -> bool {
    let is_formula_error = cell.starts_with('#') && cell.ends_with(['!', '?']) || cell == "#N/A";
    MISSING.contains(&cell) || is_formula_error
}

/// The text with ASCII spaces, dashes and letters for those that only look different. Unicode's
/// compatibility form would go too far: it makes `10²` into 102.
pub fn plain(cell: &str) -> String {
    let ascii = |letter: char| match letter {
        '−' | '–' | '—' => '-',
        '！'..='～' => char::from(b'!' + (letter as u32 - '！' as u32) as u8),
        _ if letter.is_whitespace() => ' ',
        _ => letter,
    };
    cell.chars().map(ascii).collect()
}

/// The text without what people vary unawares: case, spacing and a final dot.
pub fn folded(cell: &str) -> String {
    Vec::from_iter(plain(cell).to_lowercase().trim_end_matches('.').split_whitespace()).join(" ")
}

/// One of a column's different texts.
pub struct Cell<'a> {
    pub text: &'a str,
    /// The line on which it first appears.
    pub line: usize,
    /// The number of rows that hold it.
    pub count: usize,
}

impl Cell<'_> {
    /// A sentence about this cell, given its predicate.
    pub fn fault(&self, predicate: &str) -> String {
        format!("`{}` on line {} {predicate}", self.text, self.line)
    }
}

/// A column as its different texts, so that each is judged once however many rows hold it.
pub struct Cells<'a> {
    /// The texts that are not missing values, in order of first appearance.
    pub distinct: Vec<Cell<'a>>,
    /// The ways in which its missing values are written.
    pub missing: BTreeSet<&'a str>,
    /// Each row's position in `distinct`.
    positions: Vec<Option<usize>>,
}

impl<'a> Cells<'a> {
    /// From each row's line number and text.
    pub fn new(rows: impl Iterator<Item = (usize, &'a str)>, is_missing: fn(&str) -> bool) -> Self {
        let mut distinct = Vec::new();
        let mut missing = BTreeSet::new();
        let mut seen = HashMap::with_capacity(rows.size_hint().0);
        let position = |(line, text)| {
            if is_missing(text) {
                missing.insert(text);
                return None;
            }
            let position = *seen.entry(text).or_insert_with(|| {
                distinct.push(Cell { text, line, count: 0 });
                distinct.len() - 1
            });
            distinct[position].count += 1;
            Some(position)
        };
        let positions = rows.map(position).collect();
        Self { distinct, missing, positions }
    }

    /// Each row's value, given the value for each position in `distinct`.
    pub fn by_row<T>(&self, value: impl Fn(usize) -> Option<T>) -> Vec<Option<T>> {
        self.positions.iter().map(|position| position.and_then(&value)).collect()
    }
}
