//! Forward selection of features by Wilks' lambda.

use super::exact::{MARGIN, entry_test, is_nearly_dependent, is_significant};
use super::factor::Factor;
use super::scaled::{LEAST_SHARE, Scaled};
use crate::base::error::Result;
use crate::base::f_test::FTest;
use crate::lda::scatter::Scatter;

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
    /// The F-to-enter, (Λ before / Λ after − 1)·d₂/d₁ on d₁ = K − 1 and d₂ = N − K − (earlier
    /// steps) degrees of freedom; `None` where lambda reaches 0, and for rows in
    /// [clusters](crate::Features::clusters). Its p-value is that of a feature named in advance,
    /// and too small for the best of several.
    pub test: Option<FTest>,
}

impl<L> Scatter<L> {
    /// Orders the features: each step takes the one that lowers Wilks' lambda the most, as
    /// SOO takes the character that lowers the remainder the most. The earliest wins a tie.
    ///
    /// Constant and dependent features are left out. The order ends if lambda reaches 0.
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
    /// assert!((steps[0].test.unwrap().f - 32.0).abs() < 1e-9);
    /// # Ok::<(), condmean::Error>(())
    /// ```
    pub fn stepwise_order(&self) -> Result<Vec<WilksStep>> {
        let scaled = Scaled::new(self, LEAST_SHARE)?;
        let mut within = Factor::new(scaled.within_scatter());
        let mut total = Factor::new(scaled.total_scatter());
        let (mut steps, mut lambda) = (Vec::new(), 1.0);
        let mut candidates: Vec<usize> = scaled.varying().collect();
        loop {
            let rank = steps.len();
            // A feature multiplies lambda by the ratio of its two residuals.
            let ratio = |&feature: &usize| {
                let (inside, all) = (within.residuals[feature], total.residuals[feature]);
                if inside <= scaled.within_rounding(feature, rank) {
                    let separates = all > MARGIN * scaled.rounding(feature, 1.0, rank);
                    return separates.then_some((0.0, feature));
                }
                // Rounding can make the total residual seem the smaller.
                Some((inside / all.max(inside), feature))
            };
            let lower = |best: (f64, usize), next: (f64, usize)| {
                if next.0 < best.0 * (1.0 - 1e-10) { next } else { best }
            };
            let Some((ratio, feature)) = candidates.iter().filter_map(ratio).reduce(lower) else {
                return Ok(steps);
            };
            candidates.retain(|&other| other != feature);
            if ratio > 0.0
                && is_nearly_dependent(&scaled, &within, feature)
                && !is_significant(&scaled, &within, &total, feature)
            {
                continue;
            }
            lambda *= ratio;
            let test = entry_test(&scaled, &within, &total, feature)
                .filter(|_| ratio > 0.0 && self.cluster_count.is_none());
            steps.push(WilksStep { feature, name: self.schema.name(feature), lambda, test });
            if ratio == 0.0 {
                return Ok(steps);
            }
            within.pivot(feature);
            total.follow(&within);
        }
    }
}
