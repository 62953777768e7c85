//! Which fold of a k-fold cross-validation each unit is tested in.

use rand::RngExt;

use super::jobs::generator;

/// One division of numbered units into k folds, as in a randomised block design.
///
/// Each block of k consecutive units gives one unit to every fold, in a cyclic order with a random
/// start. So the folds are of even size, and any range of units is divided in constant time.
pub(crate) struct Assignment {
    fold_count: u64,
    seed: u64,
    repeat: u64,
    /// The last block that was looked up, and its start.
    last: Option<(u64, u64)>,
}

impl Assignment {
    /// Each `repeat` is another division.
    pub(crate) fn new(fold_count: usize, seed: u64, repeat: usize) -> Self {
        Self { fold_count: fold_count as u64, seed, repeat: repeat as u64, last: None }
    }

    /// The fold of one `unit`.
    pub(crate) fn fold_of(&mut self, unit: u64) -> usize {
        let start = self.start_of(unit / self.fold_count);
        ((unit + self.fold_count - start) % self.fold_count) as usize
    }

    /// How many of the units numbered below `end` are in `fold`.
    pub(crate) fn count_below(&mut self, end: u64, fold: usize) -> u64 {
        let block = end / self.fold_count;
        let position = (self.start_of(block) + fold as u64) % self.fold_count;
        block + u64::from(position < end % self.fold_count)
    }

    /// The position in `block` of the first fold's unit.
    fn start_of(&mut self, block: u64) -> u64 {
        match self.last {
            Some((known, start)) if known == block => start,
            _ => {
                let start =
                    generator(self.seed, self.repeat, block).random_range(0..self.fold_count);
                self.last = Some((block, start));
                start
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counting_agrees_with_assigning_one_by_one() {
        for fold_count in 2..=10 {
            let mut assignment = Assignment::new(fold_count, 7, 1);
            let mut sizes = vec![0; fold_count];
            for unit in 0..100 {
                sizes[assignment.fold_of(unit)] += 1;
                assert!(
                    (0..fold_count)
                        .all(|fold| assignment.count_below(unit + 1, fold) == sizes[fold])
                );
                assert!(sizes.iter().max().unwrap() - sizes.iter().min().unwrap() <= 1);
            }
        }
    }
}
