//! The points of a ROC curve, from the rows' scores and the cutoffs to try.

use super::RocPoint;
use crate::base::area::{ScoredRow, class_weights};

/// A cutoff midway between each two neighbours among the falling `marks`, and one
/// beyond each end of the marks and of the scores.
pub(super) fn cutoffs_between(mut marks: Vec<f64>, rows: &[ScoredRow]) -> Vec<f64> {
    marks.dedup();
    let all = || marks.iter().copied().chain(rows.iter().map(|row| row.score));
    let highest = all().fold(f64::MIN, f64::max);
    let lowest = all().fold(f64::MAX, f64::min);
    // The higher of two neighbours must exceed their cutoff, however close they are.
    let inner = marks.windows(2).map(|pair| pair[0].midpoint(pair[1]).min(pair[0].next_down()));
    [highest].into_iter().chain(inner).chain([lowest.next_down().max(f64::MIN)]).collect()
}

/// A point for each way in which the falling `cutoffs` divide the `rows`, whose scores fall too. Of
/// several cutoffs that divide them alike, the middle one stands for all, except at the ends.
pub(super) fn points_at(cutoffs: &[f64], rows: &[ScoredRow]) -> Vec<RocPoint> {
    let [negatives, positives] = class_weights(rows);
    let mut above = [0.0; 2];
    let mut rest = rows.iter().peekable();
    let weights_above = |&cutoff: &f64| {
        while let Some(row) = rest.next_if(|row| row.score > cutoff) {
            above[usize::from(row.is_positive)] += row.weight;
        }
        (cutoff, above)
    };
    let divisions = Vec::from_iter(cutoffs.iter().map(weights_above));
    let stand_in = |alike: &[(f64, [f64; 2])]| {
        let [false_positives, true_positives] = alike[0].1;
        let at = match false_positives + true_positives {
            0.0 => 0,
            all if all == negatives + positives => alike.len() - 1,
            _ => alike.len() / 2,
        };
        RocPoint {
            cutoff: alike[at].0,
            sensitivity: true_positives / positives,
            specificity: (negatives - false_positives) / negatives,
        }
    };
    divisions.chunk_by(|a, b| a.1 == b.1).map(stand_in).collect()
}
