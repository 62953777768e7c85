//! The area under the ROC curve (AUC) as a Mann–Whitney statistic, for rows that several fits have scored.
//!
//! The AUC is the proportion of the pairs of a positive and a negative row that the scores put in the
//! right order, with ties counted half. Held-out scores of different fits must not be paired. A fit
//! leans a little away from the rows that it did not see, and that would decide every tie against
//! the row's own class. Nor are two rows of one cluster paired, since new rows share no cluster.

use super::real::{ordinal, ratio};

/// A row of one of two classes. A higher score speaks for the positive class.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct ScoredRow {
    pub(crate) score: f64,
    pub(crate) is_positive: bool,
    pub(crate) weight: f64,
    /// Which fit gave the score.
    pub(crate) fit: u32,
    /// Either every row has one, or none has.
    pub(crate) cluster: Option<u32>,
}

/// One row's comparisons with the rows of the other class, counted by those rows' weights.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Pairs {
    /// Those in the right order, and half of the tied ones.
    pub(crate) ordered: f64,
    pub(crate) all: f64,
}
super::by_field!(Pairs: ordered, all);

/// The AUC, or `None` if no fit scored rows of both classes. It takes O(n log n).
pub(crate) fn area(rows: &[ScoredRow]) -> Option<f64> {
    area_of_pairs(rows.iter().map(|row| row.weight).zip(pairs(rows)))
}

/// The AUC from each row's weight and pairs.
pub(crate) fn area_of_pairs(rows: impl Iterator<Item = (f64, Pairs)>) -> Option<f64> {
    let (ordered, all) = rows.fold((0.0, 0.0), |(ordered, all), (weight, pairs)| {
        (ordered + weight * pairs.ordered, all + weight * pairs.all)
    });
    ratio(ordered, all).map(|area| area.clamp(0.0, 1.0))
}

/// Each row's pairs. Their quotient is DeLong's placement value.
pub(crate) fn pairs(rows: &[ScoredRow]) -> Vec<Pairs> {
    let of_fit = pairs_of_fit(rows);
    if rows.iter().all(|row| row.cluster.is_none()) {
        return of_fit;
    }
    let of_cluster =
        pairs_within(rows, |row| u64::from(row.fit) << 32 | u64::from(row.cluster.unwrap_or(0)));
    of_fit.into_iter().zip(of_cluster).map(|(all, own)| all - own).collect()
}

/// The same, with those inside a cluster too.
pub(crate) fn pairs_of_fit(rows: &[ScoredRow]) -> Vec<Pairs> {
    pairs_within(rows, |row| u64::from(row.fit))
}

/// The weight of the negative rows, and that of the positive ones.
pub(crate) fn class_weights<'r>(rows: impl IntoIterator<Item = &'r ScoredRow>) -> [f64; 2] {
    let mut weights = [0.0; 2];
    for row in rows.into_iter() {
        weights[usize::from(row.is_positive)] += row.weight;
    }
    weights
}

/// Each row's pairs with the rows of its own group.
fn pairs_within(rows: &[ScoredRow], group: fn(&ScoredRow) -> u64) -> Vec<Pairs> {
    let key = |(row, at): (&ScoredRow, usize)| (group(row), ordinal(row.score), at);
    let mut sorted = Vec::from_iter(rows.iter().zip(0..).map(key));
    // One wide key compares without a branch.
    sorted.sort_unstable_by_key(|&(group, score, _)| {
        u128::from(group) << 64 | u128::from(score.abs_diff(i64::MIN))
    });
    let weights_by_class =
        |run: &[(u64, i64, usize)]| class_weights(run.iter().map(|&(.., at)| &rows[at]));

    let mut pairs = vec![Pairs::default(); rows.len()];
    for group in sorted.chunk_by(|a, b| a.0 == b.0) {
        let [negatives, positives] = weights_by_class(group);
        let mut negatives_below = 0.0;
        let mut positives_above = positives;
        for tied in group.chunk_by(|a, b| a.1 == b.1) {
            let [tied_negatives, tied_positives] = weights_by_class(tied);
            positives_above -= tied_positives;
            for &(.., at) in tied {
                pairs[at] = if rows[at].is_positive {
                    Pairs { ordered: negatives_below + 0.5 * tied_negatives, all: negatives }
                } else {
                    Pairs { ordered: positives_above + 0.5 * tied_positives, all: positives }
                };
            }
            negatives_below += tied_negatives;
        }
    }
    pairs
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
            #![proptest_config(crate::base::seeded(200))]

            #[test]
            fn only_rows_of_one_fit_and_of_two_clusters_are_paired(
                rows in prop::collection::vec((0..5_u8, any::<bool>(), 0..3_u8, 0..3_u32, 0..4_u32), 0..30),
                has_clusters: bool,
            ) {
                let rows = Vec::from_iter(rows.into_iter().map(|(score, is_positive, weight, fit, cluster)| {
                    ScoredRow { score: score.into(), is_positive, weight: weight.into(), fit, cluster: has_clusters.then_some(cluster) }
                }));
                let mut ordered = 0.0;
    let mut all = 0.0;
                for a in rows.iter().filter(|a| a.is_positive) {
                    for b in rows.iter().filter(|b| !b.is_positive && b.fit == a.fit && (!has_clusters || b.cluster != a.cluster)) {
                        all += a.weight * b.weight;
                        ordered += a.weight * b.weight * (f64::from(a.score > b.score) + f64::from(a.score >= b.score)) / 2.0;
                    }
                }
                prop_assert_eq!(area(&rows), (all > 0.0).then(|| ordered / all));
            }
        }
}
