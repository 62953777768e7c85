//! A borrowed matrix of features, in any layout.

use std::ops::Range;
use std::sync::Arc;

use nalgebra::{Dim, Matrix, RawStorage, U1};

use super::cells::EncodedRows;
use super::layout::FeatureLayout;
use super::schema::Schema;
use crate::base::error::{Error, Result, check_length, check_limit};
use crate::base::gram::{LANES, PanelRow};
use crate::base::real::{Floats, Real};
use crate::input::observations::check_frequencies;
use crate::input::partition::Partition;
use crate::input::table::Table;

/// A fit keeps a few dozen numbers for each feature, however few the rows.
pub(crate) const MOST_FEATURES: f64 = 1e7;

/// Rows of numeric features, borrowed without a copy, with any names, frequencies and clusters.
///
/// Wherever `Features` go, so does a borrowed `Vec`, slice or array of rows `[T; N]`, or a borrowed
/// nalgebra matrix with one row for each individual, of `f32` or `f64`. [`Table::features`] gives a table's columns, characters included,
/// and a model fitted on those takes a borrowed [`Table`] as it is.
///
/// # Errors
/// The call that uses the features checks them, and refuses: no columns, or more than
/// 10⁷; a slice that is not whole rows; the wrong number of names, frequencies or clustered
/// rows; an invalid frequency; a value that is not finite.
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
    pub(super) layout: FeatureLayout<'a>,
    pub(crate) schema: Schema,
    /// Each column's relative rounding error.
    pub(crate) epsilons: Vec<f64>,
    pub(crate) frequencies: Option<Floats<'a>>,
    pub(crate) clusters: Option<&'a Partition>,
    /// The table that the columns come from, if any.
    pub(super) table: Option<&'a Table>,
    /// The rows of the layout that are meant, unless all are.
    pub(super) subset: Option<&'a [usize]>,
    /// The same for its columns.
    pub(super) picked: Option<Arc<[usize]>>,
}

impl<'a> Features<'a> {
    pub(super) fn new(layout: FeatureLayout<'a>, epsilons: Vec<f64>) -> Self {
        let schema = Schema { count: epsilons.len(), ..Schema::default() };
        Self {
            layout,
            schema,
            epsilons,
            frequencies: None,
            clusters: None,
            table: None,
            subset: None,
            picked: None,
        }
    }

    /// Features stored row after row, `columns` values each.
    pub fn row_major<T: Real>(values: &'a [T], columns: usize) -> Self {
        let values = T::floats(values);
        let epsilons = vec![values.epsilon(); columns.min(MOST_FEATURES as usize)];
        let mut features = Self::new(FeatureLayout::Rows { values, columns }, epsilons);
        features.schema.count = columns;
        features
    }

