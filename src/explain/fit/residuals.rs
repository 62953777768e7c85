//! The working residuals of all the terms, and the one place where a term may change them.
//!
//! A link is fitted by local scoring (Hastie and Tibshirani, 1990): the response is replaced by its
//! linear approximation about the current predictions, which is then fitted by weighted least squares.
//! Under a log link that is Poisson's quasi-likelihood, which needs no counts and holds for any noise.

use std::borrow::Cow;
use std::sync::Arc;

use super::clusters::Clusters;
use super::estimate::{Resolution, SIZES};
use crate::explain::constants::{LARGEST_LOGIT, LEAST_OF_NOISE, LEAST_OF_VARIANCE, SMALLEST_SIZE};
use crate::explain::grouping::Grouping;
use crate::explain::link::Link;
use crate::explain::sample::Sample;
use crate::explain::totals::{
    add_times, centre, dot, minus, scale, squares, sum_of, sum_over, times,
};
use crate::input::codes::Codes;

/// Over a step no longer than this, a link's curvature changes by under a factor of e. The working least squares then
/// stand for the deviance, which need not be computed. A row's linearisation moves no further at a time. One that
/// followed a long step at once could take its working weight, and with that all sign of the effect, to 0.
const SHORT_STEP: f64 = 1.0;
/// Under the logit, every row keeps this fraction of the working weight at the mean. Rows that are predicted with
/// certainty would have none, so the prior would pull their effects back, and the fit would swing to and fro.
const LEAST_SLOPE: f64 = 0.01;
/// No linear predictor goes beyond this under a link, where the weights would underflow.
const FURTHEST_PREDICTOR: f64 = 30.0;
/// The noise is taken to be at least this fraction of the variance, so that nothing is divided by 0.
const LEAST_NOISE: f64 = 1e-12;
/// A term that is halved this often is all but 0.
const MOST_HALVINGS: i32 = 60;

/// The design matrix X of a term, whose value in the rows is X·coefficients.
pub(super) trait Design {
    /// Σ w·(X·coefficients)² under the working weights.
    fn squares(&self, coefficients: &[f64]) -> f64;
    /// Subtracts X·coefficients from the rows' `values`.
    fn subtract(&self, coefficients: &[f64], values: &mut [f64]);
}

pub(crate) struct Residuals {
    pub(super) sample: Arc<Sample>,
    pub(crate) link: Link,
    /// The rows' own weights, or 0 for those that this fit must not see. They add up to `row_count`.
    pub(crate) row_weights: Vec<f64>,
    /// The number of rows, each counted with its frequency.
    pub(crate) row_count: f64,
    /// The working weights, which are the rows' own times the slope of the link, and their sum.
    pub(crate) weights: Vec<f64>,
    pub(crate) weight: f64,
    /// Σ w² over the rows that each row stands for, and the sum of those over Σ w.
    pub(super) squared_weights: Vec<f64>,
    typical_weight: f64,
    /// The linear predictor about which each row is approximated. The identity link needs none.
    anchors: Vec<f64>,
    /// The working responses, and the working residuals that the terms leave of them.
    responses: Vec<f64>,
    pub(super) working: Vec<f64>,
    /// What the rows inside each summary add to its squared score (w·r)². Empty for other responses.
    pub(super) inner_squares: Vec<f64>,
    /// The response's variance on the scale of the link, roughly.
    variance: f64,
    /// The variance of the largest slope, which the prior must allow for too.
    pub(super) largest: f64,
    /// The dispersion Σ w²r² / Σ w, which is the noise of a weighted sum for survey weights and exposures alike.
    pub(crate) noise: f64,
    /// The residual degrees of freedom.
    pub(crate) df: f64,
    least_noise: f64,
    /// Multiplies the changes at which backfitting stops.
    pub(super) tolerance: f64,
    pub(super) clusters: Option<Clusters>,
    /// The stretches of time that the curve of a date's trend can tell apart at present.
    pub(super) trend_cells: Option<Codes>,
}

