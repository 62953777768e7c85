//! Held-out gains when whole units are left out.
//!
//! A split divides a unit's rows in a class into smaller parts, one for each level that they meet.
//! Such a part is guessed by the other parts of its level, so its error needs its own sums as well
//! as the level's.

use super::{Scorer, gain_if_split, varies};
use crate::base::moments::Centre;
use crate::engine::Classes;
use crate::engine::class::{Class, sum_over};
use crate::engine::held_out::PartTotal;
use crate::engine::rows::{Record, Row, Weighted};
use crate::engine::sums::Linear;
use crate::engine::units::Units;

/// One unit's rows in the class, before the split.
#[derive(Clone, Copy)]
struct Unit {
    length: usize,
    sums: Linear,
    guess: f64,
    draws: f64,
}

/// The rows of one unit that share a level.
#[derive(Clone, Copy)]
struct UnitPart {
    unit: u32,
    level: u32,
    sums: Linear,
}

#[derive(Clone, Copy, Default)]
struct LevelParts {
    total: PartTotal,
    /// The position of the level's latest part.
    latest: usize,
}

/// Scores one column in one class at a time, and reuses its buffers.
#[derive(Clone)]
struct PartScorer<'a> {
    classes: &'a Classes,
    units: Vec<Unit>,
    parts: Vec<UnitPart>,
    /// Their totals are empty between calls.
    levels: Vec<LevelParts>,
}

impl<'a> PartScorer<'a> {
    fn new(classes: &'a Classes, most_levels: usize) -> Self {
        let levels = vec![Default::default(); most_levels];
        Self { classes, units: vec![], parts: vec![], levels }
    }

    /// Finds the units in the class of `rows`, and the guess for each before the split.
    fn set_class(&mut self, rows: &[Row<Weighted>], centre: Centre, units: &Units) {
        let mut total = PartTotal::default();
        self.units.clear();
        units.for_each_part(rows, centre, |part, sums| {
            total.add(sums);
            let draws = self.classes.draws_of(&part[0]);
            self.units.push(Unit { length: part.len(), sums, guess: 0.0, draws });
        });
        // The rows of a single unit stay lone after any split, so their guess is never read.
        if total.has_several() {
            for unit in &mut self.units {
                unit.guess = total.mean_without(unit.sums);
            }
        }
    }

    /// The gain of splitting the class that was [set](Self::set_class) last by `level`.
    fn gain(
        &mut self,
        mut rows: &[Row<Weighted>],
        centre: Centre,
        level: impl Fn(&Row<Weighted>) -> usize,
    ) -> f64 {
        let Self { units, parts, levels, .. } = self;
        parts.clear();
        for (unit, &Unit { length, .. }) in (0..).zip(&*units) {
            for row in rows.split_off(..length).unwrap_or_default() {
                let level = level(row) as u32;
                let sums = row.record.sums(centre).linear();
                let latest = &mut levels[level as usize].latest;
                match parts.get_mut(*latest).filter(|part| (part.unit, part.level) == (unit, level))
                {
                    Some(part) => part.sums += sums,
                    None => {
                        *latest = parts.len();
                        parts.push(UnitPart { unit, level, sums });
                    }
                }
            }
        }
        let mut occupied = 0;
        let mut gain = 0.0;
        for part in &*parts {
            let level = &mut levels[part.level as usize].total;
            occupied += usize::from(level.is_empty());
            level.add(part.sums);
        }
        for &UnitPart { unit, level, sums } in &*parts {
            let unit = &units[unit as usize];
            let level = &levels[level as usize].total;
            // A lone part keeps its guess, and so gains nothing.
            if level.has_several() {
                let guess = level.mean_without(sums);
                gain += unit.draws * (sums.reduction(guess) - sums.reduction(unit.guess));
            }
        }
        for part in &*parts {
            levels[part.level as usize].total = PartTotal::default();
        }
        gain_if_split(occupied, gain)
    }
}

impl Scorer<'_> {
    /// The held-out gain of each wanted column, with whole `units` left out.
    pub(super) fn by_units(&self, rows: &[Row<Weighted>], units: &Units) -> Vec<f64> {
        sum_over(&self.classes.open, self.grain, &|classes| self.by_units_in(classes, rows, units))
    }

    fn by_units_in(&self, classes: &[Class], rows: &[Row<Weighted>], units: &Units) -> Vec<f64> {
        let plan = &self.plan;
        let mut gains = vec![0.0; plan.wanted.len()];
        let mut scorer = PartScorer::new(self.classes, self.most_levels);
        let mut tables = vec![];
        for class in classes.iter().filter(|class| varies(rows, class)) {
            let rows = &rows[class.range()];
            let quick = self.by_downdating(rows, class.centre, units, &mut tables);
            let quick = |at: usize| quick.get(at).copied().flatten();
            if !plan.unpacked.is_empty() || (0..plan.packed.len()).any(|at| quick(at).is_none()) {
                scorer.set_class(rows, class.centre, units);
            }
            for (at, &(pack, member)) in plan.packed.iter().enumerate() {
                gains[member.column] += quick(at).unwrap_or_else(|| {
                    scorer.gain(rows, class.centre, |row| plan.level(row, pack, member))
                });
            }
            self.add_each(&plan.unpacked, rows.len(), &mut scorer, &mut gains, |column, scorer| {
                let codes = &plan.packs.columns[column];
                scorer.gain(rows, class.centre, |row| codes.get(row.index as usize))
            });
        }
        gains
    }
}
