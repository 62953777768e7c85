//! The result: the model that predicts, and how well it does.

use nalgebra::DMatrix;

use super::axis::Axis;
use super::calendar::Field;
use super::effect::Effect;
use super::fitted::Fit;
use super::left_out::reasons;
use super::link::{InverseLink, Link};
use super::nested::NestedView;
use super::problem::Problem;
use super::reason::Reason;
use super::totals::add_times;
use crate::base::error::Result;
use crate::base::parallel;
use crate::base::real::narrow;
use crate::decomposition::VarianceDecomposition;
use crate::decomposition::class_table::{ClassTable, Prediction};
use crate::input::bins::Bins;
use crate::input::observations::Observations;
use crate::input::table::Table;

/// What an [`Explainer`](crate::Explainer) found: the mean, a few lookup tables, and how much they
/// explain on new rows.
///
/// The tables that are shown are the ones that predict, and [`Effect`] says how. `Display` sums them up on one screen, with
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
    pub(super) inverse: InverseLink,
    /// Format 3 counted a trend like any other number, and took the tangent only above the highest sum. Its
    /// models must predict as they did.
    pub(super) has_format_3_cap: bool,
    pub(super) effects: Vec<Effect>,
    pub(super) left_out: Vec<String>,
    /// One for each column left out. Format 1 stored none.
    pub(super) reasons: Vec<Option<Reason>>,
    pub(super) on_new_rows: OnNewRows,
    pub(super) remarks: Remarks,
    pub(super) nested: NestedView,
}

/// What the checks on other rows gave.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct OnNewRows {
    pub(super) share: Option<f64>,
    pub(super) standard_error: Option<f64>,
    pub(super) area: Option<f64>,
    /// The column of dates, and the share on its latest rows.
    pub(super) latest: Option<(String, f64)>,
}

/// What a reader must know about the rows.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Remarks {
    /// A row that holds most of the variance, and its share of that.
    pub(super) dominant_row: Option<(usize, f64)>,
    /// Whether the fit leaves that row out.
    pub(super) is_set_aside: bool,
    pub(super) copies: u64,
    /// A row that holds most of the error on new rows, and the share if it were predicted exactly.
    pub(super) worst_row: Option<(usize, f64)>,
    /// The share of the variance that a column without a clear effect could still have.
    pub(super) unseen_share: Option<f64>,
}

/// Each row's sum of terms, before and after the [cap](InverseLink::cap) of the log link.
struct Sums {
    plain: Vec<f64>,
    capped: Vec<f64>,
}

impl Explanation {
    /// From a `fit` to all the rows. The figures on new rows are filled in later.
    pub(super) fn new(
        problem: &Problem<'_>,
        fit: &Fit,
        observations: &Observations<'_>,
        table: &Table,
    ) -> Result<Self> {
        let sample = &problem.sample;
        let columns = &problem.columns;
        let mut effects = Vec::new();
        let mut steps = Vec::new();
        for (table, importance) in fit.tables.iter().zip(fit.importances()) {
            effects.push(Effect::from_fit(table, importance, fit, problem)?);
            if let Some(cutting) = table.as_steps(problem) {
                steps.push(Axis::new(&columns[table.columns[0]], &cutting)?);
            }
        }
        effects.sort_by(|left, right| right.importance.total_cmp(&left.importance));

        // A date is left out only if all its fields are, and the most telling reason is given.
        let (of_fields, unseen_share) = reasons(problem, fit)?;
        let mut of_fields = of_fields.into_iter();
        let mut left_out = Vec::new();
        let mut reasons = Vec::new();
        for fields in columns.chunk_by(|left, right| left.source == right.source) {
            let all = Vec::from_iter(of_fields.by_ref().take(fields.len()));
            if !all.contains(&None) {
                left_out.push(fields[0].source.clone());
                reasons.extend(
                    all.into_iter().reduce(|best, next| if next > best { next } else { best }),
                );
            }
        }
        Ok(Self {
            inverse: fit.inverse,
            has_format_3_cap: false,
            nested: NestedView::new(&effects, &steps, observations, table, sample.row_count)?,
            effects,
            left_out,
            reasons,
            on_new_rows: OnNewRows::default(),
            remarks: Remarks {
                dominant_row: sample.dominant_row(),
                unseen_share,
                ..Remarks::default()
            },
        })
    }

