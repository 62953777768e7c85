//! The F test, shared by the ANOVA table, variance components and Wilks' lambda.

use std::f64::consts::TAU;
use std::fmt;

use special::Gamma;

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
        let is_df = |df: f64| df > 0.0 && df.is_finite();
        let is_defined = f.is_finite() && f >= 0.0 && is_df(df.0) && is_df(df.1);
        is_defined.then(|| Self { f, df, p_value: upper_tail(f, df) })
    }
}

/// The value of χ²/df that is exceeded with this chance, or 0 if it is below 10⁻³⁰⁰.
pub(crate) fn mean_square_quantile(chance: f64, df: f64) -> f64 {
    f_quantile(chance, (df, f64::INFINITY))
}

/// The 97.5% point of Student's t, whose square is an F with one degree of freedom above.
pub(crate) fn t_quantile(df: f64) -> f64 {
    f_quantile(0.05, (1.0, df)).sqrt()
}

/// The value of F that is exceeded with this chance, by bisection on its logarithm.
fn f_quantile(chance: f64, df: (f64, f64)) -> f64 {
    let mut low = -700.0_f64;
    let mut high = 700.0;
    let is_below = |logarithm: f64| upper_tail(logarithm.exp(), df) > chance;
    if !is_below(low) {
        return 0.0;
    }
    for _ in 0..64 {
        let middle = (low + high) / 2.0;
        if is_below(middle) {
            low = middle;
        } else {
            high = middle;
        }
    }
    low.exp()
}

/// The upper tail of the F distribution: the incomplete beta function Iₓ(a, b), which is
/// xᵃ·yᵇ / B(a, b) times a continued fraction, with y = 1 − x.
///
/// Library routines take x alone. With 10⁹ degrees of freedom it lies so near 1 that y has
/// lost its digits, and ln B(a, b) is a difference of huge terms. Here x, y and the distance
/// λ = a·y − b·x from the mean each come straight from F, and Stirling's formula cancels the
/// huge terms algebraically.
fn upper_tail(f: f64, df: (f64, f64)) -> f64 {
    // Beyond 10⁴⁰, more degrees of freedom change no digit.
    let a = df.1.min(1e40) / 2.0;
    let b = df.0.min(1e40) / 2.0;
    // F = over / under, with neither above 1, so that nothing overflows.
    let (over, under) = if f > 1.0 { (1.0, 1.0 / f) } else { (f, 1.0) };
    let whole = a * under + b * over;
    let x = a * under / whole;
    let y = b * over / whole;
    let lambda = a * b * (over - under) / whole;

    // ln(x / its mean) for `under`, and ln(y / its mean) for `over`.
    let ln_ratio = |excess: f64, part: f64| {
        if excess.abs() < 0.5 { excess.ln_1p() } else { part.ln() + ((a + b) / whole).ln() }
    };
    let exponent = a * ln_ratio(-lambda / a, under) + b * ln_ratio(lambda / b, over);
    let correction = stirling_error(a + b) - stirling_error(a) - stirling_error(b);
    let prefactor = (exponent + correction + 0.5 * (a * b / (TAU * (a + b))).ln()).exp();

    // The fraction converges quickly on one side of the mean, and Iₓ(a, b) = 1 − I_y(b, a).
    let tail = if lambda > x - y {
        prefactor * beta_fraction(a, b, x, lambda)
    } else {
        1.0 - prefactor * beta_fraction(b, a, y, -lambda)
    };
    tail.clamp(0.0, 1.0)
}

/// ln Γ(z) less Stirling's approximation to it.
fn stirling_error(z: f64) -> f64 {
    if z < 30.0 {
        return Gamma::ln_gamma(z).0 - (z - 0.5) * z.ln() + z - 0.5 * TAU.ln();
    }
    (1.0 / 12.0 - (1.0 / 360.0 - 1.0 / (1260.0 * z * z)) / (z * z)) / z
}

