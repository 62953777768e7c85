//! Small general tools that every layer may use.

pub(crate) mod area;
pub(crate) mod error;
pub(crate) mod f_test;
pub(crate) mod hints;
pub(crate) mod moments;
pub(crate) mod parallel;
pub(crate) mod progress;
pub(crate) mod real;
pub(crate) mod sorting;
#[cfg(feature = "serde")]
pub(crate) mod stored;
pub(crate) mod text;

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