    /// The cross-validated R²: the share of the variance that [`predict`](Self::predict) explains on new rows,
    /// or new clusters. It is 1 − Σ w·(x − prediction)² / Σ w·(x − mean)², where each prediction comes from a
    /// whole fit that never saw the row. If nothing was chosen, it is the share of the mean alone.
    ///
    /// `None` for summarised rows, a constant response or a single cluster.
    #[must_use]
    pub fn cross_validated_share(&self) -> Option<f64> {
        self.on_new_rows.share
    }

    /// The standard error of that share. `None` also if the clusters are too few to give one.
    #[must_use]
    pub fn standard_error(&self) -> Option<f64> {
        self.on_new_rows.standard_error
    }

    /// For a response of 0 and 1, the cross-validated AUC: the probability that a row of
    /// 1 gets a higher prediction than a row of 0. Only rows of one fold are compared.
    ///
    /// ```
    /// use condmean::{Explainer, Table};
    ///
    /// // Simulated failures: one part in ten when cold, and seven in ten when hot.
    /// let hot: Vec<f64> = (0..400).map(|row| f64::from(row % 2)).collect();
    /// let failed: Vec<f64> = (0..400).map(|row| f64::from(row / 2 % 10 < 1 + row % 2 * 6)).collect();
    /// let found = Explainer::new().explain(&failed, &Table::new().with_numbers("hot", &hot)?, ["hot"])?;
    /// assert!((found.cross_validated_area().unwrap() - 0.8125).abs() < 0.02);
    /// # Ok::<(), condmean::Error>(())
    /// ```
    #[must_use]
    #[doc(alias = "AUC")]
    pub fn cross_validated_area(&self) -> Option<f64> {
        self.on_new_rows.area
    }

    /// The number of rows that are copies or replicates of another, where rows repeat far more than chance would
    /// have it. Copies agree in every cell, and replicates in all but the response. Each set is then treated as
    /// a cluster.
    #[must_use]
    pub fn copied_rows(&self) -> u64 {
        self.remarks.copies
    }

    /// The index of a row that is left out of the fit and of every figure, since it looks mistyped:
    /// it holds over nine tenths of the variance, and the other rows' effects do not account for it.
    ///
    /// ```
    /// use condmean::{Explainer, Table};
    ///
    /// let size: Vec<f64> = (0..100).map(f64::from).collect();
    /// let mut price: Vec<f64> = (0..100).map(|row| f64::from(3 * row + row % 7)).collect();
    /// price[40] *= 1000.0;
    /// let found = Explainer::new().explain(&price, &Table::new().with_numbers("size", &size)?, ["size"])?;
    /// assert!(found.row_set_aside() == Some(40) && found.cross_validated_share() > Some(0.99));
    /// # Ok::<(), condmean::Error>(())
    /// ```
    #[must_use]
    pub fn row_set_aside(&self) -> Option<usize> {
        self.remarks.dominant_row.filter(|_| self.remarks.is_set_aside).map(|(row, _)| row)
    }

