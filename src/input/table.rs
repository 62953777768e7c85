//! A data frame: named numeric columns and characters, each validated as it is added.

use indexmap::IndexMap;

use crate::base::error::{Error, Result, check_length, check_rows};
use crate::base::positions;
use crate::base::real::{Floats, MaybeReal, shortest};
use crate::input::bins::Bins;
use crate::input::character::Character;
use crate::input::column::{IntoColumn, MaybeCount, read_numbers};
use crate::input::label::Label;
use crate::input::shared::SharedValues;
use crate::input::times::{SECONDS_PER_DAY, check_times};

/// A data frame: named numeric columns and characters over the same rows, with any missing values.
/// [Dates](Self::with_dates) and [times](Self::with_times) are numeric columns of seconds.
///
/// Nothing is dropped silently. In a character, the missing values form a level of their own. In a
/// response, weight or class label, a missing value is an error, until
/// [`complete_rows`](Self::complete_rows) drops those rows from every column at once.
///
/// ```
/// use condmean::{Character, SooRanker, Table};
///
/// let table = Table::new()
///     .with_numbers("income", &[Some(1.0), None, Some(5.0), Some(7.0)])?
///     .with_character(Character::with_missing("region", &[Some("n"), Some("n"), None, Some("s")])?)?;
/// assert!(table.numbers("income").is_err());
///
/// // Name the region too, and the row that lacks one is dropped too.
/// assert_eq!(table.complete_rows(["income", "region"])?.dropped(), 2);
/// let table = table.complete_rows(["income"])?;
/// assert_eq!((table.row_count(), table.dropped()), (3, 1));
///
/// let ranking = SooRanker::new().rank(table.numbers("income")?, &table.characters(["region"])?)?;
/// assert_eq!(ranking.decomposition().terms()[0].class_count(), 3);
/// # Ok::<(), condmean::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
#[doc(alias("data frame", "DataFrame"))]
pub struct Table {
    numbers: ByName<Numbers>,
    characters: ByName<Character>,
    row_count: usize,
    dropped: usize,
}

type ByName<T> = IndexMap<String, T, foldhash::fast::RandomState>;

#[derive(Clone, Debug)]
pub(crate) struct Numbers {
    name: String,
    /// NaN marks a missing value; all else is finite.
    pub(crate) values: SharedValues,
    /// The precision that the values came with.
    pub(crate) epsilon: f64,
    /// Whether the values are seconds since 1970-01-01 00:00, on the local clock.
    pub(crate) is_time: bool,
}

impl Numbers {
    /// From finite values of precision `epsilon`, with NaN for a missing value.
    pub(crate) fn new(name: String, values: impl Into<SharedValues>, epsilon: f64) -> Self {
        Self { name, values: values.into(), epsilon, is_time: false }
    }

    pub(crate) fn first_missing(&self) -> Option<usize> {
        Floats::Double(&self.values).first_not_finite()
    }

    /// From seconds since 1970-01-01 00:00 on the local clock, with NaN for a missing value.
    pub(crate) fn of_times(name: String, seconds: Vec<f64>) -> Result<Self> {
        check_times(&name, &seconds)?;
        Ok(Self { is_time: true, ..Self::new(name, seconds, f64::EPSILON) })
    }

    /// The character of this column's bins, judged in the column's own precision.
    pub(crate) fn binned(&self, bins: &Bins) -> Result<Character> {
        bins.cut(self.name.clone(), &self.values, self.epsilon)
    }

    fn of_rows(&self, rows: &[u32]) -> Self {
        let values = Vec::from_iter(rows.iter().map(|&row| self.values[row as usize]));
        Self { values: values.into(), ..self.clone() }
    }
}

impl Table {
    /// A table with no columns.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a copy of a numeric column: floats, integers or booleans, with `None` for a missing
    /// value.
    ///
    /// # Errors
    /// No rows, another length than the table's, a name that a numeric column has already,
    /// an integer that an `f64` would round, or a float that is not finite: NaN is not missing.
    pub fn with_numbers<Form, V: MaybeReal>(
        self,
        name: impl Into<String>,
        values: impl IntoColumn<Form, Cell = V>,
    ) -> Result<Self> {
        let name = name.into();
        let values = read_numbers(&name, values.into_cells())?;
        self.with_column(Numbers::new(name, values, V::CELL_EPSILON))
    }

