//! What each column would gain by splitting the current classes.
//!
//! A column's gain is a sum over the classes, and a class's part follows from the sums of each
//! level in it. How those are found depends on the class:
//!
//! | class | level sums come from |
//! | --- | --- |
//! | any, for a column of over 256 levels | a pass for that column |
//! | of a few rows | one pass for the columns of a few levels, and one for each other |
//! | middling | one pass into the joint `tables` of the packs |
//! | large | the same, or its parent's less its siblings': see `families` |
//!
//! Holding out whole `groups` needs each group's own sums as well, and `crowds` is the quick
//! way to do that in all but small classes.

mod crowds;
mod cuts;
mod families;
mod groups;
mod scoring;
mod tables;

pub(crate) use self::cuts::GAP;
use self::families::{Families, is_large};
use self::scoring::{InSample, OneCountOut, Resampled, Scoring};
use self::tables::Plan;
use super::class::{Class, added, sum_over};
use super::held_out::HoldOut;
use super::packs::BYTE_VALUES;
use super::rows::{Record, Row, Rows, with_rows};
use super::sums::{Linear, Quadratic, Redrawn};
use super::{Classes, Objective};
use crate::base::by_field;
use crate::base::parallel::{self, GRAIN};

/// So few levels are quicker to read through than to find by the rows in them.
const FEW_LEVELS: usize = 8;

/// What a split would bring.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Gain {
    /// The fall in the objective's sum of squares.
    pub(crate) squares: f64,
    /// The classes that it adds, apart from those that only part equal values.
    pub(crate) added_classes: usize,
}
by_field!(Gain: squares, added_classes);

impl Gain {
    /// Of a class with this many `occupied` levels. With one, any gain is rounding.
    #[inline]
    fn of_split(occupied: usize, squares: f64) -> Self {
        debug_assert!(occupied > 0);
        Self { squares: if occupied > 1 { squares } else { 0.0 }, added_classes: occupied - 1 }
    }
}

/// The level sums of the large classes when they were last scored, for each kind of sums.
#[derive(Clone, Debug, Default)]
pub(super) struct KeptSums {
    linear: Families<Linear>,
    quadratic: Families<Quadratic>,
    redrawn: Families<Redrawn>,
}

impl Classes {
    /// The gain of each column that is `wanted`, and nothing for the others.
    pub(crate) fn gains(&mut self, objective: Objective, wanted: &[bool]) -> Vec<Gain> {
        let mut kept = std::mem::take(&mut self.kept);
        let scorer = Scorer::new(self, wanted);
        let gains = match (objective, &self.hold_out, self.draws.as_deref(), &self.rows) {
            (Objective::HeldOut, HoldOut::Nothing, ..) => vec![Gain::default(); wanted.len()],
            (Objective::HeldOut, HoldOut::Group { .. }, _, Rows::Weighted(rows)) => {
                scorer.by_groups(rows)
            }
            (_, _, Some(draws), _) => {
                scorer.by_sums(Resampled { objective, draws }, &mut kept.redrawn)
            }
            (Objective::HeldOut, ..) => scorer.by_sums(OneCountOut, &mut kept.quadratic),
            (Objective::InSample, ..) => scorer.by_sums(InSample, &mut kept.linear),
        };
        self.kept = kept;
        gains
    }

    /// How many times over the error of `row` counts: once, unless this is a resample.
    #[inline(always)]
    fn draws_of<R>(&self, row: &Row<R>) -> f64 {
        self.draws.as_ref().map_or(1.0, |all| all[row.index as usize])
    }
}

/// Whether a class has values that differ. One that has not can gain nothing.
#[inline]
fn varies<R: Record>(rows: &[Row<R>], class: &Class) -> bool {
    let mut records = rows[class.range()].iter().map(|row| row.record);
    records.any(|record| record.deviation(class.centre) != 0.0 || record.squares() != 0.0)
}

/// One round of scoring.
struct Scorer<'a> {
    classes: &'a Classes,
    plan: Plan<'a>,
    most_levels: usize,
    /// The rows that pay for a table of `most_levels`.
    grain: usize,
}

impl<'a> Scorer<'a> {
    fn new(classes: &'a Classes, wanted: &'a [bool]) -> Self {
        let packs = &classes.columns.packs;
        let plan = Plan::new(packs, wanted);
        let levels = plan.unpacked.iter().map(|&column| packs.columns[column].levels);
        let most_levels = levels.fold(BYTE_VALUES, usize::max);
        Self { classes, plan, most_levels, grain: GRAIN.max(most_levels) }
    }

