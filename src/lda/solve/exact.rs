//! The rank of the unshrunk within-class scatter, by a rank-revealing Cholesky factorisation.
//!
//! A feature that the others explain within the classes is *dependent* if they explain its class means
//! too. If they do not, it is a *separator*: it parts the classes with no variance inside them.

use nalgebra::{DMatrix, DVector};

use super::copies::Copies;
use super::factor::Factor;
use super::scaled::Scaled;
use crate::base::error::{Error, Result};
use crate::base::f_test::FTest;

/// A perfect separator is given this fraction of its between-class scatter as its spread:
/// small enough to outweigh every ordinary feature, large enough to leave them digits.
pub(super) const SEPARATOR_SPREAD: f64 = 1e-8;

/// How many times a separator must exceed an estimate of rounding, since it will outweigh all else.
pub(super) const MARGIN: f64 = 10.0;

/// Sw, factorised on the features that are not dependent.
pub(crate) struct Exact {
    pub(crate) factor: Factor,
    /// The other features whose class means the pivots do not explain.
    pub(crate) separating: Vec<MeanResiduals>,
}

/// The residuals of a feature's class means after regression on the pivots, and the sum of squares
/// that rounding could give them.
pub(crate) struct MeanResiduals {
    pub(crate) feature: usize,
    between: DVector<f64>,
    noise: f64,
}

impl Exact {
    /// Takes every feature that the earlier ones do not explain. Those that they nearly explain
    /// wait until the end, and enter only if their F-to-enter is significant.
    pub(crate) fn new(scaled: &Scaled<'_>) -> Result<Self> {
        let mut factor = Factor::new(scaled.within_scatter());
        let mut is_waiting = vec![false; scaled.scales.len()];
        while let Some(feature) = next_pivot(scaled, &factor, |feature| !is_waiting[feature]) {
            is_waiting[feature] = is_nearly_dependent(scaled, &factor, feature);
            if !is_waiting[feature] {
                factor.pivot(feature);
            }
        }
        if is_waiting.contains(&true) {
            let mut total = Factor::new(scaled.total_scatter());
            total.follow(&factor);
            while let Some(feature) =
                next_pivot(scaled, &factor, |at| is_significant(scaled, &factor, &total, at))
            {
                factor.pivot(feature);
                total.follow(&factor);
            }
        }
        // Summaries may come with few digits, so only a clearly negative residual is refused.
        let is_impossible =
            |&at: &usize| scaled.has_spread(at) && factor.residuals[at] < -1e-3 * scaled.within[at];
        if let Some(feature) = scaled.varying().find(is_impossible) {
            let reason = format!("no rows can give those of feature {feature}");
            return Err(Error::invalid("covariances", reason));
        }
        Ok(Self { separating: separating_features(scaled, &factor), factor })
    }

    pub(crate) fn rank(&self) -> usize {
        self.factor.pivots.len()
    }

    /// The features that separate the classes only together with others.
    pub(crate) fn hidden_separators(&self, scaled: &Scaled<'_>) -> Vec<usize> {
        let features = self.separating.iter().map(|own| own.feature);
        features.filter(|&feature| scaled.has_spread(feature)).collect()
    }

    /// Whether the rows, though many, only repeat fewer distinct rows than there are features.
    ///
    /// The scatter does not count distinct rows, but shows this by a symptom: the features beyond
    /// the rank then separate any labels whatever. So it is taken to hold if most of those
    /// features separate, and more of them than the K − 1 directions in which classes can differ.
    pub(super) fn lacks_rows(&self, scaled: &Scaled<'_>) -> bool {
        let hidden = self.hidden_separators(scaled);
        let with_spread = || scaled.varying().filter(|&feature| scaled.has_spread(feature));
        2 * hidden.len() > with_spread().count() - self.rank()
            && Copies::among(scaled, &hidden).distinct.len() >= scaled.between.ncols()
    }

    /// The factor, with a last pivot for each separator.
    pub(super) fn with_separators(self) -> Factor {
        let Self { mut factor, separating } = self;
        for (feature, between) in independent(&separating) {
            factor.pivot_with(feature, factor.residuals[feature].max(SEPARATOR_SPREAD * between));
        }
        factor
    }
}

