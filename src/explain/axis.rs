//! One column of an effect: how its values fall into the table's levels, and what those are called.

use super::calendar::Field;
use super::columns::{Column, Content};
use super::simplify::table::Cutting;
use crate::base::error::Result;
use crate::base::real::shortest;
use crate::input::bins::Bins;
use crate::input::character::Character;
use crate::input::codes::Codes;
use crate::input::interval::{Interval, Wording};
use crate::input::levels::Levels;
use crate::input::shared::SharedValues;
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

impl Axis {
    /// The axis that a fit's `cutting` of the column makes. Its levels are the cutting's bins.
    pub(super) fn new(column: &Column, cutting: &Cutting) -> Result<Self> {
        let (lookup, spans) = match &column.content {
            Content::Factor(character, common) => {
                let mut levels = Levels::some_of(character, common);
                levels.name = column.name();
                (Lookup::Labels { levels, has_other: common.len() < column.codes.levels }, vec![])
            }
            Content::Numbers(grid) => {
                let bins = match cutting {
                    Cutting::Edges(bins) => bins.clone(),
                    Cutting::Codes(bins) => {
                        let cuts = (1..grid.points).filter(|&at| bins.get(at) != bins.get(at - 1));
                        Bins::from_edges(&Vec::from_iter(
                            cuts.map(|at| grid.edge_between(at - 1, at)),
                        ))?
                    }
                };
                let mut spans = vec![[f64::MAX, f64::MIN]; bins.edges().len() + 1];
                for &number in grid.ranges.as_flattened() {
                    let [low, high] = &mut spans[bins.bin_of(number, grid.epsilon)];
                    *low = low.min(number);
                    *high = high.max(number);
                }
                for end in spans.as_flattened_mut() {
                    *end = shortest(*end, grid.epsilon);
                }
                (Lookup::Bins { bins, is_whole: grid.is_whole }, spans)
            }
        };
        Ok(Self { source: column.source.clone(), field: column.field, lookup, spans })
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

    /// The number of each row of `table`, with NaN for a missing one.
    pub(super) fn numbers(&self, table: &Table) -> Result<SharedValues> {
        self.field.numbers(&self.source, table.column(&self.source)?)
    }

    /// The level of each row of `table`. A label that the axis does not know gets the one after its labels.
    pub(super) fn row_levels(&self, table: &Table) -> Result<Codes> {
        match &self.lookup {
            Lookup::Labels { levels, .. } => {
                let character = self.labels_in(table)?;
                let other = levels.labels().len();
                let found = levels
                    .find_all(&character)?
                    .into_iter()
                    .map(|level| level.unwrap_or(other as u32));
                Ok(character.partition().codes.then(&Codes::new(found, other + 1)))
            }
            Lookup::Bins { bins, .. } => Ok(Codes::of_numbers(
                &self.numbers(table)?,
                bins,
                table.column(&self.source)?.epsilon,
            )),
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
                let code =
                    |(label, code): (&Option<String>, i64)| if label.is_some() { code } else { -1 };
                let codes = self
                    .row_levels(table)?
                    .spread(&Vec::from_iter(labels.iter().zip(0..).map(code)));
                Character::from_codes(
                    self.name(),
                    &codes,
                    &Vec::from_iter(labels.into_iter().map(Option::unwrap_or_default)),
                )
            }
        }
    }
}
