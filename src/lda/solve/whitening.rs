//! The choice between the exact covariance and a shrunk one.

use nalgebra::DMatrix;

use super::exact::Exact;
use super::factor::Factor;
use super::repeats::without_repeats;
use super::scaled::Scaled;
use super::shrinkage::Shrinkage;
use super::shrunk::{Correlations, Shrunk};
use crate::base::error::Result;
use crate::lda::scatter::within::Within;

/// With fewer rows than this for each feature, a covariance is too noisy to invert as it is.
const ROWS_PER_FEATURE: f64 = 5.0;
/// So few features have hardly any correlations to get wrong, and need no such rows.
const FEW_FEATURES: f64 = 3.0;

/// What the solve found out about the features.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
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
    /// The features that the map reads.
    pub(crate) used: Vec<usize>,
    pub(crate) diagnosis: Diagnosis,
}

enum Map {
    Exact(Factor),
    Shrunk(Shrunk),
}

impl Whitening {
    pub(super) fn choose(scaled: &Scaled<'_>, shrinkage: Shrinkage) -> Result<Self> {
        let varying: Vec<usize> = scaled.varying().collect();
        let mut exact = None;
        let mut distinct = None;
        match shrinkage {
            Shrinkage::Fixed(0.0) => {}
            Shrinkage::WhenNeeded => {
                // Repeats are costly to find, and matter only if the rows seem scarce.
                distinct = are_rows_scarce(scaled, &varying)
                    .then(|| without_repeats(scaled, &varying))
                    .filter(|distinct| are_rows_scarce(scaled, distinct));
                if distinct.is_none() && exact.insert(Exact::new(scaled)?).lacks_rows(scaled) {
                    distinct = Some(without_repeats(scaled, &varying));
                }
            }
            _ => distinct = Some(without_repeats(scaled, &varying)),
        }
        let exact = || exact.map_or_else(|| Exact::new(scaled), Ok);
        let Some(distinct) = distinct else { return Ok(Self::exact(scaled, exact()?)) };
        let correlations = Correlations::new(scaled, &distinct);
        let amount = correlations.amount(scaled, shrinkage);
        if amount == 0.0 {
            return Ok(Self::exact(scaled, exact()?));
        }
        let rank = match scaled.unscaled {
            // This also refuses covariances that no rows could have.
            Within::Matrix(_) => exact()?.rank(),
            Within::Vectors(_) => correlations.rank(scaled.sum_error()),
        };
        Ok(Self::shrunk(scaled, Shrunk::new(scaled, correlations, amount, &distinct), rank))
    }

    pub(crate) fn exact(scaled: &Scaled<'_>, exact: Exact) -> Self {
        let rank = exact.rank();
        let factor = exact.with_separators();
        let diagnosis = diagnose(scaled, &factor.pivots, factor.pivots[rank..].to_vec(), rank, 0.0);
        Self { used: factor.pivots.clone(), map: Map::Exact(factor), diagnosis }
    }

    pub(crate) fn shrunk(scaled: &Scaled<'_>, shrunk: Shrunk, rank: usize) -> Self {
        let separators: Vec<usize> = shrunk.separators().collect();
        let used = [shrunk.features(), &separators].concat();
        let diagnosis = diagnose(scaled, &used, separators, rank, shrunk.amount);
        Self { used, map: Map::Shrunk(shrunk), diagnosis }
    }

    /// Each column of `vectors`, whitened.
    pub(crate) fn apply(&self, vectors: &DMatrix<f64>) -> DMatrix<f64> {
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

    /// See [`Shrunk::calibration`].
    pub(crate) fn calibration(&self, scaled: &Scaled<'_>) -> (f64, f64) {
        match &self.map {
            Map::Exact(_) => (1.0, 0.0),
            Map::Shrunk(shrunk) => shrunk.calibration(scaled),
        }
    }
}

/// The rule of [`Shrinkage::WhenNeeded`].
fn are_rows_scarce(scaled: &Scaled<'_>, features: &[usize]) -> bool {
    let size = features.iter().filter(|&&feature| scaled.has_spread(feature)).count() as f64;
    scaled.degrees_of_freedom < size.max(ROWS_PER_FEATURE * (size - FEW_FEATURES))
}

fn diagnose(
    scaled: &Scaled<'_>,
    used: &[usize],
    separators: Vec<usize>,
    rank: usize,
    shrinkage: f64,
) -> Diagnosis {
    let mut is_used = vec![false; scaled.scales.len()];
    used.iter().for_each(|&feature| is_used[feature] = true);
    let unused = (0..is_used.len()).filter(|&feature| !is_used[feature]);
    let (constant, dependent) = unused.partition(|&feature| scaled.scales[feature] == 0.0);
    Diagnosis { rank, shrinkage, constant, dependent, separators }
}
