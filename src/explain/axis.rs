//! One column of an effect: how its values fall into the table's levels, and what those are called.

use super::calendar::{Part, weekdays};
use super::columns::{Column, Kind};
use super::fit::Division;
use crate::base::error::Result;
use crate::base::real::narrow;
use crate::input::bins::Bins;
use crate::input::character::Character;
use crate::input::levels::Levels;
use crate::input::partition::Partition;
use crate::input::table::Table;

/// The label of the level that rare and unseen labels share. If it is taken, stars follow it.
const OTHER: &str = "(other)";

#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Axis {
    /// The name of the table's column.
    pub(super) source: String,
    pub(crate) part: Part,
    pub(super) lookup: Lookup,
}

#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) enum Lookup {
    /// A level for each label, and perhaps one more for all the others.
    Labels { levels: Levels, has_other: bool },
    /// A level for each bin, and one more for gaps. Bins of whole values are named by those.
    Bins { bins: Bins, is_whole: bool },
}

/// The rows of a table along one axis.
pub(super) struct RowLevels {
    pub(super) partition: Partition,
    /// The level of each class, or `None` for a label that the axis does not know.
    pub(super) levels: Vec<Option<u32>>,
}

impl Axis {
    /// The axis that a fit's `division` of the column's codes makes, and the level of each of its
    /// bins. For a character, the bins are its levels, after any `pool` of the rare ones.
    pub(super) fn new(
        column: &Column<'_>,
        pool: Option<&Division>,
        division: &Division,
    ) -> Result<(Self, Vec<u32>)> {
        let (division, has_other) = (pool.unwrap_or(division), pool.is_some());
        let mut level_of = Vec::from_iter(0..division.bin_count as u32);
        let bin = |code: usize| division.bin_of[code] as usize;
        let lookup = match &column.kind {
            Kind::Ordered(grid) => {
                let cuts = (1..grid.order.points).filter(|&point| bin(point) != bin(point - 1));
                let edges = Vec::from_iter(cuts.map(|point| grid.edge_below(point)));
                if grid.order.has_gaps {
                    level_of[division.bin_count - 1] = edges.len() as u32 + 1;
                }
                Lookup::Bins { bins: Bins::from_edges(&edges)?, is_whole: grid.is_whole }
            }
            Kind::Labels(character) => {
                let is_own = |&code: &usize| !has_other || bin(code) + 1 < division.bin_count;
                let mut codes = Vec::from_iter((0..division.bin_of.len()).filter(is_own));
                codes.sort_unstable_by_key(|&code| character.level_ranks()[code]);
                codes.iter().zip(0..).for_each(|(&code, level)| level_of[bin(code)] = level);
                let labels = codes.iter().map(|&code| character.level(code).map(String::from));
                let levels = Levels::new(column.name(), character.kind(), labels.collect())?;
                Lookup::Labels { levels, has_other }
            }
        };
        Ok((Self { source: column.source.into(), part: column.part, lookup }, level_of))
    }

    pub(super) fn name(&self) -> String {
        self.part.name(&self.source)
    }

    pub(crate) fn bins(&self) -> Option<&Bins> {
        match &self.lookup {
            Lookup::Labels { .. } => None,
            Lookup::Bins { bins, .. } => Some(bins),
        }
    }

    pub(crate) fn level_count(&self) -> usize {
        match &self.lookup {
            Lookup::Labels { levels, has_other } => levels.labels().len() + usize::from(*has_other),
            Lookup::Bins { bins, .. } => bins.edges().len() + 2,
        }
    }

