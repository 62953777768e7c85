//! Whether the effects of a response with no negative values add or multiply.
//!
//! The rows are fitted under both links, and one criterion decides: the deviance on new rows, as generalised
//! cross-validation estimates it. Squared error is what the identity link minimises, and Poisson's deviance
//! what the log link does, so either would favour its own. The criterion is Tweedie's deviance halfway between.

use super::constants::LEAD_OF_LOG;
use super::fit::residuals::too_small;
use super::fitted::Fit;
use super::link::Link;
use super::problem::Problem;
use crate::base::error::Result;
use crate::base::parallel;

/// The fit to all the rows under the better link.
pub(super) fn better_fit(problem: &Problem<'_>) -> Result<Fit> {
    let fit = |link: Link| Fit::new(problem, link, &problem.sample.weights);
    let (added, multiplied) = parallel::join(|| fit(Link::Identity), || fit(Link::Log));
    let added = added?;
    let multiplied = multiplied?;
    let lead = criterion(problem, &added) - criterion(problem, &multiplied);
    // A log link that spares an interaction is the easier to read, and so need only be as good.
    let interactions =
        |fit: &Fit| fit.tables.iter().filter(|table| table.columns.len() > 1).count();
    let needed = if interactions(&multiplied) < interactions(&added) { 0.0 } else { LEAD_OF_LOG };
    Ok(if lead > needed { multiplied } else { added })
}

/// n·ln(D / (1 − df/n)²), which is on the scale of Akaike's criterion. D is the deviance for the variance
/// function √μ, which in a row is 4/3·(√y − √μ)²·(2√y + √μ), or about (y − μ)²/√μ.
fn criterion(problem: &Problem<'_>, fit: &Fit) -> f64 {
    let sample = &problem.sample;
    let (offset, unit) = sample.on_scale(Link::Log);
    let mut deviance = 0.0;
    for (row, &weight) in sample.weights.iter().enumerate().filter(|(_, weight)| **weight > 0.0) {
        let root = (offset + unit * sample.values[row]).max(0.0).sqrt();
        let predicted = (fit.inverse.prediction(fit.sums[row]) / sample.whole.mean()).sqrt();
        deviance += weight * 4.0 / 3.0 * (root - predicted).powi(2) * (2.0 * root + predicted);
        if let Some(variance) = sample.inner_variances.get(row).filter(|_| root > 0.0) {
            deviance += weight * variance * unit * unit / root;
        }
    }
    // A fit stops at what is too small to list. Two that both get there differ by their degrees of freedom alone.
    let deviance = too_small(unit * unit * sample.whole.weight, 0.0).max(deviance);
    sample.row_count * (deviance / (1.0 - fit.df / sample.row_count).powi(2)).ln()
}
