//! Dictionary encoding: numbers for distinct labels, in order of first appearance.
//!
//! Integers and strings are read out of their labels as plain keys, and looked up a block at a
//! time. Labels of any other type are known only to hash and compare, and go through a general
//! hash set.

mod blocks;
mod integers;
mod others;
mod reading;
mod slots;
mod texts;

use std::hash::Hash;

pub(crate) use self::integers::{IndexClasses, IndexNumbers};
pub(crate) use self::others::IndexSet;
pub(super) use self::reading::{index_of, is_number_type};
use self::reading::{integer_printer, is_text_type, read_text};
pub(crate) use self::texts::TextNumbers;
use super::codes::Codes;
use super::texts::Texts;

/// The label of each class.
pub(super) enum Distinct<C> {
    /// The class of each [index](index_of), and what turns one back into its label's text.
    Integers(IndexClasses, fn(u64) -> String),
    Texts(Texts),
    Others(Vec<C>),
}

/// The class of each of `cells`, whose `label` is `None` if missing. The caller checks the number
/// of rows.
pub(super) fn number<C: Hash + Eq, L: Hash>(
    cells: impl Iterator<Item = C>,
    label: impl Fn(&C) -> Option<&L>,
) -> (Codes, Distinct<C>) {
    let rows = cells.size_hint().0;
    if let Some(print) = integer_printer::<L>() {
        let mut numbers = IndexNumbers::new(rows);
        numbers.extend(cells.map(|cell| label(&cell).and_then(index_of)));
        let (codes, classes) = numbers.finish();
        (codes, Distinct::Integers(classes, print))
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
        let (codes, texts) = numbers.finish();
        (codes, Distinct::Texts(texts.decoded()))
    } else {
        let (codes, cells) = others::number(cells);
        (codes, Distinct::Others(cells))
    }
}
