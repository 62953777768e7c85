//! The stored forms of a scatter and of a model.
//!
//! The `Stored…` types here define the formats. They are copies of the live types, so that those can
//! change freely. Never rename or reorder their fields or variants: add a version instead. The same holds
//! for [`Shrinkage`](crate::Shrinkage), which users can store by itself.

mod format_1;
mod model;
mod scatter;
mod schema;

use nalgebra::DMatrix;

use crate::base::error::Error;
use crate::lda::model::Lda;
use crate::lda::model::decision::check_positive;

fn with_priors_and_costs<L>(
    model: Lda<L>,
    priors: Vec<f64>,
    costs: Option<[f64; 2]>,
) -> Result<Lda<L>, Error> {
    let classes = model.classes.len();
    check_positive("stored priors", &priors, classes)?;
    if (priors.iter().sum::<f64>() - 1.0).abs() > 1e-9 {
        return Err(Error::invalid("stored priors", "they do not add up to 1"));
    }
    costs.map(|costs| check_positive("stored costs", &costs, classes)).transpose()?;
    let model = Lda { priors, costs, ..model };
    match model.cutoff() {
        Some(cutoff) if classes != 2 || !cutoff.is_finite() => {
            Err(Error::invalid("stored cutoff", format!("{cutoff} for {classes} classes")))
        }
        _ => Ok(model),
    }
}

fn columns_of(matrix: &DMatrix<f64>) -> Vec<Vec<f64>> {
    matrix.column_iter().map(|column| column.as_slice().to_vec()).collect()
}

/// The matrix, if every column holds `length` finite numbers.
fn from_columns(columns: &[Vec<f64>], length: usize) -> Option<DMatrix<f64>> {
    let is_sound = columns.iter().all(|column| is_finite_list(column, length));
    is_sound.then(|| DMatrix::from_vec(length, columns.len(), columns.concat()))
}

fn is_finite_list(values: &[f64], length: usize) -> bool {
    values.len() == length && values.iter().all(|value| value.is_finite())
}
