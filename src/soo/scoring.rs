//! What each candidate would gain by splitting the current classes.

use super::Objective;
use super::families::{Families, is_large};
use super::plan::Plan;
use crate::base::moments::Centre;
use crate::base::parallel::{self, GRAIN};
use crate::engine::classes::{Class, Classes, halfway};
use crate::engine::held_out::{Company, HoldOut, Parent, inflation};
use crate::engine::packs::{CELLS, Packs};
use crate::engine::rows::{Row, Unit, add, sums, with_rows};

/// Scores the steps of one ranking, in order.
pub(crate) struct Scorer<'a> {
    packs: &'a Packs,
    objective: Objective,
    in_sample: Families<2>,
    held_out: Families<3>,
}

impl<'a> Scorer<'a> {
    pub(crate) fn new(packs: &'a Packs, objective: Objective) -> Self {
        Self { packs, objective, in_sample: Families::default(), held_out: Families::default() }
    }

    /// For every character that is `wanted`, the fall in the objective's sum of squares; 0
    /// for the others. A later call must have finer classes, and want no new character.
    pub(crate) fn gains(&mut self, classes: &Classes, wanted: &[bool]) -> Vec<f64> {
        let step = Step::new(self.packs, wanted);
        with_rows!(&classes.rows, rows => match (self.objective, classes.hold_out) {
            (Objective::InSample, _) => step.summed(classes, rows, &mut self.in_sample),
            (Objective::HeldOut, HoldOut::OneCount) => step.summed(classes, rows, &mut self.held_out),
            (Objective::HeldOut, _) => step.over(&classes.open, &|part| step.row_by_row(rows, part)),
        })
    }
}

/// The gain of splitting one class, from the [`sums`] of each level: in sample for `N` = 2,
/// held out for `N` = 3.
#[inline]
fn gain<const N: usize>(levels: impl Iterator<Item = [f64; N]>) -> f64 {
    let (mut occupied, mut weight, mut between) = (0, 0.0, 0.0);
    let (mut parent_squares, mut child_error) = (0.0, 0.0);
    for level in levels {
        occupied += usize::from(level[0] > 0.0);
        weight += level[0];
        // An empty level has sum 0, so the floor only spares a branch.
        let explained = level[1] * (level[1] / (level[0] + f64::MIN_POSITIVE));
        between += explained;
        // A row alone keeps its parent's error, and so gains nothing.
        if N == 3 && level[0] > 1.0 {
            parent_squares += level[N - 1];
            child_error += (level[N - 1] - explained) * inflation(level[0]);
        }
    }
    let gain = if N == 3 { parent_squares * inflation(weight) - child_error } else { between };
    if occupied > 1 { gain } else { 0.0 }
}

/// One character's gain on one class, with no joint table. `levels` is zeroed before and after.
#[inline]
fn direct_gain<U: Unit, const N: usize>(
    rows: &[Row<U>],
    centre: Centre,
    levels: &mut [[f64; N]],
    level: impl Fn(&Row<U>) -> usize,
) -> f64 {
    let take = |sums: &mut [f64; N]| std::mem::replace(sums, [0.0; N]);
    rows.iter().for_each(|row| add(&mut levels[level(row)], sums(row.unit, centre)));
    if levels.len() <= rows.len().max(8) {
        gain(levels.iter_mut().map(take))
    } else {
        gain(rows.iter().map(|row| take(&mut levels[level(row)])))
    }
}

struct Step<'a> {
    plan: Plan<'a>,
    most_levels: usize,
    /// The rows that pay for a table of `most_levels`.
    grain: usize,
}

impl<'a> Step<'a> {
    fn new(packs: &'a Packs, wanted: &'a [bool]) -> Self {
        let plan = Plan::new(packs, wanted);
        let most_levels =
            plan.unpacked.iter().map(|&c| packs.columns[c].levels).fold(CELLS, usize::max);
        Self { plan, most_levels, grain: GRAIN.max(most_levels) }
    }

    /// Adds up `score` over runs of `classes`.
    fn over(&self, classes: &[Class], score: &(impl Fn(&[Class]) -> Vec<f64> + Sync)) -> Vec<f64> {
        let Some(middle) = halfway(classes, self.grain) else { return score(classes) };
        let (left, right) = classes.split_at(middle);
        let (left, right) = parallel::join(|| self.over(left, score), || self.over(right, score));
        left.iter().zip(right).map(|(left, right)| left + right).collect()
    }

