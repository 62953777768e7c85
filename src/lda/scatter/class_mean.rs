//! A class's count and mean, and how those of two sets of rows combine.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

/// A class's count and mean. The mean is `anchor + offset`, where the anchor is one of its
/// rows, so a large common offset costs no digits and a constant feature is exact.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ClassMean {
    pub(crate) count: f64,
    pub(crate) anchor: Vec<f64>,
    pub(crate) offset: Vec<f64>,
}

/// The classes that have rows, by their numbers.
pub(super) type MeansByClass = BTreeMap<u32, ClassMean>;

impl ClassMean {
    /// Merges `other` in by Chan's formula, and returns the vector whose outer product this adds to the scatter.
    fn absorb(&mut self, other: Self) -> Vec<f64> {
        let fraction = other.count / (self.count + other.count);
        let scale = (self.count * fraction).sqrt();
        self.count += other.count;
        let mut vector = other.anchor;
        for (at, value) in vector.iter_mut().enumerate() {
            let difference = (*value - self.anchor[at]) + (other.offset[at] - self.offset[at]);
            self.offset[at] += difference * fraction;
            *value = difference * scale;
        }
        vector
    }

    /// A `value` of one feature, minus the mean.
    #[inline]
    pub(crate) fn deviation(&self, feature: usize, value: f64) -> f64 {
        (value - self.anchor[feature]) - self.offset[feature]
    }

    /// The mean of each feature.
    pub(crate) fn values(&self) -> impl Iterator<Item = f64> {
        self.anchor.iter().zip(&self.offset).map(|(anchor, offset)| anchor + offset)
    }
}

/// Moves `others` into `classes`. Where both have a class, the difference of its two means
/// becomes scatter within it: returns the vectors, one after another, whose outer products
/// must be added for that.
pub(super) fn pool<L: Ord>(
    classes: &mut BTreeMap<L, ClassMean>,
    others: BTreeMap<L, ClassMean>,
) -> Vec<f64> {
    let mut vectors = Vec::new();
    for (label, mean) in others {
        match classes.entry(label) {
            Entry::Vacant(entry) => _ = entry.insert(mean),
            Entry::Occupied(mut entry) => vectors.extend(entry.get_mut().absorb(mean)),
        }
    }
    vectors
}
