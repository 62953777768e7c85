//! Why each column is left out.

use super::model::Model;
use super::prior::Standing;
use super::residuals::too_small;
use super::totals::{dot, squares};
use super::{Fit, Problem};
use crate::base::error::Result;
use crate::explain::constants::BEYOND_CHANCE;
use crate::explain::link::Link;
use crate::explain::reason::Reason;

/// For each column, why the `fit` to all the rows leaves it out, if it does. Also gives the share of
/// the variance that one without a clear effect could still have.
pub(in crate::explain) fn reasons(
    problem: &Problem<'_>,
    fit: &Fit,
) -> Result<(Vec<Option<Reason>>, Option<f64>)> {
    let (sample, mut is_chosen) = (&problem.sample, vec![false; problem.columns.len()]);
    fit.tables.iter().flat_map(|table| &table.columns).for_each(|&column| is_chosen[column] = true);
    if problem.is_constant(&sample.weights) {
        return Ok((vec![Some(Reason::NoClearEffect); is_chosen.len()], None));
    }
    let missed =
        Vec::from_iter((0..sample.values.len()).map(|row| fit.residual(sample, row) / sample.unit));
    let unexplained = (squares(&missed, &sample.weights)
        + dot(&sample.weights, &sample.inner_variances))
        / sample.whole.weight;

    let (mut reasons, mut unseen_share) = (Vec::new(), None::<f64>);
    for (column, is_chosen) in is_chosen.into_iter().enumerate() {
        if is_chosen || fit.over_limit.contains(&column) {
            reasons.push((!is_chosen).then_some(Reason::OverLimit));
            continue;
        }
        // What the column shows when no other is in.
        let mut alone =
            Model::new(problem, Link::Identity, &sample.weights, &[column], Standing::Free);
        let (is_small, column) = (fit.too_small.contains(&column), &problem.columns[column]);
        if alone.offers.is_empty() {
            let has_labels =
                column.pool.as_ref().is_some_and(|pool| pool.len() > 1) && column.codes.levels == 1;
            reasons.push(Some(if has_labels { Reason::Identifier } else { Reason::NoClearEffect }));
            continue;
        }
        alone.prior.rivals[0] = problem.columns.len();
        alone.backfit(2)?;
        let residuals = &alone.residuals;
        let share_alone = squares(&residuals.sums(), &residuals.row_weights) / residuals.row_count;
        reasons.push(Some(match alone.prior.is_clear(0) {
            true if share_alone <= too_small(1.0, unexplained) => Reason::TooSmall,
            true if !fit.tables.is_empty() => Reason::Covered { share_alone },
            _ if is_small => Reason::TooSmall,
            _ => {
                let error =
                    unexplained * residuals.resolution(&column.grouping).noise / residuals.weight;
                // An effect one standard error beyond chance would nearly always have shown.
                let odds = (BEYOND_CHANCE + 1.0).powi(2) * error;
                // Where one unit has all the weight, the error is unbounded and anything could hide.
                let share = if odds.is_finite() { odds / (1.0 + odds) } else { 1.0 };
                unseen_share = Some(unseen_share.map_or(share, |other| other.max(share)));
                Reason::NoClearEffect
            }
        }));
    }
    Ok((reasons, unseen_share))
}
