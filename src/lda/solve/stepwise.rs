//! Forward stepwise selection of whole columns by Wilks' lambda, Λ = det Sw / det(Sw + Sb).
//!
//! Adding a feature multiplies Λ by the ratio of its residuals in two Cholesky factors, those of Sw and of
//! Sw + Sb, so no step solves anything anew. Selection stops by a Bonferroni bound on the F-to-enter.

use std::ops::Range;

use super::exact::{MARGIN, is_nearly_dependent, is_significant};
use super::factor::Factor;
use super::scaled::{EQUAL_MEANS, Scaled, TOLERANCE};
use super::wilks::rao_test;
use crate::base::error::Result;
use crate::base::f_test::FTest;
use crate::lda::scatter::Scatter;
use crate::lda::scatter::clustering::Clustering;

/// How often a column of noise may follow the real ones into a short rule: the usual 5%.
const FALSE_ENTRY: f64 = 0.05;

/// One step of [`Scatter::stepwise_order`].
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct WilksStep {
    /// The first feature of the column taken.
    pub feature: usize,
    /// The column's name, as [`Table::features`](crate::Table::features) takes it.
    pub name: String,
    /// det Sw / det(Sw + Sb), on the features taken so far.
    pub lambda: f64,
    /// The F-to-enter: [Rao's test](crate::Lda::wilks_test) of Λ after / Λ before. Its p-value is that
    /// of a column named in advance, and too small for the best of several. `None` where lambda
    /// reaches 0, for rows in [clusters](crate::Features::clusters), and for columns that were
    /// [chosen](crate::Lda::stepwise).
    pub test: Option<FTest>,
}

impl<L> Scatter<L> {
    /// Orders the columns: each step takes the one that lowers Wilks' lambda the most, as
    /// SOO takes the character that lowers the remainder the most. The earliest wins a tie.
    /// [`Lda::stepwise`](crate::Lda::stepwise) gives the model of the first few.
    ///
    /// A table's column enters with all its features. So that many levels are no advantage, columns
    /// with different numbers of features are compared by √χ² minus its mean under the null hypothesis,
    /// where χ² is Bartlett's statistic for the fall in lambda. Constant and dependent columns are left
    /// out. The order ends if lambda reaches 0.
    ///
    /// # Errors
    /// As for [`Lda::fit`](crate::Lda::fit).
    ///
    /// ```
    /// use condmean::{Features, Lda};
    ///
    /// let rows = [[1.0, 0.0], [3.0, 1.0], [2.0, 4.0], [1.0, 5.0]];
    /// let lda = Lda::fit(Features::row_major(rows.as_flattened(), 2), &[0, 0, 1, 1])?;
    /// let steps = lda.scatter().stepwise_order()?;
    /// assert!(steps[0].feature == 1 && (steps[0].lambda - 1.0 / 17.0).abs() < 1e-12);
    /// assert!((steps[0].test.unwrap().f - 32.0).abs() < 1e-9);
    /// # Ok::<(), condmean::Error>(())
    /// ```
    pub fn stepwise_order(&self) -> Result<Vec<WilksStep>> {
        let scaled = Scaled::new(self, TOLERANCE)?;
        let columns = self.schema.columns();
        let mut steps = Vec::new();
        let mut lambda = 1.0;
        for step in Selection::new(&scaled, &columns, None) {
            lambda *= step.ratio;
            let test = step.test(scaled.degrees_of_freedom).filter(|_| self.is_testable());
            let feature = columns[step.column].start;
            let name = self.schema.column_name(step.column);
            steps.push(WilksStep { feature, name, lambda, test });
            if step.ratio == 0.0 {
                break;
            }
        }
        Ok(steps)
    }
}

