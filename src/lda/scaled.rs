//! The scatter with each feature at unit total scatter, and what counts as rounding.

use nalgebra::DMatrix;

use super::features::name_of;
use super::scatter::Scatter;
use crate::base::real::SMALLEST_VARIANCE;
use crate::error::{Error, Result};

pub(super) struct Scaled {
    /// The overall mean, in the features' units.
    pub(super) mean: Vec<f64>,
    /// What each feature is multiplied by; 0 for a constant one.
    pub(super) scales: Vec<f64>,
    /// Sw, of which only the lower triangle counts.
    pub(super) within: DMatrix<f64>,
    /// Each class's mean minus the overall one, a column a class.
    pub(super) deviations: DMatrix<f64>,
    /// The same times the root of the class's count: Sb is its product with its transpose.
    pub(super) between: DMatrix<f64>,
    /// The scatter that rounding each value to its type can cause.
    value_noise: Vec<f64>,
    /// The between-class scatter that rounding the means can cause.
    pub(super) mean_noise: Vec<f64>,
}

impl Scaled {
    pub(super) fn new<L>(scatter: &Scatter<L>) -> Result<Self> {
        let refusal = |cause| Err(Error::NoDiscriminant { cause });
        match scatter.classes.len() {
            0 => return refusal("there are no rows of positive weight"),
            1 => return refusal("there is only one class"),
            _ if scatter.degrees_of_freedom() == 0.0 => {
                return refusal(
                    "every class has only one row, so there is no spread within classes",
                );
            }
            _ => {}
        }
        let (mean, mut deviations) = scatter.centred_means();
        let between = scatter.weighted(deviations.clone());
        let (size, count) = (mean.len(), scatter.row_count as f64);
        let [mut scales, mut value_noise, mut mean_noise] = [(); 3].map(|()| vec![0.0; size]);
        let mut means_differ = false;
        for feature in 0..size {
            let name = || name_of(&scatter.names, feature);
            let (within, apart) =
                (scatter.within[(feature, feature)], between.row(feature).norm_squared());
            let total = within + apart;
            if !total.is_finite() {
                return Err(Error::variance_overflow(&name()));
            }
            if total < SMALLEST_VARIANCE * count {
                if total > 0.0 || deviations.row(feature).amax() > 0.0 {
                    return Err(Error::Underflow { column: name() });
                }
                continue;
            }
            // The values' root mean square, in units of their standard deviation.
            let magnitude = (mean[feature] / (total / count).sqrt()).hypot(1.0);
            let of_values = (0.5 * scatter.epsilons[feature] * magnitude).powi(2);
            let of_means = of_values + (scatter.mean_error * magnitude).powi(2) + 1e-28;
            let differs = apart / total > of_means;
            if differs || within / total > of_values {
                scales[feature] = total.sqrt().recip();
                (value_noise[feature], mean_noise[feature]) = (of_values, of_means);
                means_differ |= differs;
            }
        }
        if !means_differ {
            return refusal("the class means are equal");
        }
        let within = DMatrix::from_fn(size, size, |row, column| {
            scatter.within[(row, column)] * scales[row] * scales[column]
        });
        deviations.row_iter_mut().zip(&scales).for_each(|(mut row, &scale)| row *= scale);
        let between = scatter.weighted(deviations.clone());
        Ok(Self { mean, scales, within, deviations, between, value_noise, mean_noise })
    }

    /// The features that are not constant.
    pub(super) fn varying(&self) -> impl Iterator<Item = usize> + Clone {
        (0..self.scales.len()).filter(|&feature| self.scales[feature] > 0.0)
    }

    /// The residual scatter below which a feature is a combination of `rank` others.
    ///
    /// It has two parts: the rounding of our own sums of size `scatter`, and that of the
    /// values, which grows with the number of features combined. However coarse its values,
    /// a feature is no combination of others unless they explain 99% of it.
    pub(super) fn tolerance(&self, feature: usize, scatter: f64, rank: usize) -> f64 {
        let of_sums = 1e-12 + 1e-14 * self.scales.len() as f64;
        of_sums * scatter + (self.value_noise[feature] * (1 + 4 * rank) as f64).min(0.01 * scatter)
    }

    pub(super) fn within_tolerance(&self, feature: usize, rank: usize) -> f64 {
        if self.has_spread(feature) {
            self.tolerance(feature, self.within[(feature, feature)], rank)
        } else {
            self.value_noise[feature]
        }
    }

    /// Whether the feature has more than rounding as its spread within the classes.
    pub(super) fn has_spread(&self, feature: usize) -> bool {
        self.within[(feature, feature)] > self.value_noise[feature]
    }
}
