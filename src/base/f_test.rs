//! The F test, shared by the ANOVA table and Wilks' lambda.

use std::fmt;

use special::Beta;

use super::text::figure;

/// An F statistic with its degrees of freedom and p-value.
///
/// The p-value is the upper tail I<sub>x</sub>(d₂/2, d₁/2) at x = d₂ / (d₂ + d₁·F), where
/// I is the regularised incomplete beta function.
///
/// ```
/// use condmean::{Character, VarianceDecomposition};
///
/// let dose = Character::new("dose", ["low", "low", "high", "high"])?;
/// let anova = VarianceDecomposition::new(&[1.0, 3.0, 5.0, 7.0], &[dose])?.anova()?;
/// let test = anova.rows[0].test.unwrap();
/// assert_eq!((test.f, test.df), (8.0, (1.0, 2.0)));
/// assert!((test.p_value - 0.10557).abs() < 1e-5);
/// # Ok::<(), condmean::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct FTest {
    /// The statistic.
    pub f: f64,
    /// Degrees of freedom of the numerator and the denominator.
    pub df: (f64, f64),
    /// The chance of a statistic at least this large when there is no effect.
    pub p_value: f64,
}

impl FTest {
    pub(crate) fn new(f: f64, df: (f64, f64)) -> Option<Self> {
        if !(f.is_finite() && f >= 0.0 && df.0 > 0.0 && df.1 > 0.0) {
            return None;
        }
        // The tail has converged to its χ² limit long before this, while the beta
        // function's logarithms would go on losing digits.
        let denominator = df.1.min(1e8_f64.max(1e4 * df.0));
        let (a, b) = (denominator / 2.0, df.0 / 2.0);
        let x = a / (a + b * f);
        let p_value = x.inc_beta(a, b, a.ln_beta(b)).clamp(0.0, 1.0);
        Some(Self { f, df, p_value })
    }
}

impl fmt::Display for FTest {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [d1, d2] = [self.df.0, self.df.1].map(|df| (df * 100.0).round() / 100.0);
        write!(out, "F({d1}, {d2}) = {}, p = {}", figure(self.f), figure(self.p_value))
    }
}

#[cfg(test)]
mod tests {
    use super::FTest;

    #[test]
    fn tails_match_r_and_scipy() {
        let mut checked = 0;
        for line in include_str!("../../tests/fixtures/f_tail.csv").lines().skip(1) {
            let row: Vec<f64> = line.split(',').map(|cell| cell.parse().unwrap()).collect();
            let tail = FTest::new(row[0], (row[1], row[2])).unwrap().p_value;
            assert!((tail / row[3] - 1.0).abs() < 1e-6, "{line}: {tail}");
            checked += 1;
        }
        assert_eq!(checked, 64);
    }

    #[test]
    fn huge_frequencies_give_the_chi_squared_tail() {
        for denominator in [1e9, 1e12, 9e15] {
            // With two degrees of freedom the limit is exp(−F).
            let tail = FTest::new(3.0, (2.0, denominator)).unwrap().p_value;
            assert!((tail / (-3.0_f64).exp() - 1.0).abs() < 1e-6, "{denominator}: {tail}");
        }
    }
}
