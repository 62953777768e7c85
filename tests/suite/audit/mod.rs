//! The checks on a ranking.

mod chance;
mod checks;
mod clusters;
mod new_rows;
#[cfg(feature = "plot")]
pub mod picture;
mod public_data;
mod stability;