    pub(crate) fn with_column(mut self, column: Numbers) -> Result<Self> {
        self.admit(&column.name, column.values.len(), self.numbers.contains_key(&column.name))?;
        self.numbers.insert(column.name.clone(), column);
        Ok(self)
    }

    /// Adds a column of dates, each an `i32` count of days since 1970-01-01, with `None` for a
    /// missing value.
    /// Each date is stored as the [time](Self::with_times) of its midnight.
    ///
    /// # Errors
    /// As for [`with_times`](Self::with_times).
    ///
    /// ```
    /// let table = condmean::Table::new().with_dates("day", &[0, 2])?;
    /// assert_eq!(table.numbers("day")?, [0.0, 172_800.0]);
    /// # Ok::<(), condmean::Error>(())
    /// ```
    pub fn with_dates<Form>(
        self,
        name: impl Into<String>,
        days: impl IntoColumn<Form, Cell: MaybeCount<i32>>,
    ) -> Result<Self> {
        let seconds = days.into_cells().map(|day| day.count() * SECONDS_PER_DAY);
        self.with_column(Numbers::of_times(name.into(), seconds.collect())?)
    }

    /// Adds a column of times, each an `i64` count of seconds since 1970-01-01 00:00, with `None`
    /// for a missing value.
    ///
    /// An `Explainer` reads the weekday and the hour from the count as it is.
    /// For Unix times that is in UTC: add your zone's offset to have them read on the local clock.
    /// To everything else, the column is a numeric one of those seconds.
    ///
    /// # Errors
    /// No rows, another length than the table's, a name that a numeric column has already,
    /// or a time outside the years 0 to 9999.
    ///
    /// ```
    /// use condmean::Table;
    ///
    /// let table = Table::new().with_times("sent", &[Some(1_700_000_000), None])?;
    /// assert_eq!(table.complete_rows(["sent"])?.numbers("sent")?, [1.7e9]);
    /// // These are milliseconds.
    /// assert!(Table::new().with_times("sent", &[1_700_000_000_000]).is_err());
    /// # Ok::<(), condmean::Error>(())
    /// ```
    pub fn with_times<Form>(
        self,
        name: impl Into<String>,
        seconds: impl IntoColumn<Form, Cell: MaybeCount<i64>>,
    ) -> Result<Self> {
        let seconds = seconds.into_cells().map(MaybeCount::count);
        self.with_column(Numbers::of_times(name.into(), seconds.collect())?)
    }

    /// Adds a character. It may share its name with a numeric column, such as the one that it
    /// bins. Wherever either kind will do, as in [`features`](Self::features) and in an
    /// `Explainer`, the name then means the character.
    ///
    /// # Errors
    /// Another length than the table's, or a name that a character has already.
    pub fn with_character(mut self, character: Character) -> Result<Self> {
        let name = character.name();
        self.admit(name, character.partition().row_count(), self.characters.contains_key(name))?;
        self.characters.insert(name.into(), character);
        Ok(self)
    }

    /// The rows that have a value in all of the named columns. All columns lose the same
    /// rows, so every candidate is scored on the same data.
    ///
    /// # Errors
    /// An unknown name, or no complete row.
    pub fn complete_rows(&self, names: impl IntoIterator<Item: AsRef<str>>) -> Result<Self> {
        let mut is_complete = vec![true; self.row_count];
        for name in names {
            let name = name.as_ref();
            let (column, character) = self.either(name)?;
            if let Some(column) = column {
                for (is, value) in is_complete.iter_mut().zip(column.values.iter()) {
                    *is &= !value.is_nan();
                }
            }
            if let Some(character) = character {
                for (is, label) in is_complete.iter_mut().zip(character.labels()) {
                    *is &= label.is_some();
                }
            }
            if !is_complete.contains(&true) {
                return Err(Error::invalid(
                    "table",
                    format!("no complete row is left after `{name}`"),
                ));
            }
        }
        if !is_complete.contains(&false) {
            return Ok(self.clone());
        }
        let kept = positions(self.row_count, |row| is_complete[row]);
        let mut table = self.clone();
        for column in table.numbers.values_mut() {
            *column = column.of_rows(&kept);
        }
        for character in table.characters.values_mut() {
            *character = character.of_rows(&kept);
        }
        table.row_count = kept.len();
        table.dropped += self.row_count - kept.len();
        Ok(table)
    }

    /// The number of rows.
    #[must_use]
    pub fn row_count(&self) -> usize {
        self.row_count
    }

