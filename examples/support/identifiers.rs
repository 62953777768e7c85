//! Tells the columns that name or number the rows from those that describe them.

use super::cells::Cells;
use super::column::{Column, Values};

/// In fewer rows, distinct labels or a run of numbers are no evidence.
const FEWEST_ROWS: usize = 5;
/// In fewer rows, measured whole numbers are often distinct and close together.
const FEWEST_SCATTERED: usize = 20;

/// Whether the heading is one that pandas, readr or Polars gives to a frame's index.
pub fn is_index_heading(name: &str) -> bool {
    matches!(name, "" | "Unnamed: 0" | "Unnamed: 0.1" | "...1" | "__index_level_0__" | "row_nr")
}

/// Whether a column has a value for nearly every row, and is not a measurement.
pub fn is_identifier(column: &Column, cells: &Cells) -> bool {
    let (texts, distinct) = (cells.texts(), cells.distinct.len());
    if texts.len() < FEWEST_ROWS || 10 * distinct < 9 * texts.len() {
        return false;
    }
    let whole: Option<Vec<u64>> = texts.iter().flatten().map(|text| text.parse().ok()).collect();
    match (&column.values, whole) {
        (Values::Labels(_), _) => true,
        (Values::Numbers(_), Some(numbers)) => {
            is_key_heading(&column.name) || (distinct == numbers.len() && are_row_numbers(&numbers))
        }
        _ => false,
    }
}

pub fn is_key_heading(name: &str) -> bool {
    let lower = name.to_lowercase();
    let last_word = lower.trim_end_matches('.').rsplit([' ', '_', '.', '-']).next().unwrap_or("");
    matches!(last_word, "id" | "key" | "no" | "nr" | "row" | "#")
        || name.ends_with("Id")
        || name.ends_with("ID")
}

/// Distinct row numbers count up by one. After a filter they still rise, and after a sort
/// they still fill their range.
fn are_row_numbers(numbers: &[u64]) -> bool {
    let span = numbers.iter().max().unwrap_or(&0) - numbers.iter().min().unwrap_or(&0);
    let count = numbers.len() as u64;
    if numbers.len() < FEWEST_SCATTERED {
        numbers.is_sorted() && span < count
    } else {
        span < count * if numbers.is_sorted() { 20 } else { 2 }
    }
}
