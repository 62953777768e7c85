//! Format 1, which stored a model as its scatter and settings alone.
//!
//! Such a model is solved on loading by the choices that wrote it, so that it predicts as it
//! did: only floating-point rounding makes a feature dependent, copies and dependent features are
//! left out before shrinking, and nothing is calibrated.

use serde::Deserialize;

use super::scatter::LoadedScatter;
use super::with_priors_and_costs;
use crate::base::error::Result;
use crate::lda::model::Lda;
use crate::lda::model::decision::check_positive;
use crate::lda::solve::copies::Copies;
use crate::lda::solve::exact::{Exact, MeanResiduals, independent};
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
        let scaled = Scaled::new(&scatter, 0.0)?;
        let solution = solve_whitened(&scaled, whitening(&scaled, shrinkage)?)?;
        // `WhenNeeded` has another meaning now, so refits get the choice that it made then.
        let shrinkage = match shrinkage {
            Shrinkage::WhenNeeded if solution.diagnosis.shrinkage > 0.0 => Shrinkage::Automatic,
            Shrinkage::WhenNeeded => Shrinkage::TEXTBOOK,
            chosen => chosen,
        };

        // Priors and costs follow their classes, should the labels now sort otherwise.
        check_positive("stored priors", &priors, positions.len())?;
        let priors = positions.iter().map(|&position| priors[position]).collect();
        if let (Some(costs), [1, 0]) = (&mut costs, &positions[..]) {
            costs.reverse();
        }
        with_priors_and_costs(Lda::from_solution(scatter, shrinkage, solution), priors, costs)
    }
}

fn whitening(scaled: &Scaled<'_>, shrinkage: Shrinkage) -> Result<Whitening> {
    let exact = Exact::new(scaled)?;
    let hidden = exact.hidden_separators(scaled);
    let separators = independent(&exact.separating);
    // Rows counted as too few if more features separated than there were rows to spare, or
    // if, without copies, they outnumbered the independent separators by more than two.
    let spare_rows = (scaled.degrees_of_freedom - exact.rank() as f64).max(0.0);
    let is_wide = hidden.len() as f64 > spare_rows
        || Copies::among(scaled, &hidden).distinct.len() > separators.len() + 2;
    let mut used = match shrinkage {
        _ if is_wide => Copies::among(scaled, &Vec::from_iter(scaled.varying())).distinct,
        Shrinkage::WhenNeeded => return Ok(Whitening::exact(scaled, exact)),
        _ => separators
            .iter()
            .map(|&(feature, _)| feature)
            .chain(exact.factor.pivots.clone())
            .collect(),
    };
    used.sort_unstable();
    // Of the features without spread, only the independent ones were used.
    let unspread = used.extract_if(.., |&mut feature| !scaled.has_spread(feature));
    let unspread = Vec::from_iter(unspread.map(|feature| MeanResiduals::whole(scaled, feature)));
    used.extend(independent(&unspread).into_iter().map(|(feature, _)| feature));

    let shares = Vec::from_iter(used.iter().map(|&feature| (feature, 1.0)));
    let correlations = Correlations::new(scaled, &shares);
    Ok(match correlations.amount(scaled, shrinkage) {
        0.0 => Whitening::exact(scaled, exact),
        amount => {
            let shrunk = Shrunk::new(scaled, correlations, amount, &shares);
            Whitening::shrunk(scaled, shrunk, used, exact.rank())
        }
    })
}
