//! When a term must be refitted: while it still moves, or once the others have moved a good deal.

/// A term has settled once it moves by this fraction of the least variance worth listing.
pub(super) const SETTLED: f64 = 0.1;

/// What one step of backfitting did.
#[derive(Default)]
pub(super) struct Step {
    /// The variance of the change in the linear predictors.
    pub(super) moved: f64,
    /// The least variance that is worth listing for this term.
    pub(super) least_variance: f64,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Pace {
    /// How far all the terms had moved when this one settled.
    settled_at: Option<f64>,
}

impl Pace {
    /// The pace after a `step`, which is added to how far all the terms have `moved`.
    pub(super) fn after(step: Step, moved: &mut f64) -> Self {
        *moved += step.moved;
        Self { settled_at: (step.moved <= SETTLED * step.least_variance).then_some(*moved) }
    }

    /// A settled term is due again once the others have moved by the variance `waking`.
    pub(super) fn is_due(self, moved: f64, waking: f64) -> bool {
        self.settled_at.is_none_or(|then| moved - then > waking)
    }
}
