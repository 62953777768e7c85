//! The optimism of a cutoff that was chosen from a curve, estimated by cross-validating the choice.

use super::points::points_at;
use super::{Roc, RocPoint};
use crate::base::area::{ScoredRow, class_weights};
use crate::base::error::{Error, Result};
use crate::lda::evaluation::folds::{FOLDS, TestRow, Units};
use crate::lda::evaluation::intervals::{INFLATION_OF_NOISE, Rate};

/// How a way of choosing the cutoff does on rows that had no part in the choice.
/// It comes from [`Roc::cross_validate`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Rates {
    /// The proportion of the positive rows that count as positive.
    pub sensitivity: f64,
    /// The proportion of the other rows that do not.
    pub specificity: f64,
    /// As [`Roc::sensitivity_interval`] gives it.
    pub sensitivity_interval: Option<(f64, f64)>,
    /// As [`Roc::specificity_interval`] gives it.
    pub specificity_interval: Option<(f64, f64)>,
}

impl Roc {
    /// [`cross_validate`](Self::cross_validate), compiled once for every `choose`.
    pub(super) fn rates_of_choice(
        &self,
        choose: &dyn Fn(&Self) -> Result<RocPoint>,
    ) -> Result<Rates> {
        let test_row = |(row, own): (usize, &ScoredRow)| TestRow {
            row,
            class: own.is_positive.into(),
            count: own.weight,
            cluster: own.cluster,
        };
        let units = Units::new(&Vec::from_iter(self.rows.iter().enumerate().map(test_row)), 2);
        let cutoffs = Vec::from_iter(self.points.iter().map(|point| point.cutoff));
        // For each class, the held-out rows that were expected to be right, less those that were.
        let mut losses = [0.0; 2];
        for fold in units.folds(FOLDS, 0) {
            let test_rows = || fold.iter().map(|&at| &units.test_rows[at]);
            let mut rows = self.rows.clone();
            for test_row in test_rows() {
                rows[test_row.row].weight -= test_row.count;
            }
            rows.retain(|row| row.weight > 0.0);
            if class_weights(&rows).contains(&0.0) {
                let reason = "a class has only one row or cluster";
                return Err(Error::Unsupported { what: "cross-validating a cutoff", reason });
            }
            let others = Self {
                points: points_at(&cutoffs, &rows),
                class: self.class.clone(),
                by_full_fit: Vec::new(),
                rows,
                ..*self
            };
            let cutoff = choose(&others)?.cutoff;
            let expected = [false, true].map(|class| Rate::proportion(&others.rows, class, cutoff));
            for test_row in test_rows() {
                let is_right =
                    usize::from(self.rows[test_row.row].score > cutoff) == test_row.class;
                losses[test_row.class] +=
                    test_row.count * (expected[test_row.class] - f64::from(is_right));
            }
        }
        let cutoff = choose(self)?.cutoff;
        let weights = class_weights(&self.rows);
        let [others, positive] = [0, 1]
            .map(|at| self.rate(at == 1, cutoff, losses[at] / weights[at], INFLATION_OF_NOISE));
        Ok(Rates {
            sensitivity: positive.proportion,
            specificity: others.proportion,
            sensitivity_interval: positive.interval,
            specificity_interval: others.interval,
        })
    }
}
