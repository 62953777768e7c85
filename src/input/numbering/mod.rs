//! Numbers for distinct labels, in order of first appearance. Every job starts here.
//!
//! Integers and strings are read out of their labels as plain keys. Once those outgrow the cache,
//! they are looked up a block at a time, with prefetching. Labels of any other type are known only
//! to hash and compare, and go through a general hash set.

mod integers;
mod others;
mod reading;
mod slots;
mod texts;

use std::hash::Hash;

pub(crate) use self::integers::IndexNumbers;
pub(super) use self::reading::{index_of, is_number_type};
use self::reading::{integer_printer, is_text_type, read_text};
pub(crate) use self::texts::TextNumbers;
use super::codes::BLOCK;
use super::partition::Partition;
use super::texts::Texts;

pub(crate) type IndexSet<T> = indexmap::IndexSet<T, foldhash::fast::RandomState>;

/// The label of each class, in class order.
pub(super) enum Distinct<C> {
    /// Each [index](index_of), and what turns one back into its label's text.
    Integers(Vec<Option<u64>>, fn(u64) -> String),
    Texts(Texts),
    Others(Vec<C>),
}

/// Groups equal `cells`, whose `label` is `None` for a gap. The caller checks the number of rows.
pub(super) fn number<C: Hash + Eq, L: Hash>(
    cells: impl Iterator<Item = C>,
    label: impl Fn(&C) -> Option<&L>,
) -> (Partition, Distinct<C>) {
    let rows = cells.size_hint().0;
    if let Some(print) = integer_printer::<L>() {
        let mut numbers = IndexNumbers::new(rows);
        numbers.extend(cells.map(|cell| label(&cell).and_then(index_of)));
        let (partition, indexes) = numbers.finish();
        (partition, Distinct::Integers(indexes, print))
    } else if is_text_type::<L>() {
        let mut numbers = TextNumbers::new(rows);
        for cell in cells {
            match label(&cell) {
                Some(text) => read_text(
                    text,
                    #[inline(always)]
                    |bytes| numbers.push(Some(bytes)),
                ),
                None => numbers.push(None),
            }
        }
        let (partition, texts) = numbers.finish();
        (partition, Distinct::Texts(texts.decoded()))
    } else {
        let (partition, cells) = others::number(cells);
        (partition, Distinct::Others(cells))
    }
}

/// Fills `block` with `key(position, item)` for the next items, as far as they reach.
#[inline(always)]
fn next_block<'a, I: Iterator, K>(
    block: &'a mut [K; BLOCK],
    items: &mut I,
    mut key: impl FnMut(usize, I::Item) -> K,
) -> &'a mut [K] {
    for at in 0..BLOCK {
        let Some(item) = items.next() else { return &mut block[..at] };
        block[at] = key(at, item);
    }
    block
}
