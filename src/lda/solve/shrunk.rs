//! Whitening by the pooled correlations R, shrunk to M = (1 − γ)·R + γ·I.

use nalgebra::DMatrix;

use super::exact::SEPARATOR_SPREAD;
use super::factor::Factor;
use super::scaled::{Scaled, TOLERANCE};
use super::shrinkage::Shrinkage;
use crate::base::cholesky::inverse_factor;
use crate::lda::scatter::within::{Within, inner_products, stack};

/// A smaller γ would drown in the rounding of R, so the arithmetic uses this one.
pub(super) const LEAST_AMOUNT: f64 = 1e-10;
/// The fraction of the classes' squared distance that calibration leaves, even if noise explains it
/// all. A factor of 0 would lose the order of the rows.
const LEAST_SIGNAL: f64 = 0.01;

/// R, for the features that have spread within the classes.
///
/// Each of m copies is scaled to the variance 1/m. Together they then meet the ridge γ·I exactly as
/// one feature would, and by symmetry they get equal parts of its weight.
pub(crate) struct Correlations {
    /// Each of those features, and what its scaled values are multiplied by.
    features: Vec<(usize, f64)>,
    /// p, the number of features with copies counted once, which is the trace of R.
    pub(super) size: f64,
    matrix: Within,
    /// See [`Within::gram`].
    gram: DMatrix<f64>,
}

impl Correlations {
    /// From each feature and its [share](super::copies::Copies::shares).
    pub(crate) fn new(scaled: &Scaled<'_>, shares: &[(usize, f64)]) -> Self {
        let shares = || shares.iter().filter(|&&(feature, _)| scaled.has_spread(feature));
        let features = Vec::from_iter(
            shares().map(|&(at, share)| (at, share.sqrt() / scaled.within[at].sqrt())),
        );
        let size = shares().map(|&(_, share)| share).sum::<f64>().round();
        let from_units = features.iter().map(|&(at, scale)| (at, scaled.scales[at] * scale));
        let matrix = scaled.unscaled.rescaled(&Vec::from_iter(from_units));
        Self { features, size, gram: matrix.gram(), matrix }
    }

    /// γ: the fixed one, or else that of [`Shrinkage::Automatic`].
    pub(crate) fn amount(&self, scaled: &Scaled<'_>, shrinkage: Shrinkage) -> f64 {
        let size = self.size;
        let squares = self.gram.norm_squared();
        match shrinkage {
            Shrinkage::Fixed(amount) => amount,
            _ if size < 2.0 => 0.0,
            _ => {
                let numerator = (1.0 - 2.0 / size) * squares + size * size;
                let rows = scaled.degrees_of_freedom + 1.0 - 2.0 / size;
                (numerator / (rows * (squares - size).max(0.0))).min(1.0)
            }
        }
    }

    /// The rank of R, from the Gram matrix of its vectors.
    pub(crate) fn rank(&self) -> usize {
        let mut factor = Factor::new(Within::Matrix(self.gram.clone()));
        let tolerance = TOLERANCE * factor.residuals.iter().copied().fold(0.0, f64::max);
        loop {
            let largest = factor.residuals.iter().zip(0..).max_by(|a, b| a.0.total_cmp(b.0));
            match largest {
                Some((&residual, at)) if residual > tolerance => factor.pivot(at),
                _ => return factor.pivots.len(),
            }
        }
    }
}

/// A map z of the scaled features with |z(v)|² = vᵀ·M⁻¹·v.
///
/// Where R is a matrix, z = L⁻¹·v for the Cholesky factor L of M. Where it is Uᵀ·U for m < p
/// vectors, only an m × m matrix is factorised. With B = √(1 − γ)·U, vᵀ·M⁻¹·v is the least
/// value of |v − Bᵀa|² / γ + |a|², a ridge regression of v on the vectors. So z is that
/// regression's residual over √γ, followed by its coefficients a = (B·Bᵀ + γ·I)⁻¹·B·v.
///
/// Features without spread are uncorrelated with the rest. Each is a separator, and adds one
/// last coordinate.
pub(crate) struct Shrunk {
    pub(crate) amount: f64,
    features: Vec<(usize, f64)>,
    correlations: Within,
    /// L⁻¹, where L·Lᵀ = (1 − γ)·gram + γ·I.
    inverse_factor: DMatrix<f64>,
    /// The trace of R.
    trace: f64,
    /// Each separator with its scale.
    separators: Vec<(usize, f64)>,
    /// The number of all features, used or not.
    size: usize,
}

impl Shrunk {
    /// Shrinks `correlations`, which are those of the features in `shares`.
    pub(crate) fn new(
        scaled: &Scaled<'_>,
        correlations: Correlations,
        amount: f64,
        shares: &[(usize, f64)],
    ) -> Self {
        let Correlations { features, size: trace, matrix: correlations, mut gram } = correlations;
        let ridge = amount.max(LEAST_AMOUNT);
        gram *= 1.0 - ridge;
        gram.set_diagonal(&gram.diagonal().add_scalar(ridge));
        let inverse_factor = inverse_factor(gram.as_view(), ridge);

        let with_scale = |&(feature, share): &(usize, f64)| {
            let between = scaled.between.row(feature).norm_squared();
            (feature, (share / scaled.within[feature].max(SEPARATOR_SPREAD * between)).sqrt())
        };
        let separators = shares.iter().filter(|&&(feature, _)| !scaled.has_spread(feature));
        let separators = separators.map(with_scale).collect();
        let size = scaled.scales.len();
        Self { amount, features, correlations, inverse_factor, trace, separators, size }
    }

