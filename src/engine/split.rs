//! The split of every class by one more column.
//!
//! The rows of a class are adjacent, and a split sorts each class in place by the new column. The
//! runs of equal level are the new classes. So nothing is hashed, a class is read sequentially, and
//! memory never depends on the product of the level counts. A class of one row is *settled*: it
//! goes into a running total, and is never visited again.

use super::Classes;
use super::class::{Class, ClassTotals, halfway};
use super::held_out::HoldOut;
use super::packs::{LANES, Member};
use super::rows::{Record, Row, Rows, moments_of, with_rows};
use super::sort::{RowOrder, Sorter};
use crate::base::moments::{Centre, Moments};
use crate::base::parallel::{self, GRAIN};
use crate::input::codes::{Codes, with_codes};

/// How a split divided the weight of one class.
#[derive(Clone, Copy, Debug)]
pub(crate) struct WeightSplit {
    /// The position of its first row. Its descendants lie between there and the next class.
    pub(crate) position: u32,
    pub(crate) weight: f64,
    /// The squares of its children's weights, added up.
    pub(crate) child_squares: f64,
}

impl Classes {
    /// Splits every class by `column`, and returns the sum of squares that this explains.
    pub(crate) fn split(&mut self, column: usize) -> f64 {
        self.split_recording(column, false).0
    }

    /// A copy, split by each of `columns`.
    pub(crate) fn refined(&self, columns: impl IntoIterator<Item = usize>) -> Self {
        let mut finer = self.clone();
        for column in columns {
            finer.split(column);
        }
        finer
    }

    /// [`split`](Self::split), which can also record the division of each class of two or more
    /// rows, in order.
    pub(crate) fn split_recording(
        &mut self,
        column: usize,
        records_divisions: bool,
    ) -> (f64, Vec<WeightSplit>) {
        let clusters = self.hold_out.units().and_then(|units| units.clusters.as_ref());
        let order = match (clusters, &self.rows) {
            // The rows of each cluster must stay adjacent.
            (Some(_), _) => RowOrder::Stable,
            // Cells start in the order of the columns, which is that of a decomposition's splits.
            (_, Rows::Cells(_)) => RowOrder::MayBeSorted,
            _ => RowOrder::Any,
        };
        let split = Split {
            codes: &self.packs.columns[column],
            carrier: self.packs.carrier(column),
            order,
            hold_out: &self.hold_out,
            records_divisions,
        };
        let found = with_rows!(&mut self.rows, rows => split.all(rows, 0, &self.open));
        debug_assert!(found.classes.is_sorted_by(|a, b| a.end <= b.start));
        self.open = found.classes;
        self.settled += found.settled;
        self.totals = self.settled + found.open;
        (found.between, found.divisions)
    }

    /// Makes one class of all the rows, whatever they were before.
    pub(super) fn measure_as_one_class(&mut self) {
        let mut found = Children::default();
        self.whole = with_rows!(&self.rows, rows => found.add(rows, 0, &self.hold_out));
        self.settled = found.settled;
        self.totals = found.settled + found.open;
        self.open = found.classes;
    }

    /// Measures the open classes again, after their values have changed. Unless there is one
    /// class, `whole` is left as it was, so gains and totals are right but shares are not.
    pub(super) fn measure_again(&mut self) {
        if self.totals.class_count == 1 {
            return self.measure_as_one_class();
        }
        let mut found = Children::default();
        with_rows!(&self.rows, rows => for class in &self.open {
            found.add(&rows[class.range()], class.start, &self.hold_out);
        });
        self.totals = self.settled + found.open;
        self.open = found.classes;
    }
}

/// The classes that a split has made so far, and their sums.
#[derive(Default)]
struct Children {
    classes: Vec<Class>,
    open: ClassTotals,
    settled: ClassTotals,
    between: f64,
    divisions: Vec<WeightSplit>,
}

