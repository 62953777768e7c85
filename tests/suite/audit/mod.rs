//! The checks on a ranking.

mod chance;
mod checks;
#[cfg(feature = "plot")]
mod picture;
