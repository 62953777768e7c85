//! The second layer: from a scatter to the discriminant axes.

use nalgebra::{DMatrix, DVector, SymmetricEigen};

use super::factor::Factor;
use super::options::Shrinkage;
use super::scaled::Scaled;
use super::scatter::Scatter;
use super::whitening::{Diagnosis, whiten};
use crate::error::{Error, Result};

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Solution {
    /// The overall mean.
    pub(super) mean: Vec<f64>,
    /// One column an axis, at unit pooled within-class variance.
    pub(super) axes: DMatrix<f64>,
    /// One column a class: its mean on the axes.
    pub(super) centres: DMatrix<f64>,
    pub(super) eigenvalues: Vec<f64>,
    pub(super) diagnosis: Diagnosis,
}

/// Weights for the features in their own units, at unit pooled variance, from whitened
/// directions.
fn weights(
    scaled: &Scaled,
    factor: &Factor,
    directions: &DMatrix<f64>,
    degrees_of_freedom: f64,
) -> DMatrix<f64> {
    let mut weights = factor.unwhiten(directions) * degrees_of_freedom.sqrt();
    weights.row_iter_mut().zip(&scaled.scales).for_each(|(mut row, &scale)| row *= scale);
    weights
}

/// W such that |Wᵀv| is the Mahalanobis length of v, for a well-posed scatter.
pub(super) fn whitening_matrix<L>(scatter: &Scatter<L>) -> Result<DMatrix<f64>> {
    let (scaled, degrees_of_freedom) = (Scaled::new(scatter)?, scatter.degrees_of_freedom());
    let (factor, _) = whiten(&scaled, Shrinkage::WhenNeeded, degrees_of_freedom)?;
    let identity = DMatrix::identity(factor.pivots.len(), factor.pivots.len());
    Ok(weights(&scaled, &factor, &identity, degrees_of_freedom))
}

/// Sw⁻¹·Sb is not symmetric, but L⁻¹·Sb·L⁻ᵀ is, and has the same eigenvalues.
pub(super) fn solve<L>(scatter: &Scatter<L>, shrinkage: Shrinkage) -> Result<Solution> {
    shrinkage.validate()?;
    let (scaled, degrees_of_freedom) = (Scaled::new(scatter)?, scatter.degrees_of_freedom());
    let (factor, diagnosis) = whiten(&scaled, shrinkage, degrees_of_freedom)?;
    let whitened = factor.whiten(&mut scaled.deviations.clone());
    if whitened.iter().all(|&coordinate| coordinate == 0.0) {
        return Err(Error::NoDiscriminant { cause: "the class means are equal" });
    }

    // K centres span at most K − 1 directions. Solving inside an orthonormal basis of them
    // keeps the problem small, and keeps distances exact however the eigenvalues differ.
    let (rank, classes) = whitened.shape();
    let gap = |row, class: usize| whitened[(row, class + 1)] - whitened[(row, 0)];
    let basis = if classes <= rank {
        DMatrix::from_fn(rank, classes - 1, gap).qr().q()
    } else {
        DMatrix::identity(rank, rank)
    };
    let coordinates = basis.transpose() * &whitened;
    let weighted = scatter.weighted(coordinates.clone());
    let weighted = &weighted / weighted.amax();
    let eigen =
        SymmetricEigen::try_new(&weighted * weighted.transpose(), f64::EPSILON, 1000 * rank)
            .filter(|eigen| eigen.eigenvectors.iter().all(|entry| entry.is_finite()))
            .ok_or(Error::NoDiscriminant { cause: "the eigen-solve did not converge" })?;

    // Eigenvalues come from the centres, since the solver's small ones can be rounding.
    let rotated = eigen.eigenvectors.transpose() * &coordinates;
    let between = scatter.weighted(rotated.clone());
    let mut order: Vec<(f64, usize)> =
        between.row_iter().map(|row| row.norm_squared()).zip(0..).collect();
    order.sort_by(|a, b| b.0.total_cmp(&a.0));
    let signed = |&(_, axis): &(f64, usize)| -> DVector<f64> {
        let gaps = rotated.row(axis).add_scalar(-rotated[(axis, 0)]);
        let least = 1e-6 * gaps.amax();
        let latest = gaps.iter().rfind(|gap| gap.abs() > least);
        eigen.eigenvectors.column(axis) * latest.map_or(1.0, |gap| gap.signum())
    };
    let rotation = DMatrix::from_columns(&order.iter().map(signed).collect::<Vec<_>>());

    let axes = weights(&scaled, &factor, &(basis * &rotation), degrees_of_freedom);
    let centres = rotation.transpose() * coordinates * degrees_of_freedom.sqrt();
    let eigenvalues: Vec<f64> = order.iter().map(|&(eigenvalue, _)| eigenvalue).collect();
    if !axes.iter().chain(&eigenvalues).all(|entry| entry.is_finite()) {
        return Err(Error::Overflow { what: "a discriminant axis".into() });
    }
    Ok(Solution { mean: scaled.mean, axes, centres, eigenvalues, diagnosis })
}