/// 1 / (β₀ + α₁ / (β₁ + α₂ / …)), the even part of the incomplete beta function's fraction.
fn beta_fraction(a: f64, b: f64, x: f64, lambda: f64) -> f64 {
    // The slowest case is F = 1, where the steps grow as the cube root of the smaller of a
    // and b: about a million for the most rows that can be counted.
    const MOST_STEPS: u32 = 5_000_000;
    // The last two convergents as (numerator, denominator), rescaled at each step.
    let mut older = (0.0, 1.0);
    let mut newer = (1.0, a * (lambda + 1.0) / (a + 1.0));
    for m in (1..MOST_STEPS).map(f64::from) {
        let below = a + (2.0 * m - 1.0);
        let above = a + (2.0 * m + 1.0);
        let shared = m * (b - m) * x / below;
        let alpha = shared * (a + (m - 1.0)) * (a + b + (m - 1.0)) * x / below;
        let beta = m + shared + (a + m) * (lambda + 1.0 + m * (2.0 - x)) / above;
        let denominator = beta * newer.1 + alpha * older.1;
        let value = (beta * newer.0 + alpha * older.0) / denominator;
        if (value * newer.1 - newer.0).abs() <= 4.0 * f64::EPSILON * newer.0 {
            return value;
        }
        older = (newer.0 / denominator, newer.1 / denominator);
        newer = (value, 1.0);
    }
    newer.0
}

impl fmt::Display for FTest {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [d1, d2] = [self.df.0, self.df.1].map(|df| (df * 100.0).round() / 100.0);
        write!(out, "F({d1}, {d2}) = {}, p = {}", figure(self.f), figure(self.p_value))
    }
}

#[cfg(test)]
mod tests {
    use super::{FTest, mean_square_quantile};

    /// Checks each line `F,d1,d2,tail` below a header, and counts them.
    fn check_tails(table: &str) -> usize {
        let check = |line: &str| {
            let row: Vec<f64> = line.split(',').map(|cell| cell.parse().unwrap()).collect();
            let tail = FTest::new(row[0], (row[1], row[2])).unwrap().p_value;
            assert!((tail / row[3] - 1.0).abs() < 1e-6, "{line}: {tail}");
        };
        table.lines().skip(1).map(check).count()
    }

    #[test]
    fn tails_match_r_and_scipy() {
        assert_eq!(check_tails(include_str!("../../tests/fixtures/f_tail.csv")), 64);
    }

    /// The table is from R 4.2, as
    /// `pbeta(d1 * f / (d2 + d1 * f), d1 / 2, d2 / 2, lower.tail = FALSE)` or its mirror image,
    /// whichever has the smaller argument.
    #[test]
    fn tails_match_r_at_extreme_degrees_of_freedom() {
        assert_eq!(check_tails(include_str!("../../tests/fixtures/f_tail_extreme.csv")), 57);
    }

    #[test]
    fn every_tail_is_a_chance_that_falls_as_f_rises() {
        let dfs = [1e-9, 0.3, 1.0, 2.0, 77.0, 1e9, 9e15];
        for df in dfs.iter().flat_map(|&d1| dfs.map(|d2| (d1, d2))) {
            let statistics = [0.0, 5e-324, 1e-9, 0.999, 1.0, 1.001, 3.0, 1e9, f64::MAX];
            let tails = statistics.map(|f| FTest::new(f, df).unwrap().p_value);
            assert!(tails[0] == 1.0 && tails.is_sorted_by(|a, b| a >= b), "{df:?}: {tails:?}");
        }
    }

    #[test]
    fn quantiles_match_r() {
        // qchisq(chance, df, lower.tail = FALSE)
        for (chance, df, expected) in [
            (0.025, 40.0, 59.3417071432),
            (0.975, 40.0, 24.4330391708),
            (0.975, 0.7, 3.80825645195e-05),
            (0.025, 64.78, 88.9191799314),
            (0.975, 1e+12, 9.99997228194e11),
        ] {
            let found = df * mean_square_quantile(chance, df);
            assert!((found / expected - 1.0).abs() < 1e-9, "{chance}, {df}: {found}");
        }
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
