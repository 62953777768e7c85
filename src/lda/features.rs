//! A borrowed matrix of features, in any layout.

use std::ops::Range;

use nalgebra::{Dim, Matrix, RawStorage, U1};

use crate::base::real::{Floats, Real};
use crate::error::{Error, Result, check_length, check_limit};
use crate::input::response::check_frequencies;

/// The scatter matrix takes 8·p² bytes, and the solve about p³ operations.
const MOST_FEATURES: f64 = 20_000.0;

/// Rows of numeric features, borrowed without a copy, with names and frequencies if any.
///
/// Wherever `Features` go, a borrowed nalgebra matrix of `f32` or `f64` goes too, with one
/// row for each individual.
///
/// # Errors
/// The call that uses the features checks them, and refuses: no columns, or more than
/// 20,000; a slice that is not whole rows; the wrong number of names or frequencies; an
/// invalid frequency; a value that is not finite.
///
/// ```
/// use condmean::{Features, Lda};
///
/// // An ndarray array in its standard layout is a row-major slice.
/// let array = ndarray::array![[0.0, 1.0], [1.0, 3.0], [4.0, 2.0], [5.0, 1.0]];
/// let features = Features::row_major(array.as_slice().unwrap(), array.ncols()).names(["x", "y"]);
/// let lda = Lda::fit(&features, &["a", "a", "b", "b"])?;
/// assert_eq!(lda.feature_names(), ["x", "y"]);
/// assert_eq!(lda.predict(&features)?, ["a", "a", "b", "b"]);
/// # Ok::<(), condmean::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Features<'a> {
    layout: Layout<'a>,
    /// Each column's relative rounding error.
    pub(super) epsilons: Vec<f64>,
    pub(super) names: Option<Vec<String>>,
    frequencies: Option<Floats<'a>>,
}

