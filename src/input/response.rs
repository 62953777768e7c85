//! The numeric variable, with its weights.

use std::marker::PhantomData;

use super::character::{Character, check_lengths};
use super::partition::Partition;
use crate::base::moments::Moments;
use crate::base::real::{Floats, Real};
use crate::error::{Error, Result, check_length, check_limit, check_rows};

/// Above 2⁵³ an `f64` can no longer count.
pub(crate) const MOST_FREQUENCY: f64 = ((1_u64 << 53) - 1) as f64;

/// The variable to explain: borrowed values, with any frequencies, sampling weights or clusters.
///
/// Wherever a `Response` goes, a borrowed `Vec`, array or slice of `f32` or `f64` goes
/// too. A row of weight 0 counts for nothing.
///
/// # Errors
/// The call that uses the response checks it, and refuses: no rows; columns of different
/// lengths; a value that is not finite; a negative or non-finite weight; weights that are
/// all 0; a fractional frequency; two sets of weights; a variance beyond the range of `f64`.
///
/// ```
/// use condmean::{Response, VarianceDecomposition};
///
/// let response = Response::new(&[9.0, -6.0, 3.0]).frequencies(&[1.0, 2.0, 3.0]);
/// assert_eq!(VarianceDecomposition::new(response, &[])?.mean(), 1.0);
/// # Ok::<(), condmean::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Response<'a, T = f64> {
    observations: Observations<'a>,
    weighted_twice: bool,
    precision: PhantomData<T>,
}

impl<'a, T: Real> Response<'a, T> {
    /// Values that each count once.
    pub fn new(values: &'a [T]) -> Self {
        Self::from_values(Values::Plain(T::floats(values)))
    }

    /// Rows that an engine has summarised: for each group of `GROUP BY` the characters,
    /// its `count`, `avg` and `var_pop`. A group may appear more than once.
    ///
    /// Results equal those from the rows themselves. What needs the rows (residuals,
    /// components, clusters, folds, shuffles and resamples) is refused. So is a negative variance,
    /// or a positive one for a group of one row, unless it is within the rounding of the squared
    /// mean: that is read as 0.
    ///
    /// ```
    /// use condmean::{Character, Response, VarianceDecomposition};
    ///
    /// // The rows 1, 3 of group a and 5, 7 of group b.
    /// let groups = Response::summarised(&[2.0, 2.0], &[2.0, 6.0], &[1.0, 1.0]);
    /// let parts = VarianceDecomposition::new(groups, &[Character::new("group", ["a", "b"])?])?;
    /// assert_eq!((parts.total(), parts.remainder()), (5.0, 1.0));
    /// # Ok::<(), condmean::Error>(())
    /// ```
    pub fn summarised(counts: &'a [T], means: &'a [T], variances: &'a [T]) -> Self {
        let [counts, means, variances] = [counts, means, variances].map(T::floats);
        Self::from_values(Values::Summarised { counts, means, variances })
    }

    /// Whole-number counts. Frequency 3 is three rows in every result, and holding out
    /// removes one of them.
    pub fn frequencies<W: Real>(self, counts: &'a [W]) -> Self {
        self.weighted(|values| Values::Counted { values, counts: W::floats(counts) })
    }

    /// Survey or importance weights, of which only the ratios matter. Holding out removes
    /// the whole row, as if it were a [cluster](Self::clusters), and F tests are refused.
    ///
    /// ```
    /// use condmean::{Response, VarianceDecomposition};
    ///
    /// let response = Response::new(&[0.0, 4.0]).sampling_weights(&[0.75, 0.25]);
    /// let variance = VarianceDecomposition::new(response, &[])?.total();
    /// assert!((variance - 3.0).abs() < 1e-12);
    /// # Ok::<(), condmean::Error>(())
    /// ```
    pub fn sampling_weights<W: Real>(self, weights: &'a [W]) -> Self {
        self.weighted(|values| Values::Sampled { values, weights: W::floats(weights), unit: 1.0 })
    }

    /// Groups of rows that are not independent of each other: a country's years, a school's
    /// pupils, a user's sessions. Either kind of weight may come before or after.
    ///
    /// Variances and in-sample shares stay as they are. A row is then guessed from *other*
    /// clusters only, and folds, resamples and p-values take whole clusters. What takes rows
    /// as independent, such as the ANOVA, is refused, and so are summarised rows.
    ///
    /// ```
    /// use condmean::{Character, Partition, Response, VarianceDecomposition};
    ///
    /// // A patient's two readings agree, but say nothing about any other patient.
    /// let patient = Character::new("patient", [1, 1, 2, 2, 3, 3])?;
    /// let readings = Response::new(&[1.0, 1.0, 2.0, 2.0, 6.0, 6.0]);
    /// let held_out = |response: Response<'_>| {
    ///     VarianceDecomposition::new(response, &[patient.clone()]).map(|v| v.terms()[0].held_out_share())
    /// };
    /// assert_eq!(held_out(readings)?, Some(1.0));
    /// assert!(held_out(readings.clusters(patient.partition()))? < Some(0.0));
    /// # Ok::<(), condmean::Error>(())
    /// ```
    pub fn clusters(mut self, clusters: &'a Partition) -> Self {
        self.observations.clusters = Some(clusters);
        self
    }

