//! The integration tests, as one program so that they link once.

mod audit;
mod examples;
mod explain;
mod inputs;
mod lda;
mod plain;
#[cfg(feature = "plot")]
mod plots;
mod precision;
mod support;
mod variance_cases;
mod variance_extremes;
mod variance_properties;
mod variance_reference;
