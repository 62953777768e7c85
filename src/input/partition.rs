//! Partitions of the rows into classes.

use std::hash::Hash;
use std::sync::Arc;

use super::codes::Codes;
use crate::error::{Result, check_length, check_rows};

pub(crate) type IndexSet<T> = indexmap::IndexSet<T, foldhash::fast::RandomState>;

/// A division of the rows into classes, held as one class index a row.
///
/// Classes are numbered by first appearance and only observed classes exist, so two
/// partitions that group the rows alike compare equal. A row takes 1, 2 or 4 bytes, and
/// clones share them.
///
/// ```
/// use condmean::Partition;
///
/// let by_colour = Partition::from_labels(&["red", "blue", "red", "red"])?;
/// assert_eq!(by_colour.class_sizes(), [3, 1]);
/// assert_eq!(by_colour, Partition::from_indexes(&[7, 2, 7, 7])?);
/// # Ok::<(), condmean::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Partition {
    pub(crate) codes: Codes,
    pub(crate) classes: Arc<[ClassRows]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ClassRows {
    pub(crate) first_row: u32,
    pub(crate) size: u32,
}

impl Partition {
    /// Puts rows with equal labels in one class.
    ///
    /// # Errors
    /// No rows, or more than `u32::MAX`.
    ///
    /// ```
    /// let pairs = condmean::Partition::from_labels([(1, 11), (11, 1), (1, 11)])?;
    /// assert_eq!(pairs.class_indexes().collect::<Vec<_>>(), [0, 1, 0]);
    /// # Ok::<(), condmean::Error>(())
    /// ```
    pub fn from_labels(labels: impl IntoIterator<Item: Hash + Eq>) -> Result<Self> {
        Ok(Self::encode("labels", labels)?.0)
    }

    /// Puts rows with equal indexes in one class. The indexes need not be consecutive.
    ///
    /// # Errors
    /// No rows, or more than `u32::MAX`.
    ///
    /// ```
    /// assert_eq!(condmean::Partition::from_indexes(&[5, usize::MAX, 5])?.class_count(), 2);
    /// # Ok::<(), condmean::Error>(())
    /// ```
    pub fn from_indexes(indexes: &[usize]) -> Result<Self> {
        check_rows("indexes", indexes.len())?;
        let largest = indexes.iter().fold(0, |largest, &index| index.max(largest));
        Self::from_keys(indexes.iter().map(|&index| index as u64), largest as u64)
    }

    /// The partition with all `rows` in one class.
    ///
    /// # Errors
    /// No rows, or more than `u32::MAX`.
    ///
    /// ```
    /// assert_eq!(condmean::Partition::trivial(3)?.class_sizes(), [3]);
    /// # Ok::<(), condmean::Error>(())
    /// ```
    pub fn trivial(rows: usize) -> Result<Self> {
        check_rows("partition", rows)?;
        Ok(Self::from_classes((0..rows).map(|_| 0)))
    }

    /// The partition with each of `rows` in a class of its own.
    ///
    /// # Errors
    /// No rows, or more than `u32::MAX`.
    ///
    /// ```
    /// assert_eq!(condmean::Partition::discrete(3)?.class_sizes(), [1, 1, 1]);
    /// # Ok::<(), condmean::Error>(())
    /// ```
    pub fn discrete(rows: usize) -> Result<Self> {
        check_rows("partition", rows)?;
        Ok(Self::from_classes(0..rows as u32))
    }

    /// The number of rows.
    #[must_use]
    pub fn row_count(&self) -> usize {
        self.codes.len()
    }

    /// The number of classes.
    #[must_use]
    pub fn class_count(&self) -> usize {
        self.codes.levels
    }

    /// Each row's class.
    pub fn class_indexes(&self) -> impl ExactSizeIterator<Item = usize> + Clone {
        (0..self.row_count()).map(|row| self.codes.get(row))
    }

    /// The number of rows in each class.
    #[must_use]
    pub fn class_sizes(&self) -> Vec<usize> {
        self.classes.iter().map(|class| class.size as usize).collect()
    }

