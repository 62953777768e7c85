//! The scatter with each feature at unit total scatter, and what counts as rounding.

use nalgebra::DMatrix;

use crate::base::error::{Error, Result};
use crate::base::real::SMALLEST_VARIANCE;
use crate::lda::scatter::within::Within;
use crate::lda::scatter::{Scatter, weighted};

pub(super) const EQUAL_MEANS: Error = Error::NoDiscriminant { cause: "the class means are equal" };

/// The between-class scatter that the rounding of our own means can cause.
const OWN_MEAN_NOISE: f64 = 1e-28;

/// The rule of rank: a feature is *nearly dependent* if the others leave less than this fraction of
/// its within-class scatter. What is left is then under a thousandth of its standard deviation, as
/// when a total is rounded for a file. Statistics packages call that fraction the feature's tolerance.
pub(super) const TOLERANCE: f64 = 1e-6;

/// A scatter in units in which each feature's Sw + Sb is 1.
pub(crate) struct Scaled<'a> {
    /// Sw, still in the features' units.
    pub(super) unscaled: &'a Within,
    /// N − K.
    pub(crate) degrees_of_freedom: f64,
    /// The number of rows in each class.
    pub(super) counts: Vec<f64>,
    /// The overall mean, in the features' units.
    pub(super) mean: Vec<f64>,
    /// The [`deviations`](Self::deviations), in the features' units.
    pub(super) unscaled_deviations: DMatrix<f64>,
    /// What each feature is multiplied by; 0 for a constant one.
    pub(crate) scales: Vec<f64>,
    /// The diagonal of Sw: the fraction of each feature's scatter that lies within the classes.
    pub(crate) within: Vec<f64>,
    /// Each class's mean minus the overall one, a column a class.
    pub(crate) deviations: DMatrix<f64>,
    /// The same times the square root of the class's count: Sb is its product with its transpose.
    pub(crate) between: DMatrix<f64>,
    /// The scatter that rounding each value to its type, or a database's sums, can cause.
    value_noise: Vec<f64>,
    /// [`TOLERANCE`], or 0 to use every feature that the arithmetic can tell from the others.
    pub(super) tolerance: f64,
}

impl<'a> Scaled<'a> {
    pub(crate) fn new<L>(scatter: &'a Scatter<L>, tolerance: f64) -> Result<Self> {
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
        let (mean, unscaled_deviations) = scatter.centred_means();
        let counts = scatter.counts();
        let mut deviations = unscaled_deviations.clone();
        let between = weighted(deviations.clone(), &counts);
        let size = mean.len();
        let count = scatter.row_count as f64;
        let mut scales = vec![0.0; size];
        let mut value_noise = vec![0.0; size];
        let mut within = scatter.within.diagonal();
        let mut means_differ = false;
        for feature in 0..size {
            let name = || scatter.schema.name(feature);
            let within = within[feature];
            let apart = between.row(feature).norm_squared();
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
                scales[feature] = total.sqrt().recip();
                value_noise[feature] = noise;
                means_differ |= differs;
            }
        }
        if !means_differ {
            return Err(EQUAL_MEANS);
        }
        for (own, scale) in within.iter_mut().zip(&scales) {
            *own = *own * scale * scale;
        }
        scale_rows(&mut deviations, &scales);
        let between = weighted(deviations.clone(), &counts);
        Ok(Self {
            unscaled: &scatter.within,
            degrees_of_freedom: scatter.degrees_of_freedom(),
            counts,
            mean,
            unscaled_deviations,
            scales,
            within,
            deviations,
            between,
            value_noise,
            tolerance,
        })
    }

    /// A copy of Sw.
    pub(super) fn within_scatter(&self) -> Within {
        self.unscaled.rescaled(&Vec::from_iter(self.scales.iter().copied().enumerate()))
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

    /// The residual that floating-point rounding can leave of a combination of `rank` features.
    ///
    /// It has two parts. The error of our own sums, of size `scatter`, grows with the size of the
    /// matrix. That of the values grows with the number of features combined. However coarse its
    /// values, a feature is no combination of others unless they explain 99% of it.
    pub(super) fn rounding(&self, feature: usize, scatter: f64, rank: usize) -> f64 {
        let of_values = self.value_noise[feature] * (1 + 4 * rank) as f64;
        let of_sums = 1e-12 + 1e-14 * self.unscaled.entries().nrows() as f64;
        of_sums * scatter + of_values.min(0.01 * scatter)
    }

    /// [`rounding`](Self::rounding) for a residual of Sw.
    pub(super) fn within_rounding(&self, feature: usize, rank: usize) -> f64 {
        if self.has_spread(feature) {
            self.rounding(feature, self.within[feature], rank)
        } else {
            self.value_noise[feature]
        }
    }

    /// Whether the feature has more than rounding as its spread within the classes.
    pub(crate) fn has_spread(&self, feature: usize) -> bool {
        self.within[feature] > self.value_noise[feature]
    }
}

/// Multiplies each row by its entry of `scales`.
pub(super) fn scale_rows(matrix: &mut DMatrix<f64>, scales: &[f64]) {
    for column in matrix.as_mut_slice().chunks_exact_mut(scales.len().max(1)) {
        for (entry, scale) in column.iter_mut().zip(scales) {
            *entry *= scale;
        }
    }
}
