//! What every smoother shares: a few sizes of effect, and the average over them and over shapes.
//!
//! Given its size, an effect has a normal prior, and its estimate is the posterior mean. Each size
//! and shape then counts by its posterior probability (Bayesian model averaging).

/// The number of sizes. They are filtered side by side, in the lanes of one vector.
pub(super) const SIZES: usize = 8;
pub(super) type BySize = [f64; SIZES];
pub(super) const EVEN_SIZES: BySize = [1.0 / SIZES as f64; SIZES];

/// What the rows can resolve.
#[derive(Clone, Copy)]
pub(super) struct Resolution {
    /// The variance of a residual of weight 1.
    pub(super) noise: f64,
    /// Each size of effect, as the ratio of its variance to the noise.
    pub(super) ratios: BySize,
    /// Shifts of less variance than this are not worth listing.
    pub(super) least_variance: f64,
    /// The number of rows, each counted with its frequency.
    pub(super) row_count: f64,
}

/// A centred shift for each cell, given that there is an effect.
#[derive(Clone)]
pub(super) struct Estimate {
    /// The logarithm of the Bayes factor against no effect.
    pub(super) evidence: f64,
    pub(super) shifts: Vec<f64>,
    /// How far each cell's shift follows a change in its own sum. A row's leverage, in the usual
    /// sense, is this times its weight.
    pub(super) leverages: Vec<f64>,
    /// The posterior probability of each size. A shape that has no size leaves these at 0.
    pub(super) sizes: BySize,
}

impl Estimate {
    /// What a shape gives that these cells cannot have.
    pub(super) fn impossible(cells: usize) -> Self {
        let [shifts, leverages] = [0; 2].map(|_| vec![0.0; cells]);
        Self { evidence: f64::NEG_INFINITY, shifts, leverages, sizes: [0.0; SIZES] }
    }

    /// The average of the `shapes`' estimates, and the posterior probability of each shape.
    /// The `prior` is rescaled to the shapes that are possible.
    pub(super) fn average<const N: usize>(shapes: [Self; N], prior: [f64; N]) -> (Self, [f64; N]) {
        let mut all = Self::impossible(shapes[0].shifts.len());
        let is_possible = |at: &usize| shapes[*at].evidence > f64::NEG_INFINITY;
        let possible: f64 = (0..N).filter(is_possible).map(|at| prior[at]).sum();
        if possible == 0.0 {
            return (all, [0.0; N]);
        }
        let evidence = std::array::from_fn(|at| shapes[at].evidence);
        let chances;
        (all.evidence, chances) = posterior(prior.map(|chance| chance / possible), evidence);
        for (shape, &chance) in shapes.iter().zip(&chances).filter(|(_, chance)| **chance > 0.0) {
            add_times(&mut all.shifts, chance, &shape.shifts);
            add_times(&mut all.leverages, chance, &shape.leverages);
            add_times(&mut all.sizes, chance, &shape.sizes);
        }
        (all, chances)
    }

    /// Adds `chance` times an estimate that was made from what this one leaves.
    pub(super) fn add(&mut self, later: &Self, chance: f64, weights: &[f64]) {
        for (cell, weight) in weights.iter().enumerate() {
            let passed_on = (1.0 - weight * self.leverages[cell]).max(0.0);
            self.leverages[cell] += chance * passed_on * later.leverages[cell];
        }
        add_times(&mut self.shifts, chance, &later.shifts);
    }
}

pub(super) fn add_times(sums: &mut [f64], factor: f64, terms: &[f64]) {
    sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += factor * term);
}

/// Bayes' rule for some alternatives: their joint evidence, and the probability of each.
pub(super) fn posterior<const N: usize>(prior: [f64; N], evidence: [f64; N]) -> (f64, [f64; N]) {
    let best = evidence.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    let parts: [f64; N] = std::array::from_fn(|at| prior[at] * (evidence[at] - best).exp());
    let sum: f64 = parts.iter().sum();
    (best + sum.ln(), parts.map(|part| part / sum))
}

/// The evidence for a whole in which a part of this `evidence` is present with the `prior` chance,
/// and the posterior chance that it is.
pub(super) fn optional(prior: f64, evidence: f64) -> (f64, f64) {
    let (whole, [_, present]) = posterior([1.0 - prior, prior], [0.0, evidence]);
    (whole, present)
}

/// ln(x − 1) from ln x. Where each of several parts is optional, it takes out the case of none.
pub(super) fn less_one(logarithm: f64) -> f64 {
    logarithm + (-(-logarithm).exp_m1()).max(1e-300).ln()
}

/// One regressor x, whose coefficient has a prior variance of the size of the effect.
#[derive(Clone, Copy)]
pub(super) struct Direction {
    /// Σ w·x·residual.
    pub(super) score: f64,
    /// Σ w·x².
    pub(super) information: f64,
}

impl Direction {
    /// The evidence of some orthogonal `directions` that share a size, and the chance of each size.
    pub(super) fn weigh(
        directions: &[Self],
        resolution: &Resolution,
        prior: BySize,
    ) -> (f64, BySize) {
        let (mut explained, mut occam) = ([0.0; SIZES], OccamFactors::new());
        for Self { score, information } in directions {
            let shrinkages = resolution.ratios.map(|ratio| 1.0 / (1.0 + ratio * information));
            for size in 0..SIZES {
                explained[size] += resolution.ratios[size] * shrinkages[size] * score * score;
            }
            occam.multiply(&shrinkages);
        }
        posterior(
            prior,
            occam.evidence(explained.map(|squares| squares / resolution.noise), [1.0; SIZES]),
        )
    }

    /// The posterior mean of the coefficient for each unit of the score.
    pub(super) fn leverage(self, resolution: &Resolution, sizes: &BySize) -> f64 {
        let by_size = resolution.ratios.iter().zip(sizes);
        by_size.map(|(ratio, chance)| chance * ratio / (1.0 + ratio * self.information)).sum()
    }
}

/// For each size, a product of many shrinkages: the price that it pays for its freedom.
#[derive(Clone, Copy)]
pub(super) struct OccamFactors {
    products: BySize,
    logarithms: BySize,
}

impl OccamFactors {
    pub(super) fn new() -> Self {
        Self { products: [1.0; SIZES], logarithms: [0.0; SIZES] }
    }

    /// Logarithms are slow, so they wait until the largest size's product is about to underflow.
    #[inline(always)]
    pub(super) fn multiply(&mut self, shrinkages: &BySize) {
        (0..SIZES).for_each(|at| self.products[at] *= shrinkages[at]);
        if self.products[SIZES - 1] < 1e-200 {
            *self = Self { logarithms: self.logarithms(), ..Self::new() };
        }
    }

    #[inline(never)]
    fn logarithms(self) -> BySize {
        std::array::from_fn(|at| self.logarithms[at] + self.products[at].ln())
    }

    /// The evidence for each size, from the squares that it has `explained` over the noise, and from a
    /// `last` factor, which may be above 1.
    #[inline(never)]
    pub(super) fn evidence(mut self, explained: BySize, last: BySize) -> BySize {
        (0..SIZES).for_each(|at| self.products[at] *= last[at]);
        let logarithms = self.logarithms();
        std::array::from_fn(|at| (explained[at] + logarithms[at]) / 2.0)
    }
}

/// The sum over the sizes, in an order that suits a vector.
#[inline(always)]
pub(super) fn total(terms: BySize) -> f64 {
    ((terms[0] + terms[4]) + (terms[2] + terms[6]))
        + ((terms[1] + terms[5]) + (terms[3] + terms[7]))
}