    /// z(v) for each column v.
    pub(super) fn whiten(&self, vectors: &DMatrix<f64>) -> DMatrix<f64> {
        stack(
            self.whiten_standardised(&standardise(&self.features, vectors)),
            &standardise(&self.separators, vectors),
        )
    }

    /// The transpose of [`whiten`](Self::whiten).
    pub(super) fn unwhiten(&self, directions: &DMatrix<f64>) -> DMatrix<f64> {
        let split = directions.nrows() - self.separators.len();
        let (ordinary, separating) = directions.rows_range_pair(..split, split..);
        let standardised =
            stack(self.unwhiten_standardised(&ordinary.into_owned()), &separating.into_owned());
        let mut weights = DMatrix::zeros(self.size, directions.ncols());
        for (at, &(feature, scale)) in self.features.iter().chain(&self.separators).enumerate() {
            for axis in 0..directions.ncols() {
                weights[(feature, axis)] = standardised[(at, axis)] * scale;
            }
        }
        weights
    }

    /// The calibration slope: the factor that makes the log-likelihoods hold on new rows.
    ///
    /// For two classes whose means differ by d, the score w·x has w = M⁻¹·d. Its right slope is
    /// the classes' true difference along w over its true variance, and the training rows bias both.
    /// Noise in d adds (1/n₁ + 1/n₂)·tr(R·M⁻¹) / (1 − t/n) to the difference, and w fits the noise in R,
    /// which cuts the variance by (1 − t/n)². Here t = (1 − γ)·tr(R·M⁻¹) is the effective
    /// degrees of freedom of the ridge. Summed over the pairs with weights n₁·n₂, the differences and the
    /// variances become sums over the classes.
    ///
    /// Also returns that noise for a class of one row, tr(R·M⁻¹) / (1 − t/n).
    pub(crate) fn calibration(&self, scaled: &Scaled<'_>) -> (f64, f64) {
        let rows = scaled.degrees_of_freedom;
        let ridge = self.ridge();
        let effective_df =
            self.inverse_factor.nrows() as f64 - ridge * self.inverse_factor.norm_squared();
        // The quotient loses its digits as γ nears 1, where M is the identity.
        let trace = if ridge < 1.0 - 1e-6 { effective_df / (1.0 - ridge) } else { self.trace };
        let spare = (1.0 - effective_df / rows).max(f64::EPSILON);

        let whitened = self.whiten_standardised(&standardise(&self.features, &scaled.between));
        let weights = self.unwhiten_standardised(&whitened);
        let difference = rows * whitened.norm_squared();
        let noise = (scaled.between.ncols() - 1) as f64 * trace / spare;
        let variance = rows * self.correlations.times(&weights).dot(&weights) / (spare * spare);
        let factor = (difference - noise).max(LEAST_SIGNAL * difference) / variance;
        // With no spread along w, or no difference but that of separators, there is nothing to estimate.
        if factor.is_normal() && factor > 0.0 { (factor, trace / spare) } else { (1.0, 0.0) }
    }

    fn ridge(&self) -> f64 {
        self.amount.max(LEAST_AMOUNT)
    }

    fn whiten_standardised(&self, vectors: &DMatrix<f64>) -> DMatrix<f64> {
        let Within::Vectors(rows) = &self.correlations else {
            return &self.inverse_factor * vectors;
        };
        let (residual, coefficients) = self.regress(rows, vectors, None);
        stack(residual, &coefficients)
    }

    fn unwhiten_standardised(&self, directions: &DMatrix<f64>) -> DMatrix<f64> {
        let Within::Vectors(rows) = &self.correlations else {
            return inner_products(&self.inverse_factor, directions);
        };
        let (residual, coefficients) = directions.rows_range_pair(..rows.ncols(), rows.ncols()..);
        self.regress(rows, &residual.into_owned(), Some(coefficients * self.ridge().sqrt())).0
    }

    /// (v − Bᵀa) / √γ and a, for a = (B·Bᵀ + γ·I)⁻¹·(B·v − `shift`).
    fn regress(
        &self,
        rows: &DMatrix<f64>,
        vectors: &DMatrix<f64>,
        shift: Option<DMatrix<f64>>,
    ) -> (DMatrix<f64>, DMatrix<f64>) {
        let root = (1.0 - self.ridge()).sqrt();
        let mut products = rows * vectors * root;
        if let Some(shift) = shift {
            products -= shift;
        }
        let coefficients = inner_products(&self.inverse_factor, &(&self.inverse_factor * products));
        let residual = (vectors - inner_products(rows, &coefficients) * root) / self.ridge().sqrt();
        (residual, coefficients)
    }
}

/// The rows of `vectors` that belong to these `features`, each times its scale.
fn standardise(features: &[(usize, f64)], vectors: &DMatrix<f64>) -> DMatrix<f64> {
    DMatrix::from_fn(features.len(), vectors.ncols(), |at, column| {
        vectors[(features[at].0, column)] * features[at].1
    })
}