#[derive(Clone, Debug)]
enum Layout<'a> {
    Rows { values: Floats<'a>, columns: usize },
    Columns(Vec<Floats<'a>>),
}

impl<'a> Features<'a> {
    /// Features stored row after row, `columns` values each.
    pub fn row_major<T: Real>(values: &'a [T], columns: usize) -> Self {
        let values = T::floats(values);
        let epsilons = vec![values.epsilon(); columns.min(MOST_FEATURES as usize)];
        Self { layout: Layout::Rows { values, columns }, epsilons, names: None, frequencies: None }
    }

    /// Features stored as one slice a column, as in a data frame or a column-major array.
    ///
    /// ```
    /// use condmean::{Features, Lda};
    ///
    /// let (beard, teeth) = ([0.0, 1.0, 4.0, 5.0], [1.0, 3.0, 2.0, 1.0]);
    /// let lda = Lda::fit(Features::from_columns([&beard[..], &teeth]), &[0, 0, 1, 1])?;
    /// assert_eq!(lda.predict_row(&[4.5, 2.0])?, 1);
    /// # Ok::<(), condmean::Error>(())
    /// ```
    pub fn from_columns<T: Real>(columns: impl IntoIterator<Item = &'a [T]>) -> Self {
        Self::with_epsilons(columns.into_iter().map(T::floats).map(|c| (c, c.epsilon())))
    }

    pub(crate) fn with_epsilons(columns: impl IntoIterator<Item = (Floats<'a>, f64)>) -> Self {
        let (columns, epsilons) = columns.into_iter().unzip();
        Self { layout: Layout::Columns(columns), epsilons, names: None, frequencies: None }
    }

    /// Names the columns, for rules, summaries and errors. Without names they are `x0`,
    /// `x1` and so on. Named features must match those that a model was fitted on.
    pub fn names(self, names: impl IntoIterator<Item: AsRef<str>>) -> Self {
        Self { names: Some(names.into_iter().map(|name| name.as_ref().into()).collect()), ..self }
    }

    /// Whole-number counts: frequency 3 is three rows in a fit or a confusion table.
    ///
    /// ```
    /// use condmean::{Features, Lda};
    ///
    /// let features = Features::row_major(&[0.0, 3.0, 5.0], 1).frequencies(&[2.0, 1.0, 1.0]);
    /// assert_eq!(Lda::fit(features, &["a", "a", "b"])?.cutoff(), Some(3.0));
    /// # Ok::<(), condmean::Error>(())
    /// ```
    pub fn frequencies<W: Real>(self, counts: &'a [W]) -> Self {
        Self { frequencies: Some(W::floats(counts)), ..self }
    }

    pub(crate) fn column_count(&self) -> usize {
        match &self.layout {
            Layout::Rows { columns, .. } => *columns,
            Layout::Columns(columns) => columns.len(),
        }
    }

    pub(super) fn schema(&self) -> Schema<'_> {
        Schema { count: self.column_count(), names: self.names.as_deref() }
    }

    #[inline]
    pub(crate) fn frequency(&self, row: usize) -> f64 {
        self.frequencies.map_or(1.0, |counts| counts.get(row))
    }

    /// Checks the shape and the frequencies, and returns the number of rows.
    pub(crate) fn validate(&self) -> Result<usize> {
        let columns = self.column_count();
        check_columns(columns)?;
        if let Some(names) = self.names.as_ref().filter(|names| names.len() != columns) {
            let reason = format!("{} given for {columns} columns", names.len());
            return Err(Error::invalid("feature names", reason));
        }
        let rows = match &self.layout {
            Layout::Rows { values, .. } if values.len().is_multiple_of(columns) => {
                values.len() / columns
            }
            Layout::Rows { values, .. } => {
                let reason = format!("{} values are not whole rows of {columns}", values.len());
                return Err(Error::invalid("features", reason));
            }
            Layout::Columns(slices) => {
                if let Some(odd) = slices.iter().position(|slice| slice.len() != slices[0].len()) {
                    check_length(&name_of(&self.names, odd), slices[odd].len(), slices[0].len())?;
                }
                slices[0].len()
            }
        };
        self.frequencies.map(|counts| check_frequencies(counts, rows)).transpose()?;
        Ok(rows)
    }

    /// Writes `rows` into `block`, row after row.
    pub(crate) fn read(&self, rows: Range<usize>, block: &mut [f64]) {
        match &self.layout {
            Layout::Rows { values, columns } => {
                values.copy(rows.start * columns..rows.end * columns, block.iter_mut());
            }
            Layout::Columns(columns) => {
                for (at, column) in columns.iter().enumerate() {
                    let cells = block.chunks_exact_mut(columns.len()).map(|row| &mut row[at]);
                    column.copy(rows.clone(), cells);
                }
            }
        }
    }

    /// Checks a `block` that was read from `first_row` on.
    pub(super) fn check_finite(&self, first_row: usize, block: &[f64]) -> Result<()> {
        let columns = self.column_count();
        match block.iter().position(|value| !value.is_finite()) {
            None => Ok(()),
            Some(at) => {
                let name = self.names.as_ref().map(|names| names[at % columns].clone());
                let column = name.unwrap_or_else(|| format!("column {}", at % columns));
                Err(Error::not_finite(&column, first_row + at / columns, block[at]))
            }
        }
    }
}

/// The number of features, and their names if they have any.
#[derive(Clone, Copy)]
pub(super) struct Schema<'a> {
    pub(super) count: usize,
    pub(super) names: Option<&'a [String]>,
}

impl Schema<'_> {
    /// Checks that `given` has these features.
    pub(super) fn check(self, given: Schema<'_>) -> Result<()> {
        if given.count != self.count {
            return Err(Error::FeatureCount { found: given.count, expected: self.count });
        }
        let pairs = given.names.into_iter().flatten().zip(self.names.into_iter().flatten());
        match pairs.enumerate().find(|(_, (given, own))| given != own) {
            Some((at, (given, own))) => {
                Err(Error::invalid("features", format!("column {at} is `{given}`, not `{own}`")))
            }
            None => Ok(()),
        }
    }
}

pub(super) fn check_columns(columns: usize) -> Result<()> {
    if columns == 0 {
        return Err(Error::invalid("features", "there are no columns"));
    }
    check_limit("features", columns as f64, MOST_FEATURES)
}

pub(super) fn name_of(names: &Option<Vec<String>>, column: usize) -> String {
    names.as_ref().map_or_else(|| format!("x{column}"), |names| names[column].clone())
}

impl<'a, T, R, C, S> From<&'a Matrix<T, R, C, S>> for Features<'a>
where
    T: Real,
    R: Dim,
    C: Dim,
    S: RawStorage<T, R, C, RStride = U1>,
{
    fn from(matrix: &'a Matrix<T, R, C, S>) -> Self {
        Self::from_columns((0..matrix.ncols()).map(|at| matrix.column(at).data.into_slice()))
    }
}

impl<'a> From<&Features<'a>> for Features<'a> {
    fn from(features: &Self) -> Self {
        features.clone()
    }
}
