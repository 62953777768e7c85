//! How the class sizes of a chain nest, which sets the expected mean squares.

use crate::engine::Division;

/// A nested design has a few levels. Beyond this, a decomposition is spared the work.
pub(super) const MOST_NESTED_TERMS: usize = 12;

/// For each depth j and each depth i ≤ j, as `[j][i]`: Σ n² / a over the classes at depth j,
/// where n is a class's weight and a that of its ancestor at depth i.
///
/// `steps` holds the divisions of each split in turn. A class that is not divided adds the same
/// at the next depth, so each depth follows from the one before.
pub(super) fn size_sums(weight: f64, steps: &[Vec<Division>]) -> Vec<Vec<f64>> {
    let mut sums = vec![vec![weight]];
    for (depth, divided) in steps.iter().enumerate() {
        let after = |(before, ancestors): (&f64, &Vec<Division>)| {
            let (mut rest, mut lost) = (&divided[..], 0.0);
            for ancestor in ancestors.iter().rev() {
                let own = rest.iter().rev().take_while(|class| class.position >= ancestor.position);
                let (count, squares) = own.fold((0, 0.0), |(count, squares), class| {
                    (count + 1, squares + (class.weight * class.weight - class.squared_parts))
                });
                lost += squares / ancestor.weight;
                rest = &rest[..rest.len() - count];
            }
            before - lost
        };
        sums.push(sums[depth].iter().zip(steps).map(after).chain([weight]).collect());
    }
    sums
}
