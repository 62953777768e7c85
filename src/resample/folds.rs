//! Repeated k-fold cross-validation: the folds, and the cross-validated R² of their test rows.

use std::iter::Sum;

use super::assignment::Assignment;
use super::units::SamplingUnits;
use crate::base::by_field;
use crate::base::error::{Error, Result};
use crate::base::moments::Moments;
use crate::input::observations::Observations;

/// How many folds a table gets.
struct Plan {
    /// With more rows than this, leaving out a fifth of them hardly worsens a fit, so five folds do.
    /// Fewer rows get ten.
    many_rows: f64,
    /// The R² of a small table depends on how the folds happen to fall. So its cross-validation is
    /// repeated with other folds, until about this many rows have been tested.
    rows_to_test: f64,
    most_repeats: usize,
}

/// Nested classes run out of rows, so their fits gain from every one.
const FOR_CLASSES: Plan = Plan { many_rows: 20_000.0, rows_to_test: 3000.0, most_repeats: 5 };
/// Shrunk effects need fewer rows and vary less, and each of their fits takes longer.
const FOR_EFFECTS: Plan = Plan { many_rows: 1000.0, rows_to_test: 400.0, most_repeats: 2 };

/// The independent units, divided into k folds once or several times. They keep the order of the rows.
pub(crate) struct Folds<'a> {
    units: SamplingUnits<'a>,
    whole: Moments,
    per_repeat: usize,
    repeats: usize,
    seed: u64,
}

/// The weight of each row in training and in test.
pub(crate) struct Fold<'a> {
    folds: &'a Folds<'a>,
    training: Vec<f64>,
    /// The rows that have test weight, and how much.
    test: Vec<(usize, f64)>,
}

impl<'a> Folds<'a> {
    /// The folds for a ranking. `whole` holds the moments of `observations`.
    pub(crate) fn new(observations: Observations<'a>, whole: Moments, seed: u64) -> Result<Self> {
        Self::planned(&FOR_CLASSES, observations, whole, seed)
    }

    /// The folds for an explanation by this many `columns`. With more of those than rows, each fit is
    /// slow although the table is short, so the folds are not repeated.
    pub(crate) fn few(
        observations: Observations<'a>,
        whole: Moments,
        columns: usize,
        seed: u64,
    ) -> Result<Self> {
        let most_repeats = if columns > observations.len() { 1 } else { FOR_EFFECTS.most_repeats };
        Self::planned(&Plan { most_repeats, ..FOR_EFFECTS }, observations, whole, seed)
    }

    fn planned(
        plan: &Plan,
        observations: Observations<'a>,
        whole: Moments,
        seed: u64,
    ) -> Result<Self> {
        let what = "cross-validation";
        observations.require_rows(what)?;
        if whole.squares == 0.0 {
            return Err(Error::Unsupported { what, reason: "the response is constant" });
        }
        let units = SamplingUnits::new(observations);
        if units.count < 2 {
            return Err(Error::Unsupported { what, reason: "all the rows are in one cluster" });
        }
        let rows = if observations.is_sampled() {
            (0..observations.len()).filter(|&row| !units.of_row(row).is_empty()).count() as f64
        } else {
            whole.weight
        };
        let per_repeat = units.count.min(if rows > plan.many_rows { 5 } else { 10 });
        // With one unit to a fold, every repeat is the same.
        let repeats =
            if per_repeat == units.count { 1 } else { (plan.rows_to_test / rows).ceil() as usize };
        Ok(Self {
            units,
            whole,
            per_repeat: per_repeat as usize,
            repeats: repeats.min(plan.most_repeats),
            seed,
        })
    }

    /// The number of folds over all the repeats.
    pub(crate) fn len(&self) -> usize {
        self.per_repeat * self.repeats
    }

    /// How many times each unit is tested.
    pub(crate) fn repeats(&self) -> usize {
        self.repeats
    }

