//! The deepest known class of a new row.

use super::{ClassTable, Layer};
use crate::base::error::{Error, Result, check_length, find_name};
use crate::base::hints::on_huge_pages;
use crate::base::parallel::{self, GRAIN};
use crate::input::character::Character;
use crate::input::codes::{Codes, with_codes};
use crate::input::meaning::Kind;

/// Rows that go down the layers together, while their places are in the first-level cache.
const BLOCK: usize = 2048;

/// A [`ClassTable`]'s answer for one row.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Prediction {
    /// The mean of the deepest known class.
    pub mean: f64,
    /// The number of characters that this class matched.
    pub depth: usize,
    /// Its rows, or the sum of their weights.
    pub size: f64,
}

/// A class: the one at `position` in [`ClassTable::classes`] of `depth`.
#[derive(Clone, Copy, Debug, Default)]
struct Place {
    depth: u32,
    position: u32,
}

impl ClassTable {
    /// Predicts new rows. Characters are found by name, so their order does not matter, and
    /// others are ignored.
    ///
    /// A label finds the level with the same text. Where either side came from numbers,
    /// booleans or Arrow's times, it also finds an equal value, so 17 meets 17.0.
    ///
    /// # Errors
    /// A fitted character is absent or present twice, or the lengths differ. A character's
    /// labels cannot match the fitted ones: they are bins with other edges, bins on one side
    /// only, or numbers on one side and words on the other.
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
        let places = self.locate(characters)?;
        Ok(parallel::map(places.len(), GRAIN, |row| self.answer(places[row])))
    }

    /// Predicts one row from its labels, in the order of [`names`](Self::names). `None` is
    /// the missing level. With fewer labels, the answer comes from a coarser depth.
    ///
    /// # Errors
    /// There are more labels than characters, a binned character's label is not one of its
    /// bins, or labels have changed places: one is unknown to its own character and known to
    /// another, which lacks a label of its own.
    pub fn predict_row(&self, labels: &[Option<&str>]) -> Result<Prediction> {
        if labels.len() > self.layers.len() {
            let reason = format!("{} given for {} characters", labels.len(), self.layers.len());
            return Err(Error::invalid("labels", reason));
        }
        let find = |(layer, &label): (&Layer, _)| layer.levels.find(label, Kind::Text);
        let levels: Vec<_> = self.layers.iter().zip(labels).map(find).collect::<Result<_>>()?;
        self.check_order(labels, &levels)?;
        let mut place = Place::default();
        for (layer, level) in self.layers.iter().zip(levels) {
            let Some(position) = layer.child(place.position, level) else { break };
            place = Place { depth: place.depth + 1, position };
        }
        Ok(self.answer(place))
    }

    /// Each row's deepest known class. The errors are those of [`predict`](Self::predict).
    fn locate(&self, characters: &[Character]) -> Result<Vec<Place>> {
        let rows = characters.first().map_or(0, |first| first.partition().row_count());
        let mut steps = Vec::new();
        for (layer, depth) in self.layers.iter().zip(0..) {
            let (name, names) = (&layer.levels.name, characters.iter().map(Character::name));
            let character = &characters[find_name("character", name, names)?];
            check_length(name, character.partition().row_count(), rows)?;
            steps.push(Descent::new(layer, depth, character)?);
        }
        let mut places = on_huge_pages(Vec::with_capacity(rows));
        places.resize(rows, Place::default());
        parallel::for_chunks(&mut places, BLOCK, |start, places| {
            steps.iter().for_each(|step| step.descend(start, places));
        });
        Ok(places)
    }

    fn answer(&self, place: Place) -> Prediction {
        let figures = self.figures(place.depth as usize, place.position as usize);
        Prediction { mean: figures.mean, depth: place.depth as usize, size: figures.size }
    }

    /// Refuses labels that were given in another order.
    ///
    /// That a label is known only to another character proves nothing, since characters may
    /// share labels, as origins and destinations do. That character must lack a known label
    /// too, and either hold a stray one itself or share no label with the first.
    fn check_order(&self, labels: &[Option<&str>], levels: &[Option<u32>]) -> Result<()> {
        let known = |at: usize| &self.layers[at].levels;
        let is_unknown = |at: &usize| levels.get(*at).is_none_or(Option::is_none);
        let homes = |at: usize| {
            let label = labels.get(at).copied().flatten();
            let knows = move |home: &usize| {
                label.is_some() && matches!(known(*home).find(label, Kind::Text), Ok(Some(_)))
            };
            (0..self.layers.len()).filter(is_unknown).filter(knows)
        };
        for at in (0..labels.len()).filter(is_unknown) {
            let shares_labels = |home: usize| {
                known(at).labels().flatten().any(|label| known(home).spelt(Some(label)).is_some())
            };
            if let Some(home) =
                homes(at).find(|&home| homes(home).next().is_some() || !shares_labels(home))
            {
                let reason = format!(
                    "that is a label of `{}`, and the order is {}",
                    known(home).name,
                    Vec::from_iter(self.names()).join(", ")
                );
                let label = labels[at].unwrap_or_default();
                return Err(Error::unknown_level(&known(at).name, label, reason));
            }
        }
        Ok(())
    }
}

impl Layer {
    /// The position of the class that has this parent and level.
    fn child(&self, parent: u32, level: Option<u32>) -> Option<u32> {
        let (start, end) = (self.starts[parent as usize], self.starts[parent as usize + 1]);
        let siblings = &self.classes[start as usize..end as usize];
        siblings.binary_search_by_key(&level?, |class| class.key.1).ok().map(|at| start + at as u32)
    }
}

/// Takes new rows from the classes at `depth` into those of the next layer.
struct Descent<'a> {
    layer: &'a Layer,
    depth: u32,
    codes: &'a Codes,
    /// The layer's level for each code.
    levels: Vec<Option<u32>>,
    /// Where each code leads from each parent, if those pairs are fewer than the rows.
    table: Option<Vec<Place>>,
}

impl<'a> Descent<'a> {
    fn new(layer: &'a Layer, depth: u32, character: &'a Character) -> Result<Self> {
        let (codes, parents) = (&character.partition().codes, layer.starts.len() - 1);
        let mut step =
            Self { layer, depth, codes, levels: layer.levels.find_all(character)?, table: None };
        let pairs = parents.checked_mul(codes.levels).filter(|&pairs| pairs < codes.len());
        let search = |pair: usize| step.search((pair / codes.levels) as u32, pair % codes.levels);
        step.table = pairs.map(|pairs| parallel::map(pairs, GRAIN, search));
        Ok(step)
    }

    fn search(&self, parent: u32, code: usize) -> Place {
        match self.layer.child(parent, self.levels[code]) {
            Some(position) => Place { depth: self.depth + 1, position },
            None => Place { depth: self.depth, position: parent },
        }
    }

    /// Moves the rows from `start` on. One that stopped at a coarser depth stays there.
    fn descend(&self, start: usize, places: &mut [Place]) {
        let (depth, width) = (self.depth, self.codes.levels);
        with_codes!(self.codes, codes => {
            let rows = places.iter_mut().zip(&codes[start..]).filter(|(place, _)| place.depth == depth);
            match self.table.as_deref() {
                Some(table) => rows.for_each(|(place, &code)| *place = table[place.position as usize * width + code as usize]),
                None => rows.for_each(|(place, &code)| *place = self.search(place.position, code as usize)),
            }
        });
    }
}