    fn by_sums<S: Scoring>(&self, scoring: S, families: &mut Families<S::Sums>) -> Vec<Gain> {
        with_rows!(&self.classes.rows, rows => {
            let of_large = families.gains(self, rows, scoring);
            let of_rest = |classes: &[Class]| self.beyond_families(rows, classes, scoring);
            added(of_large, &sum_over(&self.classes.open, self.grain, &of_rest))
        })
    }

    /// Adds the gains of the packed columns in one class, from the `sums` of all their levels.
    #[inline]
    fn add_packed<S: Scoring>(&self, scoring: S, sums: &[S::Sums], gains: &mut [Gain]) {
        for (_, member) in &self.plan.packed {
            gains[member.column] += scoring.gain(sums[member.levels.clone()].iter().copied());
        }
    }

    /// All the gains in `classes` but those of the packed columns in the large ones.
    fn beyond_families<R: Record, S: Scoring>(
        &self,
        rows: &[Row<R>],
        classes: &[Class],
        scoring: S,
    ) -> Vec<Gain> {
        let plan = &self.plan;
        let mut gains = vec![Gain::default(); plan.wanted.len()];
        let (of_few_levels, of_more_levels): (Vec<_>, Vec<_>) =
            plan.packed.iter().partition(|(_, member)| member.levels.len() <= FEW_LEVELS);
        let room = self.most_levels.max(plan.packs.level_count);
        let (mut levels, mut tables) = (vec![S::Sums::default(); room], Vec::new());
        let mut packed_levels = vec![S::Sums::default(); plan.packs.level_count];
        for class in classes.iter().filter(|class| varies(rows, class)) {
            let rows = &rows[class.range()];
            let sums = |row: &Row<R>| scoring.sums(row, class.centre);
            if rows.len() < plan.table_rows {
                // Column by column, each addition would wait for the one before.
                for row in rows {
                    let sums = sums(row);
                    plan.places(&of_few_levels, row).for_each(|at| levels[at] += sums);
                }
                for (_, member) in &of_few_levels {
                    let levels = levels[member.levels.clone()].iter_mut();
                    gains[member.column] += scoring.gain(levels.map(std::mem::take));
                }
                for &(pack, member) in &of_more_levels {
                    let level = |row: &Row<R>| plan.level(row, pack, member);
                    let levels = &mut levels[..member.levels.len()];
                    gains[member.column] += one_column(rows, scoring, sums, levels, level);
                }
            } else if !is_large(plan, class) {
                plan.level_sums(rows, sums, &mut tables, &mut packed_levels);
                self.add_packed(scoring, &packed_levels, &mut gains);
            }
            self.add_each(&plan.unpacked, rows.len(), &mut levels, &mut gains, |column, levels| {
                let codes = &plan.packs.columns[column];
                let level = |row: &Row<R>| codes.get(row.index as usize);
                one_column(rows, scoring, sums, &mut levels[..codes.levels], level)
            });
        }
        gains
    }

    /// Adds the `gain` of each of `columns` in a class of `rows`. If the class is large they run
    /// in parallel, each on its own copy of the `buffers`.
    #[inline]
    fn add_each<B: Clone + Sync>(
        &self,
        columns: &[usize],
        rows: usize,
        buffers: &mut B,
        gains: &mut [Gain],
        gain: impl Fn(usize, &mut B) -> Gain + Sync,
    ) {
        if rows > self.grain && columns.len() > 1 {
            let found =
                parallel::map(columns.len(), 1, |at| gain(columns[at], &mut buffers.clone()));
            columns.iter().zip(found).for_each(|(&column, gain)| gains[column] += gain);
        } else {
            columns.iter().for_each(|&column| gains[column] += gain(column, buffers));
        }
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
) -> Gain {
    rows.iter().for_each(|row| levels[level(row)] += sums(row));
    if levels.len() <= rows.len().max(FEW_LEVELS) {
        scoring.gain(levels.iter_mut().map(std::mem::take))
    } else {
        // Few levels are occupied, so the rows find them. A level met again is empty by then.
        scoring.gain(rows.iter().map(|row| std::mem::take(&mut levels[level(row)])))
    }
}
