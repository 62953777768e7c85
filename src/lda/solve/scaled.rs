//! The scatter with each feature at unit total scatter, and what counts as rounding.

use nalgebra::DMatrix;

use crate::base::error::{Error, Result};
use crate::base::real::SMALLEST_VARIANCE;
use crate::lda::scatter::Scatter;
use crate::lda::scatter::within::Within;

pub(super) const EQUAL_MEANS: Error = Error::NoDiscriminant { cause: "the class means are equal" };

/// The between-class scatter that the rounding of our own means can cause.
const OWN_MEAN_NOISE: f64 = 1e-28;

pub(crate) struct Scaled<'a> {
    /// Sw, still in the features' units.
    pub(super) unscaled: &'a Within,
    /// N − K.
    pub(crate) degrees_of_freedom: f64,
    /// What each feature is multiplied by; 0 for a constant one.
    pub(crate) scales: Vec<f64>,
    /// The diagonal of Sw: the share of each feature's scatter that lies within the classes.
    pub(crate) within: Vec<f64>,
    /// Each class's mean minus the overall one, a column a class.
    pub(crate) deviations: DMatrix<f64>,
    /// The same times the root of the class's count: Sb is its product with its transpose.
    pub(crate) between: DMatrix<f64>,
    /// The scatter that rounding each value to its type, or an engine's sums, can cause.
    value_noise: Vec<f64>,
    /// False if every feature shows all the digits of an `f64`, so that none was rounded for a file.
    pub(crate) may_be_rounded: bool,
}

impl<'a> Scaled<'a> {
    pub(crate) fn new<L>(scatter: &'a Scatter<L>) -> Result<Self> {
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
        let (mut scales, mut value_noise) = (vec![0.0; size], vec![0.0; size]);
        let (mut within, mut means_differ) = (scatter.within.diagonal(), false);
        for feature in 0..size {
            let name = || scatter.schema.name(feature);
            let (within, apart) = (within[feature], between.row(feature).norm_squared());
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
            let noise = (0.5 * scatter.epsilons[feature]).hypot(scatter.mean_error) * magnitude;
            let noise = noise * noise;
            let differs = apart / total > noise + OWN_MEAN_NOISE;
            if differs || within / total > noise {
                (scales[feature], value_noise[feature]) = (total.sqrt().recip(), noise);
                means_differ |= differs;
            }
        }
        if !means_differ {
            return Err(EQUAL_MEANS);
        }
        within.iter_mut().zip(&scales).for_each(|(own, scale)| *own = *own * scale * scale);
        scale_rows(&mut deviations, &scales);
        let between = scatter.weighted(deviations.clone());
        let (unscaled, degrees_of_freedom) = (&scatter.within, scatter.degrees_of_freedom());
        // Each class's anchor is one of its rows, unless it came as a summary.
        let is_rounded =
            |at: usize| scatter.classes.values().all(|class| is_short(class.anchor[at]));
        let may_be_rounded = scatter.mean_error > 0.0 || (0..size).any(is_rounded);
        Ok(Self {
            unscaled,
            degrees_of_freedom,
            scales,
            within,
            deviations,
            between,
            value_noise,
            may_be_rounded,
        })
    }

    /// A copy of Sw.
    pub(super) fn within_scatter(&self) -> Within {
        self.unscaled.rescaled(&Vec::from_iter(0..self.scales.len()), &self.scales)
    }

    /// A copy of Sw + Sb.
    pub(super) fn total_scatter(&self) -> Within {
        self.within_scatter().plus(Within::Vectors(self.between.transpose()), &[])
    }

    /// The between-class scatter that rounding can cause.
    pub(super) fn mean_noise(&self, feature: usize) -> f64 {
        self.value_noise[feature] + OWN_MEAN_NOISE
    }

    /// The features that are not constant.
    pub(crate) fn varying(&self) -> impl Iterator<Item = usize> + Clone {
        (0..self.scales.len()).filter(|&feature| self.scales[feature] > 0.0)
    }

    /// The residual scatter below which a feature is a combination of `rank` others.
    ///
    /// It has two parts: the rounding of our own sums of size `scatter`, and that of the
    /// values, which grows with the number of features combined. However coarse its values,
    /// a feature is no combination of others unless they explain 99% of it.
    pub(super) fn tolerance(&self, feature: usize, scatter: f64, rank: usize) -> f64 {
        let of_values = self.value_noise[feature] * (1 + 4 * rank) as f64;
        self.sum_error() * scatter + of_values.min(0.01 * scatter)
    }

    /// The relative error of our own sums, which grows with the size of the matrix.
    pub(super) fn sum_error(&self) -> f64 {
        1e-12 + 1e-14 * self.unscaled.entries().nrows() as f64
    }

    pub(super) fn within_tolerance(&self, feature: usize, rank: usize) -> f64 {
        if self.has_spread(feature) {
            self.tolerance(feature, self.within[feature], rank)
        } else {
            self.value_noise[feature]
        }
    }

    /// Whether the feature has more than rounding as its spread within the classes.
    pub(super) fn has_spread(&self, feature: usize) -> bool {
        self.within[feature] > self.value_noise[feature]
    }
}

/// Whether `value` is an `f32` or, but for the last bits, a decimal of twelve digits.
fn is_short(value: f64) -> bool {
    let digits = value * 10_f64.powf(11.0 - value.abs().log10().floor());
    f64::from(value as f32) == value || (digits - digits.round()).abs() < 1e-3
}

/// Multiplies each row by its entry of `scales`.
pub(super) fn scale_rows(matrix: &mut DMatrix<f64>, scales: &[f64]) {
    for column in matrix.as_mut_slice().chunks_exact_mut(scales.len().max(1)) {
        column.iter_mut().zip(scales).for_each(|(entry, scale)| *entry *= scale);
    }
}
