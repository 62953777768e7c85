//! What the effects leave of each row, on the scale of the link.
//!
//! A link is fitted by local scoring (Hastie and Tibshirani, 1990): the response is replaced by its
//! linear approximation about the current guesses, which is then fitted by weighted least squares.
//! Under a log link that is Poisson's quasi-likelihood, which needs no counts and holds for any noise.

use std::borrow::Cow;

use super::clusters::Clusters;
use super::estimate::{Resolution, SIZES};
use super::prior::Doubt;
use super::totals::{Totals, dot, sum_of, sum_over, tabulate};
use crate::explain::constants::{FREEDOM_OF_A_ROW, LEAST_SHARES, SMALLEST_SIZE};
use crate::explain::grouping::Grouping;
use crate::explain::link::Link;
use crate::explain::sample::Sample;
use crate::input::codes::{Codes, with_codes};

/// A row's approximation moves at most this far at a time. It is poor further off, where a first
/// fit of rare events can land.
const LONGEST_MOVE: f64 = 2.0;
/// No sum on the scale of a link goes beyond this, where weights would underflow.
const FURTHEST_SUM: f64 = 30.0;
/// The noise is taken to be at least this part of the variance, so that nothing is divided by 0.
const LEAST_NOISE: f64 = 1e-12;

pub(super) struct Residuals<'a> {
    pub(super) sample: &'a Sample,
    pub(super) link: Link,
    /// The rows' own weights, or 0 for those that this fit must not see. They add up to `row_count`.
    pub(super) row_weights: Vec<f64>,
    /// The number of rows, each counted with its frequency.
    pub(super) row_count: f64,
    /// The rows' weights times those of the link, and their sum.
    pub(super) weights: Vec<f64>,
    pub(super) weight: f64,
    /// Σ w² / Σ w, where a row of frequency n counts as n rows.
    pub(super) typical_weight: f64,
    /// Weight times residual.
    pub(super) scores: Vec<f64>,
    /// What the rows inside each summary add to the squared scores. Empty for other responses.
    pub(super) inner_squares: Vec<f64>,
    /// The sum about which each row is approximated, and its response in that approximation.
    anchors: Vec<[f64; 2]>,
    /// The response's variance on the scale of the link, roughly.
    pub(super) variance: f64,
    /// The variance of the largest effect that the prior allows.
    pub(super) largest: f64,
    /// Σ w²r² / Σ w, which is the noise of a weighted sum for survey weights and exposures alike.
    pub(super) noise: f64,
    /// The degrees of freedom that the noise is estimated from.
    pub(super) freedom: f64,
    least_noise: f64,
    pub(super) clusters: Option<Clusters<'a>>,
}

/// The residuals as one effect sees them. Without clusters, all effects see the same.
pub(super) struct View<'a> {
    pub(super) scores: Cow<'a, [f64]>,
    pub(super) resolution: Resolution,
    pub(super) freedom: f64,
}

impl<'a> Residuals<'a> {
    /// `weights` are the rows' own, or 0 for those that this fit must not see. The response must vary
    /// among the others.
    pub(super) fn new(sample: &'a Sample, link: Link, weights: &[f64]) -> Self {
        let row_count = sum_over(weights, weights, |weight, _| sample.count_of(weight));
        let total = sum_of(weights);
        let row_weights = Vec::from_iter(weights.iter().map(|weight| weight * row_count / total));
        let (variance, start) = {
            let (offset, scale) = on_scale(sample, link);
            let (mean, variance) = mean_and_variance(sample, &row_weights);
            // Where a few rows have all the weight, the mean can round to the end of the link's range.
            let mean = match link {
                Link::Identity => offset + scale * mean,
                _ => (offset + scale * mean)
                    .clamp(link.inverse(-FURTHEST_SUM), link.inverse(FURTHEST_SUM)),
            };
            let variance = match link {
                Link::Identity => variance,
                // Those of a lognormal and of a logistic variable.
                Link::Log => (variance * (scale / mean).powi(2)).ln_1p(),
                Link::Logit => std::f64::consts::PI.powi(2) / 3.0,
            };
            (variance, link.of(mean))
        };
        let lightest = row_weights.iter().copied().filter(|&w| w > 0.0).fold(1.0, f64::min);
        let is_binomial = sample.is_binary && link == Link::Logit;
        let mut new = Self {
            sample,
            link,
            clusters: Clusters::new(sample, &row_weights, row_count),
            row_count,
            weights: vec![],
            weight: 0.0,
            typical_weight: 0.0,
            scores: vec![],
            inner_squares: vec![],
            anchors: vec![[start; 2]; weights.len()],
            variance,
            largest: variance,
            noise: 0.0,
            freedom: 0.0,
            // Without this floor, classes that can be told apart would be given certainty.
            least_noise: if is_binomial { lightest } else { LEAST_NOISE * variance },
            row_weights,
        };
        new.approximate(&vec![start; weights.len()]);
        new.refit_noise(0.0, 0.0, 0.0);
        new
    }

