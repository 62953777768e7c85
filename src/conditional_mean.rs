//! The conditional mean operator: one pass finds the class means, and a second gives them to the
//! rows.

use nalgebra::{DMatrix, Dim, Dyn, Matrix, RawStorage, U1, ViewStorage};

use crate::base::error::{Error, Result, check_length};
use crate::base::parallel::{self, GRAIN};
use crate::base::real::Real;
use crate::engine::means::{AnchoredSums, class_sums, spread, subtract, zeros};
use crate::input::numeric::Numeric;
use crate::input::observations::Observations;
use crate::input::partition::Partition;
use crate::input::response::Response;

/// The operator E<sub>π</sub>, which replaces each value by the mean of its class:
///
/// E<sub>π</sub>(x)ᵢ = Σ wⱼ·xⱼ / Σ wⱼ, over the rows j in the class of row i.
///
/// It is the orthogonal projection onto the vectors that are constant on each class. It
/// returns `f32` for `f32`, and `f64` for `f64` or integers. A class whose weights are all 0 takes
/// the overall mean. A matrix holds [one variable in each column](Variables), and gives a matrix.
///
/// # Errors
/// Every method refuses an invalid [`Response`], one whose length is not the partition's,
/// and a result that overflows.
///
/// ```
/// use condmean::{ConditionalMean, Partition, Response};
///
/// let by_region = Partition::from_labels(["north", "south", "north"])?;
/// let mean = ConditionalMean::new(&by_region);
/// let income = [1.0_f32, 5.0, 4.0];
/// assert_eq!(mean.apply(&income)?, [2.5, 5.0, 2.5]);
/// assert_eq!(mean.residuals(&income)?, [-1.5, 0.0, 1.5]);
/// assert_eq!(mean.class_means(Response::new(&income).frequencies(&[2.0, 1.0, 1.0]))?, [2.0, 5.0]);
/// # Ok::<(), condmean::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
#[doc(alias("group mean", "ave", "demean", "conditional expectation"))]
pub struct ConditionalMean {
    partition: Partition,
}

impl ConditionalMean {
    /// The operator of a [`Partition`] or a [`Character`](crate::Character). It keeps a clone,
    /// which shares the partition's memory.
    pub fn new(partition: impl AsRef<Partition>) -> Self {
        Self { partition: partition.as_ref().clone() }
    }

    /// E<sub>π</sub>(x): each row's class mean.
    pub fn apply<'r, T: Real, X: Variables<'r, T>>(&self, values: X) -> Result<X::Output> {
        values.map_each(self.partition.row_count(), &|response, fitted| {
            self.apply_into(response, fitted)
        })
    }

    /// The mean of each class. Classes are in order of first appearance, whatever their labels,
    /// indexes or codes. [`Character::levels`](crate::Character::levels) gives the labels in that
    /// order, and [`Partition::first_rows`] a row of each class.
    ///
    /// ```
    /// use condmean::{Character, ConditionalMean, Partition};
    ///
    /// let income = [10.0, 1.0, 30.0, 3.0];
    /// let region = Character::from_codes("region", &[1, 0, 1, 0], &["north", "south"])?;
    /// let means = ConditionalMean::new(&region).class_means(&income)?;
    /// assert!(region.levels().zip(means).eq([(Some("south"), 20.0), (Some("north"), 2.0)]));
    ///
    /// let indexes = [1, 0, 1, 0];
    /// let partition = Partition::from_indexes(&indexes)?;
    /// let means = ConditionalMean::new(&partition).class_means(&income)?;
    /// assert!(partition.first_rows().map(|row| indexes[row]).zip(means).eq([(1, 20.0), (0, 2.0)]));
    /// # Ok::<(), condmean::Error>(())
    /// ```
    pub fn class_means<'r, T: Real, X: Variables<'r, T>>(&self, values: X) -> Result<X::Output> {
        values.map_each(self.partition.class_count(), &|response, means| {
            self.write_means(&self.checked(response)?, means)
        })
    }

