//! Whitening by the within-class scatter, and what to do when that is singular.

use nalgebra::{DMatrix, DVector};

use super::factor::Factor;
use super::options::Shrinkage;
use super::scaled::Scaled;
use crate::error::{Error, Result};

/// A perfect separator is given this fraction of its between-class scatter as its spread:
/// small enough to outvote every ordinary feature, large enough to leave them digits.
const SEPARATOR_SPREAD: f64 = 1e-8;
/// How many further columns a true separator is expected to enter.
const MOST_ECHOES: usize = 2;

/// What the solve found out about the features.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Diagnosis {
    /// The rank of Sw, before any regularisation.
    pub(super) rank: usize,
    pub(super) shrinkage: f64,
    pub(super) constant: Vec<usize>,
    pub(super) dependent: Vec<usize>,
    pub(super) separators: Vec<usize>,
}

/// The factor of the within-class scatter, regularised if asked or needed.
pub(super) fn whiten(
    scaled: &Scaled,
    shrinkage: Shrinkage,
    degrees_of_freedom: f64,
) -> Result<(Factor, Diagnosis)> {
    let mut used: Vec<usize> = scaled.varying().collect();
    let mut factor = factorise(scaled, &used, 0.0)?;
    let mut separating = separating_features(scaled, &factor, &used);
    let rank = factor.pivots.len();
    let is_wide = lacks_rows(scaled, &separating, degrees_of_freedom - rank as f64);

    let mut amount = 0.0;
    if is_wide || shrinkage != Shrinkage::WhenNeeded {
        // Shrinking would give redundant features a vote, so they go first.
        if is_wide {
            used = without_repeats(scaled, &used);
        } else {
            used = factor.pivots.clone();
            used.extend(independent(separating.clone()).iter().map(|(feature, _)| feature));
            used.sort_unstable();
        }
        amount = match shrinkage {
            Shrinkage::Fixed(amount) => amount,
            Shrinkage::WhenNeeded | Shrinkage::Automatic => oas(scaled, &used, degrees_of_freedom),
        };
    }
    if amount > 0.0 {
        // Freed first, since each holds a p × p matrix.
        drop(factor);
        factor = factorise(scaled, &used, amount)?;
        separating = separating_features(scaled, &factor, &used);
    }

    let mut separators = Vec::new();
    for (feature, between) in independent(separating) {
        factor.pivot_with(feature, factor.residuals[feature].max(SEPARATOR_SPREAD * between));
        separators.push(feature);
    }
    let constant =
        (0..scaled.scales.len()).filter(|&feature| scaled.scales[feature] == 0.0).collect();
    let dependent = scaled.varying().filter(|feature| !factor.pivots.contains(feature)).collect();
    Ok((factor, Diagnosis { rank, shrinkage: amount, constant, dependent, separators }))
}

/// Whether the `separating` features separate only because there are more features than
/// distinct rows, when some direction separates any labels whatever.
fn lacks_rows(scaled: &Scaled, separating: &[(usize, Leftover)], spare_rows: f64) -> bool {
    let hidden: Vec<usize> = separating
        .iter()
        .map(|&(feature, _)| feature)
        .filter(|&feature| scaled.has_spread(feature))
        .collect();
    // Repeated rows inflate the count, but they leave a trace: every feature beyond the
    // rank separates, where a true separator is a few columns at most.
    hidden.len() as f64 > spare_rows.max(0.0)
        || without_repeats(scaled, &hidden).len()
            > independent(separating.to_vec()).len() + MOST_ECHOES
}

/// Factorises (1 − `shrinkage`)·Sw + `shrinkage`·diag(Sw) on the `used` features, until
/// only rounding is left.
fn factorise(scaled: &Scaled, used: &[usize], shrinkage: f64) -> Result<Factor> {
    let mut matrix = &scaled.within * (1.0 - shrinkage);
    matrix.set_diagonal(&scaled.within.diagonal());
    let mut factor = Factor::new(matrix);
    loop {
        let rank = factor.pivots.len();
        let clearance =
            |feature: usize| factor.residuals[feature] / scaled.within_tolerance(feature, rank);
        let best = used.iter().map(|&feature| clearance(feature)).fold(0.0, f64::max);
        // The earliest good pivot, not the very best: rounding must not decide which of two
        // equal features is kept.
        match used.iter().find(|&&feature| clearance(feature) > (0.1 * best).max(1.0)) {
            Some(&feature) => factor.pivot(feature),
            None => break,
        }
    }
    let floor = |feature: usize| -1e-3 * scaled.within[(feature, feature)];
    match used.iter().find(|&&feature| factor.residuals[feature] < floor(feature)) {
        Some(feature) => Err(Error::invalid(
            "covariances",
            format!("no rows can give those of feature {feature}"),
        )),
        None => Ok(factor),
    }
}