    /// The common refinement: two rows share a class when they do in both partitions.
    ///
    /// # Errors
    /// The partitions differ in their number of rows.
    ///
    /// ```
    /// use condmean::Partition;
    ///
    /// let both = Partition::from_labels([0, 0, 1, 1])?.refine(&Partition::from_labels([0, 1, 1, 1])?)?;
    /// assert_eq!(both.class_sizes(), [1, 1, 2]);
    /// # Ok::<(), condmean::Error>(())
    /// ```
    pub fn refine(&self, other: &Self) -> Result<Self> {
        check_length("other partition", other.row_count(), self.row_count())?;
        let radix = other.class_count() as u64;
        let pairs = self.class_indexes().zip(other.class_indexes());
        let keys = pairs.map(|(ours, theirs)| ours as u64 * radix + theirs as u64);
        Self::from_keys(keys, self.class_count() as u64 * radix - 1)
    }

    /// Whether each class lies inside one class of `coarser`. A partition of a different
    /// number of rows is never refined.
    ///
    /// ```
    /// use condmean::Partition;
    ///
    /// let towns = Partition::from_labels(["Pisa", "Rome", "Oslo"])?;
    /// let countries = Partition::from_labels(["IT", "IT", "NO"])?;
    /// assert!(towns.is_refinement_of(&countries) && !countries.is_refinement_of(&towns));
    /// # Ok::<(), condmean::Error>(())
    /// ```
    #[must_use]
    pub fn is_refinement_of(&self, coarser: &Self) -> bool {
        self.row_count() == coarser.row_count() && self.straddling_row(coarser).is_none()
    }

    /// A row whose class meets two classes of `coarser`.
    pub(crate) fn straddling_row(&self, coarser: &Self) -> Option<usize> {
        let parents: Vec<usize> = self.first_rows().map(|row| coarser.codes.get(row)).collect();
        let mut pairs = self.class_indexes().zip(coarser.class_indexes());
        pairs.position(|(class, parent)| parents[class] != parent)
    }

    /// The first row of each class, in class order.
    pub(crate) fn first_rows(&self) -> impl Iterator<Item = usize> {
        self.classes.iter().map(|class| class.first_row as usize)
    }

    /// From classes that are already numbered by first appearance.
    fn from_classes(codes: impl Iterator<Item = u32> + Clone) -> Self {
        let mut classes: Vec<ClassRows> = Vec::new();
        for (row, code) in codes.clone().enumerate() {
            match classes.get_mut(code as usize) {
                Some(class) => class.size += 1,
                None => classes.push(ClassRows { first_row: row as u32, size: 1 }),
            }
        }
        Self { codes: Codes::new(codes, classes.len()), classes: classes.into() }
    }

    /// The partition of `labels`, and each class's label.
    pub(crate) fn encode<L: Hash + Eq>(
        column: &str,
        labels: impl IntoIterator<Item = L>,
    ) -> Result<(Self, IndexSet<L>)> {
        let mut levels = IndexSet::default();
        let codes: Vec<u32> =
            labels.into_iter().map(|label| levels.insert_full(label).0 as u32).collect();
        check_rows(column, codes.len())?;
        Ok((Self::from_classes(codes.iter().copied()), levels))
    }

    /// Numbers keys through a table where one is no larger than the rows, else by hashing.
    fn from_keys(keys: impl ExactSizeIterator<Item = u64>, largest: u64) -> Result<Self> {
        if largest >= 2 * keys.len() as u64 {
            return Self::from_labels(keys);
        }
        let mut numbers = vec![u32::MAX; largest as usize + 1];
        let mut count = 0;
        let number = |key: u64| {
            let slot = &mut numbers[key as usize];
            if *slot == u32::MAX {
                *slot = count;
                count += 1;
            }
            *slot
        };
        let codes: Vec<u32> = keys.map(number).collect();
        Ok(Self::from_classes(codes.iter().copied()))
    }
}
