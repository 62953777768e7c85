//! A ranking's decomposition, as a part of a stored explanation.

use serde::{Deserialize, Serialize};

use super::VarianceDecomposition;
use super::term::Term;

#[derive(Serialize, Deserialize)]
pub(crate) struct StoredDecomposition {
    mean: f64,
    total: f64,
    observations: Option<u64>,
    terms: Vec<StoredTerm>,
}

/// The other figures of a term follow from these.
#[derive(Serialize, Deserialize)]
struct StoredTerm {
    name: String,
    variance: f64,
    remainder: f64,
    held_out_share: Option<f64>,
    class_count: usize,
}

impl StoredDecomposition {
    pub(crate) fn new(decomposition: &VarianceDecomposition) -> Self {
        let stored = |&Term {
                          ref name, variance, remainder, held_out_share, class_count, ..
                      }| {
            StoredTerm { name: name.clone(), variance, remainder, held_out_share, class_count }
        };
        let VarianceDecomposition { mean, total, observations, .. } = *decomposition;
        Self { mean, total, observations, terms: decomposition.terms.iter().map(stored).collect() }
    }

    /// The decomposition again, unless its figures are impossible.
    pub(crate) fn ranked(self, cluster_count: Option<usize>) -> Option<VarianceDecomposition> {
        let Self { mean, total, observations, terms } = self;
        let is_variance = |variance: f64| (0.0..f64::INFINITY).contains(&variance);
        let mut decomposition = VarianceDecomposition::empty(mean, total, observations, true);
        decomposition.cluster_count = cluster_count;
        for StoredTerm { name, variance, remainder, held_out_share, class_count } in terms {
            let is_sound = is_variance(variance)
                && is_variance(remainder)
                && (variance + remainder - decomposition.remainder).abs() <= 1e-6 * total
                && held_out_share.is_none_or(f64::is_finite)
                && class_count >= decomposition.class_count();
            is_sound.then(|| {
                decomposition.push_term(name, variance, remainder, held_out_share, class_count)
            })?;
        }
        (mean.is_finite() && is_variance(total)).then_some(decomposition)
    }
}
