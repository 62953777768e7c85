//! Standard errors and 95% intervals for the figures of a ROC curve.

use crate::base::f_test::FTest;
use crate::base::real::ratio;

/// The spread of fewer clusters in a class is too uncertain to serve as a standard error.
const FEWEST_CLUSTERS: f64 = 5.0;
/// The 97.5% point of the normal distribution.
const NORMAL_QUANTILE: f64 = 1.959_963_984_540_054;

/// A row of one of two classes. High scores speak for class 1, and low ones for class 0.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct ScoredRow {
    pub(super) score: f64,
    pub(super) class: usize,
    pub(super) count: f64,
    pub(super) cluster: Option<usize>,
}

/// How precisely a figure between 0 and 1 is known.
pub(super) struct Precision {
    figure: f64,
    pub(super) variance: f64,
    /// The independent units of the class that has the fewest.
    units: f64,
}

impl Precision {
    /// For a `figure` that is the mean of `values` over the rows of a class. Where rows of both
    /// classes are given, it is the mean in each, and their errors add up.
    ///
    /// This is the sandwich estimate: each unit's residuals are summed, and the squares of those
    /// sums are added. Clusters are counted by Kish's effective number, (Σ size)² / Σ size², so that
    /// one large cluster among small ones does not pass for many. `None` if the units are too few.
    pub(super) fn of_mean<'r>(
        figure: f64,
        values: impl Iterator<Item = (&'r ScoredRow, f64)>,
    ) -> Option<Self> {
        // Each of these has one entry a class.
        let (mut rows, mut squared_sizes, mut squares) = ([0.0; 2], [0.0; 2], [0.0; 2]);
        let mut clusters: Vec<[(f64, f64); 2]> = Vec::new();
        for (&ScoredRow { class, count, cluster, .. }, value) in values {
            rows[class] += count;
            if let Some(cluster) = cluster {
                clusters.resize(clusters.len().max(cluster + 1), Default::default());
                let (size, residuals) = &mut clusters[cluster][class];
                (*size, *residuals) = (*size + count, *residuals + count * (value - figure));
            } else {
                squared_sizes[class] += count;
                squares[class] += count * (value - figure).powi(2);
            }
        }
        let classes = || (0..2).filter(|&class| rows[class] > 0.0);
        for class in classes() {
            squared_sizes[class] += clusters.iter().map(|sums| sums[class].0.powi(2)).sum::<f64>();
        }
        let units = |class: usize| rows[class].powi(2) / squared_sizes[class];
        let fewest = classes().map(units).reduce(f64::min)?;
        if fewest.round() < if clusters.is_empty() { 2.0 } else { FEWEST_CLUSTERS } {
            return None;
        }
        // This turns a sum of residuals into an error of the mean, with Bessel's correction.
        let scale = |class: usize| (units(class) / (units(class) - 1.0)).sqrt() / rows[class];
        let error =
            |sums: &[(f64, f64); 2]| classes().map(|at| sums[at].1 * scale(at)).sum::<f64>();
        let variance = classes().map(|class| squares[class] * scale(class).powi(2)).sum::<f64>()
            + clusters.iter().map(|sums| error(sums).powi(2)).sum::<f64>();
        Some(Self { figure, variance, units: fewest })
    }

    /// Wilson's interval at the effective sample size, with Student's t, as Korn and Graubard
    /// treat a proportion from a survey. The size is that of a binomial with this variance, but at
    /// most `largest_size`. A figure that did not vary has one trial for each unit.
    pub(super) fn interval(&self, largest_size: f64) -> (f64, f64) {
        let size = ratio(self.figure * (1.0 - self.figure), self.variance);
        let size = size.filter(|&size| size > 0.0).unwrap_or(self.units);
        wilson(self.figure, size.min(largest_size), t_quantile(self.units - 1.0))
    }
}

/// Wilson's interval for a `share` of independent `trials`.
pub(super) fn binomial_interval(share: f64, trials: f64) -> (f64, f64) {
    wilson(share, trials, NORMAL_QUANTILE)
}

fn wilson(share: f64, trials: f64, quantile: f64) -> (f64, f64) {
    let pull = quantile * quantile / trials;
    let half_width = (pull * (share * (1.0 - share) + pull / 4.0)).sqrt();
    let [low, high] = [-half_width, half_width].map(|by| (share + pull / 2.0 + by) / (1.0 + pull));
    (low.clamp(0.0, share), high.clamp(share, 1.0))
}

/// The 97.5% point of Student's t, by bisection on the tail of t², which is an F.
fn t_quantile(df: f64) -> f64 {
    // With one degree of freedom it is 12.7.
    let (mut low, mut high) = (NORMAL_QUANTILE, 13.0);
    for _ in 0..40 {
        let middle = low.midpoint(high);
        let is_below =
            FTest::new(middle * middle, (1.0, df)).is_some_and(|test| test.p_value > 0.05);
        *(if is_below { &mut low } else { &mut high }) = middle;
    }
    high
}
