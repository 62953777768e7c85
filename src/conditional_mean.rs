//! The conditional mean operator.

use crate::base::error::{Error, Result, check_length};
use crate::base::hints::on_huge_pages;
use crate::base::moments::Moments;
use crate::base::parallel::{self, GRAIN};
use crate::base::real::{Floats, Real};
use crate::engine::cells::{plain_means, tabulate};
use crate::input::codes::with_codes;
use crate::input::observations::{Observations, Values};
use crate::input::partition::Partition;
use crate::input::response::Response;

/// The operator E<sub>π</sub>, which replaces each value by the mean of its class:
///
/// E<sub>π</sub>(x)ᵢ = Σ wⱼ·xⱼ / Σ wⱼ, over the rows j in the class of row i.
///
/// It is the orthogonal projection onto the vectors that are constant on each class. It
/// takes `f32` or `f64` and returns the same type. A class whose weights are all 0 takes
/// the overall mean.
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
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct ConditionalMean<'a> {
    partition: &'a Partition,
}

impl<'a> ConditionalMean<'a> {
    /// The operator of `partition`.
    pub fn new(partition: &'a Partition) -> Self {
        Self { partition }
    }

    /// The mean of each class, in class order.
    pub fn class_means<'r, T: Real>(&self, response: impl Into<Response<'r, T>>) -> Result<Vec<T>> {
        let observations = response.into().validate(&[])?;
        check_length("response", observations.len(), self.partition.row_count())?;
        let means = match observations.values {
            Values::Plain(Floats::Double(values)) => plain_means(values, self.partition),
            Values::Plain(Floats::Single(values)) => plain_means(values, self.partition),
            _ => self.classes(&observations)?.iter().map(Moments::mean).collect(),
        };
        if Floats::Double(&means).first_not_finite().is_some() {
            return Err(observations.explain_overflow());
        }
        Ok(means.into_iter().map(T::narrow).collect())
    }

    /// E<sub>π</sub>(x): each row's class mean.
    pub fn apply<'r, T: Real>(&self, response: impl Into<Response<'r, T>>) -> Result<Vec<T>> {
        let mut fitted = on_huge_pages(vec![T::zero(); self.partition.row_count()]);
        self.apply_into(response, &mut fitted)?;
        Ok(fitted)
    }

    /// [`apply`](Self::apply) into a buffer with one entry a row. Reusing a large buffer
    /// saves the cost of fresh memory. After an error the buffer is unchanged.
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
        let means = self.class_means(response)?;
        with_codes!(self.partition.codes, codes => {
            parallel::for_chunks(buffer, 2 * GRAIN, |start, chunk| {
                for (fitted, &class) in chunk.iter_mut().zip(&codes[start..]) {
                    *fitted = means[class as usize];
                }
            });
        });
        Ok(())
    }

    /// x − E<sub>π</sub>(x). Summarised rows are refused.
    pub fn residuals<'r, T: Real>(&self, response: impl Into<Response<'r, T>>) -> Result<Vec<T>> {
        let observations = response.into().validate(&[])?;
        observations.require_rows("a vector of residuals")?;
        let classes = self.classes(&observations)?;
        let residual =
            |row| T::narrow(observations.get(row).gap(&classes[self.partition.codes.get(row)]));
        let residuals = parallel::map(observations.len(), GRAIN, residual);
        match T::floats(&residuals).first_not_finite() {
            Some(row) => Err(Error::Overflow { what: format!("the residual at row index {row}") }),
            None => Ok(residuals),
        }
    }

    /// Each class's moments, with the overall ones for a class of no weight.
    fn classes(&self, observations: &Observations<'_>) -> Result<Vec<Moments>> {
        check_length("response", observations.len(), self.partition.row_count())?;
        let mut classes = tabulate(observations, std::slice::from_ref(&self.partition.codes));
        let is_usable = |class: &Moments| class.weight > 0.0 && class.mean().is_finite();
        if !classes.iter().all(is_usable) {
            let overall = classes.iter().copied().fold(Moments::default(), Moments::merged);
            if !is_usable(&overall) {
                return Err(observations.explain_overflow());
            }
            classes
                .iter_mut()
                .filter(|class| class.weight == 0.0)
                .for_each(|class| *class = overall);
        }
        Ok(classes)
    }
}
