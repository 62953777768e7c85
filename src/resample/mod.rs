//! What audits and explanations share: independent units, folds and seeded jobs.

pub(crate) mod assignment;
pub(crate) mod folds;
pub(crate) mod jobs;
pub(crate) mod units;
