//! The working residuals of all the terms, and the one place where a term may change them.
//!
//! A link is fitted by local scoring (Hastie and Tibshirani, 1990): the response is replaced by its
//! linear approximation about the current predictions, which is then fitted by weighted least squares.
//! Under a log link that is Poisson's quasi-likelihood, which needs no counts and holds for any noise.

use std::borrow::Cow;

use super::clusters::Clusters;
use super::estimate::{Resolution, SIZES};
use crate::explain::constants::{LEAST_OF_NOISE, LEAST_OF_VARIANCE, SMALLEST_SIZE};
use crate::explain::grouping::Grouping;
use crate::explain::link::Link;
use crate::explain::sample::Sample;
use crate::explain::totals::{add_times, dot, scale, sum_of, sum_over};
use crate::input::codes::Codes;

/// A row's linearisation moves at most this far at a time. Where classes can be told apart, one that followed
/// a long step at once would take their working weights, and with those all sign of the effect, to 0.
const LONGEST_MOVE: f64 = 1.0;
/// No linear predictor goes beyond this under a link, where the weights would underflow.
const FURTHEST_PREDICTOR: f64 = 30.0;
/// The noise is taken to be at least this fraction of the variance, so that nothing is divided by 0.
const LEAST_NOISE: f64 = 1e-12;
/// Over a step no longer than this in any row, a link's curvature changes by under a factor of e. The working
/// least squares then stand for the deviance, which need not be computed.
const SHORT_STEP: f64 = 1.0;
/// A term that is halved this often is all but 0.
const MOST_HALVINGS: usize = 60;

/// The design matrix X of a term, whose value in the rows is X·coefficients.
pub(super) trait Design {
    /// Σ w·(X·coefficients)² under the working weights.
    fn squares(&self, coefficients: &[f64]) -> f64;
    /// Adds to each row's sum its value of X·coefficients, times its weight.
    fn add_to(&self, sums: &mut [f64], weights: &[f64], coefficients: &[f64]);
}

pub(crate) struct Residuals<'a> {
    pub(super) sample: &'a Sample,
    pub(crate) link: Link,
    /// The rows' own weights, or 0 for those that this fit must not see. They add up to `row_count`.
    pub(crate) row_weights: Vec<f64>,
    /// The number of rows, each counted with its frequency.
    pub(crate) row_count: f64,
    /// The working weights, which are the rows' own times the slope of the link, and their sum.
    pub(crate) weights: Vec<f64>,
    pub(crate) weight: f64,
    /// Σ w² / Σ w, where a row of frequency n counts as n rows.
    typical_weight: f64,
    /// Working weight times working residual.
    pub(super) scores: Vec<f64>,
    /// What the rows inside each summary add to the squared scores. Empty for other responses.
    pub(super) inner_squares: Vec<f64>,
    /// The linear predictor about which each row is approximated, and its score there.
    anchors: Vec<f64>,
    scores_at_anchors: Vec<f64>,
    /// The response's variance on the scale of the link, roughly.
    pub(super) variance: f64,
    /// The variance of the largest effect that the prior allows.
    pub(super) largest: f64,
    /// The dispersion Σ w²r² / Σ w, which is the noise of a weighted sum for survey weights and exposures alike.
    pub(crate) noise: f64,
    /// The residual degrees of freedom.
    pub(crate) df: f64,
    least_noise: f64,
    /// Multiplies the changes at which backfitting stops.
    pub(super) tolerance: f64,
    pub(super) clusters: Option<Clusters<'a>>,
    /// The stretches of time that the curve of a date's trend can tell apart at present.
    pub(super) trend_cells: Option<Codes>,
}

/// The residuals as one term sees them. Without clusters, all terms see the same.
pub(super) struct View<'a> {
    pub(super) scores: Cow<'a, [f64]>,
    pub(super) resolution: Resolution,
    /// As in the residuals, but `None` for the date's own terms.
    pub(super) trend_cells: Option<&'a Codes>,
    /// The degrees of freedom of its noise.
    pub(super) df: f64,
}

