//! Forward stepwise selection: refitting a model on a few of its columns.

use std::sync::Arc;

use super::Lda;
use crate::base::error::{Error, Result};
use crate::lda::input::schema::ColumnChoice;
use crate::lda::scatter::Scatter;
use crate::lda::solve::stepwise::choose_columns;

impl<L: Ord + Clone> Lda<L> {
    /// The model of at most `most` whole columns, entered in their
    /// [stepwise order](Scatter::stepwise_order), with the same shrinkage, priors, costs and positive
    /// class. A [set cutoff](Self::with_cutoff) is not kept.
    ///
    /// The first column always enters. Selection ends when the next adds no more than chance would:
    /// its p-value, times the number of columns left, is 0.05 or more.
    ///
    /// With [clusters](crate::Features::clusters), both the order and the p-value divide the number of
    /// rows by each column's design effect, 1 + (m − 1)·ρx·ρy. Here m is the mean size of a row's
    /// cluster, and ρx and ρy are the intracluster correlations of the column and the label. A scatter
    /// of several chunks, or one stored in format 3, lacks those, and counts each cluster as one row.
    /// Duplicate rows count as independent, unless they are given as a cluster.
    ///
    /// The model needs only its [columns](Self::column_names), but takes the full matrix too.
    /// [Holding out](Self::leave_one_out) needs all the original columns, since it repeats the
    /// selection in every fit. There are no F tests, which assume columns that were named in advance.
    ///
    /// # Errors
    /// `most` is 0, or as for [`fit`](Self::fit).
    ///
    /// ```
    /// use condmean::{Features, Lda};
    ///
    /// let rows = [[1., 0.], [3., 1.], [2., 2.], [2., 6.], [1., 7.], [4., 9.]];
    /// let features = Features::row_major(rows.as_flattened(), 2).names(["teeth", "beard"]);
    /// let short = Lda::fit(&features, &[0, 0, 0, 1, 1, 1])?.stepwise(1)?;
    /// assert_eq!(short.column_names(), ["beard"]);
    /// assert_eq!(short.predict_row(&[8.0])?, 1);
    /// assert_eq!(short.leave_one_out(&features, &[0, 0, 0, 1, 1, 1])?.accuracy(), Some(1.0));
    /// # Ok::<(), condmean::Error>(())
    /// ```
    #[must_use = "this returns a changed copy of the model"]
    pub fn stepwise(&self, most: usize) -> Result<Self> {
        if most == 0 {
            return Err(Error::invalid("number of columns", "a model needs at least 1"));
        }
        let short = Self::from_scatter(self.scatter.shortened(most)?, self.shrinkage)?;
        let mut short = Self { priors: self.priors.clone(), costs: self.costs, ..short };
        if self.positive_class() != short.positive_class() {
            short.turn();
        }
        Ok(short)
    }
}

impl<L: Ord + Clone> Scatter<L> {
    /// The scatter of the columns that [`Lda::stepwise`] chooses.
    pub(crate) fn shortened(&self, most: usize) -> Result<Self> {
        let columns = choose_columns(self, most)?;
        let mut short = self.of_columns(&columns);
        // Selecting twice repeats the first steps of the first selection, so its candidates are kept.
        let choice = match self.choice.as_deref() {
            Some(first) => ColumnChoice {
                most: most.min(first.most),
                candidates: first.candidates.clone(),
                columns: columns.iter().map(|&at| first.columns[at]).collect(),
            },
            None => ColumnChoice { most, candidates: self.schema.clone(), columns },
        };
        short.choice = Some(Arc::new(choice));
        Ok(short)
    }
}
