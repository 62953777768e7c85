//! Categorical columns (factors): a partition, with a name and a label for each class.

use std::borrow::Borrow;
use std::fmt::Display;
use std::hash::Hash;
use std::panic::UnwindSafe;
use std::sync::{Arc, LazyLock, OnceLock};

use num_traits::PrimInt;

use super::codes::Codes;
use super::column::IntoColumn;
use super::interval::Interval;
use super::meaning::{LabelKind, hashes_as_number};
use super::numbering::{Distinct, TextNumbers, is_number_type, number};
use super::order::{ranks_of, reading_ranks};
use super::partition::Partition;
use super::texts::Texts;
use crate::base::error::{Error, Result, check_length, check_rows, find_name};

/// A categorical column, or factor: a named [`Partition`] that keeps each level's label as text.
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
#[doc(alias("factor", "categorical"))]
pub struct Character {
    name: String,
    kind: LabelKind,
    partition: Partition,
    /// Each level's label. Those of integers are written only when they are first read.
    texts: Arc<LazyLock<Texts, WriteTexts>>,
    /// Each level's interval, if the levels are bins.
    bins: Arc<[Option<Interval>]>,
    /// Each level's rank. Bins and codes bring their own order. Other labels are sorted only when
    /// the ranks are first needed, since most uses of a character need none.
    ranks: Arc<OnceLock<Vec<u32>>>,
    /// Set if the labels are only the class numbers of a partition.
    pub(super) numbering: Option<Numbering>,
}

/// Stands for the class numbers of one [`Character::from_partition`]. Two calls can give one
/// number to different groups even if their partitions are equal, so only clones compare equal.
#[derive(Clone, Debug, Default)]
pub(super) struct Numbering(Arc<()>);

impl PartialEq for Numbering {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

type WriteTexts = Box<dyn FnOnce() -> Texts + Send + UnwindSafe>;

impl PartialEq for Character {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
            && self.partition == other.partition
            && self.levels().eq(other.levels())
    }
}

impl Eq for Character {}

