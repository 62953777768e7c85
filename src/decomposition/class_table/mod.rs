//! The tree of classes that some characters form, with the means that predict new rows.

mod fit;
mod predict;
#[cfg(feature = "serde")]
mod stored;
mod words;

pub use self::predict::Prediction;
use crate::base::error::{Error, Result};
use crate::input::levels::Levels;

/// The classes that a list of characters forms at every depth, each with its size, mean,
/// spread and contribution to the explained variance.
///
/// Depth d is the partition by the first d characters. The table predicts a new row by its labels. A
/// combination that was never seen falls back to its deepest known class, at worst the overall mean at
/// depth 0. `Display` prints the deepest classes, and ends with the largest contributors in words.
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
pub struct ClassTable {
    /// The one class at depth 0.
    whole: Figures,
    layers: Vec<ClassLayer>,
}

/// The classes at one depth.
#[derive(Clone, Debug, PartialEq)]
struct ClassLayer {
    /// In the order in which they are listed.
    levels: Levels,
    /// Sorted by key, and so in that order too.
    classes: Vec<Node>,
    /// Where the classes of each parent start, and where the last one's end.
    starts: Vec<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
struct Node<F = Figures> {
    /// The parent's position in the layer above, and the level in this layer.
    key: (u32, u32),
    figures: F,
}

#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
struct Figures {
    size: f64,
    mean: f64,
    /// The mean less the overall mean. It keeps the digits that `mean` loses to a large offset.
    #[cfg_attr(feature = "serde", serde(rename = "gap"))]
    centred_mean: f64,
    rows: Option<u64>,
    deviation: Option<f64>,
    error: Option<f64>,
    clusters: Option<u64>,
}

/// One class of a [`ClassTable`].
///
/// Below, the class has rows x with weights w, total weight W and mean m. A table that was
/// stored in format 1 has no row counts, standard deviations or standard errors. One of format 2
/// has no cluster counts, and keeps its standard errors however few their clusters were.
///
/// ```
/// use condmean::{Character, ClassTable};
///
/// let table = ClassTable::new(&[1.0, 3.0, 8.0], &[Character::new("region", ["n", "n", "s"])?])?;
/// let classes = table.classes(1)?;
/// assert_eq!((classes[0].standard_deviation, classes[0].standard_error), (Some(1.0), Some(1.0)));
/// assert_eq!(classes[1].standard_error, None);
/// # Ok::<(), condmean::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct FittedClass<'a> {
    /// Its label in each character down to its depth; `None` is the missing level.
    pub labels: Vec<Option<&'a str>>,
    /// Its number of rows, or the sum of their weights.
    pub size: f64,
    /// Its number of rows, each counted with its frequency but not with its sampling weight.
    pub row_count: Option<u64>,
    /// The number of [clusters](crate::Response::clusters) with positive weight in it, if the response
    /// has any.
    pub cluster_count: Option<u64>,
    /// The weighted mean of the response.
    pub mean: f64,
    /// √(Σ w·(x − m)² / W). Like every variance here, it divides by W and not W − 1.
    pub standard_deviation: Option<f64>,
    /// The standard error of the mean. It needs 2 rows, or 10 clusters if there are clusters.
    ///
    /// For independent rows it is √(Σ w·(x − m)² / (W·(W − 1))). With clusters it is the
    /// linearised √(G / (G − 1) · Σ u²) / W, where u is Σ w·(x − m) over each of the G clusters
    /// in the class. Under sampling weights alone, the sum is over the rows. It is too small when a
    /// few clusters hold most of the weight, and does not allow for choosing the class.
    pub standard_error: Option<f64>,
    /// (W / the total weight) × (m − overall mean)². The contributions at one depth add up
    /// to the variance that the characters explain down to there.
    pub contribution: f64,
}