impl<'a> Residuals<'a> {
    /// `weights` are the rows' own, or 0 for those that this fit must not see. The response must vary
    /// among the others.
    pub(super) fn new(sample: &'a Sample, link: Link, weights: &[f64]) -> Self {
        let row_count = sum_over(weights, weights, |weight, _| sample.count_of(weight));
        let total = sum_of(weights);
        let row_weights = Vec::from_iter(weights.iter().map(|weight| weight * row_count / total));
        let (offset, unit) = sample.on_scale(link);
        let (mean, variance) = sample.mean_and_variance(&row_weights);
        let mut mean = offset + unit * mean;
        if link != Link::Identity {
            // Where a few rows have all the weight, the mean can round to the end of the link's range.
            mean = mean.clamp(link.inverse(-FURTHEST_PREDICTOR), link.inverse(FURTHEST_PREDICTOR));
        }
        let variance = match link {
            Link::Identity => variance,
            // Those of a lognormal and of a logistic variable.
            Link::Log => (variance * (unit / mean).powi(2)).ln_1p(),
            Link::Logit => std::f64::consts::PI.powi(2) / 3.0,
        };
        let lightest = row_weights.iter().copied().filter(|&w| w > 0.0).fold(1.0, f64::min);
        let is_binomial = sample.is_binary && link == Link::Logit;
        let mut new = Self {
            sample,
            link,
            clusters: Clusters::new(sample, &row_weights, row_count),
            trend_cells: None,
            row_count,
            weights: vec![],
            weight: 0.0,
            typical_weight: 0.0,
            scores: vec![],
            inner_squares: vec![],
            anchors: vec![link.of(mean); weights.len()],
            scores_at_anchors: vec![],
            variance,
            largest: variance,
            noise: 0.0,
            df: 0.0,

            tolerance: 1.0,
            // Without this floor, classes that can be told apart would be given certainty.
            least_noise: if is_binomial { lightest } else { LEAST_NOISE * variance },
            row_weights,
        };
        new.linearise(&new.anchors.clone());
        new.refit_noise(0.0, 0.0, 0.0);
        new
    }

    /// Moves a term from its `current` coefficients to the `proposed` ones, and returns those that it gets.
    /// `scores` is XᵀW times the residuals without the term.
    ///
    /// Every term changes here and nowhere else, so that no step of backfitting can leave the deviance
    /// higher than it is without the term. A term f lowers the working squares by 2·fᵀWr − fᵀWf. If that is
    /// negative, f has overshot, and is scaled back to the least-squares fit along itself. Under a link
    /// the working squares can mislead over a long step, so f is then halved until the true deviance agrees.
    pub(super) fn update(
        &mut self,
        design: &dyn Design,
        current: &[f64],
        mut proposed: Vec<f64>,
        scores: &[f64],
    ) -> Vec<f64> {
        let along = dot(&proposed, scores);
        let squares = design.squares(&proposed);
        if 2.0 * along < squares && squares > 0.0 {
            scale(&mut proposed, along.max(0.0) / squares);
        }
        let decrease =
            |new: &[f64]| Vec::from_iter(current.iter().zip(new).map(|(old, new)| old - new));
        if self.link == Link::Identity {
            design.add_to(&mut self.scores, &self.weights, &decrease(&proposed));
            return proposed;
        }
        let mut steps = self.values(design, &decrease(&proposed));
        if sum_over(
            &self.weights,
            &steps,
            |weight, step| if step.abs() > SHORT_STEP { weight } else { 0.0 },
        ) > 0.0
        {
            let fraction = self.fraction_to_take(design, current, &proposed);
            scale(&mut proposed, fraction);
            steps = self.values(design, &decrease(&proposed));
        }
        for ((score, weight), step) in self.scores.iter_mut().zip(&self.weights).zip(steps) {
            *score += weight * step;
        }
        proposed
    }

