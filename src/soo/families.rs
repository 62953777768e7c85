//! Level sums kept from one step to the next, so that the largest child of a class is its
//! parent minus its siblings and costs no pass over its rows.

use super::plan::Plan;
use crate::base::parallel;
use crate::kernel::classes::{Class, Classes};
use crate::kernel::held_out::HoldOut;
use crate::kernel::rows::{Centre, Row, Unit, add};

/// Subtraction keeps the rounding of the sums it starts from, so they are made afresh once
/// the remainder has fallen by this factor.
const MOST_SHRINKAGE: f64 = 100.0;
/// A smaller class costs less to tabulate than to remember.
const FEWEST_ROWS: usize = 512;

/// The large classes of the last step, each with the sums of its levels.
#[derive(Default)]
pub(super) struct Families<const N: usize> {
    pub(super) large: Vec<(Class, Vec<[f64; N]>)>,
    /// The remainder when all the sums last came from rows.
    fresh_squares: f64,
}

impl<const N: usize> Families<N> {
    /// Replaces the classes with the large ones among `classes`, which refine them. The
    /// wanted characters must have been wanted before too.
    pub(super) fn advance<U: Unit>(&mut self, plan: &Plan<'_>, classes: &Classes, rows: &[Row<U>]) {
        // Only whole counts subtract exactly, so that an empty level is seen to be empty.
        let is_exact = classes.hold_out == HoldOut::OneCount;
        if !is_exact
            || self.large.is_empty()
            || MOST_SHRINKAGE * classes.totals.squares < self.fresh_squares
        {
            self.large.clear();
            self.fresh_squares = classes.totals.squares;
        }
        let fewest = FEWEST_ROWS.max(8 * plan.packs.level_count);
        let large: Vec<Class> =
            classes.open.iter().copied().filter(|class| class.range().len() >= fewest).collect();

        // A parent whose large children hold all its rows, and the largest of them.
        let mut families = Vec::new();
        let mut is_derived = vec![false; large.len()];
        for (parent, sums) in std::mem::take(&mut self.large) {
            let position = |row| large.partition_point(|class| class.range().start < row);
            let children = position(parent.range().start)..position(parent.range().end);
            let size = |child: &usize| large[*child].range().len();
            let is_whole =
                children.clone().map(|child| size(&child)).sum::<usize>() == parent.range().len();
            if let Some(heir) = children.clone().max_by_key(size).filter(|_| is_whole) {
                is_derived[heir] = true;
                families.push((parent.centre, sums, children, heir));
            }
        }

        let from_rows = |at: usize| {
            let (class, mut sums) = (large[at], Vec::new());
            if !is_derived[at] {
                sums.resize(plan.packs.level_count, [0.0; N]);
                plan.level_sums(&rows[class.range()], class.centre, &mut Vec::new(), &mut sums);
            }
            (class, sums)
        };
        let grain = if rows.len() > parallel::GRAIN { 1 } else { usize::MAX };
        self.large = parallel::map(large.len(), grain, from_rows);

        for (centre, mut sums, children, heir) in families {
            for (sibling, theirs) in
                children.filter(|&child| child != heir).map(|child| &self.large[child])
            {
                for (sum, &term) in sums.iter_mut().zip(theirs) {
                    add(sum, recentred(term, sibling.centre, centre).map(|part| -part));
                }
            }
            for sum in &mut sums {
                *sum = if sum[0] == 0.0 {
                    [0.0; N]
                } else {
                    recentred(*sum, centre, large[heir].centre)
                };
            }
            self.large[heir].1 = sums;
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
