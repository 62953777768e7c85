//! Scored rows, before a class is named as the positive one.

use std::fmt::Debug;

use super::Roc;
use super::points::{cutoffs_between, points_at};
use crate::base::area::{ScoredRow, class_weights, pairs_of_fit};
use crate::base::error::{Error, Result};
use crate::base::real::ordinal;
use crate::lda::evaluation::folds::TestRow;
use crate::lda::evaluation::intervals::AucEstimate;
use crate::lda::input::features::Features;

/// Rows whose scores speak for the later of two classes, and what a curve of them needs.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Scored {
    /// Those of positive frequency. Their scores are finite.
    pub(crate) rows: Vec<ScoredRow>,
    /// Empty unless those scores were held out.
    pub(crate) by_full_fit: Vec<ScoredRow>,
    /// The curve's cutoffs lie between these.
    pub(crate) marks: Vec<f64>,
    pub(crate) area: AucEstimate,
    pub(crate) cluster_count: Option<usize>,
}

impl Scored {
    /// From each row's score, all by one fit, and its class.
    pub(super) fn by_one_fit(
        scores: &[f64],
        actual: &[usize],
        features: &Features<'_>,
        positive: usize,
    ) -> Result<Self> {
        let scored = |row: usize| {
            let cluster = features.clusters.map(|clusters| clusters.codes.get(row) as u32);
            TestRow { row, class: actual[row], count: features.frequency(row), cluster }
                .scored(scores[row])
        };
        let mut rows = Vec::from_iter((0..scores.len()).map(scored).filter(|row| row.weight > 0.0));
        sort(&mut rows);
        // As in Obuchowski's area, a cluster's rows are compared with each other too.
        let area = AucEstimate::new(&rows, &pairs_of_fit(&rows), None).ok_or_else(|| {
            let which = if class_weights(&rows)[positive] == 0.0 { "no" } else { "every" };
            Error::invalid("labels", format!("{which} row is of the positive class"))
        })?;
        let marks = rows.iter().map(|row| row.score).collect();
        Ok(Self {
            rows,
            by_full_fit: Vec::new(),
            marks,
            area,
            cluster_count: features.cluster_count(),
        })
    }

    /// The curve for finding `class`, which is at this `position` among the two.
    pub(crate) fn into_roc(self, position: usize, class: &dyn Debug) -> Roc {
        let Self { mut rows, mut by_full_fit, mut marks, area, cluster_count } = self;
        sort(&mut rows);
        marks.sort_unstable_by(f64::total_cmp);
        if position == 0 {
            for mark in marks.iter_mut() {
                *mark = -*mark;
            }
            for row in rows.iter_mut().chain(&mut by_full_fit) {
                row.score = -row.score;
                row.is_positive = !row.is_positive;
            }
        } else {
            rows.reverse();
            marks.reverse();
        }
        Roc {
            points: points_at(&cutoffs_between(marks, &rows), &rows),
            area: area.area,
            area_standard_error: area.standard_error,
            area_interval: area.interval,
            cluster_count,
            class: format!("{class:?}"),
            rows,
            by_full_fit,
            inflation: area.inflation,
        }
    }
}

/// Sorts by rising score. Rows that are sorted already take one pass, here and in counting pairs.
fn sort(rows: &mut [ScoredRow]) {
    rows.sort_unstable_by_key(|row| {
        i128::from(ordinal(row.score)) * 2 + i128::from(row.is_positive)
    });
}
