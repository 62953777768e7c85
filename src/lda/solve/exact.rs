//! The exact within-class scatter: which features it needs, and which it explains.

use nalgebra::{DMatrix, DVector};

use super::factor::Factor;
use super::repeats::without_repeats;
use super::scaled::Scaled;
use crate::base::error::{Error, Result};
use crate::base::f_test::FTest;

/// A perfect separator is given this fraction of its between-class scatter as its spread:
/// small enough to outvote every ordinary feature, large enough to leave them digits.
pub(super) const SEPARATOR_SPREAD: f64 = 1e-8;

/// A feature is *faint* if the pivots leave unexplained less than this times the share that
/// they left of any pivot. The shares of real features, even those of a smooth spectrum, fall
/// gradually. That of a total which was rounded for a file drops off a cliff.
pub(super) fn cliff(scaled: &Scaled<'_>) -> f64 {
    if scaled.may_be_rounded { 1e-5 } else { 0.0 }
}

/// Sw factorised on the features that have more than rounding to add.
pub(crate) struct Exact {
    pub(crate) factor: Factor,
    /// The other features whose class means the pivots do not explain.
    pub(crate) separating: Vec<Leftover>,
}

/// What a feature's class means keep after regression on the pivots, and how much of that
/// could be rounding.
pub(crate) struct Leftover {
    pub(crate) feature: usize,
    between: DVector<f64>,
    noise: f64,
}

impl Exact {
    /// Takes pivots until only rounding is left.
    pub(crate) fn new(scaled: &Scaled<'_>) -> Result<Self> {
        let cliff = cliff(scaled);
        let (mut factor, mut total) = (Factor::new(scaled.within_scatter()), None);
        let mut faint_below = cliff;
        loop {
            let share = |feature: usize| factor.residuals[feature] / scaled.within[feature];
            let mut next = next_pivot(scaled, &factor, |feature| share(feature) >= faint_below);
            if let Some(feature) = next {
                faint_below = faint_below.min(cliff * share(feature));
            } else if next_pivot(scaled, &factor, |_| true).is_some() {
                let total = total.get_or_insert_with(|| Factor::new(scaled.total_scatter()));
                total.follow(&factor);
                next =
                    next_pivot(scaled, &factor, |at| is_beyond_chance(scaled, &factor, total, at));
            }
            let Some(feature) = next else { break };
            factor.pivot(feature);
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
        let features = self.separating.iter().map(|left| left.feature);
        features.filter(|&feature| scaled.has_spread(feature)).collect()
    }

    /// Whether the rows, though many, are copies of fewer rows than there are features.
    ///
    /// Then the features beyond the rank separate any labels whatever. So it is taken to hold
    /// where most of those separate, and more than the K − 1 that the classes have room for.
    pub(super) fn lacks_rows(&self, scaled: &Scaled<'_>) -> bool {
        let hidden = self.hidden_separators(scaled);
        let with_spread = || scaled.varying().filter(|&feature| scaled.has_spread(feature));
        2 * hidden.len() > with_spread().count() - self.rank()
            && without_repeats(scaled, &hidden).len() >= scaled.between.ncols()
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

/// The earliest good pivot, not the very best: rounding must not decide which of two equal
/// features is kept.
fn next_pivot(
    scaled: &Scaled<'_>,
    factor: &Factor,
    is_eligible: impl Fn(usize) -> bool,
) -> Option<usize> {
    let clearance = |feature: usize| {
        factor.residuals[feature] / scaled.within_tolerance(feature, factor.pivots.len())
    };
    let clear = scaled.varying().map(|feature| (feature, clearance(feature)));
    let mut clear = clear.filter(|&(at, clearance)| clearance > 1.0 && is_eligible(at));
    let best = clear.clone().map(|(_, clearance)| clearance).reduce(f64::max)?;
    clear.find(|&(_, clearance)| clearance >= 0.1 * best).map(|(feature, _)| feature)
}

/// The F-to-enter: whether `feature`'s class means differ once the pivots are accounted for.
/// `total` is the factor of Sw + Sb on the same pivots.
pub(super) fn entry_test(
    scaled: &Scaled<'_>,
    within: &Factor,
    total: &Factor,
    feature: usize,
) -> Option<FTest> {
    let classes = scaled.between.ncols() as f64;
    let df = (classes - 1.0, scaled.degrees_of_freedom - within.pivots.len() as f64);
    let between = (total.residuals[feature] - within.residuals[feature]).max(0.0);
    FTest::new(between / within.residuals[feature] * df.1 / df.0, df)
}

/// Whether a faint feature tells the classes apart as rounding would once in a thousand times.
pub(super) fn is_beyond_chance(
    scaled: &Scaled<'_>,
    within: &Factor,
    total: &Factor,
    feature: usize,
) -> bool {
    entry_test(scaled, within, total, feature).is_some_and(|test| test.p_value < 1e-3)
}

/// The features that the pivots explain within the classes, but not between them.
fn separating_features(scaled: &Scaled<'_>, factor: &Factor) -> Vec<Leftover> {
    if factor.pivots.len() == scaled.varying().count() {
        return vec![];
    }
    let mut leftovers: DMatrix<f64> = scaled.between.clone();
    // Errors in the regression are magnified by how far apart the classes already are.
    let magnified = 1.0 + factor.whiten(&mut leftovers).norm_squared();
    let leftover = |feature: usize| {
        let mut noise = scaled.mean_noise(feature);
        if scaled.has_spread(feature) {
            let tolerance = scaled.within_tolerance(feature, factor.pivots.len());
            noise = MARGIN * (noise + magnified * tolerance.max(factor.residuals[feature]));
        }
        Leftover { feature, between: leftovers.row(feature).transpose(), noise }
    };
    let others = scaled.varying().filter(|feature| !factor.pivots.contains(feature));
    others.map(leftover).filter(|left| left.between.norm_squared() > left.noise).collect()
}

/// How far a separator must exceed an estimate of rounding, since it will outvote all else.
pub(super) const MARGIN: f64 = 10.0;

impl Leftover {
    /// A feature without spread inside the classes, of which no regression explains anything.
    pub(crate) fn whole(scaled: &Scaled<'_>, feature: usize) -> Self {
        let between = scaled.between.row(feature).transpose();
        Self { feature, between, noise: scaled.mean_noise(feature) }
    }
}

/// The separating features that repeat no earlier ones, each with its between-class scatter.
pub(crate) fn independent(separating: &[Leftover]) -> Vec<(usize, f64)> {
    let (mut kept, mut basis) = (Vec::new(), Vec::<DVector<f64>>::new());
    for Leftover { feature, between, noise } in separating {
        let (scatter, mut rest) = (between.norm_squared(), between.clone());
        basis.iter().for_each(|unit| rest.axpy(-unit.dot(&rest), unit, 1.0));
        let rounding = if basis.is_empty() { *noise } else { MARGIN * noise + 1e-12 * scatter };
        if rest.norm_squared() > rounding {
            basis.push(rest.normalize());
            kept.push((*feature, scatter));
        }
    }
    kept
}