impl ClassTable {
    /// The characters' names, from the coarsest depth to the finest.
    pub fn names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.layers.iter().map(|layer| layer.levels.name.as_str())
    }

    /// The classes of the first `depth` characters, sorted by label: numbers and bins by
    /// size, then text, then the missing level. [Coded](crate::Character::from_codes) levels keep
    /// the order of their codes.
    ///
    /// # Errors
    /// `depth` exceeds the number of characters.
    pub fn classes(&self, depth: usize) -> Result<Vec<FittedClass<'_>>> {
        if depth > self.layers.len() {
            let reason = format!("{depth} exceeds the table's {} characters", self.layers.len());
            return Err(Error::invalid("depth", reason));
        }
        Ok((0..self.class_count(depth)).map(|position| self.class(depth, position)).collect())
    }

    /// The [`classes`](Self::classes) at `depth`, the largest contribution first.
    ///
    /// # Errors
    /// `depth` exceeds the number of characters.
    ///
    /// ```
    /// use condmean::{Character, ClassTable};
    ///
    /// let region = Character::new("region", ["north", "north", "north", "south"])?;
    /// let table = ClassTable::new(&[1.0, 2.0, 3.0, 10.0], &[region])?;
    /// let top = &table.contributors(1)?[0];
    /// assert_eq!((top.labels[0], top.contribution), (Some("south"), 9.0));
    /// # Ok::<(), condmean::Error>(())
    /// ```
    pub fn contributors(&self, depth: usize) -> Result<Vec<FittedClass<'_>>> {
        let mut classes = self.classes(depth)?;
        classes.sort_by(|left, right| right.contribution.total_cmp(&left.contribution));
        Ok(classes)
    }

    fn class_count(&self, depth: usize) -> usize {
        self.layers[..depth].last().map_or(1, |layer| layer.classes.len())
    }

    fn figures(&self, depth: usize, position: usize) -> &Figures {
        self.layers[..depth].last().map_or(&self.whole, |layer| &layer.classes[position].figures)
    }

    fn class(&self, depth: usize, mut position: usize) -> FittedClass<'_> {
        let figures = self.figures(depth, position);
        let mut labels = vec![None; depth];
        for (label, layer) in labels.iter_mut().zip(&self.layers).rev() {
            let (parent, level) = layer.classes[position].key;
            *label = layer.levels.label(level as usize);
            position = parent as usize;
        }
        FittedClass {
            labels,
            size: figures.size,
            row_count: figures.rows,
            cluster_count: figures.clusters,
            mean: figures.mean,
            standard_deviation: figures.deviation,
            standard_error: figures.error,
            contribution: figures.contribution(self.whole.size),
        }
    }
}

impl Figures {
    fn contribution(&self, total_size: f64) -> f64 {
        self.size / total_size * self.centred_mean * self.centred_mean
    }

    /// Whether the figures are possible. Fitting and loading both check this, so whatever can be
    /// stored can be loaded.
    fn is_sound(&self, total_size: f64) -> bool {
        let mut sizes = [self.size, self.contribution(total_size)]
            .into_iter()
            .chain(self.deviation)
            .chain(self.error);
        self.size > 0.0
            && self.mean.is_finite()
            && self.clusters.is_none_or(|clusters| clusters > 0 && Some(clusters) <= self.rows)
            && sizes.all(|size| (0.0..f64::INFINITY).contains(&size))
    }
}

impl ClassLayer {
    /// From classes that are sorted by key, and among which each parent has some.
    fn new(levels: Levels, classes: Vec<Node>) -> Self {
        let mut starts = vec![0];
        for siblings in classes.chunk_by(|left, right| left.key.0 == right.key.0) {
            debug_assert_eq!(siblings[0].key.0 as usize, starts.len() - 1);
            starts.push(starts[starts.len() - 1] + siblings.len() as u32);
        }
        Self { levels, classes, starts }
    }
}

/// The nodes sorted by key, and the position that each was given. An absent one is given 0.
fn sort_nodes(nodes: Vec<Option<Node>>) -> (Vec<Node>, Vec<u32>) {
    let mut positions = vec![0; nodes.len()];
    let key = |(node, at): (&Option<Node>, u32)| node.map(|node| (node.key, at));
    let mut order: Vec<_> = nodes.iter().zip(0..).filter_map(key).collect();
    order.sort_unstable();
    for (&(_, at), position) in order.iter().zip(0..) {
        positions[at as usize] = position;
    }
    (order.into_iter().filter_map(|(_, at)| nodes[at as usize]).collect(), positions)
}