    /// [`apply`](Self::apply) for one variable, into a buffer with one entry a row. Reusing a large
    /// buffer saves the cost of fresh memory. After an error the buffer is unchanged.
    ///
    /// ```
    /// use condmean::{ConditionalMean, Partition};
    ///
    /// let mut buffer = [0.0; 2];
    /// ConditionalMean::new(&Partition::trivial(2)?).apply_into(&[1.0, 3.0], &mut buffer)?;
    /// assert_eq!(buffer, [2.0, 2.0]);
    /// # Ok::<(), condmean::Error>(())
    /// ```
    pub fn apply_into<'r, T: Real>(
        &self,
        response: impl Into<Response<'r, T>>,
        buffer: &mut [T],
    ) -> Result<()> {
        check_length("buffer", buffer.len(), self.partition.row_count())?;
        let mut means = zeros(self.partition.class_count());
        self.write_means(&self.checked(response.into())?, &mut means)?;
        spread(&means, &self.partition.codes, buffer);
        Ok(())
    }

    /// x − E<sub>π</sub>(x). [Summarised](Response::summarised) rows are refused.
    pub fn residuals<'r, T: Real, X: Variables<'r, T>>(&self, values: X) -> Result<X::Output> {
        values.map_each(self.partition.row_count(), &|response, residuals| {
            let observations = self.checked(response)?;
            let values = observations.row_values("a vector of residuals")?;
            let classes = class_sums(&observations, &self.partition);
            let centres = Vec::from_iter(classes.iter().map(AnchoredSums::centre));
            subtract(values, &centres, &self.partition.codes, residuals);
            let Some(row) = T::floats(residuals).first_not_finite() else { return Ok(()) };
            observations.check_finite()?;
            Err(Error::Overflow { what: format!("the residual at row index {row}") })
        })
    }

    fn checked<'r, T: Real>(&self, response: Response<'r, T>) -> Result<Observations<'r>> {
        let observations = response.validate_weights(&[])?;
        check_length("response", observations.len(), self.partition.row_count())?;
        Ok(observations)
    }

    fn write_means<T: Real>(&self, observations: &Observations<'_>, means: &mut [T]) -> Result<()> {
        let classes = class_sums(observations, &self.partition);
        parallel::for_chunks(means, GRAIN, |start, means| {
            for (mean, class) in means.iter_mut().zip(&classes[start..]) {
                *mean = T::narrow(class.centre().mean());
            }
        });
        T::floats(means).first_not_finite().map_or(Ok(()), |_| Err(observations.explain_overflow()))
    }
}

/// What a [`ConditionalMean`] acts on: anything that makes a [`Response`], which gives a `Vec`, or
/// an nalgebra matrix with a variable in each column, which gives a `DMatrix`.
///
/// The matrix may be a view, and has a dynamic number of columns. The columns are processed in parallel.
///
/// ```
/// use condmean::nalgebra::DMatrix;
/// use condmean::{ConditionalMean, Partition};
///
/// let by_firm = Partition::from_labels(["a", "b", "a"])?;
/// let wage_and_tenure = DMatrix::from_row_slice(3, 2, &[1.0, 10.0, 5.0, 20.0, 3.0, 40.0]);
/// let within = ConditionalMean::new(&by_firm).residuals(&wage_and_tenure)?;
/// assert_eq!(within, DMatrix::from_row_slice(3, 2, &[-1.0, -15.0, 0.0, 0.0, 1.0, 15.0]));
/// # Ok::<(), condmean::Error>(())
/// ```
pub trait Variables<'a, T> {
    /// A `Vec<T>` or a `DMatrix<T>`.
    type Output;

    /// Has `write` fill a column of this `length` for each variable.
    #[doc(hidden)]
    fn map_each(self, length: usize, write: WriteColumn<'_, T>) -> Result<Self::Output>;
}

type WriteColumn<'a, T> = &'a (dyn Fn(Response<'_, T>, &mut [T]) -> Result<()> + Sync);

impl<'a, T: Real, X: Into<Response<'a, T>>> Variables<'a, T> for X {
    type Output = Vec<T>;

    fn map_each(self, length: usize, write: WriteColumn<'_, T>) -> Result<Vec<T>> {
        let mut column = zeros(length);
        write(self.into(), &mut column).map(|()| column)
    }
}

impl<'a, T: Real, V: Numeric<T> + Sync, R: Dim, S> Variables<'a, T> for &'a Matrix<V, R, Dyn, S>
where
    S: RawStorage<V, R, Dyn, RStride = U1>,
{
    type Output = DMatrix<T>;

    fn map_each(self, length: usize, write: WriteColumn<'_, T>) -> Result<DMatrix<T>> {
        let mut results = zeros(length * self.ncols());
        let job = |(at, result)| (self.column(at).data.into_slice(), result, Ok(()));
        let mut jobs = Vec::from_iter(results.chunks_mut(length).enumerate().map(job));
        parallel::for_chunks(&mut jobs, GRAIN.div_ceil(self.nrows().max(1)), |_, jobs| {
            for (column, result, outcome) in jobs {
                *outcome = write(Response::new::<V>(column), result);
            }
        });
        for (at, (_, _, outcome)) in jobs.into_iter().enumerate() {
            outcome.map_err(|error| match error {
                Error::NotFinite { row, value, .. } => {
                    Error::not_finite(&format!("column {at}"), row, value)
                }
                Error::Overflow { what } => {
                    Error::Overflow { what: format!("in column {at}, {what}") }
                }
                other => other,
            })?;
        }
        Ok(DMatrix::from_vec(length, self.ncols(), results))
    }
}

impl<'a, T: Real, V: Numeric<T> + Sync, R: Dim, Stride: Dim> Variables<'a, T>
    for Matrix<V, R, Dyn, ViewStorage<'a, V, R, Dyn, U1, Stride>>
{
    type Output = DMatrix<T>;

    fn map_each(self, length: usize, write: WriteColumn<'_, T>) -> Result<DMatrix<T>> {
        (&self).map_each(length, write)
    }
}
