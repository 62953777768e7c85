//! Named partitions with labelled levels.

use std::fmt::Display;
use std::hash::Hash;
use std::sync::{Arc, OnceLock};

use num_traits::PrimInt;

use super::codes::{Codes, with_codes};
use super::meaning::{LabelKind, Level, formats_as_number, hashes_as_number};
use super::numbering::{IndexSet, KeyNumbers};
use super::order::{ranks_of, reading_ranks};
use super::partition::Partition;
use crate::base::error::{Error, Result, check_length, check_rows};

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
    kind: LabelKind,
    partition: Partition,
    pub(super) levels: Arc<[Level]>,
    /// Each level's rank. Bins and codes bring their own order. Other labels are sorted only when
    /// the ranks are first needed, since most uses of a character need none.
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
        Self::from_keys(name.into(), labels, |label| Some(label))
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
        Self::from_keys(name.into(), labels, |label| label.as_ref())
    }

    /// A character from a column that is already coded, as a factor or a categorical is: row
    /// `i` has the label `labels[codes[i]]`, and the code −1 marks a missing one. Unused labels
    /// form no level, and repeated ones form one. A [`ClassTable`](crate::ClassTable) lists the
    /// levels in the order of `labels`.
    ///
    /// # Errors
    /// No rows, more than `u32::MAX`, or another code that has no label.
    ///
    /// ```
    /// let cut = condmean::Character::from_codes("cut", &[2_i8, 0, -1], &["fair", "good", "ideal"])?;
    /// assert_eq!(cut.labels().collect::<Vec<_>>(), [Some("ideal"), Some("fair"), None]);
    /// # Ok::<(), condmean::Error>(())
    /// ```
    pub fn from_codes<C: PrimInt + Display, L: Display>(
        name: impl Into<String>,
        codes: &[C],
        labels: &[L],
    ) -> Result<Self> {
        let name = name.into();
        check_rows(&name, codes.len())?;
        // Adding 1 gives the code −1 a small index too. A code that has no label is refused below.
        let index = |code: &C| code.to_i64().map(|code| code.wrapping_add(1) as u64);
        let (partition, _) = Partition::encode_indexes(codes.iter().map(index));
        let label = |row: usize| match codes[row].to_usize().and_then(|at| labels.get(at)) {
            Some(label) => Ok(Some(label.to_string())),
            None if codes[row].to_i8() == Some(-1) => Ok(None),
            None => {
                let (code, count) = (codes[row], labels.len());
                let reason =
                    format!("`{name}` is {code} at row index {row}, but has {count} labels");
                Err(Error::invalid("code", reason))
            }
        };
        let levels: Vec<_> = partition.first_rows().map(label).collect::<Result<_>>()?;
        let kind =
            LabelKind::of(labels.iter().map(|label| formats_as_number(label, &label.to_string())));
        let character = Self::merging(name, kind, partition, levels);
        let keys = Vec::from_iter(character.partition.first_rows().map(|row| codes[row].to_u64()));
        Ok(character.in_order_of(&keys))
    }

    /// Groups rows by key. `label_of` gives a key's label, or `None` for the missing level.
    fn from_keys<K: Hash + Eq, L: Hash + Display>(
        name: String,
        rows: impl IntoIterator<Item = K>,
        label_of: impl Fn(&K) -> Option<&L>,
    ) -> Result<Self> {
        let mut keys = Vec::new();
        let partition = Partition::encode(&name, rows, |key| keys.push(key))?;
        let mut texts = IndexSet::with_capacity_and_hasher(keys.len(), Default::default());
        for key in &keys {
            // Predictions and streamed chunks find a level by its text.
            if let Some(twin) = texts.replace(label_of(key).map(L::to_string)) {
                let twin = twin.unwrap_or_default();
                let reason = format!("two different labels of `{name}` both print as `{twin}`");
                return Err(Error::invalid("labels", reason));
            }
        }
        let labels =
            keys.iter().zip(&texts).filter_map(|(key, text)| label_of(key).zip(text.as_ref()));
        let kind =
            LabelKind::of(labels.map(|(label, text)| {
                hashes_as_number(label, text) || formats_as_number(label, text)
            }));
        Ok(Self::from_levels(name, kind, partition, texts.into_iter().map(Level::from)))
    }

    /// From a distinct level for each class.
    pub(crate) fn from_levels(
        name: String,
        kind: LabelKind,
        partition: Partition,
        levels: impl IntoIterator<Item = Level>,
    ) -> Self {
        let levels: Arc<[_]> = levels.into_iter().collect();
        debug_assert_eq!(levels.len(), partition.class_count());
        Self { name, kind, partition, levels, ranks: Arc::default() }
    }

    /// From a label for each class. Classes with the same label become one level.
    pub(crate) fn merging(
        name: String,
        kind: LabelKind,
        mut partition: Partition,
        labels: Vec<Option<String>>,
    ) -> Self {
        let mut numbers = KeyNumbers::new();
        let merged: Vec<u32> = labels.into_iter().map(|label| numbers.number(label)).collect();
        let levels = numbers.into_keys();
        if levels.len() < merged.len() {
            partition = Partition::from_codes(with_codes!(partition.codes, codes => {
                Codes::new(codes.iter().map(|&class| merged[class as usize]), levels.len())
            }));
        }
        Self::from_levels(name, kind, partition, levels.map(Level::from))
    }

    /// The same, with its levels ordered by their `keys`, and those without one last.
    pub(crate) fn in_order_of(self, keys: &[Option<u64>]) -> Self {
        let ranks = ranks_of(keys.iter().map(|key| (key.is_none(), key)));
        Self { ranks: Arc::new(ranks.into()), ..self }
    }

    /// The character of some of the rows, of which there is at least one.
    pub(crate) fn of_rows(&self, rows: &[u32]) -> Self {
        let (partition, levels) = with_codes!(self.partition.codes, codes => {
            Partition::encode_indexes(rows.iter().map(|&row| Some(codes[row as usize].into())))
        });
        let kept = || levels.iter().flatten().map(|&level| level as usize);
        let labels = kept().map(|level| self.levels[level].clone());
        let character = Self::from_levels(self.name.clone(), self.kind, partition, labels);
        let Some(ranks) = self.ranks.get() else { return character };
        character.in_order_of(&Vec::from_iter(kept().map(|level| Some(ranks[level].into()))))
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
        self.levels.iter().map(Level::label)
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

    /// Each level's rank in the order of its bins or codes, or else in reading order: numbers by
    /// size, then text. The missing level is last.
    pub(crate) fn level_ranks(&self) -> &[u32] {
        self.ranks.get_or_init(|| reading_ranks(self.levels()))
    }

    pub(crate) fn kind(&self) -> LabelKind {
        self.kind
    }

    pub(crate) fn level(&self, level: usize) -> Option<&str> {
        self.levels[level].label()
    }
}

pub(crate) fn check_lengths(characters: &[Character], rows: usize) -> Result<()> {
    characters.iter().try_for_each(|c| check_length(c.name(), c.partition.row_count(), rows))
}

pub(crate) fn columns_of(characters: &[Character]) -> Vec<Codes> {
    characters.iter().map(|character| character.partition().codes.clone()).collect()
}
