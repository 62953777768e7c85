//! The levels that a fitted or growing table knows, and how new labels find them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;

use super::character::Character;
use super::interval::Interval;
use super::meaning::{LabelKind, Level, Value};
use super::numbering::IndexSet;
use super::order::arranged;
use super::partition::Partition;
use crate::base::error::{Error, Result};
use crate::base::real::ordinal;

/// One character's known levels, each identified by its position.
///
/// A label finds the level with the same text. Failing that, it finds an equal value if either
/// side holds values, and the same interval if either holds bins.
#[derive(Clone, Debug, Default)]
pub(crate) struct Levels {
    pub(crate) name: String,
    pub(crate) kind: LabelKind,
    levels: IndexSet<Level>,
    /// Built when a label is first not found by its text.
    meanings: OnceLock<Meanings>,
}

/// The levels' positions, by what they stand for.
#[derive(Clone, Debug, Default)]
struct Meanings {
    values: foldhash::HashMap<Value, u32>,
    categories: BTreeSet<&'static str>,
    /// By lower edge.
    bins: BTreeMap<i64, (Interval, u32)>,
    /// A level that is no bin.
    other_than_bin: Option<u32>,
}

impl Meanings {
    fn add(&mut self, level: &Level, position: u32) {
        if level.label().is_none() {
            return;
        }
        let value = level.value();
        self.categories.insert(Value::category(value));
        if let Some(value) = value {
            self.values.entry(value).or_insert(position);
        }
        match level.interval() {
            Some(bin) => drop(self.bins.insert(ordinal(bin.low), (bin, position))),
            None => self.other_than_bin = Some(position),
        }
    }
}

impl PartialEq for Levels {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name && self.labels().eq(other.labels())
    }
}

impl Levels {
    /// Levels with these labels, in the order given, unless a label is repeated.
    pub(crate) fn new(name: String, kind: LabelKind, labels: Vec<Option<String>>) -> Result<Self> {
        let count = labels.len();
        let levels = IndexSet::from_iter(labels.into_iter().map(Level::from));
        if levels.len() < count {
            return Err(Error::invalid("labels", format!("a label of `{name}` is repeated")));
        }
        Ok(Self { name, kind, levels, meanings: OnceLock::new() })
    }

    /// The levels of `character`, each at the position of its [rank](Character::level_ranks).
    pub(crate) fn of(character: &Character) -> Self {
        let levels = arranged(character.levels.iter().cloned(), character.level_ranks());
        let (name, kind) = (character.name().into(), character.kind());
        Self { name, kind, levels: IndexSet::from_iter(levels), meanings: OnceLock::new() }
    }

    /// The character whose rows have the levels at these `positions`, of which there are some.
    pub(crate) fn character(&self, positions: impl ExactSizeIterator<Item = u32>) -> Character {
        let (partition, used) = Partition::encode_indexes(positions.map(|at| Some(at.into())));
        let levels = used.into_iter().flatten().map(|at| self.levels[at as usize].clone());
        Character::from_levels(self.name.clone(), self.kind, partition, levels)
    }

    pub(crate) fn labels(&self) -> impl ExactSizeIterator<Item = Option<&str>> {
        self.levels.iter().map(Level::label)
    }

    pub(crate) fn label(&self, position: usize) -> Option<&str> {
        self.levels[position].label()
    }

    /// The interval of the level at `position`, if it is a bin.
    pub(crate) fn interval(&self, position: usize) -> Option<Interval> {
        (self.kind == LabelKind::Bins).then(|| self.levels[position].interval())?
    }

    /// The position of the level with just this text.
    pub(crate) fn spelt(&self, label: Option<&str>) -> Option<u32> {
        self.position_of(&label.map(String::from).into())
    }

    /// The position of the level that a typed label finds, or `None` if it is unseen.
    ///
    /// # Errors
    /// The levels are bins, and the label is no bin or overlaps one with other edges.
    pub(crate) fn find(&self, label: Option<&str>) -> Result<Option<u32>> {
        self.find_level(&label.map(String::from).into(), LabelKind::Text)
    }