impl AsRef<Partition> for Character {
    fn as_ref(&self) -> &Partition {
        &self.partition
    }
}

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
        Self::from_cells(name.into(), labels.into_iter(), |label| Some(label))
    }

    /// A character from one `Option` a row, in which the `None`s form a level of their own. That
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
    pub fn with_missing<L: Hash + Eq + Display, Form>(
        name: impl Into<String>,
        labels: impl IntoColumn<Form, Cell: Borrow<Option<L>> + Hash + Eq>,
    ) -> Result<Self> {
        Self::from_cells(name.into(), labels.into_cells(), |label| label.borrow().as_ref())
    }

    /// A character whose levels are the classes of `partition`, labelled by their numbers from 0.
    ///
    /// The numbers depend on the order of the rows, so they mean nothing for other rows. A model
    /// therefore refuses this character unless it was fitted on it, or on a clone.
    ///
    /// ```
    /// use condmean::{Character, Partition};
    ///
    /// let cells = Partition::from_labels([("north", 'f'), ("north", 'm'), ("north", 'f')])?;
    /// let cell = Character::from_partition("region and sex", &cells);
    /// assert_eq!(cell.labels().collect::<Vec<_>>(), [Some("0"), Some("1"), Some("0")]);
    /// # Ok::<(), condmean::Error>(())
    /// ```
    #[must_use]
    pub fn from_partition(name: impl Into<String>, partition: &Partition) -> Self {
        let classes = (0..partition.class_count() as u64).map(Some).collect();
        let print = |class: u64| class.to_string();
        let character = Self::of_integers(name.into(), partition.clone(), classes, print);
        Self { numbering: Some(Numbering::default()), ..character }
    }

    /// A character from a column that is already coded, as a factor or a categorical is: row
    /// `i` has the label `labels[codes[i]]`, and the code −1 marks a missing one. Unused labels
    /// form no level, and repeated ones form one. A [`ClassTable`](crate::ClassTable) lists the
    /// levels in the order of `labels`, but classes are numbered by first appearance, as always.
    ///
    /// # Errors
    /// No rows, more than `u32::MAX`, or a code other than −1 that has no label.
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
                let code = codes[row];
                let count = labels.len();
                let reason =
                    format!("`{name}` is {code} at row index {row}, but has {count} labels");
                Err(Error::invalid("code", reason))
            }
        };
        let levels: Vec<_> = partition.first_rows().map(label).collect::<Result<_>>()?;
        let kind = if is_number_type::<L>() { LabelKind::Values } else { LabelKind::Text };
        let character = Self::merging(name, kind, partition, levels);
        let keys = Vec::from_iter(character.partition.first_rows().map(|row| codes[row].to_u64()));
        Ok(character.in_order_of(&keys))
    }

    /// Groups equal `cells`, whose `label` is `None` for the missing level.
    fn from_cells<C: Hash + Eq, L: Hash + Display>(
        name: String,
        cells: impl Iterator<Item = C>,
        label: impl Fn(&C) -> Option<&L>,
    ) -> Result<Self> {
        let (codes, distinct) = number(cells, &label);
        check_rows(&name, codes.len())?;
        let partition = Partition { codes };
        match distinct {
            Distinct::Integers(classes, print) => {
                let indexes = classes.indexes(partition.class_count());
                Ok(Self::of_integers(name, partition, indexes, print))
            }
            Distinct::Texts(texts) => Ok(Self::of_texts(name, LabelKind::Text, partition, texts)),
            Distinct::Others(cells) => {
                let labels = || cells.iter().map(&label);
                let texts = Vec::from_iter(labels().map(|label| label.map(L::to_string)));
                let mut pairs = labels().flatten().zip(texts.iter().flatten());
                let are_values = is_number_type::<L>()
                    || pairs.all(|(label, text)| hashes_as_number(label, text));
                let kind = if are_values { LabelKind::Values } else { LabelKind::Text };
                Self::unless_alike(name, kind, partition, &texts)
            }
        }
    }

    /// Refuses classes whose `labels` print alike, since new rows find a level by its text.
    fn unless_alike(
        name: String,
        kind: LabelKind,
        partition: Partition,
        labels: &[Option<String>],
    ) -> Result<Self> {
        let (levels, texts) = number_texts(labels);
        match levels.class_sizes().iter().position(|&size| size > 1) {
            None => Ok(Self::of_texts(name, kind, partition, texts)),
            Some(level) => {
                let twin = texts.get(level).unwrap_or_default();
                let reason = format!("two different labels of `{name}` both print as `{twin}`");
                Err(Error::invalid("labels", reason))
            }
        }
    }

    /// From a distinct label for each class.
    pub(crate) fn of_texts(
        name: String,
        kind: LabelKind,
        partition: Partition,
        texts: Texts,
    ) -> Self {
        Self::lazy(name, kind, partition, Box::new(|| texts))
    }

    /// From a distinct index for each class, which `print` turns into its label.
    pub(crate) fn of_integers(
        name: String,
        partition: Partition,
        indexes: Vec<Option<u64>>,
        print: fn(u64) -> String,
    ) -> Self {
        let write = move || indexes.into_iter().map(|index| index.map(print)).collect();
        Self::lazy(name, LabelKind::Values, partition, Box::new(write))
    }

    fn lazy(name: String, kind: LabelKind, partition: Partition, write: WriteTexts) -> Self {
        let texts = Arc::new(LazyLock::new(write));
        // A column that is all missing says nothing of what its labels would be.
        let is_blank =
            kind == LabelKind::Values && partition.class_count() == 1 && texts.get(0).is_none();
        let kind = if is_blank { LabelKind::Text } else { kind };
        Self {
            name,
            kind,
            partition,
            texts,
            bins: Arc::default(),
            ranks: Arc::default(),
            numbering: None,
        }
    }

    /// From a label for each class. Classes with the same label become one level.
    pub(crate) fn merging(
        name: String,
        kind: LabelKind,
        mut partition: Partition,
        labels: Vec<Option<String>>,
    ) -> Self {
        let (levels, texts) = number_texts(&labels);
        if levels.class_count() < labels.len() {
            // The levels first appear in the order of their first classes, as a partition needs.
            let merged = partition.class_indexes().map(|class| levels.codes.get(class) as u32);
            partition = Partition { codes: Codes::new(merged, levels.class_count()) };
        }
        Self::of_texts(name, kind, partition, texts)
    }

    /// The same, with an interval for each level that is a bin.
    pub(super) fn with_bins(self, bins: Vec<Option<Interval>>) -> Self {
        Self { bins: bins.into(), ..self }
    }

    /// The same, with its levels ordered by their `keys`, and those without one last.
    pub(crate) fn in_order_of(self, keys: &[Option<u64>]) -> Self {
        let ranks = ranks_of(keys.iter().map(|key| (key.is_none(), key)));
        Self { ranks: Arc::new(ranks.into()), ..self }
    }

    /// The character of some of the rows, of which there is at least one.
    pub(crate) fn of_rows(&self, rows: &[u32]) -> Self {
        let level = |&row: &u32| Some(self.partition.codes.get(row as usize) as u64);
        let (partition, kept) = Partition::encode_indexes(rows.iter().map(level));
        let kept = || kept.iter().flatten().map(|&level| level as usize);
        let texts = kept().map(|level| self.level(level)).collect();
        let mut character = Self::of_texts(self.name.clone(), self.kind, partition, texts);
        character.bins = kept().filter_map(|level| self.bins.get(level).copied()).collect();
        character.numbering = self.numbering.clone();
        if let Some(ranks) = self.ranks.get() {
            character.ranks = Arc::new(ranks_of(kept().map(|level| ranks[level])).into());
        }
        character
    }

    /// The name.
    #[must_use]
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The rows' classes, one for each level.
    pub fn partition(&self) -> &Partition {
        &self.partition
    }

    /// Each level's label, in class order. The missing level is `None`.
    pub fn levels(&self) -> impl ExactSizeIterator<Item = Option<&str>> + Clone {
        (0..self.partition.class_count()).map(|level| self.level(level))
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
        self.texts.get(level)
    }

    /// The interval of `level`, if it is a bin.
    pub(super) fn interval(&self, level: usize) -> Option<Interval> {
        *self.bins.get(level)?
    }
}

/// The partition of `labels` by their text, and the distinct texts.
fn number_texts(labels: &[Option<String>]) -> (Partition, Texts) {
    let mut numbers = TextNumbers::new(labels.len());
    for label in labels {
        numbers.push(label.as_ref().map(String::as_bytes));
    }
    let (codes, texts) = numbers.finish();
    (Partition { codes }, texts.decoded())
}

pub(crate) fn check_lengths(characters: &[Character], rows: usize) -> Result<()> {
    characters.iter().try_for_each(|c| check_length(c.name(), c.partition.row_count(), rows))
}

/// The one of `characters` with each of the `names`. An error calls them by this `kind`.
pub(crate) fn named<'a>(
    kind: &'static str,
    names: impl IntoIterator<Item = &'a str>,
    characters: &[Character],
) -> Result<Vec<Character>> {
    let find = |name| find_name(kind, name, characters.iter().map(Character::name));
    names.into_iter().map(|name| Ok(characters[find(name)?].clone())).collect()
}

pub(crate) fn columns_of(characters: &[Character]) -> Vec<Codes> {
    characters.iter().map(|character| character.partition().codes.clone()).collect()
}
