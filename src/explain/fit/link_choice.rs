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
pub(in crate::explain) fn best_link(problem: &Problem<'_>) -> Result<Link> {
    let (sample, links) = (&problem.sample, problem.sample.links());
    if links.len() == 1 || problem.is_constant(&sample.weights) {
        return Ok(links[0]);
    }
    let (added, multiplied) =
        parallel::join(|| Trial::new(problem, Link::Identity), || Trial::new(problem, Link::Log));
    let (added, multiplied) = (added?, multiplied?);
    let by_squares =
        paired_t(sample, |value, row| added.error(value, row) - multiplied.error(value, row));

    // Vuong's test, between normal noise of one variance and of a variance that follows the guess.
    let of_added = mean(sample, |value, row| added.error(value, row));
    let of_multiplied =
        mean(sample, |value, row| multiplied.error(value, row) / multiplied.guesses[row]);
    let by_likelihood = paired_t(sample, |value, row| {
        let misfit =
            |trial: &Trial, variance: f64| trial.error(value, row) / variance + variance.ln();
        misfit(&added, of_added) - misfit(&multiplied, of_multiplied * multiplied.guesses[row])
    });
    let is_likelier = sample.range[0] > 0.0 && by_likelihood > CLEARLY_BETTER && by_squares > -1.0;
    Ok(if by_squares > CLEARLY_BETTER || is_likelier { Link::Log } else { Link::Identity })
}

/// A fit of the single columns under one link.
struct Trial {
    /// As multiples of the response's mean.
    guesses: Vec<f64>,
    /// The factor by which its squared errors grow on new rows, by generalised cross-validation.
    growth: f64,
}

impl Trial {
    fn new(problem: &Problem<'_>, link: Link) -> Result<Self> {
        let (sample, columns) = (&problem.sample, Vec::from_iter(0..problem.columns.len()));
        let mut model = Model::new(problem, link, &sample.weights, &columns, Standing::Free);
        model.fit_single_columns()?;
        let (offset, scale) = on_scale(sample, Link::Log);
        let guess =
            |sum: f64| if link == Link::Log { sum.exp() } else { (offset + scale * sum).max(0.0) };
        Ok(Self {
            guesses: model.residuals.sums().into_iter().map(guess).collect(),
            growth: (model.residuals.row_count / model.residuals.freedom).powi(2),
        })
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

fn mean(sample: &Sample, figure: impl Fn(f64, usize) -> f64) -> f64 {
    let mut sum = 0.0;
    for_each_value(sample, |value, row, weight| sum += weight * figure(value, row));
    sum / sample.whole.weight
}

/// The t statistic of the mean of some `difference`, by the larger of its variances over the rows and
/// over the clusters.
fn paired_t(sample: &Sample, difference: impl Fn(f64, usize) -> f64) -> f64 {
    let (mean, mut squares) = (mean(sample, &difference), 0.0);
    let mut of_clusters = vec![0.0; sample.clusters.as_ref().map_or(0, |clusters| clusters.levels)];
    for_each_value(sample, |value, row, weight| {
        let excess = weight * (difference(value, row) - mean);
        squares += excess * excess / sample.count_of(weight);
        sample.clusters.iter().for_each(|clusters| of_clusters[clusters.get(row)] += excess);
    });
    mean * sample.whole.weight / dot(&of_clusters, &of_clusters).max(squares).sqrt()
}