    /// The number of rows that [`complete_rows`](Self::complete_rows) has dropped.
    #[must_use]
    pub fn dropped(&self) -> usize {
        self.dropped
    }

    /// A numeric column, as a response or as weights.
    ///
    /// # Errors
    /// An unknown name, or a missing value.
    pub fn numbers(&self, name: &str) -> Result<&[f64]> {
        let column = self.column(name)?;
        match column.first_missing() {
            Some(row) => Err(Error::Missing { column: name.into(), row }),
            None => Ok(&column.values),
        }
    }

    /// A numeric column with `None` where it is missing, as [`Bins`] takes it. An `f32` comes as
    /// the decimal that it prints as, so `4.1_f32` is still on the edge 4.1.
    ///
    /// # Errors
    /// An unknown name.
    ///
    /// ```
    /// use condmean::{Bins, Table};
    ///
    /// let table = Table::new().with_numbers("age", &[Some(30.0), None, Some(70.0)])?;
    /// let age = Bins::from_edges(&[65.0])?.character("age", &table.numbers_with_gaps("age")?)?;
    /// assert_eq!(table.with_character(age)?.complete_rows(["age"])?.labels("age")?, ["< 65", "≥ 65"]);
    /// # Ok::<(), condmean::Error>(())
    /// ```
    pub fn numbers_with_gaps(&self, name: &str) -> Result<Vec<Option<f64>>> {
        let column = self.column(name)?;
        let cell = |&value: &f64| (!value.is_nan()).then(|| shortest(value, column.epsilon));
        Ok(column.values.iter().map(cell).collect())
    }

    /// The character of this name.
    ///
    /// # Errors
    /// An unknown name.
    ///
    /// ```
    /// use condmean::{Character, Table};
    ///
    /// let table = Table::new().with_character(Character::new("school", [7, 7, 9])?)?;
    /// assert_eq!(table.character("school")?.partition().class_sizes(), [2, 1]);
    /// # Ok::<(), condmean::Error>(())
    /// ```
    pub fn character(&self, name: &str) -> Result<&Character> {
        let is_other = || self.numbers.contains_key(name);
        let kind = || if is_other() { "character (only a numeric column)" } else { "character" };
        self.characters
            .get(name)
            .ok_or_else(|| Error::unknown(kind(), name, self.characters.keys()))
    }

    /// The named characters, in that order.
    ///
    /// # Errors
    /// An unknown name.
    pub fn characters(&self, names: impl IntoIterator<Item: AsRef<str>>) -> Result<Vec<Character>> {
        names.into_iter().map(|name| self.character(name.as_ref()).cloned()).collect()
    }

    /// A character's label for each row, as the classes of a discriminant.
    ///
    /// # Errors
    /// An unknown name, or a missing value.
    pub fn labels(&self, name: &str) -> Result<Vec<Label>> {
        let character = self.character(name)?;
        let labels: Vec<_> = character.levels().map(|level| level.map(Label::from)).collect();
        let label = |(row, level): (usize, usize)| {
            labels[level].clone().ok_or_else(|| Error::Missing { column: name.into(), row })
        };
        character.partition().class_indexes().enumerate().map(label).collect()
    }

    pub(crate) fn column(&self, name: &str) -> Result<&Numbers> {
        let is_other = || self.characters.contains_key(name);
        let kind =
            || if is_other() { "numeric column (only a character)" } else { "numeric column" };
        self.numbers.get(name).ok_or_else(|| Error::unknown(kind(), name, self.numbers.keys()))
    }

    /// The numeric column and the character of this name, of which there must be at least one.
    /// A caller that can use either takes the character.
    pub(crate) fn either(&self, name: &str) -> Result<(Option<&Numbers>, Option<&Character>)> {
        match (self.numbers.get(name), self.characters.get(name)) {
            (None, None) => {
                let known = self.numbers.keys().chain(self.characters.keys());
                Err(Error::unknown("column", name, known))
            }
            found => Ok(found),
        }
    }

    fn admit(&mut self, name: &str, rows: usize, is_taken: bool) -> Result<()> {
        check_rows(name, rows)?;
        if is_taken {
            return Err(Error::invalid("name", format!("the table already has a column `{name}`")));
        }
        if self.row_count == 0 {
            self.row_count = rows;
        }
        check_length(name, rows, self.row_count)
    }
}
