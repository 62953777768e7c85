//! Format 1, which stored a model as its scatter and settings alone.
//!
//! Such a model is solved on loading by the choices that wrote it, so that it predicts as it
//! did: no feature is faint, dependent features are left out before shrinking, and nothing is
//! calibrated.

use serde::Deserialize;

use super::scatter::LoadedScatter;
use super::with_stakes;
use crate::base::error::Result;
use crate::lda::model::Lda;
use crate::lda::model::stakes::check_positive;
use crate::lda::solve::exact::{Exact, independent};
use crate::lda::solve::repeats::without_repeats;
use crate::lda::solve::scaled::Scaled;
use crate::lda::solve::shrinkage::Shrinkage;
use crate::lda::solve::shrunk::{Correlations, Shrunk};
use crate::lda::solve::solve_whitened;
use crate::lda::solve::whitening::Whitening;

#[derive(Deserialize)]
pub(super) struct UnsolvedLda<S> {
    shrinkage: Shrinkage,
    priors: Vec<f64>,
    costs: Option<[f64; 2]>,
    scatter: S,
}

impl<L: Ord + Clone> UnsolvedLda<LoadedScatter<L>> {
    pub(super) fn migrate(self) -> Result<Lda<L>> {
        let Self { shrinkage, priors, mut costs, scatter: LoadedScatter { scatter, positions } } =
            self;
        shrinkage.validate()?;
        let mut scaled = Scaled::new(&scatter)?;
        scaled.may_be_rounded = false;
        let solution = solve_whitened(&scatter, &scaled, whitening(&scaled, shrinkage)?)?;

        // Priors and costs follow their classes, should the labels now sort otherwise.
        check_positive("stored priors", &priors, positions.len())?;
        let priors = positions.iter().map(|&position| priors[position]).collect();
        if let (Some(costs), [1, 0]) = (&mut costs, &positions[..]) {
            costs.reverse();
        }
        with_stakes(Lda::from_solution(scatter, shrinkage, solution), priors, costs)
    }
}

fn whitening(scaled: &Scaled<'_>, shrinkage: Shrinkage) -> Result<Whitening> {
    let exact = Exact::new(scaled)?;
    let (hidden, separators) = (exact.hidden_separators(scaled), independent(&exact.separating));
    // Rows counted as too few if more features separated than there were rows to spare, or
    // than one separator and two echoes of it explain.
    let spare_rows = (scaled.degrees_of_freedom - exact.rank() as f64).max(0.0);
    let is_wide = hidden.len() as f64 > spare_rows
        || without_repeats(scaled, &hidden).len() > separators.len() + 2;
    let mut used = match shrinkage {
        _ if is_wide => without_repeats(scaled, &Vec::from_iter(scaled.varying())),
        Shrinkage::WhenNeeded => return Ok(Whitening::exact(scaled, exact)),
        _ => separators
            .iter()
            .map(|&(feature, _)| feature)
            .chain(exact.factor.pivots.clone())
            .collect(),
    };
    used.sort_unstable();
    let correlations = Correlations::new(scaled, &used);
    Ok(match correlations.amount(scaled, shrinkage) {
        0.0 => Whitening::exact(scaled, exact),
        amount => Whitening::shrunk(
            scaled,
            Shrunk::new(scaled, correlations, amount, &used),
            exact.rank(),
        ),
    })
}
