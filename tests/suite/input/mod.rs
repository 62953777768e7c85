//! Columns, tables, streams and storage.

#[cfg(feature = "arrow")]
mod arrow;
#[cfg(feature = "arrow")]
mod arrow_times;
mod bins;
mod columns;
pub mod extremes;
mod first_drafts;
mod levels;
#[cfg(feature = "serde")]
pub mod packed;
#[cfg(feature = "serde")]
pub mod stored;
mod streams;
