//! Predicted classes against actual ones.

use std::collections::BTreeMap;
use std::fmt;

use nalgebra::DMatrix;

use crate::base::error::{Error, Result};
use crate::base::real::ratio;
use crate::base::text::{TextTable, percent};
use crate::input::AsLabel;
use crate::lda::input::features::Features;
use crate::lda::model::{Lda, MOST_NAMED};

/// Above this many classes, `Display` prints only each class's rates.
const WIDEST_TABLE: usize = 30;

/// A confusion table, from [`Lda::confusion`] or [`Lda::leave_one_out`]. Rows count with
/// their frequencies. `Display` prints it.
///
/// ```
/// use condmean::{Features, Lda};
///
/// let features = Features::row_major(&[0.0, 1.0, 5.0, 4.0, 5.0], 1);
/// let labels = ["a", "a", "a", "b", "b"];
/// let table = Lda::fit(&features, &labels)?.confusion(&features, &labels)?;
/// assert_eq!((table.count("a", "b"), table.accuracy()), (1, Some(0.8)));
/// assert_eq!(table.recalls(), [Some(2.0 / 3.0), Some(1.0)]);
/// assert_eq!(table.precisions(), [Some(1.0), Some(2.0 / 3.0)]);
/// # Ok::<(), condmean::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[doc(alias = "confusion matrix")]
pub struct Confusion<L> {
    classes: Vec<L>,
    /// For each actual class, the count of each predicted class that occurs.
    counts: Vec<BTreeMap<usize, u64>>,
    cluster_count: Option<usize>,
    pub(super) copy_count: u64,
    pub(super) is_held_out: bool,
    pub(super) fold_count: Option<usize>,
}

impl<L: Ord + Clone> Lda<L> {
    /// Compares the predictions for `features` with `labels`. On the training rows this
    /// is optimistic: prefer new rows or [`leave_one_out`](Self::leave_one_out).
    ///
    /// # Errors
    /// A label that the model lacks, labels of another length, or as for
    /// [`predict`](Self::predict).
    pub fn confusion<'a>(
        &self,
        features: impl Into<Features<'a>>,
        labels: &[L],
    ) -> Result<Confusion<L>>
    where
        L: fmt::Debug,
    {
        let features = self.arrange(features.into())?;
        let actual = self.class_indexes(&features, labels).map_err(|error| match error {
            Error::Invalid { what: what @ "labels", reason } => {
                let known = &self.classes[..self.classes.len().min(MOST_NAMED)];
                Error::invalid(what, format!("{reason}; its classes include {known:?}"))
            }
            other => other,
        })?;
        Ok(self.tally(&features, &actual, &self.predict_indexes(&features)?))
    }

    pub(super) fn tally(
        &self,
        features: &Features<'_>,
        actual: &[usize],
        predicted: &[u32],
    ) -> Confusion<L> {
        let mut counts = vec![BTreeMap::new(); self.classes.len()];
        for row in (0..actual.len()).filter(|&row| features.frequency(row) > 0.0) {
            *counts[actual[row]].entry(predicted[row] as usize).or_default() +=
                features.frequency(row) as u64;
        }
        Confusion {
            classes: self.classes.clone(),
            counts,
            cluster_count: features.cluster_count(),
            copy_count: 0,
            is_held_out: false,
            fold_count: None,
        }
    }
}

impl<L> Confusion<L> {
    /// The model's labels, sorted.
    #[must_use]
    pub fn classes(&self) -> &[L] {
        &self.classes
    }

    /// The number of rows of class `actual` that were classified as `predicted`.
    #[must_use]
    pub fn count<Q: Ord + ?Sized>(&self, actual: &Q, predicted: &Q) -> u64
    where
        L: AsLabel<Q>,
    {
        // A label need not sort as its borrowed form does, so a miss is followed by a scan.
        let find = |label: &Q| {
            let found = self.classes.binary_search_by(|class| class.as_label().cmp(label)).ok();
            found.or_else(|| self.classes.iter().position(|class| class.as_label() == label))
        };
        match [actual, predicted].map(find) {
            [Some(actual), Some(predicted)] => self.at(actual, predicted),
            _ => 0,
        }
    }

    /// The whole table: one row an actual class, and one column a predicted class.
    #[must_use]
    pub fn counts(&self) -> DMatrix<u64> {
        DMatrix::from_fn(self.classes.len(), self.classes.len(), |actual, predicted| {
            self.at(actual, predicted)
        })
    }

