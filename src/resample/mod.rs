//! What every kind of cross-validation and resampling shares: independent units, folds and seeded jobs.

pub(crate) mod assignment;
pub(crate) mod folds;
pub(crate) mod jobs;
pub(crate) mod units;
