//! From a scatter to the discriminant axes: the generalised eigenproblem Sb·w = λ·Sw·w.
//!
//! The features are `scaled`, and `whitening` then maps Sw to the identity, by a pivoted Cholesky `factor`
//! if the fit is `exact`, or through a `shrunk` correlation matrix. What is left is a symmetric
//! eigenproblem of at most K − 1 dimensions. `wilks` tests the axes, and `stepwise` selects columns.

pub(super) mod copies;
pub(super) mod exact;
mod factor;
pub(super) mod scaled;
pub(super) mod shrinkage;
pub(super) mod shrunk;
pub(super) mod stepwise;
pub(super) mod whitening;
pub(super) mod wilks;

use nalgebra::{DMatrix, SymmetricEigen};

use self::copies::Copies;
use self::scaled::{EQUAL_MEANS, Scaled, scale_rows};
use self::shrinkage::Shrinkage;
use self::shrunk::LEAST_AMOUNT;
use self::whitening::{Diagnosis, Whitening};
use crate::base::cholesky::inverse_factor;
use crate::base::error::{Error, Result};
use crate::lda::scatter::within::inner_products;
use crate::lda::scatter::{Scatter, weighted};

/// The axes, and all else that a model takes from the solve.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Solution {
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
    let scaled = Scaled::new(scatter, shrinkage.tolerance())?;
    solve_whitened(&scaled, Whitening::choose(&scaled, shrinkage)?)
}

/// Solves the eigenproblem. Sw⁻¹·Sb is not symmetric, but the scatter of the whitened class means
/// is, and has the same eigenvalues.
pub(super) fn solve_whitened(scaled: &Scaled<'_>, whitening: Whitening) -> Result<Solution> {
    let differs = |&at: &usize| scaled.between.row(at).norm_squared() > scaled.mean_noise(at);
    if !whitening.used.iter().any(differs) {
        return Err(EQUAL_MEANS);
    }

    // K centres span at most K − 1 directions. Solving inside an orthonormal basis of them
    // keeps the problem small, and keeps distances exact however the eigenvalues differ.
    let whitened = whitening.apply(&scaled.deviations);
    let (size, classes) = whitened.shape();
    let contrast = |row, class: usize| whitened[(row, class + 1)] - whitened[(row, 0)];
    let basis = if classes <= size {
        DMatrix::from_fn(size, classes - 1, contrast).qr().q()
    } else {
        DMatrix::identity(size, size)
    };
    let spread = weighted(inner_products(&basis, &whitened), &scaled.counts);
    let spread = &spread / spread.amax();
    let between = &spread * spread.transpose();
    let eigen = Some(between)
        .filter(|between| between.iter().all(|entry| entry.is_finite()))
        .and_then(|between| SymmetricEigen::try_new(between, f64::EPSILON, 1000 * basis.ncols()))
        .ok_or(Error::NoDiscriminant { cause: "the eigen-solve did not converge" })?;
    // In the features' own units, at unit pooled variance.
    let mut axes =
        whitening.weights_of(&(basis * eigen.eigenvectors)) * scaled.degrees_of_freedom.sqrt();
    scale_rows(&mut axes, &scaled.scales);

    // Eigenvalues come from the centres, since the solver's small ones can be rounding.
    let mean = scaled.mean.clone();
    let centres = inner_products(&axes, &scaled.unscaled_deviations);
    let eigenvalues = eigenvalues_of(&centres, &scaled.counts);
    let mut order = Vec::from_iter(0..eigenvalues.len());
    order.sort_by(|&a, &b| eigenvalues[b].total_cmp(&eigenvalues[a]));
    order.truncate(whitening.used.len());
    let mut axes = axes.select_columns(&order);
    let mut centres = centres.select_rows(&order);
    for (mut axis, mut centres) in axes.column_iter_mut().zip(centres.row_iter_mut()) {
        // The sign puts the last class above the first, passing over those that only rounding moves.
        let contrasts = centres.add_scalar(-centres[0]);
        let least = 1e-6 * contrasts.amax();
        if contrasts
            .iter()
            .rfind(|contrast| contrast.abs() > least)
            .is_some_and(|&contrast| contrast < 0.0)
        {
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
pub(super) fn eigenvalues_of(centres: &DMatrix<f64>, counts: &[f64]) -> Vec<f64> {
    let between = weighted(centres.clone(), counts);
    let df = counts.iter().sum::<f64>() - counts.len() as f64;
    between.row_iter().map(|axis| axis.norm_squared() / df).collect()
}

/// W such that |W·v| is the Mahalanobis length of v, for a fit with this `diagnosis`. It has no
/// separators, and is exact or has more rows than features.
pub(super) fn whitening_matrix(
    scatter: &Scatter<usize>,
    diagnosis: &Diagnosis,
) -> Result<DMatrix<f64>> {
    let scaled = Scaled::new(scatter, 0.0)?;
    let amount = diagnosis.shrinkage;
    let is_used = |at: &usize| amount > 0.0 || !diagnosis.dependent.contains(at);
    let used = Vec::from_iter(scaled.varying().filter(is_used));
    let features =
        Vec::from_iter(used.iter().map(|&at| (at, scaled.scales[at] / scaled.within[at].sqrt())));
    let mut correlations = scatter.within.rescaled(&features).to_matrix() * (1.0 - amount);
    if amount > 0.0 {
        // Each of m copies meets m times the ridge. See `Correlations`.
        for (at, (_, share)) in Copies::among(&scaled, &used).shares.into_iter().enumerate() {
            correlations[(at, at)] += amount.max(LEAST_AMOUNT) / share;
        }
    }
    let inverse = inverse_factor(correlations.as_view(), f64::EPSILON);
    let mut whitening = DMatrix::zeros(features.len(), scaled.scales.len());
    for (column, (feature, scale)) in inverse.column_iter().zip(features) {
        whitening.set_column(feature, &(column * (scale * scaled.degrees_of_freedom.sqrt())));
    }
    Ok(whitening)
}
