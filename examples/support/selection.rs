//! Chooses the columns to analyse. One that the user did not name never stops the run.

use std::collections::HashSet;
use std::path::Path;

use super::column::{Column, Values};
use super::conventions::Conventions;
use super::sheet::Sheet;
use super::unread::Unread;
use super::{Outcome, say};

/// The headings that pandas, readr and Polars give to a frame's index.
const INDEX_HEADINGS: [&str; 5] =
    ["Unnamed: 0", "Unnamed: 0.1", "...1", "__index_level_0__", "row_nr"];

// Flatten this into an example's options. A doc comment here would replace their help text.
#[derive(clap::Args)]
#[command(after_long_help = include_str!("help.txt"))]
pub struct Reading {
    /// Columns to take as labels, just as they are written, such as postcodes.
    ///
    /// Only a blank is then missing, so NA can be Namibia.
    #[arg(long, value_delimiter = ',', value_name = "A,B")]
    as_labels: Vec<String>,
    #[command(flatten)]
    conventions: Conventions,
}

/// Which columns an analysis wants.
pub struct Selection<'a> {
    /// The columns with another role, such as the response.
    pub taken: Vec<&'a str>,
    /// The columns that the user listed. If there are none, all usable ones are chosen.
    pub listed: &'a [String],
    /// Whether a row stands for several, so that any column may differ in every row.
    pub has_frequencies: bool,
    /// Why this analysis cannot use a column that the user did not name.
    pub objection: fn(&Column) -> Option<String>,
}

impl Reading {
    /// Opens `file` and reads the selected columns. It says how, and what it leaves out.
    pub fn open(
        &self,
        file: Option<&Path>,
        selection: &Selection,
    ) -> Outcome<(Sheet, Vec<Column>)> {
        let sheet = self.sheet(file, selection)?;
        let columns = selection.columns(&sheet)?;
        Ok((sheet, columns))
    }

    /// Opens `file`, whose header is the row with the selection's names.
    pub fn sheet(&self, file: Option<&Path>, selection: &Selection) -> Outcome<Sheet> {
        let Selection { taken, listed, .. } = selection;
        // What follows a comma and a space may be the end of a name such as `mass, kg`.
        let starts = listed.iter().chain(&self.as_labels).filter(|name| !name.starts_with(' '));
        let wanted: Vec<&str> = taken.iter().copied().chain(starts.map(String::as_str)).collect();
        let mut sheet = Sheet::open(file, &wanted)?;
        sheet.conventions = self.conventions;
        for name in sheet.rejoin(&self.as_labels)? {
            sheet.as_written.insert(sheet.position(&name)?);
        }
        Ok(sheet)
    }
}

/// Reads a column that the user named, so that a fault in it stops the run.
pub fn named(sheet: &Sheet, name: &str) -> Outcome<Column> {
    sheet.read(name, read)
}

impl Selection<'_> {
    /// Reads the listed columns, or else all that are usable.
    pub fn columns(&self, sheet: &Sheet) -> Outcome<Vec<Column>> {
        if self.listed.is_empty() {
            return self.usable_columns(sheet);
        }
        sheet.rejoin(self.listed)?.iter().map(|name| named(sheet, name)).collect()
    }

    fn usable_columns(&self, sheet: &Sheet) -> Outcome<Vec<Column>> {
        let taken = self.taken.iter().map(|name| sheet.position(name));
        let taken: Vec<usize> = taken.collect::<Outcome<_>>()?;
        let mut columns = Vec::new();
        let mut names = HashSet::<&str>::from_iter(self.taken.clone());
        for (position, name) in sheet.names().enumerate().filter(|(at, _)| !taken.contains(at)) {
            let unread = sheet.unread(position, name);
            let number = position + 1;
            if name.is_empty() {
                if !unread.cells.distinct.is_empty() {
                    say!("left out column {number}: it has no name, as row numbers have none");
                }
            } else if !names.insert(name) {
                say!("left out column {number}: an earlier one is named {name} too");
            } else {
                match self.usable(unread) {
                    Ok(column) => columns.push(column.reported()),
                    Err(cause) => say!("left out {name}: {cause}"),
                }
            }
        }
        Ok(columns)
    }

    /// The column, or the cause for leaving it out.
    fn usable(&self, unread: Unread) -> Outcome<Column> {
        let rows = unread.cells.by_row(Some).len();
        let distinct = unread.cells.distinct.len();
        if distinct == 0 {
            return Err("it has no values".into());
        }
        let column = read(unread)?;
        let is_key = is_key_heading(&column.name);
        // In under five rows, or in rows that stand for several, any column may differ in all.
        let differs = 10 * distinct >= 9 * rows && rows >= 5 && (is_key || !self.has_frequencies);
        let cause = match &column.values {
            _ if column.is_as_written => return Ok(column),
            _ if INDEX_HEADINGS.contains(&&*column.name) => "it is a data frame's index",
            Values::Labels(_) if differs => "nearly every row has a text of its own",
            Values::Numbers(numbers) if differs && number_the_rows(numbers, is_key) => {
                "it looks like a row number or an identifier"
            }
            _ => return (self.objection)(&column).map_or(Ok(column), |cause| Err(cause.into())),
        };
        Err(format!("{cause}; to use it, list it among the columns").into())
    }
}

fn read(column: Unread) -> Outcome<Column> {
    column
        .read()
        .map_err(|error| format!("{error} (--as-labels takes the column as written)").into())
}

/// Whether `name` ends in a word such as `id`.
fn is_key_heading(name: &str) -> bool {
    let lower = name.to_lowercase();
    let last_word = lower.trim_end_matches('.').rsplit([' ', '_', '.', '-']).next().unwrap_or("");
    matches!(last_word, "id" | "key" | "no" | "nr" | "row" | "#")
        || name.ends_with("Id")
        || name.ends_with("ID")
}

/// Whether distinct `numbers` are whole, and have a key's heading or go no higher than their count.
fn number_the_rows(numbers: &[Option<f64>], is_key: bool) -> bool {
    let highest = if is_key { f64::MAX } else { numbers.len() as f64 };
    numbers.iter().flatten().all(|number| number.fract() == 0.0 && (0.0..=highest).contains(number))
}
