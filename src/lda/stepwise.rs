//! Forward selection of features by Wilks' lambda.

use super::block::add_outer_products;
use super::factor::Factor;
use super::features::name_of;
use super::scaled::Scaled;
use super::scatter::Scatter;
use crate::error::Result;

/// One step of [`Scatter::stepwise_order`].
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct WilksStep {
    /// The column taken.
    pub feature: usize,
    /// Its name.
    pub name: String,
    /// det Sw / det(Sw + Sb), on the features taken so far.
    pub lambda: f64,
}

impl<L> Scatter<L> {
    /// Orders the features: each step takes the one that lowers Wilks' lambda the most, as
    /// SOO takes the character that lowers the remainder the most. The earliest wins a tie.
    ///
    /// Constant and dependent features are left out. The order ends if lambda reaches 0.
    /// Being in sample, it flatters like any stepwise choice.
    ///
    /// # Errors
    /// As for [`Lda::fit`](crate::Lda::fit).
    ///
    /// ```
    /// use condmean::{Features, Lda};
    ///
    /// let rows = [[1.0, 0.0], [3.0, 1.0], [2.0, 4.0], [1.0, 5.0]];
    /// let lda = Lda::fit(Features::row_major(rows.as_flattened(), 2), &[0, 0, 1, 1])?;
    /// let steps = lda.scatter().stepwise_order()?;
    /// assert!(steps[0].feature == 1 && (steps[0].lambda - 1.0 / 17.0).abs() < 1e-12);
    /// # Ok::<(), condmean::Error>(())
    /// ```
    pub fn stepwise_order(&self) -> Result<Vec<WilksStep>> {
        let scaled = Scaled::new(self)?;
        let mut total = scaled.within.clone();
        add_outer_products(&mut total, 0, scaled.between.as_slice(), 1.0);
        let (mut within, mut total) = (Factor::new(scaled.within.clone()), Factor::new(total));
        let (mut steps, mut lambda) = (Vec::new(), 1.0);
        loop {
            // A feature multiplies lambda by the ratio of its two residuals.
            let rank = steps.len();
            let ratio = |feature: usize| {
                let has_spread = within.residuals[feature] > scaled.within_tolerance(feature, rank);
                let is_new = has_spread
                    || total.residuals[feature] > 10.0 * scaled.tolerance(feature, 1.0, rank);
                let spread = if has_spread { within.residuals[feature] } else { 0.0 };
                // The total residual is the larger, but it has fewer digits.
                is_new.then(|| (spread / total.residuals[feature].max(spread), feature))
            };
            let lower = |best: (f64, usize), next: (f64, usize)| {
                if next.0 < best.0 * (1.0 - 1e-10) { next } else { best }
            };
            let Some((ratio, feature)) = scaled.varying().filter_map(ratio).reduce(lower) else {
                break;
            };
            lambda *= ratio;
            steps.push(WilksStep { feature, name: name_of(&self.names, feature), lambda });
            if ratio == 0.0 {
                break;
            }
            total.residuals[feature] = total.residuals[feature].max(within.residuals[feature]);
            within.pivot(feature);
            total.pivot(feature);
        }
        Ok(steps)
    }
}
