//! Sums by independent unit: by cluster, or by row under sampling weights.
//!
//! The rows that a unit has in one class are its *fragment* there. The rows start sorted by cluster
//! and every split is stable, so each fragment is one run of adjacent rows.

use super::rows::{Record, Row};
use super::sums::Linear;
use crate::base::moments::Centre;
use crate::input::codes::Codes;

/// Tells which rows belong to one unit.
#[derive(Clone, Debug)]
pub(super) struct Units {
    /// Each row's cluster, by row index. Without clusters, each row is a unit.
    pub(super) clusters: Option<Codes>,
}

impl Units {
    #[inline]
    pub(super) fn are_same<R>(&self, a: &Row<R>, b: &Row<R>) -> bool {
        self.clusters
            .as_ref()
            .is_some_and(|of| of.get(a.index as usize) == of.get(b.index as usize))
    }

    /// Whether the `rows` of a class are all of one unit. Fragments are runs, so the two ends
    /// decide.
    #[inline]
    pub(super) fn is_single<R>(&self, rows: &[Row<R>]) -> bool {
        rows.len() == 1 || self.are_same(&rows[0], &rows[rows.len() - 1])
    }

    /// The runs of `rows` that belong to one unit.
    #[inline]
    pub(super) fn fragments<'r, R>(
        &self,
        rows: &'r [Row<R>],
    ) -> impl Iterator<Item = &'r [Row<R>]> {
        rows.chunk_by(|a, b| self.are_same(a, b))
    }

    /// Calls `visit` with each of the [`fragments`](Self::fragments) and its sums about `centre`.
    #[inline(always)]
    pub(super) fn for_each_fragment<'r, R: Record>(
        &self,
        rows: &'r [Row<R>],
        centre: Centre,
        mut visit: impl FnMut(&'r [Row<R>], Linear),
    ) {
        if self.clusters.is_none() {
            // With a length known to be 1, the compiler drops the inner loop.
            for fragment in rows.chunks_exact(1) {
                visit(fragment, fragment_sums(fragment, centre));
            }
        } else {
            for fragment in self.fragments(rows) {
                visit(fragment, fragment_sums(fragment, centre));
            }
        }
    }
}

/// The sums of one or more `rows` about `centre`.
#[inline]
pub(super) fn fragment_sums<R: Record>(rows: &[Row<R>], centre: Centre) -> Linear {
    let sums = |row: &Row<R>| row.record.sums(centre).linear();
    rows[1..].iter().fold(sums(&rows[0]), |total, row| total + sums(row))
}
