//! Cuts a file into a header and rows. Every line is used, reported or refused.

use std::collections::HashSet;

use csv::StringRecord;

use super::cells::{folded, is_missing};
use super::numbers::Amount;
use super::{Outcome, note};

/// A text with a NUL is refused, so NUL is a separator that leaves a single column.
const SEPARATORS: [u8; 6] = *b"\0,;\t| ";
/// The records on which each separator is tried.
const TRIAL: usize = 500;

/// The cells of one line, or of several where a quoted cell goes on.
pub struct Record {
    pub line: usize,
    pub cells: StringRecord,
}

impl Record {
    /// The cells up to the last one that is not blank.
    fn width(&self) -> usize {
        self.cells.len() - self.cells.iter().rev().take_while(|cell| cell.is_empty()).count()
    }

    /// How many of `names` are among the cells.
    fn holds(&self, names: &[&str]) -> usize {
        // Only letters need folding, and a wide table has millions of numbers.
        let words = self.cells.iter().filter(|cell| cell.contains(char::is_alphabetic));
        let words: HashSet<String> = words.map(folded).collect();
        let is_held =
            |name: &str| words.contains(&folded(name)) || self.cells.iter().any(|c| c == name);
        names.iter().filter(|name| is_held(name)).count()
    }

    /// Whether its first cell with text says that it adds up the others.
    fn is_total(&self) -> bool {
        let first = self.cells.iter().find(|cell| !cell.is_empty()).map(folded);
        matches!(first.as_deref(), Some("total" | "total:" | "totals" | "grand total"))
    }
}

/// The separator, the header and the rows of a text whose lines end in `\n`.
pub fn split(text: &str, wanted: &[&str]) -> Outcome<(u8, Record, Vec<Record>)> {
    let separator = choose_separator(text, wanted);
    let mut rows = Vec::new();
    let mut spans = Vec::new();
    for (record, source) in records(text, separator) {
        spans.extend(check_quotes(&record, source, separator)?.map(|last| (record.line, last)));
        rows.push(record);
    }
    if let Some((first, last)) = spans.first() {
        let count = spans.len();
        note(&format!(
            "read {count} rows with a quoted cell of several lines, such as lines {first} to {last}"
        ));
    }
    let (mut rows, blank): (Vec<_>, Vec<_>) = rows.into_iter().partition(|row| row.width() > 0);
    let header_at = find_header(&rows[..rows.len().min(TRIAL)], wanted)?;
    let titles: Vec<Record> = rows.drain(..header_at).collect();
    let header = rows.remove(0);
    let subheadings: Vec<Record> = rows.drain(..subheading_count(&rows)).collect();
    let footers = rows.split_off(end_of_data(&header, &rows));
    check_rows(&header, &rows)?;
    // In a single column, an empty line may have been a row with a missing value.
    if header.cells.len() == 1 && text.trim_matches('\n').contains("\n\n") {
        note("passed over empty lines; to keep a row with a missing value, write NA");
    }
    for (skipped, why) in [
        (titles, "above the header"),
        (subheadings, "of words below the header, such as questions or units"),
        (blank, "with only blank cells"),
        (footers, "of totals or notes below the data"),
    ] {
        if let Some(first) = skipped.first() {
            note(&format!("left out {} rows {why}, from line {}", skipped.len(), first.line));
        }
    }
    Ok((separator, header, rows))
}

/// Each record with its source text. Empty lines give none.
fn records(text: &str, separator: u8) -> impl Iterator<Item = (Record, &str)> {
    let mut reader = csv::ReaderBuilder::new()
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes());
    let mut raw = StringRecord::new();
    std::iter::from_fn(move || {
        let start = reader.position().clone();
        reader.read_record(&mut raw).expect("rows of any width are read from text").then_some(())?;
        let passed = &text[start.byte() as usize..reader.position().byte() as usize];
        let source = passed.trim_start_matches('\n');
        let line = start.line() as usize + passed.len() - source.len();
        let cells = raw.iter().map(unquoted).collect();
        Some((Record { line, cells }, source.trim_end_matches('\n')))
    })
}

/// The CSV reader keeps the quotes of a cell that begins with a space.
fn unquoted(cell: &str) -> &str {
    let quoted = cell.trim().strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    quoted.filter(|_| cell.starts_with(' ')).unwrap_or(cell).trim()
}

/// The separator under which the wanted names appear, and then most rows are equally long.
fn choose_separator(text: &str, wanted: &[&str]) -> u8 {
    let merit = |&separator: &u8| {
        let rows: Vec<Record> = records(text, separator).take(TRIAL).map(|(row, _)| row).collect();
        let usual = median(rows.iter().map(|row| row.cells.len()));
        let held = rows.iter().map(|row| row.holds(wanted)).max();
        let even = rows.iter().filter(|row| usual > 1 && row.cells.len() == usual).count();
        // Dates and labels have spaces too, so a space must divide the first line like the others.
        let divides = usual > 1 && (separator != b' ' || rows[0].cells.len() == usual);
        (divides || separator == 0).then_some((held, even))
    };
    SEPARATORS.into_iter().rev().max_by_key(merit).unwrap_or(0)
}

