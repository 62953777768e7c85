//! Which features a matrix, a scatter or a model has.

use std::ops::Range;
use std::sync::Arc;

use super::encoding::Encoding;
use crate::base::error::{Error, Result};

/// The number of features, and what is known of each. Clones are cheap.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Schema {
    pub(crate) count: usize,
    pub(crate) names: Option<Arc<[String]>>,
    /// If the features come from a table, how each of its columns gives a run of them.
    pub(crate) encodings: Arc<[Encoding]>,
}

/// The choice of [`Lda::stepwise`](crate::Lda::stepwise), which holding out repeats.
#[derive(Debug, PartialEq)]
pub(crate) struct ColumnChoice {
    pub(crate) most: usize,
    pub(crate) candidates: Schema,
    /// The positions of the chosen columns among those, in rising order.
    pub(crate) columns: Vec<usize>,
}

impl Schema {
    pub(super) fn of_table(encodings: Vec<Encoding>) -> Self {
        let names: Arc<[_]> = encodings.iter().flat_map(Encoding::feature_names).collect();
        Self { count: names.len(), names: Some(names), encodings: encodings.into() }
    }

    pub(crate) fn name(&self, feature: usize) -> String {
        self.names.as_ref().map_or_else(|| format!("x{feature}"), |names| names[feature].clone())
    }

    /// The features of each column. In a matrix, each is a column of its own.
    pub(crate) fn columns(&self) -> Vec<Range<usize>> {
        if self.encodings.is_empty() {
            return (0..self.count).map(|feature| feature..feature + 1).collect();
        }
        let run = |end: &mut usize, encoding: &Encoding| {
            *end += encoding.width();
            Some(*end - encoding.width()..*end)
        };
        self.encodings.iter().scan(0, run).collect()
    }

    pub(crate) fn column_name(&self, column: usize) -> String {
        self.encodings.get(column).map_or_else(|| self.name(column), |own| own.name().into())
    }

    /// The schema of some of the `columns`, and the positions of its features among these.
    pub(crate) fn of_columns(&self, columns: &[usize]) -> (Self, Vec<usize>) {
        let runs = self.columns();
        let features = Vec::from_iter(columns.iter().flat_map(|&column| runs[column].clone()));
        let names = Some(features.iter().map(|&feature| self.name(feature)).collect());
        let encodings = columns.iter().filter_map(|&at| self.encodings.get(at).cloned()).collect();
        (Self { count: features.len(), names, encodings }, features)
    }

    /// The same, with each imputed value changed.
    pub(crate) fn with_fills(&self, change: impl Fn(f64) -> f64) -> Self {
        let mut encodings = self.encodings.to_vec();
        for encoding in &mut encodings {
            if let Encoding::Number { fill, .. } = encoding {
                *fill = change(*fill);
            }
        }
        Self { encodings: encodings.into(), ..self.clone() }
    }

    /// Checks that `given` has these features.
    pub(crate) fn check(&self, given: &Self) -> Result<()> {
        if given.count != self.count {
            return Err(Error::FeatureCount { found: given.count, expected: self.count });
        }
        if let (Some(theirs), Some(ours)) = (&given.names, &self.names)
            && !Arc::ptr_eq(theirs, ours)
            && let Some(at) = (0..self.count).find(|&at| theirs[at] != ours[at])
        {
            let reason = format!("column {at} is `{}`, not `{}`", theirs[at], ours[at]);
            return Err(Error::invalid("features", reason));
        }
        if self.is_encoded_otherwise(given) {
            Err(Error::invalid("features", "they come from a table with other levels or means"))
        } else {
            Ok(())
        }
    }

    /// Whether both come from tables, but not by the same encodings.
    pub(crate) fn is_encoded_otherwise(&self, other: &Self) -> bool {
        let ours = &self.encodings;
        let theirs = &other.encodings;
        !(ours.is_empty() || theirs.is_empty() || Arc::ptr_eq(ours, theirs) || ours == theirs)
    }
}
