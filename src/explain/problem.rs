//! What all the fits of one call share.

use std::sync::Arc;

use super::columns::Column;
use super::sample::Sample;
use crate::base::progress::Progress;
use crate::input::shared::SharedValues;

pub(crate) struct Problem<'a> {
    pub(super) sample: Arc<Sample>,
    pub(super) columns: Vec<Column>,
    pub(super) max_columns: Option<usize>,
    pub(super) progress: &'a Progress<'a>,
}

impl Problem<'_> {
    /// The rows' numbers in those of some `columns` that are numeric.
    pub(super) fn numbers(&self, columns: &[usize]) -> Vec<SharedValues> {
        columns.iter().filter_map(|&at| Some(self.columns[at].grid()?.numbers.clone())).collect()
    }

    /// How many of the table's columns some rising `columns` are read from.
    pub(super) fn source_count(&self, columns: &[usize]) -> usize {
        columns
            .chunk_by(|&left, &right| self.columns[left].source == self.columns[right].source)
            .count()
    }
}
