//! The mixture that is every effect's prior. The effects share its weights, and learn them from each
//! other (empirical Bayes).

use super::bend::SHAPES;
use super::estimate::{SIZES, optional};
use crate::explain::constants::{
    EVIDENCE_OF_NOTHING, IMAGINED_BENDS, IMAGINED_COLUMNS, IMAGINED_JOINT_TABLES, IMAGINED_LABELS,
    SIZE_DECAY,
};

/// The weights of some alternatives: imagined counts, plus each effect's posterior probabilities.
#[derive(Clone)]
pub(super) struct Shared<const N: usize>([f64; N]);

impl<const N: usize> Shared<N> {
    /// The prior of an effect that has counted as `own`. That count is left out, so that no effect
    /// is its own evidence.
    pub(super) fn without(&self, own: &[f64; N]) -> [f64; N] {
        let counts: [f64; N] = std::array::from_fn(|at| self.0[at] - own[at]);
        let total: f64 = counts.iter().sum();
        counts.map(|count| count / total)
    }

    /// Replaces an effect's `own` count by its new `chances`, which hold with the chance `given`.
    pub(super) fn recount(&mut self, own: &mut [f64; N], given: f64, chances: [f64; N]) {
        let new = chances.map(|chance| given * chance);
        self.0 = std::array::from_fn(|at| self.0[at] + (new[at] - own[at]));
        *own = new;
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Standing {
    Free,
    /// A control, which is in whatever its evidence.
    Forced,
    /// It is out, but its evidence is kept up to date.
    Waiting,
    Dropped,
}

/// Whether one effect is there. It may have several parts: lines, and a table or a bend.
#[derive(Clone)]
pub(super) struct Belief {
    pub(super) columns: Vec<usize>,
    pub(super) standing: Standing,
    /// The sum of its parts' evidence.
    pub(super) evidence: f64,
    /// The chances of no effect and of one, as they are counted.
    counted: [f64; 2],
}

#[derive(Clone)]
pub(super) struct Prior {
    /// No effect or some, for effects of one, two and three columns.
    presence: Vec<Shared<2>>,
    /// Of slopes and of labels.
    pub(super) sizes: Shared<SIZES>,
    pub(super) label_shapes: Shared<2>,
    /// No bend or some.
    pub(super) bent: Shared<2>,
    pub(super) bend_shapes: Shared<SHAPES>,
    pub(super) bend_sizes: Shared<SIZES>,
    pub(super) beliefs: Vec<Belief>,
    /// The number of candidates of one, two and three columns.
    pub(super) rivals: Vec<usize>,
}

impl Prior {
    pub(super) fn new() -> Self {
        let sizes = Shared(std::array::from_fn(|size| SIZE_DECAY.powi(size as i32) / 2.0));
        Self {
            presence: vec![],
            sizes: sizes.clone(),
            label_shapes: Shared(IMAGINED_LABELS),
            bent: Shared([1.0, 1.0]),
            bend_shapes: Shared(IMAGINED_BENDS),
            bend_sizes: sizes,
            beliefs: vec![],
            rivals: vec![],
        }
    }

    /// Opens the contest for effects of one more column. All its `rivals` start as absent.
    pub(super) fn open(&mut self, rivals: usize) {
        let [absent, present] = match self.rivals[..] {
            [] => IMAGINED_COLUMNS,
            _ => [IMAGINED_JOINT_TABLES[0] + rivals as f64, IMAGINED_JOINT_TABLES[1]],
        };
        self.presence.push(Shared([absent + rivals as f64, present]));
        self.rivals.push(rivals);
    }

    /// Counts every column so far as present, until its evidence is revised.
    pub(super) fn presume_present(&mut self) {
        for belief in &mut self.beliefs {
            self.presence[0].recount(&mut belief.counted, 1.0, [0.0, 1.0]);
        }
    }

    /// Adds the belief in one of the rivals, and returns its position.
    pub(super) fn add(&mut self, columns: Vec<usize>, standing: Standing) -> usize {
        self.beliefs.push(Belief { columns, standing, evidence: 0.0, counted: [1.0, 0.0] });
        self.beliefs.len() - 1
    }

    /// The posterior chance of a rival by this many `columns` that has not been added.
    pub(super) fn chance_of_new(&self, columns: usize, evidence: f64) -> f64 {
        optional(self.presence[columns - 1].without(&[1.0, 0.0])[1], evidence).1
    }

    /// The posterior chance that the effect is in the fit.
    pub(super) fn chance(&self, effect: usize) -> f64 {
        match self.beliefs[effect].standing {
            Standing::Free => self.beliefs[effect].counted[1],
            Standing::Forced => 1.0,
            Standing::Waiting | Standing::Dropped => 0.0,
        }
    }

    /// Replaces the `old` evidence of one of an effect's parts, and returns the effect's new chance.
    pub(super) fn revise(&mut self, effect: usize, old: &mut f64, new: f64) -> f64 {
        let belief = &mut self.beliefs[effect];
        belief.evidence += new - std::mem::replace(old, new);
        if belief.standing == Standing::Free {
            let presence = &mut self.presence[belief.columns.len() - 1];
            let (_, chance) = optional(presence.without(&belief.counted)[1], belief.evidence);
            presence.recount(&mut belief.counted, 1.0, [1.0 - chance, chance]);
        }
        self.chance(effect)
    }
}

/// How far a part's evidence can be trusted.
#[derive(Clone, Copy)]
pub(super) struct Doubt {
    /// The sandwich variance along the part over the model's, or 1 if it is less.
    pub(super) inflation: f64,
    /// The effective number of independent units that carry the part.
    pub(super) freedom: f64,
}

impl Doubt {
    /// The evidence of a normal model, as it would be if the noise had to be estimated from the
    /// units that carry the effect: z²/2 becomes (ν/2)·ln(1 + z²/ν), as for Student's t. So a few
    /// wild rows can show little, however wild they are.
    pub(super) fn discounted(self, evidence: f64) -> f64 {
        let shown = evidence - EVIDENCE_OF_NOTHING;
        match shown > 0.0 {
            true => {
                EVIDENCE_OF_NOTHING
                    + self.freedom / 2.0 * (2.0 * shown / self.inflation / self.freedom).ln_1p()
            }
            false => evidence,
        }
    }
}
