//! The operator, the decomposition, its ranking, and the tables made from it.

mod cases;
pub mod class_table;
mod crossed;
mod extremes;
mod precision;
mod properties;
mod reference;
