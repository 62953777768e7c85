//! The softmax, pₖ = exp(lₖ) / Σ exp(lⱼ), which turns log-likelihoods into probabilities.
//!
//! Each function takes one array for each alternative k, and solves `N` separate problems, one in each
//! position of the arrays. The loops over those positions compile to vector instructions. Logarithms
//! may be −∞, but each problem needs a finite one.

use std::array::from_fn;
use std::f64::consts::{LN_2, LOG2_E};

/// Replaces the `logs` by probabilities.
#[inline(always)]
pub(crate) fn softmax<const N: usize>(logs: &mut [[f64; N]]) {
    let largest = largest(logs);
    let mut sums = [0.0; N];
    for logs in logs.iter_mut() {
        for at in 0..N {
            logs[at] = exp(logs[at] - largest[at]);
            sums[at] += logs[at];
        }
    }
    let scales: [f64; N] = from_fn(|at| sums[at].recip());
    for probabilities in logs {
        for at in 0..N {
            probabilities[at] *= scales[at];
        }
    }
}

/// Replaces the `logs` by the logarithms of the probabilities.
///
/// The largest term of the sum is 1. It is kept apart from the others, so that the logarithm of a
/// probability next to 1 keeps its digits.
#[inline(always)]
pub(crate) fn log_softmax<const N: usize>(logs: &mut [[f64; N]]) {
    let largest = largest(logs);
    let mut ties = [-1.0; N];
    let mut others = [0.0; N];
    for logs in logs.iter_mut() {
        for at in 0..N {
            logs[at] -= largest[at];
            let is_largest = f64::from(logs[at] == 0.0);
            ties[at] += is_largest;
            others[at] += exp(logs[at]) - is_largest;
        }
    }
    let log_sums: [f64; N] = from_fn(|at| (ties[at] + others[at]).ln_1p());
    for logs in logs {
        for at in 0..N {
            logs[at] -= log_sums[at];
        }
    }
}

/// The largest of the `logs` of each problem.
#[inline(always)]
pub(crate) fn largest<const N: usize>(logs: &[[f64; N]]) -> [f64; N] {
    let mut largest = [f64::NEG_INFINITY; N];
    for logs in logs {
        for at in 0..N {
            largest[at] = if logs[at] > largest[at] { logs[at] } else { largest[at] };
        }
    }
    largest
}

/// eˣ for x ≤ 0, within two units of the last place. Unlike `f64::exp`, it vectorises.
///
/// With x = k·ln 2 + r for a whole k and |r| ≤ ½·ln 2, eˣ is 2ᵏ times the Taylor series of eʳ.
#[inline(always)]
fn exp(x: f64) -> f64 {
    /// Adding this rounds a number to a whole one, which is then in the low bits of the sum.
    const ROUNDER: f64 = (3_u64 << 51) as f64;
    /// ln 2 in two parts. The first is short, so its product with k is exact (Cody and Waite).
    const LN_2_HIGH: f64 = f64::from_bits(LN_2.to_bits() >> 21 << 21);
    const LN_2_LOW: f64 = 1.908_214_929_270_587_7e-10;
    /// 1/n! from n = 13 down. The next term is under 10⁻¹⁷.
    const SERIES: [f64; 14] = {
        let mut terms = [1.0; 14];
        let mut n = 1;
        while n < 14 {
            terms[13 - n] = terms[14 - n] / n as f64;
            n += 1;
        }
        terms
    };
    // Below this, eˣ rounds to 0.
    let x = if x < -750.0 { -750.0 } else { x };
    let rounded = x * LOG2_E + ROUNDER;
    let k = rounded - ROUNDER;
    let r = (x - k * LN_2_HIGH) - k * LN_2_LOW;
    let series = SERIES[1..].iter().fold(SERIES[0], |sum, term| sum * r + term);
    // 2ᵏ may be too small to have an exponent of its own, so 2ᵏ⁺⁶⁴ is built from its bits.
    let power = f64::from_bits((rounded.to_bits() + 1023 + 64) << 52);
    series * power / (1_u128 << 64) as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_exponential_is_that_of_the_standard_library() {
        for x in (0..200_000).map(|step| -f64::from(step).powi(2) / 5e7).chain([f64::NEG_INFINITY])
        {
            assert!(exp(x).to_bits().abs_diff(x.exp().to_bits()) <= 2, "{x}");
        }
        assert_eq!(exp(0.0), 1.0);
    }

    #[test]
    fn ties_impossible_alternatives_and_near_certainty_are_exact() {
        let logs = [[1e3, 0.0], [1e3, -100.0], [f64::NEG_INFINITY, -1e4]];
        let mut probabilities = logs;
        softmax(&mut probabilities);
        assert_eq!(probabilities, [[0.5, 1.0], [0.5, exp(-100.0)], [0.0, 0.0]]);
        let mut logs = logs;
        log_softmax(&mut logs);
        assert_eq!(logs, [[-LN_2, -exp(-100.0)], [-LN_2, -100.0], [f64::NEG_INFINITY, -1e4]]);
    }
}
