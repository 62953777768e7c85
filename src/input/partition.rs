//! Partitions of the rows into classes, held as dictionary codes in order of first appearance.
//!
//! That numbering is canonical, so partitions that group the rows alike compare equal.

use std::hash::Hash;

use super::codes::{Codes, with_codes};
use super::numbering::{IndexNumbers, number};
use crate::base::error::{Result, check_length, check_rows};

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
#[must_use]
pub struct Partition {
    /// Every level occurs, and the levels first do so in increasing order.
    pub(crate) codes: Codes,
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
        Self::encode("labels", labels)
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
        Self::encode("indexes", indexes)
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
        Ok(Self { codes: Codes::cycling(1, 1, rows) })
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
        Ok(Self { codes: Codes::new(0..rows as u32, rows) })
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
        let mut sizes = vec![0; self.class_count()];
        for class in self.class_indexes() {
            sizes[class] += 1;
        }
        sizes
    }

    /// The first row of each class, in class order. Look up that row in your own column to find the
    /// class's label.
    pub fn first_rows(&self) -> impl ExactSizeIterator<Item = usize> + Clone {
        // Each class first appears after the one before it, so one scan finds them all.
        let mut row = 0;
        (0..self.class_count()).map(move |class| {
            with_codes!(self.codes, codes => while codes[row] as usize != class {
                row += 1;
            });
            row
        })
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
        Ok(self.refined_by(&other.codes))
    }

    /// [`refine`](Self::refine) by any codes of the same rows.
    pub(crate) fn refined_by(&self, codes: &Codes) -> Self {
        debug_assert_eq!(codes.len(), self.row_count());
        let radix = codes.levels as u64;
        let mut numbers = IndexNumbers::new(codes.len());
        with_codes!(self.codes, ours => with_codes!(codes, theirs => {
            let pair = move |(&ours, &theirs)| Some(u64::from(ours) * radix + u64::from(theirs));
            numbers.extend(ours.iter().zip(theirs).map(pair));
        }));
        Self { codes: numbers.finish().0 }
    }

    /// Whether each class lies inside one class of `coarser`. It is `false` if the numbers of rows differ.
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

    /// Puts rows with equal codes in one class.
    pub(crate) fn from_codes(codes: Codes) -> Self {
        Self::encode_indexes((0..codes.len()).map(|row| Some(codes.get(row) as u64))).0
    }

    fn encode(column: &str, labels: impl IntoIterator<Item: Hash + Eq>) -> Result<Self> {
        let (codes, _) = number(labels.into_iter(), |label| Some(label));
        check_rows(column, codes.len())?;
        Ok(Self { codes })
    }

    /// The partition of `indexes`, whose count the caller has checked, and each class's index.
    pub(crate) fn encode_indexes(
        indexes: impl ExactSizeIterator<Item = Option<u64>>,
    ) -> (Self, Vec<Option<u64>>) {
        let mut numbers = IndexNumbers::new(indexes.len());
        numbers.extend(indexes);
        Self::of_numbers(numbers)
    }

    /// The partition of the rows that `numbers` has read, and each class's index.
    pub(crate) fn of_numbers(numbers: IndexNumbers) -> (Self, Vec<Option<u64>>) {
        let (codes, classes) = numbers.finish();
        let indexes = classes.indexes(codes.levels);
        (Self { codes }, indexes)
    }
}

impl AsRef<Self> for Partition {
    fn as_ref(&self) -> &Self {
        self
    }
}
