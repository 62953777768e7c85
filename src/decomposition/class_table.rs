//! Fitted class means that predict new rows.

use std::fmt;

use super::class_moments;
use crate::base::real::{Real, ratio};
use crate::base::text::{Grid, exact, figure, significant};
use crate::error::{Error, Result, check_length, find_name};
use crate::input::character::{Character, reading_order};
use crate::input::partition::Partition;
use crate::input::response::Response;

/// The classes that a list of characters forms at every depth, with their sizes and means.
///
/// It predicts a new row by its labels. A combination that was never seen falls back to
/// its deepest known class, at worst the overall mean at depth 0. `Display` prints the
/// deepest classes.
///
/// ```
/// use condmean::{Character, ClassTable};
///
/// let characters = [
///     Character::new("region", ["north", "north", "south"])?,
///     Character::new("sex", ["f", "m", "f"])?,
/// ];
/// let table = ClassTable::new(&[1.0, 3.0, 8.0], &characters)?;
/// assert_eq!(table.classes(1)?[0].labels, [Some("north")]);
///
/// let unseen = table.predict_row(&[Some("south"), Some("m")])?;
/// assert_eq!((unseen.mean, unseen.depth), (8.0, 1));
/// # Ok::<(), condmean::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(into = "stored::ClassTable", try_from = "stored::ClassTable"))]
pub struct ClassTable {
    size: f64,
    mean: f64,
    layers: Vec<Layer>,
}

/// The classes at one depth. Both lists are sorted, for binary search.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
struct Layer {
    name: String,
    labels: Vec<Option<String>>,
    classes: Vec<Node>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
struct Node {
    /// The parent's position in the layer above, and the label's in this layer.
    key: (u32, u32),
    size: f64,
    mean: f64,
}

/// One class of a [`ClassTable`].
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct FittedClass<'a> {
    /// Its label in each character down to its depth; `None` is the missing level.
    pub labels: Vec<Option<&'a str>>,
    /// Its rows, or the sum of their weights.
    pub size: f64,
    /// The weighted mean of the response.
    pub mean: f64,
}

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

impl ClassTable {
    /// Fits the classes of `characters`, in the order given. To follow a ranking, pass
    /// [`Ranking::select`](crate::Ranking::select).
    ///
    /// # Errors
    /// An invalid [`Response`], or a character of another length.
    pub fn new<'a, T: Real>(
        response: impl Into<Response<'a, T>>,
        characters: &[Character],
    ) -> Result<Self> {
        let observations = response.into().validate(characters)?;
        let mut partition = Partition::trivial(observations.len())?;
        let whole = class_moments(&observations, &partition)?[0];
        let unit = observations.weight_unit();
        if !(whole.weight * unit).is_finite() {
            return Err(Error::Overflow { what: "the sum of the weights".into() });
        }
        let mut table = Self { size: whole.weight * unit, mean: whole.mean(), layers: vec![] };
        let mut positions = vec![0_u32];
        for character in characters {
            let mut labels: Vec<Option<&str>> = character.levels().collect();
            labels.sort_unstable();
            let place = |label| labels.partition_point(|&other| other < label) as u32;
            let places: Vec<u32> = character.levels().map(place).collect();

            let finer = partition.refine(character.partition())?;
            let mut nodes = Vec::new();
            let fitted = class_moments(&observations, &finer)?.into_iter().zip(finer.first_rows());
            for (class, (moments, row)) in fitted.enumerate().filter(|(_, (m, _))| m.weight > 0.0) {
                let level = character.partition().codes.get(row);
                let key = (positions[partition.codes.get(row)], places[level]);
                nodes
                    .push((class, Node { key, size: moments.weight * unit, mean: moments.mean() }));
            }
            nodes.sort_unstable_by_key(|(_, node)| node.key);
            positions = vec![0; finer.class_count()];
            nodes.iter().zip(0..).for_each(|(&(class, _), position)| positions[class] = position);
            partition = finer;
            table.layers.push(Layer {
                name: character.name().into(),
                labels: labels.into_iter().map(|label| label.map(String::from)).collect(),
                classes: nodes.into_iter().map(|(_, node)| node).collect(),
            });
        }
        Ok(table)
    }

    /// The characters' names, from the coarsest depth to the finest.
    pub fn names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.layers.iter().map(|layer| layer.name.as_str())
    }

    /// The classes of the first `depth` characters, sorted by label: numbers and bins by
    /// size, then text, then the missing level.
    ///
    /// # Errors
    /// `depth` exceeds the number of characters.
    pub fn classes(&self, depth: usize) -> Result<Vec<FittedClass<'_>>> {
        let Some(layers) = self.layers.get(..depth) else {
            let reason = format!("{depth} exceeds the table's {} characters", self.layers.len());
            return Err(Error::invalid("depth", reason));
        };
        let Some(deepest) = layers.last() else {
            return Ok(vec![FittedClass { labels: vec![], size: self.size, mean: self.mean }]);
        };
        let describe = |(mut position, node): (usize, &Node)| {
            let mut labels = vec![None; depth];
            for (label, layer) in labels.iter_mut().zip(layers).rev() {
                let (parent, level) = layer.classes[position].key;
                *label = layer.labels[level as usize].as_deref();
                position = parent as usize;
            }
            FittedClass { labels, size: node.size, mean: node.mean }
        };
        let mut classes: Vec<_> = deepest.classes.iter().enumerate().map(describe).collect();
        classes.sort_by_cached_key(|class| {
            class.labels.iter().map(|&label| reading_order(label)).collect::<Vec<_>>()
        });
        Ok(classes)
    }

    /// Predicts new rows. Characters are found by name and levels by label, so their
    /// order does not matter, and other characters are ignored.
    ///
    /// # Errors
    /// A fitted character is absent or present twice, or the lengths differ.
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
        let rows = characters.first().map_or(0, |first| first.partition().row_count());
        let mut columns = Vec::new();
        for layer in &self.layers {
            let names = characters.iter().map(Character::name);
            let character = &characters[find_name("character", &layer.name, names)?];
            check_length(&layer.name, character.partition().row_count(), rows)?;
            let levels: Vec<_> = character.levels().map(|label| layer.level(label)).collect();
            columns.push((&character.partition().codes, levels));
        }
        let predict =
            |row| self.descend(columns.iter().map(|(codes, levels)| levels[codes.get(row)]));
        Ok((0..rows).map(predict).collect())
    }

    /// Predicts one row from its labels, in the order of [`names`](Self::names). `None` is
    /// the missing level. With fewer labels, the answer comes from a coarser depth.
    ///
    /// # Errors
    /// There are more labels than characters.
    pub fn predict_row(&self, labels: &[Option<&str>]) -> Result<Prediction> {
        if labels.len() > self.layers.len() {
            let reason = format!("{} given for {} characters", labels.len(), self.layers.len());
            return Err(Error::invalid("labels", reason));
        }
        Ok(self.descend(self.layers.iter().zip(labels).map(|(layer, &label)| layer.level(label))))
    }

    fn descend(&self, levels: impl Iterator<Item = Option<u32>>) -> Prediction {
        let mut answer = Prediction { mean: self.mean, depth: 0, size: self.size };
        let mut parent = 0;
        for (layer, level) in self.layers.iter().zip(levels) {
            let find = |level| layer.classes.binary_search_by_key(&(parent, level), |n| n.key).ok();
            let Some(position) = level.and_then(find) else { break };
            let Node { size, mean, .. } = layer.classes[position];
            answer = Prediction { mean, depth: answer.depth + 1, size };
            parent = position as u32;
        }
        answer
    }
}