fn median(counts: impl Iterator<Item = usize>) -> usize {
    let mut counts: Vec<usize> = counts.collect();
    counts.sort_unstable();
    counts.get(counts.len() / 2).copied().unwrap_or(0)
}

/// A stray quote swallows the lines up to the next one, and two ditto marks even make valid
/// CSV. What gives them away is that a swallowed line looks like the row that it is in: it
/// has as many cells, with numbers in the same columns.
///
/// Gives the last line of a record that rightly has several.
fn check_quotes(record: &Record, source: &str, separator: u8) -> Outcome<Option<usize>> {
    let Some((first, rest)) = source.split_once('\n') else { return Ok(None) };
    let numeric_cells = |line: &str| -> Vec<bool> {
        line.split(char::from(separator)).map(|cell| Amount::parse(cell.trim()).is_some()).collect()
    };
    let first = numeric_cells(first);
    let is_row = |line: &str| {
        let cells = numeric_cells(line);
        let shares_a_number = first.iter().zip(&cells).any(|(a, b)| *a && *b);
        first.len().min(cells.len()) >= record.cells.len().max(2)
            && (shares_a_number || cells == first)
    };
    let line = record.line;
    let last = line + rest.lines().count();
    if source.matches('"').count() % 2 == 1 || rest.lines().any(is_row) {
        let cure = "close it or remove it";
        return Err(
            format!("a quote on line {line} takes in the rows to line {last}; {cure}").into()
        );
    }
    Ok(Some(last))
}

fn find_header(rows: &[Record], wanted: &[&str]) -> Outcome<usize> {
    let usual = median(rows.iter().map(Record::width));
    let first_wide = rows.iter().position(|row| row.width() >= usual).ok_or("the file is empty")?;
    if wanted.is_empty() {
        // A title is narrower than the data, and a header has neither numbers nor missing values.
        let is_datum =
            |cell: &str| cell.parse::<f64>().is_ok() || (is_missing(cell) && cell.len() > 1);
        let is_data = rows[first_wide].cells.iter().any(is_datum);
        return first_wide.checked_sub(usize::from(is_data)).ok_or_else(|| {
            let line = rows[0].line;
            format!("line {line} has numbers; add a header, or if this is one, name its columns")
                .into()
        });
    }
    // The first row with most of the names, but not a short title that mentions them.
    let merit = |at: &usize| (rows[*at].holds(wanted), rows[*at].width() + 1 >= usual.max(3));
    let best = (0..rows.len()).rev().max_by_key(merit).filter(|best| merit(best).0 > 0);
    best.ok_or_else(|| no_column(wanted[0], &rows[first_wide]).into())
}

pub fn no_column(name: &str, header: &Record) -> String {
    const MOST_SHOWN: usize = 100;
    let mut names: Vec<&str> = header.cells.iter().take(MOST_SHOWN).collect();
    names.extend((header.cells.len() > MOST_SHOWN).then_some("…"));
    format!("no column is named `{name}`; line {} has: {}", header.line, names.join(", "))
}

/// The number of rows of questions or units that surveys and instruments put below the header,
/// which is at most two. They have no number, though the rows below them do, and their words stand
/// in no other row.
fn subheading_count(rows: &[Record]) -> usize {
    let below = rows.get(2..rows.len().min(TRIAL)).unwrap_or_default();
    let is_number = |cell: &str| Amount::parse(cell).is_some();
    let is_subheading = |row: &&Record| {
        let words = || row.cells.iter().enumerate().filter(|(_, cell)| !is_missing(cell));
        let column = |at: usize| below.iter().filter_map(move |row| row.cells.get(at));
        words().all(|(at, word)| !is_number(word) && column(at).all(|cell| cell != word))
            && words().any(|(at, _)| 2 * column(at).filter(|c| is_number(c)).count() > below.len())
    };
    rows.iter().take(2).take_while(is_subheading).count()
}

/// The number of rows above what reports add at their foot: a row of totals, and then notes such
/// as `Applied filters: …`, which fill only the first of three or more columns.
fn end_of_data(header: &Record, rows: &[Record]) -> usize {
    let is_note = |row: &Record| {
        header.width() > 2 && row.width() == 1 && Amount::parse(&row.cells[0]).is_none()
    };
    let end = rows.len() - rows.iter().rev().take_while(|row| is_note(row)).count();
    // Where other rows say `Total` too, it is a label.
    match &rows[..end] {
        [above @ .., last] if last.is_total() && !above.iter().any(Record::is_total) => end - 1,
        _ => end,
    }
}

fn check_rows(header: &Record, rows: &[Record]) -> Outcome {
    let top = header.line;
    let named = header.width();
    rows.last().ok_or(format!("there are no rows below the header on line {top}"))?;
    for row @ Record { line, cells } in rows {
        if cells.len() < named || row.width() > header.cells.len() {
            let count = cells.len();
            let hint = if count == named + 1 { "; row names need a heading too" } else { "" };
            let fault = format!("has {count} cells, but the header on line {top} has {named}");
            return Err(format!("line {line} {fault}{hint}").into());
        }
        if *cells == header.cells {
            return Err(format!("line {line} repeats the header; remove it").into());
        }
    }
    Ok(())
}
