//! Shrinkage by empirical Bayes: from the residuals' totals in some cells to a shift for each.
//!
//! The true shifts get a normal prior whose variance is chosen by restricted maximum likelihood
//! (REML). The estimate is their posterior mean, also known as the best linear unbiased predictor.

/// Fisher scoring is exact in one step for cells of equal weight, and settles in a few otherwise.
const SCORING_STEPS: usize = 4;

/// Σ w and Σ w·residual for each cell of a table.
#[derive(Clone)]
pub(super) struct Totals {
    pub(super) weights: Vec<f64>,
    pub(super) sums: Vec<f64>,
}

impl Totals {
    /// The totals of rows that have just these `values` in their cells.
    pub(super) fn of_values(values: &[f64], weights: &[f64]) -> Self {
        let sums = values.iter().zip(weights).map(|(value, weight)| value * weight).collect();
        Self { weights: weights.to_vec(), sums }
    }

    pub(super) fn weight(&self) -> f64 {
        self.weights.iter().sum()
    }

    /// The mean in each cell, or 0 in an empty one.
    pub(super) fn means(&self) -> Vec<f64> {
        self.cells().map(|(weight, sum)| if weight > 0.0 { sum / weight } else { 0.0 }).collect()
    }

    pub(super) fn cells(&self) -> impl Iterator<Item = (f64, f64)> + Clone {
        self.weights.iter().copied().zip(self.sums.iter().copied())
    }

    /// Adds `factor` times its cell's shift to every residual.
    pub(super) fn add(&mut self, shifts: &[f64], factor: f64) {
        for ((sum, weight), shift) in self.sums.iter_mut().zip(&self.weights).zip(shifts) {
            *sum += factor * weight * shift;
        }
    }

    /// Subtracts the mean of all the residuals from each.
    pub(super) fn centre(&mut self) {
        let mean = self.sums.iter().sum::<f64>() / self.weight();
        self.sums.iter_mut().zip(&self.weights).for_each(|(sum, weight)| *sum -= weight * mean);
    }

    /// The weighted mean square of `shifts`, which is their variance if they are centred.
    pub(super) fn mean_square(&self, shifts: &[f64]) -> f64 {
        dot(&Self::of_values(shifts, &self.weights).sums, shifts) / self.weight()
    }
}

pub(super) fn dot(left: &[f64], right: &[f64]) -> f64 {
    left.iter().zip(right).map(|(left, right)| left * right).sum()
}

/// Subtracts the weighted mean from `shifts`.
pub(super) fn centre(shifts: &mut [f64], weights: &[f64]) {
    let mean = dot(shifts, weights) / weights.iter().sum::<f64>();
    shifts.iter_mut().for_each(|shift| *shift -= mean);
}

/// What the rows can resolve.
#[derive(Clone, Copy)]
pub(super) struct Resolution {
    /// The variance of a residual of weight 1.
    pub(super) noise: f64,
    /// Shifts of less variance than this are not worth listing.
    pub(super) least_variance: f64,
    /// The number of rows, each counted with its frequency.
    pub(super) row_count: f64,
}

/// A centred shift for each cell, and how well the rows support them.
#[derive(Clone)]
pub(super) struct Estimate {
    /// Twice the log of the likelihood ratio against no effect. It is on the scale of χ².
    pub(super) evidence: f64,
    pub(super) shifts: Vec<f64>,
    /// How far each cell's shift follows a change in its own sum. A row's leverage, in the usual
    /// sense, is this times its weight.
    pub(super) leverages: Vec<f64>,
}

impl Estimate {
    pub(super) fn zero(cells: usize) -> Self {
        Self { evidence: 0.0, shifts: vec![0.0; cells], leverages: vec![0.0; cells] }
    }

    /// Adds an estimate that was made from what this one leaves.
    pub(super) fn add(&mut self, later: &Self, weights: &[f64]) {
        self.evidence += later.evidence;
        for (cell, weight) in weights.iter().enumerate() {
            let passed_on = (1.0 - weight * self.leverages[cell]).max(0.0);
            self.leverages[cell] += passed_on * later.leverages[cell];
            self.shifts[cell] += later.shifts[cell];
        }
    }

