//! The spike-and-slab prior of every effect. The effects share its mixture weights, and learn them from
//! each other (empirical Bayes).

use super::estimate::{SIZES, optional};
use super::shapes::SHAPES;
use crate::explain::constants::{
    CLEAR_ODDS, PSEUDO_ABSENT_INTERACTIONS, PSEUDO_COLUMNS, PSEUDO_CURVES, PSEUDO_FACTORS,
    SIZE_DECAY,
};

/// The weights of some alternatives: pseudo-counts, plus each effect's posterior probabilities.
#[derive(Clone)]
pub(super) struct MixtureWeights<const N: usize>([f64; N]);

impl<const N: usize> MixtureWeights<N> {
    /// The prior of an effect that has counted as `own`. That count is left out, so that no effect
    /// supports itself.
    pub(super) fn without(&self, own: &[f64; N]) -> [f64; N] {
        let counts: [f64; N] = std::array::from_fn(|at| self.0[at] - own[at]);
        let total: f64 = counts.iter().sum();
        counts.map(|count| count / total)
    }

    /// Replaces an effect's `own` count by its new `probabilities`, which are conditional on an event
    /// of the probability `given`.
    pub(super) fn recount(&mut self, own: &mut [f64; N], given: f64, probabilities: [f64; N]) {
        let new = probabilities.map(|probability| given * probability);
        self.0 = std::array::from_fn(|at| self.0[at] + (new[at] - own[at]));
        *own = new;
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Status {
    /// It is in with its inclusion probability.
    Free,
    /// A control, which is in whatever its Bayes factor.
    Forced,
    /// It is out, but its Bayes factor is kept up to date for a forward selection.
    Waiting,
    Dropped,
}

/// Whether one effect is in the model. A number's effect has up to three terms: its slope, the indicator
/// of its missing values, and its curve.
#[derive(Clone)]
pub(crate) struct Inclusion {
    pub(crate) columns: Vec<usize>,
    pub(crate) status: Status,
    /// The sum of its terms' log Bayes factors.
    pub(crate) log_bayes_factor: f64,
    /// The probabilities of absence and of presence, as they are counted.
    counted: [f64; 2],
}

#[derive(Clone)]
pub(crate) struct Prior {
    /// Absent or present, for effects of one, two and three columns.
    presence: Vec<MixtureWeights<2>>,
    /// Of slopes and of factors.
    pub(super) sizes: MixtureWeights<SIZES>,
    pub(super) factor_shapes: MixtureWeights<SHAPES>,
    /// Whether a number's effect is linear or curved.
    pub(super) curvature: MixtureWeights<2>,
    pub(super) curve_shapes: MixtureWeights<SHAPES>,
    pub(super) curve_sizes: MixtureWeights<SIZES>,
    pub(crate) effects: Vec<Inclusion>,
    /// The number of candidates of one, two and three columns.
    pub(crate) candidate_counts: Vec<usize>,
}

impl Prior {
    pub(super) fn new() -> Self {
        let sizes = MixtureWeights(std::array::from_fn(|size| SIZE_DECAY.powi(size as i32) / 2.0));
        Self {
            presence: vec![],
            sizes: sizes.clone(),
            factor_shapes: MixtureWeights(PSEUDO_FACTORS),
            curvature: MixtureWeights([1.0, 1.0]),
            curve_shapes: MixtureWeights(PSEUDO_CURVES),
            curve_sizes: sizes,
            effects: vec![],
            candidate_counts: vec![],
        }
    }

    /// Starts on the effects of one more column. All its `candidates` count as absent at first.
    pub(super) fn start_order(&mut self, candidates: usize) {
        let counted = candidates as f64;
        self.presence.push(MixtureWeights(if self.presence.is_empty() {
            [PSEUDO_COLUMNS + counted, PSEUDO_COLUMNS]
        } else {
            [PSEUDO_ABSENT_INTERACTIONS + 2.0 * counted, 1.0]
        }));
        self.candidate_counts.push(candidates);
    }

    /// Counts every column so far as present, until its Bayes factor is revised.
    pub(super) fn presume_present(&mut self) {
        for effect in &mut self.effects {
            self.presence[0].recount(&mut effect.counted, 1.0, [0.0, 1.0]);
        }
    }

    /// Adds one of the candidates, and returns its position among the effects.
    pub(super) fn add(&mut self, columns: Vec<usize>, status: Status) -> usize {
        self.effects.push(Inclusion {
            columns,
            status,
            log_bayes_factor: 0.0,
            counted: [1.0, 0.0],
        });
        self.effects.len() - 1
    }

    /// The inclusion probability of a candidate of this many `columns` that has not been added.
    pub(super) fn probability_of_new(&self, columns: usize, log_bayes_factor: f64) -> f64 {
        optional(self.presence[columns - 1].without(&[1.0, 0.0])[1], log_bayes_factor).1
    }

    /// The posterior inclusion probability of an effect.
    pub(crate) fn probability(&self, effect: usize) -> f64 {
        match self.status(effect) {
            Status::Free => self.effects[effect].counted[1],
            Status::Forced => 1.0,
            Status::Waiting | Status::Dropped => 0.0,
        }
    }

    pub(crate) fn status(&self, effect: usize) -> Status {
        self.effects[effect].status
    }

    /// Whether an effect's Bayes factor exceeds 2k²(m + 2), a Bonferroni bound for m candidates of k columns.
    pub(crate) fn is_clear(&self, effect: usize) -> bool {
        let Inclusion { columns, log_bayes_factor, .. } = &self.effects[effect];
        let order = columns.len();
        let bound = CLEAR_ODDS * (order * order * (self.candidate_counts[order - 1] + 2)) as f64;
        *log_bayes_factor > bound.ln()
    }

    /// Replaces the `old` log Bayes factor of one of an effect's terms, and returns the effect's new
    /// inclusion probability.
    pub(super) fn revise(&mut self, effect: usize, old: &mut f64, new: f64) -> f64 {
        let own = &mut self.effects[effect];
        own.log_bayes_factor += new - std::mem::replace(old, new);
        if own.status == Status::Free {
            let presence = &mut self.presence[own.columns.len() - 1];
            let (_, probability) =
                optional(presence.without(&own.counted)[1], own.log_bayes_factor);
            presence.recount(&mut own.counted, 1.0, [1.0 - probability, probability]);
        }
        self.probability(effect)
    }
}
