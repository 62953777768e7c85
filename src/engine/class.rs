//! A class as a range of sorted rows, sums over many classes, and how threads share them out.

use std::ops::Range;

use crate::base::moments::Centre;
use crate::base::{by_field, parallel};

/// A class of two or more rows, which are adjacent.
#[derive(Clone, Copy, Debug)]
pub(super) struct Class {
    pub(super) start: u32,
    pub(super) end: u32,
    /// Its mean. Deviations are taken from here, so a large earlier effect costs no precision.
    pub(super) centre: Centre,
}

impl Class {
    #[inline]
    pub(super) fn range(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        (self.end - self.start) as usize
    }
}

/// Where to cut `classes` so that each side has half of the rows, if they span more than `grain`.
pub(super) fn halfway(classes: &[Class], grain: usize) -> Option<usize> {
    let [first, .., last] = classes else { return None };
    let span = last.end - first.start;
    let middle = classes.partition_point(|class| class.start < first.start + span / 2);
    (span as usize > grain).then(|| middle.clamp(1, classes.len() - 1))
}

/// Calls `score` on runs of `classes` of about `grain` rows, and adds the results element-wise.
pub(super) fn sum_over(
    classes: &[Class],
    grain: usize,
    score: &(impl Fn(&[Class]) -> Vec<f64> + Sync),
) -> Vec<f64> {
    let Some(middle) = halfway(classes, grain) else { return score(classes) };
    let (left, right) = classes.split_at(middle);
    let (left, right) =
        parallel::join(|| sum_over(left, grain, score), || sum_over(right, grain, score));
    parallel::added(left, right)
}

/// Sums over a set of classes.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct ClassTotals {
    pub(crate) class_count: usize,
    /// Σ w·(x − class mean)².
    pub(crate) squares: f64,
    /// Σ w·(x − held-out prediction)².
    pub(crate) held_out: f64,
}
by_field!(ClassTotals: class_count, squares, held_out);
