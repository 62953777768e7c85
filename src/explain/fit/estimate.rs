//! What every term shares: a few sizes of effect, and Bayes' rule over them.
//!
//! Given its size, a term has a normal prior, and its estimate is the posterior mean. Each size then counts
//! by its posterior probability, which makes the prior a scale mixture of normals.

use crate::explain::totals::add_times;

/// The number of sizes. They are filtered side by side, in the lanes of one vector.
pub(super) const SIZES: usize = 8;
pub(super) type BySize = [f64; SIZES];
pub(super) const EVEN_SIZES: BySize = [1.0 / SIZES as f64; SIZES];

/// What the rows can resolve.
pub(crate) struct Resolution {
    /// The variance of a residual of weight 1, and the degrees of freedom of that estimate.
    pub(crate) noise: f64,
    pub(super) df: f64,
    /// Each size of effect, as the ratio of its variance to the noise.
    pub(super) ratios: BySize,
    /// Shifts with a smaller weighted sum of squares than this are not worth listing.
    pub(crate) least_listed: f64,
    /// The number of rows, each counted with its frequency.
    pub(crate) row_count: f64,
}

/// A centred shift for each cell, given that there is an effect.
#[derive(Default)]
pub(crate) struct Estimate {
    /// The logarithm of the Bayes factor against no effect.
    pub(super) log_bayes_factor: f64,
    pub(super) shifts: Vec<f64>,
    /// How far each cell's shift follows a change in its own sum. A row's leverage, in the usual
    /// sense, is this times its weight.
    pub(super) leverages: Vec<f64>,
    /// The points below which a curve jumps.
    pub(super) jumps: Vec<usize>,
}

impl Estimate {
    pub(super) fn zero(cells: usize) -> Self {
        Self { shifts: vec![0.0; cells], leverages: vec![0.0; cells], ..Self::default() }
    }

    /// Adds an `other` estimate that has this `probability`.
    pub(super) fn add(&mut self, probability: f64, other: &Self) {
        add_times(&mut self.shifts, probability, &other.shifts);
        add_times(&mut self.leverages, probability, &other.leverages);
    }
}

/// Bayes' rule for some alternatives: the log Bayes factor of their mixture, and the probability of each.
pub(super) fn posterior<const N: usize>(
    prior: [f64; N],
    log_bayes_factor: [f64; N],
) -> (f64, [f64; N]) {
    let best = log_bayes_factor.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    let terms: [f64; N] = std::array::from_fn(|at| prior[at] * (log_bayes_factor[at] - best).exp());
    let sum: f64 = terms.iter().sum();
    (best + sum.ln(), terms.map(|term| term / sum))
}

/// For a term that is as likely to be there as not: the log Bayes factor of that mixture, and the posterior
/// probability of the term.
pub(super) fn optional(log_bayes_factor: f64) -> (f64, f64) {
    let (whole, [_, present]) = posterior([0.5; 2], [0.0, log_bayes_factor]);
    (whole, present)
}

/// ln(x − 1) from ln x. Where each of several terms is optional, it takes out the case of none.
pub(super) fn less_one(logarithm: f64) -> f64 {
    logarithm + (-(-logarithm).exp_m1()).max(1e-300).ln()
}

/// One regressor x, whose coefficient has a prior variance of the size of the effect.
pub(super) struct Direction {
    /// Σ w·x·residual.
    pub(super) score: f64,
    /// Σ w·x².
    pub(super) information: f64,
}

impl Direction {
    /// The log Bayes factor of some orthogonal `directions` that share a size, and the probability of each size.
    ///
    /// For the ratio ρ of prior variance to noise, each adds ½·(ρ·s²/(1 + ρ·I)/noise − ln(1 + ρ·I)).
    pub(super) fn weigh(
        directions: &[Self],
        resolution: &Resolution,
        prior: BySize,
    ) -> (f64, BySize) {
        let mut explained = [0.0; SIZES];
        let mut occam = OccamFactors::new();
        for Self { score, information } in directions {
            let shrinkages = resolution.ratios.map(|ratio| 1.0 / (1.0 + ratio * information));
            for size in 0..SIZES {
                explained[size] += resolution.ratios[size] * shrinkages[size] * score * score;
            }
            occam.multiply(&shrinkages);
        }
        posterior(
            prior,
            occam.log_bayes_factor(
                explained.map(|squares| squares / resolution.noise),
                [1.0; SIZES],
            ),
        )
    }

    /// The posterior mean of the coefficient for each unit of the score.
    pub(super) fn leverage(&self, resolution: &Resolution, sizes: &BySize) -> f64 {
        let by_size = resolution.ratios.iter().zip(sizes);
        by_size
            .map(|(ratio, probability)| probability * ratio / (1.0 + ratio * self.information))
            .sum()
    }
}

/// For each size, a product of many shrinkages: the price of its degrees of freedom.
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
        self.products = std::array::from_fn(|at| self.products[at] * shrinkages[at]);
        if self.products[SIZES - 1] < 1e-200 {
            *self = Self { logarithms: self.logarithms(), ..Self::new() };
        }
    }

    #[inline(never)]
    fn logarithms(self) -> BySize {
        std::array::from_fn(|at| self.logarithms[at] + self.products[at].ln())
    }

    /// The log Bayes factor of each size, from the squares that it has `explained` over the noise, and from a
    /// `last` factor, which may be above 1.
    #[inline(never)]
    pub(super) fn log_bayes_factor(mut self, explained: BySize, last: BySize) -> BySize {
        self.products = std::array::from_fn(|at| self.products[at] * last[at]);
        let logarithms = self.logarithms();
        std::array::from_fn(|at| (explained[at] + logarithms[at]) / 2.0)
    }
}
