//! The numeric variable, with its weights.

use std::marker::PhantomData;

use nalgebra::{Dim, IsContiguous, RawStorage, Scalar, U1, Vector, ViewStorage};

use super::character::{Character, check_lengths};
use super::numeric::{Numeric, NumericColumn};
use super::observations::{Observations, Values};
use super::partition::Partition;
use crate::base::error::{Error, Result};
use crate::base::real::Real;

/// The variable to explain: borrowed values, with any frequencies, sampling weights or clusters.
///
/// Wherever a `Response` goes, a borrowed `Vec`, array, slice or nalgebra vector of floats or
/// [integers](Numeric) goes too, and so does a column of a matrix. A row of weight 0 counts for
/// nothing.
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
    pub fn new<V: Numeric<T> + 'a>(values: &'a (impl AsRef<[V]> + ?Sized)) -> Self {
        Self::from_values(Values::Plain(V::column(values.as_ref())))
    }

    /// Rows that a database has summarised with a `GROUP BY` on the characters: each group's `count`,
    /// `avg` and `var_pop`. A group may appear more than once.
    ///
    /// Results equal those from the rows themselves. Anything that needs the individual rows (residuals,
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
    pub fn summarised(
        counts: &'a (impl AsRef<[T]> + ?Sized),
        means: &'a (impl AsRef<[T]> + ?Sized),
        variances: &'a (impl AsRef<[T]> + ?Sized),
    ) -> Self {
        let [counts, means, variances] =
            [counts.as_ref(), means.as_ref(), variances.as_ref()].map(T::floats);
        Self::from_values(Values::Summarised { counts, means, variances })
    }

    /// Whole-number counts. Frequency 3 is three rows in every result, and holding out
    /// removes one of them.
    pub fn frequencies<W: Real>(self, counts: &'a (impl AsRef<[W]> + ?Sized)) -> Self {
        self.weighted(|values| Values::Counted { values, counts: W::floats(counts.as_ref()) })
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
    pub fn sampling_weights<W: Real>(self, weights: &'a (impl AsRef<[W]> + ?Sized)) -> Self {
        self.weighted(|values| Values::Sampled {
            values,
            weights: W::floats(weights.as_ref()),
            unit: 1.0,
        })
    }

    /// Groups of rows that are not independent of each other: a country's years, a school's
    /// pupils, a user's sessions. Either kind of weight may be set before or after this call.
    ///
    /// Variances and in-sample shares stay as they are. A row is then predicted from *other*
    /// clusters only, and folds, resamples and p-values take whole clusters. Anything that assumes
    /// independent rows, such as the ANOVA, is refused, and so are summarised rows.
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

    fn weighted(mut self, weigh: impl FnOnce(NumericColumn<'a>) -> Values<'a>) -> Self {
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
    /// are not scanned: a bad one shows in the sums, and [`Observations::explain_overflow`] finds
    /// it.
    pub(crate) fn validate(self, characters: &[Character]) -> Result<Observations<'a>> {
        let observations = self.validate_weights(characters)?;
        if !matches!(observations.values, Values::Plain(_) | Values::Cells(_)) {
            observations.check_finite()?;
        }
        Ok(observations)
    }

    /// The same with no scan at all, for sums in which even a value of weight 0 would show.
    pub(crate) fn validate_weights(self, characters: &[Character]) -> Result<Observations<'a>> {
        if self.weighted_twice {
            return Err(Error::invalid("weights", "the response already has weights or counts"));
        }
        check_lengths(characters, self.observations.len())?;
        self.observations.validate()
    }
}

impl<'a, T: Real, V: Numeric<T>> From<&'a [V]> for Response<'a, T> {
    fn from(values: &'a [V]) -> Self {
        Self::new(values)
    }
}

impl<'a, T: Real, V: Numeric<T>> From<&'a Vec<V>> for Response<'a, T> {
    fn from(values: &'a Vec<V>) -> Self {
        Self::new(values)
    }
}

impl<'a, T: Real, V: Numeric<T>, const N: usize> From<&'a [V; N]> for Response<'a, T> {
    fn from(values: &'a [V; N]) -> Self {
        Self::new(values)
    }
}

impl<'a, T: Real, V: Numeric<T> + Scalar, R: Dim, S> From<&'a Vector<V, R, S>> for Response<'a, T>
where
    S: RawStorage<V, R> + IsContiguous,
{
    fn from(values: &'a Vector<V, R, S>) -> Self {
        Self::new(values)
    }
}

impl<'a, T: Real, V: Numeric<T>, R: Dim, Stride: Dim>
    From<Vector<V, R, ViewStorage<'a, V, R, U1, U1, Stride>>> for Response<'a, T>
{
    fn from(column: Vector<V, R, ViewStorage<'a, V, R, U1, U1, Stride>>) -> Self {
        Self::new(column.data.into_slice())
    }
}

impl<'a, T: Real> From<&Response<'a, T>> for Response<'a, T> {
    fn from(response: &Self) -> Self {
        *response
    }
}
