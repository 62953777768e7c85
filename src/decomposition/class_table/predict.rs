//! Predicting a new row by the mean of its deepest known class, found by descending the layers.

use super::{ClassLayer, ClassTable};
use crate::base::error::{Error, Result};
use crate::base::parallel;
use crate::engine::cells::{cell_columns, cell_count, cell_of_rows};
use crate::input::character::{Character, check_lengths, columns_of, named};
use crate::input::codes::Codes;
use crate::input::table::Table;

/// The answer for one new row, from a [`ClassTable`] or an `Explanation`.
///
/// ```
/// use condmean::{Character, ClassTable};
///
/// let table = ClassTable::new(&[1.0, 3.0, 8.0], &[Character::new("region", ["n", "n", "s"])?])?;
/// let north = table.predict_row(&[Some("n")])?;
/// assert_eq!((north.mean, north.depth, north.size), (2.0, 1, 2.0));
/// # Ok::<(), condmean::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Prediction {
    /// The predicted response. From a class table, it is the mean of the row's deepest known
    /// class. From an explanation, it is the overall mean plus the row's
    /// contributions, and so is no class's own mean.
    pub mean: f64,
    /// The number of characters that the row's deepest known class matched. An explanation finds
    /// that class in its class table.
    pub depth: usize,
    /// The number of rows in that class, or the sum of their weights.
    pub size: f64,
}

/// A class: the one at `position` in [`ClassTable::classes`] of `depth`.
#[derive(Clone, Copy, Debug, Default)]
struct ClassId {
    depth: usize,
    position: usize,
}

impl ClassTable {
    /// Predicts new rows. Characters are found by name, so their order does not matter, and
    /// others are ignored.
    ///
    /// A label finds the level with the same text. Where either side came from numbers,
    /// booleans or Arrow's times, it also finds an equal value, so 17 matches 17.0.
    ///
    /// # Errors
    /// A fitted character is absent or present twice, or the lengths differ.
    /// [`Error::UnknownLevel`] if a character's labels cannot match the fitted ones: they are bins
    /// with other edges, bins on one side only, or numbers on one side and words on the other.
    ///
    /// ```
    /// use condmean::{Character, ClassTable};
    ///
    /// let table = ClassTable::new(&[1.0, 3.0], &[Character::new("sex", ["f", "m"])?])?;
    /// let answers = table.predict(&[Character::new("sex", ["m", "x"])?])?;
    /// assert_eq!([answers[0].mean, answers[1].mean], [3.0, 2.0]);
    /// assert_eq!([answers[0].depth, answers[1].depth], [1, 0]);
    /// # Ok::<(), condmean::Error>(())
    /// ```
    pub fn predict(&self, characters: &[Character]) -> Result<Vec<Prediction>> {
        let own = named("character", self.names(), characters)?;
        self.predict_rows(&own, characters.first().map_or(0, |first| first.partition().row_count()))
    }

    /// As [`predict`](Self::predict), for the rows of a table. If a character was fitted on
    /// [`Bins`](crate::Bins), the table may hold the raw numbers, which are cut at the same edges.
    ///
    /// # Errors
    /// A fitted character is absent, or its labels cannot match the fitted ones.
    ///
    /// ```
    /// use condmean::{Bins, ClassTable, Table};
    ///
    /// let age = Bins::from_edges(&[40.0])?.character("age", &[23.0, 31.0, 58.0])?;
    /// let fitted = ClassTable::new(&[20.0, 24.0, 52.0], &[age])?;
    /// let answers = fitted.predict_table(&Table::new().with_numbers("age", &[70.0, 19.0])?)?;
    /// assert_eq!([answers[0].mean, answers[1].mean], [52.0, 22.0]);
    /// # Ok::<(), condmean::Error>(())
    /// ```
    pub fn predict_table(&self, table: &Table) -> Result<Vec<Prediction>> {
        let character = |layer: &ClassLayer| layer.levels.character_in(table);
        let own: Vec<_> = self.layers.iter().map(character).collect::<Result<_>>()?;
        self.predict_rows(&own, table.row_count())
    }

