//! Standard errors and 95% intervals for the AUC, sensitivity and specificity.
//!
//! Each of those is a mean over rows, so its variance is a sandwich estimate over the independent units.
//! For the AUC that is DeLong's, and with clusters Obuchowski's. The intervals are Wilson's score
//! intervals at the effective sample size, which stay within 0 and 1 and have a width even at 100%.

use crate::base::area::{Pairs, ScoredRow, area_of_pairs, class_weights};
use crate::base::f_test::t_quantile;
use crate::base::real::ratio;

/// The spread of fewer clusters in a class is too uncertain to serve as a standard error.
const CLUSTERS_FOR_AN_ERROR: f64 = 5.0;
/// What a variance is multiplied by where a fit is all noise. See [`noise_fraction`].
pub(super) const INFLATION_OF_NOISE: f64 = 2.0;
/// The 97.5% point of the normal distribution.
const NORMAL_QUANTILE: f64 = 1.959_963_984_540_054;

/// An AUC, with its precision where the units are enough.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct AucEstimate {
    pub(super) area: f64,
    pub(super) standard_error: Option<f64>,
    pub(super) interval: Option<(f64, f64)>,
    /// What the variance of any figure of these scores is multiplied by: 1 for new rows.
    pub(super) inflation: f64,
}

impl AucEstimate {
    /// From each row's `pairs`, by DeLong's method. `None` if there are none. Scores that were
    /// held out come with the AUC of the same rows under the full fit.
    pub(super) fn new(
        rows: &[ScoredRow],
        pairs: &[Pairs],
        training_auc: Option<f64>,
    ) -> Option<Self> {
        let paired = || rows.iter().zip(pairs);
        let area = area_of_pairs(paired().map(|(row, &pairs)| (row.weight, pairs)))?;
        // Each pair is counted from both of its rows.
        let all = paired().map(|(row, pairs)| row.weight * pairs.all).sum::<f64>() / 2.0;
        let weights = class_weights(rows);
        // A row moves the AUC by its fraction of the pairs. Where all have the same, this is the
        // proportion of its own pairs that are in order, which DeLong calls its placement.
        let placements = paired().map(|(row, pairs)| {
            let usual = all / weights[usize::from(row.is_positive)];
            (row, area + (pairs.ordered - area * pairs.all) / usual)
        });
        let precision = Precision::of_mean(area, placements);
        let variance = precision.as_ref().map_or(0.0, |precision| precision.variance);
        let least = area - NORMAL_QUANTILE * variance.sqrt();
        let inflation = training_auc.map_or(1.0, |training| {
            1.0 + (INFLATION_OF_NOISE - 1.0) * noise_fraction(least, training)
        });
        let precision = precision.map(|precision| precision.times(inflation));
        let standard_error = precision.as_ref().map(|precision| precision.variance.sqrt());
        let interval = precision.map(|precision| precision.interval(area, weights[0] * weights[1]));
        // Fits to noise lean against the rows that they lack, which new rows would not suffer.
        let shortfall = training_auc.map_or(0.0, |_| f64::max(0.5 - area, 0.0));
        let interval = interval.map(|interval| stretched(interval, shortfall));
        Some(Self { area, standard_error, interval, inflation })
    }
}

/// The fraction of a fit's separation that is noise, if its AUC on new rows is `true_auc`.
///
/// Held-out rows are not independent: each helps to score the others. A chance likeness of two rows
/// thus counts twice, which doubles the variance where the fit is all noise, and adds nothing where
/// it is all signal. In between, the variance grows by this fraction.
fn noise_fraction(true_auc: f64, training_auc: f64) -> f64 {
    1.0 - ratio(true_auc - 0.5, training_auc - 0.5).unwrap_or(0.0).clamp(0.0, 1.0)
}

/// The proportion of the rows of one class that are right, and its interval.
#[derive(Clone, Copy)]
pub(super) struct Rate {
    pub(super) proportion: f64,
    pub(super) interval: Option<(f64, f64)>,
}

impl Rate {
    /// The proportion of the positive `rows`, or of the others, that a cutoff puts in their own class.
    pub(super) fn proportion(rows: &[ScoredRow], is_positive: bool, cutoff: f64) -> f64 {
        let right = class_weights(rows.iter().filter(|row| (row.score > cutoff) == is_positive));
        right[usize::from(is_positive)] / class_weights(rows)[usize::from(is_positive)]
    }