impl Residuals {
    /// `weights` are the rows' own, or 0 for those that this fit must not see. The response must vary
    /// among the others.
    pub(super) fn new(sample: Arc<Sample>, link: Link, weights: &[f64]) -> Self {
        let row_count = sum_over(weights, weights, |weight, _| sample.count_of(weight));
        let mut row_weights = weights.to_vec();
        scale(&mut row_weights, row_count / sum_of(weights));
        let (offset, unit) = sample.on_scale(link);
        let (mean, variance) = sample.mean_and_variance(&row_weights);
        // Where a few rows have all the weight, the mean can round to the end of the link's range.
        let mean = (offset + unit * mean)
            .clamp(link.inverse(-FURTHEST_PREDICTOR), link.inverse(FURTHEST_PREDICTOR));
        let variance = match link {
            Link::Identity => variance,
            // Those of a lognormal and of a logistic variable.
            Link::Log => (variance * (unit / mean).powi(2)).ln_1p(),
            Link::Logit => std::f64::consts::PI.powi(2) / 3.0,
        };
        // Without this floor, classes that can be told apart would be given certainty.
        let least_noise = if sample.is_binary && link == Link::Logit {
            row_weights.iter().copied().filter(|&weight| weight > 0.0).fold(1.0, f64::min)
        } else {
            LEAST_NOISE * variance
        };
        let mut new = Self {
            sample,
            link,
            row_weights,
            row_count,
            weights: vec![],
            weight: 0.0,
            squared_weights: vec![],
            typical_weight: 0.0,
            anchors: vec![link.of(mean); if link == Link::Identity { 0 } else { weights.len() }],
            responses: vec![],
            working: vec![],
            inner_squares: vec![],
            variance,
            largest: 0.0,
            noise: 0.0,
            df: 0.0,
            least_noise,
            tolerance: 1.0,
            clusters: None,
            trend_cells: None,
        };
        new.linearise(&new.anchors.clone());
        new.refit_noise(&[]);
        new
    }