    fn weighted(mut self, weigh: impl FnOnce(Floats<'a>) -> Values<'a>) -> Self {
        match self.observations.values {
            Values::Plain(values) => self.observations.values = weigh(values),
            _ => self.weighted_twice = true,
        }
        self
    }

    pub(crate) fn from_values(values: Values<'a>) -> Self {
        Self { observations: values.into(), weighted_twice: false, precision: PhantomData }
    }

    /// Checks the weights, and that `characters` describe the same rows. Unweighted values
    /// are not scanned: a bad one shows in the sums, and [`Observations::explain_overflow`] finds it.
    pub(crate) fn validate(self, characters: &[Character]) -> Result<Observations<'a>> {
        if self.weighted_twice {
            return Err(Error::invalid("weights", "the response already has weights or counts"));
        }
        check_lengths(characters, self.observations.len())?;
        self.observations.validate()
    }
}

impl<'a, T: Real> From<&'a [T]> for Response<'a, T> {
    fn from(values: &'a [T]) -> Self {
        Self::new(values)
    }
}

impl<'a, T: Real> From<&'a Vec<T>> for Response<'a, T> {
    fn from(values: &'a Vec<T>) -> Self {
        Self::new(values)
    }
}

impl<'a, T: Real, const N: usize> From<&'a [T; N]> for Response<'a, T> {
    fn from(values: &'a [T; N]) -> Self {
        Self::new(values)
    }
}

impl<'a, T: Real> From<&Response<'a, T>> for Response<'a, T> {
    fn from(response: &Self) -> Self {
        *response
    }
}

/// A response of any kind, read as one [`Moments`] a row.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Observations<'a> {
    pub(crate) values: Values<'a>,
    pub(crate) clusters: Option<&'a Partition>,
}

impl<'a> From<Values<'a>> for Observations<'a> {
    fn from(values: Values<'a>) -> Self {
        Self { values, clusters: None }
    }
}

