//! Sufficient statistics for rows that do not fit in memory: each cell's count, mean and sum of
//! squares, merged chunk by chunk.

#[cfg(feature = "serde")]
mod stored;

use crate::base::error::{Error, Result, check_limit, find_name};
use crate::base::moments::Moments;
use crate::base::real::Real;
use crate::engine::cells::collapse;
use crate::input::character::{Character, columns_of, named};
use crate::input::levels::Levels;
use crate::input::numbering::IndexSet;
use crate::input::observations::{MOST_FREQUENCY, Observations, Values};
use crate::input::response::Response;

/// The count, mean and squared deviations of each observed combination of labels,
/// gathered chunk by chunk. Memory grows with the number of those combinations, the *cells*, and not
/// with the rows.
///
/// Pass [`response`](Self::response) and [`characters`](Self::characters) wherever rows
/// would go. Decompositions, rankings, held-out shares, ANOVA, class tables and the subset
/// searches equal those from the rows. Shuffles, the bootstrap and components are refused.
///
/// ```
/// use condmean::{CellTable, Character, VarianceDecomposition};
///
/// let mut cells = CellTable::new();
/// cells.push(&[1.0, 5.0], &[Character::new("region", ["north", "south"])?])?;
/// cells.push(&[7.0, 3.0], &[Character::new("region", ["south", "north"])?])?;
/// assert_eq!((cells.cell_count(), cells.row_count()), (2, 4));
///
/// let parts = VarianceDecomposition::new(cells.response(), &cells.characters()?)?;
/// assert_eq!((parts.total(), parts.remainder()), (5.0, 1.0));
/// # Ok::<(), condmean::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct CellTable {
    characters: Vec<Levels>,
    /// For each cell, its level in each of `characters`.
    keys: IndexSet<Box<[u32]>>,
    cells: Vec<Moments>,
    /// All cells together. While its sum of squares is finite, so is each cell's.
    whole: Moments,
}

impl CellTable {
    /// An empty table. The first chunk fixes its characters.
    #[must_use]
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a chunk: plain rows, rows with frequencies, or summarised rows. Characters are
    /// matched by name, and levels as in [`ClassTable::predict`](crate::ClassTable::predict).
    /// New levels may come at any time.
    ///
    /// # Errors
    /// An invalid [`Response`] (frequencies may all be 0), sampling weights or clusters,
    /// characters other than the first chunk's, labels that cannot match the earlier ones, or a
    /// variance that overflows. After an error the table is unchanged.
    pub fn push<'a, T: Real>(
        &mut self,
        response: impl Into<Response<'a, T>>,
        characters: &[Character],
    ) -> Result<()> {
        match response.into().validate(characters) {
            Err(Error::ZeroWeights { .. }) => Ok(()),
            observations => self.push_observations(&observations?, characters),
        }
    }

    /// Adds everything that `other` has seen, such as another thread's or machine's rows.
    ///
    /// # Errors
    /// As for [`push`](Self::push).
    ///
    /// ```
    /// use condmean::{CellTable, Character};
    ///
    /// let [mut monday, mut tuesday] = [CellTable::new(), CellTable::new()];
    /// monday.push(&[1.0, 2.0], &[Character::new("host", ["a", "b"])?])?;
    /// tuesday.push(&[3.0, 4.0], &[Character::new("host", ["c", "a"])?])?;
    /// monday.merge(&tuesday)?;
    /// assert_eq!((monday.cell_count(), monday.row_count()), (3, 4));
    /// # Ok::<(), condmean::Error>(())
    /// ```
    pub fn merge(&mut self, other: &Self) -> Result<()> {
        if other.cells.is_empty() {
            Ok(())
        } else {
            self.push(other.response(), &other.characters()?)
        }
    }

    /// The number of observed combinations of labels.
    #[must_use]
    pub fn cell_count(&self) -> usize {
        self.cells.len()
    }

    /// The number of rows seen, each counted with its frequency.
    #[must_use]
    pub fn row_count(&self) -> u64 {
        self.whole.weight as u64
    }

    /// The summarised response, with one row a cell.
    pub fn response(&self) -> Response<'_> {
        Response::from_values(Values::Cells(&self.cells))
    }

    /// The characters, with one row a cell, in the first chunk's order.
    ///
    /// # Errors
    /// The table is empty.
    pub fn characters(&self) -> Result<Vec<Character>> {
        if self.cells.is_empty() {
            return Err(Error::NoRows { column: "cell table".into() });
        }
        let character = |(column, known): (usize, &Levels)| {
            known.character(self.keys.iter().map(|key| key[column]))
        };
        Ok(self.characters.iter().enumerate().map(character).collect())
    }

    fn push_observations(
        &mut self,
        observations: &Observations<'_>,
        characters: &[Character],
    ) -> Result<()> {
        if observations.is_sampled() || observations.clusters.is_some() {
            let reason = "holding out under sampling weights or clusters needs the rows";
            return Err(Error::Unsupported { what: "a cell table", reason });
        }
        let characters = self.in_own_order(characters)?;
        let columns = columns_of(&characters);
        let collapsed = collapse(observations, &columns);
        let (chunk, columns) = match &collapsed {
            Some((cells, columns)) => (Values::Cells(cells).into(), columns),
            None => (*observations, &columns),
        };
        let rows = || (0..chunk.len()).map(|row| chunk.get(row));
        let whole = self.whole.merged(rows().fold(Moments::default(), Moments::merged));
        // A cell's sum of squares is rounded differently from the total, so leave a factor of 2.
        if !(whole.is_finite() && (2.0 * whole.squares).is_finite()) {
            return Err(observations.explain_overflow());
        }
        check_limit("rows in the frequencies", whole.weight, MOST_FREQUENCY)?;
        if self.cells.is_empty() {
            self.characters = characters.iter().map(|first| Levels::some_of(first, &[])).collect();
        }
        let pairs = self.characters.iter().zip(&characters);
        let found: Vec<_> =
            pairs.map(|(known, given)| known.find_all(given)).collect::<Result<_>>()?;

        // Nothing fails from here on.
        self.whole = whole;
        let pairs = self.characters.iter_mut().zip(&characters).zip(&found);
        let levels: Vec<Vec<u32>> =
            pairs.map(|((known, given), found)| known.admit(given, found)).collect();
        let mut key = Vec::new();
        for (row, moments) in rows().enumerate().filter(|(_, moments)| moments.weight > 0.0) {
            key.clear();
            key.extend(columns.iter().zip(&levels).map(|(codes, levels)| levels[codes.get(row)]));
            if let Some(cell) = self.keys.get_index_of(key.as_slice()) {
                self.cells[cell].merge(moments);
            } else {
                self.keys.insert(key.as_slice().into());
                self.cells.push(moments);
            }
        }
        Ok(())
    }

    fn in_own_order(&self, characters: &[Character]) -> Result<Vec<Character>> {
        let given = characters.iter().map(Character::name);
        let own: Vec<&str> = if self.cells.is_empty() {
            given.clone().collect()
        } else {
            self.characters.iter().map(|known| known.name.as_str()).collect()
        };
        for name in given.clone() {
            find_name("character of the cell table", name, own.iter().copied())?;
        }
        named("character of the chunk", own, characters)
    }
}
