//! The levels that a model was fitted on, and how the labels of new rows are matched to them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;

use super::bins::Bins;
use super::character::{Character, Numbering};
use super::interval::Interval;
use super::meaning::{LabelKind, LabelValue};
use super::numbering::IndexSet;
use super::order::arranged;
use super::partition::Partition;
use super::table::Table;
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
    labels: IndexSet<Option<String>>,
    /// Each level's interval, if it is a bin.
    bins: Vec<Option<Interval>>,
    /// Set if the labels are only the class numbers of a partition. It is not stored.
    numbering: Option<Numbering>,
    /// Built when a label is first not found by its text.
    meanings: OnceLock<Box<Meanings>>,
}

/// The levels' positions, by what they stand for.
#[derive(Clone, Debug, Default)]
struct Meanings {
    values: foldhash::HashMap<LabelValue, u32>,
    categories: BTreeSet<&'static str>,
    /// By lower edge.
    bins: BTreeMap<i64, (Interval, u32)>,
    /// A level that is no bin.
    other_than_bin: Option<u32>,
}

impl Meanings {
    fn add(&mut self, label: Option<&str>, bin: Option<Interval>, position: u32) {
        let Some(label) = label else { return };
        let value = LabelValue::parse(label);
        self.categories.insert(LabelValue::category(value));
        if let Some(value) = value {
            self.values.entry(value).or_insert(position);
        }
        match bin {
            Some(bin) => drop(self.bins.insert(ordinal(bin.low), (bin, position))),
            None => self.other_than_bin = Some(position),
        }
    }
}

/// A label to look up without copying it. It hashes as the `Option<String>` that it equals.
#[derive(Hash)]
struct Spelling<'a>(Option<&'a str>);

impl indexmap::Equivalent<Option<String>> for Spelling<'_> {
    fn equivalent(&self, known: &Option<String>) -> bool {
        self.0 == known.as_deref()
    }
}

impl PartialEq for Levels {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name && self.labels().eq(other.labels())
    }
}

impl Levels {
    /// Levels with these labels, in the order given, unless a label is repeated. Stored levels
    /// hold a bin only as its label, so that is read back here.
    #[cfg(feature = "serde")]
    pub(crate) fn new(name: String, kind: LabelKind, labels: Vec<Option<String>>) -> Result<Self> {
        let count = labels.len();
        let bins = labels.iter().map(|label| Interval::parse(label.as_deref()?)).collect();
        let labels = IndexSet::from_iter(labels);
        if labels.len() < count {
            return Err(Error::invalid("labels", format!("a label of `{name}` is repeated")));
        }
        Ok(Self { name, kind, labels, bins, ..Self::default() })
    }

    /// The levels of `character`, each at the position of its [rank](Character::level_ranks).
    pub(crate) fn of(character: &Character) -> Self {
        let levels = arranged(0..character.levels().len(), character.level_ranks());
        Self::some_of(character, &levels)
    }

    /// Some distinct `levels` of `character`, in the order given.
    pub(crate) fn some_of(character: &Character, levels: &[usize]) -> Self {
        Self {
            name: character.name().into(),
            numbering: character.numbering.clone(),
            kind: character.kind(),
            labels: levels.iter().map(|&level| character.level(level).map(String::from)).collect(),
            bins: levels.iter().map(|&level| character.interval(level)).collect(),
            meanings: OnceLock::new(),
        }
    }

    /// The character whose rows have the levels at these `positions`, of which there are some.
    pub(crate) fn character(&self, positions: impl ExactSizeIterator<Item = u32>) -> Character {
        let (partition, used) = Partition::encode_indexes(positions.map(|at| Some(at.into())));
        let used = || used.iter().flatten().map(|&position| position as usize);
        let texts = used().map(|position| self.label(position)).collect();
        let mut character = Character::of_texts(self.name.clone(), self.kind, partition, texts);
        character.numbering = self.numbering.clone();
        character.with_bins(used().map(|position| self.bins[position]).collect())
    }

    /// The character of this name in `table`. If these levels are bins, the table may hold the raw
    /// numbers instead, which are cut at every known edge. Bins that held no row may thus be
    /// joined.
    pub(crate) fn character_in(&self, table: &Table) -> Result<Character> {
        match table.either(&self.name)? {
            (Some(numbers), None) if self.kind == LabelKind::Bins => {
                let ends = self.bins.iter().flatten().flat_map(|bin| [bin.low, bin.high]);
                let mut edges = Vec::from_iter(ends.filter(|end| end.is_finite()));
                edges.sort_unstable_by(f64::total_cmp);
                edges.dedup();
                numbers.binned(&Bins::from_edges(&edges)?)
            }
            _ => table.character(&self.name).cloned(),
        }
    }

    pub(crate) fn labels(&self) -> impl ExactSizeIterator<Item = Option<&str>> {
        self.labels.iter().map(Option::as_deref)
    }

