//! What each column would gain by splitting the current classes.
//!
//! A column's gain is a sum over the classes, and the term of one class follows from the sums of
//! each level in it. How those are found depends on the class:
//!
//! | class | level sums come from |
//! | --- | --- |
//! | of a few rows, or any for a column of over 256 levels | a pass for each column |
//! | larger | one pass into the joint `tables` of the packs |
//!
//! Leaving out whole units needs the sums of each unit's rows in each level as well. `fragments`
//! does that in any class, and `downdate` does it faster in large ones.

mod downdate;
mod fragments;
mod scoring;
mod tables;

use self::scoring::{Bootstrap, InSample, OneCountOut, Scoring};
use self::tables::ScoringPlan;
use super::class::{Class, sum_over};
use super::held_out::HoldOut;
use super::packs::BYTE_VALUES;
use super::rows::{Record, Row, Rows, with_rows};
use super::{Classes, Objective};
use crate::base::parallel::GRAIN;

/// Up to this many levels, reading them all is quicker than finding those that rows occupy.
const FEW_LEVELS: usize = 8;

/// The `gain` of splitting a class that has this many `occupied` levels. With one level, anything
/// but 0 would be rounding error.
#[inline]
fn gain_if_split(occupied: usize, gain: f64) -> f64 {
    debug_assert!(occupied > 0);
    if occupied > 1 { gain } else { 0.0 }
}

impl Classes {
    /// The fall in the objective's sum of squares that each `wanted` column would bring. The other
    /// columns get 0.
    pub(crate) fn gains(&self, objective: Objective, wanted: &[bool]) -> Vec<f64> {
        let scorer = Scorer::new(self, wanted);
        match (objective, &self.hold_out, self.draws.as_deref(), &self.rows) {
            (Objective::HeldOut, HoldOut::Nothing, ..) => vec![0.0; wanted.len()],
            (Objective::HeldOut, HoldOut::Unit(units, _), _, Rows::Weighted(rows)) => {
                scorer.by_units(rows, units)
            }
            (_, _, Some(draws), _) => scorer.by_sums(Bootstrap { objective, draws }),
            (Objective::HeldOut, ..) => scorer.by_sums(OneCountOut),
            (Objective::InSample, ..) => scorer.by_sums(InSample),
        }
    }

    /// How often the error of `row` counts: once, unless this is a bootstrap resample.
    #[inline(always)]
    fn draws_of<R>(&self, row: &Row<R>) -> f64 {
        self.draws.as_ref().map_or(1.0, |all| all[row.index as usize])
    }
}

/// Whether the values of a class differ. If they do not, no split of it gains anything.
#[inline]
fn varies<R: Record>(rows: &[Row<R>], class: &Class) -> bool {
    let mut records = rows[class.range()].iter().map(|row| row.record);
    records.any(|record| record.deviation(class.centre) != 0.0 || record.squares() != 0.0)
}

/// Scores the wanted columns in the current classes.
struct Scorer<'a> {
    classes: &'a Classes,
    plan: ScoringPlan<'a>,
    most_levels: usize,
    /// The fewest rows worth a task of their own, which must allocate sums for `most_levels`.
    grain: usize,
}

impl<'a> Scorer<'a> {
    fn new(classes: &'a Classes, wanted: &'a [bool]) -> Self {
        let packs = &classes.packs;
        let plan = ScoringPlan::new(packs, wanted);
        let levels = plan.unpacked.iter().map(|&column| packs.columns[column].levels);
        let most_levels = levels.fold(BYTE_VALUES, usize::max);
        Self { classes, plan, most_levels, grain: GRAIN.max(most_levels) }
    }

    /// The gain of each wanted column, where it follows from the sums of each level alone.
    fn by_sums<S: Scoring>(&self, scoring: S) -> Vec<f64> {
        with_rows!(&self.classes.rows, rows => {
            let score = |classes: &[Class]| self.by_sums_in(classes, rows, scoring);
            sum_over(&self.classes.open, self.grain, &score)
        })
    }

    fn by_sums_in<R: Record, S: Scoring>(
        &self,
        classes: &[Class],
        rows: &[Row<R>],
        scoring: S,
    ) -> Vec<f64> {
        let plan = &self.plan;
        let mut gains = vec![0.0; plan.wanted.len()];
        let mut levels = vec![S::Sums::default(); self.most_levels];
        let mut tables = Vec::new();
        let mut packed_levels = vec![S::Sums::default(); plan.packs.level_count];
        for class in classes.iter().filter(|class| varies(rows, class)) {
            let rows = &rows[class.range()];
            let sums = |row: &Row<R>| scoring.sums(row, class.centre);
            if rows.len() < plan.table_rows {
                for &(pack, member) in &plan.packed {
                    let level = |row: &Row<R>| plan.level(row, pack, member);
                    let levels = &mut levels[..member.levels.len()];
                    gains[member.column] += one_column(rows, scoring, sums, levels, level);
                }
            } else {
                plan.level_sums(rows, sums, &mut tables, &mut packed_levels);
                for (_, member) in &plan.packed {
                    let levels = &packed_levels[member.levels.clone()];
                    gains[member.column] += scoring.gain(levels.iter().copied());
                }
            }
            for &column in &plan.unpacked {
                let codes = &plan.packs.columns[column];
                let level = |row: &Row<R>| codes.get(row.index as usize);
                gains[column] +=
                    one_column(rows, scoring, sums, &mut levels[..codes.levels], level);
            }
        }
        gains
    }
}

/// One column's gain in one class, with no joint table. `levels` is zeroed before and after.
#[inline]
fn one_column<R, S: Scoring>(
    rows: &[Row<R>],
    scoring: S,
    sums: impl Fn(&Row<R>) -> S::Sums,
    levels: &mut [S::Sums],
    level: impl Fn(&Row<R>) -> usize,
) -> f64 {
    for row in rows {
        levels[level(row)] += sums(row);
    }
    if levels.len() <= rows.len().max(FEW_LEVELS) {
        scoring.gain(levels.iter_mut().map(std::mem::take))
    } else {
        // Most levels are empty, so only the rows' own are read. Reading a level empties it, so it
        // counts once however many rows it has.
        scoring.gain(rows.iter().map(|row| std::mem::take(&mut levels[level(row)])))
    }
}