    /// Each row's sum of effects, with the intercept. It means nothing for a row of no weight.
    pub(super) fn sums(&self) -> Vec<f64> {
        let sum = |(([anchor, response], score), &weight): ((&[f64; 2], &f64), &f64)| {
            if weight > 0.0 { response - score / weight } else { *anchor }
        };
        self.anchors.iter().zip(&self.scores).zip(&self.weights).map(sum).collect()
    }

    /// The variance of the change in the sums since the scores were `before`.
    pub(super) fn moved_since(&self, mut before: Vec<f64>) -> f64 {
        before.iter_mut().zip(&self.scores).for_each(|(before, now)| *before -= now);
        sum_over(&before, &self.weights, |change, weight| change * change / (weight + 1e-300))
            / self.weight
    }

    /// Approximates the link anew if the last approximation is off by more than this `variance`.
    /// Returns by how much it was, or else 0.
    pub(super) fn follow_link(&mut self, variance: f64) -> f64 {
        if self.link == Link::Identity {
            return 0.0;
        }
        let sums = self.sums();
        // A tangent's error at the distance d is about d²/2.
        let error = |(sum, [anchor, _]): (&f64, &[f64; 2])| {
            (sum.clamp(-FURTHEST_SUM, FURTHEST_SUM) - anchor).powi(4) / 4.0
        };
        let errors = Vec::from_iter(sums.iter().zip(&self.anchors).map(error));
        let error = dot(&errors, &self.weights) / self.weight;
        if error <= variance {
            return 0.0;
        }
        self.approximate(&sums);
        error
    }

    fn approximate(&mut self, sums: &[f64]) {
        let (sample, (offset, scale)) = (self.sample, on_scale(self.sample, self.link));
        (self.weights, self.scores) = (self.row_weights.clone(), vec![0.0; sums.len()]);
        self.inner_squares = sample.inner_variances.clone();
        for (row, &sum) in sums.iter().enumerate().filter(|(row, _)| self.row_weights[*row] > 0.0) {
            let [anchor, response] = &mut self.anchors[row];
            *anchor = sum
                .clamp(*anchor - LONGEST_MOVE, *anchor + LONGEST_MOVE)
                .clamp(-FURTHEST_SUM, FURTHEST_SUM);
            let mean = self.link.inverse(*anchor);
            // Each link is the canonical one, for which the noise's variance follows its slope.
            let slope = match self.link {
                Link::Identity => 1.0,
                Link::Log => mean,
                Link::Logit => mean * (1.0 - mean),
            };
            *response = *anchor + (offset + scale * sample.values[row] - mean) / slope;
            self.weights[row] *= slope;
            self.scores[row] = self.weights[row] * (*response - sum);
            if let Some(inner) = self.inner_squares.get_mut(row) {
                *inner *= self.weights[row] * scale * scale / slope;
            }
        }
        self.weight = sum_of(&self.weights);
        let single_weights = self.of_one_row(&self.weights);
        self.typical_weight = dot(&self.weights, &single_weights) / self.weight;
        if let Some(clusters) = &mut self.clusters {
            clusters.weigh(&self.weights, single_weights.into_owned());
        }
    }

