//! Numbers for distinct labels, in order of first appearance. Every job starts here.
//!
//! Integers and strings are copied into blocks of plain keys, which code that is compiled once
//! looks up. Labels of any other type are known only to hash and compare, and go one by one.

mod integers;
mod others;
mod reading;
mod slots;
mod texts;

use std::hash::Hash;

pub(crate) use self::integers::IndexNumbers;
pub(super) use self::reading::{index_of, is_number_type};
use self::reading::{integer_printer, is_text_type, text_key};
pub(crate) use self::texts::{TextKey, TextNumbers};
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
        numbers.extend(cells, |cell, long| {
            label(&cell).map_or(TextKey::MISSING, |text| text_key(text, long))
        });
        let (partition, texts) = numbers.finish();
        (partition, Distinct::Texts(texts.decoded()))
    } else {
        let (partition, cells) = others::number(cells);
        (partition, Distinct::Others(cells))
    }
}

/// Fills `block` with the `key` of the next items, as far as they reach.
#[inline(always)]
fn next_block<'a, I: Iterator, K>(
    block: &'a mut [K; BLOCK],
    items: &mut I,
    mut key: impl FnMut(I::Item) -> K,
) -> &'a mut [K] {
    let mut count = 0;
    for (slot, item) in block.iter_mut().zip(items) {
        *slot = key(item);
        count += 1;
    }
    &mut block[..count]
}
