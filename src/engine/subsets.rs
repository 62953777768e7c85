//! The best subset of a few columns, found without sorting.
//!
//! A search through subsets splits the same few thousand rows millions of times, and keeps none
//! of the classes. While the possible classes are about as few as the rows, a split need move no
//! row: its class is a mixed-radix number, and one more column adds a leading digit. The column's
//! commonest level has the digit 0. Its rows keep their numbers and are not visited, since their
//! sums are the parent class's less those of the other levels.

use super::rows::{Record, with_rows};
use super::sums::Linear;
use super::{Classes, is_clearly_less};
use crate::input::codes::Codes;

/// The sums of more possible classes than this would not fit the cache.
const MOST_CLASSES: usize = 1 << 15;

impl Classes {
    /// The least squares that `size` of the columns from `first` on can leave, with the first
    /// such set in dictionary order. `None` if the possible classes are too many, or the weights
    /// would not subtract exactly.
    ///
    /// The result is a difference from the present squares, and has only their precision.
    pub(crate) fn best_set(&self, first: usize, size: usize) -> Option<(f64, Vec<usize>)> {
        let columns = &self.packs.columns[first..];
        let mut levels = Vec::from_iter(columns.iter().map(|column| column.levels));
        levels.sort_unstable();
        let largest = &levels[levels.len() - size..];
        let most = largest.iter().try_fold(self.open.len(), |count, &l| count.checked_mul(l))?;
        if most == 0 || most > MOST_CLASSES.min(2 * self.rows.len()) || !self.has_whole_weights {
            return None;
        }

        let mut rows = Vec::new();
        let mut numbers = Vec::new();
        let mut classes = vec![Linear::default(); self.open.len()];
        with_rows!(&self.rows, all => for (number, class) in self.open.iter().enumerate() {
            for row in &all[class.range()] {
                let sums = row.record.sums(class.centre).linear();
                rows.push((row.index as usize, sums));
                numbers.push(number as u16);
                classes[number] += sums;
            }
        });
        let columns: Vec<MixedRadix> =
            columns.iter().map(|codes| MixedRadix::new(codes, &rows)).collect();
        let squares = self.totals.squares;
        let best = (f64::INFINITY, Vec::new());
        let mut search = DigitSearch { squares, taken: Vec::new(), best };
        let start = Numbered { classes, numbers };
        search.visit(&columns, first, &start, &mut vec![Numbered::default(); size]);
        Some(search.best)
    }
}

/// For each digit of a column after 0, the position and the sums of each of its rows.
struct MixedRadix(Vec<Vec<(usize, Linear)>>);

impl MixedRadix {
    /// `rows` holds each row's index and sums.
    fn new(codes: &Codes, rows: &[(usize, Linear)]) -> Self {
        let mut levels = vec![Vec::new(); codes.levels];
        for (at, &(index, sums)) in rows.iter().enumerate() {
            levels[codes.get(index)].push((at, sums));
        }
        levels.sort_by_key(Vec::len);
        levels.pop();
        Self(levels)
    }
}

/// The classes under some columns.
#[derive(Clone, Default)]
struct Numbered {
    /// Their sums, about the mean of the class that each row started in.
    classes: Vec<Linear>,
    /// Each row's class.
    numbers: Vec<u16>,
}

impl Numbered {
    /// Sets the sums to those of the classes of `coarser`, split by `column`.
    fn divide(&mut self, coarser: &Self, column: &MixedRadix) {
        let count = coarser.classes.len();
        self.classes.clone_from(&coarser.classes);
        self.classes.resize(count * (1 + column.0.len()), Linear::default());
        let (commonest, others) = self.classes.split_at_mut(count);
        for (level, rows) in others.chunks_exact_mut(count).zip(&column.0) {
            for &(row, sums) in rows {
                level[usize::from(coarser.numbers[row])] += sums;
            }
            for (rest, other) in commonest.iter_mut().zip(level) {
                *rest = *rest - *other;
            }
        }
    }

    /// Sets each row's class number to match those sums.
    fn renumber(&mut self, coarser: &Self, column: &MixedRadix) {
        self.numbers.clone_from(&coarser.numbers);
        for (rows, digit) in column.0.iter().zip(1..) {
            let step = digit * coarser.classes.len() as u16;
            for &(row, _) in rows {
                self.numbers[row] += step;
            }
        }
    }
}

/// A depth-first search through the subsets.
struct DigitSearch {
    /// The squares within the classes that the search starts from.
    squares: f64,
    taken: Vec<usize>,
    /// The least squares that a subset has left so far, and that subset.
    best: (f64, Vec<usize>),
}

impl DigitSearch {
    /// Tries every way to divide `coarser` by one more column for each of `buffers`. `columns`
    /// begin at `first`.
    fn visit(
        &mut self,
        columns: &[MixedRadix],
        first: usize,
        coarser: &Numbered,
        buffers: &mut [Numbered],
    ) {
        let Some((finer, buffers)) = buffers.split_first_mut() else {
            let left = self.squares - between(&coarser.classes);
            if is_clearly_less(left, self.best.0) {
                self.best = (left, self.taken.clone());
            }
            return;
        };
        for (at, column) in columns[..columns.len() - buffers.len()].iter().enumerate() {
            finer.divide(coarser, column);
            if !buffers.is_empty() {
                finer.renumber(coarser, column);
            }
            self.taken.push(first + at);
            self.visit(&columns[at + 1..], first + at + 1, finer, buffers);
            self.taken.pop();
        }
    }
}

/// The squares that the means of `classes` explain.
fn between(classes: &[Linear]) -> f64 {
    // Subtraction leaves an empty class a weight of exactly 0, but its sum can be a rounding error.
    // Dividing by at least 1 keeps that negligible.
    classes.iter().map(|class| class.sum * (class.sum / class.weight.max(1.0))).sum()
}
