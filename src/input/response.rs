//! The numeric variable, with its weights.

use std::marker::PhantomData;

use super::character::{Character, check_lengths};
use crate::base::moments::Moments;
use crate::base::real::{Floats, Real};
use crate::error::{Error, Result, check_length, check_limit, check_rows};

/// Above 2⁵³ an `f64` can no longer count.
pub(crate) const MOST_FREQUENCY: f64 = ((1_u64 << 53) - 1) as f64;

/// The variable to explain: borrowed values, with frequencies or sampling weights if any.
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
    sample: Sample<'a>,
    weighted_twice: bool,
    values: PhantomData<T>,
}

impl<'a, T: Real> Response<'a, T> {
    /// Values that each count once.
    pub fn new(values: &'a [T]) -> Self {
        Self::from_sample(Sample::Plain(T::floats(values)))
    }

    /// Rows that an engine has summarised: for each group of `GROUP BY` the characters,
    /// its `count`, `avg` and `var_pop`. A group may appear more than once.
    ///
    /// Results equal those from the rows themselves. What needs the rows (residuals,
    /// components, shuffles and the bootstrap) is refused, as is a negative variance or a
    /// group of one row with a positive one.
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
        Self::from_sample(Sample::Summarised { counts, means, variances })
    }

    /// Whole-number counts. Frequency 3 is three rows in every result, and holding out
    /// removes one of them.
    pub fn frequencies<W: Real>(self, counts: &'a [W]) -> Self {
        self.weighted(|values| Sample::Counted { values, counts: W::floats(counts) })
    }

    /// Survey or importance weights, of which only the ratios matter. Holding out removes
    /// the whole row, and F tests and shuffles are refused.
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
        self.weighted(|values| Sample::Sampled { values, weights: W::floats(weights), unit: 1.0 })
    }

    fn weighted(self, weigh: impl FnOnce(Floats<'a>) -> Sample<'a>) -> Self {
        match self.sample {
            Sample::Plain(values) => Self::from_sample(weigh(values)),
            _ => Self { weighted_twice: true, ..self },
        }
    }

    pub(crate) fn from_sample(sample: Sample<'a>) -> Self {
        Self { sample, weighted_twice: false, values: PhantomData }
    }

    /// Checks the weights, and that `characters` describe the same rows. Unweighted values
    /// are not scanned: a bad one shows in the sums, and [`Sample::explain_overflow`] finds it.
    pub(crate) fn validate(self, characters: &[Character]) -> Result<Sample<'a>> {
        if self.weighted_twice {
            return Err(Error::invalid("weights", "the response already has weights or counts"));
        }
        check_lengths(characters, self.sample.len())?;
        self.sample.validate()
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
pub(crate) enum Sample<'a> {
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
    /// Occupied cells only.
    Cells(&'a [Moments]),
}

impl Sample<'_> {
    pub(crate) fn len(&self) -> usize {
        match *self {
            Self::Plain(values) | Self::Counted { values, .. } | Self::Sampled { values, .. } => {
                values.len()
            }
            Self::Summarised { means, .. } => means.len(),
            Self::Cells(cells) => cells.len(),
        }
    }

    #[inline(always)]
    pub(crate) fn get(&self, row: usize) -> Moments {
        match *self {
            Self::Plain(values) => Moments::point(values.get(row), 1.0),
            Self::Counted { values, counts } => Moments::point(values.get(row), counts.get(row)),
            Self::Sampled { values, weights, unit } => {
                Moments::point(values.get(row), weights.get(row) / unit)
            }
            Self::Summarised { counts, means, variances } => Moments {
                squares: counts.get(row) * variances.get(row),
                ..Moments::point(means.get(row), counts.get(row))
            },
            Self::Cells(cells) => cells[row],
        }
    }

    pub(crate) fn is_sampled(&self) -> bool {
        matches!(self, Self::Sampled { .. })
    }

    /// What a weight of 1 from [`get`](Self::get) is in the caller's units.
    pub(crate) fn weight_unit(&self) -> f64 {
        if let Self::Sampled { unit, .. } = self { *unit } else { 1.0 }
    }

    /// Refuses `what` when the individual rows are gone.
    pub(crate) fn require_rows(&self, what: &'static str) -> Result<()> {
        if matches!(self, Self::Summarised { .. } | Self::Cells(_)) {
            let reason = "it needs the rows, and this response holds only their summaries";
            return Err(Error::Unsupported { what, reason });
        }
        Ok(())
    }

    pub(crate) fn check_finite(&self) -> Result<()> {
        match (0..self.len()).find(|&row| !self.get(row).anchor.is_finite()) {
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
        let largest = match &mut self {
            Self::Plain(_) | Self::Cells(_) => return Ok(self),
            Self::Counted { counts, .. } => check_frequencies(*counts, rows)?,
            Self::Sampled { weights, unit, .. } => {
                *unit = check_weights(*weights, rows)?;
                *unit
            }
            Self::Summarised { counts, variances, .. } => {
                let largest = check_frequencies(*counts, rows)?;
                check_variances(*variances, *counts)?;
                largest
            }
        };
        self.check_finite()?;
        if largest == 0.0 { Err(Error::ZeroWeights { last_row: rows - 1 }) } else { Ok(self) }
    }
}

/// Returns the largest weight.
fn check_weights(weights: Floats<'_>, rows: usize) -> Result<f64> {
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

fn check_variances(variances: Floats<'_>, counts: Floats<'_>) -> Result<()> {
    check_length("variances", variances.len(), counts.len())?;
    for (row, (variance, count)) in variances.iter().zip(counts.iter()).enumerate() {
        if !variance.is_finite() {
            return Err(Error::not_finite("variances", row, variance));
        }
        if variance < 0.0 || (variance > 0.0 && count <= 1.0) {
            let reason = format!("row index {row} has variance {variance} with count {count}");
            return Err(Error::invalid("summary", reason));
        }
    }
    Ok(())
}
