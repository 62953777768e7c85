//! One column of an effect: how its values fall into the table's levels, and what those are called.

use super::calendar::Field;
use super::columns::{Column, Content};
use super::grid::Grid;
use super::simplify::table::Cutting;
use crate::base::error::Result;
use crate::base::real::shortest;
use crate::input::bins::Bins;
use crate::input::character::Character;
use crate::input::interval::{Interval, Wording};
use crate::input::levels::Levels;
use crate::input::partition::Partition;
use crate::input::table::Table;

/// The label of the level that rare and unseen labels share. If it is taken, stars follow it.
const OTHER: &str = "(other)";

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Axis {
    /// The name of the table's column.
    pub(super) source: String,
    pub(crate) field: Field,
    pub(super) lookup: Lookup,
    /// The lowest and the highest number that each bin was fitted to. Formats 1 and 2 stored none.
    pub(crate) spans: Vec<[f64; 2]>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Lookup {
    /// A level for each label, and perhaps one more for all the others.
    Labels { levels: Levels, has_other: bool },
    /// A level for each bin, and one more for missing values. Bins of whole values are named by those.
    Bins { bins: Bins, is_whole: bool },
}

/// The rows of a table along one axis.
pub(super) struct RowLevels {
    pub(super) partition: Partition,
    /// The level of each class, or `None` for a label that the axis does not know.
    pub(super) levels: Vec<Option<u32>>,
}

impl Axis {
    /// The axis that a fit's `cutting` of the column makes, and the level of each of the cutting's bins.
    pub(super) fn new(column: &Column<'_>, cutting: &Cutting) -> Result<(Self, Vec<u32>)> {
        let division = match cutting {
            Cutting::Codes(division) => division,
            Cutting::Edges(bins) => {
                let axis = Self::of_bins(column, column.grid().expect("numbers"), bins.clone());
                return Ok((axis, (0..bins.edges().len() as u32 + 2).collect()));
            }
        };
        let mut level_of = Vec::from_iter(0..division.bin_count as u32);
        let bin = |code: usize| division.bin_of[code] as usize;
        let character = match &column.content {
            Content::Factor(character) => character,
            Content::Numbers(grid) => {
                let cuts = (1..grid.order.points).filter(|&point| bin(point) != bin(point - 1));
                let edges = Vec::from_iter(cuts.map(|point| grid.edge_between(point - 1, point)));
                if grid.order.has_missing {
                    level_of[division.bin_count - 1] = edges.len() as u32 + 1;
                }
                return Ok((Self::of_bins(column, grid, Bins::from_edges(&edges)?), level_of));
            }
        };
        let has_other = column.pool.is_some();
        let (common, codes): (Vec<usize>, Vec<usize>) =
            column.common_levels(character).into_iter().unzip();
        for (code, level) in codes.into_iter().zip(0..) {
            level_of[code] = level;
        }
        let mut levels = Levels::some_of(character, &common);
        levels.name = column.name();
        let lookup = Lookup::Labels { levels, has_other };
        Ok((
            Self { source: column.source.into(), field: column.field, lookup, spans: vec![] },
            level_of,
        ))
    }

    fn of_bins(column: &Column<'_>, grid: &Grid, bins: Bins) -> Self {
        let mut spans = vec![[f64::MAX, f64::MIN]; bins.edges().len() + 1];
        for &number in grid.ranges.as_flattened() {
            let [low, high] = &mut spans[bins.bin_of(number, grid.epsilon)];
            *low = low.min(number);
            *high = high.max(number);
        }
        let spans =
            spans.into_iter().map(|span| span.map(|end| shortest(end, grid.epsilon))).collect();
        let lookup = Lookup::Bins { bins, is_whole: grid.is_whole };
        Self { source: column.source.into(), field: column.field, lookup, spans }
    }

    pub(super) fn name(&self) -> String {
        self.field.name(&self.source)
    }

    pub(crate) fn bins(&self) -> Option<&Bins> {
        match &self.lookup {
            Lookup::Labels { .. } => None,
            Lookup::Bins { bins, .. } => Some(bins),
        }
    }

    /// The lowest and the highest number that was fitted. It must have [`spans`](Self::spans).
    pub(super) fn ends(&self) -> [f64; 2] {
        [self.spans[0][0], self.spans[self.spans.len() - 1][1]]
    }

    /// A round step by which to give a slope along it, and its name.
    pub(super) fn step(&self) -> (f64, String) {
        let [low, high] = self.ends();
        self.field.step_within(high - low)
    }

    pub(crate) fn level_count(&self) -> usize {
        match &self.lookup {
            Lookup::Labels { levels, has_other } => levels.labels().len() + usize::from(*has_other),
            Lookup::Bins { bins, .. } => bins.edges().len() + 2,
        }
    }

    /// What a level is called, or `None` for the missing one.
    pub(crate) fn label(&self, level: usize) -> Option<String> {
        match &self.lookup {
            Lookup::Labels { levels, .. } if level == levels.labels().len() => {
                let mut other = String::from(OTHER);
                while levels.spelt(Some(&other)).is_some() {
                    other.push('*');
                }
                Some(other)
            }
            Lookup::Labels { levels, .. } => levels.label(level).map(String::from),
            Lookup::Bins { bins, .. } if level == 0 && bins.edges().is_empty() => {
                Some("present".into())
            }
            Lookup::Bins { .. } => self.worded(level, Interval::label_in),
        }
    }

    /// What holds of a numeric column called `name` in a bin, or `None` for the missing level.
    pub(super) fn condition(&self, level: usize, name: &str) -> Option<String> {
        self.worded(level, |bin, wording| bin.condition_in(name, wording))
    }

    /// A bin of just one fitted number is named by that.
    fn worded(
        &self,
        level: usize,
        words: impl Fn(Interval, Wording<'_>) -> String,
    ) -> Option<String> {
        let Lookup::Bins { bins, is_whole } = &self.lookup else { return None };
        let text = &|number: f64| self.field.text(number);
        match self.spans.get(level) {
            Some(&[low, high]) if low == high => {
                let high = low.next_up();
                Some(words(Interval { low, high }, Wording { step: Some(high - low), text }))
            }
            _ if level > bins.edges().len() => None,
            _ => Some(words(
                bins.interval(level),
                Wording { step: is_whole.then(|| self.field.unit()), text },
            )),
        }
    }

    /// The numbers of the rows of `table` with NaN for a missing one, and the level of each.
    pub(super) fn numbers(
        &self,
        bins: &Bins,
        table: &Table,
    ) -> Result<impl Iterator<Item = (f64, usize)>> {
        let column = table.column(&self.source)?;
        let numbers = self.field.numbers(&self.source, column)?;
        let epsilon = column.epsilon;
        Ok((0..numbers.len()).map(move |row| match numbers[row] {
            missing if missing.is_nan() => (missing, bins.edges().len() + 1),
            number => (number, bins.bin_of(number, epsilon)),
        }))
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
                let of_rows =
                    Vec::from_iter(self.numbers(bins, table)?.map(|(_, level)| level as u32));
                let (partition, levels) =
                    Partition::encode_indexes(of_rows.into_iter().map(|level| Some(level.into())));
                let levels = levels.into_iter().map(|level| level.map(|level| level as u32));
                Ok(RowLevels { partition, levels: levels.collect() })
            }
        }
    }

    fn labels_in(&self, table: &Table) -> Result<Character> {
        match self.field {
            Field::Value => table.character(&self.source).cloned(),
            field => field.character(&self.source, table.column(&self.source)?),
        }
    }

    /// The rows of `table` as a character with this axis's levels.
    pub(super) fn character(&self, table: &Table) -> Result<Character> {
        match (&self.lookup, self.field) {
            (Lookup::Labels { has_other: false, .. }, _) => self.labels_in(table),
            (Lookup::Bins { bins, .. }, Field::Value) => table.column(&self.source)?.binned(bins),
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
