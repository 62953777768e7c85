//! Small general tools that every layer may use.

pub(crate) mod area;
pub(crate) mod cholesky;
pub(crate) mod error;
pub(crate) mod f_test;
pub(crate) mod gram;
pub(crate) mod hints;
pub(crate) mod moments;
pub(crate) mod parallel;
pub(crate) mod progress;
pub(crate) mod real;
pub(crate) mod simd;
pub(crate) mod softmax;
#[cfg(feature = "serde")]
pub(crate) mod stored;
pub(crate) mod sums;
pub(crate) mod text;

/// The positions of the rows to keep. Every row is written, but the count advances only for those
/// that are kept, which needs no branch.
pub(crate) fn positions(rows: usize, is_kept: impl Fn(usize) -> bool) -> Vec<u32> {
    let mut kept = hints::on_huge_pages(vec![0; rows]);
    let mut count = 0;
    for row in 0..rows {
        kept[count] = row as u32;
        count += usize::from(is_kept(row));
    }
    kept.truncate(count);
    kept
}

/// The settings of a property test that draws the same `cases` every time.
#[cfg(test)]
pub(crate) fn seeded(cases: u32) -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Config::with_cases(cases) }
}

/// Gives a struct `+`, `+=` and `−`, field by field.
macro_rules! by_field {
    ($name:ident: $($field:ident),+) => {
        impl std::ops::Add for $name {
            type Output = Self;
            #[inline]
            fn add(self, other: Self) -> Self {
                Self { $($field: self.$field + other.$field),+ }
            }
        }
        impl std::ops::AddAssign for $name {
            #[inline]
            fn add_assign(&mut self, other: Self) {
                *self = *self + other;
            }
        }
        impl std::ops::Sub for $name {
            type Output = Self;
            #[inline]
            fn sub(self, other: Self) -> Self {
                Self { $($field: self.$field - other.$field),+ }
            }
        }
    };
}
pub(crate) use by_field;
