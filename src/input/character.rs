//! Named partitions with labelled levels.

use std::fmt::Display;
use std::hash::Hash;
use std::sync::{Arc, OnceLock};

use super::codes::Codes;
use super::partition::{IndexSet, Partition};
use crate::error::{Error, Result, check_length};

/// A categorical column: a named [`Partition`] that keeps each level's label as text.
///
/// Clones are cheap, because they share the rows and the labels.
///
/// ```
/// use condmean::Character;
///
/// let year = Character::new("year", &[2008, 2007, 2008])?;
/// assert_eq!(year.levels().collect::<Vec<_>>(), [Some("2008"), Some("2007")]);
/// assert_eq!(year.partition().class_sizes(), [2, 1]);
/// # Ok::<(), condmean::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Character {
    name: String,
    partition: Partition,
    levels: Arc<[Option<String>]>,
    ranks: Arc<OnceLock<Vec<u32>>>,
}

impl PartialEq for Character {
    fn eq(&self, other: &Self) -> bool {
        (&self.name, &self.partition, &self.levels)
            == (&other.name, &other.partition, &other.levels)
    }
}

impl Eq for Character {}

impl Character {
    /// A character from one label a row. For numbers on a continuous scale, see
    /// [`Bins`](crate::Bins).
    ///
    /// # Errors
    /// No rows, more than `u32::MAX`, or two unequal labels that print alike.
    pub fn new(
        name: impl Into<String>,
        labels: impl IntoIterator<Item: Hash + Eq + Display>,
    ) -> Result<Self> {
        Self::from_keys(name.into(), labels, |label| Some(label.to_string()))
    }

    /// A character in which the rows without a label form a level of their own. That
    /// level has no text, so it never merges with a label such as `"NA"`. To drop those
    /// rows instead, use [`Table::complete_rows`](crate::Table::complete_rows).
    ///
    /// # Errors
    /// As for [`new`](Self::new).
    ///
    /// ```
    /// let region = condmean::Character::with_missing("region", &[Some("NA"), None, Some("EU")])?;
    /// assert_eq!(region.levels().collect::<Vec<_>>(), [Some("NA"), None, Some("EU")]);
    /// # Ok::<(), condmean::Error>(())
    /// ```
    pub fn with_missing<L: Hash + Eq + Display>(
        name: impl Into<String>,
        labels: &[Option<L>],
    ) -> Result<Self> {
        Self::from_keys(name.into(), labels, |label| label.as_ref().map(L::to_string))
    }

    /// Groups rows by key, and asks `text` for one label a level.
    pub(crate) fn from_keys<K: Hash + Eq>(
        name: String,
        keys: impl IntoIterator<Item = K>,
        text: impl FnMut(K) -> Option<String>,
    ) -> Result<Self> {
        let (partition, keys) = Partition::encode(&name, keys)?;
        let mut levels = IndexSet::with_capacity_and_hasher(keys.len(), Default::default());
        for label in keys.into_iter().map(text) {
            // Predictions and streamed chunks find a level by its text.
            if let Some(twin) = levels.replace(label) {
                let twin = twin.unwrap_or_default();
                let reason = format!("two different labels of `{name}` both print as `{twin}`");
                return Err(Error::invalid("labels", reason));
            }
        }
        Ok(Self { name, partition, levels: levels.into_iter().collect(), ranks: Arc::default() })
    }

    /// The name.
    #[must_use]
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The rows' classes, one for each level.
    #[must_use]
    pub fn partition(&self) -> &Partition {
        &self.partition
    }

    /// Each level's label, in class order. The missing level is `None`.
    pub fn levels(&self) -> impl ExactSizeIterator<Item = Option<&str>> + Clone {
        self.levels.iter().map(Option::as_deref)
    }

    /// Each row's label.
    ///
    /// ```
    /// let passed = condmean::Character::new("passed", [true, true])?;
    /// assert_eq!(passed.labels().collect::<Vec<_>>(), [Some("true"); 2]);
    /// # Ok::<(), condmean::Error>(())
    /// ```
    pub fn labels(&self) -> impl ExactSizeIterator<Item = Option<&str>> + Clone {
        self.partition.class_indexes().map(|level| self.level(level))
    }

    /// Each level's place in reading order: numbers and bins by size, then text, then the
    /// missing level.
    pub(crate) fn level_ranks(&self) -> &[u32] {
        self.ranks.get_or_init(|| reading_ranks(&self.levels))
    }

    pub(crate) fn level(&self, level: usize) -> Option<&str> {
        self.levels[level].as_deref()
    }
}

pub(crate) fn check_lengths(characters: &[Character], rows: usize) -> Result<()> {
    characters.iter().try_for_each(|c| check_length(c.name(), c.partition.row_count(), rows))
}

pub(crate) fn columns_of(characters: &[Character]) -> Vec<Codes> {
    characters.iter().map(|character| character.partition().codes.clone()).collect()
}

fn reading_ranks(labels: &[Option<String>]) -> Vec<u32> {
    let mut order: Vec<usize> = (0..labels.len()).collect();
    order.sort_by_cached_key(|&level| reading_order(labels[level].as_deref()));
    let mut ranks = vec![0; labels.len()];
    order.into_iter().zip(0..).for_each(|(level, rank)| ranks[level] = rank);
    ranks
}

/// A key under which `< 5` precedes `[5, 20)`, and `2` precedes `10`.
pub(crate) fn reading_order(label: Option<&str>) -> (bool, i64, Option<&str>) {
    let first_word =
        label.and_then(|text| text.split(['<', '≥', '[', ',', ' ']).find(|word| !word.is_empty()));
    let number = first_word.and_then(|word| word.parse::<f64>().ok());
    // Sign and magnitude, as an integer that sorts like the number.
    let size =
        number.map_or(i64::MAX, |number| number.abs().to_bits() as i64 * number.signum() as i64);
    (label.is_none(), size, label)
}
