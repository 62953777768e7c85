//! Rows that are not independent, though no clusters were named: replicates and copies.
//!
//! Replicates repeat in all the columns far more than chance would have it, as several measurements of one
//! specimen do. Copies repeat in the response too, which can tell them where the columns alone are too coarse.

use super::constants::FEWEST_SPECIMENS;
use super::sample::Sample;
use crate::base::error::Result;
use crate::base::parallel;
use crate::input::copies::{CopiedRows, KeyedRows, find_copies, key_of};
use crate::input::table::Table;

/// The rows to treat as clusters, unless the rows are summaries of several values.
pub(super) fn repeated_rows(
    sample: &Sample,
    table: &Table,
    names: &[String],
) -> Result<Option<CopiedRows>> {
    if !sample.inner_variances.is_empty() {
        return Ok(None);
    }
    let rows = sample.values.len();
    let mut numbers = vec![&sample.values[..]];
    let mut factors = Vec::new();
    for name in names {
        match table.either(name)? {
            (_, Some(character)) => factors.push(&character.partition().codes),
            (column, None) => numbers.extend(column.map(|column| &column.values[..])),
        }
    }
    // A level for every row only numbers the rows, and is not repeated with them.
    factors.retain(|codes| codes.levels < rows);
    let find = |numbers: &[&[f64]]| {
        find_copies(&KeyedRows {
            rows,
            columns: numbers.len() + factors.len(),
            key: &|row, column| match numbers.get(column) {
                Some(numbers) => key_of(numbers[row]),
                None => factors[column - numbers.len()].get(row) as u64,
            },
            frequency: &|row| sample.count_of(sample.weights[row]),
        })
    };
    // Where a factor names the specimens, its own effect is their random intercept.
    let are_specimens = |replicates: &CopiedRows| {
        let count = replicates.groups.class_count();
        count >= FEWEST_SPECIMENS && factors.iter().all(|codes| codes.levels < count)
    };
    let (replicates, copies) = parallel::join(|| find(&numbers[1..]), || find(&numbers));
    Ok(replicates.filter(are_specimens).or(copies))
}