/// What a feature's class means keep after regression on the pivots, and how much of that
/// could be rounding.
#[derive(Clone)]
struct Leftover {
    between: DVector<f64>,
    noise: f64,
}

/// The features that the pivots explain within the classes, but not between them.
fn separating_features(scaled: &Scaled, factor: &Factor, used: &[usize]) -> Vec<(usize, Leftover)> {
    let mut leftovers: DMatrix<f64> = scaled.between.clone();
    // Errors in the regression are magnified by how far apart the classes already are.
    let magnified = 10.0 * (1.0 + factor.whiten(&mut leftovers).norm_squared());
    let leftover = |&feature: &usize| {
        let mut noise = scaled.mean_noise[feature];
        if scaled.has_spread(feature) {
            noise =
                10.0 * noise + magnified * scaled.within_tolerance(feature, factor.pivots.len());
        }
        (feature, Leftover { between: leftovers.row(feature).transpose(), noise })
    };
    let others = used.iter().filter(|feature| !factor.pivots.contains(feature));
    others.map(leftover).filter(|(_, left)| left.between.norm_squared() > left.noise).collect()
}

/// The separating features that repeat no earlier ones, each with its between-class scatter.
fn independent(separating: Vec<(usize, Leftover)>) -> Vec<(usize, f64)> {
    let (mut kept, mut basis) = (Vec::new(), Vec::<DVector<f64>>::new());
    for (feature, Leftover { mut between, noise }) in separating {
        let scatter = between.norm_squared();
        basis.iter().for_each(|unit| between.axpy(-unit.dot(&between), unit, 1.0));
        let rounding = if basis.is_empty() { 0.0 } else { 10.0 * noise + 1e-12 * scatter };
        if between.norm_squared() > rounding {
            basis.push(between.normalize());
            kept.push((feature, scatter));
        }
    }
    kept
}

/// The features that are not a shifted multiple of an earlier one.
fn without_repeats(scaled: &Scaled, features: &[usize]) -> Vec<usize> {
    let within = &scaled.within;
    let repeats = |later: usize, earlier: usize| {
        let slack = scaled.tolerance(later, 1.0, 1) + scaled.tolerance(earlier, 1.0, 1);
        // Equal within-class shares are necessary, and cheaper to test.
        (within[(later, later)] - within[(earlier, earlier)]).powi(2) <= 4.0 * slack && {
            let between = scaled.between.row(later).dot(&scaled.between.row(earlier));
            1.0 - (within[(later, earlier)] + between).abs() <= slack
        }
    };
    let mut kept: Vec<usize> = Vec::new();
    for &feature in features {
        if !kept.iter().any(|&earlier| repeats(feature, earlier)) {
            kept.push(feature);
        }
    }
    kept
}

/// The oracle approximating shrinkage of the pooled correlation matrix.
fn oas(scaled: &Scaled, used: &[usize], degrees_of_freedom: f64) -> f64 {
    let spread: Vec<usize> =
        used.iter().copied().filter(|&feature| scaled.has_spread(feature)).collect();
    let roots = scaled.within.diagonal().map(f64::sqrt);
    let mut off_diagonal = 0.0;
    for (at, &column) in spread.iter().enumerate() {
        for &row in &spread[at + 1..] {
            off_diagonal +=
                2.0 * (scaled.within[(row, column)] / roots[row] / roots[column]).powi(2);
        }
    }
    let size = spread.len() as f64;
    if size < 2.0 {
        return 0.0;
    }
    let numerator = (1.0 - 2.0 / size) * (size + off_diagonal) + size * size;
    (numerator / ((degrees_of_freedom + 1.0 - 2.0 / size) * off_diagonal)).min(1.0)
}
