//! The features of a discriminant, borrowed from slices or matrices, or encoded from a table.

pub(super) mod cells;
pub(super) mod encoding;
pub(super) mod features;
mod layout;
pub(super) mod schema;
mod table;
pub(super) mod tiles;
