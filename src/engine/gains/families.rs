//! The largest child of a class, by subtraction.
//!
//! A class's level sums are those of its children added up. So if they are kept from one step to
//! the next, one child needs no pass over its rows: its sums are the parent's less its siblings'.
//! Making that the largest child saves at least half of the work of a two-level step, and all of
//! it for a class that the step did not divide.

use std::ops::Range;
use std::sync::Arc;

use super::scoring::Scoring;
use super::tables::Plan;
use super::{Gain, Scorer, varies};
use crate::base::parallel::{self, GRAIN};
use crate::engine::class::{Class, added};
use crate::engine::rows::{Record, Row};
use crate::engine::sums::Sums;

/// Subtraction keeps the rounding of the sums it starts from, so they are made afresh once
/// the remainder has fallen by this factor.
const MOST_FALL: f64 = 100.0;
/// A smaller class costs less to tabulate than to keep track of.
const FEWEST_ROWS: usize = 512;
/// A class's sums are kept only if they take far less memory than its rows.
const ROWS_PER_KEPT_LEVEL: usize = 4;

/// A class and the sums of each level of the packed columns.
#[derive(Debug)]
struct Summed<S> {
    class: Class,
    levels: Vec<S>,
}

/// The large classes as they were last scored. Clones share them.
#[derive(Clone, Debug, Default)]
pub(super) struct Families<S> {
    /// In the order of their rows.
    parents: Arc<Vec<Summed<S>>>,
    /// The columns that their sums cover.
    wanted: Vec<bool>,
    /// The remainder when all the sums last came from rows.
    fresh_squares: f64,
}

/// Whether [`Families::gains`] scores `class`.
#[inline]
pub(super) fn is_large(plan: &Plan<'_>, class: &Class) -> bool {
    class.len() >= FEWEST_ROWS.max(plan.table_rows)
}

impl<S: Sums> Families<S> {
    /// The packed columns' gains in the large classes, which become the next parents.
    pub(super) fn gains<R: Record>(
        &mut self,
        scorer: &Scorer<'_>,
        rows: &[Row<R>],
        scoring: impl Scoring<Sums = S>,
    ) -> Vec<Gain> {
        let Scorer { classes, plan, .. } = scorer;
        let remainder = classes.totals.squares;
        let wants_more = plan.wanted.iter().zip(&self.wanted).any(|(&now, &then)| now && !then);
        if self.parents.is_empty() || wants_more || MOST_FALL * remainder < self.fresh_squares {
            (self.parents, self.fresh_squares) = (Arc::default(), remainder);
        }
        plan.wanted.clone_into(&mut self.wanted);
        let large: Vec<Class> =
            classes.open.iter().copied().filter(|class| is_large(plan, class)).collect();

        // A family is a parent and large children that hold all its rows.
        let (mut families, mut orphans, mut next) = (Vec::new(), Vec::new(), 0);
        for parent in self.parents.iter() {
            let position = |row| large.partition_point(|class| class.start < row);
            let (start, end) = (position(parent.class.start), position(parent.class.end));
            if row_count(&large[start..end]) == parent.class.len() {
                families.push((Some(parent), &large[start..end]));
                orphans.extend(&large[next..start]);
                next = end;
            }
        }
        orphans.extend(&large[next..]);
        families.push((None, &orphans));

        // Only whole weights subtract exactly, so that an empty level is seen to be empty.
        let fewest_kept = match classes.has_whole_weights {
            true => ROWS_PER_KEPT_LEVEL * plan.packs.level_count,
            false => usize::MAX,
        };
        let visitor = Visitor { scorer, rows, scoring, fewest_kept };
        let mut found = visitor.fold(families.len(), row_count(&large), |range| {
            let found =
                families[range].iter().map(|&(parent, children)| visitor.visit(parent, children));
            found.fold(visitor.nothing(), Scored::merged)
        });
        found.kept.sort_unstable_by_key(|summed| summed.class.start);
        self.parents = Arc::new(found.kept);
        found.gains
    }
}

fn row_count(classes: &[Class]) -> usize {
    classes.iter().map(Class::len).sum()
}

/// What some classes have given.
struct Scored<S> {
    gains: Vec<Gain>,
    kept: Vec<Summed<S>>,
    /// Their level sums together, about their parent's mean. Empty outside a family.
    siblings: Vec<S>,
}

impl<S: Sums> Scored<S> {
    fn merged(mut self, other: Self) -> Self {
        self.kept.extend(other.kept);
        let siblings = added(self.siblings, &other.siblings);
        Self { gains: added(self.gains, &other.gains), kept: self.kept, siblings }
    }
}

struct Visitor<'a, R, S> {
    scorer: &'a Scorer<'a>,
    rows: &'a [Row<R>],
    scoring: S,
    fewest_kept: usize,
}

impl<R: Record, S: Scoring> Visitor<'_, R, S> {
    fn nothing(&self) -> Scored<S::Sums> {
        let gains = vec![Gain::default(); self.scorer.plan.wanted.len()];
        Scored { gains, kept: Vec::new(), siblings: Vec::new() }
    }

    /// Merges `piece` over `count` items, which hold `rows` rows between them.
    fn fold(
        &self,
        count: usize,
        rows: usize,
        piece: impl Fn(Range<usize>) -> Scored<S::Sums> + Sync,
    ) -> Scored<S::Sums> {
        let grain = count / rows.div_ceil(GRAIN).max(1);
        parallel::reduce(0..count, grain.max(1), &piece, &Scored::merged)
    }

    fn visit(&self, parent: Option<&Summed<S::Sums>>, children: &[Class]) -> Scored<S::Sums> {
        let plan = &self.scorer.plan;
        let no_sums = || vec![S::Sums::default(); plan.packs.level_count];
        let largest = parent.and((0..children.len()).max_by_key(|&at| children[at].len()));
        let mut found = self.fold(children.len(), row_count(children), |range| {
            let (mut found, mut tables) = (self.nothing(), Vec::new());
            found.siblings = parent.map_or_else(Vec::new, |_| no_sums());
            for class in range.filter(|&at| Some(at) != largest).map(|at| children[at]) {
                let mut levels = no_sums();
                let sums = |row: &Row<R>| self.scoring.sums(row, class.centre);
                plan.level_sums(&self.rows[class.range()], sums, &mut tables, &mut levels);
                if let Some(parent) = parent {
                    let shift = class.centre.gap(parent.class.centre);
                    let pairs = found.siblings.iter_mut().zip(&levels);
                    pairs.for_each(|(total, level)| *total += level.shifted(shift));
                }
                self.record(Summed { class, levels }, &mut found);
            }
            found
        });
        if let Some((parent, class)) = parent.zip(largest.map(|at| children[at])) {
            let shift = parent.class.centre.gap(class.centre);
            let mut levels = std::mem::take(&mut found.siblings);
            for (level, &whole) in levels.iter_mut().zip(&parent.levels) {
                let rest = whole - *level;
                debug_assert!(rest.weight() >= 0.0 && rest.weight().fract() == 0.0);
                *level =
                    if rest.weight() == 0.0 { Default::default() } else { rest.shifted(shift) };
            }
            self.record(Summed { class, levels }, &mut found);
        }
        found
    }

    fn record(&self, summed: Summed<S::Sums>, found: &mut Scored<S::Sums>) {
        if varies(self.rows, &summed.class) {
            self.scorer.add_packed(self.scoring, &summed.levels, &mut found.gains);
        }
        if summed.class.len() >= self.fewest_kept {
            found.kept.push(summed);
        }
    }
}