    /// The fold of this `index`. The folds of one repeat are consecutive.
    pub(crate) fn get(&self, index: usize) -> Fold<'_> {
        let mut assignment = Assignment::new(self.per_repeat, self.seed, index / self.per_repeat);
        let mut tested_below = |unit: u64| assignment.count_below(unit, index % self.per_repeat);
        let observations = &self.units.observations;
        let mut training = Vec::with_capacity(observations.len());
        let mut test = Vec::new();
        for row in 0..observations.len() {
            let units = self.units.of_row(row);
            let weight = observations.get(row).weight;
            let before = tested_below(units.start);
            let count = (tested_below(units.end) - before) as f64;
            let tested = if observations.has_units() { count * weight } else { count };
            training.push(weight - tested);
            test.extend((tested > 0.0).then_some((row, tested)));
        }
        Fold { folds: self, training, test }
    }

    /// The cross-validated R² that the test errors of all the `folds` give, and its standard error. With
    /// clusters, that is of use only if [`give_standard_errors`](Self::give_standard_errors) holds.
    ///
    /// R² is 1 − ρ, for the ratio ρ = Σ e / Σ t of the units' errors e to their squares t
    /// about the overall mean. By the delta method, its variance is that of Σ (e − ρ·t) / Σ t. The
    /// errors are not independent, though, since each unit helps to choose and fit the others'
    /// predictions. At the extreme, two rows that predict each other have the same error, which doubles
    /// the variance, so it is doubled. If the variance between the folds is larger, that is used.
    pub(crate) fn share(&self, folds: &[TestErrors]) -> Result<(f64, f64)> {
        let repeats = self.repeats as f64;
        let all = folds.iter().copied().sum::<TestErrors>();
        let ratio = all.sum / repeats;
        let of_units = all.squares - ratio * (2.0 * all.products - ratio * all.total_squares);
        let of_folds: f64 = folds.iter().map(|fold| (fold.sum - ratio * fold.total).powi(2)).sum();
        let unbiased = |spread: f64, count: f64| (spread / repeats).abs() * count / (count - 1.0);
        let variance = 2.0 * unbiased(of_units, self.units.count as f64);
        let variance = variance + (unbiased(of_folds, self.per_repeat as f64) - variance).max(0.0);
        if variance.is_finite() {
            Ok((1.0 - ratio, variance.sqrt()))
        } else {
            Err(Error::Overflow { what: "the cross-validated error".into() })
        }
    }

    /// Whether the units are enough for a standard error.
    pub(crate) fn give_standard_errors(&self) -> bool {
        self.units.give_standard_errors()
    }

    /// The jackknife's standard error of a figure, from its `estimates` without each fold.
    pub(crate) fn jackknife(&self, estimates: &[f64]) -> f64 {
        let mean = estimates.iter().sum::<f64>() / self.len() as f64;
        let squares: f64 = estimates.iter().map(|estimate| (estimate - mean).powi(2)).sum();
        (squares / self.len() as f64 * (self.per_repeat - 1) as f64).sqrt()
    }
}

impl Fold<'_> {
    /// All the rows, with no weight on those that are tested.
    pub(crate) fn training(&self) -> Observations<'_> {
        self.folds.units.observations.reweighted(&self.training)
    }

    /// The weight of each row in [`training`](Self::training).
    pub(crate) fn training_weights(&self) -> &[f64] {
        &self.training
    }

    /// The rows that have test weight, and how much.
    pub(crate) fn test_rows(&self) -> &[(usize, f64)] {
        &self.test
    }

    /// The errors of the test rows, given each one's `residual`: its value less its prediction.
    pub(crate) fn errors(&self, residual: impl Fn(usize) -> f64) -> TestErrors {
        let Folds { units, whole, .. } = self.folds;
        let observations = &units.observations;
        // Both squares are taken as fractions of the total sum of squares, so that squaring them again
        // cannot overflow.
        let squares_of = |row: usize, weight: f64| {
            let scaled = |difference: f64| weight * difference * difference / whole.squares;
            UnitSquares {
                error: scaled(residual(row)),
                total: scaled(observations.get(row).mean_difference(whole)),
            }
        };
        if !observations.has_units() {
            return self
                .test
                .iter()
                .map(|&(row, count)| TestErrors::of(squares_of(row, 1.0), count))
                .sum();
        }
        let mut of_units = vec![UnitSquares::default(); units.count as usize];
        for &(row, weight) in &self.test {
            of_units[units.of_row(row).start as usize] += squares_of(row, weight);
        }
        of_units.into_iter().map(|unit| TestErrors::of(unit, 1.0)).sum()
    }
}

/// One unit's squared prediction error e, and its squared deviation t from the overall mean.
#[derive(Clone, Copy, Default)]
struct UnitSquares {
    error: f64,
    total: f64,
}
by_field!(UnitSquares: error, total);

/// Sums over tested units, of their errors e and their squares t.
#[derive(Clone, Copy, Default)]
pub(crate) struct TestErrors {
    /// Σ e.
    sum: f64,
    /// Σ t.
    total: f64,
    /// Σ e².
    squares: f64,
    /// Σ e·t.
    products: f64,
    /// Σ t².
    total_squares: f64,
}
by_field!(TestErrors: sum, total, squares, products, total_squares);

impl TestErrors {
    fn of(UnitSquares { error, total }: UnitSquares, count: f64) -> Self {
        let sum = count * error;
        Self {
            sum,
            total: count * total,
            squares: sum * error,
            products: sum * total,
            total_squares: count * total * total,
        }
    }
}

impl Sum for TestErrors {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), |all, part| all + part)
    }
}