    /// Moves a term from its `current` coefficients to the `proposed` ones, and returns those that it gets.
    /// `scores` is XᵀW times the residuals without the term.
    ///
    /// Every term changes here and nowhere else, so that no step of backfitting can leave the deviance
    /// higher than it is without the term. A term f lowers the working squares by 2·fᵀWr − fᵀWf. If that is
    /// negative, f has overshot, and is scaled back to the least-squares fit along itself. Under a link
    /// the working squares can mislead over a long step, so f is then halved while that lowers the true deviance.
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
        let before = (self.link != Link::Identity).then(|| self.working.clone());
        design.subtract(&minus(&proposed, current), &mut self.working);
        let is_long = |before: Vec<f64>| {
            let if_long = |weight, step: f64| if step.abs() > SHORT_STEP { weight } else { 0.0 };
            sum_over(&self.weights, &minus(&before, &self.working), if_long) > 0.0
        };
        if before.is_some_and(is_long) {
            let values = self.values(design, &proposed);
            let fraction = self.fraction_to_take(&values);
            add_times(&mut self.working, 1.0 - fraction, &values);
            scale(&mut proposed, fraction);
        }
        proposed
    }

    /// Step halving: the first fraction 1, ½, ¼, … of a term whose deviance is no higher than that of half as much.
    /// The term's `values` are already subtracted from the residuals in full.
    fn fraction_to_take(&self, values: &[f64]) -> f64 {
        let (offset, unit) = self.sample.on_scale(self.link);
        let without = minus(&self.linear_predictors(), values);
        // Half the deviance, but for a constant: Σ w·(b(η) − y·η), for the cumulant b.
        let deviance = |fraction: f64| -> f64 {
            let of_row = |row: usize| {
                let predictor = without[row] + fraction * values[row];
                let response = offset + unit * self.sample.values[row];
                self.row_weights[row] * (self.link.cumulant(predictor) - response * predictor)
            };
            (0..values.len()).filter(|&row| self.row_weights[row] > 0.0).map(of_row).sum()
        };
        // The deviance is convex in the fraction. So one that does as well as its half also does as well as 0.
        let mut fractions = (0..MOST_HALVINGS).map(|halvings| 0.5_f64.powi(halvings));
        fractions.find(|&fraction| deviance(fraction) <= deviance(fraction / 2.0)).unwrap_or(0.0)
    }

    /// X·coefficients in each row.
    pub(super) fn values(&self, design: &dyn Design, coefficients: &[f64]) -> Vec<f64> {
        let mut values = vec![0.0; self.weights.len()];
        design.subtract(coefficients, &mut values);
        scale(&mut values, -1.0);
        values
    }

    /// Each row's sum of terms, with the intercept.
    pub(crate) fn linear_predictors(&self) -> Vec<f64> {
        minus(&self.responses, &self.working)
    }

    /// Linearises the link anew if the last approximation is off by more than these `squares`, and
    /// returns whether it was.
    pub(super) fn follow_link(&mut self, squares: f64) -> bool {
        if self.link == Link::Identity {
            return false;
        }
        let predictors = self.linear_predictors();
        // A tangent's error at the distance d is about d²/2.
        let error = |(predictor, anchor): (&f64, &f64)| {
            (predictor.clamp(-FURTHEST_PREDICTOR, FURTHEST_PREDICTOR) - anchor).powi(4) / 4.0
        };
        let errors = Vec::from_iter(predictors.iter().zip(&self.anchors).map(error));
        let is_off = dot(&errors, &self.weights) > squares;
        if is_off {
            self.linearise(&predictors);
        }
        is_off
    }

    fn linearise(&mut self, predictors: &[f64]) {
        let (offset, unit) = self.sample.on_scale(self.link);
        let least_slope =
            if self.link == Link::Logit { LEAST_SLOPE * offset * (1.0 - offset) } else { 0.0 };
        self.weights = self.row_weights.clone();
        self.responses = self.sample.values.clone();
        for (row, anchor) in self.anchors.iter_mut().enumerate() {
            *anchor = predictors[row]
                .clamp(*anchor - SHORT_STEP, *anchor + SHORT_STEP)
                .clamp(-FURTHEST_PREDICTOR, FURTHEST_PREDICTOR);
            let mean = self.link.inverse(*anchor);
            let slope = self.link.slope_at(mean).max(least_slope);
            self.weights[row] *= slope;
            self.responses[row] = *anchor + (offset + unit * self.responses[row] - mean) / slope;
        }
        self.working = self.responses.clone();
        add_times(&mut self.working, -1.0, predictors);
        self.inner_squares = times(&self.sample.inner_variances, &self.row_weights);
        scale(&mut self.inner_squares, unit * unit);
        self.weight = sum_of(&self.weights);
        self.squared_weights = times(&self.weights, &self.of_one_row(&self.weights));
        self.typical_weight = sum_of(&self.squared_weights) / self.weight;
    }

    /// The rows' `values`, each divided by the number of rows that it stands for.
    pub(super) fn of_one_row<'v>(&self, values: &'v [f64]) -> Cow<'v, [f64]> {
        if !self.sample.has_frequencies {
            return Cow::Borrowed(values);
        }
        values.iter().zip(&self.row_weights).map(|(value, count)| value / count.max(1.0)).collect()
    }

    /// Σ (w·r)² over all single rows, for some `working` residuals r.
    pub(super) fn squared_scores(&self, working: &[f64]) -> f64 {
        squares(working, &self.squared_weights) + sum_of(&self.inner_squares)
    }

    /// Refits the intercept and the noise, given the degrees of freedom and the grouping of all the `terms`.
    pub(super) fn refit_noise(&mut self, terms: &[(f64, Grouping)]) {
        centre(&mut self.working, &self.weights);
        self.df = terms.iter().fold(self.row_count - 1.0, |left, (df, _)| left - df).max(1.0);
        // Heavy rows are fitted first, so each degree of freedom takes the noise of a row of typical weight. For
        // equal weights, the correction is the usual n/df.
        let fitted = (self.row_count - self.df) * self.typical_weight / self.weight;
        let correction = 1.0 + fitted * self.row_count / self.df;
        self.noise =
            (self.squared_scores(&self.working) / self.weight * correction).max(self.least_noise);
        self.clusters = Clusters::new(self, terms);
    }

    /// The working residuals as a term of this `grouping` sees them. Without clusters, all terms see the same.
    pub(super) fn seen_along(&self, grouping: Grouping) -> Cow<'_, [f64]> {
        let own = self.clusters.as_ref().and_then(|clusters| clusters.seen_along(grouping, self));
        own.map_or(Cow::Borrowed(&self.working), Cow::Owned)
    }

    /// What the rows can resolve for a term of this `grouping`. The sizes rise by equal factors, from the least
    /// that the rows could show to the largest.
    pub(crate) fn resolution(&self, grouping: Grouping) -> Resolution {
        let along = self.clusters.as_ref().map(|clusters| clusters.noise_along(grouping));
        let (noise, df) = along.unwrap_or((self.noise, self.df));
        let noise = noise.max(self.least_noise);
        let least = SMALLEST_SIZE / self.weight;
        let variance = if self.link == Link::Logit { LARGEST_LOGIT } else { self.variance };
        // Where the rows could show next to nothing, the sizes still span a factor of 4 in z.
        let span = (self.largest.max(variance) / noise / least).max(16.0);
        let factor = span.powf(1.0 / (SIZES - 1) as f64);
        Resolution {
            noise,
            df,
            ratios: std::array::from_fn(|size| least * factor.powi(size as i32)),
            least_listed: (self.too_small() * self.weight).max(noise),
            row_count: self.row_count,
        }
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
        too_small(self.variance, self.unexplained())
    }
}

/// The variance below which an effect is too small to list. In a perfect fit, the noise counts as that
/// of a nearly perfect one.
pub(crate) fn too_small(variance: f64, unexplained: f64) -> f64 {
    let least = LEAST_OF_VARIANCE * variance;
    least.min(LEAST_OF_NOISE * unexplained.max(least))
}
