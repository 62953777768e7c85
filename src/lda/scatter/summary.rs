//! Rows that a database has summarised, and the rounding that comes with them.

use nalgebra::DMatrix;

use super::Scatter;
use super::class_mean::ClassMean;
use super::within::{Within, check_size};
use crate::base::error::{Error, Result, check_length};
use crate::base::real::{Floats, SMALLEST_VARIANCE};
use crate::lda::input::features::{Features, check_counts};
use crate::lda::input::schema::Schema;

/// The relative error that any database's figures are allowed, however few their rows.
pub(crate) const LEAST_DATABASE_ERROR: f64 = 1e-13;

impl<L: Ord> Scatter<L> {
    /// Adds rows of one class that a database has summarised: their `count`, the `avg` of
    /// each feature, and the p × p `covar_pop` of each pair, row after row. A class may come
    /// more than once. Means are passed as one row of [`Features`], so they can carry names.
    ///
    /// A database's rounding is allowed for: a constant stays a constant, and a variance that
    /// is negative by no more than rounding is 0.
    ///
    /// # Errors
    /// A count that is not whole, more than one row of means, covariances that no rows
    /// could have, or as for [`push`](Self::push).
    ///
    /// ```
    /// use condmean::{Features, Scatter};
    ///
    /// let mut scatter = Scatter::new();
    /// scatter.push_summary("low", 2.0, Features::row_major(&[0.5], 1), &[0.25])?;
    /// scatter.push_summary("high", 2.0, Features::row_major(&[4.5], 1), &[0.25])?;
    /// assert!((scatter.within()[0] - 1.0).abs() + (scatter.between()[0] - 16.0).abs() < 1e-12);
    /// # Ok::<(), condmean::Error>(())
    /// ```
    pub fn push_summary<'a>(
        &mut self,
        label: L,
        count: f64,
        means: impl Into<Features<'a>>,
        covariances: &[f64],
    ) -> Result<()> {
        let means = means.into();
        check_length("means", means.validate()?, 1)?;
        check_counts(Floats::Double(&[count]), 1)?;
        let size = means.column_count();
        check_size(size, size)?;
        let anchor = means.checked_rows(0..1)?;
        if covariances.len() != size * size {
            let reason = format!("{} given for {size} × {size} pairs", covariances.len());
            return Err(Error::invalid("covariances", reason));
        }
        // A database's plain sum can lose this much, which must not pass for a difference.
        let mean_error = (f64::EPSILON * count / 4.0).clamp(LEAST_DATABASE_ERROR, 1e-9);
        let mut covariances = DMatrix::from_column_slice(size, size, covariances);
        remove_rounding(&mut covariances, &anchor, mean_error, count > 1.0);
        check_covariances(&covariances, count > 1.0, &means.schema)?;

        let mean = ClassMean { count, anchor, offset: vec![0.0; size] };
        let classes = (count > 0.0).then_some((label, mean)).into_iter().collect();
        let within = Within::from_lower_triangle(covariances * count);
        self.merge(Self::from_parts(classes, within, means.schema, means.epsilons, mean_error))
    }
}

/// Moves each covariance to the nearest possible value, if rounding can explain the distance.
///
/// A database that subtracts the product of the means from the mean of the products is off by
/// `error` times the sizes of the values, however small their spread.
fn remove_rounding(covariances: &mut DMatrix<f64>, means: &[f64], error: f64, may_vary: bool) {
    let spreads = covariances.diagonal().map(|variance| variance.max(0.0).sqrt());
    for (column, mut entries) in covariances.column_iter_mut().enumerate() {
        for (row, entry) in entries.iter_mut().enumerate() {
            let bound = if may_vary { spreads[row] * spreads[column] } else { 0.0 };
            let rounding =
                error * means[row].hypot(spreads[row]) * means[column].hypot(spreads[column]);
            let excess = if row == column && *entry < 0.0 { -*entry } else { entry.abs() - bound };
            if excess > 0.0 && excess <= rounding {
                *entry = bound.copysign(*entry) + 0.0;
            }
        }
    }
}

/// Refuses a matrix that is not finite and symmetric, or has a correlation beyond ±1.
pub(crate) fn check_covariances(
    matrix: &DMatrix<f64>,
    may_vary: bool,
    schema: &Schema,
) -> Result<()> {
    let refuse = |value: f64, what: String| {
        Err(Error::invalid("covariances", format!("no rows can give {value} as the {what}")))
    };
    let variances = matrix.diagonal();
    if let Some(at) = variances.iter().position(|variance| !(0.0..=f64::MAX).contains(variance)) {
        return refuse(variances[at], format!("variance of `{}`", schema.name(at)));
    }
    // A variance can underflow to 0 while its feature's covariances do not.
    let spreads = variances.map(|variance| (variance + SMALLEST_VARIANCE).sqrt());
    for (column, entries) in matrix.column_iter().enumerate() {
        for (row, &value) in entries.iter().enumerate() {
            let bound = if may_vary { spreads[row] * spreads[column] } else { 0.0 };
            let asymmetry = (value - matrix[(column, row)]).abs();
            if !(value.is_finite() && value.abs() <= 1.001 * bound && asymmetry <= 1e-3 * bound) {
                let [row, column] = [row, column].map(|feature| schema.name(feature));
                return refuse(value, format!("covariance of `{row}` and `{column}`"));
            }
        }
    }
    Ok(())
}
