//! From a scatter to the discriminant axes.

pub(super) mod copies;
pub(super) mod exact;
mod factor;
pub(super) mod scaled;
pub(super) mod shrinkage;
pub(super) mod shrunk;
pub(super) mod stepwise;
pub(super) mod whitening;

use nalgebra::{DMatrix, SymmetricEigen};

use self::scaled::{EQUAL_MEANS, Scaled, scale_rows};
use self::shrinkage::Shrinkage;
use self::whitening::{Diagnosis, Whitening};
use crate::base::error::{Error, Result};
use crate::lda::scatter::Scatter;
use crate::lda::scatter::within::inner_products;

/// The axes, and all else that a model takes from the solve.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Solution {
    /// The overall mean.
    pub(super) mean: Vec<f64>,
    /// One column an axis, at unit pooled within-class variance.
    pub(super) axes: DMatrix<f64>,
    /// One column a class: its mean on the axes.
    pub(super) centres: DMatrix<f64>,
    pub(super) eigenvalues: Vec<f64>,
    /// What the log-likelihoods are multiplied by: 1 unless the covariance is shrunk.
    pub(super) calibration: f64,
    /// The bias correction for small classes: one of n rows has this over n added to its
    /// calibrated log-likelihood.
    pub(super) allowance: f64,
    pub(super) diagnosis: Diagnosis,
}

pub(super) fn solve<L>(scatter: &Scatter<L>, shrinkage: Shrinkage) -> Result<Solution> {
    shrinkage.validate()?;
    let scaled = Scaled::new(scatter, shrinkage.least_share())?;
    solve_whitened(scatter, &scaled, Whitening::choose(&scaled, shrinkage)?)
}

/// Solves the eigenproblem. Sw⁻¹·Sb is not symmetric, but the scatter of the whitened class means
/// is, and has the same eigenvalues.
pub(super) fn solve_whitened<L>(
    scatter: &Scatter<L>,
    scaled: &Scaled<'_>,
    whitening: Whitening,
) -> Result<Solution> {
    let differs = |&at: &usize| scaled.between.row(at).norm_squared() > scaled.mean_noise(at);
    if !whitening.used.iter().any(differs) {
        return Err(EQUAL_MEANS);
    }

    // K centres span at most K − 1 directions. Solving inside an orthonormal basis of them
    // keeps the problem small, and keeps distances exact however the eigenvalues differ.
    let whitened = whitening.apply(&scaled.deviations);
    let (size, classes) = whitened.shape();
    let gap = |row, class: usize| whitened[(row, class + 1)] - whitened[(row, 0)];
    let basis = if classes <= size {
        DMatrix::from_fn(size, classes - 1, gap).qr().q()
    } else {
        DMatrix::identity(size, size)
    };
    let weighted = scatter.weighted(inner_products(&basis, &whitened));
    let weighted = &weighted / weighted.amax();
    let between = &weighted * weighted.transpose();
    let eigen = Some(between)
        .filter(|between| between.iter().all(|entry| entry.is_finite()))
        .and_then(|between| SymmetricEigen::try_new(between, f64::EPSILON, 1000 * basis.ncols()))
        .ok_or(Error::NoDiscriminant { cause: "the eigen-solve did not converge" })?;
    let axes = in_own_units(scaled, &whitening, &(basis * eigen.eigenvectors));

    // Eigenvalues come from the centres, since the solver's small ones can be rounding.
    let (mean, deviations) = scatter.centred_means();
    let centres = inner_products(&axes, &deviations);
    let eigenvalues = eigenvalues_of(scatter, &centres);
    let mut order = Vec::from_iter(0..eigenvalues.len());
    order.sort_by(|&a, &b| eigenvalues[b].total_cmp(&eigenvalues[a]));
    order.truncate(whitening.used.len());
    let (mut axes, mut centres) = (axes.select_columns(&order), centres.select_rows(&order));
    for (mut axis, mut centres) in axes.column_iter_mut().zip(centres.row_iter_mut()) {
        // The sign puts the last class above the first, passing over those that only rounding moves.
        let gaps = centres.add_scalar(-centres[0]);
        let least = 1e-6 * gaps.amax();
        if gaps.iter().rfind(|gap| gap.abs() > least).is_some_and(|&gap| gap < 0.0) {
            axis.neg_mut();
            centres.neg_mut();
        }
    }
    let eigenvalues: Vec<f64> = order.iter().map(|&axis| eigenvalues[axis]).collect();
    if !axes.iter().chain(&eigenvalues).all(|entry| entry.is_finite()) {
        return Err(Error::Overflow { what: "a discriminant axis".into() });
    }
    let Whitening { diagnosis, calibration, allowance, .. } = whitening;
    Ok(Solution { mean, axes, centres, eigenvalues, calibration, allowance, diagnosis })
}

/// Each axis's scatter between the classes over that within them, which is N − K.
pub(super) fn eigenvalues_of<L>(scatter: &Scatter<L>, centres: &DMatrix<f64>) -> Vec<f64> {
    let between = scatter.weighted(centres.clone());
    between.row_iter().map(|axis| axis.norm_squared() / scatter.degrees_of_freedom()).collect()
}

/// W such that |Wᵀv| is the Mahalanobis length of v. The rows must outnumber the features,
/// or the fit be exact.
pub(super) fn whitening_matrix<L>(
    scatter: &Scatter<L>,
    shrinkage: Shrinkage,
) -> Result<DMatrix<f64>> {
    let scaled = Scaled::new(scatter, shrinkage.least_share())?;
    let whitening = Whitening::choose(&scaled, shrinkage)?;
    let size = whitening.apply(&scaled.deviations).nrows();
    Ok(in_own_units(&scaled, &whitening, &DMatrix::identity(size, size)))
}

/// Whitened directions as weights on the features in their own units, at unit pooled variance.
fn in_own_units(
    scaled: &Scaled<'_>,
    whitening: &Whitening,
    directions: &DMatrix<f64>,
) -> DMatrix<f64> {
    let mut weights = whitening.weights_of(directions) * scaled.degrees_of_freedom.sqrt();
    scale_rows(&mut weights, &scaled.scales);
    weights
}
