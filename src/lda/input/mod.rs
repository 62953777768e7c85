//! The features of a discriminant, borrowed from slices, matrices or a table.

pub(super) mod features;
pub(super) mod lines;
pub(super) mod schema;
mod table;