    /// Predicts one row from its labels, in the order of [`names`](Self::names). `None` is
    /// the missing level. With fewer labels, the answer comes from a coarser depth.
    ///
    /// # Errors
    /// There are more labels than characters, a binned character's label is not one of its
    /// bins, or the labels seem to be in the wrong order: one is not a level of its own character, but
    /// is a level of another whose label was not found either.
    pub fn predict_row(&self, labels: &[Option<&str>]) -> Result<Prediction> {
        if labels.len() > self.layers.len() {
            let reason = format!("{} given for {} characters", labels.len(), self.layers.len());
            return Err(Error::invalid("labels", reason));
        }
        let find = |(layer, &label): (&ClassLayer, _)| layer.levels.find(label);
        let levels: Vec<_> = self.layers.iter().zip(labels).map(find).collect::<Result<_>>()?;
        self.check_order(labels, &levels)?;
        Ok(self.answer(self.descend(ClassId::default(), |depth| *levels.get(depth)?)))
    }

    /// Finds each row's deepest known class, given one character for each layer.
    fn predict_rows(&self, characters: &[Character], rows: usize) -> Result<Vec<Prediction>> {
        check_lengths(characters, rows)?;
        let find = |(layer, character): (&ClassLayer, _)| layer.levels.find_all(character);
        let levels: Vec<_> = self.layers.iter().zip(characters).map(find).collect::<Result<_>>()?;
        let descend = |class, columns: &[Codes], row| {
            self.descend(class, |depth| levels[depth][columns.get(depth)?.get(row)])
        };
        // While the first columns have few possible cells, their layers are searched once a cell.
        let columns = columns_of(characters);
        let mut first_columns = (1..=columns.len()).rev().map(|count| &columns[..count]);
        let cells = first_columns.find_map(|first| cell_columns(first, rows)).unwrap_or_default();
        let of_cells = parallel::map_rows(cell_count(&cells), |cell| {
            descend(ClassId::default(), &cells, cell)
        });
        let cell_of = &cell_of_rows(&columns[..cells.len()], rows)[..];
        if cells.len() == columns.len() {
            let answers = &Vec::from_iter(of_cells.into_iter().map(|class| self.answer(class)))[..];
            return Ok(parallel::map_rows(rows, move |row| answers[cell_of[row] as usize]));
        }
        Ok(parallel::map_rows(rows, |row| {
            self.answer(descend(of_cells[cell_of[row] as usize], &columns, row))
        }))
    }

    /// The deepest known class within `class`, given a row's `level` in the layer at each depth.
    #[inline]
    fn descend(&self, mut class: ClassId, level: impl Fn(usize) -> Option<u32>) -> ClassId {
        while let Some(layer) = self.layers.get(class.depth)
            && let Some(position) = layer.child(class.position, level(class.depth))
        {
            class = ClassId { depth: class.depth + 1, position };
        }
        class
    }

    #[inline]
    fn answer(&self, ClassId { depth, position }: ClassId) -> Prediction {
        let figures = self.figures(depth, position);
        Prediction { mean: figures.mean, depth, size: figures.size }
    }

    /// Refuses labels that were given in another order.
    ///
    /// An unknown label that another character knows proves nothing alone, since characters may
    /// share labels, as origins and destinations do. So the other character's own label must be
    /// unknown too. Then either that label also belongs elsewhere, or the two characters have no
    /// label in common.
    fn check_order(&self, labels: &[Option<&str>], levels: &[Option<u32>]) -> Result<()> {
        let known = |at: usize| &self.layers[at].levels;
        let is_unknown = |at: &usize| levels.get(*at).is_none_or(Option::is_none);
        let owners = |at: usize| {
            let label = labels.get(at).copied().flatten();
            let knows = move |owner: &usize| {
                label.is_some() && matches!(known(*owner).find(label), Ok(Some(_)))
            };
            (0..self.layers.len()).filter(is_unknown).filter(knows)
        };
        for at in (0..labels.len()).filter(is_unknown) {
            let shares_labels = |owner: usize| {
                known(at).labels().flatten().any(|label| known(owner).spelt(Some(label)).is_some())
            };
            if let Some(owner) =
                owners(at).find(|&owner| owners(owner).next().is_some() || !shares_labels(owner))
            {
                let reason = format!(
                    "that is a label of `{}`, and the order is {}",
                    known(owner).name,
                    Vec::from_iter(self.names()).join(", ")
                );
                let label = labels[at].unwrap_or_default();
                return Err(Error::unknown_level(&known(at).name, label, reason));
            }
        }
        Ok(())
    }
}

impl ClassLayer {
    /// The position of the class that has this parent and level.
    fn child(&self, parent: usize, level: Option<u32>) -> Option<usize> {
        let start = self.starts[parent] as usize;
        let siblings = &self.classes[start..self.starts[parent + 1] as usize];
        siblings.binary_search_by_key(&level?, |class| class.key.1).ok().map(|at| start + at)
    }
}
