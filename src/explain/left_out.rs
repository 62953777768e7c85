//! Why each column is left out, judged by what it shows when no other is in.

use super::columns::Content;
use super::constants::BEYOND_CHANCE;
use super::fit::model::Model;
use super::fit::prior::Status;
use super::fit::residuals::too_small;
use super::fitted::Fit;
use super::link::Link;
use super::problem::Problem;
use super::reason::Reason;
use super::totals::squares;
use crate::base::error::Result;

/// For each column, why the `fit` to all the rows leaves it out, if it does. Also gives the share of
/// the variance that one without a clear effect could still have.
pub(super) fn reasons(
    problem: &Problem<'_>,
    fit: &Fit,
) -> Result<(Vec<Option<Reason>>, Option<f64>)> {
    let sample = &problem.sample;
    let chosen = fit.columns();
    if sample.is_constant(&sample.weights) {
        return Ok((vec![Some(Reason::NoClearEffect); problem.columns.len()], None));
    }
    let unexplained = fit.error(sample, &sample.weights);

    let mut reasons = Vec::new();
    let mut unseen_share = None;
    for column in 0..problem.columns.len() {
        let is_chosen = chosen.binary_search(&column).is_ok();
        if is_chosen || fit.over_limit.contains(&column) {
            reasons.push((!is_chosen).then_some(Reason::OverLimit));
            continue;
        }
        let mut alone =
            Model::new(problem, Link::Identity, &sample.weights, &[column], Status::Free);
        let is_small = fit.too_small.contains(&column);
        let column = &problem.columns[column];
        if alone.columns.is_empty() {
            let has_labels = matches!(&column.content, Content::Factor(character, common) if common.is_empty() && character.partition().class_count() > 1);
            reasons.push(Some(if has_labels { Reason::Identifier } else { Reason::NoClearEffect }));
            continue;
        }
        alone.prior.families[0].candidates = problem.columns.len();
        alone.backfit(2)?;
        let residuals = &alone.residuals;
        let share_alone =
            squares(&residuals.linear_predictors(), &residuals.row_weights) / residuals.row_count;
        let is_clear_alone = alone.prior.is_clear(0);
        let is_small_alone = share_alone <= too_small(1.0, unexplained);
        reasons.push(Some(if is_clear_alone && !is_small_alone && !fit.tables.is_empty() {
            Reason::Covered { share_alone }
        } else if is_small || (is_clear_alone && is_small_alone) {
            Reason::TooSmall
        } else {
            let error =
                unexplained * residuals.resolution(column.grouping).noise / residuals.weight;
            // An effect one standard error beyond chance would nearly always have shown.
            let odds = (BEYOND_CHANCE + 1.0).powi(2) * error;
            // Where one unit has all the weight, the error is unbounded and anything could hide.
            let share = (1.0 - 1.0 / (1.0 + odds)).min(1.0);
            unseen_share = Some(share.max(unseen_share.unwrap_or(0.0)));
            Reason::NoClearEffect
        }));
    }
    Ok((reasons, unseen_share))
}