    /// The first of 1, ½, ¼, … times the `proposed` term that leaves the deviance no higher than no term does.
    fn fraction_to_take(&self, design: &dyn Design, current: &[f64], proposed: &[f64]) -> f64 {
        let mut without = self.linear_predictors();
        add_times(&mut without, -1.0, &self.values(design, current));
        let values = self.values(design, proposed);
        let highest = self.deviance(&without);
        let is_no_higher = |fraction: &f64| {
            let mut with = without.clone();
            add_times(&mut with, *fraction, &values);
            self.deviance(&with) <= highest
        };
        let fractions = std::iter::successors(Some(1.0), |fraction| Some(fraction / 2.0));
        fractions.take(MOST_HALVINGS).find(is_no_higher).unwrap_or(0.0)
    }

    /// Half the deviance of some linear `predictors`, but for a constant: Σ w·(b(η) − y·η), for the cumulant b.
    fn deviance(&self, predictors: &[f64]) -> f64 {
        let (offset, unit) = self.sample.on_scale(self.link);
        let rows = self.row_weights.iter().zip(predictors).zip(&self.sample.values);
        let of_row = |((weight, &predictor), value): ((&f64, &f64), &f64)| {
            weight * (self.link.cumulant(predictor) - (offset + unit * value) * predictor)
        };
        rows.filter(|((weight, _), _)| **weight > 0.0).map(of_row).sum()
    }

    /// X·coefficients in each row.
    pub(super) fn values(&self, design: &dyn Design, coefficients: &[f64]) -> Vec<f64> {
        let mut values = vec![0.0; self.weights.len()];
        design.add_to(&mut values, &self.sample.ones, coefficients);
        values
    }

    /// Each row's sum of terms, with the intercept. It means nothing for a row of no weight.
    pub(crate) fn linear_predictors(&self) -> Vec<f64> {
        let predictor = |row: usize| {
            let moved = self.scores_at_anchors[row] - self.scores[row];
            self.anchors[row] + moved / (self.weights[row] + f64::MIN_POSITIVE)
        };
        (0..self.scores.len()).map(predictor).collect()
    }

    /// The variance of the change in the linear predictors since the scores were `before`.
    pub(super) fn moved_since(&self, mut before: Vec<f64>) -> f64 {
        add_times(&mut before, -1.0, &self.scores);
        sum_over(&before, &self.weights, |change, weight| change * change / (weight + 1e-300))
            / self.weight
    }

    /// Linearises the link anew if the last approximation is off by more than this `variance`, and
    /// returns whether it was.
    pub(super) fn follow_link(&mut self, variance: f64) -> bool {
        if self.link == Link::Identity {
            return false;
        }
        let predictors = self.linear_predictors();
        // A tangent's error at the distance d is about d²/2.
        let error = |(predictor, anchor): (&f64, &f64)| {
            (predictor.clamp(-FURTHEST_PREDICTOR, FURTHEST_PREDICTOR) - anchor).powi(4) / 4.0
        };
        let errors = Vec::from_iter(predictors.iter().zip(&self.anchors).map(error));
        let is_off = dot(&errors, &self.weights) / self.weight > variance;
        if is_off {
            self.linearise(&predictors);
        }
        is_off
    }

    fn linearise(&mut self, predictors: &[f64]) {
        let (offset, unit) = self.sample.on_scale(self.link);
        self.weights = self.row_weights.clone();
        self.scores = vec![0.0; predictors.len()];
        self.scores_at_anchors = self.scores.clone();
        self.inner_squares = self.sample.inner_variances.clone();
        for (row, &predictor) in predictors.iter().enumerate() {
            let last = self.anchors[row];
            let anchor = predictor
                .clamp(last - LONGEST_MOVE, last + LONGEST_MOVE)
                .clamp(-FURTHEST_PREDICTOR, FURTHEST_PREDICTOR);
            let mean = self.link.inverse(anchor);
            let slope = self.link.slope_at(mean);
            let own_weight = self.row_weights[row];
            self.anchors[row] = anchor;
            self.weights[row] = own_weight * slope;
            self.scores_at_anchors[row] =
                own_weight * (offset + unit * self.sample.values[row] - mean);
            self.scores[row] =
                self.scores_at_anchors[row] - self.weights[row] * (predictor - anchor);
            if let Some(inner) = self.inner_squares.get_mut(row) {
                *inner *= own_weight * unit * unit;
            }
        }
        self.weight = sum_of(&self.weights);
        let single_weights = self.of_one_row(&self.weights);
        self.typical_weight = dot(&self.weights, &single_weights) / self.weight;
        if let Some(clusters) = &mut self.clusters {
            clusters.reweight(&self.weights, single_weights.into_owned());
        }
    }

