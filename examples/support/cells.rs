//! The text of one column, before it is read as numbers, dates or labels.

use std::collections::{BTreeSet, HashMap};

use unicode_normalization::UnicodeNormalization;

/// How R, pandas, SAS, SPSS, databases and spreadsheets write a missing value.
const GAPS: [&str; 13] =
    ["", "NA", "N/A", "n/a", "<NA>", "NaN", "nan", "NULL", "null", "\\N", ".", "?", "#N/A"];

pub fn is_gap(cell: &str) -> bool {
    let is_formula_error = cell.starts_with('#') && cell.ends_with(['!', '?']);
    GAPS.contains(&cell) || is_formula_error
}

/// The text without what people vary unawares: case, spacing, a final dot, letter forms.
pub fn folded(cell: &str) -> String {
    let plain = cell.nfkc().collect::<String>().to_lowercase();
    plain.trim_end_matches('.').split_whitespace().collect::<Vec<_>>().join(" ")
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

    /// Whether it has no digit, so that among numbers or dates it can only mean a gap.
    pub fn is_word(&self) -> bool {
        !self.text.contains(char::is_numeric)
    }
}

/// A column as its different texts, so that each is judged once however many rows hold it.
pub struct Cells<'a> {
    /// The texts that are not gaps, in order of first appearance.
    pub distinct: Vec<Cell<'a>>,
    /// The ways in which its gaps are written.
    pub gaps: BTreeSet<&'a str>,
    /// Each row's position in `distinct`.
    positions: Vec<Option<usize>>,
}

impl<'a> Cells<'a> {
    /// From each row's line number and text.
    pub fn new(rows: impl Iterator<Item = (usize, &'a str)>, is_gap: fn(&str) -> bool) -> Self {
        let (mut distinct, mut gaps) = (Vec::new(), BTreeSet::new());
        let mut seen = HashMap::with_capacity(rows.size_hint().0);
        let position = |(line, text)| {
            if is_gap(text) {
                gaps.insert(text);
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
        Self { distinct, gaps, positions }
    }

    /// Each row's text.
    pub fn texts(&self) -> Vec<Option<&'a str>> {
        self.by_row(|position| Some(self.distinct[position].text))
    }

    /// Each row's value, given the value for each position in `distinct`.
    pub fn by_row<T>(&self, value: impl Fn(usize) -> Option<T>) -> Vec<Option<T>> {
        self.positions.iter().map(|position| position.and_then(&value)).collect()
    }
}
