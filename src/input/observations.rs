//! A response as the rest of the crate reads it, and the checks on its weights.

use super::numeric::NumericColumn;
use super::partition::Partition;
use crate::base::error::{Error, Result, check_length, check_limit, check_rows};
use crate::base::moments::Moments;
use crate::base::real::{Floats, SMALLEST_VARIANCE, WHOLE};

/// Above 2⁵³ an `f64` can no longer count.
pub(crate) const MOST_FREQUENCY: f64 = ((1_u64 << 53) - 1) as f64;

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
    Plain(NumericColumn<'a>),
    Counted {
        values: NumericColumn<'a>,
        counts: Floats<'a>,
    },
    /// Weights are divided by `unit`, the largest of them, so that their sums cannot overflow.
    Sampled {
        values: NumericColumn<'a>,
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
                // Validation lets an impossible variance pass only if it is a rounding error.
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

    /// Whether rows are held out in units (clusters, or rows with their sampling weights), and not
    /// one count at a time.
    #[inline]
    pub(crate) fn has_units(&self) -> bool {
        self.is_sampled() || self.clusters.is_some()
    }

    /// The same rows and clusters with other `weights`, on the scale of [`get`](Self::get).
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

    /// What a weight of 1 from [`get`](Self::get) is on the caller's scale.
    pub(crate) fn weight_unit(&self) -> f64 {
        if let Values::Sampled { unit, .. } = self.values { unit } else { 1.0 }
    }

    /// Refuses `what` when the individual rows are gone.
    pub(crate) fn require_rows(&self, what: &'static str) -> Result<()> {
        self.row_values(what).map(drop)
    }

    /// The value of each individual row, which `what` needs.
    pub(crate) fn row_values(&self, what: &'static str) -> Result<NumericColumn<'_>> {
        match self.values {
            Values::Plain(values)
            | Values::Counted { values, .. }
            | Values::Sampled { values, .. } => Ok(values),
            Values::Summarised { .. } | Values::Cells(_) => {
                let reason = "it needs the rows, and this response holds only their summaries";
                Err(Error::Unsupported { what, reason })
            }
        }
    }

    pub(crate) fn check_finite(&self) -> Result<()> {
        match self.values {
            Values::Plain(values)
            | Values::Counted { values, .. }
            | Values::Sampled { values, .. } => values.check_finite(),
            Values::Summarised { means, .. } => NumericColumn::Floats(means).check_finite(),
            // Cells are made from rows that were checked.
            Values::Cells(_) => Ok(()),
        }
    }

    /// Refuses values that differ, but by so little that their squared deviations underflow.
    /// `whole` holds the moments of all the rows.
    pub(crate) fn check_underflow(&self, whole: &Moments) -> Result<()> {
        let differs = |row: Moments| row.weight > 0.0 && row.mean_difference(whole) != 0.0;
        if whole.squares < SMALLEST_VARIANCE * whole.weight
            && (0..self.len()).any(|row| differs(self.get(row)))
        {
            return Err(Error::Underflow { column: "response".into() });
        }
        Ok(())
    }

    /// Why a sum over this sample was not finite.
    pub(crate) fn explain_overflow(&self) -> Error {
        self.check_finite().err().unwrap_or_else(|| Error::variance_overflow("response"))
    }

    pub(super) fn validate(mut self) -> Result<Self> {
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
        if largest == 0.0 {
            self.check_finite()?;
            return Err(Error::ZeroWeights { last_row: rows - 1 });
        }
        Ok(self)
    }
}

/// Returns the largest weight.
pub(crate) fn check_weights(weights: Floats<'_>, rows: usize) -> Result<f64> {
    check_length("weights", weights.len(), rows)?;
    // An invalid weight counts as infinite, so that one pass both checks and finds the largest.
    let largest = weights.fold(0.0, |largest, weight| {
        let weight = if weight >= 0.0 { weight } else { f64::INFINITY };
        if weight > largest { weight } else { largest }
    });
    let is_invalid = |weight: f64| !(0.0..f64::INFINITY).contains(&weight);
    match largest.is_infinite().then(|| weights.iter().position(is_invalid)).flatten() {
        Some(row) => Err(Error::InvalidWeight { row, value: weights.get(row) }),
        None => Ok(largest),
    }
}

/// Returns the largest frequency.
pub(crate) fn check_frequencies(counts: Floats<'_>, rows: usize) -> Result<f64> {
    let largest = check_weights(counts, rows)?;
    check_limit(
        "rows in the frequencies",
        counts.fold(0.0, |sum, count| sum + count),
        MOST_FREQUENCY,
    )?;
    match counts.position(|count| (count < WHOLE) & ((count + WHOLE) - WHOLE != count)) {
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
        // A database that subtracts the squared mean from the mean square is off by a few rounding
        // errors of that square, and by more as its sums grow.
        let rounding =
            (variances.epsilon() + count.min(1e5) * f64::EPSILON) * 8.0 * means.get(row).powi(2);
        if variance < -rounding || (variance > rounding && count <= 1.0) {
            let reason = format!("row index {row} has variance {variance:e} with count {count}");
            return Err(Error::invalid("summary", reason));
        }
    }
    Ok(())
}