    /// Right predictions / rows; `None` without rows.
    #[must_use]
    pub fn accuracy(&self) -> Option<f64> {
        let (right, rows) = self.right_and_all();
        ratio(right as f64, rows as f64)
    }

    /// For each class, right predictions / its actual rows; `None` without any.
    #[must_use]
    #[doc(alias("sensitivity", "specificity"))]
    pub fn recalls(&self) -> Vec<Option<f64>> {
        self.rates(self.counts.iter().map(|row| row.values().sum()))
    }

    /// For each class, right predictions / the rows classified as it; `None` without any.
    #[must_use]
    pub fn precisions(&self) -> Vec<Option<f64>> {
        let mut totals = vec![0; self.classes.len()];
        for (&predicted, count) in self.counts.iter().flatten() {
            totals[predicted] += count;
        }
        self.rates(totals.into_iter())
    }

    /// From [`Lda::leave_one_out`], the number of rows that it treated as duplicates of another row,
    /// and held out with that row. Otherwise 0.
    ///
    /// ```
    /// use condmean::{Features, Lda};
    ///
    /// // Forty rows of three measurements, each entered twice.
    /// let values = Vec::from_iter((0..120).map(|at| f64::from(at * at).sin())).repeat(2);
    /// let features = Features::row_major(&values, 3);
    /// let labels = [0, 1].repeat(40);
    /// assert_eq!(Lda::fit(&features, &labels)?.leave_one_out(&features, &labels)?.copy_count(), 40);
    /// # Ok::<(), condmean::Error>(())
    /// ```
    #[must_use]
    pub fn copy_count(&self) -> u64 {
        self.copy_count
    }

    /// From [`Lda::leave_one_out`], the number of folds, where a fit without each row or cluster would
    /// have taken too long and k-fold cross-validation stood in. `None` if each was left out by itself,
    /// and for a table that held nothing out.
    ///
    /// ```
    /// use condmean::Lda;
    ///
    /// let rows = Vec::from_iter((0..200).map(|at| [f64::from(at).sin(), f64::from(at % 7)]));
    /// let labels = Vec::from_iter((0..200).map(|at| at % 7 > 2));
    /// let lda = Lda::fit(&rows, &labels)?;
    /// assert_eq!(lda.leave_one_out(&rows, &labels)?.fold_count(), None);
    /// assert_eq!(lda.stepwise(1)?.leave_one_out(&rows, &labels)?.fold_count(), Some(10));
    /// # Ok::<(), condmean::Error>(())
    /// ```
    #[must_use]
    pub fn fold_count(&self) -> Option<usize> {
        self.fold_count
    }

    fn at(&self, actual: usize, predicted: usize) -> u64 {
        self.counts[actual].get(&predicted).copied().unwrap_or(0)
    }

    fn right_and_all(&self) -> (u64, u64) {
        let right = (0..self.classes.len()).map(|class| self.at(class, class)).sum();
        (right, self.counts.iter().flat_map(BTreeMap::values).sum())
    }

    fn rates(&self, totals: impl Iterator<Item = u64>) -> Vec<Option<f64>> {
        totals
            .enumerate()
            .map(|(class, total)| ratio(self.at(class, class) as f64, total as f64))
            .collect()
    }
}

impl<L: fmt::Display> fmt::Display for Confusion<L> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown = if self.classes.len() > WIDEST_TABLE { &[][..] } else { &self.classes };
        let columns = shown.iter().map(|label| format!("→ {label}"));
        let rates = ["recall".into(), "precision".into()];
        let mut grid = TextTable::new(["<actual".into()].into_iter().chain(columns).chain(rates));
        for (actual, rates) in self.recalls().into_iter().zip(self.precisions()).enumerate() {
            let counts = (0..shown.len()).map(|predicted| self.at(actual, predicted).to_string());
            let label = self.classes[actual].to_string();
            grid.row([label].into_iter().chain(counts).chain([percent(rates.0), percent(rates.1)]));
        }
        let (right, rows) = self.right_and_all();
        write!(out, "{grid}\naccuracy {} ({right} of {rows})", percent(self.accuracy()))?;
        if let Some(count) = self.fold_count {
            write!(out, " by {count}-fold cross-validation")?;
        } else if self.is_held_out {
            write!(out, " by leave-one-out cross-validation")?;
        }
        if self.copy_count > 0 {
            write!(
                out,
                "; {} rows are copies, and were held out with their originals",
                self.copy_count
            )?;
        }
        self.cluster_count.map_or(Ok(()), |count| write!(out, ", in {count} clusters"))
    }
}
