//! Level sums kept from one step to the next, so that the largest child of a class is its
//! parent minus its siblings and costs no pass over its rows.

use std::ops::Range;

use super::plan::Plan;
use crate::base::moments::Centre;
use crate::base::parallel::{self, GRAIN};
use crate::engine::classes::{Class, Classes};
use crate::engine::held_out::HoldOut;
use crate::engine::rows::{Row, Unit, add};

/// Subtraction keeps the rounding of the sums it starts from, so they are made afresh once
/// the remainder has fallen by this factor.
const MOST_SHRINKAGE: f64 = 100.0;
/// A smaller class costs less to tabulate than to keep track of.
const FEWEST_ROWS: usize = 512;
/// A class's sums are kept only if they take far less memory than its rows.
const ROWS_PER_KEPT_LEVEL: usize = 4;

/// A class and the sums of its levels.
type Summed<const N: usize> = (Class, Vec<[f64; N]>);

#[derive(Default)]
pub(super) struct Families<const N: usize> {
    parents: Vec<Summed<N>>,
    /// The remainder when all the sums last came from rows.
    fresh_squares: f64,
}

/// Whether [`Families::gains`] scores `class`.
#[inline]
pub(super) fn is_large(plan: &Plan<'_>, class: &Class) -> bool {
    class.range().len() >= FEWEST_ROWS.max(plan.table_rows)
}

impl<const N: usize> Families<N> {
    /// The gains that `score` adds for each large class, given its level sums. A later call
    /// must have finer classes, and want no new character.
    pub(super) fn gains<U: Unit>(
        &mut self,
        plan: &Plan<'_>,
        classes: &Classes,
        rows: &[Row<U>],
        score: impl Fn(&Class, &[[f64; N]], &mut [f64]) + Sync,
    ) -> Vec<f64> {
        // Only whole counts subtract exactly, so that an empty level is seen to be empty.
        let is_exact = classes.hold_out == HoldOut::OneCount;
        if self.parents.is_empty() || MOST_SHRINKAGE * classes.totals.squares < self.fresh_squares {
            self.parents.clear();
            self.fresh_squares = classes.totals.squares;
        }
        let large: Vec<Class> =
            classes.open.iter().copied().filter(|class| is_large(plan, class)).collect();

        // A family is a parent and large children that hold all its rows.
        let (mut families, mut orphans, mut next) = (Vec::new(), Vec::new(), 0);
        self.parents.sort_unstable_by_key(|(parent, _)| parent.range().start);
        for summed @ (parent, _) in &self.parents {
            let position = |row| large.partition_point(|class| class.range().start < row);
            let (start, end) = (position(parent.range().start), position(parent.range().end));
            if row_count(&large[start..end]) == parent.range().len() {
                families.push((Some(summed), &large[start..end]));
                orphans.extend(&large[next..start]);
                next = end;
            }
        }
        orphans.extend(&large[next..]);
        families.push((None, &orphans));

        let fewest_kept =
            if is_exact { ROWS_PER_KEPT_LEVEL * plan.packs.level_count } else { usize::MAX };
        let visitor = Visitor { plan, rows, score, fewest_kept };
        let found = visitor.fold(families.len(), row_count(&large), |range| {
            let found =
                families[range].iter().map(|&(parent, children)| visitor.visit(parent, children));
            found.fold(visitor.nothing(), Found::merged)
        });
        self.parents = found.kept;
        found.gains
    }
}

fn row_count(classes: &[Class]) -> usize {
    classes.iter().map(|class| class.range().len()).sum()
}

/// What some classes have given.
struct Found<const N: usize> {
    gains: Vec<f64>,
    kept: Vec<Summed<N>>,
    /// Their level sums together, about their parent's mean. Empty outside a family.
    siblings: Vec<[f64; N]>,
}

impl<const N: usize> Found<N> {
    fn merged(mut self, other: Self) -> Self {
        self.gains.iter_mut().zip(other.gains).for_each(|(gain, other)| *gain += other);
        self.kept.extend(other.kept);
        self.siblings.iter_mut().zip(other.siblings).for_each(|(sum, other)| add(sum, other));
        self
    }
}

struct Visitor<'a, U, F, const N: usize> {
    plan: &'a Plan<'a>,
    rows: &'a [Row<U>],
    score: F,
    fewest_kept: usize,
}

impl<U: Unit, F: Fn(&Class, &[[f64; N]], &mut [f64]) + Sync, const N: usize> Visitor<'_, U, F, N> {
    fn nothing(&self) -> Found<N> {
        Found { gains: vec![0.0; self.plan.wanted.len()], kept: Vec::new(), siblings: Vec::new() }
    }

    /// Merges `piece` over `count` items, which hold `rows` rows between them.
    fn fold(
        &self,
        count: usize,
        rows: usize,
        piece: impl Fn(Range<usize>) -> Found<N> + Sync,
    ) -> Found<N> {
        let grain = count / rows.div_ceil(GRAIN).max(1);
        parallel::reduce(0..count, grain.max(1), &piece, &Found::merged)
    }

    fn visit(&self, parent: Option<&Summed<N>>, children: &[Class]) -> Found<N> {
        let levels = || vec![[0.0; N]; self.plan.packs.level_count];
        let heir = parent.and((0..children.len()).max_by_key(|&at| children[at].range().len()));
        let mut found = self.fold(children.len(), row_count(children), |range| {
            let (mut found, mut tables) = (self.nothing(), Vec::new());
            found.siblings = parent.map_or_else(Vec::new, |_| levels());
            for class in range.filter(|&at| Some(at) != heir).map(|at| children[at]) {
                let mut sums = levels();
                self.plan.level_sums(
                    &self.rows[class.range()],
                    class.centre,
                    &mut tables,
                    &mut sums,
                );
                if let Some((parent, _)) = parent {
                    for (total, &sum) in found.siblings.iter_mut().zip(&sums) {
                        add(total, recentred(sum, class.centre, parent.centre));
                    }
                }
                self.record((class, sums), &mut found);
            }
            found
        });
        if let Some(((parent, whole), heir)) = parent.zip(heir.map(|at| children[at])) {
            let mut sums = std::mem::take(&mut found.siblings);
            for (sum, whole) in sums.iter_mut().zip(whole) {
                let rest: [f64; N] = std::array::from_fn(|at| whole[at] - sum[at]);
                *sum = if rest[0] == 0.0 {
                    [0.0; N]
                } else {
                    recentred(rest, parent.centre, heir.centre)
                };
            }
            self.record((heir, sums), &mut found);
        }
        found
    }

    fn record(&self, (class, sums): Summed<N>, found: &mut Found<N>) {
        (self.score)(&class, &sums, &mut found.gains);
        if class.range().len() >= self.fewest_kept {
            found.kept.push((class, sums));
        }
    }
}

/// Sums of deviations from `old`, as sums of deviations from `new`.
fn recentred<const N: usize>(sums: [f64; N], old: Centre, new: Centre) -> [f64; N] {
    let shift = old.gap(new);
    let moved = sums[1] + sums[0] * shift;
    let all = [sums[0], moved, sums[N - 1] + shift * (sums[1] + moved)];
    std::array::from_fn(|at| all[at])
}