/// Threshold pivoting: the earliest feature whose residual, in units of its rounding, is at least
/// a tenth of the largest. Taking the very largest would let rounding choose between two copies.
fn next_pivot(
    scaled: &Scaled<'_>,
    factor: &Factor,
    is_eligible: impl Fn(usize) -> bool,
) -> Option<usize> {
    let margin = |feature: usize| {
        factor.residuals[feature] / scaled.within_rounding(feature, factor.pivots.len())
    };
    let open = scaled.varying().filter(|&feature| factor.residuals[feature] > 0.0);
    let margins = open.map(|feature| (feature, margin(feature)));
    let eligible = Vec::from_iter(margins.filter(|&(at, margin)| margin > 1.0 && is_eligible(at)));
    let best = eligible.iter().map(|&(_, margin)| margin).reduce(f64::max)?;
    eligible.into_iter().find(|&(_, margin)| margin >= 0.1 * best).map(|(feature, _)| feature)
}

/// Whether `feature` and the pivots are [nearly dependent](super::scaled::TOLERANCE).
///
/// The residual is compared with the largest term of the regression, not only with the feature
/// itself. Then the answer for a total and its parts is the same whichever of them comes last.
pub(super) fn is_nearly_dependent(scaled: &Scaled<'_>, within: &Factor, feature: usize) -> bool {
    let residual = within.residuals[feature];
    let own = scaled.within[feature];
    // The regression is costly, and a larger residual would need a term 30 times the feature's size.
    residual < scaled.tolerance.sqrt() * own && {
        let coefficients = within.regression(feature);
        let terms = coefficients.iter().zip(&scaled.within).map(|(b, scatter)| b * b * scatter);
        residual < scaled.tolerance * terms.fold(own, f64::max)
    }
}

/// Whether `feature`'s class means differ once the pivots are accounted for: its F-to-enter is
/// significant at 0.1%, a level at which rounding seldom gets in. `total` is the factor of Sw + Sb on
/// the same pivots.
pub(super) fn is_significant(
    scaled: &Scaled<'_>,
    within: &Factor,
    total: &Factor,
    feature: usize,
) -> bool {
    let df =
        (scaled.counts.len() as f64 - 1.0, scaled.degrees_of_freedom - within.pivots.len() as f64);
    let between = (total.residuals[feature] - within.residuals[feature]).max(0.0);
    FTest::new(between / within.residuals[feature] * df.1 / df.0, df)
        .is_some_and(|test| test.p_value < 1e-3)
}

/// The features that the pivots explain within the classes, but not between them.
fn separating_features(scaled: &Scaled<'_>, factor: &Factor) -> Vec<MeanResiduals> {
    if factor.pivots.len() == scaled.varying().count() {
        return vec![];
    }
    let mut residuals: DMatrix<f64> = scaled.between.clone();
    // Errors in the regression are magnified by how far apart the classes already are.
    let magnified = 1.0 + factor.whiten(&mut residuals).norm_squared();
    let of_feature = |feature: usize| {
        let mut noise = scaled.mean_noise(feature);
        if scaled.has_spread(feature) {
            let rounding = scaled.within_rounding(feature, factor.pivots.len());
            noise = MARGIN * (noise + magnified * rounding);
        }
        MeanResiduals { feature, between: residuals.row(feature).transpose(), noise }
    };
    // A feature with a residual beyond rounding has been judged by its F-to-enter.
    let is_explained = |&feature: &usize| {
        factor.residuals[feature] <= scaled.within_rounding(feature, factor.pivots.len())
    };
    let others = scaled.varying().filter(|at| !factor.pivots.contains(at)).filter(is_explained);
    others.map(of_feature).filter(|own| own.between.norm_squared() > own.noise).collect()
}

impl MeanResiduals {
    /// A feature without spread inside the classes, of which no regression explains anything.
    #[cfg(feature = "serde")]
    pub(crate) fn whole(scaled: &Scaled<'_>, feature: usize) -> Self {
        let between = scaled.between.row(feature).transpose();
        Self { feature, between, noise: scaled.mean_noise(feature) }
    }
}

/// The separating features whose class means are independent of the earlier ones', by
/// Gram–Schmidt. Each comes with its between-class scatter.
pub(crate) fn independent(separating: &[MeanResiduals]) -> Vec<(usize, f64)> {
    let mut kept = Vec::new();
    let mut basis = Vec::<DVector<f64>>::new();
    for MeanResiduals { feature, between, noise } in separating {
        let scatter = between.norm_squared();
        let mut rest = between.clone();
        for unit in basis.iter() {
            rest.axpy(-unit.dot(&rest), unit, 1.0);
        }
        let rounding = if basis.is_empty() { *noise } else { MARGIN * noise + 1e-12 * scatter };
        if rest.norm_squared() > rounding {
            basis.push(rest.normalize());
            kept.push((*feature, scatter));
        }
    }
    kept
}
