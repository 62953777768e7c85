//! A streaming summary of rows that do not fit in memory.

use crate::base::moments::Moments;
use crate::base::real::Real;
use crate::engine::cells::collapse;
use crate::error::{Error, Result, check_limit, find_name};
use crate::input::character::{Character, columns_of};
use crate::input::partition::IndexSet;
use crate::input::response::{MOST_FREQUENCY, Observations, Response, Values};

/// The count, mean and squared deviations of each observed combination of labels,
/// gathered chunk by chunk. Memory follows the cells, not the rows.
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
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(into = "stored::CellTable", try_from = "stored::CellTable"))]
pub struct CellTable {
    names: Vec<String>,
    labels: Vec<IndexSet<Option<String>>>,
    /// For each cell, the position of its label in each of `labels`.
    keys: IndexSet<Box<[u32]>>,
    cells: Vec<Moments>,
    row_count: u64,
}

impl CellTable {
    /// An empty table. The first chunk fixes its characters.
    #[must_use]
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a chunk: plain rows, rows with frequencies, or summarised rows. Characters are
    /// matched by name and levels by label, and new levels may come at any time.
    ///
    /// # Errors
    /// An invalid [`Response`] (frequencies may all be 0), sampling weights, or characters
    /// other than the first chunk's. After an error the table is unchanged.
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
    /// The tables' characters differ.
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
        self.row_count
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
        let character = |(column, name): (usize, &String)| {
            let levels = self.keys.iter().map(|key| key[column] as usize);
            Character::from_keys(name.clone(), levels, |level| self.labels[column][level].clone())
        };
        self.names.iter().enumerate().map(character).collect()
    }

    fn push_observations(
        &mut self,
        observations: &Observations<'_>,
        characters: &[Character],
    ) -> Result<()> {
        if observations.is_sampled() {
            let reason = "holding out under sampling weights needs the rows";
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
        let whole = rows().fold(Moments::default(), Moments::merged);
        if !whole.is_finite() {
            return Err(observations.explain_overflow());
        }
        check_limit(
            "rows in the frequencies",
            self.row_count as f64 + whole.weight,
            MOST_FREQUENCY,
        )?;

        if self.cells.is_empty() {
            self.names = characters.iter().map(|character| character.name().into()).collect();
            self.labels = vec![IndexSet::default(); characters.len()];
        }
        self.row_count += whole.weight as u64;
        let mut places: Vec<Vec<u32>> = Vec::new();
        for (known, character) in self.labels.iter_mut().zip(&characters) {
            let place = |label: Option<&str>| known.insert_full(label.map(String::from)).0 as u32;
            places.push(character.levels().map(place).collect());
        }
        let mut key = Vec::new();
        for (row, moments) in rows().enumerate().filter(|(_, moments)| moments.weight > 0.0) {
            key.clear();
            key.extend(columns.iter().zip(&places).map(|(codes, places)| places[codes.get(row)]));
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
            self.names.iter().map(String::as_str).collect()
        };
        for name in given.clone() {
            find_name("character of the cell table", name, own.iter().copied())?;
        }
        let find = |name: &&str| find_name("character of the chunk", name, given.clone());
        own.iter().map(|name| Ok(characters[find(name)?].clone())).collect()
    }
}

#[cfg(feature = "serde")]
mod stored {
    use super::{Error, IndexSet, MOST_FREQUENCY, Moments};
    use crate::base::stored::Version;

    #[derive(serde::Serialize, serde::Deserialize)]
    pub(super) struct CellTable {
        version: Version,
        characters: Vec<(String, Vec<Option<String>>)>,
        cells: Vec<(Box<[u32]>, Moments)>,
    }

    impl From<super::CellTable> for CellTable {
        fn from(table: super::CellTable) -> Self {
            let labels = table.labels.into_iter().map(Vec::from_iter);
            let characters = table.names.into_iter().zip(labels).collect();
            Self {
                version: Version,
                characters,
                cells: table.keys.into_iter().zip(table.cells).collect(),
            }
        }
    }

    impl TryFrom<CellTable> for super::CellTable {
        type Error = Error;

        fn try_from(stored: CellTable) -> Result<Self, Error> {
            let damaged = |reason| Err(Error::invalid("stored cell table", reason));
            let mut table = Self::new();
            for (name, labels) in stored.characters {
                let distinct = IndexSet::from_iter(labels.iter().cloned());
                if distinct.len() < labels.len() || table.names.contains(&name) {
                    return damaged(format!("`{name}` or one of its labels is repeated"));
                }
                table.names.push(name);
                table.labels.push(distinct);
            }
            for (index, (key, cell)) in stored.cells.into_iter().enumerate() {
                let is_known = key.len() == table.labels.len()
                    && key
                        .iter()
                        .zip(&table.labels)
                        .all(|(&at, known)| (at as usize) < known.len());
                let is_counted = cell.weight.fract() == 0.0
                    && (1.0..=MOST_FREQUENCY - table.row_count as f64).contains(&cell.weight);
                let is_spread = cell.squares == 0.0 || (cell.squares > 0.0 && cell.weight > 1.0);
                if !(is_known
                    && is_counted
                    && is_spread
                    && cell.is_finite()
                    && table.keys.insert(key))
                {
                    return damaged(format!("cell {index} is damaged"));
                }
                table.row_count += cell.weight as u64;
                table.cells.push(cell);
            }
            Ok(table)
        }
    }
}
