//! The checks on a ranking.

mod chance;
mod checks;
mod clusters;
mod new_rows;
#[cfg(feature = "plot")]
pub mod picture;
mod public_data;
mod stability;
mod unequal_variances;

/// The number of samples from each simulated design.
fn runs() -> u64 {
    std::env::var("CONDMEAN_RUNS").map_or(1000, |runs| runs.parse().unwrap())
}
