//! Rows kept in order of class, and the split of every class by one more character.
//!
//! A split sorts each class in place, so nothing is hashed and memory never depends on
//! the product of level counts. A class of one row is settled and never visited again.

use std::ops::{Add, Range};

use rand::{Rng, RngExt};

use super::held_out::{Company, HoldOut, inflation};
use super::rows::{Centre, Row, Rows, Unit, moments_of, runs, sort_by_level, with_rows};
use crate::base::parallel::{self, GRAIN};
use crate::base::real::ratio;
use crate::input::codes::{Codes, wide, with_codes};
use crate::input::moments::Moments;

/// A class of two or more rows.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Class {
    start: u32,
    end: u32,
    pub(crate) centre: Centre,
}

impl Class {
    #[inline]
    pub(crate) fn range(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// Where to cut `classes` so that each side has half of the rows, if they are many.
pub(crate) fn halfway(classes: &[Class], grain: usize) -> Option<usize> {
    let [first, .., last] = classes else { return None };
    let span = last.end - first.start;
    let middle = classes.partition_point(|class| class.start < first.start + span / 2);
    (span as usize > grain).then(|| middle.clamp(1, classes.len() - 1))
}

/// Sums over a set of classes.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Totals {
    pub(crate) count: usize,
    /// Σ w·(x − class mean)².
    pub(crate) squares: f64,
    /// Σ w·(x − held-out guess)².
    pub(crate) held_out: f64,
}

impl Add for Totals {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            count: self.count + other.count,
            squares: self.squares + other.squares,
            held_out: self.held_out + other.held_out,
        }
    }
}

/// The current partition of a sample.
#[derive(Clone, Debug)]
pub(crate) struct Classes {
    pub(crate) rows: Rows,
    pub(crate) open: Vec<Class>,
    pub(crate) hold_out: HoldOut,
    /// The moments of the whole sample.
    pub(crate) whole: Moments,
    pub(crate) totals: Totals,
    settled: Totals,
}

impl Classes {
    /// All `rows` in one class. There must be at least one.
    pub(crate) fn new(rows: Rows, hold_out: HoldOut) -> Self {
        let mut found = Children::default();
        let whole = with_rows!(&rows, rows => found.record(rows, 0, hold_out));
        let (open, settled) = (found.classes, found.settled);
        Self { rows, open, hold_out, whole, totals: settled + found.open, settled }
    }

    /// Splits every class by `column`, and returns the sum of squares that this explains.
    pub(crate) fn split(&mut self, column: &Codes) -> f64 {
        let (open, hold_out) = (&self.open, self.hold_out);
        let found = with_rows!(&mut self.rows, rows => split_all(rows, 0, open, column, hold_out));
        self.open = found.classes;
        self.settled = self.settled + found.settled;
        self.totals = self.settled + found.open;
        found.between
    }

    /// A copy, split by each of `columns`.
    pub(crate) fn refined<'a>(&self, columns: impl IntoIterator<Item = &'a Codes>) -> Self {
        let mut finer = self.clone();
        for column in columns {
            finer.split(column);
        }
        finer
    }

    /// Squares within the classes / total squares.
    pub(crate) fn remainder_share(&self) -> Option<f64> {
        ratio(self.totals.squares, self.whole.squares)
    }

    /// 1 − held-out error / total squares.
    pub(crate) fn held_out_share(&self) -> Option<f64> {
        ratio(self.totals.held_out, self.whole.squares).map(|error| 1.0 - error)
    }

    /// Deals each class's values to its rows at random.
    pub(crate) fn shuffle(&mut self, random: &mut impl Rng) {
        with_rows!(&mut self.rows, rows => {
            for class in &self.open {
                for at in class.start + 1..class.end {
                    let (at, other) = (at as usize, random.random_range(class.start..=at) as usize);
                    (rows[at].index, rows[other].index) = (rows[other].index, rows[at].index);
                }
            }
        });
    }
}

/// What a split has made of some classes.
#[derive(Default)]
struct Children {
    classes: Vec<Class>,
    open: Totals,
    settled: Totals,
    between: f64,
}

impl Children {
    /// Adds the class of `rows`, which begin at `start`. A row that is alone has no
    /// held-out error here: it inherits one from its parent.
    #[inline]
    fn record<U: Unit>(&mut self, rows: &[Row<U>], start: u32, hold_out: HoldOut) -> Moments {
        let moments = moments_of(rows);
        let centre = Centre::from(moments);
        let held_out = match hold_out {
            HoldOut::OneCount if moments.weight > 1.0 => {
                moments.squares * inflation(moments.weight)
            }
            HoldOut::WholeRow => Company::of(rows, centre).errors(rows, centre),
            _ => 0.0,
        };
        let totals = Totals { count: 1, squares: moments.squares, held_out };
        if rows.len() == 1 {
            self.settled = self.settled + totals;
        } else {
            self.open = self.open + totals;
            self.classes.push(Class { start, end: start + rows.len() as u32, centre });
        }
        moments
    }

    fn split<U: Unit>(
        &mut self,
        rows: &mut [Row<U>],
        class: &Class,
        column: &Codes,
        hold_out: HoldOut,
    ) {
        with_codes!(column, codes => {
            let look_up = |_, rows: &mut [Row<U>]| {
                rows.iter_mut().for_each(|row| row.level = wide(codes[row.index as usize]));
            };
            if rows.len() > GRAIN { parallel::for_chunks(rows, GRAIN, look_up) } else { look_up(0, rows) }
        });
        sort_by_level(rows, 0, column.levels as u32);

        let mut parent = Moments::default();
        let (mut start, mut lone_squares, mut company) = (class.start, 0.0, None);
        for run in runs(rows) {
            let child = self.record(run, start, hold_out);
            self.between += parent.merge(child);
            start += run.len() as u32;
            match hold_out {
                HoldOut::OneCount if child.weight == 1.0 => {
                    lone_squares += child.deviation(class.centre).powi(2);
                }
                HoldOut::WholeRow if run.len() == 1 => {
                    let company = company.get_or_insert_with(|| Company::of(rows, class.centre));
                    self.settled.held_out += company.errors(run, class.centre);
                }
                _ => {}
            }
        }
        if lone_squares > 0.0 {
            self.settled.held_out += lone_squares * inflation(parent.weight);
        }
    }
}

/// Splits `classes`, which lie in `rows`; the first of `rows` has position `base`.
fn split_all<U: Unit>(
    rows: &mut [Row<U>],
    base: usize,
    classes: &[Class],
    column: &Codes,
    hold_out: HoldOut,
) -> Children {
    let Some(middle) = halfway(classes, GRAIN) else {
        let mut found = Children::default();
        for class in classes {
            let Range { start, end } = class.range();
            found.split(&mut rows[start - base..end - base], class, column, hold_out);
        }
        return found;
    };
    let cut = classes[middle].start as usize;
    let (low, high) = rows.split_at_mut(cut - base);
    let (mut left, right) = parallel::join(
        || split_all(low, base, &classes[..middle], column, hold_out),
        || split_all(high, cut, &classes[middle..], column, hold_out),
    );
    left.classes.reserve_exact(right.classes.len());
    left.classes.extend(right.classes);
    Children {
        classes: left.classes,
        open: left.open + right.open,
        settled: left.settled + right.settled,
        between: left.between + right.between,
    }
}
