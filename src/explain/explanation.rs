//! The result: the model that predicts, and how well it does.

use nalgebra::DMatrix;

use super::effect::{Effect, importances};
use super::fit::{Fit, Problem};
use super::nested::{NestedView, characters, own_axis};
use super::reason::Reason;
use crate::base::error::Result;
use crate::base::parallel;
use crate::decomposition::VarianceDecomposition;
use crate::decomposition::class_table::{ClassTable, Prediction};
use crate::input::bins::Bins;
use crate::input::observations::Observations;
use crate::input::table::Table;

/// What an [`Explainer`](crate::Explainer) found: the mean, a few lookup tables, and how much they
/// explain on new rows.
///
/// The tables that are shown are the ones that predict. `Display` sums them up on one screen, with
/// the reason for each column that is left out. With the `serde` feature it stores and loads whole.
///
/// ```
/// use condmean::{Explainer, Table};
///
/// let grams: Vec<f64> = (0..100).map(f64::from).collect();
/// let postage: Vec<f64> = (0..100).map(|grams| if grams < 20 { 1.0 } else { 3.0 }).collect();
/// let table = Table::new().with_numbers("grams", &grams)?;
/// let found = Explainer::new().explain(&postage, &table, ["grams"])?;
/// assert!((found.mean() - 2.6).abs() < 1e-12);
/// assert!(found.to_string().contains("grams < 20: -1.6, grams ≥ 20: +0.4"));
/// # Ok::<(), condmean::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Explanation {
    pub(super) mean: f64,
    pub(super) limits: (f64, f64),
    pub(super) effects: Vec<Effect>,
    pub(super) left_out: Vec<String>,
    /// One for each column left out. Format 1 stored none.
    pub(super) reasons: Vec<Option<Reason>>,
    pub(super) share: Option<f64>,
    pub(super) standard_error: Option<f64>,
    /// The column of dates, and the share on its latest rows.
    pub(super) on_latest_rows: Option<(String, f64)>,
    /// A row that holds most of the variance, and its share of that.
    pub(super) dominant_row: Option<(usize, f64)>,
    pub(super) nested: NestedView,
}

impl Explanation {
    /// Fits all the rows. The figures on new rows are filled in later.
    pub(super) fn new(
        problem: &Problem<'_>,
        observations: &Observations<'_>,
        table: &Table,
    ) -> Result<Self> {
        let (sample, columns) = (&problem.sample, &problem.columns);
        let fit = Fit::with_reasons(problem)?;
        let mut effects = Vec::new();
        for (table, importance) in
            fit.tables.iter().zip(importances(fit.tables.iter().map(|table| table.variance)))
        {
            effects.push(Effect { importance, ..Effect::from_fit(table, &fit, problem)? });
        }
        effects.sort_by(|left, right| right.importance.total_cmp(&left.importance));

        // A date is left out only if all its parts are, and the most telling reason is given.
        let (mut left_out, mut reasons) = (Vec::new(), Vec::new());
        let of_parts = Vec::from_iter(
            columns.iter().map(|column| column.source).zip(fit.reasons.iter().copied()),
        );
        for parts in of_parts.chunk_by(|left, right| left.0 == right.0) {
            let all: Option<Vec<Reason>> = parts.iter().map(|&(_, reason)| reason).collect();
            if let Some(all) = all {
                left_out.push(parts[0].0.into());
                reasons.push(
                    all.into_iter().reduce(|best, next| if next > best { next } else { best }),
                );
            }
        }
        let row_count = sample.weights.iter().map(|&weight| sample.row_count(weight)).sum();
        let restored = |value: f64| sample.whole.mean() + sample.unit * (value - fit.mean);
        Ok(Self {
            mean: sample.whole.mean(),
            limits: (restored(fit.limits.0), restored(fit.limits.1)),
            nested: NestedView::new(&effects, observations, table, row_count)?,
            effects,
            left_out,
            reasons,
            share: None,
            standard_error: None,
            on_latest_rows: None,
            dominant_row: sample.dominant_row(),
        })
    }

    /// The share of the variance that [`predict`](Self::predict) explains on new rows, or new
    /// clusters: 1 − Σ w·(x − guess)² / Σ w·(x − mean)², where each guess comes from a whole
    /// fit that never saw the row. If nothing was chosen, it is the share of the mean alone.
    ///
    /// `None` for summarised rows, a constant response or a single cluster.
    #[must_use]
    pub fn cross_validated_share(&self) -> Option<f64> {
        self.share
    }