    /// R² on the latest fifth of the rows, about their own mean, from a fit to the earlier ones.
    ///
    /// Random folds fill in between known dates, so they are optimistic about a forecast. This share is not.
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
        self.on_new_rows.latest.as_ref().map(|&(_, share)| share)
    }

    /// The weighted mean of the response, from which every prediction starts.
    #[must_use]
    pub fn mean(&self) -> f64 {
        self.inverse.mean
    }

    /// Whether the effects add to the mean, or multiply it or its odds. [`Link`] has an example.
    #[must_use]
    pub fn link(&self) -> Link {
        self.inverse.link
    }

    /// The lookup tables, the most important first.
    #[must_use]
    pub fn effects(&self) -> &[Effect] {
        &self.effects
    }

    /// The lowest and the highest possible prediction. One beyond them is brought back to the nearer.
    ///
    /// Predictions keep the sign of a response that has just one, and stay within 0 and 1 if it does.
    /// Where there is no limit, it is `f64::MIN` or `f64::MAX`.
    #[must_use]
    pub fn limits(&self) -> (f64, f64) {
        self.inverse.limits
    }

    /// Under a log link, the highest prediction h of any fitted row, leaving out the trends of dates. It keeps
    /// predictions from exploding.
    ///
    /// Let t be what the trends add to a row's sum s, and b what the other [slopes beyond](Effect::slopes_beyond)
    /// their ranges add, or 0 if that is negative. The prediction is min(mean·e^(s − t − b), h)·(1 + b)·e^t.
    /// So growth in time goes on, and beyond its range any other number raises a prediction only linearly.
    ///
    /// An explanation that version 0.4 stored keeps its own rule, in which a trend counts like any number: where
    /// p = mean·e^s is above h, the prediction is h·(1 + min(ln(p/h), b)).
    #[must_use]
    pub fn highest_fitted_guess(&self) -> Option<f64> {
        self.inverse.highest_sum.map(|sum| self.inverse.prediction(sum))
    }

    /// The columns that were named but not chosen, in the order given.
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

    /// The bins that a chosen numeric column has in the [`decomposition`](Self::decomposition). They
    /// are those of its effect, or a few steps in place of that effect's slopes.
    #[must_use]
    pub fn bins(&self, name: &str) -> Option<&Bins> {
        self.nested.axes.iter().find(|axis| axis.name() == name)?.bins()
    }

    /// Whether each row of `table` has a number or a date, in a chosen column, that is beyond all
    /// those that were fitted. Its prediction is then an extrapolation. Formats 1 and 2 stored no ranges.
    ///
    /// # Errors
    /// A chosen column is absent or of another kind.
    ///
    /// ```
    /// use condmean::{Explainer, Table};
    ///
    /// let size: Vec<f64> = (50..150).map(f64::from).collect();
    /// let price: Vec<f64> = size.iter().map(|size| 3.0 * size).collect();
    /// let found = Explainer::new().explain(&price, &Table::new().with_numbers("size", &size)?, ["size"])?;
    /// let new = Table::new().with_numbers("size", &[80.0, 300.0])?;
    /// assert_eq!(found.beyond_range(&new)?, [false, true]);
    /// assert!((found.predict(&new)?[1].mean - 900.0).abs() < 0.01);
    /// # Ok::<(), condmean::Error>(())
    /// ```
    pub fn beyond_range(&self, table: &Table) -> Result<Vec<bool>> {
        let mut is_beyond = vec![false; table.row_count()];
        for axis in
            self.nested.axes.iter().filter(|axis| !axis.field.is_cycle() && !axis.spans.is_empty())
        {
            let epsilon = table.column(&axis.source)?.epsilon;
            let [low, high] = axis.ends().map(|end| narrow(end, epsilon));
            for (is_beyond, &number) in is_beyond.iter_mut().zip(&*axis.numbers(table)?) {
                *is_beyond |= number < low || number > high;
            }
        }
        Ok(is_beyond)
    }

    /// What each effect adds to each row's prediction, in the response's units: a row of the matrix for each
    /// row of `table`, and a column for each of the [`effects`](Self::effects). The mean plus a row's
    /// sum is its prediction. Under a link, or at a limit, a row's terms are scaled alike to make that so.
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
    /// let terms = found.contributions(&table)?;
    /// assert!((terms[(2, 0)] - 1.0).abs() < 1e-4 && (terms[(2, 1)] + 0.5).abs() < 1e-4);
    /// # Ok::<(), condmean::Error>(())
    /// ```
    pub fn contributions(&self, table: &Table) -> Result<DMatrix<f64>> {
        let mut terms = DMatrix::zeros(table.row_count(), self.effects.len());
        let Sums { plain, capped } =
            self.sums(table, |at, of_rows| terms.column_mut(at).copy_from_slice(of_rows))?;
        let chord = |(sum, capped): (f64, f64)| {
            if capped < sum && sum != 0.0 {
                self.inverse.deviation(capped) / sum
            } else {
                self.inverse.chord(sum)
            }
        };
        let chords = Vec::from_iter(plain.into_iter().zip(capped).map(chord));
        for column in terms.as_mut_slice().chunks_mut(chords.len().max(1)) {
            for (term, chord) in column.iter_mut().zip(&chords) {
                *term *= chord;
            }
        }
        Ok(terms)
    }

    /// Predicts new rows. Columns are found by name, and numbers and dates are given as they are:
    /// keep an `f32` column `f32`, since `4.1_f32` widened is below a cut at 4.1.
    ///
    /// The `mean` comes from the overall mean and one term from each [`Effect`], by the [`Link`] and within the
    /// [`limits`](Self::limits). A label that was never seen gets the value of the rare ones, or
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
    /// let predictions = found.predict(&Table::new().with_numbers("weight", &[Some(250.0), None])?)?;
    /// assert!((predictions[0].mean - 3.0).abs() < 1e-9 && (predictions[1].mean - 2.6).abs() < 1e-9);
    /// assert_eq!([predictions[0].depth, predictions[1].depth], [1, 0]);
    /// # Ok::<(), condmean::Error>(())
    /// ```
    pub fn predict(&self, table: &Table) -> Result<Vec<Prediction>> {
        let sums = self.sums(table, |_, _| ())?.capped;
        let axes = &self.nested.axes[..self.class_table().names().len()];
        let characters: Vec<_> =
            axes.iter().map(|axis| axis.character(table)).collect::<Result<_>>()?;
        let mut predictions = if characters.is_empty() {
            vec![self.class_table().predict_row(&[])?; table.row_count()]
        } else {
            self.class_table().predict(&characters)?
        };
        for (prediction, sum) in predictions.iter_mut().zip(sums) {
            prediction.mean = self.inverse.prediction(sum);
        }
        Ok(predictions)
    }

    /// Each row's sum of terms. Calls `take(position, values)` for the effects in order, which are
    /// looked up as many at a time as there are threads. That bounds the memory.
    fn sums(&self, table: &Table, mut take: impl FnMut(usize, &[f64])) -> Result<Sums> {
        let [mut plain, mut trends, mut beyond] =
            std::array::from_fn(|_| vec![0.0; table.row_count()]);
        let size = if table.row_count() > parallel::GRAIN { parallel::threads() } else { 1 };
        for (batch, effects) in self.effects.chunks(size).enumerate() {
            let all = parallel::map(effects.len(), 1, |at| effects[at].values(table));
            for (at, values) in all.into_iter().enumerate() {
                let values = values?;
                add_times(&mut plain, 1.0, &values);
                take(batch * size + at, &values);
                let ([axis], Link::Log) = (&effects[at].axes[..], self.link()) else { continue };
                if axis.field == Field::Trend && !self.has_format_3_cap {
                    add_times(&mut trends, 1.0, &values);
                } else if let Some(slopes) = &effects[at].slopes {
                    slopes.add_rises_beyond(&mut beyond, &axis.numbers(table)?);
                }
            }
        }
        let mut capped = plain.clone();
        self.inverse.cap(&mut capped, &trends, &beyond, self.has_format_3_cap);
        Ok(Sums { plain, capped })
    }

    /// The paper's view of the chosen columns: a term for each, in the order of a
    /// [`SooRanker`](crate::SooRanker), with the levels of its own effect, or its [`bins`](Self::bins).
    ///
    /// These rows chose the columns and the cuts, so every share in it is optimistic, even the held-out
    /// ones. For the answer, see [`cross_validated_share`](Self::cross_validated_share).
    #[must_use]
    pub fn decomposition(&self) -> &VarianceDecomposition {
        &self.nested.decomposition
    }

    /// For each term of the [`decomposition`](Self::decomposition), its column's
    /// importance: the [importance](Effect::importance) of its own effect, plus an equal share of
    /// each interaction that it is in. They add up to 1.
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
