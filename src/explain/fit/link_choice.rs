//! Whether the effects of a response with no negative values add or multiply.

use super::Problem;
use super::model::Model;
use super::prior::Standing;
use super::residuals::on_scale;
use crate::base::error::Result;
use crate::base::parallel;
use crate::explain::constants::CLEARLY_BETTER;
use crate::explain::link::Link;

/// The log link if the effects of single columns fit clearly better under it, or else the default.
pub(in crate::explain) fn best_link(problem: &Problem<'_>) -> Result<Link> {
    let (sample, links) = (&problem.sample, problem.sample.links());
    if links.len() == 1 || problem.is_constant(&sample.weights) {
        return Ok(links[0]);
    }
    let (offset, scale) = on_scale(sample, Link::Log);
    let columns = Vec::from_iter(0..problem.columns.len());
    // The guesses over the mean, and the factor by which their squared errors grow on new rows
    // (generalised cross-validation).
    let fit = |link: Link| -> Result<(Vec<f64>, f64)> {
        let mut model = Model::new(problem, link, &sample.weights, &columns, Standing::Free);
        model.fit_single_columns()?;
        let guess =
            |sum: f64| if link == Link::Log { sum.exp() } else { (offset + scale * sum).max(0.0) };
        let growth = (model.residuals.row_count / model.residuals.freedom).powi(2);
        Ok((model.residuals.sums().into_iter().map(guess).collect(), growth))
    };
    let (added, multiplied) = parallel::join(|| fit(Link::Identity), || fit(Link::Log));
    let (added, multiplied) = (added?, multiplied?);

    // A paired t test of the rows' squared errors.
    let [mut sum, mut squares] = [0.0; 2];
    for (row, &weight) in sample.weights.iter().enumerate().filter(|(_, weight)| **weight > 0.0) {
        let value = offset + scale * sample.values[row];
        let inner =
            sample.inner_variances.get(row).map_or(0.0, |variance| variance * scale * scale);
        let error =
            |(guesses, growth): &(Vec<f64>, f64)| growth * ((value - guesses[row]).powi(2) + inner);
        let gain = weight * (error(&added) - error(&multiplied));
        // The values inside a summary lie about its mean, so their gains differ.
        let spread = 4.0 * inner * (weight * (added.0[row] - multiplied.0[row])).powi(2);
        (sum, squares) = (sum + gain, squares + (gain * gain + spread) / sample.count_of(weight));
    }
    let t = sum / (squares - sum * sum / sample.row_count).max(0.0).sqrt();
    Ok(if t > CLEARLY_BETTER { Link::Log } else { Link::Identity })
}