    /// Features stored as one slice a column, as in a data frame or a column-major array.
    ///
    /// ```
    /// use condmean::{Features, Lda};
    ///
    /// let beard = vec![0.0, 1.0, 4.0, 5.0];
    /// let teeth = vec![1.0, 3.0, 2.0, 1.0];
    /// let lda = Lda::fit(Features::from_columns([&beard, &teeth]), &[0, 0, 1, 1])?;
    /// assert_eq!(lda.predict_row(&[4.5, 2.0])?, 1);
    /// # Ok::<(), condmean::Error>(())
    /// ```
    pub fn from_columns<T: Real>(
        columns: impl IntoIterator<Item = &'a (impl AsRef<[T]> + ?Sized + 'a)>,
    ) -> Self {
        let mut singles = Vec::new();
        let mut doubles = Vec::new();
        let mut epsilons = Vec::new();
        for column in columns.into_iter().map(|column| T::floats(column.as_ref())) {
            epsilons.push(column.epsilon());
            match column {
                Floats::Single(column) => singles.push(column),
                Floats::Double(column) => doubles.push(column),
            }
        }
        let layout = if singles.is_empty() {
            FeatureLayout::Doubles(doubles)
        } else {
            FeatureLayout::Singles(singles)
        };
        Self::new(layout, epsilons)
    }

    /// Names the columns, for rules, summaries and errors. Without names they are `x0`,
    /// `x1` and so on. Named features must match those that a model was fitted on.
    pub fn names(mut self, names: impl IntoIterator<Item: AsRef<str>>) -> Self {
        self.schema.names = Some(names.into_iter().map(|name| name.as_ref().into()).collect());
        // The table does not know its columns by these names.
        Self { table: None, ..self }
    }

    /// Whole-number counts: frequency 3 is three rows in every result.
    ///
    /// ```
    /// use condmean::{Features, Lda};
    ///
    /// let features = Features::row_major(&[0.0, 3.0, 5.0], 1).frequencies(&[2.0, 1.0, 1.0]);
    /// assert_eq!(Lda::fit(features, &["a", "a", "b"])?.cutoff(), Some(3.0));
    /// # Ok::<(), condmean::Error>(())
    /// ```
    pub fn frequencies<W: Real>(self, counts: &'a (impl AsRef<[W]> + ?Sized)) -> Self {
        self.counted(W::floats(counts.as_ref()))
    }

    fn counted(self, counts: Floats<'a>) -> Self {
        // A table's rare levels and its means depend on the counts. Bad ones are refused on use.
        let names = Vec::from_iter(self.schema.encodings.iter().map(|encoding| encoding.name()));
        let table = self
            .table
            .filter(|table| !names.is_empty() && check_counts(counts, table.row_count()).is_ok());
        let again = table.and_then(|table| Self::learnt(table, &names, Some(counts)).ok());
        Self { frequencies: Some(counts), clusters: self.clusters, ..again.unwrap_or(self) }
    }

    /// Says that the rows of each class of `clusters` belong together, as those of one patient do.
    ///
    /// The fit is the same. But [leaving one out](crate::Lda::leave_one_out) then leaves out a whole
    /// cluster, the intervals of a [`Roc`](crate::Roc) allow for the clusters, and the F tests, which need
    /// independent rows, are not given. A cluster may hold rows of several classes.
    ///
    /// ```
    /// use condmean::{Features, Lda, Partition};
    ///
    /// let by_patient = Partition::from_labels(["a", "a", "b", "b", "c", "c", "d", "d"])?;
    /// let values = [0.0, 0.2, 2.6, 2.8, 4.0, 4.2, 5.0, 5.2];
    /// let features = Features::row_major(&values, 1).clusters(&by_patient);
    /// let labels = [0, 0, 0, 0, 1, 1, 1, 1];
    /// let lda = Lda::fit(&features, &labels)?;
    /// assert!(lda.wilks_test().is_none());
    /// assert!(lda.leave_one_out(&features, &labels)?.to_string().ends_with("(6 of 8) by leave-one-out cross-validation, in 4 clusters"));
    /// # Ok::<(), condmean::Error>(())
    /// ```
    pub fn clusters(self, clusters: &'a Partition) -> Self {
        Self { clusters: Some(clusters), ..self }
    }

    /// The number of clusters that have a row of positive frequency, if the rows come in clusters.
    pub(crate) fn cluster_count(&self) -> Option<usize> {
        let clusters = self.clusters?;
        let mut is_present = vec![false; clusters.class_count()];
        for (row, cluster) in clusters.class_indexes().enumerate() {
            is_present[cluster] |= self.frequency(row) > 0.0;
        }
        Some(is_present.into_iter().filter(|&is| is).count())
    }

    /// Some of these rows, without their frequencies or clusters.
    pub(crate) fn of_rows<'b>(&'b self, rows: &'b [usize]) -> Features<'b> {
        debug_assert!(self.subset.is_none());
        let plain = Features { frequencies: None, clusters: None, table: None, ..self.clone() };
        match &self.layout {
            FeatureLayout::Encoded(all) => {
                Features { layout: FeatureLayout::Encoded(all.of_rows(rows).into()), ..plain }
            }
            _ => Features { subset: Some(rows), ..plain },
        }
    }

    /// Some of the [columns](Schema::columns) of validated features, in rising order.
    pub(crate) fn of_columns(self, columns: &[usize]) -> Self {
        debug_assert!(self.picked.is_none());
        let (schema, features) = self.schema.of_columns(columns);
        let epsilons = features.iter().map(|&feature| self.epsilons[feature]).collect();
        let fewer = Self { schema, epsilons, ..self };
        match &fewer.layout {
            FeatureLayout::Encoded(all) => {
                Self { layout: FeatureLayout::Encoded(all.of_features(&features).into()), ..fewer }
            }
            _ => Self { picked: Some(features.into()), ..fewer },
        }
    }

    /// The rows, if they come from a table.
    pub(crate) fn encoded(&self) -> Option<&EncodedRows> {
        if let FeatureLayout::Encoded(rows) = &self.layout { Some(rows) } else { None }
    }

    /// Those rows, if most of their features are indicators that are 0.
    pub(crate) fn sparse(&self) -> Option<&EncodedRows> {
        self.encoded().filter(|rows| rows.is_sparse())
    }

    /// The number of columns that the rows were given in, and `key(row, column)` for finding copies.
    pub(crate) fn keys(&self) -> (usize, impl Fn(usize, usize) -> u64 + Sync) {
        debug_assert!(self.subset.is_none() && self.picked.is_none());
        let count = self.encoded().map_or(self.column_count(), EncodedRows::run_count);
        (count, |row, column| self.layout.key(row, column))
    }

    pub(crate) fn column_count(&self) -> usize {
        self.schema.count
    }

    #[inline]
    pub(crate) fn frequency(&self, row: usize) -> f64 {
        self.frequencies.map_or(1.0, |counts| counts.get(row))
    }

    /// Checks the shape, the frequencies and the clusters, and returns the number of rows.
    pub(crate) fn validate(&self) -> Result<usize> {
        let columns = self.column_count();
        if columns == 0 {
            let reason = match (self.table, self.schema.encodings.is_empty()) {
                (Some(_), true) => "there are no columns; name a table's with `Table::features`",
                (_, false) => {
                    "no character has two levels that are not rare, and there is no number"
                }
                _ => "there are no columns",
            };
            return Err(Error::invalid("features", reason));
        }
        check_limit("features", columns as f64, MOST_FEATURES)?;
        if let Some(names) = self.schema.names.as_ref().filter(|names| names.len() != columns) {
            let reason = format!("{} given for {columns} columns", names.len());
            return Err(Error::invalid("feature names", reason));
        }
        let rows = match &self.layout {
            FeatureLayout::Rows { values, columns } if values.len().is_multiple_of(*columns) => {
                values.len() / columns
            }
            FeatureLayout::Rows { values, .. } => {
                let reason = format!("{} values are not whole rows of {columns}", values.len());
                return Err(Error::invalid("features", reason));
            }
            FeatureLayout::Singles(columns) => self.common_length(columns)?,
            FeatureLayout::Doubles(columns) => self.common_length(columns)?,
            FeatureLayout::Encoded(rows) => rows.row_count,
        };
        let rows = self.subset.map_or(rows, <[usize]>::len);
        self.frequencies.map(|counts| check_counts(counts, rows)).transpose()?;
        self.clusters.map(|all| check_length("clusters", all.row_count(), rows)).transpose()?;
        Ok(rows)
    }

    fn common_length<T>(&self, columns: &[&[T]]) -> Result<usize> {
        let rows = columns[0].len();
        match columns.iter().position(|column| column.len() != rows) {
            Some(odd) => {
                check_length(&self.schema.name(odd), columns[odd].len(), rows).map(|()| rows)
            }
            None => Ok(rows),
        }
    }

    /// Fills `lines` with one panel of the rows from `first_row` on. Lanes past the last
    /// column repeat it.
    pub(crate) fn read_panel(&self, first_row: usize, panel: usize, lines: &mut [PanelRow]) {
        let last = self.column_count() - 1;
        let lanes: [usize; LANES] = std::array::from_fn(|lane| last.min(panel * LANES + lane));
        let lanes = self.picked.as_ref().map_or(lanes, |picked| lanes.map(|at| picked[at]));
        self.layout.read(self.subset, first_row, lanes, lines);
    }

    /// The values of `rows`, row after row, if all are finite.
    pub(crate) fn checked_rows(&self, rows: Range<usize>) -> Result<Vec<f64>> {
        let size = self.column_count();
        let mut block = Vec::new();
        if let (&FeatureLayout::Rows { values, .. }, None, None) =
            (&self.layout, self.subset, &self.picked)
        {
            block.extend((rows.start * size..rows.end * size).map(|at| values.get(at)));
        } else {
            block.resize(rows.len() * size, 0.0);
            let mut lines = vec![PanelRow::default(); rows.len()];
            for panel in 0..size.div_ceil(LANES) {
                self.read_panel(rows.start, panel, &mut lines);
                for (row, line) in block.chunks_exact_mut(size).zip(&lines) {
                    for (cell, value) in row[panel * LANES..].iter_mut().zip(line.0) {
                        *cell = value;
                    }
                }
            }
        }
        let Some(at) = Floats::Double(&block).first_not_finite() else {
            return Ok(block);
        };
        let name = self.schema.names.as_ref().map(|names| names[at % size].clone());
        let column = name.unwrap_or_else(|| format!("column {}", at % size));
        Err(Error::not_finite(&column, rows.start + at / size, block[at]))
    }
}

/// Checks frequencies, without the advice to use sampling weights: a discriminant has none.
pub(crate) fn check_counts(counts: Floats<'_>, rows: usize) -> Result<()> {
    check_frequencies(counts, rows).map(drop).map_err(|error| match error {
        Error::FractionalFrequency { row, value } => {
            Error::invalid("frequency", format!("{value} at row index {row} is not a whole number"))
        }
        other => other,
    })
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

impl<'a, T: Real, const N: usize> From<&'a [[T; N]]> for Features<'a> {
    fn from(rows: &'a [[T; N]]) -> Self {
        Self::row_major(rows.as_flattened(), N)
    }
}

impl<'a, T: Real, const N: usize> From<&'a Vec<[T; N]>> for Features<'a> {
    fn from(rows: &'a Vec<[T; N]>) -> Self {
        rows[..].into()
    }
}

impl<'a, T: Real, const N: usize, const ROWS: usize> From<&'a [[T; N]; ROWS]> for Features<'a> {
    fn from(rows: &'a [[T; N]; ROWS]) -> Self {
        rows[..].into()
    }
}

impl<'a> From<&Features<'a>> for Features<'a> {
    fn from(features: &Self) -> Self {
        features.clone()
    }
}
