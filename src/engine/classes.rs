//! Rows kept in order of class, and the split of every class by one more character.
//!
//! A split sorts each class in place, so nothing is hashed and memory never depends on
//! the product of level counts. A class of one row is settled and never visited again.

use std::ops::{Add, Range};

use rand::{Rng, RngExt};

use super::held_out::{Company, HoldOut, inflation};
use super::packs::{LANES, Member, Packs};
use super::rows::{Row, Rows, Unit, moments_of, with_rows};
use super::sort::Sorter;
use crate::base::moments::{Centre, Moments};
use crate::base::parallel::{self, GRAIN};
use crate::base::real::ratio;
use crate::input::codes::{Codes, wide, with_codes};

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

    /// Splits every class by `character`, and returns the sum of squares that this explains.
    pub(crate) fn split(&mut self, packs: &Packs, character: usize) -> f64 {
        let (column, in_tag) = (&packs.columns[character], packs.in_tag(character));
        let split = Split { packs, column, in_tag, hold_out: self.hold_out };
        let found = with_rows!(&mut self.rows, rows => split.all(rows, 0, &self.open));
        self.open = found.classes;
        self.settled = self.settled + found.settled;
        self.totals = self.settled + found.open;
        found.between
    }

    /// Makes the rows fit other `packs` of the same indexes.
    pub(crate) fn retag(&mut self, packs: &Packs) {
        with_rows!(&mut self.rows, rows => retag(rows, |index| packs.tag(index)));
    }

    /// A copy, split by each of `characters`.
    pub(crate) fn refined(
        &self,
        packs: &Packs,
        characters: impl IntoIterator<Item = usize>,
    ) -> Self {
        let mut finer = self.clone();
        for character in characters {
            finer.split(packs, character);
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
                    (rows[at].unit, rows[other].unit) = (rows[other].unit, rows[at].unit);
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
    #[inline(always)]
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
}

/// One character's split of many classes.
struct Split<'a> {
    packs: &'a Packs,
    column: &'a Codes,
    in_tag: Option<(usize, &'a Member)>,
    hold_out: HoldOut,
}

impl Split<'_> {
    /// Splits `classes`, which lie in `rows`; the first of `rows` has position `base`.
    fn all<U: Unit>(&self, rows: &mut [Row<U>], base: usize, classes: &[Class]) -> Children {
        let Some(middle) = halfway(classes, GRAIN) else {
            let (mut found, mut sorter) = (Children::default(), Sorter::new());
            for class in classes {
                let Range { start, end } = class.range();
                let rows = &mut rows[start - base..end - base];
                let runs = self.sort(rows, &mut sorter);
                self.measure(rows, runs, class, &mut found);
            }
            return found;
        };
        let cut = classes[middle].start as usize;
        let (low, high) = rows.split_at_mut(cut - base);
        let (mut left, right) = parallel::join(
            || self.all(low, base, &classes[..middle]),
            || self.all(high, cut, &classes[middle..]),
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

    fn sort<'s, U: Unit>(&self, rows: &mut [Row<U>], sorter: &'s mut Sorter<Row<U>>) -> &'s [u32] {
        if let Some((lane, member)) = self.in_tag {
            let level =
                move |row: &Row<U>| member.level_of[usize::from(row.tag[lane % LANES])].into();
            return sorter.sort(rows, self.column.levels, level);
        }
        // The tags lend their place to the levels while the class is sorted.
        with_codes!(self.column, codes => retag(rows, |index| wide(codes[index as usize]).to_ne_bytes()));
        let runs =
            sorter.sort(rows, self.column.levels, |row| u32::from_ne_bytes(row.tag) as usize);
        if self.packs.are_carried() {
            retag(rows, |index| self.packs.tag(index));
        }
        runs
    }

    /// Records the children of `class`, which are the `runs` of its sorted `rows`.
    fn measure<U: Unit>(&self, rows: &[Row<U>], runs: &[u32], class: &Class, found: &mut Children) {
        let (mut weight, mut between) = (0.0, 0.0);
        let (mut start, mut lone_squares, mut company) = (class.start, 0.0, None);
        for &length in runs {
            let run = &rows[(start - class.start) as usize..][..length as usize];
            let child = found.record(run, start, self.hold_out);
            let square = child.deviation(class.centre).powi(2);
            weight += child.weight;
            between += child.weight * square;
            start += length;
            match self.hold_out {
                HoldOut::OneCount if child.weight == 1.0 => lone_squares += square,
                HoldOut::WholeRow if run.len() == 1 => {
                    let company = company.get_or_insert_with(|| Company::of(rows, class.centre));
                    found.settled.held_out += company.errors(run, class.centre);
                }
                _ => {}
            }
        }
        // An only child differs from its parent by rounding alone.
        if runs.len() > 1 {
            found.between += between;
        }
        if lone_squares > 0.0 {
            found.settled.held_out += lone_squares * inflation(weight);
        }
    }
}

fn retag<U: Unit>(rows: &mut [Row<U>], tag: impl Fn(u32) -> [u8; LANES] + Sync) {
    parallel::for_chunks(rows, GRAIN, |_, rows| {
        rows.iter_mut().for_each(|row| row.tag = tag(row.index))
    });
}
