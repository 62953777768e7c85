//! The discriminant.

mod cases;
mod examples;
mod extremes;
mod properties;
mod reference;
mod scarce;
mod screening;
#[cfg(feature = "serde")]
mod stored;

use condmean::nalgebra::{DMatrix, DVector};
use rand::{Rng, RngExt};
use rand_distr::StandardNormal;

use crate::support::Csv;

fn with_column(x: &DMatrix<f64>, column: DVector<f64>) -> DMatrix<f64> {
    let mut wider = x.clone().insert_column(x.ncols(), 0.0);
    wider.set_column(x.ncols(), &column);
    wider
}

fn noise(rows: usize, columns: usize, random: &mut impl Rng) -> DMatrix<f64> {
    DMatrix::from_fn(rows, columns, |_, _| random.sample(StandardNormal))
}

/// A public data set whose first column, `y`, is the class.
fn labelled(file: &str) -> (DMatrix<f64>, Vec<String>) {
    let csv = Csv::open(file);
    (csv.matrix(&csv.header[1..]), csv.text("y"))
}
