//! The coefficients of a nested design's expected mean squares, which follow from its class sizes.

use crate::engine::WeightSplit;

/// A nested design has a few levels. A longer decomposition skips these sums, whose cost grows
/// with the square of the number of terms.
pub(super) const MOST_NESTED_TERMS: usize = 12;

/// For each depth j and each depth i ≤ j, as `[j][i]`: Σ n² / a over the classes at depth j,
/// where n is a class's weight and a that of its ancestor at depth i.
///
/// `steps` holds the divisions of each split in turn. A class that is not divided adds the same
/// at the next depth, and one that is divided adds less by (n² − Σ its children's n²) / a. So each
/// depth follows from the one before.
pub(super) fn size_sums(weight: f64, steps: &[Vec<WeightSplit>]) -> Vec<Vec<f64>> {
    let mut sums = vec![vec![weight]];
    for (depth, divided) in steps.iter().enumerate() {
        let loss = |class: &WeightSplit| class.weight * class.weight - class.child_squares;
        let mut losses = Vec::from_iter(divided.iter().map(loss));
        let mut next = sums[depth].clone();
        for ancestry in (0..=depth).rev() {
            let pairs = losses.iter().zip(&steps[ancestry]);
            next[ancestry] -= pairs.map(|(loss, class)| loss / class.weight).sum::<f64>();
            if ancestry > 0 {
                losses = by_parent(&losses, &steps[ancestry], &steps[ancestry - 1]);
            }
        }
        next.push(weight);
        sums.push(next);
    }
    sums
}

/// The `values` of some `classes`, added up within each of their `parents`.
fn by_parent(values: &[f64], classes: &[WeightSplit], parents: &[WeightSplit]) -> Vec<f64> {
    let mut sums = vec![0.0; parents.len()];
    let mut parent = 0;
    for (value, class) in values.iter().zip(classes) {
        while parents.get(parent + 1).is_some_and(|next| next.position <= class.position) {
            parent += 1;
        }
        sums[parent] += value;
    }
    sums
}