impl Children {
    /// Adds the class of `rows`, which begin at position `start`.
    #[inline(always)]
    fn add<R: Record>(&mut self, rows: &[Row<R>], start: u32, hold_out: &HoldOut) -> Moments {
        let moments = moments_of(rows);
        let held_out = hold_out.class_error(rows, moments);
        let totals = ClassTotals { class_count: 1, squares: moments.squares, held_out };
        if rows.len() == 1 {
            self.settled += totals;
        } else {
            self.open += totals;
            let end = start + rows.len() as u32;
            self.classes.push(Class { start, end, centre: moments.into() });
        }
        moments
    }

    fn joined(mut self, later: Self) -> Self {
        self.classes.reserve_exact(later.classes.len());
        self.classes.extend(later.classes);
        self.divisions.extend(later.divisions);
        self.open += later.open;
        self.settled += later.settled;
        self.between += later.between;
        self
    }
}

/// One column's split of many classes.
struct Split<'a> {
    codes: &'a Codes,
    /// Where the word that each row carries holds the column, if it does.
    carrier: Option<(usize, &'a Member)>,
    order: RowOrder,
    hold_out: &'a HoldOut,
    records_divisions: bool,
}

impl Split<'_> {
    /// Splits `classes`, which lie in `rows`; the first of `rows` has position `base`.
    fn all<R: Record>(&self, rows: &mut [Row<R>], base: usize, classes: &[Class]) -> Children {
        let Some(middle) = halfway(classes, GRAIN) else {
            let mut sorter = Sorter::new(self.order);
            let mut found = Children::default();
            for class in classes {
                let rows = &mut rows[class.start as usize - base..][..class.len()];
                let runs = self.sort(rows, &mut sorter);
                self.measure(rows, runs, class, &mut found);
            }
            return found;
        };
        let cut = classes[middle].start as usize;
        let (low, high) = rows.split_at_mut(cut - base);
        let (left, right) = parallel::join(
            || self.all(low, base, &classes[..middle]),
            || self.all(high, cut, &classes[middle..]),
        );
        left.joined(right)
    }

    #[inline]
    fn sort<'s, R: Record>(
        &self,
        rows: &mut [Row<R>],
        sorter: &'s mut Sorter<Row<R>>,
    ) -> &'s [u32] {
        let levels = self.codes.levels;
        match self.carrier {
            Some((lane, Member { level_of, .. })) => sorter.sort(rows, levels, move |row| {
                level_of[usize::from(row.carried[lane % LANES])].into()
            }),
            None => with_codes!(self.codes, codes => {
                sorter.sort(rows, levels, |row| codes[row.index as usize] as usize)
            }),
        }
    }

    /// Records the children of `class`, which are the `runs` of its sorted `rows`.
    #[inline]
    fn measure<R: Record>(
        &self,
        rows: &[Row<R>],
        runs: &[u32],
        class: &Class,
        found: &mut Children,
    ) {
        debug_assert_eq!(runs.iter().sum::<u32>() as usize, rows.len());
        let mut weight = 0.0;
        let mut child_squares = 0.0;
        let mut between = 0.0;
        let mut start = class.start;
        let mut lone_squares = 0.0;
        for &length in runs {
            let run = &rows[(start - class.start) as usize..][..length as usize];
            let child = found.add(run, start, self.hold_out);
            weight += child.weight;
            child_squares += child.weight * child.weight;
            between += child.weight * Centre::from(child).mean_difference(class.centre).powi(2);
            lone_squares += self.hold_out.lone_square(child, class.centre);
            start += length;
        }
        // A class that was not divided explains nothing, whatever rounding makes of its two means.
        if runs.len() > 1 {
            found.between += between;
        }
        if lone_squares > 0.0 {
            found.settled.held_out += self.hold_out.lone_counts_error(lone_squares, weight);
        }
        found.settled.held_out += self.hold_out.lone_units_error(rows, runs, class.centre);
        if self.records_divisions {
            found.divisions.push(WeightSplit { position: class.start, weight, child_squares });
        }
    }
}