    /// That proportion less its `optimism`, with its variance multiplied by `inflation`.
    pub(super) fn new(
        rows: &[ScoredRow],
        is_positive: bool,
        cutoff: f64,
        optimism: f64,
        inflation: f64,
    ) -> Self {
        let seen = Self::proportion(rows, is_positive, cutoff);
        let all = class_weights(rows)[usize::from(is_positive)];
        let proportion = (seen - optimism).clamp(0.0, 1.0);
        if rows[0].cluster.is_none() {
            return Self {
                proportion,
                interval: Some(wilson(proportion, all / inflation, NORMAL_QUANTILE)),
            };
        }
        let own = rows.iter().filter(|row| row.is_positive == is_positive);
        let outcomes = own.map(|row| (row, f64::from((row.score > cutoff) == is_positive)));
        let precision =
            Precision::of_mean(seen, outcomes).map(|precision| precision.times(inflation));
        Self {
            proportion,
            interval: precision.map(|precision| precision.interval(proportion, all)),
        }
    }
}

/// An interval that holds this one, and the same moved by `shift`.
pub(super) fn stretched((low, high): (f64, f64), shift: f64) -> (f64, f64) {
    ((low + shift).clamp(0.0, low), (high + shift).clamp(high, 1.0))
}

/// How precisely a figure between 0 and 1 is known.
struct Precision {
    figure: f64,
    variance: f64,
    /// The independent units of the class that has the fewest.
    units: f64,
}

/// The rows that one cluster has in one class.
#[derive(Clone, Copy, Default)]
struct ClusterSums {
    size: f64,
    residuals: f64,
}

impl Precision {
    /// For a `figure` that is the mean of `values` over the rows of a class. Where rows of both
    /// classes are given, it is the mean in each, and their errors add up.
    ///
    /// This is the sandwich estimate: each unit's residuals are summed, and the squares of those
    /// sums are added. Clusters are counted by Kish's effective number, (Σ size)² / Σ size², so that
    /// one large cluster among small ones does not pass for many. `None` if the units are too few.
    fn of_mean<'r>(
        figure: f64,
        values: impl Iterator<Item = (&'r ScoredRow, f64)>,
    ) -> Option<Self> {
        // Each of these has one entry a class.
        let mut rows = [0.0; 2];
        let mut squared_sizes = [0.0; 2];
        let mut squares = [0.0; 2];
        let mut clusters: Vec<[ClusterSums; 2]> = Vec::new();
        for (row, value) in values {
            let class = usize::from(row.is_positive);
            let count = row.weight;
            rows[class] += count;
            if let Some(cluster) = row.cluster.map(|cluster| cluster as usize) {
                clusters.resize(clusters.len().max(cluster + 1), Default::default());
                clusters[cluster][class].size += count;
                clusters[cluster][class].residuals += count * (value - figure);
            } else {
                squared_sizes[class] += count;
                squares[class] += count * (value - figure).powi(2);
            }
        }
        let classes = || (0..2).filter(|&class| rows[class] > 0.0);
        for class in classes() {
            squared_sizes[class] +=
                clusters.iter().map(|sums| sums[class].size.powi(2)).sum::<f64>();
        }
        let units = |class: usize| rows[class].powi(2) / squared_sizes[class];
        let fewest = classes().map(units).reduce(f64::min)?;
        if fewest.round() < if clusters.is_empty() { 2.0 } else { CLUSTERS_FOR_AN_ERROR } {
            return None;
        }
        // This turns a sum of residuals into an error of the mean, with Bessel's correction.
        let scale = |class: usize| (units(class) / (units(class) - 1.0)).sqrt() / rows[class];
        let error = |sums: &[ClusterSums; 2]| {
            classes().map(|at| sums[at].residuals * scale(at)).sum::<f64>()
        };
        let variance = classes().map(|class| squares[class] * scale(class).powi(2)).sum::<f64>()
            + clusters.iter().map(|sums| error(sums).powi(2)).sum::<f64>();
        Some(Self { figure, variance, units: fewest })
    }

    fn times(self, inflation: f64) -> Self {
        Self { variance: self.variance * inflation, ..self }
    }

    /// Wilson's interval `around` a figure, with Student's t, at the effective sample size: that of a
    /// binomial proportion with this variance, but at most `largest_size`. A figure that did not vary has
    /// one trial for each unit.
    fn interval(&self, around: f64, largest_size: f64) -> (f64, f64) {
        let size = ratio(self.figure * (1.0 - self.figure), self.variance);
        let size = size.filter(|&size| size > 0.0).unwrap_or(self.units);
        wilson(around, size.min(largest_size), t_quantile(self.units - 1.0))
    }
}

/// Wilson's interval for a `proportion` of independent `trials`.
fn wilson(proportion: f64, trials: f64, quantile: f64) -> (f64, f64) {
    let pull = quantile * quantile / trials;
    let half_width = (pull * (proportion * (1.0 - proportion) + pull / 4.0)).sqrt();
    let [low, high] =
        [-half_width, half_width].map(|by| (proportion + pull / 2.0 + by) / (1.0 + pull));
    (low.clamp(0.0, proportion), high.clamp(proportion, 1.0))
}
