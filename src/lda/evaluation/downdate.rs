//! Leave-one-out predictions in closed form, by the Sherman–Morrison formula.
//!
//! In whitened units, let a row lie at u from the mean of its class of n rows. Removing it takes c·u·uᵀ
//! from Sw, with c = n / (n − 1), and leaves it at c·u from the new mean. That is a change of rank one,
//! so any vector's new squared Mahalanobis length follows from its old one and its product with u:
//!
//! |v|²_new = (1 − 1/df)·(|v|² + k·(u·v)² / (1 − k·|u|²)), with k = c / df.
//!
//! A shrunk covariance holds only 1 − γ of Sw, so there k is multiplied by 1 − γ.

use nalgebra::DVectorView;

use super::held_out::TrainingRows;
use super::refit::HeldOutPrediction;
use crate::base::error::Result;
use crate::base::softmax::softmax;
use crate::lda::model::projection::fill_columns;

/// Where a row holds all but this fraction of the variance in some direction, the closed form has too
/// few digits left.
const LEAST_VARIANCE_LEFT: f64 = 1e-6;
/// Two log-posteriors within this relative distance may be tied. Such a row is refitted, so that
/// the rounding of the closed form never decides a tie.
const TIE: f64 = 1e-10;

impl TrainingRows<'_> {
    /// The prediction for each row, or `None` where that takes a refit.
    pub(super) fn downdate(&self) -> Result<Vec<Option<HeldOutPrediction>>> {
        let Self { model, actual, .. } = self;
        let lengths = self.squared_distances()?;
        let centres = &model.solution.centres;
        let mut points = model.transform(&self.features, centres.nrows())?.transpose();
        for (mut point, &class) in points.column_iter_mut().zip(actual) {
            point -= centres.column(class);
        }
        let downdate = Downdate {
            rows: self,
            counts: model.scatter.counts(),
            log_priors: model.priors.iter().map(|prior| prior.ln()).collect(),
            log_weights: (0..centres.ncols())
                .map(|class| model.log_decision_weight(class))
                .collect(),
        };
        // Scalar arithmetic and its divisions cost far more than the multiplications of a matrix product.
        fill_columns(actual.len(), 1, 500 + 20 * centres.len(), &|rows, columns| {
            let mut logs = vec![0.0; model.classes.len()];
            for (prediction, row) in columns[0].iter_mut().zip(rows) {
                if self.is_single(row) {
                    *prediction =
                        downdate.predict(actual[row], points.column(row), lengths[row], &mut logs);
                }
            }
            Ok(())
        })
    }
}

/// What the predictions of all the rows have in common. The vectors have one entry a class.
struct Downdate<'a> {
    rows: &'a TrainingRows<'a>,
    counts: Vec<f64>,
    log_priors: Vec<f64>,
    log_weights: Vec<f64>,
}

impl Downdate<'_> {
    /// For a row of class `own`, whose u has the squared `length` and lies at `point` on the axes.
    /// `logs` is room for the log-likelihoods.
    fn predict(
        &self,
        own: usize,
        point: DVectorView<'_, f64>,
        length: f64,
        logs: &mut [f64],
    ) -> Option<HeldOutPrediction> {
        let model = &self.rows.model;
        let counts = &self.counts;
        let centres = &model.solution.centres;
        let df = model.scatter.degrees_of_freedom();
        // The only row of a class takes the class with it, and leaves the covariance as it is.
        let is_alone = counts[own] == 1.0;
        let c = if is_alone { 0.0 } else { counts[own] / (counts[own] - 1.0) };
        let k = (1.0 - model.shrinkage()) * c / df;
        let variance_left = 1.0 - k * length;
        if variance_left <= LEAST_VARIANCE_LEFT {
            return None;
        }
        let scale = if is_alone { 1.0 } else { (df - 1.0) / df };
        let new_square =
            |square: f64, along: f64| scale * (square + k / variance_left * along * along);
        for (class, log) in logs.iter_mut().enumerate() {
            // |v|² and u·v, for v from the class's new mean to the row.
            let stretch = if class == own { c } else { 1.0 };
            let mut square = stretch * stretch * length;
            let mut along = stretch * length;
            for (axis, u) in point.iter().enumerate() {
                let apart = centres[(axis, own)] - centres[(axis, class)];
                square += apart * (apart + 2.0 * u);
                along += apart * u;
            }
            let others = counts[class] - f64::from(class == own);
            *log = model.solution.allowance / others
                - 0.5 * model.calibration() * new_square(square, along);
        }
        if is_alone {
            logs[own] = f64::NEG_INFINITY;
        }
        let class = clear_winner(logs.iter().zip(&self.log_weights).map(|(log, by)| log + by))?;

        let mut margin = if own == 0 { f64::INFINITY } else { f64::NEG_INFINITY };
        if counts.len() == 2 && !is_alone {
            // The new difference of the means is shift·u + apart·e, where e is the axis.
            let shift = if own == 0 { 1.0 } else { -1.0 } / (counts[own] - 1.0);
            let apart = centres[1] - centres[0];
            let along = shift * length + apart * point[0];
            let distance =
                new_square(shift * (along + apart * point[0]) + apart * apart, along).sqrt();
            // Means that have met leave no direction, and rounding must not supply one.
            let has_direction = distance > LEAST_VARIANCE_LEFT * apart;
            margin =
                has_direction.then(|| (logs[1] - logs[0]) / (model.calibration() * distance))?;
        }
        let mut posteriors = Box::<[f64]>::default();
        if self.rows.wants_posteriors {
            posteriors =
                logs.iter().zip(&self.log_priors).map(|(log, prior)| log + prior).collect();
            softmax::<1>(posteriors.as_chunks_mut().0);
        }
        Some(HeldOutPrediction { class, margin, posteriors })
    }
}

/// The position of the highest score, unless another may tie with it.
fn clear_winner(scores: impl Iterator<Item = f64>) -> Option<usize> {
    let mut best = 0;
    let mut highest = f64::NEG_INFINITY;
    let mut second = f64::NEG_INFINITY;
    for (at, score) in scores.enumerate() {
        second = second.max(score.min(highest));
        if score > highest {
            best = at;
            highest = score;
        }
    }
    (highest - second > TIE * (1.0 + highest.abs())).then_some(best)
}
