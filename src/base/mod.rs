//! Small general tools that every layer may use.

pub(crate) mod f_test;
pub(crate) mod hints;
pub(crate) mod moments;
pub(crate) mod parallel;
pub(crate) mod progress;
pub(crate) mod real;
#[cfg(feature = "serde")]
pub(crate) mod stored;
pub(crate) mod text;
