//! Sums of deviations from a centre. Unlike moments, they add and subtract place by place.

use std::fmt::Debug;
use std::ops::{Add, AddAssign, Sub};

use crate::base::by_field;

/// What a table of levels holds for each level.
pub(super) trait Sums:
    Copy + Debug + Default + Add<Output = Self> + AddAssign + Sub<Output = Self> + Send + Sync
{
    fn weight(self) -> f64;

    /// The sums after `shift` is added to every deviation.
    fn shifted(self, shift: f64) -> Self;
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

/// The sums of some rows as they are, and as a resample counts them.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Redrawn {
    pub(super) original: Linear,
    pub(super) drawn: Quadratic,
}

by_field!(Linear: weight, sum);
by_field!(Quadratic: weight, sum, squares);
by_field!(Redrawn: original, drawn);

impl Linear {
    /// The mean deviation. No rows have the sum 0, so the floor gives 0 without a branch.
    #[inline]
    pub(super) fn mean(self) -> f64 {
        self.sum / (self.weight + f64::MIN_POSITIVE)
    }

    /// Σ w·d² − Σ w·(d − guess)²: what it saves to guess these rows by `guess`, not by the centre.
    #[inline]
    pub(super) fn saved_by(self, guess: f64) -> f64 {
        guess * (2.0 * self.sum - guess * self.weight)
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

impl Sums for Linear {
    #[inline]
    fn weight(self) -> f64 {
        self.weight
    }

    fn shifted(self, shift: f64) -> Self {
        Self { weight: self.weight, sum: self.sum + self.weight * shift }
    }
}

impl Sums for Quadratic {
    #[inline]
    fn weight(self) -> f64 {
        self.weight
    }

    fn shifted(self, shift: f64) -> Self {
        let Linear { weight, sum } = self.linear().shifted(shift);
        Self { weight, sum, squares: self.squares + shift * (self.sum + sum) }
    }
}

impl Sums for Redrawn {
    #[inline]
    fn weight(self) -> f64 {
        self.original.weight
    }

    fn shifted(self, shift: f64) -> Self {
        Self { original: self.original.shifted(shift), drawn: self.drawn.shifted(shift) }
    }
}
