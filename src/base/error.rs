//! The crate's one error type.

use crate::base::text::printable;

/// The standard `Result`, with this crate's [`Error`] unless another is named.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call was refused. Each message names the cause and where it lies.
///
/// Rows and columns count from 0. Control characters in names and labels are shown escaped.
///
/// ```
/// use condmean::{Error, VarianceDecomposition};
///
/// let error = VarianceDecomposition::new(&[1.0, f64::NAN], &[]).unwrap_err();
/// assert!(matches!(error, Error::NotFinite { row: 1, .. }));
/// assert_eq!(error.to_string(), "`response` is NaN at row index 1; values must be finite");
/// ```
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A column is empty.
    #[error("`{}` has 0 rows, but at least 1 is needed", printable(.column))]
    NoRows {
        /// The empty column.
        column: String,
    },
    /// Columns that describe the same rows differ in length.
    #[error("`{}` has {found} rows, but {expected} are expected", printable(.column))]
    LengthMismatch {
        /// The column that differs.
        column: String,
        /// Its length.
        found: usize,
        /// The length of the other columns.
        expected: usize,
    },
    /// A value is NaN or infinite.
    #[error("`{}` is {value} at row index {row}; values must be finite", printable(.column))]
    NotFinite {
        /// The column of the value.
        column: String,
        /// Its row.
        row: usize,
        /// The value.
        value: f64,
    },
    /// A cell is empty where a value is needed.
    #[error("`{}` is missing at row index {row}; `Table::complete_rows` drops such rows", printable(.column))]
    Missing {
        /// The column of the cell.
        column: String,
        /// Its row.
        row: usize,
    },
    /// A weight is negative, NaN or infinite.
    #[error("the weight at row index {row} is {value}; weights must be finite and not negative")]
    InvalidWeight {
        /// The row of the weight.
        row: usize,
        /// The weight.
        value: f64,
    },
    /// A frequency is not a whole number.
    #[error(
        "the frequency at row index {row} is {value}, not a whole number; \
         if these are not counts, pass them as sampling weights"
    )]
    FractionalFrequency {
        /// The row of the frequency.
        row: usize,
        /// The frequency.
        value: f64,
    },
    /// No row has a positive weight.
    #[error("every weight is 0, from row index 0 to {last_row}")]
    ZeroWeights {
        /// The last row.
        last_row: usize,
    },
    /// A result is too large for its floating-point type.
    #[error("{} overflows; divide the values by a constant", printable(.what))]
    Overflow {
        /// The quantity that overflows.
        what: String,
    },
    /// A variance is not 0, but too small for an `f64` to hold accurately.
    #[error("the variance of `{}` underflows; multiply the values by a constant", printable(.column))]
    Underflow {
        /// The column whose values are too close together.
        column: String,
    },
    /// A partition of a chain does not refine the one before it.
    #[error(
        "partition {index} does not refine the one before it: \
         the class of row index {row} straddles two coarser classes"
    )]
    NotNested {
        /// The partition's position in the chain.
        index: usize,
        /// A row of the offending class.
        row: usize,
    },
    /// No column has the name asked for.
    #[error("no {kind} is named `{}`; there are: {}", printable(.name), printable(&.known.join(", ")))]
    UnknownColumn {
        /// The kind of column sought.
        kind: &'static str,
        /// The name asked for.
        name: String,
        /// The names that exist.
        known: Vec<String>,
    },
    /// A label is none of the levels that a model knows, and nothing can stand in for it: a
    /// scatter's first chunk lacked it, or it cannot be compared with the known ones, like a bin
    /// with other edges or a word among numbers.
    #[error("`{}` has no level `{}`: {}", printable(.column), printable(.label), printable(.reason))]
    UnknownLevel {
        /// The character's name.
        column: String,
        /// The label, or the first of several.
        label: String,
        /// Why it matches no level.
        reason: String,
    },
    /// A matrix or row has the wrong number of features.
    #[error("there are {found} feature columns, but {expected} are expected")]
    FeatureCount {
        /// The number given.
        found: usize,
        /// The number the model or scatter has.
        expected: usize,
    },
    /// The data defines no discriminant.
    #[error("no discriminant exists: {cause}")]
    NoDiscriminant {
        /// What the data lacks.
        cause: &'static str,
    },
    /// An argument, an option or stored data is not valid.
    #[error("invalid {what}: {}", printable(.reason))]
    Invalid {
        /// What was wrong.
        what: &'static str,
        /// How, and where.
        reason: String,
    },
    /// The call has no meaning for this kind of input.
    #[error("{what} is not available: {reason}")]
    Unsupported {
        /// What was asked for.
        what: &'static str,
        /// Why it is refused.
        reason: &'static str,
    },
    /// The work asked for is beyond a documented limit.
    #[error("{asked:.0} {what} were asked for, but the limit is {limit:.0}")]
    TooLarge {
        /// What is counted.
        what: &'static str,
        /// How many the call needs.
        asked: f64,
        /// How many are allowed.
        limit: f64,
    },
    /// The progress callback asked to stop.
    #[error("cancelled by the progress callback")]
    Cancelled,
}

impl Error {
    pub(crate) fn invalid(what: &'static str, reason: impl Into<String>) -> Self {
        let reason = reason.into();
        Self::Invalid { what, reason }
    }

    pub(crate) fn unknown(
        kind: &'static str,
        name: &str,
        known: impl Iterator<Item: Into<String>>,
    ) -> Self {
        Self::UnknownColumn { kind, name: name.into(), known: known.map(Into::into).collect() }
    }

    pub(crate) fn unknown_level(column: &str, label: &str, reason: impl Into<String>) -> Self {
        Self::UnknownLevel { column: column.into(), label: label.into(), reason: reason.into() }
    }

    pub(crate) fn variance_overflow(column: &str) -> Self {
        let what = format!("the variance of `{column}`");
        Self::Overflow { what }
    }

    pub(crate) fn not_finite(column: &str, row: usize, value: f64) -> Self {
        let column = column.into();
        Self::NotFinite { column, row, value }
    }
}

pub(crate) fn check_length(column: &str, found: usize, expected: usize) -> Result<()> {
    if found == expected {
        return Ok(());
    }
    Err(Error::LengthMismatch { column: column.into(), found, expected })
}

pub(crate) fn check_limit(what: &'static str, asked: f64, limit: f64) -> Result<()> {
    if asked <= limit {
        return Ok(());
    }
    Err(Error::TooLarge { what, asked, limit })
}

/// Rows are numbered with `u32`, which keeps the working set small.
pub(crate) fn check_rows(column: &str, rows: usize) -> Result<()> {
    if rows == 0 {
        return Err(Error::NoRows { column: column.into() });
    }
    check_limit("rows", rows as f64, f64::from(u32::MAX))
}

/// The position of the only `name` among `names`.
pub(crate) fn find_name<'a>(
    kind: &'static str,
    name: &str,
    names: impl Iterator<Item = &'a str> + Clone,
) -> Result<usize> {
    let mut matches = names.clone().enumerate().filter(|(_, known)| *known == name);
    match (matches.next(), matches.next()) {
        (Some((index, _)), None) => Ok(index),
        (Some(_), Some(_)) => {
            Err(Error::invalid("name", format!("more than one {kind} is named `{name}`")))
        }
        (None, _) => Err(Error::unknown(kind, name, names)),
    }
}
