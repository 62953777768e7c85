//! Held-out gains when whole units are left out, for any class.
//!
//! A unit's rows in a class are a fragment of it. A split divides that into smaller fragments, one
//! for each level that it meets. Each is predicted by the mean of the other fragments of its level,
//! so its error needs its own sums as well as the level's.

use super::{Scorer, gain_if_split, varies};
use crate::base::moments::Centre;
use crate::engine::Classes;
use crate::engine::class::{Class, sum_over};
use crate::engine::held_out::FragmentTotal;
use crate::engine::rows::{Record, Row, Weighted};
use crate::engine::sums::Linear;
use crate::engine::units::Units;

/// One unit's rows in the class, before the split.
#[derive(Clone, Copy)]
struct Unit {
    length: usize,
    sums: Linear,
    prediction: f64,
    draws: f64,
}

/// The rows of one unit that share a level.
#[derive(Clone, Copy)]
struct UnitFragment {
    unit: u32,
    level: u32,
    sums: Linear,
}

#[derive(Clone, Copy, Default)]
struct LevelFragments {
    total: FragmentTotal,
    /// The position of the level's latest fragment.
    latest: usize,
}

/// Scores one column in one class at a time, and reuses its buffers.
struct FragmentScorer<'a> {
    classes: &'a Classes,
    units: Vec<Unit>,
    fragments: Vec<UnitFragment>,
    /// Their totals are empty between calls.
    levels: Vec<LevelFragments>,
}

impl<'a> FragmentScorer<'a> {
    fn new(classes: &'a Classes, most_levels: usize) -> Self {
        let levels = vec![Default::default(); most_levels];
        Self { classes, units: vec![], fragments: vec![], levels }
    }

    /// Finds the units in the class of `rows`, and the prediction for each before the split.
    fn set_class(&mut self, rows: &[Row<Weighted>], centre: Centre, units: &Units) {
        let mut total = FragmentTotal::default();
        self.units.clear();
        units.for_each_fragment(rows, centre, |fragment, sums| {
            total.add(sums);
            let draws = self.classes.draws_of(&fragment[0]);
            self.units.push(Unit { length: fragment.len(), sums, prediction: 0.0, draws });
        });
        // The rows of a single unit stay lone after any split, so their prediction is never read.
        if total.has_several() {
            for unit in &mut self.units {
                unit.prediction = total.mean_without(unit.sums);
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
        let Self { units, fragments, levels, .. } = self;
        fragments.clear();
        for (unit, &Unit { length, .. }) in (0..).zip(&*units) {
            for row in rows.split_off(..length).unwrap_or_default() {
                let level = level(row) as u32;
                let sums = row.record.sums(centre).linear();
                let latest = &mut levels[level as usize].latest;
                match fragments
                    .get_mut(*latest)
                    .filter(|fragment| (fragment.unit, fragment.level) == (unit, level))
                {
                    Some(fragment) => fragment.sums += sums,
                    None => {
                        *latest = fragments.len();
                        fragments.push(UnitFragment { unit, level, sums });
                    }
                }
            }
        }
        let mut occupied = 0;
        let mut gain = 0.0;
        for fragment in &*fragments {
            let level = &mut levels[fragment.level as usize].total;
            occupied += usize::from(level.is_empty());
            level.add(fragment.sums);
        }
        for &UnitFragment { unit, level, sums } in &*fragments {
            let unit = &units[unit as usize];
            let level = &levels[level as usize].total;
            // A lone fragment keeps its prediction, and so gains nothing.
            if level.has_several() {
                let prediction = level.mean_without(sums);
                gain += unit.draws * (sums.reduction(prediction) - sums.reduction(unit.prediction));
            }
        }
        for fragment in &*fragments {
            levels[fragment.level as usize].total = FragmentTotal::default();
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
        let mut scorer = FragmentScorer::new(self.classes, self.most_levels);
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
            for &column in &plan.unpacked {
                let codes = &plan.packs.columns[column];
                gains[column] +=
                    scorer.gain(rows, class.centre, |row| codes.get(row.index as usize));
            }
        }
        gains
    }
}
