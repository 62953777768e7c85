//! Rows that repeat far more than chance would have it, as oversampled or twice-entered ones do.
//!
//! A fit that sees one copy of a row knows the others, so they must be held out together. But rows
//! of a few flags or labels repeat by nature, and those are independent. The two are told apart by
//! how many repeats each distinct row could *expect*, which is the larger of two estimates:
//!
//! - All the rows, times the share of each of its values, as if the columns were independent.
//! - For any column, the rows that differ from it only there, times the odds of its own value. This
//!   allows for columns that go together: a row that repeats by nature has many near neighbours.
//!
//! Shares are taken among the distinct rows, so that copies do not inflate them.

use std::hash::BuildHasher;

use foldhash::quality::FixedState;
use foldhash::{HashMap, HashMapExt};

use super::codes::Codes;
use super::partition::Partition;
use crate::base::parallel;

/// How many times more distinct rows must repeat than are expected to. In sets of columns of fifty
/// public tables, rows that repeat by nature reach 5.5 times.
const EXCESS: f64 = 10.0;
/// Fewer distinct rows than this can repeat by accident, as one of Fisher's irises does.
const FEWEST_REPEATED: usize = 5;
/// Measurements tell most rows apart within so many columns, and the others then go unread.
const FIRST_COLUMNS: usize = 4;
/// The rows that are hashed together, one column after another.
const HASHED_ROWS: usize = 1024;

/// The rows to hold out together.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct CopiedRows {
    /// A row and its copies share a class. Every other row has one of its own.
    pub(crate) groups: Partition,
    /// The rows that copy an earlier one, counted with their frequencies.
    pub(crate) count: u64,
}

/// The rows of a table, as [`find_copies`] reads them.
pub(crate) struct KeyedRows<'a> {
    pub(crate) rows: usize,
    /// The response or the label, if it is among them, is best put first.
    pub(crate) columns: usize,
    /// `key(row, column)` is equal for equal cells of a column: a code, or a [`key_of`].
    pub(crate) key: &'a (dyn Fn(usize, usize) -> u64 + Sync),
    /// How many rows each stands for. One of frequency 0 is absent.
    pub(crate) frequency: &'a dyn Fn(usize) -> f64,
}

/// The key of a number.
pub(crate) fn key_of(value: f64) -> u64 {
    // Adding 0 makes one value of 0 and −0.
    (value + 0.0).to_bits()
}

/// All the rows that have the same cells.
struct DistinctRow {
    first: usize,
    hash: u64,
    count: f64,
}

/// The copies, or `None` if the rows repeat no more than chance explains.
pub(crate) fn find_copies(table: &KeyedRows<'_>) -> Option<CopiedRows> {
    if table.columns > FIRST_COLUMNS && !table.may_repeat() {
        return None;
    }
    let (distinct, positions) = table.distinct_rows();
    let repeated = distinct.iter().filter(|row| row.count > 1.0).count();
    if repeated < FEWEST_REPEATED {
        return None;
    }
    let expected = table.expected_repeats(&distinct, repeated as f64 / EXCESS)?;

    // Even among copies, a row that chance would repeat is taken to repeat by nature.
    let is_copied = |at: usize| expected[at] < 1.0;
    let copied = (0..distinct.len()).filter(|&at| is_copied(at));
    let count = copied.map(|at| distinct[at].count as u64 - 1).sum();
    let mut codes: Vec<u32> = Vec::with_capacity(table.rows);
    let mut groups = 0;
    for (row, position) in positions.into_iter().enumerate() {
        let first = position.filter(|&at| is_copied(at)).map_or(row, |at| distinct[at].first);
        codes.push(if first < row { codes[first] } else { groups });
        groups += u32::from(first == row);
    }
    let groups = Partition::from_codes(Codes::new(codes.into_iter(), groups as usize));
    Some(CopiedRows { groups, count })
}

/// A row's hash is the sum of its cells' hashes, so that any one column can be taken out of it.
fn cell_hash(column: usize, key: u64) -> u64 {
    FixedState::default().hash_one((column as u64, key))
}

impl KeyedRows<'_> {
    /// Each row's hash over the first `columns`.
    fn hashes(&self, columns: usize) -> Vec<u64> {
        let mut hashes = vec![0_u64; self.rows];
        let key = self.key;
        parallel::for_chunks(&mut hashes, HASHED_ROWS, |start, hashes| {
            for column in 0..columns {
                for (hash, row) in hashes.iter_mut().zip(start..) {
                    *hash = hash.wrapping_add(cell_hash(column, key(row, column)));
                }
            }
        });
        hashes
    }

    /// False only if too few rows agree even on the first columns.
    fn may_repeat(&self) -> bool {
        let mut hashes = self.hashes(FIRST_COLUMNS);
        hashes.sort_unstable();
        let counted = (0..self.rows).filter(|&row| (self.frequency)(row) > 1.0).count();
        counted + hashes.windows(2).filter(|pair| pair[0] == pair[1]).count() >= FEWEST_REPEATED
    }

    /// The distinct rows, and each row's position among them unless it is absent.
    fn distinct_rows(&self) -> (Vec<DistinctRow>, Vec<Option<usize>>) {
        let mut distinct = Vec::new();
        let mut by_hash = HashMap::with_capacity(self.rows);
        let position = |(row, hash)| {
            let count = Some((self.frequency)(row)).filter(|&count| count > 0.0)?;
            let at = *by_hash.entry(hash).or_insert(distinct.len());
            if at == distinct.len() {
                distinct.push(DistinctRow { first: row, hash, count: 0.0 });
            }
            distinct[at].count += count;
            Some(at)
        };
        let positions = self.hashes(self.columns).into_iter().enumerate().map(position).collect();
        (distinct, positions)
    }

    /// The repeats that each distinct row can expect, or `None` as soon as more than `most` of those
    /// rows are expected to repeat.
    fn expected_repeats(&self, distinct: &[DistinctRow], most: f64) -> Option<Vec<f64>> {
        let repeating = |expected: &[f64]| expected.iter().map(|own| own.min(1.0)).sum::<f64>();
        let size = distinct.len() as f64;
        let mut if_independent = vec![distinct.iter().map(|row| row.count).sum(); distinct.len()];
        let mut expected = vec![0.0_f64; distinct.len()];
        for column in 0..self.columns {
            let cells = distinct.iter().map(|row| cell_hash(column, (self.key)(row.first, column)));
            let cells = Vec::from_iter(cells);
            let others = distinct.iter().zip(&cells);
            let alike_elsewhere =
                totals_by_key(others.map(|(row, &cell)| (row.hash.wrapping_sub(cell), row.count)));
            let alike_here = totals_by_key(cells.iter().map(|&cell| (cell, 1.0)));
            for (at, row) in distinct.iter().enumerate() {
                if_independent[at] *= alike_here[at] / size;
                let odds = alike_here[at] / f64::max(size - alike_here[at], 1.0);
                expected[at] = expected[at].max((alike_elsewhere[at] - row.count) * odds);
            }
            if repeating(&expected) > most {
                return None;
            }
        }
        expected.iter_mut().zip(if_independent).for_each(|(own, other)| *own = own.max(other));
        (repeating(&expected) <= most).then_some(expected)
    }
}

/// For each entry, the total amount of all the entries with its key.
fn totals_by_key(entries: impl Iterator<Item = (u64, f64)> + Clone) -> Vec<f64> {
    let mut totals = HashMap::new();
    for (key, amount) in entries.clone() {
        *totals.entry(key).or_insert(0.0) += amount;
    }
    entries.map(|(key, _)| totals[&key]).collect()
}