    pub(crate) fn label(&self, position: usize) -> Option<&str> {
        self.labels[position].as_deref()
    }

    /// The interval of the level at `position`, if it is a bin.
    pub(crate) fn interval(&self, position: usize) -> Option<Interval> {
        self.bins[position].filter(|_| self.kind == LabelKind::Bins)
    }

    /// The position of the level with just this text.
    pub(crate) fn spelt(&self, label: Option<&str>) -> Option<u32> {
        self.labels.get_index_of(&Spelling(label)).map(|position| position as u32)
    }

    /// The position of the level that a typed label finds, or `None` if it is unseen.
    ///
    /// # Errors
    /// The levels are bins, and the label is no bin or overlaps one with other edges.
    pub(crate) fn find(&self, label: Option<&str>) -> Result<Option<u32>> {
        // A bin that held no fitted row is unseen, and only its text tells it from a wrong label.
        self.find_level(label, || Interval::parse(label?), LabelKind::Text)
    }

    /// [`find`](Self::find) for each level of `character`.
    ///
    /// # Errors
    /// Also when no label could ever match, as with numbers against words, or with the class
    /// numbers of another partition.
    pub(crate) fn find_all(&self, character: &Character) -> Result<Vec<Option<u32>>> {
        if character.numbering.is_some() && character.numbering != self.numbering {
            let reason = "the class numbers of `Character::from_partition` name no other rows";
            return Err(Error::unknown_level(
                &self.name,
                character.level(0).unwrap_or("0"),
                reason,
            ));
        }
        let find =
            |(level, label)| self.find_level(label, || character.interval(level), character.kind());
        let found: Vec<_> = character.levels().enumerate().map(find).collect::<Result<_>>()?;
        let any_met = character.levels().zip(&found).any(|(label, at)| label.and(*at).is_some());
        if !any_met && self.kind.max(character.kind()) == LabelKind::Values {
            let known = &self.meanings().categories;
            let labels = character.levels().flatten();
            let mut given =
                labels.map(|label| (label, LabelValue::category(LabelValue::parse(label))));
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
            character.levels().filter_map(|label| self.spelt(label)).collect();
        let admit = |(level, found): (usize, &Option<u32>)| {
            let label = character.level(level);
            let bin = character.interval(level);
            let is_free = |&at: &u32| self.label(at as usize) == label || taken.insert(at);
            if let Some(position) = found.filter(is_free) {
                return position;
            }
            let (position, is_new) = self.labels.insert_full(label.map(String::from));
            self.bins.extend(is_new.then_some(bin));
            if let Some(meanings) = self.meanings.get_mut() {
                meanings.add(label, bin, position as u32);
            }
            position as u32
        };
        found.iter().enumerate().map(admit).collect()
    }

    fn find_level(
        &self,
        label: Option<&str>,
        bin: impl FnOnce() -> Option<Interval>,
        kind: LabelKind,
    ) -> Result<Option<u32>> {
        let by_text = self.spelt(label);
        let (None, Some(label)) = (by_text, label) else { return Ok(by_text) };
        match self.kind.max(kind) {
            LabelKind::Text => Ok(None),
            LabelKind::Values => {
                Ok(LabelValue::parse(label).and_then(|v| self.meanings().values.get(&v)).copied())
            }
            LabelKind::Bins => (self.find_bin(bin()))
                .map_err(|reason| Error::unknown_level(&self.name, label, reason)),
        }
    }

    /// A bin that overlaps no known one is unseen. One that overlaps a known bin must be that bin.
    /// The error is the reason for refusing it.
    fn find_bin(&self, bin: Option<Interval>) -> Result<Option<u32>, String> {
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
            let mut meanings = Box::<Meanings>::default();
            // Of two spellings of one value, such as `0.0` and `-0.0`, the shorter stands for it.
            let mut positions = Vec::from_iter(0..self.labels.len());
            positions.sort_by_key(|&at| self.label(at).map(str::len));
            for at in positions {
                meanings.add(self.label(at), self.bins[at], at as u32);
            }
            meanings
        })
    }
}

#[cfg(feature = "serde")]
mod stored {
    use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error as _};

    use super::LabelKind;

    #[derive(Serialize, Deserialize)]
    #[serde(rename = "Levels")]
    struct StoredLevels<Text> {
        name: Text,
        kind: LabelKind,
        labels: Vec<Option<Text>>,
    }

    impl Serialize for super::Levels {
        fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            let labels = self.labels().collect();
            StoredLevels { name: self.name.as_str(), kind: self.kind, labels }.serialize(serializer)
        }
    }

    impl<'de> Deserialize<'de> for super::Levels {
        fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
            let StoredLevels { name, kind, labels } = StoredLevels::deserialize(deserializer)?;
            Self::new(name, kind, labels).map_err(D::Error::custom)
        }
    }
}
