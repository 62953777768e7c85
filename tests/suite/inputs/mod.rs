//! Columns, tables, streams and storage.

mod columns;
#[cfg(feature = "serde")]
pub mod stored;
mod streams;
