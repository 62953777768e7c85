//! Held-out gains when a whole cluster, or a whole weighted row, is taken out.
//!
//! A split divides each group of a class into *parts*, one for each level that it meets. A part is
//! guessed by the other parts of its level, so its error needs its own sums as well as the level's.

use super::{Gain, Scorer, varies};
use crate::engine::Classes;
use crate::engine::class::{Class, sum_over};
use crate::engine::held_out::{Groups, same_cluster};
use crate::engine::rows::{Grouped, Record, Row};
use crate::engine::sums::Quadratic;

/// The rows of one group that share a level.
#[derive(Clone, Copy)]
struct Part {
    level: usize,
    sums: Quadratic,
    /// Their error before the split.
    error: f64,
    draws: f64,
}

/// Scores one class after another. Its buffers outlive a class.
#[derive(Clone)]
pub(super) struct GroupScorer<'a> {
    classes: &'a Classes,
    /// The class's groups, by their numbers of rows.
    lengths: Vec<u32>,
    parts: Vec<Part>,
    /// For each level, the sums of its parts and the position of the last one. Empty between calls.
    levels: Vec<(Groups, usize)>,
}

impl<'a> GroupScorer<'a> {
    pub(super) fn new(classes: &'a Classes, most_levels: usize) -> Self {
        Self {
            classes,
            lengths: vec![],
            parts: vec![],
            levels: vec![Default::default(); most_levels],
        }
    }

    /// Finds the groups of the class of `rows`.
    pub(super) fn enter(&mut self, rows: &[Row<Grouped>]) {
        self.lengths.clear();
        match self.classes.hold_out.clusters() {
            None => self.lengths.resize(rows.len(), 1),
            Some(clusters) => {
                let groups = rows.chunk_by(same_cluster(clusters));
                self.lengths.extend(groups.map(|group| group.len() as u32));
            }
        }
    }

    /// The gain of splitting the class last entered by `level`.
    pub(super) fn gain(
        &mut self,
        mut rows: &[Row<Grouped>],
        class: &Class,
        level: impl Fn(&Row<Grouped>) -> usize,
    ) -> Gain {
        let Self { classes, lengths, parts, levels } = self;
        parts.clear();
        for &length in &*lengths {
            let (first_part, group) = (parts.len(), rows.split_off(..length as usize));
            for row in group.unwrap_or_default() {
                let (level, sums) = (level(row), row.record.sums(class.centre));
                let error = row.record.error();
                let last = &mut levels[level].1;
                match parts.get_mut(*last).filter(|part| *last >= first_part && part.level == level)
                {
                    Some(part) => (part.sums, part.error) = (part.sums + sums, part.error + error),
                    None => {
                        *last = parts.len();
                        parts.push(Part { level, sums, error, draws: classes.draws_of(row) });
                    }
                }
            }
        }
        let (mut occupied, mut gain) = (0, 0.0);
        for part in &*parts {
            let groups = &mut levels[part.level].0;
            occupied += usize::from(groups.is_empty());
            groups.add(part.sums.linear());
        }
        // A lone part keeps its error, and so gains nothing.
        for part in parts.iter().filter(|part| levels[part.level].0.are_several()) {
            let own = part.sums.linear();
            let saved = own.saved_by(levels[part.level].0.guess(own));
            gain += part.draws * (part.error - (part.sums.squares - saved));
        }
        parts.iter().for_each(|part| levels[part.level].0 = Groups::default());
        Gain::of_split(occupied, gain)
    }
}

impl Scorer<'_> {
    pub(super) fn by_groups(&self, rows: &[Row<Grouped>]) -> Vec<Gain> {
        sum_over(&self.classes.open, self.grain, &|classes| self.in_classes(rows, classes))
    }

    fn in_classes(&self, rows: &[Row<Grouped>], classes: &[Class]) -> Vec<Gain> {
        let plan = &self.plan;
        let mut gains = vec![Gain::default(); plan.wanted.len()];
        let (mut scorer, mut tables) = (GroupScorer::new(self.classes, self.most_levels), vec![]);
        for class in classes.iter().filter(|class| varies(rows, class)) {
            let rows = &rows[class.range()];
            let quick = self.in_crowds(rows, class.centre, &mut tables);
            let quick = |at: usize| quick.get(at).copied().flatten();
            if !plan.unpacked.is_empty() || (0..plan.packed.len()).any(|at| quick(at).is_none()) {
                scorer.enter(rows);
            }
            for (at, &(pack, member)) in plan.packed.iter().enumerate() {
                gains[member.column] += quick(at).unwrap_or_else(|| {
                    scorer.gain(rows, class, |row| plan.level(row, pack, member))
                });
            }
            self.add_each(&plan.unpacked, rows.len(), &mut scorer, &mut gains, |column, scorer| {
                let codes = &plan.packs.columns[column];
                scorer.gain(rows, class, |row| codes.get(row.index as usize))
            });
        }
        gains
    }
}