    /// What a level is called, or `None` for the missing one.
    pub(crate) fn label(&self, level: usize) -> Option<String> {
        let (edges, is_whole) = match &self.lookup {
            Lookup::Labels { levels, .. } if level == levels.labels().len() => {
                let mut other = String::from(OTHER);
                while levels.spelt(Some(&other)).is_some() {
                    other.push('*');
                }
                return Some(other);
            }
            Lookup::Labels { levels, .. } => return levels.label(level).map(String::from),
            Lookup::Bins { bins, .. } if level > bins.edges().len() => return None,
            Lookup::Bins { bins, is_whole } => (bins.edges(), *is_whole),
        };
        let text = |number: f64| self.part.text(number);
        Some(match (level.checked_sub(1).map(|below| edges[below]), edges.get(level).copied()) {
            (None, None) => "present".into(),
            (None, Some(high)) => format!("< {}", text(high)),
            (Some(low), None) => format!("≥ {}", text(low)),
            (Some(low), Some(high)) if !is_whole => format!("[{}, {})", text(low), text(high)),
            (Some(low), Some(high)) if high - low == self.part.unit() => text(low),
            (Some(low), Some(high)) => {
                format!("{} to {}", text(low), text(high - self.part.unit()))
            }
        })
    }

    /// Whether a level holds just one value or label, and not a range.
    pub(super) fn is_single(&self, level: usize) -> bool {
        match &self.lookup {
            Lookup::Labels { .. } => true,
            Lookup::Bins { bins, is_whole } => {
                let ends = level.checked_sub(1).and_then(|below| bins.edges().get(below..=level));
                *is_whole && ends.is_some_and(|ends| ends[1] - ends[0] == self.part.unit())
            }
        }
    }

    /// Finds the level of each row of `table`.
    pub(super) fn row_levels(&self, table: &Table) -> Result<RowLevels> {
        match &self.lookup {
            Lookup::Labels { levels, has_other } => {
                let character = self.labels_in(table)?;
                let other = has_other.then_some(levels.labels().len() as u32);
                let levels = levels.find_all(&character)?.into_iter().map(|level| level.or(other));
                Ok(RowLevels { partition: character.partition().clone(), levels: levels.collect() })
            }
            Lookup::Bins { bins, .. } => {
                let column = table.column(&self.source)?;
                // In the values' own precision, 4.1_f32 is on the edge 4.1 and not below it.
                let edges =
                    Vec::from_iter(bins.edges().iter().map(|&edge| narrow(edge, column.epsilon)));
                let level = |&value: &f64| match value.is_nan() {
                    true => Some(edges.len() as u64 + 1),
                    false => Some(edges.partition_point(|&edge| edge <= value) as u64),
                };
                let (partition, levels) = Partition::encode_indexes(
                    self.part.numbers(&self.source, column)?.iter().map(level),
                );
                Ok(RowLevels {
                    partition,
                    levels: levels
                        .into_iter()
                        .map(|level| level.map(|level| level as u32))
                        .collect(),
                })
            }
        }
    }

    fn labels_in(&self, table: &Table) -> Result<Character> {
        match self.part {
            Part::Weekday => weekdays(&self.source, table.column(&self.source)?),
            _ => table.character(&self.source).cloned(),
        }
    }

    /// The rows of `table` as a character with this axis's levels.
    pub(super) fn character(&self, table: &Table) -> Result<Character> {
        match (&self.lookup, self.part) {
            (Lookup::Labels { has_other: false, .. }, _) => self.labels_in(table),
            (Lookup::Bins { bins, .. }, Part::Value) => table.column(&self.source)?.binned(bins),
            _ => {
                let labels = Vec::from_iter((0..self.level_count()).map(|level| self.label(level)));
                let RowLevels { partition, levels } = self.row_levels(table)?;
                let code = |class: usize| {
                    levels[class]
                        .filter(|&level| labels[level as usize].is_some())
                        .map_or(-1, i64::from)
                };
                let codes = Vec::from_iter(partition.class_indexes().map(code));
                Character::from_codes(
                    self.name(),
                    &codes,
                    &Vec::from_iter(labels.into_iter().map(Option::unwrap_or_default)),
                )
            }
        }
    }
}
