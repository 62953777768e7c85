//! The spike-and-slab prior of every effect. The effects learn its inclusion probability from each other
//! (empirical Bayes), and the linear terms their sizes too.

use std::cell::Cell;

use super::estimate::{BySize, optional};
use super::sandwich::Discount;
use crate::explain::constants::{
    CLEAR_ODDS, LEAST_ODDS_OF_INTERACTION, PSEUDO_ABSENT_INTERACTIONS, PSEUDO_COLUMNS,
    PSEUDO_SIZES, SIZE_PRIOR,
};

/// With this log Bayes factor, after its discount, a term's sandwich variance is not worth renewing.
const CERTAIN: f64 = 50.0;
/// Nor is it while the log Bayes factor stays within this fraction of what it was.
const DRIFT: f64 = 0.3;

/// The candidates of some number of columns.
#[derive(Clone)]
pub(crate) struct Family {
    pub(crate) candidates: usize,
    /// The expected number that are present, and the number of them all, both with their pseudo-counts.
    present: f64,
    all: f64,
}

impl Family {
    /// The prior log odds of a candidate that is not counted as present.
    fn log_odds(&self) -> f64 {
        (self.present / (self.all - 1.0 - self.present)).ln()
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
    /// Its inclusion probability, as its family counts it.
    counted: f64,
}

/// One term's part in the Bayes factor of its effect.
#[derive(Clone, Default)]
pub(super) struct Evidence {
    log_bayes_factor: f64,
    /// Its last discount, and the log Bayes factor that this was for.
    discount: Cell<Option<(Discount, f64)>>,
}

impl Evidence {
    /// The discount for a new `log_bayes_factor`, unless that shows nothing. To `renew` it takes passes over the
    /// rows, which are spared for a term that is certain already, or that has hardly changed.
    pub(super) fn discount_for(
        &self,
        log_bayes_factor: f64,
        renew: impl FnOnce() -> Discount,
    ) -> Option<Discount> {
        (log_bayes_factor > 0.0).then(|| {
            let holds = |(_, then): &(Discount, f64)| {
                self.log_bayes_factor > CERTAIN
                    || (log_bayes_factor - then).abs() < DRIFT * (1.0 + then)
            };
            let last =
                self.discount.get().filter(holds).unwrap_or_else(|| (renew(), log_bayes_factor));
            self.discount.set(Some(last));
            last.0
        })
    }
}

#[derive(Clone, Default)]
pub(crate) struct Prior {
    pub(crate) effects: Vec<Inclusion>,
    /// The effects of one, two and three columns.
    pub(crate) families: Vec<Family>,
    /// The linear terms' posterior probabilities of each size, added up.
    pub(super) size_counts: BySize,
}

impl Prior {
    /// Starts on the effects of one more column. All its `candidates` count as absent at first.
    pub(super) fn add_family(&mut self, candidates: usize) {
        let count = candidates as f64;
        let (present, absent) = match self.families[..] {
            [] => (PSEUDO_COLUMNS, PSEUDO_COLUMNS + count),
            _ => (1.0, PSEUDO_ABSENT_INTERACTIONS + 2.0 * count),
        };
        self.families.push(Family { candidates, present, all: present + absent });
    }

    /// The prior of a linear term's size. Its `own` count is left out, so that it does not support itself.
    pub(super) fn sizes(&self, own: &BySize) -> BySize {
        let counts: BySize = std::array::from_fn(|at| {
            PSEUDO_SIZES * SIZE_PRIOR[at] + self.size_counts[at] - own[at]
        });
        counts.map(|count| count / counts.iter().sum::<f64>())
    }

    /// Counts every column so far as present, until its Bayes factor is revised.
    pub(super) fn presume_present(&mut self) {
        for effect in &mut self.effects {
            effect.counted = 1.0;
            self.families[0].present += 1.0;
        }
    }

    /// Adds one of the candidates, and returns its position among the effects.
    pub(super) fn add(&mut self, columns: Vec<usize>, status: Status) -> usize {
        self.effects.push(Inclusion { columns, status, log_bayes_factor: 0.0, counted: 0.0 });
        self.effects.len() - 1
    }

    /// The log Bayes factor from which a candidate of the newest family is worth fitting.
    pub(super) fn least_worth_fitting(&self) -> f64 {
        LEAST_ODDS_OF_INTERACTION.ln() - self.families[self.families.len() - 1].log_odds()
    }

    /// The posterior inclusion probability of an effect.
    pub(crate) fn probability(&self, effect: usize) -> f64 {
        match self.status(effect) {
            Status::Free => self.effects[effect].counted,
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
        let bound = CLEAR_ODDS * (order * order * (self.families[order - 1].candidates + 2)) as f64;
        *log_bayes_factor > bound.ln()
    }

    /// Replaces the `evidence` of one of an effect's terms, and returns the effect's new inclusion probability.
    pub(super) fn revise(
        &mut self,
        effect: usize,
        evidence: &mut Evidence,
        log_bayes_factor: f64,
    ) -> f64 {
        let own = &mut self.effects[effect];
        own.log_bayes_factor += log_bayes_factor - evidence.log_bayes_factor;
        evidence.log_bayes_factor = log_bayes_factor;
        if own.status == Status::Free {
            // Its own count is left out, so that no effect supports itself.
            let family = &mut self.families[own.columns.len() - 1];
            family.present -= own.counted;
            own.counted = optional(own.log_bayes_factor + family.log_odds()).1;
            family.present += own.counted;
        }
        self.probability(effect)
    }
}
