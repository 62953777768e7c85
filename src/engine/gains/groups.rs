//! Held-out gains when a whole cluster, or a whole weighted row, is taken out.
//!
//! A split divides each group of a class into *parts*, one for each level that it meets. A part is
//! guessed by the other parts of its level, so its error needs its own sums as well as the level's.

use super::{Gain, Scorer, varies};
use crate::base::moments::Centre;
use crate::engine::Classes;
use crate::engine::class::{Class, sum_over};
use crate::engine::held_out::{Groups, group_sums, same_group};
use crate::engine::rows::{Record, Row, Weighted};
use crate::engine::sums::Linear;

/// One group of the class, before the split.
#[derive(Clone, Copy)]
struct Group {
    length: usize,
    sums: Linear,
    guess: f64,
    draws: f64,
}

/// The rows of one group that share a level.
#[derive(Clone, Copy)]
struct Part {
    group: u32,
    level: u32,
    sums: Linear,
}

/// Scores one class after another. Its buffers outlive a class.
#[derive(Clone)]
pub(super) struct GroupScorer<'a> {
    classes: &'a Classes,
    groups: Vec<Group>,
    parts: Vec<Part>,
    /// For each level, the sums of its parts and the position of the last one. Empty between calls.
    levels: Vec<(Groups, usize)>,
}

impl<'a> GroupScorer<'a> {
    pub(super) fn new(classes: &'a Classes, most_levels: usize) -> Self {
        Self {
            classes,
            groups: vec![],
            parts: vec![],
            levels: vec![Default::default(); most_levels],
        }
    }

    /// Finds the groups of the class of `rows`, and how each is guessed there.
    pub(super) fn enter(&mut self, rows: &[Row<Weighted>], centre: Centre) {
        let mut all = Groups::default();
        self.groups.clear();
        for group in rows.chunk_by(same_group(self.classes.hold_out.clusters())) {
            let (sums, draws) = (group_sums(group, centre), self.classes.draws_of(&group[0]));
            all.add(sums);
            self.groups.push(Group { length: group.len(), sums, guess: 0.0, draws });
        }
        // The parts of a lone group are lone too, so its guess is never asked for.
        if all.are_several() {
            self.groups.iter_mut().for_each(|group| group.guess = all.guess(group.sums));
        }
    }

    /// The gain of splitting the class last entered by `level`.
    pub(super) fn gain(
        &mut self,
        mut rows: &[Row<Weighted>],
        centre: Centre,
        level: impl Fn(&Row<Weighted>) -> usize,
    ) -> Gain {
        let Self { groups, parts, levels, .. } = self;
        parts.clear();
        for (group, &Group { length, .. }) in (0..).zip(&*groups) {
            for row in rows.split_off(..length).unwrap_or_default() {
                let (level, sums) = (level(row) as u32, row.record.sums(centre).linear());
                let last = &mut levels[level as usize].1;
                match parts.get_mut(*last).filter(|part| (part.group, part.level) == (group, level))
                {
                    Some(part) => part.sums += sums,
                    None => {
                        *last = parts.len();
                        parts.push(Part { group, level, sums });
                    }
                }
            }
        }
        let (mut occupied, mut gain) = (0, 0.0);
        for part in &*parts {
            let level = &mut levels[part.level as usize].0;
            occupied += usize::from(level.is_empty());
            level.add(part.sums);
        }
        for &Part { group, level, sums } in &*parts {
            let (group, level) = (&groups[group as usize], &levels[level as usize].0);
            // A lone part keeps its guess, and so gains nothing.
            if level.are_several() {
                gain +=
                    group.draws * (sums.saved_by(level.guess(sums)) - sums.saved_by(group.guess));
            }
        }
        parts.iter().for_each(|part| levels[part.level as usize].0 = Groups::default());
        Gain::of_split(occupied, gain)
    }
}

impl Scorer<'_> {
    pub(super) fn by_groups(&self, rows: &[Row<Weighted>]) -> Vec<Gain> {
        sum_over(&self.classes.open, self.grain, &|classes| self.in_classes(rows, classes))
    }

    fn in_classes(&self, rows: &[Row<Weighted>], classes: &[Class]) -> Vec<Gain> {
        let plan = &self.plan;
        let mut gains = vec![Gain::default(); plan.wanted.len()];
        let (mut scorer, mut tables) = (GroupScorer::new(self.classes, self.most_levels), vec![]);
        for class in classes.iter().filter(|class| varies(rows, class)) {
            let rows = &rows[class.range()];
            let quick = self.in_crowds(rows, class.centre, &mut tables);
            let quick = |at: usize| quick.get(at).copied().flatten();
            if !plan.unpacked.is_empty() || (0..plan.packed.len()).any(|at| quick(at).is_none()) {
                scorer.enter(rows, class.centre);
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
