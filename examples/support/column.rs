//! A column that has been read.

use condmean::{Character, Table};

use super::conventions::Conventions;
use super::{Outcome, note};

/// Up to this many different values can serve as levels. More are a continuous measurement.
pub const MOST_LEVELS: usize = 20;

/// A column's value in each row.
pub enum Values {
    Numbers(Vec<Option<f64>>),
    /// Seconds since 1970-01-01 00:00.
    Times(Vec<Option<i64>>),
    Labels(Character),
}

pub struct Column {
    pub name: String,
    pub values: Values,
    /// Whether `--as-labels` named it.
    pub is_as_written: bool,
    /// The unit of its cells, which those of a second file must share.
    pub(super) unit: String,
    /// The options that it was read with, which hold for a second file too.
    pub(super) conventions: Conventions,
    /// What the user should know about how it was read.
    pub(super) remarks: Vec<String>,
}

impl Column {
    /// Says in one line how it was read, unless that is plain.
    pub fn reported(self) -> Self {
        if !self.remarks.is_empty() {
            note(&format!("{}: {}", self.name, self.remarks.join("; ")));
        }
        self
    }

    /// The rows in which its value is missing.
    pub fn missing_rows(&self) -> Vec<usize> {
        fn rows<T>(values: impl Iterator<Item = Option<T>>) -> Vec<usize> {
            values.enumerate().filter(|(_, value)| value.is_none()).map(|(row, _)| row).collect()
        }
        match &self.values {
            Values::Numbers(numbers) => rows(numbers.iter().copied()),
            Values::Times(times) => rows(times.iter().copied()),
            Values::Labels(character) => rows(character.labels()),
        }
    }

    pub fn add_to(&self, table: Table) -> Outcome<Table> {
        Ok(match &self.values {
            Values::Numbers(numbers) => table.with_numbers(&self.name, numbers)?,
            Values::Times(seconds) => table.with_times(&self.name, seconds)?,
            Values::Labels(character) => table.with_character(character.clone())?,
        })
    }
}

/// A table of these columns.
pub fn table_of<'a>(columns: impl IntoIterator<Item = &'a Column>) -> Outcome<Table> {
    columns.into_iter().try_fold(Table::new(), |table, column| column.add_to(table))
}
