//! What is still unexplained, and how much of a class's mean residual is real.
//!
//! The rows of a class that stand or fall together form a *block*: one count of a row, a row with
//! its sampling weight, or the rows of one cluster. Blocks are taken as equally noisy.

use super::columns::{Columns, Refinement};
use crate::base::by_field;
use crate::base::moments::Moments;
use crate::input::codes::{Codes, with_codes};
use crate::input::observations::Observations;

/// Each row's value less its guess so far, in standard deviations of the response. Rows of no
/// weight are guessed like the others, and so test the fit.
#[derive(Clone)]
pub(super) struct Residuals {
    pub(super) values: Vec<f64>,
    weights: Vec<f64>,
    /// The squares inside summarised rows.
    inner_squares: f64,
    /// The cluster and the position of each row that has weight, in order of cluster. `None` if
    /// each count is a block.
    by_cluster: Option<Vec<(u32, u32)>>,
    /// One over the effective number of rows.
    least_luck: f64,
}

/// One class's sums over its blocks.
#[derive(Clone, Copy, Default)]
pub(super) struct ClassSums {
    pub(super) weight: f64,
    /// Σ w·r.
    pub(super) sum: f64,
    /// Σ of each block's weight squared. Over `weight` squared, it is the variance of the class's
    /// mean in units of a block's.
    pub(super) squared_weights: f64,
    /// Σ of each block's `sum` squared; only for clusters and sampling weights.
    squared_sums: f64,
}
by_field!(ClassSums: weight, sum, squared_weights, squared_sums);

/// The sums of every class of a partition.
pub(super) struct Tally {
    pub(super) classes: Vec<ClassSums>,
    /// Σ w·(block's mean)².
    squares: f64,
    blocks: f64,
}

/// What sets some classes apart from their parents, beside what noise would.
pub(super) struct Contrast {
    /// The variance of a block about its class's mean.
    noise: f64,
    pub(super) between: f64,
    /// The `between` that noise alone gives on average.
    pub(super) by_chance: f64,
    /// The classes added, and the blocks beyond one to a class.
    pub(super) freedom: (f64, f64),
    /// What real effects of unit variance add to `between`.
    reach: f64,
}

impl Residuals {
    /// `scale` is the response's standard deviation, which must be positive.
    pub(super) fn new(observations: &Observations<'_>, whole: Moments, scale: f64) -> Self {
        let rows = || (0..observations.len()).map(|row| observations.get(row));
        let weights: Vec<f64> = rows().map(|row| row.weight).collect();
        Self {
            values: rows().map(|row| row.gap(&whole) / scale).collect(),
            inner_squares: rows().map(|row| row.squares / scale / scale).sum(),
            by_cluster: observations.rows_by_group(),
            least_luck: match observations.is_sampled() {
                true => weights.iter().map(|own| (own / whole.weight).powi(2)).sum(),
                false => 1.0 / whole.weight,
            },
            weights,
        }
    }

    /// Σ w·r².
    pub(super) fn squares(&self) -> f64 {
        let rows = self.values.iter().zip(&self.weights);
        self.inner_squares + rows.map(|(value, weight)| weight * value * value).sum::<f64>()
    }

    /// Adds `factor` × each row's class's shift.
    pub(super) fn shift(&mut self, classes: &Codes, shifts: &[f64], factor: f64) {
        with_codes!(classes, codes => {
            let rows = self.values.iter_mut().zip(codes);
            rows.for_each(|(value, &class)| *value += factor * shifts[class as usize]);
        });
    }

    pub(super) fn tally(&self, classes: &Codes) -> Tally {
        let mut sums = vec![ClassSums::default(); classes.levels];
        let Some(by_cluster) = &self.by_cluster else {
            let mut squares = self.inner_squares;
            with_codes!(classes, codes => {
                for ((value, weight), &class) in self.values.iter().zip(&self.weights).zip(codes) {
                    let class = &mut sums[class as usize];
                    (class.weight, class.sum) = (class.weight + weight, class.sum + weight * value);
                    squares += weight * value * value;
                }
            });
            sums.iter_mut().for_each(|class| class.squared_weights = class.weight);
            return Tally {
                blocks: sums.iter().map(|class| class.weight).sum(),
                classes: sums,
                squares,
            };
        };
        let mut tally = Tally { classes: sums, squares: 0.0, blocks: 0.0 };
        let mut open = vec![(0.0, 0.0); classes.levels];
        for cluster in by_cluster.chunk_by(|left, right| left.0 == right.0) {
            let rows = || cluster.iter().map(|&(_, row)| (row as usize, classes.get(row as usize)));
            for (row, class) in rows() {
                let (weight, sum) = &mut open[class];
                (*weight, *sum) =
                    (*weight + self.weights[row], *sum + self.weights[row] * self.values[row]);
            }
            for (_, class) in rows() {
                let (weight, sum) = std::mem::take(&mut open[class]);
                if weight > 0.0 {
                    tally.add_block(class, weight, sum);
                }
            }
        }
        tally
    }

