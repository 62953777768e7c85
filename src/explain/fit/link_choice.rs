//! Whether the effects of a response with no negative values add or multiply.

use super::Problem;
use super::model::Model;
use super::prior::Standing;
use super::residuals::on_scale;
use super::totals::dot;
use crate::base::error::Result;
use crate::base::parallel;
use crate::explain::constants::CLEARLY_BETTER;
use crate::explain::link::Link;
use crate::explain::sample::Sample;

/// The log link if the effects of single columns fit clearly better under it, or else the default.
///
/// They fit better if their squared errors are smaller. For amounts that are never 0, it is enough
/// that those are about level, and that the noise grows with the guess as a log link expects.
/// Straight lines of different slopes look as if they multiplied, so where there are such, the log
/// link must still fit better with them, in either way.
pub(in crate::explain) fn best_link(problem: &Problem<'_>) -> Result<Link> {
    let (sample, links) = (&problem.sample, problem.sample.links());
    if links.len() == 1 || problem.is_constant(&sample.weights) {
        return Ok(links[0]);
    }
    let columns = Vec::from_iter(0..problem.columns.len());
    let fitted = |link: Link| {
        let mut model = Model::new(problem, link, &sample.weights, &columns, Standing::Free);
        model.fit_single_columns().map(|()| model)
    };
    let (added, multiplied) = parallel::join(|| fitted(Link::Identity), || fitted(Link::Log));
    let (mut added, mut multiplied) = (added?, multiplied?);
    let [by_squares, by_likelihood] = lead_of_log(sample, &added, &multiplied);
    let is_likelier = sample.range[0] > 0.0 && by_likelihood > CLEARLY_BETTER && by_squares > -1.0;
    if !(by_squares > CLEARLY_BETTER || is_likelier) {
        return Ok(Link::Identity);
    }
    let (has_products, of_log) =
        parallel::join(|| added.fit_products(), || multiplied.fit_products());
    of_log?;
    let still_leads = |leads: [f64; 2]| leads[0].max(leads[1]) > CLEARLY_BETTER;
    let is_log = !has_products? || still_leads(lead_of_log(sample, &added, &multiplied));
    Ok(if is_log { Link::Log } else { Link::Identity })
}

/// The t statistics by which the `multiplied` effects fit better than the `added` ones: by their squared
/// errors, and by Vuong's test between normal noise of one variance and of one that follows the guess.
fn lead_of_log(sample: &Sample, added: &Model<'_>, multiplied: &Model<'_>) -> [f64; 2] {
    let (added, multiplied) = (Guesses::of(added), Guesses::of(multiplied));
    let by_squares =
        paired_t(sample, &|value, row| added.error(value, row) - multiplied.error(value, row));
    let of_added = mean(sample, &|value, row| added.error(value, row));
    let of_multiplied =
        mean(sample, &|value, row| multiplied.error(value, row) / multiplied.guesses[row]);
    let by_likelihood = paired_t(sample, &|value, row| {
        let misfit =
            |guesses: &Guesses, variance: f64| guesses.error(value, row) / variance + variance.ln();
        misfit(&added, of_added) - misfit(&multiplied, of_multiplied * multiplied.guesses[row])
    });
    [by_squares, by_likelihood]
}

/// What a model says of each row.
struct Guesses {
    /// As multiples of the response's mean.
    guesses: Vec<f64>,
    /// The factor by which its squared errors grow on new rows, by generalised cross-validation.
    growth: f64,
}

impl Guesses {
    fn of(model: &Model<'_>) -> Self {
        let residuals = &model.residuals;
        let (offset, scale) = on_scale(residuals.sample, Link::Log);
        let guess = |sum: f64| {
            if residuals.link == Link::Log { sum.exp() } else { (offset + scale * sum).max(0.0) }
        };
        Self {
            guesses: residuals.sums().into_iter().map(guess).collect(),
            growth: (residuals.row_count / residuals.freedom).powi(2),
        }
    }

    fn error(&self, value: f64, row: usize) -> f64 {
        self.growth * (value - self.guesses[row]).powi(2)
    }
}

/// Calls `take(value, row, weight)` for the response as a multiple of its mean. A summary counts as
/// two halves, one standard deviation to each side.
fn for_each_value(sample: &Sample, mut take: impl FnMut(f64, usize, f64)) {
    let (offset, scale) = on_scale(sample, Link::Log);
    for (row, &weight) in sample.weights.iter().enumerate().filter(|(_, weight)| **weight > 0.0) {
        let value = offset + scale * sample.values[row];
        match sample.inner_variances.get(row).map(|variance| scale * variance.sqrt()) {
            None => take(value, row, weight),
            Some(spread) => {
                [-spread, spread].into_iter().for_each(|step| take(value + step, row, weight / 2.0))
            }
        }
    }
}

fn mean(sample: &Sample, figure: &dyn Fn(f64, usize) -> f64) -> f64 {
    let mut sum = 0.0;
    for_each_value(sample, |value, row, weight| sum += weight * figure(value, row));
    sum / sample.whole.weight
}

/// The t statistic of the mean of some `difference`, by the larger of its variances over the rows and
/// over the clusters.
fn paired_t(sample: &Sample, difference: &dyn Fn(f64, usize) -> f64) -> f64 {
    let (mean, mut squares) = (mean(sample, difference), 0.0);
    let mut of_clusters = vec![0.0; sample.clusters.as_ref().map_or(0, |clusters| clusters.levels)];
    for_each_value(sample, |value, row, weight| {
        let excess = weight * (difference(value, row) - mean);
        squares += excess * excess / sample.count_of(weight);
        sample.clusters.iter().for_each(|clusters| of_clusters[clusters.get(row)] += excess);
    });
    mean * sample.whole.weight / dot(&of_clusters, &of_clusters).max(squares).sqrt()
}
