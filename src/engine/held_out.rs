//! The error of guessing each row from the other rows of its class.

use super::rows::{Row, Unit, add, sums};
use crate::base::moments::Centre;

/// What is left out of a class to guess it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum HoldOut {
    /// One count of a row: the error follows from the class's moments.
    OneCount,
    /// A row with all its sampling weight: the error needs a pass over the rows.
    WholeRow,
    /// No error is wanted.
    Nothing,
}

/// Leaving one count out of `count` stretches each deviation by count / (count − 1).
#[inline]
pub(crate) fn inflation(count: f64) -> f64 {
    (count / (count - 1.0)).powi(2)
}

/// A class's weight and weighted deviation, from which any one row can be removed.
///
/// The heaviest row is kept apart, because subtracting a row that outweighs all the
/// others would leave only rounding.
#[derive(Clone, Copy, Default)]
pub(crate) struct Company {
    heaviest: [f64; 2],
    rest: [f64; 2],
}

impl Company {
    pub(crate) fn of<U: Unit>(rows: &[Row<U>], centre: Centre) -> Self {
        let mut company = Self::default();
        rows.iter().for_each(|row| company.add(row.unit, centre));
        company
    }

    #[inline]
    pub(crate) fn add(&mut self, unit: impl Unit, centre: Centre) {
        let mut entry = sums(unit, centre);
        if entry[0] > self.heaviest[0] {
            std::mem::swap(&mut entry, &mut self.heaviest);
        }
        add(&mut self.rest, entry);
    }

    /// w·(x − mean of the others)² for a member, or `None` if it is alone.
    #[inline]
    pub(crate) fn error(&self, unit: impl Unit, centre: Centre) -> Option<f64> {
        let deviation = unit.deviation(centre);
        let entry: [f64; 2] = sums(unit, centre);
        let [weight, sum] = [0, 1].map(|at| self.rest[at] + (self.heaviest[at] - entry[at]));
        (weight > 0.0).then(|| unit.weight() * (deviation - sum / weight).powi(2))
    }

    /// The summed error of some members.
    pub(crate) fn errors<U: Unit>(&self, rows: &[Row<U>], centre: Centre) -> f64 {
        rows.iter().filter_map(|row| self.error(row.unit, centre)).sum()
    }
}

/// A class whose splits are to be compared by whole-row errors.
pub(crate) struct Parent<'a, U> {
    rows: &'a [Row<U>],
    centre: Centre,
    company: Company,
    error: f64,
}

impl<'a, U: Unit> Parent<'a, U> {
    pub(crate) fn new(rows: &'a [Row<U>], centre: Centre) -> Self {
        let company = Company::of(rows, centre);
        Self { rows, centre, company, error: company.errors(rows, centre) }
    }

    /// The fall in error from splitting by `level`. `levels` is empty before and after.
    pub(crate) fn gain(&self, levels: &mut [Company], level: impl Fn(&Row<U>) -> usize) -> f64 {
        let Self { rows, centre, .. } = *self;
        rows.iter().for_each(|row| levels[level(row)].add(row.unit, centre));
        let error = |row: &Row<U>| {
            let own = levels[level(row)].error(row.unit, centre);
            own.or_else(|| self.company.error(row.unit, centre))
        };
        let error: f64 = rows.iter().filter_map(error).sum();
        if levels.len() < rows.len() {
            levels.fill(Company::default());
        } else {
            rows.iter().for_each(|row| levels[level(row)] = Company::default());
        }
        self.error - error
    }
}
