//! Data as users have it, turned into the crate's inputs.

#[cfg(feature = "arrow")]
mod arrow;
pub(crate) mod table;
