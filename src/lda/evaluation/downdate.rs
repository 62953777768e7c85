//! Leaving a row out without fitting again.

use std::ops::Range;

use super::deviations::Deviations;
use super::refit::{Detail, Verdict, posteriors_from};
use crate::base::error::Result;
use crate::base::gram::BLOCK;
use crate::lda::input::features::Features;
use crate::lda::model::Lda;
use crate::lda::model::projection::fill_columns;

/// Where a row holds all but this share of the spread in some direction, the closed form
/// has too few digits left.
const LEAST_SPREAD_LEFT: f64 = 1e-6;
/// Two log-posteriors within this relative distance may be tied. Such a row is refitted, so that
/// the rounding of the closed form never decides a tie.
const TIE: f64 = 1e-10;

impl Lda<usize> {
    /// The verdict on each row that `is_wanted`, or `None` where that takes a refit.
    ///
    /// In whitened units, removing a row at u from the mean of its n rows takes c·u·uᵀ from Sw,
    /// with c = n / (n − 1), and leaves it at c·u from the new mean. The Sherman–Morrison formula
    /// then gives every product under the new covariance from products with u under the old one.
    /// A shrunk covariance holds only 1 − γ of Sw, and so loses only that much of the row.
    pub(super) fn downdate(
        &self,
        features: &Features<'_>,
        actual: &[usize],
        is_wanted: &(dyn Fn(usize) -> bool + Sync),
        detail: Detail,
    ) -> Result<Vec<Option<Verdict>>> {
        let deviations = Deviations::new(self, features, actual)?;
        let log_weights = self.log_decision_weights();

        let centres = &self.solution.centres;
        let freedom = self.scatter.degrees_of_freedom();
        let classes: Vec<_> = self.scatter.classes.values().collect();
        let log_priors: Vec<f64> = self.priors.iter().map(|prior| prior.ln()).collect();
        let mut points = self.transform(features, centres.nrows())?.transpose();
        for (mut point, &class) in points.column_iter_mut().zip(actual) {
            point -= centres.column(class);
        }
        let fill_block = |block: Range<usize>, verdicts: &mut [Option<Verdict>]| {
            let first_row = block.start;
            let lengths = deviations.squared_lengths(block)?;
            let mut logs = vec![0.0; classes.len()];
            let mut classify = |at: usize| {
                let own = actual[first_row + at];
                let point = points.column(first_row + at);
                let count = classes[own].count;
                let length = lengths[at];
                let is_alone = count == 1.0;
                let stretch = if is_alone { 0.0 } else { count / (count - 1.0) };
                let loss = (1.0 - self.shrinkage()) * stretch / freedom;
                let spread_left = 1.0 - loss * length;
                if !is_wanted(first_row + at) || spread_left <= LEAST_SPREAD_LEFT {
                    return None;
                }
                let scale = if is_alone { 1.0 } else { (freedom - 1.0) / freedom };
                // The new product of two vectors, from their old one and those of each with u.
                let correction = loss / spread_left;
                let product = |old: f64, a: f64, b: f64| scale * (old + correction * a * b);
                for (class, log) in logs.iter_mut().enumerate() {
                    // |v|² and u·v, for v from the class's new mean to the row.
                    let mut square = stretch * stretch * length;
                    let mut along = stretch * length;
                    if class != own {
                        let mut gap_square = 0.0;
                        let mut gap_along = 0.0;
                        for ((ours, theirs), u) in
                            centres.column(own).iter().zip(&centres.column(class)).zip(&point)
                        {
                            gap_square += (ours - theirs).powi(2);
                            gap_along += (ours - theirs) * u;
                        }
                        square = length + 2.0 * gap_along + gap_square;
                        along = length + gap_along;
                    }
                    let others = classes[class].count - f64::from(class == own);
                    *log = self.solution.allowance / others
                        - 0.5 * self.calibration() * product(square, along, along);
                }
                if is_alone {
                    logs[own] = f64::NEG_INFINITY;
                }
                let class = clear_winner(logs.iter().zip(&log_weights).map(|(log, by)| log + by))?;

                let mut coordinate = if own == 0 { f64::INFINITY } else { f64::NEG_INFINITY };
                if classes.len() == 2 && !is_alone {
                    // The new difference of the means is shift·u + apart·e, where e is the axis.
                    let shift = if own == 0 { 1.0 } else { -1.0 } / (count - 1.0);
                    let apart = centres[1] - centres[0];
                    let along = shift * length + apart * point[0];
                    let square = shift * (along + apart * point[0]) + apart * apart;
                    let distance = product(square, along, along).sqrt();
                    // Means that have met leave no direction, and rounding must not supply one.
                    let has_direction = distance > LEAST_SPREAD_LEFT * apart;
                    let slope = self.calibration() * distance;
                    coordinate = has_direction.then(|| (logs[1] - logs[0]) / slope)?;
                }
                for (log, prior) in logs.iter_mut().zip(&log_priors) {
                    *log += prior;
                }
                let posteriors = (detail == Detail::Posteriors).then(|| posteriors_from(&logs));
                Some(Verdict { class, coordinate, posteriors: posteriors.unwrap_or_default() })
            };
            for (at, verdict) in verdicts.iter_mut().enumerate() {
                *verdict = classify(at);
            }
            Ok(())
        };
        // A task takes at least a block, since each block's product copies the whitening matrix.
        let cost = (200 + self.weights.len().pow(2)).min(4000);
        fill_columns(actual.len(), 1, cost, &|rows, columns| {
            let mut blocks = columns[0].chunks_mut(BLOCK).zip(rows.step_by(BLOCK));
            blocks.try_for_each(|(verdicts, start)| {
                fill_block(start..start + verdicts.len(), verdicts)
            })
        })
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