/// The positions of the columns that [`Lda::stepwise`](crate::Lda::stepwise) takes, in rising order.
pub(crate) fn choose_columns<L>(scatter: &Scatter<L>, most: usize) -> Result<Vec<usize>> {
    let scaled = Scaled::new(scatter, TOLERANCE)?;
    let columns = scatter.schema.columns();
    let clustering = scatter.clustering_or_worst();
    let mut chosen = Vec::new();
    let rows = scatter.row_count as f64;
    let classes = scaled.counts.len() as f64;
    for step in Selection::new(&scaled, &columns, clustering.as_ref()).take(most) {
        let residual_df = rows / step.design_effect - classes;
        let most_df =
            clustering.as_ref().zip(scatter.cluster_count).map_or(f64::INFINITY, |(own, count)| {
                own.effect_df(step.correlation, count as f64, classes)
            });
        let candidates = (columns.len() - chosen.len()) as f64;
        let is_real = match step.test(residual_df) {
            Some(test) => FTest::new(test.f, (test.df.0, test.df.1.min(most_df)))
                .is_some_and(|test| test.p_value * candidates < FALSE_ENTRY),
            None => step.ratio == 0.0 && step.spare_rows(residual_df) > 0.0,
        };
        if !(is_real || chosen.is_empty()) {
            break;
        }
        chosen.push(step.column);
        // A separator of two classes leaves nothing to decide.
        if step.ratio == 0.0 && scaled.counts.len() == 2 {
            break;
        }
    }
    chosen.sort_unstable();
    if chosen.is_empty() { Err(EQUAL_MEANS) } else { Ok(chosen) }
}

/// What one column would add to those taken so far.
struct EnteringColumn {
    column: usize,
    /// Λ after / Λ before.
    ratio: f64,
    /// The rank before it, and what it adds to that.
    rank: usize,
    width: usize,
    /// K − 1.
    contrasts: f64,
    /// Its intracluster correlation, and how many of its rows are worth one independent row.
    correlation: f64,
    design_effect: f64,
}

impl EnteringColumn {
    fn spare_rows(&self, residual_df: f64) -> f64 {
        residual_df - (self.rank + self.width) as f64
    }

    fn test(&self, residual_df: f64) -> Option<FTest> {
        rao_test(
            -self.ratio.ln() + 0.0,
            self.width as f64,
            self.contrasts,
            residual_df - self.rank as f64,
        )
    }

    /// Its significance on Fisher's nearly normal scale, which unlike a p-value does not underflow.
    ///
    /// The mean of √χ² is √(df − ½ + 1/(8·df)), to within 1%. Fisher's own √(df − ½) is too low for
    /// one degree of freedom, and would let a number of noise beat a factor of noise in 53% of tables.
    fn significance(&self, residual_df: f64) -> f64 {
        let width = self.width as f64;
        let spare = self.spare_rows(residual_df);
        if self.ratio == 0.0 {
            // Without a row to spare, any column parts any classes.
            return if spare > 0.0 { f64::MAX } else { f64::MIN };
        }
        let rows = spare + (width + self.contrasts - 1.0) / 2.0;
        let df = width * self.contrasts;
        (-rows * self.ratio.ln()).max(0.0).sqrt() - (df - 0.5 + 0.125 / df).sqrt()
    }
}

/// The columns in the order in which they enter.
struct Selection<'a> {
    scaled: &'a Scaled<'a>,
    columns: &'a [Range<usize>],
    /// With this, columns are compared by their evidence, and not by lambda alone.
    clustering: Option<&'a Clustering>,
    waiting: Vec<usize>,
    /// The factors of Sw and of Sw + Sb, on the features taken so far.
    within: Factor,
    total: Factor,
}

impl<'a> Selection<'a> {
    fn new(
        scaled: &'a Scaled<'a>,
        columns: &'a [Range<usize>],
        clustering: Option<&'a Clustering>,
    ) -> Self {
        let within = Factor::new(scaled.within_scatter());
        let total = Factor::new(scaled.total_scatter());
        Self { scaled, columns, clustering, waiting: (0..columns.len()).collect(), within, total }
    }

