//! The discriminant.

mod admission;
mod applying;
mod cases;
mod clusters;
mod examples;
mod extremes;
mod first_calls;
mod held_out;
mod intervals;
mod properties;
mod rank;
mod reference;
mod scarce;
mod screening;
mod stepwise;
#[cfg(feature = "serde")]
mod stored;
#[cfg(feature = "serde")]
mod stored_4;
mod studies;
mod tables;

use condmean::nalgebra::{DMatrix, DVector};
use condmean::{Character, Lda, Shrinkage, Table};
use rand::{Rng, RngExt};
use rand_distr::StandardNormal;

use crate::support::Csv;

fn with_column(x: &DMatrix<f64>, column: DVector<f64>) -> DMatrix<f64> {
    let mut wider = x.clone().insert_column(x.ncols(), 0.0);
    wider.set_column(x.ncols(), &column);
    wider
}

fn textbook<L: Ord + Clone + Sync>(x: &DMatrix<f64>, labels: &[L]) -> Lda<L> {
    Lda::fit_with(x, labels, Shrinkage::Fixed(0.0)).unwrap()
}

/// The f of `Shrinkage::WhenNeeded`, for at least as many degrees of freedom as features.
fn scarcity(df: f64, features: usize) -> f64 {
    ((15.0 - df / features.saturating_sub(3) as f64) / 10.0).clamp(0.0, 1.0)
}

/// The rows `rows` of a labelled table.
fn take<L: Clone>((x, labels): &(DMatrix<f64>, Vec<L>), rows: &[usize]) -> (DMatrix<f64>, Vec<L>) {
    (x.select_rows(rows), rows.iter().map(|&row| labels[row].clone()).collect())
}

fn mean(runs: usize, run: impl FnMut(usize) -> f64) -> f64 {
    (0..runs).map(run).sum::<f64>() / runs as f64
}

fn noise(rows: usize, columns: usize, random: &mut impl Rng) -> DMatrix<f64> {
    DMatrix::from_fn(rows, columns, |_, _| random.sample(StandardNormal))
}

/// A public data set whose first column, `y`, is the class.
fn labelled(file: &str) -> (DMatrix<f64>, Vec<String>) {
    let csv = Csv::open(file);
    (csv.matrix(&csv.header[1..]), csv.text("y"))
}

/// The `rows` of a file's columns, of which those that hold numbers are numeric.
fn table_of(csv: &Csv, rows: std::ops::Range<usize>) -> Table {
    csv.header.iter().fold(Table::new(), |table, name| {
        let text = csv.text(name);
        let cells = text.iter().map(|cell| (!matches!(&**cell, "" | "NA")).then_some(cell));
        let cells = Vec::from_iter(cells);
        let numbers = cells.iter().map(|cell| cell.map(|cell| cell.parse::<f64>()).transpose());
        match numbers.collect::<Result<Vec<_>, _>>() {
            Ok(numbers) => table.with_numbers(name, &numbers[rows.clone()]),
            Err(_) => {
                table.with_character(Character::with_missing(name, &cells[rows.clone()]).unwrap())
            }
        }
        .unwrap()
    })
}