    /// A shrunk multiple of a centred `pattern`.
    pub(super) fn along(pattern: &[f64], totals: &Totals, noise: f64) -> Self {
        let information = totals.mean_square(pattern) * totals.weight();
        let slope = Slope::new(dot(pattern, &totals.sums), information, noise);
        Self {
            evidence: slope.evidence,
            shifts: pattern.iter().map(|value| slope.value * value).collect(),
            leverages: pattern.iter().map(|value| slope.leverage * value * value).collect(),
        }
    }

    /// Shifts that are independent under the prior, as in a one-way random-effects model.
    /// `totals` must be centred, and `ratio` is the prior's variance over the noise's.
    pub(super) fn independent(totals: &Totals, ratio: f64, noise: f64) -> Self {
        if ratio == 0.0 {
            return Self::zero(totals.sums.len());
        }
        // The part of each cell's own mean that is given up.
        let shrinkages = Vec::from_iter(totals.weights.iter().map(|w| 1.0 / (1.0 + ratio * w)));
        let (weight, precision) = (totals.weight(), dot(&shrinkages, &totals.weights));
        let prior_mean = dot(&shrinkages, &totals.sums) / precision;
        let shift = |(shrinkage, sum): (&f64, &f64)| shrinkage * (prior_mean + ratio * sum);
        let shifts = Vec::from_iter(shrinkages.iter().zip(&totals.sums).map(shift));
        let leverage =
            |&shrinkage: &f64| shrinkage * (ratio + shrinkage / precision) - 1.0 / weight;
        // One logarithm serves eight cells, whose product cannot underflow.
        let logs = shrinkages.chunks(8).map(|chunk| chunk.iter().product::<f64>().ln());
        let occam_factor = logs.sum::<f64>() - (precision / weight).ln();
        Self {
            evidence: dot(&shifts, &totals.sums) / noise + occam_factor,
            shifts,
            leverages: shrinkages.iter().map(leverage).collect(),
        }
    }
}

/// The REML estimate of the variance of independent cells, over that of the noise.
/// `totals` must be centred.
pub(super) fn variance_ratio(totals: &Totals, noise: f64) -> f64 {
    // The likelihood may have a second peak at 0, so the search starts from above.
    let mut ratio = dot(&totals.means(), &totals.sums) / totals.weight() / noise;
    for _ in 0..SCORING_STEPS {
        // Σ p, Σ p² and Σ p³ over the precisions p of the cells' means m, then Σ pm, Σ p²m, Σ p²m².
        let [mut p, mut pp, mut ppp, mut pm, mut ppm, mut ppmm] = [0.0; 6];
        for (weight, sum) in totals.cells().filter(|&(weight, _)| weight > 0.0) {
            let shrinkage = 1.0 / (1.0 + ratio * weight);
            let (precision, score) = (shrinkage * weight, shrinkage * sum);
            (p, pp, ppp) = (p + precision, pp + precision.powi(2), ppp + precision.powi(3));
            (pm, ppm, ppmm) = (pm + score, ppm + precision * score, ppmm + score * score);
        }
        let mean = pm / p;
        let slope = (ppmm - mean * (2.0 * ppm - mean * pp)) / noise - (p - pp / p);
        let information = pp - 2.0 * ppp / p + (pp / p).powi(2);
        ratio += slope / information;
        // One cell alone has no information, and the ratio is then not a number.
        if !(information > 1e-14 * pp && ratio > 0.0) {
            return 0.0;
        }
    }
    ratio
}

/// One regression coefficient, shrunk by the factor 1 − 1/t², or to 0 if t² is below 1.
#[derive(Clone, Copy, Default)]
pub(super) struct Slope {
    pub(super) evidence: f64,
    pub(super) value: f64,
    /// The value for each unit of the score.
    pub(super) leverage: f64,
}

impl Slope {
    /// For a regressor x, the `score` is Σ w·x·residual and the `information` Σ w·x².
    pub(super) fn new(score: f64, information: f64, noise: f64) -> Self {
        let t_squared = score * score / (information * noise);
        if !(t_squared > 1.0 && t_squared.is_finite()) {
            return Self::default();
        }
        let leverage = (1.0 - 1.0 / t_squared) / information;
        Self { evidence: t_squared - 1.0 - t_squared.ln(), value: leverage * score, leverage }
    }
}
