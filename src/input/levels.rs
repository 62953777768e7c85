//! The levels that a fitted or growing table knows, and how new labels find them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;

use super::bins::Interval;
use super::character::Character;
use super::meaning::{Kind, Value, ordered};
use super::numbering::IndexSet;
use crate::base::error::{Error, Result};

/// One character's known labels.
///
/// A label finds the level with the same text. Failing that, it finds an equal value if either
/// side holds values, and the same interval if either holds bins.
#[derive(Clone, Debug, Default)]
pub(crate) struct Levels {
    pub(crate) name: String,
    pub(crate) kind: Kind,
    labels: IndexSet<Option<String>>,
    /// Read from the labels when the text alone first fails.
    meanings: OnceLock<Meanings>,
}

#[derive(Clone, Debug, Default)]
struct Meanings {
    values: foldhash::HashMap<Value, u32>,
    sorts: BTreeSet<&'static str>,
    /// By lower edge.
    bins: BTreeMap<i64, (Interval, u32)>,
    /// A level that is no bin.
    other_than_bin: Option<u32>,
}

impl Meanings {
    fn add(&mut self, label: &str, level: u32) {
        let value = Value::parse(label);
        self.sorts.insert(Value::sort(value));
        if let Some(value) = value {
            self.values.entry(value).or_insert(level);
        }
        match Interval::parse(label) {
            Some(bin) => drop(self.bins.insert(ordered(bin.low), (bin, level))),
            None => self.other_than_bin = Some(level),
        }
    }
}

impl PartialEq for Levels {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name && self.labels().eq(other.labels())
    }
}

impl Levels {
    /// Levels in the order given, unless a label is repeated.
    pub(crate) fn new(name: String, kind: Kind, labels: Vec<Option<String>>) -> Result<Self> {
        let count = labels.len();
        let labels = IndexSet::from_iter(labels);
        if labels.len() < count {
            return Err(Error::invalid("labels", format!("a label of `{name}` is repeated")));
        }
        Ok(Self { name, kind, labels, meanings: OnceLock::new() })
    }

    pub(crate) fn labels(&self) -> impl ExactSizeIterator<Item = Option<&str>> {
        self.labels.iter().map(Option::as_deref)
    }

    pub(crate) fn label(&self, level: usize) -> Option<&str> {
        self.labels[level].as_deref()
    }

    /// The level with just this text.
    pub(crate) fn spelt(&self, label: Option<&str>) -> Option<u32> {
        self.labels.get_index_of(&label.map(String::from)).map(|level| level as u32)
    }

    /// The level of a label of the given kind, or `None` if it is unseen.
    ///
    /// # Errors
    /// One side holds bins, and the other does not hold the same ones.
    pub(crate) fn find(&self, label: Option<&str>, kind: Kind) -> Result<Option<u32>> {
        let (None, Some(text)) = (self.spelt(label), label) else { return Ok(self.spelt(label)) };
        match self.kind.max(kind) {
            Kind::Text => Ok(None),
            Kind::Values => {
                Ok(Value::parse(text).and_then(|v| self.meanings().values.get(&v)).copied())
            }
            Kind::Bins => self.find_bin(text),
        }
    }

    /// [`find`](Self::find) for each level of `character`.
    ///
    /// # Errors
    /// Also when no label could ever match, as with numbers against words.
    pub(crate) fn find_all(&self, character: &Character) -> Result<Vec<Option<u32>>> {
        let find = |label| self.find(label, character.kind());
        let found: Vec<Option<u32>> = character.levels().map(find).collect::<Result<_>>()?;
        let any_met = character.levels().zip(&found).any(|(label, at)| label.and(*at).is_some());
        if !any_met && self.kind.max(character.kind()) == Kind::Values {
            let known = &self.meanings().sorts;
            let sort_of = |label: &str| Value::sort(Value::parse(label));
            let mut given = character.levels().flatten();
            if let (Some(ours), Some(label)) = (known.first(), given.clone().next())
                && !given.any(|label| known.contains(sort_of(label)))
            {
                let reason = format!("it held {ours} before, but now holds {}", sort_of(label));
                return Err(Error::unknown_level(&self.name, label, reason));
            }
        }
        Ok(found)
    }

    /// The level of each of `character`'s, where those that were not `found` become new ones.
    pub(crate) fn admit(&mut self, character: &Character, found: &[Option<u32>]) -> Vec<u32> {
        self.kind = self.kind.max(character.kind());
        // What the character tells apart stays apart, even `1` and `01` beside a known 1.
        let mut taken: foldhash::HashSet<u32> =
            character.levels().filter_map(|label| self.spelt(label)).collect();
        let place = |(label, found): (Option<&str>, &Option<u32>)| {
            if let Some(level) =
                found.filter(|&at| self.label(at as usize) == label || taken.insert(at))
            {
                return level;
            }
            let level = self.labels.insert_full(label.map(String::from)).0 as u32;
            if let (Some(meanings), Some(label)) = (self.meanings.get_mut(), label) {
                meanings.add(label, level);
            }
            level
        };
        character.levels().zip(found).map(place).collect()
    }

    /// A bin that overlaps no known one is unseen. One that overlaps a known bin must be it.
    fn find_bin(&self, label: &str) -> Result<Option<u32>> {
        let Meanings { bins, other_than_bin, .. } = self.meanings();
        let text = |level: u32| self.label(level as usize).unwrap_or_default();
        let refusal = |reason: String| Err(Error::unknown_level(&self.name, label, reason));
        let Some(bin) = Interval::parse(label) else {
            return refusal("it was cut into bins, and this is not a bin".into());
        };
        if let Some(known) = other_than_bin.map(text) {
            return refusal(format!("it held labels such as `{known}`, not bins"));
        }
        let start = ordered(bin.low);
        let neighbours =
            bins.range(..start).next_back().into_iter().chain(bins.range(start..).take(2));
        let mut neighbours = neighbours.map(|(_, neighbour)| neighbour);
        if let Some(&(_, level)) = neighbours.clone().find(|(known, _)| known.is_same(bin)) {
            return Ok(Some(level));
        }
        match neighbours.find(|(known, _)| known.overlaps(bin)) {
            None => Ok(None),
            Some(&(_, level)) => {
                refusal(format!("it was cut by other bins, and this overlaps `{}`", text(level)))
            }
        }
    }

    fn meanings(&self) -> &Meanings {
        self.meanings.get_or_init(|| {
            let mut meanings = Meanings::default();
            let mut labels: Vec<(&str, u32)> =
                self.labels().zip(0..).filter_map(|(label, level)| Some((label?, level))).collect();
            // Of two spellings of one value, such as `0.0` and `-0.0`, the shorter stands for it.
            labels.sort_by_key(|(label, _)| label.len());
            labels.into_iter().for_each(|(label, level)| meanings.add(label, level));
            meanings
        })
    }
}

#[cfg(feature = "serde")]
mod stored {
    use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error as _};

    use super::Kind;

    #[derive(Serialize, Deserialize)]
    struct Levels<Text> {
        name: Text,
        kind: Kind,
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