impl Layer {
    fn level(&self, label: Option<&str>) -> Option<u32> {
        self.labels.binary_search_by(|known| known.as_deref().cmp(&label)).ok().map(|at| at as u32)
    }
}

impl fmt::Display for ClassTable {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = self.names().map(|name| format!("<{name}"));
        let mut grid = Grid::new(names.chain(["size".into(), "mean".into()]));
        let classes = self.classes(self.layers.len()).map_err(|_| fmt::Error)?;
        // Means that share their leading digits need more of them.
        let spread = classes.iter().map(|class| (class.mean - self.mean).abs()).fold(0.0, f64::max);
        let shared =
            ratio(self.mean.abs(), spread).map_or(0.0, f64::log10).clamp(0.0, 10.0) as usize;
        for class in classes {
            let size =
                if class.size.fract() == 0.0 { exact(class.size) } else { figure(class.size) };
            let labels = class.labels.iter().map(|label| label.unwrap_or("(missing)").into());
            grid.row(labels.chain([size, significant(class.mean, 6 + shared)]));
        }
        grid.fmt(out)
    }
}

#[cfg(feature = "serde")]
mod stored {
    use super::{Error, Layer, Node};
    use crate::base::stored::Version;

    #[derive(serde::Serialize, serde::Deserialize)]
    pub(super) struct ClassTable {
        version: Version,
        size: f64,
        mean: f64,
        layers: Vec<Layer>,
    }

    impl From<super::ClassTable> for ClassTable {
        fn from(super::ClassTable { size, mean, layers }: super::ClassTable) -> Self {
            Self { version: Version, size, mean, layers }
        }
    }

    impl TryFrom<ClassTable> for super::ClassTable {
        type Error = Error;

        fn try_from(ClassTable { size, mean, layers, .. }: ClassTable) -> Result<Self, Error> {
            let is_fitted =
                |size: f64, mean: f64| size > 0.0 && size.is_finite() && mean.is_finite();
            let damaged =
                |at| Error::invalid("stored class table", format!("depth {at} is damaged"));
            if !is_fitted(size, mean) {
                return Err(damaged(0));
            }
            let mut parent_sizes = vec![size];
            for (depth, Layer { labels, classes, .. }) in (1..).zip(&layers) {
                let mut sums = vec![0.0; parent_sizes.len()];
                for &Node { key: (parent, level), size, mean } in classes {
                    let is_sound = is_fitted(size, mean) && (level as usize) < labels.len();
                    *sums
                        .get_mut(parent as usize)
                        .filter(|_| is_sound)
                        .ok_or_else(|| damaged(depth))? += size;
                }
                let adds_up =
                    sums.iter().zip(&parent_sizes).all(|(s, p)| (s - p).abs() <= 1e-6 * p);
                let is_sorted =
                    labels.is_sorted_by(|a, b| a < b) && classes.is_sorted_by(|a, b| a.key < b.key);
                if !(adds_up && is_sorted) {
                    return Err(damaged(depth));
                }
                parent_sizes = classes.iter().map(|node| node.size).collect();
            }
            Ok(Self { size, mean, layers })
        }
    }
}
