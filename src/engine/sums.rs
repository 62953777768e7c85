//! Sums of deviations from a centre. Unlike moments, they add and subtract field by field.

use std::ops::{Add, AddAssign};

use crate::base::by_field;

/// What a table of levels holds for each level.
pub(super) trait LevelSums:
    Copy + Default + Add<Output = Self> + AddAssign + Send + Sync
{
}

/// Σ w and Σ w·d, for weights w and deviations d.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub(super) struct Linear {
    pub(super) weight: f64,
    pub(super) sum: f64,
}

/// Σ w, Σ w·d and Σ w·d².
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub(super) struct Quadratic {
    pub(super) weight: f64,
    pub(super) sum: f64,
    pub(super) squares: f64,
}

/// The sums of some rows as they are, and with each counted as often as the bootstrap drew it.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct BootstrapSums {
    pub(super) original: Linear,
    pub(super) drawn: Quadratic,
}

by_field!(Linear: weight, sum);
by_field!(Quadratic: weight, sum, squares);
by_field!(BootstrapSums: original, drawn);

impl Linear {
    /// The mean deviation. The tiny term in the divisor makes that of no rows 0, without a branch.
    #[inline]
    pub(super) fn mean(self) -> f64 {
        self.sum / (self.weight + f64::MIN_POSITIVE)
    }

    /// Σ w·d² − Σ w·(d − prediction)²: how far the squares fall when rows are predicted so.
    #[inline]
    pub(super) fn reduction(self, prediction: f64) -> f64 {
        prediction * (2.0 * self.sum - prediction * self.weight)
    }
}

impl Quadratic {
    #[inline]
    pub(super) fn linear(self) -> Linear {
        Linear { weight: self.weight, sum: self.sum }
    }

    #[inline]
    pub(super) fn times(self, factor: f64) -> Self {
        let Self { weight, sum, squares } = self;
        Self { weight: factor * weight, sum: factor * sum, squares: factor * squares }
    }
}

impl LevelSums for Linear {}
impl LevelSums for Quadratic {}
impl LevelSums for BootstrapSums {}