    /// The rows' `values`, each divided by the number of rows that it stands for.
    pub(super) fn of_one_row<'v>(&self, values: &'v [f64]) -> Cow<'v, [f64]> {
        if !self.sample.has_frequencies {
            return Cow::Borrowed(values);
        }
        values.iter().zip(&self.row_weights).map(|(value, count)| value / count.max(1.0)).collect()
    }

    /// Σ value², where a row of frequency n counts as n rows that share its value evenly.
    pub(super) fn sum_of_squares(&self, values: &[f64]) -> f64 {
        dot(values, &self.of_one_row(values))
    }

    /// Refits the intercept and the noise. The terms have `taken` some degrees of freedom, of which
    /// `taken_between` are between the clusters, where they absorb the squares `absorbed`.
    pub(super) fn refit_noise(&mut self, taken: f64, taken_between: f64, absorbed: f64) {
        let mean = sum_of(&self.scores) / self.weight;
        add_times(&mut self.scores, -mean, &self.weights);
        let squares = self.sum_of_squares(&self.scores) + sum_of(&self.inner_squares);
        self.df = (self.row_count - 1.0 - taken).max(1.0);
        // Heavy rows are fitted first, so each degree of freedom takes the noise of a row of typical weight. For
        // equal weights, the correction is the usual n/df.
        let fitted = (self.row_count - self.df) * self.typical_weight / self.weight;
        self.noise = (squares / self.weight * (1.0 + fitted * self.row_count / self.df))
            .max(self.least_noise);
        if let Some(clusters) = &mut self.clusters {
            clusters.refit(&self.scores, squares, taken - taken_between, taken_between, absorbed);
        }
    }

    pub(super) fn view(&self, grouping: &Grouping) -> View<'_> {
        let (noise, df) = self.noise_along(grouping);
        let scores = match &self.clusters {
            Some(clusters) => clusters.scores_along(grouping, &self.scores, &self.weights),
            None => Cow::Borrowed(&self.scores[..]),
        };
        let trend_cells = self.trend_cells.as_ref().filter(|_| !grouping.is_of_date);
        View { scores, trend_cells, resolution: self.resolution_at(noise), df }
    }

    pub(crate) fn resolution(&self, grouping: &Grouping) -> Resolution {
        self.resolution_at(self.noise_along(grouping).0)
    }

    /// The noise that a term of this `grouping` meets, and its degrees of freedom.
    fn noise_along(&self, grouping: &Grouping) -> (f64, f64) {
        let along = self.clusters.as_ref().map(|clusters| clusters.noise_along(grouping));
        let (noise, df) = along.unwrap_or((self.noise, self.df));
        (noise.max(self.least_noise), df)
    }

    /// Whether a change of these `squares` is one that nothing could notice, and so not worth a pass over the rows.
    pub(super) fn is_negligible(&self, squares: f64) -> bool {
        squares < 0.01 * self.tolerance * self.noise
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

/// The variance below which an effect is too small to list. In a perfect fit, the noise counts as that
/// of a nearly perfect one.
pub(crate) fn too_small(variance: f64, unexplained: f64) -> f64 {
    let least = LEAST_OF_VARIANCE * variance;
    least.min(LEAST_OF_NOISE * unexplained.max(least))
}