    /// [`find`](Self::find) for each level of `character`.
    ///
    /// # Errors
    /// Also when no label could ever match, as with numbers against words.
    pub(crate) fn find_all(&self, character: &Character) -> Result<Vec<Option<u32>>> {
        let find = |level| self.find_level(level, character.kind());
        let found: Vec<Option<u32>> = character.levels.iter().map(find).collect::<Result<_>>()?;
        let any_met = character.levels().zip(&found).any(|(label, at)| label.and(*at).is_some());
        if !any_met && self.kind.max(character.kind()) == LabelKind::Values {
            let known = &self.meanings().categories;
            let mut given = (character.levels.iter())
                .filter_map(|level| Some((level.label()?, Value::category(level.value()))));
            if let (Some(ours), Some((label, theirs))) = (known.first(), given.clone().next())
                && !given.any(|(_, category)| known.contains(category))
            {
                let reason = format!("it held {ours} before, but now holds {theirs}");
                return Err(Error::unknown_level(&self.name, label, reason));
            }
        }
        Ok(found)
    }

    /// The position of each level of `character`, after adding those that were not `found`.
    pub(crate) fn admit(&mut self, character: &Character, found: &[Option<u32>]) -> Vec<u32> {
        self.kind = self.kind.max(character.kind());
        // Two of the character's levels never share one, even if `1` and `01` both equal a known 1.
        let mut taken: foldhash::HashSet<u32> =
            character.levels.iter().filter_map(|level| self.position_of(level)).collect();
        let admit = |(level, found): (&Level, &Option<u32>)| {
            let is_free = |&at: &u32| self.levels[at as usize] == *level || taken.insert(at);
            if let Some(position) = found.filter(is_free) {
                return position;
            }
            let position = self.levels.insert_full(level.clone()).0 as u32;
            if let Some(meanings) = self.meanings.get_mut() {
                meanings.add(level, position);
            }
            position
        };
        character.levels.iter().zip(found).map(admit).collect()
    }

    fn position_of(&self, level: &Level) -> Option<u32> {
        self.levels.get_index_of(level).map(|position| position as u32)
    }

    fn find_level(&self, level: &Level, kind: LabelKind) -> Result<Option<u32>> {
        let by_text = self.position_of(level);
        let (None, Some(label)) = (by_text, level.label()) else { return Ok(by_text) };
        match self.kind.max(kind) {
            LabelKind::Text => Ok(None),
            LabelKind::Values => {
                Ok(level.value().and_then(|v| self.meanings().values.get(&v)).copied())
            }
            LabelKind::Bins => (self.find_bin(level.interval()))
                .map_err(|reason| Error::unknown_level(&self.name, label, reason)),
        }
    }

    /// A bin that overlaps no known one is unseen. One that overlaps a known bin must be that bin.
    /// The error is the reason for refusing it.
    fn find_bin(&self, bin: Option<Interval>) -> std::result::Result<Option<u32>, String> {
        let Meanings { bins, other_than_bin, .. } = self.meanings();
        let text = |position: u32| self.label(position as usize).unwrap_or_default();
        let bin = bin.ok_or("it was cut into bins, and this is not a bin")?;
        if let Some(known) = other_than_bin.map(text) {
            return Err(format!("it held labels such as `{known}`, not bins"));
        }
        let start = ordinal(bin.low);
        let neighbours =
            bins.range(..start).next_back().into_iter().chain(bins.range(start..).take(2));
        let mut neighbours = neighbours.map(|(_, neighbour)| neighbour);
        if let Some(&(_, position)) = neighbours.clone().find(|(known, _)| known.is_same(bin)) {
            return Ok(Some(position));
        }
        match neighbours.find(|(known, _)| known.overlaps(bin)) {
            None => Ok(None),
            Some(&(_, at)) => {
                Err(format!("it was cut by other bins, and this overlaps `{}`", text(at)))
            }
        }
    }

    fn meanings(&self) -> &Meanings {
        self.meanings.get_or_init(|| {
            let mut meanings = Meanings::default();
            let mut levels: Vec<(&Level, u32)> = self.levels.iter().zip(0..).collect();
            // Of two spellings of one value, such as `0.0` and `-0.0`, the shorter stands for it.
            levels.sort_by_key(|(level, _)| level.label().map(str::len));
            levels.into_iter().for_each(|(level, position)| meanings.add(level, position));
            meanings
        })
    }
}

#[cfg(feature = "serde")]
mod stored {
    use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error as _};

    use super::LabelKind;

    #[derive(Serialize, Deserialize)]
    struct Levels<Text> {
        name: Text,
        kind: LabelKind,
        labels: Vec<Option<Text>>,
    }

    impl Serialize for super::Levels {
        fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            let labels = self.labels().collect();
            Levels { name: self.name.as_str(), kind: self.kind, labels }.serialize(serializer)
        }
    }

    impl<'de> Deserialize<'de> for super::Levels {
        fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
            let Levels { name, kind, labels } = Levels::deserialize(deserializer)?;
            Self::new(name, kind, labels).map_err(D::Error::custom)
        }
    }
}