    /// The rows' `values`, each divided by the number of rows that it stands for.
    pub(super) fn of_one_row<'v>(&self, values: &'v [f64]) -> Cow<'v, [f64]> {
        match self.sample.has_frequencies {
            true => values
                .iter()
                .zip(&self.row_weights)
                .map(|(value, count)| value / count.max(1.0))
                .collect(),
            false => Cow::Borrowed(values),
        }
    }

    /// Σ value and Σ value² in each cell, where a row of frequency n counts as n rows.
    pub(super) fn sums_and_squares(&self, cells: &Codes, values: &[f64]) -> [Vec<f64>; 2] {
        let Totals { weights, sums } = tabulate(cells, values, &self.of_one_row(values));
        [weights, sums]
    }

    /// Takes from each residual the shift of its cell.
    pub(super) fn subtract(&mut self, cells: &Codes, shifts: &[f64]) {
        with_codes!(cells, cells => {
            for ((score, weight), &cell) in self.scores.iter_mut().zip(&self.weights).zip(cells) {
                *score -= weight * shifts[cell as usize];
            }
        });
    }

    /// Refits the intercept and the noise. The effects have `taken` some degrees of freedom, of which
    /// `taken_between` are between the clusters, where they absorb the squares `absorbed`.
    pub(super) fn refit_noise(&mut self, taken: f64, taken_between: f64, absorbed: f64) {
        let mean = sum_of(&self.scores) / self.weight;
        self.scores
            .iter_mut()
            .zip(&self.weights)
            .for_each(|(score, weight)| *score -= weight * mean);
        let squares = dot(&self.scores, &self.of_one_row(&self.scores))
            + self.inner_squares.iter().sum::<f64>();
        self.freedom = (self.row_count - 1.0 - taken).max(1.0);
        self.noise = (squares / self.weight * self.row_count / self.freedom).max(self.least_noise);
        if let Some(clusters) = &mut self.clusters {
            clusters.refit(&self.scores, squares, [taken - taken_between, taken_between], absorbed);
        }
    }

    pub(super) fn view(&self, grouping: &Grouping) -> View<'_> {
        let (noise, freedom) = self.noise_along(grouping);
        let scores = match &self.clusters {
            Some(clusters) => clusters.scores_along(grouping, &self.scores, &self.weights),
            None => Cow::Borrowed(&self.scores[..]),
        };
        View { scores, resolution: self.resolution_at(noise), freedom }
    }

    pub(super) fn resolution(&self, grouping: &Grouping) -> Resolution {
        self.resolution_at(self.noise_along(grouping).0)
    }

    fn noise_along(&self, grouping: &Grouping) -> (f64, f64) {
        let along = self.clusters.as_ref().map(|clusters| clusters.noise_along(grouping));
        let (noise, freedom) = along.unwrap_or((self.noise, self.freedom));
        (noise.max(self.least_noise), freedom)
    }

    /// The variance of a typical row's residual.
    pub(super) fn unexplained(&self) -> f64 {
        (self.noise / self.typical_weight).min(self.variance)
    }

    pub(super) fn too_small(&self) -> f64 {
        too_small(self.variance, self.noise / self.typical_weight)
    }

    /// The sizes rise by equal factors, from the least that the rows could show to the largest.
    pub(super) fn resolution_at(&self, noise: f64) -> Resolution {
        let least = SMALLEST_SIZE / self.weight;
        // Where the rows could show next to nothing, the sizes still span a factor of 4 in z.
        let factor = (self.largest / noise / least).max(16.0).powf(1.0 / (SIZES - 1) as f64);
        Resolution {
            noise,
            ratios: std::array::from_fn(|size| least * factor.powi(size as i32)),
            least_variance: self.too_small().max(noise / self.weight),
            row_count: self.row_count,
        }
    }
}

impl View<'_> {
    /// The doubt about a pattern d over the rows. `sums` holds Σ w·d², Σ (w·d²)² and the sandwich
    /// variance of Σ w·d·residual.
    pub(super) fn doubt(&self, [information, concentration, sandwich]: [f64; 3]) -> Doubt {
        // `max` and `min` pass over the NaN that a pattern of 0 gives.
        Doubt {
            inflation: (sandwich / information / self.resolution.noise).max(1.0),
            freedom: ((information * information / concentration + 1.0) * FREEDOM_OF_A_ROW)
                .min(self.freedom)
                .max(1.0),
        }
    }
}

/// The variance below which an effect is too small to list. In a perfect fit, the noise counts as that
/// of a nearly perfect one.
pub(super) fn too_small(variance: f64, unexplained: f64) -> f64 {
    let [of_variance, of_noise] = LEAST_SHARES;
    (of_variance * variance).min(of_noise * unexplained.max(of_variance * variance))
}

/// The offset and the factor that turn the sample's values into what the link is applied to.
/// Under a log link, that is the response over its mean.
pub(super) fn on_scale(sample: &Sample, link: Link) -> (f64, f64) {
    match link {
        Link::Identity => (0.0, 1.0),
        Link::Log => (1.0, sample.unit / sample.whole.mean()),
        Link::Logit => (sample.whole.mean(), sample.unit),
    }
}

/// The mean and the variance of the sample's values under some `weights`.
pub(super) fn mean_and_variance(sample: &Sample, weights: &[f64]) -> (f64, f64) {
    let total = sum_of(weights);
    let mean = dot(weights, &sample.values) / total;
    let squares =
        sum_over(weights, &sample.values, |weight, value| weight * (value - mean).powi(2));
    (mean, (squares + dot(weights, &sample.inner_variances)) / total)
}
