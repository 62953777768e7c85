//! What a cutoff that was chosen from a curve does on new rows.

use super::points::points_at;
use super::{Roc, RocPoint};
use crate::base::area::{ScoredRow, class_weights};
use crate::base::error::{Error, Result};
use crate::lda::evaluation::folds::{Deck, FOLDS, Lot};
use crate::lda::evaluation::intervals::{INFLATION_OF_NOISE, Rate};

/// How a way of choosing the cutoff does on rows that had no part in the choice.
/// It comes from [`Roc::cross_validate`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Rates {
    /// The share of the positive rows that count as positive.
    pub sensitivity: f64,
    /// The share of the other rows that do not.
    pub specificity: f64,
    /// As [`Roc::sensitivity_interval`] gives it.
    pub sensitivity_interval: Option<(f64, f64)>,
    /// As [`Roc::specificity_interval`] gives it.
    pub specificity_interval: Option<(f64, f64)>,
}

impl Roc {
    /// The rates that a cutoff can be expected to have on new rows, if `choose` picks it from this
    /// curve.
    ///
    /// A chosen point's own rates flatter, since it is the luckiest of many. So the rows, or their
    /// clusters, are dealt into ten folds, and each fold is judged by the cutoff that `choose` picks
    /// from the curve of the others. What it loses there is taken off the chosen point's rates. The
    /// intervals allow twice the usual variance, since that loss is an estimate too.
    ///
    /// # Errors
    /// A class of one row or in one cluster, or any error of `choose`.
    ///
    /// ```
    /// let scores = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0];
    /// let roc = condmean::Roc::new(&scores, &[0, 0, 1, 0, 1, 0, 1, 1], &1)?;
    /// let (best, honest) = (roc.youden(), roc.cross_validate(|others| Ok(others.youden()))?);
    /// assert!(honest.sensitivity + honest.specificity < best.sensitivity + best.specificity);
    /// # Ok::<(), condmean::Error>(())
    /// ```
    pub fn cross_validate(&self, choose: impl Fn(&Self) -> Result<RocPoint>) -> Result<Rates> {
        self.rates_of_choice(&choose)
    }

    fn rates_of_choice(&self, choose: &dyn Fn(&Self) -> Result<RocPoint>) -> Result<Rates> {
        let lot = |(row, own): (usize, &ScoredRow)| Lot {
            row,
            class: own.is_positive.into(),
            count: own.weight,
            cluster: own.cluster,
        };
        let deck = Deck::new(&Vec::from_iter(self.rows.iter().enumerate().map(lot)), 2);
        let cutoffs = Vec::from_iter(self.points.iter().map(|point| point.cutoff));
        // For each class, the held-out rows that were expected to be right, less those that were.
        let mut losses = [0.0; 2];
        for fold in deck.deal(FOLDS, 0) {
            let lots = || fold.iter().map(|&at| &deck.lots[at]);
            let mut rows = self.rows.clone();
            for lot in lots() {
                rows[lot.row].weight -= lot.count;
            }
            rows.retain(|row| row.weight > 0.0);
            if class_weights(&rows).contains(&0.0) {
                let reason = "a class has only one row or cluster";
                return Err(Error::Unsupported { what: "cross-validating a cutoff", reason });
            }
            let others =
                Self { points: points_at(&cutoffs, &rows), by_full_fit: Vec::new(), rows, ..*self };
            let cutoff = choose(&others)?.cutoff;
            let expected = [false, true].map(|class| Rate::share(&others.rows, class, cutoff));
            for lot in lots() {
                let is_right = usize::from(self.rows[lot.row].score > cutoff) == lot.class;
                losses[lot.class] += lot.count * (expected[lot.class] - f64::from(is_right));
            }
        }
        let cutoff = choose(self)?.cutoff;
        let weights = class_weights(&self.rows);
        let [others, positive] = [0, 1]
            .map(|at| self.rate(at == 1, cutoff, losses[at] / weights[at], INFLATION_OF_NOISE));
        Ok(Rates {
            sensitivity: positive.share,
            specificity: others.share,
            sensitivity_interval: positive.interval,
            specificity_interval: others.interval,
        })
    }
}