    /// Gains that follow from each level's sums.
    fn summed<U: Unit, const N: usize>(
        &self,
        classes: &Classes,
        rows: &[Row<U>],
        families: &mut Families<N>,
    ) -> Vec<f64> {
        let plan = &self.plan;
        // A class of equal values can gain nothing.
        let varies = |class: &Class| {
            let mut units = rows[class.range()].iter().map(|row| row.unit);
            units.any(|unit| unit.deviation(class.centre) != 0.0 || unit.squares() != 0.0)
        };
        let add_packed = |sums: &[[f64; N]], gains: &mut [f64]| {
            for (_, member) in &plan.packed {
                gains[member.character] += gain(sums[member.levels.clone()].iter().copied());
            }
        };
        let of_large = families.gains(plan, classes, rows, |class, sums, gains| {
            if varies(class) {
                add_packed(sums, gains);
            }
        });
        let of_rest = self.over(&classes.open, &|classes| {
            let mut gains = vec![0.0; plan.wanted.len()];
            let (mut levels, mut tables) = (vec![[0.0; N]; self.most_levels], Vec::new());
            let mut all_levels = vec![[0.0; N]; plan.packs.level_count];
            for class in classes.iter().filter(|class| varies(class)) {
                let (rows, centre) = (&rows[class.range()], class.centre);
                if rows.len() < plan.table_rows {
                    for &(pack, member) in &plan.packed {
                        let levels = &mut levels[..member.levels.len()];
                        gains[member.character] +=
                            direct_gain(rows, centre, levels, |row| plan.level(row, pack, member));
                    }
                } else if !is_large(plan, class) {
                    plan.level_sums(rows, centre, &mut tables, &mut all_levels);
                    add_packed(&all_levels, &mut gains);
                }
                self.add_each(&plan.unpacked, rows.len(), &mut levels, &mut gains, |at, levels| {
                    let column = &plan.packs.columns[plan.unpacked[at]];
                    direct_gain(rows, centre, &mut levels[..column.levels], |row| {
                        column.get(row.index as usize)
                    })
                });
            }
            gains
        });
        of_large.iter().zip(of_rest).map(|(large, rest)| large + rest).collect()
    }

    /// Held-out gains under sampling weights, where each row's error depends on its weight.
    fn row_by_row<U: Unit>(&self, rows: &[Row<U>], classes: &[Class]) -> Vec<f64> {
        let plan = &self.plan;
        let mut gains = vec![0.0; plan.wanted.len()];
        let mut levels = vec![Company::default(); self.most_levels];
        let packed: Vec<usize> = plan.packed.iter().map(|(_, member)| member.character).collect();
        for class in classes {
            let (parent, size) =
                (Parent::new(&rows[class.range()], class.centre), class.range().len());
            self.add_each(&packed, size, &mut levels, &mut gains, |at, levels| {
                let (pack, member) = plan.packed[at];
                parent.gain(&mut levels[..member.levels.len()], |row| plan.level(row, pack, member))
            });
            self.add_each(&plan.unpacked, size, &mut levels, &mut gains, |at, levels| {
                let column = &plan.packs.columns[plan.unpacked[at]];
                parent.gain(&mut levels[..column.levels], |row| column.get(row.index as usize))
            });
        }
        gains
    }

    /// Adds `gain(at)` for the character at each position: in parallel if the class is large.
    #[inline]
    fn add_each<E: Copy + Send + Sync>(
        &self,
        characters: &[usize],
        rows: usize,
        levels: &mut [E],
        gains: &mut [f64],
        gain: impl Fn(usize, &mut [E]) -> f64 + Sync,
    ) {
        if rows > self.grain && characters.len() > 1 {
            let found = parallel::map(characters.len(), 1, |at| gain(at, &mut levels.to_vec()));
            characters.iter().zip(found).for_each(|(&character, gain)| gains[character] += gain);
        } else {
            characters
                .iter()
                .enumerate()
                .for_each(|(at, &character)| gains[character] += gain(at, levels));
        }
    }
}