    /// The standard error of that share. `None` also if the clusters are too few to give one.
    #[must_use]
    pub fn standard_error(&self) -> Option<f64> {
        self.standard_error
    }

    /// R² on the latest fifth of the rows, about their own mean, from a fit to the earlier ones.
    ///
    /// Random folds fill in between known dates, so they flatter a forecast. This share does not.
    /// The rows are ordered by the first column of dates, and without one it is `None`.
    ///
    /// ```
    /// use condmean::{Explainer, Table};
    ///
    /// // Simulated sales, with a weekly cycle and a rise near the end.
    /// let days: Vec<i32> = (19_000..19_400).collect();
    /// let sales = days.iter().map(|day| f64::from(day % 7 + 10 * i32::from(*day >= 19_350)));
    /// let table = Table::new().with_dates("day", &days)?;
    /// let found = Explainer::new().explain(&sales.collect::<Vec<_>>(), &table, ["day"])?;
    /// assert!(found.cross_validated_share() > Some(0.95));
    /// assert!(found.latest_share().unwrap() < 0.0);
    /// # Ok::<(), condmean::Error>(())
    /// ```
    #[must_use]
    pub fn latest_share(&self) -> Option<f64> {
        self.on_latest_rows.as_ref().map(|&(_, share)| share)
    }

    /// The weighted mean of the response, from which every guess starts.
    #[must_use]
    pub fn mean(&self) -> f64 {
        self.mean
    }

    /// The lookup tables, the most important first.
    #[must_use]
    pub fn effects(&self) -> &[Effect] {
        &self.effects
    }

    /// The lowest and the highest guess. A sum of shifts beyond one of them is brought back to it.
    ///
    /// They are the lowest and highest sums among the fitted rows. Where those overshoot every
    /// response that was seen, as a rate below 0 does, the limit is the mean of the rows beyond it.
    #[must_use]
    pub fn limits(&self) -> (f64, f64) {
        self.limits
    }

    /// The columns that were offered but not chosen, in the order given.
    #[must_use]
    pub fn left_out(&self) -> &[String] {
        &self.left_out
    }

    /// Why a column is [left out](Self::left_out), as in the example of [`Reason`]. `None` if it is
    /// not, or if this explanation was stored in format 1.
    #[must_use]
    pub fn reason(&self, column: &str) -> Option<Reason> {
        self.reasons[self.left_out.iter().position(|name| name == column)?]
    }

    /// The bins of a chosen numeric column: those of its own effect, or else of a joint one.
    #[must_use]
    pub fn bins(&self, name: &str) -> Option<&Bins> {
        own_axis(&self.effects, name)?.bins()
    }

    /// Each row's shift from each effect: a row of the matrix for each row of `table`, and a column
    /// for each of the [`effects`](Self::effects). The mean plus a row's sum is its guess, unless
    /// that is beyond the [`limits`](Self::limits).
    ///
    /// # Errors
    /// As for [`predict`](Self::predict).
    ///
    /// ```
    /// use condmean::{Character, Explainer, Table};
    ///
    /// let bit = |name, bit: u32| Character::new(name, (0..400).map(|row| row >> bit & 1));
    /// let table = Table::new().with_character(bit("ones", 0)?)?.with_character(bit("twos", 1)?)?;
    /// let x: Vec<f64> = (0..400).map(|row| f64::from(row % 4)).collect();
    /// let found = Explainer::new().explain(&x, &table, ["ones", "twos"])?;
    ///
    /// // Row 2 is the mean 1.5, plus 1 for having a two, less 0.5 for having no one.
    /// let parts = found.contributions(&table)?;
    /// assert!((parts[(2, 0)] - 1.0).abs() < 1e-4 && (parts[(2, 1)] + 0.5).abs() < 1e-4);
    /// # Ok::<(), condmean::Error>(())
    /// ```
    pub fn contributions(&self, table: &Table) -> Result<DMatrix<f64>> {
        let mut parts = DMatrix::zeros(table.row_count(), self.effects.len());
        self.for_each_effect(table, |at, shifts| parts.column_mut(at).copy_from_slice(shifts))?;
        Ok(parts)
    }