/// The columns of each kind of response.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Values<'a> {
    Plain(Floats<'a>),
    Counted {
        values: Floats<'a>,
        counts: Floats<'a>,
    },
    /// Weights are read in units of the largest, so that their scale cannot overflow.
    Sampled {
        values: Floats<'a>,
        weights: Floats<'a>,
        unit: f64,
    },
    Summarised {
        counts: Floats<'a>,
        means: Floats<'a>,
        variances: Floats<'a>,
    },
    Cells(&'a [Moments]),
}

impl Observations<'_> {
    pub(crate) fn len(&self) -> usize {
        match self.values {
            Values::Plain(values)
            | Values::Counted { values, .. }
            | Values::Sampled { values, .. } => values.len(),
            Values::Summarised { means, .. } => means.len(),
            Values::Cells(cells) => cells.len(),
        }
    }

    #[inline(always)]
    pub(crate) fn get(&self, row: usize) -> Moments {
        match self.values {
            Values::Plain(values) => Moments::point(values.get(row), 1.0),
            Values::Counted { values, counts } => Moments::point(values.get(row), counts.get(row)),
            Values::Sampled { values, weights, unit } => {
                Moments::point(values.get(row), weights.get(row) / unit)
            }
            Values::Summarised { counts, means, variances } => {
                let count = counts.get(row);
                // An impossible variance has passed validation only if it is rounding.
                let variance = if count > 1.0 { variances.get(row).max(0.0) } else { 0.0 };
                Moments { squares: count * variance, ..Moments::point(means.get(row), count) }
            }
            Values::Cells(cells) => cells[row],
        }
    }

    /// Whether any row has the weight 0.
    pub(crate) fn has_empty_rows(&self) -> bool {
        match self.values {
            Values::Plain(_) => false,
            Values::Counted { counts, .. } | Values::Summarised { counts, .. } => {
                counts.position(|count| count == 0.0).is_some()
            }
            Values::Sampled { weights, unit, .. } => {
                weights.position(|weight| weight / unit == 0.0).is_some()
            }
            Values::Cells(cells) => cells.iter().any(|cell| cell.weight == 0.0),
        }
    }

    pub(crate) fn is_sampled(&self) -> bool {
        matches!(self.values, Values::Sampled { .. })
    }

    /// Whether rows are held out whole or by cluster, and not one count at a time.
    #[inline]
    pub(crate) fn has_groups(&self) -> bool {
        self.is_sampled() || self.clusters.is_some()
    }

    /// The group and the position of each row that has weight, in order of group, if rows are
    /// [held out in groups](Self::has_groups).
    pub(crate) fn rows_by_group(&self) -> Option<Vec<(u32, u32)>> {
        self.has_groups().then(|| {
            let group = |row| self.clusters.map_or(row, |clusters| clusters.codes.get(row));
            let counted = (0..self.len()).filter(|&row| self.get(row).weight > 0.0);
            let mut rows: Vec<_> = counted.map(|row| (group(row) as u32, row as u32)).collect();
            rows.sort_unstable();
            rows
        })
    }

    /// The same rows and clusters with other `weights`, in the units of [`get`](Self::get).
    pub(crate) fn reweighted<'w>(&'w self, weights: &'w [f64]) -> Observations<'w> {
        let weights = Floats::Double(weights);
        let values = match self.values {
            Values::Plain(values) | Values::Counted { values, .. } => {
                Values::Counted { values, counts: weights }
            }
            Values::Sampled { values, .. } => Values::Sampled { values, weights, unit: 1.0 },
            Values::Summarised { .. } | Values::Cells(_) => unreachable!("summaries have no rows"),
        };
        Observations { values, clusters: self.clusters }
    }

    /// What a weight of 1 from [`get`](Self::get) is in the caller's units.
    pub(crate) fn weight_unit(&self) -> f64 {
        if let Values::Sampled { unit, .. } = self.values { unit } else { 1.0 }
    }

    /// Refuses `what` when the individual rows are gone.
    pub(crate) fn require_rows(&self, what: &'static str) -> Result<()> {
        if matches!(self.values, Values::Summarised { .. } | Values::Cells(_)) {
            let reason = "it needs the rows, and this response holds only their summaries";
            return Err(Error::Unsupported { what, reason });
        }
        Ok(())
    }

    pub(crate) fn check_finite(&self) -> Result<()> {
        let row = match self.values {
            Values::Plain(values)
            | Values::Counted { values, .. }
            | Values::Sampled { values, .. }
            | Values::Summarised { means: values, .. } => values.first_not_finite(),
            Values::Cells(cells) => cells.iter().position(|cell| !cell.anchor.is_finite()),
        };
        match row {
            Some(row) => Err(Error::not_finite("response", row, self.get(row).anchor)),
            None => Ok(()),
        }
    }

    /// Why a sum over this sample was not finite.
    pub(crate) fn explain_overflow(&self) -> Error {
        self.check_finite().err().unwrap_or_else(|| Error::variance_overflow("response"))
    }

    fn validate(mut self) -> Result<Self> {
        let rows = self.len();
        check_rows("response", rows)?;
        if let Some(clusters) = self.clusters {
            self.require_rows("holding out clusters")?;
            check_length("clusters", clusters.row_count(), rows)?;
        }
        let largest = match &mut self.values {
            Values::Plain(_) | Values::Cells(_) => return Ok(self),
            Values::Counted { counts, .. } => check_frequencies(*counts, rows)?,
            Values::Sampled { weights, unit, .. } => {
                *unit = check_weights(*weights, rows)?;
                *unit
            }
            Values::Summarised { counts, means, variances } => {
                let largest = check_frequencies(*counts, rows)?;
                check_variances(*variances, *counts, *means)?;
                largest
            }
        };
        self.check_finite()?;
        if largest == 0.0 { Err(Error::ZeroWeights { last_row: rows - 1 }) } else { Ok(self) }
    }
}

/// Returns the largest weight.
pub(crate) fn check_weights(weights: Floats<'_>, rows: usize) -> Result<f64> {
    check_length("weights", weights.len(), rows)?;
    weights.iter().enumerate().try_fold(0.0, |largest, (row, value)| {
        if (0.0..f64::INFINITY).contains(&value) {
            Ok(if value > largest { value } else { largest })
        } else {
            Err(Error::InvalidWeight { row, value })
        }
    })
}

/// Returns the largest frequency.
pub(crate) fn check_frequencies(counts: Floats<'_>, rows: usize) -> Result<f64> {
    let largest = check_weights(counts, rows)?;
    check_limit("rows in the frequencies", counts.iter().sum(), MOST_FREQUENCY)?;
    match counts.iter().position(|count| count as i64 as f64 != count) {
        Some(row) => Err(Error::FractionalFrequency { row, value: counts.get(row) }),
        None => Ok(largest),
    }
}

fn check_variances(variances: Floats<'_>, counts: Floats<'_>, means: Floats<'_>) -> Result<()> {
    check_length("variances", variances.len(), counts.len())?;
    for (row, (variance, count)) in variances.iter().zip(counts.iter()).enumerate() {
        if !variance.is_finite() {
            return Err(Error::not_finite("variances", row, variance));
        }
        // An engine that subtracts the squared mean from the mean square is off by a few roundings
        // of that square, and by more as its sums grow.
        let rounding =
            (variances.epsilon() + count.min(1e5) * f64::EPSILON) * 8.0 * means.get(row).powi(2);
        if variance < -rounding || (variance > rounding && count <= 1.0) {
            let reason = format!("row index {row} has variance {variance:e} with count {count}");
            return Err(Error::invalid("summary", reason));
        }
    }
    Ok(())
}