    /// The fraction of the squares that a division of `column` into two explains on noise.
    ///
    /// For independent rows that is one over their number. With groups it is what flipping each
    /// one's sign would give: much more for a column that is constant in a cluster, and no more
    /// for one that varies within it.
    pub(super) fn luck_of(&self, columns: &Columns<'_>, column: usize) -> f64 {
        if self.by_cluster.is_none() {
            return self.least_luck;
        }
        // The mean squares between `classes` under such flips, and the number of classes.
        let flipped = |classes: &Codes| {
            let occupied =
                self.tally(classes).classes.into_iter().filter(|class| class.weight > 0.0);
            occupied.fold((0.0, 0.0), |(sum, count), class| {
                (sum + class.squared_sums / class.weight, count + 1.0)
            })
        };
        let cuts = columns.all[column].as_ordered().map_or(vec![], |ordered| ordered.even_cuts(4));
        let (between, count) = flipped(&columns.codes(&Refinement { column, cuts }));
        let (of_mean, _) = flipped(&Codes::new(self.values.iter().map(|_| 0), 1));
        ((between - of_mean) / f64::max(count - 1.0, 1.0) / self.squares()).max(self.least_luck)
    }
}

impl Tally {
    fn add_block(&mut self, class: usize, weight: f64, sum: f64) {
        self.classes[class] +=
            ClassSums { weight, sum, squared_weights: weight * weight, squared_sums: sum * sum };
        self.squares += sum * (sum / weight);
        self.blocks += 1.0;
    }

    /// Σ w·(shift − their mean)², for a shift in each class.
    pub(super) fn squares_of(&self, shifts: &[f64]) -> f64 {
        let mut all = Moments::default();
        let classes = self.classes.iter().zip(shifts);
        classes.for_each(|(class, &shift)| all.merge(Moments::point(shift, class.weight)));
        all.squares
    }

    /// The contrast among the classes that share a parent, by the method of moments. `None` if no
    /// class has two blocks to show the noise, or no parent two classes.
    pub(super) fn contrast(
        &self,
        parent_count: usize,
        parent: impl Fn(usize) -> usize,
    ) -> Option<Contrast> {
        let mut parents = vec![ClassSums::default(); parent_count];
        let occupied = || self.classes.iter().enumerate().filter(|(_, class)| class.weight > 0.0);
        occupied().for_each(|(at, &class)| parents[parent(at)] += class);
        let (mut weight, mut explained, mut noise_kept) = (0.0, 0.0, 0.0);
        let (mut between, mut chance, mut reach) = (0.0, 0.0, 0.0);
        for (at, class) in occupied() {
            let parent = &parents[parent(at)];
            let outside = 1.0 - class.weight / parent.weight;
            weight += class.weight;
            explained += class.sum * class.mean();
            noise_kept += class.squared_weights / class.weight;
            between += class.weight * (class.mean() - parent.mean()).powi(2);
            chance += class.squared_weights / class.weight * outside;
            reach += class.weight * outside;
        }
        let class_count = occupied().count() as f64;
        let added =
            class_count - parents.iter().filter(|parent| parent.weight > 0.0).count() as f64;
        let freedom = (added, self.blocks - class_count);
        let noise = (self.squares - explained).max(0.0) / (weight - noise_kept);
        let is_defined = freedom.0 > 0.0 && freedom.1 > 0.0 && reach > 0.0 && weight > noise_kept;
        is_defined.then_some(Contrast { noise, between, by_chance: noise * chance, freedom, reach })
    }
}

impl ClassSums {
    pub(super) fn mean(&self) -> f64 {
        if self.weight > 0.0 { self.sum / self.weight } else { 0.0 }
    }
}

impl Contrast {
    /// The part of a class's mean residual that is real: τ² / (τ² + the variance of that mean),
    /// where τ² is the variance of the real effects. `searched` is how many divisions into two the
    /// contrast owes to having been picked as the best.
    pub(super) fn real_part(&self, class: &ClassSums, searched: f64) -> f64 {
        let signal =
            (self.between - self.by_chance * (1.0 + searched / self.freedom.0)) / self.reach;
        if signal <= 0.0 || class.weight == 0.0 {
            return 0.0;
        }
        let variance = self.noise * (class.squared_weights / class.weight / class.weight);
        class.mean() * (signal / (signal + variance))
    }
}
