//! The two regressions that the paper compares its order with.

use condmean::Character;
use condmean::nalgebra::{DMatrix, DVector};

use crate::support::Outcome;

/// For each row, its columns that hold a 1: the intercept, and one for each character that
/// is not at its first level.
struct Design {
    rows: Vec<Vec<usize>>,
    /// The character behind each column.
    owners: Vec<Option<usize>>,
}

impl Design {
    fn new(characters: &[Character]) -> Self {
        let mut design =
            Self { rows: vec![vec![0]; characters[0].partition().row_count()], owners: vec![None] };
        for (owner, character) in characters.iter().enumerate() {
            let first = design.owners.len();
            let partition = character.partition();
            design.owners.resize(first + partition.class_count() - 1, Some(owner));
            for (row, level) in design.rows.iter_mut().zip(partition.class_indexes()) {
                row.extend(level.checked_sub(1).map(|level| first + level));
            }
        }
        design
    }

    /// The logistic regression's coefficients, by Newton's method.
    fn fit(&self, y: &[f64]) -> Outcome<DVector<f64>> {
        let size = self.owners.len();
        let mut coefficients = DVector::zeros(size);
        for _ in 0..50 {
            let mut information = DMatrix::zeros(size, size);
            let mut gradient = DVector::zeros(size);
            for (row, y) in self.rows.iter().zip(y) {
                let log_odds: f64 = row.iter().map(|&column| coefficients[column]).sum();
                let mean = 1.0 / (1.0 + (-log_odds).exp());
                for &column in row {
                    gradient[column] += y - mean;
                    for &other in row {
                        information[(column, other)] += mean * (1.0 - mean);
                    }
                }
            }
            let step = information.cholesky().ok_or("the regression is singular")?.solve(&gradient);
            coefficients += &step;
            if step.amax() < 1e-8 {
                return Ok(coefficients);
            }
        }
        Err("the regression did not converge".into())
    }
}

/// Forward selection for a linear regression on two-level items: each step takes the item
/// that lowers the residual sum of squares the most.
pub fn linear_order(y: &[f64], items: &[Character], steps: usize) -> Vec<usize> {
    let centred = |values: DVector<f64>| values.add_scalar(-values.mean());
    let column = |item: &Character| {
        DVector::from_iterator(y.len(), item.partition().class_indexes().map(|level| level as f64))
    };
    let mut left: Vec<(usize, DVector<f64>)> =
        items.iter().map(column).map(centred).enumerate().collect();
    let y = centred(DVector::from_column_slice(y));
    let mut order = Vec::new();
    for _ in 0..steps {
        let gain = |at: &usize| left[*at].1.dot(&y).powi(2) / left[*at].1.norm_squared();
        let Some(best) = (0..left.len()).max_by(|a, b| gain(a).total_cmp(&gain(b))) else { break };
        let (item, taken) = left.remove(best);
        let taken = taken.normalize();
        // Gram–Schmidt: the other items keep only what this one does not explain.
        for (_, column) in &mut left {
            column.axpy(-taken.dot(column), &taken, 1.0);
        }
        order.push(item);
    }
    order
}

/// The characters by the variance, over the rows, of their part of a logistic regression's
/// log-odds.
pub fn logistic_order(outcomes: &[f64], characters: &[Character]) -> Outcome<Vec<usize>> {
    let design = Design::new(characters);
    let coefficients = design.fit(outcomes)?;
    let spread = |character: usize| {
        let part = |row: &Vec<usize>| {
            row.iter()
                .filter(|&&at| design.owners[at] == Some(character))
                .map(|&at| coefficients[at])
                .sum()
        };
        DVector::<f64>::from_iterator(outcomes.len(), design.rows.iter().map(part)).variance()
    };
    let mut order: Vec<(f64, usize)> = (0..characters.len()).map(spread).zip(0..).collect();
    order.sort_by(|a, b| b.0.total_cmp(&a.0));
    Ok(order.into_iter().map(|(_, character)| character).collect())
}