    /// Guesses new rows. Columns are found by name, and numbers and dates are given as they are:
    /// keep an `f32` column `f32`, since `4.1_f32` widened is below a cut at 4.1.
    ///
    /// The `mean` is the overall mean plus one shift from each effect, within the
    /// [`limits`](Self::limits). A label that was never seen gets the shift of the rare ones, or
    /// none if there were none, and the other columns still count. `depth` and `size` are those of
    /// the row's deepest class in the [`class_table`](Self::class_table).
    ///
    /// # Errors
    /// A chosen column is absent or of another kind, or as for [`ClassTable::predict`].
    ///
    /// ```
    /// use condmean::{Explainer, Table};
    ///
    /// let weight: Vec<f64> = (0..100).map(f64::from).collect();
    /// let postage: Vec<f64> = (0..100).map(|grams| if grams < 20 { 1.0 } else { 3.0 }).collect();
    /// let table = Table::new().with_numbers("weight", &weight)?;
    /// let found = Explainer::new().explain(&postage, &table, ["weight"])?;
    ///
    /// let guesses = found.predict(&Table::new().with_numbers("weight", &[Some(250.0), None])?)?;
    /// assert!((guesses[0].mean - 3.0).abs() < 1e-9 && (guesses[1].mean - 2.6).abs() < 1e-9);
    /// assert_eq!([guesses[0].depth, guesses[1].depth], [1, 0]);
    /// # Ok::<(), condmean::Error>(())
    /// ```
    pub fn predict(&self, table: &Table) -> Result<Vec<Prediction>> {
        let mut sums = vec![0.0; table.row_count()];
        self.for_each_effect(table, |_, shifts| {
            sums.iter_mut().zip(shifts).for_each(|(sum, shift)| *sum += shift)
        })?;
        let characters = characters(&self.effects, self.class_table().names(), table)?;
        let mut guesses = match characters.is_empty() {
            true => vec![self.class_table().predict_row(&[])?; table.row_count()],
            false => self.class_table().predict(&characters)?,
        };
        for (guess, sum) in guesses.iter_mut().zip(sums) {
            guess.mean = (self.mean + sum).clamp(self.limits.0, self.limits.1);
        }
        Ok(guesses)
    }

    /// Calls `take(position, shifts)` for the effects in order. They are looked up as many at a
    /// time as there are threads, which bounds the memory.
    fn for_each_effect(&self, table: &Table, mut take: impl FnMut(usize, &[f64])) -> Result<()> {
        let size = if table.row_count() > parallel::GRAIN { parallel::threads() } else { 1 };
        for (batch, effects) in self.effects.chunks(size).enumerate() {
            let all = parallel::map(effects.len(), 1, |at| effects[at].shifts(table));
            for (at, shifts) in all.into_iter().enumerate() {
                take(batch * size + at, &shifts?);
            }
        }
        Ok(())
    }

    /// The paper's view of the chosen columns: a term for each, in the order of a
    /// [`SooRanker`](crate::SooRanker), with the levels and bins of its own effect.
    ///
    /// These rows chose the columns and the cuts, so every share in it flatters, even the held-out
    /// ones. For the answer, see [`cross_validated_share`](Self::cross_validated_share).
    #[must_use]
    pub fn decomposition(&self) -> &VarianceDecomposition {
        &self.nested.decomposition
    }

    /// For each term of the [`decomposition`](Self::decomposition), its column's part of what is
    /// explained: the [importance](Effect::importance) of its own effect, plus an equal share of
    /// each joint one that it is in. The parts add up to 1.
    ///
    /// ```
    /// use condmean::{Character, Explainer, Table};
    ///
    /// let bit = |name, bit: u32| Character::new(name, (0..400).map(|row| row >> bit & 1));
    /// let table = Table::new().with_character(bit("ones", 0)?)?.with_character(bit("twos", 1)?)?;
    /// let x: Vec<f64> = (0..400).map(|row| f64::from(row % 4)).collect();
    /// let found = Explainer::new().explain(&x, &table, ["ones", "twos"])?;
    /// assert_eq!(found.decomposition().terms()[0].name(), "twos");
    /// assert!((found.importances()[0] - 0.8).abs() < 0.01);
    /// # Ok::<(), condmean::Error>(())
    /// ```
    #[must_use]
    pub fn importances(&self) -> &[f64] {
        &self.nested.importances
    }

    /// The classes of the decomposition down to the [`leading_depth`](Self::leading_depth), with
    /// their own means and spreads. [`ClassTable::contributors`] lists those that drive it.
    #[must_use]
    pub fn class_table(&self) -> &ClassTable {
        &self.nested.class_table
    }

    /// The number of the decomposition's terms whose classes are still large enough to read: there
    /// are at most √rows of them. It is at least 1 if anything was chosen.
    #[must_use]
    pub fn leading_depth(&self) -> usize {
        self.nested.leading_depth
    }
}