    fn features_of(&self, column: usize) -> impl Iterator<Item = usize> + use<'a> {
        let scales = &self.scaled.scales;
        self.columns[column].clone().filter(|&feature| scales[feature] > 0.0)
    }

    /// What a feature with these two residuals multiplies lambda by, or `None` if it is dependent.
    fn ratio(&self, feature: usize, inside: f64, all: f64, rank: usize) -> Option<f64> {
        if inside <= self.scaled.within_rounding(feature, rank) {
            return (all > MARGIN * self.scaled.rounding(feature, 1.0, rank)).then_some(0.0);
        }
        // Rounding can make the total residual seem the smaller.
        Some(inside / all.max(inside))
    }

    /// The mean intracluster correlation of what the columns so far leave of this one's features.
    ///
    /// They are taken to explain none of the part that a cluster shares. Otherwise a near copy of one of
    /// them, which differs by an error for each cluster, would seem to vary from row to row. So small
    /// a shared part can also hide in the noise of what they do explain, for which two standard errors
    /// are allowed. That of a correlation near 0 is √(2/(N·m)).
    fn correlation(&self, column: usize, clustering: &Clustering) -> f64 {
        let error = (2.0 / (self.scaled.degrees_of_freedom * clustering.size)).sqrt();
        let of_residual = |feature: usize| {
            let all = self.scaled.within[feature];
            let residual = self.within.residuals[feature];
            let shared = clustering.of_features[feature] * all + 2.0 * error * (all - residual);
            if residual > shared { shared / residual } else { 1.0 }
        };
        self.features_of(column).map(of_residual).sum::<f64>()
            / self.features_of(column).count().max(1) as f64
    }

    /// `None` for a column that adds nothing.
    fn candidate(&self, column: usize) -> Option<EnteringColumn> {
        let rank = self.within.pivots.len();
        let contrasts = self.scaled.counts.len() as f64 - 1.0;
        let correlation = self.clustering.map_or(0.0, |own| self.correlation(column, own));
        let design_effect = self.clustering.map_or(1.0, |own| own.design_effect(correlation));
        let with = |ratio, width| EnteringColumn {
            column,
            ratio,
            rank,
            width,
            contrasts,
            correlation,
            design_effect,
        };
        if self.columns[column].len() <= 1 {
            let feature = self.features_of(column).next()?;
            let ratio = self.ratio(
                feature,
                self.within.residuals[feature],
                self.total.residuals[feature],
                rank,
            )?;
            return Some(with(ratio, usize::from(ratio > 0.0)));
        }
        let features = Vec::from_iter(self.features_of(column));
        let [mut within, mut total] =
            [&self.within, &self.total].map(|own| own.residual_block(&features));
        let mut product = None;
        for (at, &feature) in features.iter().enumerate() {
            let rank = rank + within.pivots.len();
            let Some(ratio) = self.ratio(feature, within.residuals[at], total.residuals[at], rank)
            else {
                continue;
            };
            *product.get_or_insert(1.0) *= ratio;
            if ratio > 0.0 {
                within.pivot(at);
                total.follow(&within);
            }
        }
        Some(with(product?, within.pivots.len()))
    }

    /// Takes the features of `column` that pass the rule of rank, and says whether any did.
    fn enter(&mut self, column: usize) -> bool {
        let scaled = self.scaled;
        let rank = self.within.pivots.len();
        for feature in self.features_of(column) {
            let Self { within, total, .. } = self;
            if within.residuals[feature] > scaled.within_rounding(feature, within.pivots.len())
                && (!is_nearly_dependent(scaled, within, feature)
                    || is_significant(scaled, within, total, feature))
            {
                within.pivot(feature);
                total.follow(within);
            }
        }
        self.within.pivots.len() > rank
    }
}

impl Iterator for Selection<'_> {
    type Item = EnteringColumn;

    fn next(&mut self) -> Option<EnteringColumn> {
        loop {
            let candidates = self.waiting.iter().filter_map(|&column| self.candidate(column));
            let ranked = candidates.map(|own| {
                (own.significance(self.scaled.degrees_of_freedom / own.design_effect), own)
            });
            let better = |best: (f64, _), next: (f64, _)| {
                if next.0 - best.0 > 1e-10 * (1.0 + best.0.abs()) { next } else { best }
            };
            let (_, best) = ranked.reduce(better)?;
            self.waiting.retain(|&column| column != best.column);
            if self.enter(best.column) || best.ratio == 0.0 {
                return Some(best);
            }
        }
    }
}
