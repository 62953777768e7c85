//! Long sums that take vector instructions.
//!
//! Floating-point addition is not associative, so the compiler keeps a plain sum in order, and each
//! addition waits for the last. Several running sums, called lanes, do not wait for each other.

const LANES: usize = 8;

/// Σ term(left, right) over the pairs of two slices, up to the end of the shorter.
#[inline]
pub(crate) fn sum_over<T: Copy + Into<f64>>(
    left: &[f64],
    right: &[T],
    term: impl Fn(f64, f64) -> f64,
) -> f64 {
    let length = left.len().min(right.len());
    let mut sums = [0.0; LANES];
    for (left, right) in left.as_chunks::<LANES>().0.iter().zip(right.as_chunks::<LANES>().0) {
        for lane in 0..LANES {
            sums[lane] += term(left[lane], right[lane].into());
        }
    }
    (length / LANES * LANES..length)
        .fold(total(sums), |sum, at| sum + term(left[at], right[at].into()))
}

/// Adds the lanes by halves, as a vector register is folded.
#[inline(always)]
pub(crate) fn total(sums: [f64; LANES]) -> f64 {
    ((sums[0] + sums[4]) + (sums[2] + sums[6])) + ((sums[1] + sums[5]) + (sums[3] + sums[7]))
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_length_gives_the_plain_sum() {
        // Whole numbers make every order of summing exact.
        let values = Vec::from_iter((0..40).map(|at| f64::from(at * at % 11)));
        for start in 0..=values.len() {
            let plain: f64 = values.iter().zip(&values[start..]).map(|(a, b)| a * b).sum();
            assert_eq!(super::sum_over(&values, &values[start..], |a, b| a * b), plain);
        }
    }
}
