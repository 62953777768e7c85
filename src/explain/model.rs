//! The guess for any combination of levels, in a form that needs no rows.

use super::columns::Columns;
use super::pooling::Fit;
use crate::base::error::Result;
use crate::base::parallel::{self, GRAIN};
use crate::input::character::Character;
use crate::input::levels::Levels;

/// The mean, plus a shift for each level, plus one for each class along the search's chain.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct Model {
    mean: f64,
    /// No guess goes beyond the values that were seen.
    range: (f64, f64),
    columns: Vec<ColumnShifts>,
    steps: Vec<StepShifts>,
}

#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
struct ColumnShifts {
    levels: Levels,
    shifts: Vec<f64>,
}

#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
struct StepShifts {
    /// Its position in [`Model::columns`].
    column: usize,
    /// The side of this step's cuts that each of the column's final levels is on.
    sides: Vec<u32>,
    /// Sorted by key.
    branches: Vec<Branch>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
struct Branch {
    /// The class before the step, and the side.
    key: (u32, u32),
    /// The class after it.
    class: u32,
    shift: f64,
}

impl Model {
    /// `characters` are the columns of the fit's effects, in that order and with their final bins.
    pub(super) fn new(fit: &Fit, columns: &Columns<'_>, characters: &[Character]) -> Result<Self> {
        let mut model =
            Self { mean: fit.whole.mean(), range: fit.range, columns: vec![], steps: vec![] };
        let mut positions = vec![0; columns.all.len()];
        for (effect, character) in fit.effects.iter().zip(characters) {
            let labels = character.levels().map(|label| label.map(String::from)).collect();
            let shift = |row: usize| fit.scale * effect.shifts[effect.levels.get(row)];
            positions[effect.refinement.column] = model.columns.len();
            model.columns.push(ColumnShifts {
                levels: Levels::new(character.name().into(), character.kind(), labels)?,
                shifts: character.partition().first_rows().map(shift).collect(),
            });
        }
        for stage in &fit.stages {
            let (column, codes) =
                (positions[stage.refinement.column], columns.codes(&stage.refinement));
            let sides =
                characters[column].partition().first_rows().map(|row| codes.get(row) as u32);
            let classes = stage.keys.iter().zip(&stage.shifts).zip(0..);
            let mut branches: Vec<Branch> = classes
                .map(|((&key, shift), class)| Branch { key, class, shift: fit.scale * shift })
                .collect();
            branches.sort_unstable_by_key(|branch| branch.key);
            model.steps.push(StepShifts { column, sides: sides.collect(), branches });
        }
        Ok(model)
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.columns.iter().map(|column| column.levels.name.as_str())
    }

    /// The guess for each of `rows`, whose `characters` are in the order of [`names`](Self::names).
    pub(super) fn guesses(&self, characters: &[Character], rows: usize) -> Result<Vec<f64>> {
        let pairs = self.columns.iter().zip(characters);
        let known: Vec<_> =
            pairs.map(|(column, new)| column.levels.find_all(new)).collect::<Result<_>>()?;
        Ok(parallel::map(rows, GRAIN / 16, |row| {
            self.guess(|column| known[column][characters[column].partition().codes.get(row)])
        }))
    }

    /// A level that was never seen adds nothing, and a class that was never seen ends the chain.
    fn guess(&self, level: impl Fn(usize) -> Option<u32>) -> f64 {
        let main = |(at, column): (usize, &ColumnShifts)| Some(column.shifts[level(at)? as usize]);
        let (mut shift, mut class) =
            (self.columns.iter().enumerate().filter_map(main).sum::<f64>(), 0);
        for step in &self.steps {
            let key = level(step.column).map(|level| (class, step.sides[level as usize]));
            let find = |key| step.branches.binary_search_by_key(&key, |branch| branch.key).ok();
            let Some(branch) = key.and_then(find).map(|at| step.branches[at]) else { break };
            (shift, class) = (shift + branch.shift, branch.class);
        }
        (self.mean + shift).clamp(self.range.0, self.range.1)
    }

    /// Whether a loaded model gives a finite guess for any row.
    #[cfg(feature = "serde")]
    pub(super) fn is_sound(&self) -> bool {
        let level_count = |column: &ColumnShifts| column.levels.labels().len();
        let fits = |step: &StepShifts| {
            self.columns
                .get(step.column)
                .is_some_and(|column| level_count(column) == step.sides.len())
                && step.branches.is_sorted_by(|left, right| left.key < right.key)
        };
        let branches =
            self.steps.iter().flat_map(|step| &step.branches).map(|branch| &branch.shift);
        let shifts = self.columns.iter().flat_map(|column| &column.shifts).chain(branches);
        self.columns.iter().all(|column| level_count(column) == column.shifts.len())
            && self.steps.iter().all(fits)
            && shifts.map(|shift| shift.abs()).sum::<f64>().is_finite()
            && [self.mean, self.range.0, self.range.1].iter().all(|value| value.is_finite())
            && self.range.0 <= self.range.1
    }
}
