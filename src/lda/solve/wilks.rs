//! Wilks' lambda and its tests, which belong to the scatter and not to any shrinkage of it.

use super::exact::Exact;
use super::scaled::{Scaled, TOLERANCE};
use super::solve_whitened;
use super::whitening::Whitening;
use crate::base::f_test::FTest;
use crate::base::real::ratio;
use crate::lda::scatter::Scatter;

/// The eigenvalues of the exact discriminant, unless a direction parts the classes perfectly.
pub(crate) fn exact_eigenvalues<L>(scatter: &Scatter<L>) -> Option<Vec<f64>> {
    let scaled = Scaled::new(scatter, TOLERANCE).ok()?;
    let exact = Exact::new(&scaled).ok().filter(|exact| exact.separating.is_empty())?;
    Some(solve_whitened(&scaled, Whitening::exact(&scaled, exact)).ok()?.eigenvalues)
}

/// Rao's F test of a lambda with this −ln Λ, for `p` features, `q` = K − 1, and `residual_df` degrees of
/// freedom within the classes.
pub(crate) fn rao_test(log_inverse_lambda: f64, p: f64, q: f64, residual_df: f64) -> Option<FTest> {
    let s = ratio(p * p * q * q - 4.0, p * p + q * q - 5.0).map_or(1.0, f64::sqrt);
    let df = (p * q, s * (residual_df - (p - q + 1.0) / 2.0) - p * q / 2.0 + 1.0);
    FTest::new((log_inverse_lambda / s).exp_m1() * df.1 / df.0, df)
}
