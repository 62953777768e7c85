//! How well a model classifies: confusion tables and ROC curves, on given rows or by cross-validation.
//!
//! `leave_one_out` asks `held_out` for each row's prediction, which comes from the closed form in
//! `downdate` or from a `refit` without one of the `folds`. A `roc` has its `intervals`.

pub(super) mod confusion;
mod deviations;
mod downdate;
mod folds;
mod held_out;
mod intervals;
pub(super) mod leave_one_out;
mod refit;
pub(super) mod roc;
