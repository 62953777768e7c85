//! Columns, tables, streams and storage.

#[cfg(feature = "arrow")]
mod arrow;
mod bins;
mod columns;
pub mod extremes;
mod levels;
#[cfg(feature = "serde")]
pub mod stored;
mod streams;
