//! The lists of characters, or of plain partitions, that can be ranked and decomposed.

use std::borrow::Cow;

use super::character::Character;
use super::partition::Partition;

/// A `Vec`, slice or array of [`Character`]s, or of plain [`Partition`]s. Partitions are named by
/// their position: `partition 0`, `partition 1` and so on.
///
/// An array of over 12 partitions goes in as a slice.
///
/// ```
/// use condmean::{Partition, SooRanker};
///
/// let partitions = [Partition::from_labels([0, 1, 0, 1])?, Partition::from_labels([0, 0, 1, 1])?];
/// let ranking = SooRanker::new().rank(&[1, 2, 11, 12], &partitions)?;
/// assert_eq!(ranking.names(), ["partition 1", "partition 0"]);
/// # Ok::<(), condmean::Error>(())
/// ```
pub trait Characters {
    #[doc(hidden)]
    fn characters(&self) -> Cow<'_, [Character]>;
}

impl Characters for [Character] {
    fn characters(&self) -> Cow<'_, [Character]> {
        self.into()
    }
}

impl Characters for [Partition] {
    fn characters(&self) -> Cow<'_, [Character]> {
        let named =
            |(at, partition)| Character::from_partition(format!("partition {at}"), partition);
        self.iter().enumerate().map(named).collect()
    }
}

macro_rules! as_slice {
    ($([$($parameters:tt)*] $list:ty $(where $slice:ty)?;)*) => {$(
        impl<$($parameters)*> Characters for $list $(where $slice: Characters)? {
            fn characters(&self) -> Cow<'_, [Character]> {
                self[..].characters()
            }
        }
    )*};
    ($($length:literal)*) => {
        as_slice!($([] [Partition; $length];)*);
    };
}
as_slice! {
    [C] Vec<C> where [C];
    [C] &Vec<C> where [C];
    [C] &[C] where [C];
    [const N: usize] [Character; N];
}
// The length 0 is left to characters, so that `&[]` needs no type.
as_slice!(1 2 3 4 5 6 7 8 9 10 11 12);
