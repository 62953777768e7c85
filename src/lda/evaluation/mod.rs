//! How well a model classifies, on given rows or on rows that are held out.

pub(super) mod confusion;
mod downdate;
mod intervals;
pub(super) mod leave_one_out;
mod refit;
pub(super) mod roc;
