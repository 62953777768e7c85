//! Whitening: the linear map after which the pooled covariance, exact or shrunk, is the identity.

use nalgebra::DMatrix;

use super::copies::Copies;
use super::exact::Exact;
use super::factor::Factor;
use super::scaled::Scaled;
use super::shrinkage::{Shrinkage, scarcity};
use super::shrunk::{Correlations, Shrunk};
use crate::base::error::Result;
use crate::lda::scatter::within::Within;

/// An allowance stays below this, so that adding it to a log-likelihood cannot overflow.
pub(crate) const ALLOWANCE_BOUND: f64 = 1e300;

/// What the solve found out about the features.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Diagnosis {
    /// The rank of Sw, before any regularisation.
    pub(crate) rank: usize,
    pub(crate) shrinkage: f64,
    pub(crate) constant: Vec<usize>,
    pub(crate) dependent: Vec<usize>,
    pub(crate) separators: Vec<usize>,
}

/// A linear map of the scaled features, after which the within-class scatter is the identity.
pub(crate) struct Whitening {
    map: Map,
    /// The features that the map reads, with one for each set of copies.
    pub(crate) used: Vec<usize>,
    pub(crate) diagnosis: Diagnosis,
    /// See [`Solution`](super::Solution) for these two.
    pub(super) calibration: f64,
    pub(super) allowance: f64,
}

enum Map {
    Exact(Factor),
    Shrunk(Shrunk),
}

impl Whitening {
    /// The exact whitening, or else the shrunk one with its calibration and allowance.
    pub(super) fn choose(scaled: &Scaled<'_>, shrinkage: Shrinkage) -> Result<Self> {
        let varying = Vec::from_iter(scaled.varying());
        let df = scaled.degrees_of_freedom;
        let with_spread = varying.iter().filter(|&&feature| scaled.has_spread(feature)).count();
        let fades = shrinkage == Shrinkage::WhenNeeded;
        // Copies only lower the scarcity, so ample rows are spared the search for them.
        if shrinkage == Shrinkage::TEXTBOOK || fades && scarcity(df, with_spread as f64) == 0.0 {
            let exact = Exact::new(scaled)?;
            if !(fades && exact.lacks_rows(scaled)) {
                return Ok(Self::exact(scaled, exact));
            }
        }

        let Copies { shares, distinct } = Copies::among(scaled, &varying);
        let correlations = Correlations::new(scaled, &shares);
        // A matrix is always factorised, since that refuses covariances that no rows could have.
        let is_matrix = matches!(scaled.unscaled, Within::Matrix(_));
        let is_tall = df >= correlations.size;
        let exact = (is_matrix || is_tall).then(|| Exact::new(scaled)).transpose()?;
        let rank = exact.as_ref().map_or_else(|| correlations.rank(), Exact::rank);
        // On fewer rows than features every feature is a combination of others, which says nothing.
        let exact = exact.filter(|exact| is_tall && !exact.lacks_rows(scaled));

        let scarcity = if exact.is_some() { scarcity(df, correlations.size) } else { 1.0 };
        let fade = if fades { scarcity } else { 1.0 };
        let amount = fade * correlations.amount(scaled, shrinkage);
        if amount == 0.0 {
            return Ok(Self::exact(scaled, exact.map_or_else(|| Exact::new(scaled), Ok)?));
        }
        let shrunk = Shrunk::new(scaled, correlations, amount, &shares);
        let (factor, noise) = shrunk.calibration(scaled);
        let calibration = factor.powf(fade);
        // The noise in a class's mean puts it further from every new row, its own included.
        let allowance = 0.5 * calibration * scarcity * noise;
        let allowance = if allowance < ALLOWANCE_BOUND { allowance } else { 0.0 };
        let mut whitening = Self::shrunk(scaled, shrunk, distinct, rank);
        // Which features are dependent is a fact about the rows, whatever the shrinkage.
        if let Some(exact) = exact {
            whitening.diagnosis =
                Diagnosis { shrinkage: amount, ..Self::exact(scaled, exact).diagnosis };
        }
        Ok(Self { calibration, allowance, ..whitening })
    }

    pub(crate) fn exact(scaled: &Scaled<'_>, exact: Exact) -> Self {
        let rank = exact.rank();
        let factor = exact.with_separators();
        let used = factor.pivots.clone();
        let diagnosis = diagnose(scaled, &used, used[rank..].to_vec(), rank, 0.0);
        Self { map: Map::Exact(factor), used, diagnosis, calibration: 1.0, allowance: 0.0 }
    }

    /// The whitening by `shrunk`, without calibration.
    pub(crate) fn shrunk(
        scaled: &Scaled<'_>,
        shrunk: Shrunk,
        used: Vec<usize>,
        rank: usize,
    ) -> Self {
        let separators = used.iter().copied().filter(|&at| !scaled.has_spread(at)).collect();
        let diagnosis = diagnose(scaled, &used, separators, rank, shrunk.amount);
        Self { map: Map::Shrunk(shrunk), used, diagnosis, calibration: 1.0, allowance: 0.0 }
    }

    /// Each column of `vectors`, whitened.
    pub(super) fn apply(&self, vectors: &DMatrix<f64>) -> DMatrix<f64> {
        match &self.map {
            Map::Exact(factor) => factor.whiten(&mut vectors.clone()),
            Map::Shrunk(shrunk) => shrunk.whiten(vectors),
        }
    }

    /// For each whitened direction q, the weights a on the scaled features with aᵀv = qᵀ·apply(v).
    pub(super) fn weights_of(&self, directions: &DMatrix<f64>) -> DMatrix<f64> {
        match &self.map {
            Map::Exact(factor) => factor.unwhiten(directions),
            Map::Shrunk(shrunk) => shrunk.unwhiten(directions),
        }
    }
}

fn diagnose(
    scaled: &Scaled<'_>,
    used: &[usize],
    separators: Vec<usize>,
    rank: usize,
    shrinkage: f64,
) -> Diagnosis {
    let mut is_used = vec![false; scaled.scales.len()];
    for &feature in used.iter() {
        is_used[feature] = true;
    }
    let unused = (0..is_used.len()).filter(|&feature| !is_used[feature]);
    let (constant, dependent) = unused.partition(|&feature| scaled.scales[feature] == 0.0);
    Diagnosis { rank, shrinkage, constant, dependent, separators }
}
