//! The gain of splitting one class, from the sums of each level: its between-level sum of squares,
//! or the fall in its leave-one-out error.

use super::gain_if_split;
use crate::base::moments::Centre;
use crate::engine::Objective;
use crate::engine::held_out::CountGain;
use crate::engine::rows::{Record, Row};
use crate::engine::sums::{BootstrapSums, LevelSums, Linear, Quadratic};

/// Which sums a level needs, and the gain that follows from them.
pub(super) trait Scoring: Copy + Sync {
    type Sums: LevelSums;

    /// What `row` adds to its level, in a class whose mean is `centre`.
    fn sums<R: Record>(self, row: &Row<R>, centre: Centre) -> Self::Sums;

    /// `levels` holds each occupied level of the class once, and may hold empty ones.
    fn gain(self, levels: impl Iterator<Item = Self::Sums>) -> f64;
}

/// The squares between the levels.
#[derive(Clone, Copy)]
pub(super) struct InSample;

impl Scoring for InSample {
    type Sums = Linear;

    #[inline]
    fn sums<R: Record>(self, row: &Row<R>, centre: Centre) -> Linear {
        row.record.sums(centre).linear()
    }

    #[inline]
    fn gain(self, levels: impl Iterator<Item = Linear>) -> f64 {
        let mut occupied = 0;
        let mut between = 0.0;
        for level in levels {
            occupied += usize::from(level.weight > 0.0);
            between += level.sum * level.mean();
        }
        gain_if_split(occupied, between)
    }
}

/// The fall in error with one count held out.
#[derive(Clone, Copy)]
pub(super) struct OneCountOut;

impl Scoring for OneCountOut {
    type Sums = Quadratic;

    #[inline]
    fn sums<R: Record>(self, row: &Row<R>, centre: Centre) -> Quadratic {
        row.record.sums(centre)
    }

    #[inline]
    fn gain(self, levels: impl Iterator<Item = Quadratic>) -> f64 {
        let mut occupied = 0;
        let mut count = 0.0;
        let mut gain = CountGain::default();
        for level in levels {
            occupied += usize::from(level.weight > 0.0);
            count += level.weight;
            gain.add(level.weight, level, level.linear().mean());
        }
        gain_if_split(occupied, gain.in_class_of(count))
    }
}

/// Either of those in a bootstrap resample. The means come from the original rows, and each row's
/// error counts as often as the row was drawn.
#[derive(Clone, Copy)]
pub(super) struct Bootstrap<'a> {
    pub(super) objective: Objective,
    pub(super) draws: &'a [f64],
}

impl Scoring for Bootstrap<'_> {
    type Sums = BootstrapSums;

    #[inline]
    fn sums<R: Record>(self, row: &Row<R>, centre: Centre) -> BootstrapSums {
        let sums = row.record.sums(centre);
        BootstrapSums { original: sums.linear(), drawn: sums.times(self.draws[row.index as usize]) }
    }

    #[inline]
    fn gain(self, levels: impl Iterator<Item = BootstrapSums>) -> f64 {
        let mut occupied = 0;
        let mut count = 0.0;
        let mut in_sample = 0.0;
        let mut held_out = CountGain::default();
        for BootstrapSums { original, drawn } in levels {
            occupied += usize::from(original.weight > 0.0);
            count += original.weight;
            match self.objective {
                Objective::InSample => in_sample += drawn.linear().reduction(original.mean()),
                Objective::HeldOut => held_out.add(original.weight, drawn, original.mean()),
            }
        }
        match self.objective {
            Objective::InSample => gain_if_split(occupied, in_sample),
            Objective::HeldOut => gain_if_split(occupied, held_out.in_class_of(count)),
        }
    }
}
